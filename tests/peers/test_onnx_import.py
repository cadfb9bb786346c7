"""Importing: old opsets, control flow, functions, sizes that only a run gives, and the encodings of weights."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, random_inputs, saved

SIZES = {"N": 3, "M": 5}
PER_CHANNEL = "float[4] s = {1, 2, 3, 4}, float[4] b = {0, 1, 0, -1}"
MODELS = {
    "softmax_flattens_before_13": (11, "g (float[N, M, 2] x) => (float[] y) { y = Softmax(x) }"),
    "axes_as_attributes": (
        9,
        """g (float[N, M] x) => (float[] y, float[] z) {
            u = Unsqueeze<axes = [2, 0]>(x)
            s = Slice<starts = [1], ends = [1000], axes = [1]>(u)
            q = Squeeze<axes = [0]>(s)
            y, z = Split<axis = 2, split = [2, 3]>(q) }""",
    ),
    "batch_norm_in_training": (
        15,
        f"""g (float[N, 4, M] x) => (float[] y, float[] m, float[] v) <{PER_CHANNEL}> {{
            y, m, v = BatchNormalization<training_mode = 1, momentum = 0.7>(x, s, b, b, s) }}""",
    ),
    "group_norm_by_channel": (
        21,
        f"g (float[N, 4, M] x) => (float[] y) <{PER_CHANNEL}> {{ y = GroupNormalization<num_groups = 2>(x, s, b) }}",
    ),
    "layer_norm_statistics": (
        17,
        f"""g (float[N, M, 4] x) => (float[] y, float[] m, float[] i) <{PER_CHANNEL}> {{
            y, m, i = LayerNormalization<axis = 1>(x, s, b) }}""",
    ),
    "if_on_a_rank": (
        18,
        """g (float[N, M] x) => (float[] y) <int64 two = {2}> {
            s = Shape(x)
            r = Size(s)
            c = Equal(r, two)
            y = If(c) <then_branch = t () => (float[] a) { a = Transpose(x) },
                       else_branch = e () => (float[] b) { b = Neg(x) }> }""",
    ),
    "loop_that_stops_early": (
        18,
        """g (float[N] x) => (float[] y, float[] all) <int64 n = {9}, int64 last = {3}, bool go = {1}> {
            y, all = Loop(n, go, x) <body = b (int64 i, bool c, float[N] v) => (bool more, float[N] w, float[N] o) {
                more = Less(i, last)
                w = Add(v, x)
                o = Mul(w, v) }> }""",
    ),
    "scan_backwards": (
        18,
        """g (float[N] h, float[N, 4] x) => (float[] y, float[] all) {
            y, all = Scan(h, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                                 scan_output_axes = [1], scan_output_directions = [1],
                body = b (float[N] s, float[N] e) => (float[N] t, float[N] o) {
                    t = Add(s, e)
                    o = Neg(t) }> }""",
    ),
    "sequences": (
        18,
        """g (float[N, 5] x) => (float[] y, int64 n) <int64 two = {2}, int64 first = {0}, int64 back = {-1}> {
            parts = SplitToSequence<axis = 1>(x, two)
            last = SequenceAt(parts, back)
            fewer = SequenceErase(parts, first)
            more = SequenceInsert(fewer, last, first)
            n = SequenceLength(more)
            y = ConcatFromSequence<axis = 1>(more) }""",
    ),
    "nested_functions": (
        18,
        """g (float[N] x) => (float[] y, float[] z) {
            y = local.twice<slope = 0.5>(x)
            z = local.twice<slope = 0.25>(y) }
        <domain: "local", opset_import: ["" : 18, "local" : 1]>
        twice <slope> (a) => (c) {
            b = local.once<alpha: float = @slope>(a)
            c = local.once<alpha: float = @slope>(b) }
        <domain: "local", opset_import: ["" : 18]>
        once <alpha> (a) => (b) { b = LeakyRelu<alpha: float = @alpha>(a) }""",
    ),
    "unsorted_nodes": (18, "g (float[N] x) => (float[] y) { y = Add(a, b)\nb = Exp(a)\na = Neg(x) }"),
}


@pytest.mark.parametrize("name", MODELS)
def test_same_results(dimc, name):
    opset, text = MODELS[name]
    model = saved(dimc, text, opset)
    inputs = random_inputs(dimc.shapes(model), SIZES)
    assert_same(dimc.run(model, inputs), Peer(model)(inputs))


RUN_TIME_SIZES = {
    "y = Reshape(x, k)": [(4, 3), (-1, 2), (0, -1), (1, 12)],
    "y = Expand(x, k)": [(1, 1), (2, 6)],
    "y = Tile(x, k)": [(2, 1), (0, 3)],
    "y = ConstantOfShape(k)": [(2, 1), (0, 3)],
    "a, y = Split<axis = 1>(x, k)": [(2, 4), (6, 0)],
    "s, e = Split<num_outputs = 2>(k)\ny = Slice(x, s, e, one)": [(1, 4), (-2, 99), (5, 2), (-99, -1)],
    "s, e = Split<num_outputs = 2>(k)\ny = Slice(x, s, e, one, back)": [(4, 1), (-1, -99), (2, 5), (-99, -99)],
    "s, e = Split<num_outputs = 2>(k)\ny = Slice(x, s, e, back, back)": [(1, 2**63 - 1), (-9, 2**31 - 1)],
    "s = Gather(k, first)\ne = Gather(k, last)\nr = Range(s, e, last)\ny = Cast<to = 1>(r)": [(4, 1), (1, 4)],
}


@pytest.mark.parametrize("body", RUN_TIME_SIZES)
def test_sizes_from_an_input(dimc, body):
    constants = "int64[1] one = {1}, int64[1] back = {-2}, int64 first = {0}, int64 last = {-1}"
    text = f"g (float[N, 6] x, int64[2] k) => (float[] y) <{constants}> {{ {body} }}"
    model = saved(dimc, text)
    for sizes in RUN_TIME_SIZES[body]:
        inputs = {"x": np.arange(12, dtype="f4").reshape(2, 6), "k": np.array(sizes)}
        assert_same(dimc.run(model, inputs), Peer(model)(inputs))


def returning(tensor):
    node = helper.make_node("Identity", [tensor.name], ["y"])
    output = helper.make_tensor_value_info("y", tensor.data_type, None)
    return helper.make_model(helper.make_graph([node], "g", [], [output], [tensor]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
@pytest.mark.parametrize("encoding", ["raw", "listed", "external"])
def test_encodings(dimc, dtype, encoding):
    array = (np.arange(600).reshape(20, 30) % 120 - (7 if dtype[0] in "fi" else 0)).astype(dtype)
    tensor = numpy_helper.from_array(array, "w")
    if encoding == "listed":
        tensor = helper.make_tensor("w", tensor.data_type, array.shape, array.flatten())
    path = dimc.folder / "model.onnx"
    onnx.save(returning(tensor), path, save_as_external_data=encoding == "external", size_threshold=0)
    assert_same(dimc.run(path, {}), {"y": array}, tolerance=0)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_weight(dimc, indices):
    values = numpy_helper.from_array(np.array([4, 9], "f4"), "w")
    model = returning(values)
    del model.graph.initializer[:]
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    )
    wanted = np.array([[0, 4, 0], [0, 0, 9]], "f4")
    assert_same(dimc.run(saved(dimc, model), {}), {"y": wanted})


def test_newest_gemm_keeps_leading_axes(dimc):
    text = "g (float[N, 2, M] a, float[4, M] b, float[4] c) => (float[] y) { y = Gemm<transB = 1>(a, b, c) }"
    model = saved(dimc, text, 29)
    inputs = random_inputs(dimc.shapes(model), SIZES)
    assert_same(dimc.run(model, inputs), {"y": inputs["a"] @ inputs["b"].T + inputs["c"]})
