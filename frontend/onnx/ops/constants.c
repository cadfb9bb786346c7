/* ONNX's constants. */
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/weights.h"

static Value constant_of(Graph *graph, DType dtype, int rank, size_t count, const void *data)
{
    if (!count)
        return Full(graph, dtype, DIMS(dim_const(graph, 0)), 0);
    return Constant(graph, &(Tensor){dtype, rank, {(int64_t)count}, (void *)data});
}

static Value map_constant(OnnxNode *node)
{
    Graph *graph = node->graph;
    Value tensor = onnx_tensor(node, "value");
    if (tensor)
        return tensor;
    const AttributeProto *given = onnx_attribute(node, "value_float", ATTRIBUTE_FLOAT);
    if (given)
        return constant_of(graph, F32, 0, 1, &given->f);
    given = onnx_attribute(node, "value_floats", ATTRIBUTE_FLOATS);
    if (given)
        return constant_of(graph, F32, 1, given->n_floats, given->floats);
    given = onnx_attribute(node, "value_int", ATTRIBUTE_INT);
    if (given)
        return constant_of(graph, I64, 0, 1, &given->i);
    given = onnx_attribute(node, "value_ints", ATTRIBUTE_INTS);
    if (given)
        return constant_of(graph, I64, 1, given->n_ints, given->ints);
    given = onnx_attribute(node, "sparse_value", ATTRIBUTE_SPARSE_TENSOR);
    if (given)
        return onnx_sparse_weight(node->scope->importer, given->sparse_tensor);
    if (onnx_has(node, "value_string") || onnx_has(node, "value_strings"))
        fail_unsupported(node->env, "of strings");
    fail(node->env, "Constant has no value");
}

static Value map_constant_of_shape(OnnxNode *node)
{
    Value given = onnx_tensor(node, "value");
    Scalar fill = {.f = 0};
    if (given && !known_uniform(given, &fill))
        fail(node->env, "the value of ConstantOfShape must have one element");
    Dims shape = onnx_sizes(node, onnx_input(node, 0));
    return ConstantFilled(node->graph, type_with(given ? dtype_of(given) : F32, shape), fill);
}

const OnnxOp onnx_constant_ops[] = {
    {"Constant", .map = map_constant},
    {"ConstantOfShape", .map = map_constant_of_shape},
    {.name = NULL},
};
