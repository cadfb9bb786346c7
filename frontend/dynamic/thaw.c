#include "frontend/dynamic/thaw.h"

#include "frontend/syntax/snippet.h"
#include "ir/provenance.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

Thaw *thaw_new(Arena *arena, Graph *graph, bool pads_same)
{
    Thaw *thaw = NEW(arena, Thaw);
    *thaw = (Thaw){
        .frozen = {.graph = graph, .arena = arena}, .graph = graph, .arena = arena, .pads_same = pads_same};
    return thaw;
}

/* Axes that go from one fixed size to another share a symbol, as the batch of several inputs must. */
static Dim symbol_for_now(Thaw *thaw, int64_t from, int64_t to, LateSizes *late)
{
    const char *name = arena_format(late->arena, "size_%" PRId64 "_to_%" PRId64, from, to);
    PUSH(late->arena, &late->sizes, (NamedSize){.symbol = name, .size = to});
    return dim_symbol(thaw->graph->pool, name);
}

static void warn_of_size_one(Thaw *thaw, int first)
{
    for (int i = first; i < thaw->frozen.freed.count; i++) {
        FreedSymbol freed = thaw->frozen.freed.items[i];
        if (freed.size <= 1 && !freed.is_batch)
            thaw_note(thaw, NULL,
                      "%s was frozen at %" PRId64 ", where a table that was baked for it cannot be "
                      "told from a constant; compare the results at another size",
                      dim_symbol_name(freed.symbol), freed.size);
    }
}

Value thaw_add_input(Thaw *thaw, const char *name, const char *written, Ints frozen, LateSizes *late)
{
    Graph *graph = thaw->graph;
    Type type = text_parse_type(graph->context, (Snippet){"--dynamic", written, graph->facts, true, {0}});
    if (!frozen.items)
        return graph_add_input(graph, name, type);
    if (type.rank != frozen.count)
        fail(graph->env, "--dynamic gives the input '%s' %d axes, but it has %d", name, type.rank,
             frozen.count);
    Dim *dims = COPY_ARRAY(thaw->arena, Dim, type.dims, type.rank);
    for (int axis = 0; axis < type.rank; axis++) {
        int64_t size;
        if (dim_as_int(dims[axis], &size) && frozen.items[axis] >= 0 && size != frozen.items[axis])
            dims[axis] = symbol_for_now(thaw, frozen.items[axis], size, late);
    }
    type.dims = dims;
    int first = thaw->frozen.freed.count, axis = learn_frozen_sizes(&thaw->frozen, type, frozen.items);
    if (axis >= 0) {
        fail_begin(graph->env, STATUS_INVALID,
                   "--dynamic calls axis %d of '%s' %s, but that axis was frozen at %" PRId64
                   ", and %s at %" PRId64,
                   axis, name, dim_string(thaw->arena, dims[axis]), frozen.items[axis],
                   dim_string(thaw->arena, dims[axis]), frozen_size(&thaw->frozen, dims[axis]));
        error_note(&graph->env->error, "help", "give axes of different sizes different symbols");
        fail_raise(graph->env);
    }
    warn_of_size_one(thaw, first);
    Value input = graph_add_input(graph, name, type);
    thaw_see(thaw, input);
    return input;
}

static void see_concat(Thaw *thaw, const Node *node)
{
    int axis = (int)attr_int(node, "axis");
    Map *ends = NEW(thaw->arena, Map);
    Dim end = dim_const(node->graph, 0);
    for (int i = 0; i < node->operand_count - 1; i++) {
        end = dim_add(end, dim_of(node->operands[i], axis));
        Dim frozen = dim_like(end, frozen_size(&thaw->frozen, end));
        if (!map_get(ends, frozen))
            map_put(thaw->arena, ends, frozen, end);
    }
    map_put(thaw->arena, &thaw->joined, dim_of(node->results[0], axis), ends);
}

void thaw_see(Thaw *thaw, Value value)
{
    if (!has_freed_dim(&thaw->frozen, value))
        return;
    if (value->node->op->primitive == PRIM_CONCAT)
        see_concat(thaw, value->node);
    int count = thaw->shapes.count;
    if (count && type_same(value->type, type_with(dtype_of(value), thaw->shapes.items[count - 1])))
        return;
    Dims shape = {COPY_ARRAY(thaw->arena, Dim, value->type.dims, rank_of(value)), rank_of(value)};
    PUSH(thaw->arena, &thaw->shapes, shape);
}

/* A constant that many ops share is listed once for each way in which it changed. */
void thaw_note(Thaw *thaw, const char *constant, const char *format, ...)
{
    char change[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(change, sizeof change, format, arguments);
    va_end(arguments);
    const Site *site = &thaw->graph->env->site;
    const char *place = site->node ? site->node : site->value;
    const char *key = arena_format(thaw->arena, "%s %s", constant ? constant : place ? place : "", change);
    if (map_get_string(&thaw->notes, key))
        return;
    map_put_string(thaw->arena, &thaw->notes, key, key);
    Text note = {.arena = thaw->arena};
    if (site->op && place)
        text_format(&note, "%s '%s': ", site->op, place);
    if (constant)
        text_format(&note, "'%s' ", constant);
    text_add(&note, change);
    graph_add_note(thaw->graph, text_string(&note));
}

static const char *list_string(Arena *arena, Dims dims)
{
    Text text = {.arena = arena};
    for (int i = 0; i < dims.count; i++)
        text_format(&text, "%s%s", i ? ", " : "", dim_string(arena, dims.items[i]));
    return text_string(&text);
}

bool thaw_note_list(Thaw *thaw, const char *constant, Dims before, Dims after, const char *reading)
{
    if (type_same(type_with(I64, before), type_with(I64, after)))
        return false;
    thaw_note(thaw, constant, "[%s] became [%s]%s%s", list_string(thaw->arena, before),
              list_string(thaw->arena, after), reading ? "; " : "", reading ? reading : "");
    return true;
}

void thaw_note_narrowing(Thaw *thaw, const Graph *graph, int first)
{
    for (int i = first; graph == thaw->graph && i < facts_count(graph->facts); i++)
        if (fails_near_frozen_sizes(&thaw->frozen, facts_get(graph->facts, i)->pred))
            thaw_note(thaw, NULL, "needs %s", pred_string(thaw->arena, facts_get(graph->facts, i)->pred));
}

void thaw_refuse(Thaw *thaw, const char *symbols, const char *why)
{
    thaw->has_refused = true;
    Env *env = thaw->graph->env;
    fail_begin(env, STATUS_INVALID, "%s cannot be freed: %s %s", symbols,
               env->site.op ? env->site.op : "an op", why);
    if (thaw->obstacle)
        error_note(&env->error, "note", "%s", thaw->obstacle);
    error_note(&env->error, "help", "leave that size fixed, or export the model again with a dynamic axis");
    fail_raise(env);
}
