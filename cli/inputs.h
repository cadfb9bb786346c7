/* The inputs of a run: from files by name, from files in order, and random ones. */
#ifndef DIMC_CLI_INPUTS_H
#define DIMC_CLI_INPUTS_H

#include "cli/arguments.h"

typedef struct Inputs {
    DLTensor *tensors;
    size_t count;
} Inputs;

Inputs gather_inputs(dimc_graph *graph, const Arguments *arguments, bool random_by_default);
/* The same with random ones by default, where `offered` gives the inputs that no file gives. */
Inputs gather_offered_inputs(dimc_graph *graph, const Arguments *arguments, dimc_tensor_list offered);

#endif
