/* The range of a tensor of indices, followed from iota through arithmetic and views. It lets a look-up
 * state its constraint, such as `past + S <= 1024`. A constraint must be exact, so a range is no mere bound.
 */
#ifndef DIMC_IR_INDEX_RANGE_H
#define DIMC_IR_INDEX_RANGE_H

#include "ir/build/builder.h"

typedef struct IndexRange {
    Dim low, high; /* both occur in the tensor, unless it is empty */
    /* If not NULL, the element at (i, j, ...) is first + i * strides[0] + j * strides[1] + ... */
    const Dim *strides;
    Dim first;
    bool may_wrap; /* at usual sizes. It still bounds a look-up, but decides no comparison. */
} IndexRange;

/* Both give NULL if the range is unknown. The result lies in the builder's arena, or is the value's. */
const IndexRange *index_range_of(Value x);
const IndexRange *coordinate_range_of(Value index, int coordinate); /* of index[..., coordinate] */

const IndexRange *index_range_infer(const Node *primitive);
const IndexRange *index_range_copy(Arena *arena, const IndexRange *range, int rank);
/* The result of a comparison, where the ranges make it the same for all elements. */
Truth index_range_compare(const Node *comparison);

#endif
