/* Branches and loops as a host runs them, on both engines. The expected values are computed here in C. */
#include "support/host.h"

#include <pthread.h>

static dimc_context *context;
static dimc_program *program;
static dimc_execution *execution;
static Ledger ledger;

static void begin(const char *text, int engine, double timeout)
{
    context = dimc_context_new(NULL);
    dimc_program_options planning = {sizeof planning, .engine = (dimc_engine)engine};
    program = dimc_program_new(host_load(context, text), &planning);
    ck_ok(context);
    dimc_execution_options running = {sizeof running, ledger_memory(&ledger), .threads = 1,
                                      .timeout = timeout};
    execution = dimc_execution_new(program, &running);
}

static void end(void)
{
    dimc_execution_free(execution);
    dimc_context_free(context);
    ck_assert_uint_eq(ledger.live_bytes, 0);
}

static void run(const DLTensor *inputs, size_t count)
{
    ck_assert_msg(dimc_execution_run(execution, inputs, count) == DIMC_OK, "%s",
                  dimc_execution_error(execution));
}

static void check_output(size_t index, int64_t rows, const float *want, size_t count)
{
    const DLTensor *output = dimc_execution_output(execution, index);
    ck_assert_int_eq(output->shape[0], rows);
    ck_floats(output->data, want, count);
}

/* The two carried values change places, one result is stacked twice, and one is a fixed operand. */
static const char fibonacci[] =
    "func @step(%trip: bool[i, 0], %a: f32[K], %b: f32[K], %fixed: f32[K]) {\n"
    "  %sum = add(%a, %b)\n"
    "  return %b, %sum, %sum as \"again\", %sum as \"once more\", %fixed\n"
    "}\n"
    "func @main(%x: f32[K], %count: bool[T, 0]) {\n"
    "  %a, %b, %all, %same, %copies = loop(%x, %x, %x) {body = @step, trips = T, carried = 2}\n"
    "  return %a, %all, %same, %copies\n"
    "}";

START_TEST(a_loop_runs_at_sizes_that_grow_and_shrink)
{
    enum { MOST_TRIPS = 9, WIDEST = 32 };
    static const int64_t sizes[][2] = {{3, 16}, {0, 16}, {9, 32}, {1, 3}, {9, 16}, {4, 0}, {5, 3}, {2, 32}};
    begin(fibonacci, _i, 0);
    for (size_t k = 0; k < LENGTH(sizes); k++) {
        int64_t trips = sizes[k][0], width = sizes[k][1];
        float x[WIDEST], last[WIDEST], all[MOST_TRIPS * WIDEST], copies[MOST_TRIPS * WIDEST];
        for (int64_t column = 0; column < width; column++) {
            float a = x[column] = (float)column + (float)k, b = a;
            for (int64_t trip = 0; trip < trips; trip++) {
                float sum = all[trip * width + column] = a + b;
                copies[trip * width + column] = x[column];
                a = b;
                b = sum;
            }
            last[column] = a;
        }
        run((DLTensor[]){host_tensor(x, DIMC_F32, SHAPE(width)),
                         host_tensor(NULL, DIMC_BOOL, SHAPE(trips, 0))},
            2);
        check_output(0, width, last, (size_t)width);
        check_output(1, trips, all, (size_t)(trips * width));
        check_output(2, trips, all, (size_t)(trips * width));
        check_output(3, trips, copies, (size_t)(trips * width));
    }
    end();
}
END_TEST

/* Joins the values that x takes on its way to 1: it is halved if even, and else becomes 3x + 1. */
static const char collatz[] =
    "func @halve(%x: f32[1]) {\n"
    "  %half = const() {value = 0.5} : f32[]\n"
    "  %y = mul(%x, %half)\n"
    "  return %y\n"
    "}\n"
    "func @triple(%x: f32[1]) {\n"
    "  %one = const() {value = 1} : f32[]\n"
    "  %twice = add(%x, %x) %thrice = add(%twice, %x) %y = add(%thrice, %one)\n"
    "  return %y\n"
    "}\n"
    "func @step(%trip: bool[i, 0], %on: bool[1], %x: f32[1]) {\n"
    "  %one = const() {value = 1} : f32[]\n"
    "  %half = call(%x) {body = @halve}\n"
    "  %whole = floor(%half) %even = equal(%half, %whole)\n"
    "  %y = if(%even, %x) {then = @halve, else = @triple}\n"
    "  %more = less(%one, %y)\n"
    "  return %more, %y, %y as \"part\"\n"
    "}\n"
    "func @main(%x: f32[1]) {\n"
    "  %one = const() {value = 1} : f32[]\n"
    "  %on = less(%one, %x)\n"
    "  _, _, %way = loop(%on, %x) {body = @step, conditional = true, carried = 2, joined = 1}\n"
    "  return %way\n"
    "}";

START_TEST(data_decide_the_branches_and_the_trips)
{
    static const int starts[] = {6, 1, 27, 2};
    begin(collatz, _i, 0);
    for (size_t k = 0; k < LENGTH(starts); k++) {
        float x = (float)starts[k], way[200];
        size_t length = 0;
        for (int n = starts[k]; n > 1; way[length++] = (float)n)
            n = n % 2 ? 3 * n + 1 : n / 2;
        run((DLTensor[]){host_tensor(&x, DIMC_F32, SHAPE(1))}, 1);
        check_output(0, (int64_t)length, way, length);
    }
    end();
}
END_TEST

/* Counts down to 0, so it never ends from a negative number. */
static const char countdown[] = "func @step(%trip: bool[i, 0], %on: bool[1], %x: f32[1]) {\n"
                                "  %one = const() {value = 1} : f32[]\n"
                                "  %y = sub(%x, %one)\n"
                                "  %more = cast(%y) {to = bool}\n"
                                "  return %more, %y\n"
                                "}\n"
                                "func @main(%x: f32[1]) {\n"
                                "  %on = cast(%x) {to = bool}\n"
                                "  _, %y = loop(%on, %x) {body = @step, conditional = true, carried = 2}\n"
                                "  return %y\n"
                                "}";

static dimc_status count_down_from(float x)
{
    return dimc_execution_run(execution, (DLTensor[]){host_tensor(&x, DIMC_F32, SHAPE(1))}, 1);
}

START_TEST(trips_take_no_memory)
{
    begin(countdown, _i, 0);
    ck_assert_int_eq(count_down_from(2), DIMC_OK);
    size_t calls = ledger.calls;
    ck_assert_int_eq(count_down_from(20000), DIMC_OK);
    ck_assert_uint_eq(ledger.calls, calls);
    end();
}
END_TEST

START_TEST(an_endless_loop_ends_at_the_timeout)
{
    begin(countdown, _i, 0.3);
    ck_assert_int_eq(count_down_from(-1), DIMC_CANCELLED);
    ck_contains(dimc_execution_error(execution), "timeout of 0.3 s");
    ck_assert_int_eq(count_down_from(0), DIMC_OK);
    end();
}
END_TEST

static void *cancel(void *running)
{
    dimc_execution_cancel(running);
    return NULL;
}

START_TEST(another_thread_cancels_an_endless_loop)
{
    begin(countdown, _i, 0);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, cancel, execution), 0);
    ck_assert_int_eq(count_down_from(-1), DIMC_CANCELLED);
    pthread_join(thread, NULL);
    ck_contains(dimc_execution_error(execution), "cancelled");
    ck_assert_int_eq(count_down_from(5), DIMC_OK);
    check_output(0, 1, (float[]){0}, 1);
    end();
}
END_TEST

static const char pairs_or_all[] = "func @pairs(%x: f32[N]) {\n"
                                   "  %rows = reshape(%x) {shape = [N // 2, 2]}\n"
                                   "  %y = sum(%rows) {axes = [1]}\n"
                                   "  return %y\n"
                                   "}\n"
                                   "func @all(%x: f32[N]) { return %x }\n"
                                   "func @main(%paired: bool[], %x: f32[N]) {\n"
                                   "  %y = if(%paired, %x) {then = @pairs, else = @all}\n"
                                   "  return %y\n"
                                   "}";

static dimc_status pair_up(bool paired, int64_t length)
{
    DLTensor inputs[] = {host_tensor(&paired, DIMC_BOOL, 0, NULL),
                         host_tensor((float[]){1, 2, 3, 4}, DIMC_F32, SHAPE(length))};
    return dimc_execution_run(execution, inputs, 2);
}

START_TEST(only_the_branch_that_is_taken_can_refuse)
{
    begin(pairs_or_all, _i, 0);
    ck_assert_int_eq(pair_up(false, 3), DIMC_OK);
    check_output(0, 3, (float[]){1, 2, 3}, 3);
    for (int attempt = 0; attempt < 2; attempt++) {
        ck_assert_int_eq(pair_up(true, 3), DIMC_INVALID);
        ck_contains(dimc_execution_error(execution), "N % 2 == 0");
        ck_contains(dimc_execution_error(execution), "the then branch of 'y'");
    }
    ck_assert_int_eq(pair_up(true, 4), DIMC_OK);
    check_output(0, 2, (float[]){3, 7}, 2);
    end();
}
END_TEST

/* The node keeps the branches as they were, so the host may free them. */
START_TEST(a_host_builds_a_branch_from_graphs)
{
    context = dimc_context_new(NULL);
    dimc_graph *twice =
        host_load(context, "func @main(%x: f32[K]) { %y = concat(%x, %x) {axis = 0} return %y }");
    dimc_graph *negated = host_load(context, "func @main(%x: f32[K]) { %y = neg(%x) return %y }");
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_value operands[] = {dimc_input(graph, "flag", (dimc_type){DIMC_BOOL, 0, NULL}),
                             host_input(graph, "x", "N", NULL)};
    dimc_attr branches[] = {dimc_attr_function("then", twice), dimc_attr_function("else", negated)};
    dimc_output(graph, "y", dimc_apply(graph, "if", operands, 2, branches, 2));
    dimc_graph_free(twice);
    dimc_graph_free(negated);
    program = dimc_program_new(
        graph, &(dimc_program_options){sizeof(dimc_program_options), .engine = (dimc_engine)_i});
    ck_ok(context);
    execution = dimc_execution_new(program, NULL);
    bool flag = true;
    DLTensor inputs[] = {host_tensor(&flag, DIMC_BOOL, 0, NULL),
                         host_tensor((float[]){1, 2}, DIMC_F32, SHAPE(2))};
    run(inputs, 2);
    check_output(0, 4, (float[]){1, 2, 1, 2}, 4);
    flag = false;
    run(inputs, 2);
    check_output(0, 2, (float[]){-1, -2}, 2);
    end();
}
END_TEST

void add_tests(TCase *tests)
{
    const TTest *const on_both_engines[] = {a_loop_runs_at_sizes_that_grow_and_shrink,
                                            data_decide_the_branches_and_the_trips,
                                            trips_take_no_memory,
                                            an_endless_loop_ends_at_the_timeout,
                                            another_thread_cancels_an_endless_loop,
                                            only_the_branch_that_is_taken_can_refuse,
                                            a_host_builds_a_branch_from_graphs};
    for (size_t i = 0; i < LENGTH(on_both_engines); i++)
        tcase_add_loop_test(tests, on_both_engines[i], DIMC_ENGINE_FUSED, DIMC_ENGINE_NONE);
}
