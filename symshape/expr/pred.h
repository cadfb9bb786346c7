/* Predicates: comparisons of dims, combined with `and`, `or` and `not`.
 *
 * Like dims, they are interned in a normal form: `2*n > 5` is the same pointer as `n >= 3`, and `a*b == 0` is
 * the same as `a == 0 or b == 0`. A comparison that intervals decide, such as `n % 4 < 4`, is just true. */
#ifndef DIMC_SYMSHAPE_PRED_H
#define DIMC_SYMSHAPE_PRED_H

#include "symshape/expr/symbol.h"

typedef const struct PredNode *Pred;

typedef struct Preds {
    const Pred *items;
    int count;
} Preds;

DimPool *pred_pool_of(Pred pred);

Pred pred_bool(DimPool *pool, bool value);
Pred pred_eq(Dim a, Dim b);
Pred pred_ne(Dim a, Dim b);
Pred pred_le(Dim a, Dim b);
Pred pred_lt(Dim a, Dim b);
Pred pred_ge(Dim a, Dim b);
Pred pred_gt(Dim a, Dim b);
Pred pred_and(Pred a, Pred b);
Pred pred_or(Pred a, Pred b);
Pred pred_not(Pred a);
Pred pred_select(Pred condition, Pred a, Pred b); /* `a if condition else b`, written with `and` and `or` */

static inline Pred pred_is(Dim a, int64_t b)
{
    return pred_eq(a, dim_like(a, b));
}

static inline Pred pred_at_least(Dim a, int64_t b)
{
    return pred_ge(a, dim_like(a, b));
}

/* The conditional `a if condition else b`. As in Python, a divisor matters only in the case that is taken. */
Dim dim_select(Pred condition, Dim a, Dim b);

/* Whether there is a conditional anywhere inside. These take constant time. */
bool dim_has_conditional(Dim dim);
bool pred_has_conditional(Pred pred);

/* Whether `pred` is equivalent to `symbol <= *most`, with no `symbol` in `*most`. For 2*i < n and i < m, that
 * is min((n - 1) // 2, m - 1). It may be negative, where the predicate holds for no value of the symbol. */
bool pred_bounds_above(Pred pred, Dim symbol, Dim *most);

uint64_t pred_hash(Pred pred);
Dims pred_symbols(Pred pred); /* as `dim_symbols` */
void pred_visit_symbols(Pred pred, SymbolVisitor visit, void *user);
Pred pred_substitute(Pred pred, Substitution substitution, void *user);
Pred pred_at(Pred pred, Dim symbol, Dim value); /* replaces one symbol */

/* As a person writes it, and valid both in `.ir` and in Python. */
void pred_print(Text *text, Pred pred);
const char *pred_string(Arena *arena, Pred pred);

/* The predicate with numbers in place of the symbols that have one: "33 % 8 == 0". */
void pred_print_at(Text *text, Pred pred, SymbolSizes sizes);

#endif
