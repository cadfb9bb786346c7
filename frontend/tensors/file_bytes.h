/* What the readers of tensor files share. No offset or length in a file is trusted: they reach its parts
 * through `file_part` and `file_integer`, which fail with the file's name where it is too short. */
#ifndef DIMC_FRONTEND_TENSORS_FILE_BYTES_H
#define DIMC_FRONTEND_TENSORS_FILE_BYTES_H

#include "base/tensor.h"

/* The content of a file, and its name for messages. */
typedef struct FileBytes {
    const char *name;
    const void *data;
    size_t size;
} FileBytes;

_Noreturn void fail_in_file(Env *env, FileBytes file, const char *format, ...) PRINTF_LIKE(3, 4);
bool file_starts_with(FileBytes file, const char *magic);
bool file_opens_object(FileBytes file, size_t offset); /* as JSON does, after any white space */
/* The little-endian integer of `size` bytes at `offset`. Both fail past the end of the file. */
uint64_t file_integer(Env *env, FileBytes file, uint64_t offset, int size);
FileBytes file_part(Env *env, FileBytes file, uint64_t offset, uint64_t size);
size_t file_tensor_bytes(Env *env, FileBytes file,
                         const Tensor *tensor);  /* checked; a failure names the file */
void tensor_align(Arena *arena, Tensor *tensor); /* copies the data if it must */

#endif
