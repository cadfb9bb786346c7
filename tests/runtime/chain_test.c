/* Attention, built in or written out, runs by blocks of rows: it gives the reference engine's results, and
 * its memory does not grow with the square of the length. */
#include "runtime/cpu/machine/isa.h"
#include "runtime/device/compile.h"
#include "runtime/device/routines/tiles.h"
#include "support/comparison.h"
#include "support/workbench.h"

#define SCORES "%t = transpose(%k) {perm = [0, 1, 3, 2]} %s = matmul(%q, %t) "
#define POSITIONS                                                                                            \
    "%i = iota() {size = A} %row = reshape(%i) {shape = [A, 1]} %column = iota() {size = B} "                \
    "%lowest = const() {value = -1e9} : f32[] "
#define SOFTMAX(x) "%p = softmax(" x ") {axis = 3} %y = matmul(%p, %v)"
#define REPEAT(x, depth)                                                                                     \
    x "_one = reshape(" x ") {shape = [C, 2, 1, B, " depth "]} " x "_two = expand(" x                        \
      "_one) {shape = [C, 2, 2, B, " depth "]} " x "_all = reshape(" x "_two) {shape = [C, 4, B, " depth     \
      "]} "

static const struct {
    const char *body;
    int chains;
} cases[] = {
    {"%y = attention(%q, %k, %v)", 1},
    {"%y = attention(%q, %k, %v) {causal = true, softcap = 3}", 1},
    {"%y = attention(%q, %k, %v) {causal = true, past = B - A, before = 70}", 1},
    {"%y = attention(%grouped, %k, %v, %mask) {after = 5}", 1},
    {SCORES "%r = relu(%s) %y = matmul(%r, %v)", 1},
    {SCORES
     "%e = sigmoid(%s) %n = mean(%e) {axes = [3], keepdim = true} %p = sub(%e, %n) %y = matmul(%p, %v)",
     1},
    {SCORES POSITIONS "%hidden = less(%row, %column) %m = where(%hidden, %lowest, %s) " SOFTMAX("%m"), 1},
    {SCORES POSITIONS "%zero = const() {value = 0} : f32[] %seen = less_equal(%column, %row) "
                      "%bias = where(%seen, %zero, %lowest) %m = add(%s, %bias) " SOFTMAX("%m"),
     1},
    /* The scores count also where the `where` does not pick them. */
    {SCORES POSITIONS
     "%seen = less_equal(%column, %row) %half = tanh(%s) %m = where(%seen, %s, %half) " SOFTMAX("%m"),
     1},
    /* Grouped heads, as exporters write them. */
    {REPEAT("%k", "8") REPEAT("%v", "5") "%y = attention(%grouped, %k_all, %v_all) {causal = true}", 1},
    /* These need whole matrices. */
    {SCORES "%p = softmax(%s) {axis = 2} %y = matmul(%p, %v)", 0},
    {SCORES "%p = softmax(%s) {axis = 3} %z = matmul(%p, %v) %n = sum(%p) {axes = [2, 3], keepdim = true} %y "
            "= add(%z, %n)",
     0},
};

static const char *text_of(int index)
{
    return arena_format(bench.arena,
                        "func @main(%%q: f32[C, 2, A, 8], %%k: f32[C, 2, B, 8], %%v: f32[C, 2, B, 5], "
                        "%%grouped: f32[C, 4, A, 8], %%mask: bool[B]) { %s return %%y }",
                        cases[index].body);
}

static int count_chains(const Plan *plan)
{
    int chains = 0;
    for (int i = 0; i < plan->steps.count; i++)
        chains += plan->steps.items[i].kernel.chain_length > 0;
    return chains;
}

BENCH_TEST(agrees_with_the_reference_in_linear_memory)
{
    static const int64_t sizes[][3] = {{1, 1, 1}, {1, 200, 2}, {150, 210, 1},
                                       {5, 3, 3}, {4, 0, 1},   {0, 4, 1}};
    const char *text = text_of(index);
    Comparison comparison;
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        if (!compare_on_cpu(&comparison, text, isa))
            continue;
        int chains = count_chains(comparison.program->plan);
        ck_assert_int_eq(chains, cases[index].chains);
        for (int i = 0; i < COUNT(sizes); i++)
            expect_same(&comparison, make_inputs(&comparison, sizes[i], FILL_SMALL), 4096, 1);
        execution_bind(comparison.fused, make_inputs(&comparison, (int64_t[]){2048, 2048, 1}, FILL_SMALL));
        ck_assert(!chains || execution_arena_bytes(comparison.fused) < (size_t)2048 * 2048 / 4);
    }
}

/* One thread runs the tasks of a head in a row, and so keeps its packed weights. A team takes them singly. */
BENCH_TEST(threads_change_no_bit)
{
    Comparison comparison;
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        if (!compare_on_cpu(&comparison, text_of(index), isa))
            continue;
        comparison.reference =
            execution_new(bench.env, comparison.program, &(ExecutionOptions){.threads = 1});
        expect_same(&comparison, make_inputs(&comparison, (int64_t[]){150, 330, 1}, FILL_SMALL), 0, 0);
    }
}

/* A device is slow to compile, so it gets a row formula, shared keys, and an epilogue. */
enum { ONLY_EPILOGUE = 4 };
static const int device_cases[] = {1, 3, ONLY_EPILOGUE};

/* The device is made too small for a whole matrix of the last sizes. Its blocks are then some whole matrices,
 * or parts of one, or single rows. */
BENCH_TEST(devices_work_in_blocks)
{
    static const int64_t sizes[][3] = {{1, 1, 1},  {4, 4, 19}, {9, 12, 3},   {24, 40, 2},
                                       {7, 33, 1}, {4, 0, 1},  {150, 400, 1}};
    TestDevice kind = (TestDevice)(index / COUNT(device_cases));
    if (kind == TEST_SIMULATED_CUDA || !test_device_is_present(kind))
        return;
    int chosen = device_cases[index % COUNT(device_cases)];
    Comparison comparison = compare_on_device(kind, text_of(chosen), false);
    /* A product of cuBLAS has no epilogue, and a formula without a reduction is no part of a chain. */
    bool has_cublas = library_multiplies(((DeviceTarget *)comparison.program->target)->device, F32);
    ck_assert_int_eq(count_chains(comparison.program->plan), chosen != ONLY_EPILOGUE || !has_cublas);
    ((DeviceTarget *)comparison.program->target)->device->memory_bytes = 400000;
    for (int i = 0; comparison.fused && i < COUNT(sizes); i++)
        expect_same(&comparison, make_inputs(&comparison, sizes[i], FILL_SMALL), 4096, 1);
    end_comparison(&comparison);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, agrees_with_the_reference_in_linear_memory, 0, COUNT(cases));
    tcase_add_loop_test(tests, threads_change_no_bit, 0, COUNT(cases));
    tcase_add_loop_test(tests, devices_work_in_blocks, 0, TEST_DEVICE_COUNT * COUNT(device_cases));
}
