/* `--from` and `--to` on a graph that is loaded, and `--all-values`. ONNX files are cut before they are
 * imported, by frontend/onnx/tidy/cut.h. */
#ifndef DIMC_FRONTEND_COMMON_CUT_H
#define DIMC_FRONTEND_COMMON_CUT_H

#include "frontend/common/load.h"

/* A new graph, as from `graph_begin`, with the source values `from` as its inputs and `to` as its outputs. An
 * empty list stands for the old ones, as far as they are needed. */
Graph *graph_cut(const Graph *old, NameList from, NameList to);

/* Makes each source value that an op computes an output, in the order of the source. */
void graph_expose_values(Graph *graph);

_Noreturn void cut_refuse_missing(Arena *arena,
                                  NameList inputs); /* which the outputs need, and the cut lacks */

#endif
