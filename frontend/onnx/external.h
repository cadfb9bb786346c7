/* The bytes of tensors that lie in files beside an ONNX model. */
#ifndef DIMC_FRONTEND_ONNX_EXTERNAL_H
#define DIMC_FRONTEND_ONNX_EXTERNAL_H

#include "frontend/onnx/importer.h"

typedef struct ExternalData {
    Blob *file;
    ProtobufCBinaryData bytes;
    const char *problem; /* if not NULL, why there are no bytes */
} ExternalData;

ExternalData onnx_external_data(Importer *importer, const TensorProto *proto, size_t usual_length);

#endif
