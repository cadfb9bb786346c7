"""The ops of the domain com.microsoft, which ONNX Runtime's optimisers and quantisers write."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, exported

GENERATOR = np.random.default_rng(0)


def normal(*shape):
    return GENERATOR.standard_normal(shape).astype("f4")


def integers(dtype, low, high, *shape):
    return np.asarray(GENERATOR.integers(low, high, shape)).astype(dtype)


def scales(*shape):
    return np.asarray(GENERATOR.uniform(0.01, 0.05, shape)).astype("f4")


def case(op, *inputs, outputs=("y",), **attributes):
    """The first input comes in the run, and the others are weights. None is an absent one."""
    return pytest.param(op, inputs, outputs, attributes, id=op)


X, IMAGE, KERNEL = normal(2, 5, 8), normal(2, 3, 6, 5), normal(4, 3, 3, 3)
PROJECTION, FLAGS = (normal(8, 24), normal(24)), np.array([[1, 1, 1, 0, 0], [1, 0, 1, 1, 1]], "i4")
TABLES = normal(9, 8), normal(7, 8), normal(2, 8), normal(8), normal(8)
CASES = [
    case("Gelu", X),
    case("BiasGelu", X, normal(8)),
    case("FastGelu", X, normal(8)),
    case("QuickGelu", X),
    case("QuickGelu", X, alpha=1.0),
    case("FusedMatMul", X, normal(2, 3, 8), transB=1, alpha=0.5),
    case("FusedMatMul", normal(3, 2, 4, 5), normal(3, 2, 4, 6), transA=1, transBatchA=1, transBatchB=1),
    case("FusedGemm", normal(3, 8), normal(4, 8), normal(4), transB=1, activation="LeakyRelu", activation_alpha=0.2),
    case("FusedGemm", normal(3, 8), normal(8, 4), activation="Tanh"),
    case("FusedConv", IMAGE, KERNEL, normal(4), activation="Clip", activation_params=[0.0, 2.0], pads=[1, 0, 1, 0]),
    case("FusedConv", IMAGE, KERNEL, None, normal(2, 4, 4, 3), activation="HardSigmoid", activation_params=[0.1, 0.4]),
    case("SkipLayerNormalization", X, normal(5, 8), normal(8), normal(8), normal(8), outputs=("y", "", "", "sum")),
    case("SkipSimplifiedLayerNormalization", X, normal(2, 5, 8), normal(8), normal(8), epsilon=0.1),
    case("EmbedLayerNormalization", integers("i4", 0, 9, 2, 5), FLAGS, *TABLES, FLAGS, outputs=("y", "count", "sum")),
    case("Attention", X, *PROJECTION, FLAGS, num_heads=2),
    case("Attention", X, *PROJECTION, np.array([3, 1], "i4"), None, normal(1, 2, 5, 5), num_heads=2, scale=0.3),
    case("Attention", X, *PROJECTION, num_heads=2, unidirectional=1, qkv_hidden_sizes=[6, 6, 12]),
    case("MultiHeadAttention", X, normal(2, 5, 8), normal(2, 5, 4), normal(20), FLAGS, num_heads=2),
    case("MultiHeadAttention", X, normal(2, 3, 8), normal(2, 3, 8), None, None, normal(2, 1, 5, 3), num_heads=4),
    case("QuantizeLinear", X, scales(), integers("i2", -9, 9)),
    case("DequantizeLinear", integers("u2", 0, 999, 2, 5), scales(5), integers("u2", 0, 999, 5)),
    case("DynamicQuantizeMatMul", X, integers("u1", 0, 255, 8, 3), scales(3), integers("u1", 99, 150, 3), normal(3)),
    case("MatMulIntegerToFloat", integers("u1", 0, 99, 2, 8), integers("i1", -9, 9, 8, 3), scales(), scales(3)),
    case("MatMulNBits", normal(2, 40), integers("u1", 0, 256, 4, 3, 8), scales(12), K=40, N=4, block_size=16),
    case(
        "MatMulNBits",
        normal(2, 48),
        *(integers("u1", 0, 256, 4, 3, 8), scales(4, 3), integers("u1", 0, 256, 4, 2), None, normal(4)),
        K=48,
        N=4,
        block_size=16,
    ),
]


def model_of(op, inputs, outputs, attributes):
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    first = helper.np_dtype_to_tensor_dtype(inputs[0].dtype), inputs[0].shape
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain="com.microsoft", **attributes)],
        "g",
        [helper.make_tensor_value_info("x0", *first)],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
        [numpy_helper.from_array(array, name) for name, array in zip(names[1:], inputs[1:], strict=True) if name],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString()


@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), CASES)
def test_same_results(dimc, op, inputs, outputs, attributes):
    model, given = dimc.write("model.onnx", model_of(op, inputs, outputs, attributes)), {"x0": inputs[0]}
    wanted = Peer(model)(given)
    assert_same(dimc.run(model, given), wanted)
    assert_same(exported(dimc, "convert", model)(given), wanted)


def test_a_cache_is_unsupported(dimc):
    inputs = X, *PROJECTION, None, normal(2, 2, 2, 3, 4)
    refusal = dimc.call("convert", dimc.write("model.onnx", model_of("Attention", inputs, ["y"], {"num_heads": 2})))
    assert (refusal.returncode, "Attention with an input number 5" in refusal.stderr) == (3, True)
