#include "fuzz/runs.h"

#include "fuzz/error_bounds.h"
#include "fuzz/error_rules.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_INPUTS = 8, MOST_RANK = 16, MOST_ELEMENTS = 2048, RUN_MEMORY_LIMIT = 2 << 20, MOST_STEPS = 5000 };

/* Each symbolic size s of the example becomes s * factor + shift. Positive floats keep roots, logarithms and
 * quotients finite, so that they are compared. */
typedef struct Variation {
    int64_t factor, shift;
    bool is_positive;
} Variation;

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
static void fill(dimc_context *context, DLTensor *tensor, size_t index, bool is_positive)
{
    static const double floats[] = {0.5, 2, -1, 0, 1.25, -3, 0.75}, integers[] = {1, 0, 1, 1, 0, 2, -1};
    static double values[MOST_ELEMENTS];
    static int64_t storage[MOST_INPUTS][MOST_ELEMENTS];
    int64_t count = (int64_t)count_elements(tensor, 0);
    for (size_t i = 0; i < (size_t)count; i++) {
        size_t at = (i + 3 * index) % (sizeof floats / sizeof *floats);
        values[i] = !holds_floats(tensor) ? integers[at] : is_positive ? fabs(floats[at]) + 0.25 : floats[at];
    }
    tensor->data = storage[index];
    DLTensor from = {values, {kDLCPU, 0}, 1, dimc_dtype_to_dlpack(DIMC_F64), &count, NULL, 0};
    dimc_tensor_convert(context, &from, tensor);
}

/* Returns whether the inputs stay small. */
static bool vary(dimc_graph *graph, const Inputs *example, Variation variation, Inputs *inputs)
{
    *inputs = *example;
    for (size_t i = 0; i < inputs->count; i++) {
        DLTensor *tensor = &inputs->tensors[i];
        const dimc_dim *dims = dimc_value_type(dimc_graph_input(graph, i)).dims;
        if (count_elements(tensor, 1) > MOST_ELEMENTS)
            return false;
        for (int axis = 0; axis < tensor->ndim; axis++)
            if (!dimc_dim_as_int(dims[axis], &inputs->shapes[i][axis]))
                inputs->shapes[i][axis] = tensor->shape[axis] * variation.factor + variation.shift;
        tensor->shape = inputs->shapes[i];
        tensor->strides = NULL;
        if (count_elements(tensor, 1) > MOST_ELEMENTS)
            return false;
        fill(dimc_graph_context(graph), tensor, i, variation.is_positive);
    }
    return true;
}

typedef struct Engines {
    dimc_execution *fused, *reference;
    ErrorBounds *bounds;
    int steps; /* kernels and trips since the last `start_over` */
    Comparison result;
} Engines;

/* Ends a loop whose condition stays true. A timeout would make the result depend on the machine. */
static bool has_run_long(void *engines)
{
    return ++((Engines *)engines)->steps > MOST_STEPS;
}

static dimc_execution *start_over(Engines *engines, dimc_execution *execution)
{
    engines->steps = 0;
    dimc_execution_set_seed(execution, 0);
    return execution;
}

#define NOTE_DIFFERENCE(engines, ...)                                                                        \
    snprintf((engines)->result.difference, sizeof((engines)->result.difference), __VA_ARGS__)

static bool hit_a_limit(const dimc_execution *execution, dimc_status status)
{
    return status == DIMC_NO_MEMORY || status == DIMC_CANCELLED ||
           strstr(dimc_execution_error(execution), "limit") != NULL;
}

/* Binds or runs on both engines, and returns whether both succeed. They need different amounts of memory, so
 * a limit may stop just one. */
static bool both_succeed(Engines *engines, dimc_status (*action)(dimc_execution *, const DLTensor *, size_t),
                         const Inputs *inputs, bool may_differ)
{
    dimc_status fused = action(start_over(engines, engines->fused), inputs->tensors, inputs->count);
    dimc_status reference = action(start_over(engines, engines->reference), inputs->tensors, inputs->count);
    may_differ |= hit_a_limit(engines->fused, fused) || hit_a_limit(engines->reference, reference);
    if (fused != reference && !may_differ)
        NOTE_DIFFERENCE(engines, "the status is %d, not %d: %.400s", fused, reference,
                        dimc_execution_error(fused == DIMC_OK ? engines->reference : engines->fused));
    return fused == DIMC_OK && reference == DIMC_OK;
}

static bool same_type(const DLTensor *a, const DLTensor *b)
{
    return a->dtype.code == b->dtype.code && a->dtype.bits == b->dtype.bits && a->ndim == b->ndim &&
           (!a->ndim || memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape) == 0);
}

static bool types_agree(Engines *engines)
{
    const DLTensor *wanted;
    for (size_t i = 0; (wanted = dimc_execution_output(engines->reference, i)); i++) {
        const DLTensor *got = dimc_execution_output(engines->fused, i);
        if (!got || !same_type(got, wanted)) {
            NOTE_DIFFERENCE(engines, "output %zu has another shape or element type", i);
            return false;
        }
    }
    return true;
}

/* All NaNs are alike, and so are both zeros, and all the bytes that mean true. */
static bool element_agrees(const DLTensor *got, const DLTensor *wanted, size_t at, double bound)
{
    if (holds_floats(wanted)) {
        double a = float_element(got, at), b = float_element(wanted, at);
        return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= bound;
    }
    size_t bits = wanted->dtype.bits, size = bits / 8;
    const uint8_t *a = (const uint8_t *)got->data + got->byte_offset + at * bits / 8;
    const uint8_t *b = (const uint8_t *)wanted->data + wanted->byte_offset + at * bits / 8;
    if (bits == 4)
        return ((*a ^ *b) & (at % 2 ? 0xF0 : 0x0F)) == 0;
    return wanted->dtype.code == dimc_dtype_to_dlpack(DIMC_BOOL).code ? !*a == !*b : memcmp(a, b, size) == 0;
}

static bool values_agree(Engines *engines, size_t output)
{
    const DLTensor *got = dimc_execution_output(engines->fused, output);
    const DLTensor *wanted = dimc_execution_output(engines->reference, output);
    double bound = error_bound(engines->bounds, output);
    size_t count = isinf(bound) ? 0 : count_of(wanted), at = 0;
    while (at < count && element_agrees(got, wanted, at, bound))
        at++;
    engines->result.elements_checked += at;
    if (at < count && holds_floats(wanted))
        NOTE_DIFFERENCE(engines, "element %zu of output %zu is %.9g, not within %.3g of %.9g", at, output,
                        float_element(got, at), bound, float_element(wanted, at));
    else if (at < count)
        NOTE_DIFFERENCE(engines, "element %zu of output %zu differs", at, output);
    return at == count;
}

static void compare_run(Engines *engines, const Inputs *inputs)
{
    if (!both_succeed(engines, dimc_execution_bind, inputs, false) || !types_agree(engines))
        return;
    if (!both_succeed(engines, dimc_execution_run, inputs, rounding_may_change_status(engines->bounds)) ||
        rounding_may_change_sizes(engines->bounds) || !types_agree(engines))
        return;
    engines->steps = -MOST_STEPS; /* a body runs in its place, and again alone */
    if (!error_bounds_run(engines->bounds, inputs->tensors, inputs->count))
        return;
    for (size_t i = 0; dimc_execution_output(engines->reference, i); i++)
        if (!values_agree(engines, i))
            return;
}

/* The memory limit bounds the work of every op but a window, which may be mostly padding. */
static bool has_vast_window(const dimc_graph *graph)
{
    size_t count;
    const dimc_node *nodes = dimc_graph_nodes((dimc_graph *)graph, &count);
    for (size_t i = 0; i < count; i++) {
        dimc_attr attr;
        for (size_t k = 0; (attr = dimc_node_attr_at(nodes[i], k)).name; k++)
            if (attr.kind == DIMC_ATTR_FUNCTION && has_vast_window(attr.as.function))
                return true;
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

bool has_example_size(dimc_graph *graph)
{
    Inputs example;
    return fit_example(graph, &example);
}

static bool has_symbolic_input(const dimc_graph *graph)
{
    for (size_t i = 0; dimc_graph_input(graph, i); i++) {
        dimc_type type = dimc_value_type(dimc_graph_input(graph, i));
        for (size_t axis = 0; axis < type.rank; axis++)
            if (!dimc_dim_as_int(type.dims[axis], &(int64_t){0}))
                return true;
    }
    return false;
}

static dimc_execution *new_execution(const dimc_graph *graph, dimc_engine engine,
                                     const dimc_execution_options *running)
{
    dimc_program_options planning = {.size = sizeof planning, .engine = engine, .skip_passes = true};
    return dimc_execution_new(dimc_program_new(graph, &planning), running);
}

Comparison compare_engines(dimc_graph *graph, const dimc_graph *subject)
{
    /* Without symbols, only the first two differ. */
    static const Variation variations[] = {{1, 0, false}, {3, 0, true}, {0, 0, false}, {2, 1, false}};
    size_t count = has_symbolic_input(graph) ? sizeof variations / sizeof *variations : 2;
    Inputs example, inputs;
    Engines engines = {.bounds = NULL};
    if (has_vast_window(graph) || !fit_example(graph, &example))
        return engines.result;
    dimc_execution_options running = {.size = sizeof running,
                                      .memory.limit = RUN_MEMORY_LIMIT,
                                      .threads = 1,
                                      .should_stop = has_run_long,
                                      .user = &engines};
    engines.fused = new_execution(subject, DIMC_ENGINE_FUSED, &running);
    engines.reference = new_execution(graph, DIMC_ENGINE_REFERENCE, &running);
    engines.bounds = engines.fused && engines.reference ? error_bounds_new(graph, &running) : NULL;
    for (size_t i = 0; engines.bounds && i < count && !*engines.result.difference; i++)
        if (vary(graph, &example, variations[i], &inputs))
            compare_run(&engines, &inputs);
    error_bounds_free(engines.bounds);
    dimc_execution_free(engines.reference);
    dimc_execution_free(engines.fused);
    return engines.result;
}
