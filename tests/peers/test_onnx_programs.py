"""The exports of torch_programs.py: detectors with their post-processing, scripted loops and searches."""

import numpy as np
import pytest
from onnx_peer import Peer, assert_same, exported

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch")
PROGRAMS = pytest.importorskip("torch_programs").PROGRAMS


def in_order_of_boxes(results):
    """Two detections whose scores differ only by rounding may come in either order."""
    boxes = next(results[name] for name in sorted(results) if results[name].shape[1:] == (4,))
    order = np.argsort(boxes @ np.array([1, 3, 7, 13]))
    return {name: array[order] for name, array in results.items()}


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_results(dimc, name):
    torch.manual_seed(0)
    model = dimc.folder / "model.onnx"
    all_inputs = PROGRAMS[name](model)
    peer, decomposed = Peer(model), exported(dimc, "compile", model)
    for inputs in all_inputs:
        normal = in_order_of_boxes if "image" in inputs else dict
        wanted = normal(peer(inputs))
        assert all(array.size for array in wanted.values())
        assert_same(normal(dimc.run(model, inputs)), wanted, 1e-3)
        assert_same(normal(decomposed(inputs)), wanted, 1e-3)
