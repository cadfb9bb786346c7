/* Paddle's ops on tensor arrays; see frontend/paddle/array.h. */
#include "frontend/paddle/mapping.h"

static const TensorArray *array_input(const PaddleNode *node)
{
    if (!paddle_has_input(node, 0) || !node->inputs[0]->array)
        fail(node->env, "input number 1 must be an array");
    const TensorArray *array = node->inputs[0]->array;
    return array_with_end(node->arena, array, sequence_in(node->graph, &array->end));
}

static Value set_array(PaddleNode *node, const TensorArray *array)
{
    if (node->output_count)
        *node->outputs[0] = (Item){.array = array};
    return NULL;
}

static Value map_create(PaddleNode *node)
{
    return set_array(node, array_new(node->arena, sequence_of(node->graph, NO_VALUES)));
}

static Value map_assign(PaddleNode *node)
{
    return set_array(node, array_input(node));
}

static Value map_length(PaddleNode *node)
{
    return DimVector(node->graph, DIMS(array_length(array_input(node))));
}

static Value position_input(const PaddleNode *node, int index)
{
    return Reshape(paddle_integers(node, index, "index"), NO_DIMS);
}

/* Finds a position in the array's end, if that is listed. A negative position counts from the back. */
static bool find_in_list(const TensorArray *array, Value position, int *place)
{
    Dim known = list_known_element(position, 0);
    int64_t offset;
    if (!known || array->end.rows)
        return false;
    if (dim_as_int(known, &offset) && offset < 0)
        offset += array->end.list.count;
    else if (!dim_as_int(facts_simplify(position->graph->facts, dim_sub(known, array->hidden)), &offset))
        return false;
    if (offset < 0 || offset >= array->end.list.count)
        return false;
    *place = (int)offset;
    return true;
}

static Sequence packed_whole(const PaddleNode *node, const TensorArray *array)
{
    Sequence whole = array_whole(node->graph, array);
    return sequence_packed(&whole);
}

static Value element_at(const PaddleNode *node, const TensorArray *array, Value position)
{
    int place;
    if (find_in_list(array, position, &place))
        return array->end.list.items[place];
    Sequence packed = packed_whole(node, array);
    return sequence_element(&packed, position);
}

static Value map_read(PaddleNode *node)
{
    const TensorArray *array = array_input(node);
    return element_at(node, array, position_input(node, 1));
}

static Sequence with_one_more(const PaddleNode *node, const Sequence *sequence, Value x)
{
    Sequence one = sequence_of(node->graph, (Values){COPY_ARRAY(node->arena, Value, &x, 1), 1});
    return sequence_joined(sequence, &one);
}

/* x is put at the end, and picked from there. */
static Sequence written_anywhere(const PaddleNode *node, const Sequence *whole, Value x, Value position)
{
    Graph *graph = node->graph;
    Dim length = sequence_length(whole), at = SizeFrom(position);
    assume(graph, pred_le(at, length),
           "past its end, Paddle would fill an array with tensors that have no value");
    Sequence longer = with_one_more(node, whole, x), packed = sequence_packed(&longer);
    Value places = Iota(graph, facts_simplify(graph->facts, dim_max(length, dim_add_int(at, 1))));
    return sequence_picked(&packed, Where(Equal(places, position), DimScalar(graph, length), places));
}

static Sequence written(const PaddleNode *node, const TensorArray *array, Value x, Value position)
{
    Dim known = list_known_element(position, 0);
    int place;
    if (known && facts_equal(node->graph->facts, known, array_length(array)))
        return with_one_more(node, &array->end, x);
    if (find_in_list(array, position, &place))
        return sequence_spliced(&array->end, place, 1, VALUES(x));
    Sequence whole = array_whole(node->graph, array);
    return written_anywhere(node, &whole, x, position);
}

static Value map_write(PaddleNode *node)
{
    const TensorArray *array = array_input(node);
    Value x = paddle_input(node, 1);
    return set_array(node,
                     array_with_end(node->arena, array, written(node, array, x, position_input(node, 2))));
}

static Sequence without(const PaddleNode *node, const TensorArray *array, Value position)
{
    int place;
    if (find_in_list(array, position, &place))
        return sequence_spliced(&array->end, place, 1, NO_VALUES);
    Sequence packed = packed_whole(node, array);
    Dim length = sequence_length(&packed);
    require(node->graph, pred_at_least(length, 1), "an empty array has no element");
    return sequence_without(&packed, FromFront(position, DimScalar(node->graph, length)));
}

static Value map_pop(PaddleNode *node)
{
    const TensorArray *array = array_input(node);
    Value position = DimScalar(node->graph, dim_const(node->graph, paddle_int(node, "index", -1)));
    paddle_set_output(node, 1, element_at(node, array, position));
    return set_array(node, array_with_end(node->arena, array, without(node, array, position)));
}

static Value map_slice(PaddleNode *node)
{
    Graph *graph = node->graph;
    Sequence packed = packed_whole(node, array_input(node));
    Value start = position_input(node, 1), end = position_input(node, 2),
          all = Iota(graph, sequence_length(&packed));
    Dim first = list_known_element(start, 0), last = list_known_element(end, 0);
    Value places =
        first && last ? Slice(all, 0, first, last, 1) : SliceInRun(all, 0, start, end, Like(all, 1));
    return set_array(node, array_new(node->arena, sequence_picked(&packed, places)));
}

static Value map_to_tensor(PaddleNode *node)
{
    Sequence whole = array_whole(node->graph, array_input(node));
    return sequence_concatenated(&whole, paddle_int(node, "axis", 0), paddle_bool(node, "use_stack", false));
}

const PaddleOp paddle_array_ops[] = {
    {"array_length", .map = map_length},
    {"array_pop", .map = map_pop, .attributes = "index", .in_place = true},
    {"array_read", .map = map_read},
    {"array_to_tensor", .map = map_to_tensor, .attributes = "axis use_stack"},
    {"array_write", .map = map_write},
    {"assign_array", .map = map_assign},
    {"create_array", .map = map_create},
    {"slice_array", .map = map_slice},
    {"slice_array_dense", .map = map_read},
    {.name = NULL},
};
