"""`dimc tidy` against ONNX Runtime: the result runs wherever the source does, and gives the same."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, evaluate, model_from
from onnxruntime import quantization


def tidied(dimc, model, *flags):
    source, path = dimc.write("source.onnx", model.SerializeToString()), dimc.folder / "tidy.onnx"
    dimc.output("tidy", source, "-o", path, *flags)
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


def ops_of(model):
    return [node.op_type for node in model.graph.node]


def inputs_at(model, sizes):
    generator, inputs = np.random.default_rng(0), {}
    weights = {weight.name for weight in model.graph.initializer}
    for item in (item for item in model.graph.input if item.name not in weights):
        tensor = item.type.tensor_type
        shape = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
        inputs[item.name] = np.asarray(generator.normal(size=shape)).astype(
            helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        )
    return inputs


def check_same(dimc, model, all_sizes, tolerance=1e-4):
    """Returns the number of sizes at which the source runs."""
    source, result = (
        Peer(dimc.folder / "source.onnx", optimised=False),
        Peer(dimc.folder / "tidy.onnx", optimised=False),
    )
    runs = 0
    for sizes in all_sizes:
        inputs = inputs_at(model, sizes)
        if (wanted := source.attempt(inputs)) is not None:
            assert_same(result(inputs), wanted, tolerance)
            runs += 1
    return runs


def with_weights(model, **shapes):
    generator = np.random.default_rng(1)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(generator.random(shape, "f4") + 0.1, name))
    return model


SIZES = [{"N": n, "M": m} for n, m in [(2, 6), (1, 1), (5, 3), (0, 4), (3, 0), (4, 4)]]
NORM = {"scale": [4], "bias": [4], "mean": [4], "variance": [4]}
# The text of a graph, the shapes of its weights, and the ops that must be left.
CASES = {
    "computed target": (
        """g (float[N, M, 6] x) => (float[?, ?, 2, 3] y) {
            s = Shape(x) head = Slice(s, zero, two) t = Concat<axis = 0>(head, tail) y = Reshape(x, t) }""",
        {},
        ["Reshape"],
    ),
    "a -1 beside a size that may be 0": (
        """g (float[N, M, 6] x) => (float[?, ?] y) {
            n = Shape<end = 1>(x) m = Shape<start = 1, end = 2>(x) k = Mul(m, six)
            t = Concat<axis = 0>(n, k) y = Reshape<allowzero = 1>(x, t) }""",
        {},
        ["Shape", "Shape", "Mul", "Concat", "Reshape"],
    ),
    "a reshape that checks its input": (
        "g (float[N] x) => (float[2] y) { r = Reshape(x, two) y = Relu(r) }",
        {},
        ["Reshape", "Relu"],
    ),
    "casts": (
        """g (float[N] x) => (float[N] y, float[N] z) {
            a = Cast<to = 11>(x) b = Cast<to = 1>(a) y = Neg(b) c = Cast<to = 6>(x) z = Cast<to = 1>(c) }""",
        {},
        ["Neg", "Cast", "Cast"],
    ),
    "outputs that are one value": (
        "g (float[N] x) => (float[N] y, float[N] z, float[N] w) { y = Relu(x) z = Relu(x) w = Identity(x) }",
        {},
        ["Relu", "Identity", "Identity"],
    ),
    "a reversing slice": (
        """g (float[N] x) => (float[N] y) <int64[1] last = {-1}, int64[1] front = {-9999}> {
            r = Slice(x, last, front, zero, last) y = Neg(r) }""",
        {},
        ["Slice", "Neg"],
    ),
    "a broadcast that an Add of zeros makes": (
        "g (float[N, 1] x) => (float[N, 2] y) <float[2] z = {0, 0}> { a = Add(x, z) y = Neg(a) }",
        {},
        ["Add", "Neg"],
    ),
    "a squeeze without axes": (
        "g (float[N, 1, M] x) => (int64[?] y) { s = Squeeze(x) y = Shape(s) }",
        {},
        ["Squeeze", "Shape"],
    ),
    "padding, convolution and norm": (
        """g (float[N, 2, M, 5] x) => (float[N, 4, ?, ?] y) <int64[8] pads = {0, 0, 1, 2, 0, 0, 2, 0}> {
            p = Pad(x, pads) c = Conv<group = 2, pads = [1, 0, 0, 1]>(p, w)
            n = BatchNormalization(c, scale, bias, mean, variance) m = Mul(gain, n) y = Add(m, gain) }""",
        {"w": [4, 1, 3, 3], "gain": [4, 1, 1], **NORM},
        ["Conv"],
    ),
    "a norm after a transposed convolution": (
        """g (float[N, 6, M] x) => (float[N, 4, ?] y) {
            c = ConvTranspose<group = 2>(x, w, bias) y = BatchNormalization(c, scale, bias, mean, variance) }""",
        {"w": [6, 2, 3], **NORM},
        ["ConvTranspose"],
    ),
    "a convolution that is used twice, and a factor along the width": (
        """g (float[N, 2, M, 4] x) => (float[N, 4, M, 4] y, float[N, 4, M, 4] z) {
            c = Conv(x, w) n = BatchNormalization(c, scale, bias, mean, variance) y = Add(n, c)
            d = Conv(x, v) z = Mul(d, scale) }""",
        {"w": [4, 2, 1, 1], "v": [4, 2, 1, 1], **NORM},
        ["Conv", "BatchNormalization", "Add", "Conv", "Mul"],
    ),
    "a decided branch": (
        """g (float[N, 2] x) => (float[N, 2] y) { m = Shape<start = 1>(x) c = Equal(m, two)
            y = If(c) <then_branch = a () => (float[N, 2] r) { t = Neg(x) r = Exp(t) },
                       else_branch = b () => (float[N, 2] r) { t = Abs(x) r = Sin(t) }> }""",
        {},
        ["Neg", "Exp"],
    ),
    "a branch on a size, with another rank": (
        """g (float[N, M] x) => (int64[?] y) <int64[1] one = {1}> { m = Shape<start = 1>(x) c = Equal(m, one)
            s = If(c) <then_branch = a () => (r) { r = Squeeze(x, one) }, else_branch = b () => (q) { q = Identity(x) }>
            y = Shape(s) }""",
        {},
        ["Shape", "Equal", "If", "Shape"],
    ),
    "a loop whose state grows": (
        """g (float[N] x) => (float[?] y) <int64 trips = {3}, bool go = {1}> {
            y = Loop(trips, go, x) <body = b (int64 i, bool c, float[?] a) => (bool d, float[?] e) {
                d = Identity(c) s = Shape(a) f = Cast<to = 1>(s) same = Identity(f)
                e = Concat<axis = 0>(a, same) }> }""",
        {},
        ["Loop"],
    ),
    "a recurrent layer": (
        """g (float[M, N, 3] x) => (float[M, 1, N, 2] y) <int64[1] one = {1}> {
            n = Shape<start = 1, end = 2>(x) s = Concat<axis = 0>(one, n, two) h = ConstantOfShape(s)
            u = Unsqueeze(w, zero) y = GRU<hidden_size = 2>(x, u, r, "", "", h) }""",
        {"w": [6, 3], "r": [1, 6, 2]},
        ["Shape", "Concat", "ConstantOfShape", "GRU"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case(dimc, name):
    text, weights, ops = CASES[name]
    model = with_weights(model_from(text), **weights)
    for key, numbers in {"zero": [0], "two": [2], "six": [6], "tail": [2, 3]}.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(numbers), key))
    assert ops_of(tidied(dimc, model)) == ops
    nonempty = [sizes for sizes in SIZES if all(sizes.values())]  # ONNX Runtime aborts on an empty GRU
    assert check_same(dimc, model, nonempty if "GRU" in ops else SIZES) > 0


def random_views(seed):
    """Chains of views over x[N, M, 4], with targets that are computed from shapes as exporters do."""
    choose, lines, values = random.Random(seed), [], [("x", 3)]

    def add(op, *inputs, attributes=""):
        lines.append(f"v{len(lines)} = {op}{attributes and f'<{attributes}>'}({', '.join(inputs)})")
        return f"v{len(lines) - 1}"

    def ints(*numbers):
        return add("Constant", attributes=f"value_ints = {list(numbers)}")

    def size(name, axis):
        scalar = add("Gather", add("Shape", name), add("Constant", attributes=f"value_int = {axis}"))
        return add("Unsqueeze", scalar, ints(0))

    for _ in range(10):
        (name, rank), kind = choose.choice(values[-2:]), choose.randrange(8)
        axis = choose.randrange(rank)
        if kind == 0 and rank > 1:
            values.append((add("Transpose", name, attributes=f"perm = {choose.sample(range(rank), rank)}"), rank))
        elif kind == 1 and rank < 5:
            values.append((add("Unsqueeze", name, ints(axis)), rank + 1))
        elif kind == 2:
            values.append((add("Flatten", name, attributes=f"axis = {axis}"), 2))
        elif kind == 3:
            bounds = [choose.choice([ints(0), ints(-3)]), choose.choice([ints(2**62), ints(3), size(name, axis)])]
            values.append((add("Slice", name, *bounds, ints(axis)), rank))
        elif kind == 4:
            values.append((add("Add", add("Expand", name, add("Shape", name)), name), rank))
        else:
            sizes = [size(name, at) for at in range(rank)]
            if kind == 5 and axis:
                sizes[axis - 1 : axis + 1] = [choose.choice([ints(-1), add("Mul", *sizes[axis - 1 : axis + 1])])]
            elif kind == 6:
                choose.shuffle(sizes)
            target = add("Concat", *sizes, attributes="axis = 0")
            values.append((add("Reshape", name, target, attributes=f"allowzero = {choose.randrange(2)}"), len(sizes)))
    name, rank = values[-1]
    return model_from(
        f"g (float[N, M, 4] x) => (float[{', '.join('?' * rank)}] y) {{ {' '.join(lines)} y = Neg({name}) }}"
    )


@pytest.mark.parametrize("seed", range(150))
def test_random_views(dimc, seed):
    model = random_views(seed)
    source = dimc.write("source.onnx", model.SerializeToString())
    result = tidied(dimc, model)
    assert len(result.graph.node) <= len(model.graph.node)
    accepts = dimc.shapes(source)["accepts"]
    check_same(dimc, model, [sizes for sizes in SIZES if all(evaluate(claim, sizes) for claim in accepts)])


def test_all_that_dimc_does_not_know_stays(dimc):
    model = model_from(
        """g (float[N, 6] x, string[2] words) => (float[?, ?, ?] y, string[2] same)
            <float[N, K] u, int64[1] one = {1}> {
            u = local.Mystery<mode = "fast", table = string[1] {"a"}>(x) i = Identity(u)
            s = Shape(i) t = Concat<axis = 0>(s, one) y = Reshape(i, t) same = Identity(words) }"""
    )
    model.doc_string, model.domain, model.model_version, model.graph.doc_string = "about", "org.example", 7, "graph"
    model.graph.node[0].name, model.graph.node[0].doc_string = "mystery", "line 12"
    helper.set_metadata_props(model.graph.node[0], {"origin": "layer 1"})
    helper.set_model_props(model, {"labels": "cat,dog"})
    result = tidied(dimc, model)
    assert ops_of(result) == ["Mystery", "Reshape", "Identity"]
    assert result.graph.node[0] == model.graph.node[0]
    assert [dim.dim_param or dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == [
        "N",
        "K",
        1,
    ]
    for part in (model, result):
        for field in ("node", "initializer", "value_info", "output"):
            part.graph.ClearField(field)
    assert result == model


def test_a_stale_declaration_is_not_trusted(dimc):
    model = model_from(
        """g (float[N, 6] x) => (int64[2] y) <float[1, 6] r, float[1, 6] u> {
            r = Relu(x) u = local.Mystery(r) y = Shape(u) }"""
    )
    assert ops_of(tidied(dimc, model)) == ["Relu", "Mystery", "Shape"]


@pytest.mark.parametrize("ir_version", [3, 8])
def test_weights_that_are_inputs(dimc, ir_version):
    """They can be overridden from version 4 of the format on."""
    text = "g (float[N, 3] x, float[2, 3] w) => (float[N, 2] y) { t = Transpose(w) y = MatMul(x, t) }"
    model = with_weights(model_from(text, opset=8), w=[2, 3])
    model.ir_version = ir_version
    del model.opset_import[1]
    assert ops_of(tidied(dimc, model)) == (["MatMul"] if ir_version == 3 else ["Transpose", "MatMul"])
    assert check_same(dimc, model, SIZES) > 0


def test_external_data_stays_external(dimc):
    text = "g (float[N, 30] x) => (float[N, 30] y) { t = Transpose(w) h = MatMul(x, t) y = MatMul(h, v) }"
    model = with_weights(model_from(text), w=[40, 30], v=[40, 30])
    source, path = dimc.folder / "source.onnx", dimc.folder / "elsewhere" / "tidy.onnx"
    inputs = inputs_at(model, {"N": 2})
    onnx.save(model, source, save_as_external_data=True, location="weights.bin")
    wanted = Peer(source)(inputs)
    path.parent.mkdir()
    dimc.output("tidy", source, "-o", path)
    dimc.output("tidy", path, "-o", path)
    (dimc.folder / "weights.bin").unlink()
    assert path.stat().st_size < 1000
    assert_same(Peer(path)(inputs), wanted)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_quantisation_stays(dimc, form):
    model = with_weights(
        model_from(
            """g (float[N, 2, 4, 4] x) => (float[N, 3] y) <int64[1] rest = {-1}> { c = Conv(x, w, bias) r = Relu(c)
                n = Shape<end = 1>(x) t = Concat<axis = 0>(n, rest) f = Reshape(r, t) y = MatMul(f, v) }"""
        ),
        w=[4, 2, 3, 3],
        bias=[4],
        v=[16, 3],
    )
    del model.opset_import[1]
    plain, path = dimc.write("plain.onnx", model.SerializeToString()), dimc.folder / "quantised.onnx"

    class Samples(quantization.CalibrationDataReader):
        left = iter([inputs_at(model, {"N": 8})])

        def get_next(self):
            return next(self.left, None)

    if form == "dynamic":
        quantization.quantize_dynamic(plain, path, weight_type=quantization.QuantType.QUInt8)
    else:
        quantization.quantize_static(plain, path, Samples(), quant_format=quantization.QuantFormat[form])
    model = onnx.load(path)
    before, after = ops_of(model), ops_of(tidied(dimc, model))
    for op in ("QuantizeLinear", "DequantizeLinear", "QLinearConv", "ConvInteger", "MatMulInteger", "Conv"):
        assert after.count(op) == before.count(op), op
    assert "Concat" not in after
    assert check_same(dimc, model, SIZES, 0) > 0


def test_a_cut_reads_sizes_off_its_own_inputs(dimc):
    model = model_from(
        """g (float[N, M, 4] x) => (float[N, M, 4] y) <int64[1] one = {1}, int64[1] two = {2}, int64[1] zero = {0}> {
            s = Shape(x) front = Slice(s, zero, two) t = Transpose<perm = [1, 2, 0]>(x) r = Relu(t)
            target = Concat<axis = 0>(front, two, two) p = Reshape(r, target) y = Reshape(p, s) }"""
    )
    result = tidied(dimc, model, "--from", "t")
    assert [item.name for item in result.graph.input] == ["t"]
    inputs = inputs_at(model, {"N": 3, "M": 5})
    wanted = Peer(dimc.folder / "source.onnx")(inputs)
    part = {"t": np.ascontiguousarray(inputs["x"].transpose(1, 2, 0))}
    assert_same(Peer(dimc.folder / "tidy.onnx")(part), wanted)
    assert_same(dimc.run(dimc.folder / "source.onnx", part, "--from", "t"), wanted)


def test_a_known_op_in_an_unknown_form_is_left_alone(dimc):
    text = """g (float[N, 2, 3] x) => (float[N, 4, 3] y) <float[N, 4, 3] c> {
        c = Conv<activation = "Relu">(x, w) y = BatchNormalization(c, scale, bias, mean, variance) }"""
    source = dimc.write("source.onnx", with_weights(model_from(text), w=[4, 2, 1], **NORM).SerializeToString())
    dimc.output("tidy", source, "-o", source)
    assert ops_of(onnx.load(source)) == ["Conv", "BatchNormalization"]
