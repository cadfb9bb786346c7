/* How one op without a body passes on the errors of its operands, and what it adds. error_bounds.h explains
 * the analysis. docs/runtime.md lists the differences between the engines that these rules allow for. */
#ifndef DIMC_TESTS_FUZZ_ERROR_RULES_H
#define DIMC_TESTS_FUZZ_ERROR_RULES_H

#include "api/dimc.h"

/* What is known of one value. Only `is_exact` holds before a run. */
typedef struct Estimate {
    bool is_exact;
    const DLTensor *tensor;
    double least, most; /* of the magnitudes of its elements; 0 unless they are floats */
    double error;
} Estimate;

/* Whether the engines may differ although the node's operands are exact. */
bool adds_error(dimc_node node);
/* Takes a value's magnitudes from a run, and sets its error to 0. */
void measure(Estimate *estimate, const DLTensor *tensor);
/* For a value that is not exact. The estimates are indexed by the ids of values. */
double error_of(dimc_value y, const Estimate *estimates);

size_t count_of(const DLTensor *tensor);
bool holds_floats(const DLTensor *tensor);
double float_element(const DLTensor *tensor, size_t index); /* of a dense tensor */

#endif
