#include "frontend/onnx/scope.h"

#include "frontend/onnx/choices.h"
#include "frontend/onnx/items.h"
#include "frontend/onnx/observer.h"

#include <string.h>

void scope_define(Scope *scope, const char *name, Item item)
{
    if (!*name)
        return;
    if (map_get_string(&scope->items, name))
        fail_whole(&scope->importer->state, "the value '%s' is defined twice", name);
    map_put_string(scope->arena, &scope->items, name, COPY_ARRAY(scope->arena, Item, &item, 1));
    const OnnxObserver *observer = scope->importer->options->observer;
    if (observer && item.kind == ITEM_TENSOR && !item.is_full)
        observer->defined(observer->user, name, item.tensor);
}

static const char *source_name(const Scope *scope, const char *name)
{
    if (*scope->prefix)
        name = arena_format(scope->arena, "%s%s", scope->prefix, name);
    return intern(scope->importer->graph->context, name);
}

void scope_define_source(Scope *scope, const char *name, Item item)
{
    item = item_in(scope->graph, item);
    scope_define(scope, name, item);
    if (*name && (item.kind == ITEM_TENSOR || item.kind == ITEM_UNKNOWN))
        graph_name_value(scope->graph, source_name(scope, name), item.tensor);
}

Item scope_look_up(const Scope *scope, const char *name)
{
    Importer *importer = scope->importer;
    if (!*name)
        return tensor_item(NULL);
    for (const Scope *around = scope; around; around = around->outer) {
        const Item *item = map_get_string(&around->items, name);
        if (item && item->lacking)
            onnx_note_unsupported(importer, item->lacking);
        if (item)
            return item->lacking ? unknown_item() : item_in(scope->graph, *item);
    }
    fail_whole(&importer->state, "the value '%s' is used, but nothing defines it before", name);
}

void scope_set_site(const Scope *scope, const char *node, const char *op, const char *value)
{
    Context *context = scope->importer->graph->context;
    Site *site = &context->env->site;
    *site = (Site){.source = site->source,
                   .node = *node ? intern(context, node) : NULL,
                   .op = intern(context, op),
                   .value = *value ? source_name(scope, value) : NULL};
}

const char *onnx_first_output(const NodeProto *node)
{
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i])
            return node->output[i];
    return "";
}

/* "OUTPUT/" and `suffix` after the outer prefix. Only the end of a very long one is kept. */
void scope_extend_prefix(Scope *scope, const OnnxNode *node, const char *suffix)
{
    enum { LONGEST_PREFIX = 240 };
    const char *prefix =
        arena_format(scope->arena, "%s%s/%s", scope->prefix, onnx_first_output(node->proto), suffix);
    size_t length = strlen(prefix);
    scope->prefix = prefix + (length > LONGEST_PREFIX ? length - LONGEST_PREFIX : 0);
}
