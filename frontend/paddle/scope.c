#include "frontend/paddle/scope.h"

#include "ir/build/body.h"

Scope *paddle_scope_inside(Scope *parent, Graph *graph)
{
    Scope *scope = NEW(parent->importer->arena, Scope);
    *scope = (Scope){parent->importer, graph, parent, .nesting = parent->nesting + (graph != parent->graph)};
    return scope;
}

/* An array stays in its own graph until an op reads it. */
Item *paddle_scope_copy(Scope *scope, const Item *outer)
{
    Arena *arena = scope->importer->arena;
    Item *copy = map_get(&scope->copies, outer);
    if (copy)
        return copy;
    copy = COPY_ARRAY(arena, Item, outer, 1);
    copy->original = outer->original ? outer->original : outer->tensor;
    copy->tensor = capture(scope->graph, outer->tensor);
    Value *list = NEW_ARRAY(arena, Value, outer->list.count);
    for (int i = 0; i < outer->list.count; i++)
        list[i] = capture(scope->graph, outer->list.items[i]);
    copy->list.items = list;
    map_put(arena, &scope->copies, outer, copy);
    return copy;
}

Item *paddle_scope_find(Scope *scope, const char *name)
{
    Item *item = map_get_string(&scope->items, name);
    if (item || !scope->parent)
        return item;
    item = paddle_scope_find(scope->parent, name);
    return item ? paddle_scope_copy(scope, item) : NULL;
}

void paddle_scope_define(Scope *scope, const char *name, Item *item)
{
    if (map_get_string(&scope->items, name))
        fail_whole(&scope->importer->state, "the value %s is defined twice", name);
    map_put_string(scope->importer->arena, &scope->items, name, item);
}

void paddle_scope_note_lacking(const Scope *scope, const char *what)
{
    if (scope->parent)
        fail_as(scope->graph->env, STATUS_UNSUPPORTED, "%s", what);
    graph_note_unsupported(scope->graph, what);
}
