#include "ir/known/infer.h"

#include "ir/building.h"
#include "ir/folding.h"
#include "ir/known/arithmetic.h"
#include "ir/known/fraction.h"
#include "ir/known/index_range.h"
#include "ir/lists.h"
#include "ir/node.h"

#include <string.h>

static void set_filled(Value y, Scalar element)
{
    Scalar *stored = NEW(node_arena(y->graph), Scalar);
    scalar_store(dtype_of(y), stored, 0, element);
    y->known.bytes = stored;
    y->known.filled = true;
}

/* A view of one repeated element, or a pointwise op on such, is filled at any shape. */
static bool infer_filled(const Node *node)
{
    Value y = node->results[0];
    Primitive primitive = node->op->primitive;
    Scalar element, stored[4] = {{0}};
    Tensor tensors[4];
    if (primitive == PRIM_BITCAST || (!primitive_is_view(primitive) && !primitive_is_pointwise(primitive)))
        return false;
    for (int i = 0; i < node->operand_count; i++) {
        Value x = node->operands[i];
        if (!known_uniform(x, &element))
            return false;
        scalar_store(dtype_of(x), &stored[i], 0, element);
        tensors[i] = (Tensor){.dtype = dtype_of(x), .data = &stored[i]};
    }
    tensors[3] = (Tensor){.dtype = dtype_of(y), .data = &stored[primitive_is_view(primitive) ? 0 : 3]};
    if (!primitive_is_view(primitive) && !fold_evaluate(node, tensors, &tensors[3]))
        return false;
    y->known.bytes = arena_copy(node_arena(node->graph), tensors[3].data, 1, sizeof(Scalar));
    y->known.filled = true;
    return true;
}

/* A large filled operand would have to be written out, even if few of its elements are read. */
static bool has_bytes_to_fold(Value x)
{
    int count = known_small_count(x->type);
    return count == 0 || (x->known.bytes && (count > 0 || !x->known.filled));
}

static bool infer_bytes(const Node *node)
{
    static const FoldLimits limits = {.most_elements = MAX_KNOWN_ELEMENTS,
                                      .picks_from_any_size = true,
                                      .small_elements = MAX_KNOWN_ELEMENTS};
    Values operands = {node->operands, node->operand_count};
    for (int i = 0; i < operands.count; i++)
        if (!has_bytes_to_fold(operands.items[i]))
            return false;
    Tensor result;
    if (!fold_pay(node, fold_stored_elements(operands), &limits, NULL, &result))
        return false;
    size_t count = (size_t)tensor_count(&result);
    result.data = arena_alloc(node_arena(node->graph), count, dtype_size(result.dtype));
    if (count > 0 && !fold_evaluate_known(node, operands, &result))
        return false;
    node->results[0]->known.bytes = result.data;
    return true;
}

static bool is_index_operand(Primitive primitive, int operand)
{
    return operand == 1 && primitive >= PRIM_GATHER && primitive <= PRIM_SCATTER_ND;
}

static bool only_moves(const Node *node)
{
    Primitive primitive = node->op->primitive;
    if (primitive == PRIM_SCATTER_ND)
        return strcmp(attr_string(node, "reduction"), "none") == 0;
    return primitive_only_moves(primitive);
}

/* The op is run on the numbers of the elements, which says where each one goes. */
const ElementRef *known_sources(const Node *node)
{
    int count = only_moves(node) ? known_small_count(node->results[0]->type) : -1;
    if (count <= 0)
        return NULL;
    Arena *arena = builder_arena(node->graph);
    Tensor result, *operands = NEW_ARRAY(arena, Tensor, node->operand_count);
    VEC(ElementRef) places = {0};
    for (int i = 0; i < node->operand_count; i++) {
        Value x = node->operands[i];
        int size = known_small_count(x->type);
        bool is_index = is_index_operand(node->op->primitive, i);
        if (size < 0 || (is_index && !has_bytes_to_fold(x)))
            return NULL;
        if (is_index) {
            operands[i] = fold_dense_tensor(arena, x);
            continue;
        }
        type_is_static(type_with(I64, shape_of(x)), &operands[i]);
        int64_t *numbers = operands[i].data = NEW_ARRAY(arena, int64_t, size);
        for (int j = 0; j < size; j++) {
            numbers[j] = places.count;
            PUSH(arena, &places, (ElementRef){x, j});
        }
    }
    type_is_static(type_with(I64, shape_of(node->results[0])), &result);
    int64_t *numbers = result.data = NEW_ARRAY(arena, int64_t, count);
    if (!places.items || !fold_evaluate(node, operands, &result))
        return NULL;
    ElementRef *sources = NEW_ARRAY(arena, ElementRef, count);
    for (int i = 0; i < count; i++)
        sources[i] = places.items[numbers[i]];
    return sources;
}

static void infer_moved(const Node *node, int count)
{
    const ElementRef *sources = known_sources(node);
    if (!sources)
        return;
    Fraction *moved = NEW_ARRAY(builder_arena(node->graph), Fraction, count);
    for (int i = 0; i < count; i++)
        moved[i] = fraction_at(sources[i].value, sources[i].index);
    if (!fractions_store_as_bytes(node->results[0], moved, count))
        fractions_store(node->results[0], moved, count);
}

/* A float constant has only bytes, but stays known where it is joined to a few others, as scales are. */
static bool has_elements(const Node *node)
{
    int joined = node->op->primitive == PRIM_CONCAT ? known_small_count(node->results[0]->type) : 0;
    for (int i = 0; i < node->operand_count; i++) {
        const Known *known = node->operands[i] ? &node->operands[i]->known : NULL;
        if (known && (known->elements || (known->bytes && joined > 0 && joined <= 2 * MAX_RANK)) &&
            !is_index_operand(node->op->primitive, i))
            return true;
    }
    return false;
}

static void infer_symbolic(void *argument)
{
    Node *node = argument;
    Value y = node->results[0];
    Primitive primitive = node->op->primitive;
    int count = known_small_count(y->type);
    if (count > 0 && has_elements(node)) {
        if (only_moves(node))
            infer_moved(node, count);
        else
            known_compute(node, count);
    }
    if (count == 1 && y->known.elements)
        return;
    y->known.range = index_range_copy(node_arena(node->graph), index_range_infer(node), rank_of(y));
    Truth truth =
        primitive == PRIM_LESS || primitive == PRIM_LESS_EQUAL ? index_range_compare(node) : TRUTH_UNKNOWN;
    if (truth != TRUTH_UNKNOWN)
        set_filled(y, (Scalar){.u = truth == TRUTH_TRUE});
}

/* A reshape of a large constant shares its bytes. */
static bool infer_shared(const Node *node)
{
    Value y = node->results[0];
    if (node->op->primitive != PRIM_RESHAPE || !node->operands[0]->known.blob ||
        type_static_count(y->type) < 0)
        return false;
    y->known.bytes = node->operands[0]->known.bytes;
    y->known.blob = node->operands[0]->known.blob;
    return true;
}

/* An expression that passes a limit is no fault of the model: the value is then just not known. */
void known_infer(Node *primitive)
{
    Value y = primitive->results[0];
    if (primitive->is_random)
        return;
    bool has_bytes = infer_shared(primitive) || infer_filled(primitive) ||
                     (known_small_count(y->type) >= 0 && infer_bytes(primitive));
    if (!has_bytes && !dtype_is_packed(dtype_of(y)) &&
        (!dtype_is_float(dtype_of(y)) || has_elements(primitive)))
        protect_from_invalid(primitive->graph->env, infer_symbolic, primitive);
    known_complete(y);
    for (int i = 0; i < primitive->operand_count && primitive->operands[i]; i++)
        y->known.variable |= primitive->operands[i]->known.variable;
}
