/* The JSON of a PIR program. An op is {"#": "1.name", "I": inputs, "O": outputs, "A": attributes}, and a
 * value is {"%": number, "TT": type}. */
#ifndef DIMC_FRONTEND_PADDLE_PROGRAM_H
#define DIMC_FRONTEND_PADDLE_PROGRAM_H

#include "base/tensor.h"
#include "frontend/json.h"

json_t *program_parse(Env *env, Cleanup *cleanup, const Blob *content); /* as from `parse_json` */
const json_t *program_ops(Env *env, const json_t *root);                /* those of the top level */

const json_t *program_block(const json_t *op, int region); /* or NULL */
/* The name of a block's argument. Fails if it has no such one. */
const char *program_argument_name(Arena *arena, const json_t *block, int index);

bool program_is_yield(Arena *arena, const json_t *op); /* it ends a block */
const char *program_op_name(Arena *arena, const json_t *op);
const json_t *program_output(const json_t *op, int index);         /* or NULL */
const char *program_value_name(Arena *arena, const json_t *value); /* its number; NULL for an absent one */
const char *program_parameter_name(Env *env, const json_t *op);
bool program_is_saved(const json_t *parameter); /* whether the file of weights holds it */
/* Dynamic dims are -1. False for a value that is no dense tensor. */
bool program_stored_type(Env *env, const json_t *value, Tensor *type);

#endif
