#include "ir/build/loop.h"

#include "ir/build/shorthands.h"
#include "ir/control.h"
#include "ir/graph_facts.h"

enum { MOST_ROUNDS = 64 };        /* of the search for a fixed point */
enum { CONDITION_PARAMETER = 1 }; /* its position; the body never reads it, since it is true in every trip */

/* A track follows one number of a carried value from trip to trip: a dim, or the value of an integer. Its
 * course is what is assumed of that number: it stays as it is, it grows by the same amount in each trip, or
 * it is free to be anything. A course that the trip breaks gives way to the next. */
typedef enum Course { COURSE_STEADY, COURSE_GROWING, COURSE_FREE } Course;

typedef struct Track {
    Dim initial; /* NULL for a value that is not known */
    bool is_dim;
    Course course;
    Dim increment; /* of a growing one */
    int leader;    /* of a free dim: the first track that has always had its size, whose symbol it shares */
    bool is_recalled;  /* its course is that of an earlier build, and not yet confirmed */
    Dim before, after; /* in the current body: at the start of a trip, and at its end */
} Track;

/* A carried value has a track for each axis, and a last one for its value. */
typedef struct LoopBuilder {
    Graph *graph;
    const LoopRule *rule;
    Arena *arena;
    Dim trips;
    bool conditional;
    Track *tracks;
    int track_count, *first_track;
    Graph *body;
    Dim number; /* of the trip */
    Trip trip;
} LoopBuilder;

Trip trip_results(Graph *body, Value condition, Values carried, Values stacked)
{
    Arena *arena = builder_arena(body);
    return (Trip){condition, values_copy(arena, carried), values_copy(arena, stacked), 0};
}

static Dim known_integer(Value x)
{
    Dims elements;
    bool is_size = dtype_holds_sizes(dtype_of(x)) && dim_is(element_count(x), 1);
    return is_size && known_dims(x, &elements) ? elements.items[0] : NULL;
}

static Track *value_track(const LoopBuilder *builder, int carried)
{
    return &builder->tracks[builder->first_track[carried] + rank_of(builder->rule->initial.items[carried])];
}

static void start_tracks(LoopBuilder *builder)
{
    Values initial = builder->rule->initial;
    builder->first_track = NEW_ARRAY(builder->arena, int, initial.count);
    builder->track_count = 0;
    for (int i = 0; i < initial.count; i++) {
        builder->first_track[i] = builder->track_count;
        builder->track_count += rank_of(initial.items[i]) + 1;
    }
    Track *track = builder->tracks = NEW_ARRAY(builder->arena, Track, builder->track_count);
    for (int i = 0; i < initial.count; i++) {
        for (int axis = 0; axis < rank_of(initial.items[i]); axis++)
            *track++ = (Track){.initial = dim_of(initial.items[i], axis), .is_dim = true};
        Dim value = known_integer(initial.items[i]);
        *track++ = (Track){.initial = value, .course = value ? COURSE_STEADY : COURSE_FREE};
    }
}

/* These are assumptions like any other, so one that no longer holds does no harm. */
static void recall_tracks(LoopBuilder *builder, const LoopMemory *memory)
{
    for (int i = 0; memory->count == builder->track_count && i < memory->count; i++) {
        Track *track = &builder->tracks[i];
        const Track *old = &memory->tracks[i];
        if (!track->initial ||
            (old->course == COURSE_GROWING && !graph_has_symbols_of(builder->graph, old->increment)))
            continue;
        const Track *leader =
            old->course == COURSE_FREE && old->is_dim ? &builder->tracks[old->leader] : track;
        bool shares = leader->is_dim && leader->course == COURSE_FREE && leader->initial == track->initial;
        track->course = old->course;
        track->increment = old->increment;
        track->leader = shares ? old->leader : i;
        track->is_recalled = true;
    }
}

static void remember_tracks(const LoopBuilder *builder, LoopMemory *memory)
{
    if (memory->count != builder->track_count)
        memory->tracks = NEW_ARRAY(memory->arena, Track, builder->track_count);
    memory->count = builder->track_count;
    for (int i = 0; i < memory->count; i++)
        memory->tracks[i] = builder->tracks[i];
}

static Dim after_trips(const Track *track, Dim trips)
{
    return track->course == COURSE_STEADY ? track->initial
                                          : dim_add(track->initial, dim_mul(track->increment, trips));
}

static Value add_carried(LoopBuilder *builder, int index)
{
    Graph *body = builder->body;
    Value initial = builder->rule->initial.items[index];
    Dim dims[MAX_RANK];
    for (int axis = 0, at = builder->first_track[index]; axis < rank_of(initial); axis++, at++) {
        Track *track = &builder->tracks[at];
        dims[axis] = track->before = track->course != COURSE_FREE ? after_trips(track, builder->number)
                                     : track->leader < at         ? builder->tracks[track->leader].before
                                                                  : graph_declare_fresh(body, false);
    }
    Type type = {dtype_of(initial), rank_of(initial), dims};
    Track *value = value_track(builder, index);
    if (value->course == COURSE_FREE)
        return body_add_parameter(body, initial->name, type);
    value->before = after_trips(value, builder->number);
    return ConstantDims(body, type, &value->before);
}

static Dim declare_trip_number(Graph *body)
{
    const char *name = "i";
    for (int suffix = 2; facts_find_symbol(body->facts, name); suffix++)
        name = arena_format(&body->arena, "i%d", suffix);
    return graph_declare(body, name, false);
}

static Trip run_rule(const LoopRule *rule, Graph *body, Dim number, Values carried)
{
    Trip trip = rule->trip(rule->user, body, number, carried);
    trip = (Trip){capture(body, trip.condition), capture_all(body, trip.carried),
                  capture_all(body, trip.stacked), trip.joined};
    for (int i = 0; i < carried.count; i++) {
        Type before = rule->initial.items[i]->type, after = trip.carried.items[i]->type;
        if (before.dtype != after.dtype || before.rank != after.rank)
            fail(body->env,
                 "carried value %d must keep its element type and rank, but enters as %.300s, and the "
                 "body gives %.300s",
                 i + 1, type_string(&body->arena, before), type_string(&body->arena, after));
    }
    return trip;
}

static void build_body(LoopBuilder *builder)
{
    const LoopRule *rule = builder->rule;
    graph_free(builder->body);
    Graph *body = builder->body = body_begin(builder->graph, rule->name ? rule->name : "step");
    Dim number = builder->number = declare_trip_number(body);
    body_add_parameter(body, "trip", type_with(BOOL, DIMS(number, dim_like(number, 0))));
    if (builder->trips && facts_decide(body->facts, pred_lt(number, builder->trips)) != TRUTH_FALSE)
        body_assume(body, pred_lt(number, builder->trips));
    if (builder->conditional)
        body_add_parameter(body, "condition", type_with(BOOL, NO_DIMS));
    Value *carried = NEW_ARRAY(&body->arena, Value, rule->initial.count);
    for (int i = 0; i < rule->initial.count; i++)
        carried[i] = add_carried(builder, i);
    builder->trip = run_rule(rule, body, number, (Values){carried, rule->initial.count});
    for (int i = 0; i < rule->initial.count; i++) {
        Value after = builder->trip.carried.items[i];
        for (int axis = 0; axis < rank_of(after); axis++)
            builder->tracks[builder->first_track[i] + axis].after = dim_of(after, axis);
        value_track(builder, i)->after = known_integer(after);
    }
}

static Dim expected_after(const LoopBuilder *builder, const Track *track)
{
    return after_trips(track, dim_add_int(builder->number, 1));
}

/* Returns whether the track had to give way. */
static bool widen_track(const LoopBuilder *builder, Track *track)
{
    Facts *facts = builder->body->facts;
    if (track->course == COURSE_FREE ||
        (track->after && facts_equal(facts, track->after, expected_after(builder, track))))
        return false;
    if (track->is_recalled && track->course == COURSE_GROWING) {
        *track = (Track){.initial = track->initial, .is_dim = track->is_dim};
        return true;
    }
    track->is_recalled = false;
    bool may_grow = track->course == COURSE_STEADY && track->after;
    track->increment = may_grow ? facts_simplify(facts, dim_sub(track->after, track->before)) : NULL;
    track->course =
        may_grow && graph_has_symbols_of(builder->graph, track->increment) ? COURSE_GROWING : COURSE_FREE;
    track->leader = -1;
    return true;
}

/* Free dims that start equal and change alike share a symbol, as the lengths of the keys and the values of a
 * cache do. Returns whether the sharing has changed. */
static bool choose_leaders(LoopBuilder *builder)
{
    bool changed = false;
    for (int at = 0; at < builder->track_count; at++) {
        Track *track = &builder->tracks[at], *leader = builder->tracks;
        if (track->course != COURSE_FREE || !track->is_dim)
            continue;
        while (!leader->is_dim || leader->course != COURSE_FREE || leader->initial != track->initial ||
               leader->before != track->before || leader->after != track->after)
            leader++;
        changed |= track->leader != leader - builder->tracks;
        track->leader = (int)(leader - builder->tracks);
    }
    return changed;
}

/* Builds a body on what is assumed so far. Returns whether an assumption had to change. */
static bool try_tracks(LoopBuilder *builder)
{
    build_body(builder);
    bool changed = false;
    for (int i = 0; i < builder->track_count; i++)
        changed |= widen_track(builder, &builder->tracks[i]);
    return choose_leaders(builder) || changed;
}

/* Assumes nothing, which no trip can break. Where each carried value takes the last trip's value of the one
 * before, a round frees just one track, and so the rounds would take quadratic time. */
static void free_all_tracks(LoopBuilder *builder)
{
    for (int i = 0; i < builder->track_count; i++) {
        builder->tracks[i].course = COURSE_FREE;
        builder->tracks[i].leader = i;
    }
    build_body(builder);
}

static void find_fixed_point(LoopBuilder *builder)
{
    start_tracks(builder);
    if (builder->rule->memory)
        recall_tracks(builder, builder->rule->memory);
    for (int round = 1; try_tracks(builder); round++) {
        if (round == MOST_ROUNDS) {
            free_all_tracks(builder);
            break;
        }
    }
    if (builder->rule->memory)
        remember_tracks(builder, builder->rule->memory);
}

/* If trip i goes on exactly while i <= last, then a loop that is entered makes max(last + 2, 1) trips. NULL
 * if the number does not follow from sizes. */
static Dim counted_trips(const LoopBuilder *builder)
{
    Facts *facts = builder->graph->facts;
    Pred enters = condition_pred(builder->rule->condition), goes_on = condition_pred(builder->trip.condition);
    Dim last = dim_like(builder->number, -1), zero = dim_like(last, 0), trips = builder->trips;
    if (!enters || !goes_on)
        return NULL;
    Truth truth = facts_decide(builder->body->facts, goes_on);
    if (truth == TRUTH_UNKNOWN &&
        !(pred_bounds_above(goes_on, builder->number, &last) && graph_has_symbols_of(builder->graph, last)))
        return NULL;
    if (truth != TRUTH_TRUE) {
        Dim usual = dim_max(dim_add_int(last, 2), zero);
        Dim exact = dim_select(enters, dim_max(usual, dim_like(last, 1)), zero);
        exact = facts_equal(facts, exact, usual) ? usual : exact;
        return facts_simplify(facts, trips ? dim_min(trips, exact) : exact);
    }
    return trips ? facts_simplify(facts, dim_select(enters, trips, zero)) : NULL;
}

/* Knowing that i < trips may make the carried shapes simpler, so they are found again, unless builds
 * of this loop must be few. */
static void count_if_possible(LoopBuilder *builder)
{
    require_condition(builder->trip.condition);
    Dim trips = counted_trips(builder);
    if (!trips)
        return;
    builder->conditional = false;
    bool is_final = trips == builder->trips || builder->rule->memory;
    builder->trips = trips;
    if (is_final)
        body_drop_parameter(builder->body, CONDITION_PARAMETER);
    else
        find_fixed_point(builder);
}

/* The result gets the very dims that were proved of it, so that the loop's shape rule need not prove them. */
static Value as_expected(const LoopBuilder *builder, int index)
{
    Value after = builder->trip.carried.items[index];
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank_of(after); axis++) {
        const Track *track = &builder->tracks[builder->first_track[index] + axis];
        dims[axis] = track->course == COURSE_FREE ? track->after : expected_after(builder, track);
    }
    return Reshape(after, (Dims){dims, rank_of(after)});
}

/* A carried integer whose value is known in each trip is no operand. A body needs one result at least. */
static Node *add_node(LoopBuilder *builder)
{
    Graph *graph = builder->graph, *body = builder->body;
    const LoopRule *rule = builder->rule;
    VEC(Value) operands = {0};
    if (builder->conditional) {
        PUSH(builder->arena, &operands, Reshape(rule->condition, NO_DIMS));
        body_return(body, Reshape(builder->trip.condition, NO_DIMS));
    }
    for (int i = 0; i < rule->initial.count; i++) {
        if (value_track(builder, i)->course != COURSE_FREE)
            continue;
        PUSH(builder->arena, &operands, rule->initial.items[i]);
        body_return(body, as_expected(builder, i));
    }
    int carried = operands.count;
    for (int i = 0; i < builder->trip.stacked.count; i++)
        body_return(body, builder->trip.stacked.items[i]);
    if (!body->outputs.count)
        body_return(body, Number(body, BOOL, 0));
    Values fixed = bodies_close(&body, 1);
    for (int i = 0; i < fixed.count; i++)
        PUSH(builder->arena, &operands, fixed.items[i]);
    Attr attrs[] = {A_FUNCTION("body", body), A_INT(carried ? "carried" : NULL, carried),
                    A_INT(builder->trip.joined ? "joined" : NULL, builder->trip.joined),
                    A_DIM(builder->trips ? "trips" : NULL, builder->trips),
                    A_BOOL(builder->conditional ? "conditional" : NULL, true)};
    Values results = build_op(graph, graph->context->primitives[PRIM_LOOP],
                              (Values){operands.items, operands.count}, (Attrs){attrs, COUNT(attrs)});
    return results.items[0]->node;
}

static Values results_of_loop(const LoopBuilder *builder, const Node *node)
{
    Values initial = builder->rule->initial;
    int count = initial.count + builder->trip.stacked.count;
    Value *results = NEW_ARRAY(builder_arena(builder->graph), Value, count);
    const Value *next = node->results + builder->conditional;
    for (int i = 0; i < count; i++) {
        if (i >= initial.count || value_track(builder, i)->course == COURSE_FREE)
            results[i] = *next++;
        else
            results[i] = ConstantDims(builder->graph, initial.items[i]->type,
                                      DIMS(after_trips(value_track(builder, i), loop_trips(node))).items);
    }
    return (Values){results, count};
}

static Values build_one_trip(Graph *graph, const LoopRule *rule)
{
    Trip trip = run_rule(rule, graph, dim_const(graph, 0), rule->initial);
    int count = trip.carried.count + trip.stacked.count;
    Value *results = NEW_ARRAY(builder_arena(graph), Value, count);
    for (int i = 0; i < count; i++) {
        results[i] =
            i < trip.carried.count ? trip.carried.items[i] : trip.stacked.items[i - trip.carried.count];
        if (i >= trip.carried.count && i < count - trip.joined)
            results[i] = InsertAxis(results[i], 0);
    }
    return (Values){results, count};
}

Values build_loop(Graph *graph, const LoopRule *rule)
{
    LoopBuilder builder = {.graph = graph, .rule = rule, .conditional = rule->condition != NULL};
    if (rule->trips)
        builder.trips = facts_simplify(graph->facts, dim_max(rule->trips, dim_const(graph, 0)));
    if (rule->condition)
        require_condition(rule->condition);
    if (builder.trips && dim_is(builder.trips, 1) &&
        (!rule->condition || condition_truth(rule->condition) == TRUTH_TRUE))
        return build_one_trip(graph, rule);
    Scratch scratch;
    builder.arena = scratch_begin(graph->env, &scratch);
    find_fixed_point(&builder);
    if (builder.conditional)
        count_if_possible(&builder);
    Values results = results_of_loop(&builder, add_node(&builder));
    graph_free(builder.body);
    scratch_end(&scratch);
    return results;
}
