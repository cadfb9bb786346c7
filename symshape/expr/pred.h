/* Predicates over dims, interned in normal form like dims. */
#ifndef DIMC_SYMSHAPE_PRED_H
#define DIMC_SYMSHAPE_PRED_H

#include "symshape/expr/dim.h"

typedef const struct PredNode *Pred;

typedef struct Preds {
    const Pred *items;
    int count;
} Preds;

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

static inline Pred pred_is(Dim a, int64_t b)
{
    return pred_eq(a, dim_like(a, b));
}

static inline Pred pred_at_least(Dim a, int64_t b)
{
    return pred_ge(a, dim_like(a, b));
}

uint64_t pred_hash(Pred pred);
void pred_visit_symbols(Pred pred, SymbolVisitor visit, void *user);
Pred pred_substitute(Pred pred, Substitution substitution, void *user);

/* As a person writes it, and valid both in `.ir` and in Python. */
void pred_print(Text *text, Pred pred);
const char *pred_string(Arena *arena, Pred pred);

#endif
