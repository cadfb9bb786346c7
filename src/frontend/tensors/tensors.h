/* What the readers of tensor files share. */
#ifndef DIMC_FRONTEND_TENSORS_TENSORS_H
#define DIMC_FRONTEND_TENSORS_TENSORS_H

#include "base/file.h"

typedef struct NamedTensor {
    const char *name;
    Tensor tensor;
} NamedTensor;

typedef struct NamedTensors {
    const NamedTensor *items;
    int count;
} NamedTensors;

/* The content of a file, and its name for messages. */
typedef struct FileBytes {
    const char *name;
    const void *data;
    size_t size;
} FileBytes;

/* The tensors of an `.npy`, `.npz` or `.safetensors` file, told apart by their content. Their data is
 * aligned, and lies in the arena or in `file`. The one tensor of an `.npy` file has the name NULL. */
NamedTensors tensors_read(Arena *arena, FileBytes file);

#endif
