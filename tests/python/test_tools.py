"""`dynamic`, cuts, `tidy` and `diff`."""

import numpy as np
import pytest

import dimc

FROZEN = """func @main(%x: f32[1, 4]) {
  %pairs = reshape(%x) {shape = [1, 2, 2]}
  %same = cast(%pairs) {to = f32}
  %root = sqrt(%same)
  %y = sum(%root) {axes = [2]}
  return %y
}"""
X = np.array([[1, 4, 9, 16], [0, 1, 25, 36]], np.float32)


@pytest.fixture
def frozen(tmp_path):
    dimc.parse(FROZEN).save(tmp_path / "frozen.onnx")
    return tmp_path / "frozen.onnx"


def test_dynamic(frozen):
    model = dimc.load(frozen, dynamic={"x": "f32[N, 4]"})
    assert "[1, 2, 2] became [N, 2, 2]" in model.notes[0]
    assert model.compile()(X)["y"].tolist() == [[3, 7], [1, 11]]


def test_cut(frozen):
    for options in ({"from_": "pairs"}, {"from": ["pairs"]}):
        model = dimc.load(frozen, to="root", **options)
        assert (list(model.inputs), list(model.outputs)) == (["pairs"], ["root"])
    with pytest.raises(dimc.Error, match="did you mean 'root'"):
        dimc.load(frozen, to="roots")


def test_tidy(frozen, tmp_path):
    assert "nodes became 3" in dimc.tidy(frozen.read_bytes(), tmp_path / "tidy.onnx")
    assert not dimc.diff(frozen, tmp_path / "tidy.onnx", {"x": X[:1]})


def test_diff(frozen):
    stored = {"x": X[:1], "root": np.array([[[1, 2], [3, 4.5]]], np.float32), "y": np.array([[3, np.nan]], np.float32)}
    found = dimc.diff(frozen, stored)
    assert (found.first, found.first_nan, found.compared, found.departing) == ("root", "y", 2, 2)
    assert "the most at [0, 1, 1]" in str(found)
    assert dimc.diff(frozen, stored, atol=0.5).first == "y"


def test_diff_reads_an_archive(frozen, tmp_path):
    np.savez(tmp_path / "stored.npz", x=X[:1], y=np.array([[3, 8]], np.float32))
    assert dimc.diff(frozen, tmp_path / "stored.npz").first == "y"


def test_tidy_of_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        dimc.tidy(tmp_path / "missing.onnx", tmp_path / "tidy.onnx")
