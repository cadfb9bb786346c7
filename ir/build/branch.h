/* Building an `if`. This gives x[:4] where x is long, and else x itself:
 *
 *     static Values shortened(void *x, Graph *branch, bool is_long)
 *     {
 *         Value inner = capture(branch, x);
 *         return branch_results(branch, VALUES(is_long ? Slice(inner, 0, zero, four, 1) : inner));
 *     }
 *
 *     Value y = If(Less(DimScalar(graph, four), DimScalar(graph, dim_of(x, 0))), shortened, x).items[0];
 */
#ifndef DIMC_IR_BUILD_BRANCH_H
#define DIMC_IR_BUILD_BRANCH_H

#include "ir/build/body.h"

/* Builds the results for one value of the condition in `branch`. That is an open body, or where the facts
 * decide the condition, the condition's own graph. The results may be values from outside. */
typedef Values (*BranchRule)(void *user, Graph *branch, bool condition);
Values branch_results(Graph *branch, Values results); /* a copy that outlives the rule */

Values If(Value condition, BranchRule rule, void *user);

/* The same in parts, for a condition that the facts do not decide (`condition_truth` in ir/control.h): open a
 * body for each value of the condition, give each its results with `body_return`, and hand both over. */
Graph *branch_begin(Value condition, bool value, const char *name);
Values build_if(Value condition, Graph *then, Graph *otherwise); /* frees both */

#endif
