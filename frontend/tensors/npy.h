/* NumPy's `.npy` files: a header that is a Python dict, and then the elements. */
#ifndef DIMC_FRONTEND_TENSORS_NPY_H
#define DIMC_FRONTEND_TENSORS_NPY_H

#include "base/output.h"
#include "frontend/tensors/tensors.h"

#define NPY_MAGIC "\x93NUMPY"

/* The data is row-major, aligned to its element type and in this machine's byte order.
 * It lies in `file` where it can, else in the arena. */
Tensor npy_read(Arena *arena, FileBytes file);

void npy_write(OutputFile *file, const Tensor *tensor);

#endif
