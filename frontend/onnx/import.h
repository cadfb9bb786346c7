/* Reading and writing ONNX models. */
#ifndef DIMC_FRONTEND_ONNX_H
#define DIMC_FRONTEND_ONNX_H

#include "base/file.h"
#include "base/output.h"
#include "frontend/common/load.h"

/* A ModelReader. Weights stay in the file's blob, or in the mapped files of external data. */
Graph *onnx_load(Context *context, const ModelFile *file, const LoadOptions *options);

/* The ops that can be read, one for each index from 0 on, and then NULL. */
const char *onnx_op_name(int index);

/* Opens `path` among `files` and writes the graph to it; the caller commits. A composite that ONNX has no op
 * for is decomposed on the way. Weights that would pass ONNX's 2 GB go to a second file, `path`.data. */
void onnx_write(const Graph *graph, OutputFiles *files, const char *path);

#endif
