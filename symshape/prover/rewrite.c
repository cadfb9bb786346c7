#include "symshape/prover/rewrite.h"

#include "symshape/expr/minmax.h"
#include "symshape/expr/point.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/search/periodic.h"

#include <string.h>

enum { MAX_DEFINITION_DEPTH = 32, FEW_CHOICES = 6 };

typedef struct DimRewriter {
    Prover *prover;
    RewriteMode mode;
} DimRewriter;

/* Whether the side condition of a rule is proved. */
static bool is_proved(const DimRewriter *rewriter, Pred pred)
{
    Pred negation = pred_not(pred);
    return rewriter->mode == REWRITE_THOROUGH ? refutes(rewriter->prover, negation)
                                              : refutes_quickly(rewriter->prover, negation);
}

static Dim rewrite_symbol(const DimRewriter *rewriter, Dim symbol)
{
    Prover *prover = rewriter->prover;
    symbol = representative(prover, symbol);
    const SymbolState *state = symbol_state(prover, symbol);
    Domain domain = state->domain;
    if (rewriter->mode != REWRITE_EXPANDED || domain.interval.low == domain.interval.high)
        return symbol;
    Dim quotient = state->quotient;
    if ((state->definition || quotient) && prover->nesting < MAX_DEFINITION_DEPTH) {
        prover->nesting++;
        Dim expanded =
            rewrite_dim(prover, quotient ? quotient->operands.items[1] : state->definition, REWRITE_EXPANDED);
        prover->nesting--;
        return quotient ? dim_mul(expanded, rewrite_dim(prover, quotient, REWRITE_QUICK)) : expanded;
    }
    Dim modulus = dim_wide(prover->pool, domain.modulus);
    return dim_add(dim_mul(modulus, dim_floordiv(symbol, modulus)),
                   dim_wide(prover->pool, wide_mod(domain.interval.low, domain.modulus)));
}

/* (g*x + y) // (g*c) == (x + k) // c for a positive c, where y // g is the constant k. */
static Dim divide_by_constant(Prover *prover, Dim a, Dim c)
{
    if (num_sign(c->constant) < 0)
        return divide_by_constant(prover, dim_neg(a), dim_neg(c));
    for (int i = 0; i < a->term_count && a->term_count > 1 && a->term_count <= INLINE_TERMS; i++) {
        Num common = num_gcd(a->pool->arena, a->terms[i].coefficient, c->constant);
        if (num_is(common, 1))
            continue;
        Dim g = dim_constant(a->pool, common);
        Dim y;
        Dim x = poly_divide(a, g, &y);
        Interval k = interval_floordiv(known_interval(prover, y), g->interval);
        if (k.low == k.high)
            return dim_floordiv(dim_add(x, dim_wide(a->pool, k.low)), dim_floordiv(c, g));
    }
    return dim_floordiv(a, c);
}

static bool is_symbolic_division(Dim monomial)
{
    return monomial->kind == NODE_DIV && !is_constant_division(monomial);
}

/* A quotient that lies between 0 and 1 is 0. For a positive b, a // b == -((-a - 1) // b) - 1. */
static Dim simplify_quotient(const DimRewriter *rewriter, Dim quotient)
{
    Dim a = quotient->operands.items[0];
    Dim b = quotient->operands.items[1];
    if (is_proved(rewriter, pred_and(pred_at_least(a, 0), pred_lt(a, b))))
        return dim_like(a, 0);
    if (rewriter->mode != REWRITE_EXPANDED || !poly_leads_negative(a) ||
        !is_proved(rewriter, pred_at_least(b, 1)))
        return quotient;
    Dim minus_one = dim_like(a, -1);
    return dim_sub(minus_one, dim_floordiv_nonzero(dim_sub(minus_one, a), b));
}

static bool is_division(Dim monomial)
{
    return monomial->kind == NODE_DIV;
}

/* (x // d + r) // b == (x + d*r) // (d*b) for a positive b and a d other than 0. The normal form has done
 * this where both are constants. */
static void merge_divisions(const DimRewriter *rewriter, Dim *a, Dim *b)
{
    int at = poly_only_term(*a, is_division);
    if (at < 0 || !num_is((*a)->terms[at].coefficient, 1))
        return;
    Dims inner = (*a)->terms[at].monomial->operands;
    if ((inner.items[1]->term_count || (*b)->term_count) &&
        is_proved(rewriter, pred_and(pred_at_least(*b, 1), pred_compare(PRED_NE, inner.items[1])))) {
        *a = dim_add(inner.items[0], dim_mul(inner.items[1], poly_without_term(*a, at)));
        *b = dim_mul(*b, inner.items[1]);
    }
}

static Dim rewrite_division(const DimRewriter *rewriter, Dim a, Dim b)
{
    if (rewriter->mode == REWRITE_EXPANDED)
        merge_divisions(rewriter, &a, &b);
    if (!b->term_count)
        return dim_is(b, 0) ? b : divide_by_constant(rewriter->prover, a, b);
    DimRewriter for_divisor = {rewriter->prover,
                               rewriter->mode == REWRITE_QUICK ? REWRITE_QUICK : REWRITE_THOROUGH};
    if (!is_proved(&for_divisor, pred_compare(PRED_NE, b)))
        return dim_floordiv(a, b);
    Dim result = dim_floordiv_nonzero(a, b);
    int at = poly_only_term(result, is_symbolic_division);
    if (at < 0)
        return result;
    Term term = result->terms[at];
    return dim_add(poly_without_term(result, at),
                   poly_scale(simplify_quotient(rewriter, term.monomial), term.coefficient));
}

/* Whether an operand of a min or a max can be dropped, since another one is always at least as extreme. */
static bool is_redundant(const DimRewriter *rewriter, NodeKind kind, Dims operands, int index)
{
    Dim operand = operands.items[index];
    for (int i = 0; i < operands.count && operands.count <= FEW_CHOICES; i++) {
        Dim other = operands.items[i];
        if (i != index &&
            is_proved(rewriter, kind == NODE_MIN ? pred_le(other, operand) : pred_ge(other, operand)))
            return true;
    }
    return false;
}

static bool is_never_one(const DimRewriter *rewriter, Dim dim, bool ask)
{
    return !interval_contains(known_interval(rewriter->prover, dim), 1) ||
           (ask && is_proved(rewriter, pred_not(pred_is(dim, 1))));
}

static Dim rewrite_choice(const DimRewriter *rewriter, Dim atom, Dim *operands)
{
    NodeKind kind = atom->kind;
    int count = atom->operands.count;
    for (int i = count - 1; i >= 0 && count > 1; i--) {
        if (kind == NODE_BROADCAST) {
            if (i < count - 1 && is_never_one(rewriter, operands[i], count <= FEW_CHOICES))
                count = i + 1;
        } else if (is_redundant(rewriter, kind, (Dims){operands, count}, i)) {
            count--;
            for (int j = i; j < count; j++)
                operands[j] = operands[j + 1];
        }
    }
    bool same =
        count == atom->operands.count &&
        memcmp((const void *)operands, (const void *)atom->operands.items, (size_t)count * sizeof(Dim)) == 0;
    return same ? atom : dim_choice(kind, (Dims){operands, count});
}

/* Where the facts say that the operands are compatible, a broadcast is the same in any order, so it is
 * sorted. They may even show that it always equals one operand. */
static Dim simplify_broadcast(Prover *prover, Dim atom)
{
    Dim sorted[FEW_CHOICES];
    int count = atom->operands.count;
    if (atom->kind != NODE_BROADCAST || count > FEW_CHOICES)
        return atom;
    for (int i = 0; i < count; i++)
        sorted[i] = atom->operands.items[i];
    dims_sort(sorted, count);
    for (int i = 0; i < count; i++)
        if (refutes(prover, pred_ne(atom, sorted[i])))
            return sorted[i];
    Dim reordered = dim_choice(NODE_BROADCAST, (Dims){sorted, count});
    return reordered != atom && refutes(prover, pred_ne(atom, reordered)) ? reordered : atom;
}

static Dim flatten(Prover *prover, Dim minmax)
{
    Dim flat = rewrite_dim(prover, minmax_flattened(minmax), REWRITE_QUICK);
    return flat->size < minmax->size ? flat : minmax;
}

/* A sum in one symbol may equal a single division: x // 4 - x // 8 is (x + 4) // 8. The slope suggests the
 * divisor, and the first values suggest the constant. The candidate is used only once it is proved. */
static Dim as_one_division(Prover *prover, Dim dim)
{
    enum { LARGEST_DIVISOR = 1024 };
    if (dim->symbols.count != 1 || !dim->depth || dim->size <= 3 || dim->size > LARGEST_DIVISOR)
        return dim;
    Dim x = dim->symbols.items[0];
    Domain domain = symbol_state(prover, x)->domain;
    Wide growth = far_growth(dim, domain);
    Wide common = wide_gcd(growth, FAR_DISTANCE);
    Wide divisor = FAR_DISTANCE / common;
    if (growth == 0 || divisor > LARGEST_DIVISOR)
        return dim;
    Dim line = dim_mul(x, dim_wide(dim->pool, growth / common));
    Dim excess = dim_sub(dim_mul_int(dim, (int64_t)divisor), line);
    Wide value = domain.interval.low;
    Assignment assignment = {dim->symbols, &value};
    Point point = point_of(&assignment);
    Wide offset = dim_value(&point, excess);
    for (int i = 1; i < divisor && value + domain.modulus <= domain.interval.high; i++) {
        value += domain.modulus;
        Wide here = dim_value(&point, excess);
        offset = MAX(offset, here);
    }
    Dim candidate = dim_floordiv_int(dim_add(line, dim_wide(dim->pool, offset)), (int64_t)divisor);
    return candidate->size < dim->size && refutes_quickly(prover, pred_ne(dim, candidate)) ? candidate : dim;
}

static Dim rewrite_part(void *user, Dim dim)
{
    const DimRewriter *rewriter = user;
    return rewrite_dim(rewriter->prover, dim, rewriter->mode);
}

/* An expansion helps with products, and would only obscure a condition. */
static Dim rewrite_conditional(DimRewriter *rewriter, Dim atom)
{
    const Dim *cases = atom->operands.items;
    Pred condition = rewrite_pred(rewriter->prover, atom->condition, REWRITE_QUICK);
    if (is_proved(rewriter, condition))
        return rewrite_part(rewriter, cases[0]);
    if (is_proved(rewriter, pred_not(condition)))
        return rewrite_part(rewriter, cases[1]);
    Dim a = rewrite_part(rewriter, cases[0]);
    return dim_select(condition, a, rewrite_part(rewriter, cases[1]));
}

static Dim rewrite_node(DimRewriter *rewriter, Dim dim)
{
    Prover *prover = rewriter->prover;
    if (dim->kind == NODE_SYMBOL)
        return rewrite_symbol(rewriter, dim);
    if (dim->kind >= NODE_PRODUCT)
        return poly_map_atoms(dim->pool, dim, rewrite_part, rewriter);
    if (dim->condition)
        return rewrite_conditional(rewriter, dim);
    Dim buffer[INLINE_OPERANDS];
    Dim *operands = map_operands(&prover->arena, dim, rewrite_part, rewriter, buffer);
    if (dim->kind == NODE_DIV)
        return rewrite_division(rewriter, operands[0], operands[1]);
    Dim choice = rewrite_choice(rewriter, dim, operands);
    if (rewriter->mode != REWRITE_THOROUGH)
        return choice;
    return is_minmax(choice) ? flatten(prover, choice) : simplify_broadcast(prover, choice);
}

Dim rewrite_dim(Prover *prover, Dim dim, RewriteMode mode)
{
    if (!dim->term_count)
        return dim;
    Memo *memo = memo_for(prover, &prover->rewritten[mode], dim);
    if (memo->version == prover->version)
        return memo->dim;
    *memo = (Memo){prover->version, .dim = dim}; /* this ends a cycle of definitions */
    Dim result = rewrite_node(&(DimRewriter){prover, mode}, dim);
    if (mode == REWRITE_THOROUGH)
        result = as_one_division(prover, result);
    Interval interval = known_interval(prover, result);
    memo->dim = interval.low == interval.high ? dim_wide(prover->pool, interval.low) : result;
    return memo->dim;
}

Dim reduce_by_equations(Prover *prover, Dim dim)
{
    Dims symbols = dim->symbols;
    for (int i = 0; i < symbols.count && dim->term_count <= INLINE_TERMS && symbols.count <= INLINE_TERMS;
         i++) {
        const SymbolState *state = symbol_state(prover, symbols.items[i]);
        for (int j = MAX(state->relations.count - RECENT, 0); j < state->relations.count; j++) {
            const Relation *relation = state->relations.items[j];
            if (relation->pred->kind != PRED_EQ || !relation_applies(prover, relation, symbols))
                continue;
            Dim remainder;
            poly_divide(dim, relation->pred->dim, &remainder);
            if (remainder->size < dim->size)
                dim = remainder;
        }
    }
    return dim;
}

static Pred decide_comparison(void *prover, Pred comparison)
{
    Interval interval = known_interval(prover, comparison->dim);
    bool at_least = comparison->kind == PRED_GE;
    if (at_least ? interval.low >= 0 || interval.high < 0
                 : !interval_contains(interval, 0) || interval.low == interval.high)
        return pred_bool(comparison->pool,
                         at_least ? interval.low >= 0
                                  : interval_contains(interval, 0) == (comparison->kind == PRED_EQ));
    return at_least && interval.high == 0 && !comparison->dim->depth ? pred_compare(PRED_EQ, comparison->dim)
                                                                     : comparison;
}

Pred decide_by_intervals(Prover *prover, Pred pred)
{
    return pred_map(pred->pool, pred, decide_comparison, prover);
}

static Pred rewrite_comparison(void *user, Pred comparison)
{
    const DimRewriter *rewriter = user;
    Dim dim = rewrite_dim(rewriter->prover, comparison->dim, rewriter->mode);
    Pred pred = dim == comparison->dim ? comparison : pred_compare(comparison->kind, dim);
    return decide_by_intervals(rewriter->prover, pred);
}

Pred rewrite_pred(Prover *prover, Pred pred, RewriteMode mode)
{
    return pred_map(pred->pool, pred, rewrite_comparison, &(DimRewriter){prover, mode});
}
