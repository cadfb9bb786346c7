/* Turns inputs into constants, as the weights of a network are for inference. */
#ifndef DIMC_PASSES_FREEZE_H
#define DIMC_PASSES_FREEZE_H

#include "ir/graph.h"

typedef struct Weight {
    const char *input;
    Tensor tensor;
    Blob *blob; /* holds its data */
} Weight;

/* A new graph without those inputs. Their shapes fix the symbols that stand alone in their types. */
Graph *freeze_inputs(const Graph *graph, const Weight *weights, int count);

#endif
