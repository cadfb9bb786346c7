/* Sequences and optionals. They exist only during the import, as lists of values, and leave no op behind. */
#include "frontend/onnx/bodies.h"
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/scope.h"

static Values sequence_input(const OnnxNode *node, int index)
{
    Item item = onnx_item(node, index);
    if (item.kind != ITEM_SEQUENCE)
        fail(node->env, "input number %d of %s must be a sequence", index + 1, node->op->name);
    return item.sequence;
}

static void check_length(const OnnxNode *node, int64_t length)
{
    if (length > MAX_UNROLLED_ITERATIONS)
        fail_unsupported(node->env, "with a sequence longer than the limit of %d", MAX_UNROLLED_ITERATIONS);
}

static void count_nodes(const OnnxNode *node, int count)
{
    count_expansion(node->env, &node->scope->importer->expanded_nodes, count);
}

static void set_sequence(OnnxNode *node, int output, Values values)
{
    enum { ELEMENTS_A_NODE = 32 }; /* about as much memory */
    Importer *importer = node->scope->importer;
    check_length(node, values.count);
    count_nodes(node, values.count / ELEMENTS_A_NODE);
    values.items = COPY_ARRAY(importer->arena, Value, values.items, values.count);
    onnx_set_item(node, output, (Item){.kind = ITEM_SEQUENCE, .sequence = values});
}

/* From 0 to `last`, which is also the default. A negative one counts from `length`. */
static int position_input(const OnnxNode *node, int index, int length, int last)
{
    Value given = onnx_optional(node, index);
    int64_t position = last;
    if (given && !is_constant_int(given, &position))
        fail_unsupported(node->env, "at a position that is not constant");
    if (position < -length || position > last || last < 0)
        fail(node->env, "the position %lld is outside a sequence of %d", (long long)position, length);
    return (int)(position < 0 ? position + length : position);
}

static void map_construct(OnnxNode *node)
{
    set_sequence(node, 0, onnx_required_inputs(node));
}

static void map_insert(OnnxNode *node)
{
    Values old = sequence_input(node, 0);
    int at = position_input(node, 2, old.count, old.count);
    Value *values = NEW_ARRAY(node->arena, Value, old.count + 1);
    for (int i = 0; i < old.count; i++)
        values[i + (i >= at)] = old.items[i];
    values[at] = onnx_input(node, 1);
    set_sequence(node, 0, (Values){values, old.count + 1});
}

static void map_erase(OnnxNode *node)
{
    Values old = sequence_input(node, 0);
    int at = position_input(node, 1, old.count, old.count - 1);
    Value *values = NEW_ARRAY(node->arena, Value, old.count - 1);
    for (int i = 0; i < old.count - 1; i++)
        values[i] = old.items[i + (i >= at)];
    set_sequence(node, 0, (Values){values, old.count - 1});
}

static Value map_at(OnnxNode *node)
{
    Values values = sequence_input(node, 0);
    return values.items[position_input(node, 1, values.count, values.count - 1)];
}

static Value map_length(OnnxNode *node)
{
    return DimScalar(node->graph, dim_const(node->graph, sequence_input(node, 0).count));
}

static Value map_concat_from_sequence(OnnxNode *node)
{
    Values parts = sequence_input(node, 0);
    int64_t axis = onnx_required_int(node, "axis");
    if (!parts.count)
        fail(node->env, "an empty sequence cannot be concatenated");
    count_nodes(node, parts.count);
    if (onnx_int(node, "new_axis", 0))
        return Stack(parts, axis);
    return Concat(parts, normal_axis(node->graph, axis, rank_of(parts.items[0])));
}

/* Parts of size `part`, and a last one with what is left. */
static Dims chunks(const OnnxNode *node, Dim whole, Dim part)
{
    int64_t count;
    require(node->graph, pred_at_least(part, 1), "the parts of a split cannot be empty");
    if (!dim_as_int(facts_simplify(node->graph->facts, dim_ceildiv(whole, part)), &count))
        fail_unsupported(node->env, "whose number of parts is not constant");
    check_length(node, count);
    Dim *sizes = NEW_ARRAY(node->arena, Dim, count);
    for (int i = 0; i < count; i++)
        sizes[i] = i < count - 1 ? part : dim_sub(whole, dim_mul_int(part, i));
    return (Dims){sizes, (int)count};
}

static void map_split_to_sequence(OnnxNode *node)
{
    Value x = onnx_input(node, 0), split = onnx_optional(node, 1);
    int axis = onnx_axis(node, 0, rank_of(x));
    Dims sizes = split ? onnx_sizes(node, split) : DIMS(dim_const(node->graph, 1));
    if (!split || !rank_of(split))
        sizes = chunks(node, dim_of(x, axis), sizes.items[0]);
    count_nodes(node, sizes.count);
    Value *parts = SplitInto(x, axis, sizes);
    bool drops_axis = !onnx_int(node, "keepdims", 1) && !split;
    for (int i = 0; drops_axis && i < sizes.count; i++)
        parts[i] = RemoveAxis(parts[i], axis);
    set_sequence(node, 0, (Values){parts, sizes.count});
}

/* The body gets one element of each sequence, and each tensor whole. */
static void map_sequence_map(OnnxNode *node)
{
    int length = sequence_input(node, 0).count;
    for (int i = 1; i < node->input_count; i++)
        if (onnx_item(node, i).kind == ITEM_SEQUENCE && sequence_input(node, i).count != length)
            fail(node->env, "the sequences of SequenceMap must have one length");
    const GraphProto *body = onnx_body(node, "body", node->input_count, node->output_count);
    Item *inputs = NEW_ARRAY(node->arena, Item, body->n_input),
         *outputs = NEW_ARRAY(node->arena, Item, body->n_output);
    Value *results = NEW_ARRAY(node->arena, Value, (size_t)node->output_count * (size_t)length);
    for (int iteration = 0; iteration < length; iteration++) {
        for (int i = 0; i < node->input_count; i++) {
            Item item = node->inputs[i];
            inputs[i] = item.kind == ITEM_SEQUENCE ? tensor_item(item.sequence.items[iteration]) : item;
        }
        onnx_run_body(node, body, iteration, inputs, outputs);
        for (int i = 0; i < node->output_count; i++)
            results[(ptrdiff_t)i * length + iteration] =
                onnx_tensor_of(node, outputs[i], "a result of the body");
    }
    for (int i = 0; i < node->output_count; i++)
        set_sequence(node, i, (Values){results + (ptrdiff_t)i * length, length});
}

static void map_pass_on(OnnxNode *node)
{
    onnx_set_item(node, 0, onnx_item(node, 0));
}

static Value map_has_element(OnnxNode *node)
{
    return Number(node->graph, BOOL, onnx_item(node, 0).kind != ITEM_ABSENT);
}

static void map_get_element(OnnxNode *node)
{
    if (onnx_item(node, 0).kind == ITEM_ABSENT)
        fail(node->env, "an empty optional has no element");
    map_pass_on(node);
}

const OnnxOp onnx_sequence_ops[] = {
    {"SequenceEmpty", .map_many = map_construct, .ignored = CHOICES("dtype")},
    {"SequenceConstruct", .map_many = map_construct},
    {"SequenceInsert", .map_many = map_insert},
    {"SequenceErase", .map_many = map_erase},
    {"SequenceAt", .map = map_at},
    {"SequenceLength", .map = map_length},
    {"SequenceMap", .map_many = map_sequence_map},
    {"ConcatFromSequence", .map = map_concat_from_sequence},
    {"SplitToSequence", .map_many = map_split_to_sequence},
    {"Identity", .map_many = map_pass_on},
    {"Optional", .map_many = map_pass_on, .ignored = CHOICES("type")},
    {"OptionalHasElement", .map = map_has_element},
    {"OptionalGetElement", .map_many = map_get_element},
    {.name = NULL},
};
