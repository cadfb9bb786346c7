/* Reading the symbols from the shapes of some inputs, and choosing shapes for the others. */
#include "api/dlpack.h"
#include "api/shared_names.h"
#include "api/sizes.h"

#include <inttypes.h>

static _Noreturn void refuse_input(Sizes *sizes, Value input, const Tensor *given, int axis)
{
    Env *env = sizes->graph->env;
    const char *dim = axis < 0 ? NULL : dim_string(sizes->arena, input->type.dims[axis]);
    if (dim)
        pred_visit_symbols(pred_is(input->type.dims[axis], given->shape[axis]), sizes_note_involved, sizes);
    fail_begin(env, STATUS_INVALID, "the input '%s' is %s, but it was given %s", input->name,
               type_string(sizes->arena, input->type), tensor_type_string(sizes->arena, given));
    if (dim)
        error_note(&env->error, "note", "axis %d is %" PRId64 ", which cannot be %s", axis,
                   given->shape[axis], dim);
    for (int i = 0; i < sizes->involved.count; i++) {
        Dim symbol = sizes->involved.items[i];
        error_note(&env->error, "note", "%s = %s comes from %s", dim_symbol_name(symbol),
                   dim_string(sizes->arena, sizes_get(sizes, symbol)),
                   (const char *)map_get(&sizes->places, symbol));
    }
    if (dim && dim_symbol_name(input->type.dims[axis]))
        note_shared_name(sizes->arena, input->name, input->type, axis);
    fail_raise(env);
}

static void remember_symbol(void *user, Dim symbol)
{
    *(Dim *)user = symbol;
}

/* Checks one axis, or takes from it the size of its only open symbol. Returns whether it took one. */
static bool read_axis(Sizes *sizes, Value input, const Tensor *given, int axis)
{
    Dim excess = dim_add_int(dim_substitute(input->type.dims[axis], sizes_get, sizes), -given->shape[axis]);
    Dim symbol = NULL, rest;
    int64_t coefficient, value;
    dim_visit_symbols(excess, remember_symbol, (void *)&symbol);
    if (!symbol && !dim_is(excess, 0))
        refuse_input(sizes, input, given, axis);
    if (!symbol || !dim_linear_in(excess, symbol, &coefficient, &rest) || !dim_is_constant(rest))
        return false;
    Dim solution = dim_floordiv_int(dim_neg(rest), coefficient);
    if (dim_mul_int(solution, coefficient) != dim_neg(rest) || !dim_as_int(solution, &value) || value < 0)
        refuse_input(sizes, input, given, axis);
    sizes_set(sizes, symbol, value);
    sizes_set_place(sizes, symbol, input, axis);
    return true;
}

static bool read_input(Sizes *sizes, Value input, const DLTensor *tensor)
{
    Tensor given;
    dlpack_check(sizes->graph->env, tensor, HOST_MEMORY, input->name, &given);
    if (given.dtype != dtype_of(input) || given.rank != rank_of(input))
        refuse_input(sizes, input, &given, -1);
    bool progress = false;
    for (int axis = 0; axis < given.rank; axis++)
        progress |= read_axis(sizes, input, &given, axis);
    return progress;
}

/* Gives the open symbols sizes at which no input has a negative dim, and each given one has its shape. */
static void choose_example(Sizes *sizes, const DLTensor *inputs)
{
    const Graph *graph = sizes->graph;
    Cleanup cleanup;
    Facts *facts = facts_clone(graph->facts);
    defer(graph->env, &cleanup, release_facts, facts);
    for (int i = 0; i < graph->inputs.count; i++) {
        Dims shape = shape_of(graph->inputs.items[i]);
        for (int axis = 0; axis < shape.count; axis++) {
            Dim dim = dim_substitute(shape.items[axis], sizes_get, sizes);
            facts_add(facts, inputs[i].ndim < 0 ? pred_at_least(dim, 0) : pred_is(dim, inputs[i].shape[axis]),
                      FACT_DECLARED, "the shapes of the inputs must fit their types");
        }
    }
    SymbolSizes example;
    Truth exists = facts_search_example(facts, sizes->arena, sizes_listed(sizes), &example);
    if (exists == TRUTH_UNKNOWN) {
        fail_begin(graph->env, STATUS_INVALID,
                   "the search for accepted sizes gave up, though there may be some");
        error_note(&graph->env->error, "help",
                   "give sizes with --dim; the report on shapes lists the constraints");
        fail_raise(graph->env);
    }
    if (exists == TRUTH_FALSE)
        fail(graph->env, "found no sizes below 2^63 that meet the constraints, for the inputs that were not "
                         "given; the report on shapes lists the constraints");
    defer_run(graph->env, &cleanup);
    for (int i = 0; i < example.count; i++)
        if (!sizes_get(sizes, example.items[i].symbol))
            sizes_set(sizes, example.items[i].symbol, example.items[i].value);
}

static DLTensor example_input(Sizes *sizes, Value input)
{
    Env *env = sizes->graph->env;
    Tensor *tensor = NEW(&input->graph->arena, Tensor);
    *tensor = (Tensor){.dtype = dtype_of(input), .rank = rank_of(input)};
    for (int axis = 0; axis < tensor->rank; axis++)
        if (!dim_as_int(dim_substitute(input->type.dims[axis], sizes_get, sizes), &tensor->shape[axis]))
            fail(env, "axis %d of the input '%s' passes the limit of 64 bits", axis, input->name);
    tensor_checked_bytes(env, tensor);
    return dlpack_view(tensor, NEW_ARRAY(&input->graph->arena, int64_t, tensor->rank));
}

void dimc_graph_fit_inputs(dimc_graph *graph, DLTensor *inputs, size_t count)
{
    ENTER(context_of(graph), NOTHING);
    if (need_list(call.env, inputs, count, "inputs") != graph->inputs.count)
        fail_as(call.env, STATUS_USAGE, "the graph has %d inputs, not %zu", graph->inputs.count, count);
    Sizes sizes = {.arena = call.arena, .graph = graph};
    bool all_given = true;
    for (bool progress = true; progress;) {
        progress = false;
        for (size_t i = 0; i < count; i++) {
            all_given &= inputs[i].ndim >= 0;
            progress |= inputs[i].ndim >= 0 && read_input(&sizes, graph->inputs.items[i], &inputs[i]);
        }
    }
    sizes_check(&sizes);
    if (all_given)
        return;
    choose_example(&sizes, inputs);
    for (size_t i = 0; i < count; i++)
        if (inputs[i].ndim < 0)
            inputs[i] = example_input(&sizes, graph->inputs.items[i]);
}
