#include "ir/shapes/trips.h"

#include "ir/lists.h"

static void check_carried(const TripSizes *sizes, int index)
{
    Type before = sizes->node->operands[index]->type,
         after = sizes->parts.body->outputs.items[index].value->type;
    if (before.dtype != after.dtype || before.rank != after.rank)
        fail(sizes->node->graph->env,
             "carried value %d must keep its element type and rank, but enters as %.300s, "
             "and @%.200s gives %.300s",
             index + 1, type_string(sizes->arena, before), sizes->parts.body->name,
             type_string(sizes->arena, after));
}

static Type trip_type(const TripSizes *sizes, Dim number)
{
    return (Type){BOOL, 2, COPY_ARRAY(sizes->arena, Dim, DIMS(number, dim_like(number, 0)).items, 2)};
}

static void bind_first_and_next(TripSizes *sizes)
{
    const Graph *body = sizes->parts.body;
    int count = sizes->node->operand_count + 1;
    Type *first = NEW_ARRAY(sizes->arena, Type, count);
    first[0] = trip_type(sizes, dim_const(body, 0));
    for (int i = 1; i < count; i++)
        first[i] = sizes->node->operands[i - 1]->type;
    sizes->first_arguments = first;
    sizes->first = instance_new(sizes->arena, body, first, count);

    Type *next = types_of(sizes->arena, (Values){body->inputs.items, count});
    next[0] = trip_type(sizes, dim_add_int(next[0].dims[0], 1));
    for (int i = 0; i < sizes->parts.carried; i++) {
        check_carried(sizes, i);
        next[i + 1] = body->outputs.items[i].value->type;
    }
    sizes->next_arguments = next;
    sizes->next = instance_new(sizes->arena, body, next, count);
}

static void find_steady_symbols(TripSizes *sizes, Facts *facts)
{
    const Graph *body = sizes->parts.body;
    sizes->steady = (Instance){body, sizes->arena, {0}};
    for (int i = 0; i < facts_symbol_count(body->facts); i++) {
        Dim symbol = facts_symbol(body->facts, i)->dim, next = instance_dim(&sizes->next, symbol);
        if (next && facts_equal(facts, next, symbol))
            map_put(sizes->arena, &sizes->steady.sizes, symbol, instance_dim(&sizes->first, symbol));
    }
}

/* A body that slices row i of its f32[T, 4] need not say that i < T, if the loop's limit is that T. */
static Pred trip_is_in_range(const TripSizes *sizes)
{
    const Graph *body = sizes->parts.body;
    Dim limit = sizes->parts.limit, trip = dim_of(body->inputs.items[0], 0);
    if (limit && dim_is_constant(limit))
        return pred_lt(trip, limit);
    for (int i = 0; limit && i < facts_symbol_count(body->facts); i++) {
        Dim symbol = facts_symbol(body->facts, i)->dim, size = instance_dim(&sizes->steady, symbol);
        if (size && dim_is_constant(dim_sub(limit, size)))
            return pred_lt(trip, dim_add(symbol, dim_sub(limit, size)));
    }
    return NULL;
}

static void learn_trip_range(TripSizes *sizes)
{
    Facts *own = sizes->parts.body->facts;
    find_steady_symbols(sizes, own);
    Pred in_range = trip_is_in_range(sizes);
    bool is_news = in_range && facts_decide(own, in_range) == TRUTH_UNKNOWN;
    sizes->facts = is_news ? facts_clone(own) : facts_retain(own);
    defer(sizes->node->graph->env, &sizes->cleanup, release_facts, sizes->facts);
    if (!is_news)
        return;
    facts_add(sizes->facts, in_range, FACT_GIVEN, "a trip is below the loop's limit");
    find_steady_symbols(sizes, sizes->facts);
}

static void find_regular_symbols(TripSizes *sizes)
{
    const Graph *body = sizes->parts.body;
    sizes->increment = (Instance){body, sizes->arena, {0}};
    for (int i = 0; i < facts_symbol_count(body->facts); i++) {
        Dim symbol = facts_symbol(body->facts, i)->dim, next = instance_dim(&sizes->next, symbol);
        Dim added = instance_dim(&sizes->steady, symbol) ? dim_const(body, 0)
                    : next ? instance_dim(&sizes->steady, facts_simplify(sizes->facts, dim_sub(next, symbol)))
                           : NULL;
        if (added)
            map_put(sizes->arena, &sizes->increment.sizes, symbol, added);
    }
}

Instance sizes_in_trip(const TripSizes *sizes, Dim number)
{
    const Graph *body = sizes->parts.body;
    Instance instance = {body, sizes->arena, {0}};
    for (int i = 0; i < facts_symbol_count(body->facts); i++) {
        Dim symbol = facts_symbol(body->facts, i)->dim, added = instance_dim(&sizes->increment, symbol);
        if (added)
            map_put(sizes->arena, &instance.sizes, symbol,
                    dim_add(instance_dim(&sizes->first, symbol), dim_mul(added, number)));
    }
    return instance;
}

void trip_sizes_begin(TripSizes *sizes, Arena *arena, const Node *loop)
{
    *sizes = (TripSizes){.node = loop, .arena = arena, .parts = loop_parts(loop)};
    bind_first_and_next(sizes);
    learn_trip_range(sizes);
    find_regular_symbols(sizes);
}

void trip_sizes_end(TripSizes *sizes)
{
    defer_run(sizes->node->graph->env, &sizes->cleanup);
}

Instance loop_steady_sizes(Arena *arena, const Node *loop)
{
    TripSizes sizes;
    trip_sizes_begin(&sizes, arena, loop);
    trip_sizes_end(&sizes);
    return sizes.steady;
}

Instance loop_sizes_in_trip(Arena *arena, const Node *loop, Dim number)
{
    TripSizes sizes;
    trip_sizes_begin(&sizes, arena, loop);
    trip_sizes_end(&sizes);
    return sizes_in_trip(&sizes, number);
}
