/* Dense tensors of any element type, and reading and writing them a block at a time. */
#ifndef DIMC_CLI_TENSOR_H
#define DIMC_CLI_TENSOR_H

#include "api/dimc.h"

enum { BLOCK = 1024 }; /* elements */

bool is_float(dimc_dtype dtype);
int64_t count_elements(const DLTensor *tensor);
dimc_dtype dtype_of(const DLTensor *tensor);
DLTensor new_tensor_like(const DLTensor *tensor, dimc_dtype dtype);
/* Both convert `count` elements, from `first` on. */
void read_block(dimc_context *context, const DLTensor *tensor, int64_t first, int64_t count, void *block,
                dimc_dtype as);
void write_block(dimc_context *context, const DLTensor *tensor, int64_t first, int64_t count, double *block);

#endif
