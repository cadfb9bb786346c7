#include "frontend/onnx/tidy/needless.h"

#include "frontend/onnx/schema/decode.h"
#include "ir/node.h"

#include <string.h>

/* Learned vectors stay apart even if they are equal, so that each keeps its name. */
static bool may_share(const DocValue *value)
{
    return value->is_constant && !value->is_input && !value->is_output &&
           (!dtype_is_float(value->tensor.dtype) || value->tensor.rank == 0 || !value->initializer);
}

void share_weights(Editor *editor)
{
    DocValues weights = editor->graph->weights;
    for (int i = 0; i < weights.count; i++) {
        DocValue *weight = weights.items[i],
                 *first = may_share(weight) ? shared_constant(editor, weight) : weight;
        first->is_new = false;
        replace_value(editor, weight, first);
    }
}

bool fold_constant(Editor *editor, DocNode *node)
{
    bool folded = false;
    for (int i = 0; i < node->outputs.count; i++) {
        DocValue *value = node->outputs.items[i];
        if (!value || !value->is_constant || !value->uses)
            continue;
        if (value->is_output && doc_node_is(node, "Constant Identity"))
            return true;
        DocValue *by = doc_node_is(node, "Identity") && input_of(node, 0)->is_constant
                           ? input_of(node, 0)
                           : shared_constant(editor, add_constant(editor, "constant", value->tensor));
        folded |= replace_value(editor, value, by);
    }
    return folded && node->outputs.count == 1;
}

/* No-ops. */

static bool is_identity_permutation(const DocNode *node)
{
    const AttributeProto *perm = onnx_find_attribute(node->proto, "perm");
    for (size_t i = 0; perm && i < perm->n_ints; i++)
        if (perm->ints[i] != (int64_t)i)
            return false;
    return perm != NULL;
}

static bool is_empty(const DocValue *value, int64_t axis)
{
    int64_t at = axis < 0 ? axis + value->type.rank : axis;
    return value->has_type && at >= 0 && at < value->type.rank && dim_is(value->type.dims[at], 0);
}

static DocValue *only_part(const DocNode *concat)
{
    DocValue *part = NULL;
    for (int i = 0; i < concat->inputs.count; i++) {
        if (!input_of(concat, i) || is_empty(input_of(concat, i), doc_int(concat, "axis", 0)))
            continue;
        if (part)
            return NULL;
        part = input_of(concat, i);
    }
    return part;
}

/* x + 0, x * 1 and their like, and a Where whose condition is the same everywhere. */
static DocValue *beside_neutral(const DocNode *node)
{
    static const struct {
        const char *op;
        double neutral;
        bool commutes;
    } ops[] = {{"Add", 0, true},  {"Sub", 0, false}, {"Mul", 1, true}, {"Div", 1, false},
               {"Pow", 1, false}, {"And", 1, true},  {"Or", 0, true}};
    DocValue *a = input_of(node, 0), *b = input_of(node, 1);
    if (doc_node_is(node, "Where"))
        return is_filled_with(a, 1) ? b : is_filled_with(a, 0) ? input_of(node, 2) : NULL;
    for (int i = 0; i < COUNT(ops); i++)
        if (doc_node_is(node, ops[i].op))
            return is_filled_with(b, ops[i].neutral)                      ? a
                   : ops[i].commutes && is_filled_with(a, ops[i].neutral) ? b
                                                                          : NULL;
    return NULL;
}

/* The input that the node gives back, provided that the shapes agree. */
static DocValue *kept_input(const DocNode *node, const DocValue *y)
{
    DocValue *x = input_of(node, 0);
    if (doc_node_is(node, "Reshape Expand Flatten Squeeze Tile Split"))
        return node->constrains ? NULL : x;
    if (doc_node_is(node, "Slice"))
        return !input_of(node, 4) || is_filled_with(input_of(node, 4), 1) ? x : NULL;
    if (doc_node_is(node, "Pad"))
        return is_filled_with(input_of(node, 1), 0) ? x : NULL;
    if (doc_node_is(node, "Cast CastLike"))
        return x && x->has_type && x->type.dtype == y->type.dtype ? x : NULL;
    return doc_node_is(node, "Concat") ? only_part(node) : beside_neutral(node);
}

static bool always_keeps_input(const Editor *editor, const DocNode *node)
{
    if (doc_node_is(node, "Dropout"))
        return editor->document->opset >= 7 && (!input_of(node, 2) || is_filled_with(input_of(node, 2), 0));
    if (doc_node_is(node, "Transpose"))
        return is_identity_permutation(node);
    return doc_node_is(node, "Identity") ||
           (node->inputs.count == 1 && doc_node_is(node, "Concat Sum Max Min"));
}

bool drop_no_op(Editor *editor, DocNode *node)
{
    DocValue *y = only_output(node);
    if (!y || !input_of(node, 0))
        return false;
    if (always_keeps_input(editor, node))
        return replace_value(editor, y, input_of(node, 0));
    DocValue *x = y->has_type ? kept_input(node, y) : NULL;
    return have_one_shape(x, y) && (!doc_node_is(node, "Split") || node->outputs.count == 1) &&
           replace_value(editor, y, x);
}

/* Branches. */

/* The other branch, or another body, may use the same name. */
static const char *name_outside(Document *document, Map *taken, const char *name)
{
    const int *count = map_get_string(taken, name);
    return *name && count && *count > 1 ? onnx_unique_name(document->arena, taken, name) : name;
}

static void move_out(Editor *editor, DocValue *value)
{
    if (!value)
        return;
    value->name = name_outside(editor->document, &editor->document->names, value->name);
    value->graph = editor->graph;
    value->is_output = false;
}

bool inline_branch(Editor *editor, DocNode *node)
{
    DocValue *condition = doc_node_is(node, "If") ? input_of(node, 0) : NULL;
    if (!condition || !condition->is_constant || tensor_count(&condition->tensor) != 1)
        return false;
    const AttributeProto *taken =
        onnx_find_attribute(node->proto, is_filled_with(condition, 0) ? "else_branch" : "then_branch");
    DocGraph *branch = NULL;
    for (int i = 0; taken && i < node->bodies.count; i++)
        branch = node->bodies.items[i]->proto == taken->g ? node->bodies.items[i] : branch;
    if (!branch || branch->outputs.count != node->outputs.count || branch->inputs.count)
        return false;
    for (int i = 0; i < branch->weights.count; i++) {
        move_out(editor, branch->weights.items[i]);
        PUSH(editor->arena, &editor->graph->weights, branch->weights.items[i]);
    }
    for (int i = 0; i < branch->nodes.count; i++) {
        DocNode *inner = branch->nodes.items[i];
        inner->proto->name =
            (char *)name_outside(editor->document, &editor->document->node_names, inner->proto->name);
        for (int k = 0; k < inner->outputs.count; k++)
            move_out(editor, inner->outputs.items[k]);
        for (int k = 0; k < inner->bodies.count; k++)
            inner->bodies.items[k]->outer = editor->graph;
        PUSH(editor->arena, &editor->nodes, inner);
    }
    node->bodies.count = 0;
    for (int i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i])
            replace_value(editor, node->outputs.items[i], doc_resolve(branch->outputs.items[i]));
    return true;
}

/* Doubled nodes. */

static ProtobufCBinaryData packed(Arena *arena, const AttributeProto *attribute)
{
    AttributeProto copy = *attribute;
    TensorProto tensor;
    if (copy.t && copy.t->has_raw_data) {
        tensor = *copy.t;
        tensor.raw_data = onnx_raw_data(copy.t);
        copy.t = &tensor;
    }
    uint8_t *bytes = NEW_ARRAY(arena, uint8_t, protobuf_c_message_get_packed_size(&copy.base));
    return (ProtobufCBinaryData){protobuf_c_message_pack(&copy.base, bytes), bytes};
}

static bool same_text(const void *stored, const void *wanted)
{
    const Text *a = stored, *b = wanted;
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static Text *signature(Arena *arena, const DocNode *node)
{
    Text *text = COPY_ARRAY(arena, Text, &(Text){.arena = arena}, 1);
    text_format(text, "%s %d ", node->proto->op_type, node->inputs.count);
    for (int i = 0; i < node->inputs.count; i++)
        text_add_bytes(text, (const void *)&(DocValue *){input_of(node, i)}, sizeof(DocValue *));
    for (int i = 0; i < node->outputs.count; i++)
        text_add(text, node->outputs.items[i] ? "y" : "_");
    for (size_t i = 0; i < node->proto->n_attribute; i++) {
        ProtobufCBinaryData bytes = packed(arena, node->proto->attribute[i]);
        text_format(text, " %zu ", bytes.len);
        text_add_bytes(text, bytes.data, bytes.len);
    }
    return text;
}

/* An unknown op may be random. Runtimes fuse each user of a quantised tensor with a DequantizeLinear of its
 * own. */
static bool may_merge(const DocNode *node)
{
    return onnx_is_default_domain(node->proto->domain) && !node->is_opaque && !node->bodies.count &&
           strncmp(node->proto->op_type, "Random", 6) != 0 &&
           !doc_node_is(node, "Bernoulli Multinomial Dropout Constant Identity DequantizeLinear");
}

bool merge_doubled(Editor *editor, DocNode *node)
{
    if (!may_merge(node))
        return false;
    const Text *key = signature(editor->arena, node);
    uint64_t hash = hash_bytes(0, key->bytes, key->size);
    const DocNode *first = map_get_hashed(&editor->computed, hash, key, same_text);
    if (!first) {
        map_put_hashed(editor->arena, &editor->computed, hash, key, same_text, node);
        return false;
    }
    for (int i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i])
            replace_value(editor, node->outputs.items[i], doc_resolve(first->outputs.items[i]));
    return true;
}
