/* Sequences and optionals. They exist only during the import, as tensors (frontend/common/sequence.h). */
#include "frontend/common/conditions.h"
#include "frontend/onnx/bodies.h"
#include "frontend/onnx/items.h"
#include "frontend/onnx/loops.h"
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/scope.h"
#include "ir/build/body.h"

static Item sequence_input_item(const OnnxNode *node, int index)
{
    Item item = onnx_item(node, index);
    if (item.kind != ITEM_SEQUENCE)
        fail(node->env, "input number %d of %s must be a sequence", index + 1, node->op->name);
    return item;
}

/* Its values may be those of a graph around the node's. */
static const Sequence *sequence_input(const OnnxNode *node, int index)
{
    return item_read(node, sequence_input_item(node, index));
}

static Sequence packed_input(const OnnxNode *node, int index)
{
    Sequence packed = sequence_packed(sequence_input(node, index));
    return sequence_in(node->graph, &packed);
}

static Dim length_of_input(const OnnxNode *node, int index)
{
    const Sequence *sequence = sequence_input(node, index);
    return sequence->rows ? dim_of(capture(node->graph, sequence->rows), 0) : sequence_length(sequence);
}

static void set_sequence(OnnxNode *node, Sequence sequence)
{
    onnx_set_item(node, 0, sequence_item(node, sequence));
}

static Value position_input(const OnnxNode *node, int index)
{
    Value given = onnx_optional(node, index);
    return given ? Cast(Reshape(given, NO_DIMS), I64) : Number(node->graph, I64, -1);
}

/* Whether the first input is listed and the position constant. If so, `at` is from 0 to the length, which
 * only an insertion may reach. */
static bool is_listed_position(const OnnxNode *node, Value position, bool inserts, int *at)
{
    const Sequence *sequence = sequence_input(node, 0);
    int length = sequence->list.count;
    int64_t written;
    if (sequence->rows || !is_constant_int(position, &written))
        return false;
    if (written < -length || written >= length + inserts)
        fail(node->env, "the position %lld is outside a sequence of %d", (long long)written, length);
    *at = (int)(written < 0 ? written + length : written);
    return true;
}

/* The same for any position, as a scalar. */
static Value position_in_run(const OnnxNode *node, Value position, bool inserts)
{
    Value length = DimScalar(node->graph, length_of_input(node, 0));
    require_all(And(LessEqual(Neg(length), position), (inserts ? LessEqual : Less)(position, length)),
                "the position must lie within the sequence");
    return FromFront(position, length);
}

static Sequence spliced(const OnnxNode *node, int at, int removed, Values inserted)
{
    Sequence listed = sequence_in(node->graph, sequence_input(node, 0));
    return sequence_spliced(&listed, at, removed, inserted);
}

static void map_construct(OnnxNode *node)
{
    set_sequence(node, sequence_of(node->graph, onnx_required_inputs(node)));
}

/* At a position that only a run gives, the element is appended and a gather moves it to its place. */
static void map_insert(OnnxNode *node)
{
    Value element = onnx_input(node, 1);
    Sequence one = sequence_of(node->graph, (Values){&element, 1});
    int at;
    if (!onnx_optional(node, 2)) {
        onnx_set_item(node, 0, item_extended(node, sequence_input_item(node, 0), &one));
    } else if (is_listed_position(node, position_input(node, 2), true, &at)) {
        set_sequence(node, spliced(node, at, 0, one.list));
    } else {
        Value position = position_in_run(node, position_input(node, 2), true);
        Sequence all = sequence_packed(item_extended(node, sequence_input_item(node, 0), &one).sequence);
        Value places = Iota(node->graph, sequence_length(&all));
        Value others = Sub(places, Cast(Less(position, places), I64));
        set_sequence(node, sequence_picked(&all, Where(Equal(places, position), Like(places, -1), others)));
    }
}

static void map_erase(OnnxNode *node)
{
    Value position = position_input(node, 1);
    int at;
    if (is_listed_position(node, position, false, &at)) {
        set_sequence(node, spliced(node, at, 1, NO_VALUES));
        return;
    }
    Sequence all = packed_input(node, 0);
    set_sequence(node, sequence_without(&all, position_in_run(node, position, false)));
}

static Value element_of_input(const OnnxNode *node, int index, Value position)
{
    const Sequence *sequence = sequence_input(node, index);
    int64_t at;
    if (!sequence->rows && is_constant_int(position, &at) && at >= 0 && at < sequence->list.count)
        return capture(node->graph, sequence->list.items[at]);
    count_expansion(node->state, sequence->list.count);
    Sequence packed = packed_input(node, index);
    return sequence_element(&packed, position);
}

static Value map_at(OnnxNode *node)
{
    onnx_input(node, 1);
    Value position = position_input(node, 1);
    int at;
    if (is_listed_position(node, position, false, &at))
        position = Number(node->graph, I64, at);
    return element_of_input(node, 0, position);
}

static Value map_length(OnnxNode *node)
{
    return DimScalar(node->graph, length_of_input(node, 0));
}

static Value map_concat_from_sequence(OnnxNode *node)
{
    Sequence parts = sequence_in(node->graph, sequence_input(node, 0));
    int64_t axis = onnx_required_int(node, "axis");
    bool on_new_axis = onnx_int(node, "new_axis", 0);
    require(node->graph, pred_at_least(sequence_length(&parts), 1),
            "an empty sequence cannot be concatenated");
    count_expansion(node->state, parts.list.count);
    return sequence_concatenated(&parts, axis, on_new_axis);
}

static bool is_listable(const OnnxNode *node, Dim count, int64_t *length)
{
    return dim_as_int(facts_simplify(node->graph->facts, count), length) && *length <= MAX_LIST_LENGTH;
}

static Sequence listed_parts(const OnnxNode *node, Value x, int axis, Dims sizes)
{
    count_expansion(node->state, sizes.count);
    return sequence_of(node->graph, (Values){SplitInto(x, axis, sizes), sizes.count});
}

/* Parts of size `part`, and a last one with what is left. */
static Sequence split_evenly(const OnnxNode *node, Value x, int axis, Dim part)
{
    Dim whole = dim_of(x, axis);
    int64_t count;
    require(node->graph, pred_at_least(part, 1), "the parts of a split cannot be empty");
    if (!is_listable(node, dim_ceildiv(whole, part), &count))
        return sequence_of_chunks(x, axis, part);
    Dim *sizes = NEW_ARRAY(node->arena, Dim, count);
    for (int i = 0; i < count; i++)
        sizes[i] = i < count - 1 ? part : dim_sub(whole, dim_mul_int(part, i));
    return listed_parts(node, x, axis, (Dims){sizes, (int)count});
}

static Sequence split_by_sizes(const OnnxNode *node, Value x, int axis, Value sizes)
{
    Graph *graph = node->graph;
    int64_t count;
    Scalar each;
    require_rank(sizes, 1, 1, "the split");
    require_integers(sizes, "the split");
    if (is_listable(node, dim_of(sizes, 0), &count))
        return listed_parts(node, x, axis, onnx_sizes(node, sizes));
    if (!known_uniform(sizes, &each) || each.i < 1)
        return sequence_of_parts(x, axis, Cast(sizes, I64));
    require_equal(graph, dim_mul_int(dim_of(sizes, 0), each.i), dim_of(x, axis),
                  "the parts of a split must add up to the whole");
    return sequence_of_chunks(x, axis, dim_const(graph, each.i));
}

static Sequence without_axis(const OnnxNode *node, Sequence parts, int axis)
{
    Value *list = NEW_ARRAY(node->arena, Value, parts.list.count);
    for (int i = 0; i < parts.list.count; i++)
        list[i] = RemoveAxis(parts.list.items[i], axis);
    parts.list.items = list;
    parts.rows = parts.rows ? RemoveAxis(parts.rows, axis + 1) : NULL;
    return parts;
}

/* The specification ignores `keepdims` beside a split. PyTorch writes `unbind` with a scalar split of 1, and
 * ONNX Runtime drops the axis there too. */
static void map_split_to_sequence(OnnxNode *node)
{
    Value x = onnx_input(node, 0), split = onnx_optional(node, 1);
    int axis = onnx_axis(node, 0, rank_of(x));
    bool keeps_axis = onnx_int(node, "keepdims", 1);
    if (split && rank_of(split)) {
        set_sequence(node, split_by_sizes(node, x, axis, split));
        return;
    }
    Dim part = split ? onnx_sizes(node, split).items[0] : dim_const(node->graph, 1);
    Sequence parts = split_evenly(node, x, axis, part);
    set_sequence(node, keeps_axis || !dim_is(part, 1) ? parts : without_axis(node, parts, axis));
}

/* The body gets one element of each sequence, and each tensor whole. */
static void map_one_element(const OnnxNode *node, const OnnxTrip *trip)
{
    const GraphProto *body = onnx_body(node, "body", node->input_count, node->output_count);
    Item *inputs = NEW_ARRAY(node->arena, Item, body->n_input),
         *outputs = NEW_ARRAY(node->arena, Item, body->n_output);
    for (int i = 0; i < node->input_count; i++) {
        Item item = onnx_item(node, i);
        inputs[i] = item.kind == ITEM_SEQUENCE ? tensor_item(element_of_input(node, i, trip->number)) : item;
    }
    onnx_run_body(node, body, inputs, node->input_count, outputs);
    for (int i = 0; i < node->output_count; i++) {
        Value element = onnx_tensor_of(node, outputs[i], "a result of the body");
        Sequence one = sequence_of(node->graph, (Values){&element, 1});
        trip->carried[i] = item_extended(node, trip->carried[i], &one);
    }
}

/* A listed sequence stays listed, so that each element keeps its own type. */
static void map_sequence_map(OnnxNode *node)
{
    Dim length = length_of_input(node, 0);
    bool is_listed = !sequence_input(node, 0)->rows;
    onnx_body(node, "body", node->input_count, node->output_count);
    for (int i = 1; i < node->input_count; i++)
        if (onnx_item(node, i).kind == ITEM_SEQUENCE)
            require_equal(node->graph, length, length_of_input(node, i),
                          "the sequences must have one length");
    Item *empty = NEW_ARRAY(node->arena, Item, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        empty[i] = sequence_item(node, sequence_of(node->graph, NO_VALUES));
    OnnxLoop loop = {.build_trip = map_one_element,
                     .count = DimScalar(node->graph, length),
                     .carried = empty,
                     .carried_count = node->output_count,
                     .unrolls = is_listed};
    const Item *results = onnx_loop(node, &loop).carried;
    for (int i = 0; i < node->output_count; i++)
        onnx_set_item(node, i, results[i]);
}

static void map_pass_on(OnnxNode *node)
{
    onnx_set_item(node, 0, onnx_item(node, 0));
}

static Value map_has_element(OnnxNode *node)
{
    return item_is_full(node->graph, onnx_item(node, 0));
}

static void map_get_element(OnnxNode *node)
{
    Item item = onnx_item(node, 0);
    if (item.kind == ITEM_ABSENT)
        fail(node->env, "an empty optional has no element");
    if (item.is_full)
        require_all(item.is_full, "an empty optional has no element");
    item.is_full = NULL;
    onnx_set_item(node, 0, item);
}

const OnnxOp onnx_sequence_ops[] = {
    {"SequenceEmpty", .map_many = map_construct, .ignored = "dtype"},
    {"SequenceConstruct", .map_many = map_construct},
    {"SequenceInsert", .map_many = map_insert},
    {"SequenceErase", .map_many = map_erase},
    {"SequenceAt", .map = map_at},
    {"SequenceLength", .map = map_length},
    {"SequenceMap", .map_many = map_sequence_map},
    {"ConcatFromSequence", .map = map_concat_from_sequence},
    {"SplitToSequence", .map_many = map_split_to_sequence},
    {"Identity", .map_many = map_pass_on},
    {"Optional", .map_many = map_pass_on, .ignored = "type"},
    {"OptionalHasElement", .map = map_has_element},
    {"OptionalGetElement", .map_many = map_get_element},
    {.name = NULL},
};
