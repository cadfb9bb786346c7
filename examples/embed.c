/* Builds softmax(x) over the rows of x[N, 3], compiles it once, and runs it at two sizes.
 *     cc embed.c $(pkg-config --cflags --libs dimc) */
#include <dimc.h>
#include <stdio.h>

int main(void)
{
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_dim dims[] = {dimc_dim_symbol(graph, "N"), dimc_dim_int(graph, 3)};
    dimc_value x = dimc_input(graph, "x", (dimc_type){DIMC_F32, 2, dims});
    dimc_attr axis = dimc_attr_int("axis", -1);
    dimc_output(graph, "y", dimc_apply(graph, "softmax", &x, 1, &axis, 1));
    dimc_program *program = dimc_program_new(graph, NULL);

    /* The first error sticks, so one check covers all the calls above. */
    dimc_status status = dimc_context_status(context);
    fputs(dimc_context_error(context), stderr);

    dimc_execution *execution = dimc_execution_new(program, NULL);
    float data[] = {1, 2, 3, 5, 5, 5};
    for (int64_t rows = 1; rows <= 2 && status == DIMC_OK; rows++) {
        int64_t shape[] = {rows, 3};
        DLTensor input = {data, {kDLCPU, 0}, 2, dimc_dtype_to_dlpack(DIMC_F32), shape, NULL, 0};
        status = dimc_execution_run(execution, &input, 1);
        fputs(dimc_execution_error(execution), stderr);
        const DLTensor *y = dimc_execution_output(execution, 0);
        for (int64_t i = 0; y && i < y->shape[0] * 3; i++)
            printf("%.3f%s", ((const float *)y->data)[i], i + 1 < y->shape[0] * 3 ? " " : "\n");
    }

    dimc_execution_free(execution);
    dimc_context_free(context); /* with the graph and the program */
    return status != DIMC_OK;
}
