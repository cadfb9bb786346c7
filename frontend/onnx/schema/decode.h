/* Decoding an ONNX file. */
#ifndef DIMC_FRONTEND_ONNX_SCHEMA_DECODE_H
#define DIMC_FRONTEND_ONNX_SCHEMA_DECODE_H

#include "frontend/onnx/schema/proto.h"

/* The bytes of weights are not copied: `raw_data` of a decoded tensor is read through `onnx_raw_data`. */
const ModelProto *onnx_decode(Arena *arena, const Blob *file);
ModelProto *onnx_decode_whole(Arena *arena, const Blob *file); /* keeps the fields that the schema lacks */
ProtobufCBinaryData onnx_raw_data(const TensorProto *tensor);
void onnx_refer_to_raw_data(Arena *arena, TensorProto *tensor); /* gives a new tensor that form */

#endif
