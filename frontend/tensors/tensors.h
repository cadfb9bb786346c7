/* Tensors in files: the inputs and outputs of a run, and the weights of an `.ir` model.
 *
 * A reader gets the whole file as bytes, and returns tensors that point into them.
 * It copies only what it must change: elements that are compressed, byte-swapped or in column-major order.
 * The file that `numpy.save` writes for a float32 array of shape (2, 3) is
 *
 *     \x93NUMPY, a version, a length, {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, 24 bytes
 *
 * and reads as one Tensor of type f32[2, 3] whose data is those last 24 bytes.
 *
 * No offset or length in a file is trusted. The readers reach its parts through `file_part` and
 * `file_integer`, which fail with the file's name where it is too short. */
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

/* Stores the elements of `from` in `to`, which has as many. Returns false if one does not fit its new type.
 */
bool tensor_convert(const Tensor *from, const Tensor *to);

/* For the readers. */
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
