/* The normal forms of floor division, min, max and broadcast. */
#include "symshape/expr/conditional.h"
#include "symshape/expr/poly.h"

/* Operands are compared in pairs only while there are few of them. */
enum { FEW_OPERANDS = 8 };

static Dim divide_by_positive(Dim a, Num divisor);

/* (a // d + r) // c == (a + d*r) // (d*c), and -(a // d) == (d - 1 - a) // d. NULL if neither fits. */
static Dim merge_divisions(Dim a, Num divisor)
{
    int at = poly_lone_division(a);
    if (at < 0)
        return NULL;
    Dim inner = a->terms[at].monomial->operands.items[0];
    Dim inner_divisor = a->terms[at].monomial->operands.items[1];
    if (num_is(a->terms[at].coefficient, -1))
        inner = dim_sub(dim_add_int(inner_divisor, -1), inner);
    return divide_by_positive(dim_add(inner, dim_mul(inner_divisor, poly_without_term(a, at))),
                              num_mul(a->pool->arena, divisor, inner_divisor->constant));
}

/* In the normal form, the numerator has a positive leading coefficient, coefficients below the divisor
 * with no factor in common with it, and a constant in [0, divisor). */
static Dim divide_by_positive(Dim a, Num divisor)
{
    Arena *arena = a->pool->arena;
    if (!a->term_count)
        return dim_constant(a->pool, num_floordiv(arena, a->constant, divisor));
    Num common = num_gcd(arena, poly_content(a), divisor);
    a = poly_divide_terms(a, common);
    divisor = num_floordiv(arena, divisor, common);
    if (num_is(divisor, 1))
        return a;
    Dim merged = merge_divisions(a, divisor);
    if (merged)
        return merged;
    Dim b = dim_constant(a->pool, divisor);
    Dim remainder;
    Dim whole = poly_divide(a, b, &remainder);
    if (remainder != a)
        return dim_add(whole, divide_by_positive(remainder, divisor));
    if (poly_leads_negative(a))
        return dim_neg(divide_by_positive(dim_sub(dim_add_int(b, -1), a), divisor));
    Interval interval = interval_floordiv(a->interval, b->interval);
    return interval.low == interval.high ? dim_wide(a->pool, interval.low)
                                         : intern_atom(NODE_DIV, DIMS(a, b));
}

/* Cancels only a sign and a constant factor, which is right even where b is 0. */
static Dim divide_by_dim(Dim a, Dim b)
{
    if (dim_is(a, 0))
        return a;
    Arena *arena = a->pool->arena;
    Num common = num_gcd(arena, num_gcd(arena, poly_content(a), a->constant),
                         num_gcd(arena, poly_content(b), b->constant));
    if (poly_leads_negative(b))
        common = num_neg(arena, common);
    a = poly_divide_terms(a, common);
    b = poly_divide_terms(b, common);
    Interval interval = interval_floordiv(a->interval, b->interval);
    return interval.low == interval.high ? dim_wide(a->pool, interval.low)
                                         : intern_atom(NODE_DIV, DIMS(a, b));
}

/* Cancels the factors of b that a has too. */
static void cancel_factors(Dim *a, Dim *b)
{
    for (Dim rest = *b; rest->term_count;) {
        Dim factor = poly_find_factor(rest);
        if (!factor)
            factor = poly_divide_terms(rest, num_gcd(rest->pool->arena, poly_content(rest), rest->constant));
        rest = poly_divide_exactly(rest, factor);
        Dim top = poly_divide_exactly(*a, factor);
        Dim bottom = top ? poly_divide_exactly(*b, factor) : NULL;
        if (bottom) {
            *a = top;
            *b = bottom;
        }
        if (!rest)
            return;
    }
}

Dim dim_floordiv_nonzero(Dim a, Dim b)
{
    cancel_factors(&a, &b);
    if (!b->term_count)
        return dim_floordiv(a, b);
    Dim remainder;
    Dim whole = poly_divide(a, b, &remainder);
    if (remainder->term_count > a->term_count)
        return divide_by_dim(a, b);
    return dim_add(whole, divide_by_dim(remainder, b));
}

Dim dim_floordiv(Dim a, Dim b)
{
    Arena *arena = a->pool->arena;
    if (b->term_count)
        return interval_contains(b->interval, 0) ? divide_by_dim(a, b) : dim_floordiv_nonzero(a, b);
    if (num_is(b->constant, 0))
        fail(arena->env, "a dim is divided by 0");
    if (num_sign(b->constant) < 0)
        return divide_by_positive(dim_neg(a), num_neg(arena, b->constant));
    return divide_by_positive(a, b->constant);
}

Dim dim_ceildiv(Dim a, Dim b)
{
    return dim_neg(dim_floordiv(dim_neg(a), b));
}

Dim dim_mod(Dim a, Dim b)
{
    return dim_sub(a, dim_mul(b, dim_floordiv(a, b)));
}

/* min(a, k * min(b, c) + r) == min(a, k*b + r, k*c + r) for k > 0, and likewise a max for k < 0. */
static void add_flattened_operand(DimVec *operands, NodeKind kind, Dim dim)
{
    int at = poly_only_term(dim, is_choice);
    Term term = at < 0 ? (Term){0} : dim->terms[at];
    bool splices = at >= 0 && term.monomial->kind != NODE_BROADCAST &&
                   (term.monomial->kind == kind) == (num_sign(term.coefficient) > 0) && dim->term_count == 1;
    if (!splices) {
        PUSH(dim->pool->arena, operands, dim);
        return;
    }
    Dim rest = poly_without_term(dim, at);
    for (int i = 0; i < term.monomial->operands.count; i++)
        add_flattened_operand(operands, kind,
                              dim_add(rest, poly_scale(term.monomial->operands.items[i], term.coefficient)));
}

/* Whether the operand a can be dropped from a min or a max that also has b. */
static bool makes_redundant(NodeKind kind, Dim b, Dim a)
{
    NodeKind dual = kind == NODE_MIN ? NODE_MAX : NODE_MIN;
    if (a->kind == dual && dims_find(a->operands, b) >= 0)
        return true;
    return (kind == NODE_MIN ? dim_sub(a, b) : dim_sub(b, a))->interval.low >= 0;
}

/* min(max(a, c), b) == max(min(a, b), c) for a constant c <= b. In this form, clamps of clamps merge. */
static Dim normalise_clamp(Dim *items, int count)
{
    for (int i = 0; i < count && count <= FEW_OPERANDS; i++) {
        Dims inner = items[i]->operands;
        bool is_clamp = items[i]->kind == NODE_MAX && inner.count == 2 && !inner.items[1]->term_count;
        for (int j = 0; j < count && is_clamp; j++)
            is_clamp = items[j]->interval.low >= inner.items[1]->interval.high;
        if (is_clamp) {
            items[i] = inner.items[0];
            return dim_max(dim_choice(NODE_MIN, (Dims){items, count}), inner.items[1]);
        }
    }
    return intern_atom(NODE_MIN, (Dims){items, count});
}

static Dim min_or_max(NodeKind kind, Dims given)
{
    Dim buffer[FEW_OPERANDS];
    DimVec operands = {buffer, 0, FEW_OPERANDS};
    for (int i = 0; i < given.count; i++)
        add_flattened_operand(&operands, kind, given.items[i]);
    Dim *items = operands.items;
    int count = dims_sort_unique(items, operands.count);
    for (int i = count - 1; i >= 0 && count <= 2 * FEW_OPERANDS; i--) {
        bool redundant = false;
        for (int j = 0; j < count && !redundant; j++)
            redundant = j != i && makes_redundant(kind, items[j], items[i]);
        count -= redundant;
        for (int j = i; redundant && j < count; j++)
            items[j] = items[j + 1];
    }
    if (count == 1)
        return items[0];
    return kind == NODE_MIN ? normalise_clamp(items, count) : intern_atom(kind, (Dims){items, count});
}

/* A broadcast equals its first operand that is not 1. So ones and repeats drop out, and so does everything
 * after an operand that is never 1. */
static Dim broadcast(Dims given)
{
    Dim buffer[FEW_OPERANDS];
    DimVec kept = {buffer, 0, FEW_OPERANDS};
    DimPool *pool = given.items[0]->pool;
    bool may_be_one = true;
    for (int i = 0; i < given.count; i++) {
        Dims parts =
            given.items[i]->kind == NODE_BROADCAST ? given.items[i]->operands : (Dims){&given.items[i], 1};
        Dims earlier = {kept.items, kept.count};
        for (int j = 0; j < parts.count && may_be_one; j++) {
            Dim part = parts.items[j];
            if (dim_is(part, 1) || dims_find(earlier, part) >= 0)
                continue;
            PUSH(pool->arena, &kept, part);
            may_be_one =
                interval_contains(part->interval, 1) &&
                (!part->term_count || num_divides(poly_content(part), dim_add_int(part, -1)->constant));
        }
    }
    if (kept.count < 2)
        return kept.count ? kept.items[0] : dim_int(pool, 1);
    return intern_atom(NODE_BROADCAST, (Dims){kept.items, kept.count});
}

Dim dim_choice(NodeKind kind, Dims operands)
{
    return kind == NODE_BROADCAST ? broadcast(operands) : min_or_max(kind, operands);
}

Dim dim_apply(NodeKind kind, Dims operands)
{
    if (kind != NODE_DIV)
        return dim_choice(kind, operands);
    return dim_is(operands.items[1], 0) ? operands.items[1]
                                        : dim_floordiv(operands.items[0], operands.items[1]);
}

Dim atom_map(DimPool *pool, Dim atom, DimMap map, void *user)
{
    if (atom->condition)
        return conditional_map(pool, atom, map, user);
    Dim buffer[INLINE_OPERANDS];
    Dims operands = {map_operands(pool->arena, atom, map, user, buffer), atom->operands.count};
    for (int i = 0; i < operands.count; i++)
        if (operands.items[i] != atom->operands.items[i])
            return dim_apply(atom->kind, operands);
    return atom;
}

Dim dim_min(Dim a, Dim b)
{
    return a == b ? a : min_or_max(NODE_MIN, DIMS(a, b));
}

Dim dim_max(Dim a, Dim b)
{
    return a == b ? a : min_or_max(NODE_MAX, DIMS(a, b));
}

Dim dim_broadcast(Dim a, Dim b)
{
    return a == b ? a : broadcast(DIMS(a, b));
}

Dim dim_least(Dims dims)
{
    return dim_choice(NODE_MIN, dims);
}

Dim dim_greatest(Dims dims)
{
    return dim_choice(NODE_MAX, dims);
}

Dim dim_broadcast_all(Dims dims)
{
    return dim_choice(NODE_BROADCAST, dims);
}
