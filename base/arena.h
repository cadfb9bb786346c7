/* Memory that is freed all at once, and arrays that grow in it. */
#ifndef DIMC_BASE_ARENA_H
#define DIMC_BASE_ARENA_H

#include "base/env.h"

/* `(Arena){.env = env}` is an empty one. */
typedef struct Arena {
    Env *env;
    struct ArenaChunk *chunks;
    char *next, *end;
} Arena;

void *arena_alloc(Arena *arena, size_t count, size_t size); /* zeroed, never NULL */
void *arena_alloc_buffer(Arena *arena, size_t size);        /* not zeroed, aligned to BUFFER_ALIGNMENT */
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *text, size_t size); /* adds the terminator */
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_clear(Arena *arena); /* keeps some memory for reuse */
void arena_free(Arena *arena);

#define NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, (size_t)(count), sizeof(type)))
#define COPY_ARRAY(arena, type, items, count)                                                                \
    ((type *)arena_copy(arena, items, (size_t)(count), sizeof(type)))

/* An arena for temporary data, kept in a local variable. Either `scratch_end` or a failure frees it. */
typedef struct Scratch {
    Arena arena;
    Cleanup cleanup;
} Scratch;

Arena *scratch_begin(Env *env, Scratch *scratch);
void scratch_end(Scratch *scratch);

/* A growing array; zeroed, it is empty. PUSH evaluates `item` after it has made room,
 * so `item` must not push to the same array. */
#define VEC(type)                                                                                            \
    struct {                                                                                                 \
        type *items;                                                                                         \
        int count, capacity;                                                                                 \
    }
#define PUSH(arena, vec, ...)                                                                                \
    do {                                                                                                     \
        if ((vec)->count == (vec)->capacity)                                                                 \
            (vec)->items = vec_grow(arena, (vec)->items, &(vec)->capacity, sizeof(*(vec)->items));           \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                          \
        (vec)->count++;                                                                                      \
    } while (0)

void *vec_grow(Arena *arena, const void *items, int *capacity, size_t size);

#endif
