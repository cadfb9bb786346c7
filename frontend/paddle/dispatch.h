/* Hands each op to its mapping. One that dimc cannot map is noted, and its outputs stay unknown. Of a stored
 * output type only the element type counts: all sizes are inferred. */
#ifndef DIMC_FRONTEND_PADDLE_DISPATCH_H
#define DIMC_FRONTEND_PADDLE_DISPATCH_H

#include "frontend/paddle/scope.h"

PaddleNode paddle_enter_node(Scope *scope, const json_t *op); /* sets the Env's site too */
void paddle_define_outputs(const PaddleNode *node);
void paddle_import_node(Scope *scope, const json_t *op);
/* Builds the block of a branch or a loop, which must yield `count` items. NULL is an empty block. */
void paddle_import_block(Scope *scope, const json_t *block, Item *yielded, int count);
Tensor paddle_stored_tensor(const PaddleNode *node); /* the type of the first output */

#endif
