#include "frontend/onnx/tidy/editor.h"

#include <string.h>

enum { MOST_SHARED_BYTES = 1024 };

DocValue *input_of(const DocNode *node, int index)
{
    return index < node->inputs.count ? doc_resolve(node->inputs.items[index]) : NULL;
}

DocValue *only_output(const DocNode *node)
{
    for (int i = 1; i < node->outputs.count; i++)
        if (node->outputs.items[i] && node->outputs.items[i]->uses)
            return NULL;
    return node->outputs.count ? node->outputs.items[0] : NULL;
}

DocNode *producer_if(const DocValue *value, const char *ops)
{
    return value && doc_node_is(value->producer, ops) ? value->producer : NULL;
}

bool constant_ints(const Editor *editor, const DocValue *value, Ints *ints)
{
    if (!value || !value->is_constant || !dtype_is_signed(value->tensor.dtype) ||
        tensor_count(&value->tensor) > MAX_KNOWN_ELEMENTS)
        return false;
    int count = (int)tensor_count(&value->tensor);
    int64_t *items = NEW_ARRAY(editor->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = scalar_load(value->tensor.dtype, value->tensor.data, i).i;
    *ints = (Ints){items, count};
    return true;
}

double constant_element(const DocValue *constant, int64_t index)
{
    const Tensor *tensor = &constant->tensor;
    return scalar_cast(scalar_load(tensor->dtype, tensor->data, index), tensor->dtype, F64).f;
}

static bool is_uniform(const DocValue *constant)
{
    double first = constant_element(constant, 0);
    for (int64_t i = 1, count = tensor_count(&constant->tensor); i < count; i++)
        if (constant_element(constant, i) != first)
            return false;
    return true;
}

bool is_filled_with(DocValue *value, double number)
{
    if (!value || !value->is_constant)
        return false;
    if (tensor_count(&value->tensor) == 0)
        return true;
    if (constant_element(value, 0) != number)
        return false;
    if (value->is_uniform == TRUTH_UNKNOWN)
        value->is_uniform = is_uniform(value) ? TRUTH_TRUE : TRUTH_FALSE;
    return value->is_uniform == TRUTH_TRUE;
}

bool have_one_shape(const DocValue *a, const DocValue *b)
{
    return a && b && a->has_type && b->has_type &&
           type_same(a->type, (Type){a->type.dtype, b->type.rank, b->type.dims});
}

bool editor_proves(const Editor *editor, Pred pred)
{
    if (editor->outer && graph_pred_depends_on_data(editor->analysed, pred))
        return false; /* a branch may use the symbol's name for a size of its own */
    return facts_prove(editor->analysed->facts, pred);
}

DimPool *editor_pool(const Editor *editor)
{
    return editor->analysed->pool;
}

static DocValue *new_value(Editor *editor, const char *name, const Type *type)
{
    DocValue *value = NEW(editor->arena, DocValue);
    *value = (DocValue){.name = onnx_unique_name(editor->arena, &editor->document->names, name),
                        .graph = editor->graph,
                        .is_new = true,
                        .has_type = type != NULL};
    if (type)
        value->type = (Type){type->dtype, type->rank, COPY_ARRAY(editor->arena, Dim, type->dims, type->rank)};
    return value;
}

DocValue *add_constant(Editor *editor, const char *name, Tensor tensor)
{
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < tensor.rank; axis++)
        dims[axis] = dim_int(editor_pool(editor), tensor.shape[axis]);
    DocValue *value = new_value(editor, name, &(Type){tensor.dtype, tensor.rank, dims});
    value->is_constant = true;
    value->tensor = tensor;
    PUSH(editor->arena, &editor->graph->weights, value);
    return value;
}

static size_t bytes_of(const Tensor *tensor)
{
    return dtype_bytes(tensor->dtype, tensor_count(tensor));
}

static bool same_tensor(const void *stored, const void *wanted)
{
    const Tensor *a = stored, *b = wanted;
    return tensor_same_type(a, b) && memcmp(a->data, b->data, bytes_of(a)) == 0;
}

DocValue *shared_constant(Editor *editor, DocValue *constant)
{
    const Tensor *tensor = &constant->tensor;
    if (bytes_of(tensor) > MOST_SHARED_BYTES)
        return constant;
    uint64_t hash =
        hash_bytes(hash_bytes(tensor->dtype, tensor->shape, (size_t)tensor->rank * sizeof(int64_t)),
                   tensor->data, bytes_of(tensor));
    DocValue *first = map_get_hashed(&editor->constants, hash, tensor, same_tensor);
    if (!first)
        map_put_hashed(editor->arena, &editor->constants, hash, tensor, same_tensor, constant);
    return first ? first : constant;
}

DocValue *add_ints(Editor *editor, Ints ints, int rank)
{
    int64_t *data = NEW_ARRAY(editor->arena, int64_t, ints.count + 1);
    for (int i = 0; i < ints.count; i++)
        data[i] = ints.items[i];
    return shared_constant(editor, add_constant(editor, "sizes", (Tensor){I64, rank, {ints.count}, data}));
}

static void set_inputs(Editor *editor, DocNode *node, DocValues inputs)
{
    node->inputs = (DocValues){0};
    for (int i = 0; i < inputs.count; i++)
        set_input(editor, node, i, inputs.items[i]);
}

DocValue *add_node(Editor *editor, const char *op, DocValues inputs, Attrs attrs, const Type *type)
{
    Document *document = editor->document;
    DocNode *node = NEW(editor->arena, DocNode);
    node->proto = onnx_new_node(editor->arena, op, attrs);
    node->proto->name = (char *)onnx_unique_name(document->arena, &document->node_names,
                                                 arena_format(editor->arena, "tidy_%s", op));
    node->is_settled = true;
    set_inputs(editor, node, inputs);
    DocValue *value = new_value(editor, arena_format(editor->arena, "%s_output", node->proto->name), type);
    value->producer = node;
    PUSH(editor->arena, &node->outputs, value);
    PUSH(editor->arena, &editor->nodes, node);
    return value;
}

void set_input(Editor *editor, DocNode *node, int index, DocValue *value)
{
    while (node->inputs.count <= index)
        PUSH(editor->arena, &node->inputs, NULL);
    if (input_of(node, index) == value)
        return;
    node->inputs.items[index] = value;
    value->uses++;
    ++*editor->changes;
}

void set_op(Editor *editor, DocNode *node, const char *op, DocValues inputs)
{
    node->proto->op_type = (char *)op;
    node->proto->n_attribute = 0;
    set_inputs(editor, node, inputs);
}

/* The old value gets the other name, since its node may stay for another result. */
static void hand_over_name(DocValue *value, DocValue *by)
{
    const char *name = by->name;
    by->name = value->name;
    by->declared = value->declared;
    by->is_output = value->is_output;
    by->is_new = value->is_output = false;
    value->name = name;
    value->declared = NULL;
}

bool replace_value(Editor *editor, DocValue *value, DocValue *by)
{
    DocNode *node = value->producer;
    if (value == by)
        return false;
    if (value->is_output && (!by->producer || by->graph != value->graph || by->is_output)) {
        if (doc_node_is(node, "Identity") && input_of(node, 0) == by)
            return false;
        by = add_node(editor, "Identity", DOC_VALUES(by), NO_ATTRS, value->has_type ? &value->type : NULL);
    }
    if (by->is_new && by->producer && by->producer->is_settled && node && node->outputs.count == 1 &&
        *node->proto->name) {
        char *name = by->producer->proto->name;
        by->producer->proto->name = node->proto->name;
        node->proto->name = name;
    }
    if (value->is_output || by->is_new)
        hand_over_name(value, by);
    if (!by->has_type && value->has_type && !by->is_input && by->graph == value->graph) {
        by->has_type = true;
        by->type = value->type;
    }
    by->uses += value->uses;
    value->replacement = by;
    ++*editor->changes;
    return true;
}
