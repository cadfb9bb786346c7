/* Constant folding: computing a primitive at compile time, from operands that are constant.
 *
 * Three callers fold, each under limits of its own, so that a small file cannot cost much time or memory:
 *
 *     the builder       tensors of up to 256 elements, so that computed axes and shapes are known at once
 *     the `fold` pass   tensors of up to 2^22 elements, within a fixed budget
 *     the planner       tensors of any size, within a budget that grows with the model's weights
 *
 * A caller asks `fold_pay`, gives the result its memory, and calls `fold_evaluate`. A node that is turned
 * down at either point is left to the run.
 *
 * For example, `mul(w, 0.5)` with a constant `w: f32[300, 100]` replaces 30,001 stored elements by 30,000, so
 * it is worth folding, and costs the 60,001 elements that it reads and writes. `add(a, b)` with constants
 * `a: f32[300, 1]` and `b: f32[100]` would replace 400 by 30,000, so it is not. */
#ifndef DIMC_IR_FOLDING_H
#define DIMC_IR_FOLDING_H

#include "ir/graph.h"

typedef struct FoldLimits {
    int64_t most_elements;    /* of the result, and of each operand */
    bool picks_from_any_size; /* exempts the tensor that a slice or a gather picks elements from */
    /* A result of up to so many elements is always worth storing. A larger one must not outgrow the constants
     * that it replaces, nor be a view, which can be read in place. */
    int64_t small_elements;
    bool widens_weights; /* otherwise those of 16 bits or fewer stay as narrow as they are stored */
} FoldLimits;

/* Decides whether a primitive whose operands are all constant is worth folding. If so, it takes the number of
 * elements that will be read and written out of `*budget`, and fills in all of `result` but its data.
 * `stored_elements` is how many elements the operands hold in memory. A NULL budget has no end. */
bool fold_pay(const Node *node, int64_t stored_elements, const FoldLimits *limits, int64_t *budget,
              Tensor *result);

/* Runs the context's ConstantEvaluator on row-major operands. Returns false if the data is wrong, as for an
 * index out of range, which the run then reports. */
bool fold_evaluate(const Node *node, const Tensor *operands, Tensor *result);

/* For operands whose bytes are in their `known`. They have the types of the node's own. */
int64_t fold_stored_elements(Values operands);
Tensor fold_dense_tensor(Arena *arena, Value value); /* in place, unless the value is filled */
bool fold_evaluate_known(const Node *node, Values operands, Tensor *result);

#endif
