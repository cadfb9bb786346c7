/* Fused loops give the reference engine's bits in every element type, at the ends of each type's range too.
 */
#include "runtime/cpu/machine/isa.h"
#include "support/comparison.h"
#include "support/workbench.h"

#include <stdlib.h>

enum { FORMULAS = 250, MOST_OPS = 9 };

/* The text of a random formula over values of the shape [A, B], or of its reductions. */
typedef struct Writer {
    Dice dice;
    Text parameters, body, results;
    int count;   /* of the names so far */
    int last;    /* the name of the latest value */
    DType dtype; /* and its type */
} Writer;

static const char *one_of(Writer *writer, const char *const *choices, int count)
{
    return choices[dice_below(&writer->dice, count)];
}

#define ONE_OF(writer, ...)                                                                                  \
    one_of(writer, (const char *[]){__VA_ARGS__}, COUNT(((const char *[]){__VA_ARGS__})))

/* Dense, broadcast along either axis, or transposed. */
static int new_input(Writer *writer, DType dtype, bool is_whole)
{
    int name = writer->count++, form = dice_below(&writer->dice, is_whole ? 2 : 5);
    static const char *const shapes[] = {"A, B", "B, A", "A, 1", "B", ""};
    text_format(&writer->parameters, ", %%v%d: %s[%s]", name, dtype_name(dtype), shapes[form]);
    if (form != 1)
        return name;
    text_format(&writer->body, "%%v%d = transpose(%%v%d) {perm = [1, 0]}\n", writer->count, name);
    return writer->count++;
}

static void define(Writer *writer, const char *op)
{
    writer->last = writer->count++;
    text_format(&writer->body, "%%v%d = %s\n", writer->last, op);
}

static void apply_binary(Writer *writer, const char *op, int other)
{
    bool swaps = dice_below(&writer->dice, 2);
    define(writer, arena_format(bench.arena, "%s(%%v%d, %%v%d)", op, swaps ? other : writer->last,
                                swaps ? writer->last : other));
}

/* A float division is left out, since the sign of a maximum of zeros is free. */
static const char *binary_op(Writer *writer)
{
    if (writer->dtype == BOOL)
        return ONE_OF(writer, "logical_and", "logical_or", "logical_xor", "equal");
    if (dtype_is_float(writer->dtype))
        return ONE_OF(writer, "add", "sub", "mul", "rem", "maximum", "minimum");
    return ONE_OF(writer, "add", "sub", "mul", "div", "rem", "pow", "maximum", "minimum", "logical_and",
                  "logical_or", "logical_xor", "shift_left", "shift_right");
}

static void add_cast(Writer *writer)
{
    DType to = (DType)dice_below(&writer->dice, UNPACKED_DTYPE_COUNT);
    bool on_bits = dtype_is_integer(writer->dtype) && dtype_size(to) == dtype_size(writer->dtype) &&
                   (dtype_is_integer(to) || to == F32 || to == F64) && dice_below(&writer->dice, 2);
    define(writer, arena_format(bench.arena, "%s(%%v%d) {to = %s}", on_bits ? "bitcast" : "cast",
                                writer->last, dtype_name(to)));
    writer->dtype = to;
}

static void add_choice(Writer *writer)
{
    int x = writer->last;
    const char *test = writer->dtype == BOOL ? "equal" : ONE_OF(writer, "equal", "less", "less_equal");
    apply_binary(writer, test, new_input(writer, writer->dtype, false));
    int other = new_input(writer, writer->dtype, false);
    define(writer, arena_format(bench.arena, "where(%%v%d, %%v%d, %%v%d)", writer->last, x, other));
}

/* Sums of floats depend on their order, so those only have extremes. */
static void add_reduction(Writer *writer)
{
    int x = writer->last;
    const char *op = dtype_is_integer(writer->dtype)
                         ? ONE_OF(writer, "sum", "mean", "prod", "reduce_max", "reduce_min")
                         : ONE_OF(writer, "reduce_max", "reduce_min");
    const char *axes = ONE_OF(writer, "0", "1", "0, 1");
    define(writer, arena_format(bench.arena, "%s(%%v%d) {axes = [%s], keepdim = true}", op, x, axes));
    text_format(&writer->results, "%%v%d, ", writer->last);
    apply_binary(writer, binary_op(writer), x);
}

static void add_op(Writer *writer)
{
    int choice = dice_below(&writer->dice, 8);
    if (choice < 3) {
        add_cast(writer);
    } else if (choice < 5) {
        int other = new_input(writer, writer->dtype, false);
        apply_binary(writer, binary_op(writer), other);
    } else if (choice == 5) {
        const char *op = writer->dtype == BOOL ? "logical_not"
                         : dtype_is_integer(writer->dtype)
                             ? ONE_OF(writer, "neg", "abs", "logical_not")
                             : ONE_OF(writer, "neg", "abs", "floor", "round", "sqrt");
        define(writer, arena_format(bench.arena, "%s(%%v%d)", op, writer->last));
    } else {
        (choice == 6 ? add_choice : add_reduction)(writer);
    }
}

static const char *random_formula(int series)
{
    Text empty = {.arena = bench.arena};
    Writer writer = {seeded_dice(series), empty, empty, .results = empty};
    writer.dtype = (DType)dice_below(&writer.dice, UNPACKED_DTYPE_COUNT);
    writer.last = new_input(&writer, writer.dtype, true);
    for (int ops = 1 + dice_below(&writer.dice, MOST_OPS); ops > 0; ops--)
        add_op(&writer);
    return arena_format(bench.arena, "func @main(%%sizes: bool[A, B, 0]%s) {\n%sreturn %s%%v%d }",
                        text_string(&writer.parameters), text_string(&writer.body),
                        text_string(&writer.results), writer.last);
}

BENCH_TEST(random_formulas_give_the_same_bits)
{
    static const int64_t sizes[][2] = {{19, 37}, {70, 3}, {1, 1}, {0, 5}, {2, 4500}};
    Comparison comparison;
    for (int i = 0; i < FORMULAS; i++) {
        const char *text = random_formula(index * FORMULAS + i);
        if (!compare_on_cpu(&comparison, text, index))
            return;
        expect_no_fallback(&comparison);
        for (int k = 0; k < COUNT(sizes) - (i % 8 != 0); k++)
            expect_same(&comparison, make_inputs(&comparison, sizes[k], k % 2 ? FILL_SMALL : FILL_EXTREME), 0,
                        0);
    }
}

BENCH_TEST(functions_and_sums_of_f64_keep_their_precision)
{
    static const char text[] =
        "func @main(%x: f64[A, B, C]) { %a = abs(%x) %exp = exp(%x) %log = log(%a) %tanh = tanh(%x) %erf = "
        "erf(%x) "
        "%sin = sin(%x) %cos = cos(%x) %sigmoid = sigmoid(%x) %pow = pow(%a, %x) %div = div(%exp, %x) "
        "%rows = sum(%a) {axes = [2]} %columns = mean(%exp) {axes = [0]} %middle = sum(%a) {axes = [0, 2]} "
        "return %exp, %log, %tanh, %erf, %sin, %cos, %sigmoid, %pow, %div, %rows, %columns, %middle }";
    Comparison comparison;
    if (!compare_on_cpu(&comparison, text, index))
        return;
    expect_no_fallback(&comparison);
    expect_same(&comparison, make_inputs(&comparison, (int64_t[]){5, 21, 7}, FILL_SMALL), 16, 0);
}

BENCH_TEST(a_division_by_one_number_a_row_is_exact)
{
    setenv("DIMC_TUNING", "intel", true); /* which divides through the reciprocal */
    Comparison comparison;
    if (!compare_on_cpu(&comparison,
                        "func @main(%x: f32[A, B], %d: f32[A, 1]) { %y = div(%x, %d) return %y }", index))
        return;
    Tensor *inputs = make_inputs(&comparison, (int64_t[]){600, 256}, FILL_EXTREME);
    expect_same(&comparison, inputs, 0, 0);
    for (int k = 0; k < 2; k++)
        for (int64_t i = 0; i < tensor_count(&inputs[k]); i++)
            ((uint32_t *)inputs[k].data)[i] =
                0x30000000U + (uint32_t)dice_below(&comparison.dice, 0x20000000);
    expect_same(&comparison, inputs, 0, 0);
}

BENCH_TEST(plain_matmuls_and_transposed_operands_are_exact)
{
    static const char *const dtypes[] = {"f32", "f64", "i32", "u64"};
    for (int i = 0; i < COUNT(dtypes); i++) {
        const char *text =
            arena_format(bench.arena,
                         "func @main(%%a: %s[B, A], %%b: %s[B, C]) { %%t = transpose(%%a) {perm = [1, 0]} "
                         "%%y = matmul(%%t, %%b) return %%y }",
                         dtypes[i], dtypes[i]);
        Comparison comparison;
        if (!compare_on_cpu(&comparison, text, index))
            return;
        expect_same(&comparison, make_inputs(&comparison, (int64_t[]){139, 30, 70}, FILL_WHOLE), 0, 0);
        expect_same(&comparison, make_inputs(&comparison, (int64_t[]){8, 800, 9}, FILL_WHOLE), 0, 0);
    }
}

/* As the gradient of a conv's weights has them. */
BENCH_TEST(convs_with_few_positions_are_exact)
{
    static const char text[] =
        "func @main(%x: f32[37, A, 2*B, 2*B], %w: f32[9, A, B, B]) { "
        "%y = conv(%x, %w) {dilations = [2, 2], low = [1, 1], high = [0, 0]} return %y }";
    Comparison comparison;
    if (!compare_on_cpu(&comparison, text, index))
        return;
    expect_same(&comparison, make_inputs(&comparison, (int64_t[]){3, 11}, FILL_WHOLE), 0, 0);
    expect_same(&comparison, make_inputs(&comparison, (int64_t[]){1, 1}, FILL_WHOLE), 0, 0);
}

/* Some of these rows can be moved without a copy in scratch memory, and some cannot. */
BENCH_TEST(lone_casts_and_views_are_exact)
{
    static const char *const views[] = {"%v = transpose(%x) {perm = [0, 1]}",
                                        "%v = transpose(%x) {perm = [1, 0]}",
                                        "%v = slice(%x) {axes = [1], starts = [16], ends = [B]}",
                                        "%v = slice(%x) {axes = [1], starts = [0], ends = [B], steps = [2]}"};
    static const char *const casts[][2] = {{"f32", "f32"}, {"f32", "f16"}, {"bf16", "f32"}, {"u8", "f32"},
                                           {"f32", "i8"},  {"i32", "i64"}, {"u32", "i64"}};
    static const int64_t sizes[][2] = {{37, 48}, {300, 131}, {17, 1024}, {1024, 32}, {1, 17}};
    for (int i = 0; i < COUNT(views) * COUNT(casts); i++) {
        const char *const *types = casts[i % COUNT(casts)];
        const char *text =
            arena_format(bench.arena, "func @main(%%x: %s[A, B]) { %s %%y = cast(%%v) {to = %s} return %%y }",
                         types[0], views[i / COUNT(casts)], types[1]);
        Comparison comparison;
        if (!compare_on_cpu(&comparison, text, index))
            return;
        for (int k = 0; k < COUNT(sizes); k++)
            expect_same(&comparison, make_inputs(&comparison, sizes[k], k % 2 ? FILL_SMALL : FILL_EXTREME), 0,
                        0);
    }
}

/* Row-major planes, in lines of every length. The last two windows are taken with their channels last. */
BENCH_TEST(windows_over_an_input_are_exact)
{
    static const char *const windows[] = {
        "window_max(%x) {window = [3, 3], strides = [2, 2], low = [1, 1], high = [1, 1]}",
        "window_sum(%x) {window = [2, 2], low = [1, 0], high = [0, 1]}",
        "window_max(%x) {window = [5, 5], low = [2, 2], high = [2, 2]}",
        "window_sum(%x) {window = [3, 3], strides = [3, 3]}"};
    static const int64_t sizes[][2] = {{3, 3}, {29, 41}, {120, 160}};
    for (int i = 0; i < COUNT(windows); i++) {
        const char *text = arena_format(
            bench.arena, "func @main(%%x: f32[2, 19, A, B]) { %%y = %s return %%y }", windows[i]);
        Comparison comparison;
        if (!compare_on_cpu(&comparison, text, index))
            return;
        for (int k = 0; k < COUNT(sizes); k++)
            expect_same(&comparison, make_inputs(&comparison, sizes[k], FILL_WHOLE), 0, 0);
    }
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, a_division_by_one_number_a_row_is_exact, 0, ISA_COUNT);
    tcase_add_loop_test(tests, plain_matmuls_and_transposed_operands_are_exact, 0, ISA_COUNT);
    tcase_add_loop_test(tests, convs_with_few_positions_are_exact, 0, ISA_COUNT);
    tcase_add_loop_test(tests, lone_casts_and_views_are_exact, 0, ISA_COUNT);
    tcase_add_loop_test(tests, windows_over_an_input_are_exact, 0, ISA_COUNT);
    tcase_add_loop_test(tests, random_formulas_give_the_same_bits, 0, ISA_COUNT);
    tcase_add_loop_test(tests, functions_and_sums_of_f64_keep_their_precision, 0, ISA_COUNT);
}
