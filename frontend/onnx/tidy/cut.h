/* `--from` and `--to` for ONNX. The file is cut before it is imported, so that the ops outside the cut leave
 * no constraints, and need not be supported. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_CUT_H
#define DIMC_FRONTEND_ONNX_TIDY_CUT_H

#include "frontend/common/load.h"
#include "frontend/onnx/schema/proto.h"

/* Edits the model, and takes out of the options what was meant for the parts that are gone. */
void onnx_cut(Arena *arena, ModelProto *model, Context *context, const ModelFile *file, LoadOptions *options);

#endif
