"""Writes the ONNX seeds beside this file: the forms that dimc reads but never exports. It needs the onnx package.

An input whose name starts with `w_` becomes a weight of small random numbers.
"""

from pathlib import Path

import numpy as np
import onnx

MODELS = {
    "scan": """(float[N, M, 2] x, float[M, 2] first) => (float[M, 2] last, float[M, N, 2] all) {
        last, all = Scan <num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1],
            body = step (float[M, 2] before, float[M, 2] row) => (float[M, 2] after, float[M, 2] out) {
                after = Add(before, row)
                out = Tanh(after)
            }> (first, x)
    }""",
    "sequence_in_a_loop": """(float[N, 2] x, int64 trips, bool on) => (float[K, 2] y, float[L, 2] z, int64 count) {
        parts = SplitToSequence <axis = 0> (x)
        all = Loop <body = step (int64 i, bool go, seq(float[]) before) => (bool more, seq(float[]) after) {
            two = Constant <value = int64 {2}> ()
            more = Less(i, two)
            top = ReduceMax <keepdims = 0> (x)
            one = Constant <value = float {1}> ()
            large = Greater(top, one)
            after = If <
                then_branch = grow () => (seq(float[]) longer) { longer = SequenceInsert(before, x) },
                else_branch = cut () => (seq(float[]) shorter) { shorter = SequenceErase(before) }> (large)
        }> (trips, on, parts)
        y = ConcatFromSequence <axis = 0> (all)
        zero = Constant <value = int64 {0}> ()
        z = SequenceAt(all, zero)
        count = SequenceLength(all)
    }""",
    "map_and_optional": """(float[N, 3] x, bool on) => (float[N, 3] y, bool full) {
        rows = SplitToSequence <axis = 0, keepdims = 0> (x)
        mapped = SequenceMap <body = each (float[3] row) => (float[3] out) { out = Mul(row, row) }> (rows)
        y = ConcatFromSequence <axis = 0, new_axis = 1> (mapped)
        maybe = If <
            then_branch = some () => (optional(float[N, 3]) a) { a = Optional(y) },
            else_branch = none () => (optional(float[N, 3]) b) { b = Optional <type = float[N, 3]> () }> (on)
        full = OptionalHasElement(maybe)
    }""",
    "functions": """(float[N, M] x) => (float[N, M] y) {
        a = local.Twice <axis = 1> (x)
        y = local.Scan <axis = 0> (a)
    }
    <domain: "local", opset_import: ["" : 21]>
    Scan <axis> (x) => (y) {
        along = Constant <value_int: int = @axis> ()
        y = CumSum(x, along)
    }
    <domain: "local", opset_import: ["" : 21, "local" : 1]>
    Twice <axis> (x) => (y) {
        once = local.Scan <axis: int = @axis> (x)
        y = local.Scan <axis: int = @axis> (once)
    }""",
    "lstm": """(float[N, M, 2] x, int32[M] lengths, float[2, 8, 2] w_x, float[2, 8, 2] w_h, float[2, 16] w_b)
        => (float[N, 2, M, 2] y, float[2, M, 2] h) {
        y, h = LSTM <hidden_size = 2, direction = "bidirectional"> (x, w_x, w_h, w_b, lengths)
    }""",
    "four_bits": """(float[N, 32] x, int64[M] ids, uint8[3, 2, 8] w_packed, float[6] w_scales, uint8[3] w_zeros,
        int4[32, 2] w_levels, float[2, 2] w_steps, uint4[3, 16] w_table, float[3, 1] w_rows)
        => (float[N, 3] a, float[N, 3] b, float[N, 2] c, float[M, 16] d) {
        a = com.microsoft.MatMulNBits <K = 32, N = 3, bits = 4, block_size = 16> (x, w_packed, w_scales, w_zeros)
        b = com.microsoft.MatMulNBits <K = 32, N = 3, bits = 4, block_size = 16, accuracy_level = 4>
            (x, w_packed, w_scales)
        w = DequantizeLinear <axis = 0, block_size = 16> (w_levels, w_steps)
        c = MatMul(x, w)
        d = com.microsoft.GatherBlockQuantized <block_size = 16, quantize_axis = 1> (w_table, ids, w_rows)
    }""",
    "integers": """(uint8[N, 2, M, 3] q, int8[2, 2, 1, 2] w_filter, float[2] w_scales, int8[2] w_zeros, int32[2] w_bias,
        int8[3, 2] w_matrix) => (uint8[N, 2, M, 3] a, int32[N, 2, M, 2] b, uint8[N, 2, M, 3] c, int32[N, 2, M, 2] d) {
        scale = Constant <value = float {0.25}> ()
        zero = Constant <value = uint8 {120}> ()
        a = QLinearConv <pads = [0, 1, 0, 0]> (q, scale, zero, w_filter, w_scales, w_zeros, scale, zero, w_bias)
        b = MatMulInteger(q, w_matrix, zero)
        c = com.microsoft.QLinearAdd(q, scale, zero, q, scale, zero, scale, zero)
        d = ConvInteger(q, w_filter, zero)
    }""",
    "grouped_attention": """(float[1, 1, 32] q, float[1, 1, 16] k, float[1, 1, N, 16] past)
        => (float[1, 1, 32] y, float[1, 1, L, 16] keys, float[1, 1, L, 16] values) {
        size = Shape <start = 2, end = 3> (past)
        lengths = Cast <to = 6> (size)
        one = Constant <value = int32[1] {1}> ()
        sum = Add(lengths, one)
        total = Squeeze(sum)
        y, keys, values = com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1>
            (q, k, k, past, past, lengths, total)
    }""",
}

HEADER = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1, "local" : 1]> seed '


def as_weight(value: onnx.ValueInfoProto, random: np.random.Generator) -> onnx.TensorProto:
    kind = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
    numbers = random.integers(1, 8, [dim.dim_value for dim in kind.shape.dim])
    return onnx.numpy_helper.from_array((numbers / 16 if dtype == np.float32 else numbers).astype(dtype), value.name)


for name, text in MODELS.items():
    model, random = onnx.parser.parse_model(HEADER + text), np.random.default_rng(0)
    for value in [value for value in model.graph.input if value.name.startswith("w_")]:
        model.graph.initializer.append(as_weight(value, random))
        model.graph.input.remove(value)
    onnx.save(model, Path(__file__).with_name(f"{name}.onnx"))
