#include "frontend/onnx/attributes.h"

#include "base/float_text.h"
#include "base/nearest.h"
#include "frontend/onnx/weights.h"
#include "ir/build/body.h"

#include <string.h>

/* Its position, or -1. */
static int find_named(const OnnxNode *node, AttributeProto *const *attributes, size_t count, const char *name)
{
    if (count > MAX_ONNX_LIST)
        fail(node->env, "%zu attributes pass the limit of %d", count, MAX_ONNX_LIST);
    for (int i = 0; i < (int)count; i++)
        if (strcmp(attributes[i]->name, name) == 0)
            return i;
    return -1;
}

/* Inside a function, an attribute may refer to one of the call, which in turn may have a default. */
static const AttributeProto *find_attribute(const OnnxNode *node, const char *name)
{
    int at = find_named(node, node->proto->attribute, node->proto->n_attribute, name);
    if (at < 0)
        return NULL;
    node->handled->attributes[at] = true;
    const AttributeProto *found = node->proto->attribute[at];
    if (!*found->ref_attr_name)
        return found;
    const Scope *scope = node->scope;
    if (!scope->call)
        fail(node->env, "the attribute '%s' refers to that of a function, but stands in none", name);
    const AttributeProto *given = find_attribute(scope->call, found->ref_attr_name);
    if (given)
        return given;
    at = find_named(node, scope->function->defaults, scope->function->n_defaults, found->ref_attr_name);
    return at < 0 ? NULL : scope->function->defaults[at];
}

/* The oldest models give no type, and then the field that is set tells it. An empty list sets none. */
static bool holds_untyped(const AttributeProto *attribute, AttributeType type)
{
    return attribute->has_f == (type == ATTRIBUTE_FLOAT) && attribute->has_i == (type == ATTRIBUTE_INT) &&
           attribute->has_s == (type == ATTRIBUTE_STRING) &&
           (!attribute->n_floats || type == ATTRIBUTE_FLOATS) &&
           (!attribute->n_ints || type == ATTRIBUTE_INTS) &&
           (!attribute->n_strings || type == ATTRIBUTE_STRINGS);
}

static bool holds_type(const AttributeProto *attribute, AttributeType type)
{
    switch (type) {
    case ATTRIBUTE_TENSOR: return attribute->t;
    case ATTRIBUTE_GRAPH: return attribute->g;
    case ATTRIBUTE_SPARSE_TENSOR: return attribute->sparse_tensor;
    default:
        return attribute->type == ATTRIBUTE_UNTYPED ? holds_untyped(attribute, type)
                                                    : attribute->type == (int)type;
    }
}

const AttributeProto *onnx_attribute(const OnnxNode *node, const char *name, AttributeType type)
{
    const AttributeProto *attribute = find_attribute(node, name);
    if (attribute && !holds_type(attribute, type))
        fail(node->env, "the attribute '%s' of %s has the wrong type", name, node->op->name);
    return attribute;
}

bool onnx_has(const OnnxNode *node, const char *name)
{
    return find_attribute(node, name);
}

int64_t onnx_int(const OnnxNode *node, const char *name, int64_t fallback)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_INT);
    return attribute ? attribute->i : fallback;
}

int64_t onnx_required_int(const OnnxNode *node, const char *name)
{
    if (!onnx_has(node, name))
        fail(node->env, "%s lacks its attribute '%s'", node->op->name, name);
    return onnx_int(node, name, 0);
}

/* The shortest decimal that gives the same float, so that an epsilon prints as 1e-5. */
static double as_written(float value)
{
    char text[FLOAT_TEXT_SIZE];
    double shortest = parse_float(format_float(text, value, true), NULL);
    return (float)shortest == value ? shortest : value;
}

double onnx_float(const OnnxNode *node, const char *name, double fallback)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_FLOAT);
    return attribute ? as_written(attribute->f) : fallback;
}

static const char *string_of(const OnnxNode *node, ProtobufCBinaryData bytes)
{
    return bytes.len ? arena_string(node->arena, (const char *)bytes.data, bytes.len) : "";
}

const char *onnx_string(const OnnxNode *node, const char *name, const char *fallback)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_STRING);
    return attribute ? string_of(node, attribute->s) : fallback;
}

int onnx_choice(const OnnxNode *node, const char *name, const char *const *choices)
{
    Nearest nearest = {.wanted = onnx_string(node, name, choices[0])};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], nearest.wanted) == 0)
            return i;
        nearest_offer(&nearest, choices[i]);
    }
    fail_unknown(node->env, STATUS_INVALID, name, &nearest);
}

DType onnx_dtype(const OnnxNode *node, const char *name, DType fallback)
{
    return onnx_dtype_of_code(node->env, onnx_int(node, name, onnx_type_code(fallback)));
}

Ints onnx_ints(const OnnxNode *node, const char *name)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_INTS);
    return attribute ? (Ints){attribute->ints, (int)attribute->n_ints} : NO_INTS;
}

Floats onnx_floats(const OnnxNode *node, const char *name)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_FLOATS);
    int count = attribute ? (int)attribute->n_floats : 0;
    double *items = NEW_ARRAY(node->arena, double, count);
    for (int i = 0; i < count; i++)
        items[i] = attribute->floats[i];
    return (Floats){items, count};
}

const char *const *onnx_strings(const OnnxNode *node, const char *name, int *count)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_STRINGS);
    *count = attribute ? (int)attribute->n_strings : 0;
    const char **items = NEW_ARRAY(node->arena, const char *, *count);
    for (int i = 0; attribute && i < *count; i++)
        items[i] = string_of(node, attribute->strings[i]);
    return items;
}

Value onnx_tensor(const OnnxNode *node, const char *name)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_TENSOR);
    return attribute ? capture(node->graph, onnx_weight(node->scope->importer, attribute->t)) : NULL;
}

int onnx_axis(const OnnxNode *node, int64_t fallback, int rank)
{
    return normal_axis(node->graph, onnx_int(node, "axis", fallback), rank);
}
