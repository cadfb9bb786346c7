"""The ops of the domain com.microsoft, which ONNX Runtime's optimisers and quantisers write."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, exported
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

GENERATOR = np.random.default_rng(0)


def normal(*shape):
    return GENERATOR.standard_normal(shape).astype("f4")


def integers(dtype, low, high, *shape):
    return np.asarray(GENERATOR.integers(low, high, shape)).astype(dtype)


def scales(*shape):
    return np.asarray(GENERATOR.uniform(0.01, 0.05, shape)).astype("f4")


def quantised(dtype, *shape):
    """Integers, their scale and their zero point."""
    middle = 0 if dtype == "i1" else 128
    return integers(dtype, middle - 128, middle + 128, *shape), scales(), integers(dtype, middle - 20, middle + 20)


def onto(dtype):
    """The scale and the zero point of a result."""
    return quantised(dtype)[1:]


def case(op, *inputs, outputs=("y",), **attributes):
    """One input comes in the run, and the others are weights. None is an absent one."""
    return pytest.param(op, inputs, outputs, attributes, id=op)


X, IMAGE, KERNEL = normal(2, 5, 8), normal(2, 3, 6, 5), normal(4, 3, 3, 3)
PROJECTION, FLAGS = (normal(8, 24), normal(24)), np.array([[1, 1, 1, 0, 0], [1, 0, 1, 1, 1]], "i4")
TABLES = normal(9, 8), normal(7, 8), normal(2, 8), normal(8), normal(8)
LONG_FLAGS, PAST, PRESENT = np.hstack([np.ones((2, 3), "i4"), FLAGS]), (2, 2, 3, 4), ("y", "keys", "values")
QUANTISED_PROJECTION = integers("u1", 0, 256, 2, 5, 8), integers("i1", -9, 9, 8, 24), normal(24), scales()
SMALL_WEIGHTS = integers("i1", -9, 9, 4, 8), scales(4), np.zeros(4, "i1")  # some processors saturate larger products
ZERO, PACKED, ROWS = np.uint8(120), integers("u1", 0, 256, 4, 2, 8), np.array([[5, 0, -1], [2, 2, 1]])
INT4, UINT4 = ml_dtypes.int4, ml_dtypes.uint4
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
    case("TransposeMatMul", X, normal(3, 8), transB=1),
    case("Attention", X, *PROJECTION, np.array([4, 5, 1, 2], "i4"), num_heads=2),
    case("Attention", X, *PROJECTION, LONG_FLAGS, normal(2, *PAST), outputs=PRESENT[:2], num_heads=2, unidirectional=1),
    case("QAttention", *QUANTISED_PROJECTION, scales(24), FLAGS, ZERO, integers("i1", -9, 9, 24), num_heads=2),
    case(
        "QAttention",
        *(*QUANTISED_PROJECTION, scales(), None, ZERO, None, normal(2, *PAST)),
        outputs=PRESENT[:2],
        num_heads=2,
        unidirectional=1,
    ),
    case(
        "MultiHeadAttention",
        *(X, normal(2, 5, 8), normal(2, 5, 8), normal(24), LONG_FLAGS, None, normal(*PAST), normal(*PAST)),
        outputs=PRESENT,
        num_heads=2,
        unidirectional=1,
    ),
    case("MultiHeadAttention", X, normal(*PAST), normal(*PAST), normal(24), num_heads=2),
    case("MultiHeadAttention", X, normal(2, 3, 8), normal(2, 3, 8), outputs=(*PRESENT, "scores"), num_heads=2),
    case("RotaryEmbedding", X, integers("i8", 0, 9, 2, 5), normal(9, 2), normal(9, 2)),
    case("RotaryEmbedding", X, np.array([3]), normal(9, 2), normal(9, 2), interleaved=1),
    case("RotaryEmbedding", X, np.array([0]), normal(9, 1), normal(9, 1), num_heads=2, rotary_embedding_dim=2),
    case("RotaryEmbedding", normal(2, 3, 5, 4), integers("i8", 0, 9, 2, 5), normal(9, 2), normal(9, 2)),
    case(
        "QEmbedLayerNormalization",
        *(integers("i4", 0, 9, 2, 5), FLAGS, *(integers("u1", 0, 256, *table.shape) for table in TABLES), FLAGS),
        *(scales() for _ in TABLES),
        *(integers("u1", 99, 150) for _ in TABLES),
        outputs=("y", "count"),
    ),
    case("QGemm", *quantised("u1", 3, 8), *SMALL_WEIGHTS, integers("i4", -999, 999, 4), *onto("u1"), transB=1),
    case(
        "QGemm", *quantised("u1", 8, 3), *SMALL_WEIGHTS, integers("i4", -999, 999, 3, 1), transA=1, transB=1, alpha=0.5
    ),
    *(
        item
        for dtype in ("u1", "i1")
        for item in (
            case("QLinearAdd", *quantised(dtype, 2, 5, 8), *quantised(dtype, 5, 1), *onto(dtype)),
            case("QLinearMul", *quantised(dtype, 2, 1, 8), *quantised(dtype, 5, 8), *onto(dtype)),
            case("QLinearSigmoid", *quantised(dtype, 5, 8), np.float32(1 / 256), None),
            case("QLinearLeakyRelu", *quantised(dtype, 5, 8), *onto(dtype), alpha=0.3),
            case("QLinearSoftmax", *quantised(dtype, 2, 5, 3), *onto(dtype), opset=13, axis=1),
            case("QLinearSoftmax", *quantised(dtype, 2, 2, 3), *onto(dtype), opset=11, axis=1),
            case("QLinearWhere", X > 0, *quantised(dtype, 5, 8), *quantised(dtype, 8), *onto(dtype)),
            case("QLinearConcat", *onto(dtype), *quantised(dtype, 2, 3), *quantised(dtype, 2, 4), axis=-1),
            case("QLinearGlobalAveragePool", *quantised(dtype, 2, 3, 4, 5), *onto(dtype)),
            case("QLinearGlobalAveragePool", *quantised(dtype, 2, 3, 4, 5), *onto(dtype), channels_last=1),
            case("QLinearAveragePool", *quantised(dtype, 2, 3, 6, 5), *onto(dtype), kernel_shape=[3, 3], pads=[1] * 4),
            case("QLinearAveragePool", *quantised(dtype, 2, 6, 3), *onto(dtype), kernel_shape=[3], channels_last=1),
            case("NhwcMaxPool", quantised(dtype, 2, 6, 5, 3)[0], kernel_shape=[2, 3], strides=[2, 1]),
        )
    ),
    case(
        "QLinearConv",
        *(*quantised("u1", 2, 6, 5, 3), integers("i1", -9, 9, 4, 3, 3, 3), scales(4), np.zeros(4, "i1"), *onto("u1")),
        channels_last=1,
    ),
    case("MatMulNBits", normal(2, 32), integers("u1", 0, 256, 4, 2, 16), scales(8), K=32, N=4, block_size=16, bits=8),
    case("MatMulNBits", normal(2, 64), integers("u1", 0, 256, 4, 2, 8), scales(8), K=64, N=4, block_size=32, bits=2),
    case("MatMulNBits", normal(2, 32), PACKED, scales(8), 8 + normal(8), K=32, N=4, block_size=16),
    case("MatMulNBits", normal(2, 32), PACKED, scales(8), None, integers("i4", 0, 2, 32), K=32, N=4, block_size=16),
    case("MatMulBnb4", normal(2, 16), PACKED.ravel(), scales(4), K=16, N=8, block_size=32, quant_type=0),
    case("MatMulBnb4", normal(2, 9), PACKED.ravel()[:32], scales(4), K=9, N=7, block_size=16, quant_type=1),
    case("GatherBlockQuantized", integers("u1", 0, 256, 6, 24), ROWS, scales(6, 3), block_size=16),
    case(
        "GatherBlockQuantized",
        PACKED.reshape(2, 2, 16),
        ROWS % 2,
        scales(2, 2, 2),
        PACKED[:2, :, :1],
        block_size=16,
        quantize_axis=2,
    ),
    case("GatherBlockQuantized", integers("u1", 0, 256, 6, 32), ROWS, scales(6, 2), block_size=16, bits=8),
    case("GatherBlockQuantized", integers(UINT4, 0, 16, 6, 33), ROWS, scales(6, 3), block_size=16),
    case("GatherBlockQuantized", integers(INT4, -8, 8, 20, 6), ROWS, scales(2, 6), block_size=16, quantize_axis=0),
    case(
        "GatherBlockQuantized",
        *(integers(INT4, -8, 8, 32, 6), ROWS, scales(2, 6), integers(INT4, -8, 8, 2, 6)),
        block_size=16,
        quantize_axis=0,
        gather_axis=1,
    ),
    case("CausalConvWithState", X, normal(5, 1, 3), normal(5), normal(2, 5, 2), outputs=PRESENT[:2], activation="silu"),
]


def declared(output):
    """ONNX Runtime infers the type of every output but that of the scores."""
    kind = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None) if output == "scores" else None
    return onnx.ValueInfoProto(name=output, type=kind)


def model_of(op, inputs, outputs, attributes):
    """The file's bytes, and the input of a run."""
    arrays = {f"x{index}": np.asarray(array) for index, array in enumerate(inputs) if array is not None}
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    name = {"GatherBlockQuantized": "x1", "QLinearConcat": "x2"}.get(op, "x0")
    given = arrays.pop(name)
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain="com.microsoft", **attributes)],
        "g",
        [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(given.dtype), given.shape)],
        [declared(output) for output in outputs if output],
        [numpy_helper.from_array(array, key) for key, array in arrays.items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString(), {name: given}


def written(dimc, *description):
    content, given = model_of(*description)
    return dimc.write("model.onnx", content), given


@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), CASES)
def test_same_results(dimc, op, inputs, outputs, attributes):
    if op not in {schema.name for schema in get_all_operator_schema()}:
        pytest.skip("this version of ONNX Runtime lacks the op")
    model, given = written(dimc, op, inputs, outputs, attributes)
    wanted = Peer(model)(given)
    assert_same(dimc.run(model, given), wanted)
    assert_same(exported(dimc, "convert", model)(given), wanted)


def decoding(batch, count, past, lengths, *more, packed=False, **attributes):
    """GroupQueryAttention on `count` new tokens and a cache of `past` positions, with 4 heads in 2 groups."""
    new = [normal(batch, count, 16 * heads) for heads in (4, 2, 2)]
    new = [np.concatenate(new, 2), None, None] if packed else new
    cache = [None if past is None else normal(batch, 2, past, 16) for _ in range(2)]
    inputs = *new, *cache, np.array(lengths, "i4") - 1, np.int32(max(lengths)), *more
    return pytest.param(inputs, {"num_heads": 4, "kv_num_heads": 2, **attributes}, id="-".join(attributes))


ANGLES = normal(12, 8), normal(12, 8)
DECODING = [
    decoding(2, 4, None, [4, 4]),
    decoding(2, 4, 0, [4, 4], *ANGLES, do_rotary=1, scale=0.4),
    decoding(2, 1, 5, [6, 3], *ANGLES, do_rotary=1, rotary_interleaved=1),
    decoding(1, 3, 2, [5], *ANGLES, do_rotary=1, packed=True),
    decoding(2, 1, 9, [4, 7], *ANGLES, do_rotary=1),  # a cache of its full size
    decoding(1, 3, 9, [3]),
    decoding(1, 6, 0, [6], local_window_size=2),
    decoding(2, 1, 7, [8, 5], local_window_size=3, softcap=1.5),
    decoding(2, 1, 4, [5, 5], *ANGLES, np.array([[7], [2]]), do_rotary=1),
    decoding(2, 3, 0, [3, 3], *ANGLES, integers("i8", 0, 12, 2, 3), do_rotary=1),
    decoding(1, 2, 3, [5], None, None, None, normal(1, 4, 2, 5), softcap=2.0),
    decoding(2, 3, 0, [3, 3], smooth_softmax=1),
    decoding(2, 1, 4, [5, 2], None, None, None, None, normal(4)),
]


@pytest.mark.parametrize(("inputs", "attributes"), DECODING)
def test_group_query_attention(dimc, inputs, attributes):
    test_same_results(dimc, "GroupQueryAttention", inputs, PRESENT, attributes)


def test_a_prompt_that_is_padded_on_the_right(dimc):
    """The results at the padding are not specified."""
    inputs, attributes = decoding(2, 5, 0, [5, 3], *ANGLES, do_rotary=1).values
    model, given = written(dimc, "GroupQueryAttention", inputs, PRESENT, attributes)
    results = dimc.run(model, given), Peer(model)(given)
    for arrays in results:
        arrays["y"][1, 3:] = 0
    assert_same(*results)


def test_a_past_that_is_too_short_is_an_error(dimc):
    inputs, attributes = decoding(1, 1, 2, [6]).values
    model, given = written(dimc, "GroupQueryAttention", inputs, PRESENT, attributes)
    refusal = dimc.call("run", model, *dimc.input_flags(given))
    assert (refusal.returncode, "an index must lie within its axis" in refusal.stderr) == (1, True)


# ONNX Runtime runs these on a GPU only, so the oracle is the same computation in standard ops.
CHANNELS_LAST, PACKED_HEADS = normal(2, 3, 5, 8), normal(2, 5, 2, 3, 4)
GROUP_NORM = """first = Transpose<perm = [0, 3, 1, 2]>(sum) norm = GroupNormalization<num_groups = 2>(first, x1, x2)
    last = Transpose<perm = [0, 2, 3, 1]>(norm)"""
ATTENTION = """heads = Transpose<perm = [3, 0, 2, 1, 4]>(x0) q5, k5, v5 = Split<num_outputs = 3>(heads)
    axes = Constant<value_ints = [0]>() q = Squeeze(q5, axes) k = Squeeze(k5, axes) v = Squeeze(v5, axes)
    apart = Attention(q, k, v) joined = Transpose<perm = [0, 2, 1, 3]>(apart)
    shape = Constant<value_ints = [2, 5, 8]>() y = Reshape(joined, shape)"""
FORMULAS = [
    ("BiasAdd", (X, normal(8), normal(2, 5, 8)), {}, "y = Sum(x0, x1, x2)"),
    (
        "BiasSplitGelu",
        (X, normal(8)),
        {},
        "s = Add(x0, x1) a, b = Split<axis = 2, num_outputs = 2>(s) g = Gelu(b) y = Mul(a, g)",
    ),
    (
        "GemmFastGelu",
        (X, normal(8, 3), normal(3)),
        {},
        'p = MatMul(x0, x1) s = Add(p, x2) y = Gelu<approximate = "tanh">(s)',
    ),
    (
        "GroupNorm",
        (CHANNELS_LAST, normal(8), normal(8)),
        {"groups": 2, "activation": 1},
        f"sum = Identity(x0) {GROUP_NORM} gate = Sigmoid(last) y = Mul(last, gate)",
    ),
    (
        "SkipGroupNorm",
        (CHANNELS_LAST, normal(8), normal(8), normal(2, 8), normal(8)),
        {"groups": 2, "activation": 0},
        f"""axes = Constant<value_ints = [1, 2]>() skip = Unsqueeze(x3, axes) sum = Sum(x0, skip, x4)
        {GROUP_NORM} y = Identity(last)""",
    ),
    (
        "NhwcConv",
        (CHANNELS_LAST, normal(4, 2, 3, 8), normal(4)),
        {},
        """x = Transpose<perm = [0, 3, 1, 2]>(x0) w = Transpose<perm = [0, 3, 1, 2]>(x1) c = Conv(x, w, x2)
        y = Transpose<perm = [0, 2, 3, 1]>(c)""",
    ),
    ("MultiHeadAttention", (PACKED_HEADS,), {"num_heads": 2}, ATTENTION),
    (
        "QLinearReduceMean",
        (*quantised("u1", 2, 5, 3), *onto("u1")),
        {"axes": [1], "keepdims": 0},
        """x = DequantizeLinear(x0, x1, x2) axes = Constant<value_ints = [1]>()
        mean = ReduceMean<keepdims = 0>(x, axes) y = QuantizeLinear(mean, x3, x4)""",
    ),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "formula"), FORMULAS, ids=[item[0] for item in FORMULAS])
def test_against_standard_ops(dimc, op, inputs, attributes, formula):
    model, given = written(dimc, op, inputs, ["y"], attributes)
    plain = onnx.load(model)
    plain.opset_import[0].version = 23
    del plain.graph.node[:]
    plain.graph.node.extend(onnx.parser.parse_graph(f"g () => () {{ {formula} }}").node)
    assert_same(dimc.run(model, given), Peer(dimc.write("plain.onnx", plain.SerializeToString()))(given))


def test_a_shared_cache_is_unsupported(dimc):
    inputs = X, *PROJECTION, None, normal(2, *PAST)
    model, _ = written(dimc, "Attention", inputs, ["y"], {"num_heads": 2, "past_present_share_buffer": 1})
    refusal = dimc.call("convert", model)
    assert (refusal.returncode, "Attention with rotations or a shared cache" in refusal.stderr) == (3, True)
