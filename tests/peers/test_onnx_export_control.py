"""Exporting calls, branches and loops. NumPy says what each program gives; ONNX Runtime runs the export."""

import numpy as np
import onnx
import pytest
from onnx_peer import assert_same, exported

SIZES = [(4, 2), (6, 3), (1, 1), (3, 4), (0, 3), (2, 0)]
MAIN = "func @main(%x: f32[N, M]) {"
LONG = "%n = const() {value = N} : i64[] %three = const() {value = 3} : i64[] %c = less(%three, %n)"
POSITIVE = "%t = sum(%x) %zero = const() {value = 0.0} : f32[] %c = less(%zero, %t)"
ROW = "%k = const() {value = i} : i64[] %row = gather(%x, %k) {axis = 0}"


def halvings(x):
    value, seen = np.abs(x).sum(dtype="f4"), []
    while value > 1:
        value = value / 2
        seen.append(x * value)
    return [np.array(False), np.array(value), np.array(seen, "f4").reshape(len(seen), *x.shape), np.arange(len(seen))]


def doubled(x):
    for _ in range(len(x)):
        x = np.concatenate([x, x + x], axis=1)
    return [x, np.arange(x.shape[1])]


# A name, to a program and its outputs.
PROGRAMS = {
    "calls": (
        f"""{MAIN} %a = call(%x) {{body = @f}} %t = transpose(%a) {{perm = [1, 0]}} %y = call(%t) {{body = @f}}
          return %y }}
        func @f(%x: f32[M, N]) {{ %y = relu(%x) %z = sub(%y, %x) return %z }}""",
        lambda x: [np.zeros_like(x.T)],
    ),
    "sizes_decide": (
        f"""{MAIN} {LONG} %y = if(%c, %x) {{then = @pairs, else = @same}}
          %r = iota() {{size = N // 2 if N > 3 else N}} return %y, %r }}
        func @pairs(%x: f32[M, N]) {{ %y = reshape(%x) {{shape = [M // 2, 2*N]}} return %y }}
        func @same(%x: f32[N, M]) {{ return %x }}""",
        lambda x: [y := x.reshape(len(x) // 2, 2 * x.shape[1]) if len(x) > 3 else x, np.arange(len(y))],
    ),
    "data_decide": (
        f"""{MAIN} {POSITIVE} %a, %b = if(%c, %x) {{then = @twice, else = @same}} : f32[N, M], f32[K, M]
          %r = iota() {{size = K}} return %a, %b, %r }}
        func @twice(%x: f32[N, M]) {{ %y = concat(%x, %x) {{axis = 0}} %e = exp(%x) return %e, %y }}
        func @same(%x: f32[N, M]) {{ return %x, %x as "again" }}""",
        lambda x: [np.exp(x), np.vstack([x, x]), np.arange(2 * len(x))] if x.sum() > 0 else [x, x, np.arange(len(x))],
    ),
    "carried_and_stacked": (
        f"""{MAIN} %z = const() {{value = 0.0}} : f32[M]
          %last, %all, %numbers = loop(%z, %x) {{body = @step, trips = N, carried = 1}} return %last, %all, %numbers }}
        func @step(%trip: bool[i, 0], %sum: f32[N], %x: f32[M, N]) {{
          {ROW} %y = add(%sum, %row) %s = shape(%trip) return %y, %y as "again", %s }}""",
        lambda x: [x.sum(0), x.cumsum(0), np.arange(len(x))[:, None] * [1, 0]],
    ),
    "growing": (
        f"""{MAIN} %y = loop(%x, %x) {{body = @step, trips = N, carried = 1}} return %y }}
        func @step(%trip: bool[i, 0], %cache: f32[P + i, M], %x: f32[N, M]) where i < N {{
          %row = slice(%x) {{axes = [0], starts = [i], ends = [i + 1]}} %y = concat(%cache, %row) {{axis = 0}}
          return %y }}""",
        lambda x: [np.vstack([x, x])],
    ),
    "measured": (
        f"""{MAIN} %y = loop(%x) {{body = @step, trips = N, carried = 1}} : f32[N, K] %r = iota() {{size = K}}
          return %y, %r }}
        func @step(%trip: bool[i, 0], %x: f32[N, L]) {{ %d = add(%x, %x) %y = concat(%x, %d) {{axis = 1}}
          return %y }}""",
        doubled,
    ),
    "joined": (
        f"""{MAIN} %rows, %heads, %found = loop(%x) {{body = @step, trips = N, joined = 3}}
          return %rows, %heads, %found }}
        func @step(%trip: bool[i, 0], %x: f32[N, M]) {{
          {ROW} %head = slice(%x) {{axes = [0], starts = [0], ends = [i]}}
          %p = relu(%row) %at = nonzero(%p) %t = transpose(%at) {{perm = [1, 0]}} return %row, %head, %t }}""",
        lambda x: [x.ravel(), np.vstack([x[:0]] + [x[:i] for i in range(len(x))]), np.nonzero(x > 0)[1][:, None]],
    ),
    "conditional": (
        f"""{MAIN} %a = abs(%x) %t = sum(%a) %one = const() {{value = 1.0}} : f32[] %c = less(%one, %t)
          %on, %last, %all = loop(%c, %t, %x) {{body = @step, carried = 2, conditional = true}}
          : bool[], f32[], f32[K, N, M]
          %r = iota() {{size = K}} return %on, %last, %all, %r }}
        func @step(%trip: bool[i, 0], %c: bool[], %t: f32[], %x: f32[N, M]) {{
          %half = const() {{value = 0.5}} : f32[] %one = const() {{value = 1.0}} : f32[]
          %y = mul(%t, %half) %on = less(%one, %y) %p = mul(%x, %y) return %on, %y, %p }}""",
        halvings,
    ),
    "nested": (
        f"""{MAIN} %y = loop(%x) {{body = @rows, trips = N}} return %y }}
        func @rows(%trip: bool[i, 0], %x: f32[N, M]) {{ {ROW} %y = loop(%row) {{body = @items, trips = M}} return %y }}
        func @items(%trip: bool[i, 0], %x: f32[M]) {{
          {ROW} %zero = const() {{value = 0.0}} : f32[] %c = less(%zero, %row)
          %y = if(%c, %row) {{then = @grow, else = @soft}} return %y }}
        func @grow(%x: f32[]) {{ %y = expm1(%x) return %y }}
        func @soft(%x: f32[]) {{ %y = silu(%x) return %y }}""",
        lambda x: [np.where(x > 0, np.expm1(x), x / (1 + np.exp(-x)))],
    ),
    "four_bits": (
        f"""{MAIN} %w = const() {{value = [-8, 7, 1, -2, 3, 4]}} : i4[6]
          %y = loop(%w) {{body = @step, trips = N}} return %y }}
        func @step(%trip: bool[i, 0], %x: i4[6]) {{ {ROW} %y = cast(%row) {{to = f32}} return %y }}""",
        lambda x: [np.array([-8, 7, 1, -2, 3, 4], "f4")[: len(x)]],
    ),
}


@pytest.mark.parametrize("command", ["convert", "compile"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(dimc, name, command):
    text, formula = PROGRAMS[name]
    model = dimc.write("model.ir", text)
    peer = exported(dimc, command, model)
    for seed, shape in enumerate(SIZES):
        inputs = {"x": np.random.default_rng(seed).standard_normal(shape).astype("f4")}
        got = peer(inputs)
        wanted = dict(zip(got, formula(inputs["x"]), strict=True))
        assert_same(got, wanted)
        assert_same(dimc.run(model if command == "convert" else dimc.folder / "compile.onnx", inputs), wanted)


def test_constraints_of_a_branch_are_in_the_metadata(dimc):
    exported(dimc, "convert", dimc.write("model.ir", PROGRAMS["sizes_decide"][0]))
    entries = {entry.key: entry.value for entry in onnx.load(dimc.folder / "convert.onnx").metadata_props}
    assert entries["dimc.constraint.0"] == "M == 0 or N <= 3 or N % 2 == 0"
    assert entries["dimc.inner_constraint.0.graph"] == "pairs"


def test_each_trip_draws_new_numbers(dimc):
    text = f"""{MAIN} %y = loop() {{body = @step, trips = N}} return %y }}
        func @step(%trip: bool[i, 0]) {{ %y = random_normal() {{shape = [500], mean = 3.0}} return %y }}"""
    y = exported(dimc, "convert", dimc.write("model.ir", text))({"x": np.zeros((20, 1), "f4")})["y"]
    assert len(np.unique(y[:, 0])) == 20
    assert abs(y.mean() - 3) < 0.1
    assert abs(y.std() - 1) < 0.1


def test_gradient_of_a_loop(dimc):
    gradient = dimc.folder / "gradient.ir"
    model = dimc.write("model.ir", PROGRAMS["carried_and_stacked"][0])
    dimc.output("grad", model, "--wrt", "x", "--of", "all", "-o", gradient)
    peer = exported(dimc, "compile", gradient)
    for shape in SIZES:
        x, seed = np.random.default_rng(0).standard_normal((2, *shape)).astype("f4")
        assert_same(peer({"x": x, "all_grad": seed}), {"x_grad": seed[::-1].cumsum(0)[::-1]})
