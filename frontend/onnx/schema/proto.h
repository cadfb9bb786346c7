/* The messages of an ONNX file, the values of its enumerations, and decoding. */
#ifndef DIMC_FRONTEND_ONNX_SCHEMA_PROTO_H
#define DIMC_FRONTEND_ONNX_SCHEMA_PROTO_H

#include "base/arena.h"
#include "base/tensor.h"
#include "onnx.pb-c.h"

typedef Onnx__ModelProto ModelProto;
typedef Onnx__GraphProto GraphProto;
typedef Onnx__FunctionProto FunctionProto;
typedef Onnx__NodeProto NodeProto;
typedef Onnx__Attribute AttributeProto;
typedef Onnx__TensorProto TensorProto;
typedef Onnx__SparseTensor SparseTensorProto;
typedef Onnx__ValueInfo ValueInfoProto;
typedef Onnx__Opset OpsetProto;
typedef Onnx__Entry EntryProto;

typedef enum AttributeType {
    ATTRIBUTE_UNTYPED = 0,
    ATTRIBUTE_FLOAT = 1,
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_STRING = 3,
    ATTRIBUTE_TENSOR = 4,
    ATTRIBUTE_GRAPH = 5,
    ATTRIBUTE_FLOATS = 6,
    ATTRIBUTE_INTS = 7,
    ATTRIBUTE_STRINGS = 8,
    ATTRIBUTE_SPARSE_TENSOR = 11,
} AttributeType;

enum { DATA_IS_EXTERNAL = 1, NEWEST_OPSET = 29 };

/* How dimc's keys in metadata_props begin. */
#define CONSTRAINT_KEY "dimc.constraint." /* then a number */
#define UPDATE_KEY "dimc.update."         /* then an input; the value is the output that updates it */
#define OUTPUT_KEY "dimc.output."         /* then an output that got a suffix; the value is its own name */

static inline const Onnx__Shape *onnx_declared_shape(const ValueInfoProto *info) /* or NULL */
{
    return info->type && info->type->tensor_type ? info->type->tensor_type->shape : NULL;
}

int onnx_type_code(DType dtype);
DType onnx_dtype_of_code(Env *env, int64_t code); /* a type that dimc lacks fails as unsupported */

/* The bytes of weights are not copied: `raw_data` of a decoded tensor is read through `onnx_raw_data`. */
const ModelProto *onnx_decode(Arena *arena, const Blob *file);
ProtobufCBinaryData onnx_raw_data(const TensorProto *tensor);

#endif
