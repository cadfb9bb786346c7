/* Turns a call of a function into a graph in which every size is a symbol. */
#include "jit.h"

dimc_value scalar(const Trace *trace, double value)
{
    return dimc_constant_filled(trace->graph, (dimc_type){DIMC_F32, 0, NULL}, value);
}

dimc_value binary(const Trace *trace, const char *op, dimc_value a, dimc_value b)
{
    return dimc_apply(trace->graph, op, (dimc_value[]){a, b}, 2, NULL, 0);
}

bool size_exceeds(const Trace *trace, size_t input, int axis, int64_t limit)
{
    dimc_graph *graph = trace->graph;
    dimc_type type = dimc_value_type(dimc_graph_input(graph, input));
    require((size_t)axis < type.rank, "no such axis");
    bool exceeds = trace->arguments[input].shape[axis] > limit;
    dimc_pred taken =
        dimc_pred_compare(graph, type.dims[axis], exceeds ? DIMC_GT : DIMC_LE, dimc_dim_int(graph, limit));
    dimc_constrain(graph, taken, DIMC_ASSUMED, "the function branches on this size");
    return exceeds;
}

/* The JIT's own op: swiglu(x, gate) = silu(x) * gate. dimc derives its shape rule from this. */
static void decompose_swiglu(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user;
    (void)node;
    dimc_value factors[] = {dimc_apply(graph, "silu", operands, 1, NULL, 0), operands[1]};
    dimc_give(graph, dimc_apply(graph, "mul", factors, 2, NULL, 0));
}

void register_swiglu(dimc_context *context)
{
    dimc_op_definition swiglu = {
        .size = sizeof swiglu, .name = "swiglu", .operands = "x, gate", .decompose = decompose_swiglu};
    dimc_register_op(context, &swiglu);
}

dimc_graph *trace_function(dimc_context *context, Function function, const DLTensor *arguments, size_t count)
{
    Trace trace = {dimc_graph_new(context, NULL), arguments};
    dimc_value inputs[JIT_MAX_INPUTS];
    for (size_t i = 0; i < count; i++) {
        dimc_dim dims[JIT_MAX_RANK];
        require(arguments[i].ndim <= JIT_MAX_RANK, "an argument has too many axes");
        for (int axis = 0; axis < arguments[i].ndim; axis++)
            dims[axis] = dimc_dim_symbol(trace.graph, NULL);
        char name[32];
        snprintf(name, sizeof name, "argument%zu", i);
        inputs[i] = dimc_input(trace.graph, name, (dimc_type){DIMC_F32, (size_t)arguments[i].ndim, dims});
    }
    dimc_output(trace.graph, "result", function(&trace, inputs));
    return trace.graph;
}
