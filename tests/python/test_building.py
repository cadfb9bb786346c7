import numpy as np
import pytest

import dimc

X = np.array([[1, -2, 3], [0.5, 4, -1]], np.float32)


def test_builds_with_operators_numbers_arrays_and_dims():
    graph, w = dimc.Graph(), np.arange(6, dtype=np.float32).reshape(3, 2)
    x = graph.input("x", np.float32, ["N", 3])
    graph.output("y", (1 - abs(x) / 2) @ w + x.shape[0])
    graph.output("mask", ~(x > 0) | (x >= 4))
    graph.output("picked", graph.op.where(x < 0, 0, -(x**2)))
    graph.output("wide", graph.op.cast(x, to="f64"))
    results = graph.compile()(X)
    np.testing.assert_allclose(results["y"], (1 - abs(X) / 2) @ w + 2)
    np.testing.assert_array_equal(results["mask"], (X <= 0) | (X >= 4))
    np.testing.assert_allclose(results["picked"], np.where(X < 0, 0, -(X**2)))
    assert results["wide"].dtype == np.float64


def test_a_refused_op_leaves_the_graph_as_it_was():
    graph = dimc.Graph()
    a, b = graph.input("a", "f32", ["M", "K"]), graph.input("b", "f32", ["L", "N"])
    assert graph.can_apply("matmul", a, b) and not graph.can_apply("bmm", a, b) and not graph.can_apply("warp", a)
    graph.set_origin("layer 3", 12)
    with pytest.raises(dimc.Error) as caught:
        graph.op.bmm(a, b)
    assert (caught.value.op, caught.value.node, caught.value.line) == ("bmm", "layer 3", 12)
    with pytest.raises(dimc.Error, match="another graph"):
        a + dimc.Graph().input("c", "f32", [])
    with pytest.raises(TypeError, match="axis"):
        graph.op.softmax(a, axis=object())
    assert graph.constraints == [] and dimc.has_op("matmul") and not dimc.has_op("warp")
    graph.output("y", a @ b)
    assert [(c.op, c.node) for c in graph.constraints] == [("matmul", "layer 3")]


def test_constants():
    graph, table = dimc.Graph(), np.arange(1000.0)
    n = graph.input("x", "f32", ["N"]).shape[0]
    values = {
        "exact": graph.full([n], 2**63 - 1, "i64"),
        "sizes": graph.dims([n, 2 * n]),
        "half": graph.full([2], n - 5, "f16"),
        "narrow": graph.constant([-8, 7, 1], "i4"),
        "borrowed": graph.constant(table, borrow=True),
    }
    for name, value in values.items():
        graph.output(name, value)
    assert values["sizes"].elements == (n, 2 * n) and values["sizes"].data is None
    assert values["narrow"].data.tolist() == [-8, 7, 1] and values["exact"].data == 2**63 - 1
    del table
    results = [y.tolist() for y in graph.compile().run([[0]])]
    assert results == [[2**63 - 1], [1, 2], [-4, -4], [-8, 7, 1], list(range(1000))]


def test_signed_scalars_go_in_and_out():
    graph = dimc.Graph()
    shift, count = graph.scalar("shift"), graph.scalar("count", signed=False)
    last = graph.dim_of(graph.input("last", "i32", []))
    graph.output("range", graph.op.iota(size=count) + shift)
    graph.output("product", graph.full([], shift * last, "i64"))
    program = graph.compile()
    assert [y.tolist() for y in program.run([-2, 3, 4])] == [[-2, -1, 0], -8]
    assert [y.tolist() for y in program.run([5, 0, -1])] == [[], -5]
    with pytest.raises(dimc.Error, match="'count' cannot be negative"):
        program(1, -1, 1)


@pytest.mark.parametrize("is_beside", [True, False])
def test_builds_a_loop(is_beside):
    graph = dimc.Graph()
    step = dimc.Graph("step", beside=graph if is_beside else None)
    step.input("trip", "bool", ["i", 0])
    step.output("next", step.input("x", "f32", []) * 2)
    x = graph.input("x", "f32", [])
    y = graph.op.loop(x, body=step, carried=1, trips=graph.scalar("n", signed=False))
    del step
    graph.output("y", y)
    assert graph.compile()(3, 4)["y"] == 48 and list(y.node.attrs["body"].inputs) == ["trip", "x"]


def test_updates_an_input_in_place():
    graph, state = dimc.Graph(), np.ones(3, np.float32)
    x = graph.input("x", "f32", [3])
    graph.update(x, graph.op.cumsum(x, axis=0))
    graph.compile().run([state], [state])
    assert state.tolist() == [1, 2, 3]


@dimc.op
def squash(graph, x, bias=None, *, limit=1.0):
    """limit * tanh(x / limit), plus a bias."""
    y = limit * graph.op.tanh(x / limit)
    return y if bias is None else y + bias


def test_an_op_of_ones_own_runs_parses_and_has_a_gradient():
    model = dimc.parse("func @main(%x: f32[N, 3]) { %y = squash(%x) {limit = 2} return %y }")
    np.testing.assert_allclose(model.compile()(X)["y"], 2 * np.tanh(X / 2), 1e-6)
    slope = model.grad("x").compile()(X, np.ones_like(X))["x_grad"]
    np.testing.assert_allclose(slope, 1 - np.tanh(X / 2) ** 2, 1e-5)
    assert "squash(x, bias?)" in dimc.ops("squash") and "plus a bias" in dimc.ops("squash")
    with pytest.raises(dimc.Error, match="squash"):
        dimc.op(squash)
    assert dimc.parse(str(model)).outputs == model.outputs


def test_a_kernel_in_python_is_a_step():
    def shape(graph, x, *, count: dimc.Dim):
        return [(x.dtype, [x.shape[0], count]), ("i64", [])]

    dimc.define_op("least", shape=shape, kernel=lambda x, count: (np.sort(x)[:, :count], count), results=["y", "n"])
    graph = dimc.Graph()
    x = graph.input("x", "f32", ["N", "M"])
    least, count = graph.apply_all("least", -x, count=x.shape[1] - 1)
    (inverse,) = graph.kernel(lambda y, n: n / y, [least, count], [least.type])
    graph.output("y", inverse * 3)
    np.testing.assert_allclose(graph.compile()(X)["y"], 6 / np.sort(-X)[:, :2], 1e-6)


@pytest.mark.parametrize(
    ("kernel", "kind"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: [1, 2], dimc.Error), (lambda: None, TypeError)]
)
def test_a_kernels_mistake_reaches_the_caller(kernel, kind):
    graph = dimc.Graph()
    graph.output("y", *graph.kernel(kernel, [], [("f32", [3])]))
    with pytest.raises(kind):
        graph.compile()()


def test_a_rule_may_refuse_or_raise_and_its_values_do_not_outlive_it():
    leaked = []

    @dimc.op
    def picky(graph, x, *, mood: str):
        leaked.append(x + 1)
        if mood == "refuse":
            raise dimc.Unsupported("not today")
        return {"fine": x, "none": None}[mood]

    graph = dimc.Graph()
    x = graph.input("x", "f32", [2])
    for mood, kind in (("refuse", dimc.Unsupported), ("other", KeyError), ("none", TypeError)):
        with pytest.raises(kind):
            graph.op.picky(x, mood=mood)
    assert graph.op.picky(x, mood="fine").shape == (2,)
    with pytest.raises(ValueError, match="last only until"):
        _ = leaked[0].node


def test_a_rule_cannot_reach_past_its_graph():
    outer = dimc.Graph()
    x = outer.input("x", "f32", [2])
    dimc.define_op("reaches_out", lambda graph, y: outer.op.neg(y))
    dimc.define_op("adds_an_output", lambda graph, y: graph.output("z", -y))
    for op in ("reaches_out", "adds_an_output"):
        with pytest.raises(dimc.Error, match="a rule"):
            outer.apply(op, x)
    outer.output("y", -x)
    with pytest.raises(dimc.Error, match="a rule may add only"):
        outer.rewrite(lambda graph, node, operands: outer.output("z", x + x))
    assert list(outer.outputs) == ["y"]


def square_as_power(graph, node, operands):
    return operands[0] ** 2 if node.op == "mul" and operands[0] == operands[1] else None


def test_rewrites_and_passes():
    model = dimc.parse("func @main(%x: f32[N, 3]) { %y = mul(%x, %x) return %y }")
    dimc.define_pass("use_pow", lambda source: source.rewrite(square_as_power))
    dimc.define_pass("same", lambda source: source)
    dimc.define_pass("broken", lambda source: 3)
    result = model.transform(["same", "use_pow", "cse"])
    assert [node.op for node in result.nodes] == ["input", "const", "pow"]
    np.testing.assert_allclose(result.compile()(X)["y"], X * X)
    with pytest.raises(TypeError, match="not a model"):
        model.transform("broken")


def test_replaces_a_rule(python):
    script = """
model = dimc.parse("func @main(%x: f32[1]) { %y = relu(%x) return %y }")
dimc.replace_rule("relu", lambda graph, x: abs(x))
print(model.compile()([-3])["y"])"""
    assert python(script) == "[3.]"
