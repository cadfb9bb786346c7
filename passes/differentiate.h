/* The gradient of a function, as a new function. */
#ifndef DIMC_PASSES_DIFFERENTIATE_H
#define DIMC_PASSES_DIFFERENTIATE_H

#include "passes/passes.h"

typedef struct GradientRequest {
    NameList wrt;      /* inputs and named constants */
    NameList of;       /* outputs; none stands for the first */
    bool with_outputs; /* also return the outputs, ahead of the gradients, and keep the updates */
} GradientRequest;

/* The function that takes the inputs and then OF_grad for each output, and returns NAME_grad for each name.
 * It holds primitives only, and is not simplified: run the passes on it. A weight that a pass has absorbed is
 * refused (passes/absorption.h). */
Graph *differentiate(const Graph *graph, const GradientRequest *request);

#endif
