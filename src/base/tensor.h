/* Tensors in host memory, and the shared bytes behind constants. */
#ifndef DIMC_BASE_TENSOR_H
#define DIMC_BASE_TENSOR_H

#include "base/arena.h"
#include "base/dtype.h"
#include "base/limits.h"

/* Dense and row-major. It does not own its data. */
typedef struct Tensor {
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK];
    void *data;
} Tensor;

/* Fails on a negative size, or past MAX_TENSOR_BYTES. The sizes beside a 0 count too, so once
 * this has passed, no product of some of the sizes overflows. */
size_t tensor_checked_bytes(Env *env, const Tensor *tensor);
int64_t tensor_count(const Tensor *tensor);
void tensor_strides(const Tensor *tensor, int64_t strides[MAX_RANK]); /* in elements */
const char *tensor_type_string(Arena *arena, const Tensor *tensor);   /* "f32[2, 3]" */

/* Counted references to bytes that do not change once they are shared. For the context's thread only. */
typedef struct Blob {
    Env *env;
    void *data;
    size_t size;
    int references;
    bool mapped; /* a read-only file mapping, not a block of the Env */
    Cleanup cleanup;
} Blob;

/* Each gives one reference, which a failure releases until `blob_end` or `blob_keep`. */
Blob *blob_begin(Env *env, size_t size);                        /* uninitialised, aligned */
Blob *blob_begin_mapped(Env *env, int descriptor, size_t size); /* NULL if the file cannot be mapped */
void blob_end(Blob *blob);                                      /* drops that first reference */
Blob *blob_keep(Blob *blob);                                    /* turns it into an ordinary one */

Blob *blob_retain(Blob *blob);
void blob_release(Blob *blob);
/* Says that a part will not be read for a while. A mapping gives its pages back to the system. */
void blob_rest(const Blob *blob, const void *start, size_t size);

#endif
