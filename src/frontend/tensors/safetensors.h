/* `.safetensors` files: the length of a JSON header, the header, and the bytes of the tensors. */
#ifndef DIMC_FRONTEND_TENSORS_SAFETENSORS_H
#define DIMC_FRONTEND_TENSORS_SAFETENSORS_H

#include "frontend/tensors/tensors.h"

bool safetensors_recognise(FileBytes file);

/* In the order of the header. The data lies in `file`, and may be unaligned. A tensor of an element type that
 * dimc lacks has the type DTYPE_COUNT and no data, so that the others stay usable. */
NamedTensors safetensors_read(Arena *arena, FileBytes file);

/* The names must be distinct, well-formed UTF-8, and other than "__metadata__". */
void safetensors_write(Arena *arena, OutputFile *file, NamedTensors tensors);

/* Whether the file at `path` was written by `safetensors_write`. */
bool safetensors_is_own(const char *path);

#endif
