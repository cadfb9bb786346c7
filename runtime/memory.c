/* Growing blocks, and finding the one that holds an address. */
#include "runtime/memory.h"

#include <stdlib.h>
#include <string.h>

static bool has_room(const Memory *memory, size_t size)
{
    return memory->bytes && size <= memory->capacity;
}

/* Sizes that grew once tend to grow again, so it then leaves room. */
void memory_reserve(Env *env, Memory *memory, size_t size)
{
    if (has_room(memory, size))
        return;
    size_t capacity = memory->bytes && !env->limit ? size + size / 4 : size;
    env_free(env, memory->bytes);
    *memory = (Memory){NULL, 0};
    memory->bytes = env_alloc_buffer(env, capacity);
    memory->capacity = capacity;
}

Shelf shelf_new(Arena *arena, int count)
{
    Memory *blocks = NEW_ARRAY(arena, Memory, 2 * (size_t)count);
    return (Shelf){blocks, blocks + count, count, true};
}

void shelf_free(Env *env, const Shelf *shelf)
{
    for (int i = 0; i < shelf->count; i++)
        env_free(env, shelf->blocks[i].bytes);
}

char *shelf_reserve(Env *env, Shelf *shelf, int block, size_t size)
{
    Memory *memory = &shelf->blocks[block];
    shelf->sorted &= has_room(memory, size);
    memory_reserve(env, memory, size);
    return memory->bytes;
}

static int compare_starts(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const Memory *)a)->bytes, second = (uintptr_t)((const Memory *)b)->bytes;
    return (first > second) - (first < second);
}

static int compare_with_block(const void *address, const void *block)
{
    const Memory *memory = block;
    uintptr_t wanted = *(const uintptr_t *)address, start = (uintptr_t)memory->bytes;
    return wanted < start ? -1 : wanted - start >= memory->capacity;
}

bool shelf_holds(Shelf *shelf, const void *address)
{
    size_t count = (size_t)shelf->count;
    if (!shelf->sorted) {
        memcpy(shelf->by_address, shelf->blocks, count * sizeof(Memory));
        qsort(shelf->by_address, count, sizeof(Memory), compare_starts);
        shelf->sorted = true;
    }
    return bsearch(&(uintptr_t){(uintptr_t)address}, shelf->by_address, count, sizeof(Memory),
                   compare_with_block);
}
