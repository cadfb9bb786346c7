/* Looks rows up in a narrow table before they are widened, so that the table is never widened as a whole:
 *
 *     gather((cast(levels) - zero) * scale, i)  =  (cast(gather(levels, i)) - zero) * gather(scale, i)
 *
 * Each operand that varies along the gathered axis is gathered, as `scale` is here. */
#ifndef DIMC_PASSES_LOOKUPS_H
#define DIMC_PASSES_LOOKUPS_H

#include "ir/graph.h"

/* gather(table, index), whose result has that shape; or NULL unless the table widens a large constant. */
Value gather_before_widening(Value table, Value index, int axis, Dims shape);

#endif
