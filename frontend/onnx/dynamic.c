#include "frontend/onnx/dynamic.h"

#include "frontend/dynamic/bounds.h"
#include "frontend/dynamic/build.h"
#include "frontend/dynamic/factors.h"
#include "frontend/dynamic/indices.h"
#include "frontend/dynamic/padding.h"
#include "frontend/onnx/attributes.h"
#include "frontend/onnx/observer.h"
#include "frontend/onnx/schema/messages.h"
#include "frontend/onnx/scope.h"

#include <string.h>

typedef struct Thawing {
    Thaw *thaw;
    OnnxNode *node;
    Value *inputs; /* NULL where there is no tensor */
    bool (*map)(OnnxNode *node);
    bool is_known;
} Thawing;

static bool known_sizes(const Thawing *thawing, int input, Dims *list)
{
    return input < thawing->node->input_count && thawing->inputs[input] &&
           rank_of(thawing->inputs[input]) == 1 && known_dims(thawing->inputs[input], list) &&
           list->count <= MAX_KNOWN_ELEMENTS;
}

/* One that has an entry for each of some axes. */
static bool known_list(const Thawing *thawing, int input, Dims *list)
{
    return known_sizes(thawing, input, list) && list->count <= MAX_RANK;
}

static const char *input_name(const Thawing *thawing, int input)
{
    return thawing->node->proto->input[input];
}

static void replace_list(const Thawing *thawing, int input, Dims before, Dims after)
{
    if (after.items != before.items)
        thawing->inputs[input] =
            ConstantDims(thawing->node->graph, thawing->inputs[input]->type, after.items);
}

/* `given` counted from 0, or 0 to `count` - 1 if it is empty. False if it has another length. */
static bool list_axes(const Thawing *thawing, Ints given, int count, Ints *axes)
{
    int rank = rank_of(thawing->inputs[0]);
    if (given.count ? given.count != count : count > rank)
        return false;
    int64_t *items = NEW_ARRAY(thawing->node->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = given.count ? normal_axis(thawing->node->graph, given.items[i], rank) : i;
    *axes = (Ints){items, count};
    return true;
}

/* An entry 0 copies a dim of the operand, and stays 0. */
static void thaw_target(const Thawing *thawing)
{
    Value x = thawing->inputs[0];
    Dims list;
    if (!known_list(thawing, 1, &list))
        return;
    Dim *entries = COPY_ARRAY(thawing->node->arena, Dim, list.items, list.count);
    bool copies = !onnx_int(thawing->node, "allowzero", 0);
    for (int i = 0; copies && i < MIN(list.count, rank_of(x)); i++)
        entries[i] = dim_is(entries[i], 0) ? dim_of(x, i) : entries[i];
    Dims thawed = thaw_reshape(thawing->thaw, x, (Dims){entries, list.count}, input_name(thawing, 1));
    if (thawed.items == entries)
        return;
    for (int i = 0; i < list.count; i++)
        entries[i] = thawed.items[i] == entries[i] ? list.items[i] : thawed.items[i];
    replace_list(thawing, 1, list, (Dims){entries, list.count});
}

static void thaw_expanded_sizes(const Thawing *thawing)
{
    Dims list;
    if (known_list(thawing, 1, &list))
        replace_list(thawing, 1, list,
                     thaw_expand(thawing->thaw, thawing->inputs, list, input_name(thawing, 1)));
}

static void thaw_resized_sizes(const Thawing *thawing)
{
    Dims list;
    Ints axes;
    if (known_list(thawing, 3, &list) &&
        list_axes(thawing, onnx_ints(thawing->node, "axes"), list.count, &axes))
        replace_list(thawing, 3, list,
                     thaw_resize(thawing->thaw, thawing->inputs[0], axes, list, input_name(thawing, 3)));
}

/* Bounds that an old opset gives as attributes cannot change here. */
static void refuse_frozen_attribute(const Thawing *thawing, const char *name)
{
    OnnxNode *node = thawing->node;
    Dims list = dims_from_ints(node->graph, onnx_ints(node, name));
    Ints axes;
    if (list_axes(thawing, onnx_ints(node, "axes"), list.count, &axes) &&
        thaw_slice(thawing->thaw, thawing->inputs[0], axes, list, NULL).items != list.items)
        thaw_refuse(thawing->thaw, "a size", "has it in an attribute, as before opset 10");
}

static void thaw_bounds(const Thawing *thawing)
{
    refuse_frozen_attribute(thawing, "starts");
    refuse_frozen_attribute(thawing, "ends");
    Ints given = NO_INTS, axes;
    if (thawing->node->input_count > 3 && thawing->inputs[3] && !known_ints(thawing->inputs[3], &given))
        return;
    for (int input = 1; input <= 2; input++) {
        Dims list;
        if (known_list(thawing, input, &list) && list_axes(thawing, given, list.count, &axes))
            replace_list(
                thawing, input, list,
                thaw_slice(thawing->thaw, thawing->inputs[0], axes, list, input_name(thawing, input)));
    }
}

static void thaw_parts(const Thawing *thawing)
{
    Value x = thawing->inputs[0];
    Dims list;
    if (known_sizes(thawing, 1, &list))
        replace_list(thawing, 1, list,
                     thaw_split(thawing->thaw, x, onnx_axis(thawing->node, 0, rank_of(x)), list,
                                input_name(thawing, 1)));
}

static void thaw_gathered(const Thawing *thawing)
{
    Value *inputs = thawing->inputs;
    if (thawing->node->input_count > 1 && inputs[1] && dtype_is_integer(dtype_of(inputs[1])))
        inputs[1] =
            thaw_index(thawing->thaw, inputs[0], inputs[1], onnx_axis(thawing->node, 0, rank_of(inputs[0])));
}

static void thaw_rows(const Thawing *thawing)
{
    Value *inputs = thawing->inputs;
    int64_t first_axis = onnx_int(thawing->node, "batch_dims", 0);
    if (thawing->node->input_count > 1 && inputs[1] && dtype_is_integer(dtype_of(inputs[1])) &&
        first_axis < MAX_RANK)
        inputs[1] = thaw_coordinates(thawing->thaw, inputs[0], inputs[1], (int)MAX(first_axis, -1));
}

/* ONNX lists all starts, and then all ends. */
static Dims half_of(const Thawing *thawing, Ints pads, int half)
{
    int count = pads.count / 2;
    return dims_from_ints(thawing->node->graph,
                          (Ints){count && half ? pads.items + count : pads.items, count});
}

static void warn_of_padding(const Thawing *thawing)
{
    Ints pads = onnx_ints(thawing->node, "pads");
    if (thawing->node->input_count < 2 || !thawing->inputs[1] || known_ints(thawing->inputs[1], &pads))
        thaw_warn_of_padding(thawing->thaw, thawing->inputs[0], half_of(thawing, pads, 0),
                             half_of(thawing, pads, 1));
}

/* The mapping gets a copy of the node. Its new `auto_pad` replaces the old one, or else `pads`. */
static void set_same_padding(OnnxNode *node)
{
    const char *replaced = onnx_has(node, "auto_pad") ? "auto_pad" : "pads";
    NodeProto *copy = COPY_ARRAY(node->arena, NodeProto, node->proto, 1);
    copy->attribute = COPY_ARRAY(node->arena, AttributeProto *, copy->attribute, copy->n_attribute);
    for (size_t i = 0; i < copy->n_attribute; i++)
        if (strcmp(copy->attribute[i]->name, replaced) == 0)
            copy->attribute[i] = onnx_new_attribute(node->arena, &(Attr)A_STRING("auto_pad", "SAME_UPPER"));
    node->proto = copy;
}

static void thaw_padding(const Thawing *thawing)
{
    OnnxNode *node = thawing->node;
    Ints pads = onnx_ints(node, "pads");
    FrozenWindow window = {dims_from_ints(node->graph, onnx_ints(node, "kernel_shape")),
                           half_of(thawing, pads, 0), half_of(thawing, pads, 1), onnx_ints(node, "strides"),
                           onnx_ints(node, "dilations")};
    int weights_at = strcmp(node->op->name, "QLinearConv") == 0 ? 3 : 1;
    Value weights = weights_at < node->input_count ? thawing->inputs[weights_at] : NULL;
    if (weights && rank_of(weights) > 2)
        window.taps = dims_between(weights, 2, rank_of(weights));
    const char *automatic = onnx_string(node, "auto_pad", "");
    if (strncmp(automatic, "SAME", strlen("SAME")) != 0 &&
        thaw_window(thawing->thaw, thawing->inputs, window))
        set_same_padding(node);
}

static void thaw_numbers(const Thawing *thawing)
{
    static const struct {
        const char *op;
        void (*thaw)(const Thawing *thawing);
    } rules[] = {
        {"Reshape", thaw_target},  {"Expand", thaw_expanded_sizes}, {"Resize", thaw_resized_sizes},
        {"Slice", thaw_bounds},    {"Split", thaw_parts},           {"Gather", thaw_gathered},
        {"GatherND", thaw_rows},   {"ScatterND", thaw_rows},        {"Pad", warn_of_padding},
        {"Conv", thaw_padding},    {"ConvInteger", thaw_padding},   {"QLinearConv", thaw_padding},
        {"MaxPool", thaw_padding}, {"AveragePool", thaw_padding},
    };
    for (int i = 0; i < COUNT(rules); i++)
        if (strcmp(rules[i].op, thawing->node->op->name) == 0)
            rules[i].thaw(thawing);
}

static void map_with(void *user, const Value *inputs)
{
    Thawing *thawing = user;
    for (int i = 0; i < thawing->node->input_count; i++)
        if (inputs[i])
            thawing->node->inputs[i].tensor = inputs[i];
    thawing->is_known = thawing->map(thawing->node);
}

static void thaw_and_map(void *argument)
{
    Thawing *thawing = argument;
    OnnxNode *node = thawing->node;
    Value first = thawing->inputs[0];
    if (first)
        thaw_numbers(thawing);
    int joined_axis =
        first && strcmp(node->op->name, "Concat") == 0 ? onnx_axis(node, 0, rank_of(first)) : -1;
    thaw_build(thawing->thaw,
               &(ThawedOp){node->graph, thawing->inputs, node->input_count, joined_axis, map_with, thawing});
}

/* `proto` and `frozen` are the node and its inputs as they were. */
static void tell_observer(const Thawing *thawing, const NodeProto *proto, const Value *frozen)
{
    const OnnxNode *node = thawing->node;
    const OnnxObserver *observer = node->scope->importer->options->observer;
    Value *changed = NEW_ARRAY(node->arena, Value, node->input_count);
    ThawedNode thawed = {proto, changed, .pads_same = node->proto != proto, node->scope->function != NULL};
    bool has_changed = thawed.pads_same;
    for (int i = 0; i < node->input_count; i++) {
        changed[i] = thawing->inputs[i] != frozen[i] ? thawing->inputs[i] : NULL;
        has_changed |= changed[i] != NULL;
    }
    if (observer && has_changed)
        observer->thawed(observer->user, &thawed);
}

bool onnx_thaw_node(OnnxNode *node, bool (*map)(OnnxNode *node))
{
    Importer *importer = node->scope->importer;
    const NodeProto *proto = node->proto;
    Value *frozen = NEW_ARRAY(node->arena, Value, node->input_count + 1);
    for (int i = 0; i < node->input_count; i++)
        frozen[i] = node->inputs[i].tensor;
    Thawing thawing = {importer->thaw, node, COPY_ARRAY(node->arena, Value, frozen, node->input_count + 1),
                       map, false};
    if (!protect(node->env, thaw_and_map, &thawing)) {
        importer->state.fails_whole |= importer->thaw->has_refused; /* and not only the branch around it */
        fail_raise(node->env);
    }
    tell_observer(&thawing, proto, frozen);
    for (int i = 0; thawing.is_known && i < node->output_count; i++)
        thaw_see_result(thawing.thaw, node->outputs[i].tensor);
    return thawing.is_known;
}
