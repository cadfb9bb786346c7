/* Pointwise ops, reductions and running totals on elements that are dims. A bool is a dim that is 0 or 1. */
#include "ir/known/arithmetic.h"

#include "ir/known/fraction.h"
#include "ir/known/known.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"

/* Each element may cost questions to the prover, and shapes are short. */
enum { MOST_COMPUTED = 64 };

/* trunc(a / b) = max(a, 0) // b - max(-a, 0) // b for b > 0. */
static Dim truncated_quotient(Graph *graph, Dim a, Dim b)
{
    Dim zero = dim_const(graph, 0);
    if (!facts_prove(graph->facts, pred_at_least(b, 0))) {
        if (!facts_prove(graph->facts, pred_le(b, zero)))
            return NULL;
        a = dim_neg(a);
        b = dim_neg(b);
    }
    if (facts_prove(graph->facts, pred_at_least(a, 0)))
        return require_quotient(graph, a, b);
    return dim_sub(require_quotient(graph, dim_max(a, zero), b), dim_floordiv(dim_max(dim_neg(a), zero), b));
}

static Dim power(Dim base, Dim exponent)
{
    int64_t times;
    if (!dim_as_int(exponent, &times) || times < 0 || times > 8)
        return NULL;
    Dim product = dim_like(base, 1);
    for (; times > 0; times--)
        product = dim_mul(product, base);
    return product;
}

/* a * 2^count or a // 2^count, for a constant count within the type's width. */
static Dim shifted(const Node *node, Dim a, Dim count)
{
    int64_t bits, width = dtype_bits(dtype_of(node->results[0]));
    if (!dim_as_int(count, &bits) || bits < 0 || bits >= MIN(width, 31))
        return NULL;
    Dim factor = dim_like(a, INT64_C(1) << bits);
    if (node->op->primitive == PRIM_SHIFT_LEFT)
        return dim_mul(a, factor);
    return facts_prove(node->graph->facts, pred_at_least(a, 0)) ? dim_floordiv(a, factor) : NULL;
}

/* a & (2^k - 1) is a % 2^k, and a & -2^k is the rest of a. */
static Dim masked(Dim a, Dim mask)
{
    int64_t bits;
    if (!dim_as_int(mask, &bits))
        return NULL;
    int64_t low = bits < 0 ? ~bits : bits;
    if (low == INT64_MAX || (low & (low + 1)))
        return NULL;
    Dim remainder = dim_mod(a, dim_like(a, low + 1));
    return bits < 0 ? dim_sub(a, remainder) : remainder;
}

static Dim is_zero(Graph *graph, Dim a)
{
    Truth truth = facts_decide(graph->facts, pred_is(a, 0));
    if (truth != TRUTH_UNKNOWN)
        return dim_const(graph, truth == TRUTH_TRUE);
    return dim_sub(dim_const(graph, 1), dim_min(dim_abs(a), dim_const(graph, 1)));
}

/* To one element of each operand. NULL if the result is unknown. */
static Dim apply_to_integers(const Node *node, Dim a, Dim b)
{
    Graph *graph = node->graph;
    bool logical = dtype_of(node->operands[0]) == BOOL;
    Dim quotient;
    switch (node->op->primitive) {
    case PRIM_NEG: return dim_neg(a);
    case PRIM_ABS: return dim_abs(a);
    case PRIM_NOT: return dim_sub(dim_const(graph, logical ? 1 : -1), a);
    case PRIM_CAST:
        return attr_dtype(node, "to") == BOOL ? dim_sub(dim_const(graph, 1), is_zero(graph, a)) : a;
    case PRIM_CUMSUM:
    case PRIM_SUM:
    case PRIM_ADD: return dim_add(a, b);
    case PRIM_SUB: return dim_sub(a, b);
    case PRIM_CUMPROD:
    case PRIM_PROD:
    case PRIM_MUL: return dim_mul(a, b);
    case PRIM_DIV: return truncated_quotient(graph, a, b);
    case PRIM_REM:
        return (quotient = truncated_quotient(graph, a, b)) ? dim_sub(a, dim_mul(quotient, b)) : NULL;
    case PRIM_POW: return power(a, b);
    case PRIM_REDUCE_MAX:
    case PRIM_MAXIMUM: return dim_max(a, b);
    case PRIM_REDUCE_MIN:
    case PRIM_MINIMUM: return dim_min(a, b);
    case PRIM_SHIFT_LEFT:
    case PRIM_SHIFT_RIGHT: return shifted(node, a, b);
    case PRIM_AND:
        if (logical)
            return dim_min(a, b);
        return dim_is_constant(b) ? masked(a, b) : masked(b, a);
    case PRIM_OR: return logical ? dim_max(a, b) : NULL;
    case PRIM_XOR: return logical ? dim_abs(dim_sub(a, b)) : NULL;
    case PRIM_EQUAL: return is_zero(graph, dim_sub(a, b));
    case PRIM_LESS: return dim_indicator(graph, dim_add_int(dim_sub(b, a), -1));
    case PRIM_LESS_EQUAL: return dim_indicator(graph, dim_sub(b, a));
    default: return NULL;
    }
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

/* A size is taken not to wrap in i32 or i64, unless it does so already where each symbol is SMALL_SIZE.
 * A narrower or unsigned type keeps only what provably does not wrap. */
static Dim if_it_fits(Graph *graph, Dim a, DType dtype)
{
    if (dtype_holds_sizes(dtype))
        return dim_fits_at(a, SMALL_SIZE, scalar_lowest(dtype).i, scalar_highest(dtype).i) ? a : NULL;
    Pred above = pred_at_least(a, scalar_lowest(dtype).i);
    Pred fits = dtype == U64 ? above : pred_and(above, pred_le(a, dim_const(graph, scalar_highest(dtype).i)));
    return dtype == BOOL || facts_prove(graph->facts, fits) ? a : NULL;
}

static Fraction apply(const Node *node, Fraction a, Fraction b)
{
    Graph *graph = node->graph;
    DType dtype = dtype_of(node->results[0]);
    Fraction unknown = {0};
    if (!a.top || !b.top)
        return unknown;
    if (dtype_is_float(dtype))
        return fraction_apply(node, a, b);
    Dim result;
    if (!dtype_is_float(dtype_of(node->operands[0])))
        result = apply_to_integers(node, a.top, b.top);
    else if (node->op->primitive == PRIM_CAST && dtype != BOOL)
        result = fraction_truncate(graph, a);
    else if (dtype == BOOL && !a.deviation.inexact && !b.deviation.inexact)
        result = apply_to_integers(node, dim_mul(a.top, b.bottom), dim_mul(b.top, a.bottom));
    else
        return unknown;
    result = result ? if_it_fits(graph, facts_simplify(graph->facts, result), dtype) : NULL;
    return (Fraction){.top = result, .bottom = dim_const(graph, 1)};
}

/* b + condition * (a - b). Where the condition is b == 1, that is a broadcast, as exports spell it. */
static Fraction choose(Graph *graph, Dim condition, Fraction a, Fraction b)
{
    if (condition && dim_is_constant(condition))
        return dim_is(condition, 0) ? b : a;
    if (!condition || !a.top || !b.top || a.deviation.inexact || b.deviation.inexact || a.bottom != b.bottom)
        return (Fraction){0};
    bool broadcasts = condition == facts_simplify(graph->facts, is_zero(graph, dim_add_int(b.top, -1))) &&
                      facts_prove(graph->facts, pred_and(pred_at_least(a.top, 0), pred_at_least(b.top, 0)));
    b.top =
        facts_simplify(graph->facts, broadcasts ? dim_broadcast(b.top, a.top)
                                                : dim_add(b.top, dim_mul(condition, dim_sub(a.top, b.top))));
    return b;
}

/* Where element `index` of `whole` lies in `part`, which broadcasts to it. */
static int64_t broadcast_index(const Tensor *whole, const Tensor *part, int64_t index)
{
    int64_t position = 0, stride = 1;
    for (int i = whole->rank - 1, j = part->rank - 1; j >= 0; i--, j--) {
        position += part->shape[j] == 1 ? 0 : index % whole->shape[i] * stride;
        stride *= part->shape[j];
        index /= whole->shape[i];
    }
    return position;
}

static void compute_pointwise(const Node *node, Fraction *results, int count)
{
    Tensor shape, operand;
    type_is_static(node->results[0]->type, &shape);
    for (int i = 0; i < count; i++) {
        Fraction in[3] = {{0}};
        for (int j = 0; j < node->operand_count; j++)
            if (type_is_static(node->operands[j]->type, &operand))
                in[j] = fraction_at(node->operands[j], broadcast_index(&shape, &operand, i));
        results[i] = node->op->primitive == PRIM_WHERE ? choose(node->graph, in[0].top, in[1], in[2])
                                                       : apply(node, in[0], in[node->operand_count - 1]);
    }
}

static void compute_reduction(const Node *node, Fraction *results)
{
    Value x = node->operands[0];
    Tensor shape;
    if (!type_is_static(x->type, &shape) || tensor_count(&shape) > MOST_COMPUTED)
        return;
    if (dtype_is_float(dtype_of(x)) && node->op->primitive == PRIM_MEAN)
        return;
    Tensor kept = shape;
    Ints axes = attr_ints(node, "axes");
    for (int i = 0; i < axes.count; i++)
        kept.shape[axes.items[i]] = 1;
    bool started[MOST_COMPUTED] = {false};
    for (int64_t i = 0; i < tensor_count(&shape); i++) {
        int64_t at = broadcast_index(&shape, &kept, i);
        results[at] = started[at] ? apply(node, results[at], fraction_at(x, i)) : fraction_at(x, i);
        started[at] = true;
    }
}

static void compute_scan(const Node *node, Fraction *results, int count)
{
    Value x = node->operands[0];
    Tensor shape;
    if (dtype_is_float(dtype_of(x)) || !type_is_static(x->type, &shape))
        return;
    int64_t axis = attr_int(node, "axis"), stride = 1;
    for (int64_t i = axis + 1; i < shape.rank; i++)
        stride *= shape.shape[i];
    for (int i = 0; i < count; i++) {
        bool is_first = i / stride % shape.shape[axis] == 0;
        results[i] = is_first ? fraction_at(x, i) : apply(node, results[i - stride], fraction_at(x, i));
    }
}

void known_compute(Node *primitive, int count)
{
    Fraction results[MOST_COMPUTED] = {{0}};
    if (count > MOST_COMPUTED)
        return;
    Primitive kind = primitive->op->primitive;
    if (primitive_is_pointwise(kind))
        compute_pointwise(primitive, results, count);
    else if (primitive_is_reduction(kind))
        compute_reduction(primitive, results);
    else if (kind == PRIM_CUMSUM || kind == PRIM_CUMPROD)
        compute_scan(primitive, results, count);
    fractions_store(primitive->results[0], results, count);
}
