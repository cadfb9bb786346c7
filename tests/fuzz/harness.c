#include "fuzz/harness.h"

#include "fuzz/runs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_TENSORS = 8, MOST_RANK = 64, LONGEST_REREAD = 1 << 16, ERROR_SIZE = 4096 };

void fuzz_fault(const char *what, const char *detail)
{
    fprintf(stderr, "fault: %s\n%s\n", what, detail);
    abort();
}

static char folder[64], written[8][sizeof folder + 32];

static void remove_files(void)
{
    for (size_t i = 0; *written[i]; i++)
        unlink(written[i]);
    rmdir(folder);
}

static const char *scratch_path(const char *name)
{
    if (!*folder) {
        snprintf(folder, sizeof folder, "/tmp/dimc-fuzz-XXXXXX");
        if (!mkdtemp(folder) || atexit(remove_files) != 0)
            fuzz_fault("cannot make a folder", folder);
    }
    size_t at = 0;
    while (*written[at] && strcmp(strrchr(written[at], '/') + 1, name) != 0)
        at++;
    snprintf(written[at], sizeof written[at], "%s/%s", folder, name);
    return written[at];
}

const char *fuzz_file(const char *name, const uint8_t *data, size_t size)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        fuzz_fault("cannot write", path);
    return path;
}

static dimc_context *new_context(void)
{
    dimc_context_options options = {sizeof options, {.limit = FUZZ_MEMORY_LIMIT}};
    return dimc_context_new(&options);
}

static bool is_well(const dimc_context *context)
{
    return dimc_context_status(context) == DIMC_OK;
}

/* Any step may be the first to see that a size passes a limit, or that no run of the original can succeed. */
static void expect_loaded(dimc_graph *original, dimc_graph *copy, const char *fault)
{
    dimc_context *context = dimc_graph_context(original);
    char error[ERROR_SIZE];
    snprintf(error, sizeof error, "%s", dimc_context_error(context));
    dimc_context_clear(context);
    if (!copy && !strstr(error, "limit") && !strstr(error, "within its axis") && has_example_size(original))
        fuzz_fault(fault, error);
    dimc_graph_free(copy);
}

static void reread_text(dimc_graph *graph)
{
    dimc_context *context = dimc_graph_context(graph);
    const char *text = dimc_print_graph(graph, false);
    if (is_well(context) && strlen(text) <= LONGEST_REREAD)
        expect_loaded(graph, dimc_graph_new_from_memory(context, text, strlen(text), NULL),
                      "printed text does not load");
    dimc_context_clear(context);
}

static void reread_export(dimc_graph *graph)
{
    dimc_context *context = dimc_graph_context(graph);
    const char *path = scratch_path("export.onnx");
    dimc_graph_save(graph, path);
    if (is_well(context))
        expect_loaded(graph, dimc_graph_new_from_file(context, path, NULL), "an export does not load");
    dimc_context_clear(context);
}

static void report(dimc_context *context, const char *path)
{
    dimc_load_options options = {.size = sizeof options, .shapes_only = true};
    dimc_graph *graph = dimc_graph_new_from_file(context, path, &options);
    const char *output;
    dimc_graph_output(graph, 0, &output);
    dimc_print_shapes(graph, DIMC_FORMAT_JSON, NULL);
    dimc_print_shapes(graph, DIMC_FORMAT_TEXT, output);
    dimc_graph_free(graph);
    dimc_context_clear(context);
}

static void compile_and_run(dimc_context *context, const dimc_graph *graph)
{
    dimc_graph *compiled = dimc_graph_new_compiled(graph, NULL);
    if (compiled) {
        reread_text(compiled);
        Comparison comparison = compare_engines(compiled, compiled);
        if (*comparison.difference)
            fuzz_fault("the fused engine differs from the reference engine", comparison.difference);
    }
    dimc_context_clear(context);
}

/* Frees each axis of the first input. */
static void thaw(dimc_context *context, const char *path, const dimc_graph *frozen)
{
    dimc_value input = dimc_graph_input(frozen, 0);
    if (!input)
        return;
    char type[ERROR_SIZE];
    int length = snprintf(type, sizeof type, "%s[", dimc_dtype_name(dimc_value_type(input).dtype));
    for (size_t axis = 0; axis < dimc_value_type(input).rank; axis++)
        length += snprintf(type + length, sizeof type - (size_t)length, "freed%zu,", axis);
    snprintf(type + length, sizeof type - (size_t)length, "]");
    dimc_load_options options = {.size = sizeof options,
                                 .dynamic = &(dimc_input_type){dimc_value_name(input), type},
                                 .dynamic_count = 1};
    dimc_graph_free(dimc_graph_new_from_file(context, path, &options));
    dimc_context_clear(context);
}

static void tidy(dimc_context *context, const char *path)
{
    dimc_tidy(context, path, scratch_path("tidy.onnx"), NULL);
    dimc_context_clear(context);
}

void fuzz_model(const char *path)
{
    dimc_context *context = new_context();
    report(context, path);
    tidy(context, path);
    dimc_graph *graph = dimc_graph_new_from_file(context, path, NULL);
    if (graph) {
        reread_text(graph);
        reread_export(graph);
        thaw(context, path, graph);
        compile_and_run(context, graph);
        const char *first = dimc_value_name(dimc_graph_input(graph, 0));
        dimc_gradient_options options = {.size = sizeof options, .wrt = &first, .wrt_count = 1};
        compile_and_run(context, dimc_graph_new_gradient(graph, &options));
    }
    dimc_context_free(context);
}

/* Sums the tensor, which reads each of its bytes. */
static void run_sum(dimc_context *context, const DLTensor *tensor)
{
    dimc_graph *graph = dimc_graph_new(context, NULL);
    dimc_dim dims[MOST_RANK];
    dimc_type type = {DIMC_F32, (size_t)tensor->ndim, dims};
    if (!dimc_dtype_from_dlpack(tensor->dtype, &type.dtype) || type.rank > MOST_RANK)
        fuzz_fault("a tensor from a file has no valid type", "");
    for (size_t i = 0; i < type.rank; i++)
        dims[i] = dimc_dim_symbol(graph, NULL);
    dimc_value x = dimc_input(graph, "x", type);
    dimc_attr to = dimc_attr_dtype("to", DIMC_F32);
    x = dimc_apply(graph, "cast", &x, 1, &to, 1);
    dimc_output(graph, "y", dimc_apply(graph, "sum", &x, 1, NULL, 0));
    dimc_execution_options options = {
        .size = sizeof options, .memory.limit = FUZZ_MEMORY_LIMIT, .threads = 1};
    dimc_execution *execution = dimc_execution_new(dimc_program_new(graph, NULL), &options);
    dimc_execution_run(execution, tensor, 1);
    dimc_execution_free(execution);
}

void fuzz_tensors(const char *path)
{
    dimc_context *context = new_context();
    dimc_tensors *tensors = dimc_tensors_new_from_file(context, path);
    for (size_t i = 0; i < MOST_TENSORS && dimc_tensors_get(tensors, i, NULL); i++)
        run_sum(context, dimc_tensors_get(tensors, i, NULL));
    dimc_context_free(context);
}
