/* Lists the values of a source model under their source names, with those inside calls, branches and loops.
 *
 * A body's values come just before the results of its op, in the model's own symbols. A name that is taken
 * gets the op's result in front: the `%y` in the loop that gives `%cache` is "cache/y". */
#ifndef DIMC_REPORT_VALUES_H
#define DIMC_REPORT_VALUES_H

#include "report/inspection.h"

typedef struct RowIndex RowIndex;

/* Fills in the values, inputs and outputs, the local symbols and the inner constraints. */
const RowIndex *list_values(Arena *arena, const Graph *graph, Inspection *result);
const ValueRow *row_at(const RowIndex *index, Site site); /* the first result of that op, or NULL */

#endif
