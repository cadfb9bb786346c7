/* The `.pdiparams` file. It has no names: its tensors follow in the order of their names. */
#ifndef DIMC_FRONTEND_PADDLE_PDIPARAMS_H
#define DIMC_FRONTEND_PADDLE_PDIPARAMS_H

#include "base/tensor.h"

typedef struct Parameter {
    const char *name;
    Tensor tensor; /* as the program declares it */
} Parameter;

/* The path of the weights beside a program, whether or not they exist. */
const char *paddle_weights_path(Arena *arena, const char *program);

/* Sorts the parameters, checks each against the file, and points its data into `file`. */
void paddle_read_weights(Env *env, const char *path, const Blob *file, Parameter **parameters, int count);

#endif
