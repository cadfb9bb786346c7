/* The memory of an execution, in blocks that only grow. */
#ifndef DIMC_RUNTIME_MEMORY_H
#define DIMC_RUNTIME_MEMORY_H

#include "base/arena.h"

typedef struct Memory {
    char *bytes;
    size_t capacity;
} Memory;

void memory_reserve(Env *env, Memory *memory, size_t size); /* drops the content if it has to grow */

/* Numbered blocks, which can be searched for an address. */
typedef struct Shelf {
    Memory *blocks, *by_address;
    int count;
    bool sorted;
} Shelf;

Shelf shelf_new(Arena *arena, int count);
void shelf_free(Env *env, const Shelf *shelf);
char *shelf_reserve(Env *env, Shelf *shelf, int block, size_t size);
bool shelf_holds(Shelf *shelf, const void *address);

#endif
