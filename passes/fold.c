/* Replaces primitives by constants: those whose values the builder knows, and those of constant operands.
 * Limits keep a small file from costing much time or memory. What passes one is left to the runtime. */
#include "ir/build/builder.h"
#include "passes/absorption.h"
#include "passes/rewrites.h"

#include <string.h>

typedef struct Folder {
    int64_t budget; /* the steps that the pass may still take; see `steps_of` */
    Absorption absorption;
} Folder;

static Value constant_from_known(Graph *graph, Value old)
{
    const Known *known = &old->known;
    Tensor tensor;
    if (known->bytes && known->filled)
        return ConstantFilled(graph, old->type, scalar_load(dtype_of(old), known->bytes, 0));
    if (!type_is_static(old->type, &tensor) || tensor_count(&tensor) > MAX_KNOWN_ELEMENTS)
        return NULL;
    if (known->bytes) {
        tensor.data = (void *)known->bytes;
        return Constant(graph, &tensor);
    }
    if (!known->elements || !dtype_is_integer(tensor.dtype))
        return NULL;
    for (int64_t i = 0; i < tensor_count(&tensor); i++)
        if (!known->elements[i])
            return NULL;
    return ConstantDims(graph, old->type, known->elements);
}

static bool has_foldable_size(Value value, Tensor *tensor)
{
    return type_is_static(value->type, tensor) && tensor_count(tensor) <= MAX_FOLDED_ELEMENTS;
}

/* A large result must not outgrow the constants that it replaces, nor copy what can be read in place. */
static bool is_worth_storing(const Node *node, const Value *operands, int64_t elements)
{
    if (elements <= SMALL_FOLDED_ELEMENTS)
        return true;
    size_t replaced = 0;
    for (int i = 0; i < node->operand_count; i++)
        replaced += known_size(operands[i]) / dtype_size(dtype_of(operands[i]));
    return !primitive_is_view(node->op->primitive) && (size_t)elements <= replaced;
}

/* How many terms make one element of the result; NULL where that is no more than the operands' sizes say. */
static Dim terms_of(const Node *node)
{
    DimPool *pool = node->graph->pool;
    switch (node->op->primitive) {
    case PRIM_MATMUL: return dim_of(node->operands[0], -1);
    case PRIM_CONV: return dim_product(pool, dims_between(node->operands[1], 1, rank_of(node->operands[1])));
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM: {
        Ints window = attr_ints(node, "window");
        Dim taps = dim_int(pool, 1);
        for (int i = 0; i < window.count; i++)
            taps = dim_mul_int(taps, window.items[i]);
        return taps;
    }
    default: return NULL;
    }
}

/* About how many elements are read and written, or INT64_MAX if the node cannot be evaluated. */
static int64_t steps_of(const Node *node, const Value *operands, int64_t elements)
{
    int64_t steps = elements, terms = 0;
    Dim term_count = terms_of(node);
    if (term_count && (!dim_as_int(term_count, &terms) || terms > MAX_FOLDED_ELEMENTS))
        return INT64_MAX;
    for (int i = 0; i < node->operand_count; i++) {
        Tensor operand;
        if (!operands[i]->known.bytes || !has_foldable_size(operands[i], &operand))
            return INT64_MAX;
        steps += tensor_count(&operand);
    }
    return steps + elements * terms;
}

static Tensor dense_tensor(Arena *arena, Value value)
{
    Tensor tensor;
    type_is_static(value->type, &tensor);
    tensor.data = (void *)value->known.bytes;
    if (value->known.filled) {
        size_t size = dtype_size(tensor.dtype), count = (size_t)tensor_count(&tensor);
        char *bytes = arena_alloc(arena, count, size);
        for (size_t i = 0; i < count; i++)
            memcpy(bytes + i * size, value->known.bytes, size);
        tensor.data = bytes;
    }
    return tensor;
}

/* NULL if the data is wrong, which a run then reports. */
static Value evaluate(Graph *graph, const Node *node, const Value *operands, Tensor *result)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Tensor *tensors = NEW_ARRAY(arena, Tensor, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        tensors[i] = dense_tensor(arena, operands[i]);
    Blob *blob = blob_begin(graph->env, tensor_checked_bytes(graph->env, result));
    result->data = blob->data;
    Value value = graph->context->evaluate(node, tensors, result) ? ConstantIn(graph, result, blob) : NULL;
    blob_end(blob);
    scratch_end(&scratch);
    return value;
}

static Value constant_from_operands(Folder *folder, Graph *graph, const Node *node, const Value *operands)
{
    Tensor result;
    if (!graph->context->evaluate || !has_foldable_size(node->results[0], &result))
        return NULL;
    int64_t steps = steps_of(node, operands, tensor_count(&result));
    if (steps > folder->budget || !is_worth_storing(node, operands, tensor_count(&result)))
        return NULL;
    folder->budget -= steps;
    return evaluate(graph, node, operands, &result);
}

static Values fold_node(void *user, Graph *graph, const Node *old, const Value *operands)
{
    Folder *folder = user;
    Primitive primitive = old->op->primitive;
    if (primitive == PRIM_NONE || primitive == PRIM_CONST || old->defines.count ||
        old->results[0]->known.variable)
        return node_copy(graph, old, operands);
    Value constant = constant_from_known(graph, old->results[0]);
    if (!constant)
        constant = constant_from_operands(folder, graph, old, operands);
    if (!constant)
        return node_copy(graph, old, operands);
    absorb(&folder->absorption, old->results[0]);
    return only_result(constant);
}

Graph *fold_constants(const Graph *graph)
{
    Folder folder = {.budget = MAX_FOLDING_STEPS};
    return rewrite_absorbing(graph, fold_node, &folder, &folder.absorption);
}
