/* Lays out the buffers of a stage by liveness: each takes the tightest hole that a dead one left.
 * Only a few holes are remembered, so the time is linear. */
#include "runtime/placement.h"

#include "runtime/kernel/blocks.h"

enum { MAX_HOLES = 32 };

typedef struct Heap {
    Placement holes[MAX_HOLES]; /* no two touch, and none touches the top */
    int hole_count;
    size_t top, peak;
} Heap;

static size_t take(Heap *heap, size_t size)
{
    Placement *best = NULL;
    for (Placement *hole = heap->holes; hole < heap->holes + heap->hole_count; hole++)
        if (hole->size >= size && (!best || hole->size < best->size))
            best = hole;
    if (!best) {
        heap->top += size;
        heap->peak = MAX(heap->peak, heap->top);
        return heap->top - size;
    }
    size_t offset = best->offset;
    *best = (Placement){offset + size, best->size - size};
    if (!best->size)
        *best = heap->holes[--heap->hole_count];
    return offset;
}

static void give_back(Heap *heap, Placement freed)
{
    for (int i = heap->hole_count - 1; i >= 0; i--) {
        Placement hole = heap->holes[i];
        if (hole.offset + hole.size == freed.offset || freed.offset + freed.size == hole.offset) {
            freed = (Placement){MIN(hole.offset, freed.offset), hole.size + freed.size};
            heap->holes[i] = heap->holes[--heap->hole_count];
        }
    }
    if (freed.offset + freed.size == heap->top) {
        heap->top = freed.offset;
    } else if (heap->hole_count < MAX_HOLES) {
        heap->holes[heap->hole_count++] = freed;
    } else {
        Placement *smallest = heap->holes;
        for (int i = 1; i < MAX_HOLES; i++)
            if (heap->holes[i].size < smallest->size)
                smallest = &heap->holes[i];
        if (smallest->size < freed.size)
            *smallest = freed;
    }
}

/* Never 0, so that each buffer has an address of its own. */
static size_t buffer_size(const Buffer *buffer, const Frame *frame)
{
    Tensor tensor;
    tensor.dtype = buffer->dtype;
    tensor.rank = buffer->rank;
    for (int i = 0; i < buffer->rank; i++)
        tensor.shape[i] = frame->slots[buffer->shape[i]];
    size_t size = tensor_checked_bytes(frame->env, &tensor);
    return aligned_size(MAX(size, 1));
}

Footprint place_buffers(const Plan *plan, const Stage *stage, const Frame *frame, Placement *placements)
{
    const Buffer *buffers = plan->buffers.items;
    Heap heap = {.hole_count = 0};
    size_t output = 0;
    int dead = 0;
    for (int i = stage->buffers.begin; i < stage->buffers.end; i++) {
        const Buffer *buffer = &buffers[i];
        if (buffer->kind != BUFFER_TEMPORARY && buffer->kind != BUFFER_OUTPUT)
            continue;
        while (dead < stage->deaths.count &&
               buffers[stage->deaths.items[dead]].last_step < buffer->first_step)
            give_back(&heap, placements[stage->deaths.items[dead++]]);
        frame->env->site = plan->steps.items[buffer->first_step].kernel.site;
        size_t size = buffer_size(buffer, frame);
        placements[i] = (Placement){buffer->kind == BUFFER_OUTPUT ? output : take(&heap, size), size};
        output += buffer->kind == BUFFER_OUTPUT ? size : 0;
        if (MAX(output, heap.peak) > (size_t)MAX_TENSOR_BYTES)
            fail(frame->env, "the tensors of one run pass the limit of %lld bytes",
                 (long long)MAX_TENSOR_BYTES);
    }
    return (Footprint){heap.peak, output};
}
