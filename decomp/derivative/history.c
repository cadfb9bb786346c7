#include "decomp/derivative/history.h"

#include "decomp/derivative/tape.h"
#include "ir/build/body.h"
#include "ir/build/idioms.h"
#include "ir/build/rewrite.h"
#include "ir/shapes/trips.h"

bool history_is_steady(const History *history, Value value)
{
    for (int axis = 0; axis < rank_of(value); axis++)
        if (!instance_dim(&history->steady, dim_of(value, axis)))
            return false;
    return true;
}

static int column_of(const History *history, Dim dim)
{
    int column = 0;
    while (column < history->kept.count && history->kept.items[column] != dim)
        column++;
    return column;
}

static void keep(History *history, Dim dim)
{
    if (column_of(history, dim) == history->kept.count)
        PUSH(history->arena, &history->kept, dim);
}

static void choose_kept_dims(History *history, LoopParts parts)
{
    for (int i = 0; i < parts.carried; i++) {
        Value carried = parts.body->inputs.items[i + 1];
        if (history_is_steady(history, carried))
            continue;
        keep(history, element_count(carried));
        for (int axis = 0; axis < rank_of(carried); axis++)
            keep(history, dim_of(carried, axis));
    }
    for (int i = parts.carried + parts.stacked; i < parts.body->outputs.count; i++)
        keep(history, dim_of(parts.body->outputs.items[i].value, 0));
}

/* The body, with the records in place of what it stacks and joins. Sets the position of each among the
 * results. */
static Graph *recording_body(const History *history, LoopParts parts, int *positions, int *joined)
{
    Graph *body = graph_rewrite(parts.body, &(Rewrite){0});
    const Output *outputs = COPY_ARRAY(history->arena, Output, body->outputs.items, parts.carried);
    body->name = intern(body->context, arena_format(history->arena, "%s_recorded", body->name));
    body->outputs.count = 0;
    for (int i = 0; i < parts.carried; i++)
        add_next_result(body, outputs[i].value);
    if (history->kept.count)
        add_next_result(body, DimVector(body, (Dims){history->kept.items, history->kept.count}));
    for (int flat = 0; flat < 2; flat++) {
        for (int i = 0; i < parts.carried; i++) {
            Value carried = body->inputs.items[i + 1];
            if (history_is_steady(history, carried) == flat)
                continue;
            positions[i] = body->outputs.count;
            add_next_result(body, flat ? Flattened(carried) : carried);
            *joined += flat;
        }
    }
    return body;
}

History history_record(Arena *arena, const Node *loop)
{
    LoopParts parts = loop_parts(loop);
    History history = {.loop = loop,
                       .arena = arena,
                       .steady = loop_steady_sizes(arena, loop),
                       .carried = NEW_ARRAY(arena, Value, parts.carried)};
    choose_kept_dims(&history, parts);
    if (!parts.carried && !history.kept.count)
        return history;
    int *positions = NEW_ARRAY(arena, int, parts.carried), joined = 0;
    Graph *body = recording_body(&history, parts, positions, &joined);
    Values results = build_op(loop->graph, loop->op, (Values){loop->operands, loop->operand_count},
                              ATTRS(A_FUNCTION("body", body), A_INT("carried", parts.carried),
                                    A_INT(joined ? "joined" : NULL, joined), A_DIM("trips", parts.limit)));
    graph_free(body);
    for (int i = 0; i < parts.carried; i++)
        history.carried[i] = results.items[positions[i]];
    if (history.kept.count) {
        history.sizes = results.items[parts.carried];
        history.starts = Sub(CumSum(history.sizes, 0), history.sizes);
    }
    return history;
}

PastTrip history_trip(const History *history, Graph *graph, Dim number)
{
    return (PastTrip){.history = history,
                      .graph = graph,
                      .number = DimScalar(graph, number),
                      .regular = loop_sizes_in_trip(history->arena, history->loop, number),
                      .sizes = NEW_ARRAY(history->arena, Dim, history->kept.count)};
}

static Value row_of(const PastTrip *trip, Value stacked)
{
    return Gather(capture(trip->graph, stacked), trip->number, 0);
}

static Dim past_size(const PastTrip *trip, Dim dim)
{
    int column = column_of(trip->history, dim);
    Dim *size = &trip->sizes[column];
    if (!*size)
        *size = instance_dim(&trip->regular, dim);
    if (!*size)
        *size = SizeFrom(Pick(row_of(trip, trip->history->sizes), 0, column));
    return *size;
}

/* The trip added `length` rows to `joined`. In the body's symbols that is `own_length`. */
static Value rows_of(const PastTrip *trip, Value joined, Dim own_length, Dim length)
{
    Value start = Pick(row_of(trip, trip->history->starts), 0, column_of(trip->history, own_length));
    return Gather(capture(trip->graph, joined), Add(Iota(trip->graph, length), start), 0);
}

Value past_carried(const PastTrip *trip, int index)
{
    Value parameter = loop_parts(trip->history->loop).body->inputs.items[index + 1];
    Value record = trip->history->carried[index];
    if (history_is_steady(trip->history, parameter))
        return row_of(trip, record);
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank_of(parameter); axis++)
        dims[axis] = past_size(trip, dim_of(parameter, axis));
    Dims shape = {dims, rank_of(parameter)};
    return Reshape(rows_of(trip, record, element_count(parameter), dim_product(trip->graph->pool, shape)),
                   shape);
}

Value past_part(const PastTrip *trip, int index, Value whole)
{
    LoopParts parts = loop_parts(trip->history->loop);
    if (index < parts.carried + parts.stacked)
        return row_of(trip, whole);
    Dim length = dim_of(parts.body->outputs.items[index].value, 0);
    return rows_of(trip, whole, length, past_size(trip, length));
}
