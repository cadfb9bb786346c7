#include "symshape/expr/conditional.h"

bool dim_has_conditional(Dim dim)
{
    return dim->has_conditional;
}

bool pred_has_conditional(Pred pred)
{
    return pred->has_conditional;
}

Pred dim_first_condition(Dim dim)
{
    if (!dim->has_conditional)
        return NULL;
    if (dim->condition)
        return dim->condition->has_conditional ? pred_first_condition(dim->condition) : dim->condition;
    Pred found = NULL;
    for (int i = 0; !found; i++)
        found = dim_first_condition(dim->kind == NODE_SUM ? dim->terms[i].monomial : dim->operands.items[i]);
    return found;
}

Pred pred_first_condition(Pred pred)
{
    Pred found = pred->dim ? dim_first_condition(pred->dim) : NULL;
    for (int i = 0; i < pred->parts.count && !found; i++)
        found = pred_first_condition(pred->parts.items[i]);
    return found;
}

Dim conditional_map(DimPool *pool, Dim conditional, DimMap map, void *user)
{
    const Dim *cases = conditional->operands.items;
    Pred condition = pred_map_dims(pool, conditional->condition, map, user);
    if (!condition->symbols.count)
        return map(user, cases[pred_is_false(condition)]);
    Dim a = map(user, cases[0]), b = map(user, cases[1]);
    bool same = condition == conditional->condition && a == cases[0] && b == cases[1];
    return same ? conditional : dim_select(condition, a, b);
}

/* Whether the normal form alone shows that `claim` follows: n >= 5 gives n >= 3. */
static bool plainly_implies(Pred known, Pred claim)
{
    return known == claim || pred_and(known, claim) == known;
}

static Dim sum_in_case(void *known, Dim dim);

static Dim atom_in_case(void *user, Dim atom)
{
    Pred known = *(const Pred *)user;
    if (!atom->has_conditional)
        return atom;
    for (int i = 0; atom->condition && i < 2; i++)
        if (plainly_implies(known, pred_choice_takes(atom, i)))
            return sum_in_case(user, atom->operands.items[i]);
    return atom_map(atom->pool, atom, sum_in_case, user);
}

/* The conditionals that are left may merge into one that is decided too. */
static Dim sum_in_case(void *known, Dim dim)
{
    Dim decided = dim->has_conditional ? poly_map_atoms(dim->pool, dim, atom_in_case, known) : dim;
    return decided->size < dim->size ? sum_in_case(known, decided) : decided;
}

Dim dim_in_case(Dim dim, Pred known)
{
    return sum_in_case((void *)&known, dim);
}

Pred pred_in_case(Pred pred, Pred known)
{
    return pred_map_dims(pred->pool, pred, sum_in_case, (void *)&known);
}

/* Of a condition and its negation, the normal form keeps the one that comes first in this list: n == 1,
 * n >= 5, an AND, anything else. */
static int polarity_rank(Pred condition)
{
    if (condition->kind == PRED_EQ)
        return 0;
    if (condition->kind == PRED_GE && !poly_leads_negative(condition->dim))
        return 1;
    return condition->kind == PRED_AND ? 2 : 3;
}

/* `(x if q else other) if p else other` is `x if p and q else other`. NULL unless `inner` is such. */
static Dim merge_nested(Pred p, Dim inner, Dim other)
{
    int at = inner->condition ? dims_find(inner->operands, other) : -1;
    if (at < 0)
        return NULL;
    return dim_select(pred_and(p, pred_choice_takes(inner, 1 - at)), inner->operands.items[1 - at], other);
}

Dim dim_select(Pred condition, Dim a, Dim b)
{
    if (!condition->symbols.count)
        return pred_is_true(condition) ? a : b;
    Pred negation = pred_not(condition);
    if (!negation->symbols.count || polarity_rank(negation) < polarity_rank(condition))
        return dim_select(negation, b, a);
    a = dim_in_case(a, condition);
    b = dim_in_case(b, negation);
    if (a == b)
        return a;
    Dim merged = merge_nested(condition, a, b);
    merged = merged ? merged : merge_nested(negation, b, a);
    return merged ? merged : intern_conditional(condition, a, b);
}

/* In general it is two clauses, which become separate facts: `not condition or a`, and `condition or b`. */
Pred pred_select(Pred condition, Pred a, Pred b)
{
    if (a == b)
        return a;
    if (pred_is_false(a) || pred_is_false(b))
        return pred_is_false(b) ? pred_and(condition, a) : pred_and(pred_not(condition), b);
    return pred_and(pred_or(pred_not(condition), a), pred_or(condition, b));
}

/* 1 where the dim is not 0, else 0. */
static Dim nonzero_indicator(Dim dim)
{
    return dim_min(dim_abs(dim), dim_like(dim, 1));
}

static Dim with_safe_divisors(void *unused, Dim dim);

/* a // 0 is 0, which is 0 // 1. A conditional inside is left for when it is split itself. */
static Dim with_safe_divisor(void *unused, Dim atom)
{
    if (!atom->divisor_depth || atom->condition)
        return atom;
    Dim buffer[INLINE_OPERANDS];
    Dim *operands = map_operands(atom->pool->arena, atom, with_safe_divisors, unused, buffer);
    if (atom->kind == NODE_DIV && interval_contains(operands[1]->interval, 0)) {
        Dim divisor = operands[1], one = dim_like(atom, 1), nonzero = nonzero_indicator(divisor);
        operands[0] = dim_mul(operands[0], nonzero);
        operands[1] =
            divisor->interval.low == 0 ? dim_max(divisor, one) : dim_add(divisor, dim_sub(one, nonzero));
    }
    return dim_apply(atom->kind, (Dims){operands, atom->operands.count});
}

static Dim with_safe_divisors(void *unused, Dim dim)
{
    return poly_map_atoms(dim->pool, dim, with_safe_divisor, unused);
}

/* 1 where the predicate holds, else 0. */
static Dim indicator(Pred pred)
{
    Dim one = dim_int(pred->pool, 1);
    if (pred->dim) {
        Dim dim = with_safe_divisors(NULL, pred->dim);
        if (pred->kind == PRED_GE)
            return dim_min(dim_max(dim_add(dim, one), dim_like(one, 0)), one);
        return pred->kind == PRED_NE ? nonzero_indicator(dim) : dim_sub(one, nonzero_indicator(dim));
    }
    Dim all = indicator(pred->parts.items[0]);
    for (int i = 1; i < pred->parts.count; i++)
        all = (pred->kind == PRED_AND ? dim_min : dim_max)(all, indicator(pred->parts.items[i]));
    return all;
}

/* b + indicator * (a - b) */
void conditional_as_sum(Dim conditional, Dim *left, Dim *right)
{
    Dim a = with_safe_divisors(NULL, conditional->operands.items[0]);
    *left = with_safe_divisors(NULL, conditional->operands.items[1]);
    *right = dim_mul(indicator(conditional->condition), dim_sub(a, *left));
}
