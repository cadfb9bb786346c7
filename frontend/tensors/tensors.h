/* Tensors in files: the inputs and outputs of a run, and the weights of an `.ir` model.
 *
 * A reader gets the whole file as bytes, and returns tensors that point into them.
 * It copies only what it must change: elements that are compressed, byte-swapped or in column-major order.
 * The file that `numpy.save` writes for a float32 array of shape (2, 3) is
 *
 *     \x93NUMPY, a version, a length, {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, 24 bytes
 *
 * and reads as one Tensor of type f32[2, 3] whose data is those last 24 bytes. */
#ifndef DIMC_FRONTEND_TENSORS_TENSORS_H
#define DIMC_FRONTEND_TENSORS_TENSORS_H

#include "base/file.h"
#include "frontend/tensors/file_bytes.h"

typedef struct NamedTensor {
    const char *name;
    Tensor tensor;
} NamedTensor;

typedef struct NamedTensors {
    const NamedTensor *items;
    int count;
} NamedTensors;

/* The tensors of an `.npy`, `.npz` or `.safetensors` file, told apart by their content. Their data is
 * aligned, and lies in the arena or in `file`. The one tensor of an `.npy` file has the name NULL. */
NamedTensors tensors_read(Arena *arena, FileBytes file);

#endif
