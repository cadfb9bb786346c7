#include "support/onnx_host.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

dimc_context *onnx_context;
static char folder[64];

void onnx_set_up(void)
{
    onnx_context = dimc_context_new(NULL);
    (void)snprintf(folder, sizeof folder, "%s", "/tmp/dimc-onnx-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder));
}

const char *onnx_path(const char *name)
{
    static char path[128];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

const char *onnx_write_file(const char *name, Wire content)
{
    FILE *file = fopen(onnx_path(name), "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(content.bytes, 1, content.size, file), content.size);
    ck_assert_int_eq(fclose(file), 0);
    return onnx_path(name);
}

void onnx_tear_down(void)
{
    dimc_context_free(onnx_context);
    unlink(onnx_path("model.onnx"));
    unlink(onnx_path("weights"));
    rmdir(folder);
}

void check_dims(const dimc_graph *graph, dimc_value value, const char *wanted)
{
    ck_ok(onnx_context);
    char dims[200] = "";
    dimc_type type = dimc_value_type(value);
    for (size_t i = 0, used = 0; i < type.rank; i++)
        used += (size_t)snprintf(dims + used, sizeof dims - used, i ? ", %s" : "%s",
                                 dimc_dim_text(graph, type.dims[i]));
    ck_assert_str_eq(dims, wanted);
}

void check_output_dims(const dimc_graph *graph, const char *wanted)
{
    check_dims(graph, dimc_graph_output(graph, 0, NULL), wanted);
}

void check_result(const dimc_graph *graph, const float *wanted, size_t count)
{
    float x[] = {1, 2, 3, 4, 5, 6};
    DLTensor input = host_tensor(x, DIMC_F32, SHAPE(6));
    dimc_program *program = dimc_program_new(graph, NULL);
    ck_ok(onnx_context);
    dimc_execution *execution = dimc_execution_new(program, NULL);
    ck_assert_int_eq(dimc_execution_run(execution, &input, 1), DIMC_OK);
    const DLTensor *y = dimc_execution_output(execution, 0);
    size_t elements = 1;
    for (int i = 0; i < y->ndim; i++)
        elements *= (size_t)y->shape[i];
    ck_assert_uint_eq(elements, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_float_eq_tol(((const float *)y->data)[i], wanted[i], 1e-5F);
    dimc_execution_free(execution);
}
