/* The type of a value: an element type and a shape of dims, as in f32[N, 3, H // 2]. */
#ifndef DIMC_IR_TYPE_H
#define DIMC_IR_TYPE_H

#include "base/tensor.h"
#include "symshape/expr/dim.h"

typedef struct Type {
    DType dtype;
    int rank;
    const Dim *dims;
} Type;

bool type_same(Type a, Type b); /* the same dims, without the prover */
void type_print(Text *text, Type type);
const char *type_string(Arena *arena, Type type);
bool type_is_static(Type type, Tensor *shape); /* if so, fills in all of `shape` but its data */
int64_t type_static_count(Type type);          /* the number of elements, or -1 if it is symbolic */
void type_check(Env *env, Type type); /* fails past the limits on rank and bytes, or on a negative constant */

/* Arithmetic on sizes in these types is taken not to wrap. */
static inline bool dtype_holds_sizes(DType dtype)
{
    return dtype == I64 || dtype == I32;
}

static inline Type type_with(DType dtype, Dims dims)
{
    return (Type){dtype, dims.count, dims.items};
}

#endif
