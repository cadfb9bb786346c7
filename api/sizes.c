#include "api/sizes.h"

#include "api/shared_names.h"
#include "frontend/common/respell.h"
#include "ir/bindings.h"
#include "ir/lists.h"

#include <inttypes.h>

enum { MOST_EXPLAINED_SYMBOLS = 6 };

SymbolSizes sizes_listed(const Sizes *sizes)
{
    return (SymbolSizes){sizes->list.items, sizes->list.count};
}

Dim sizes_get(void *user, Dim symbol)
{
    const Sizes *sizes = user;
    return map_get(&sizes->constants, symbol);
}

void sizes_set(Sizes *sizes, Dim symbol, int64_t value)
{
    PUSH(sizes->arena, &sizes->list, (SymbolSize){symbol, value});
    map_put(sizes->arena, &sizes->constants, symbol, dim_like(symbol, value));
}

void sizes_set_place(Sizes *sizes, Dim symbol, Value input, int axis)
{
    Dim dim = input->type.dims[axis];
    const char *place = arena_format(sizes->arena, "axis %d of the input '%s'", axis, input->name);
    if (dim != symbol)
        place = arena_format(sizes->arena, "%s, which is %s", place, dim_string(sizes->arena, dim));
    map_put(sizes->arena, &sizes->places, symbol, place);
}

void sizes_note_involved(void *user, Dim symbol)
{
    Sizes *sizes = user;
    if (sizes_get(sizes, symbol) && sizes->involved.count < MOST_EXPLAINED_SYMBOLS)
        PUSH(sizes->arena, &sizes->involved, symbol);
}

static void note_reason(Error *error, const Fact *fact)
{
    const char *op = fact->origin.op ? fact->origin.op : "the model";
    const char *colon = fact->reason ? ": " : "", *reason = fact->reason ? fact->reason : "";
    if (fact->kind == FACT_DECLARED)
        error_note(error, "note", "this constraint is declared%s%s", colon, reason);
    else
        error_note(error, "note", "%s by %s%s%s", fact_kind_name(fact->kind), op, colon, reason);
}

static void note_nearest(Error *error, const char *name, Neighbours nearest)
{
    if (nearest.below >= 0 && nearest.above >= 0)
        error_note(error, "help", "the nearest accepted sizes are %s = %" PRId64 " and %s = %" PRId64, name,
                   nearest.below, name, nearest.above);
    else if (nearest.below >= 0 || nearest.above >= 0)
        error_note(error, "help", "the nearest accepted size is %s = %" PRId64, name,
                   MAX(nearest.below, nearest.above));
}

static const char *blamed_sizes(Sizes *sizes, const Blame *blame)
{
    Text text = {.arena = sizes->arena};
    for (int i = 0; i < blame->count; i++) {
        text_format(&text, "%s%s = ", i ? ", " : "", dim_symbol_name(blame->culprits[i]));
        dim_print(&text, sizes_get(sizes, blame->culprits[i]));
    }
    return text_string(&text);
}

/* A symbol that can only be 0 often stands for two sizes, as `seq` does in seq == 2*seq. Gives the last input
 * that repeats such a symbol, or NULL. */
static Value find_shared_name(const Graph *graph, Dim symbol, int *axis)
{
    Value last = NULL;
    int uses = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        for (int k = 0; k < rank_of(graph->inputs.items[i]); k++)
            if (dim_of(graph->inputs.items[i], k) == symbol) {
                last = graph->inputs.items[i];
                *axis = k;
                uses++;
            }
    return uses > 1 && facts_prove(graph->facts, pred_is(symbol, 0)) ? last : NULL;
}

static _Noreturn void refuse(Sizes *sizes, const Fact *broken)
{
    Env *env = sizes->graph->env;
    Blame blame = facts_blame(sizes->graph->facts, sizes->arena, sizes_listed(sizes), broken);
    Text numbers = {.arena = sizes->arena};
    pred_print_at(&numbers, blame.pred, sizes_listed(sizes));
    const char *culprits = blamed_sizes(sizes, &blame);
    int axis = 0;
    Value shared = blame.count ? find_shared_name(sizes->graph, blame.culprits[0], &axis) : NULL;

    env->site = broken->origin;
    fail_begin(env, STATUS_INVALID, "%s breaks the constraint %s: %s is false",
               *culprits ? culprits : "every size", pred_string(sizes->arena, blame.pred),
               text_string(&numbers));
    note_reason(&env->error, broken);
    for (int i = 0; i < blame.count; i++) {
        const char *place = map_get(&sizes->places, blame.culprits[i]);
        if (place)
            error_note(&env->error, "note", "%s comes from %s", dim_symbol_name(blame.culprits[i]), place);
    }
    for (int i = 0; i < blame.count; i++)
        note_nearest(&env->error, dim_symbol_name(blame.culprits[i]), blame.nearest[i]);
    if (shared)
        note_shared_name(sizes->arena, shared->name, shared->type, axis);
    fail_raise(env);
}

void sizes_check(Sizes *sizes)
{
    const Fact *broken = facts_first_broken(sizes->graph->facts, sizes->arena, sizes_listed(sizes));
    if (broken)
        refuse(sizes, broken);
}

const NamedSize *need_sizes(Arena *arena, const dimc_size *sizes, size_t count)
{
    Env *env = arena->env;
    NamedSize *list = NEW_ARRAY(arena, NamedSize, need_list(env, sizes, count, "sizes"));
    for (size_t i = 0; i < count; i++) {
        need(env, sizes[i].symbol, "the symbol of a size");
        if (sizes[i].size < 0)
            fail(env, "%s cannot be %" PRId64 ": a size is 0 or more", sizes[i].symbol, sizes[i].size);
        list[i] = (NamedSize){respell_symbol(arena, sizes[i].symbol), sizes[i].size, sizes[i].symbol};
    }
    return list;
}

void check_sizes(Arena *arena, const Graph *graph, const NamedSize *sizes, int count)
{
    Sizes known = {.arena = arena, .graph = graph};
    for (int i = 0; i < count; i++) {
        const Symbol *symbol = facts_find_symbol(graph->facts, sizes[i].symbol);
        if (symbol && !symbol->from_data && !sizes_get(&known, symbol->dim))
            sizes_set(&known, symbol->dim, sizes[i].size);
    }
    Binding *bindings;
    for (int i = 0, length = graph_bindings(graph, arena, &bindings); i < length; i++)
        if (sizes_get(&known, bindings[i].symbol))
            sizes_set_place(&known, bindings[i].symbol, graph->inputs.items[bindings[i].input],
                            bindings[i].axis);
    sizes_check(&known);
}
