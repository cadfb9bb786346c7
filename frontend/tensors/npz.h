/* An `.npz` file is a ZIP archive of `.npy` files, stored or deflated. Its directory stands at its end. */
#ifndef DIMC_FRONTEND_TENSORS_NPZ_H
#define DIMC_FRONTEND_TENSORS_NPZ_H

#include "frontend/tensors/tensors.h"

/* The members in the order of the directory, each as from `npy_read`. */
NamedTensors npz_read(Arena *arena, FileBytes file);

#endif
