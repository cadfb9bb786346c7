/* The messages of an ONNX file, the values of its enumerations, and looking things up in them. */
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
#define OWN_KEYS "dimc."
#define CONSTRAINT_KEY "dimc.constraint." /* then a number */
#define UPDATE_KEY "dimc.update."         /* then an input; the value is the output that updates it */
#define OUTPUT_KEY "dimc.output."         /* then an output that got a suffix; the value is its own name */

/* Of a tensor or of an optional tensor, and otherwise NULL. */
static inline const Onnx__TensorType *onnx_declared_tensor(const ValueInfoProto *info)
{
    const Onnx__TypeProto *type = info->type;
    type = type && type->optional_type ? type->optional_type->elem_type : type;
    return type ? type->tensor_type : NULL;
}

static inline const Onnx__Shape *onnx_declared_shape(const ValueInfoProto *info) /* or NULL */
{
    return onnx_declared_tensor(info) ? onnx_declared_tensor(info)->shape : NULL;
}

int onnx_type_code(DType dtype);
bool onnx_find_dtype(int64_t code, DType *dtype);
DType onnx_dtype_of_code(Env *env, int64_t code); /* a type that dimc lacks fails as unsupported */

size_t onnx_tensor_bytes(Env *env, const TensorProto *tensor); /* by its type, which dimc may lack */

bool onnx_is_default_domain(const char *domain);
/* Of a domain that is imported several times, the highest version. NULL if it is not imported. */
const OpsetProto *onnx_find_opset(OpsetProto *const *opsets, size_t count, const char *domain);
const AttributeProto *onnx_find_attribute(const NodeProto *node, const char *name); /* or NULL */

#endif
