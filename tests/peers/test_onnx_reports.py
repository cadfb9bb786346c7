"""Reports and refusals speak of an ONNX model in the model's own names."""

import numpy as np
import onnx
from onnx_peer import model_from

DECODER = """decoder (float[batch, seq] ids, float[batch, past] cache, float[batch, seq] mask) => (float[?, ?] y) {
    [join] all = Concat <axis = 1> (cache, ids)
    [apply] y = Concat <axis = 0> (all, mask)
}"""


def respelled(dimc, text, **spellings):
    model = model_from(text)
    for item in model.graph.input:
        for dim in item.type.tensor_type.shape.dim:
            if dim.dim_param in spellings:
                dim.dim_param = spellings[dim.dim_param]
    onnx.save(model, dimc.folder / "model.onnx")
    return dimc.folder / "model.onnx"


def test_dim_takes_the_spelling_of_the_model(dimc):
    text = "g (float[b, p] x, float[b, total] m, float[half] h) => (float[?, ?] y) { y = Concat <axis = 1> (x, m) }"
    model = respelled(dimc, text, b="batch size", total="p + 1", half="floor(p/2)")
    dump = dimc.shapes(model, "--dim", "batch size=2", "--dim", "p + 1=9", "--dim", "floor(p/2)=4")
    assert [item["shape"] for item in dump["inputs"]] == [[2, "p"], [2, 9], [4]]
    assert dump["accepts"] == ["p == 8"]
    assert "is bound by axis 0 of the input x" in dimc.output("shapes", model, "--why", "batch size")
    assert "unknown symbol 'batch sise'" in dimc.call("shapes", model, "--dim", "batch sise=2").stderr


def test_why_takes_the_name_of_a_node(dimc):
    model = respelled(dimc, DECODER)
    assert dimc.output("shapes", model, "--why", "join").startswith("all is f32[batch, ")
    assert "did you mean 'apply'" in dimc.call("shapes", model, "--why", "aply").stderr


def test_a_name_for_two_sizes_points_to_the_option(dimc):
    advice = "--input 'mask=f32[batch, seq_2]'"
    inputs = {"ids": np.zeros((1, 2), "f4"), "cache": np.zeros((1, 3), "f4"), "mask": np.zeros((1, 5), "f4")}
    model = respelled(dimc, DECODER)
    assert advice in dimc.call("run", model, *dimc.input_flags(inputs)).stderr
    assert dimc.run(model, inputs, "--input", "mask=f32[batch, seq_2]")["y"].shape == (2, 5)
    assert advice in dimc.call("shapes", model, "--dim", "seq=2", "--dim", "past=3").stderr

    model = respelled(dimc, DECODER.replace("past]", "4]"))  # no size fits
    assert advice in dimc.call("shapes", model).stderr

    model = respelled(dimc, DECODER.replace("[batch, past]", "[batch, seq]"))  # only 0 fits
    assert "rename one with --input" in dimc.output("shapes", model)
    assert dimc.call("shapes", model, "--dim", "seq=2").stderr.count(advice) == 1


def test_the_values_of_a_loop_keep_their_names(dimc):
    text = """g (float[P, 4] x, int64 n) => (float[?, ?] y) {
        y = Loop (n, , x) <body = step (int64 trip, bool on, float[?, ?] before) => (bool again, float[?, ?] after) {
            again = Identity (on)
            total = ReduceSum (before)
            wide = Constant <value = int64[2] {1, 4}> ()
            row = Expand (total, wide)
            after = Concat <axis = 0> (before, row)
        }>
    }"""
    dump = dimc.shapes(respelled(dimc, text))
    assert {item["name"]: item["shape"] for item in dump["values"]}["row"] == [1, 4]
    local = {item["name"]: item["shape"] for item in dump["local_values"]}
    assert (local["before"], local["after"]) == (["P + i", 4], ["P + i + 1", 4])
