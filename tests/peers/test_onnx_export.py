"""Exporting: each file passes ONNX's checker, and ONNX Runtime gets from it what dimc's reference engine gets
from the source, at several sizes."""

import numpy as np
import onnx
import pytest
from onnx_peer import Peer, assert_same, evaluate, exported, random_inputs

FLOATS = ["f32", "f64", "f16"]
INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
NUMBERS = FLOATS + INTEGERS
ALL = [*NUMBERS, "bool"]
ORDERED = [name for name in NUMBERS if name != "u64"]  # ONNX Runtime cannot reduce or sort u64
SIZES = [{"N": 2, "M": 7}, {"N": 5, "M": 4}, {"N": 1, "M": 1}, {"N": 0, "M": 3}, {"N": 3, "M": 0}]
PARAMETERS = {
    "%x": "T[N, M]",
    "%v": "T[M]",
    "%k": "T[]",
    "%mask": "bool[N, 1]",
    "%rows": "u8[2, 1]",
    "%image": "T[2, 4, N + 4, M + 4]",
    "%w": "T[6, 2, 3, 2]",
    "%c": "T[4]",
}

PRIMITIVES = {
    **{f"{op}(%x)": FLOATS for op in "exp expm1 log log1p sqrt tanh sigmoid sin cos floor round".split()},
    "erf(%x)": ["f32", "f16"],
    **{f"{op}(%x)": NUMBERS for op in ("neg", "abs")},
    **{f"{op}(%x, %v)": NUMBERS for op in "add sub mul div rem maximum minimum less less_equal matmul".split()},
    **{f"{op}(%x, %v)": [*INTEGERS, "bool"] for op in ("logical_and", "logical_or", "logical_xor")},
    **{f"{op}(%x, %v)": INTEGERS for op in ("shift_left", "shift_right")},
    **{f"{op}(%x) {{axes = [1]}}": NUMBERS for op in ("sum", "mean", "prod")},
    **{f"{op}(%x) {{axes = [0], keepdim = true}}": [*ORDERED, "bool"] for op in ("reduce_max", "reduce_min")},
    **{f"{op}(%x) {{axis = 1}}": NUMBERS for op in ("cumsum", "cumprod")},
    "argmax(%x) {axis = 1}": ORDERED,
    "argsort(%image) {axis = 2, descending = true}": ORDERED,
    "pow(%x, %v)": FLOATS,
    "atan2(%x, %v)": ["f32", "f16"],
    "logical_not(%x)": [*INTEGERS, "bool"],
    "equal(%x, %v)": ALL,
    "where(%mask, %x, %v)": ALL,
    "cast(%x) {to = i32}": ALL,
    "cast(%x) {to = u8}": FLOATS,
    "bitcast(%x) {to = u32}": ["i32"],
    "reshape(%x) {shape = [M, 1, N]}": ALL,
    "transpose(%x) {perm = [1, 0]}": ALL,
    "expand(%x) {shape = [(N - 3) // 2 + 2, N, M]}": ALL,
    "slice(%x) {axes = [1, 0], starts = [1, -3], ends = [M - 2, 9], steps = [2, 1]}": ALL,
    "slice(%x) {axes = [1, 0], starts = [-5, 9], ends = [-99, 0], steps = [-1, -2]}": ["f32"],
    "concat(%x, %x) {axis = 1}": ALL,
    "pad(%x, %k) {low = [1, -1], high = [N, 2], interior = [0, 2]}": ALL,
    "gather(%image, %rows) {axis = 1}": ALL,
    "gather_nd(%image, %rows) {batch_dims = 1}": ALL,
    "nonzero(%x)": ALL,
    "conv(%image, %w) {groups = 2, strides = [2, 1], dilations = [1, 2], low = [1, 0], high = [0, 2]}": [
        *FLOATS,
        "i32",
    ],
    "conv(%image, %w) {groups = 2, input_dilations = [2, 1], low = [-1, M % 2], high = [2, 0]}": [*FLOATS, "i32"],
    **{
        f"{op}(%image) {{window = [3, 2], strides = [2, 1], {more}}}": [*FLOATS, "i32", "u8"]
        for op in ("window_max", "window_sum")
        for more in ("low = [1, 1], high = [2, 0]", "dilations = [1, 2], high = [N % 2, -1]")
    },
}

COMPOSITES = {
    "batch_norm(%image, %c, %c, %c, %c) {is_test = true, epsilon = 9.0}": "BatchNormalization",
    "instance_norm(%image, %c, %c)": "InstanceNormalization",
    "group_norm(%image, %c, %c) {groups = 2}": "GroupNormalization",
    "layer_norm(%x, %v, %v)": "LayerNormalization",
    "rms_norm(%x, %v) {begin_norm_axis = -1}": "RMSNormalization",
    "softmax(%x) {axis = 0}": "Softmax",
    "log_softmax(%x) {axis = 1}": "LogSoftmax",
    "hardmax(%x) {axis = -1}": "Hardmax",
    "gelu(%x) {approximate = true}": "Gelu",
    "leaky_relu(%x) {alpha = 0.3}": "LeakyRelu",
    "selu(%x)": "Selu",
    "hard_sigmoid(%x) {beta = 0.1}": "HardSigmoid",
    "shrink(%x) {bias = 0.2}": "Shrink",
    "prelu(%x, %v)": "PRelu",
    "clip(%x, none, %k)": "Min",  # the bound may be NaN, which ONNX's Clip passes over
    "triangle(%x) {upper = false}": "Trilu",
    "squeeze(%mask) {axes = [1]}": "Squeeze",
    "unsqueeze(%x) {axes = [2, 0, -2]}": "Unsqueeze",
    "shape(%x)": "Shape",
    "convolution(%image, %w) {groups = 2, low = [1, 0], high = [0, 1]}": "Conv",
    "max_pool(%image) {window = [3, 2], strides = [2, 2], low = [1, 1]}": "MaxPool",
    "avg_pool(%image) {window = [3, 2], high = [1, 1]}": "AveragePool",
    'resize(%image) {axes = [2, 3], sizes = [2*N + 3, 5], mode = "linear"}': "Resize",
    "group_norm(%image) {groups = 2}": None,
    'batch_norm(%image, %c, %c) {data_format = "NCHW"}': None,
    "max_pool(%image) {window = [3, 2], strides = [2, 2], ceil_mode = true}": None,
    "silu(%x)": None,
    "flatten(%image) {start_axis = 1}": None,
}


def write_function(dimc, body, dtype="f32"):
    parameters = ", ".join(f"{name}: {written.replace('T', dtype)}" for name, written in PARAMETERS.items())
    return dimc.write("model.ir", f"func @main({parameters}) {{\n{body}\n}}\n")


def check_export(dimc, command, model, all_sizes=SIZES, tolerance=1e-4):
    peer, dump = exported(dimc, command, model), dimc.shapes(model)
    all_sizes = [sizes for sizes in all_sizes if all(evaluate(accepts, sizes) for accepts in dump["accepts"])]
    assert all_sizes
    for sizes in all_sizes:
        inputs = random_inputs(dump, sizes)
        assert_same(peer(inputs), dimc.run(model, inputs, "--engine", "reference"), tolerance)


@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        pytest.param(call, dtype, marks=[pytest.mark.slow] if index % 4 else [])
        for call, dtypes in PRIMITIVES.items()
        for index, dtype in enumerate(dtypes)
    ],
)
def test_primitive(dimc, call, dtype):
    model = write_function(dimc, f"%y = {call}\nreturn %y", dtype)
    check_export(dimc, "convert", model, tolerance=1e-2 if dtype == "f16" else 1e-4)


def test_clip_with_a_constant_bound(dimc):
    model = write_function(dimc, "%top = const() {value = 0.5} : f32[]\n%y = clip(%x, none, %top)\nreturn %y")
    check_export(dimc, "convert", model, SIZES[:3])
    assert onnx.load(dimc.folder / "convert.onnx").graph.node[-1].op_type == "Clip"


@pytest.mark.parametrize("call", COMPOSITES)
def test_composite(dimc, call):
    model = write_function(dimc, f"%y = {call}\nreturn %y")
    check_export(dimc, "convert", model, SIZES[:3])
    if COMPOSITES[call]:
        assert onnx.load(dimc.folder / "convert.onnx").graph.node[-1].op_type == COMPOSITES[call]
    check_export(dimc, "compile", model)


BODIES = {
    "constants": """%a = const() {value = 1.5} : f32[N, 2]
        %b = const() {value = [N + 1, min(N, M), broadcast(N, 3), M % 3]} : i32[2, 2]
        %d = const() {value = [true, false]} : bool[2]
        %e = iota() {size = N * M}
        return %a, %b, %d, %e""",
    "scatter": """%u = gather_nd(%c, %rows)
        %y = scatter_nd(%c, %rows, %u) {reduction = "add"}
        return %y""",
    "no_coordinates": """%i = const() {value = 0} : i64[2, 0]
        %u = gather_nd(%c, %i)
        %y = scatter_nd(%c, %i, %u) {reduction = "mul"}
        return %u, %y""",
    "data_dependent": """%at = nonzero(%mask) : i64[2, K]
        %count = sum(%rows)
        %e = extent(%count) : bool[L, 0]
        %y = iota() {size = K + 2*L}
        return %y""",
    "outputs_that_repeat": '%y = neg(%x)\nreturn %y, %y as "again", %x, %v as "Neg"',
    "four_bits": """%q = cast(%x) {to = i4}
        %t = transpose(%q) {perm = [1, 0]}
        %j = concat(%t, %t) {axis = 0}
        %s = slice(%j) {axes = [0], starts = [1], ends = [99]}
        %f = const() {value = -3} : i4[]
        %p = pad(%s, %f) {low = [1, 0], high = [0, 1]}
        %e = expand(%p) {shape = [2, max(2*M, 1), N + 1]}
        %r = reshape(%e) {shape = [-1]}
        %y = cast(%r) {to = f32}
        return %y""",
    "conditional_dims": """%y = iota() {size = (N // M if M > 0 and N != 5 else 7) + (1 if N in (0, 2) else M)}
        return %y""",
    "bfloat16": """%h = cast(%x) {to = bf16}
        %s = add(%h, %h)
        %e = expand(%s) {shape = [2, N, M]}
        %y = cast(%e) {to = f32}
        return %y""",
}


@pytest.mark.parametrize("name", BODIES)
def test_graph(dimc, name):
    check_export(dimc, "convert", write_function(dimc, BODIES[name]))


def test_gradient(dimc):
    body = """%a = convolution(%image, %w) {groups = 2, strides = [2, 2], low = [1, 1]}
        %b = group_norm(%a) {groups = 3}
        %d = gelu(%b)
        %p = max_pool(%d) {window = [2, 2]}
        %y = softmax(%p) {axis = 1}
        return %y"""
    gradient = dimc.folder / "gradient.ir"
    dimc.output("grad", write_function(dimc, body), "--wrt", "image,w", "-o", gradient)
    check_export(dimc, "compile", gradient, tolerance=1e-3)


def test_shapes_and_constraints_are_kept(dimc):
    model = dimc.write("model.ir", "func @main(%x: f32[2*N + 1, M]) where N >= 2 {\n%h = exp(%x)\n"
                       "%y = reshape(%h) {shape = [2*N + 1, M // 4, 4]}\nreturn %y\n}")  # fmt: skip
    check_export(dimc, "compile", model, [{"N": 3, "M": 8}])
    path = dimc.folder / "compile.onnx"
    proto = onnx.load(path)
    (shape,) = [info.type.tensor_type.shape for info in proto.graph.value_info if info.name == "h"]
    assert [dim.dim_param for dim in shape.dim] == ["2*N + 1", "M"]
    assert {"N >= 2", "M % 4 == 0"} <= {entry.value for entry in proto.metadata_props}
    assert dimc.shapes(path)["accepts"] == dimc.shapes(model)["accepts"]


def test_update_is_an_output(dimc):
    model = dimc.write("model.ir", "func @main(%x: f32[N]) {\n%y = exp(%x)\n%z = neg(%x)\nupdate %x = %z\nreturn %y\n}")
    x = np.array([1, -2], "f4")
    assert_same(exported(dimc, "compile", model)({"x": x}), {"y": np.exp(x), "x_updated": -x})


@pytest.mark.slow
def test_weights_past_two_gigabytes(dimc):
    rows, columns = 2**19 + 8, 2**10
    header = f'{{"w": {{"dtype": "F32", "shape": [{rows}, {columns}], "data_offsets": [0, {rows * columns * 4}]}}}}'
    last = np.arange(columns, dtype="f4")
    with open(dimc.folder / "weights.safetensors", "wb") as file:
        file.write(len(header).to_bytes(8, "little") + header.encode())
        file.seek((rows - 1) * columns * 4, 1)
        file.write(last.tobytes())
    weight = f'%w = const() {{file = "weights.safetensors", key = "w"}} : f32[{rows}, {columns}]'
    model = dimc.write("model.ir", f"func @main(%i: i64[]) {{\n{weight}\n%y = gather(%w, %i)\nreturn %y\n}}")
    path, inputs = dimc.folder / "large.onnx", {"i": np.array(-1)}
    dimc.output("convert", model, "-o", path)
    assert_same(Peer(path)(inputs), {"y": last})
    assert_same(dimc.run(path, inputs), {"y": last})
    (dimc.folder / "large.onnx.data").unlink()
