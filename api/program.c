/* Programs and their guards. */
#include "api/program.h"

#include "api/dlpack.h"
#include "ir/verify.h"
#include "runtime/cpu/cpu.h"
#include "runtime/device/device.h"
#include "runtime/guard.h"
#include "runtime/kernel/print.h"

#include <stdio.h>
#include <string.h>

enum { INPUTS_ON_STACK = 128 };

/* The inputs and the constraints on them, without any op. */
static Graph *guards_of(const Graph *graph)
{
    Graph *guards = graph_begin(graph->context, graph->name, NULL);
    for (int i = 0; i < graph->inputs.count; i++)
        graph_add_input(guards, graph->inputs.items[i]->name, graph->inputs.items[i]->type);
    for (int i = 0; i < facts_count(graph->facts); i++) {
        const Fact *fact = facts_get(graph->facts, i);
        graph->env->site = fact->origin;
        if (!graph_pred_depends_on_data(graph, fact->pred))
            facts_add(guards->facts, fact->pred, fact->kind, fact->reason);
    }
    graph->env->site = (Site){0};
    return guards;
}

static void release_program(void *argument)
{
    dimc_program *program = argument;
    if (program->compiled)
        program_free(program->compiled);
    env_free(&program->context->env, program);
}

static bool names_the_cpu(const char *device)
{
    return !device || strcmp(device, "cpu") == 0 || strcmp(device, "cpu:0") == 0;
}

static Target *open_target(Env *env, dimc_program *program, const char *name)
{
    program->memory = (DLDevice){kDLCPU, 0};
    (void)snprintf(program->device_name, sizeof program->device_name, "cpu");
    if (names_the_cpu(name))
        return cpu_target_new(env);
    Device *device = device_open(env, name);
    (void)snprintf(program->device_name, sizeof program->device_name, "%s:%d", device->driver->kind,
                   device->index);
    if (device->driver->dialect == DIALECT_CUDA)
        program->memory = (DLDevice){kDLCUDA, device->index};
    return device_target_new(env, device);
}

dimc_program *dimc_program_new(const dimc_graph *graph, const dimc_program_options *options)
{
    ENTER(context_of(graph), NULL);
    dimc_program_options given;
    read_options(call.env, &given, sizeof given, options);
    if ((unsigned)given.engine > DIMC_ENGINE_NONE)
        fail_as(call.env, STATUS_USAGE, "%d is no engine", (int)given.engine);
    if (given.engine == DIMC_ENGINE_REFERENCE && !names_the_cpu(given.device))
        fail_as(call.env, STATUS_USAGE, "the reference engine runs only on the CPU, not on '%.100s'",
                given.device);
    graph_require_supported(graph);
    graph_verify(graph); /* a host can use a symbol that no input gives */

    dimc_program *program = env_alloc(call.env, sizeof *program);
    *program = (dimc_program){.context = call.context, .allocator = call.env->allocator};
    Cleanup cleanup;
    defer(call.env, &cleanup, release_program, program);
    Graph *prepared = NULL;
    if (given.engine == DIMC_ENGINE_NONE)
        prepared = guards_of(graph);
    else if (!given.skip_passes)
        prepared = run_passes(graph, &(Pipeline){0});
    program->compiled = program_new(prepared ? prepared : graph,
                                    given.engine == DIMC_ENGINE_FUSED ? ENGINE_FUSED : ENGINE_REFERENCE,
                                    open_target(call.env, program, given.device));
    program->signature = &program->compiled->plan->entry->signature;
    if (prepared)
        graph_free(prepared);
    hand_over(call.context, program, release_program);
    defer_cancel(call.env, &cleanup);
    return program;
}

void dimc_program_free(dimc_program *program)
{
    if (program && take_back(program->context, program))
        release_program(program);
}

const char *dimc_program_output_name(const dimc_program *program, size_t index)
{
    return program && index < (size_t)program->signature->output_count
               ? program->signature->outputs[index].name
               : NULL;
}

const char *dimc_program_device(const dimc_program *program)
{
    return program ? program->device_name : NULL;
}

size_t dimc_program_kernel_count(const dimc_program *program)
{
    return program ? (size_t)program->compiled->plan->steps.count : 0;
}

size_t dimc_program_weight_bytes(const dimc_program *program)
{
    return program ? program->compiled->plan->weight_bytes : 0;
}

const char *dimc_program_kernel_fallback(const dimc_program *program, size_t index)
{
    return index < dimc_program_kernel_count(program) ? program->compiled->plan->steps.items[index].fallback
                                                      : NULL;
}

const char *dimc_print_plan(const dimc_program *program)
{
    ENTER(program ? program->context : NULL, "");
    Text text = begin_printing(call.context);
    plan_print(&text, program->compiled->plan);
    return text_string(&text);
}

static bool accepts(const dimc_program *program, const DLTensor *inputs, Tensor *shapes)
{
    for (int i = 0; i < program->signature->input_count; i++)
        if (dlpack_describe(&inputs[i], program->memory, &shapes[i]))
            return false;
    return plan_accepts(program->compiled->plan, shapes);
}

bool dimc_program_accepts(const dimc_program *program, const DLTensor *inputs, size_t count)
{
    if (!program || count != (size_t)program->signature->input_count || (count && !inputs))
        return false;
    Tensor on_stack[INPUTS_ON_STACK];
    if (count <= INPUTS_ON_STACK)
        return accepts(program, inputs, on_stack);
    const Allocator *allocator = &program->allocator;
    Tensor *shapes = allocator->allocate(allocator->user, count * sizeof *shapes);
    if (!shapes)
        return false;
    bool accepted = accepts(program, inputs, shapes);
    allocator->release(allocator->user, shapes, count * sizeof *shapes);
    return accepted;
}
