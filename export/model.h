/* Writing a graph as an ONNX model. docs/onnx.md describes the result.
 *
 * Two rewrites first leave only nodes that ONNX can express. decompose.c decomposes each composite that has
 * no ONNX op of the same meaning, and lower.c replaces the forms of primitives that ONNX lacks. Then each
 * node is written as one or a few ONNX nodes (composites.c, primitives.c, control.c). A call is inlined.
 *
 * ONNX has no symbolic attributes, so a dim that an op needs is computed in the model, from the shape of an
 * input (dims.c). With x of type f32[N],
 *
 *     %pairs = reshape(%x) {shape = [N // 2, 2]}
 *
 * becomes a `Shape` of x, a `Div` by 2, a `Concat` with [2], and a `Reshape` of x to that. The result's type
 * goes into `value_info` with the `dim_param` "N // 2", and the constraint N % 2 == 0 into `metadata_props`,
 * from where dimc's importer restores it. Inputs and outputs keep their names. */
#ifndef DIMC_EXPORT_MODEL_H
#define DIMC_EXPORT_MODEL_H

#include "base/output.h"
#include "ir/graph.h"

/* Opens `path` among `files` and writes the graph to it; the caller commits. A composite that ONNX has no op
 * for is decomposed on the way. Weights that would pass ONNX's 2 GB go to a second file, `path`.data. */
void onnx_write(const Graph *graph, OutputFiles *files, const char *path);

#endif
