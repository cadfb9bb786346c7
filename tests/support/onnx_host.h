/* The fixture of the tests that read and write ONNX files as a host does. */
#ifndef DIMC_TESTS_ONNX_HOST_H
#define DIMC_TESTS_ONNX_HOST_H

#include "support/host.h"
#include "support/onnx_wire.h"

/* Each test gets a new context, and a folder for the files "model.onnx" and "weights". */
extern dimc_context *onnx_context;
void onnx_set_up(void);
void onnx_tear_down(void);
const char *onnx_path(const char *name);                     /* lasts until the next call */
const char *onnx_write_file(const char *name, Wire content); /* gives its path */

void check_dims(const dimc_graph *graph, dimc_value value, const char *wanted); /* such as "N, 2" */
void check_output_dims(const dimc_graph *graph, const char *wanted);
/* Runs the graph on x = 1, 2, ..., 6. */
void check_result(const dimc_graph *graph, const float *wanted, size_t count);

#define CHECK_RESULT(graph, ...)                                                                             \
    check_result(graph, (const float[]){__VA_ARGS__}, LENGTH(((const float[]){__VA_ARGS__})))

#endif
