/* A float is exact while it is an integer over a small power of two (and, in f32, below 2^24). One that was
 * rounded can only be moved, combined with constants, or rounded to an integer. */
#include "ir/known/fraction.h"

#include "ir/building.h"
#include "ir/known/float_steps.h"
#include "ir/lists.h"
#include "symshape/expr/unwieldy.h"

#include <float.h>
#include <math.h>

enum { EXACT_DIVISOR = 1024, LARGEST_DIVISOR = 4096, LARGEST_SHIFT = 40 };

static const Fraction UNKNOWN = {0};

/* The fraction with the least divisor that rounds to `number`. If that is large, the exact number. */
static Fraction simplest_fraction(Graph *graph, double number, DType dtype)
{
    if (!(fabs(number) < 0x1p40))
        return UNKNOWN;
    for (int64_t bottom = 1; bottom <= (int64_t)1 << LARGEST_SHIFT;
         bottom += bottom < LARGEST_DIVISOR ? 1 : bottom) {
        double top = nearbyint(number * (double)bottom), quotient = top / (double)bottom;
        if ((dtype == F64 || bottom > LARGEST_DIVISOR ? quotient : (float)quotient) != number)
            continue;
        bool inexact = EXACT_DIVISOR % bottom != 0 || quotient != number;
        return (Fraction){dim_const(graph, (int64_t)top), dim_const(graph, bottom), {.inexact = inexact}};
    }
    return UNKNOWN;
}

Fraction fraction_at(Value x, int64_t index)
{
    const Known *known = &x->known;
    if (known->divisors)
        return (Fraction){known->elements[index], known->divisors[index], known->deviations[index]};
    if (known->elements)
        return (Fraction){.top = known->elements[index], .bottom = dim_const(x->graph, 1)};
    if (!known->bytes || (dtype_of(x) != F32 && dtype_of(x) != F64))
        return UNKNOWN;
    return simplest_fraction(x->graph, scalar_load(dtype_of(x), known->bytes, known->filled ? 0 : index).f,
                             dtype_of(x));
}

void fractions_store(Value x, const Fraction *fractions, int count)
{
    Arena *arena = node_arena(x->graph);
    bool any = false, is_float = dtype_is_float(dtype_of(x));
    for (int i = 0; i < count; i++)
        any |= fractions[i].top != NULL;
    if (!any)
        return;
    Dim *tops = NEW_ARRAY(arena, Dim, count), *bottoms = is_float ? NEW_ARRAY(arena, Dim, count) : NULL;
    Deviation *deviations = is_float ? NEW_ARRAY(arena, Deviation, count) : NULL;
    for (int i = 0; i < count; i++) {
        tops[i] = fractions[i].top && !dim_is_unwieldy(fractions[i].top) ? fractions[i].top : NULL;
        if (is_float) {
            bottoms[i] = fractions[i].bottom;
            deviations[i] = fractions[i].deviation;
        }
    }
    x->known.elements = tops;
    x->known.divisors = bottoms;
    x->known.deviations = deviations;
}

/* Whether it is a constant that is the nearest of its type to its fraction. */
static bool as_constant(Fraction a, int64_t *top, int64_t *bottom)
{
    return a.top && !a.deviation.twice && dim_as_int(a.top, top) && dim_as_int(a.bottom, bottom);
}

/* The fraction 0 does not tell the sign. */
bool fractions_store_as_bytes(Value x, const Fraction *fractions, int count)
{
    int64_t top = 0, bottom = 1;
    for (int i = 0; i < count; i++)
        if (!dtype_is_float(dtype_of(x)) || !as_constant(fractions[i], &top, &bottom) || top == 0)
            return false;
    void *bytes = arena_alloc(node_arena(x->graph), (size_t)count, dtype_size(dtype_of(x)));
    for (int i = 0; i < count && as_constant(fractions[i], &top, &bottom); i++)
        scalar_store(dtype_of(x), bytes, i, (Scalar){.f = (double)top / (double)bottom});
    x->known.bytes = bytes;
    return true;
}

/* The correctly rounded top / bottom. Rounding a quotient of integers never crosses an integer. */
static Fraction reduced(Graph *graph, Dim top, Dim bottom)
{
    int64_t divisor;
    if (!dim_is(bottom, 1) && facts_prove(graph->facts, pred_is(dim_mod(top, bottom), 0))) {
        top = dim_floordiv(top, bottom);
        bottom = dim_const(graph, 1);
    }
    bool exact = dim_as_int(bottom, &divisor) && EXACT_DIVISOR % divisor == 0;
    return (Fraction){facts_simplify(graph->facts, top), bottom, {.inexact = !exact}};
}

/* Floats that are rounded on the way. */

static Dim as_zero(void *unused, Dim symbol)
{
    (void)unused;
    return dim_like(symbol, 0);
}

/* An exact float as steps from a size that is never negative. For (W - 3) / 2, that is W. */
static Deviation first_steps(Graph *graph, Fraction a)
{
    int64_t least = 0, bottom;
    if (a.deviation.inexact || !dim_as_int(a.bottom, &bottom) ||
        (!facts_prove(graph->facts, pred_at_least(a.top, 0)) &&
         !(dim_as_int(dim_substitute(a.top, as_zero, NULL), &least) &&
           facts_prove(graph->facts, pred_at_least(a.top, least)))))
        return (Deviation){0};
    FloatSteps *steps = float_steps_then(graph->context, NULL, (FloatStep){PRIM_ADD, least, 1, F64});
    if (steps && bottom != 1)
        steps = float_steps_then(graph->context, steps, (FloatStep){PRIM_DIV, bottom, 1, F64});
    return (Deviation){.steps = steps, .size = dim_sub(a.top, dim_const(graph, least))};
}

static Fraction stepped(Graph *graph, Fraction a, FloatStep step)
{
    if (!a.top || dim_is_constant(a.top))
        return UNKNOWN;
    Deviation before = a.deviation.steps ? a.deviation : first_steps(graph, a);
    FloatSteps *steps = before.steps ? float_steps_then(graph->context, before.steps, step) : NULL;
    if (!steps)
        return UNKNOWN;
    Line line = float_steps_line(steps);
    return (Fraction){dim_add_int(dim_mul_int(before.size, line.slope), line.offset),
                      dim_const(graph, line.divisor),
                      {.inexact = true, .twice = true, .steps = steps, .size = before.size}};
}

static Fraction negated(Graph *graph, Fraction a)
{
    Fraction result = {dim_neg(a.top), a.bottom, a.deviation};
    if (a.deviation.steps)
        result.deviation.steps =
            float_steps_then(graph->context, a.deviation.steps, (FloatStep){PRIM_MUL, -1, 1, F64});
    return result;
}

/* The step from the constant top / bottom, as a run takes it. A shape often holds one beside its symbols. */
static Fraction stepped_constant(Graph *graph, int64_t top, int64_t bottom, FloatStep step)
{
    double x = (double)top / (double)bottom;
    return simplest_fraction(graph, float_step_apply(step, step.dtype == F32 ? (float)x : x), step.dtype);
}

/* A sum, difference, product or quotient of which one side is a constant. */
static Fraction with_constant(const Node *node, Fraction a, Fraction b)
{
    Graph *graph = node->graph;
    Primitive primitive = node->op->primitive;
    FloatStep step = {primitive == PRIM_SUB ? PRIM_ADD : primitive, .dtype = dtype_of(node->results[0])};
    if (step.primitive != PRIM_ADD && step.primitive != PRIM_MUL && step.primitive != PRIM_DIV)
        return UNKNOWN;
    if (primitive == PRIM_SUB)
        b = negated(graph, b);
    int64_t top, bottom;
    if (as_constant(b, &step.top, &step.bottom))
        return as_constant(a, &top, &bottom) ? stepped_constant(graph, top, bottom, step)
                                             : stepped(graph, a, step);
    return primitive != PRIM_DIV && as_constant(a, &step.top, &step.bottom) ? stepped(graph, b, step)
                                                                            : UNKNOWN;
}

/* The sizes at which the float is known to round to the same integer as its fraction. */
static Pred where_alike(Graph *graph, Fraction a, ToInteger rounding, int64_t least_miss)
{
    if (!a.deviation.inexact || (!a.deviation.twice && rounding == ROUND_DOWN))
        return pred_bool(graph->pool, true);
    int64_t miss = a.deviation.steps ? float_steps_first_miss(graph, a.deviation.steps, rounding) : 0;
    if (miss < least_miss || miss == INT64_MAX)
        return pred_bool(graph->pool, miss == INT64_MAX);
    return pred_lt(a.deviation.size, dim_const(graph, miss));
}

static bool rounds_alike(Graph *graph, Fraction a, ToInteger rounding)
{
    Pred claim = where_alike(graph, a, rounding, 1);
    Dims symbols = a.deviation.size ? dim_symbols(a.deviation.size) : NO_DIMS;
    for (int i = 0; i < symbols.count; i++)
        claim = pred_or(claim, pred_at_least(symbols.items[i], FLOAT_STEPS_HORIZON));
    return claim != pred_bool(graph->pool, false) && facts_prove(graph->facts, claim);
}

Pred fraction_floor_bound(Graph *graph, Fraction a)
{
    enum { LONGEST_SIDE = 1 << 16 };
    if (!a.top || rounds_alike(graph, a, ROUND_DOWN))
        return NULL;
    Pred bound = where_alike(graph, a, ROUND_DOWN, LONGEST_SIDE);
    return facts_decide(graph->facts, bound) == TRUTH_FALSE ? NULL : bound;
}

/* Exact floats. */

static Fraction quotient(Graph *graph, Fraction a, Fraction b)
{
    if (facts_prove(graph->facts, pred_at_least(b.top, 1)))
        return reduced(graph, dim_mul(a.top, b.bottom), dim_mul(a.bottom, b.top));
    if (facts_prove(graph->facts, pred_at_least(dim_neg(b.top), 1)))
        return reduced(graph, dim_neg(dim_mul(a.top, b.bottom)), dim_neg(dim_mul(a.bottom, b.top)));
    return UNKNOWN;
}

/* Ties go to even: t / b rounds to (2t + b) // 4b + (2t + 3b - 1) // 4b. */
static Fraction nearest_integer(Graph *graph, Fraction a)
{
    if (dim_is(a.bottom, 1))
        return a;
    Dim twice = dim_mul_int(a.top, 2), period = dim_mul_int(a.bottom, 4);
    Dim up_to_even = dim_floordiv(dim_add_int(dim_add(twice, dim_mul_int(a.bottom, 3)), -1), period);
    return reduced(graph, dim_add(dim_floordiv(dim_add(twice, a.bottom), period), up_to_even),
                   dim_const(graph, 1));
}

/* Only of a size times itself, as where a list of patches becomes a square again. */
static Fraction square_root(Graph *graph, Fraction a)
{
    Dim left, right;
    if (!dim_is(a.bottom, 1) || dim_split(a.top, &left, &right) != DIM_MUL || left != right)
        return UNKNOWN;
    return reduced(graph, dim_abs(left), a.bottom);
}

/* Of a size by a positive number, both over `bottom`. */
static Fraction size_remainder(Graph *graph, Dim left, Dim right, Dim bottom)
{
    bool has_signs = facts_prove(graph->facts, pred_and(pred_at_least(left, 0), pred_at_least(right, 1)));
    return has_signs ? reduced(graph, dim_mod(left, right), bottom) : UNKNOWN;
}

static Fraction apply_exactly(const Node *node, Fraction a, Fraction b)
{
    Graph *graph = node->graph;
    bool alike = a.bottom == b.bottom;
    Dim left = alike ? a.top : dim_mul(a.top, b.bottom), right = alike ? b.top : dim_mul(b.top, a.bottom);
    Dim bottom = alike ? a.bottom : dim_mul(a.bottom, b.bottom);
    switch (node->op->primitive) {
    case PRIM_ABS: return reduced(graph, dim_abs(a.top), a.bottom);
    case PRIM_SUM:
    case PRIM_ADD: return reduced(graph, dim_add(left, right), bottom);
    case PRIM_SUB: return reduced(graph, dim_sub(left, right), bottom);
    case PRIM_REDUCE_MAX:
    case PRIM_MAXIMUM: return reduced(graph, dim_max(left, right), bottom);
    case PRIM_REDUCE_MIN:
    case PRIM_MINIMUM: return reduced(graph, dim_min(left, right), bottom);
    case PRIM_PROD:
    case PRIM_MUL: return reduced(graph, dim_mul(a.top, b.top), dim_mul(a.bottom, b.bottom));
    case PRIM_DIV: return quotient(graph, a, b);
    case PRIM_REM: return size_remainder(graph, left, right, bottom);
    case PRIM_SQRT: return square_root(graph, a);
    case PRIM_POW: return dim_is(b.top, 1) && dim_is(b.bottom, 2) ? square_root(graph, a) : UNKNOWN;
    default: return UNKNOWN;
    }
}

static Fraction apply(const Node *node, Fraction a, Fraction b)
{
    Graph *graph = node->graph;
    Primitive primitive = node->op->primitive;
    DType dtype = dtype_of(node->results[0]);
    if (primitive == PRIM_CAST && a.deviation.inexact && dtype != dtype_of(node->operands[0]))
        return stepped(graph, a, (FloatStep){PRIM_MUL, 1, 1, dtype});
    if (primitive == PRIM_CAST)
        return a;
    if (primitive == PRIM_NEG)
        return negated(graph, a);
    if (primitive == PRIM_FLOOR)
        return rounds_alike(graph, a, ROUND_DOWN)
                   ? reduced(graph, dim_floordiv(a.top, a.bottom), dim_const(graph, 1))
                   : UNKNOWN;
    if (primitive == PRIM_ROUND)
        return rounds_alike(graph, a, ROUND_TO_NEAREST) ? nearest_integer(graph, a) : UNKNOWN;
    if (a.deviation.inexact || b.deviation.inexact)
        return with_constant(node, a, b);
    Fraction result = apply_exactly(node, a, b);
    if (result.top && result.deviation.inexact) {
        Deviation traced = with_constant(node, a, b).deviation;
        result.deviation = (Deviation){.inexact = true, .steps = traced.steps, .size = traced.size};
    }
    return result;
}

/* A size is taken to stay among the integers that the type holds, unless it leaves them even where each
 * symbol is 1, as N + 1e9 does in f32. */
Fraction fraction_apply(const Node *node, Fraction a, Fraction b)
{
    DType dtype = dtype_of(node->results[0]);
    Fraction result = dtype == F32 || dtype == F64 ? apply(node, a, b) : UNKNOWN;
    int64_t largest = INT64_C(1) << (dtype == F32 ? FLT_MANT_DIG : DBL_MANT_DIG);
    if (result.deviation.twice)
        return result;
    return result.top && dim_fits_at(result.top, 1, -largest, largest) ? result : UNKNOWN;
}

Dim fraction_truncate(Graph *graph, Fraction a)
{
    Dim zero = dim_const(graph, 0);
    if (!rounds_alike(graph, a, ROUND_DOWN))
        return NULL;
    if (facts_prove(graph->facts, pred_at_least(a.top, 0)))
        return dim_floordiv(a.top, a.bottom);
    if (!rounds_alike(graph, negated(graph, a), ROUND_DOWN))
        return NULL;
    if (dim_is(a.bottom, 1))
        return a.top;
    return dim_sub(dim_floordiv(dim_max(a.top, zero), a.bottom),
                   dim_floordiv(dim_max(dim_neg(a.top), zero), a.bottom));
}
