#include "frontend/onnx/loops.h"

#include "frontend/common/appended.h"
#include "frontend/common/conditions.h"
#include "frontend/common/lists.h"
#include "frontend/onnx/bodies.h"
#include "frontend/onnx/choices.h"
#include "frontend/onnx/forms.h"
#include "frontend/onnx/items.h"
#include "frontend/onnx/scope.h"
#include "ir/build/loop.h"
#include "ir/control.h"

/* A loop of so many trips at most is unrolled if that makes its shapes exact. */
enum { FEW_TRIPS = 64 };

/* How one carried item passes through a `loop` of the IR. */
typedef struct Variable {
    bool only_grows;  /* it is taken for a sequence that the body only appends to */
    bool needs_start; /* the body has shown that it is not */
    Appended appended;
    Form form; /* of any other item */
} Variable;

typedef struct Looping {
    const OnnxNode *node;
    const OnnxLoop *loop;
    Dim limit; /* on the trips, or NULL */
    /* The state after the trips that were built in the node's own graph. */
    int64_t unrolled;
    Value condition;
    Item *carried;
    ValueList *emitted; /* for each, the parts so far, with the trips as their first axis */
    /* The `loop` for the other trips. */
    Variable *variables;
    Values initial;
    Troubles troubles;       /* before its body was built */
    bool is_widened;         /* a form was too narrow */
    const char *rank_change; /* a trip changes the rank of a carried value */
    bool sizes_decide;       /* whether to go on */
} Looping;

/* Exporters write the largest integer for a loop that only its condition ends. */
static Dim trip_limit(Value count)
{
    if (!count)
        return NULL;
    count = Reshape(count, NO_DIMS);
    require_integers(count, "the number of trips");
    Dim known = list_known_element(count, 0);
    if (known)
        return dim_is(known, INT64_MAX) ? NULL : facts_simplify(count->graph->facts, known);
    return SizeFrom(Maximum(count, Like(count, 0)));
}

static bool has_limit_up_to(const Looping *looping, int64_t most)
{
    int64_t limit;
    return looping->limit && dim_as_int(looping->limit, &limit) && limit <= most;
}

static Pred is_below_limit(const Looping *looping)
{
    return looping->limit ? pred_at_least(looping->limit, looping->unrolled + 1)
                          : pred_bool(looping->node->graph->pool, true);
}

static Truth makes_next_trip(const Looping *looping)
{
    Truth below = facts_decide(looping->node->graph->facts, is_below_limit(looping));
    Truth holds = condition_truth(looping->condition);
    if (below == TRUTH_FALSE || holds == TRUTH_FALSE)
        return TRUTH_FALSE;
    return below == holds ? below : TRUTH_UNKNOWN;
}

static Pred next_trip_is_made(const Looping *looping)
{
    return pred_and(is_below_limit(looping), pred_all(looping->condition));
}

/* Replaces `carried`, fills `emitted`, and gives the condition for the next trip. */
static Value run_trip(const Looping *looping, const OnnxNode *node, Dim number, Item *carried, Value *emitted)
{
    Value goes_on = Number(node->graph, BOOL, 1);
    int unsupported_uses = node->scope->importer->unsupported_uses;
    looping->loop->build_trip(
        node, &(OnnxTrip){looping->loop->user, DimScalar(node->graph, number), &goes_on, carried, emitted});
    if (node->scope->importer->unsupported_uses != unsupported_uses)
        fail_unsupported(node->env, "whose body is unsupported");
    return as_condition(goes_on);
}

static void unroll_trip(Looping *looping)
{
    const OnnxNode *node = looping->node;
    if (looping->unrolled == MAX_UNROLLED_ITERATIONS)
        fail_unsupported(node->env, "that must be unrolled past the limit of %d trips",
                         MAX_UNROLLED_ITERATIONS);
    OnnxNode inner = onnx_node_in(node, node->graph);
    scope_extend_prefix(inner.scope, node, arena_format(node->arena, "%lld/", (long long)looping->unrolled));
    Value *emitted = NEW_ARRAY(node->arena, Value, looping->loop->emitted_count);
    Dim number = dim_const(node->graph, looping->unrolled++);
    looping->condition = run_trip(looping, &inner, number, looping->carried, emitted);
    for (int i = 0; i < looping->loop->emitted_count; i++)
        PUSH(node->arena, &looping->emitted[i], InsertAxis(emitted[i], 0));
}

static _Noreturn void abandon_body(const Looping *looping)
{
    fail_whole(looping->node->state, "the loop must be built in another way");
}

static Item *items_before_trip(const Looping *looping, const OnnxNode *inner, const Value *parameters)
{
    Item *items = NEW_ARRAY(inner->arena, Item, looping->loop->carried_count);
    for (int i = 0; i < looping->loop->carried_count; i++) {
        Variable *variable = &looping->variables[i];
        items[i] = variable->only_grows ? sequence_item(inner, sequence_of(inner->graph, NO_VALUES))
                                        : onnx_form_rebuild(inner, &variable->form, &parameters);
        items[i].needs_start = variable->only_grows ? &variable->needs_start : NULL;
    }
    return items;
}

static void check_variables_fit(Looping *looping, const Item *items)
{
    bool fit = true;
    for (int i = 0; i < looping->loop->carried_count; i++) {
        Variable *variable = &looping->variables[i];
        if (variable->only_grows)
            variable->needs_start = items[i].needs_start != &variable->needs_start;
        else
            looping->is_widened |= onnx_form_widen(looping->node, &variable->form, items[i]);
        fit &= !variable->only_grows || !variable->needs_start;
    }
    if (!fit || looping->is_widened)
        abandon_body(looping);
}

static void check_types_stay(Looping *looping, const ValueList *carried)
{
    const OnnxNode *node = looping->node;
    for (int i = 0; i < carried->count; i++) {
        Type before = looping->initial.items[i]->type, after = carried->items[i]->type;
        if (before.dtype == after.dtype && before.rank == after.rank)
            continue;
        const char *change =
            arena_format(node->arena, "changes the %s of a carried value, from %.200s to %.200s",
                         before.dtype == after.dtype ? "rank" : "element type",
                         type_string(node->arena, before), type_string(node->arena, after));
        if (before.dtype != after.dtype)
            fail_whole(node->state, "the body %s", change);
        looping->rank_change = change;
        abandon_body(looping);
    }
}

/* Only the last body that is built counts, so the troubles of an earlier one are forgotten. */
static Trip build_body(void *user, Graph *body, Dim number, Values parameters)
{
    Looping *looping = user;
    const OnnxLoop *loop = looping->loop;
    OnnxNode inner = onnx_node_in(looping->node, body);
    inner.scope->importer->troubles = looping->troubles;
    Item *items = items_before_trip(looping, &inner, parameters.items);
    Value *emitted = NEW_ARRAY(inner.arena, Value, loop->emitted_count);
    Value goes_on = run_trip(looping, &inner, dim_add_int(number, looping->unrolled), items, emitted);
    looping->sizes_decide = condition_pred(goes_on) != NULL;
    check_variables_fit(looping, items);

    ValueList carried = {0}, collected = {0};
    for (int i = 0; i < loop->emitted_count; i++)
        PUSH(inner.arena, &collected, emitted[i]);
    for (int i = 0; i < loop->carried_count; i++) {
        Variable *variable = &looping->variables[i];
        if (variable->only_grows)
            variable->appended =
                appended_flatten(looping->node->graph, inner.arena, body, items[i].sequence, &collected);
        else
            onnx_form_flatten(&inner, &variable->form, items[i], &carried);
    }
    check_types_stay(looping, &carried);
    return (Trip){goes_on,
                  {carried.items, carried.count},
                  {collected.items, collected.count},
                  collected.count - loop->emitted_count};
}

static void take_results(Looping *looping, const Value *carried)
{
    const OnnxNode *node = looping->node;
    const Value *collected = carried + looping->initial.count;
    for (int i = 0; i < looping->loop->emitted_count; i++)
        PUSH(node->arena, &looping->emitted[i], *collected++);
    for (int i = 0; i < looping->loop->carried_count; i++) {
        const Variable *variable = &looping->variables[i];
        if (variable->only_grows) {
            Sequence more = appended_rebuild(node->graph, &variable->appended, &collected);
            looping->carried[i] = item_extended(node, looping->carried[i], &more);
        } else {
            looping->carried[i] = onnx_form_rebuild(node, &variable->form, &carried);
        }
    }
}

static void add_loop(void *argument)
{
    Looping *looping = argument;
    const OnnxNode *node = looping->node;
    ValueList initial = {0};
    for (int i = 0; i < looping->loop->carried_count; i++) {
        Variable *variable = &looping->variables[i];
        if (variable->only_grows)
            continue;
        onnx_form_widen(node, &variable->form, looping->carried[i]);
        onnx_form_flatten(node, &variable->form, looping->carried[i], &initial);
    }
    looping->initial = (Values){initial.items, initial.count};
    int symbols = facts_symbol_count(node->graph->facts);
    LoopRule rule = {build_body,
                     looping,
                     .memory = loop_memory_of(node->state, node->proto, node->scope->nesting),
                     .condition = looping->condition,
                     .initial = looping->initial,
                     .trips = looping->limit ? dim_add_int(looping->limit, -looping->unrolled) : NULL};
    take_results(looping, build_loop(node->graph, &rule).items);
    if (looping->sizes_decide && has_limit_up_to(looping, FEW_TRIPS) &&
        facts_symbol_count(node->graph->facts) > symbols)
        onnx_note_trouble(node->scope->importer);
}

/* Whether a body was abandoned because the variables must change. If so, they now have. */
static bool adapt_variables(Looping *looping)
{
    bool changed = looping->is_widened;
    looping->is_widened = false;
    for (int i = 0; i < looping->loop->carried_count; i++) {
        Variable *variable = &looping->variables[i];
        changed |= variable->only_grows && variable->needs_start;
        variable->only_grows &= !variable->needs_start;
    }
    return changed;
}

/* Returns false if the body cannot be built; the Env's error or `rank_change` then says why. */
static bool try_loop(Looping *looping)
{
    const OnnxNode *node = looping->node;
    Importer *importer = node->scope->importer;
    looping->rank_change = NULL;
    looping->troubles = importer->troubles;
    looping->variables = NEW_ARRAY(node->arena, Variable, looping->loop->carried_count);
    for (int i = 0; i < looping->loop->carried_count; i++)
        looping->variables[i].only_grows =
            looping->carried[i].kind == ITEM_SEQUENCE && !looping->carried[i].is_full;
    while (!protect(node->env, add_loop, looping)) {
        if (!adapt_variables(looping) && !looping->rank_change) {
            pass_on_whole_failure(&importer->state);
            return false;
        }
        importer->state.fails_whole = false;
        importer->troubles = looping->troubles;
        if (looping->rank_change)
            return false;
    }
    return true;
}

static void build_other_trips(Looping *looping)
{
    const OnnxNode *node = looping->node;
    if (makes_next_trip(looping) == TRUTH_FALSE)
        return;
    check_nesting(node->state, node->scope->nesting);
    if (try_loop(looping))
        return;
    if (looping->rank_change && looping->unrolled)
        fail_unsupported(node->env, "whose body %s, and whose number of trips is no constant up to %d",
                         looping->rank_change, MAX_UNROLLED_ITERATIONS);
    if (looping->rank_change) {
        const char *reason = arena_format(node->arena, "the first trip %s", looping->rank_change);
        assume(node->graph, next_trip_is_made(looping), reason);
        unroll_trip(looping);
        build_other_trips(looping);
        return;
    }
    if (makes_next_trip(looping) == TRUTH_TRUE)
        fail_raise(node->env);
    const char *reason = failure_as_reason(node->arena, "its body");
    onnx_note_trouble(node->scope->importer);
    require(node->graph, pred_not(next_trip_is_made(looping)), reason);
}

static bool is_unrolled(const Looping *looping)
{
    if (makes_next_trip(looping) != TRUTH_TRUE)
        return false;
    if (looping->loop->unrolls || has_limit_up_to(looping, 1))
        return true;
    bool may_be_few = !looping->limit || has_limit_up_to(looping, MAX_UNROLLED_ITERATIONS);
    return may_be_few && onnx_chooses_to_unroll(looping->node);
}

OnnxLoopResults onnx_loop(const OnnxNode *node, const OnnxLoop *loop)
{
    Looping looping = {node, loop, .limit = trip_limit(loop->count)};
    looping.condition = loop->condition ? as_condition(loop->condition) : Number(node->graph, BOOL, 1);
    looping.carried = COPY_ARRAY(node->arena, Item, loop->carried, loop->carried_count);
    looping.emitted = NEW_ARRAY(node->arena, ValueList, loop->emitted_count);
    if (is_unrolled(&looping))
        while (makes_next_trip(&looping) == TRUTH_TRUE)
            unroll_trip(&looping);
    build_other_trips(&looping);
    Value *stacked = NEW_ARRAY(node->arena, Value, loop->emitted_count);
    for (int i = 0; i < loop->emitted_count; i++) {
        Values parts = {looping.emitted[i].items, looping.emitted[i].count};
        stacked[i] = parts.count > 1 ? Concat(parts, 0) : parts.count ? parts.items[0] : NULL;
    }
    return (OnnxLoopResults){looping.carried, stacked};
}
