#include "frontend/paddle/operands.h"

#include "frontend/common/lists.h"
#include "frontend/paddle/attributes.h"
#include "frontend/paddle/dispatch.h"

bool paddle_has_input(const PaddleNode *node, int index)
{
    return index < node->input_count && node->inputs[index];
}

Value paddle_input(const PaddleNode *node, int index)
{
    if (!paddle_has_input(node, index) || !node->inputs[index]->tensor)
        fail(node->env, "input number %d must be a tensor", index + 1);
    return node->inputs[index]->tensor;
}

Value paddle_optional(const PaddleNode *node, int index)
{
    return paddle_has_input(node, index) ? paddle_input(node, index) : NULL;
}

Values paddle_list(const PaddleNode *node, int index)
{
    if (!paddle_has_input(node, index) || node->inputs[index]->list.count == 0)
        fail(node->env, "input number %d must be a list of tensors", index + 1);
    return node->inputs[index]->list;
}

void paddle_set_output(PaddleNode *node, int index, Value value)
{
    if (index < node->output_count)
        *node->outputs[index] = (Item){.tensor = value};
}

Value paddle_set_outputs(PaddleNode *node, Values values)
{
    for (int i = 0; i < values.count; i++)
        paddle_set_output(node, i, values.items[i]);
    return NULL;
}

Value paddle_set_list(PaddleNode *node, int index, Values list)
{
    if (index < node->output_count)
        *node->outputs[index] = (Item){.list = values_copy(node->arena, list), .is_list = true};
    return NULL;
}

void paddle_set_results(PaddleNode *node, const Item *items)
{
    for (int i = 0; i < node->output_count; i++)
        *node->outputs[i] = items[i];
    for (int i = 0; i < node->changed.count; i++)
        *node->changed.items[i] = items[node->output_count + i];
}

void paddle_write_back(PaddleNode *node, int output, int input)
{
    if (output >= node->output_count || !paddle_has_input(node, input))
        return;
    *node->inputs[input] = *node->outputs[output];
    node->outputs[output] = node->inputs[input];
}

DType paddle_output_dtype(const PaddleNode *node)
{
    return paddle_stored_tensor(node).dtype;
}

Value paddle_input_as_output(const PaddleNode *node)
{
    return Cast(paddle_input(node, 0), paddle_output_dtype(node));
}

Value paddle_apply(const PaddleNode *node, Value x, Attrs attrs)
{
    return Op(node->op->core, VALUES(x), attrs);
}

Value paddle_map_directly(PaddleNode *node)
{
    return paddle_apply(node, paddle_input(node, 0), NO_ATTRS);
}

/* An input may be a list of tensors with one element each. */
Value paddle_integers(const PaddleNode *node, int index, const char *name)
{
    if (!paddle_has_input(node, index))
        return DimVector(node->graph, dims_from_ints(node->graph, paddle_ints(node, name)));
    const Item *input = node->inputs[index];
    if (!input->is_list)
        return Cast(paddle_input(node, index), I64);
    Value *parts = NEW_ARRAY(node->arena, Value, input->list.count);
    for (int i = 0; i < input->list.count; i++)
        parts[i] = Reshape(Cast(input->list.items[i], I64), DIMS(dim_const(node->graph, 1)));
    return input->list.count ? Concat((Values){parts, input->list.count}, 0)
                             : DimVector(node->graph, NO_DIMS);
}

Dims paddle_sizes(const PaddleNode *node, int index, const char *name)
{
    return list_as_dims(paddle_integers(node, index, name));
}

Ints paddle_setting(const PaddleNode *node, int index, const char *name)
{
    return list_as_ints(paddle_integers(node, index, name), name);
}

int64_t paddle_one_setting(const PaddleNode *node, int index, const char *name)
{
    Ints items = paddle_setting(node, index, name);
    if (items.count != 1)
        fail(node->env, "'%s' must be one integer, not %d", name, items.count);
    return items.items[0];
}

Value paddle_number(const PaddleNode *node, int index, const char *name, DType dtype)
{
    if (paddle_has_input(node, index))
        return Cast(Reshape(paddle_input(node, index), NO_DIMS), dtype);
    return ConstantFilled(node->graph, type_with(dtype, NO_DIMS), paddle_scalar(node, name, dtype));
}
