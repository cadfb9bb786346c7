/* A host that was written against version 1 of dimc.h, and the layouts that its binary relies on. */
#include <dimc.h>
#include <stdio.h>

_Static_assert(DIMC_OK == 0 && DIMC_INVALID == 1 && DIMC_USAGE == 2 && DIMC_UNSUPPORTED == 3 &&
                   DIMC_NO_MEMORY == 4,
               "status");
_Static_assert(DIMC_F16 == 0 && DIMC_F32 == 2 && DIMC_I8 == 4 && DIMC_U8 == 8 && DIMC_BOOL == 12, "dtype");
_Static_assert(DIMC_SYMBOL == 1 && DIMC_FLOORDIV == 5 && DIMC_BROADCAST == 9 && DIMC_LT == 2 && DIMC_GE == 5,
               "dims");
_Static_assert(DIMC_PROVED == 1 && DIMC_REFUTED == 2 && DIMC_REQUIRED == 1 && DIMC_GIVEN == 3, "facts");
_Static_assert(DIMC_ATTR_STRING == 4 && DIMC_ATTR_FLOATS == 8 && DIMC_NODE_POINTWISE == 3 &&
                   DIMC_NODE_PRIMITIVE == 5,
               "nodes");
_Static_assert(DIMC_FORMAT_JSON == 2 && DIMC_FORMAT_MARKDOWN == 5 && DIMC_ENGINE_NONE == 2, "choices");

#if UINTPTR_MAX == UINT64_MAX
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #type)
#define FIXED(type, bytes) _Static_assert(sizeof(type) == (bytes), #type)
FIXED(dimc_memory, 32);
FIXED(dimc_type, 24);
FIXED(dimc_attr, 32);
FIXED(dimc_size, 16);
FIXED(dimc_input_type, 16);
FIXED(dimc_constraint, 56);
FIXED(dimc_kernel_profile, 24);
AT(dimc_context_options, memory, 8);
AT(dimc_load_options, shapes_only, 64);
AT(dimc_op_definition, user, 80);
AT(dimc_pass_options, user, 40);
AT(dimc_gradient_options, with_outputs, 32);
AT(dimc_program_options, skip_passes, 12);
AT(dimc_execution_options, profile, 60);
#endif

/* Flattens each output of a matmul. */
static void flatten_product(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user;
    dimc_attr shape = dimc_attr_ints("shape", &(int64_t){-1}, 1);
    size_t count;
    dimc_node_operands(node, &count);
    dimc_value product = dimc_apply(graph, "matmul", operands, count, NULL, 0);
    dimc_give(graph, dimc_apply(graph, "reshape", &product, 1, &shape, 1));
}

static dimc_graph *build(dimc_context *context)
{
    dimc_op_definition op = {sizeof op, "host_product", "x, w", .decompose = flatten_product};
    dimc_register_op(context, &op);
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_dim dims[] = {dimc_dim_symbol(graph, "N"), dimc_dim_int(graph, 3)};
    const dimc_tensors *weights = dimc_tensors_new_from_file(context, "weights.safetensors");
    dimc_value operands[] = {dimc_input(graph, "x", (dimc_type){DIMC_F32, 2, dims}),
                             dimc_constant(graph, dimc_tensors_get(weights, 0, NULL))};
    dimc_output(graph, "y", dimc_apply(graph, "host_product", operands, 2, NULL, 0));
    dimc_constrain(graph, dimc_pred_parse(graph, "N > 0"), DIMC_DECLARED, NULL);
    return graph;
}

int main(void)
{
    dimc_context *context =
        dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), .memory.limit = 1 << 28});
    dimc_graph *graph = dimc_graph_new_compiled(
        build(context), &(dimc_pass_options){sizeof(dimc_pass_options), .passes = "decompose,cse"});
    dimc_constraint constraint;
    for (size_t i = 0; dimc_graph_constraint(graph, i, &constraint); i++)
        printf("%s (%s)\n", dimc_pred_text(graph, constraint.pred),
               constraint.kind == DIMC_DECLARED ? "declared" : "other");

    dimc_program *program =
        dimc_program_new(graph, &(dimc_program_options){sizeof(dimc_program_options), .skip_passes = true});
    dimc_execution *execution =
        dimc_execution_new(program, &(dimc_execution_options){sizeof(dimc_execution_options), .threads = 2});
    const DLTensor *x = dimc_tensors_get(dimc_tensors_new_from_file(context, "x.npy"), 0, NULL);
    if (dimc_program_accepts(program, x, 1) && dimc_execution_run(execution, x, 1) == DIMC_OK) {
        const float *y = dimc_execution_output(execution, 0)->data;
        printf("%s[%s] = %g %g %g %g\n", dimc_program_output_name(program, 0),
               dimc_dim_text(graph, dimc_value_type(dimc_graph_output(graph, 0, NULL)).dims[0]), y[0], y[1],
               y[2], y[3]);
    }
    fputs(dimc_context_error(context), stderr);
    dimc_execution_free(execution);
    dimc_context_free(context);
    return 0;
}
