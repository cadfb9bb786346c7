/* A float is exact while it is an integer over a small power of two (and, in f32, below 2^24). One product or
 * quotient of exact floats may be rounded; it can then only be negated, moved, or rounded to an integer. */
#include "ir/known/fraction.h"

#include "ir/building.h"
#include "ir/lists.h"

#include <float.h>
#include <math.h>

enum { EXACT_DIVISOR = 1024, LARGEST_DIVISOR = 4096, SIZES_TRIED = 1 << 16 };

static const Fraction UNKNOWN = {0};

/* The fraction with the smallest divisor that rounds to `number`. */
static Fraction simplest_fraction(Graph *graph, double number, DType dtype)
{
    if (!(fabs(number) < 0x1p40))
        return UNKNOWN;
    for (int bottom = 1; bottom <= LARGEST_DIVISOR; bottom++) {
        double top = nearbyint(number * bottom), quotient = top / bottom;
        if ((dtype == F64 ? quotient : (float)quotient) != number)
            continue;
        bool inexact = EXACT_DIVISOR % bottom != 0 || quotient != number;
        return (Fraction){dim_const(graph, (int64_t)top), dim_const(graph, bottom), {.inexact = inexact}};
    }
    return UNKNOWN;
}

Fraction fraction_at(Value x, int64_t index)
{
    const Known *known = &x->known;
    if (known->elements)
        return (Fraction){known->elements[index],
                          known->divisors ? known->divisors[index] : dim_const(x->graph, 1),
                          known->deviation};
    if (!known->bytes || (dtype_of(x) != F32 && dtype_of(x) != F64))
        return UNKNOWN;
    return simplest_fraction(x->graph, scalar_load(dtype_of(x), known->bytes, known->filled ? 0 : index).f,
                             dtype_of(x));
}

static Deviation worse(Deviation a, Deviation b)
{
    return (Deviation){a.inexact || b.inexact, a.twice || b.twice, a.floor_differs || b.floor_differs,
                       a.ceil_differs || b.ceil_differs};
}

void fractions_store(Value x, const Fraction *fractions, int count)
{
    Arena *arena = node_arena(x->graph);
    bool any = false;
    for (int i = 0; i < count; i++)
        any |= fractions[i].top != NULL;
    if (!any)
        return;
    Dim *tops = NEW_ARRAY(arena, Dim, count);
    Dim *bottoms = dtype_is_float(dtype_of(x)) ? NEW_ARRAY(arena, Dim, count) : NULL;
    for (int i = 0; i < count; i++) {
        tops[i] = fractions[i].top;
        if (bottoms)
            bottoms[i] = fractions[i].bottom;
        x->known.deviation = worse(x->known.deviation, fractions[i].deviation);
    }
    x->known.elements = tops;
    x->known.divisors = bottoms;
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

static Fraction negated(Fraction a)
{
    Fraction result = {dim_neg(a.top), a.bottom, a.deviation};
    result.deviation.floor_differs = a.deviation.ceil_differs;
    result.deviation.ceil_differs = a.deviation.floor_differs;
    return result;
}

/* size * factor or size / factor, where the factor is a constant such as 0.7 that its type cannot hold.
 * Whether the result rounds like the fraction depends on the factor's last bit, so it is tried out. */
static Fraction scaled_inexactly(const Node *node, Fraction size, Fraction factor, bool divide)
{
    Graph *graph = node->graph;
    bool single = dtype_of(node->results[0]) == F32;
    int64_t top, bottom;
    if (size.deviation.inexact || !dim_is(size.bottom, 1) || !dim_as_int(factor.top, &top) ||
        !dim_as_int(factor.bottom, &bottom) || top < 1 || top > INT32_MAX || factor.deviation.twice ||
        !facts_prove(graph->facts, pred_at_least(size.top, 0)))
        return UNKNOWN;
    double number = single ? (float)((double)top / (double)bottom) : (double)top / (double)bottom;
    int64_t times = divide ? bottom : top, over = divide ? top : bottom;
    Fraction result = {
        dim_mul_int(size.top, times), dim_const(graph, over), {.inexact = true, .twice = true}};
    for (int64_t n = 0; n <= SIZES_TRIED; n++) {
        double actual = divide ? (double)n / number : (double)n * number;
        actual = single ? (float)actual : actual;
        result.deviation.floor_differs |= (int64_t)floor(actual) != n * times / over;
        result.deviation.ceil_differs |= (int64_t)ceil(actual) != (n * times + over - 1) / over;
    }
    return result;
}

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

static Fraction apply_exactly(const Node *node, Fraction a, Fraction b)
{
    Graph *graph = node->graph;
    bool alike = a.bottom == b.bottom;
    Dim left = alike ? a.top : dim_mul(a.top, b.bottom), right = alike ? b.top : dim_mul(b.top, a.bottom);
    Dim bottom = alike ? a.bottom : dim_mul(a.bottom, b.bottom);
    switch (node->op->primitive) {
    case PRIM_ABS: return reduced(graph, dim_abs(a.top), a.bottom);
    case PRIM_ADD: return reduced(graph, dim_add(left, right), bottom);
    case PRIM_SUB: return reduced(graph, dim_sub(left, right), bottom);
    case PRIM_MAXIMUM: return reduced(graph, dim_max(left, right), bottom);
    case PRIM_MINIMUM: return reduced(graph, dim_min(left, right), bottom);
    case PRIM_MUL: return reduced(graph, dim_mul(a.top, b.top), dim_mul(a.bottom, b.bottom));
    case PRIM_DIV: return quotient(graph, a, b);
    case PRIM_ROUND: return nearest_integer(graph, a);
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
    if (primitive == PRIM_CAST)
        return a.deviation.inexact && dtype != dtype_of(node->operands[0]) ? UNKNOWN : a;
    if (primitive == PRIM_NEG)
        return negated(a);
    if (primitive == PRIM_FLOOR)
        return a.deviation.floor_differs ? UNKNOWN
                                         : reduced(graph, dim_floordiv(a.top, a.bottom), dim_const(graph, 1));
    if (!a.deviation.inexact && !b.deviation.inexact)
        return apply_exactly(node, a, b);
    if (primitive == PRIM_MUL && a.deviation.inexact)
        return scaled_inexactly(node, b, a, false);
    if (primitive == PRIM_MUL || primitive == PRIM_DIV)
        return scaled_inexactly(node, a, b, primitive == PRIM_DIV);
    return UNKNOWN;
}

/* A size is taken to stay among the integers that the type holds, unless it leaves them even where each
 * symbol is 1, as N + 1e9 does in f32. */
Fraction fraction_apply(const Node *node, Fraction a, Fraction b)
{
    DType dtype = dtype_of(node->results[0]);
    Fraction result = dtype == F32 || dtype == F64 ? apply(node, a, b) : UNKNOWN;
    int64_t largest = INT64_C(1) << (dtype == F32 ? FLT_MANT_DIG : DBL_MANT_DIG);
    return result.top && dim_fits_at(result.top, 1, -largest, largest) ? result : UNKNOWN;
}

Dim fraction_truncate(Graph *graph, Fraction a)
{
    Dim zero = dim_const(graph, 0);
    if (facts_prove(graph->facts, pred_at_least(a.top, 0)))
        return a.deviation.floor_differs ? NULL : dim_floordiv(a.top, a.bottom);
    if (a.deviation.floor_differs || a.deviation.ceil_differs)
        return NULL;
    if (dim_is(a.bottom, 1))
        return a.top;
    return dim_sub(dim_floordiv(dim_max(a.top, zero), a.bottom),
                   dim_floordiv(dim_max(dim_neg(a.top), zero), a.bottom));
}
