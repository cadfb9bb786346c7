/* Writing an ONNX model to its files. */
#ifndef DIMC_FRONTEND_ONNX_SCHEMA_SAVE_H
#define DIMC_FRONTEND_ONNX_SCHEMA_SAVE_H

#include "base/output.h"
#include "frontend/onnx/schema/proto.h"

/* Calls `visit` for each tensor in a message, at any depth. */
void onnx_visit_tensors(ProtobufCMessage *message, void (*visit)(void *user, TensorProto *tensor),
                        void *user);

/* Opens `path` among `files` and writes the model, whose `raw_data` hold the bytes themselves. The weights go
 * to a second file, `path`.data, if `is_external` or if they would pass ONNX's 2 GB. */
void onnx_save(Arena *arena, ModelProto *model, OutputFiles *files, const char *path, bool is_external);

#endif
