#include "fuzz/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_INPUTS = 8, MOST_ELEMENTS = 4096, MOST_ARENA_BYTES = 1 << 18, MEMORY_LIMIT = 256 << 20 };

const char *fuzz_file(const char *name, const uint8_t *data, size_t size)
{
    static char path[128];
    int length = snprintf(path, sizeof path, "files-%ld", (long)getpid());
    mkdir(path, 0700);
    snprintf(path + length, sizeof path - (size_t)length, "/%s", name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    return path;
}

static dimc_context *new_context(void)
{
    return dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), {.limit = MEMORY_LIMIT}});
}

static void run_on(const dimc_graph *graph, dimc_engine engine, const DLTensor *inputs, size_t count)
{
    dimc_program *program =
        dimc_program_new(graph, &(dimc_program_options){sizeof(dimc_program_options), engine, true});
    if (!program)
        return;
    dimc_execution_options options = {
        .size = sizeof options, .memory.limit = MEMORY_LIMIT / 16, .threads = 1};
    dimc_execution *execution = dimc_execution_new(program, &options);
    if (dimc_execution_bind(execution, inputs, count) == DIMC_OK &&
        dimc_execution_arena_bytes(execution) <= MOST_ARENA_BYTES)
        dimc_execution_run(execution, inputs, count);
    dimc_execution_free(execution);
    dimc_program_free(program);
}

static bool is_small(const DLTensor *tensor)
{
    double count = 1;
    for (int i = 0; i < tensor->ndim; i++)
        count *= tensor->shape[i] ? (double)tensor->shape[i] : 1;
    return count <= MOST_ELEMENTS;
}

/* Inputs of the example size. Their bytes are mostly 0, which suits indices, with some that are not. */
static void run_example(dimc_graph *graph)
{
    static int64_t elements[MOST_ELEMENTS] = {1, 0, 2, -1, 0, 0x3F8000003F800000};
    DLTensor inputs[MOST_INPUTS];
    size_t count = 0;
    for (; dimc_graph_input(graph, count); count++) {
        if (count == MOST_INPUTS)
            return;
        inputs[count] = (DLTensor){.ndim = -1};
    }
    dimc_graph_fit_inputs(graph, inputs, count);
    for (size_t i = 0; i < count; i++) {
        if (dimc_context_status(dimc_graph_context(graph)) != DIMC_OK || !is_small(&inputs[i]))
            return;
        inputs[i].data = elements;
    }
    run_on(graph, DIMC_ENGINE_FUSED, inputs, count);
    run_on(graph, DIMC_ENGINE_REFERENCE, inputs, count);
}

void fuzz_model(const char *path)
{
    dimc_context *context = new_context();
    dimc_load_options options = {.size = sizeof options, .shapes_only = true};
    dimc_print_shapes(dimc_graph_new_from_file(context, path, &options), DIMC_FORMAT_JSON, NULL);
    dimc_context_clear(context);
    dimc_graph *graph = dimc_graph_new_compiled(dimc_graph_new_from_file(context, path, NULL), NULL);
    dimc_print_graph(graph, true);
    if (dimc_context_status(context) == DIMC_OK)
        run_example(graph);
    dimc_context_free(context);
}

/* Sums the tensor, which reads each of its bytes. */
static void run_sum(dimc_context *context, const DLTensor *tensor)
{
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_dim dims[64];
    dimc_type type = {DIMC_F32, (size_t)tensor->ndim, dims};
    if (!dimc_dtype_from_dlpack(tensor->dtype, &type.dtype) || type.rank > 64)
        abort();
    for (size_t i = 0; i < type.rank; i++)
        dims[i] = dimc_dim_symbol(graph, NULL);
    dimc_value x = dimc_input(graph, "x", type);
    dimc_attr to = dimc_attr_dtype("to", DIMC_F32);
    x = dimc_apply(graph, "cast", &x, 1, &to, 1);
    dimc_output(graph, "y", dimc_apply(graph, "sum", &x, 1, NULL, 0));
    run_on(graph, DIMC_ENGINE_FUSED, tensor, 1);
}

void fuzz_tensors(const char *path)
{
    dimc_context *context = new_context();
    dimc_tensors *tensors = dimc_tensors_new_from_file(context, path);
    for (size_t i = 0; i < MOST_INPUTS && dimc_tensors_get(tensors, i, NULL); i++)
        run_sum(context, dimc_tensors_get(tensors, i, NULL));
    dimc_context_free(context);
}
