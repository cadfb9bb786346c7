/* `.safetensors` files: the length of a JSON header, the header, and the bytes of the tensors. */
#ifndef DIMC_FRONTEND_TENSORS_SAFETENSORS_H
#define DIMC_FRONTEND_TENSORS_SAFETENSORS_H

#include "base/output.h"
#include "frontend/tensors/tensors.h"

bool safetensors_recognise(FileBytes file);

/* In the order of the header. The data lies in `file`, and may be unaligned. A tensor of an element type that
 * dimc lacks has the type DTYPE_COUNT and no data, so that the others stay usable. */
NamedTensors safetensors_read(Arena *arena, FileBytes file);

/* A hash of the names and the bytes, in hexadecimal. */
const char *safetensors_digest(Arena *arena, NamedTensors tensors);

/* The names must be distinct, well-formed UTF-8, and other than "__metadata__". The header notes the name of
 * the model's file, and the digest. */
void safetensors_write(Arena *arena, OutputFile *file, NamedTensors tensors, const char *model,
                       const char *digest);
bool safetensors_was_written_for(Arena *arena, const char *path, const char *model);
/* Whether dimc wrote the file, and noted another digest or none. */
bool safetensors_has_other_digest(Arena *arena, FileBytes file, const char *digest);

#endif
