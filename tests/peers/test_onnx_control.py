"""Importing branches, loops, sequences, optionals and axes that only a run decides, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_peer import Peer, assert_same, evaluate, exported, model_from, saved

CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 three = {3}, int64 last = {-1},
    int64[1] first = {0}, int64[1] second = {1}, bool go = {1}, float nought = {0}, float half = {0.5}"""
CASES = {}


def case(name, signature, body, runs, *, opset=18, shapes=None):
    """`runs` holds the sizes, and the values of the inputs that are not random. `shapes` are those of the outputs."""
    CASES[name] = (f"g {signature} <{CONSTANTS}> {{ {body} }}", opset, runs, shapes)


def branch(results, condition, then, otherwise):
    """Each branch is its results and its nodes."""
    sides = [
        f"{side}_branch = {side} () => ({ends}) {{ {nodes} }}"
        for side, (ends, nodes) in [("then", then), ("else", otherwise)]
    ]
    return f"{results} = If({condition}) <{', '.join(sides)}>\n"


def loop(results, operands, before, after, nodes, i="i"):
    """The nodes may define `again` for the trip number `i`, which is otherwise true."""
    again = "" if f"again_{i} =" in nodes else f"again_{i} = Identity(more_{i})"
    header = f"(int64 {i}, bool more_{i}{', ' * bool(before)}{before}) => (bool again_{i}, {after})"
    return f"{results} = Loop({operands}) <body = step {header} {{ {nodes}\n{again} }}>\n"


ROWS = "shape = Shape(x)\nrows = Gather(shape, zero)\n"
MATRICES = [{"N": 1, "M": 2}, {"N": 2, "M": 1}, {"N": 7, "M": 3}]
FLAGS = [{**sizes, "flag": flag} for sizes in MATRICES for flag in (False, True)]
COUNTS = [{"N": 3, "M": 2, "n": n} for n in (1, 2, 9)]
X, Y = "float[N, M] x", "(float[] y)"

case(
    "sizes_decide_a_size",
    f"({X}) => {Y}",
    ROWS
    + "long = Greater(rows, two)\n"
    + branch("y", "long", ("float[] a", "a = Concat<axis = 0>(x, x)"), ("float[] b", "b = Neg(x)")),
    MATRICES,
    shapes=[["2*N if N >= 3 else N", "M"]],
)
case(
    "a_branch_gives_a_shape",
    f"({X}) => {Y}",
    ROWS
    + "long = Greater(rows, two)\n"
    + branch("s", "long", ("int64[2] a", "t = Transpose(x)\na = Shape(t)"), ("int64[2] b", "b = Shape(x)"))
    + "y = Reshape(x, s)",
    MATRICES,
    shapes=[["M if N >= 3 else N", "N if N >= 3 else M"]],
)
case(
    "a_branch_cannot_run",
    f"({X}, bool flag) => {Y}",
    "seven = Constant<value_ints = [7, 0]>()\n"
    + branch(
        "y",
        "flag",
        ("float[] a", "a = Neg(x)"),
        ("float[] b", "s = Shape(x)\nz = ConstantOfShape(seven)\nr = Gather<axis = 1>(z, zero)\nb = Add(x, r)"),
    ),
    FLAGS,
)
case(
    "an_unused_result_differs_in_rank",
    f"({X}, bool flag) => {Y}",
    branch(
        "y, spare",
        "flag",
        ("float[] a, float[] c", "a = Neg(x)\nc = Abs(x)"),
        ("float[] b, float[] d", "b = Exp(x)\nd = Unsqueeze(x, first)"),
    ),
    FLAGS,
)
case(
    "later_ops_need_no_squeeze",
    f"({X}) => {Y}",
    ROWS
    + "single = Equal(rows, one)\n"
    + branch("z", "single", ("float[] a", "a = Squeeze(x, first)"), ("float[] b", "b = Identity(x)"))
    + "y = Gemm<transB = 1>(z, z)",
    MATRICES,
)
case(
    "lists_of_two_lengths",
    f"({X}, bool flag) => (float[] y, int64 n)",
    branch(
        "s",
        "flag",
        ("seq(float[]) a", "a = SequenceConstruct(x)"),
        ("seq(float[]) b", "t = Concat<axis = 0>(x, x)\nb = SequenceConstruct(t, x)"),
    )
    + "y = ConcatFromSequence<axis = 0>(s)\nn = SequenceLength(s)",
    FLAGS,
)
case(
    "an_optional_from_a_branch",
    f"({X}, bool flag) => {Y}",
    branch(
        "o",
        "flag",
        ("optional(float[]) a", "t = Exp(x)\na = Optional(t)"),
        ("optional(float[]) b", "b = Optional<type = float[]>()"),
    )
    + "has = OptionalHasElement(o)\n"
    + branch("y", "has", ("float[] c", "c = OptionalGetElement(o)"), ("float[] d", "d = Neg(x)")),
    FLAGS,
)
case(
    "an_optional_fills_in_a_loop",
    f"({X}, int64 n) => {Y}",
    "none = Optional<type = float[]>()\n"
    + loop(
        "o",
        "n, go, none",
        "optional(float[]) p",
        "optional(float[]) q",
        "has = OptionalHasElement(p)\n"
        + branch("v", "has", ("float[] c", "e = OptionalGetElement(p)\nc = Add(e, x)"), ("float[] d", "d = Neg(x)"))
        + "q = Optional(v)",
    )
    + "y = OptionalGetElement(o)",
    [*COUNTS, {"N": 3, "M": 2, "n": 0}],
)
case(
    "a_count_from_an_input",
    f"({X}, int64 n) => (float[] y, float[] all)",
    loop("y, all", "n, , x", "float[N, M] v", "float[N, M] w, float[N, M] o", "w = Add(v, x)\no = Mul(w, v)"),
    COUNTS,
)
case(
    "a_negative_count",
    f"({X}, int64 n) => {Y}",
    loop("y", "n, go, x", "float[] v", "float[] w", "w = Add(v, x)"),
    [{"N": 3, "M": 2, "n": n} for n in (0, 3)],
)
case(
    "a_counter_ends_it",
    f"({X}) => (float[] all)",
    ROWS
    + "enter = Less(zero, rows)\n"
    + loop(
        "end, all",
        ", enter, zero",
        "int64 k",
        "int64 next, float[M] row",
        "row = Gather(x, k)\nnext = Add(k, two)\nagain_i = Less(next, rows)",
    ),
    MATRICES,
    shapes=[["(N + 1) // 2", "M"]],
)
case(
    "data_end_it",
    f"({X}) => (float[] y, float[] all)",
    loop(
        "y, all",
        ", go, x",
        "float[] v",
        "float[] w, float top",
        "w = Mul(v, half)\na = Abs(w)\ntop = ReduceMax<keepdims = 0>(a)\nsmall = Mul(half, half)\n"
        "again_i = Greater(top, small)",
    ),
    MATRICES,
)
case(
    "a_size_doubles_three_times",
    f"({X}) => {Y}",
    loop("y", "three, go, x", "float[] v", "float[] w", "w = Concat<axis = 0>(v, v)"),
    MATRICES,
    shapes=[["8*N", "M"]],
)
case(
    "a_size_doubles",
    f"({X}, int64 n) => {Y}",
    loop("y", "n, go, x", "float[] v", "float[] w", "w = Concat<axis = 0>(v, v)"),
    COUNTS,
)
case(
    "a_rank_grows_three_times",
    f"({X}) => {Y}",
    loop("y", "three, go, x", "float[] v", "float[] w", "w = Unsqueeze(v, first)"),
    MATRICES,
    shapes=[[1, 1, 1, "N", "M"]],
)
case(
    "the_first_trip_changes_a_rank",
    f"({X}) => (float[] y, float[] all)",
    ROWS
    + loop(
        "y, all", "rows, go, nought", "float[] v", "float[] w, float[] o", "r = Gather(x, i)\nw = Add(v, r)\no = Neg(w)"
    ),
    MATRICES,
    shapes=[["M"], ["N", "M"]],
)
case(
    "a_triangle_of_trips",
    f"({X}) => {Y}",
    ROWS
    + "start = Gather(x, zero)\n"
    + loop(
        "y",
        "rows, go, start",
        "float[] v",
        "float[] w",
        loop("w", "i, go, v", "float[] p", "float[] q", "r = Gather(x, j)\ns = Add(p, r)\nq = Sin(s)", "j"),
    ),
    MATRICES,
    shapes=[["M"]],
)

SQUEEZE = branch("z", "single", ("float[] a", "a = Squeeze(x, first)"), ("float[] b", "b = Identity(x)"))
case(
    "the_rest_works_with_either_rank",
    f"({X}) => (float[] y, float[] early)",
    ROWS
    + "early = Neg(x)\nsingle = Equal(rows, one)\n"
    + SQUEEZE
    + "e = Softmax<axis = 0>(z)\ny = Flatten<axis = 0>(e)",
    MATRICES,
    shapes=[[1, "M*N"], ["N", "M"]],
)
case(
    "the_rest_of_a_body_works_with_either_rank",
    f"({X}, int64 n) => {Y}",
    ROWS
    + "single = Equal(rows, one)\n"
    + loop("y", "n, go, x", "float[] v", "float[] w", SQUEEZE + "e = Softmax<axis = 0>(z)\nw = Add(v, e)"),
    [{**sizes, "n": 2} for sizes in MATRICES],
    shapes=[["N", "M"]],
)

EMPTY = ROWS + "empty = SequenceEmpty<dtype = 1>()\n"
LIST = ("seq(float[]) before", "seq(float[]) after")
PREFIX = "at = Unsqueeze(i, first)\nto = Add(at, second)\npart = Slice(x, first, to, first)\n"
case(
    "two_appends_a_trip",
    f"({X}) => {Y}",
    EMPTY
    + loop(
        "s",
        "rows, go, empty",
        *LIST,
        "r = Gather(x, i)\nn = Neg(r)\nt = SequenceInsert(before, r)\nafter = SequenceInsert(t, n)",
    )
    + "y = ConcatFromSequence<axis = 0>(s)",
    MATRICES,
    shapes=[["2*M*N"]],
)
case(
    "appends_of_growing_sizes",
    f"({X}) => (float[] y, float[] z)",
    EMPTY
    + loop("s", "rows, go, empty", *LIST, PREFIX + "t = Transpose(part)\nafter = SequenceInsert(before, t)")
    + "y = ConcatFromSequence<axis = 1>(s)\nz = SequenceAt(s, last)",
    MATRICES,
)
case(
    "appends_in_a_branch",
    f"({X}) => (float[] y, int64 n)",
    ROWS
    + "row = Gather(x, zero)\nstart = SequenceConstruct(row)\n"
    + loop(
        "s",
        "rows, go, start",
        *LIST,
        "r = Gather(x, i)\nsum = ReduceSum<keepdims = 0>(r)\nkeep = Less(nought, sum)\n"
        + branch(
            "after",
            "keep",
            ("seq(float[]) a", "a = SequenceInsert(before, r)"),
            ("seq(float[]) b", "b = Identity(before)"),
        ),
    )
    + "y = ConcatFromSequence<axis = 0, new_axis = 1>(s)\nn = SequenceLength(s)",
    MATRICES,
)
case(
    "appends_in_an_inner_loop",
    f"({X}) => {Y}",
    EMPTY
    + loop(
        "s",
        "rows, go, empty",
        *LIST,
        "n = Add(i, one)\n"
        + loop(
            "after",
            "n, go, before",
            "seq(float[]) p",
            "seq(float[]) q",
            "r = Gather(x, j)\nq = SequenceInsert(p, r)",
            "j",
        ),
    )
    + "y = ConcatFromSequence<axis = 1, new_axis = 1>(s)",
    MATRICES,
)
case(
    "a_body_reads_its_list",
    f"({X}, int64 n) => {Y}",
    "start = SequenceConstruct(x)\n"
    + loop("s", "n, go, start", *LIST, "p = SequenceAt(before, last)\nq = Cos(p)\nafter = SequenceInsert(before, q)")
    + "y = ConcatFromSequence<axis = 0>(s)",
    COUNTS,
)
case(
    "inserts_in_front",
    f"({X}) => {Y}",
    EMPTY
    + loop("s", "rows, go, empty", *LIST, PREFIX + "after = SequenceInsert(before, part, zero)")
    + "y = ConcatFromSequence<axis = 0>(s)",
    MATRICES,
)
case(
    "a_position_from_an_input",
    f"({X}, int64 n) => (float[] y, float[] z)",
    "s = SplitToSequence<axis = 0>(x, two)\ny = SequenceAt(s, n)\nfewer = SequenceErase(s, n)\n"
    "more = SequenceInsert(fewer, x, n)\nz = ConcatFromSequence<axis = 0>(more)",
    [{"N": 5, "M": 2, "n": n} for n in (0, 2, -1, -2, 3, -4)],
)
case(
    "parts_from_an_input",
    f"({X}, int64[K] sizes) => {Y}",
    """s = SplitToSequence<axis = 0>(x, sizes)
     t = SequenceMap(s, half) <body = each (float[] p, float h) => (float[] q) { e = Softmax<axis = 0>(p)
        q = Mul(e, h) }>
     y = ConcatFromSequence<axis = 0>(t)""",
    [{"N": 6, "M": 2, "sizes": sizes} for sizes in ([6], [1, 3, 2], [2, 2])],
)
case(
    "scan_with_every_attribute",
    f"({X}, float[M, N] u) => (float[] y, float[] a, float[] b)",
    """start = Gather(x, zero)
     y, a, b = Scan(start, x, u) <num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [1, 0],
        scan_output_axes = [-1, 0], scan_output_directions = [0, 1],
        body = step (float[M] s, float[M] p, float[M] q) => (float[M] t, float[M] c, float[M] d) {
            e = Mul(s, p)
            t = Add(e, q)
            c = Neg(t)
            d = Abs(e) }>""",
    MATRICES,
    shapes=[["M"], ["M", "N"], ["N", "M"]],
)
for lengths in ("", "lengths"):
    case(
        f"scan_of_opset_8{'_with_lengths' * bool(lengths)}",
        "(float[N, 2] h, float[N, M, 2] x, int64[N] lengths) => (float[] y, float[] all)",
        f"""y, all = Scan("{lengths}", h, x) <num_scan_inputs = 1, directions = [1],
            body = step (float[2] s, float[2] p) => (float[2] t, float[2] c) {{ e = Mul(s, p)
                t = Add(e, p)
                c = Neg(t) }}>""",
        [{"N": 3, "M": 4, "lengths": [4, 1, 2]}, {"N": 1, "M": 2, "lengths": [2]}],
        opset=8,
        shapes=[["N", 2], ["N", "M", 2]],
    )

for name, (nodes, all_axes) in {
    "sum": ("y = ReduceSum<keepdims = 0>(x, axes)", [[0, 1], [-1, 0], [1, 2], [0, 3]]),
    "max": ("y = ReduceMax(x, axes)", [[0], [-2], [2]]),
    "cumsum": ("a = Squeeze(axes, first)\ny = CumSum(x, a)", [[0], [-1], [1], [3]]),
    "squeeze": ("y = Squeeze(x, axes)", [[1], [0], [-2]]),
    "unsqueeze": ("y = Unsqueeze(x, axes)", [[0, 1], [-1, 2], [1, 1]]),
    "slice": ("y = Slice(x, second, far, axes)", [[0], [-1], [1], [4]]),
    "pad": ("p = Concat<axis = 0>(second, far)\ny = Pad(x, p, half, axes)", [[0], [-1], [1]]),
}.items():
    case(
        f"axes_of_{name}",
        f"(float[N, M, 4] x, int64[{len(all_axes[0])}] axes) => {Y}",
        "far = Constant<value_ints = [3]>()\n" + nodes,
        [{"N": 3, "M": 1, "axes": axes} for axes in all_axes],
    )
case(
    "any_number_of_axes",
    f"({X}, int64[K] axes) => {Y}",
    "y = ReduceMean(x, axes)",
    [{"N": 3, "M": 2, "axes": axes} for axes in ([], [1], [0, -1])],
)

# Loops over the rows of x, with the shape of the result. Each size of a grid is run.
IN_THREES = "b = Add(a, three)\nu = Unsqueeze(a, first)\nv = Unsqueeze(b, first)\nagain_i = Less(b, rows)\n"
ROW = "u = Unsqueeze(i, first)\nrow = Gather(x, u)\n"
THIS_COLUMN = ("float[] p", "u = Unsqueeze(i, first)\nq = Gather<axis = 1>(a, u)\np = Add(a, q)")


def over_rows(start, nodes):
    return loop("y", f"rows, go, {start}", "float[] a", "float[] b", nodes)


def in_some_trips(condition):
    return over_rows("x", condition + "\n" + branch("b", "c", THIS_COLUMN, ("float[] e", "e = Neg(a)")))


def in_chunks(result, start, before, after, nodes):
    operands = ", ".join(filter(None, ['"", some, zero', start]))
    return loop(f"end, {result}", operands, f"int64 a{before}", f"int64 b, {after}", IN_THREES + nodes)


EXACT = {
    "one_trip_needs_a_column": in_some_trips("c = Equal(i, two)"),
    "each_third_trip_needs_a_column": in_some_trips("r = Mod(i, three)\nc = Equal(r, two)"),
    "a_triangle_grows": over_rows(
        "none", "u = Unsqueeze(i, first)\np = Slice(x, first, u)\nb = Concat<axis = 0>(a, p)"
    ),
    "even_rows_are_kept": over_rows(
        "none",
        "r = Mod(i, two)\nc = Equal(r, zero)\n"
        + branch("b", "c", ("float[] p", ROW + "p = Concat<axis = 0>(a, row)"), ("float[] e", "e = Identity(a)")),
    ),
    "a_window_slides": over_rows("none", ROW + "p = Concat<axis = 0>(a, row)\nb = Slice(p, back, far)"),
    "a_queue_runs_empty": "w = Transpose(x)\n" + over_rows("w", "b = Slice(a, second, far)"),
    "chunks_are_stacked": in_chunks("y", "", "", "float[] s", "s = Slice(x, u, v)"),
    "chunks_are_concatenated": in_chunks(
        "y", "none", ", float[] all", "float[] more", "s = Slice(x, u, v)\nmore = Concat<axis = 0>(all, s)"
    ),
    "chunks_are_listed": "w = Transpose(x)\nempty = SequenceEmpty()\n"
    + in_chunks(
        "list",
        "empty",
        ", seq(float[]) all",
        "seq(float[]) more",
        "s = Slice(w, u, v, second)\nmore = SequenceInsert(all, s)",
    )
    + "y = ConcatFromSequence<axis = 1>(list)",
}


def written(dimc, text, opset=18):
    model = model_from(text, opset)
    return model, saved(dimc, model)


def inputs_for(model, run):
    generator, inputs = np.random.default_rng(0), {}
    for item in model.graph.input:
        tensor = item.type.tensor_type
        shape = [run.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        dtype = {tensor_type: name for tensor_type, name in [(1, "f4"), (7, "i8"), (9, "?")]}[tensor.elem_type]
        inputs[item.name] = np.asarray(run.get(item.name, generator.standard_normal(shape))).astype(dtype)
    return inputs


@pytest.mark.parametrize("name", CASES)
def test_same_results_and_refusals(dimc, name):
    text, opset, runs, shapes = CASES[name]
    model, path = written(dimc, text, opset)
    peer, compiled, compared = Peer(path, optimised=False), dimc.folder / "compiled.ir", 0
    dimc.output("compile", path, "-o", compiled)
    outputs, export = dimc.shapes(path)["outputs"], exported(dimc, "convert", path)
    for run in runs:
        inputs = inputs_for(model, run)
        wanted = peer.attempt(inputs)
        if wanted is None:
            assert dimc.call("run", path, *dimc.input_flags(inputs)).returncode == 1, run
            continue
        compared += 1
        assert_same(dimc.run(path, inputs), wanted)
        assert_same(dimc.run(compiled, inputs, "--engine", "reference"), wanted)
        assert_same(export(inputs), wanted)
        for output, shape in zip(outputs, shapes or [], strict=False):
            assert [evaluate(dim, run) for dim in output["shape"]] == [evaluate(dim, run) for dim in shape]
    assert compared >= 2


@pytest.mark.parametrize("name", EXACT)
def test_accepts_and_shapes_are_exact_through_all_trips(dimc, name):
    constants = f"{CONSTANTS}, int64[1] back = {{-3}}, int64[1] far = {{{2**63 - 1}}}"
    before = ROWS + "some = Less(zero, rows)\nnone = Slice(x, first, first)\n"
    model, path = written(dimc, f"g ({X}) => {Y} <{constants}> {{ {before}{EXACT[name]} }}")
    peer, dump = Peer(path, optimised=False), dimc.shapes(path)
    for sizes in ({"N": rows, "M": columns} for rows in range(1, 11) for columns in range(1, 8)):
        inputs = inputs_for(model, sizes)
        wanted = peer.attempt(inputs)
        assert all(evaluate(predicate, sizes) for predicate in dump["accepts"]) == (wanted is not None), sizes
        if wanted is not None:
            assert tuple(evaluate(dim, sizes) for dim in dump["outputs"][0]["shape"]) == wanted["y"].shape, sizes
        if wanted is not None and sizes["M"] == 6:
            assert_same(dimc.run(path, inputs), wanted)


DISAGREEING = {
    "flag": ("b = Unsqueeze(x, first)", 3, ["rank", "f32[N, M]", "f32[1, N, M]"]),
    "long": ("b = Unsqueeze(x, first)", 3, ["rank", "f32[N, M]", "f32[1, N, M]"]),
    "not_flag": ("b = Cast<to = 7>(x)", 1, ["element type", "f32[N, M]", "i64[N, M]"]),
}


@pytest.mark.parametrize("condition", DISAGREEING)
def test_branches_that_disagree_are_both_named(dimc, condition):
    otherwise, status, words = DISAGREEING[condition]
    nodes = ROWS + "long = Greater(rows, two)\nnot_flag = Not(flag)\n"
    nodes += branch("y", condition, ("float[] a", "a = Neg(x)"), ("float[] b", otherwise))
    done = dimc.call("compile", written(dimc, f"g ({X}, bool flag) => {Y} <{CONSTANTS}> {{ {nodes} }}")[1])
    assert (done.returncode, [word for word in words if word not in done.stderr]) == (status, []), done.stderr


def test_optional_input_and_output(dimc):
    full, empty = (
        ("optional(float[N]) a", "a = Identity(x)"),
        ("optional(float[N]) b", "b = Optional<type = float[N]>()"),
    )
    nodes = branch("y", "flag", full, empty)
    _, path = written(dimc, f"g (optional(float[N]) x, bool flag) => (optional(float[N]) y) {{ {nodes} }}")
    inputs = {"x": np.arange(3, dtype="f4"), "flag": np.array(True)}
    assert_same(dimc.run(path, inputs), Peer(path)(inputs))
    done = dimc.call("run", path, *dimc.input_flags({**inputs, "flag": np.array(False)}))
    assert (done.returncode, "an optional output cannot be empty" in done.stderr) == (1, True)


def test_an_old_body_lists_its_weights_as_inputs(dimc):
    nodes = loop("y", "n, flag, x", "float[N, M] v, float k", "float[N, M] w", "w = Mul(v, k)")
    model = model_from(f"g ({X}, int64 n, bool flag) => {Y} {{ {nodes} }}", 9)
    model.ir_version = 3
    model.graph.node[0].attribute[0].g.initializer.append(onnx.numpy_helper.from_array(np.array(3, "f4"), "k"))
    path, inputs = saved(dimc, model), inputs_for(model, {**COUNTS[1], "flag": True})
    assert_same(dimc.run(path, inputs), Peer(path)(inputs))
