/* Contractions on narrow weights, and integer products: each takes its operands as they are stored, and gives
 * the reference engine's results in every instruction set. */
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/machine/isa.h"
#include "support/comparison.h"
#include "support/workbench.h"

#include <stdlib.h>
#include <string.h>

/* In a body, `<u8 3 4>` stands for a constant of random elements of that type and shape. A scale `<f32+ 4>`
 * is one of a few powers of two, so that most sums are exact, and `<i8/2 4>` has half the range. The units
 * allow for f32 sums of terms that are far larger than 1. */
typedef struct Case {
    const char *inputs, *body;
    DType x, weights; /* as the contraction reads them */
    double units;
    bool on_devices;
} Case;

#define DEQUANTIZED_X(zero)                                                                                  \
    "%xs = const() {value = 0.25} : f32[] %xz = " zero " %x = dequantize(%q, %xs, %xz) "
#define BLOCKS_OF_X(size) "%xs = abs(%t) %x = dequantize(%q, %xs) {axis = 2, block = " #size "} "
#define BY_ROWS "%m = transpose(%w) {perm = [1, 0]} %y = matmul(%x, %m)"
#define REQUANTIZED(zero) "%ys = const() {value = 512} : f32[] %yz = " zero " %y = quantize(%r, %ys, %yz)"

static const Case cases[] = {
    {"%x: f16[B, A, 37]", "%w = <f16 37 83> %y = matmul(%x, %w)", F32, F16, .units = 64},
    {"%x: f32[A, 600]", "%h = <bf16 70 600> %w = cast(%h) {to = f32} " BY_ROWS, F32, BF16, .units = 512},
    {"%x: f32[A, 531]", "%l = <i8 531 130> %s = <f32+ 130> %w = dequantize(%l, %s) %y = matmul(%x, %w)", F32,
     I8, .units = 65536},
    {"%x: f32[B, A, 96]",
     "%l = <u8 67 96> %s = <f32+ 67 3> %z = <u8 67 3> %w = dequantize(%l, %s, %z) {block = 32} " BY_ROWS, F32,
     U8, .units = 65536},
    {"%x: f32[A, 320]",
     "%l = <u4 75 320> %s = <f32+ 75 20> %z = <u4 75 20> %w = dequantize(%l, %s, %z) {block = 16} " BY_ROWS,
     F32, U4, .units = 8192, .on_devices = true},
    {"%x: f16[A, 24]",
     "%l = <i8 24 19> %s = <f16+ 19> %c = cast(%l) {to = f16} %w = mul(%s, %c) %y = matmul(%x, %w)", F32, I8,
     .units = 64},
    {"%x: f32[A, 45]",
     "%l = <i4 45 19> %s = <f32+> %w = dequantize(%l, %s) %p = matmul(%x, %w) %y = mul(%p, %s)", F32, I4,
     .units = 1024, .on_devices = true},
    {"%x: f32[B, 6, A, 9]",
     "%l = <i8 20 3 3 2> %s = <f32+ 20> %w = dequantize(%l, %s) {axis = 0} "
     "%y = conv(%x, %w) {groups = 2, low = [1, 1], high = [1, 0]}",
     F32, I8, .units = 16384},
    {"%x: f16[B, 16, A, 5]", "%w = <f16 16 16 3 3> %y = conv(%x, %w) {low = [1, 1], high = [1, 1]}", F32, F16,
     .units = 4096},
    {"%x: f16[B, 19, A]", "%w = <f16 19 1 3> %y = conv(%x, %w) {groups = 19, low = [2]}", F32, F16,
     .units = 64},

    {"%q: u8[B, A, 1100], %z: u8[]", "%w = <i8 1100 150> %y = integer_matmul(%q, %w, %z)", U8, I8, .units = 0,
     .on_devices = true},
    {"%q: i8[A, 33]",
     "%w = <u8 33 17> %z = <i8> %v = <u8 17> %p = integer_matmul(%q, %w, %z, %v) %y = cast(%p) {to = f32}",
     I8, U8, .units = 0},
    {"%q: u8[B, A, 10], %w: u8[B, 10, 70], %z: u8[], %v: u8[70]", "%y = integer_matmul(%q, %w, %z, %v)", U8,
     U8, .units = 0},
    {"%q: u8[A, 64]", "%w = <i8/2 64 40> %y = integer_matmul(%q, %w)", U8, I8, .units = 0},
    {"%q: u8[B, 3, A, 21]",
     "%w = <i8 24 3 5 5> %z = <u8> %y = integer_convolution(%q, %w, %z) {strides = [2, 2], low = [2, 2], "
     "high = [2, 1]}",
     U8, I8, .units = 0},
    {"%q: u8[B, 1, A]",
     "%w = <u8 1 1 3> %z = <u8> %y = integer_convolution(%q, %w, %z, %z) {low = [1], high = [1]}", U8, U8,
     .units = 0},
    {"%q: i8[B, 12, A, 7], %w: i8[6, 4, 2, 3], %z: i8[], %v: i8[6]",
     "%y = integer_convolution(%q, %w, %z, %v) {groups = 3, dilations = [1, 2], low = [1, 1]}", I8, I8,
     .units = 0},
    {"%q: u8[B, 70, A, 9]",
     "%w = <u8 70 1 3 3> %z = <u8> %v = <u8 70> "
     "%y = integer_convolution(%q, %w, %z, %v) {groups = 70, low = [1, 1], high = [1, 1]}",
     U8, U8, .units = 0},
    /* Depthwise windows of whole vectors of channels, which are read in place. */
    {"%q: u8[B, 80, A, 17]",
     "%w = <u8 80 1 3 3> %z = <u8> %v = <u8 80> "
     "%y = integer_convolution(%q, %w, %z, %v) {groups = 80, low = [1, 1], high = [1, 1]}",
     U8, U8, .units = 0},
    {"%q: i8[B, 16, 2, A, 16], %w: i8[16, 1, 2, 2, 7], %z: i8[]",
     "%y = integer_convolution(%q, %w, %z) {groups = 16, strides = [1, 1, 2], dilations = [1, 2, 1], "
     "low = [1, 2, 3], high = [0, 0, 3]}",
     I8, I8, .units = 0},
    {"%q: i8[B, 32, A]",
     DEQUANTIZED_X("<i8>") "%l = <i8 32 1 5> %s = <f32+ 32> %w = dequantize(%l, %s) {axis = 0} "
                           "%r = convolution(%x, %w) {groups = 32, low = [4]} " REQUANTIZED("<i8>"),
     I8, I8, .units = 0},
    {"%q: u8[B, 40, A, 6]",
     DEQUANTIZED_X(
         "<u8>") "%l = <i8 35 40 3 3> %s = <f32+ 35> %w = dequantize(%l, %s) {axis = 0} %b = <f32+ 35> "
                 "%c = convolution(%x, %w, %b) {low = [1, 1], high = [1, 1]} %r = relu(%c) " REQUANTIZED(
                     "<u8>"),
     U8, I8, .units = 0, .on_devices = true},
    {"%q: i8[B, 21, A]",
     DEQUANTIZED_X("<i8>") "%l = <i8 21 1 5> %s = <f32+ 21> %w = dequantize(%l, %s) {axis = 0} "
                           "%r = convolution(%x, %w) {groups = 21, low = [4]} " REQUANTIZED("<i8>"),
     I8, I8, .units = 0},
    {"%q: u8[A, 48], %a: f32[A, 20]",
     DEQUANTIZED_X(
         "<u8>") "%l = <u8 48 20> %s = <f32+> %z = <u8> %w = dequantize(%l, %s, %z) %p = matmul(%x, %w) "
                 "%y = add(%p, %a)",
     U8, U8, .units = 2},
    {"%q: i8[B, A, 192], %t: f32[B, A, 6]",
     BLOCKS_OF_X(32) "%l = <u4 90 192> %s = <f32+ 90 6> %z = <u4 90 6> %w = dequantize(%l, %s, %z) {block = "
                     "32} " BY_ROWS,
     I8, U4, .units = 1 << 20},
    {"%q: i8[B, A, 32], %t: f32[B, A, 2]",
     BLOCKS_OF_X(16) "%l = <i4 32 13> %s = <f32+ 2 13> %w = dequantize(%l, %s) {axis = 0, block = 16} %y = "
                     "matmul(%x, %w)",
     I8, I4, .units = 1 << 18},
};

static void add_element(Text *text, Dice *dice, DType dtype, char kind)
{
    if (kind == '+')
        text_format(text, "%g, ", 1.0 / (1 << dice_below(dice, 3)));
    else if (dtype_is_float(dtype))
        text_format(text, "%g, ", (dice_below(dice, 33) - 16) / 16.0);
    else
        text_format(text, "%d, ",
                    ((int)scalar_lowest(dtype).i + dice_below(dice, 1 << dtype_bits(dtype))) /
                        (kind == '/' ? 2 : 1));
}

/* Writes the constant that starts after a `<`, and returns the place after its `>`. */
static const char *add_constant(Text *text, Dice *dice, const char *at)
{
    size_t length = strcspn(at, " +/>");
    DType dtype = F32;
    ck_assert(dtype_from_name(arena_format(bench.arena, "%.*s", (int)length, at), &dtype));
    char kind = at[length], *end = (char *)at + strcspn(at, " >");
    Text shape = {.arena = bench.arena};
    long count = 1;
    while (*end != '>') {
        long size = strtol(end, &end, 10);
        text_format(&shape, "%ld, ", size);
        count *= size;
    }
    text_add(text, "const() {value = [");
    while (count--)
        add_element(text, dice, dtype, kind);
    text_format(text, "]} : %s[%s]", dtype_name(dtype), text_string(&shape));
    return end + 1;
}

static const char *text_of(const Case *tested, Dice *dice)
{
    Text text = {.arena = bench.arena};
    text_format(&text, "func @main(%%sizes: bool[A, B, 0], %s) { ", tested->inputs);
    for (const char *at = tested->body; *at;) {
        size_t plain = strcspn(at, "<");
        text_format(&text, "%.*s", (int)plain, at);
        at = at[plain] ? add_constant(&text, dice, at + plain + 1) : at + plain;
    }
    text_add(&text, " return %y }");
    return text_string(&text);
}

static const Kernel *contraction_of(const Plan *plan)
{
    const Step *step = plan->steps.items;
    while (!step->kernel.contraction)
        step++;
    return &step->kernel;
}

static void expect_narrow_operands(const Plan *plan, const Case *tested)
{
    const Access *accesses = contraction_of(plan)->accesses;
    ck_assert_str_eq(dtype_name(accesses[CONTRACTION_X].dtype), dtype_name(tested->x));
    ck_assert_str_eq(dtype_name(accesses[CONTRACTION_WEIGHTS].dtype), dtype_name(tested->weights));
}

/* Bytes take any value, and floats are small. */
static Tensor *inputs_at(Comparison *comparison, const int64_t *sizes)
{
    Tensor *inputs = make_inputs(comparison, sizes, FILL_SMALL);
    for (int i = 1; i < comparison->graph->inputs.count; i++)
        for (int64_t k = 0; dtype_size(inputs[i].dtype) == 1 && k < tensor_count(&inputs[i]); k++)
            ((uint8_t *)inputs[i].data)[k] = (uint8_t)dice_below(&comparison->dice, 256);
    return inputs;
}

BENCH_TEST(agrees_with_the_reference)
{
    static const int64_t sizes[][2] = {{1, 1}, {2, 1}, {7, 2}, {3, 0}, {23, 1}};
    Dice dice = seeded_dice(index);
    const char *text = text_of(&cases[index], &dice);
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        Comparison comparison;
        if (!compare_on_cpu(&comparison, text, isa))
            continue;
        expect_no_fallback(&comparison);
        expect_narrow_operands(comparison.program->plan, &cases[index]);
        for (int i = 0; i < COUNT(sizes); i++)
            expect_same(&comparison, inputs_at(&comparison, sizes[i]), cases[index].units, 1);
    }
}

/* A device is slow to compile, so it gets one case of each kind, unless DIMC_TEST_GRAPHS asks for more. */
static bool suits_devices(const Case *tested)
{
    return tested->on_devices || getenv("DIMC_TEST_GRAPHS");
}

/* A device widens the weights alone, so it makes floats of x and keeps constant weights as they are stored.
 */
BENCH_TEST(devices_agree_with_the_reference)
{
    static const int64_t sizes[][2] = {{1, 1}, {3, 1}, {7, 2}, {3, 0}};
    TestDevice kind = (TestDevice)(index / COUNT(cases));
    const Case *tested = &cases[index % COUNT(cases)];
    if (kind == TEST_SIMULATED_CUDA || !suits_devices(tested) || !test_device_is_present(kind))
        return;
    Dice dice = seeded_dice(index);
    Comparison comparison = compare_on_device(kind, text_of(tested, &dice), false);
    expect_no_fallback(&comparison);
    if (tested->on_devices)
        ck_assert_int_eq(contraction_of(comparison.program->plan)->accesses[CONTRACTION_WEIGHTS].dtype,
                         tested->weights);
    for (int i = 0; comparison.fused && i < COUNT(sizes); i++)
        expect_same(&comparison, inputs_at(&comparison, sizes[i]), tested->units, 1);
    end_comparison(&comparison);
}

BENCH_TEST(weights_take_little_more_than_their_own_bytes)
{
    static const Case large = {"%x: f32[A, 512]", .body = "%l = <u4 128 512> %s = <f32+ 128 16> "
                                                          "%w = dequantize(%l, %s) {block = 32} " BY_ROWS};
    Dice dice = seeded_dice(0);
    Comparison comparison;
    ck_assert(compare_on_cpu(&comparison, text_of(&large, &dice), ISA_PORTABLE));
    ck_assert_uint_eq(comparison.program->plan->weight_bytes, 128 * (512 / 2 + 16 * sizeof(float)));
}

/* Winograd's method would take 36 floats for each 9 weights. Only the first conv is small enough for that. */
BENCH_TEST(a_large_conv_keeps_its_weights_narrow)
{
    static const Case convs = {"%x: f16[A, 16, B, C]", .body = "%v = <f16 128 16 3 3> %w = <f16 128 128 3 3> "
                                                               "%c = conv(%x, %v) %y = conv(%c, %w)"};
    const size_t small = sizeof(float[128 * 16 * 36]), large = sizeof(uint16_t[128 * 128 * 9]);
    Dice dice = seeded_dice(0);
    Comparison comparison;
    ck_assert(compare_on_cpu(&comparison, text_of(&convs, &dice), ISA_PORTABLE));
    ck_assert_uint_ge(comparison.program->plan->weight_bytes, small + large);
    ck_assert_uint_le(comparison.program->plan->weight_bytes, small + large + sizeof(float[128]));
}

/* A table that is looked up, and maybe is the weights of a product too. */
static const struct {
    const char *body;
    size_t most_bytes;
} tables[] = {
    {"%l = <u4 160 128> %s = <f16+ 160 4> %z = <u4 160 4> %w = dequantize(%l, %s, %z) {block = 32} %y = "
     "gather(%w, %i)",
     160 * (64 + 8 + 2)},
    {"%l = <i8 128 160> %s = <f32+ 128> %w = dequantize(%l, %s) {axis = 0} %y = gather(%w, %i) {axis = 1}",
     128 * (160 + 4)},
    {"%l = <u8 160 128> %s = <f32+ 160> %w = dequantize(%l, %s) {axis = 0} %x = gather(%w, %i) " BY_ROWS,
     2 * 160 * (128 + 4)},
};

BENCH_TEST(a_table_is_not_widened_for_a_lookup)
{
    Dice dice = seeded_dice(index);
    const char *text = text_of(&(Case){"%i: i64[B, A]", .body = tables[index].body}, &dice);
    Comparison comparison;
    ck_assert(compare_on_cpu(&comparison, text, ISA_PORTABLE));
    expect_no_fallback(&comparison);
    ck_assert_uint_le(comparison.program->plan->weight_bytes, tables[index].most_bytes);
    /* The oracle widens the whole table. */
    Graph *plain = graph_keep(
        run_passes(bench_parse(text), &(Pipeline){.passes = {(const char *const[]){"decompose"}, 1}}));
    comparison.reference =
        execution_new(bench.env, program_new(plain, ENGINE_REFERENCE, cpu_target_new(bench.env)),
                      &(ExecutionOptions){.threads = 1});
    for (int64_t rows = 0; rows < 3; rows++)
        expect_same(&comparison, inputs_at(&comparison, (int64_t[]){5, rows}), 1 << 16, 1);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, agrees_with_the_reference, 0, COUNT(cases));
    tcase_add_loop_test(tests, devices_agree_with_the_reference, 0, TEST_DEVICE_COUNT * COUNT(cases));
    tcase_add_loop_test(tests, a_table_is_not_widened_for_a_lookup, 0, COUNT(tables));
    tcase_add_test(tests, weights_take_little_more_than_their_own_bytes);
    tcase_add_test(tests, a_large_conv_keeps_its_weights_narrow);
}
