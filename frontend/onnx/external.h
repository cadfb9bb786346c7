/* The bytes of tensors that lie in files beside an ONNX model. */
#ifndef DIMC_FRONTEND_ONNX_EXTERNAL_H
#define DIMC_FRONTEND_ONNX_EXTERNAL_H

#include "frontend/common/weight_files.h"
#include "frontend/onnx/schema/proto.h"

typedef struct ExternalData {
    Blob *file;
    ProtobufCBinaryData bytes;
    const char *problem; /* if not NULL, why there are no bytes */
} ExternalData;

ExternalData onnx_external_data(WeightFiles *files, const TensorProto *proto, size_t usual_length);

#endif
