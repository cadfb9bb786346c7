/* A hash table in an arena; zeroed, it is empty. It cannot be iterated, so no order depends on addresses. */
#ifndef DIMC_BASE_MAP_H
#define DIMC_BASE_MAP_H

#include "base/arena.h"
#include "base/hash.h"

/* One map holds one kind of key. It keeps the key's pointer, not a copy. A missing key gives NULL. */
typedef struct Map {
    struct MapEntry *entries;
    size_t count, capacity;
} Map;

/* Keys compared by address. */
void *map_get(const Map *map, const void *key);
void map_put(Arena *arena, Map *map, const void *key, const void *value);
/* For a map whose values are numbers, such as counts: the key's number, which starts as `initial`. */
int *map_number(Arena *arena, Map *map, const void *key, int initial);

/* Strings. */
void *map_get_string(const Map *map, const char *key);
void map_put_string(Arena *arena, Map *map, const char *key, const void *value);

/* Any key, with the caller's hash. */
typedef bool (*KeysEqual)(const void *stored, const void *wanted);
void *map_get_hashed(const Map *map, uint64_t hash, const void *key, KeysEqual equal);
void map_put_hashed(Arena *arena, Map *map, uint64_t hash, const void *key, KeysEqual equal,
                    const void *value);

#endif
