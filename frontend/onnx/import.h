/* Reading ONNX models. docs/onnx.md says what is supported.
 *
 * The importer decodes the file (schema/), declares the inputs and the weights, and then takes the nodes in
 * order. A Scope holds what each ONNX name stands for so far. For each node, dispatch.c finds the mapping
 * of its op in the tables of ops/, and the mapping builds dimc's ops. This is the one for `Mod`:
 *
 *     static Value map_mod(OnnxNode *node)
 *     {
 *         Value a = onnx_input(node, 0), b = onnx_input(node, 1);
 *         return Op(onnx_int(node, "fmod", 0) ? "rem" : "mod", VALUES(a, b), NO_ATTRS);
 *     }
 *
 * A mapping works out no shape. The builder infers every one from the inputs' types, and those that the model
 * declares for other values are ignored. The builder also follows the elements of small integer tensors. So
 * with x of type f32[B, S, 12], `Reshape(x, Concat(Shape(x)[:1], [-1, 4]))` has the type f32[B, 3*S, 4].
 *
 * A node that dimc cannot map is noted and its outputs become unknown, but the walk goes on. One message
 * can then list all that the model lacks, and `dimc shapes` can still report the rest. */
#ifndef DIMC_FRONTEND_ONNX_IMPORT_H
#define DIMC_FRONTEND_ONNX_IMPORT_H

#include "frontend/common/load.h"

/* A ModelReader. Weights stay in the file's blob, or in the mapped files of external data. */
Graph *onnx_load(Context *context, const ModelFile *file, const LoadOptions *options);

/* The ops that can be read, one for each index from 0 on, and then NULL. */
const char *onnx_op_name(int index);

#endif
