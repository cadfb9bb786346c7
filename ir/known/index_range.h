/* The range of a tensor of indices, followed from iota through arithmetic and views. It lets a look-up state
 * its constraint: taking the rows iota(S) + past from a table of 1024 requires past + S <= 1024.
 *
 * A constraint must refuse no size that works, so both ends of a range are elements that really occur. Where
 * only a bound could be had, the range is unknown. */
#ifndef DIMC_IR_KNOWN_INDEX_RANGE_H
#define DIMC_IR_KNOWN_INDEX_RANGE_H

#include "ir/graph.h"

/* Both give NULL if the range is unknown. The result lies in the builder's arena, or is the value's. */
const IndexRange *index_range_of(Value x);
const IndexRange *coordinate_range_of(Value index, int coordinate); /* of index[..., coordinate] */

const IndexRange *index_range_infer(const Node *primitive);
const IndexRange *index_range_copy(Arena *arena, const IndexRange *range, int rank);
/* The result of a comparison, where the ranges make it the same for all elements. */
Truth index_range_compare(const Node *comparison);

#endif
