/* Reading the inputs of a Paddle node, and setting its outputs. Paddle passes axes, sizes and bounds as
 * inputs too. */
#ifndef DIMC_FRONTEND_PADDLE_OPERANDS_H
#define DIMC_FRONTEND_PADDLE_OPERANDS_H

#include "frontend/paddle/node.h"

bool paddle_has_input(const PaddleNode *node, int index);
Value paddle_input(const PaddleNode *node, int index);    /* fails if it is absent */
Value paddle_optional(const PaddleNode *node, int index); /* or NULL */
Values paddle_list(const PaddleNode *node, int index);    /* not empty */
void paddle_set_output(PaddleNode *node, int index, Value value);
Value paddle_set_outputs(PaddleNode *node, Values values);       /* returns NULL */
Value paddle_set_list(PaddleNode *node, int index, Values list); /* returns NULL */
/* For an op with blocks: its outputs, and then the new values of the items that those change. */
void paddle_set_results(PaddleNode *node, const Item *items);
/* For an op that works in place: later uses of the input get the output's value. */
void paddle_write_back(PaddleNode *node, int output, int input);
DType paddle_output_dtype(const PaddleNode *node);
/* The first input in that type. Paddle converts integers for a real function, and bools for a sum. */
Value paddle_input_as_output(const PaddleNode *node);

/* A setting that is the input `index` where the node has that, and else the attribute `name`. */
Value paddle_integers(const PaddleNode *node, int index, const char *name); /* as a tensor of i64 */
Dims paddle_sizes(const PaddleNode *node, int index, const char *name);     /* as from `list_as_dims` */
Ints paddle_setting(const PaddleNode *node, int index, const char *name);   /* unsupported unless constant */
int64_t paddle_one_setting(const PaddleNode *node, int index, const char *name);
Value paddle_number(const PaddleNode *node, int index, const char *name, DType dtype); /* a scalar */

Value paddle_apply(const PaddleNode *node, Value x, Attrs attrs); /* the op `core` */
Value paddle_map_directly(PaddleNode *node); /* for the table: that on the first input, with no attributes */

#endif
