#include "symshape/solved/series.h"

#include "symshape/expr/poly.h"
#include "symshape/expr/turns.h"
#include "symshape/facts/record.h"

enum { MOST_SPLITS = 3, LONGEST_PERIOD = 8, HIGHEST_DEGREE = 8 };

/* Newton's series: the sum of f(i) over i < n is the sum over k of Δᵏf(0) * C(n, k + 1). */
static Dim sum_polynomial(Dim term, Dim index, Dim count)
{
    Dim sum = dim_like(term, 0), falling = count;
    int64_t factorial = 1;
    for (int k = 0; !dim_is(term, 0); k++) {
        if (k > HIGHEST_DEGREE)
            return NULL;
        sum = dim_add(sum,
                      dim_floordiv_int(dim_mul(dim_at(term, index, dim_like(term, 0)), falling), factorial));
        term = dim_sub(dim_at(term, index, dim_add_int(index, 1)), term);
        falling = dim_mul(falling, dim_add_int(count, -k - 1));
        factorial *= k + 2;
    }
    return sum;
}

static Dim sum_of(Dim term, Dim index, Dim count, int splits);

/* With i = period*j + r, a division by the period is linear in j. */
static Dim sum_by_remainders(Dim term, Dim index, Dim count, int64_t period, int splits)
{
    Dim sum = dim_like(term, 0);
    for (int64_t r = 0; r < period && sum; r++) {
        Dim part = sum_of(dim_at(term, index, dim_add_int(dim_mul_int(index, period), r)), index,
                          dim_floordiv_int(dim_add_int(count, period - 1 - r), period), splits);
        sum = part ? dim_add(sum, part) : NULL;
    }
    return sum;
}

/* The atom is `early` while `holds`, and `late` from then on. */
static Dim sum_in_two_ranges(Dim term, Dim index, Dim count, Dim atom, Pred holds, int splits)
{
    Dim early = atom->operands.items[0], late = atom->operands.items[1], last;
    if (!pred_bounds_above(holds, index, &last)) {
        if (!pred_bounds_above(pred_not(holds), index, &last))
            return NULL;
        early = late;
        late = atom->operands.items[0];
    }
    Dim early_count = dim_min(dim_max(dim_add_int(last, 1), dim_like(last, 0)), count);
    early = poly_with_atom(term, atom, early);
    late = poly_with_atom(term, atom, late);
    Dim before = sum_of(early, index, early_count, splits);
    Dim after =
        sum_of(dim_at(late, index, dim_add(index, early_count)), index, dim_sub(count, early_count), splits);
    return before && after ? dim_add(before, after) : NULL;
}

static Dim sum_of(Dim term, Dim index, Dim count, int splits)
{
    Dim atom = poly_atom_around(term, index);
    int64_t period;
    if (!atom)
        return sum_polynomial(term, index, count);
    if (!splits || atom->operands.count != 2)
        return NULL;
    Dim a = atom->operands.items[0], b = atom->operands.items[1];
    if (!is_constant_division(atom) || !dim_as_int(b, &period))
        period = dim_period_in(atom, index);
    if (period && period <= LONGEST_PERIOD)
        return sum_by_remainders(term, index, count, period, splits - 1);
    Pred takes_first = atom->kind == NODE_MIN   ? pred_le(a, b)
                       : atom->kind == NODE_MAX ? pred_ge(a, b)
                                                : atom->condition;
    return takes_first ? sum_in_two_ranges(term, index, count, atom, takes_first, splits - 1) : NULL;
}

/* Knowing that i < t turns the length of a slice, min(i + 1, t) - min(i, t), into 1. */
static Dim simplified_in_range(Facts *facts, Dim term, Dim index, Dim count)
{
    ScratchFacts scratch;
    Facts *in_range = scratch_facts_begin(&scratch, facts);
    facts_suppose(in_range, pred_lt(index, count));
    Dim simpler = in_range->prover.contradictory ? dim_like(term, 0) : facts_simplify(in_range, term);
    scratch_facts_end(&scratch);
    return simpler;
}

/* A loop over chunks has a last one that may be shorter: min(3*i + 3, n) - 3*i is 3 for all the others. */
static Dim sum_with_odd_last(Facts *facts, Dim term, Dim index, Dim count)
{
    Dim last = dim_add_int(count, -1), usual = simplified_in_range(facts, term, index, last);
    Dim others = poly_atom_around(usual, index) ? NULL : sum_polynomial(usual, index, last);
    if (!others)
        return NULL;
    Dim sum = dim_add(others, dim_at(term, index, last)), none = dim_like(sum, 0);
    return facts_prove(facts, pred_or(pred_at_least(count, 1), pred_eq(sum, none)))
               ? sum
               : dim_select(pred_at_least(count, 1), sum, none);
}

Dim facts_sum_over(Facts *facts, Dim term, Dim index, Dim count)
{
    if (poly_atom_around(term, index))
        term = simplified_in_range(facts, term, index, count);
    Dim sum = poly_atom_around(term, index) ? sum_with_odd_last(facts, term, index, count) : NULL;
    sum = sum ? sum : sum_of(term, index, count, MOST_SPLITS);
    return sum ? facts_simplify(facts, sum) : NULL;
}
