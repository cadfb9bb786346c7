/* Random ops: what a seed fixes, what it must not, and the distributions. */
#include "support/devices.h"
#include "support/host.h"

#include <math.h>

enum { SIZE = 20000 };

static dimc_context *context;
static dimc_execution *executions[8];
static size_t execution_count;
static float ones[SIZE];

static void begin(void)
{
    context = dimc_context_new(NULL);
    for (int i = 0; i < SIZE; i++)
        ones[i] = 1;
}

static void end(void)
{
    ck_ok(context);
    while (execution_count)
        dimc_execution_free(executions[--execution_count]);
    dimc_context_free(context);
}

/* Every input is a vector of ones. */
static void run(dimc_execution *execution, size_t input_count)
{
    int64_t size = SIZE;
    DLTensor input = host_tensor(ones, DIMC_F32, 1, &size), inputs[] = {input, input};
    ck_assert_msg(dimc_execution_run(execution, inputs, input_count) == DIMC_OK, "%s",
                  dimc_execution_error(execution));
}

static dimc_execution *first_run(const dimc_graph *graph, dimc_program_options planning, uint64_t seed,
                                 int threads)
{
    planning.size = sizeof planning;
    dimc_program *program = dimc_program_new(graph, &planning);
    ck_ok(context);
    dimc_execution_options options = {.size = sizeof options, .threads = threads, .seed = seed};
    dimc_execution *execution = executions[execution_count++] = dimc_execution_new(program, &options);
    run(execution, dimc_graph_input(graph, 1) ? 2 : 1);
    return execution;
}

static dimc_execution *seeded(const dimc_graph *graph, uint64_t seed)
{
    return first_run(graph, (dimc_program_options){0}, seed, 1);
}

static const void *output(const dimc_execution *execution, size_t index)
{
    return dimc_execution_output(execution, index)->data;
}

static int count_equal(const float *a, const float *b)
{
    int count = 0;
    for (int i = 0; i < SIZE; i++)
        count += a[i] == b[i];
    return count;
}

#define ck_unrelated(a, b) ck_assert_int_lt(count_equal(a, b), 3)
#define ck_same(a, b) ck_assert_int_eq(count_equal(a, b), SIZE)

static const char drawing[] = "func @main(%x: f32[N]) {\n"
                              "  %uniform = random_uniform() {shape = [N], low = -1, high = 3}\n"
                              "  %normal = random_normal() {shape = [N], mean = 2, std = 3}\n"
                              "  %ratio = const() {value = 0.2} : f32[]\n"
                              "  %dropped = dropout(%x, %ratio)\n"
                              "  %weights = const() {value = [1.0, 0.0, 3.0, 0.0]} : f32[4]\n"
                              "  %classes = multinomial(%weights) {samples = N}\n"
                              "  %drawn = cast(%classes) {to = f32}\n"
                              "  return %uniform, %normal, %dropped, %drawn }";
enum { UNIFORM, NORMAL, DROPPED, DRAWN, DRAWINGS };

START_TEST(elements_are_the_outputs_of_splitmix64)
{
    dimc_execution *execution = seeded(
        host_load(context, "func @main(%x: f32[N]) { %key = random_key() {seed = 9}\n"
                           "  %y = random_uniform() {shape = [N], dtype = f64, seed = 9} return %key, %y }"),
        0);
    uint64_t state = *(const uint64_t *)output(execution, 0);
    const double *got = output(execution, 1);
    int wrong = 0;
    for (int i = 0; i < SIZE; i++) {
        uint64_t z = state += 0x9E3779B97F4A7C15U;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
        z = (z ^ z >> 27) * 0x94D049BB133111EBU;
        wrong += got[i] != ldexp((double)((z ^ z >> 31) >> 11), -53);
    }
    ck_assert_int_eq(wrong, 0);
}

/* Within five standard errors. */
static void check_moments(const float *x, double mean, double variance)
{
    double sum = 0, squares = 0;
    for (int i = 0; i < SIZE; i++) {
        sum += x[i];
        squares += (x[i] - mean) * (x[i] - mean);
    }
    ck_assert_double_eq_tol(sum / SIZE, mean, 5 * sqrt(variance / SIZE));
    ck_assert_double_eq_tol(squares / SIZE, variance, 5 * variance * sqrt(2.25 / SIZE));
}

START_TEST(each_op_has_its_distribution)
{
    dimc_execution *execution = seeded(host_load(context, drawing), 1);
    check_moments(output(execution, UNIFORM), 1, 16.0 / 12);
    check_moments(output(execution, NORMAL), 2, 9);
    check_moments(output(execution, DROPPED), 1, 0.25);
    check_moments(output(execution, DRAWN), 1.5, 0.75);
}

START_TEST(a_narrow_float_stays_below_the_upper_bound)
{
    dimc_execution *execution =
        seeded(host_load(context, "func @main(%x: f32[N]) {\n"
                                  "  %u = random_uniform() {shape = [N], dtype = bf16} %m = reduce_max(%u) "
                                  "%y = cast(%m) {to = f32} return %y }"),
               0);
    ck_assert_float_eq(*(const float *)output(execution, 0), 255.0F / 256);
}

START_TEST(a_seed_gives_the_same_numbers_everywhere)
{
    dimc_graph *graph = host_load(context, drawing);
    dimc_graph *reread = host_load(context, dimc_print_graph(dimc_graph_new_compiled(graph, NULL), false));
    dimc_execution *first = seeded(graph, 7);
    seeded(reread, 7);
    first_run(graph, (dimc_program_options){0}, 7, 3);
    first_run(graph, (dimc_program_options){.engine = DIMC_ENGINE_REFERENCE}, 7, 1);
    if (test_device_is_present(TEST_OPENCL))
        first_run(graph, (dimc_program_options){.device = "opencl"}, 7, 1);
    if (test_device_is_present(TEST_CUDA))
        first_run(graph, (dimc_program_options){.device = "cuda"}, 7, 1);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 1; i < execution_count; i++)
            for (size_t result = 0; result < DRAWINGS; result++)
                ck_same(output(executions[i], result), output(first, result));
        for (size_t i = 0; i < execution_count; i++)
            run(executions[i], 1);
    }
}

START_TEST(another_seed_run_or_op_draws_other_numbers)
{
    dimc_graph *graph = host_load(
        context,
        "func @main(%x: f32[N]) {\n"
        "  %a = random_uniform() {shape = [N]} %b = random_uniform() {shape = [N]}\n"
        "  %c = random_uniform() {shape = [N], stream = 0} %own = random_uniform() {shape = [N], seed = 5}\n"
        "  return %a, %b, %c, %own }");
    dimc_execution *first = seeded(graph, 1), *other_seed = seeded(graph, 2), *later = seeded(graph, 1);
    run(later, 1);
    ck_unrelated(output(first, 0), output(first, 1));
    ck_unrelated(output(first, 0), output(first, 2));
    for (size_t i = 0; i < 3; i++)
        for (size_t k = 0; k < 3; k++) {
            ck_unrelated(output(first, i), output(other_seed, k));
            ck_unrelated(output(first, i), output(later, k));
        }
    ck_same(output(first, 3), output(other_seed, 3));
    ck_unrelated(output(first, 3), output(later, 3));
}

/* On ones, the result of dropout is its own slope. */
START_TEST(a_gradient_uses_the_mask_of_the_forward_run)
{
    dimc_graph *graph = host_load(context, drawing);
    dimc_gradient_options options = {sizeof options, (const char *[]){"x"}, 1, .of = "dropped"};
    ck_same(output(seeded(dimc_graph_new_gradient(graph, &options), 3), 0),
            output(seeded(graph, 3), DROPPED));
}

/* The gradient needs only the second of the two calls. */
START_TEST(a_gradient_uses_the_mask_of_the_right_call)
{
    dimc_graph *graph = host_load(context, "func @layer(%x: f32[N]) {\n"
                                           "  %ratio = const() {value = 0.5} : f32[]\n"
                                           "  %y = dropout(%x, %ratio) return %y }\n"
                                           "func @main(%x: f32[N]) {\n"
                                           "  %first = call(%x) {body = @layer}\n"
                                           "  %second = call(%x) {body = @layer} return %first, %second }");
    dimc_execution *forward = seeded(graph, 3);
    ck_assert_int_lt(count_equal(output(forward, 0), output(forward, 1)), SIZE * 0.55);
    dimc_gradient_options options = {sizeof options, (const char *[]){"x"}, 1, .of = "second"};
    ck_same(output(seeded(dimc_graph_new_gradient(graph, &options), 3), 0), output(forward, 1));
}

/* Each kind of use comes twice. Bodies of ones give their masks. */
static const char uses_of_functions[] =
    "func @layer(%x: f32[N]) { %ratio = const() {value = 0.5} : f32[] %y = dropout(%x, %ratio) return %y }\n"
    "func @step(%i: bool[I, 0], %x: f32[N]) { %y = call(%x) {body = @layer} return %y }\n"
    "func @main(%x: f32[N]) {\n"
    "  %ones = const() {value = 1} : f32[N] %top = reduce_max(%x) %zero = const() {value = 0} : f32[]\n"
    "  %yes = less(%zero, %top) %no = less(%top, %zero)\n"
    "  %call0 = call(%ones) {body = @layer} %call1 = call(%ones) {body = @layer}\n"
    "  %if0 = if(%yes, %ones) {then = @layer, else = @layer} %if1 = if(%no, %ones) {then = @layer, else = "
    "@layer}\n"
    "  %loop0 = loop(%ones) {body = @step, trips = 1} %loop1 = loop(%ones) {body = @step, trips = 1}\n"
    "  %mask = reshape(%loop1) {shape = [N]} %y = mul(%x, %mask) %z = mul(%x, %if1)\n"
    "  return %call0, %call1, %if0, %if1, %loop0, %loop1, %y, %z }";

START_TEST(a_function_draws_the_same_numbers_whichever_other_uses_are_dropped)
{
    enum { USES = 6, SECOND_IF = 3, SECOND_LOOP = 5 };
    dimc_graph *graph = host_load(context, uses_of_functions);
    dimc_execution *forward = seeded(graph, 3);
    for (size_t i = 0; i < USES; i++)
        for (size_t k = 0; k < i; k++)
            ck_assert_int_lt(count_equal(output(forward, i), output(forward, k)), SIZE * 0.55);
    dimc_gradient_options options = {sizeof options, (const char *[]){"x"}, 1, .of = "y"};
    ck_same(output(seeded(dimc_graph_new_gradient(graph, &options), 3), 0), output(forward, SECOND_LOOP));
    options.of = "z";
    ck_same(output(seeded(dimc_graph_new_gradient(graph, &options), 3), 0), output(forward, SECOND_IF));
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_test(tests, elements_are_the_outputs_of_splitmix64);
    tcase_add_test(tests, each_op_has_its_distribution);
    tcase_add_test(tests, a_narrow_float_stays_below_the_upper_bound);
    tcase_add_test(tests, a_seed_gives_the_same_numbers_everywhere);
    tcase_add_test(tests, another_seed_run_or_op_draws_other_numbers);
    tcase_add_test(tests, a_gradient_uses_the_mask_of_the_forward_run);
    tcase_add_test(tests, a_gradient_uses_the_mask_of_the_right_call);
    tcase_add_test(tests, a_function_draws_the_same_numbers_whichever_other_uses_are_dropped);
}
