#include "symshape/prover/cases.h"

#include "symshape/expr/conditional.h"
#include "symshape/prover/simplify.h"
#include "symshape/prover/supposition.h"

enum { LARGEST_CASE_SPLIT = 256, MOST_MINMAX_SPLITS = 256 };

static Dim simplest_dim_in_case(Prover *prover, Dim dim, Pred known)
{
    Supposition supposition;
    supposition_begin(&supposition, prover, known);
    dim = prover_simplify_dim(prover, dim_in_case(dim, known));
    supposition_end(&supposition);
    return dim;
}

/* Whether `candidate` can stand for `dim`. It must not divide by 0 where a condition kept `dim` from it. */
static bool can_replace(Prover *prover, Dim candidate, Dim dim)
{
    return candidate->size < dim->size && refutes(prover, pred_not(dim_divisors_nonzero(candidate))) &&
           refutes(prover, pred_ne(candidate, dim));
}

/* The terms that both have. */
static Dim common_terms(Dim a, Dim b)
{
    Sum sum;
    sum_begin(&sum, a->pool);
    for (int i = 0; i < a->term_count; i++)
        for (int j = 0; j < b->term_count; j++)
            if (a->terms[i].monomial == b->terms[j].monomial &&
                num_compare(a->terms[i].coefficient, b->terms[j].coefficient) == 0)
                sum_add(&sum, a->terms[i].coefficient, a->terms[i].monomial);
    return sum_finish(&sum);
}

/* The dim as one conditional on `condition`, or as something shorter that is made of its two cases. */
static Dim split_on(Prover *prover, Dim dim, Pred condition)
{
    Pred negation = pred_not(condition);
    Dim a = simplest_dim_in_case(prover, dim, condition), b = simplest_dim_in_case(prover, dim, negation);
    Dim common = common_terms(a, b);
    Pred plain = prover_simplify_pred(prover, condition);
    plain = plain->size <= condition->size ? plain : condition;
    Dim best = dim_add(common, dim_select(plain, dim_sub(a, common), dim_sub(b, common)));
    Dim candidates[] = {a,
                        b,
                        dim_in_case(dim, condition),
                        dim_in_case(dim, negation),
                        dim_min(a, b),
                        dim_max(a, b),
                        dim_broadcast(b, a)};
    for (int i = 0; i < COUNT(candidates); i++)
        if (can_replace(prover, candidates[i], best))
            best = candidates[i];
    return best;
}

static Dim simplify_atoms(void *prover, Dim dim);

static Dim simplify_atom(void *prover, Dim atom)
{
    if (!atom->has_conditional)
        return atom;
    if (atom->condition)
        return smaller(split_on(prover, atom, atom->condition), atom);
    return atom_map(atom->pool, atom, simplify_atoms, prover);
}

static Dim simplify_atoms(void *prover, Dim dim)
{
    return poly_map_atoms(dim->pool, dim, simplify_atom, prover);
}

/* Below the first split, only whole dims are split, which keeps the work in proportion to the cases. */
Dim simplify_dim_by_cases(Prover *prover, Dim dim)
{
    if (dim->size > LARGEST_CASE_SPLIT || !may_suppose(prover))
        return dim;
    if (dim->condition || !prover->open_suppositions) {
        Dim simpler = simplify_atoms(prover, dim);
        if (dim->condition || !simpler->has_conditional)
            return simpler;
        dim = simpler;
    }
    return smaller(split_on(prover, dim, dim_first_condition(dim)), dim);
}

static Pred simplest_pred_in_case(Prover *prover, Pred pred, Pred known)
{
    Supposition supposition;
    supposition_begin(&supposition, prover, known);
    pred = prover_simplify_pred(prover, pred_in_case(pred, known));
    supposition_end(&supposition);
    return pred;
}

Pred comparison_by_cases(Prover *prover, Pred comparison)
{
    if (comparison->size > LARGEST_CASE_SPLIT || !may_suppose(prover))
        return NULL;
    Pred condition = pred_first_condition(comparison);
    Pred a = simplest_pred_in_case(prover, comparison, condition);
    Pred b = simplest_pred_in_case(prover, comparison, pred_not(condition));
    Pred cases = pred_select(prover_simplify_pred(prover, condition), a, b);
    return cases->size <= 2 * comparison->size + 2 ? cases : NULL;
}

typedef struct MinmaxSplit {
    Prover *prover;
    Pred pred;
    int splits_left;
} MinmaxSplit;

/* Intervals alone miss that an absolute value, max(d, -d), is not negative. */
static bool is_nonnegative(Prover *prover, Dim dim)
{
    return refutes(prover, pred_not(pred_at_least(dim, 0)));
}

/* A min or a max that is a factor of a term, and is always 0 or 1. Or NULL. */
static Dim find_truth_value(Prover *prover, Dim dim)
{
    for (int i = 0; i < dim->term_count; i++) {
        Dims factors = dim->terms[i].monomial->factors;
        for (int j = 0; j < factors.count; j++)
            if (is_minmax(factors.items[j]) && factors.items[j]->interval.high == 1 &&
                is_nonnegative(prover, factors.items[j]))
                return factors.items[j];
    }
    return NULL;
}

/* For a d that is never negative, d == 0 is -d >= 0. The cases of an inequality need no conditions. */
static Pred as_inequality(Prover *prover, Pred comparison)
{
    for (int sign = -1; sign <= 1 && comparison->kind != PRED_GE; sign += 2) {
        Dim dim = dim_mul_int(comparison->dim, sign);
        if (is_nonnegative(prover, dim))
            return intern_comparison(PRED_GE,
                                     comparison->kind == PRED_EQ ? dim_neg(dim) : dim_add_int(dim, -1));
    }
    return comparison;
}

/* A truth value among other terms, as a `where` or an `xor` makes it, is replaced by 1 and by 0.
 * The negation of the negation merges what is left of an absolute value: n == 0 or n >= 2 is n != 1. */
static Pred split_minmax(void *user, Pred comparison)
{
    MinmaxSplit *split = user;
    Dim dim = comparison->dim;
    bool is_alone = dim->term_count == 1 && dim->terms[0].monomial->factors.count == 1;
    Dim truth = is_alone ? NULL : find_truth_value(split->prover, dim);
    int at = poly_only_term(dim, is_minmax);
    if ((!truth && at < 0) || --split->splits_left < 0)
        return comparison;
    Pred cases =
        truth ? pred_select(pred_at_least(truth, 1), pred_with_atom(comparison, truth, dim_like(dim, 1)),
                            pred_with_atom(comparison, truth, dim_like(dim, 0)))
              : pred_split_choice(as_inequality(split->prover, comparison), dim->terms[at].monomial);
    cases = pred_not(pred_not(pred_map(dim->pool, cases, split_minmax, split)));
    return cases->size <= 2 * comparison->size ? cases : comparison;
}

static void split_all(void *argument)
{
    MinmaxSplit *split = argument;
    split->pred = pred_map(split->pred->pool, split->pred, split_minmax, split);
}

Pred pred_without_minmax(Prover *prover, Pred pred)
{
    MinmaxSplit split = {prover, pred, MOST_MINMAX_SPLITS};
    within_limits(prover, split_all, &split);
    return split.pred;
}
