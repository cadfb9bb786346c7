/* ONNX's matrix products. */
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/ops/activations.h"

/* From opset 29 on, A may have any rank. */
static Value gemm_operand(const OnnxNode *node, int index, const char *transposed)
{
    Value x = onnx_input(node, index);
    bool any_rank = index == 0 && node->opset >= 29;
    require_rank(x, any_rank ? 1 : 2, any_rank ? MAX_RANK : 2, index ? "B" : "A");
    int last = rank_of(x) - 1;
    return onnx_int(node, transposed, 0) && last ? MoveAxis(x, last, last - 1) : x;
}

static Value scaled(Value x, double factor)
{
    if (factor == 1)
        return x;
    Value wide = dtype_is_float(dtype_of(x)) ? x : Cast(x, F64);
    return Cast(Times(wide, factor), dtype_of(x));
}

/* y = alpha * A B + beta * C */
static Value map_gemm(OnnxNode *node)
{
    Value a = gemm_operand(node, 0, "transA"), b = gemm_operand(node, 1, "transB"),
          c = onnx_optional(node, 2);
    Value product = scaled(MatMul(a, b), onnx_float(node, "alpha", 1));
    double beta = onnx_float(node, "beta", 1);
    if (!c)
        return product;
    c = onnx_broadcast_onto(c, product);
    return beta == 0 ? product : Add(product, scaled(c, beta));
}

static Value map_matmul(OnnxNode *node)
{
    Value a = onnx_input(node, 0);
    return MatMul(a, onnx_input(node, 1));
}

static Value map_einsum(OnnxNode *node)
{
    return Op("einsum", onnx_inputs(node), ATTRS(A_STRING("equation", onnx_string(node, "equation", ""))));
}

static Value map_fused_gemm(OnnxNode *node)
{
    Floats parameters = {
        (double[]){onnx_float(node, "activation_alpha", 0), onnx_float(node, "activation_beta", 0)},
        onnx_has(node, "activation_beta") ? 2 : onnx_has(node, "activation_alpha")};
    return onnx_activated(node, map_gemm(node), parameters);
}

/* With `batch`, the first axis moves behind the batch axes. A vector is never transposed. */
static Value fused_operand(const OnnxNode *node, int index, const char *batch, const char *transposed)
{
    Value x = onnx_input(node, index);
    x = onnx_int(node, batch, 0) ? MoveAxis(x, 0, -2) : x;
    return onnx_int(node, transposed, 0) && rank_of(x) > 1 ? MoveAxis(x, -1, -2) : x;
}

static Value map_fused_matmul(OnnxNode *node)
{
    Value a = fused_operand(node, 0, "transBatchA", "transA"),
          b = fused_operand(node, 1, "transBatchB", "transB");
    return scaled(MatMul(a, b), onnx_float(node, "alpha", 1));
}

const OnnxOp onnx_product_ops[] = {
    {"Gemm", .map = map_gemm},
    {"MatMul", .map = map_matmul},
    {"Einsum", .map = map_einsum},
    {"com.microsoft.FusedGemm", .map = map_fused_gemm},
    {"com.microsoft.FusedMatMul", .map = map_fused_matmul},
    {"com.microsoft.TransposeMatMul", .map = map_fused_matmul},
    {.name = NULL},
};
