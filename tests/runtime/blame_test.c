/* Where strides pass a limit on dims, only the affected kernels run on the reference engine.
 *
 * Most cases pass the limit of 64 factors, which is cheap to reach: `@` stands for the product of 33 P's and
 * `^` for that of 64. Runs have P = 1. Each graph also has a norm and a matmul, which must stay fused. */
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/execution.h"
#include "support/workbench.h"

#include <math.h>
#include <string.h>

#define FACTORS "its strides cannot be planned: a product of dims passes the limit of 64 factors"
#define TERMS "its strides cannot be planned: a sum of dims passes the limit of 4096 terms"
#define TWELVE_AXES "A + 1, B + 1, C + 1, D + 1, E + 1, F + 1, G + 1, H + 1, I + 1, J + 1, K + 1, L + 1"

/* As for `dimc shapes`, a weight may be missing. */
static Graph *graph_of(const char *inputs, const char *body)
{
    const char *whole =
        arena_format(bench.arena,
                     "func @main(%%p: f32[P], %%x: f32[N, 4], %%w: f32[4, 4], %s) { %%norm = layer_norm(%%x) "
                     "%%product = matmul(%%norm, %%w) %%after = softmax(%%x) {axis = 1} %s return %%product, "
                     "%%y, %%after }",
                     inputs, body);
    Text text = {.arena = bench.arena};
    for (const char *at = whole; *at; at++) {
        int factors = *at == '^' ? 64 : *at == '@' && at[1] != 'm' ? 33 : 0;
        for (int i = 0; i < factors; i++)
            text_add(&text, i ? "*P" : "P");
        text_add_bytes(&text, at, !factors);
    }
    const char *path = bench_write("model.ir", text.bytes, text.size);
    return graph_keep(run_passes(bench_load(path, &(LoadOptions){.shapes_only = true}),
                                 &(Pipeline){.passes = NAMES("decompose")}));
}

static Dim size_of_symbol(void *user, Dim symbol)
{
    (void)user;
    const char *name = dim_symbol_name(symbol);
    return dim_like(symbol, *name == 'N' ? 3 : strchr("ADLPS", *name) != NULL);
}

static Tensor *make_inputs(const Graph *graph)
{
    Tensor *inputs = NEW_ARRAY(bench.arena, Tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        Type type = graph->inputs.items[i]->type;
        inputs[i] = (Tensor){.dtype = F32, .rank = type.rank};
        for (int axis = 0; axis < type.rank; axis++)
            ck_assert(
                dim_as_int(dim_substitute(type.dims[axis], size_of_symbol, NULL), &inputs[i].shape[axis]));
        float *data = inputs[i].data = NEW_ARRAY(bench.arena, float, tensor_count(&inputs[i]));
        for (int at = 0; at < tensor_count(&inputs[i]); at++)
            data[at] = sinf((float)(100 * i + at));
    }
    return inputs;
}

static Execution *run(const Program *program, const Tensor *inputs)
{
    Execution *execution = execution_new(bench.env, program, &(ExecutionOptions){.threads = 1});
    execution_run(execution, inputs);
    return execution;
}

static void expect_right_results(const Graph *graph, const Program *program)
{
    const Tensor *inputs = make_inputs(graph);
    const Execution *fused = run(program, inputs);
    const Execution *reference = run(program_new(graph, ENGINE_REFERENCE, cpu_target_new(bench.env)), inputs);
    for (int i = 0; i < graph->outputs.count; i++) {
        const Tensor *got = execution_output(fused, i), *wanted = execution_output(reference, i);
        ck_assert_int_gt(tensor_count(wanted), 1);
        ck_assert_mem_eq(got->shape, wanted->shape, (size_t)wanted->rank * sizeof(int64_t));
        for (int64_t at = 0; at < tensor_count(wanted); at++)
            ck_assert_float_eq_tol(((const float *)got->data)[at], ((const float *)wanted->data)[at], 1e-4F);
    }
}

/* The names of the kernels on the reference engine, each followed by a space. */
static const char *list_fallbacks(const Plan *plan, const char *reason)
{
    Text text = {.arena = bench.arena};
    int bystanders = 0;
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        const char *sources = step->kernel.sources;
        if (step->fallback) {
            text_format(&text, "%s ", step->kernel.name);
            ck_assert_msg(!reason || strcmp(step->fallback, reason) == 0, "%s", step->fallback);
        } else {
            bystanders +=
                !strcmp(sources, "layer_norm") || !strcmp(sources, "matmul") || !strcmp(sources, "softmax");
        }
    }
    ck_assert_int_eq(bystanders, 3);
    return text_string(&text);
}

static const struct {
    const char *inputs, *body, *fallbacks, *reason;
} cases[] = {
    /* Vast shapes. What is computed from one is fused again, and so is a shape that only lacks a count. */
    {"%v: f32[" TWELVE_AXES ", Q + 1, R + 1]", "%y = exp(%v)", "exp ", TERMS},
    {"%v: f32[2, 2*@, 3*@]", "%e = exp(%v) %s = sum(%e) {axes = [1]} %y = tanh(%s)", "exp sum ", FACTORS},
    {"%v: f32[2, 2*@, 3*@], %u: f32[2*@, 3*@]", "%t = tanh(%u) %y = add(%v, %t)", "add ", FACTORS},
    {"%v: f32[3*@]", "%c = const() {value = 2} : f32[2, 2*@, 3*@] %y = mul(%c, %v)", "copy mul ", FACTORS},
    /* Offsets. */
    {"%v: f32[2*@, 3*@]", "%s = slice(%v) {axes = [0], starts = [@], ends = [2*@]} %y = exp(%s)", "slice ",
     FACTORS},
    {"%v: f32[2*@, 3*@]", "%e = exp(%v) %c = concat(%e, %v) {axis = 0} %y = neg(%c)", "concat ", FACTORS},
    /* An undecided broadcast multiplies a stride by 0 or 1. Here v has one row, and u has three. */
    {"%v: f32[S, 3*^], %u: f32[N, 3*^]", "%a = add(%v, %u) %y = exp(%a)", "add ", FACTORS},
    /* The reshape splits an axis whose stride is large, which shows only when the group is lowered. */
    {"%v: f32[2*@, 3*@]",
     "%s = slice(%v) {axes = [1], starts = [0], ends = [2]} %e = exp(%s) %y = reshape(%e) {shape = [2, @, "
     "2]}",
     "exp ", FACTORS},
    /* The copy for an op that is blamed already. */
    {"%v: f32[2*@, 3*@]", "%t = transpose(%v) {perm = [1, 0]} %y = concat(%t, %t) {axis = 0}", "concat ",
     FACTORS},
    /* Axes whose extents or strides have no product are not merged, and nothing falls back. */
    {"%v: f32[" TWELVE_AXES ", Q + 1]", "%y = exp(%v)", "", NULL},
    {"%v: f32[2*@, 3*@]", "%y = exp(%v)", "", NULL},
    {"%v: f32[2*@, 3*@], %u: f32[3*@, 2*@]", "%t = transpose(%u) {perm = [1, 0]} %y = add(%v, %t)", "", NULL},
    {"%v: f32[2*@, 3*@, 2]", "%i = const() {value = [1, 0]} : i64[2] %y = gather(%v, %i) {axis = 2}", "",
     NULL},
    /* An input that is returned as it is. */
    {"%y: f32[2, 2*@, 3*@]", "", "copy ", FACTORS},
    {"%y: f32[2*@, 3*@]", "", "", NULL},
};

BENCH_TEST(only_the_affected_kernels_fall_back)
{
    const Graph *graph = graph_of(cases[index].inputs, cases[index].body);
    const Program *program = program_new(graph, ENGINE_FUSED, cpu_target_new(bench.env));
    ck_assert_str_eq(list_fallbacks(program->plan, cases[index].reason), cases[index].fallbacks);
    expect_right_results(graph, program);
}

static Support (*cpu_support_of)(const Target *target, const Node *node);
static int walks;

/* Each walk asks once about the graph's only matmul, which comes early. */
static Support count_walks(const Target *target, const Node *node)
{
    walks += node->op->primitive == PRIM_MATMUL;
    return cpu_support_of(target, node);
}

static Target *counting_target(void)
{
    Target *target = cpu_target_new(bench.env);
    cpu_support_of = target->support;
    target->support = count_walks;
    walks = 0;
    return target;
}

/* Each block computes the next value from the last, and has one op that cannot be planned. */
static const struct {
    const char *inputs, *block;
    int most_walks;
} chains[] = {
    {"%v0: f32[2, @, 3*@]", "%v+ = cos(%v#)", 2},
    {"%v0: f32[@, 3*@]",
     "%c# = pad(%v#, %f) {low = [@, 0]} %v+ = slice(%c#) {axes = [0], starts = [@], ends = [2*@]}", 30},
    {"%v0: f32[2*@, 2]",
     "%c# = pad(%v#, %f) {high = [0, @]} %s# = slice(%c#) {axes = [1], starts = [0], ends = [2]} %e# = "
     "cos(%s#) "
     "%r# = reshape(%e#) {shape = [2, @, 2]} %t# = transpose(%r#) {perm = [1, 0, 2]} "
     "%v+ = reshape(%t#) {shape = [2*@, 2]}",
     60},
};

BENCH_TEST(very_many_failures_take_few_walks)
{
    enum { BLOCKS = 300 };
    Text body = {.arena = bench.arena};
    text_add(&body, "%f = const() {value = 5} : f32[] ");
    for (int i = 0; i < BLOCKS; i++) {
        for (const char *at = chains[index].block; *at; at++) {
            if (*at == '#' || *at == '+')
                text_format(&body, "%d", i + (*at == '+'));
            else
                text_add_bytes(&body, at, 1);
        }
        text_add(&body, "\n");
    }
    text_format(&body, "%%y = neg(%%v%d)", BLOCKS);
    const Graph *graph = graph_of(chains[index].inputs, text_string(&body));
    const Program *program = program_new(graph, ENGINE_FUSED, counting_target());
    ck_assert_int_le(walks, chains[index].most_walks);
    ck_assert_uint_ge(strlen(list_fallbacks(program->plan, NULL)), BLOCKS * strlen("cos "));
    expect_right_results(graph, program);
}

/* Also where a limit is passed before or after the error. */
BENCH_TEST(a_missing_weight_keeps_its_message)
{
    static const char *const bodies[] = {"%y = exp(%lost)", "%e = exp(%v) %y = add(%e, %lost)",
                                         "%e = exp(%lost) %y = add(%e, %v)"};
    Graph *graph =
        graph_of("%v: f32[2, 2*@, 3*@, 2]",
                 arena_format(bench.arena,
                              "%%lost = const() {file = \"gone.safetensors\", key = \"lost\"} : f32[2] %s",
                              bodies[index]));
    EXPECT_FAILURE(program_new(graph, ENGINE_FUSED, counting_target()),
                   "'gone.safetensors', which is missing");
    ck_assert_ptr_null(strstr(bench.env->error.message, "limit"));
    ck_assert_int_le(walks, 4);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, only_the_affected_kernels_fall_back, 0, COUNT(cases));
    tcase_add_loop_test(tests, very_many_failures_take_few_walks, 0, COUNT(chains));
    tcase_add_loop_test(tests, a_missing_weight_keeps_its_message, 0, 3);
}
