/* How far the fused engine's results may lie from the reference engine's, by a running error analysis.
 *
 * No fixed tolerance suits a fuzzed graph: `floor(exp(x))` or `1 / (sum(x) - 3)` turns a rounding error into
 * any difference at all. So the reference engine runs a copy of the graph in which every value is an output,
 * and one bound for each tensor follows from the magnitudes that its operands had in that run. For y = a * b,
 * where |a| <= A is off by at most da and |b| <= B by db, that is (A + da) (B + db) - A B, and a rounding.
 *
 * The bound is 0 for a value that is only moved, compared, or computed in integers or by plain arithmetic. It
 * is infinite, so that nothing is compared, where a value that may be off meets a jump or a pole, or comes
 * near an overflow. error_rules.h has the rule of each op.
 *
 * The analysis follows a run into the branch that it takes, and through each trip of a loop. A condition that
 * may be off is such a jump. */
#ifndef DIMC_TESTS_FUZZ_ERROR_BOUNDS_H
#define DIMC_TESTS_FUZZ_ERROR_BOUNDS_H

#include "api/dimc.h"

typedef struct ErrorBounds ErrorBounds;

/* For a graph of primitives. NULL if the context fails. */
ErrorBounds *error_bounds_new(const dimc_graph *graph, const dimc_execution_options *options);
void error_bounds_free(ErrorBounds *bounds);

/* Whether rounding may change a size that depends on data, and whether it may change that, an index or a
 * condition. Each decides if a run succeeds. */
bool rounding_may_change_sizes(const ErrorBounds *bounds);
bool rounding_may_change_status(const ErrorBounds *bounds);

/* Works out the bounds for these inputs. False if that run fails, as it may at the memory limit. */
bool error_bounds_run(ErrorBounds *bounds, const DLTensor *inputs, size_t count);
/* For each element of that output of a program, where the updates follow the graph's outputs. */
double error_bound(const ErrorBounds *bounds, size_t index);

#endif
