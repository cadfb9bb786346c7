/* A frame holds what a plan's slots and buffers stand for in one execution: a number for each slot, and an
 * address for each buffer. */
#ifndef DIMC_RUNTIME_KERNEL_FRAME_H
#define DIMC_RUNTIME_KERNEL_FRAME_H

#include "runtime/kernel/plan.h"
#include "runtime/kernel/strided_view.h"

typedef struct Frame {
    Env *env;
    int64_t *slots;
    Address *addresses;
    uint64_t seed;     /* of the random ops */
    uint64_t seedings; /* counts the new seeds, after each of which the ops count their draws from 0 */
    /* By buffer: the view of a strided input that is read in place, or NULL. The list may be NULL too. */
    const StridedView **views;
} Frame;

/* A stride or an offset of the access, in the memory that its buffer now has. */
static inline int64_t access_distance(const Frame *frame, const Access *access, int64_t planned)
{
    const StridedView *view = frame->views ? frame->views[access->buffer] : NULL;
    return view ? strided_view_distance(view, planned) : planned;
}

/* Where its first element is. Only an empty view can start outside its buffer, and then anywhere. */
static inline Address access_address(const Frame *frame, const Access *access)
{
    Address address = frame->addresses[access->buffer];
    int64_t offset = access_distance(frame, access, frame->slots[access->offset]);
    if (offset > 0 && offset < MAX_TENSOR_BYTES)
        address.offset += (size_t)offset * dtype_size(access->dtype);
    return address;
}

/* The same for a target whose blocks are in host memory. */
static inline char *access_pointer(const Frame *frame, const Access *access)
{
    Address address = access_address(frame, access);
    return (char *)address.block + address.offset;
}

static inline int64_t kernel_parameter(const Frame *frame, const Kernel *kernel, int index)
{
    return frame->slots[kernel->parameters[index]];
}

void access_shape(const Frame *frame, const Access *access, int64_t *shape);
void access_strides(const Frame *frame, const Access *access, int64_t *strides);
int64_t access_count(const Frame *frame, const Access *access); /* fails past the limit on a tensor */

#endif
