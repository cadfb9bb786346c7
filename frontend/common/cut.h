/* `--from` and `--to` on a graph that is loaded. ONNX files are cut before they are imported, by
 * frontend/onnx/tidy/cut.h. */
#ifndef DIMC_FRONTEND_COMMON_CUT_H
#define DIMC_FRONTEND_COMMON_CUT_H

#include "frontend/common/load.h"

/* The options for `cut_load`. The types and values for the inputs of the cut move there from `*options`. */
LoadOptions cut_take_options(Arena *arena, LoadOptions *options);

/* A ModelReader whose `file->decoded` is the graph of the whole model. The part has the source values `from`
 * as its inputs and `to` as its outputs. An empty list stands for the old ones, as far as they are needed. */
Graph *cut_load(Context *context, const ModelFile *file, const LoadOptions *options);

/* The error for old inputs that the outputs need, and the cut lacks. */
_Noreturn void cut_refuse_missing(Arena *arena, NameList inputs);

#endif
