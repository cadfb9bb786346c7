#include "base/map.h"

#include <string.h>

typedef struct MapEntry {
    uint64_t hash; /* odd, or 0 in a free entry */
    const void *key, *value;
} MapEntry;

/* The entry that holds the key, or the free one where it belongs. A NULL `equal` compares addresses. */
static MapEntry *probe(const Map *map, uint64_t hash, const void *key, KeysEqual equal)
{
    size_t mask = map->capacity - 1;
    for (size_t at = (hash >> 1) & mask;; at = (at + 1) & mask) {
        MapEntry *entry = &map->entries[at];
        if (!entry->hash || (entry->hash == hash && (equal ? equal(entry->key, key) : entry->key == key)))
            return entry;
    }
}

static void grow(Arena *arena, Map *map)
{
    Map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    larger.entries = NEW_ARRAY(arena, MapEntry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].hash)
            *probe(&larger, map->entries[i].hash, map->entries[i].key, NULL) = map->entries[i];
    *map = larger;
}

void *map_get_hashed(const Map *map, uint64_t hash, const void *key, KeysEqual equal)
{
    return map->count ? (void *)probe(map, hash | 1, key, equal)->value : NULL;
}

void map_put_hashed(Arena *arena, Map *map, uint64_t hash, const void *key, KeysEqual equal,
                    const void *value)
{
    if (3 * map->count >= 2 * map->capacity)
        grow(arena, map);
    MapEntry *entry = probe(map, hash | 1, key, equal);
    map->count += !entry->hash;
    *entry = (MapEntry){hash | 1, key, value};
}

void *map_get(const Map *map, const void *key)
{
    return map_get_hashed(map, hash_mix(0, (uintptr_t)key), key, NULL);
}

void map_put(Arena *arena, Map *map, const void *key, const void *value)
{
    map_put_hashed(arena, map, hash_mix(0, (uintptr_t)key), key, NULL, value);
}

int *map_number(Arena *arena, Map *map, const void *key, int initial)
{
    int *number = map_get(map, key);
    if (!number) {
        number = COPY_ARRAY(arena, int, &initial, 1);
        map_put(arena, map, key, number);
    }
    return number;
}

static bool strings_equal(const void *stored, const void *wanted)
{
    return strcmp(stored, wanted) == 0;
}

void *map_get_string(const Map *map, const char *key)
{
    return map_get_hashed(map, hash_bytes(0, key, strlen(key)), key, strings_equal);
}

void map_put_string(Arena *arena, Map *map, const char *key, const void *value)
{
    map_put_hashed(arena, map, hash_bytes(0, key, strlen(key)), key, strings_equal, value);
}
