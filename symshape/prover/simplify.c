#include "symshape/prover/simplify.h"

#include "symshape/expr/logic.h"
#include "symshape/expr/minmax.h"
#include "symshape/prover/cases.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/rewrite.h"

enum { LARGEST_SPLIT = 64 };

/* Undoes the expansion of x into m * (x // m) + r: a factor g of m joins x // m to give x // (m/g). */
static Dim collapse_term(Prover *prover, Term term)
{
    Dim result = dim_int(prover->pool, 1);
    Num coefficient = term.coefficient;
    for (int i = 0; i < term.monomial->factors.count; i++) {
        Dim atom = term.monomial->factors.items[i];
        Dim x = is_constant_division(atom) ? atom->operands.items[0] : NULL;
        Domain domain = x && x->kind == NODE_SYMBOL ? symbol_state(prover, x)->domain : ANY_SIZE;
        if (domain.modulus > 1 && atom->operands.items[1]->interval.low == domain.modulus) {
            Dim modulus = atom->operands.items[1];
            Num common = num_gcd(prover->pool->arena, coefficient, modulus->constant);
            Dim divisor = poly_divide_terms(modulus, common);
            Dim residue = dim_wide(prover->pool, wide_mod(domain.interval.low, domain.modulus));
            atom = dim_sub(dim_floordiv(x, divisor), dim_floordiv(residue, divisor));
            coefficient = num_floordiv(prover->pool->arena, coefficient, common);
        }
        result = dim_mul(result, atom);
    }
    return poly_scale(result, coefficient);
}

static Dim collapse(void *prover, Dim dim);

static Dim collapse_operands(void *prover, Dim atom)
{
    return atom_map(atom->pool, atom, collapse, prover);
}

static Dim collapse(void *prover, Dim dim)
{
    dim = poly_map_atoms(dim->pool, dim, collapse_operands, prover);
    Sum sum;
    sum_begin(&sum, dim->pool);
    sum.constant = dim->constant;
    for (int i = 0; i < dim->term_count; i++)
        sum_add(&sum, num_of(1), collapse_term(prover, dim->terms[i]));
    return reduce_by_equations(prover, sum_finish(&sum));
}

static Dim with_operand(Dim dim, int index, int operand)
{
    Term term = dim->terms[index];
    return dim_add(poly_without_term(dim, index),
                   poly_scale(term.monomial->operands.items[operand], term.coefficient));
}

static int first_choice(Dim dim)
{
    for (int i = 0; i < dim->term_count; i++)
        if (is_choice(dim->terms[i].monomial) && dim->terms[i].monomial->operands.count <= FEW_CASES)
            return i;
    return -1;
}

/* Choices may cancel: min(n, k) + max(n - k, 0) is n. This replaces each choice in `candidate` by each of its
 * operands in turn, and returns a result that is proved to equal `dim`, or NULL. */
static Dim find_equal_case(Prover *prover, Dim dim, Dim candidate, int depth)
{
    int at = first_choice(candidate);
    if (at < 0 || depth == 3)
        return depth > 1 && at < 0 && refutes(prover, pred_ne(dim, candidate)) ? candidate : NULL;
    Dim found = NULL;
    for (int i = 0; i < candidate->terms[at].monomial->operands.count && !found; i++)
        found = find_equal_case(prover, dim, with_operand(candidate, at, i), depth + 1);
    return found;
}

static Dim simplify_choices(Prover *prover, Dim dim)
{
    if (dim->kind != NODE_SUM || dim->size > LARGEST_SPLIT || first_choice(dim) < 0)
        return dim;
    Dim best = find_equal_case(prover, dim, dim, 0);
    best = best ? smaller(dim, best) : dim;
    for (int i = 0; i < dim->term_count; i++)
        best = smaller(best, rewrite_dim(prover, minmax_absorbing(dim, i), REWRITE_THOROUGH));
    return best;
}

/* (a + 1) // 2 == a - a // 2, which turns 2*((h + 1) // 2) - h into h % 2. */
static Dim round_half_down(void *unused, Dim atom)
{
    (void)unused;
    if (atom->kind != NODE_DIV || !dim_is(atom->operands.items[1], 2) ||
        !num_is(atom->operands.items[0]->constant, 1))
        return atom;
    Dim a = poly_without_constant(atom->operands.items[0]);
    return dim_sub(a, dim_floordiv_int(a, 2));
}

static Dim simplify_dim(Prover *prover, Dim dim)
{
    Memo *memo = memo_for(prover, &prover->simplified, dim);
    if (memo->version == prover->version)
        return memo->dim;
    Dim best = rewrite_dim(prover, dim, REWRITE_THOROUGH);
    if (best->has_conditional)
        best = simplify_dim_by_cases(prover, best);
    if (best->size > 1)
        best = simplify_choices(prover, reduce_by_equations(prover, best));
    if (best->depth && best->term_count > 1 && best->terms[0].monomial->kind != NODE_PRODUCT)
        best = smaller(best, poly_map_atoms(best->pool, best, round_half_down, NULL));
    if (best->size > 1 && (prover->has_expansions || best->divisor_depth))
        best = smaller(best, collapse(prover, rewrite_dim(prover, best, REWRITE_EXPANDED)));
    *memo = (Memo){prover->version, .dim = best};
    return best;
}

typedef struct Simplification {
    Prover *prover;
    Dim dim;
    Pred pred;
} Simplification;

static void run_on_dim(void *argument)
{
    Simplification *simplification = argument;
    simplification->dim = simplify_dim(simplification->prover, simplification->dim);
}

Dim prover_simplify_dim(Prover *prover, Dim dim)
{
    Simplification simplification = {.prover = prover, .dim = dim};
    if (dim->term_count)
        within_limits(prover, run_on_dim, &simplification);
    return simplification.dim;
}

static Pred decide(Prover *prover, Pred pred)
{
    if (refutes(prover, pred_not(pred)))
        return pred_bool(prover->pool, true);
    return refutes(prover, pred) ? pred_bool(prover->pool, false) : pred;
}

/* Replaces each part that the prover decides by true or false, and drops a part that the others make
 * redundant. */
static Pred prune(Prover *prover, Pred pred)
{
    pred = decide(prover, pred);
    if (!pred->parts.count || pred->parts.count > INLINE_TERMS)
        return pred;
    Pred parts[INLINE_TERMS];
    int count = pred->parts.count;
    bool is_and = pred->kind == PRED_AND;
    for (int i = 0; i < count; i++)
        parts[i] = prune(prover, pred->parts.items[i]);
    for (int i = count - 1; i >= 0 && pred->size <= LARGEST_SPLIT && !pred->divisor_depth; i--) {
        Pred part = parts[i];
        parts[i] = pred_bool(prover->pool, is_and);
        Pred others = pred_join(prover->pool, pred->kind, (Preds){parts, count});
        if (!refutes(prover, is_and ? pred_and(others, pred_not(part)) : pred_and(part, pred_not(others))))
            parts[i] = part;
    }
    return pred_join(prover->pool, pred->kind, (Preds){parts, count});
}

static Pred without_choices(Prover *prover, Pred comparison, int splits);

typedef struct ChoiceSplitter {
    Prover *prover;
    int splits;
} ChoiceSplitter;

static Pred split_further(void *user, Pred comparison)
{
    const ChoiceSplitter *splitter = user;
    return without_choices(splitter->prover, comparison, splitter->splits);
}

/* Splits a comparison into the cases of its choices, unless that makes it longer. For example,
 * min(s, 512) == s becomes s <= 512. */
static Pred without_choices(Prover *prover, Pred comparison, int splits)
{
    int at = first_choice(comparison->dim);
    if (at < 0 || !splits || comparison->size > LARGEST_SPLIT)
        return comparison;
    Pred cases = rewrite_pred(prover, pred_split_choice(comparison, comparison->dim->terms[at].monomial),
                              REWRITE_QUICK);
    cases =
        prune(prover, pred_map(prover->pool, cases, split_further, &(ChoiceSplitter){prover, splits - 1}));
    /* An AND may be longer, since its parts become separate facts: max(a, b) <= 9 is a <= 9, b <= 9. */
    int allowed = cases->kind == PRED_AND && cases->depth == 1 ? 2 * comparison->size : comparison->size + 1;
    return cases->size <= allowed ? cases : comparison;
}

static Pred simplify_comparison(void *prover, Pred comparison)
{
    Pred cases = comparison->has_conditional ? comparison_by_cases(prover, comparison) : NULL;
    if (cases)
        return cases;
    Pred pred = pred_compare(comparison->kind, simplify_dim(prover, comparison->dim));
    pred = rewrite_pred(prover, pred, REWRITE_QUICK);
    return pred_map(pred->pool, pred, split_further, &(ChoiceSplitter){prover, 2});
}

static void run_on_pred(void *argument)
{
    Simplification *simplification = argument;
    Prover *prover = simplification->prover;
    simplification->pred = prune(
        prover, pred_map(prover->pool, decide(prover, simplification->pred), simplify_comparison, prover));
}

Pred prover_simplify_pred(Prover *prover, Pred pred)
{
    Simplification simplification = {.prover = prover, .pred = pred};
    if (pred->symbols.count)
        within_limits(prover, run_on_pred, &simplification);
    return simplification.pred;
}
