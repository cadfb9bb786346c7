/* Dims and predicates compiled to straight-line code over 64-bit slots, to evaluate them for each new size.
 *
 *     int n = evaluator_add_dim(evaluator, symbol);
 *     int half = evaluator_add_dim(evaluator, dim_floordiv_int(symbol, 2));
 *     slots[n] = 7;
 *     evaluator_run(evaluator, 0, evaluator_position(evaluator), slots);    // now slots[half] is 3
 *
 * Common subexpressions are computed once. Running allocates nothing and changes only the slots, so threads
 * can share an evaluator. */
#ifndef DIMC_SYMSHAPE_EVALUATOR_H
#define DIMC_SYMSHAPE_EVALUATOR_H

#include "symshape/expr/pred.h"

typedef struct Evaluator Evaluator;

Evaluator *evaluator_new(Arena *arena);

/* Each returns the slot that will hold the value (0 or 1 for a predicate), and appends the code that is
 * missing. No code writes the slot of a symbol: the caller fills it before it runs code that reads it. */
int evaluator_add_dim(Evaluator *evaluator, Dim dim);
int evaluator_add_pred(Evaluator *evaluator, Pred pred);
/* Lets a symbol that was not added yet stand for a dim, whose code this appends. */
void evaluator_define(Evaluator *evaluator, Dim symbol, Dim dim);

int evaluator_slot_count(const Evaluator *evaluator);
int evaluator_position(const Evaluator *evaluator); /* the length of the code so far */

/* Runs the code from position `begin` up to `end`. Returns false if a value that was added does not fit in
 * 64 bits. Constants and intermediate values beyond 64 bits, as in min(N + 2^63, M), are no failure. */
bool evaluator_run(const Evaluator *evaluator, int begin, int end, int64_t *slots);

#endif
