/* The life of a Plan. */
#include "runtime/kernel/plan.h"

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

static void free_deferred(void *plan)
{
    plan_free(plan);
}

Plan *plan_begin(const Context *context)
{
    Plan *plan = env_alloc(context->env, sizeof *plan);
    plan->arena.env = context->env;
    defer(context->env, &plan->cleanup, free_deferred, plan);
    plan->primitives = context->primitives;
    return plan;
}

Procedure *plan_add_procedure(Plan *plan, const Graph *graph)
{
    Procedure *procedure = NEW(&plan->arena, Procedure);
    *procedure =
        (Procedure){plan->procedures.count, graph->name, .signature = signature_of(&plan->arena, graph)};
    PUSH(&plan->arena, &plan->procedures, procedure);
    plan->entry = plan->procedures.items[0];
    return procedure;
}

Plan *plan_keep(Plan *plan)
{
    defer_cancel(plan->arena.env, &plan->cleanup);
    return plan;
}

void plan_free(Plan *plan)
{
    Env *env = plan->arena.env;
    for (int i = 0; i < plan->blobs.count; i++)
        blob_release(plan->blobs.items[i]);
    arena_free(&plan->arena);
    env_free(env, plan);
}

bool plan_loads_scalar(const Plan *plan, const Kernel *kernel, const Instruction *instruction, Scalar *value)
{
    if (instruction->opcode != OP_LOAD)
        return false;
    const Buffer *buffer = plan_buffer(plan, &kernel->accesses[instruction->access]);
    if (buffer->kind != BUFFER_CONSTANT || buffer->bytes.size * 8 != (size_t)dtype_bits(buffer->dtype))
        return false;
    *value = scalar_load(buffer->dtype, buffer->bytes.data, 0);
    return true;
}

static bool has_same_bytes(const void *a, const void *b)
{
    const Buffer *first = a, *second = b;
    return first->bytes.data == second->bytes.data && first->bytes.size == second->bytes.size &&
           first->dtype == second->dtype;
}

const int *plan_first_of_same_bytes(Arena *arena, const Plan *plan)
{
    int *firsts = NEW_ARRAY(arena, int, plan->buffers.count);
    Map seen = {0};
    for (int i = 0; i < plan->buffers.count; i++) {
        const Buffer *buffer = &plan->buffers.items[i];
        firsts[i] = i;
        if (buffer->kind != BUFFER_CONSTANT)
            continue;
        uint64_t hash = hash_mix(0, (uintptr_t)buffer->bytes.data);
        const int *first = map_get_hashed(&seen, hash, buffer, has_same_bytes);
        if (first)
            firsts[i] = *first;
        else
            map_put_hashed(arena, &seen, hash, buffer, has_same_bytes, &firsts[i]);
    }
    return firsts;
}
