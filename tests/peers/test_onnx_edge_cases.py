"""Corners of ONNX's ops in which engines often go wrong, and sizes that must not become needless unknowns."""

import itertools
import math
from fractions import Fraction

import numpy as np
import onnx.parser
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_peer import Peer, assert_same, evaluate, exported, model_from

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype("f4")


def saved(dimc, text, opset=20):
    return dimc.write("model.onnx", model_from(text, opset).SerializeToString())


def check(dimc, model, *feeds, wanted=None):
    """Both engines, a saved copy and an export that is read again all give the peer's results."""
    compiled = dimc.folder / "compiled.ir"
    dimc.output("compile", model, "-o", compiled)
    again = None if wanted else exported(dimc, "convert", model)
    for inputs in feeds:
        want = wanted(inputs) if wanted else Peer(model, optimised=False)(inputs)
        assert_same(dimc.run(model, inputs), want)
        assert_same(dimc.run(compiled, inputs, "--engine", "reference"), want)
        if again:
            assert_same(again(inputs), want)
            assert_same(dimc.run(dimc.folder / "convert.onnx", inputs), want)


def by_reference(model):
    evaluator = ReferenceEvaluator(str(model))
    return lambda inputs: dict(zip(evaluator.output_names, evaluator.run(None, inputs), strict=True))


def data_symbols(dimc, model, *flags):
    return sum(symbol["source"] == "data" for symbol in dimc.shapes(model, *flags)["symbols"])


def refusal(dimc, model, inputs):
    done = dimc.call("run", model, *dimc.input_flags(inputs))
    assert done.returncode == 1
    return done.stderr


# Resize.

HALF = Fraction(1, 2)
COORDINATES = {
    "half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF,
    "pytorch_half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF if new > 1 else 0,
    "asymmetric": lambda i, old, new: Fraction(i * old, new),
    "align_corners": lambda i, old, new: Fraction(i * (old - 1), max(new - 1, 1)),
    "tf_half_pixel_for_nn": lambda i, old, new: (i + HALF) * old / new,
}
ROUNDINGS = {
    "round_prefer_floor": lambda at: math.ceil(at - HALF),
    "round_prefer_ceil": lambda at: math.floor(at + HALF),
}


def nearest(coordinates, rounding):
    return f'coordinate_transformation_mode = "{coordinates}", nearest_mode = "{rounding}"'


@pytest.mark.parametrize(("coordinates", "rounding"), list(itertools.product(COORDINATES, ROUNDINGS)))
def test_nearest_rounds_exact_halves(dimc, coordinates, rounding):
    model = saved(
        dimc,
        f"""g (float[W] x, float[V] like) => (float[V] y) {{ sizes = Shape(like)
            y = Resize<{nearest(coordinates, rounding)}>(x, , , sizes) }}""",
        opset=13,
    )
    for old, new in (14, 19), (20, 6), (7, 1), (1, 3), (3, 22), (1400, 1900), (4003, 62):
        places = [ROUNDINGS[rounding](COORDINATES[coordinates](i, old, new)) for i in range(new)]
        got = dimc.run(model, {"x": np.arange(old, dtype="f4"), "like": np.zeros(new, "f4")})
        assert_same(got, {"y": np.clip(places, 0, old - 1).astype("f4")}, tolerance=0)


@pytest.mark.parametrize("rounding", [*ROUNDINGS, "floor", "ceil"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric", "align_corners", "tf_half_pixel_for_nn"])
def test_nearest_with_scales_that_f32_cannot_hold(dimc, coordinates, rounding):
    model = saved(
        dimc,
        f"""g (float[W] x, float[1] scale) => (float[V] y) <float[0] roi = {{}}> {{
            y = Resize<{nearest(coordinates, rounding)}>(x, roi, scale) }}""",
        opset=11,
    )
    for scale in 0.6, 0.7, 1.2, 4 / 3, 2.4:
        inputs = {"x": np.arange(203, dtype="f4"), "scale": np.array([scale], "f4")}
        assert_same(dimc.run(model, inputs), Peer(model)(inputs), tolerance=0)


@pytest.mark.parametrize("coordinates", ["align_corners", "tf_crop_and_resize", "tf_half_pixel_for_nn"])
def test_linear_with_a_size_that_was_rounded(dimc, coordinates):
    model = saved(
        dimc,
        f"""g (float[H, W] x) => (float[] y) <float[4] roi = {{0, 0.25, 1, 0.75}}, float[2] scales = {{1.5, 0.75}}> {{
            y = Resize<mode = "linear", coordinate_transformation_mode = "{coordinates}">(x, roi, scales) }}""",
        opset=11,
    )
    check(dimc, model, {"x": normal(5, 7)})


@pytest.mark.parametrize("scale", [0.7, 1.1, 1.7])
def test_size_of_a_long_axis(dimc, scale):
    model = saved(
        dimc, f"g (uint8[W] x) => (int64[1] n) <float[1] s = {{{scale}}}> {{ y = Resize(x, , s) n = Shape(y) }}"
    )
    sizes = np.arange(1, 1 << 23)
    rounded = (sizes.astype("f4") * np.float32(scale)).astype("i8")
    first = sizes[rounded != sizes * round(10 * scale) // 10][0]
    assert dimc.run(model, {"x": np.zeros(first, "u1")})["n"] == rounded[first - 1]
    assert data_symbols(dimc, model, "--assume", "W <= 100000") == 0


def test_the_sides_of_an_image_stay_expressions(dimc):
    model = saved(dimc, "g (uint8[H, W] x) => (uint8[] y) <float[2] s = {1.7, 0.7}> { y = Resize(x, , s) }")
    assert [evaluate(dim, {"H": 10, "W": 90}) for dim in dimc.shapes(model)["outputs"][0]["shape"]] == [17, 63]
    check(dimc, model, {"x": np.arange(900).astype("u1").reshape(10, 90)})
    assert "f32 rounds" in refusal(dimc, model, {"x": np.zeros((2200007, 2), "u1")})


# Sizes through floats.

THROUGH_FLOATS = [
    "a = Add(w, tenth) b = Div(a, seven) r = Floor(b)",
    "a = Sub(w, tenth) b = Div(a, seven) r = Ceil(b)",
    "a = Sub(w, three) b = Div(a, three) c = Add(b, one) r = Floor(c)",
    "a = Div(w, seven) b = Round(a) r = Mul(b, seven)",
    "a = Div(w, fourteen) b = Floor(a) c = Add(b, tenth) d = Div(c, grid) r = Mul(grid, d)",
    "a = Mod<fmod = 1>(w, seven) r = Sub(w, a)",
    "m = ReduceMax(both) a = Div(m, fourteen) b = Ceil(a) r = Mul(b, fourteen)",
    "m = ReduceMin(both) s = ReduceSum(both) a = Add(m, s) r = Div(a, three)",
]


@pytest.mark.parametrize("body", THROUGH_FLOATS)
def test_sizes_through_floats_are_expressions(dimc, body):
    numbers = {"tenth": 0.1, "one": 1, "three": 3, "seven": 7, "fourteen": 14, "grid": 37}
    constants = ", ".join(f"float {name} = {{{value}}}" for name, value in numbers.items())
    model = saved(
        dimc,
        f"""g (uint8[H, W] x) => (float[] y) <{constants}> {{ shape = Shape(x) both = Cast<to = 1>(shape)
            last = Shape<start = 1>(x) w = Cast<to = 1>(last) {body} n = Cast<to = 7>(r) y = ConstantOfShape(n) }}""",
    )
    (size,), peer = dimc.shapes(model)["outputs"][0]["shape"], Peer(model, optimised=False)
    for width in *range(60), 699, 700, 2200007, 4194309:
        assert evaluate(size, {"H": 2, "W": width}) == len(peer({"x": np.zeros((2, width), "u1")})["y"])


@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Identity"])
def test_the_sides_of_an_image_scaled_in_floats_are_expressions(dimc, rounding):
    def scaling(shape):
        return saved(
            dimc,
            f"""g (uint8[{shape}] x) => (float[] y) <float[2] s = {{0.7, 0.9}}> {{ sides = Shape<start = 2>(x)
                a = Cast<to = 1>(sides) b = Mul(a, s) r = {rounding}(b)
                n = Cast<to = 7>(r) y = ConstantOfShape(n) }}""",
        )

    assert data_symbols(dimc, scaling("N, 1, 1, W")) == 1  # it may be a long signal
    check(dimc, scaling("N, 1, 90, W"), {"x": np.zeros((1, 1, 90, 10), "u1")})
    image = scaling("N, 1, H, W")
    assert data_symbols(dimc, image) == 0
    check(dimc, image, *({"x": np.zeros((1, 1, h, w), "u1")} for h, w in ((90, 10), (13, 171))))
    assert "f32 rounds" in refusal(dimc, image, {"x": np.zeros((1, 1, 8000000, 0), "u1")})


# One unknown is one symbol.

FILL = "ConstantOfShape"
ONE_SYMBOL = [
    f"a = {FILL}(n) m = Add(n, one) b = {FILL}(m) y = Concat<axis = 0>(a, b)",
    f"m = Add(n, one) a = {FILL}(m) k = Mul(n, two) b = {FILL}(k) y = Concat<axis = 0>(a, b)",
    f"s = Concat<axis = 0>(n, two) t = Concat<axis = 0>(two, n) a = {FILL}(s) b = {FILL}(t) y = MatMul(a, b)",
    f"a = {FILL}(n) h = Div(n, two) b = Tile(x, h) y = Concat<axis = 0>(a, b)",
    f"a = {FILL}(n) b = Slice(x, zero, n) y = Concat<axis = 0>(a, b)",
    f"a = {FILL}(n) e = Squeeze(n) r = Range(origin, e, unit) b = Cast<to = 1>(r) y = Add(a, b)",
    "p = Concat<axis = 0>(n, n) a = Pad(x, p) q = Concat<axis = 0>(zero, n) y = Pad(a, q)",
    "a, i = TopK(x, n) b, j = TopK<largest = 0>(x, n) y = Sub(a, b)",
    "s = Concat<axis = 0>(n, less) a = Reshape(x, s) z = Neg(x) b = Reshape(z, s) y = Mul(a, b)",
    "c = Less(x, none) d = Less(x, none) a = Compress(x, c) z = Neg(x) b = Compress(z, d) y = Mul(a, b)",
    "a = Unique(x) b, i = Unique(x) y = Add(a, b)",
    "s = Cast<to = 1>(n) a = Resize(x, , s) z = Neg(x) b = Resize(z, , s) y = Mul(a, b)",
]


@pytest.mark.parametrize("body", ONE_SYMBOL)
def test_one_unknown_is_one_symbol(dimc, body):
    lists = ", ".join(
        f"int64[1] {name} = {{{value}}}" for name, value in {"less": -1, "zero": 0, "one": 1, "two": 2}.items()
    )
    scalars = "int64 origin = {0}, int64 unit = {1}, float none = {0}"
    model = saved(dimc, f"g (float[N] x, int64[1] n) => (float[] y) <{lists}, {scalars}> {{ {body} }}")
    assert data_symbols(dimc, model) == 1
    compiled, peer = dimc.folder / "compiled.ir", Peer(model, optimised=False)
    dimc.output("compile", model, "-o", compiled)
    for n in 1, 2, 6:
        inputs = {"x": normal(6), "n": np.array([n])}
        assert_same(dimc.run(model, inputs), peer(inputs))
        assert_same(dimc.run(compiled, inputs, "--engine", "reference"), peer(inputs))


def test_a_size_that_follows_from_another_cannot_be_negative(dimc):
    body = f"m = Add(n, one) a = {FILL}(m) b = {FILL}(n) y = Concat<axis = 0>(a, b)"
    model = saved(dimc, f"g (int64[1] n) => (float[] y) <int64[1] one = {{1}}> {{ {body} }}")
    assert "negative" in refusal(dimc, model, {"n": np.array([-1])})


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pads_from_a_run(dimc, mode):
    model = saved(dimc, f'g (float[H, W] x, int64[4] p) => (float[] y) {{ y = Pad<mode = "{mode}">(x, p) }}')
    assert data_symbols(dimc, model) == 4
    for pads in [0, 1, 2, 0], [-1, 2, 1, -2]:
        inputs = {"x": normal(5, 6), "p": np.array(pads)}
        cropped = inputs["x"][max(-pads[0], 0) :, : 6 + min(pads[3], 0)]
        want = np.pad(cropped, np.maximum(pads, 0).reshape(2, 2).T, mode)
        assert_same(dimc.run(model, inputs), {"y": want})


# Values that only a run shows to be wrong.


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = Slice(x, low, high, low, k)", "step of a slice"),
        ("a = Squeeze(low) b = Squeeze(high) c = Squeeze(k) r = Range(a, b, c) y = Cast<to = 1>(r)", "step of a range"),
        ("a = Squeeze(k) c = Cast<to = 1>(a) b = Mul(c, c) y = Range(c, b, c)", "step of a range"),
        ("s = Cast<to = 1>(k) y = Resize(x, , s)", "negative"),
    ],
)
def test_a_zero_that_only_a_run_gives(dimc, body, words):
    model = saved(
        dimc, f"g (float[N] x, int64[1] k) => (float[] y) <int64[1] low = {{0}}, int64[1] high = {{5}}> {{ {body} }}"
    )
    check(dimc, model, {"x": normal(7), "k": np.array([2])})
    assert words in refusal(dimc, model, {"x": normal(7), "k": np.array([0])})


# Other ops.


def test_clip_passes_over_a_bound_of_nan(dimc):
    model = saved(dimc, "g (float[N] x, float low, float high) => (float[N] y) { y = Clip(x, low, high) }")
    x = np.array([-2, 0.5, 3, np.nan], "f4")
    bounds = [(np.nan, 1), (0, np.nan), (np.nan, np.nan), (0, 1)]
    check(dimc, model, *({"x": x, "low": np.array(low, "f4"), "high": np.array(high, "f4")} for low, high in bounds))


@pytest.mark.parametrize("opset", [23, 24, 25])
@pytest.mark.parametrize("mode", [1, 2])
def test_attention_caps_before_it_masks(dimc, opset, mode):
    operands = "float[1, 2, S, 4] q, float[1, 2, S, 4] k, float[S, S] mask"
    node = f"y, a, b, scores = Attention<softcap = 2.0, qk_matmul_output_mode = {mode}>(q, k, k, mask)"
    model = saved(dimc, f"g ({operands}) => (float[] y, float[] scores) {{ {node} }}", opset)
    mask = np.where(np.tri(3), normal(3, 3), -np.inf).astype("f4")
    check(dimc, model, {"q": normal(1, 2, 3, 4), "k": normal(1, 2, 3, 4), "mask": mask}, wanted=by_reference(model))


@pytest.mark.parametrize(("name", "dtype"), [("float", "f4"), ("int8", "i1"), ("int64", "i8"), ("uint64", "u8")])
@pytest.mark.parametrize(("op", "index"), [("ScatterElements", "int64[K] i"), ("ScatterND", "int64[K, D] i")])
def test_scatter_takes_the_mean_without_overflow(dimc, name, dtype, op, index):
    node = f'y = {op}<reduction = "mean">(x, i, u)'
    model = saved(dimc, f"g ({name}[N] x, {index}, {name}[K] u) => ({name}[N] y) {{ {node} }}", opset=29)
    limits = (np.finfo if dtype == "f4" else np.iinfo)(dtype)
    x, updates = [limits.max, limits.min, 5, 7], [limits.max, limits.min, 2, limits.max, limits.min + 2]
    places = np.array([0, 1, -2, 0, 1]).reshape(-1, *[1] * (op == "ScatterND"))
    inputs = {"x": np.array(x, dtype), "i": places, "u": np.array(updates, dtype)}
    check(dimc, model, inputs, wanted=by_reference(model))


def test_a_causal_convolution_of_no_samples(dimc):
    operands = "float[1, 2, L] x, float[2, 1, 3] w, float[2] b, float[1, 2, 4] past"
    node = "y, state = CausalConvWithState<dilation = 2>(x, w, b, past)"
    model = saved(dimc, f"g ({operands}) => (float[] y, float[] state) {{ {node} }}", opset=29)
    assert [item["shape"] for item in dimc.shapes(model)["outputs"]] == [[1, 2, "L"], [1, 2, 4]]
    feeds = [{"x": normal(1, 2, n), "w": normal(2, 1, 3), "b": normal(2), "past": normal(1, 2, 4)} for n in (0, 1, 6)]
    check(dimc, model, *feeds, wanted=by_reference(model))


def test_an_even_split_may_end_in_an_empty_part(dimc):
    model = saved(dimc, "g (float[N] x) => (float[] a, float[] b, float[] c) { a, b, c = Split<num_outputs = 3>(x) }")
    x = normal(4)
    assert_same(dimc.run(model, {"x": x}), {"a": x[:2], "b": x[2:], "c": x[:0]})
    assert "negative" in refusal(dimc, model, {"x": normal(1)})


def test_einsum_broadcasts_between_operands_only(dimc):
    model = saved(dimc, 'g (float[A, B] a, float[C, D] b) => (float[] y) { y = Einsum<equation = "ij,jj->i">(a, b) }')
    feeds = [{"a": normal(2, j), "b": normal(k, k)} for j, k in ((3, 3), (1, 3), (3, 1))]
    check(dimc, model, *feeds, wanted=lambda inputs: {"y": np.einsum("ij,jj->i", *inputs.values())})
    assert "one letter" in refusal(dimc, model, {"a": normal(2, 3), "b": normal(1, 3)})


@pytest.mark.parametrize("opsets", ['"" : 11, "" : 13', '"" : 13, "" : 11', '"ai.onnx" : 13, "" : 11'])
def test_the_highest_of_repeated_opsets_counts(dimc, opsets):
    text = (
        f"<ir_version: 10, opset_import: [{opsets}]> g (float[1, 2, 2] x) => (float[] y) {{ y = Softmax<axis = 1>(x) }}"
    )
    model = dimc.write("model.onnx", onnx.parser.parse_model(text).SerializeToString())
    assert (dimc.run(model, {"x": np.zeros((1, 2, 2), "f4")})["y"] == 0.5).all()


RANKS = {
    "y = Conv(x, w)": (2, 1, 3),
    "a = Sub(x, half) b = Relu(a) v = Identity(w) y = ConvTranspose(b, v)": (2, 1, 3),
    "y = MaxPool<kernel_shape = [2, 2]>(x)": (1, 2, 3, 3),
    "y = Gemm<transB = 1>(x, x)": (2, 3),
    "y = Transpose<perm = [2, 0, 1]>(x)": (2, 1, 3),
    'y = Einsum<equation = "ij, jkl -> il">(x, w)': (4, 1),
    "y = Concat<axis = 0>(w, x)": (3, 1, 2),
    "y = Pad(x, pads)": (2, 2),
}


@pytest.mark.parametrize("body", RANKS)
def test_the_rank_of_an_input_follows_from_its_reader(dimc, body):
    constants = "float[1, 1, 2] w = {1, 2}, float half = {0.5}, int64[4] pads = {0, 1, 1, 0}"
    model = saved(dimc, f"g (float[] x) => (float[] y) <{constants}> {{ {body} }}")
    inputs = {"x": normal(*RANKS[body])}
    assert_same(dimc.run(model, inputs), Peer(model)(inputs))


@pytest.mark.parametrize(
    "text",
    [
        "g (float[] x) => (float[] y) <float[1, 1, 2] w = {1, 2}> { a = Add(x, w) y = Conv(a, w) }",
        "g (float[N, M] x, int64[A, K] i) => (float[] y) { y = GatherND(x, i) }",
        "g (float[N] x) => (float[] y) { y = Cast<to = 99>(x) }",
    ],
)
def test_a_valid_model_that_dimc_cannot_take_has_status_3(dimc, text):
    assert dimc.call("compile", saved(dimc, text)).returncode == 3


# Long expressions.


@pytest.mark.parametrize("command", ["convert", "compile"])
def test_an_export_of_many_broadcasts_reads_back(dimc, command):
    operands = ", ".join(f"%{name}: f32[?, ?, ?, ?, ?]" for name in "abc")
    body = "%s = add(%a, %b) %t = add(%s, %c) %y = log_sum_exp(%t) {axes = [1]} return %y"
    exported(dimc, command, dimc.write("model.ir", f"func @main({operands}) {{ {body} }}"))
    inputs = {"a": normal(2, 3, 1, 1, 2), "b": normal(1, 3, 2, 1, 1), "c": normal(2, 1, 1, 3, 2)}
    model = dimc.folder / f"{command}.onnx"
    assert_same(dimc.run(model, inputs), {"y": np.log(np.exp(sum(inputs.values())).sum(axis=1))})
    assert data_symbols(dimc, model) == 0


def chain(link, count):
    """Applies `link`, with K for a size of its own, to each value in turn."""
    operands = ", ".join(["%v0: f32[N, 2]", *(f"%k{i}: f32[k{i}]" for i in range(count))])
    body = " ".join(
        link.replace("%x", f"%v{i}").replace("%y", f"%v{i + 1}").replace("K", f"k{i}") for i in range(count)
    )
    joined = f"%all = concat(%v{count}, %v{count // 2}) {{axis = 0}} %out = relu(%all)"
    return f"func @main({operands}) {{ {body} {joined} return %out }}"


LINKS = {
    "%y = slice(%x) {axes = [0], starts = [-K], ends = [9223372036854775807]}": lambda x, k: x[-k:],
    "%y = slice(%x) {axes = [0], starts = [K - 2], ends = [K + 40]}": lambda x, k: x[k - 2 : k + 40],
    "%y = slice(%x) {axes = [0], starts = [0], ends = [1000*(K % 3) - 1]}": lambda x, k: x[: 1000 * (k % 3) - 1],
}


@pytest.mark.parametrize("link", LINKS)
def test_a_dim_that_doubles_with_each_op_becomes_opaque(dimc, link):
    model, compiled = dimc.write("model.ir", chain(link, 24)), dimc.folder / "compiled.ir"
    dimc.output("compile", model, "-o", compiled)
    assert dimc.output("convert", compiled) == compiled.read_text()
    peer = exported(dimc, "compile", model)
    for sizes in [0 if i % 5 else 60 - i for i in range(24)], [2 + (i % 7 == 0) for i in range(24)]:
        values = list(itertools.accumulate(sizes, LINKS[link], initial=normal(70, 2)))
        inputs = {"v0": values[0]} | {f"k{i}": normal(size) for i, size in enumerate(sizes)}
        want = {"out": np.maximum(np.concatenate([values[24], values[12]]), 0)}
        known, dump = {"N": 70} | {f"k{i}": size for i, size in enumerate(sizes)}, dimc.shapes(model)
        for symbol in dump["symbols"][len(known) :]:
            known[symbol["name"]] = evaluate(symbol["definition"], known)
        assert evaluate(dump["outputs"][0]["shape"][0], known) == len(want["out"])
        assert_same(dimc.run(model, inputs), want)
        assert_same(dimc.run(compiled, inputs, "--engine", "reference"), want)
        assert_same(peer(inputs), want)
        assert_same(dimc.run(dimc.folder / "compile.onnx", inputs), want)
