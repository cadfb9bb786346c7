#include "frontend/common/sequence.h"

#include "frontend/common/conditions.h"
#include "frontend/common/importing.h"
#include "frontend/common/pieces.h"
#include "ir/build/body.h"

static int element_rank(const Sequence *packed)
{
    return rank_of(packed->rows) - 1;
}

Dim sequence_length(const Sequence *sequence)
{
    return sequence->rows ? dim_of(sequence->rows, 0) : dim_const(sequence->graph, sequence->list.count);
}

Value sequence_sizes(const Sequence *packed, int axis)
{
    if (packed->sizes[axis])
        return packed->sizes[axis];
    return Expand(DimScalar(packed->graph, dim_of(packed->rows, axis + 1)), DIMS(sequence_length(packed)));
}

static bool differ_along(const Sequence *parts, int count, int axis)
{
    for (int i = 0; i < count; i++)
        if (parts[i].sizes[axis] || !facts_equal(parts[i].graph->facts, dim_of(parts[0].rows, axis + 1),
                                                 dim_of(parts[i].rows, axis + 1)))
            return true;
    return false;
}

/* Pads the parts to one size along an axis, and gives the true sizes of all their elements. */
static Value pad_alike(Sequence *parts, int count, int axis)
{
    Arena *arena = builder_arena(parts[0].graph);
    Value *sizes = NEW_ARRAY(arena, Value, count);
    Dim *padded = NEW_ARRAY(arena, Dim, count);
    for (int i = 0; i < count; i++) {
        sizes[i] = sequence_sizes(&parts[i], axis);
        padded[i] = dim_of(parts[i].rows, axis + 1);
    }
    Dim greatest = dim_greatest((Dims){padded, count});
    for (int i = 0; i < count; i++)
        parts[i].rows = Resized(parts[i].rows, axis + 1, greatest);
    return Concat((Values){sizes, count}, 0);
}

static Sequence join_packed(Sequence *parts, int count)
{
    Sequence joined = {.graph = parts[0].graph};
    for (int i = 1; i < count; i++)
        if (element_rank(&parts[i]) != element_rank(&parts[0]))
            fail_unsupported(joined.graph->env,
                             "with tensors of ranks %d and %d in a sequence that a run indexes",
                             element_rank(&parts[0]), element_rank(&parts[i]));
    for (int axis = 0; axis < element_rank(&parts[0]); axis++)
        if (differ_along(parts, count, axis))
            joined.sizes[axis] = pad_alike(parts, count, axis);
    Value *rows = NEW_ARRAY(builder_arena(joined.graph), Value, count);
    for (int i = 0; i < count; i++)
        rows[i] = parts[i].rows;
    joined.rows = count == 1 ? rows[0] : Concat((Values){rows, count}, 0);
    return joined;
}

Sequence sequence_packed(const Sequence *sequence)
{
    if (sequence->rows)
        return *sequence;
    if (!sequence->list.count)
        fail(sequence->graph->env, "an empty sequence has no element");
    Scratch scratch;
    Sequence *parts =
        NEW_ARRAY(scratch_begin(sequence->graph->env, &scratch), Sequence, sequence->list.count);
    for (int i = 0; i < sequence->list.count; i++)
        parts[i] = (Sequence){.graph = sequence->graph, .rows = InsertAxis(sequence->list.items[i], 0)};
    Sequence packed = join_packed(parts, sequence->list.count);
    scratch_end(&scratch);
    return packed;
}

Sequence sequence_in(Graph *body, const Sequence *sequence)
{
    if (sequence->graph == body)
        return *sequence;
    Value *list = NEW_ARRAY(builder_arena(body), Value, sequence->list.count);
    for (int i = 0; i < sequence->list.count; i++)
        list[i] = capture(body, sequence->list.items[i]);
    Sequence seen = sequence_of(body, (Values){list, sequence->list.count});
    seen.rows = sequence->rows ? capture(body, sequence->rows) : NULL;
    for (int axis = 0; axis < MAX_RANK; axis++)
        seen.sizes[axis] = sequence->sizes[axis] ? capture(body, sequence->sizes[axis]) : NULL;
    return seen;
}

Sequence sequence_joined(const Sequence *first, const Sequence *second)
{
    if (sequence_is_empty_list(first) || sequence_is_empty_list(second))
        return sequence_is_empty_list(first) ? *second : *first;
    if (first->rows || second->rows)
        return join_packed((Sequence[]){sequence_packed(first), sequence_packed(second)}, 2);
    return sequence_spliced(first, first->list.count, 0, second->list);
}

Sequence sequence_spliced(const Sequence *listed, int at, int removed, Values inserted)
{
    Values old = listed->list;
    int count = old.count - removed + inserted.count, after = at + inserted.count;
    Value *list = NEW_ARRAY(builder_arena(listed->graph), Value, count);
    for (int i = 0; i < count; i++)
        list[i] = i < at      ? old.items[i]
                  : i < after ? inserted.items[i - at]
                              : old.items[i - inserted.count + removed];
    return sequence_of(listed->graph, (Values){list, count});
}

Sequence sequence_without(const Sequence *packed, Value position)
{
    Value places = Iota(packed->graph, dim_add_int(sequence_length(packed), -1));
    return sequence_picked(packed, Add(places, Cast(LessEqual(position, places), I64)));
}

Sequence sequence_picked(const Sequence *packed, Value positions)
{
    Sequence picked = {.graph = packed->graph, .rows = Gather(packed->rows, positions, 0)};
    for (int axis = 0; axis < element_rank(packed); axis++)
        picked.sizes[axis] = packed->sizes[axis] ? Gather(packed->sizes[axis], positions, 0) : NULL;
    return picked;
}

static Value without_padding(Value x, int axis, Value true_size)
{
    Dim size = SizeFrom(true_size);
    require(x->graph, pred_le(size, dim_of(x, axis)), "an element lies within its row of the sequence");
    return Slice(x, axis, dim_const(x->graph, 0), size, 1);
}

Value sequence_element(const Sequence *packed, Value position)
{
    Value element = Gather(packed->rows, position, 0);
    for (int axis = 0; axis < element_rank(packed); axis++)
        if (packed->sizes[axis])
            element = without_padding(element, axis, Gather(packed->sizes[axis], position, 0));
    return element;
}

Value greatest_size(Value sizes)
{
    return Maximum(Reduce(PRIM_REDUCE_MAX, sizes, INTS(0), false), Like(sizes, 0));
}

/* The rows are laid end to end along the axis, and a gather then leaves out their padding. */
static Value concatenated_rows(const Sequence *packed, int64_t axis, bool on_new_axis)
{
    Graph *graph = packed->graph;
    int rank = element_rank(packed), along = normal_axis(graph, axis, rank + on_new_axis);
    if (packed->end_to_end && !on_new_axis && packed->sizes[along])
        return MoveAxis(packed->end_to_end, 0, along);
    Value rows = packed->rows;
    for (int i = 0; i < rank; i++) {
        if (!packed->sizes[i] || (i == along && !on_new_axis))
            continue;
        Value size = greatest_size(packed->sizes[i]);
        require_all(Equal(packed->sizes[i], size), "the tensors that are joined must have matching shapes");
        rows = without_padding(rows, i + 1, size);
    }
    rows = MoveAxis(rows, 0, along);
    if (on_new_axis)
        return rows;
    Dim padded = dim_of(rows, along + 1);
    Value joined = MergeAxes(rows, along, along + 2);
    if (!packed->sizes[along])
        return joined;
    Value is_element = Less(Iota(graph, padded), InsertAxis(packed->sizes[along], 1));
    return Gather(joined, RemoveAxis(NonZero(Reshape(is_element, DIMS(dim_of(joined, along)))), 0), along);
}

Value sequence_concatenated(const Sequence *sequence, int64_t axis, bool on_new_axis)
{
    Values list = sequence->list;
    if (list.count)
        return on_new_axis ? Stack(list, axis)
                           : Concat(list, normal_axis(sequence->graph, axis, rank_of(list.items[0])));
    Sequence packed = sequence_packed(sequence);
    return concatenated_rows(&packed, axis, on_new_axis);
}

Sequence sequence_of_chunks(Value x, int axis, Dim part)
{
    Graph *graph = x->graph;
    Dim whole = dim_of(x, axis), count = facts_simplify(graph->facts, dim_ceildiv(whole, part));
    bool is_even = facts_equal(graph->facts, dim_mul(count, part), whole);
    if (!is_even)
        x = Resized(x, axis, dim_mul(count, part));
    x = ReshapeAxes(x, axis, axis + 1, DIMS(count, part));
    Sequence chunks = {.graph = graph, .rows = MoveAxis(x, axis, 0)};
    Value size = DimScalar(graph, part);
    if (!is_even)
        chunks.sizes[axis] = Minimum(Sub(DimScalar(graph, whole), Mul(Iota(graph, count), size)), size);
    return chunks;
}

Sequence sequence_of_parts(Value x, int axis, Value sizes)
{
    Graph *graph = x->graph;
    Dim whole = dim_of(x, axis);
    Value zero = Like(sizes, 0);
    require_all(And(LessEqual(zero, sizes), Equal(Sum(sizes, INTS(0), false), DimScalar(graph, whole))),
                "the parts of a split must be 0 or more, and add up to the whole");
    Dim longest = SizeFrom(greatest_size(sizes));
    Value starts = InsertAxis(Sub(CumSum(sizes, 0), sizes), 1);
    Value positions = Minimum(Add(starts, Iota(graph, longest)), DimScalar(graph, dim_add_int(whole, -1)));
    Sequence parts = {.graph = graph, .rows = MoveAxis(Gather(x, positions, axis), axis, 0)};
    parts.sizes[axis] = sizes;
    return parts;
}
