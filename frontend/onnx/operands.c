#include "frontend/onnx/operands.h"

#include "frontend/common/lists.h"
#include "frontend/onnx/attributes.h"
#include "frontend/onnx/items.h"

Item onnx_item(const OnnxNode *node, int index)
{
    if (index >= node->input_count)
        return tensor_item(NULL);
    node->handled->inputs[index] = true;
    return item_in(node->graph, node->inputs[index]);
}

Value onnx_tensor_of(const OnnxNode *node, Item item, const char *what)
{
    if (item.kind == ITEM_UNKNOWN)
        fail_unsupported(node->env, "whose body is unsupported");
    if (item.kind != ITEM_TENSOR)
        fail(node->env, "%s of %s must be a tensor", what, node->op->name);
    return item.tensor;
}

Value onnx_optional(const OnnxNode *node, int index)
{
    Item item = onnx_item(node, index);
    return item.kind == ITEM_ABSENT ? NULL : onnx_tensor_of(node, item, "an input");
}

Value onnx_input(const OnnxNode *node, int index)
{
    Value input = onnx_optional(node, index);
    if (!input)
        fail(node->env, "%s lacks its input number %d", node->op->name, index + 1);
    return input;
}

static Values all_inputs(const OnnxNode *node, Value (*read)(const OnnxNode *node, int index))
{
    Value *inputs = NEW_ARRAY(node->arena, Value, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = read(node, i);
    return (Values){inputs, node->input_count};
}

Values onnx_inputs(const OnnxNode *node)
{
    onnx_input(node, 0);
    return all_inputs(node, onnx_optional);
}

Values onnx_required_inputs(const OnnxNode *node)
{
    return all_inputs(node, onnx_input);
}

bool onnx_wants(const OnnxNode *node, int output)
{
    return output < node->output_count && *node->proto->output[output];
}

void onnx_set_item(OnnxNode *node, int index, Item item)
{
    if (!onnx_wants(node, index))
        return;
    node->outputs[index] = item;
    node->handled->outputs[index] = true;
}

void onnx_set_output(OnnxNode *node, int index, Value value)
{
    onnx_set_item(node, index, tensor_item(value));
}

void onnx_set_outputs(OnnxNode *node, Values values)
{
    for (int i = 0; i < values.count; i++)
        onnx_set_output(node, i, values.items[i]);
}

Value onnx_map_directly(OnnxNode *node)
{
    return Op(node->op->core, onnx_inputs(node), NO_ATTRS);
}

/* Settings that come as tensors. */

Ints onnx_setting(const OnnxNode *node, const char *name, int input)
{
    Value given = onnx_optional(node, input);
    return given ? list_as_ints(given, name) : onnx_ints(node, name);
}

Dims onnx_sizes(const OnnxNode *node, Value sizes)
{
    Dims dims = list_as_dims(sizes);
    for (int i = 0; i < dims.count; i++)
        require(node->graph, pred_at_least(dims.items[i], 0), "a size cannot be negative");
    return dims;
}

Value onnx_broadcast_onto(Value x, Value like)
{
    int skipped = rank_of(like) - rank_of(x);
    bool plain = skipped >= 0;
    for (int i = 0; plain && i < rank_of(x); i++)
        plain = dim_is(dim_of(x, i), 1) || dim_of(x, i) == dim_of(like, skipped + i);
    return plain ? x : Expand(x, shape_of(like));
}
