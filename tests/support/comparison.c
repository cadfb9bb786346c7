#include "support/comparison.h"

#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/machine/isa.h"
#include "support/workbench.h"

#include <math.h>
#include <stdlib.h>

static Scalar extreme_value(DType dtype, int choice)
{
    static const double floats[] = {0,
                                    -0.0,
                                    1,
                                    -1,
                                    0.5,
                                    -2.5,
                                    3,
                                    7.25,
                                    64,
                                    127.5,
                                    -129,
                                    256,
                                    65504,
                                    1e5,
                                    0x1p31,
                                    -3e9,
                                    0x1p63,
                                    2e19,
                                    1e-6,
                                    INFINITY,
                                    -INFINITY,
                                    NAN,
                                    1 + 0x1p-11 + 0x1p-40};
    static const int64_t integers[] = {0, 1, -1, 2, -2, 3, 7, 8, 31, 32, 63, 64, 100, -77, 0x01010001};
    if (dtype_is_float(dtype))
        return (Scalar){.f = floats[choice % COUNT(floats)]};
    choice %= COUNT(integers) + 2;
    return choice < COUNT(integers)    ? (Scalar){.i = integers[choice]}
           : choice == COUNT(integers) ? scalar_lowest(dtype)
                                       : scalar_highest(dtype);
}

static Scalar next_value(Comparison *comparison, DType dtype, Filling filling)
{
    Dice *dice = &comparison->dice;
    if (filling == FILL_EXTREME)
        return extreme_value(dtype, dice_below(dice, 1 << 20));
    if (dtype_is_float(dtype))
        return (Scalar){.f = filling == FILL_WHOLE ? dice_below(dice, 5) - 2 : dice_between(dice, -2, 2)};
    return (Scalar){.i = dtype_is_signed(dtype) ? dice_below(dice, 7) - 3
                                                : dice_below(dice, dtype == BOOL ? 2 : 4)};
}

static Dim size_of_symbol(void *user, Dim symbol)
{
    const Comparison *comparison = user;
    return dim_like(symbol, comparison->sizes[dim_symbol_name(symbol)[0] - 'A']);
}

Tensor *make_inputs(Comparison *comparison, const int64_t *sizes, Filling filling)
{
    comparison->sizes = sizes;
    Tensor *inputs = NEW_ARRAY(bench.arena, Tensor, comparison->graph->inputs.count);
    for (int i = 0; i < comparison->graph->inputs.count; i++) {
        Type type = comparison->graph->inputs.items[i]->type;
        inputs[i] = (Tensor){.dtype = type.dtype, .rank = type.rank};
        for (int axis = 0; axis < type.rank; axis++)
            dim_as_int(dim_substitute(type.dims[axis], size_of_symbol, comparison), &inputs[i].shape[axis]);
        inputs[i].data = arena_alloc(bench.arena, tensor_checked_bytes(bench.env, &inputs[i]) + 1, 1);
        for (int64_t k = 0, count = tensor_count(&inputs[i]); k < count; k++)
            scalar_store(type.dtype, inputs[i].data, k, next_value(comparison, type.dtype, filling));
    }
    return inputs;
}

static bool is_close(DType dtype, Scalar got, Scalar wanted, double units, double least)
{
    if (!dtype_is_float(dtype))
        return got.u == wanted.u;
    if (!isfinite(wanted.f))
        return isnan(wanted.f) ? isnan(got.f) : got.f == wanted.f;
    /* A narrow float is computed as an f32, so only its one rounding can differ. */
    double allowed = dtype == F64 ? units * 0x1p-52 : units * 0x1p-23;
    if (units > 0 && dtype != dtype_widened(dtype))
        allowed += dtype == F16 ? 0x1p-10 : 0x1p-7;
    return fabs(got.f - wanted.f) <= allowed * fmax(fabs(wanted.f), least);
}

void expect_same(Comparison *comparison, const Tensor *inputs, double units, double least)
{
    execution_run(comparison->reference, inputs);
    if (comparison->runs++ % 2) { /* a device must then take its memory again without a bind */
        execution_bind(comparison->fused, inputs);
        execution_trim(comparison->fused);
    }
    execution_run(comparison->fused, inputs);
    for (int i = 0; i < comparison->graph->outputs.count; i++) {
        const Tensor *got = execution_output(comparison->fused, i),
                     *wanted = execution_output(comparison->reference, i);
        ck_assert_mem_eq(got->shape, wanted->shape, (size_t)wanted->rank * sizeof(int64_t));
        for (int64_t k = 0, count = tensor_count(wanted); k < count; k++) {
            Scalar a = scalar_load(got->dtype, got->data, k), b = scalar_load(got->dtype, wanted->data, k);
            if (!is_close(got->dtype, a, b, units, least))
                ck_abort_msg("%.600s\n%s: %s %s[%lld] is %.17g (%llx), not %.17g (%llx)",
                             bench_print(comparison->graph), tensor_type_string(bench.arena, inputs),
                             dtype_name(got->dtype), comparison->graph->outputs.items[i].name, (long long)k,
                             a.f, (unsigned long long)a.u, b.f, (unsigned long long)b.u);
        }
    }
}

void expect_no_fallback(const Comparison *comparison)
{
    const Plan *plan = comparison->program->plan;
    for (int i = 0; i < plan->steps.count; i++)
        ck_assert_msg(!plan->steps.items[i].fallback, "%s", plan->steps.items[i].fallback);
}

static void run_backwards(void *user, void (*task)(void *argument, size_t index), void *argument,
                          size_t count)
{
    (void)user;
    while (count--)
        task(argument, count);
}

bool compare_on_cpu(Comparison *comparison, const char *text, int isa)
{
    if (!isa_available((Isa)isa))
        return false;
    setenv("DIMC_ISA", isa_name((Isa)isa), true);
    Graph *graph = graph_keep(run_passes(bench_parse(text), &(Pipeline){0}));
    Program *program = program_new(graph, ENGINE_FUSED, cpu_target_new(bench.env));
    Program *reference = program_new(graph, ENGINE_REFERENCE, cpu_target_new(bench.env));
    ExecutionOptions team = {.threads = 3, .parallel_for = run_backwards};
    *comparison = (Comparison){graph, program, execution_new(bench.env, program, &team),
                               execution_new(bench.env, reference, &team), .dice = seeded_dice(0)};
    return true;
}

static Execution *start(const Program *program)
{
    return execution_new(bench.env, program, &(ExecutionOptions){.threads = 1});
}

Comparison compare_on_device(TestDevice kind, const char *text, bool as_gpu)
{
    Comparison comparison = {.dice = seeded_dice(0)};
    comparison.graph = graph_keep(run_passes(bench_parse(text), &(Pipeline){0}));
    Device *device = test_device_open(bench.env, kind);
    device->is_cpu &= !as_gpu;
    comparison.program = program_new(comparison.graph, ENGINE_FUSED, device_target_new(bench.env, device));
    if (kind != TEST_NVRTC) {
        comparison.fused = start(comparison.program);
        comparison.reference =
            start(program_new(comparison.graph, ENGINE_REFERENCE, cpu_target_new(bench.env)));
    }
    return comparison;
}

void end_comparison(Comparison *comparison)
{
    execution_free(comparison->fused);
    program_free(comparison->program);
}
