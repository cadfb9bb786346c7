/* Decides whether a node is worth folding, pays for it, and evaluates it. */
#include "ir/folding.h"

#include "ir/lists.h"
#include "ir/node.h"

#include <string.h>

static bool operands_fit(const Node *node, const FoldLimits *limits)
{
    Primitive primitive = node->op->primitive;
    bool picks = limits->picks_from_any_size && (primitive == PRIM_SLICE || primitive == PRIM_GATHER);
    for (int i = 0; i < node->operand_count; i++) {
        int64_t count = type_static_count(node->operands[i]->type);
        if (count < 0 || (count > limits->most_elements && !(picks && i == 0)))
            return false;
    }
    return true;
}

/* Scales and zero points are mostly vectors, and weights are not. */
static bool widens_a_weight(const Node *node, int64_t elements)
{
    enum { FEWEST_WEIGHTS = 32 };
    if (node->op->primitive != PRIM_CAST)
        return false;
    DType from = dtype_of(node->operands[0]);
    bool is_narrow = dtype_bits(from) <= (dtype_is_float(from) ? 16 : 8) && from != BOOL;
    int long_axes = 0;
    for (int axis = 0; axis < rank_of(node->results[0]); axis++)
        long_axes += !dim_is(dim_of(node->results[0], axis), 1);
    return is_narrow && dtype_bits(dtype_of(node->results[0])) > dtype_bits(from) &&
           !node->operands[0]->known.filled && (dtype_is_packed(from) || long_axes >= 2) &&
           elements >= FEWEST_WEIGHTS;
}

static bool is_worth_storing(const Node *node, int64_t elements, int64_t replaced, const FoldLimits *limits)
{
    if (elements > limits->most_elements)
        return false;
    if (!limits->widens_weights && widens_a_weight(node, elements))
        return false;
    return elements <= limits->small_elements ||
           (elements <= replaced && !primitive_is_view(node->op->primitive));
}

/* How many products or taps make one element of the result. It is NULL for a primitive that reads each
 * operand about once. */
static Dim reads_per_element(const Node *node)
{
    DimPool *pool = node->graph->pool;
    switch (node->op->primitive) {
    case PRIM_MATMUL: return dim_of(node->operands[0], -1);
    case PRIM_CONV: return dim_product(pool, dims_between(node->operands[1], 1, rank_of(node->operands[1])));
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM: return dim_product(pool, dims_from_ints(node->graph, attr_ints(node, "window")));
    default: return NULL;
    }
}

/* Pays for about as many elements as the evaluation reads and writes. */
static bool pay(const Node *node, int64_t elements, const FoldLimits *limits, int64_t *budget)
{
    int64_t reads = 0, cost;
    Dim read_count = reads_per_element(node);
    if ((read_count && !dim_as_int(read_count, &reads)) || reads > limits->most_elements ||
        __builtin_mul_overflow(elements, reads, &cost) || cost > *budget)
        return false;
    cost += elements;
    for (int i = 0; i < node->operand_count && cost <= *budget; i++)
        cost += type_static_count(node->operands[i]->type);
    if (cost > *budget)
        return false;
    *budget -= cost;
    return true;
}

bool fold_pay(const Node *node, int64_t stored_elements, const FoldLimits *limits, int64_t *budget,
              Tensor *result)
{
    if (node->is_random)
        return false;
    if (!type_is_static(node->results[0]->type, result) || !operands_fit(node, limits))
        return false;
    int64_t elements = tensor_count(result);
    return is_worth_storing(node, elements, stored_elements, limits) &&
           (!budget || pay(node, elements, limits, budget));
}

bool fold_evaluate(const Node *node, const Tensor *operands, Tensor *result)
{
    return node->graph->context->evaluate(node, operands, result);
}

int64_t fold_stored_elements(Values operands)
{
    int64_t elements = 0;
    for (int i = 0; i < operands.count; i++) {
        int64_t count = operands.items[i]->known.filled ? -1 : type_static_count(operands.items[i]->type);
        elements += count < 0 ? 1 : count;
    }
    return elements;
}

Tensor fold_dense_tensor(Arena *arena, Value value)
{
    Tensor tensor;
    type_is_static(value->type, &tensor);
    size_t size = dtype_size(tensor.dtype), count = (size_t)tensor_count(&tensor);
    tensor.data = (void *)value->known.bytes;
    if (count == 0 || (value->known.filled && count > 1)) {
        char *bytes = tensor.data = arena_alloc(arena, count, size);
        for (size_t i = 0; i < count; i++)
            memcpy(bytes + i * size, value->known.bytes, size);
        for (size_t i = 0; dtype_is_packed(tensor.dtype) && i < count; i++)
            scalar_store(tensor.dtype, bytes, (int64_t)i, scalar_load(tensor.dtype, value->known.bytes, 0));
    }
    return tensor;
}

bool fold_evaluate_known(const Node *node, Values operands, Tensor *result)
{
    Scratch scratch;
    Arena *arena = scratch_begin(node->graph->env, &scratch);
    Tensor *tensors = NEW_ARRAY(arena, Tensor, operands.count);
    for (int i = 0; i < operands.count; i++)
        tensors[i] = fold_dense_tensor(arena, operands.items[i]);
    bool evaluated = fold_evaluate(node, tensors, result);
    scratch_end(&scratch);
    return evaluated;
}
