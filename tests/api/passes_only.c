/* A host that builds a graph and runs passes. It is linked statically against GMP and isl alone. */
#include <dimc.h>
#include <stdio.h>

int main(void)
{
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_dim n = dimc_dim_symbol(graph, "N");
    dimc_value x = dimc_input(graph, "x", (dimc_type){DIMC_F32, 2, (dimc_dim[]){n, n}});
    dimc_output(graph, "y", dimc_apply(graph, "layer_norm", &x, 1, NULL, 0));
    dimc_graph *gradient =
        dimc_graph_new_gradient(graph, &(dimc_gradient_options){sizeof(dimc_gradient_options),
                                                                (const char *[]){"x"}, .wrt_count = 1});
    dimc_graph *compiled =
        dimc_graph_new_compiled(dimc_graph_new_specialised(gradient, &(dimc_size){"N", 4}, 1), NULL);

    size_t count, composites = 0;
    const dimc_node *nodes = dimc_graph_nodes(compiled, &count);
    for (size_t i = 0; i < count; i++)
        composites += dimc_node_kind_of(nodes[i]) == DIMC_NODE_COMPOSITE;
    dimc_type type = dimc_value_type(dimc_graph_output(compiled, 0, NULL));
    dimc_verdict verdict = dimc_prove(
        graph,
        dimc_pred_compare(graph, dimc_dim_binary(graph, n, DIMC_MUL, n), DIMC_GE, dimc_dim_int(graph, 0)),
        NULL);
    if (dimc_graph_hash(compiled) != dimc_graph_hash(graph))
        printf("%zu composites, last dim %s, %s\n", composites, dimc_dim_text(compiled, type.dims[1]),
               verdict == DIMC_PROVED ? "proved" : "not proved");
    fputs(dimc_context_error(context), stderr);
    dimc_context_free(context);
    return 0;
}
