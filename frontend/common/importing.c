#include "frontend/common/importing.h"

#include "ir/graph_facts.h"

#include <stdio.h>
#include <string.h>

Graph *import_begin(Context *context, const ModelFile *file, const LoadOptions *options)
{
    Env *env = context->env;
    env->site = (Site){.source = context_add_source(context, file->name, NULL, 0)};
    if (options->entry && strcmp(options->entry, "main") != 0)
        fail_as(env, STATUS_USAGE, "the model has one entry, 'main', and none called '%s'", options->entry);
    return graph_begin(context, "main", NULL);
}

typedef struct ImportAttempt {
    Graph *graph;
    void (*action)(void *argument);
    void *argument;
} ImportAttempt;

static void run_at_checkpoint(void *argument)
{
    const ImportAttempt *attempt = argument;
    Scratch scratch;
    Checkpoint checkpoint;
    graph_checkpoint(attempt->graph, &checkpoint, scratch_begin(attempt->graph->env, &scratch));
    attempt->action(attempt->argument);
    checkpoint_end(&checkpoint);
    scratch_end(&scratch);
}

const char *import_attempt(Graph *graph, void (*action)(void *argument), void *argument)
{
    Env *env = graph->env;
    if (protect(env, run_at_checkpoint, &(ImportAttempt){graph, action, argument}))
        return NULL;
    if (env->error.status != STATUS_UNSUPPORTED)
        fail_raise(env);
    return intern(graph->context, env->error.message);
}

void fail_unsupported(Env *env, const char *format, ...)
{
    char use[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(use, sizeof use, format, arguments);
    va_end(arguments);
    fail_as(env, STATUS_UNSUPPORTED, "%s %s", env->site.op, use);
}

void fail_whole(ImportState *state, const char *format, ...)
{
    Env *env = state->arena->env;
    va_list arguments;
    va_start(arguments, format);
    error_set(&env->error, STATUS_INVALID, &env->site, format, arguments);
    va_end(arguments);
    state->fails_whole = true;
    fail_raise(env);
}

void pass_on_whole_failure(const ImportState *state)
{
    Env *env = state->arena->env;
    if (env->error.status != STATUS_INVALID || state->fails_whole)
        fail_raise(env);
}

const char *failure_as_reason(Arena *arena, const char *body)
{
    const Error *error = &arena->env->error;
    return arena_format(arena, "%s cannot run, since the %.60s of '%.100s' fails: %.600s", body,
                        error->site.op ? error->site.op : "op", error->site.value ? error->site.value : "",
                        error->message);
}

void check_nesting(ImportState *state, int nesting)
{
    if (nesting >= MAX_FUNCTION_DEPTH)
        fail_whole(state, "branches and loops nest deeper than the limit of %d", MAX_FUNCTION_DEPTH);
}

LoopMemory *loop_memory_of(ImportState *state, const void *loop, int nesting)
{
    enum { SHALLOW_NESTING = 3 };
    if (nesting <= SHALLOW_NESTING)
        return NULL;
    if (!map_get(&state->loop_memories, loop))
        map_put(state->arena, &state->loop_memories, loop,
                COPY_ARRAY(state->arena, LoopMemory, &(LoopMemory){.arena = state->arena}, 1));
    return map_get(&state->loop_memories, loop);
}

void count_expansion(ImportState *state, int64_t nodes)
{
    state->expanded_nodes += nodes;
    if (state->expanded_nodes > MAX_EXPANDED_NODES)
        fail_whole(state, "loops, lists and functions expand past the limit of %d nodes", MAX_EXPANDED_NODES);
}
