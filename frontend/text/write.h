/* Saving a graph as an `.ir` file with its weights, without replacing the weights of any other model. */
#ifndef DIMC_FRONTEND_TEXT_WRITE_H
#define DIMC_FRONTEND_TEXT_WRITE_H

#include "base/output.h"
#include "ir/graph.h"

/* Writes `path`, and the large constants, if there are any, to a `.safetensors` file beside it. */
void text_write(const Graph *graph, OutputFiles *files, const char *path);

#endif
