/* The CPU's gathers, scatters, scans, sorts and pads give the reference engine's results, in every element
 * type and instruction set, on three threads, and at sizes on both sides of a vector and of a tile. */
#include "runtime/cpu/machine/isa.h"
#include "runtime/kernel/strided.h"
#include "support/comparison.h"
#include "support/workbench.h"

#include <string.h>

/* `T` stands for the element type. Each index is an input whose name starts with `i`, into an axis of B. */
typedef struct Case {
    const char *parameters, *body;
} Case;

static const Case moves[] = {
    {"%x: T[B, C], %i: i64[A]", "%y = gather(%x, %i) {axis = 0}"},
    {"%x: T[A, B], %i: i32[C]", "%y = gather(%x, %i) {axis = 1}"},
    {"%x: T[A, B, C], %i: u8[]", "%y = gather(%x, %i) {axis = 1}"},
    {"%x: T[C, B], %i: i16[A, 3]", "%t = transpose(%x) {perm = [1, 0]} %y = gather(%t, %i) {axis = 0}"},
    {"%x: T[2, B, B], %i: i64[A], %ii: i64[C]",
     "%t = gather(%x, %ii) {axis = 2} %y = gather(%t, %i) {axis = 1}"},
    {"%x: T[B], %i: i64[B], %ii: i64[C]", "%t = gather(%x, %i) {axis = 0} %y = gather(%t, %ii) {axis = 0}"},
    {"%x: T[A, B], %i: i64[A, C]", "%y = gather_elements(%x, %i) {axis = 1}"},
    {"%x: T[B, A], %i: i64[C, A]", "%y = gather_elements(%x, %i) {axis = 0}"},
    {"%x: T[B, B, C], %i: i64[A, 2]", "%y = gather_nd(%x, %i)"},
    {"%x: T[A, B, 2], %i: u64[A, C, 1]", "%y = gather_nd(%x, %i) {batch_dims = 1}"},
    {"%x: T[B, C], %i: i64[A], %c: bool[C]",
     "%t = gather(%x, %i) {axis = 0} %f = cast(%t) {to = f64} %g = cast(%c) {to = f64} %y = add(%f, %g)"},
    {"%x: T[B, C], %i: i64[A]",
     "%t = gather(%x, %i) {axis = 0} %m = reduce_max(%t) {axes = [1], keepdim = true} %y = equal(%t, %m)"},
    {"%x: T[B], %z: T[A, C], %i: i64[C]",
     "%t = gather(%x, %i) {axis = 0} %m = reduce_min(%z) {axes = [0]} %y = equal(%m, %t)"},
    {"%x: T[A, B, C]", "%y = border_pad(%x) {low = [0, 2, 5], high = [0, 1, 20], mode = \"wrap\"}"},
    {"%x: T[B, C], %i: i64[A, 1], %u: T[A, C]", "%y = scatter_nd(%x, %i, %u)"},
    {"%x: T[B, B], %i: i8[A, C, 2], %u: T[A, C]", "%y = scatter_nd(%x, %i, %u)"},
    {"%x: T[A, B, C], %f: T[]", "%y = pad(%x, %f) {low = [1, -1, 3], high = [0, 2, 70]}"},
    {"%x: T[A, B, C], %f: T[]",
     "%y = pad(%x, %f) {low = [1, -1, 3], high = [0, 2, 1], interior = [0, 1, 2]}"},
    {"%x: T[A, B, C]", "%y = transpose(%x) {perm = [2, 0, 1]}"},
    {"%x: T[A, 2, C, 2]", "%y = transpose(%x) {perm = [1, 3, 0, 2]}"},
    {"%x: T[A, B, 1, C]", "%y = expand(%x) {shape = [A, B, 3, C]}"},
    {"%x: T[A, 2*C]", "%y = slice(%x) {axes = [1], starts = [1], ends = [2*C], steps = [2]}"},
    {"%x: T[A, B, C]", "%y = nonzero(%x)"},
};

static const Case orderings[] = {
    {"%x: T[A, B, C]", "%y = argmax(%x) {axis = 1}"},
    {"%x: T[B, A, C]", "%t = transpose(%x) {perm = [2, 0, 1]} %y = argmax(%t) {axis = 1}"},
    {"%x: T[A, C + 1]", "%y = argmax(%x) {axis = 1}"},
    {"%x: T[A, C]", "%y = argsort(%x) {axis = 1}"},
    {"%x: T[C, A]", "%y = argsort(%x) {axis = 0, descending = true}"},
    {"%x: T[A, C + 3]", "_, %y = top_k(%x) {k = 3}"},
    {"%x: T[A, C + 30]", "%y = top_k(%x) {k = 30, largest = false}"},
};

static const Case sums[] = {
    {"%x: T[A, C]", "%y = cumsum(%x) {axis = 1}"},
    {"%x: T[A, B, C]", "%t = transpose(%x) {perm = [2, 0, 1]} %s = cumsum(%t) {axis = 1} %y = abs(%s)"},
    {"%x: T[A, B, C]", "%y = cumprod(%x) {axis = 1}"},
    {"%x: T[B, C], %i: i64[A, 1], %u: T[A, C]", "%y = scatter_nd(%x, %i, %u) {reduction = \"add\"}"},
    {"%x: T[B, C], %i: i64[A, 1], %u: T[A, C]", "%y = scatter_nd(%x, %i, %u) {reduction = \"max\"}"},
    {"%x: T[B, C], %i: i64[A, C], %u: T[A, C]", "%y = scatter_elements(%x, %i, %u) {reduction = \"mul\"}"},
    {"%x: T[A, B], %i: i32[A, C], %u: T[A, C]",
     "%y = scatter_elements(%x, %i, %u) {axis = 1, reduction = \"min\"}"},
};

static const char *text_of(Case one, DType dtype)
{
    Text text = {.arena = bench.arena};
    text_add(&text, "func @main(%sizes: bool[A, B, C, 0], ");
    for (const char *at = one.parameters; *at; at++)
        text_add(&text, *at == 'T' ? dtype_name(dtype) : (char[]){*at, 0});
    text_format(&text, ") { %s return %%y }", one.body);
    return text_string(&text);
}

/* Anywhere on the axis, from either end. */
static void draw_indices(Comparison *comparison, Tensor *inputs, int size)
{
    for (int i = 0; i < comparison->graph->inputs.count; i++) {
        for (int64_t k = 0; *comparison->graph->inputs.items[i]->name == 'i' && k < tensor_count(&inputs[i]);
             k++) {
            int from_end = dtype_is_signed(inputs[i].dtype) * dice_below(&comparison->dice, 2) * size;
            scalar_store(inputs[i].dtype, inputs[i].data, k,
                         (Scalar){.i = dice_below(&comparison->dice, size) - from_end});
        }
    }
}

/* The large sizes are left to some of the types, which keeps the test short. */
static void compare_cases(const Case *cases, int count, int type_count, int isa, Filling filling)
{
    static const int64_t sizes[][3] = {{19, 7, 37}, {1, 1, 1},  {70, 40, 3},  {0, 3, 5},
                                       {21, 5, 1},  {5, 1, 18}, {35, 9, 300}, {2, 3, 4500}};
    Comparison comparison;
    for (int i = 0; i < count; i++) {
        for (int dtype = 0; dtype < type_count; dtype++) {
            if (!compare_on_cpu(&comparison, text_of(cases[i], (DType)dtype), isa))
                return;
            expect_no_fallback(&comparison);
            for (int k = 0; k < COUNT(sizes) - (dtype == F32 || (dtype + i) % 6 == isa ? 0 : 2); k++) {
                Tensor *inputs = make_inputs(&comparison, sizes[k], k % 2 ? FILL_WHOLE : filling);
                draw_indices(&comparison, inputs, (int)sizes[k][1]);
                expect_same(&comparison, inputs, 0, 0);
            }
        }
    }
}

BENCH_TEST(elements_of_every_type_are_moved)
{
    compare_cases(moves, COUNT(moves), UNPACKED_DTYPE_COUNT, index, FILL_EXTREME);
}

BENCH_TEST(elements_of_every_type_are_ordered)
{
    compare_cases(orderings, COUNT(orderings), BOOL, index, FILL_EXTREME);
    compare_cases(orderings, COUNT(orderings), F64 + 1, index, FILL_SMALL);
}

BENCH_TEST(elements_of_every_type_are_combined)
{
    compare_cases(sums, COUNT(sums), BOOL, index, FILL_WHOLE);
}

BENCH_TEST(rows_of_four_bits_are_gathered_as_they_are_cast)
{
    static const Case rows = {"%x: T[B, C], %i: i64[A]",
                              "%t = gather(%x, %i) {axis = 0} %y = cast(%t) {to = f32}"};
    Comparison comparison;
    for (DType dtype = I4; dtype <= U4 && compare_on_cpu(&comparison, text_of(rows, dtype), index); dtype++) {
        ck_assert_int_eq(comparison.program->plan->steps.count, 1);
        expect_no_fallback(&comparison);
        Tensor *inputs = make_inputs(&comparison, (int64_t[]){9, 5, 37}, FILL_EXTREME);
        draw_indices(&comparison, inputs, 5);
        expect_same(&comparison, inputs, 0, 0);
    }
}

BENCH_TEST(an_embedding_and_its_norm_are_one_kernel)
{
    static const Case embedding = {"%x: T[B, C], %i: i64[A], %ii: i64[A]",
                                   "%a = gather(%x, %i) {axis = 0} %b = gather(%x, %ii) {axis = 0} "
                                   "%s = add(%a, %b) %y = layer_norm(%s)"};
    Comparison comparison;
    if (!compare_on_cpu(&comparison, text_of(embedding, F32), index))
        return;
    ck_assert_int_eq(comparison.program->plan->steps.count, 1);
    Tensor *inputs = make_inputs(&comparison, (int64_t[]){50, 20, 200}, FILL_SMALL);
    draw_indices(&comparison, inputs, 20);
    expect_same(&comparison, inputs, 16, 1);
}

typedef struct Attempt {
    Execution *execution;
    const Tensor *inputs;
} Attempt;

static void attempt_run(void *argument)
{
    const Attempt *attempt = argument;
    execution_run(attempt->execution, attempt->inputs);
}

/* One bad index among many is found by whichever thread meets it, and also where the result is empty. The
 * next run is not spoiled by it. */
BENCH_TEST(an_index_out_of_range_is_an_error)
{
    static const Case cases[] = {
        {"%i: i64[A], %x: T[B, C]", "%t = gather(%x, %i) {axis = 0} %y = exp(%t)"},
        {"%i: i64[A], %x: T[B, C]", "%t = gather(%x, %i) {axis = 0} %y = reduce_max(%t) {axes = [1]}"},
        {"%i: i64[A], %x: T[B]", "%y = gather(%x, %i) {axis = 0}"},
        {"%i: i64[A, 1], %x: T[B, C], %u: T[A, C]", "%y = scatter_nd(%x, %i, %u)"},
    };
    static const int64_t bad[] = {7, -8, INT64_MIN, INT64_MAX};
    Comparison comparison;
    for (int i = 0; i < COUNT(cases) && compare_on_cpu(&comparison, text_of(cases[i], F32), index); i++) {
        for (int k = 0; k < COUNT(bad); k++) {
            Tensor *inputs = make_inputs(&comparison, (int64_t[]){500, 7, k % 2 ? 0 : 200}, FILL_WHOLE);
            scalar_store(I64, inputs[1].data, 333, (Scalar){.i = bad[k]});
            ck_assert(!protect(bench.env, attempt_run, &(Attempt){comparison.fused, inputs}));
            ck_assert_str_eq(bench.env->error.message,
                             arena_format(bench.arena, "index %lld is out of range for axis 0 of size 7",
                                          (long long)bad[k]));
            scalar_store(I64, inputs[1].data, 333, (Scalar){.i = 6});
            expect_same(&comparison, inputs, 8, 0);
        }
    }
}

/* Each element holds its own position, so the strides alone say what must arrive. */
BENCH_TEST(a_strided_copy_takes_any_strides)
{
    static const int64_t shapes[][3] = {{3, 70, 131}, {90, 80, 3}, {5, 4, 4}, {2, 1, 300}};
    static const DType types[] = {U8, U16, U32, U64};
    Dice dice = seeded_dice(index);
    Tensor tensor = {types[index], 3, .data = NULL};
    enum { MIDDLE = 200000 };
    char *source = arena_alloc(bench.arena, 2 * (size_t)MIDDLE, 8),
         *copy = arena_alloc(bench.arena, MIDDLE, 8);
    for (int i = 0; i < 2 * MIDDLE; i++)
        scalar_store(tensor.dtype, source, i, (Scalar){.i = i});
    for (int round = 0; round < 40; round++) {
        static const int64_t choices[] = {1, 1, 1, 0, -1, 3, 131, -70, 400};
        int64_t strides[3];
        const int64_t *shape = memcpy(tensor.shape, shapes[round % COUNT(shapes)], sizeof *shapes);
        for (int axis = 0; axis < 3; axis++)
            strides[axis] = choices[dice_below(&dice, COUNT(choices))];
        strided_copy_tensor(&tensor, copy, NULL, source + MIDDLE * dtype_size(tensor.dtype), strides);
        for (int64_t i = 0; i < tensor_count(&tensor); i++) {
            int64_t at = MIDDLE + i / shape[2] / shape[1] * strides[0] +
                         i / shape[2] % shape[1] * strides[1] + i % shape[2] * strides[2];
            if (scalar_load(tensor.dtype, copy, i).u != scalar_load(tensor.dtype, source, at).u)
                ck_abort_msg("round %d: element %lld is wrong", round, (long long)i);
        }
    }
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, elements_of_every_type_are_moved, 0, ISA_COUNT);
    tcase_add_loop_test(tests, elements_of_every_type_are_ordered, 0, ISA_COUNT);
    tcase_add_loop_test(tests, elements_of_every_type_are_combined, 0, ISA_COUNT);
    tcase_add_loop_test(tests, rows_of_four_bits_are_gathered_as_they_are_cast, 0, ISA_COUNT);
    tcase_add_loop_test(tests, an_embedding_and_its_norm_are_one_kernel, 0, ISA_COUNT);
    tcase_add_loop_test(tests, an_index_out_of_range_is_an_error, 0, ISA_COUNT);
    tcase_add_loop_test(tests, a_strided_copy_takes_any_strides, 0, 4);
}
