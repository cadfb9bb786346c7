/* Chooses how to follow the result of each primitive, and follows the ops that only move elements. */
#include "ir/known/known.h"

#include "ir/building.h"
#include "ir/folding.h"
#include "ir/known/arithmetic.h"
#include "ir/known/fraction.h"
#include "ir/known/index_range.h"
#include "ir/lists.h"
#include "ir/node.h"

#include <string.h>

/* The number of elements, or -1 if it is symbolic. */
static int64_t static_count(Type type)
{
    Tensor shape;
    return type_is_static(type, &shape) ? tensor_count(&shape) : -1;
}

/* The number of elements if it is constant and at most MAX_KNOWN_ELEMENTS, else -1. */
static int small_count(Type type)
{
    int64_t count = static_count(type);
    return count <= MAX_KNOWN_ELEMENTS ? (int)count : -1;
}

static Scalar scalar_at(Value x, int64_t index)
{
    return scalar_load(dtype_of(x), x->known.bytes, x->known.filled ? 0 : index);
}

static const Dim *elements_from_bytes(Value x, Arena *arena, int64_t count)
{
    Dim *elements = NEW_ARRAY(arena, Dim, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t element = scalar_at(x, i).i;
        elements[i] = element < 0 && dtype_of(x) == U64 ? NULL : dim_const(x->graph, element);
    }
    return elements;
}

static void bytes_from_elements(Value x)
{
    Graph *graph = x->graph;
    int64_t count = static_count(x->type), number;
    for (int64_t i = 0; i < count; i++)
        if (!x->known.elements[i] || !dim_as_int(x->known.elements[i], &number))
            return;
    size_t size = (size_t)count * dtype_size(dtype_of(x));
    Blob *blob = count > MAX_KNOWN_ELEMENTS ? blob_begin(graph->env, size) : NULL;
    void *bytes = blob ? blob->data : arena_alloc(node_arena(graph), size, 1);
    for (int64_t i = 0; i < count; i++) {
        dim_as_int(x->known.elements[i], &number);
        scalar_store(dtype_of(x), bytes, i, (Scalar){.i = number});
    }
    if (blob) {
        graph_share_blob(graph, blob);
        blob_end(blob);
        x->known.elements = NULL;
    }
    x->known.bytes = bytes;
    x->known.blob = blob;
}

void known_complete(Value value)
{
    Known *known = &value->known;
    if (dtype_is_float(dtype_of(value)) || dtype_is_packed(dtype_of(value)))
        return;
    if (known->elements && !known->bytes) {
        bytes_from_elements(value);
    } else if (known->bytes) {
        int count = small_count(value->type);
        known->elements = count < 0 ? NULL : elements_from_bytes(value, node_arena(value->graph), count);
    }
}

void known_copy(Value to, Value from)
{
    Known known = from->known;
    Arena *arena = node_arena(to->graph);
    int64_t count = known.bytes || known.elements ? static_count(from->type) : 0;
    graph_share_blob(to->graph, known.blob);
    if (known.bytes && !known.blob)
        known.bytes =
            arena_copy(arena, known.bytes, dtype_bytes(dtype_of(from), known.filled ? 1 : count), 1);
    if (known.elements)
        known.elements = COPY_ARRAY(arena, Dim, known.elements, count);
    if (known.divisors) {
        known.divisors = COPY_ARRAY(arena, Dim, known.divisors, count);
        known.deviations = COPY_ARRAY(arena, Deviation, known.deviations, count);
    }
    known.range = index_range_copy(arena, known.range, rank_of(from));
    if (to->node->op->primitive != PRIM_CONST)
        known.missing = NULL;
    to->known = known;
}

/* The number of elements for a caller that wants them as a list, or -1. */
static int listed_count(Value x)
{
    enum { MOST_LISTED = 1 << 20 };
    int64_t count = static_count(x->type);
    return count <= MOST_LISTED && (count == 0 || x->known.bytes || x->known.elements) ? (int)count : -1;
}

bool known_dims(Value x, Dims *elements)
{
    int count = listed_count(x);
    if (count < 0 || dtype_is_float(dtype_of(x)))
        return false;
    const Dim *items =
        x->known.elements ? x->known.elements : elements_from_bytes(x, builder_arena(x->graph), count);
    for (int i = 0; i < count; i++)
        if (!items[i])
            return false;
    *elements = (Dims){items, count};
    return true;
}

bool known_ints(Value x, Ints *elements)
{
    Dims dims;
    if (!known_dims(x, &dims))
        return false;
    int64_t *items = NEW_ARRAY(builder_arena(x->graph), int64_t, dims.count);
    for (int i = 0; i < dims.count; i++)
        if (!dim_as_int(dims.items[i], &items[i]))
            return false;
    *elements = (Ints){items, dims.count};
    return true;
}

bool known_floats(Value x, Floats *elements)
{
    int count = listed_count(x);
    if (count < 0 || (count > 0 && !x->known.bytes))
        return false;
    double *items = NEW_ARRAY(builder_arena(x->graph), double, count);
    for (int i = 0; i < count; i++)
        items[i] = scalar_cast(scalar_at(x, i), dtype_of(x), F64).f;
    *elements = (Floats){items, count};
    return true;
}

bool known_uniform(Value x, Scalar *element)
{
    if (!x->known.bytes || !(x->known.filled || static_count(x->type) == 1))
        return false;
    *element = scalar_at(x, 0);
    return true;
}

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
    int count = small_count(x->type);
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
    int count = only_moves(node) ? small_count(node->results[0]->type) : -1;
    if (count <= 0 || !node->graph->context->evaluate)
        return NULL;
    Arena *arena = builder_arena(node->graph);
    Tensor result, *operands = NEW_ARRAY(arena, Tensor, node->operand_count);
    VEC(ElementRef) places = {0};
    for (int i = 0; i < node->operand_count; i++) {
        Value x = node->operands[i];
        int size = small_count(x->type);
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
    int joined = node->op->primitive == PRIM_CONCAT ? small_count(node->results[0]->type) : 0;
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
    int count = small_count(y->type);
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

Dim known_arithmetic(const Node *node, Dim a, Dim b)
{
    Primitive primitive = node->op->primitive;
    bool is_integer_op = dtype_of(node->results[0]) == dtype_of(node->operands[0]);
    if ((primitive == PRIM_DIV || primitive == PRIM_REM) &&
        !facts_prove(node->graph->facts, pred_at_least(b, 1)))
        return NULL;
    return is_integer_op ? apply_to_integers(node, a, b) : NULL;
}

void known_infer(Node *primitive)
{
    Env *env = primitive->graph->env;
    Value y = primitive->results[0], x = primitive->operand_count ? primitive->operands[0] : NULL;
    if (!primitive->graph->context->evaluate || primitive->is_random)
        return;
    int count = small_count(y->type);
    if (primitive->op->primitive == PRIM_RESHAPE && x && x->known.blob && static_count(y->type) >= 0) {
        y->known.bytes = x->known.bytes;
        y->known.blob = x->known.blob;
    } else if (!infer_filled(primitive) && !(count >= 0 && infer_bytes(primitive)) &&
               !dtype_is_packed(dtype_of(y)) && (!dtype_is_float(dtype_of(y)) || has_elements(primitive))) {
        /* An expression that passes a limit is no fault of the model: the value is then just not known. */
        if (!protect(env, infer_symbolic, primitive) && env->error.status != STATUS_INVALID)
            fail_raise(env);
    }
    known_complete(y);
    for (int i = 0; i < primitive->operand_count && primitive->operands[i]; i++)
        y->known.variable |= primitive->operands[i]->known.variable;
}
