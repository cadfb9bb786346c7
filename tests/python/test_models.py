import copy
import html
import io
import pickle

import numpy as np
import pytest

import dimc

X = np.arange(8, dtype=np.float32).reshape(2, 4)
Y = [[2, 10], [18, 26]]


def test_shows_types_and_accepted_sizes(pairs):
    n, w = dimc.symbols("N, W")
    assert pairs.inputs == {"x": ("f32", (n, w)), "gain": ("f32", ())}
    assert pairs.outputs["y"].shape == (n, w // 2) and repr(pairs.outputs["y"]) == "f32[N, W // 2]"
    assert pairs.accepts == [w % 2 == 0] and repr(pairs.accepts) == "[W % 2 == 0]"
    assert [(str(c.predicate), c.kind, c.line) for c in pairs.constraints] == [("W % 2 == 0", "declared", 1)]
    assert pairs.dump()["outputs"][0]["shape"] == ["N", "W // 2"]


def test_a_question_changes_nothing(pairs):
    before = str(pairs)
    assert pairs.prove("W != 3") and pairs.simplify("W // 2 * 2") == dimc.dim("W")
    assert pairs.prove("W // N >= 1").verdict == "refuted"
    assert str(pairs) == before and len(pairs.constraints) == 1


@pytest.mark.parametrize("name", ["model.ir", "mödel.onnx"])
def test_saves_and_loads_from_each_kind_of_source(pairs, tmp_path, name):
    path = tmp_path / name
    pairs.save(path)
    data = path.read_bytes()
    for source in (path, str(path), data, bytearray(data), memoryview(data), io.BytesIO(data), dimc.load(path)):
        assert dimc.load(source).compile()(X, 2)["y"].tolist() == Y


def test_takes_the_options_of_the_command(pairs, tmp_path):
    text = str(pairs)
    assert dimc.parse(text, dim={"W": 6}).outputs["y"].shape[1] == 3
    assert dimc.load(pairs, dim={dimc.dim("N"): 2}).inputs["x"].shape[0] == 2
    assert "N >= 2" in map(str, dimc.parse(text, assume=[dimc.dim("N") >= 2]).accepts)
    assert dimc.parse(text, input={"x": "f32[N, W]"}).inputs == pairs.inputs
    np.save(tmp_path / "two.npy", np.float32(2))
    for two in (2, "2", np.float32(2), np.array(2, "f4"), tmp_path / "two.npy"):
        assert dimc.parse(text, value={"gain": two}).compile()(X)["y"].tolist() == Y
    assert dimc.parse(text, value={"x": X.tolist()}).compile()(2)["y"].tolist() == Y
    with pytest.raises(TypeError, match="dims"):
        dimc.parse(text, dims={})
    with pytest.raises(dimc.Error, match="W % 2 == 0"):
        dimc.parse(text, dim={"W": 7})


def test_errors_have_a_kind_and_a_place(pairs, tmp_path):
    with pytest.raises(dimc.Error, match="did you mean 'sum'") as caught:
        dimc.parse("func @main(%x: f32[2]) {\n  %y = summ(%x)\n  return %y }")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column) == (2, 8) and "\n" not in error.message and str(error) == str(caught.value)
    with pytest.raises(FileNotFoundError, match="absent.onnx"):
        dimc.load(tmp_path / "absent.onnx")
    with pytest.raises(OSError, match="cannot write"):
        pairs.save(tmp_path / "no" / "folder.ir")
    for source in (b"", b"\x08\x0a\xff\xff", b"\x00" * 100):
        with pytest.raises(dimc.Error):
            dimc.load(source)
    with pytest.raises(TypeError, match="not int"):
        dimc.load(3)
    with pytest.raises(ValueError, match="null"):
        dimc.load("a\0b.onnx")


def test_pickles_with_its_weights():
    graph, table = dimc.Graph(), np.arange(100_000, dtype=np.float32)
    graph.output("y", graph.op.gather(graph.constant(table), graph.input("i", "i64", ["N"])))
    for model in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)):
        assert model.compile()([99_999, 3])["y"].tolist() == [99_999, 3]
        assert model.fingerprint() == graph.fingerprint()


def test_shows_its_report_in_a_notebook(pairs):
    frame = pairs._repr_html_()
    assert frame.count("<") == 2 and html.escape(pairs.report("html")) in frame
    assert "W % 2 == 0" in pairs.report() and "Accepts" in pairs.report("summary")
    assert pairs.report("dot").startswith("digraph")


def test_transforms_and_walks():
    model = dimc.parse("func @main(%x: f32[N, 4]) { %r = relu(%x) %y = softmax(%r) {axis = 1} return %y }")
    seen = []
    kept = model.transform(keep="softmax", after=lambda name, result, seconds: seen.append((name, result)))
    assert [node.op for node in kept.nodes if node.kind == "composite"] == ["softmax"]
    assert kept.nodes[-1].attrs["axis"] == 1 and kept.nodes[-1].results[0] == kept.output_values["y"]
    assert seen[0][0] == "decompose" and str(seen[-1][1]) == str(kept)
    assert model.specialise(N=3).outputs["y"].shape == (3, 4)
    with pytest.raises(TypeError, match="rewrite"):
        model.input_values["x"] + 1


def test_differentiates_several_outputs():
    model = dimc.parse("func @main(%x: f32[N]) { %a = mul(%x, %x) %b = sum(%x) return %a, %b }")
    assert model.grad("x").compile()([3], [1])["x_grad"].tolist() == [6]
    both = model.grad(["x"], of=["a", "b"], with_outputs=True).compile()(x=[3, 4], a_grad=[1, 2], b_grad=10)
    assert {name: y.tolist() for name, y in both.items()} == {"a": [9, 16], "b": 7, "x_grad": [16, 26]}
