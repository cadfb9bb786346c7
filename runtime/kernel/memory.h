/* An execution's memory on its target, in blocks that only grow. */
#ifndef DIMC_RUNTIME_KERNEL_MEMORY_H
#define DIMC_RUNTIME_KERNEL_MEMORY_H

#include "runtime/kernel/target.h"

typedef struct Memory {
    void *block;
    size_t capacity;
} Memory;

/* Where it has to grow, the first drops the content, and the second keeps so many bytes at the start. */
void memory_reserve(Executor *executor, Memory *memory, size_t size);
void memory_grow(Executor *executor, Memory *memory, size_t size, size_t kept);
void memory_free(Executor *executor, Memory *memory);
void check_scratch_size(Env *env, size_t size); /* fails past the limit on a kernel's working memory */

/* Numbered blocks, which can be searched for an address. */
typedef struct MemorySet {
    Memory *blocks, *by_address;
    int count;
    bool sorted;
} MemorySet;

MemorySet memory_set_new(Arena *arena, int count);
void memory_set_free(Executor *executor, MemorySet *set);
void *memory_set_reserve(Executor *executor, MemorySet *set, int block, size_t size);
bool memory_set_holds(MemorySet *set, const void *address);

#endif
