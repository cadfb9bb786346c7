"""NonMaxSuppression over any number of boxes, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_peer import Peer, assert_same, exported, model_from


def proposals(images, classes, count):
    """Boxes on a coarse grid, with few different scores, so that overlaps and scores tie."""
    generator = np.random.default_rng(count)
    boxes = generator.integers(-2, 12, (images, count, 4)).astype("f4")
    scores = generator.integers(-1, 20, (images, classes, count)).astype("f4")
    return {"boxes": boxes, "scores": np.where(scores < 0, np.float32("-inf"), scores)}


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize("settings", ["limit", "limit, overlap", "limit, overlap, least", "limit, , least"])
def test_settings_from_a_run(dimc, centred, settings):
    text = f"""g (float[N, K, 4] boxes, float[N, C, K] scores, int64[1] limit, float[1] overlap, float least)
        => (int64[M, 3] kept) {{ kept = NonMaxSuppression<center_point_box = {centred}>(boxes, scores, {settings}) }}"""
    path = dimc.write("boxes.onnx", model_from(text).SerializeToString())
    peer, written = Peer(path), exported(dimc, "compile", path)
    for sizes, limit, overlap in (
        ((1, 1, 0), 3, 0.5),
        ((2, 3, 40), -1, 0.5),
        ((2, 3, 40), 7, 0.25),
        ((1, 2, 5000), 2**62, 0.5),
    ):
        inputs = proposals(*sizes) | {
            "limit": np.int64([limit]),
            "overlap": np.float32([overlap]),
            "least": np.array(4, "f4"),
        }
        wanted = peer(inputs)
        assert_same(dimc.run(path, inputs), wanted)
        assert_same(written(inputs), wanted)


def test_an_overlap_above_1_is_refused(dimc):
    text = """g (float[N, K, 4] boxes, float[N, C, K] scores) => (int64[M, 3] kept)
        <int64 limit = {3}, float overlap = {1.5}> { kept = NonMaxSuppression(boxes, scores, limit, overlap) }"""
    path, inputs = dimc.write("boxes.onnx", model_from(text).SerializeToString()), proposals(1, 1, 4)
    assert Peer(path).attempt(inputs) is None
    done = dimc.call("run", path, *dimc.input_flags(inputs))
    assert done.returncode == 1 and "from 0 to 1, not 1.5" in done.stderr
