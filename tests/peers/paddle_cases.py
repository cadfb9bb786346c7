"""Small Paddle functions with dynamic dims. A shape's strings are its dynamic dims."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

IMAGE = ["N", 6, "H", "W"]
IMAGE_LAST = ["N", "H", "W", 6]
ROWS = ["N", "H", 8]
CASES = {}


def case(name, function, *inputs):
    """An input is a shape, or (shape, dtype, low, high) for integers or uniform floats."""
    CASES[name] = (function, [item if isinstance(item, tuple) else (item, "float32", None, None) for item in inputs])


def layer(name, make, *inputs, training=False):
    CASES[name] = ((make, training), [(shape, "float32", None, None) for shape in inputs])


def size(x, axis):
    return paddle.shape(x)[axis]


def indices(shape, high, low=0):
    return (shape, "int64", low, high)


def positive(shape):
    return (shape, "float32", 0.1, 0.9)


def add_norms():
    spatial = {"NCL": ["H"], "NCHW": ["H", "W"], "NCDHW": [3, "H", "W"]}
    for first, axes in spatial.items():
        last = "N" + first[2:] + "C"
        batch_norm = getattr(nn, f"BatchNorm{len(axes)}D")
        for layout, shape in ((first, ["N", 6, *axes]), (last, ["N", *axes, 6])):
            for mode, training, use_global in (("test", False, None), ("train", True, False), ("global", True, True)):
                options = {"data_format": layout, "use_global_stats": use_global}
                layer(
                    f"batch_norm-{layout}-{mode}", lambda b=batch_norm, o=options: b(6, **o), shape, training=training
                )
            layer(f"group_norm-{layout}", lambda f=layout: nn.GroupNorm(3, 6, data_format=f), shape)
        instance_norm = getattr(nn, f"InstanceNorm{len(axes)}D")
        layer(f"instance_norm-{first}", lambda norm=instance_norm: norm(6), ["N", 6, *axes])
    layer("batch_norm-NC", lambda: nn.BatchNorm1D(6, use_global_stats=False), ["H", 6], training=True)
    layer("batch_norm-trainable", lambda: nn.BatchNorm(6, is_test=True, trainable_statistics=True), IMAGE)
    layer("batch_norm-plain", lambda: nn.BatchNorm2D(6, weight_attr=False, bias_attr=False), IMAGE)
    layer("group_norm-plain", lambda: nn.GroupNorm(2, 6, weight_attr=False, bias_attr=False), IMAGE)
    case("instance_norm-plain", F.instance_norm, IMAGE)
    layer("layer_norm-last", lambda: nn.LayerNorm(8), ROWS)
    layer("layer_norm-two-axes", lambda: nn.LayerNorm([3, 8], epsilon=1e-3), ["N", 3, 8])
    layer("layer_norm-plain", lambda: nn.LayerNorm(8, weight_attr=False, bias_attr=False), ROWS)


def add_shape_ops():
    case("squeeze", lambda x: (x.squeeze(1), x.squeeze([1, -1]), x.squeeze([1, 2])), ["N", 1, 3, "H", 1])
    case("squeeze-all", lambda x: x.squeeze(), ["H", 1, 3, 1])
    case("unsqueeze", lambda x: (x.unsqueeze(0), x.unsqueeze([2, 0]), x.unsqueeze([-1, -1])), ["N", "H"])
    case("gather_nd", paddle.gather_nd, IMAGE, indices(["W", 2], 1, -1))
    case("gather_nd-whole", paddle.gather_nd, ["H", "W"], indices(["N", 3, 2], 5))
    case("gather", lambda x, i: (paddle.gather(x, i, axis=1), paddle.index_select(x, i, 2)), IMAGE, indices(["W"], 5))
    case("take_along_axis", lambda x, i: paddle.take_along_axis(x, i, 2, False), ROWS, indices(["N", "H", 3], 8))
    case(
        "embedding", lambda i, w: (F.embedding(i, w), F.embedding(i, w, padding_idx=2)), indices(["N", "H"], 5), [5, 4]
    )
    case("one_hot", lambda i: F.one_hot(i, 5), indices(["N", "H"], 5))
    case("reshape", lambda x: (x.reshape([0, 2, -1]), x.reshape([size(x, 0), size(x, 2) * 3, 2, size(x, 3)])), IMAGE)
    case("flatten", lambda x: (x.flatten(1), x.flatten(0, 2), x.transpose([0, 2, 3, 1])), IMAGE)
    case("slice", lambda x: (x[:, 1:4], x[:, 2], x[:, :, -3:], x[:, :, : size(x, 2) // 2], x[0, -1, 1:-1]), IMAGE)
    case("strided_slice", lambda x: (x[:, :, ::2, 1::3], x[:, ::-1], x[:, :, ::-2], x[:, 4:1:-1]), IMAGE)
    case("split", lambda x: (*paddle.split(x, [1, -1, 2], 1), *paddle.split(x, 3, 1), *x.unbind(1)), IMAGE)
    case("stack", lambda x: (paddle.stack([x, x * 2], 2), paddle.concat([x, x], -1), *paddle.unstack(x, 1)), IMAGE)
    case("tile", lambda x: (x.tile([2, 1, 3]), x.tile([size(x, 0), 1, 1, 2]), x.tile([2])), ROWS)
    case("expand", lambda x, y: (x.expand([size(y, 0), -1, 8]), x.expand_as(y)), ["H", 1], ROWS)
    case("flip", lambda x: (x.flip([1, 3]), x.roll([2, -7], [2, 3]), x.tril(), x.triu(1)), IMAGE)
    case("arange", lambda x: (paddle.arange(size(x, 1)), paddle.arange(1, size(x, 1), 2, "float32")), ROWS)
    case("arange-float", lambda x: x + paddle.arange(0.0, 2.0, 0.25) + paddle.linspace(-1, 1, 8), ROWS)
    case("meshgrid", lambda x, y: paddle.meshgrid(x, y), ["H"], ["W"])
    case(
        "full",
        lambda x: (paddle.full_like(x, 2.5), paddle.full([size(x, 1), 2], -np.inf), paddle.ones([2]) * x.numel()),
        ROWS,
    )
    case("assign_value", lambda x: x + paddle.to_tensor(np.arange(8, dtype="float32")) * paddle.to_tensor([2.0]), ROWS)
    case("topk", lambda x: (*x.topk(3), *x.topk(2, 1, largest=False), x.argsort(1), x.argmax(1), x.argmin()), ROWS)
    case("nonzero", lambda x: (paddle.nonzero(x > 0), paddle.masked_select(x, x > 0.5)), ROWS)
    case("pixel_shuffle", lambda x: F.pixel_shuffle(x, 2), ["N", 8, "H", "W"])
    for mode in ("constant", "reflect", "replicate", "circular"):
        case(f"pad-{mode}", lambda x, m=mode: F.pad(x, [1, 2, 3, 0], m, 0.5), IMAGE)
    case(
        "pad-last",
        lambda x: (F.pad(x, [1, 2, 3, 0], data_format="NHWC"), F.pad(x, [0, 1, 2, 0, 1, 1, 0, 3])),
        IMAGE_LAST,
    )


def assigned(x, where, value):
    """A copy of x after `x[where] = value`."""
    copy = x * 1.0
    if not paddle.in_dynamic_mode():
        return paddle.static.setitem(copy, where, value)
    copy[where] = value
    return copy


def add_assignments():
    at = np.s_
    case(
        "set_value",
        lambda x: (
            assigned(x, at[:, :, ::2], 0.5),
            assigned(x, at[:, -1], x[:, 0] * 3),
            assigned(x, at[..., None, 6:1:-2], x[..., None, :3]),
            assigned(x, at[0, None, 1:, 2], x[:1, 1:, 0]),
            assigned(x, at[:, size(x, 1) // 2 :], x[:, :1]),
            assigned(x, at[:, ::-1], x),
        ),
        ROWS,
    )
    case(
        "index_put",
        lambda x: (
            assigned(x, x > 0, 0.0),
            assigned(x, x[:, :, 0] > 0, x[0, 0]),
            assigned(x, at[:, [0, -2]], 2.0),
            assigned(x, at[[0, -1], [3, 1]], x[0, :2]),
            paddle.masked_fill(x, x[0] > 0, -1.0),
        ),
        ROWS,
    )
    case(
        "scatter",
        lambda x, i, rows: (
            paddle.scatter(x, i, rows),
            paddle.scatter(x, i, rows, overwrite=False),
            paddle.scatter_nd_add(x, i.unsqueeze(1), rows),
            paddle.index_put(x, (i,), rows, accumulate=True),
        ),
        ["H", 8],
        indices([7], 5),
        [7, 8],
    )
    case(
        "put_along_axis",
        lambda x, i: (
            *(paddle.put_along_axis(x, i, x[:, :3], 1, how) for how in ("assign", "add", "mul")),
            paddle.index_sample(x, i),
        ),
        ["H", 8],
        indices(["H", 3], 8),
    )
    case("repeat_interleave", lambda x: (x.repeat_interleave(2, 2), F.channel_shuffle(x, 3)), IMAGE)
    case("empty", lambda x: assigned(paddle.empty([size(x, 1), 8]), at[:], x[0]), ROWS)
    case("eye", lambda x: (x @ paddle.eye(8, 3), paddle.eye(size(x, 1))), ROWS)
    case("bool-arithmetic", lambda x: ((x > -1) * (x < 1), (x > 1) + (x < 0), (x > 0) < (x > -1)), ROWS)


def changed_twice(x):
    first = x * 1.0
    last = paddle._C_ops.exp_(paddle._C_ops.relu_(first))
    return last + 1.0, first + last


def chosen_in_place(x):
    condition, first = x > 0, x * 1.0
    chosen = paddle._C_ops.where_(condition, first, x * 2.0)
    return chosen + 1.0, first + condition.cast("float32")


def add_edge_cases():
    case("in_place-twice", changed_twice, ROWS)
    case("in_place-where", chosen_in_place, ROWS)
    case("index-negative", lambda x, i: (x[:, :, i], x[:, :, i:], x[:, size(x, 0) - 2]), ROWS, indices([], 0, -3))
    case("amounts-negative", lambda x, i: x.roll([i], [2]), ROWS, indices([], 0, -3))
    case("amounts-padded", lambda x, i: F.pad(x, i.cast("int32"), "reflect", data_format="NCL"), ROWS, indices([2], 4))
    bounds = (1.0, 1.3, 0.1), (0.0, 2.1, 0.7), (0.0, 0.9, 0.3)
    case(
        "arange-rounding",
        lambda x: [x.sum() + paddle.arange(*bound, "float32") for bound in bounds],
        ROWS,
    )
    case("scalar", lambda x: (F.softmax(x.sum()), x.sum().cumsum(), x.sum().sum(0)), ROWS)
    case("atan2-integers", lambda i: paddle.atan2(i, i + 1), indices(ROWS, 9, -9))
    case("p_norm", lambda x: [paddle.linalg.vector_norm(x, p, 1) for p in (0, 3, np.inf, -np.inf)], ROWS)
    case("products", lambda x: (x.cumprod(2), paddle.dot(x[0], x[-1])), ROWS)
    case("pixel_unshuffle", lambda x: F.pixel_unshuffle(x, 2), ["N", 3, 4, 6])
    case(
        "longer-updates",
        lambda x, i: (paddle.put_along_axis(x, i, x * 2, 1, broadcast=False), paddle.scatter(x, i[0], x * 2)),
        [5, 8],
        indices([2, 3], 5),
    )


def add_pointwise():
    unary = "abs neg exp expm1 sin cos tan tanh erf floor ceil round trunc sign square sinh cosh atan asinh isnan isinf"
    case("unary", lambda x: [getattr(paddle, name)(x * 2) for name in [*unary.split(), "isfinite"]], positive(ROWS))
    unary_positive = "log log2 log10 log1p sqrt rsqrt reciprocal asin acos atanh"
    case("unary-positive", lambda x: [getattr(paddle, name)(x) for name in unary_positive.split()], positive(ROWS))
    activations = "relu relu6 gelu silu swish sigmoid hardswish hardsigmoid hardtanh leaky_relu elu selu celu mish"
    activations += (
        " softplus softsign log_sigmoid softmax log_softmax tanhshrink softshrink hardshrink thresholded_relu"
    )
    case("activations", lambda x: [getattr(F, name)(x * 4) for name in activations.split()], ROWS)
    case("activation-options", lambda x: (F.gelu(x, True), F.softmax(x, 1), F.softplus(x, 2, 1), F.elu(x, 0.3)), ROWS)
    case("prelu", lambda x, a, b: (F.prelu(x, a), F.prelu(x, b)), IMAGE, [1], [6])
    binary = "add subtract multiply divide maximum minimum pow remainder floor_divide atan2"
    case("binary", lambda x, y: [getattr(paddle, name)(x, y) for name in binary.split()], positive(ROWS), positive([8]))
    comparisons = "equal not_equal less_than less_equal greater_than greater_equal floor_divide remainder bitwise_and"
    case(
        "integers",
        lambda x, y: [getattr(paddle, name)(x, 2 * y + 1) for name in comparisons.split()],
        indices(ROWS, 9, -9),
        indices([8], 3, -3),
    )
    case(
        "logic",
        lambda x: ((x > 0) & (x < 1), ~(x > 0) | (x > 1), paddle.logical_xor(x > 0, x > 1), paddle.logical_not(x)),
        ROWS,
    )
    case(
        "select",
        lambda x, y: (paddle.where(x > y, x, y), x.clip(-0.5, 0.2), x.clip(min=0), (x * 5).cast("int32")),
        ROWS,
        ROWS,
    )
    case("fmax", lambda x, y: (paddle.fmax(x.log(), y), paddle.fmin(y, x.log())), ROWS, [8])
    case("lerp", lambda x, y: (paddle.lerp(x, y, 0.3), paddle.logit(x), paddle.logit(x, 0.2)), positive(ROWS), [8])
    case("addmm", lambda c, x, y: paddle.addmm(c, x, y, 0.5, 2.0), [1, 3], ["H", 8], [8, 3])
    case("scale", lambda x: (paddle.scale(x, 2, 1, False), 1 - x / 3, x**2, paddle.add_n([x, x, x])), ROWS)
    case(
        "scale-integers",
        lambda i: (i * 3 - 1, i / 2, i // 2, i % 3, i.clip(-2, 4), i.sum(), (i > 0).sum(1)),
        indices(ROWS, 9, -9),
    )
    for name in "sum mean max min prod logsumexp".split():
        reduce = getattr(paddle, name)
        case(name, lambda x, f=reduce: (f(x), f(x, 1), f(x, [0, -1], keepdim=True)), ROWS)
    case("any-all", lambda x: ((x > 1).any(1), (x > -1).all(-1, keepdim=True), x.cumsum(1), x.cumsum()), ROWS)
    case("any-all-floats", lambda x: (x.floor().any(2), x.floor().all(2), x.cast("int64").any(), x.all(0)), ROWS)
    case("normalize", lambda x: (F.normalize(x, axis=-1), F.normalize(x, 1, 1), x.var(1)), ROWS)
    for mode in ("upscale_in_train", "downscale_in_infer"):
        case(f"dropout-{mode}", lambda x, m=mode: F.dropout(x, 0.3, training=False, mode=m), ROWS)


def add_contractions():
    case(
        "matmul",
        lambda x, y: (paddle.matmul(x, y, transpose_y=True), paddle.matmul(x, y, transpose_x=True)),
        ROWS,
        ROWS,
    )
    case("bmm", paddle.bmm, ROWS, ["N", 8, "W"])
    case("einsum", lambda x: paddle.einsum("bic,bjc->bij", x, x), ROWS)
    layer("linear", lambda: nn.Linear(8, 3), ROWS)
    for name, options in {
        "strided": {"stride": 2, "padding": 1},
        "same": {"stride": 2, "padding": "SAME"},
        "same-dilated": {"dilation": 2, "padding": "SAME"},
        "valid": {"padding": "VALID", "groups": 2},
        "uneven": {"padding": [0, 1, 2, 1], "dilation": [1, 2]},
        "depthwise": {"groups": 6, "padding": 1},
    }.items():
        layer(f"conv-{name}", lambda o=options: nn.Conv2D(6, 6, 3, **o), IMAGE)
        layer(f"conv_transpose-{name}", lambda o=options: nn.Conv2DTranspose(6, 6, 3, **o), IMAGE)
    layer("conv_transpose-output_padding", lambda: nn.Conv2DTranspose(6, 4, 3, 2, 1, output_padding=1), IMAGE)
    case(
        "conv_transpose-output_size",
        lambda x, w: F.conv2d_transpose(x, w, stride=2, output_size=[10, 9]),
        ["N", 6, 4, 4],
        [6, 2, 3, 3],
    )
    layer("conv-last", lambda: nn.Conv2D(6, 4, 3, padding=1, data_format="NHWC"), IMAGE_LAST)
    layer("conv1d", lambda: nn.Conv1D(6, 4, 3, 2), ["N", 6, "H"])
    layer("conv3d", lambda: nn.Conv3D(6, 4, 2, padding=1), ["N", 6, 3, "H", "W"])
    for name, options in {
        "plain": {},
        "padded": {"padding": 1},
        "ceil": {"ceil_mode": True},
        "ceil-padded": {"ceil_mode": True, "padding": [1, 0]},
        "same": {"padding": "SAME"},
    }.items():
        case(
            f"pool-{name}",
            lambda x, o=options: (
                F.max_pool2d(x, 3, 2, **o),
                F.avg_pool2d(x, 3, 2, **o),
                F.avg_pool2d(x, 3, 2, exclusive=False, **o),
            ),
            IMAGE,
        )
    case("pool-last", lambda x: F.max_pool2d(x, 2, data_format="NHWC"), IMAGE_LAST)
    case("pool3d", lambda x: F.avg_pool3d(x, 2), ["N", 2, 4, "H", "W"])
    case("adaptive-avg", lambda x: [F.adaptive_avg_pool2d(x, bins) for bins in (1, [3, 2], [1, 40])], IMAGE)
    case("adaptive-max", lambda x: [F.adaptive_max_pool2d(x, bins) for bins in (1, [3, 2])], IMAGE)


def add_resampling():
    settings = {
        "nearest": {"mode": "nearest"},
        "bilinear": {"mode": "bilinear"},
        "bilinear-corners": {"mode": "bilinear", "align_corners": True},
        "bilinear-asymmetric": {"mode": "bilinear", "align_mode": 1},
        "bicubic": {"mode": "bicubic"},
    }
    for name, options in settings.items():
        case(
            f"interpolate-{name}",
            lambda x, o=options: (
                F.interpolate(x, scale_factor=2, **o),
                F.interpolate(x, scale_factor=[0.5, 1.5], **o),
                F.interpolate(x, scale_factor=1.1, **o),
                F.interpolate(x, scale_factor=0.3, **o),
                F.interpolate(x, size=[1, 3], **o),
                F.interpolate(x, size=[8, 16], **o),
                F.interpolate(x, size=[size(x, 2) * 2, 4], **o),
                F.interpolate(x, size=paddle.shape(x)[2:] * 4, **o),
            ),
            IMAGE,
        )
    for mode, axes in ("linear", 1), ("nearest", 2), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3), ("nearest", 3):
        case(
            f"interpolate-{mode}-{axes}-in-double",
            lambda x, m=mode, f="NC" + "DHW"[-axes:]: [
                F.interpolate(x, None, s, m, data_format=f) for s in (0.7, 1.3, 2.3)
            ],
            [1, 1, *["H", 10, 90][-axes:]],
        )
    case(
        "interpolate-last", lambda x: F.interpolate(x, scale_factor=2, mode="bilinear", data_format="NHWC"), IMAGE_LAST
    )
    for mode, padding, corners in (
        ("bilinear", "zeros", False),
        ("bilinear", "reflection", True),
        ("nearest", "border", False),
    ):
        case(
            f"grid_sample-{mode}-{padding}",
            lambda x, g, o=(mode, padding, corners): F.grid_sample(x, g, *o),
            IMAGE,
            ["N", 3, "W", 2],
        )


add_norms()
add_shape_ops()
add_assignments()
add_edge_cases()
add_pointwise()
add_contractions()
add_resampling()
