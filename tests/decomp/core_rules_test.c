/* The core composites against plain loops, and the sizes that they accept against their definitions. */
#include "base/env.h"
#include "support/samples.h"
#include "support/unit.h"

#include <math.h>
#include <string.h>

static Samples in, out;

static bool run_at(const char *parameters, const char *body, int64_t n, int64_t m)
{
    uint64_t seed = 3;
    dimc_graph *graph = sample_function(parameters, body);
    expect_no_error();
    sample_inputs(graph, n, m, &seed, &in);
    return sample_run(graph, sample_program(graph, NULL), &in, &out);
}

/* x has 2 * 4 * 3 elements. Element i has the statistics (i / stride) % count + i / 12 * per_sample, and the
 * scale and bias (i / scale_stride) % scale_count. */
typedef struct Norm {
    const char *parameters, *body;
    int stride, count, per_sample, scale_stride, scale_count;
} Norm;

#define FIRST "%x: f64[N, 4, M], %s: f64[4], %b: f64[4]"
#define LAST "%x: f64[N, M, 4], %s: f64[4], %b: f64[4]"
#define NHWC "data_format = \"NHWC\"} "
#define ALL " return %y, %m, %v"

static const Norm norms[] = {
    {FIRST, "%y, %m, %v = batch_norm(%x, %s, %b, %s, %b) {momentum = 0}" ALL, 3, 4, 0, 3, 4},
    {LAST, "%y, %m, %v = batch_norm(%x, %s, %b, %s, %b) {momentum = 0, " NHWC ALL, 1, 4, 0, 1, 4},
    {FIRST, "%y, %m, %v = instance_norm(%x, %s, %b)" ALL, 3, 4, 4, 3, 4},
    {LAST, "%y, %m, %v = instance_norm(%x, %s, %b) {" NHWC ALL, 1, 4, 4, 1, 4},
    {FIRST, "%y, %m, %v = group_norm(%x, %s, %b) {groups = 2}" ALL, 6, 2, 2, 3, 4},
    {LAST, "%y, %m, %v = group_norm(%x, %s, %b) {groups = 2, " NHWC ALL, 2, 2, 2, 1, 4},
    {FIRST, "%y, %m, %v = group_norm(%x, %s, %b) {groups = N}" ALL, 6, 2, 2, 3, 4},
    {LAST, "%y, %m, %v = layer_norm(%x, %s, %b) {begin_norm_axis = -1}" ALL, 4, 6, 0, 1, 4},
    {"%x: f64[N, M, 4], %s: f64[4 * M], %b: f64[M, 4]", "%y, %m, %v = layer_norm(%x, %s, %b)" ALL, 12, 2, 0,
     1, 12},
};

static int statistic_of(const Norm *norm, int i)
{
    return i / norm->stride % norm->count + i / 12 * norm->per_sample;
}

/* The mean of (x - centre)^power over the elements that share a statistic. */
static double moment(const Norm *norm, int statistic, double centre, double power)
{
    double sum = 0, count = 0;
    for (int i = 0; i < in.items[0].count; i++) {
        if (statistic_of(norm, i) == statistic) {
            sum += pow(in.items[0].at[i] - centre, power);
            count++;
        }
    }
    return sum / count;
}

START_TEST(norms_match_their_formula)
{
    const Norm *norm = &norms[_i];
    ck_assert(run_at(norm->parameters, norm->body, 2, 3));
    ck_assert_int_eq(out.items[0].count, 24);
    for (int i = 0; i < 24; i++) {
        int statistic = statistic_of(norm, i), k = i / norm->scale_stride % norm->scale_count;
        double mean = moment(norm, statistic, 0, 1), variance = moment(norm, statistic, mean, 2);
        double y = (in.items[0].at[i] - mean) / sqrt(variance + 1e-5) * in.items[1].at[k] + in.items[2].at[k];
        ck_assert_double_eq_tol(out.items[0].at[i], y, 1e-12);
        ck_assert_double_eq_tol(out.items[1].at[statistic], mean, 1e-12);
        ck_assert_double_eq_tol(out.items[2].at[statistic], variance, 1e-12);
    }
}
END_TEST

#define RUNNING "%x: f64[N, 1], %m: f64[1], %v: f64[1]"

START_TEST(batch_norm_can_use_the_running_statistics)
{
    static const char *const bodies[] = {
        "%y = batch_norm(%x, %m, %v) {is_test = true, epsilon = 0.5}",
        "%y = batch_norm(%x, %m, %v) {use_global_stats = true, trainable_statistics = true, epsilon = 0.5}"};
    ck_assert(run_at(RUNNING, bodies[_i], 2, 0));
    double y = (in.items[0].at[1] - in.items[1].at[0]) / sqrt(in.items[2].at[0] + 0.5);
    ck_assert_double_eq_tol(out.items[0].at[1], y, 1e-12);
}
END_TEST

START_TEST(batch_norm_in_place_updates_unless_the_batch_is_empty)
{
    const char *body = "%y = batch_norm_(%x, %m, %v) {is_test = true, trainable_statistics = true}";
    ck_assert(run_at(RUNNING, body, 2, 0));
    double half_gap = (in.items[0].at[0] - in.items[0].at[1]) / 2, mean = in.items[0].at[1] + half_gap;
    ck_assert_double_eq_tol(out.items[1].at[0], 0.9 * in.items[1].at[0] + 0.1 * mean, 1e-12);
    ck_assert_double_eq_tol(out.items[2].at[0], 0.9 * in.items[2].at[0] + 0.1 * half_gap * half_gap, 1e-12);
    ck_assert(run_at(RUNNING, body, 0, 0));
    ck_assert_double_eq(out.items[1].at[0], in.items[1].at[0]);
    ck_assert_double_eq(out.items[2].at[0], in.items[2].at[0]);
}
END_TEST

START_TEST(activations_match_their_formula)
{
    ck_assert(run_at(
        "%x: f64[2]",
        "%k = const() {value = [-2.0, 1000.0]} : f64[2] %s = mul(%x, %k) %a = relu(%s) %b = silu(%s) %c = "
        "gelu(%s) "
        "%d = gelu(%s) {approximate = true} %e = softmax(%x) {axis = 0} %f = log_softmax(%s) {axis = -1} "
        "%g = rms_norm(%x, %k) {begin_norm_axis = 0} return %a, %b, %c, %d, %e, %f, %g",
        0, 0));
    double x = in.items[0].at[0], other = in.items[0].at[1], s = -2 * x;
    const double wanted[] = {0,
                             s / (1 + exp(-s)),
                             s / 2 * erfc(-s / sqrt(2)),
                             s / 2 * (1 + tanh(sqrt(2 / M_PI) * (s + 0.044715 * s * s * s))),
                             exp(x) / (exp(x) + exp(other)),
                             s - 1000 * other,
                             s / sqrt((x * x + other * other) / 2 + 1e-5)};
    for (int k = 0; k < COUNT(wanted); k++)
        ck_assert_double_eq_tol(out.items[k].at[0], wanted[k], 1e-12);
}
END_TEST

/* Character 4n + m of `accepted` says whether N = n, M = m runs. The shape is y's at the last that does. */
typedef struct Sizes {
    const char *parameters, *body, *accepted;
    int rank;
    int64_t shape[SAMPLE_RANK];
} Sizes;

#define ALWAYS "yyyyyyyyyyyyyyyy"
#define EQUAL "y....y....y....y"

static const Sizes sizes[] = {
    {"%x: f32[2, N], %s: f32[M]", "%y = batch_norm(%x, %s, %s)", EQUAL, 2, {2, 3}},
    {"%x: f16[2, N, 2], %s: f32[M]", "%y = instance_norm(%x, none, %s)", EQUAL, 3, {2, 3, 2}},
    {"%x: f32[M, N]", "_, %y = group_norm(%x) {groups = 2}", "yyyy....yyyy....", 2, {3, 2}},
    {"%x: f32[2, N], %g: f32[M]", "_, %y = group_norm(%x) {groups = M}", ".yyy.y...yy..y.y", 2, {2, 3}},
    {"%x: f32[1, N, 2], %s: f32[M]", "%y = layer_norm(%x, %s)", "y.....y.........", 3, {1, 1, 2}},
    {"%x: f32[2, N], %s: f32[M]", "%y = rms_norm(%x, %s)", EQUAL, 2, {2, 3}},
    {"%x: f32[N, M]", "%y = softmax(%x) {axis = 1}", ALWAYS, 2, {3, 3}},
    {"%x: f32[N, 2, M]", "%y = squeeze(%x) {axes = [1, -1, 2]}", ".y...y...y...y..", 2, {3, 2}},
    {"%x: f32[N, 1, M]", "%y = squeeze(%x)", "y.yy....y.yyy.yy", 2, {3, 3}},
    {"%x: f32[1, 2]", "%y = squeeze(%x) {axes = [1]}", ALWAYS, 2, {1, 2}},
    {"%x: f32[]", "%y = squeeze(%x) {axes = [0]}", ALWAYS, 0, {0}},
    {"%x: f32[N, M]", "%y = unsqueeze(%x) {axes = [2, 0, -1]}", ALWAYS, 5, {1, 3, 3, 1, 1}},
    {"%x: f32[2, N, M, 2]", "%y = flatten(%x) {start_axis = 1, stop_axis = -2}", ALWAYS, 3, {2, 9, 2}},
    {"%x: f32[]", "%y = flatten(%x)", ALWAYS, 1, {1}},
    {"%a: f32[N, 1, 2], %b: f32[M, 2, 4]", "%y = bmm(%a, %b)", EQUAL, 3, {3, 1, 4}},
    {"%x: f32[N, M]", "%s = shape(%x) %i = identity(%x) %y = reshape(%i, %s)", ALWAYS, 2, {3, 3}},
};

START_TEST(rules_accept_exactly_the_defined_sizes)
{
    const Sizes *wanted = &sizes[_i];
    const char *text = dimc_print_graph(sample_function(wanted->parameters, wanted->body), false);
    dimc_graph *graph = dimc_graph_new_from_memory(sample_context, text, strlen(text), NULL);
    expect_no_error();
    dimc_program *program = sample_program(graph, NULL);
    char accepted[17] = {0};
    uint64_t seed = 4;
    for (int i = 0; i < 16; i++) {
        sample_inputs(graph, i / 4, i % 4, &seed, &in);
        accepted[i] = sample_run(graph, program, &in, &out) ? 'y' : '.';
    }
    ck_assert_str_eq(accepted, wanted->accepted);
    ck_assert_int_eq(out.items[0].rank, wanted->rank);
    ck_assert_mem_eq(out.items[0].shape, wanted->shape, (size_t)wanted->rank * sizeof(int64_t));
}
END_TEST

static const char *const mistakes[][3] = {
    {"%x: f32[2, 4]", "%y = group_norm(%x) {groups = 3}", "3 equal groups"},
    {"%x: f32[2, 4]", "%y = group_norm(%x) {groups = 0}", "groups must be 1 or more"},
    {"%x: f32[2, 4]", "%y = instance_norm(%x) {data_format = \"CHWN\"}", "data_format"},
    {"%x: f32[2, 4], %s: f64[4]", "%y = layer_norm(%x, %s)", "scale must be f32"},
    {"%x: f32[2, 4], %s: f32[1]", "%y = layer_norm(%x, none, %s)", "bias"},
    {"%x: i32[2, 4]", "%y = rms_norm(%x)", "float"},
    {"%x: f32[2, 4], %s: f32[4]", "%y = batch_norm_(%x, %s, %s)", "in place"},
    {"%x: f32[2, 4]", "%y = flatten(%x) {start_axis = 1, stop_axis = 0}", "start_axis"},
    {"%x: f32[2]", "%y = unsqueeze(%x) {axes = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]}", "limit"},
};

START_TEST(mistakes_are_named)
{
    sample_function(mistakes[_i][0], mistakes[_i][1]);
    expect_error(DIMC_INVALID, mistakes[_i][2]);
}
END_TEST

void add_tests(TCase *tests)
{
    give_each_test_a_context(tests);
    tcase_add_loop_test(tests, norms_match_their_formula, 0, COUNT(norms));
    tcase_add_loop_test(tests, batch_norm_can_use_the_running_statistics, 0, 2);
    tcase_add_test(tests, batch_norm_in_place_updates_unless_the_batch_is_empty);
    tcase_add_test(tests, activations_match_their_formula);
    tcase_add_loop_test(tests, rules_accept_exactly_the_defined_sizes, 0, COUNT(sizes));
    tcase_add_loop_test(tests, mistakes_are_named, 0, COUNT(mistakes));
}
