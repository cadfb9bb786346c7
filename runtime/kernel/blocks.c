/* Carving scratch memory. */
#include "runtime/kernel/blocks.h"

void *carve(Carver *carver, int64_t count, size_t size)
{
    size_t start = carver->used;
    carver->used += aligned_size((size_t)count * size);
    return carver->base ? carver->base + start : NULL;
}
