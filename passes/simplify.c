/* Merges chains of views, and removes ops that change nothing. The identities hold for every number, NaN and
 * the infinities included, so neither `x * 0` nor `x - x` is touched, and `x + 0` stays for the sake of -0.
 * A replacement has the very dims of the value that it replaces. Constraints live in the facts, and stay. */
#include "passes/simplify.h"

#include "ir/build/shorthands.h"
#include "passes/absorption.h"
#include "passes/lookups.h"
#include "passes/repeats.h"
#include "passes/rewrites.h"

#include <math.h>

/* A node of the old graph, with its operands in the new one. Each rule gives its replacement, or NULL. */
typedef struct Candidate {
    const Node *node;
    const Value *operands;
    Value x; /* the first operand */
    Dims shape;
    Absorption *absorption;
} Candidate;

static bool comes_from(Value x, Primitive primitive)
{
    return x->node->op->primitive == primitive;
}

static Value source_of(Value x)
{
    return x->node->operands[0];
}

static bool has_shape(Value x, Dims shape)
{
    return type_same(x->type, type_with(dtype_of(x), shape));
}

static Value if_unchanged(const Candidate *c)
{
    return has_shape(c->x, c->shape) ? c->x : NULL;
}

/* Whether each dim of x is the constant 1 or that of `shape`, so that no broadcast is left undecided. */
static bool plainly_broadcasts(Value x, Dims shape)
{
    for (int back = 1; back <= rank_of(x); back++)
        if (!dim_is(dim_of(x, -back), 1) && dim_of(x, -back) != shape.items[shape.count - back])
            return false;
    return true;
}

static Value merge_reshapes(const Candidate *c)
{
    if (!comes_from(c->x, PRIM_RESHAPE))
        return if_unchanged(c);
    /* Unless the prover sees that the counts are equal, the merged reshape would add a constraint. */
    Value source = source_of(c->x);
    Graph *graph = source->graph;
    if (!facts_equal(graph->facts, element_count(source), dim_product(graph->pool, c->shape)))
        return if_unchanged(c);
    return Reshape(source, c->shape);
}

static Value merge_transposes(const Candidate *c)
{
    Ints outer = attr_ints(c->node, "perm");
    if (!comes_from(c->x, PRIM_TRANSPOSE))
        return Transpose(c->x, outer);
    Ints inner = attr_ints(c->x->node, "perm");
    int64_t perm[MAX_RANK];
    for (int i = 0; i < outer.count; i++)
        perm[i] = inner.items[outer.items[i]];
    return Transpose(source_of(c->x), (Ints){perm, outer.count});
}

static Value unexpanded(Value x, Dims shape)
{
    return comes_from(x, PRIM_EXPAND) && plainly_broadcasts(source_of(x), shape) ? source_of(x) : x;
}

static Value merge_expands(const Candidate *c)
{
    Value source = unexpanded(c->x, c->shape);
    return source != c->x ? Expand(source, c->shape) : if_unchanged(c);
}

static Value drop_whole_slice(const Candidate *c)
{
    Ints steps = attr_ints(c->node, "steps");
    for (int i = 0; i < steps.count; i++)
        if (steps.items[i] != 1)
            return NULL;
    return if_unchanged(c);
}

static Value drop_empty_pad(const Candidate *c)
{
    Dims low = attr_dims(c->node, "low"), high = attr_dims(c->node, "high");
    for (int i = 0; i < low.count; i++)
        if (!dim_is(low.items[i], 0) || !dim_is(high.items[i], 0))
            return NULL;
    return if_unchanged(c);
}

/* A concat whose other parts are empty. */
static Value drop_lone_concat(const Candidate *c)
{
    for (int i = 0; i < c->node->operand_count; i++)
        if (has_shape(c->operands[i], c->shape))
            return c->operands[i];
    return NULL;
}

/* One position that follows from sizes, such as a trip's number, is a slice, which needs no kernel. */
static Value gather_as_slice(const Candidate *c)
{
    Dims index;
    int axis = (int)attr_int(c->node, "axis");
    if (!known_dims(c->operands[1], &index) || index.count != 1 || dim_is_constant(index.items[0]))
        return NULL;
    Dim at = index.items[0];
    if (!facts_prove(c->x->graph->facts, pred_and(pred_at_least(at, 0), pred_lt(at, dim_of(c->x, axis)))))
        return NULL;
    Value row = Slice(c->x, axis, at, dim_add_int(at, 1), 1);
    return dim_is(dim_of(row, axis), 1) ? Reshape(row, c->shape) : NULL;
}

static Value simplify_gather(const Candidate *c)
{
    Value rows = gather_before_widening(c->x, c->operands[1], (int)attr_int(c->node, "axis"), c->shape);
    return rows ? rows : gather_as_slice(c);
}

/* A cast to a wider float loses nothing, so a later cast can start from its operand. */
static Value merge_casts(const Candidate *c)
{
    DType to = attr_dtype(c->node, "to"), middle = dtype_of(c->x);
    if (to == middle)
        return c->x;
    if (!comes_from(c->x, PRIM_CAST))
        return NULL;
    DType from = dtype_of(source_of(c->x));
    bool widens = dtype_is_float(from) && dtype_is_float(middle) && dtype_size(from) < dtype_size(middle);
    return widens ? Cast(source_of(c->x), to) : NULL;
}

/* Whether every element of an operand is `number`, and for a float zero, of its sign. */
static bool is_always(const Candidate *c, int operand, double number)
{
    Value x = c->operands[operand];
    Scalar element;
    if (x->known.variable || !known_uniform(x, &element))
        return false;
    double value = scalar_cast(element, dtype_of(x), F64).f;
    if (value != number || (dtype_is_float(dtype_of(x)) && !signbit(value) != !signbit(number)))
        return false;
    absorb(c->absorption, c->node->operands[operand]);
    return true;
}

static Value beside_neutral(const Candidate *c, double neutral, bool commutes)
{
    if (is_always(c, 1, neutral))
        return c->x;
    return commutes && is_always(c, 0, neutral) ? c->operands[1] : NULL;
}

/* The value of a pointwise op by an identity, before it is broadcast. */
static Value by_identity(const Candidate *c)
{
    Primitive primitive = c->node->op->primitive;
    switch (primitive) {
    case PRIM_NEG:
    case PRIM_NOT: return comes_from(c->x, primitive) ? source_of(c->x) : NULL;
    case PRIM_CAST: return merge_casts(c);
    case PRIM_ADD: return beside_neutral(c, -0.0, true);
    case PRIM_SUB: return beside_neutral(c, 0, false);
    case PRIM_MUL: return beside_neutral(c, 1, true);
    case PRIM_DIV: return beside_neutral(c, 1, false);
    case PRIM_POW: return is_always(c, 1, 2) ? Mul(c->x, c->x) : beside_neutral(c, 1, false);
    case PRIM_WHERE:
        if (is_always(c, 0, 1))
            return c->operands[1];
        return is_always(c, 0, 0) ? c->operands[2] : NULL;
    default: return NULL;
    }
}

/* f(expand(a), b) = expand(f(a, b)): the op then works on fewer elements, and the expand often vanishes. */
static Value sink_expands(const Candidate *c)
{
    Value operands[3];
    bool any = false;
    for (int i = 0; i < c->node->operand_count; i++) {
        operands[i] = unexpanded(c->operands[i], c->shape);
        any |= operands[i] != c->operands[i];
        if (!plainly_broadcasts(operands[i], c->shape))
            return NULL;
    }
    return any ? node_copy(c->x->graph, c->node, operands).items[0] : NULL;
}

static Value simplify_pointwise(const Candidate *c)
{
    Value value = by_identity(c);
    if (!value || !plainly_broadcasts(value, c->shape))
        value = sink_expands(c);
    return value && plainly_broadcasts(value, c->shape) ? Expand(value, c->shape) : NULL;
}

static Value replacement(const Candidate *c)
{
    switch (c->node->op->primitive) {
    case PRIM_RESHAPE: return merge_reshapes(c);
    case PRIM_TRANSPOSE: return merge_transposes(c);
    case PRIM_EXPAND: return merge_expands(c);
    case PRIM_SLICE: return drop_whole_slice(c);
    case PRIM_GATHER: return simplify_gather(c);
    case PRIM_PAD: return drop_empty_pad(c);
    case PRIM_CONCAT: return drop_lone_concat(c);
    case PRIM_MATMUL: return matmul_without_repeats(c->x, c->operands[1], c->shape);
    default: return primitive_is_pointwise(c->node->op->primitive) ? simplify_pointwise(c) : NULL;
    }
}

static Values simplify_node(void *absorption, Graph *graph, const Node *old, const Value *operands)
{
    if (old->op->primitive == PRIM_NONE || primitive_is_control(old->op->primitive) ||
        old->operand_count == 0)
        return node_copy(graph, old, operands);
    Value value = replacement(&(Candidate){.node = old,
                                           .operands = operands,
                                           .x = operands[0],
                                           .shape = shape_of(old->results[0]),
                                           .absorption = absorption});
    if (value && type_same(value->type, old->results[0]->type))
        return only_result(value);
    return node_copy(graph, old, operands);
}

static Graph *simplify_function(void *user, const Graph *function)
{
    (void)user;
    return simplify_graph(function);
}

Graph *simplify_graph(const Graph *graph)
{
    Absorption absorption;
    return rewrite_absorbing(
        graph, (Rewrite){.node = simplify_node, .function = simplify_function, .user = &absorption},
        &absorption);
}
