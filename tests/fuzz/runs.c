/* Small runs of a fuzzed graph, with the reference engine as the fused one's oracle for success and shapes.
 */
#include "fuzz/harness.h"

#include <string.h>

enum { MOST_INPUTS = 8, MOST_RANK = 16, MOST_ELEMENTS = 2048, RUN_MEMORY_LIMIT = 2 << 20, ENGINES = 2 };

typedef struct Inputs {
    DLTensor tensors[MOST_INPUTS];
    int64_t shapes[MOST_INPUTS][MOST_RANK];
    size_t count;
} Inputs;

static double count_elements(const DLTensor *tensor, double for_zero)
{
    double count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
        count *= tensor->shape[axis] ? (double)tensor->shape[axis] : for_zero;
    return count;
}

/* Integers are mostly fit to be indices; floats are exact in every type. */
static void fill(dimc_context *context, DLTensor *tensor, size_t index)
{
    static const double floats[] = {0.5, 2, -1, 0, 1.25, -3, 0.75}, integers[] = {1, 0, 1, 1, 0, 2, -1};
    static double values[MOST_ELEMENTS];
    static int64_t storage[MOST_INPUTS][MOST_ELEMENTS];
    bool is_float = tensor->dtype.code == kDLFloat || tensor->dtype.code == kDLBfloat;
    int64_t count = (int64_t)count_elements(tensor, 0);
    for (size_t i = 0; i < (size_t)count; i++)
        values[i] = (is_float ? floats : integers)[(i + 3 * index) % (sizeof floats / sizeof *floats)];
    tensor->data = storage[index];
    DLTensor from = {values, {kDLCPU, 0}, 1, dimc_dtype_to_dlpack(DIMC_F64), &count, NULL, 0};
    dimc_tensor_convert(context, &from, tensor);
}

/* Each symbolic size s of the example becomes s * factor + shift. Returns whether the inputs stay small. */
static bool resize(dimc_graph *graph, const Inputs *example, int64_t factor, int64_t shift, Inputs *inputs)
{
    *inputs = *example;
    for (size_t i = 0; i < inputs->count; i++) {
        DLTensor *tensor = &inputs->tensors[i];
        const dimc_dim *dims = dimc_value_type(dimc_graph_input(graph, i)).dims;
        if (count_elements(tensor, 1) > MOST_ELEMENTS)
            return false;
        for (int axis = 0; axis < tensor->ndim; axis++)
            if (!dimc_dim_as_int(dims[axis], &inputs->shapes[i][axis]))
                inputs->shapes[i][axis] = tensor->shape[axis] * factor + shift;
        tensor->shape = inputs->shapes[i];
        if (count_elements(tensor, 1) > MOST_ELEMENTS)
            return false;
        fill(dimc_graph_context(graph), tensor, i);
    }
    return true;
}

/* Sizes that depend on data may differ with the rounding of floats, so the shapes are those of the bind. */
static void compare_shapes(dimc_execution *const *executions)
{
    const DLTensor *a, *b;
    for (size_t i = 0; (a = dimc_execution_output(executions[0], i)); i++) {
        b = dimc_execution_output(executions[1], i);
        if (!b || a->ndim != b->ndim || memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape) != 0)
            fuzz_fault("the engines give different shapes", "");
    }
}

static bool hit_a_limit(const dimc_execution *execution)
{
    return strstr(dimc_execution_error(execution), "limit") != NULL;
}

static void run_both(dimc_execution *const *executions, const Inputs *inputs)
{
    dimc_status fused = dimc_execution_bind(executions[0], inputs->tensors, inputs->count);
    dimc_status reference = dimc_execution_bind(executions[1], inputs->tensors, inputs->count);
    if (hit_a_limit(executions[0]) || hit_a_limit(executions[1]))
        return;
    if (fused != reference)
        fuzz_fault("only one engine accepts the sizes", dimc_execution_error(executions[fused == DIMC_OK]));
    compare_shapes(executions);
    for (int i = 0; i < ENGINES; i++)
        dimc_execution_run(executions[i], inputs->tensors, inputs->count);
}

/* The memory limit bounds the work of every op but a window, which may be mostly padding. */
static bool has_vast_window(dimc_graph *graph)
{
    size_t count;
    const dimc_node *nodes = dimc_graph_nodes(graph, &count);
    for (size_t i = 0; i < count; i++) {
        dimc_attr window = dimc_node_attr(nodes[i], "window");
        double taps = 1;
        for (size_t axis = 0; window.kind == DIMC_ATTR_INTS && axis < window.count; axis++)
            taps *= (double)window.as.integers[axis];
        if (taps > MOST_ELEMENTS)
            return true;
    }
    return false;
}

static bool fit_example(dimc_graph *graph, Inputs *example)
{
    for (example->count = 0; dimc_graph_input(graph, example->count); example->count++) {
        if (example->count == MOST_INPUTS)
            return false;
        example->tensors[example->count] = (DLTensor){.ndim = -1};
    }
    dimc_graph_fit_inputs(graph, example->tensors, example->count);
    return dimc_context_status(dimc_graph_context(graph)) == DIMC_OK;
}

bool fuzz_has_example(dimc_graph *graph)
{
    Inputs example;
    return fit_example(graph, &example);
}

static dimc_execution *new_execution(const dimc_graph *graph, dimc_engine engine)
{
    dimc_program_options planning = {.size = sizeof planning, .engine = engine, .skip_passes = true};
    dimc_execution_options running = {.size = sizeof running, .memory.limit = RUN_MEMORY_LIMIT, .threads = 1};
    return dimc_execution_new(dimc_program_new(graph, &planning), &running);
}

void fuzz_runs(dimc_graph *graph)
{
    static const int64_t changes[][2] = {{1, 0}, {3, 0}, {0, 0}, {2, 1}};
    Inputs example, inputs;
    if (has_vast_window(graph) || !fit_example(graph, &example))
        return;
    dimc_execution *executions[ENGINES] = {new_execution(graph, DIMC_ENGINE_FUSED),
                                           new_execution(graph, DIMC_ENGINE_REFERENCE)};
    bool is_dynamic = false;
    for (size_t i = 0; i < example.count; i++)
        for (int axis = 0; axis < example.tensors[i].ndim; axis++)
            is_dynamic |=
                !dimc_dim_as_int(dimc_value_type(dimc_graph_input(graph, i)).dims[axis], &(int64_t){0});
    size_t count = !executions[0] || !executions[1] ? 0 : is_dynamic ? sizeof changes / sizeof *changes : 1;
    for (size_t i = 0; i < count; i++)
        if (resize(graph, &example, changes[i][0], changes[i][1], &inputs))
            run_both(executions, &inputs);
    for (int i = 0; i < ENGINES; i++)
        dimc_execution_free(executions[i]);
}
