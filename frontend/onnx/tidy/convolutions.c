#include "frontend/onnx/tidy/convolutions.h"

#include <math.h>
#include <string.h>

/* y = scale[c] * x + shift[c] on channel c. */
typedef struct ChannelMap {
    int64_t channels;
    double *scale, *shift;
} ChannelMap;

static bool is_float_list(const DocValue *value, int64_t count)
{
    return value && value->is_constant && dtype_is_float(value->tensor.dtype) &&
           tensor_count(&value->tensor) == count;
}

/* scale * (x - mean) / sqrt(variance + epsilon) + bias, which needs the running statistics. */
static bool map_of_batch_norm(const Editor *editor, const DocNode *node, ChannelMap map)
{
    const AttributeProto *epsilon = onnx_find_attribute(node->proto, "epsilon");
    if (node->outputs.count != 1 || doc_int(node, "training_mode", 0) || !doc_int(node, "spatial", 1) ||
        (editor->document->opset < 7 && !doc_int(node, "is_test", 0)))
        return false;
    for (int i = 1; i <= 4; i++)
        if (!is_float_list(input_of(node, i), map.channels))
            return false;
    for (int64_t c = 0; c < map.channels; c++) {
        map.scale[c] = constant_element(input_of(node, 1), c) /
                       sqrt(constant_element(input_of(node, 4), c) + (epsilon ? epsilon->f : 1e-5F));
        map.shift[c] =
            constant_element(input_of(node, 2), c) - map.scale[c] * constant_element(input_of(node, 3), c);
    }
    return true;
}

static bool map_of_arithmetic(const DocNode *node, const DocValue *x, const DocValue *other, ChannelMap map)
{
    if (!is_float_list(other, map.channels) && !is_float_list(other, 1))
        return false;
    const Tensor *tensor = &other->tensor;
    int channel_axis = tensor->rank - x->type.rank + 1;
    if (tensor_count(tensor) > 1 && (channel_axis < 0 || tensor->shape[channel_axis] != map.channels))
        return false;
    bool scales = doc_node_is(node, "Mul");
    for (int64_t c = 0; c < map.channels; c++) {
        double number = constant_element(other, tensor_count(tensor) > 1 ? c : 0);
        map.scale[c] = scales ? number : 1;
        map.shift[c] = scales ? 0 : number;
    }
    return true;
}

/* The weights of a Conv are [M, C / groups, ...], and those of a ConvTranspose [C, M / groups, ...]. */
static int64_t output_channel(const DocNode *conv, const Tensor *weights, int64_t groups, int64_t index)
{
    int64_t row = tensor_count(weights) / weights->shape[0];
    if (doc_node_is(conv, "Conv"))
        return index / row;
    int64_t group = index / row / (weights->shape[0] / groups);
    return group * weights->shape[1] + index % row / (row / weights->shape[1]);
}

static bool store_finite(Tensor *tensor, int64_t index, double number)
{
    scalar_store(tensor->dtype, tensor->data, index, (Scalar){.f = number});
    return isfinite(scalar_load(tensor->dtype, tensor->data, index).f);
}

/* Returns false, with nothing changed, if a number would leave the range of its type. */
static bool apply_map(Editor *editor, DocNode *conv, ChannelMap map, bool scales)
{
    const DocValue *weights = input_of(conv, 1), *bias = input_of(conv, 2);
    Tensor scaled = weights->tensor, shifted = {scaled.dtype, 1, {map.channels}, NULL};
    int64_t groups = doc_int(conv, "group", 1), count = scales ? tensor_count(&scaled) : 0;
    scaled.data = arena_alloc_buffer(editor->arena, dtype_bytes(scaled.dtype, count + 1));
    shifted.data = arena_alloc_buffer(editor->arena, dtype_bytes(scaled.dtype, map.channels));
    for (int64_t i = 0; i < count; i++)
        if (!store_finite(&scaled, i,
                          constant_element(weights, i) * map.scale[output_channel(conv, &scaled, groups, i)]))
            return false;
    bool has_bias = bias != NULL;
    for (int64_t c = 0; c < map.channels; c++) {
        has_bias |= map.shift[c] != 0;
        if (!store_finite(&shifted, c, (bias ? constant_element(bias, c) : 0) * map.scale[c] + map.shift[c]))
            return false;
    }
    if (has_bias)
        set_input(editor, conv, 2,
                  add_constant(editor, arena_format(editor->arena, "%s_bias", weights->name), shifted));
    if (scales)
        set_input(editor, conv, 1,
                  add_constant(editor, arena_format(editor->arena, "%s_scaled", weights->name), scaled));
    return true;
}

/* The convolution whose result only this node needs, if its weights are its own and not quantised. */
static DocNode *foldable_producer(const Editor *editor, const DocValue *x, int64_t *channels)
{
    DocNode *conv = producer_if(x, "Conv ConvTranspose");
    if (!conv || x->uses != 1 || x->graph != editor->graph || !x->has_type || x->type.rank < 3 ||
        !dim_as_int(x->type.dims[1], channels))
        return NULL;
    const DocValue *weights = input_of(conv, 1), *bias = input_of(conv, 2);
    bool has_weights = weights && weights->is_constant && dtype_is_float(weights->tensor.dtype) &&
                       tensor_count(&weights->tensor) > 0 &&
                       (weights->uses == 1 || tensor_count(&weights->tensor) <= SMALL_FOLDED_ELEMENTS);
    return has_weights && (!bias || is_float_list(bias, *channels)) ? conv : NULL;
}

bool fold_into_weights(Editor *editor, DocNode *node)
{
    bool is_norm = doc_node_is(node, "BatchNormalization");
    if (!is_norm && (editor->document->opset < 7 || !doc_node_is(node, "Mul Add")))
        return false;
    int side = !is_norm && input_of(node, 0) && input_of(node, 0)->is_constant;
    DocValue *x = input_of(node, side), *y = only_output(node);
    ChannelMap map;
    DocNode *conv = foldable_producer(editor, x, &map.channels);
    if (!conv || !have_one_shape(x, y))
        return false;
    map.scale = NEW_ARRAY(editor->arena, double, map.channels);
    map.shift = NEW_ARRAY(editor->arena, double, map.channels);
    if (!(is_norm ? map_of_batch_norm(editor, node, map)
                  : map_of_arithmetic(node, x, input_of(node, !side), map)) ||
        !apply_map(editor, conv, map, !doc_node_is(node, "Add")))
        return false;
    editor->computed = (Map){0}; /* the convolution is no longer what it was */
    x->is_new = true;            /* its result is another now, and so takes that name */
    x->uses = 0;
    return replace_value(editor, y, x);
}

static bool has_string(const DocNode *node, const char *name, const char *usual)
{
    const AttributeProto *attribute = onnx_find_attribute(node->proto, name);
    return !attribute ||
           (attribute->s.len == strlen(usual) && memcmp(attribute->s.data, usual, strlen(usual)) == 0);
}

/* The amounts of a Pad with zeros on all axes, the starts and then the ends. */
static bool zero_padding(const Editor *editor, const DocNode *pad, Ints *amounts)
{
    const AttributeProto *listed = onnx_find_attribute(pad->proto, "pads"),
                         *fill = onnx_find_attribute(pad->proto, "value");
    if (!has_string(pad, "mode", "constant") || input_of(pad, 3) || (fill && fill->f != 0) ||
        (input_of(pad, 2) && !is_filled_with(input_of(pad, 2), 0)))
        return false;
    if (listed)
        *amounts = (Ints){listed->ints, (int)listed->n_ints};
    return listed || constant_ints(editor, input_of(pad, 1), amounts);
}

bool fold_padding(Editor *editor, DocNode *node)
{
    const DocNode *pad = doc_node_is(node, "Conv") ? producer_if(input_of(node, 0), "Pad") : NULL;
    Ints amounts;
    if (!pad || !input_of(pad, 0) || !has_string(node, "auto_pad", "NOTSET") ||
        !zero_padding(editor, pad, &amounts))
        return false;
    const AttributeProto *own = onnx_find_attribute(node->proto, "pads");
    int rank = amounts.count / 2, count = 0;
    int64_t pads[2 * MAX_RANK];
    if (rank < 3 || rank > MAX_RANK || amounts.count % 2 || (own && own->n_ints != (size_t)amounts.count - 4))
        return false;
    for (int i = 0; i < amounts.count; i++) {
        int64_t amount = amounts.items[i];
        if (amount < 0 || (i % rank < 2 && amount))
            return false;
        if (i % rank < 2)
            continue;
        if (__builtin_add_overflow(amount, own ? own->ints[count] : 0, &pads[count]))
            return false;
        count++;
    }
    doc_set_attribute(editor->document, node, (Attr)A_INTS("pads", ((Ints){pads, count})));
    set_input(editor, node, 0, input_of(pad, 0));
    return false;
}
