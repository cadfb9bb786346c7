/* What a framework's back end needs beyond building and running. */
#include "support/devices.h"
#include "support/host.h"

#include <errno.h>
#include <stdlib.h>

static dimc_context *context;

static void start(void)
{
    context = dimc_context_new(NULL);
}

static void stop(void)
{
    dimc_context_free(context);
}

static dimc_execution *run(const dimc_program *program, const DLTensor *inputs, size_t count)
{
    ck_ok(context);
    dimc_execution *execution = dimc_execution_new(program, NULL);
    ck_assert_msg(dimc_execution_run(execution, inputs, count) == DIMC_OK, "%s",
                  dimc_execution_error(execution));
    return execution;
}

static const void *output(const dimc_execution *execution, size_t index)
{
    return dimc_execution_output(execution, index)->data;
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

START_TEST(borrows_a_constant_until_nothing_needs_it)
{
    start();
    static float table[1024] = {[7] = 5};
    int releases = 0;
    dimc_graph *graph = dimc_graph_new(context, NULL);
    DLTensor tensor = host_tensor(table, DIMC_F32, SHAPE(1024));
    dimc_value constant = dimc_constant_borrowed(graph, &tensor, count_call, &releases);
    ck_assert_ptr_eq(dimc_value_data(constant, NULL), table);
    dimc_value index = dimc_input(graph, "i", (dimc_type){DIMC_I64, 0, NULL});
    dimc_output(graph, "y", dimc_apply(graph, "gather", (dimc_value[]){constant, index}, 2, NULL, 0));
    dimc_program *program = dimc_program_new(graph, NULL);
    dimc_graph_free(graph);
    ck_assert_int_eq(releases, 0);
    DLTensor seven = host_tensor(&(int64_t){7}, DIMC_I64, 0, NULL);
    dimc_execution *execution = run(program, &seven, 1);
    ck_floats(output(execution, 0), (float[]){5}, 1);
    dimc_execution_free(execution);
    dimc_program_free(program);
    ck_assert_int_eq(releases, 1);

    graph = dimc_graph_new(context, NULL);
    tensor.shape[0] = 2;
    tensor.strides = (int64_t[]){7};
    ck_floats(dimc_value_data(dimc_constant_borrowed(graph, &tensor, count_call, &releases), NULL),
              (float[]){0, 5}, 2);
    ck_assert_int_eq(releases, 2);
    ck_assert_ptr_null(dimc_constant_borrowed(graph, NULL, count_call, &releases));
    ck_assert_ptr_null(dimc_constant_borrowed(graph, &tensor, count_call, &releases));
    ck_assert_int_eq(releases, 4);
    stop();
}
END_TEST

START_TEST(packs_weights_and_rebinds_them)
{
    start();
    dimc_graph *graph = host_load(context, "func @main(%w: f32[K, 2], %x: f32[N, K], %b: f32[2]) {"
                                           "%p = matmul(%x, %w) %y = add(%p, %b) return %y }");
    float w[] = {1, 2, 3, 4, 5, 6}, b[] = {10, 20}, other[] = {0, 0}, x[] = {1, 0, 1};
    DLTensor tensors[] = {host_tensor(w, DIMC_F32, SHAPE(3, 2)), host_tensor(b, DIMC_F32, SHAPE(2)),
                          host_tensor(other, DIMC_F32, SHAPE(2)), host_tensor(x, DIMC_F32, SHAPE(1, 3))};
    dimc_weight weights[] = {{"w", &tensors[0]}, {"b", &tensors[1]}};
    dimc_program_options options = {.size = sizeof options, .weights = weights, .weight_count = 2};
    dimc_program *first = dimc_program_new(graph, &options);
    const char *name;
    dimc_type type;
    ck_assert(dimc_program_input(first, 0, &name, &type) && !dimc_program_input(first, 1, NULL, NULL));
    ck_assert_str_eq(name, "x");
    ck_assert_str_eq(dimc_dim_text(graph, type.dims[1]), "3");
    ck_assert(dimc_program_output(first, 0, &name, &type) && !dimc_program_output(first, 1, NULL, NULL));
    ck_assert_str_eq(dimc_dim_text(graph, type.dims[0]), "N");
    dimc_graph_free(graph);

    dimc_program *second = dimc_program_new_rebound(first, &(dimc_weight){"b", &tensors[2]}, 1);
    dimc_execution *execution = run(first, &tensors[3], 1);
    ck_floats(output(execution, 0), (float[]){16, 28}, 2);
    dimc_execution_free(execution);
    dimc_program_free(first);
    execution = run(second, &tensors[3], 1);
    ck_floats(output(execution, 0), (float[]){6, 8}, 2);
    dimc_execution_free(execution);

    w[0] = -1;
    execution = run(dimc_program_new_rebound(second, NULL, 0), &tensors[3], 1);
    ck_floats(output(execution, 0), (float[]){4, 8}, 2);
    dimc_execution_free(execution);
    dimc_program_new_rebound(second, &(dimc_weight){"x", &tensors[3]}, 1);
    ck_failed(context, DIMC_USAGE, "no weight 'x'");
    dimc_program_new_rebound(second, &(dimc_weight){"b", &tensors[3]}, 1);
    ck_failed(context, DIMC_INVALID, "the weight 'b'");
    stop();
}
END_TEST

START_TEST(passes_signed_scalars_in_and_out)
{
    static const int64_t numbers[] = {-7, 0, 5, INT64_MAX / 4, -(INT64_MAX / 4)};
    start();
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_dim n = dimc_input_scalar(graph, "n");
    dimc_dim m = dimc_dim_of_value(graph, dimc_input(graph, "m", (dimc_type){DIMC_I64, 0, NULL}));
    dimc_output(graph, "sum", dimc_constant_dim(graph, dimc_dim_binary(graph, n, DIMC_ADD, m)));
    dimc_output(graph, "half",
                dimc_constant_dim(graph, dimc_dim_binary(graph, n, DIMC_FLOORDIV, dimc_dim_int(graph, 2))));
    int64_t shape[3], number = numbers[_i], less = number - 1;
    DLTensor inputs[] = {dimc_scalar_tensor(number, shape), host_tensor(&less, DIMC_I64, 0, NULL)};
    dimc_execution *execution = run(dimc_program_new(graph, NULL), inputs, 2);
    ck_assert_int_eq(*(const int64_t *)output(execution, 0), 2 * number - 1);
    ck_assert_int_eq(*(const int64_t *)output(execution, 1), (number - (number & 1)) / 2);
    dimc_execution_free(execution);
    stop();
}
END_TEST

START_TEST(fills_a_constant_with_an_exact_integer)
{
    start();
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_dim two = dimc_dim_int(graph, 2);
    dimc_output(graph, "y",
                dimc_constant_repeated(graph, (dimc_type){DIMC_U64, 1, &two}, &(uint64_t){UINT64_MAX - 1}));
    dimc_execution *execution = run(dimc_program_new(graph, NULL), NULL, 0);
    ck_assert_uint_eq(((const uint64_t *)output(execution, 0))[1], UINT64_MAX - 1);
    dimc_execution_free(execution);
    stop();
}
END_TEST

START_TEST(gives_errors_in_parts)
{
    static const char text[] =
        "func @main(%x: f32[N]) {\n  %y = reshape(%x) {shape = [-1, 2]}\n  return %y }";
    start();
    const dimc_program *program = dimc_program_new(host_load(context, text), NULL);
    dimc_execution *execution = dimc_execution_new(program, NULL);
    ck_assert_int_eq(dimc_context_error_parts(context).status, DIMC_OK);
    ck_assert_ptr_null(dimc_execution_error_parts(execution).message);
    DLTensor odd = host_tensor(NULL, DIMC_F32, SHAPE(3));
    dimc_execution_bind(execution, &odd, 1);
    dimc_error error = dimc_execution_error_parts(execution);
    ck_assert(error.status == DIMC_INVALID && error.line == 2 && !error.system_error);
    ck_assert_str_eq(error.op, "reshape");
    ck_assert_str_eq(error.value, "y");
    ck_contains(error.message, "N % 2 == 0");
    dimc_program_require_accepted(program, &odd, 1);
    ck_failed(context, DIMC_INVALID, "nearest accepted sizes are N = 2 and N = 4");
    odd.shape[0] = 4;
    dimc_program_require_accepted(program, &odd, 1);
    ck_ok(context);
    dimc_execution_free(execution);

    dimc_graph_new_from_file(context, "tests/api/absent.ir", NULL);
    ck_assert_int_eq(dimc_context_error_parts(context).system_error, ENOENT);
    dimc_context_clear(context);
    static const char wrong[] = "func @main(%x: f32[N]) {\n  %y = rleu(%x) return %y }";
    dimc_graph_new_from_memory(context, wrong, strlen(wrong), NULL);
    error = dimc_context_error_parts(context);
    ck_assert(error.line == 2 && error.column == 8 && !error.system_error);
    ck_assert_str_eq(error.file, "<memory>");
    ck_contains(error.notes, "relu");
    stop();
}
END_TEST

START_TEST(asks_for_an_op_without_a_trace)
{
    start();
    ck_assert(dimc_has_op(context, "softmax") && !dimc_has_op(context, "warp"));
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_value pair[] = {host_input(graph, "a", "M", "K", NULL), host_input(graph, "b", "L", "N", NULL)};
    ck_assert_int_eq(dimc_can_apply(graph, "matmul", pair, 2, NULL, 0), DIMC_OK);
    ck_assert_int_eq(dimc_can_apply(graph, "bmm", pair, 2, NULL, 0), DIMC_INVALID);
    ck_assert_int_ne(dimc_can_apply(graph, "warp", pair, 2, NULL, 0), DIMC_OK);
    ck_ok(context);
    dimc_constraint constraint;
    ck_assert(!dimc_graph_constraint(graph, 0, &constraint));
    ck_assert_ptr_nonnull(dimc_apply(graph, "matmul", pair, 2, NULL, 0));
    ck_assert(dimc_graph_constraint(graph, 0, &constraint));
    stop();
}
END_TEST

/* rolled, total = roll_by(x, bias?) {by} */
static void type_roll(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user, (void)node;
    dimc_give_type(graph, dimc_value_type(operands[0]));
    dimc_give_type(graph, (dimc_type){DIMC_F32, 0, NULL});
}

static const char *roll(void *user, const dimc_kernel_call *call)
{
    (void)user;
    int64_t count = call->operands[0].shape[0];
    if (count == 0)
        return "there is nothing to roll";
    ck_assert(call->operand_count == 2 && call->operands[1].ndim < 0 && call->attrs[0].kind == DIMC_ATTR_INT);
    const float *x = call->operands[0].data;
    float *rolled = call->results[0].data, *total = call->results[1].data;
    *total = 0;
    for (int64_t i = 0; i < count; i++)
        *total += rolled[(i + call->attrs[0].as.integer) % count] = x[i];
    return NULL;
}

START_TEST(runs_a_kernel_of_the_hosts_between_its_own)
{
    static const char *const devices[] = {"cpu", "opencl", "cuda"};
    if (_i && !test_device_is_present(_i == 1 ? TEST_OPENCL : TEST_CUDA))
        return;
    start();
    dimc_attr by = dimc_attr_dim("by", NULL);
    dimc_op_definition definition = {sizeof definition,        "roll_by",          "x, bias?",
                                     "rolled, total",          .attrs = &by,       .attr_count = 1,
                                     .required_attr_count = 1, .shape = type_roll, .kernel = roll};
    dimc_register_op(context, &definition);
    dimc_graph *graph =
        host_load(context, "func @main(%x: f32[N]) { %n = neg(%x) %r, %t = roll_by(%n) {by = N // 2}"
                           "%y = sub(%r, %t) return %y }");
    dimc_program_options options = {.size = sizeof options, .device = devices[_i]};
    dimc_program *program = dimc_program_new(graph, &options);
    DLTensor x = host_tensor((float[]){1, 2, 3, 4}, DIMC_F32, SHAPE(4));
    dimc_execution *execution = run(program, &x, 1);
    ck_floats(output(execution, 0), (float[]){7, 6, 9, 8}, 4);
    ck_contains(dimc_print_plan(program), "roll_by by the host");
    x.shape[0] = 0;
    ck_assert_int_eq(dimc_execution_run(execution, &x, 1), DIMC_INVALID);
    ck_contains(dimc_execution_error(execution), "the kernel of roll_by failed: there is nothing to roll");
    dimc_execution_trim(execution);
    x.shape[0] = 3;
    ck_assert_int_eq(dimc_execution_run(execution, &x, 1), DIMC_OK);
    ck_floats(output(execution, 0), (float[]){3, 5, 4}, 3);
    dimc_execution_free(execution);
    stop();
}
END_TEST

/* Weights, a donation and a kernel in one program, which is then rebound. Returns whether all of it went
 * well. */
static bool use_everything(Ledger *ledger, int *releases)
{
    context = dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), ledger_memory(ledger)});
    dimc_attr by = dimc_attr_dim("by", NULL);
    dimc_op_definition definition = {sizeof definition,  "roll_by",       "x, bias?",
                                     .attrs = &by,       .attr_count = 1, .required_attr_count = 1,
                                     .shape = type_roll, .kernel = roll};
    dimc_register_op(context, &definition);
    static const char text[] = "func @main(%x: f32[2, P], %w: f32[K]) { %r = roll_by(%w) {by = P}"
                               "%c = unsqueeze(%r) {axes = [1]} %y = concat(%x, %c) {axis = 1} return %y }";
    dimc_graph *graph = dimc_graph_new_from_memory(context, text, strlen(text), NULL);
    float cache[] = {1, 0, 2, 0};
    DLTensor w = host_tensor((float[]){3, 4}, DIMC_F32, SHAPE(2));
    dimc_constant_borrowed(graph, &w, count_call, releases);
    dimc_program_options options = {.size = sizeof options,
                                    .weights = &(dimc_weight){"w", &w},
                                    .weight_count = 1,
                                    .donated = (const char *[]){"x"},
                                    .donated_count = 1};
    dimc_program *program = dimc_program_new_rebound(dimc_program_new(graph, &options), NULL, 0);
    dimc_execution *execution = dimc_execution_new(
        program, &(dimc_execution_options){sizeof(dimc_execution_options), .memory = ledger_memory(ledger)});
    DLTensor x = host_tensor(cache, DIMC_F32, SHAPE(2, 1)), y = host_tensor(cache, DIMC_F32, SHAPE(2, 2));
    x.strides = (int64_t[]){2, 1};
    dimc_status status = dimc_execution_run_into(execution, &x, 1, &y, 1);
    if (status == DIMC_OK)
        ck_floats(cache, (float[]){1, 4, 2, 3}, 4);
    else
        ck_assert_int_eq(status, DIMC_NO_MEMORY);
    dimc_execution_free(execution);
    stop();
    return status == DIMC_OK;
}

START_TEST(each_allocation_can_fail)
{
    for (size_t failing = 1;; failing++) {
        Ledger ledger = {.failing = failing};
        int releases = 0;
        bool went_well = use_everything(&ledger, &releases);
        ck_assert_msg(ledger.live_bytes == 0 && releases == 1, "allocation %zu", failing);
        if (ledger.calls < failing) {
            ck_assert(went_well);
            break;
        }
    }
}
END_TEST

START_TEST(gives_memory_back)
{
    start();
    Ledger ledger = {0};
    dimc_execution_options options = {.size = sizeof options, .memory = ledger_memory(&ledger), .threads = 1};
    dimc_execution *execution =
        dimc_execution_new(dimc_program_new(host_load(context, host_network), NULL), &options);
    size_t fresh = ledger.live_bytes;
    float before[NETWORK_RESULTS], after[NETWORK_RESULTS];
    ck_assert_int_eq(host_run_network(execution, LARGEST_NETWORK_SIZE, before), DIMC_OK);
    ck_assert_uint_gt(ledger.live_bytes, fresh);
    dimc_execution_trim(execution);
    ck_assert_uint_eq(ledger.live_bytes, fresh);
    ck_assert_ptr_null(dimc_execution_output(execution, 0));
    ck_assert_int_eq(host_run_network(execution, LARGEST_NETWORK_SIZE, after), DIMC_OK);
    ck_assert_mem_eq(before, after, sizeof before);
    dimc_execution_free(execution);
    stop();
}
END_TEST

static bool stops_at_the_third_kernel(void *calls)
{
    return ++*(int *)calls == 3;
}

START_TEST(asks_the_host_whether_to_stop)
{
    start();
    int calls = 0;
    dimc_execution_options options = {
        .size = sizeof options, .user = &calls, .should_stop = stops_at_the_third_kernel};
    dimc_execution *execution =
        dimc_execution_new(dimc_program_new(host_load(context, host_network), NULL), &options);
    float result[NETWORK_RESULTS];
    ck_assert_int_eq(host_run_network(execution, 2, result), DIMC_CANCELLED);
    ck_assert_int_eq(host_run_network(execution, 2, result), DIMC_OK);
    dimc_execution_free(execution);
    stop();
}
END_TEST

START_TEST(a_new_seed_starts_the_random_ops_over)
{
    static const char *const devices[] = {"cpu", "opencl", "cuda"};
    if (_i && !test_device_is_present(_i == 1 ? TEST_OPENCL : TEST_CUDA))
        return;
    start();
    dimc_program_options on_device = {.size = sizeof on_device, .device = devices[_i]};
    dimc_program *program =
        dimc_program_new(host_load(context, "func @main() { %y = random_key() return %y }"), &on_device);
    dimc_execution_options options = {.size = sizeof options, .seed = 9};
    dimc_execution *fresh = dimc_execution_new(program, &options), *used = run(program, NULL, 0);
    ck_assert_int_eq(dimc_execution_run(fresh, NULL, 0), DIMC_OK);
    ck_assert_mem_ne(output(used, 0), output(fresh, 0), 8);
    dimc_execution_set_seed(used, 9);
    ck_assert_int_eq(dimc_execution_run(used, NULL, 0), DIMC_OK);
    ck_assert_mem_eq(output(used, 0), output(fresh, 0), 8);
    dimc_execution_free(fresh);
    dimc_execution_free(used);
    stop();
}
END_TEST

START_TEST(sums_the_gradients_of_several_outputs)
{
    start();
    dimc_graph *graph = host_load(
        context, "func @main(%x: f32[2]) { %a = mul(%x, %x) %b = sum(%a) %c = neg(%x) return %a, %b, %c }");
    dimc_gradient_options options = {sizeof options, (const char *[]){"x"}, 1,
                                     .of_many = (const char *[]){"b", "a"}, .of_count = 2};
    DLTensor inputs[] = {host_tensor((float[]){3, 4}, DIMC_F32, SHAPE(2)),
                         host_tensor(&(float){10}, DIMC_F32, 0, NULL),
                         host_tensor((float[]){1, 2}, DIMC_F32, SHAPE(2))};
    dimc_execution *execution =
        run(dimc_program_new(dimc_graph_new_gradient(graph, &options), NULL), inputs, 3);
    ck_floats(output(execution, 0), (float[]){2 * 3 * 11, 2 * 4 * 12}, 2);
    dimc_execution_free(execution);
    options.of_many = (const char *[]){"a", "a"};
    dimc_graph_new_gradient(graph, &options);
    ck_failed(context, DIMC_USAGE, "'a' is named twice");
    stop();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, borrows_a_constant_until_nothing_needs_it);
    tcase_add_test(tests, packs_weights_and_rebinds_them);
    tcase_add_loop_test(tests, passes_signed_scalars_in_and_out, 0, 5);
    tcase_add_test(tests, fills_a_constant_with_an_exact_integer);
    tcase_add_test(tests, gives_errors_in_parts);
    tcase_add_test(tests, asks_for_an_op_without_a_trace);
    tcase_add_loop_test(tests, runs_a_kernel_of_the_hosts_between_its_own, 0, 3);
    tcase_add_test(tests, each_allocation_can_fail);
    tcase_add_test(tests, gives_memory_back);
    tcase_add_test(tests, asks_the_host_whether_to_stop);
    tcase_add_loop_test(tests, a_new_seed_starts_the_random_ops_over, 0, 3);
    tcase_add_test(tests, sums_the_gradients_of_several_outputs);
}
