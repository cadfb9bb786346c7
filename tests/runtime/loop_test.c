/* The micro-ops that the CPU compiles formulas to are those that docs/runtime.md shows. */
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/loop/loop.h"
#include "runtime/cpu/routines.h"
#include "runtime/program.h"
#include "support/workbench.h"

#include <stdlib.h>
#include <string.h>

#define NAMES_OF(a, b, c, d, e) {#a, #b, #c, #d, #e},
static const char *const micro_op_names[SUPER_TYPED][LONGEST_SUPERINSTRUCTION] = {
    SUPERINSTRUCTIONS(NAMES_OF){"GENERIC", "STORE", "NONE"}};

static int length_of(Superinstruction superinstruction)
{
    int length = 0;
    while (length < LONGEST_SUPERINSTRUCTION && strcmp(micro_op_names[superinstruction][length], "NONE") != 0)
        length++;
    return length;
}

static const Plan *plan_of(const Graph *graph)
{
    const Graph *primitives = graph_keep(run_passes(graph, &(Pipeline){0}));
    return program_new(primitives, ENGINE_FUSED, cpu_target_new(bench.env))->plan;
}

static const Loop *loop_of(const Step *step)
{
    const CpuCode *code = step->code;
    return code->routine == &loop_routine ? code->detail : NULL;
}

static const char *operand_text(const Plan *plan, const Loop *loop, const MicroOp *micro_op)
{
    static const char *const storages[] = {
        [STORAGE_SPILL] = "spill", [STORAGE_SAVED] = "saved", [STORAGE_INVARIANT] = "inv"};
    if (micro_op->storage == STORAGE_NONE)
        return "";
    if (micro_op->storage != STORAGE_ACCESS)
        return arena_format(bench.arena, " %s%d", storages[micro_op->storage], micro_op->index);
    const Buffer *buffer = plan_buffer(plan, &loop->accesses[micro_op->index]);
    if (buffer->kind == BUFFER_CONSTANT)
        return arena_format(bench.arena, " %g", scalar_load(F32, buffer->bytes.data, 0).f);
    return arena_format(bench.arena, " %%%s", buffer->name);
}

/* A line for each superinstruction. */
static const char *listing(const Plan *plan, const Loop *loop)
{
    const char *text = "";
    for (int m = 0; m < loop->microprograms.count; m++) {
        const Microprogram *microprogram = &loop->microprograms.items[m];
        for (int d = 0; d < microprogram->dispatches.count; d++) {
            Dispatch dispatch = microprogram->dispatches.items[d];
            const MicroOp *load = &microprogram->micro_ops.items[dispatch.first_micro_op];
            const char *label = microprogram->is_pass ? "pass" : "invariants";
            text = arena_format(bench.arena, "%s%-12sLOAD%s", text, d ? "" : label,
                                operand_text(plan, loop, load));
            for (int i = 0; i < length_of(dispatch.superinstruction); i++)
                text =
                    arena_format(bench.arena, "%s, %s%s", text, micro_op_names[dispatch.superinstruction][i],
                                 operand_text(plan, loop, load + 1 + i));
            text = arena_format(bench.arena, "%s\n", text);
        }
    }
    return text;
}

static const char *const documented[] = {"examples/batch_norm_layer.ir", "examples/group_norm.ir"};

BENCH_TEST(the_docs_show_the_real_micro_ops)
{
    setenv("DIMC_MACHINE_CODE", "off", true);
    const Plan *plan = plan_of(bench_load(documented[index], NULL));
    ck_assert_int_eq(plan->steps.count, 1);
    const char *block = arena_format(bench.arena, "```\n%s```\n", listing(plan, loop_of(plan->steps.items)));
    ck_assert_msg(strstr(bench_read("docs/runtime.md", NULL), block), "docs/runtime.md should show\n%s",
                  block);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, the_docs_show_the_real_micro_ops, 0, COUNT(documented));
}
