"""Paddle programs give Paddle's results: single ops, whole networks, and published programs with seeded weights."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import onnxruntime
import paddle
import pytest
from paddle.vision import models
from paddle_cases import CASES
from paddle_saving import infer, randomise, save_function, save_layer

SIZES = [{"N": 1, "H": 5, "W": 7}, {"N": 3, "H": 8, "W": 6}, {"N": 2, "H": 13, "W": 16}]
PUBLISHED = sorted((Path(__file__).resolve().parents[3] / "shared/acceptance/data/paddle").glob("*.json"))


def arrays_for(inputs, sizes, rng):
    arrays = {}
    for index, (shape, dtype, low, high) in enumerate(inputs):
        shape = [sizes.get(size, size) for size in shape]
        values = rng.normal(size=shape) if low is None else np.array(rng.uniform(low, high, shape))
        arrays[f"x{index}"] = (np.floor(values) if dtype == "int64" else values).astype(dtype)
    return arrays


def assert_agree(got, wanted, tolerance):
    assert got.keys() == wanted.keys()
    for name, want in wanted.items():
        assert (name, got[name].dtype, got[name].shape) == (name, want.dtype, want.shape)
        scale = max(1, np.abs(want[np.isfinite(want)].astype("f8")).max(initial=0))
        np.testing.assert_allclose(got[name], want, rtol=tolerance, atol=tolerance * scale, err_msg=name)


def ops_of(program):
    return program["program"]["regions"][0]["blocks"][0]["ops"]


def switch_to_training(folder):
    """Saving always sets is_test, so the program of a layer in training is the saved one without that."""
    program = json.loads((folder / "inference.json").read_text())
    for op in ops_of(program):
        for attribute in op["A"] if op["#"] == "1.batch_norm_" else []:
            if attribute["N"] == "is_test":
                attribute["AT"]["D"] = False
    (folder / "inference.json").write_text(json.dumps(program))


def eager_results(function, arrays):
    results = function(*map(paddle.to_tensor, arrays.values()))
    results = results if isinstance(results, list | tuple) else [results]
    return {f"fetch_name_{index}": result.numpy() for index, result in enumerate(results)}


@pytest.mark.parametrize("name", CASES)
def test_op(dimc, name):
    function, inputs = CASES[name]
    rng = np.random.default_rng(0)
    paddle.seed(0)
    if isinstance(function, tuple):
        make, training = function
        function = randomise(make(), rng)
        save_layer(function, inputs, dimc.folder)
        if training:
            function.train()
            switch_to_training(dimc.folder)
    else:
        save_function(function, inputs, dimc.folder)
    for sizes in SIZES:
        arrays = arrays_for(inputs, sizes, rng)
        assert_agree(dimc.run(dimc.folder / "inference.json", arrays), eager_results(function, arrays), 2e-5)


@pytest.mark.parametrize(("name", "symbols"), [("amounts-negative", 0), ("amounts-padded", 2)])
def test_an_amount_from_a_run_takes_one_symbol_at_most(dimc, name, symbols):
    save_function(*CASES[name], dimc.folder)
    assert sum(symbol["source"] == "data" for symbol in dimc.shapes(dimc.folder)["symbols"]) == symbols


def test_rms_norm(dimc):
    """Paddle saves no op that lacks a CPU kernel. So a saved layer norm becomes one, with the names that Paddle's own
    table of ops gives, and the formula in Paddle's other ops stands in for the kernel."""
    inputs = [(["N", 3, 8], "float32", None, None), ([3, 8], "float32", None, None)]
    save_function(lambda x, w: paddle.nn.functional.layer_norm(x, [3, 8], w.flatten(), None, 1e-3), inputs, dimc.folder)
    program = json.loads((dimc.folder / "inference.json").read_text())
    (op,) = [op for op in ops_of(program) if op["#"] == "1.layer_norm"]
    row = {"N": "normalized_shape", "AT": {"#": "0.a_array", "D": [{"#": "0.a_i64", "D": size} for size in (3, 8)]}}
    attributes = [row, *(attribute for attribute in op["A"] if attribute["N"] == "epsilon")]
    op.update({"#": "1.rms_norm", "A": attributes, "I": op["I"][:2], "O": op["O"][:2], "OA": []})
    path, loaded = dimc.write("inference.json", json.dumps(program)), paddle.static.Program()
    paddle.base.core.deserialize_pir_program(str(path), loaded)
    (known,) = [op for op in loaded.global_block().ops if op.name() == "pd_op.rms_norm"]
    assert (known.get_input_names(), known.get_attr_names()) == (["x", "scale"], [item["N"] for item in attributes])
    arrays = arrays_for(inputs, {"N": 2}, np.random.default_rng(0))
    wanted = eager_results(lambda x, w: x * paddle.rsqrt(x.square().mean([1, 2], keepdim=True) + 1e-3) * w, arrays)
    assert_agree(dimc.run(path, arrays), wanted, 2e-5)


def test_weights_of_another_program(dimc):
    def weights_of(layer, name):
        save_layer(layer, [(["N", 8], "float32", None, None)], dimc.folder / name)
        return (dimc.folder / name / "inference.pdiparams").read_bytes()

    own = weights_of(paddle.nn.Linear(8, 3), "own")
    others = weights_of(paddle.nn.Linear(8, 4), "wider"), weights_of(paddle.nn.Linear(8, 3, bias_attr=False), "fewer")
    for weights in (*others, own + own, own[:-1], b""):
        dimc.write("own/inference.pdiparams", weights)
        refusal = dimc.call("convert", dimc.folder / "own")
        assert (refusal.returncode, "weights of another program" in refusal.stderr) == (1, True)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_running_statistics(dimc, layout):
    rng = np.random.default_rng(0)
    arrays = {"x": rng.normal(2, 3, (4, 4, 4, 4)).astype("f4")} | {k: rng.uniform(1, 2, 4).astype("f4") for k in "mv"}
    body = f'%y = batch_norm_(%x, %m, %v) {{momentum = 0.75, data_format = "{layout}"}} return %y'
    model = dimc.write("model.ir", f"func @main(%x: f32[A, B, C, D], %m: f32[K], %v: f32[K]) {{ {body} }}")
    x, m, v = map(paddle.to_tensor, arrays.values())
    y = paddle.nn.functional.batch_norm(x, m, v, training=True, momentum=0.75, data_format=layout)
    assert_agree(dimc.run(model, arrays), {"y": y.numpy(), "m": m.numpy(), "v": v.numpy()}, 2e-5)


def transformer_encoder():
    return paddle.nn.TransformerEncoder(paddle.nn.TransformerEncoderLayer(32, 4, 64, activation="gelu"), 2)


IMAGES = ["N", 3, "H", "W"], [{"N": 1, "H": 64, "W": 64}, {"N": 2, "H": 96, "W": 71}, {"N": 3, "H": 65, "W": 128}]
NETWORKS = {
    "resnet18": (lambda: models.resnet18(num_classes=10), *IMAGES),
    "mobilenet_v2": (lambda: models.mobilenet_v2(scale=0.5, num_classes=10), *IMAGES),
    "mobilenet_v3": (lambda: models.mobilenet_v3_small(num_classes=10), *IMAGES),
    "mobilenet_v1": (lambda: models.mobilenet_v1(scale=0.25, num_classes=10), *IMAGES),
    "squeezenet": (lambda: models.squeezenet1_1(num_classes=10), *IMAGES),
    "transformer_encoder": (transformer_encoder, ["N", "H", 32], SIZES),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_network(dimc, name):
    make, shape, all_sizes = NETWORKS[name]
    rng, inputs = np.random.default_rng(0), [(shape, "float32", None, None)]
    paddle.seed(0)
    network = randomise(make(), rng)
    save_layer(network, inputs, dimc.folder)
    dimc.output("convert", dimc.folder / "inference.json", "-o", dimc.folder / "model.onnx")
    converted = onnxruntime.InferenceSession(dimc.folder / "model.onnx")
    for sizes in all_sizes:
        arrays = arrays_for(inputs, sizes, rng)
        wanted = eager_results(network, arrays)
        assert_agree(dimc.run(dimc.folder, arrays), wanted, 1e-4)
        assert_agree({"fetch_name_0": converted.run(None, arrays)[0]}, wanted, 1e-4)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def write_seeded_weights(program, path, rng):
    """Scaled by their fan-in, so that values neither vanish nor blow up; vectors are positive, as variances must be."""
    shapes = {op["A"][3]: op["O"]["TT"]["D"][1] for op in ops_of(program) if op["#"] == "p"}
    with path.open("wb") as file:
        for name, shape in sorted(shapes.items()):
            fan_in = shape[0] if len(shape) == 2 else np.prod(shape[1:])
            if len(shape) > 1:
                values = rng.normal(0, fan_in**-0.5, shape)
            else:
                values = (
                    rng.normal(0, 0.1, shape)
                    if ".b_" in name or name.endswith(".w_1")
                    else rng.uniform(0.8, 1.2, shape)
                )
            description = b"\x08\x05" + b"".join(b"\x10" + varint(size) for size in shape)
            file.write(struct.pack("<IQIi", 0, 0, 0, len(description)) + description + np.float32(values).tobytes())


@pytest.mark.slow
@pytest.mark.parametrize("path", PUBLISHED, ids=lambda path: path.stem)
def test_published_program(dimc, path):
    rng, program = np.random.default_rng(0), json.loads(path.read_text())
    shutil.copyfile(path, dimc.folder / "inference.json")
    write_seeded_weights(program, dimc.folder / "inference.pdiparams", rng)
    (source,) = dimc.shapes(dimc.folder)["inputs"]
    for batch, extent in ((1, 64), (2, 96)):
        shape = [
            size if isinstance(size, int) else extent if axis else batch for axis, size in enumerate(source["shape"])
        ]
        arrays = {source["name"]: rng.uniform(size=shape).astype("f4")}
        assert_agree(dimc.run(dimc.folder, arrays), infer(dimc.folder, arrays), 1e-3)
