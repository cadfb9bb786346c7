/* Random graphs give the reference engine's results on the fused one, in every instruction set, and the same
 * bits for any number of threads. So they do after the passes, and on each device that is present.
 * DIMC_TEST_SEED picks the first graph, DIMC_TEST_GRAPHS their number on the CPU, and DIMC_TEST_DEVICE_GRAPHS
 * that on a device, which is slow to compile. */
#include "frontend/text/print.h"
#include "ir/shapes/primitives.h"
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/machine/isa.h"
#include "runtime/execution.h"
#include "runtime/reference/reference.h"
#include "support/devices.h"
#include "support/random_graph.h"
#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SEEDS = 400, DEVICE_SEEDS = 5, RANDOM_ROUNDS = 2, ROUNDS = RANDOM_ROUNDS + 3 };

typedef struct Trial {
    Env env;
    Arena arena;
    long seed;
    Dice dice;
    Graph *graph;
    TestDevice device;
    int64_t sizes[3];
} Trial;

static Dim size_of_symbol(void *user, Dim symbol)
{
    const Trial *trial = user;
    return dim_like(symbol, trial->sizes[dim_symbol_name(symbol)[0] - 'A']);
}

/* In the last rounds one symbol after the other is 1, and the others are small but larger. */
static void choose_sizes(Trial *trial, int round)
{
    static const int sizes[] = {0, 1, 2, 3, 5, 7, 8, 9, 13, 16, 19, 23};
    int thin = round - RANDOM_ROUNDS;
    for (int i = 0; i < COUNT(trial->sizes); i++)
        trial->sizes[i] = thin < 0    ? sizes[dice_below(&trial->dice, COUNT(sizes))]
                          : i == thin ? 1
                                      : 2 + dice_below(&trial->dice, 4);
}

static Scalar random_element(Dice *dice, DType dtype)
{
    if (dtype_is_float(dtype))
        return (Scalar){.f = dice_between(dice, -2, 2)};
    return (Scalar){.i = dtype_is_signed(dtype) ? dice_below(dice, 5) - 2
                                                : dice_below(dice, dtype == BOOL ? 2 : 4)};
}

/* Each input ends where its block does, so that a sanitizer sees a read past it, and starts off the vectors'
 * alignment. */
static Tensor *random_inputs(Trial *trial)
{
    Tensor *inputs = NEW_ARRAY(&trial->arena, Tensor, trial->graph->inputs.count);
    for (int i = 0; i < trial->graph->inputs.count; i++) {
        Type type = trial->graph->inputs.items[i]->type;
        inputs[i] = (Tensor){.dtype = type.dtype, .rank = type.rank};
        for (int axis = 0; axis < type.rank; axis++)
            dim_as_int(dim_substitute(type.dims[axis], size_of_symbol, trial), &inputs[i].shape[axis]);
        size_t bytes = tensor_checked_bytes(&trial->env, &inputs[i]), shift = dtype_size(type.dtype);
        inputs[i].data = (char *)env_alloc(&trial->env, shift + bytes) + shift;
        for (int64_t k = 0, count = tensor_count(&inputs[i]); k < count; k++)
            scalar_store(type.dtype, inputs[i].data, k, random_element(&trial->dice, type.dtype));
    }
    return inputs;
}

static void report(Trial *trial, const char *problem)
{
    Text text = {.arena = &trial->arena};
    if (trial->graph)
        text_print_brief(&text, trial->graph);
    fputs(text_string(&text), stderr);
    ck_abort_msg("seed %ld at A, B, C = %lld, %lld, %lld: %s", trial->seed, (long long)trial->sizes[0],
                 (long long)trial->sizes[1], (long long)trial->sizes[2], problem);
}

static double element(const Tensor *tensor, int64_t index)
{
    Scalar scalar = scalar_load(tensor->dtype, tensor->data, index);
    return dtype_is_float(tensor->dtype) ? scalar.f : (double)scalar.i;
}

static void compare(Trial *trial, const char *what, const Execution *got, const Execution *wanted,
                    double tolerance)
{
    for (int i = 0; i < trial->graph->outputs.count; i++) {
        const Tensor *a = execution_output(got, i), *b = execution_output(wanted, i);
        const char *name = trial->graph->outputs.items[i].name;
        if (a->rank != b->rank || memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) != 0)
            report(trial, arena_format(&trial->arena, "%s: %s has another shape", what, name));
        int64_t count = tensor_count(a);
        double largest = 1;
        for (int64_t k = 0; k < count; k++)
            largest = fmax(largest, fabs(element(b, k)));
        double allowed = a->dtype == F32 ? tolerance * largest : 0; /* only exact values have other types */
        for (int64_t k = 0; k < count; k++)
            if (!(fabs(element(a, k) - element(b, k)) <= allowed))
                report(trial, arena_format(&trial->arena, "%s: %s[%lld] is %.9g, not %.9g", what, name,
                                           (long long)k, element(a, k), element(b, k)));
    }
}

/* Backwards, to show that the order of the tasks does not matter. */
static void run_backwards(void *user, void (*task)(void *argument, size_t index), void *argument,
                          size_t count)
{
    (void)user;
    while (count--)
        task(argument, count);
}

typedef struct Attempt {
    Trial *trial;
    Execution *execution;
    const Tensor *inputs;
} Attempt;

static void run_attempt(void *argument)
{
    Attempt *attempt = argument;
    attempt->inputs = random_inputs(attempt->trial);
    execution_run(attempt->execution, attempt->inputs);
}

/* One size is vast and another is 0. Where the reference engine finds every tensor small, so must the fused
 * one.
 */
static void try_vast_and_empty(Trial *trial, Execution *fused, Execution *reference)
{
    int vast = dice_below(&trial->dice, 3), empty = (vast + 1 + dice_below(&trial->dice, 2)) % 3;
    for (int i = 0; i < COUNT(trial->sizes); i++)
        trial->sizes[i] = i == vast ? (int64_t)1 << 44 : i == empty ? 0 : dice_below(&trial->dice, 3);
    Attempt attempt = {trial, reference, NULL};
    if (!protect(&trial->env, run_attempt, &attempt))
        return;
    execution_run(fused, attempt.inputs);
    compare(trial, "vast and empty", fused, reference, 1e-4);
}

static void free_graph(const Trial *trial)
{
    Context *context = trial->graph->context;
    graph_free(trial->graph);
    context_free(context);
}

static void run_trial(void *argument)
{
    Trial *trial = argument;
    Env *env = &trial->env;
    trial->graph = random_graph(context_new(env, PRIMITIVE_OPS, reference_evaluate), &trial->dice);
    Execution *reference =
        execution_new(env, program_new(trial->graph, ENGINE_REFERENCE, cpu_target_new(env)),
                      &(ExecutionOptions){.threads = 1});
    setenv("DIMC_TUNING", trial->seed % 2 ? "amd" : "intel", true);
    Execution *alone[ISA_COUNT] = {NULL}, *shared[ISA_COUNT] = {NULL};
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        if (!isa_available(isa))
            continue;
        setenv("DIMC_ISA", isa_name(isa), true);
        const Program *program = program_new(trial->graph, ENGINE_FUSED, cpu_target_new(env));
        ExecutionOptions team = {.threads = 2 + dice_below(&trial->dice, 4),
                                 .parallel_for = trial->seed % 8 ? run_backwards : NULL};
        alone[isa] = execution_new(env, program, &(ExecutionOptions){.threads = 1});
        shared[isa] = execution_new(env, program, &team);
    }
    Graph *simplified = graph_keep(run_passes(trial->graph, &(Pipeline){0}));
    Execution *compiled = execution_new(env, program_new(simplified, ENGINE_FUSED, cpu_target_new(env)),
                                        &(ExecutionOptions){.threads = 1});
    graph_free(simplified);
    for (int round = 0; round < ROUNDS; round++) {
        choose_sizes(trial, round);
        const Tensor *inputs = random_inputs(trial);
        execution_run(reference, inputs);
        execution_run(compiled, inputs);
        compare(trial, "after the passes", compiled, reference, 1e-4);
        for (Isa isa = 0; isa < ISA_COUNT; isa++) {
            if (!alone[isa])
                continue;
            execution_run(alone[isa], inputs);
            compare(trial, isa_name(isa), alone[isa], reference, 1e-4);
            execution_run(shared[isa], inputs);
            compare(trial, "with threads", shared[isa], alone[isa], 0);
        }
    }
    try_vast_and_empty(trial, alone[ISA_PORTABLE], reference);
    for (Isa isa = 0; isa < ISA_COUNT; isa++)
        execution_free(shared[isa]);
    free_graph(trial);
}

static void run_trial_on_device(void *argument)
{
    Trial *trial = argument;
    Env *env = &trial->env;
    trial->graph = random_graph(context_new(env, PRIMITIVE_OPS, reference_evaluate), &trial->dice);
    Program *program =
        program_new(trial->graph, ENGINE_FUSED, device_target_new(env, test_device_open(env, trial->device)));
    if (trial->device != TEST_NVRTC) {
        ExecutionOptions options = {.threads = 1};
        Execution *reference =
            execution_new(env, program_new(trial->graph, ENGINE_REFERENCE, cpu_target_new(env)), &options);
        Execution *device = execution_new(env, program, &options);
        for (int round = 0; round < ROUNDS; round++) {
            choose_sizes(trial, round);
            const Tensor *inputs = random_inputs(trial);
            execution_run(reference, inputs);
            execution_run(device, inputs);
            compare(trial, "on the device", device, reference, 1e-4);
        }
        try_vast_and_empty(trial, device, reference);
        execution_free(device);
    }
    program_free(program);
    free_graph(trial);
}

static void run_trials(void (*run)(void *trial), long default_count, TestDevice device)
{
    const char *wanted = getenv(device == TEST_DEVICE_COUNT ? "DIMC_TEST_GRAPHS" : "DIMC_TEST_DEVICE_GRAPHS");
    long first = test_seed(), count = wanted ? strtol(wanted, NULL, 10) : default_count;
    for (long seed = first; seed < first + count; seed++) {
        Trial trial = {.seed = seed, .dice = {frozen_mix(0, (uint64_t)seed)}, .device = device};
        env_init(&trial.env, NULL, 0);
        trial.arena.env = &trial.env;
        if (!protect(&trial.env, run, &trial))
            report(&trial, trial.env.error.message);
        env_finish(&trial.env);
    }
}

START_TEST(fused_agrees_with_reference)
{
    run_trials(run_trial, DEFAULT_SEEDS, TEST_DEVICE_COUNT);
}
END_TEST

START_TEST(devices_agree_with_reference)
{
    if (_i != TEST_SIMULATED_CUDA && test_device_is_present((TestDevice)_i))
        run_trials(run_trial_on_device, DEVICE_SEEDS, (TestDevice)_i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, fused_agrees_with_reference);
    tcase_add_loop_test(tests, devices_agree_with_reference, 0, TEST_DEVICE_COUNT);
}
