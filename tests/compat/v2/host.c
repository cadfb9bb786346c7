/* A host that calls each function that dimc.h gained with version 2, and the layouts that its binary relies
 * on. */
#include <dimc.h>
#include <stdio.h>
#include <string.h>

_Static_assert(DIMC_CANCELLED == 5 && DIMC_I4 == 13 && DIMC_U4 == 14 && DIMC_ATTR_FUNCTION == 9 &&
                   DIMC_FORMAT_SUMMARY == 6 && DIMC_FORMAT_COLOUR_SUMMARY == 7,
               "enumerators");

#if UINTPTR_MAX == UINT64_MAX
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #type)
#define FIXED(type, bytes) _Static_assert(sizeof(type) == (bytes), #type)
FIXED(dimc_error, 72);
FIXED(dimc_input_value, 24);
FIXED(dimc_weight, 16);
FIXED(dimc_named_tensor, 24);
FIXED(dimc_tensor_list, 24);
FIXED(dimc_difference, 32);
AT(dimc_kernel_call, stream, 48);
AT(dimc_load_options, all_values, 144);
AT(dimc_op_definition, kernel_takes_cuda_memory, 96);
AT(dimc_gradient_options, of_count, 48);
AT(dimc_program_options, donated_count, 48);
AT(dimc_pool_options, threads, 40);
AT(dimc_execution_options, should_stop, 104);
AT(dimc_execution_options, device_release, 120);
AT(dimc_diff_options, format, 24);
#endif

#define FLOATS(data, ...)                                                                                    \
    ((DLTensor){data,                                                                                        \
                {kDLCPU, 0},                                                                                 \
                sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                                          \
                {kDLFloat, 32, 1},                                                                           \
                .shape = (int64_t[]){__VA_ARGS__}})

static dimc_graph *parse(dimc_context *context, const char *text)
{
    return dimc_graph_new_from_memory(context, text, strlen(text), NULL);
}

/* Runs it once, and prints the floats of its first output. */
static void show_run(const char *label, const dimc_program *program, const DLTensor *inputs, size_t count)
{
    dimc_execution *execution = dimc_execution_new(program, NULL);
    printf("%s:", label);
    if (dimc_execution_run(execution, inputs, count) == DIMC_OK) {
        const DLTensor *y = dimc_execution_output(execution, 0);
        for (int64_t i = 0; i < y->shape[y->ndim - 1]; i++)
            printf(" %g", ((const float *)y->data)[i]);
    }
    printf("%s\n", dimc_execution_error(execution));
    dimc_execution_free(execution);
}

static void note_release(void *is_released)
{
    *(bool *)is_released = true;
}

/* y = call(w) * (k + 10), where the function doubles and w has 4 bits. */
static void build(dimc_context *context)
{
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_value k = dimc_constant_dim(graph, dimc_input_scalar(graph, "k"));
    dimc_value ten = dimc_constant_repeated(graph, (dimc_type){.dtype = DIMC_I64}, &(int64_t){10});
    dimc_dim sum = dimc_dim_of_value(graph, dimc_apply(graph, "add", (dimc_value[]){k, ten}, 2, NULL, 0));
    unsigned char levels = 0xF3; /* 3 and -1 */
    bool is_released = false;
    DLTensor packed = {&levels, {kDLCPU, 0}, 1, dimc_dtype_to_dlpack(DIMC_I4), .shape = &(int64_t){2}};
    dimc_value narrow = dimc_constant_borrowed(graph, &packed, note_release, &is_released);
    printf("has loop: %d, can add i4: %d\n", dimc_has_op(context, "loop"),
           dimc_can_apply(graph, "add", (dimc_value[]){narrow, narrow}, 2, NULL, 0) == DIMC_OK);

    dimc_attr to = dimc_attr_dtype("to", DIMC_F32);
    dimc_attr body =
        dimc_attr_function("body", parse(context, "func @f(%x: f32[N]) { %y = add(%x, %x) return %y }"));
    dimc_value wide = dimc_apply(graph, "cast", &narrow, 1, &to, 1), factor = dimc_constant_dim(graph, sum);
    dimc_value operands[] = {dimc_apply(graph, "call", &wide, 1, &body, 1),
                             dimc_apply(graph, "cast", &factor, 1, &to, 1)};
    dimc_output(graph, "y", dimc_apply(graph, "mul", operands, 2, NULL, 0));
    dimc_program *program = dimc_program_new(graph, NULL);
    int64_t shape[3];
    DLTensor scalar = dimc_scalar_tensor(-7, shape);
    show_run("built", program, &scalar, 1);
    dimc_program_free(program);
    dimc_graph_free(graph);
    printf("released: %d\n", is_released);
}

static void same_type(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user, (void)node;
    dimc_give_type(graph, dimc_value_type(operands[0]));
}

static const char *reverse(void *user, const dimc_kernel_call *call)
{
    (void)user;
    int64_t count = call->operands[0].shape[0];
    for (int64_t i = 0; i < count; i++)
        ((float *)call->results[0].data)[i] = ((const float *)call->operands[0].data)[count - 1 - i];
    return NULL;
}

static void describe(dimc_context *context, const dimc_program *program)
{
    const char *input = "", *output = "";
    dimc_type type = {0};
    dimc_program_input(program, 0, &input, NULL);
    dimc_program_output(program, 0, &output, &type);
    printf("%s to %s of rank %zu on %s\n", input, output, type.rank, dimc_program_device(program));
    void *block = dimc_device_block_new(program, 16);
    printf("plan: %d, weights: %d, late: %d, slow: %d, block: %d\n", *dimc_print_plan(program) != 0,
           dimc_program_weight_bytes(program) > 0, dimc_program_checks_late(program),
           dimc_program_kernel_fallback(program, 0) != NULL, block != NULL);
    dimc_device_block_free(program, block);
    printf("first device: %.3s\n", dimc_print_devices(context));
}

static void use_weights_and_a_kernel(dimc_context *context)
{
    dimc_op_definition op = {sizeof op, "host_reverse", "x", .shape = same_type, .kernel = reverse};
    dimc_register_op(context, &op);
    dimc_graph *graph = parse(context, "func @main(%x: f32[3], %w: f32[3]) {\n"
                                       "  %p = mul(%x, %w)  %y = host_reverse(%p)  return %y }");
    float x[] = {1, 2, 3}, w[] = {1, 10, 100};
    dimc_program_options options = {sizeof options, .device = "cpu",
                                    .weights = &(dimc_weight){"w", &FLOATS(w, 3)}, .weight_count = 1};
    dimc_program *program = dimc_program_new(graph, &options);
    dimc_program *squares = dimc_program_new_rebound(program, &(dimc_weight){"w", &FLOATS(x, 3)}, 1);
    describe(context, program);
    show_run("weights", program, &FLOATS(x, 3), 1);
    show_run("rebound", squares, &FLOATS(x, 3), 1);
    dimc_program_require_accepted(program, &FLOATS(x, 2), 1);
    printf("refused: %d\n", dimc_context_error_parts(context).status == DIMC_INVALID);
    dimc_context_clear(context);
    dimc_program_free(squares);
    dimc_program_free(program);
}

static bool is_set(void *flag)
{
    return *(bool *)flag;
}

static void append(dimc_context *context)
{
    dimc_graph *graph = parse(context, "func @main(%past: f32[P], %new: f32[1]) {\n"
                                       "  %all = concat(%past, %new) {axis = 0}\n"
                                       "  %noise = random_uniform() {shape = [1]}  return %all, %noise }");
    dimc_program_options planning = {sizeof planning, .donated = (const char *[]){"past"},
                                     .donated_count = 1};
    dimc_program *program = dimc_program_new(graph, &planning);
    dimc_pool *pool = dimc_pool_new(&(dimc_pool_options){sizeof(dimc_pool_options), .threads = 2});
    bool stop = false;
    dimc_execution_options running = {sizeof running,  .user = &stop, .seed = 4,
                                      .timeout = 1000, .pool = pool,  .should_stop = is_set};
    dimc_execution *execution = dimc_execution_new(program, &running);

    float cache[] = {1, 2, 0}, row = 3, noise[] = {-1, -2};
    DLTensor inputs[] = {FLOATS(cache, 2), FLOATS(&row, 1)}, outputs[] = {FLOATS(cache, 3), {.ndim = -1}};
    for (int i = 0; i < 2; i++) {
        dimc_execution_run_into(execution, inputs, 2, outputs, 2);
        dimc_execution_wait(execution);
        dimc_execution_copy_output(execution, 1, &FLOATS(&noise[i], 1));
        dimc_execution_set_seed(execution, 4);
    }
    dimc_size size = {"", 0};
    dimc_execution_size(execution, 0, &size);
    printf("in place: %d, %s = %d, last: %g, same noise: %d\n", dimc_program_donation(program, 0, NULL),
           size.symbol, (int)size.size, cache[2], noise[0] == noise[1]);

    dimc_execution_trim(execution);
    dimc_execution_cancel(execution);
    dimc_execution_run(execution, inputs, 2);
    printf("cancelled: %d", dimc_execution_error_parts(execution).status == DIMC_CANCELLED);
    stop = true;
    printf(", stopped: %d\n", dimc_execution_run(execution, inputs, 2) == DIMC_CANCELLED);
    dimc_execution_free(execution);
    dimc_pool_free(pool);
}

/* frozen.onnx sums the square roots of two pairs. */
static void load(dimc_context *context, const char *tidy_path)
{
    dimc_load_options freeing = {sizeof freeing, .dynamic = &(dimc_input_type){"x", "f32[N, 4]"},
                                 .dynamic_count = 1};
    printf("notes: %d\n",
           dimc_graph_note(dimc_graph_new_from_file(context, "frozen.onnx", &freeing), 0) != NULL);
    dimc_tidy(context, "frozen.onnx", tidy_path, &freeing);

    dimc_load_options fixing = {sizeof fixing, .values = &(dimc_input_value){"x", .text = "[[1, 4, 9, 16]]"},
                                .value_count = 1, .map_files = true};
    show_run("tidy", dimc_program_new(dimc_graph_new_from_file(context, tidy_path, &fixing), NULL), NULL, 0);
    dimc_context_require_unchanged_files(context);

    dimc_load_options cutting = {sizeof cutting, .from = (const char *[]){"same"}, .from_count = 1};
    dimc_graph *cut = dimc_graph_new_from_file(context, "frozen.onnx", &cutting);
    dimc_graph_expose_values(cut);
    dimc_gradient_options both = {sizeof both, (const char *[]){"same"}, 1,
                                  .of_many = (const char *[]){"y", "root"}, .of_count = 2};
    const dimc_graph *gradient = dimc_graph_new_gradient(cut, &both);
    fputs("gradient of:", stdout);
    for (size_t i = 0; dimc_graph_input(gradient, i); i++)
        printf(" %s", dimc_value_name(dimc_graph_input(gradient, i)));
    putchar('\n');
}

static void compare(dimc_context *context)
{
    float a[] = {1, 2}, b[] = {1.25F, 3};
    dimc_named_tensor left[] = {{"near", &FLOATS(a, 1), NULL}, {"far", &FLOATS(a, 2), NULL}};
    dimc_named_tensor right[] = {{"far", &FLOATS(b, 2), NULL}, {"near", &FLOATS(b, 1), NULL}};
    dimc_difference found = {.first = ""};
    dimc_print_diff(context, (dimc_tensor_list){"a", left, 2}, (dimc_tensor_list){"b", right, 2},
                    &(dimc_diff_options){sizeof(dimc_diff_options), .atol = &(double){0.5}}, &found);
    printf("%zu of %zu depart, first %s\n", found.departing, found.compared, found.first);
}

/* host TIDY.onnx, which it writes */
int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    dimc_context *context = dimc_context_new(NULL);
    build(context);
    use_weights_and_a_kernel(context);
    append(context);
    compare(context);
    load(context, argv[1]);
    fputs(dimc_context_error(context), stderr);
    dimc_context_free(context);
    return 0;
}
