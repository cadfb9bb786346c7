#include "frontend/onnx/edit/evaluate.h"

#include "ir/build/builder.h"
#include "ir/build/rewrite.h"
#include "ir/folding.h"

enum { MOST_ELEMENTS = 1 << 26 };

static const Tensor *evaluate_at(Evaluation *evaluation, Value value, int depth);

static bool every_op(void *user, const OpDef *op)
{
    (void)user;
    (void)op;
    return true;
}

/* Builds the composite again, as its primitives. */
static bool compute_composite(Evaluation *evaluation, Value value, int depth, Tensor *result)
{
    builder_decompose(value->graph, every_op, NULL);
    Value decomposed = node_copy(value->graph, value->node, value->node->operands).items[value->index];
    builder_decompose(value->graph, NULL, NULL);
    const Tensor *tensor =
        decomposed->node->op->primitive ? evaluate_at(evaluation, decomposed, depth + 1) : NULL;
    if (tensor)
        *result = *tensor;
    return tensor != NULL;
}

static bool compute(Evaluation *evaluation, Value value, int depth, Tensor *result)
{
    static const FoldLimits limits = {MOST_ELEMENTS, true, MOST_ELEMENTS, true};
    Arena *arena = evaluation->arena;
    const Node *node = value->node;
    if (value->known.bytes && (!value->known.filled || tensor_count(result) <= MAX_FOLDED_ELEMENTS)) {
        evaluation->work -= value->known.filled ? tensor_count(result) : 0;
        *result = fold_dense_tensor(arena, value);
        return true;
    }
    Primitive primitive = node->op->primitive;
    if (primitive == PRIM_INPUT || primitive == PRIM_CONST || primitive_is_control(primitive) ||
        node->is_random || node->defines.count || depth > MAX_NESTING)
        return false;
    Tensor *operands = NEW_ARRAY(arena, Tensor, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) {
        const Tensor *operand =
            node->operands[i] ? evaluate_at(evaluation, node->operands[i], depth + 1) : NULL;
        if (!operand && (node->operands[i] || primitive != PRIM_NONE))
            return false;
        operands[i] = operand ? *operand : operands[i];
    }
    if (primitive == PRIM_NONE)
        return compute_composite(evaluation, value, depth, result);
    if (!fold_pay(node, 0, &limits, &evaluation->work, result))
        return false;
    result->data = arena_alloc_buffer(arena, tensor_checked_bytes(arena->env, result) + 1);
    return fold_evaluate(node, operands, result);
}

static const Tensor *evaluate_at(Evaluation *evaluation, Value value, int depth)
{
    Tensor *tensor = map_get(&evaluation->done, value);
    if (!tensor) {
        tensor = NEW(evaluation->arena, Tensor);
        bool is_affordable = evaluation->work > 0 || (value->known.bytes && !value->known.filled);
        if (!is_affordable || !type_is_static(value->type, tensor) ||
            !compute(evaluation, value, depth, tensor))
            tensor->data = NULL;
        map_put(evaluation->arena, &evaluation->done, value, tensor);
    }
    return tensor->data ? tensor : NULL;
}

const Tensor *evaluate_constant(Evaluation *evaluation, Value value)
{
    return evaluate_at(evaluation, value, 0);
}
