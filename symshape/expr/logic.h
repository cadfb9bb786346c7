/* Predicates as the prover builds and takes them apart. */
#ifndef DIMC_SYMSHAPE_LOGIC_H
#define DIMC_SYMSHAPE_LOGIC_H

#include "symshape/expr/poly.h"

/* The normal forms of `dim == 0`, `dim != 0` or `dim >= 0`, and of an AND or an OR. */
Pred pred_compare(PredKind kind, Dim dim);
Pred pred_join(DimPool *pool, PredKind kind, Preds parts);

/* The same without normalising: the predicate is interned exactly as it is given. */
Pred intern_comparison(PredKind kind, Dim dim);
Pred intern_junction(DimPool *pool, PredKind kind, Preds parts);

#define PREDS(...) ((Preds){(const Pred[]){__VA_ARGS__}, COUNT(((const Pred[]){__VA_ARGS__}))})

/* The parts of an AND, or the predicate itself. */
static inline Preds pred_conjuncts(const Pred *pred)
{
    return (*pred)->kind == PRED_AND ? (*pred)->parts : (Preds){pred, 1};
}

/* The predicate with each comparison replaced, in `pool`. */
typedef Pred (*ComparisonMap)(void *user, Pred comparison);
Pred pred_map(DimPool *pool, Pred pred, ComparisonMap map, void *user);
Pred pred_map_dims(DimPool *pool, Pred pred, DimMap map, void *user); /* the dim of each comparison */
Pred pred_import(DimPool *pool, Pred pred);

/* Reads an equation or an inequality as bounds on a normalised sum (see `poly_normalised_sum`):
 * 5 - p - s >= 0 says that p + s is at most 5. For any other predicate, `*bounded` is NULL. */
Interval pred_bound(Pred pred, Dim *bounded);

bool equates_two_symbols(Pred pred); /* whether it is a == b */

/* The condition that no divisor in it is 0, other than in the case of a conditional that is not taken. */
Pred dim_divisors_nonzero(Dim dim);
Pred pred_divisors_nonzero(Pred pred);

/* The comparison with `value` wherever `atom` is a factor of one of its terms. */
Pred pred_with_atom(Pred comparison, Dim atom, Dim value);

/* An equivalent of the comparison without the choice `atom`, which has one case for each operand of that. */
Pred pred_split_choice(Pred comparison, Dim atom);
/* The condition under which a choice or a conditional equals that operand. */
Pred pred_choice_takes(Dim atom, int operand);

#endif
