#include "runtime/program.h"

#include "runtime/kernel/verify.h"

static void free_parts(void *argument)
{
    const Program *program = argument;
    program->target->free(program->target, program->env);
    if (program->plan)
        plan_free(program->plan);
}

Program *program_new(const Graph *graph, Engine engine, Target *target)
{
    return program_new_donating(graph, engine, target, (Ints){0});
}

Program *program_new_donating(const Graph *graph, Engine engine, Target *target, Ints inputs)
{
    Env *env = graph->env;
    Program parts = {env, target, NULL};
    Cleanup cleanup;
    defer(env, &cleanup, free_parts, &parts);
    graph_require_supported(graph);
    Scratch scratch;
    parts.plan = plan_graph(graph, target, engine, inputs, scratch_begin(env, &scratch));
    plan_verify(parts.plan);
    target->compile(target, parts.plan);
    scratch_end(&scratch);
    Program *program = env_alloc(env, sizeof *program);
    *program = parts;
    defer_cancel(env, &cleanup);
    return program;
}

void program_free(Program *program)
{
    free_parts(program);
    env_free(program->env, program);
}
