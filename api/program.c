/* Programs and their guards. */
#include "api/program.h"

#include "api/dlpack.h"
#include "api/kernel.h"
#include "ir/build/rewrite.h"
#include "ir/verify.h"
#include "runtime/cpu/cpu.h"
#include "runtime/device/device.h"
#include "runtime/guard.h"
#include "runtime/kernel/print.h"

#include <stdio.h>
#include <string.h>

enum { INPUTS_ON_STACK = 128 };

static Graph *inputs_of(const Graph *graph, Facts *facts)
{
    Graph *inputs = graph_begin(graph->context, graph->name, facts);
    for (int i = 0; i < graph->inputs.count; i++)
        graph_add_input(inputs, graph->inputs.items[i]->name, graph->inputs.items[i]->type);
    return inputs;
}

/* The inputs and the constraints on them, without any op. */
static Graph *guards_of(const Graph *graph)
{
    Graph *guards = inputs_of(graph, NULL);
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
    if (program->interface)
        graph_free(program->interface);
    if (program->source)
        graph_free(program->source);
    for (int i = 0; i < program->weights.count; i++)
        blob_release(program->weights.items[i].blob);
    arena_free(&program->arena);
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
    if (device->driver->dialect == DIALECT_CUDA) {
        program->memory = (DLDevice){kDLCUDA, device->index};
        program->cuda = device;
    }
    return device_target_new(env, device);
}

static dimc_program *begin_program(const PublicCall *call, Cleanup *cleanup, dimc_engine engine,
                                   bool skip_passes, NameList donated)
{
    dimc_program *program = env_alloc(call->env, sizeof *program);
    *program = (dimc_program){.context = call->context,
                              .allocator = call->env->allocator,
                              .arena = {.env = call->env},
                              .engine = engine,
                              .skip_passes = skip_passes};
    defer(call->env, cleanup, release_program, program);
    const char **names = NEW_ARRAY(&program->arena, const char *, donated.count);
    for (int i = 0; i < donated.count; i++)
        names[i] = intern(call->context->ir, donated.items[i]);
    program->donated = (NameList){names, donated.count};
    return program;
}

/* Returns them by name. */
static Map add_weights(const PublicCall *call, dimc_program *program, const dimc_weight *given, size_t count)
{
    Map by_name = {0};
    for (int i = 0, end = need_list(call->env, given, count, "weights"); i < end; i++) {
        need(call->env, given[i].input, "the name of a weight");
        if (map_get_string(&by_name, given[i].input))
            fail_as(call->env, STATUS_USAGE, "the weight '%.200s' is given twice", given[i].input);
        map_put_string(call->arena, &by_name, given[i].input, &given[i]);
        PUSH(&program->arena, &program->weights,
             (Weight){.input = intern(call->context->ir, given[i].input)});
        Weight *weight = &program->weights.items[i];
        weight->blob =
            blob_keep(dlpack_blob(call->env, given[i].tensor, weight->input, &weight->tensor, &(Lender){0}));
    }
    return by_name;
}

static Ints donated_inputs(Arena *arena, const Graph *graph, NameList names)
{
    VEC(int64_t) inputs = {0};
    Map donated = {0};
    for (int i = 0; i < names.count; i++) {
        Value input = graph_input(graph, names.items[i]);
        map_put(arena, &donated, input, input);
    }
    for (int i = 0; i < graph->inputs.count; i++)
        if (map_get(&donated, graph->inputs.items[i]))
            PUSH(arena, &inputs, i);
    return (Ints){inputs.items, inputs.count};
}

static dimc_program *finish_program(const PublicCall *call, Cleanup *cleanup, const Graph *graph,
                                    const char *device)
{
    dimc_program *program = cleanup->argument;
    Graph *frozen = NULL, *prepared = NULL;
    if (program->weights.count) {
        program->source = graph_keep(graph_rewrite(graph, &(Rewrite){0}));
        graph = frozen = freeze_inputs(graph, program->weights.items, program->weights.count);
    }
    if (program->engine == DIMC_ENGINE_NONE)
        graph = prepared = guards_of(graph);
    else if (!program->skip_passes)
        graph = prepared =
            run_passes(graph, &(Pipeline){.options.keep = ops_with_kernels(call->arena, graph->context)});
    Ints donated = donated_inputs(call->arena, graph, program->donated);
    program->compiled =
        program_new_donating(graph, program->engine == DIMC_ENGINE_FUSED ? ENGINE_FUSED : ENGINE_REFERENCE,
                             open_target(call->env, program, device), donated);
    program->signature = &program->compiled->plan->entry->signature;
    program->interface = graph_keep(inputs_of(graph, graph->facts));
    if (prepared)
        graph_free(prepared);
    if (frozen)
        graph_free(frozen);
    hand_over(call->context, program, release_program);
    defer_cancel(call->env, cleanup);
    return program;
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

    Cleanup cleanup;
    NameList donated =
        need_names(call.env, given.donated, given.donated_count, "the name of a donated input");
    dimc_program *program = begin_program(&call, &cleanup, given.engine, given.skip_passes, donated);
    add_weights(&call, program, given.weights, given.weight_count);
    return finish_program(&call, &cleanup, graph, given.device);
}

dimc_program *dimc_program_new_rebound(const dimc_program *old, const dimc_weight *weights, size_t count)
{
    ENTER(old ? old->context : NULL, NULL);
    if (!old->source)
        fail_as(call.env, STATUS_USAGE, "the program was made without weights");
    Cleanup cleanup;
    dimc_program *program = begin_program(&call, &cleanup, old->engine, old->skip_passes, old->donated);
    Map replaced = add_weights(&call, program, weights, count), known = {0};
    for (const Weight *weight = old->weights.items; weight < old->weights.items + old->weights.count;
         weight++) {
        map_put_string(call.arena, &known, weight->input, weight);
        if (map_get_string(&replaced, weight->input))
            continue;
        PUSH(&program->arena, &program->weights, *weight);
        blob_retain(weight->blob);
    }
    for (size_t i = 0; i < count; i++)
        if (!map_get_string(&known, weights[i].input))
            fail_as(call.env, STATUS_USAGE, "the program has no weight '%.200s'", weights[i].input);
    return finish_program(&call, &cleanup, old->source, old->device_name);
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

static bool give_port(const Port *port, const char **name, dimc_type *type)
{
    if (name)
        *name = port->name;
    if (type)
        *type = (dimc_type){(dimc_dtype)port->type.dtype, (size_t)port->type.rank, port->type.dims};
    return true;
}

bool dimc_program_input(const dimc_program *program, size_t index, const char **name, dimc_type *type)
{
    return program && index < (size_t)program->signature->input_count &&
           give_port(&program->signature->inputs[index], name, type);
}

bool dimc_program_output(const dimc_program *program, size_t index, const char **name, dimc_type *type)
{
    return program && index < (size_t)program->signature->output_count &&
           give_port(&program->signature->outputs[index], name, type);
}

bool dimc_program_donation(const dimc_program *program, size_t input, size_t *output)
{
    for (int i = 0; program && i < program->compiled->plan->entry->donation_count; i++) {
        const Donation *donation = &program->compiled->plan->entry->donations[i];
        if ((size_t)donation->input != input || !donation->is_in_place)
            continue;
        if (output)
            *output = (size_t)donation->output;
        return true;
    }
    return false;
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

bool dimc_program_checks_late(const dimc_program *program)
{
    return program && program->compiled->plan->checks_indices_late;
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

void dimc_program_require_accepted(const dimc_program *program, const DLTensor *inputs, size_t count)
{
    ENTER(program ? program->context : NULL, NOTHING);
    DLTensor *shapes = NEW_ARRAY(call.arena, DLTensor, need_list(call.env, inputs, count, "inputs"));
    for (size_t i = 0; i < count; i++) {
        const char *name =
            i < (size_t)program->signature->input_count ? program->signature->inputs[i].name : "";
        dlpack_check(call.env, &inputs[i], program->memory, name, &(Tensor){0});
        shapes[i] = inputs[i];
        shapes[i].device = HOST_MEMORY;
    }
    dimc_graph_fit_inputs(program->interface, shapes, count);
}
