/* What dims and predicates are made of. Only symshape/ includes this.
 *
 * Every dim is a sum of terms and a constant. A term is a coefficient times a monomial, and a monomial is an
 * atom or a product of atoms. For example, 3*n*(h // 2) + w + 1 is
 *
 *     SUM, with the constant 1
 *       3 times PRODUCT
 *                 SYMBOL n
 *                 DIV of SYMBOL h and the constant 2
 *       1 times SYMBOL w
 *
 * Atoms and monomials are dims too. Each has one term, whose monomial is the node itself, so code can loop
 * over the terms of any dim. A min, a max or a broadcast is called a choice, since it equals one of its
 * operands. So does a conditional, but a predicate of its own says which (conditional.h). */
#ifndef DIMC_SYMSHAPE_NODE_H
#define DIMC_SYMSHAPE_NODE_H

#include "base/map.h"
#include "symshape/expr/interval.h"
#include "symshape/expr/pred.h"

typedef enum NodeKind {
    NODE_SYMBOL,
    NODE_DIV, /* floor division; a constant divisor is at least 2 */
    NODE_MOD, /* only while a dim is printed */
    NODE_MIN,
    NODE_MAX,
    NODE_BROADCAST,
    NODE_CONDITIONAL, /* its first operand where its condition holds, else its second */
    NODE_PRODUCT,
    NODE_SUM, /* with no terms, a constant */
} NodeKind;

typedef struct Term {
    Num coefficient;
    Dim monomial;
} Term;

struct DimNode {
    DimPool *pool;
    uint64_t hash;
    NodeKind kind;
    int depth;         /* of atoms inside atoms */
    int divisor_depth; /* the same, counting only divisions by a dim that may be 0 */
    int size;          /* the number of nodes as a tree, by which "simpler" is measured */
    bool has_conditional;
    Pred condition;    /* of a conditional */
    const char *name;  /* of a symbol */
    Dims operands;     /* of any other atom */
    Dims factors;      /* of a monomial: atoms in order, a power by repetition */
    const Term *terms; /* in order: highest degree first */
    int term_count;
    Num constant;
    Dims symbols;      /* in order of name */
    Interval interval; /* of its values, given only that symbols are not negative */
    Term self;         /* what `terms` points to in a monomial */
};

/* Negations are pushed down to the comparisons, and each of those compares a dim with 0. */
typedef enum PredKind { PRED_EQ, PRED_NE, PRED_GE, PRED_AND, PRED_OR } PredKind;

struct PredNode {
    DimPool *pool;
    uint64_t hash;
    PredKind kind;
    int depth, divisor_depth, size;
    int dim_depth; /* the greatest depth of a dim in it */
    bool has_conditional;
    Dim dim;     /* of a comparison, else NULL */
    Preds parts; /* none in true, which is an AND, and in false, which is an OR */
    Dims symbols;
};

enum { SMALL_CONSTANTS = 130 };

struct DimPool {
    Arena *arena;
    Arena own_arena;
    Map dims, preds;
    Term *spare_terms; /* a buffer for the next long sum */
    int spare_capacity;
    Dim small[SMALL_CONSTANTS]; /* from -1 up, as they are needed */
};

typedef VEC(Dim) DimVec;
typedef VEC(Pred) PredVec;

/* A pool that is freed with `arena`. */
DimPool *dim_pool_in(Arena *arena);

/* A total order by structure, so it is the same in every process. */
int dim_compare(Dim a, Dim b);
int pred_order(Pred a, Pred b);
void dims_sort(Dim *items, int count);
int dims_sort_unique(Dim *items, int count); /* returns the new count */
int dims_find(Dims dims, Dim dim);           /* its position, or -1 */

/* The position of a symbol in a sorted list, or -1. */
int symbols_find(Dims symbols, Dim symbol);

static inline bool dim_mentions(Dim dim, Dim symbol)
{
    return symbols_find(dim->symbols, symbol) >= 0;
}

/* The union of sorted lists of symbols. Often one list contains all the others, and it is then shared. */
typedef struct SymbolUnion {
    Dims largest;
    DimVec others; /* symbols that were not in the largest list when they were added */
} SymbolUnion;

void symbols_add(Arena *arena, SymbolUnion *all, Dims symbols);
Dims symbols_finish(Arena *arena, SymbolUnion *all);

/* These intern what they are given, which must be in normal form. */
Dim dim_constant(DimPool *pool, Num value);
Dim dim_wide(DimPool *pool, Wide value);
Dim intern_atom(NodeKind kind, Dims operands);
Dim intern_conditional(Pred condition, Dim a, Dim b);
Dim intern_monomial(DimPool *pool, Dims factors); /* 1 for none */
Dim intern_sum(DimPool *pool, const Term *terms, int count, Num constant);

/* Fails if a dim or a predicate is past a limit. */
void check_expression_limits(Env *env, int depth, int64_t size);

/* The one with fewer nodes, or in a tie the first. */
static inline Dim smaller(Dim a, Dim b)
{
    return b->size < a->size ? b : a;
}

static inline bool is_constant_division(Dim dim)
{
    return dim->kind == NODE_DIV && dim->operands.items[1]->term_count == 0;
}

static inline bool is_minmax(Dim dim)
{
    return dim->kind == NODE_MIN || dim->kind == NODE_MAX;
}

/* Whether the atom always equals one of its operands. */
static inline bool is_choice(Dim dim)
{
    return is_minmax(dim) || dim->kind == NODE_BROADCAST;
}

static inline bool pred_is_true(Pred pred)
{
    return pred->kind == PRED_AND && pred->parts.count == 0;
}

static inline bool pred_is_false(Pred pred)
{
    return pred->kind == PRED_OR && pred->parts.count == 0;
}

#endif
