"""Small ONNX graphs at every size of a grid: dimc accepts the sizes that ONNX Runtime does, predicts the same
shapes and computes the same values. It may refuse more only by an `assumed` constraint."""

import itertools

import pytest
from onnx_peer import Peer, assert_same, evaluate, random_inputs, saved

MOST, LEAST = 2**63 - 1, -(2**63)
VECTOR, MATRIX, TWO_VECTORS = "float[N] x", "float[N, M] x", "float[N] x, float[M] z"


def ints(name, *values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{', '.join(map(str, values))}}}>()\n"


def scalar(name, value, kind="int64"):
    return f"{name} = Constant<value = {kind} {{{value}}}>()\n"


def sliced(start, end, step):
    return ints("s", start) + ints("e", end) + ints("a", 0) + ints("k", step) + "y = Slice(x, s, e, a, k)"


def sized_by(body):
    """`body` makes the size `k` from the sizes `n` and `m`."""
    return f"n = Shape(x)\nm = Shape(z)\n{body}\ny = ConstantOfShape(k)"


def through_floats(op, factor, rounding):
    return sized_by(
        scalar("c", factor, "float") + f"f = Cast<to = 1>(n)\ng = {op}(f, c)\nh = {rounding}(g)\nk = Cast<to = 7>(h)"
    )


def ranged(start, limit, step):
    numbers = scalar("zero", 0) + scalar("d", step)
    return f"n = Size(x)\nm = Size(z)\n{numbers}r = Range({start}, {limit}, d)\ny = Cast<to = 1>(r)"


DIFFERENCE = "n = Shape(x)\nm = Shape(z)\nd = Sub(m, n)\n"
CASES = {
    **{
        f"slice_{start}_{end}_{step}": (VECTOR, sliced(start, end, step))
        for start, end, step in [
            *itertools.product((0, 2, -3), (MOST, 4, -1), (1, 2)),
            *itertools.product((-1, 3, -4, MOST), (LEAST, 1, -3, -6), (-1, -2)),
            (-1, MOST, -1),
            (0, 2**31 - 1, 1),
        ]
    },
    "slice_from_a_difference": (TWO_VECTORS, DIFFERENCE + ints("e", MOST) + "y = Slice(x, d, e)"),
    "slice_to_a_difference": (TWO_VECTORS, DIFFERENCE + ints("s", 1) + "y = Slice(x, s, d)"),
    "slice_last_m": (TWO_VECTORS, "m = Shape(z)\ns = Neg(m)\n" + ints("e", MOST) + "y = Slice(x, s, e)"),
    "reshape_copies_zero": ("float[N, M, 2] x", ints("s", 0, -1) + "y = Reshape(x, s)"),
    "reshape_to_own_shape_swapped": (MATRIX, "t = Transpose(x)\ns = Shape(t)\ny = Reshape(x, s)"),
    "reshape_to_other_size": (
        TWO_VECTORS,
        "m = Shape(z)\n" + ints("r", -1) + "s = Concat<axis = 0>(m, r)\ny = Reshape(x, s)",
    ),
    "reshape_to_a_difference": (TWO_VECTORS, DIFFERENCE + "y = Reshape(x, d)"),
    "reshape_allows_zero": (MATRIX, "t = Transpose(x)\ns = Shape(t)\ny = Reshape<allowzero = 1>(x, s)"),
    "flatten_all": (MATRIX, "y = Flatten<axis = 2>(x)"),
    "flatten_none": (MATRIX, "y = Flatten<axis = -2>(x)"),
    "squeeze_listed": (MATRIX, ints("a", -1) + "y = Squeeze(x, a)"),
    "squeeze_all": (MATRIX, "y = Squeeze(x)"),
    "unsqueeze_unsorted": (MATRIX, ints("a", 3, -5, 1) + "y = Unsqueeze(x, a)"),
    "expand_both_ways": (TWO_VECTORS, "m = Shape(z)\ny = Expand(x, m)"),
    "tile_by_a_size": (TWO_VECTORS, "m = Shape(z)\ny = Tile(x, m)"),
    "split_evenly": (VECTOR, "a, b, y = Split<num_outputs = 3>(x)"),
    "split_in_two": (VECTOR, "y, b = Split<num_outputs = 2>(x)"),
    "split_by_sizes": (TWO_VECTORS, DIFFERENCE + "s = Concat<axis = 0>(d, n)\ny, b = Split(z, s)"),
    "range_up": (TWO_VECTORS, ranged("n", "m", 2)),
    "range_down": (TWO_VECTORS, ranged("n", "zero", -3)),
    "range_of_floats": (
        VECTOR,
        "n = Size(x)\nf = Cast<to = 1>(n)\n"
        + scalar("s", 0.5, "float")
        + scalar("d", 1.5, "float")
        + "y = Range(s, f, d)",
    ),
    "gather_fixed_row": (MATRIX, scalar("i", -3) + "y = Gather(x, i)"),
    "gather_positions": (
        TWO_VECTORS,
        scalar("s", 0) + scalar("d", 2) + "m = Size(z)\nr = Range(s, m, d)\ny = Gather(x, r)",
    ),
    "size_is_a_difference": (TWO_VECTORS, sized_by("k = Sub(n, m)")),
    "size_truncates": (TWO_VECTORS, sized_by("d = Sub(n, m)\n" + ints("c", 3) + "q = Div(d, c)\nk = Add(q, c)")),
    "size_is_a_remainder": (TWO_VECTORS, sized_by("d = Sub(n, m)\n" + ints("c", 3) + "k = Mod(d, c)")),
    "size_is_chosen": (TWO_VECTORS, sized_by("c = Less(n, m)\ns = Add(n, n)\nk = Where(c, s, m)")),
    "size_is_clamped": (TWO_VECTORS, sized_by(ints("c", 3) + "l = Min(n, c)\nk = Max(l, m)")),
    "size_halved_in_floats": (TWO_VECTORS, through_floats("Div", 2.0, "Ceil")),
    "size_scaled_in_floats": (TWO_VECTORS, through_floats("Mul", 1.5, "Floor")),
    "gemm_bias_broadcasts": ("float[N, 2] x, float[M] z", "y = Gemm<transB = 1, alpha = 0.5>(x, x, z)"),
    "layer_norm_scale_broadcasts": ("float[2, N] x, float[M] z", "y = LayerNormalization(x, z)"),
    "sequence_of_parts": (MATRIX, "s = SequenceConstruct(x, x)\ny = ConcatFromSequence<axis = -1, new_axis = 1>(s)"),
}
# ONNX Runtime has its own rules for these on empty tensors, which docs/onnx.md lists.
FROM_ONE = {"reshape_copies_zero", "reshape_to_other_size", "gemm_bias_broadcasts", "layer_norm_scale_broadcasts"}


@pytest.mark.parametrize("name", CASES)
def test_sizes_and_values(dimc, name):
    parameters, body = CASES[name]
    model = saved(dimc, f"g ({parameters}) => (float[] y) {{ {body} }}")
    peer, dump = Peer(model, optimised=False), dimc.shapes(model)
    symbols = [symbol["name"] for symbol in dump["symbols"]]
    assert all(symbol["source"] == "input" for symbol in dump["symbols"])
    accepted = []
    for point in itertools.product(range(name in FROM_ONE, 10 if len(symbols) == 1 else 7), repeat=len(symbols)):
        sizes = dict(zip(symbols, point, strict=True))
        inputs = random_inputs(dump, sizes)
        wanted = peer.attempt(inputs)
        broken = next((c for c in dump["constraints"] if not evaluate(c["expr"], sizes)), None)
        if wanted is None:
            assert broken, f"{sizes} is not refused"
        elif broken:
            assert broken["kind"] == "assumed", f"{broken} refuses {sizes}"
        else:
            assert tuple(evaluate(dim, sizes) for dim in dump["outputs"][0]["shape"]) == wanted["y"].shape, sizes
            accepted.append((inputs, wanted))
    assert accepted
    for inputs, wanted in accepted[:: 1 + len(accepted) // 4]:
        assert_same(dimc.run(model, inputs), wanted)
