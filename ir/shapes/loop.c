/* A size or a constraint of the body that has only regular symbols (ir/shapes/trips.h) is known for every
 * trip, and so is the sum of such sizes over the trips. Any other size is measured by the run. */
#include "ir/shapes/loop.h"

#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"
#include "ir/shapes/measured.h"
#include "ir/shapes/trips.h"
#include "symshape/expr/turns.h"
#include "symshape/expr/unwieldy.h"
#include "symshape/solved/series.h"

/* Measured dims share a symbol if they come from the same pair of dims. For a carried value the first of the
 * pair is its size before the loop. The other results have no such size, and use these instead. */
enum { KEY_OF_STACKED = -1, KEY_OF_JOINED = -2 };

/* Where no formula says which trips settle a constraint, it is required of each, if they are this few. */
enum { FEW_TRIPS = 64 };

typedef struct Looping {
    Node *node;
    Graph *graph;
    Arena *arena;
    LoopParts parts;
    TripSizes sizes;
    Dim trips;
    Dim k;        /* the placeholder for the number of a trip */
    Instance any; /* the sizes of the regular symbols in trip k */
    Measured measured;
} Looping;

static Value body_result(const Looping *looping, int index)
{
    return looping->parts.body->outputs.items[index].value;
}

static void check_attributes(const Node *node)
{
    Env *env = node->graph->env;
    const Graph *body = attr_function(node, "body");
    int64_t carried = attr_int(node, "carried");
    bool conditional = attr_bool(node, "conditional");
    if (carried < conditional || carried > MIN(node->operand_count, body->outputs.count))
        fail(env, "%s loop with %d operands, whose body gives %d results, cannot carry %lld",
             conditional ? "a conditional" : "a", node->operand_count, body->outputs.count,
             (long long)carried);
    if (attr_int(node, "joined") < 0 || attr_int(node, "joined") > body->outputs.count - carried)
        fail(env, "'joined' must be from 0 to %d, the results that are not carried",
             body->outputs.count - (int)carried);
    if (!body->outputs.count)
        fail(env, "the body @%.200s must give a result", body->name);
    if (!conditional && !attr_given(node, "trips"))
        fail(env, "a loop needs the attribute 'trips', or must be conditional");
    Value trip = body->inputs.count ? body->inputs.items[0] : NULL;
    if (!trip || dtype_of(trip) != BOOL || rank_of(trip) != 2 || !dim_symbol_name(dim_of(trip, 0)) ||
        !dim_is(dim_of(trip, 1), 0))
        fail(
            env,
            "the first parameter of the body @%.200s must be bool[i, 0], where a symbol i is the trip number",
            body->name);
    if (conditional) {
        require_condition(node->operands[0]);
        require_condition(body->outputs.items[0].value);
    }
}

/* `requirement` is about trip k, and binds from the trip `start` on. This requires it of one trip. */
static void require_of_trip(const Looping *looping, Fact requirement, int start, Dim number)
{
    Pred is_made = pred_and(pred_at_least(number, start), pred_lt(number, looping->trips));
    if (is_made == pred_bool(looping->graph->pool, false))
        return;
    requirement.pred = pred_at(requirement.pred, looping->k, number);
    require_where(looping->graph, is_made, &requirement);
}

/* The last trip comes first, for the plainest form: k < M becomes T <= M, which implies the rest. */
static void require_of_all_trips(const Looping *looping, Fact requirement, int start)
{
    Dims turns;
    bool has_all_turns = pred_find_turns(looping->arena, requirement.pred, looping->k, &turns);
    require_of_trip(looping, requirement, start, dim_add_int(looping->trips, -1));
    require_of_trip(looping, requirement, start, dim_like(looping->k, start));
    for (int i = 0; i < turns.count; i++)
        require_of_trip(looping, requirement, start, turns.items[i]);
    int64_t trips, count = dim_as_int(looping->trips, &trips) && trips <= FEW_TRIPS ? trips : 2;
    for (int64_t number = start + 1; !has_all_turns && number < count; number++)
        require_of_trip(looping, requirement, start, dim_like(looping->k, number));
}

/* Each trip must meet the body's constraints, and what it gives must fit the parameters of the next. */
static void require_of_counted_trips(const Looping *looping)
{
    Requirements own = {0}, handed_on = {0};
    instance_require_facts(&looping->any, &own);
    for (int i = 0; i < own.count; i++)
        require_of_all_trips(looping, own.items[i], 0);
    Instance before = sizes_in_trip(&looping->sizes, dim_add_int(looping->k, -1));
    instance_require_arguments(&looping->sizes.next, looping->sizes.next_arguments, &handed_on);
    for (int i = 0; i < handed_on.count; i++) {
        Fact fits = handed_on.items[i];
        fits.pred = facts_prove(looping->sizes.facts, fits.pred) ? NULL : instance_pred(&before, fits.pred);
        if (fits.pred)
            require_of_all_trips(looping, fits, 1);
    }
}

/* The sizes at which the loop surely makes a trip. */
static Pred surely_runs(const Looping *looping)
{
    LoopParts parts = looping->parts;
    Pred runs = parts.limit ? pred_at_least(parts.limit, 1) : pred_bool(looping->graph->pool, true);
    Pred entered = parts.conditional ? condition_pred(looping->node->operands[0]) : runs;
    return entered ? pred_and(runs, entered) : pred_bool(looping->graph->pool, false);
}

/* In the first trip, the symbols that are not regular have known sizes too. What is not required here, the
 * body refuses when it runs. */
static void require_trips(const Looping *looping)
{
    if (!looping->parts.conditional)
        require_of_counted_trips(looping);
    Requirements requirements = {0};
    instance_require_arguments(&looping->sizes.first, looping->sizes.first_arguments, &requirements);
    instance_require_facts(&looping->sizes.first, &requirements);
    Pred runs = surely_runs(looping);
    for (int i = 0; i < requirements.count; i++)
        require_where(looping->graph, runs, &requirements.items[i]);
}

static Dim count_trips(Looping *looping)
{
    Node *node = looping->node;
    Dim limit = looping->parts.limit;
    if (limit)
        require(looping->graph, pred_at_least(limit, 0), "the number of trips cannot be negative");
    if (!looping->parts.conditional)
        return limit;
    Dim trips = node->defines.count ? node->defines.items[0] : node_define_symbol(node);
    if (limit)
        guarantee(looping->graph, pred_le(trips, limit), "a loop makes at most its limit of trips");
    guarantee(looping->graph, pred_or(pred_not(surely_runs(looping)), pred_at_least(trips, 1)),
              "a loop whose condition holds at first makes a trip");
    return trips;
}

/* The sum over all trips of a dim of the body, or NULL if there is no short formula for it. */
static Dim sum_over_trips(const Looping *looping, Dim dim)
{
    Dim term = instance_dim(&looping->any, facts_simplify(looping->sizes.facts, dim));
    Dim sum = term ? facts_sum_over(looping->graph->facts, term, looping->k, looping->trips) : NULL;
    return sum && dim_is_short(sum) ? sum : NULL;
}

/* For a size L that changes by `step` until it meets a bound, as the min(L + 1, W) of a sliding window does.
 * The guess is that the bound may as well be applied in the last trip alone. Induction checks it. */
static Dim bounded_size(const Looping *looping, Dim size, Dim before, Dim after, Dim step)
{
    Instance sizes = {looping->parts.body, looping->arena, {0}};
    Dims symbols = dim_symbols(after);
    for (int i = 0; i < symbols.count; i++) {
        Dim symbol = symbols.items[i], steady = instance_dim(&looping->sizes.steady, symbol);
        if (steady || symbol == size)
            map_put(looping->arena, &sizes.sizes, symbol, steady ? steady : looping->k);
    }
    Dim k = looping->k, next = instance_dim(&sizes, after); /* with k for the size */
    step = next ? instance_dim(&looping->sizes.steady, step) : NULL;
    if (!step)
        return NULL;
    Dim after_trip = dim_at(next, k, dim_add(before, dim_mul(step, k)));
    if (!facts_equal(looping->graph->facts, dim_at(next, k, after_trip),
                     dim_at(after_trip, k, dim_add_int(k, 1))))
        return NULL;
    return dim_at(after_trip, k, dim_add_int(looping->trips, -1));
}

/* The last size of a carried value's axis, where that is the body's symbol `size` and is not regular. */
static Dim irregular_size(const Looping *looping, Dim size, Dim before, Dim after)
{
    enum { FAR = 1 << 30 };
    Dim growth = dim_sub(after, size), when_empty = dim_at(growth, size, dim_like(size, 0));
    if (facts_equal(looping->sizes.facts, growth, when_empty)) {
        Dim sum = sum_over_trips(looping, when_empty);
        return sum ? dim_add(before, sum) : NULL;
    }
    Dim growing = bounded_size(looping, size, before, after, when_empty);
    return growing ? growing
                   : bounded_size(looping, size, before, after, dim_at(growth, size, dim_like(size, FAR)));
}

/* The size that the last trip gives, or the operand's where there is no trip. */
static Dim carried_dim(Looping *looping, const Instance *last, int index, int axis)
{
    Facts *facts = looping->graph->facts;
    Dim before = dim_of(looping->node->operands[index], axis);
    Dim after = dim_of(body_result(looping, index), axis), final = instance_dim(last, after);
    Dim size = dim_of(looping->parts.body->inputs.items[index + 1], axis);
    if (!final && dim_symbol_name(size))
        final = irregular_size(looping, size, before, after);
    if (!final)
        return measured_symbol(&looping->measured, before, after);
    Pred runs = pred_at_least(looping->trips, 1);
    if (!facts_prove(facts, pred_or(runs, pred_eq(final, before))))
        final = dim_select(runs, final, before);
    final = final == before ? before : facts_simplify(facts, final);
    require_size(looping->graph, final);
    return final;
}

static void add_carried_result(Looping *looping, const Instance *last, int index)
{
    Value after = body_result(looping, index);
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank_of(after); axis++) {
        Dim kept = measured_before(&looping->measured, index, axis);
        dims[axis] = kept ? kept : carried_dim(looping, last, index, axis);
    }
    node_add_result(looping->node, (Type){dtype_of(after), rank_of(after), dims});
}

/* A size of the parts that has a formula in k must stay that of the first trip. NULL if it has none. */
static Dim size_of_first_part(const Looping *looping, Dim row)
{
    Dim size = looping->parts.conditional ? NULL : instance_dim(&looping->any, row), none = dim_like(row, 0);
    if (!size)
        return NULL;
    Dim first = dim_at(size, looping->k, none);
    require_of_all_trips(looping,
                         (Fact){pred_eq(size, first), FACT_REQUIRED,
                                "what a loop stacks must have one size in all trips",
                                looping->graph->env->site},
                         1);
    return facts_simplify(looping->graph->facts, dim_select(pred_at_least(looping->trips, 1), first, none));
}

/* The run checks that a measured size is the same in all trips, and makes it 0 if there are none. Without a
 * trip the body's constraints do not bind, so its formula for a size may be negative. */
static Dim stacked_dim(Looping *looping, Dim row)
{
    Facts *facts = looping->graph->facts;
    Dim steady = instance_dim(&looping->sizes.steady, row);
    if (!steady)
        steady = instance_dim(&looping->sizes.steady, facts_simplify(looping->sizes.facts, row));
    if (!steady)
        steady = size_of_first_part(looping, row);
    if (!steady)
        return measured_symbol(&looping->measured, dim_like(row, KEY_OF_STACKED), row);
    return facts_prove(facts, pred_at_least(steady, 0)) ? steady : dim_max(steady, dim_like(steady, 0));
}

static Dim joined_length(Looping *looping, int index)
{
    Value part = body_result(looping, index);
    require_rank(part, 1, MAX_RANK, "a joined result");
    Dim kept = measured_before(&looping->measured, index, 0);
    if (kept)
        return kept;
    if (instance_dim(&looping->sizes.steady, dim_of(part, 0)))
        return dim_mul(looping->trips, stacked_dim(looping, dim_of(part, 0)));
    Dim sum = sum_over_trips(looping, dim_of(part, 0));
    return sum ? sum
               : measured_symbol(&looping->measured, dim_const(looping->graph, KEY_OF_JOINED),
                                 dim_of(part, 0));
}

static void add_collected_result(Looping *looping, int index, bool joined)
{
    Value part = body_result(looping, index);
    if (dtype_is_packed(dtype_of(part)))
        fail_as(part->graph->env, STATUS_UNSUPPORTED, "a loop that stacks or joins %s",
                dtype_name(dtype_of(part)));
    Dim dims[MAX_RANK + 1] = {joined ? joined_length(looping, index) : looping->trips};
    int rank = rank_of(part) + !joined;
    for (int axis = 1; axis < rank; axis++) {
        Dim kept = measured_before(&looping->measured, index, axis);
        dims[axis] = kept ? kept : stacked_dim(looping, dim_of(part, axis - !joined));
    }
    node_add_result(looping->node, (Type){dtype_of(part), rank, dims});
}

void infer_loop(Node *node)
{
    check_attributes(node);
    Looping looping = {
        .node = node, .graph = node->graph, .arena = builder_arena(node->graph), .parts = loop_parts(node)};
    trip_sizes_begin(&looping.sizes, looping.arena, node);
    looping.measured = measured_begin(node);
    looping.trips = count_trips(&looping);
    looping.k = trip_placeholder(node->graph->pool);
    looping.any = sizes_in_trip(&looping.sizes, looping.k);
    require_trips(&looping);
    Instance last = sizes_in_trip(&looping.sizes, dim_add_int(looping.trips, -1));
    for (int i = 0; i < looping.parts.body->outputs.count; i++)
        if (i < looping.parts.carried)
            add_carried_result(&looping, &last, i);
        else
            add_collected_result(&looping, i, i >= looping.parts.carried + looping.parts.stacked);
    trip_sizes_end(&looping.sizes);
}
