/* What holds for every valid golden test and example: printing is stable, and the engines agree. */
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/execution.h"
#include "support/workbench.h"
#include "symshape/solved/solve.h"

#include <glob.h>
#include <math.h>
#include <string.h>

static glob_t files;

static void expect_stable(const Graph *graph)
{
    const char *text = bench_print(graph);
    ck_assert_str_eq(bench_print(bench_parse(text)), text);
}

BENCH_TEST(printing_is_stable)
{
    const Graph *graph = bench_load(files.gl_pathv[index], NULL);
    expect_stable(graph);
    expect_stable(run_passes(graph, &(Pipeline){0}));
}

static Dim size_of(void *sizes, Dim symbol)
{
    const SymbolSizes *list = sizes;
    for (int i = 0; i < list->count; i++)
        if (list->items[i].symbol == symbol)
            return dim_like(symbol, list->items[i].value);
    return NULL;
}

/* The example size, with each symbol moved up to its next accepted value above 4 where there is one. */
static SymbolSizes pick_sizes(const Graph *graph)
{
    SymbolSizes example;
    ck_assert(facts_example(graph->facts, bench.arena, (SymbolSizes){0}, &example));
    SymbolSize *items = COPY_ARRAY(bench.arena, SymbolSize, example.items, example.count);
    SymbolSizes sizes = {items, example.count};
    for (int i = 0; i < sizes.count; i++) {
        int64_t accepted = items[i].value;
        items[i].value = MAX(accepted, 4 + i);
        int64_t above = facts_nearest(graph->facts, bench.arena, sizes, items[i].symbol).above;
        items[i].value = above < 0 ? accepted : above;
    }
    return sizes;
}

/* Floats from 0 to 2, so that variances and roots are defined; other types 0 or 1. A flag stays
 * false: the sizes need not suit a branch that data choose. */
static Tensor *make_inputs(const Graph *graph)
{
    SymbolSizes sizes = pick_sizes(graph);
    Tensor *inputs = NEW_ARRAY(bench.arena, Tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        Type type = graph->inputs.items[i]->type;
        Tensor *input = &inputs[i];
        *input = (Tensor){.dtype = type.dtype, .rank = type.rank};
        for (int axis = 0; axis < type.rank; axis++)
            ck_assert(dim_as_int(dim_substitute(type.dims[axis], size_of, &sizes), &input->shape[axis]));
        input->data = arena_alloc(bench.arena, tensor_checked_bytes(bench.env, input), 1);
        bool is_flag = type.dtype == BOOL && type.rank == 0;
        for (int64_t at = 0; !is_flag && at < tensor_count(input); at++) {
            Scalar element = {.f = (double)(frozen_mix((uint64_t)i + 1, (uint64_t)at) % 2000) / 1000};
            scalar_store(type.dtype, input->data, at, scalar_cast(element, F64, type.dtype));
        }
    }
    return inputs;
}

static void expect_close(const Tensor *got, const Tensor *want)
{
    ck_assert(got->dtype == want->dtype && got->rank == want->rank);
    ck_assert_mem_eq(got->shape, want->shape, (size_t)got->rank * sizeof *got->shape);
    double tolerance = !dtype_is_float(got->dtype) ? 0 : dtype_size(got->dtype) == 2 ? 1e-2 : 1e-4;
    for (int64_t at = 0; at < tensor_count(got); at++) {
        double a = scalar_cast(scalar_load(got->dtype, got->data, at), got->dtype, F64).f;
        double b = scalar_cast(scalar_load(want->dtype, want->data, at), want->dtype, F64).f;
        if (!(a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance * (1 + fabs(b))))
            ck_abort_msg("element %lld is %g, not %g", (long long)at, a, b);
    }
}

BENCH_TEST(fused_agrees_with_reference)
{
    const Graph *source = bench_load(files.gl_pathv[index], NULL);
    const Tensor *inputs = make_inputs(source);
    Program *programs[] = {
        program_new(run_passes(bench_parse(bench_print(source)), &(Pipeline){0}), ENGINE_FUSED,
                    cpu_target_new(bench.env)),
        program_new(run_passes(source, &(Pipeline){.passes = NAMES("decompose")}), ENGINE_REFERENCE,
                    cpu_target_new(bench.env)),
    };
    Execution *runs[COUNT(programs)];
    for (int i = 0; i < COUNT(programs); i++) {
        runs[i] = execution_new(bench.env, programs[i], &(ExecutionOptions){.threads = 1});
        execution_run(runs[i], inputs);
    }
    for (int i = 0; i < source->outputs.count + source->updates.count; i++)
        expect_close(execution_output(runs[0], i), execution_output(runs[1], i));
    for (int i = 0; i < COUNT(programs); i++) {
        execution_free(runs[i]);
        program_free(programs[i]);
    }
}

void add_tests(TCase *tests)
{
    glob("tests/golden/*.ir", 0, NULL, &files);
    glob("examples/*.ir", GLOB_APPEND, NULL, &files);
    use_workbench(tests);
    int count = MAX((int)files.gl_pathc, 1); /* with no file at all, the tests fail */
    tcase_add_loop_test(tests, printing_is_stable, 0, count);
    tcase_add_loop_test(tests, fused_agrees_with_reference, 0, count);
}
