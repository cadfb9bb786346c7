/* Reading Paddle 3 programs: PIR JSON, with the weights in the `.pdiparams` file beside it. docs/paddle.md
 * says what is supported.
 *
 * A program is a list of ops over numbered values (program.h). The importer declares the inputs, matches the
 * parameters with the file of weights, and then takes the ops in order. For each, dispatch.c finds its
 * mapping in the tables of ops/, and the mapping builds dimc's ops. Without its types, one op is
 *
 *     {"#": "1.relu", "I": [{"%": 7}], "O": [{"%": 8}]}
 *
 * The table maps "relu" to `paddle_map_directly`, which applies dimc's op `relu` to the value called 7. The
 * result is called 8.
 *
 * The file stores -1 for each dynamic size. Those of the inputs become symbols: a lone input of shape
 * [-1, 3, -1, -1] has the shape [batch, 3, height, width]. The builder infers all other shapes. Paddle passes
 * axes and sizes as tensors that earlier ops compute, and a mapping reads them back as dims (operands.h).
 * A branch or a loop has blocks of further ops (scope.h). As in the ONNX importer, an op that dimc cannot map
 * is noted and the walk goes on. */
#ifndef DIMC_FRONTEND_PADDLE_IMPORT_H
#define DIMC_FRONTEND_PADDLE_IMPORT_H

#include "frontend/common/load.h"

Graph *paddle_load(Context *context, const ModelFile *file, const LoadOptions *options); /* a ModelReader */

#endif
