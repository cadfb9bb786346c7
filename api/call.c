#include "api/call.h"

#include <limits.h>
#include <string.h>

_Static_assert((int)DIMC_NO_MEMORY == STATUS_NO_MEMORY && (int)DIMC_U4 == U4 &&
                   (int)DIMC_BROADCAST == DIM_BROADCAST && (int)DIMC_GIVEN == FACT_GIVEN &&
                   (int)DIMC_ATTR_FUNCTION == ATTR_FUNCTION,
               "the public enumerations are the internal ones");

jmp_buf *call_begin(PublicCall *call, dimc_context *context)
{
    call->context = context;
    call->env = &context->env;
    call->checkpoint.facts = NULL;
    jmp_buf *target = handler_enter(call->env, &call->handler);
    call->arena = scratch_begin(call->env, &call->scratch);
    return target;
}

void call_failed(PublicCall *call)
{
    call->context->status = (dimc_status)call->env->error.status;
    error_render(&call->env->error, call->context->error);
    call->context = NULL;
}

void call_end(PublicCall *call)
{
    if (!call->context)
        return;
    if (call->checkpoint.facts)
        checkpoint_end(&call->checkpoint);
    scratch_end(&call->scratch);
    call->env->site = call->handler.site;
    handler_leave(call->env, &call->handler);
}

void raise_host_error(dimc_context *context)
{
    if (context->status == DIMC_OK)
        return;
    context->status = DIMC_OK;
    fail_raise(&context->env);
}

void hand_over(dimc_context *context, void *object, void (*release)(void *object))
{
    Owned *owned = env_alloc(&context->env, sizeof *owned);
    *owned = (Owned){context->owned, object, release};
    context->owned = owned;
}

bool take_back(dimc_context *context, const void *object)
{
    for (Owned **link = &context->owned; *link; link = &(*link)->next) {
        Owned *owned = *link;
        if (owned->object == object) {
            *link = owned->next;
            env_free(&context->env, owned);
            return true;
        }
    }
    return false;
}

static void release_graph(void *graph)
{
    graph_free(graph);
}

Graph *hand_over_graph(Graph *graph)
{
    hand_over(context_of(graph), graph, release_graph);
    return graph_keep(graph);
}

dimc_error error_to_host(const Error *error)
{
    const Site *site = &error->site;
    return (dimc_error){.status = (dimc_status)error->status,
                        .message = error->message,
                        .notes = *error->notes ? error->notes : NULL,
                        .file = site->source ? site->source->name : NULL,
                        .line = site->line,
                        .column = site->column,
                        .node = site->node,
                        .op = site->op,
                        .value = site->value,
                        .system_error = error->system_error};
}

Text begin_printing(dimc_context *context)
{
    arena_clear(&context->printed);
    return (Text){.arena = &context->printed};
}

void init_host_env(Env *env, const dimc_memory *memory)
{
    Allocator allocator = {memory->allocate, memory->release, memory->user};
    env_init(env, memory->allocate && memory->release ? &allocator : NULL, memory->limit);
}

void need(Env *env, const void *argument, const char *what)
{
    if (!argument)
        fail_as(env, STATUS_USAGE, "%s is NULL", what);
}

int need_list(Env *env, const void *items, size_t count, const char *what)
{
    if (count > INT_MAX)
        fail_as(env, STATUS_USAGE, "the list of %s has the impossible length %zu", what, count);
    if (count && !items)
        fail_as(env, STATUS_USAGE, "the list of %s is NULL", what);
    return (int)count;
}

NameList need_names(Env *env, const char *const *names, size_t count, const char *what_each_is)
{
    NameList list = {names, need_list(env, (const void *)names, count, "names")};
    for (int i = 0; i < list.count; i++)
        need(env, names[i], what_each_is);
    return list;
}

DType need_dtype(Env *env, dimc_dtype dtype)
{
    if ((unsigned)dtype >= DTYPE_COUNT)
        fail_as(env, STATUS_USAGE, "%d is no element type", (int)dtype);
    return (DType)dtype;
}

Dim need_dim(const Context *context, dimc_dim dim)
{
    need(context->env, dim, "a dim");
    if (dim_pool_of(dim) != context->pool)
        fail_as(context->env, STATUS_USAGE, "a dim comes from another context");
    return dim;
}

Dims need_dims(const Context *context, const dimc_dim *dims, size_t count)
{
    Dims list = {dims, need_list(context->env, dims, count, "dims")};
    for (int i = 0; i < list.count; i++)
        need_dim(context, dims[i]);
    return list;
}

Pred need_pred(const Context *context, dimc_pred pred)
{
    need(context->env, pred, "a predicate");
    if (pred_pool_of(pred) != context->pool)
        fail_as(context->env, STATUS_USAGE, "a predicate comes from another context");
    return pred;
}

Type need_type(const Graph *graph, dimc_type type)
{
    check_rank(graph->env, type.rank);
    return type_with(need_dtype(graph->env, type.dtype), need_dims(graph->context, type.dims, type.rank));
}

Value need_value(const Graph *graph, dimc_value value)
{
    need(graph->env, value, "a value");
    if (value->graph != graph)
        fail_as(graph->env, STATUS_USAGE, "a value comes from another graph");
    return value;
}

bool copy_options(void *options, size_t size, const void *given)
{
    memset(options, 0, size);
    if (!given)
        return true;
    size_t given_size = *(const size_t *)given;
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at])
            return false;
    memcpy(options, given, MIN(size, given_size));
    return given_size >= sizeof given_size;
}

void read_options(Env *env, void *options, size_t size, const void *given)
{
    if (!copy_options(options, size, given))
        fail_as(env, STATUS_USAGE, "the options do not hold their size, or need a later version of dimc");
}
