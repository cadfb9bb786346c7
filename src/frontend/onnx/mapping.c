/* Reading the inputs and attributes of an ONNX node, and setting its outputs. */
#include "frontend/onnx/importer.h"

#include <stdio.h>
#include <string.h>

void onnx_unsupported(const OnnxNode *node, const char *format, ...)
{
    char use[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(use, sizeof use, format, arguments);
    va_end(arguments);
    fail_as(node->env, STATUS_UNSUPPORTED, "%s %s", node->op->name, use);
}

/* Inputs and outputs. */

Item onnx_item(const OnnxNode *node, int index)
{
    return index >= 0 && index < node->input_count ? node->inputs[index] : tensor_item(NULL);
}

Value item_tensor(const OnnxNode *node, Item item, const char *what)
{
    if (item.kind == ITEM_UNKNOWN)
        onnx_unsupported(node, "whose body is unsupported");
    if (item.kind != ITEM_TENSOR)
        fail(node->env, "%s of %s must be a tensor", what, node->op->name);
    return item.tensor;
}

Value onnx_optional(const OnnxNode *node, int index)
{
    Item item = onnx_item(node, index);
    return item.kind == ITEM_ABSENT ? NULL : item_tensor(node, item, "an input");
}

Value onnx_input(const OnnxNode *node, int index)
{
    Value input = onnx_optional(node, index);
    if (!input)
        fail(node->env, "%s lacks its input number %d", node->op->name, index + 1);
    return input;
}

Values onnx_inputs(const OnnxNode *node)
{
    Value *inputs = NEW_ARRAY(node->arena, Value, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = onnx_optional(node, i);
    return (Values){inputs, node->input_count};
}

Values onnx_required_inputs(const OnnxNode *node)
{
    for (int i = 0; i < node->input_count; i++)
        onnx_input(node, i);
    return onnx_inputs(node);
}

bool onnx_wants(const OnnxNode *node, int output)
{
    return output < node->output_count && *node->proto->output[output];
}

void onnx_set_item(OnnxNode *node, int index, Item item)
{
    if (onnx_wants(node, index))
        node->outputs[index] = item;
}

void onnx_set_output(OnnxNode *node, int index, Value value)
{
    onnx_set_item(node, index, tensor_item(value));
}

void onnx_set_outputs(OnnxNode *node, Values values)
{
    for (int i = 0; i < values.count; i++)
        onnx_set_output(node, i, values.items[i]);
}

Value onnx_map_directly(OnnxNode *node)
{
    onnx_input(node, 0);
    return Op(node->op->core, onnx_inputs(node), NO_ATTRS);
}

/* Attributes. */

static const AttributeProto *find_named(AttributeProto *const *attributes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(attributes[i]->name, name) == 0)
            return attributes[i];
    return NULL;
}

/* Inside a function, an attribute may refer to one of the call, which in turn may have a default. */
static const AttributeProto *find_attribute(const OnnxNode *node, const char *name)
{
    const AttributeProto *found = find_named(node->proto->attribute, node->proto->n_attribute, name);
    if (!found || !*found->ref_attr_name)
        return found;
    const Scope *scope = node->scope;
    if (!scope->call)
        fail(node->env, "the attribute '%s' refers to that of a function, but stands in none", name);
    const AttributeProto *given = find_attribute(scope->call, found->ref_attr_name);
    return given ? given
                 : find_named(scope->function->defaults, scope->function->n_defaults, found->ref_attr_name);
}

static bool holds_type(const AttributeProto *attribute, AttributeType type)
{
    switch (type) {
    case ATTRIBUTE_TENSOR: return attribute->t;
    case ATTRIBUTE_GRAPH: return attribute->g;
    case ATTRIBUTE_SPARSE_TENSOR: return attribute->sparse_tensor;
    default: return attribute->type == (int)type || attribute->type == ATTRIBUTE_UNTYPED;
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
    return attribute ? onnx_weight(node->scope->importer, attribute->t) : NULL;
}

int onnx_axis(const OnnxNode *node, int64_t fallback, int rank)
{
    return normal_axis(node->graph, onnx_int(node, "axis", fallback), rank);
}

/* Settings that come as tensors. */

Ints onnx_setting(const OnnxNode *node, const char *name, int input)
{
    Value given = onnx_optional(node, input);
    Ints ints;
    if (!given)
        return onnx_ints(node, name);
    if (!known_ints(given, &ints))
        onnx_unsupported(node, "whose input '%s' is not constant", name);
    return ints;
}

bool onnx_constant_int(Value x, int64_t *value)
{
    Dims elements;
    if (!known_dims(x, &elements) || elements.count != 1)
        return false;
    Facts *facts = x->graph->facts;
    if (dim_as_int(facts_simplify(facts, elements.items[0]), value))
        return true;
    if (dtype_of(x) != BOOL)
        return false;
    Truth is_zero = facts_decide(facts, pred_is(elements.items[0], 0));
    *value = is_zero == TRUTH_FALSE;
    return is_zero != TRUTH_UNKNOWN;
}

int onnx_list_length(const OnnxNode *node, Value list)
{
    int64_t length;
    if (!dtype_is_integer(dtype_of(list)))
        fail(node->env, "%s needs a list of integers, not %s", node->op->name,
             type_string(node->arena, list->type));
    if (!dim_as_int(facts_simplify(node->graph->facts, element_count(list)), &length))
        onnx_unsupported(node, "with a list of sizes whose length is not constant");
    if (length > MAX_UNROLLED_STEPS)
        fail(node->env, "a list of %lld sizes passes the limit of %d", (long long)length, MAX_UNROLLED_STEPS);
    return (int)length;
}

Value onnx_element(Value list, int index)
{
    Graph *graph = list->graph;
    Value flat = Reshape(list, DIMS(element_count(list)));
    return Cast(Reshape(Slice(flat, 0, dim_const(graph, index), dim_const(graph, index + 1), 1), NO_DIMS),
                I64);
}

Dim onnx_known_element(Value list, int index)
{
    Dims known;
    if (known_dims(list, &known))
        return known.items[index];
    return known_dims(onnx_element(list, index), &known) ? known.items[0] : NULL;
}

static Dims list_as_dims(const OnnxNode *node, Value list, Dim (*as_dim)(Value element))
{
    int length = onnx_list_length(node, list);
    Dims known;
    if (known_dims(list, &known))
        return known;
    Dim *dims = NEW_ARRAY(node->arena, Dim, length);
    for (int i = 0; i < length; i++) {
        dims[i] = onnx_known_element(list, i);
        if (!dims[i])
            dims[i] = as_dim(onnx_element(list, i));
    }
    return (Dims){dims, length};
}

Dims onnx_sizes(const OnnxNode *node, Value sizes)
{
    Dims dims = list_as_dims(node, sizes, SizeFrom);
    for (int i = 0; i < dims.count; i++)
        require(node->graph, pred_at_least(dims.items[i], 0), "a size cannot be negative");
    return dims;
}

/* Symbols are never negative, so n is max(n, 0) - max(-n, 0). */
static Dim signed_size_from(Value n)
{
    Dim above = SizeFrom(Maximum(n, Like(n, 0)));
    return dim_sub(above, SizeFrom(Maximum(Neg(n), Like(n, 0))));
}

Dims onnx_signed_sizes(const OnnxNode *node, Value offsets)
{
    return list_as_dims(node, offsets, signed_size_from);
}

Value onnx_stack(const OnnxNode *node, Values parts, int64_t axis)
{
    int at = normal_axis(node->graph, axis, rank_of(parts.items[0]) + 1);
    Value *slices = NEW_ARRAY(node->arena, Value, parts.count);
    for (int i = 0; i < parts.count; i++)
        slices[i] = InsertAxis(parts.items[i], at);
    return Concat((Values){slices, parts.count}, at);
}

Value onnx_broadcast_onto(Value x, Value target)
{
    int skipped = rank_of(target) - rank_of(x);
    bool plain = skipped >= 0;
    for (int i = 0; plain && i < rank_of(x); i++)
        plain = dim_is(dim_of(x, i), 1) || dim_of(x, i) == dim_of(target, skipped + i);
    return plain ? x : Expand(x, shape_of(target));
}
