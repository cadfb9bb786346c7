"""Single ONNX ops with symbolic sizes against ONNX Runtime, at several sizes and on both engines."""

import itertools
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, evaluate, exported, model_from

SIZES = [{"N": 1, "H": 5, "W": 6}, {"N": 2, "H": 8, "W": 11}, {"N": 3, "H": 13, "W": 9}]


@dataclass
class In:
    """An input whose dims are Python expressions. Floats are normal, or uniform in a given range."""

    dims: str
    dtype: str = "f4"
    within: tuple | None = None

    def shape(self):
        return [int(dim) if dim.isdigit() else dim for dim in self.dims.split()]

    def sample(self, sizes, rng):
        shape = [evaluate(dim, sizes) for dim in self.dims.split()]
        if self.within is None:
            return rng.standard_normal(shape).astype(self.dtype)
        draw = rng.uniform if self.dtype.startswith("f") else rng.integers
        return draw(*self.within, shape).astype(self.dtype)


IMAGE = In("N 4 H W")
CASES = []


def case(op, *inputs, opset=21, outputs=1, **attributes):
    label = "-".join([op, str(opset), *(f"{key}={value}" for key, value in attributes.items())])
    CASES.append(pytest.param(op, inputs, opset, outputs, attributes, id=label.replace(" ", "")))


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def weights(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape).astype(np.float32) / 2


def pointwise_cases():
    for op in "Atan Asinh Sinh Cosh Sign Softplus Softsign Mish HardSwish Selu Shrink ThresholdedRelu".split():
        case(op, In("N H", within=(-20, 20)))
    for op in ["Asin", "Acos", "Atanh", "Tan", "Reciprocal"]:
        case(op, In("N H", within=(-0.99, 0.99)))
    case("Acosh", In("N H", within=(1, 1e12)))
    for op in ["Elu", "Celu", "LeakyRelu", "HardSigmoid"]:
        case(op, IMAGE, alpha=0.3)
    case("PRelu", IMAGE, weights(4, 1, 1), opset=9)
    case("Clip", IMAGE, opset=7, min=-0.5)
    case("Clip", IMAGE, None, np.float32(0.5))
    case("Sign", In("N H", "i4", (-3, 3)))
    case("Mod", In("N H", "i8", (-9, 9)), ints(-4))


def window_cases():
    paddings = [{"pads": [1, 0, 2, 1]}, {"auto_pad": "VALID"}, {"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}]
    for padding, strides in itertools.product(paddings, [[1, 1], [2, 3]]):
        case("Conv", IMAGE, weights(6, 2, 3, 4), weights(6), opset=7, group=2, strides=strides, **padding)
        case("ConvTranspose", IMAGE, weights(4, 3, 3, 4), weights(6), opset=11, group=2, strides=strides, **padding)
        case("MaxPool", IMAGE, opset=8, outputs=2, kernel_shape=[3, 4], strides=strides, **padding)
        for count in [0, 1]:
            case(
                "AveragePool", IMAGE, opset=7, kernel_shape=[3, 4], strides=strides, count_include_pad=count, **padding
            )
    case("Conv", IMAGE, weights(3, 4, 1, 2), strides=[2, 3], auto_pad="SAME_UPPER")
    case("ConvTranspose", IMAGE, weights(4, 2, 2, 3), strides=[3, 2], dilations=[2, 1], output_padding=[2, 1])
    for kernel, pad, stride in [(1, 0, 2), (2, 1, 2), (3, 0, 2), (3, 1, 3), (2, 0, 4)]:
        window = {"kernel_shape": [kernel] * 2, "pads": [pad] * 4, "strides": [stride] * 2, "ceil_mode": 1}
        case("MaxPool", IMAGE, opset=22, outputs=2, storage_order=1, **window)
        case("AveragePool", IMAGE, opset=22, count_include_pad=pad, **window)
        case("LpPool", IMAGE, opset=22, p=3, **window)
    case("MaxPool", In("N 2 H W", "u1", (1, 5)), outputs=2, kernel_shape=[2, 2], dilations=[2, 3], pads=[1] * 4)
    for op in ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"]:
        case(op, IMAGE, opset=7)
    case("Col2Im", In("N 12 20"), ints(5, 7), ints(2, 3), pads=[0, 1, 0, 1], strides=[1, 1], dilations=[1, 2])
    case("LRN", IMAGE, opset=7, size=3, alpha=0.5)


def resize_cases():
    transforms = ["half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "asymmetric", "align_corners"]
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    modes = [{"nearest_mode": rounding} for rounding in roundings] + [{"mode": "linear"}, {"mode": "cubic"}]
    for transform, mode in itertools.product(transforms, modes):
        settings = {"coordinate_transformation_mode": transform, **mode}
        case("Resize", IMAGE, None, floats(1, 1, 2, 3), **settings)
        case("Resize", IMAGE, None, None, ints(7, 4), axes=[2, 3], **settings)
        if transform != "align_corners":  # there ONNX Runtime rounds the scaled length, and the specification does not
            case("Resize", IMAGE, None, floats(1, 1, 0.6, 1.3), **settings)
    for mode in ["linear", "cubic"]:
        case("Resize", IMAGE, None, floats(1, 1, 0.4, 0.7), mode=mode, antialias=1, exclude_outside=1)
    case("Resize", IMAGE, None, floats(1, 1, 1.5, 2), mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5)
    for policy in ["not_larger", "not_smaller"]:
        case("Resize", IMAGE, None, None, ints(7, 10), axes=[2, 3], mode="linear", keep_aspect_ratio_policy=policy)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 5.0, "mode": "linear"}
    case("Resize", IMAGE, floats(0, 0, -0.2, 0.3, 1, 1, 0.9, 1.2), floats(1, 1, 2, 2), opset=13, **crop)
    for mode in ["nearest", "linear"]:
        case("Upsample", IMAGE, opset=7, mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
        case("Upsample", IMAGE, floats(1, 1, 1.7, 3), opset=9, mode=mode)
        case("Resize", IMAGE, floats(1, 1, 0.6, 2.5), opset=10, mode=mode)


def sampling_cases():
    grid = In("N W 3 2", within=(-2.5, 2.5))
    for mode, outside, align in itertools.product(
        ["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [0, 1]
    ):
        case("GridSample", IMAGE, grid, opset=20, mode=mode, padding_mode=outside, align_corners=align)
    case("GridSample", IMAGE, grid, opset=16, mode="bilinear")
    case("GridSample", In("N 2 3 H W"), In("N 2 H 3 3"), opset=20)
    case("AffineGrid", In("1 2 3"), ints(1, 3, 4, 5))
    regions = floats(0, 0, 4, 4, 1.5, -2, 20, 7, 3, 3, 3.2, 3.4).reshape(3, 4)
    for opset, mode, ratio in itertools.product([10, 16], ["avg", "max"], [0, 2]):
        settings = {"mode": mode, "sampling_ratio": ratio, "output_height": 2, "output_width": 3, "spatial_scale": 0.8}
        case("RoiAlign", IMAGE, regions, ints(0, 0, 0), opset=opset, **settings)


def reduction_cases():
    for kind in "Sum Mean Prod Max Min L1 L2 LogSum LogSumExp SumSquare".split():
        x = In("N 4 H W", within=(0.5, 1.5))
        case(f"Reduce{kind}", x, opset=11, axes=[-1, 1], keepdims=0)
        case(f"Reduce{kind}", x, ints(2), opset=18)
    ties = In("N H W", "i4", (-2, 3))
    for op, last in itertools.product(["ArgMax", "ArgMin"], [0, 1]):
        case(op, ties, axis=1, select_last_index=last, keepdims=last)
    case("TopK", IMAGE, opset=7, outputs=2, k=3)
    case("TopK", ties, ints(4), outputs=2, axis=1, largest=0)
    for exclusive, reverse in itertools.product([0, 1], [0, 1]):
        case("CumSum", IMAGE, np.int64(-2), exclusive=exclusive, reverse=reverse)
    for opset in [11, 13]:
        case("Hardmax", IMAGE, opset=opset, axis=2)
    for is_sorted in [0, 1]:
        case("Unique", In("N H W", "i8", (0, 20)), outputs=4, sorted=is_sorted)
        case("Unique", In("2 H", "i8", (0, 2)), outputs=4, sorted=is_sorted, axis=1)
    case("LpNormalization", IMAGE, axis=1, p=1)
    case("MeanVarianceNormalization", IMAGE)
    case("Det", In("N 4 4"))
    for reduction in ["none", "sum", "mean"]:
        target = In("N H W", "i8", (0, 4))
        case(
            "SoftmaxCrossEntropyLoss", IMAGE, target, floats(1, 2, 3, 4), outputs=2, reduction=reduction, ignore_index=1
        )
    for centred in [0, 1]:
        boxes, scores = In("N H 4", within=(0.2, 1)), In("N 2 H")
        case("NonMaxSuppression", boxes, scores, ints(6), floats(0.2), floats(-0.5), center_point_box=centred)


def indexing_cases():
    for mode in ["constant", "edge", "reflect", "wrap"]:
        case("Pad", IMAGE, ints(0, 0, 2, 1, 0, 1, 0, 3), mode=mode)
    for mode in ["constant", "edge", "reflect"]:
        case("Pad", IMAGE, opset=7, mode=mode, pads=[0, 0, -1, 2, 0, 0, 2, -1], value=1.5)
    case("Pad", IMAGE, ints(1, 2), np.float32(3), ints(-2))
    case("CenterCropPad", IMAGE, ints(8, 8), axes=[2, 3])
    case("GatherElements", IMAGE, In("N 2 7 W", "i8", (-5, 5)), axis=2)
    for reduction in ["add", "mul", "max"]:
        case("ScatterElements", In("N H W"), In("N 7 3", "i4", (-5, 5)), In("N 7 3"), axis=1, reduction=reduction)
        case("ScatterND", In("H W N"), In("9 2", "i8", (0, 5)), In("9 N"), reduction=reduction)
    case("ReverseSequence", In("H N W"), In("N", "i8", (1, 6)))
    case("Compress", IMAGE, In("H", "?", (0, 2)), axis=2)
    case("OneHot", In("N H", "i8", (-7, 7)), np.int64(5), floats(-1, 3), axis=1)
    case("Trilu", IMAGE, In("", "i8", (-3, 3)), upper=0)
    case("EyeLike", In("H W"), k=-1)
    case("DepthToSpace", In("N 8 H W"), opset=7, blocksize=2)
    case("DepthToSpace", In("N 8 H W"), blocksize=2, mode="CRD")
    case("SpaceToDepth", In("N 3 2*H 2*W"), blocksize=2)


def sequence_cases():
    for equation, *shapes in [
        ("bij,bjk->bik", "N H W", "N W 3"),
        ("...ij, ...kj", "N 1 H W", "1 2 3 W"),
        ("ii,ij,k->kj", "H H", "H W", "N"),
        ("ab,bc,ca->", "N H", "H W", "W N"),
        ("ba", "H W"),
        ("ij,ij->ij", "H W", "1 W"),
    ]:
        case("Einsum", *map(In, shapes), equation=equation)
    q, k = In("N 4 H 8"), In("N 2 W 8")
    case("Attention", q, k, k, In("H W"), opset=23, scale=0.2)
    case("Attention", q, k, k, opset=23, is_causal=1)
    case("Attention", q, k, k, opset=23, softcap=1.5)
    step, past = In("N H 16"), In("N 2 W 8")
    case(
        "Attention", step, step, step, None, past, past, opset=23, outputs=3, is_causal=1, q_num_heads=2, kv_num_heads=2
    )
    for interleaved in [0, 1]:
        tables = weights(20, 2), weights(20, 2) + 1, In("N H", "i8", (0, 20))
        case("RotaryEmbedding", q, *tables, opset=23, interleaved=interleaved, rotary_embedding_dim=4)
    layers = [("RNN", 1, {"activations": ["Relu", "Tanh"]}), ("GRU", 3, {}), ("GRU", 3, {"linear_before_reset": 1})]
    for op, gates, settings in [*layers, ("LSTM", 4, {}), ("LSTM", 4, {"input_forget": 1, "clip": 0.7})]:
        inputs = [In("4 N 3"), weights(2, gates * 5, 3), weights(2, gates * 5, 5), weights(2, gates * 10)]
        inputs += [In("N", "i4", (1, 5)), In("2 N 5")] + [In("2 N 5"), weights(2, 15)] * (op == "LSTM")
        case(op, *inputs, opset=7, outputs=2 + (op == "LSTM"), hidden_size=5, direction="bidirectional", **settings)
    case("DFT", In("N H W 2"), opset=17, axis=1, inverse=1)
    case("DFT", In("N H 1"), np.int64(8), opset=20, onesided=1)
    case("STFT", In("N 4*H 1"), np.int64(3), weights(8), np.int64(8))


def quantized_cases():
    scale, zero = np.float32(0.05), np.uint8(100)
    bytes_image, kernel = In("N 4 H W", "u1", (0, 256)), np.abs(weights(3, 4, 2, 2) * 50).astype(np.uint8)
    case("QuantizeLinear", IMAGE, np.float32(0.01), opset=10)
    case("QuantizeLinear", IMAGE, floats(0.01, 0.1, 1, 2), ints(0, 1, -2, 3).astype(np.int8))
    case("DequantizeLinear", In("3 5", "u1", (0, 256)), weights(3, 3), axis=1, block_size=2)
    case("DynamicQuantizeLinear", IMAGE, outputs=3)
    case("MatMulInteger", In("N H 2", "u1", (0, 256)), kernel[0, 0], zero, np.array([1, 2], np.uint8))
    wide = np.random.default_rng(1).integers(200, 256, (8, 150, 3, 3), np.uint8)  # the sums pass 2**24
    case("MatMulInteger", In("N H 1350", "u1", (200, 256)), wide.reshape(1350, 8))
    case("ConvInteger", In("N 300 H W", "u1", (200, 256)), wide, group=2, strides=[1, 2])
    case("ConvInteger", bytes_image, kernel, zero, pads=[1] * 4)
    bias = ints(1, -200, 30).astype(np.int32)
    case(
        "QLinearConv",
        bytes_image,
        scale,
        zero,
        kernel,
        floats(0.011, 0.023, 0.007),
        np.uint8(9),
        np.float32(0.37),
        zero,
        bias,
    )


pointwise_cases()
window_cases()
resize_cases()
sampling_cases()
reduction_cases()
indexing_cases()
sequence_cases()
quantized_cases()


def sample_inputs(inputs, sizes, rng):
    return {f"x{i}": item.sample(sizes, rng) for i, item in enumerate(inputs) if isinstance(item, In)}


def one_op_model(op, inputs, opset, outputs, attributes):
    names = ["" if item is None else f"x{i}" for i, item in enumerate(inputs)]
    declared, constants = [], []
    for name, item in zip(names, inputs, strict=True):
        if isinstance(item, In):
            element = helper.np_dtype_to_tensor_dtype(np.dtype(item.dtype))
            declared.append(helper.make_tensor_value_info(name, element, item.shape()))
        elif item is not None:
            constants.append(numpy_helper.from_array(np.asarray(item), name))
    results = [onnx.ValueInfoProto(name=f"y{i}") for i in range(outputs)]
    node = helper.make_node(op, names, [result.name for result in results], **attributes)
    graph = helper.make_graph([node], op, declared, results, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


@pytest.mark.parametrize(("op", "inputs", "opset", "outputs", "attributes"), CASES)
def test_agrees_with_onnx_runtime(op, inputs, opset, outputs, attributes, dimc):
    path = dimc.write("model.onnx", one_op_model(op, inputs, opset, outputs, attributes).SerializeToString())
    peer = Peer(path, optimised=False)
    rng = np.random.default_rng(0)
    for sizes in SIZES:
        feed = sample_inputs(inputs, sizes, rng)
        assert_same(dimc.run(path, feed), peer(feed))
    assert_same(dimc.run(path, feed, "--engine", "reference"), peer(feed))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compile", "convert"])
@pytest.mark.parametrize(("op", "inputs", "opset", "outputs", "attributes"), CASES)
def test_survives_export(op, inputs, opset, outputs, attributes, command, dimc):
    path = dimc.write("model.onnx", one_op_model(op, inputs, opset, outputs, attributes).SerializeToString())
    feed = sample_inputs(inputs, SIZES[1], np.random.default_rng(0))
    assert_same(exported(dimc, command, path)(feed), Peer(path, optimised=False)(feed))


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("y = SwiGLU(x, z)", "s = Sigmoid(x) g = Mul(x, s) y = Mul(g, z)"),
        ('y = GeGLU<approximate="tanh">(x, z)', 'g = Gelu<approximate="tanh">(x) y = Mul(g, z)'),
        (
            "y, state = CausalConvWithState<dilation=2>(x, w)",
            "y = Conv<group=4, dilations=[2], pads=[4, 0]>(x, w)",
        ),
    ],
)
def test_ops_newer_than_onnx_runtime_agree_with_their_definitions(new, old, dimc):
    def model(name, body, opset):
        text = f"g (float[N, 4, L] x, float[N, 4, L] z, float[4, 1, 3] w) => (float[N, 4, L] y) {{ {body} }}"
        return dimc.write(name, model_from(text, opset).SerializeToString())

    feed = {"x": weights(2, 4, 7), "z": weights(2, 4, 7) + 1, "w": weights(4, 1, 3)}
    assert_same(dimc.run(model("new.onnx", new, 29), feed), Peer(model("old.onnx", old, 21))(feed))
