/* The operands and results of a Paddle op. Paddle passes axes, sizes and bounds as operands too. */
#include "frontend/paddle/mapping.h"

void paddle_unsupported(const PaddleOp *op, const char *what)
{
    fail_as(op->graph->env, STATUS_UNSUPPORTED, "%s with %s", op->mapping->name, what);
}

bool paddle_has_operand(const PaddleOp *op, int index)
{
    return index < op->operand_count && op->operands[index];
}

Value paddle_tensor(const PaddleOp *op, int index)
{
    if (!paddle_has_operand(op, index) || op->operands[index]->is_list)
        fail(op->graph->env, "operand %d must be a tensor", index + 1);
    return op->operands[index]->tensor;
}

Value paddle_optional(const PaddleOp *op, int index)
{
    return paddle_has_operand(op, index) ? paddle_tensor(op, index) : NULL;
}

Values paddle_list(const PaddleOp *op, int index)
{
    if (!paddle_has_operand(op, index) || op->operands[index]->list.count == 0)
        fail(op->graph->env, "operand %d must be a list of tensors", index + 1);
    return op->operands[index]->list;
}

void paddle_set_result(PaddleOp *op, int index, Value value)
{
    if (index < op->result_count)
        op->results[index] = (Slot){.tensor = value};
}

Value paddle_set_results(PaddleOp *op, Values values)
{
    for (int i = 0; i < values.count; i++)
        paddle_set_result(op, i, values.items[i]);
    return NULL;
}

Value paddle_set_list(PaddleOp *op, Values list)
{
    if (op->result_count)
        op->results[0] = (Slot){.list = {COPY_ARRAY(op->arena, Value, list.items, list.count), list.count},
                                .is_list = true};
    return NULL;
}

DType paddle_result_dtype(const PaddleOp *op)
{
    Tensor type;
    if (!paddle_stored_type(op->graph->env, json_array_get(json_object_get(op->json, "O"), 0), &type))
        fail(op->graph->env, "the result must be a tensor");
    return type.dtype;
}

/* The elements of a setting, each as an i64 scalar. */
static Values elements_of(const PaddleOp *op, const Slot *slot)
{
    int64_t count = slot->list.count;
    if (!slot->is_list && !dim_as_int(element_count(slot->tensor), &count))
        paddle_unsupported(op, "a list of sizes whose length is not constant");
    if (count > MAX_UNROLLED_STEPS)
        fail(op->graph->env, "a list of %lld sizes passes the limit of %d", (long long)count,
             MAX_UNROLLED_STEPS);
    Value *elements = NEW_ARRAY(op->arena, Value, count);
    Value flat = slot->is_list ? NULL : Reshape(slot->tensor, DIMS(dim_const(op->graph, count)));
    for (int i = 0; i < count; i++) {
        Value element =
            flat ? Gather(flat, Number(op->graph, I64, i), 0) : Reshape(slot->list.items[i], NO_DIMS);
        elements[i] = Cast(element, I64);
    }
    return (Values){elements, (int)count};
}

Dims paddle_sizes(const PaddleOp *op, int index, const char *name)
{
    Dims known;
    if (!paddle_has_operand(op, index))
        return dims_from_ints(op->graph, paddle_ints(op, name));
    if (op->operands[index]->tensor && known_dims(op->operands[index]->tensor, &known))
        return known;
    Values elements = elements_of(op, op->operands[index]);
    Dim *sizes = NEW_ARRAY(op->arena, Dim, elements.count);
    for (int i = 0; i < elements.count; i++)
        sizes[i] = SizeFrom(elements.items[i]);
    return (Dims){sizes, elements.count};
}

Ints paddle_constants(const PaddleOp *op, int index, const char *name)
{
    Dims sizes = paddle_sizes(op, index, name);
    int64_t *items = NEW_ARRAY(op->arena, int64_t, sizes.count);
    for (int i = 0; i < sizes.count; i++)
        if (!dim_as_int(sizes.items[i], &items[i]))
            paddle_unsupported(op, arena_format(op->arena, "a computed '%s'", name));
    return (Ints){items, sizes.count};
}

int64_t paddle_one_constant(const PaddleOp *op, int index, const char *name)
{
    Ints items = paddle_constants(op, index, name);
    if (items.count != 1)
        fail(op->graph->env, "'%s' must be one integer, not %d", name, items.count);
    return items.items[0];
}

Value paddle_number(const PaddleOp *op, int index, const char *name, DType dtype)
{
    if (paddle_has_operand(op, index))
        return Cast(Reshape(paddle_tensor(op, index), NO_DIMS), dtype);
    return ConstantFilled(op->graph, type_with(dtype, NO_DIMS), paddle_scalar(op, name, dtype));
}
