/* What a JIT pays for dimc: compiling a graph, testing guards, and binding new sizes.
 *     jit [DECODER.onnx]
 * The decoder takes token ids [N, S], then caches whose axis 2 is the length so far. */
#include <dimc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WIDTH = 256, HEADS = 4, BLOCKS = 4, SAMPLES = 201, MOST_INPUTS = 128, MOST_AXES = 4 };

/* Every step runs on this thread, and its processor time leaves out other processes. */
static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *what, double seconds[SAMPLES])
{
    qsort(seconds, SAMPLES, sizeof *seconds, ascending);
    printf("| %s | %.2f | %.2f |\n", what, seconds[0] * 1e6, seconds[SAMPLES / 2] * 1e6);
}

static void require(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void require_no_error(const dimc_context *context)
{
    require(dimc_context_status(context) == DIMC_OK, dimc_context_error(context));
}

typedef struct Network {
    dimc_graph *graph;
    dimc_dim batch, length;
    int weights;
} Network;

static dimc_value binary(const Network *network, const char *op, dimc_value a, dimc_value b)
{
    return dimc_apply(network->graph, op, (dimc_value[]){a, b}, 2, NULL, 0);
}

static dimc_value with_attr(const Network *network, const char *op, dimc_value x, dimc_attr attr)
{
    return dimc_apply(network->graph, op, &x, 1, &attr, 1);
}

/* The weights are inputs, as in a traced function. Without rows it is a vector. */
static dimc_value weight(Network *network, int64_t rows, int64_t columns)
{
    char name[16];
    snprintf(name, sizeof name, "w%d", network->weights++);
    dimc_dim dims[] = {dimc_dim_int(network->graph, rows), dimc_dim_int(network->graph, columns)};
    return dimc_input(network->graph, name, (dimc_type){DIMC_F32, rows ? 2 : 1, rows ? dims : dims + 1});
}

static dimc_value linear(Network *network, dimc_value x, int64_t from, int64_t to)
{
    dimc_value product = binary(network, "matmul", x, weight(network, from, to));
    return binary(network, "add", product, weight(network, 0, to));
}

static dimc_value norm(Network *network, dimc_value x)
{
    dimc_value scale = weight(network, 0, WIDTH), operands[] = {x, scale, weight(network, 0, WIDTH)};
    dimc_attr axis = dimc_attr_int("begin_norm_axis", 2);
    return dimc_apply(network->graph, "layer_norm", operands, 3, &axis, 1);
}

static dimc_value heads(Network *network, dimc_value x, const int64_t *perm)
{
    dimc_dim shape[] = {network->batch, network->length, dimc_dim_int(network->graph, HEADS),
                        dimc_dim_int(network->graph, WIDTH / HEADS)};
    dimc_value split =
        with_attr(network, "reshape", linear(network, x, WIDTH, WIDTH), dimc_attr_dims("shape", shape, 4));
    return with_attr(network, "transpose", split, dimc_attr_ints("perm", perm, 4));
}

static dimc_value block(Network *network, dimc_value x)
{
    static const int64_t by_head[] = {0, 2, 1, 3}, transposed[] = {0, 2, 3, 1};
    dimc_value normed = norm(network, x), q = heads(network, normed, by_head);
    dimc_value k = heads(network, normed, transposed), v = heads(network, normed, by_head);
    dimc_value scale = dimc_constant_filled(network->graph, (dimc_type){DIMC_F32, 0, NULL}, 0.125);
    dimc_value scores = binary(network, "mul", binary(network, "matmul", q, k), scale);
    dimc_value mixed =
        binary(network, "matmul", with_attr(network, "softmax", scores, dimc_attr_int("axis", -1)), v);
    mixed = with_attr(network, "transpose", mixed, dimc_attr_ints("perm", by_head, 4));
    mixed = with_attr(network, "reshape", mixed, dimc_attr_dims("shape", dimc_value_type(x).dims, 3));
    x = binary(network, "add", x, linear(network, mixed, WIDTH, WIDTH));
    dimc_value hidden = linear(network, norm(network, x), WIDTH, 4 * WIDTH);
    hidden = dimc_apply(network->graph, "gelu", &hidden, 1, NULL, 0);
    return binary(network, "add", x, linear(network, hidden, 4 * WIDTH, WIDTH));
}

/* Each sample has a new context, so nothing is cached from the one before. */
static void time_compiling(void)
{
    double contexts[SAMPLES], compilations[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        double start = seconds_now();
        dimc_context *context = dimc_context_new(NULL);
        contexts[sample] = seconds_now() - start;
        start = seconds_now();
        Network network = {.graph = dimc_graph_new(context, NULL)};
        network.batch = dimc_dim_symbol(network.graph, "B");
        network.length = dimc_dim_symbol(network.graph, "S");
        dimc_dim dims[] = {network.batch, network.length, dimc_dim_int(network.graph, WIDTH)};
        dimc_value x = dimc_input(network.graph, "x", (dimc_type){DIMC_F32, 3, dims});
        for (int i = 0; i < BLOCKS; i++)
            x = block(&network, x);
        dimc_output(network.graph, "y", x);
        dimc_program_new(network.graph, NULL);
        compilations[sample] = seconds_now() - start;
        require_no_error(context);
        dimc_context_free(context);
    }
    report("Make a context", contexts);
    report("Build, infer, decompose and plan four transformer blocks", compilations);
}

static void time_guard(dimc_context *context)
{
    enum { REPEATS = 1000 };
    static const char model[] = "func @main(%x: f32[N, 3, H, W], %mask: f32[N, 1, H, W])\n"
                                "    where H % 8 == 0, W % 8 == 0, H >= 8, W >= 8, N*H*W <= 16777216 {\n"
                                "  %y = mul(%x, %mask) return %y }";
    const dimc_program *program =
        dimc_program_new(dimc_graph_new_from_memory(context, model, sizeof model - 1, NULL), NULL);
    require_no_error(context);
    int64_t image[] = {2, 3, 0, 64}, mask[] = {2, 1, 0, 64};
    DLTensor inputs[] = {{NULL, {kDLCPU, 0}, 4, dimc_dtype_to_dlpack(DIMC_F32), image, NULL, 0},
                         {NULL, {kDLCPU, 0}, 4, dimc_dtype_to_dlpack(DIMC_F32), mask, NULL, 0}};
    double seconds[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        double start = seconds_now();
        for (int i = 1; i <= REPEATS; i++) {
            image[2] = mask[2] = 8 * i;
            require(dimc_program_accepts(program, inputs, 2), "the guard refuses an accepted size");
        }
        seconds[sample] = (seconds_now() - start) / REPEATS;
    }
    report("Test the guards of two inputs with three symbols and five constraints", seconds);
}

static void time_binding(dimc_context *context, const char *path)
{
    dimc_graph *graph = dimc_graph_new_from_file(context, path, NULL);
    DLTensor inputs[MOST_INPUTS];
    size_t count = 0;
    for (; count < MOST_INPUTS && dimc_graph_input(graph, count); count++)
        inputs[count] = (DLTensor){.ndim = -1};
    dimc_graph_fit_inputs(graph, inputs, count);
    dimc_execution *execution = dimc_execution_new(dimc_program_new(graph, NULL), NULL);
    require_no_error(context);

    double seconds[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (size_t i = 1; i < count; i++) {
            require(inputs[i].ndim == MOST_AXES, "the model is no cached decoder");
            inputs[i].shape[2]++;
        }
        double start = seconds_now();
        dimc_status status = dimc_execution_bind(execution, inputs, count);
        seconds[sample] = seconds_now() - start;
        require(status == DIMC_OK, dimc_execution_error(execution));
    }
    dimc_execution_free(execution);
    report("Bind the decoder's next token", seconds);
}

int main(int argc, char **argv)
{
    puts("| Step | Best, µs | Median, µs |\n|---|---|---|");
    time_compiling();
    dimc_context *context = dimc_context_new(NULL);
    time_guard(context);
    if (argc > 1)
        time_binding(context, argv[1]);
    dimc_context_free(context);
    return 0;
}
