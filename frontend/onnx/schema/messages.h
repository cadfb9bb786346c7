/* Making the messages of an ONNX file. Each points to the names and the data that it is given. */
#ifndef DIMC_FRONTEND_ONNX_SCHEMA_MESSAGES_H
#define DIMC_FRONTEND_ONNX_SCHEMA_MESSAGES_H

#include "base/map.h"
#include "frontend/onnx/schema/proto.h"
#include "ir/attr.h"
#include "ir/type.h"

typedef VEC(EntryProto *) Entries;
typedef VEC(ValueInfoProto *) Infos;

void add_key_value(Arena *arena, Entries *entries, const char *key, const char *value); /* none for NULL */
/* Of an integer, a bool, a float, a string or a list of integers. */
AttributeProto *onnx_new_attribute(Arena *arena, const Attr *attr);
NodeProto *onnx_new_node(Arena *arena, const char *op, Attrs attrs); /* without inputs and outputs */
void onnx_add_attribute(Arena *arena, NodeProto *node, AttributeProto *attribute);
TensorProto *onnx_new_tensor(Arena *arena, const char *name, const Tensor *tensor);
ValueInfoProto *onnx_new_info(Arena *arena, const char *name, const Type *type); /* `type` may be NULL */

/* `taken` maps each name of one kind in a file to an `int`, which is above 1 if it was wanted again. */
void onnx_take_name(Arena *arena, Map *taken, const char *name);
/* Takes and gives `wanted`, or else the first free one of "wanted_1", "wanted_2", ... */
const char *onnx_unique_name(Arena *arena, Map *taken, const char *wanted);

#endif
