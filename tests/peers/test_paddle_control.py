"""Paddle programs with branches, loops, tensor arrays, recurrent layers and NMS give Paddle's results."""

import numpy as np
import paddle
import pytest
from onnx_peer import exported
from paddle_control_cases import CASES, Wrapped, all_results
from paddle_saving import save_layer
from test_paddle import SIZES, arrays_for, assert_agree, eager_results


def saved(dimc, name):
    make, inputs = CASES[name]
    paddle.seed(0)
    layer = make()
    save_layer(layer, inputs, dimc.folder)
    return layer, inputs, dimc.folder / "inference.json"


@pytest.mark.parametrize("name", CASES)
def test_program(dimc, name):
    layer, inputs, path = saved(dimc, name)
    compiled = dimc.folder / "compiled.ir"
    dimc.output("compile", path, "-o", compiled)
    written = None if "pixels" in name else exported(dimc, "convert", path)
    rng = np.random.default_rng(0)
    for sizes in [*SIZES, {"N": 2, "H": 40}]:
        arrays = arrays_for(inputs, sizes, rng)
        wanted = eager_results(layer, arrays)
        assert_agree(dimc.run(path, arrays), wanted, 2e-5)
        assert_agree(dimc.run(compiled, arrays, "--engine", "reference"), wanted, 2e-5)
        if written:
            assert_agree(written(arrays), wanted, 2e-5)


def test_a_recurrent_layer_without_biases(dimc):
    """Paddle's kernel for the CPU crashes on it, so the layer runs cell by cell there."""
    layer, inputs = paddle.nn.LSTM(8, 4, bias_ih_attr=False, bias_hh_attr=False), CASES["LSTM"][1]
    save_layer(Wrapped(all_results, layer), inputs, dimc.folder)
    layer.could_use_cudnn = False
    arrays = arrays_for(inputs, SIZES[1], np.random.default_rng(0))
    assert_agree(dimc.run(dimc.folder, arrays), eager_results(lambda x: all_results(layer, x), arrays), 2e-5)


@pytest.mark.parametrize(
    "name, shape",
    [
        ("loop_grows_a_tensor", ["batch", "dim1 + min(dim1, 1)", 8]),
        ("list_grows", ["batch", "dim1", 8]),
        ("list_feeds_the_next_trip", ["dim1 + 1", "batch", 8]),
        ("list_grows_in_nested_loops", ["batch*dim1", 8]),
        ("cell_in_a_loop", ["batch", "dim1", 4]),
    ],
)
def test_shapes_follow_from_sizes(dimc, name, shape):
    assert dimc.shapes(saved(dimc, name)[2])["outputs"][0]["shape"] == shape


def test_a_failed_assertion_ends_the_run(dimc):
    done = dimc.call("run", saved(dimc, "asserts")[2], *dimc.input_flags({"x0": np.full((3, 1, 8), 98.5, "f4")}))
    assert done.returncode == 1 and "asserts it" in done.stderr and "trip 2" in done.stderr
