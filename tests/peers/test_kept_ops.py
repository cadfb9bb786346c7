"""`--keep` in an export: each kept op is one ONNX node, with which ONNX Runtime gets the reference engine's results."""

import onnx
import pytest
from onnx_peer import assert_same, exported, random_inputs

PARAMETERS = """%x: f32[N, M], %image: f32[N, 4, 2*M, 4], %steps: f32[M, N, 3], %w: f32[8, 3], %r: f32[8, 2],
    %w3: f32[6, 3], %r3: f32[6, 2], %b: f32[16], %h: f32[N, 2], %i: i64[N], %a: u8[N, 3], %q: u8[3, 2], %k: u8[2, 2, 1],
    %line: u8[N, 2, M]"""
PRELUDE = """%scale = const() {value = 0.25} : f32[] %zero = const() {value = 3} : u8[]
    %three = const() {value = 3} : i64[]"""
# What is built, and the ONNX op that it must become. A lower-case name is that of a local function.
CASES = {
    "%y, %z = lstm(%steps, %w, %r, %b, none, %h, %h) {reverse = true}": "LSTM",
    "%y, %z = gru(%steps, %w3, %r3) {reset_after = true}": "GRU",
    '%y = gru(%steps, %w3, %r3) {activation = "relu"}': "gru",
    "%y = quantize(%x, %scale, %zero)": "QuantizeLinear",
    "%y = quantize(%x, %scale) {to = i8}": "QuantizeLinear",
    "%y = dequantize(%a, %scale, %zero)": "DequantizeLinear",
    "%y, %z = dynamic_quantize(%x)": "DynamicQuantizeLinear",
    "%y = integer_matmul(%a, %q, %zero)": "MatMulInteger",
    "%y = integer_convolution(%line, %k, %zero, %zero)": "ConvInteger",
    "%y, %z = top_k(%image) {k = M, axis = 2, largest = false}": "TopK",
    '%y = einsum(%x, %x) {equation = "ij,kj->ik"}': "Einsum",
    "%y = depth_to_space(%image) {block = 2, channels_outer = true}": "DepthToSpace",
    "%y = space_to_depth(%image) {block = 2}": "SpaceToDepth",
    "%y = local_response_norm(%image) {size = 3, alpha = 0.5}": "LRN",
    "%y = mod(%i, %three)": "Mod",
    "%y = cumulate(%x) {axis = 1, exclusive = true, reverse = true}": "CumSum",
    '%y = border_pad(%x) {low = [0, 2], high = [1, M], mode = "edge"}': "Pad",
    "%y = silu(%x)": "silu",
    "%y = attention(%image, %image, %image) {causal = true}": "attention",
    "%y = one_hot(%i) {depth = M + 1}": "one_hot",
    "%y, %z = layer_norm(%x)": "layer_norm",
    "%y = unique(%i)": "unique",
    "%y = max_pool(%image) {window = [2, 3], strides = [2, 2], ceil_mode = true}": "max_pool",
}


@pytest.mark.parametrize("statement", CASES)
def test_kept_op(dimc, statement):
    results, _, call = statement.partition(" = ")
    source = dimc.write("m.ir", f"func @main({PARAMETERS}) {{ {PRELUDE} {statement} return {results} }}")
    peer = exported(dimc, "compile", source, "--keep", call.partition("(")[0])
    assert [node.op_type for node in onnx.load(dimc.folder / "compile.onnx").graph.node].count(CASES[statement]) == 1
    for sizes in ({"N": 2, "M": 5}, {"N": 3, "M": 1}):
        inputs = random_inputs(dimc.shapes(source), sizes)
        wanted = dimc.run(source, inputs, "--engine", "reference")
        assert_same(peer(inputs), wanted)
        assert_same(dimc.run(dimc.folder / "compile.onnx", inputs), wanted)
