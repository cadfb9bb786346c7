/* The host's allocator: failing each allocation in turn, limits, and the steady state. */
#include "support/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Outcome {
    dimc_status status;
    uint64_t digest; /* of all that the scenario produced */
} Outcome;

typedef Outcome (*Scenario)(dimc_context *context, dimc_memory memory);

static char folder[] = "/tmp/dimc-test-XXXXXX";

static uint64_t digest_text(uint64_t hash, const char *text)
{
    return host_digest(hash, text, strlen(text));
}

static dimc_context *context_with(dimc_memory memory)
{
    return dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), memory});
}

static dimc_execution *execution_with(const dimc_program *program, dimc_memory memory, int threads)
{
    return dimc_execution_new(
        program, &(dimc_execution_options){sizeof(dimc_execution_options), memory, .threads = threads});
}

static Outcome compile_and_run(dimc_context *context, dimc_memory memory)
{
    dimc_graph *graph = host_load(context, host_network);
    Outcome outcome = {0};
    for (dimc_engine engine = DIMC_ENGINE_FUSED; engine < DIMC_ENGINE_NONE && !outcome.status; engine++) {
        dimc_program *program =
            dimc_program_new(graph, &(dimc_program_options){sizeof(dimc_program_options), .engine = engine});
        dimc_execution *execution = execution_with(program, memory, 1);
        float result[NETWORK_RESULTS] = {0};
        for (int64_t size = 2; size <= 6 && !outcome.status; size += 4)
            outcome.status = host_run_network(execution, size, result);
        outcome.digest = host_digest(outcome.digest, result, sizeof result);
        dimc_execution_free(execution);
        dimc_program_free(program);
    }
    dimc_graph_free(graph);
    return outcome;
}

static dimc_graph *copy_graph(void *user, const dimc_graph *graph)
{
    return dimc_graph_new_rewritten(graph, NULL, user);
}

static Outcome transform(dimc_context *context, dimc_memory memory)
{
    (void)memory;
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_value x = host_input(graph, "x", "N", NULL), parts[2];
    dimc_apply_many(graph, "halves", &x, 1, NULL, 0, parts, 2);
    dimc_output(graph, "y", dimc_apply(graph, "mul", parts, 2, NULL, 0));
    const dimc_size *counterexample;
    uint64_t hash = dimc_prove(graph, dimc_pred_parse(graph, "N % 4 == 0"), &counterexample);
    dimc_gradient_options by_x = {.size = sizeof by_x, .wrt = (const char *[]){"x"}, .wrt_count = 1};
    dimc_graph *gradient = dimc_graph_new_gradient(graph, &by_x);
    dimc_graph *compiled = dimc_graph_new_compiled(
        gradient, &(dimc_pass_options){sizeof(dimc_pass_options), .passes = "simplify,copy,cse"});
    dimc_graph *fixed = dimc_graph_new_specialised(compiled, &(dimc_size){"N", 6}, 1);
    hash = digest_text(hash ^ dimc_graph_hash(fixed), dimc_print_graph(fixed, false));
    dimc_graph_free(fixed);
    dimc_graph_free(compiled);
    dimc_graph_free(gradient);
    dimc_graph_free(graph);
    return (Outcome){DIMC_OK, hash};
}

static Outcome describe(dimc_context *context, dimc_memory memory)
{
    (void)memory;
    dimc_graph *graph = host_load(context, host_network);
    DLTensor inputs[] = {{.ndim = -1}, {.ndim = -1}};
    dimc_graph_fit_inputs(graph, inputs, 2);
    uint64_t hash = digest_text(0, dimc_print_shapes(graph, DIMC_FORMAT_JSON, NULL));
    hash = digest_text(hash, dimc_print_shapes(graph, DIMC_FORMAT_TEXT, "p"));
    dimc_graph_free(graph);
    return (Outcome){DIMC_OK, hash};
}

static const char *const files[] = {"model.ir", "model.onnx", "weights.npy", "model.safetensors"};

static const char *path_of(char path[100], size_t file)
{
    snprintf(path, 100, "%s/%s", folder, files[file]);
    return path;
}

static Outcome save_and_load(dimc_context *context, dimc_memory memory)
{
    (void)memory;
    char path[100];
    dimc_graph *source = host_load(context, host_network), *graph = dimc_graph_new_compiled(source, NULL);
    uint64_t hash = 0;
    for (size_t file = 0; file < 2; file++) {
        dimc_graph_save(graph, path_of(path, file));
        dimc_graph *loaded = dimc_graph_new_from_file(context, path, NULL);
        hash ^= dimc_graph_hash(loaded) + file;
        dimc_graph_free(loaded);
    }
    DLTensor weights = host_tensor((float[]){1, 2, 3}, DIMC_F32, SHAPE(3));
    dimc_tensors_save(context, (const char *[]){path_of(path, 2)}, &weights, 1);
    dimc_tensors *read = dimc_tensors_new_from_file(context, path);
    if (read)
        hash = host_digest(hash, dimc_tensors_get(read, 0, NULL)->data, 3 * sizeof(float));
    dimc_tensors_free(read);
    dimc_graph_free(graph);
    dimc_graph_free(source);
    return (Outcome){DIMC_OK, hash};
}

/* A run that fails must leave the execution usable, so it is tried again. */
static Outcome run_at_two_sizes(dimc_program *program, dimc_memory memory)
{
    dimc_execution *execution = execution_with(program, memory, 1);
    Outcome outcome = {.status = execution ? DIMC_OK : DIMC_NO_MEMORY};
    for (int64_t size = 2; size <= 9 && !outcome.status; size += 7) {
        outcome.status = host_run_at(program, execution, size, &outcome.digest);
        if (outcome.status == DIMC_NO_MEMORY)
            ck_assert_int_eq(outcome.status = host_run_at(program, execution, size, &outcome.digest),
                             DIMC_OK);
    }
    dimc_execution_free(execution);
    dimc_program_free(program);
    return outcome;
}

static Outcome run_graph(dimc_graph *graph, const char *donated, dimc_memory memory)
{
    dimc_program_options options = {
        .size = sizeof options, .donated = &donated, .donated_count = donated != NULL};
    dimc_program *program = dimc_program_new(graph, &options);
    dimc_graph_free(graph);
    return run_at_two_sizes(program, memory);
}

static Outcome decode(dimc_context *context, dimc_memory memory)
{
    return run_graph(host_load(context, host_decoder), "cache", memory);
}

static Outcome multiply_integers(dimc_context *context, dimc_memory memory)
{
    return run_graph(dimc_graph_new_from_file(context, "tests/fuzz/seeds/integers.onnx", NULL), NULL, memory);
}

static Outcome grow_an_onnx_sequence(dimc_context *context, dimc_memory memory)
{
    return run_graph(dimc_graph_new_from_file(context, "tests/fuzz/seeds/map_and_optional.onnx", NULL), NULL,
                     memory);
}

static Outcome read_a_paddle_loop(dimc_context *context, dimc_memory memory)
{
    (void)memory;
    dimc_graph *graph =
        dimc_graph_new_from_file(context, "tests/data/paddle/list_grows_in_a_branch.json", NULL);
    Outcome outcome = {DIMC_OK, digest_text(0, dimc_print_shapes(graph, DIMC_FORMAT_JSON, NULL))};
    dimc_graph_free(graph);
    return outcome;
}

static Outcome derive_and_export_a_loop(dimc_context *context, dimc_memory memory)
{
    (void)memory;
    char path[100];
    dimc_graph *graph = dimc_graph_new_from_file(context, "tests/fuzz/seeds/scan.onnx", NULL);
    dimc_gradient_options by_x = {
        .size = sizeof by_x, .wrt = (const char *[]){"x"}, .wrt_count = 1, .of = "all"};
    dimc_graph *gradient = dimc_graph_new_gradient(graph, &by_x);
    dimc_graph_save(gradient, path_of(path, 1));
    Outcome outcome = {DIMC_OK, dimc_graph_hash(gradient)};
    dimc_graph_free(gradient);
    dimc_graph_free(graph);
    return outcome;
}

static Outcome free_cut_and_tidy(dimc_context *context, dimc_memory memory)
{
    char path[100];
    dimc_graph *frozen =
        host_load(context, "func @main(%x: f32[2, 6]) { %a = reshape(%x) {shape = [2, 3, 2]}\n"
                           "%b = relu(%a) %c = sum(%b) {axes = [1]} %y = neg(%c) return %y }");
    dimc_graph_save(frozen, path_of(path, 1));
    dimc_graph_free(frozen);
    dimc_load_options options = {.size = sizeof options,
                                 .dynamic = &(dimc_input_type){"x", "f32[N, 6]"},
                                 .dynamic_count = 1,
                                 .to = (const char *[]){"c"},
                                 .to_count = 1};
    dimc_tidy(context, path, path, &options);
    options = (dimc_load_options){
        .size = sizeof options, .from = (const char *[]){"a"}, .from_count = 1, .all_values = true};
    return run_graph(dimc_graph_new_from_file(context, path, &options), NULL, memory);
}

static Outcome diff(dimc_context *context, dimc_memory memory)
{
    (void)memory;
    DLTensor x = host_tensor((float[]){1, 2, 3, 4}, DIMC_F32, SHAPE(2, 2)), transposed = x;
    transposed.strides = (int64_t[]){1, 2};
    dimc_named_tensor a[] = {{"same", &x, "neg"}, {"other", &x, "abs"}},
                      b[] = {{"same", &x, NULL}, {"other", &transposed, NULL}};
    const char *report =
        dimc_print_diff(context, (dimc_tensor_list){"a", a, 2}, (dimc_tensor_list){"b", b, 2}, NULL, NULL);
    return (Outcome){DIMC_OK, digest_text(0, report)};
}

static const Scenario scenarios[] = {compile_and_run,
                                     transform,
                                     describe,
                                     save_and_load,
                                     decode,
                                     multiply_integers,
                                     grow_an_onnx_sequence,
                                     read_a_paddle_loop,
                                     derive_and_export_a_loop,
                                     free_cut_and_tidy,
                                     diff};

static dimc_context *extended_context(dimc_memory memory)
{
    dimc_context *context = context_with(memory);
    host_register_halves(context);
    dimc_register_pass(context, "copy", copy_graph, NULL);
    return context;
}

static Outcome play(Scenario scenario, dimc_context *context, dimc_memory memory)
{
    Outcome outcome = scenario(context, memory);
    if (dimc_context_status(context) != DIMC_OK)
        outcome.status = dimc_context_status(context);
    return outcome;
}

/* Returns false once the scenario ends before the allocation that is to fail. */
static bool fail_once(Scenario scenario, size_t failing, uint64_t want)
{
    Ledger ledger = {.failing = failing};
    dimc_memory memory = ledger_memory(&ledger);
    dimc_context *context = extended_context(memory);
    bool started = dimc_context_status(context) == DIMC_OK;
    Outcome outcome = play(scenario, context, memory);
    bool reached = ledger.calls >= failing;
    ck_assert_msg(outcome.status == DIMC_NO_MEMORY ? reached : !outcome.status && outcome.digest == want,
                  "allocation %zu: status %d, %s", failing, outcome.status, dimc_context_error(context));
    if (started && outcome.status) {
        dimc_context_clear(context);
        outcome = play(scenario, context, memory);
        ck_assert_msg(!outcome.status && outcome.digest == want, "allocation %zu spoils the context: %s",
                      failing, dimc_context_error(context));
    }
    dimc_context_free(context);
    ck_assert_msg(ledger.live_bytes == 0, "allocation %zu leaks", failing);
    return reached;
}

static void make_folder(void)
{
    ck_assert_ptr_nonnull(mkdtemp(folder));
}

static void remove_folder(void)
{
    char path[100];
    for (size_t file = 0; file < LENGTH(files); file++)
        unlink(path_of(path, file));
    ck_assert_msg(rmdir(folder) == 0, "a temporary file is left in %s", folder);
    memset(folder + strlen(folder) - 6, 'X', 6);
}

START_TEST(each_allocation_can_fail)
{
    dimc_context *context = extended_context((dimc_memory){0});
    Outcome want = play(scenarios[_i], context, (dimc_memory){0});
    ck_ok(context);
    ck_assert_int_eq(want.status, DIMC_OK);
    dimc_context_free(context);
    size_t failing = 1;
    while (fail_once(scenarios[_i], failing, want.digest))
        failing++;
    ck_assert_uint_gt(failing, 5);
}
END_TEST

START_TEST(repeated_work_takes_no_more_memory)
{
    Ledger ledger = {0};
    dimc_memory memory = ledger_memory(&ledger);
    dimc_context *context = extended_context(memory);
    size_t settled = 0;
    for (int round = 0; round < 20; round++) {
        ck_assert_int_eq(play(scenarios[_i], context, memory).status, DIMC_OK);
        settled = round == 1 ? ledger.live_bytes : settled;
    }
    ck_assert_uint_eq(ledger.live_bytes, settled);
    dimc_context_free(context);
}
END_TEST

START_TEST(steady_state_allocates_nothing)
{
    Ledger ledger = {0};
    dimc_context *context = context_with(ledger_memory(&ledger));
    dimc_program *program = dimc_program_new(host_load(context, host_network), NULL);
    dimc_execution *execution = execution_with(program, ledger_memory(&ledger), _i);
    float result[NETWORK_RESULTS];
    for (int run = 0; run < 2; run++) /* outputs alternate between two buffers */
        ck_assert_int_eq(host_run_network(execution, LARGEST_NETWORK_SIZE, result), DIMC_OK);
    size_t calls = ledger.calls;
    for (int run = 0; run < 4; run++)
        ck_assert_int_eq(host_run_network(execution, LARGEST_NETWORK_SIZE, result), DIMC_OK);
    ck_assert_uint_eq(ledger.calls, calls);
    dimc_execution_free(execution);
    dimc_context_free(context);
}
END_TEST

START_TEST(limits_are_kept)
{
    enum { LIMIT = 4 << 20 };
    dimc_context *context = context_with((dimc_memory){.limit = LIMIT});
    dimc_graph *graph =
        host_load(context, "func @main(%x: f32[N]) { %y = expand(%x) {shape = [N, N]} return %y }");
    dimc_execution *execution =
        execution_with(dimc_program_new(graph, NULL), (dimc_memory){.limit = LIMIT}, 1);
    ck_ok(context);
    static float data[LIMIT / sizeof(float)];
    DLTensor large = host_tensor(data, DIMC_F32, SHAPE(2000)), small = host_tensor(data, DIMC_F32, SHAPE(20));
    ck_assert_int_eq(dimc_execution_run(execution, &large, 1), DIMC_NO_MEMORY);
    ck_contains(dimc_execution_error(execution), "limit");
    ck_assert_int_eq(dimc_execution_run(execution, &small, 1), DIMC_OK);
    dimc_execution_free(execution);

    large.shape[0] = LENGTH(data);
    dimc_constant(graph, &large);
    ck_failed(context, DIMC_NO_MEMORY, "limit");
    dimc_context_free(context);
    ck_assert_ptr_null(context_with((dimc_memory){.limit = 100}));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_folder, remove_folder);
    tcase_add_loop_test(tests, each_allocation_can_fail, 0, LENGTH(scenarios));
    tcase_add_loop_test(tests, repeated_work_takes_no_more_memory, 0, LENGTH(scenarios));
    tcase_add_loop_test(tests, steady_state_allocates_nothing, 1, 3);
    tcase_add_test(tests, limits_are_kept);
}
