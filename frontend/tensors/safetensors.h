/* `.safetensors` files: the length of a JSON header, the header, and the bytes of the tensors. */
#ifndef DIMC_FRONTEND_TENSORS_SAFETENSORS_H
#define DIMC_FRONTEND_TENSORS_SAFETENSORS_H

#include "base/output.h"
#include "frontend/tensors/tensors.h"

bool safetensors_recognise(FileBytes file);

/* In the order of the header. The data lies in `file`, and may be unaligned. A tensor of an element type that
 * dimc lacks has the type DTYPE_COUNT and no data, so that the others stay usable. */
NamedTensors safetensors_read(Arena *arena, FileBytes file);

/* The names must be distinct, well-formed UTF-8, and other than "__metadata__". The header notes the name of
 * the model's file. */
void safetensors_write(Arena *arena, OutputFile *file, NamedTensors tensors, const char *model);
bool safetensors_was_written_for(Arena *arena, const char *path, const char *model);

#endif
