/* Between DLPack's tensors and the dense ones of the library. */
#ifndef DIMC_API_DLPACK_H
#define DIMC_API_DLPACK_H

#include "api/call.h"

#define HOST_MEMORY ((DLDevice){kDLCPU, 0})

bool dlpack_is_on_host(const DLTensor *tensor);
/* Gets its type and shape, and no data. It may be in host memory or on `device`. Returns NULL, or what is
 * wrong with it. */
const char *dlpack_describe(const DLTensor *from, DLDevice device, Tensor *tensor);
/* The same, checked in full: a failure names it `name`. Returns its dense size in bytes. */
size_t dlpack_check(Env *env, const DLTensor *from, DLDevice device, const char *name, Tensor *tensor);

/* Both take the `tensor` that `dlpack_check` gave, and set its data. The first returns the host's strides, or
 * NULL if it is dense. The second returns whether it is dense and aligned. */
const int64_t *dlpack_locate(Env *env, const DLTensor *from, const char *name, Tensor *tensor);
bool dlpack_borrow(Env *env, const DLTensor *from, const char *name, Tensor *tensor);

/* All of the above, with any copy in the arena. */
Tensor dlpack_dense(Arena *arena, const DLTensor *from, const char *name);
/* The same in a new blob. If that borrows the host's memory, it takes over the lender, and zeroes it. */
Blob *dlpack_blob(Env *env, const DLTensor *from, const char *name, Tensor *tensor, Lender *lender);

/* Points into `tensor`, and to `strides`, which it fills for each axis: DLPack 1.2 no longer lets them be
 * NULL. */
DLTensor dlpack_view(const Tensor *tensor, int64_t *strides);

#endif
