/* Reading Paddle 3 programs: PIR JSON, with the weights in the `.pdiparams` file beside it. */
#ifndef DIMC_FRONTEND_PADDLE_H
#define DIMC_FRONTEND_PADDLE_H

#include "frontend/common/load.h"

Graph *paddle_load(Context *context, const ModelFile *file, const LoadOptions *options); /* a ModelReader */

/* The path of the weights beside a program, whether or not they exist. */
const char *paddle_weights_path(Arena *arena, const char *program);

/* The ops that can be read, one for each index from 0 on, and then NULL. */
const char *paddle_op_name(int index);

#endif
