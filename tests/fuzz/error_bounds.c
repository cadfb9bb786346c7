#include "fuzz/error_bounds.h"

#include "fuzz/error_rules.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Past these, the results of a branch or a loop have no bound. */
enum { MOST_ARGUMENTS = 32, MOST_BODY_RUNS = 200 };

/* What an `if` or a `loop` has beside its operands. */
typedef struct Control {
    ErrorBounds *bodies[2]; /* then and else, or a loop's body alone; none for any other node */
    size_t carried;
    bool is_loop, is_conditional;
    dimc_value trips; /* NULL for a loop without a limit */
} Control;

struct ErrorBounds {
    ErrorBounds *entry; /* of the outermost graph */
    dimc_graph *graph;  /* with one more output for each value, after the first `output_count` */
    size_t output_count, exposed_count, id_count;
    const dimc_node *nodes;
    size_t node_count;
    dimc_program *program;
    dimc_execution *execution;
    Control *controls;   /* one for each node */
    Estimate *estimates; /* by the id of a value */
    /* These are the entry's, for all bodies too. */
    bool may_change_sizes, may_change_status, has_changed;
    int body_runs;
};

static Estimate *estimate_of(const ErrorBounds *bounds, dimc_value value)
{
    return &bounds->estimates[dimc_value_id(value)];
}

static Estimate *parameter(const ErrorBounds *bounds, size_t index)
{
    return estimate_of(bounds, dimc_graph_input(bounds->graph, index));
}

static Estimate *output(const ErrorBounds *bounds, size_t index)
{
    return estimate_of(bounds, dimc_graph_output(bounds->graph, index, NULL));
}

static bool is_op(dimc_node node, const char *op)
{
    return strcmp(dimc_node_op(node), op) == 0;
}

/* Before any run: which values are exact. All start so, and lose it until nothing changes, since a loop
 * carries an error back to its parameters. */

static void note_exactness(ErrorBounds *bounds);

static void stays_exact_if(ErrorBounds *bounds, Estimate *estimate, bool condition)
{
    bounds->entry->has_changed |= estimate->is_exact && !condition;
    estimate->is_exact &= condition;
}

/* Returns whether both engines take the same way through the node. */
static bool note_control(ErrorBounds *bounds, dimc_node node, const Control *control)
{
    size_t count, result_count;
    const dimc_value *operands = dimc_node_operands(node, &count);
    const dimc_value *results = dimc_node_results(node, &result_count);
    bool is_decided = control->is_loop
                          ? !control->is_conditional || parameter(control->bodies[0], 1)->is_exact
                          : estimate_of(bounds, operands[0])->is_exact;
    for (size_t side = 0; side < 2 && control->bodies[side]; side++) {
        ErrorBounds *body = control->bodies[side];
        for (size_t i = !control->is_loop; i < count; i++)
            stays_exact_if(bounds, parameter(body, control->is_loop ? i + 1 : i - 1),
                           estimate_of(bounds, operands[i])->is_exact);
        note_exactness(body);
        for (size_t i = 0; i < result_count; i++) {
            Estimate *result = output(body, i);
            if (i < control->carried) {
                stays_exact_if(bounds, parameter(body, i + 1), result->is_exact);
                result = parameter(body, i + 1);
            }
            stays_exact_if(bounds, estimate_of(bounds, results[i]), is_decided && result->is_exact);
        }
    }
    bounds->entry->may_change_status |= !is_decided;
    return is_decided;
}

/* Returns whether its results are exact. A body that runs alone draws other random numbers than in its place.
 */
static bool note_op(ErrorBounds *bounds, dimc_node node)
{
    size_t count, result_count;
    const dimc_value *operands = dimc_node_operands(node, &count);
    const dimc_value *results = dimc_node_results(node, &result_count);
    bool is_exact = !adds_error(node) && !(is_op(node, "random_key") && bounds != bounds->entry);
    for (size_t i = 0; i < count; i++)
        is_exact &= !operands[i] || estimate_of(bounds, operands[i])->is_exact;
    for (size_t i = 0; i < result_count; i++)
        stays_exact_if(bounds, estimate_of(bounds, results[i]), is_exact);
    bool takes_index = strstr(dimc_node_op(node), "gather") || strstr(dimc_node_op(node), "scatter");
    bounds->entry->may_change_status |= takes_index && !estimate_of(bounds, operands[1])->is_exact;
    return is_exact;
}

static void note_exactness(ErrorBounds *bounds)
{
    for (size_t i = 0, symbol_count; i < bounds->node_count; i++) {
        const Control *control = &bounds->controls[i];
        dimc_node node = bounds->nodes[i];
        bool sizes_are_exact =
            control->bodies[0] ? note_control(bounds, node, control) : note_op(bounds, node);
        dimc_node_symbols(node, &symbol_count);
        bounds->entry->may_change_sizes |= symbol_count && !sizes_are_exact;
    }
}

/* During a run: the errors. A body runs as a program of its own, once for each trip. */

typedef struct Arguments {
    DLTensor tensors[MOST_ARGUMENTS];
    double errors[MOST_ARGUMENTS];
    size_t count;
} Arguments;

static bool walk(ErrorBounds *bounds, const DLTensor *inputs, const double *errors, size_t count);

static void pass(Arguments *arguments, size_t index, const Estimate *value)
{
    arguments->tensors[index] = *value->tensor;
    arguments->errors[index] = value->error;
}

static bool run_body(ErrorBounds *body, const Arguments *arguments)
{
    return body->entry->body_runs++ < MOST_BODY_RUNS &&
           walk(body, arguments->tensors, arguments->errors, arguments->count);
}

static bool is_true(const DLTensor *condition)
{
    const char *data = condition->data;
    return data && data[condition->byte_offset] != 0;
}

/* This and the next leave a bound in each of the results, or return false. */
static bool follow_branch(ErrorBounds *bounds, dimc_node node, const Control *control)
{
    size_t count, result_count;
    const dimc_value *operands = dimc_node_operands(node, &count);
    const dimc_value *results = dimc_node_results(node, &result_count);
    const Estimate *condition = estimate_of(bounds, operands[0]);
    ErrorBounds *branch = control->bodies[!is_true(condition->tensor)];
    Arguments arguments = {.count = count - 1};
    for (size_t i = 1; i < count; i++)
        pass(&arguments, i - 1, estimate_of(bounds, operands[i]));
    if (condition->error != 0 || !run_body(branch, &arguments))
        return false;
    for (size_t i = 0; i < result_count; i++)
        estimate_of(bounds, results[i])->error = output(branch, i)->error;
    return true;
}

static bool follow_loop(ErrorBounds *bounds, dimc_node node, const Control *control)
{
    size_t count, result_count;
    const dimc_value *operands = dimc_node_operands(node, &count);
    const dimc_value *results = dimc_node_results(node, &result_count);
    int64_t trip[2] = {0, 0}, limit = INT64_MAX;
    if (control->trips)
        memcpy(&limit, estimate_of(bounds, control->trips)->tensor->data, sizeof limit);
    Arguments arguments = {{{NULL, {kDLCPU, 0}, 2, dimc_dtype_to_dlpack(DIMC_BOOL), trip, NULL, 0}},
                           .count = count + 1};
    for (size_t i = 0; i < count; i++)
        pass(&arguments, i + 1, estimate_of(bounds, operands[i]));
    for (; trip[0] < limit; trip[0]++) {
        if (control->is_conditional && arguments.errors[1] != 0)
            return false;
        if (control->is_conditional && !is_true(&arguments.tensors[1]))
            break;
        if (!run_body(control->bodies[0], &arguments))
            return false;
        for (size_t i = 0; i < result_count; i++) {
            Estimate *all = estimate_of(bounds, results[i]), *part = output(control->bodies[0], i);
            all->error = fmax(all->error, part->error);
            if (i < control->carried)
                pass(&arguments, i + 1, part);
        }
    }
    for (size_t i = 0; i < control->carried; i++)
        estimate_of(bounds, results[i])->error = arguments.errors[i + 1];
    return true;
}

static void find_errors(ErrorBounds *bounds, dimc_node node, const Control *control)
{
    size_t count, result_count;
    const dimc_value *results = dimc_node_results(node, &result_count);
    dimc_node_operands(node, &count);
    if (control->bodies[0] && count < MOST_ARGUMENTS &&
        (control->is_loop ? follow_loop : follow_branch)(bounds, node, control))
        return;
    for (size_t i = 0; i < result_count; i++) {
        Estimate *result = estimate_of(bounds, results[i]);
        if (!result->is_exact)
            result->error = control->bodies[0] ? INFINITY : error_of(results[i], bounds->estimates);
    }
}

static bool walk(ErrorBounds *bounds, const DLTensor *inputs, const double *errors, size_t count)
{
    dimc_execution_set_seed(bounds->execution, 0);
    if (dimc_execution_run(bounds->execution, inputs, count) != DIMC_OK)
        return false;
    for (size_t i = bounds->output_count; i < bounds->output_count + bounds->exposed_count; i++)
        measure(output(bounds, i), dimc_execution_output(bounds->execution, i));
    for (size_t i = 0; errors && i < count; i++)
        parameter(bounds, i)->error = errors[i];
    for (size_t i = count; i < bounds->node_count; i++)
        find_errors(bounds, bounds->nodes[i], &bounds->controls[i]);
    return true;
}

/* Making the programs. */

static ErrorBounds *new_bounds(ErrorBounds *entry, const dimc_graph *graph,
                               const dimc_execution_options *options);

static dimc_value expose(ErrorBounds *bounds, dimc_value value)
{
    char name[64];
    snprintf(name, sizeof name, "value %zu of the error bounds", bounds->exposed_count++);
    dimc_output(bounds->graph, name, value);
    if (dimc_value_id(value) >= bounds->id_count)
        bounds->id_count = dimc_value_id(value) + 1;
    return value;
}

static bool add_body(ErrorBounds *bounds, ErrorBounds **body, dimc_attr function,
                     const dimc_execution_options *options)
{
    *body = new_bounds(bounds->entry, function.as.function, options);
    return *body != NULL;
}

static bool prepare_node(ErrorBounds *bounds, dimc_node node, Control *control,
                         const dimc_execution_options *options)
{
    size_t count;
    const dimc_value *results = dimc_node_results(node, &count);
    for (size_t i = 0; i < count; i++)
        expose(bounds, results[i]);
    if (is_op(node, "if"))
        return add_body(bounds, &control->bodies[0], dimc_node_attr(node, "then"), options) &&
               add_body(bounds, &control->bodies[1], dimc_node_attr(node, "else"), options);
    if (!is_op(node, "loop"))
        return true;
    control->is_loop = true;
    control->carried = (size_t)dimc_node_attr(node, "carried").as.integer;
    control->is_conditional = dimc_node_attr(node, "conditional").as.flag;
    dimc_attr trips = dimc_node_attr(node, "trips");
    if (trips.name) {
        dimc_dim limit =
            trips.kind == DIMC_ATTR_DIM ? trips.as.dim : dimc_dim_int(bounds->graph, trips.as.integer);
        control->trips = expose(bounds, dimc_constant_dim(bounds->graph, limit));
    }
    return add_body(bounds, &control->bodies[0], dimc_node_attr(node, "body"), options);
}

static void copy_node(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user, (void)graph, (void)node, (void)operands;
}

static bool prepare(ErrorBounds *bounds, const dimc_graph *graph, const dimc_execution_options *options)
{
    bounds->graph = dimc_graph_new_rewritten(graph, copy_node, NULL);
    while (dimc_graph_output(bounds->graph, bounds->output_count, NULL))
        bounds->output_count++;
    bounds->nodes = dimc_graph_nodes(bounds->graph, &bounds->node_count);
    bounds->controls = calloc(bounds->node_count + 1, sizeof *bounds->controls);
    for (size_t i = 0; i < bounds->node_count; i++)
        if (!bounds->controls || !prepare_node(bounds, bounds->nodes[i], &bounds->controls[i], options))
            return false;
    bounds->estimates = calloc(bounds->id_count + 1, sizeof *bounds->estimates);
    for (size_t i = 0; bounds->estimates && i < bounds->id_count; i++)
        bounds->estimates[i].is_exact = true;
    dimc_program_options planning = {
        .size = sizeof planning, .engine = DIMC_ENGINE_REFERENCE, .skip_passes = true};
    bounds->program = dimc_program_new(bounds->graph, &planning);
    bounds->execution = dimc_execution_new(bounds->program, options);
    return bounds->estimates && bounds->execution;
}

static ErrorBounds *new_bounds(ErrorBounds *entry, const dimc_graph *graph,
                               const dimc_execution_options *options)
{
    ErrorBounds *bounds = calloc(1, sizeof *bounds);
    if (!bounds)
        return NULL;
    bounds->entry = entry ? entry : bounds;
    if (prepare(bounds, graph, options))
        return bounds;
    error_bounds_free(bounds);
    return NULL;
}

ErrorBounds *error_bounds_new(const dimc_graph *graph, const dimc_execution_options *options)
{
    ErrorBounds *bounds = new_bounds(NULL, graph, options);
    if (!bounds)
        return NULL;
    do {
        bounds->has_changed = false;
        note_exactness(bounds);
    } while (bounds->has_changed);
    return bounds;
}

void error_bounds_free(ErrorBounds *bounds)
{
    if (!bounds)
        return;
    for (size_t i = 0; bounds->controls && i < bounds->node_count; i++) {
        error_bounds_free(bounds->controls[i].bodies[0]);
        error_bounds_free(bounds->controls[i].bodies[1]);
    }
    dimc_execution_free(bounds->execution);
    dimc_program_free(bounds->program);
    dimc_graph_free(bounds->graph);
    free(bounds->controls);
    free(bounds->estimates);
    free(bounds);
}

bool rounding_may_change_sizes(const ErrorBounds *bounds)
{
    return bounds->may_change_sizes;
}

bool rounding_may_change_status(const ErrorBounds *bounds)
{
    return bounds->may_change_sizes || bounds->may_change_status;
}

bool error_bounds_run(ErrorBounds *bounds, const DLTensor *inputs, size_t count)
{
    bounds->body_runs = 0;
    return walk(bounds, inputs, NULL, count);
}

double error_bound(const ErrorBounds *bounds, size_t index)
{
    if (index < bounds->output_count)
        return output(bounds, index)->error;
    return estimate_of(bounds, dimc_graph_update(bounds->graph, index - bounds->output_count, NULL))->error;
}
