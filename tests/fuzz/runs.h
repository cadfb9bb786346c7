/* Small runs of a fuzzed graph, with the reference engine as the fused one's oracle: for the status of each
 * bind and run, for the shapes of the outputs, and for their values within the bounds of error_bounds.h. */
#ifndef DIMC_TESTS_FUZZ_RUNS_H
#define DIMC_TESTS_FUZZ_RUNS_H

#include "api/dimc.h"

typedef struct Comparison {
    char difference[512];    /* the first one; "" if there is none */
    size_t elements_checked; /* those with a finite bound */
} Comparison;

/* Runs `graph` on the reference engine and `subject` on the fused one, at the example size and around it.
 * Both hold only primitives. They are one graph, except where a test wants to see a difference. */
Comparison compare_engines(dimc_graph *graph, const dimc_graph *subject);

bool has_example_size(dimc_graph *graph); /* that it accepts; if not, the context may have an error */

#endif
