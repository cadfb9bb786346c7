"""Recurrent layers of any length, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, exported

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4, "DynamicQuantizeLSTM": 4}
INPUTS, HIDDEN = 3, 5
QUANTISED = ["w_scale", "w_zero", "r_scale", "r_zero"]


def weights_of(op, directions, generator, levels, per_row):
    def normal(*shape):
        return (generator.standard_normal((directions, *shape)) / 3).astype("f4")

    width = GATES[op] * HIDDEN
    weights = {"w": normal(width, INPUTS), "r": normal(width, HIDDEN), "b": normal(2 * width), "p": normal(3 * HIDDEN)}
    if op == "DynamicQuantizeLSTM":  # small levels, since some processors saturate larger products
        shape, zero = (directions, width) if per_row else (directions,), 0 if levels == "i1" else 120
        for name, rows in ("w", INPUTS), ("r", HIDDEN):
            weights[name] = generator.integers(zero - 60, zero + 60, (directions, rows, width)).astype(levels)
            weights[f"{name}_scale"] = generator.uniform(0.005, 0.02, shape).astype("f4")
            weights[f"{name}_zero"] = np.full(shape, zero, levels)
    return weights


def save_layer(dimc, op, absent=(), levels="i1", per_row=False, **attributes):
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    is_quantised, is_lstm = op == "DynamicQuantizeLSTM", op.endswith("LSTM")
    names = ["x", "w", "r", "b", "lengths", "h"] + ["c", "p"] * is_lstm + QUANTISED * is_quantised
    names = ["" if name in absent else name for name in names]
    results = ["y", "last_h"] + ["last_c"] * is_lstm
    domain = "com.microsoft" if is_quantised else ""
    node = helper.make_node(op, names, results, domain=domain, hidden_size=HIDDEN, **attributes)
    state = [directions, "N", HIDDEN]
    shapes = {"x": ["T", "N", INPUTS], "lengths": ["N"], "h": state, "c": state}
    types = {"lengths": onnx.TensorProto.INT32}
    inputs = [helper.make_tensor_value_info(n, types.get(n, 1), shape) for n, shape in shapes.items() if n in names]
    weights = weights_of(op, directions, np.random.default_rng(0), levels, per_row)
    stored = [numpy_helper.from_array(array, name) for name, array in weights.items() if name in names]
    graph = helper.make_graph([node], "g", inputs, [helper.make_tensor_value_info(n, 1, None) for n in results], stored)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    path = dimc.write("layer.onnx", helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString())

    def sample(steps, lengths):
        generator, batch = np.random.default_rng(steps), len(lengths)
        arrays = {name: generator.standard_normal((directions, batch, HIDDEN)).astype("f4") for name in "hc"}
        arrays |= {"x": generator.standard_normal((steps, batch, INPUTS)).astype("f4"), "lengths": np.int32(lengths)}
        return {name: array for name, array in arrays.items() if name in names}

    return path, sample


BOTH = {"direction": "bidirectional"}
CASES = [
    *[(op, {"absent": ("b", "lengths", "h", "c", "p")}) for op in GATES],
    *[(op, {"absent": ("lengths",), "direction": "reverse"}) for op in GATES],
    *[(op, {**BOTH, "clip": 0.8}) for op in GATES],
    ("GRU", {**BOTH, "linear_before_reset": 1}),
    ("GRU", {"absent": ("b",), "linear_before_reset": 1}),
    ("LSTM", {**BOTH, "input_forget": 1}),
    ("DynamicQuantizeLSTM", {**BOTH, "per_row": True}),
    ("DynamicQuantizeLSTM", {**BOTH, "levels": "u1"}),
    ("RNN", {**BOTH, "activations": ["Tanh", "LeakyRelu"], "activation_alpha": [0.3]}),
    ("GRU", {"activations": ["HardSigmoid", "Elu"]}),
    ("GRU", {"activations": ["Softsign", "ThresholdedRelu"], "activation_alpha": [0.1]}),
    (
        "LSTM",
        {
            **BOTH,
            "activations": ["HardSigmoid", "Softsign", "ScaledTanh", "sigmoid", "Affine", "LeakyRelu"],
            "activation_alpha": [0.3, 0.9, 0.2, 0.4],
            "activation_beta": [0.4, 1.5, -0.1],
        },
    ),
]


@pytest.mark.parametrize("op, settings", CASES)
def test_layer(dimc, op, settings):
    path, sample = save_layer(dimc, op, **settings)
    peer, compiled = Peer(path), dimc.folder / "compiled.ir"
    dimc.output("compile", path, "-o", compiled)
    written = exported(dimc, "convert", path)
    for steps, lengths in (1, [1]), (7, [5, 0, 2, 6]), (12, [12, 3]):
        inputs = sample(steps, lengths)
        wanted = peer(inputs)
        assert_same(dimc.run(path, inputs), wanted)
        assert_same(dimc.run(compiled, inputs, "--engine", "reference"), wanted)
        assert_same(written(inputs), wanted)


@pytest.mark.parametrize("length", [-1, 4])
def test_a_length_outside_the_sequence_is_refused(dimc, length):
    path, sample = save_layer(dimc, "GRU")
    inputs = sample(3, [2, length])
    assert Peer(path).attempt(inputs) is None
    done = dimc.call("run", path, *dimc.input_flags(inputs))
    assert done.returncode == 1 and "out of range" in done.stderr and "GRU" in done.stderr


@pytest.mark.parametrize(
    "op, settings, most", [("RNN", {}, 1), ("GRU", {"linear_before_reset": 1}, 2), ("GRU", {}, 3), ("LSTM", {}, 2)]
)
def test_a_trip_has_few_kernels(dimc, op, settings, most):
    plan = dimc.output("plan", save_layer(dimc, op, absent=("lengths",), **settings)[0])
    body = plan.partition("\nprocedure 1")[2]
    assert 1 <= body.count("\nkernel ") <= most, plan
