/* The values that the caller gives to inputs, which then become constants, as with `--value`.
 *
 * A value is fitted to the type of its input. With ids: i64[B, S], the list [[5, 6, 7]] also says that B is 1
 * and S is 3, and those sizes are then fixed in the whole model. A single number fills its input. */
#ifndef DIMC_FRONTEND_COMMON_INPUT_VALUES_H
#define DIMC_FRONTEND_COMMON_INPUT_VALUES_H

#include "frontend/syntax/expression.h"

typedef struct InputValue {
    const char *input;
    const char *text; /* a number, a truth value or a list; or NULL, and then `tensor` is given */
    Tensor tensor;    /* once fitted, it has the input's element type, and its rank or the rank 0 */
} InputValue;

typedef VEC(NamedSize) NamedSizes;

/* Fits each value to the input of `graph` that it names, and appends the sizes that their shapes fix. */
void input_values_fit(Graph *graph, Arena *arena, InputValue *values, int count, NamedSizes *sizes);

/* The constant for a fitted value. `type` is that of its input, with the fixed sizes put in. */
Value input_value_build(Graph *graph, const InputValue *value, Type type);

#endif
