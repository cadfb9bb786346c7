#include "runtime/kernel/memory.h"

#include <stdlib.h>
#include <string.h>

static bool has_room(const Memory *memory, size_t size)
{
    return memory->block && size <= memory->capacity;
}

typedef struct Allocation {
    Executor *executor;
    Memory *memory;
    size_t capacity;
} Allocation;

static void allocate(void *argument)
{
    const Allocation *allocation = argument;
    Executor *executor = allocation->executor;
    *allocation->memory =
        (Memory){executor->functions->allocate(executor, allocation->capacity), allocation->capacity};
}

/* Sizes that grew once tend to grow again, so it then leaves room, if there is any: a device is often nearly
 * full. */
void memory_reserve(Executor *executor, Memory *memory, size_t size)
{
    if (has_room(memory, size))
        return;
    Env *env = executor->frame->env;
    bool leaves_room = memory->block && !env->limit;
    memory_free(executor, memory);
    if (!leaves_room || !protect(env, allocate, &(Allocation){executor, memory, size + size / 4}))
        allocate(&(Allocation){executor, memory, size});
}

typedef struct OldMemory {
    Executor *executor;
    Memory memory;
} OldMemory;

static void free_old(void *argument)
{
    OldMemory *old = argument;
    memory_free(old->executor, &old->memory);
}

void memory_grow(Executor *executor, Memory *memory, size_t size, size_t kept)
{
    if (!kept) {
        memory_reserve(executor, memory, size);
        return;
    }
    OldMemory old = {executor, *memory};
    allocate(&(Allocation){executor, memory, size});
    Cleanup cleanup;
    defer(executor->frame->env, &cleanup, free_old, &old);
    executor->functions->copy(executor, (Address){memory->block, 0}, (Address){old.memory.block, 0}, kept);
    defer_run(executor->frame->env, &cleanup);
}

void memory_free(Executor *executor, Memory *memory)
{
    if (memory->block)
        executor->functions->release(executor, memory->block);
    *memory = (Memory){NULL, 0};
}

void check_scratch_size(Env *env, size_t size)
{
    if (size >= (size_t)MAX_TENSOR_BYTES)
        fail(env, "a kernel's working memory passes the limit of %lld bytes", (long long)MAX_TENSOR_BYTES);
}

MemorySet memory_set_new(Arena *arena, int count)
{
    Memory *blocks = NEW_ARRAY(arena, Memory, 2 * (size_t)count);
    return (MemorySet){blocks, blocks + count, count, true};
}

void memory_set_free(Executor *executor, MemorySet *set)
{
    set->sorted = false;
    for (int i = 0; i < set->count; i++)
        memory_free(executor, &set->blocks[i]);
}

void *memory_set_reserve(Executor *executor, MemorySet *set, int block, size_t size)
{
    Memory *memory = &set->blocks[block];
    set->sorted &= has_room(memory, size);
    memory_reserve(executor, memory, size);
    return memory->block;
}

static int compare_starts(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const Memory *)a)->block, second = (uintptr_t)((const Memory *)b)->block;
    return (first > second) - (first < second);
}

static int compare_with_block(const void *address, const void *block)
{
    const Memory *memory = block;
    uintptr_t wanted = *(const uintptr_t *)address, start = (uintptr_t)memory->block;
    return wanted < start ? -1 : wanted - start >= memory->capacity;
}

bool memory_set_holds(MemorySet *set, const void *address)
{
    size_t count = (size_t)set->count;
    if (!set->sorted) {
        memcpy(set->by_address, set->blocks, count * sizeof(Memory));
        qsort(set->by_address, count, sizeof(Memory), compare_starts);
        set->sorted = true;
    }
    return bsearch(&(uintptr_t){(uintptr_t)address}, set->by_address, count, sizeof(Memory),
                   compare_with_block);
}
