/* The life of a Program. */
#include "runtime/plan/planner.h"

static void free_deferred(void *program)
{
    program_free(program);
}

static Port port_of(Arena *arena, const char *name, Type type)
{
    type.dims = COPY_ARRAY(arena, Dim, type.dims, type.rank);
    return (Port){arena_format(arena, "%s", name), type};
}

static Signature signature_of(Arena *arena, const Graph *graph)
{
    Port *inputs = NEW_ARRAY(arena, Port, graph->inputs.count);
    int count = graph->outputs.count + graph->updates.count;
    Port *outputs = NEW_ARRAY(arena, Port, count);
    for (int i = 0; i < graph->inputs.count; i++)
        inputs[i] = port_of(arena, graph->inputs.items[i]->name, graph->inputs.items[i]->type);
    for (int i = 0; i < graph->outputs.count; i++)
        outputs[i] = port_of(arena, graph->outputs.items[i].name, graph->outputs.items[i].value->type);
    for (int i = 0; i < graph->updates.count; i++) {
        const Update *update = &graph->updates.items[i];
        outputs[graph->outputs.count + i] = port_of(arena, update->input->name, update->value->type);
    }
    Binding *bindings;
    int binding_count = graph_bindings(graph, arena, &bindings);
    return (Signature){inputs,   outputs,      graph->inputs.count, count, graph->updates.count,
                       bindings, binding_count};
}

typedef struct Request {
    const Graph *graph;
    Engine engine;
    Program *program;
} Request;

static void build_program(void *argument)
{
    Request *request = argument;
    Env *env = request->graph->env;
    Site site = env->site;
    Program *program = env_alloc(env, sizeof *program);
    program->arena.env = env;
    defer(env, &program->cleanup, free_deferred, program);
    program->signature = signature_of(&program->arena, request->graph);
    plan_program(program, request->graph, request->engine);
    defer_cancel(env, &program->cleanup);
    env->site = site;
    request->program = program;
}

Program *program_new(const Graph *graph, Engine engine)
{
    graph_require_supported(graph);
    Request request = {graph, engine, NULL};
    if (engine == ENGINE_FUSED) {
        if (protect(graph->env, build_program, &request))
            return request.program;
        if (graph->env->error.status != STATUS_INVALID)
            fail_raise(graph->env);
        /* A stride is a product of dims, and may pass the limit on an expression where no dim does. The
         * reference plan has no strides, and it repeats any other error. */
        request.engine = ENGINE_REFERENCE;
    }
    build_program(&request);
    return request.program;
}

void program_free(Program *program)
{
    if (!program)
        return;
    Env *env = program->arena.env;
    for (int i = 0; i < program->blobs.count; i++)
        blob_release(program->blobs.items[i]);
    arena_free(&program->arena);
    env_free(env, program);
}

const Signature *program_signature(const Program *program)
{
    return &program->signature;
}

int program_kernel_count(const Program *program)
{
    return program->steps.count;
}
