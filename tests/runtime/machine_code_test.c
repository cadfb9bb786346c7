/* Generated loops give what the interpreter and the reference engine give, for each kind of operand and each
 * length of a row. */
#include "runtime/cpu/loop/loop.h"
#include "runtime/cpu/routines.h"
#include "support/comparison.h"
#include "support/workbench.h"

#include <stdlib.h>

/* %z is dense, one number a row, or one a column. */
static const char *const operand_types[] = {"f32[A, B]", "f32[A, 1]", "f32[B]"};
/* Rows end in each of the loops that a row goes through. */
static const int64_t row_lengths[] = {1, 7, 16, 64, 128, 241, 4200, 16500};

static const char *function_of(const char *body, const char *operand_type)
{
    return arena_format(bench.arena,
                        "func @main(%%x: f32[A, B], %%z: %s) { %%a = neg(%%x) %s %%y = neg(%%v) return %%y }",
                        operand_type, body);
}

static int count_generated(const Comparison *comparison)
{
    const CpuCode *code = comparison->program->plan->steps.items->code;
    const Loop *loop = code->detail;
    int count = 0;
    for (int m = 0; m < loop->microprograms.count; m++)
        for (int d = 0; d < loop->microprograms.items[m].dispatches.count; d++)
            count += loop->microprograms.items[m].dispatches.items[d].generated != NULL;
    return count;
}

static bool start_generated(Comparison *comparison, const char *text, Isa isa)
{
    unsetenv("DIMC_MACHINE_CODE");
    if (!compare_on_cpu(comparison, text, (int)isa))
        return false;
    ck_assert_int_gt(count_generated(comparison), 0);
    return true;
}

static void expect_same_in_all_rows(Comparison *comparison, Filling filling)
{
    for (int i = 0; i < COUNT(row_lengths); i++) {
        const int64_t sizes[] = {row_lengths[i] > 1000 ? 3 : 37, row_lengths[i], 1, 1};
        expect_same(comparison, make_inputs(comparison, sizes, filling), 0, 0);
    }
}

static const char *const pointwise[] = {
    "%b = add(%a, %z) %c = sub(%z, %b) %d = sub(%c, %x) %v = mul(%d, %z)",
    "%v = div(%a, %z)",
    "%b = div(%a, %z) %v = div(%z, %b)", /* shows the sign of a zero */
    "%b = maximum(%a, %z) %v = abs(%b)",
    "%b = minimum(%a, %z) %v = mul(%b, %b)",
    "%b = equal(%a, %z) %v = where(%b, %x, %a)",
    "%b = less(%a, %z) %c = logical_not(%b) %v = cast(%c) {to = f32}",
    "%b = less_equal(%a, %z) %v = cast(%b) {to = f32}",
    "%v = exp(%a)",
    "%v = sigmoid(%a)",
    "%v = tanh(%a)",
    "%v = erf(%a)",
    "%v = sqrt(%a)",
    "%p = const() {value = 0.5} : f32[] %v = pow(%a, %p)",
    "%p = const() {value = -0.5} : f32[] %v = pow(%a, %p)",
    "%p = const() {value = -1} : f32[] %v = pow(%a, %p)",
    "%b = mul(%a, %z) %v = floor(%b)",
    "%b = mul(%a, %z) %v = round(%b)",
    "%b = cast(%a) {to = f16} %v = cast(%b) {to = f32}",
    "%b = cast(%a) {to = bf16} %v = cast(%b) {to = f32}",
    /* Values that pass a superinstruction between two generated runs. */
    "%b = exp(%a) %c = abs(%b) %d = sin(%c) %e = mul(%d, %b) %f = abs(%e) %v = add(%f, %c)",
    "%b = abs(%a) %c = cast(%b) {to = f64} %d = add(%c, %c) %e = cast(%d) {to = f32} %v = div(%e, %b)",
    /* A ratio: the divisor comes from a sum, here one that is the same in any order. */
    "%b = less(%a, %z) %c = cast(%b) {to = f32} %m = sum(%c) {axes = [1], keepdim = true} %v = div(%a, %m)",
};

BENCH_TEST(pointwise_code_gives_the_interpreters_results)
{
    setenv("DIMC_TUNING", index % 2 ? "amd" : "intel", true);
    for (Isa isa = ISA_AVX2; isa <= ISA_AVX512; isa++) {
        for (int i = 0; i < COUNT(operand_types); i++) {
            const char *text = function_of(pointwise[index / 2], operand_types[i]);
            Comparison generated, interpreted;
            if (!start_generated(&generated, text, isa))
                continue;
            setenv("DIMC_MACHINE_CODE", "off", true);
            compare_on_cpu(&interpreted, text, (int)isa);
            ck_assert_int_eq(count_generated(&interpreted), 0);
            generated.reference = interpreted.fused;
            expect_same_in_all_rows(&generated, FILL_SMALL);
            expect_same_in_all_rows(&generated, FILL_WHOLE);
            expect_same_in_all_rows(&generated, FILL_EXTREME);
        }
    }
}

static const struct {
    const char *op;
    Filling filling; /* for which the order of the elements does not matter */
} reductions[] = {
    {"sum", FILL_WHOLE},          {"reduce_max", FILL_SMALL},   {"reduce_min", FILL_SMALL},
    {"reduce_max", FILL_EXTREME}, {"reduce_min", FILL_EXTREME},
};

BENCH_TEST(reductions_agree_with_the_reference)
{
    for (Isa isa = ISA_AVX2; isa <= ISA_AVX512; isa++) {
        for (int axis = 0; axis < 2; axis++) {
            const char *body =
                arena_format(bench.arena,
                             "%%b = abs(%%a) %%c = sub(%%z, %%b) %%m = %s(%%c) {axes = [%d], keepdim = true} "
                             "%%v = sub(%%c, %%m)",
                             reductions[index].op, axis);
            Comparison comparison;
            if (start_generated(&comparison, function_of(body, operand_types[index % 3]), isa))
                expect_same_in_all_rows(&comparison, reductions[index].filling);
        }
    }
}

/* More of them share a pass than there are registers for their partial results. */
BENCH_TEST(many_reductions_agree_with_the_reference)
{
    const char *body = "%v0 = abs(%a)";
    for (int i = 0; i < 6; i++)
        body = arena_format(bench.arena,
                            "%s %%k%d = const() {value = %d} : f32[] %%c%d = add(%%a, %%k%d) "
                            "%%m%d = %s(%%c%d) {axes = [1], keepdim = true} %%v%d = sub(%%v%d, %%m%d)",
                            body, i, i, i, i, i, i % 2 ? "sum" : "reduce_max", i, i + 1, i, i);
    Comparison comparison;
    for (Isa isa = ISA_AVX2; isa <= ISA_AVX512; isa++)
        if (start_generated(&comparison,
                            function_of(arena_format(bench.arena, "%s %%v = abs(%%v6)", body), "f32[B]"),
                            isa))
            expect_same_in_all_rows(&comparison, FILL_WHOLE);
}

/* A floor counts as costly, so the second pass reads %f and %g from where the first has saved them. */
static const char *const uses_of_saved_values[] = {
    "%y = sub(%f, %m) return %y",
    "%u = sub(%f, %m) %w = mul(%u, %f) %y = add(%w, %x) return %y",
    "%y = sub(%f, %m) %w = mul(%f, %m) return %y, %w",
    "%u = sub(%f, %m) %y = concat(%x, %u) {axis = 1} return %y",
    "%u = sub(%f, %m) %y = transpose(%u) {perm = [1, 0]} return %y",
    "%u = sub(%f, %m) %y = cast(%u) {to = f16} return %y",
    ("%g = round(%x) %n = reduce_min(%g) {axes = [1], keepdim = true} %u = sub(%f, %n) %w = sub(%g, %m) "
     "%y = mul(%u, %w) return %y"),
};

BENCH_TEST(saved_values_last_until_their_last_use)
{
    setenv("DIMC_MACHINE_CODE", index % 2 ? "on" : "off", true);
    for (int axis = 0; axis < 2; axis++) {
        const char *text = arena_format(bench.arena,
                                        "func @main(%%x: f32[A, B]) { %%f = floor(%%x) %%m = reduce_max(%%f) "
                                        "{axes = [%d], keepdim = true} %s }",
                                        axis, uses_of_saved_values[index / 2]);
        Comparison comparison;
        for (Isa isa = 0; isa < ISA_COUNT; isa++)
            if (compare_on_cpu(&comparison, text, (int)isa))
                expect_same_in_all_rows(&comparison, FILL_SMALL);
    }
}

/* The factors are 1 and -1. */
BENCH_TEST(products_agree_with_the_reference)
{
    const char *body =
        arena_format(bench.arena, "%%b = abs(%%a) %%c = div(%%a, %%b) %%v = prod(%%c) {axes = [%d]}", index);
    Comparison comparison;
    for (Isa isa = ISA_AVX2; isa <= ISA_AVX512; isa++)
        if (start_generated(&comparison, function_of(body, "f32[B]"), isa))
            expect_same_in_all_rows(&comparison, FILL_SMALL);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, pointwise_code_gives_the_interpreters_results, 0, 2 * COUNT(pointwise));
    tcase_add_loop_test(tests, reductions_agree_with_the_reference, 0, COUNT(reductions));
    tcase_add_test(tests, many_reductions_agree_with_the_reference);
    tcase_add_loop_test(tests, saved_values_last_until_their_last_use, 0, 2 * COUNT(uses_of_saved_values));
    tcase_add_loop_test(tests, products_agree_with_the_reference, 0, 2);
}
