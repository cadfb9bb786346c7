#include "base/arena.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAS_ASAN 1
#endif
#endif

/* Under AddressSanitizer, objects are kept apart by poisoned gaps. */
#ifdef HAS_ASAN
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP = 0 };
#endif

enum { FIRST_CHUNK = 4 << 10, LARGEST_CHUNK = 1 << 20, ALIGNMENT = 8 };

typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t size;
} ArenaChunk;

static void use_chunk(Arena *arena, ArenaChunk *chunk)
{
    arena->chunks = chunk;
    arena->next = (char *)(chunk + 1);
    arena->end = arena->next + chunk->size;
    ASAN_POISON_MEMORY_REGION(arena->next, chunk->size);
}

static void add_chunk(Arena *arena, size_t needed)
{
    size_t size = arena->chunks ? MIN(2 * arena->chunks->size, LARGEST_CHUNK) : FIRST_CHUNK;
    size = MAX(size, needed);
    ArenaChunk *chunk = env_alloc_buffer(arena->env, sizeof(ArenaChunk) + size);
    *chunk = (ArenaChunk){arena->chunks, size};
    use_chunk(arena, chunk);
}

static void *take(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        fail_as(arena->env, STATUS_NO_MEMORY, "out of memory: cannot allocate %zu items", count);
    size_t rounded = (bytes + GAP + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->chunks || rounded > (size_t)(arena->end - arena->next))
        add_chunk(arena, rounded);
    char *start = arena->next;
    arena->next += rounded;
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
    return start;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    return memset(take(arena, count, size), 0, count * size);
}

void *arena_alloc_buffer(Arena *arena, size_t size)
{
    char *start = take(arena, size / BUFFER_ALIGNMENT + 2, BUFFER_ALIGNMENT);
    return start + -(uintptr_t)start % BUFFER_ALIGNMENT;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = take(arena, count, size);
    return count && size ? memcpy(copy, items, count * size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t size)
{
    char *copy = take(arena, size + 1, 1);
    if (size)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = arena_alloc(arena, (size_t)MAX(size, 0) + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)MAX(size, 0) + 1, format, arguments);
    va_end(arguments);
    return text;
}

static void free_chunks(Env *env, ArenaChunk *chunk)
{
    while (chunk) {
        ArenaChunk *older = chunk->older;
        ASAN_UNPOISON_MEMORY_REGION(chunk + 1, chunk->size);
        env_free(env, chunk);
        chunk = older;
    }
}

void arena_clear(Arena *arena)
{
    if (!arena->chunks)
        return;
    free_chunks(arena->env, arena->chunks->older);
    arena->chunks->older = NULL;
    use_chunk(arena, arena->chunks);
}

void arena_free(Arena *arena)
{
    free_chunks(arena->env, arena->chunks);
    *arena = (Arena){.env = arena->env};
}

static void free_scratch(void *arena)
{
    arena_free(arena);
}

Arena *scratch_begin(Env *env, Scratch *scratch)
{
    scratch->arena = (Arena){.env = env};
    defer(env, &scratch->cleanup, free_scratch, &scratch->arena);
    return &scratch->arena;
}

void scratch_end(Scratch *scratch)
{
    defer_run(scratch->arena.env, &scratch->cleanup);
}

void *vec_grow(Arena *arena, const void *items, int *capacity, size_t size)
{
    if (*capacity > INT_MAX / 2)
        fail_as(arena->env, STATUS_NO_MEMORY, "out of memory: a list has more than %d items", *capacity);
    int larger = *capacity ? 2 * *capacity : 4;
    void *grown = take(arena, (size_t)larger, size);
    if (*capacity)
        memcpy(grown, items, (size_t)*capacity * size);
    *capacity = larger;
    return grown;
}
