/* Printing a graph into a file. text.h has the functions that print to memory. */
#ifndef DIMC_FRONTEND_TEXT_PRINT_H
#define DIMC_FRONTEND_TEXT_PRINT_H

#include "base/output.h"
#include "frontend/tensors/tensors.h"
#include "ir/graph.h"

/* Returns the large constants, which the text expects in `weights_name`. For NULL, they stay in the text. */
NamedTensors print_to_file(Arena *arena, OutputFile *file, const Graph *graph, const char *weights_name);

#endif
