/* Sizes, pads and graphs at the edges. Each case ends at once, with the right result or at a named limit;
 * Check reports a hang, and `make test-sanitized` an overflow. No pass runs, so the engines see each op as
 * written. */
#include "runtime/cpu/cpu.h"
#include "runtime/execution.h"
#include "support/workbench.h"

#define TWO_TO(power) ((int64_t)1 << (power))

static Execution *start(const char *text, Engine engine)
{
    return execution_new(bench.env, program_new(bench_parse(text), engine, cpu_target_new(bench.env)),
                         &(ExecutionOptions){.threads = 1});
}

static Tensor ones(Tensor tensor)
{
    float *data = tensor.data = NEW_ARRAY(bench.arena, float, tensor_count(&tensor) + 1);
    for (int64_t i = 0; i < tensor_count(&tensor); i++)
        data[i] = 1;
    return tensor;
}

static void expect_all(Execution *execution, const Tensor *inputs, int64_t count, float element)
{
    execution_run(execution, inputs);
    const Tensor *y = execution_output(execution, 0);
    ck_assert_int_eq(tensor_count(y), count);
    for (int64_t i = 0; i < count; i++)
        if (((const float *)y->data)[i] != element)
            ck_abort_msg("element %lld is %g, not %g", (long long)i, ((const float *)y->data)[i], element);
}

/* x is f32[A, B, C], and all ones. */
static const struct {
    const char *body;
    int64_t sizes[3], count;
    const char *refusal; /* of the fused engine */
    float element;
    bool fused_only; /* the reference engine needs a tensor past the limit */
} cases[] = {
    {"%m = reduce_max(%x) {axes = [2], keepdim = true} %y = sub(%x, %m)",
     {TWO_TO(50), 1, 0},
     .fused_only = true},
    {"%m = sum(%x) {axes = [0], keepdim = true} %y = div(%x, %m)", {0, 1, TWO_TO(60)}, .fused_only = true},
    {"%y = sum(%x) {axes = [1, 2]}", {2, 0, TWO_TO(59)}, .count = 2},
    {"%e = exp(%x) %s = sum(%e) {axes = [0, 2], keepdim = true} %y = div(%e, %s)",
     {TWO_TO(58), 0, 2},
     .count = 0},
    {"%y = slice(%x) {axes = [1, 2], starts = [B, C], ends = [B, C]}", {0, 1, TWO_TO(61) - 1}, .count = 0},
    {"%f = const() {value = 5} : f32[] %y = pad(%x, %f) {low = [1, 0, 0]}", {0, 0, TWO_TO(59)}, .count = 0},
    {"%r = reshape(%x) {shape = [A, B, C, 1]} "
     "%y = window_max(%r) {window = [2147483647, 2147483647], low = [2147483646, 2147483646]}",
     {1, 1, 1},
     .count = 1,
     .element = 1},
    {"%w = const() {value = 1} : f32[1, B, 1048576*C] "
     "%y = conv(%x, %w) {input_dilations = [1073741824], high = [1048576*C - 1073741824*(C - 1) - 1]}",
     {1, 0, TWO_TO(30)},
     .count = 1},
    {"%w = const() {value = 1} : f32[1, B, 2] "
     "%y = conv(%x, %w) {low = [-9223372036854775807], high = [9223372036854775807]}",
     {1, 1, 3},
     .refusal = "limit of 64 bits"},
    {"%a = const() {value = 1} : f32[1, C] %b = const() {value = 1} : f32[C, 1] %y = matmul(%a, %b)",
     {0, 0, TWO_TO(60)},
     .refusal = "passes the limit"},
};

BENCH_TEST(ends_at_once)
{
    const char *text =
        arena_format(bench.arena, "func @main(%%x: f32[A, B, C]) { %s return %%y }", cases[index].body);
    const int64_t *sizes = cases[index].sizes;
    Tensor x = ones((Tensor){F32, 3, {sizes[0], sizes[1], sizes[2]}, NULL});
    Execution *fused = start(text, ENGINE_FUSED);
    if (cases[index].refusal) {
        EXPECT_FAILURE(execution_run(fused, &x), cases[index].refusal);
        return;
    }
    expect_all(fused, &x, cases[index].count, cases[index].element);
    if (!cases[index].fused_only)
        expect_all(start(text, ENGINE_REFERENCE), &x, cases[index].count, cases[index].element);
}

BENCH_TEST(keeps_tiny_tiles_in_little_memory)
{
    Execution *execution = start("func @main(%x: f32[N, 3, 3]) { "
                                 "%c = slice(%x) {axes = [1, 2], starts = [0, 0], ends = [2, 2]} "
                                 "%e = sqrt(%c) %s = sum(%e) %y = div(%e, %s) return %y }",
                                 ENGINE_FUSED);
    Tensor x = ones((Tensor){F32, 3, {1 << 14, 3, 3}, NULL});
    bench.env->limit = bench.env->used + (4 << 20);
    expect_all(execution, &x, 1 << 16, 0x1p-16F);
}

BENCH_TEST(leaves_a_long_chain_on_a_constant_to_the_run)
{
    enum { LINKS = 1000, ELEMENTS = 1 << 16 };
    Text text = {.arena = bench.arena};
    text_add(&text, "func @main() { %v0 = const() {value = [");
    for (int i = 0; i < ELEMENTS; i++)
        text_add(&text, i % 2 ? "3, " : "-3, ");
    text_format(&text, "]} : f32[%d]", ELEMENTS);
    for (int i = 0; i < LINKS; i++)
        text_format(&text, " %%v%d = abs(%%v%d)", i + 1, i);
    text_format(&text, " return %%v%d }", LINKS);
    bench.env->limit = bench.env->used + sizeof(float) * LINKS / 2 * ELEMENTS;
    expect_all(start(text_string(&text), ENGINE_FUSED), NULL, ELEMENTS, 3);
}

/* The transposes of one value, each an output, must not all become stores of one loop. */
BENCH_TEST(spreads_many_views_over_several_loops)
{
    enum { RANK = 6, VIEWS = 720 };
    Text text = {.arena = bench.arena};
    text_add(&text, "func @main(%x: f32[2, 2, 2, 2, 2, 2]) { %n = neg(%x)");
    for (int view = 0; view < VIEWS; view++) {
        int perm[RANK] = {0};
        for (int i = 1, rest = view; i < RANK; rest /= ++i) {
            perm[i] = perm[rest % (i + 1)];
            perm[rest % (i + 1)] = i;
        }
        text_format(&text, " %%t%d = transpose(%%n) {perm = [%d, %d, %d, %d, %d, %d]}", view, perm[0],
                    perm[1], perm[2], perm[3], perm[4], perm[5]);
    }
    text_add(&text, " return");
    for (int view = VIEWS - 1; view >= 0; view--)
        text_format(&text, " %%t%d%s", view, view ? "," : " }");
    const Program *program =
        program_new(bench_parse(text_string(&text)), ENGINE_FUSED, cpu_target_new(bench.env));
    ck_assert_int_gt(program->plan->steps.count, VIEWS / 100);
    Tensor x = ones((Tensor){F32, RANK, {2, 2, 2, 2, 2, 2}, NULL});
    expect_all(execution_new(bench.env, program, &(ExecutionOptions){.threads = 1}), &x, 64, -1);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, ends_at_once, 0, COUNT(cases));
    tcase_add_test(tests, keeps_tiny_tiles_in_little_memory);
    tcase_add_test(tests, leaves_a_long_chain_on_a_constant_to_the_run);
    tcase_add_test(tests, spreads_many_views_over_several_loops);
}
