#include "frontend/tensors/shards.h"

#include "base/map.h"
#include "base/path.h"
#include "frontend/json.h"
#include "frontend/tensors/safetensors.h"

#include <string.h>

enum { LONGEST_INDEX = 100000000 };

static FileBytes without_byte_order_mark(FileBytes file)
{
    size_t mark = file_starts_with(file, "\xEF\xBB\xBF") ? 3 : 0;
    return (FileBytes){file.name, (const char *)file.data + mark, file.size - mark};
}

bool shard_index_recognise(FileBytes file)
{
    return !safetensors_recognise(file) && file_opens_object(without_byte_order_mark(file), 0);
}

ShardIndex shard_index_read(Arena *arena, FileBytes file)
{
    Env *env = arena->env;
    if (file.size > LONGEST_INDEX)
        fail_in_file(env, file, "passes the limit of %d bytes for an index of shards", LONGEST_INDEX);
    FileBytes text = without_byte_order_mark(file);
    json_error_t error;
    Cleanup cleanup;
    json_t *root = parse_json(env, &cleanup, text.data, text.size, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        fail_in_file(env, file, "is damaged in line %d: %s", error.line, error.text);
    json_t *map = json_object_get(root, "weight_map"), *shard;
    if (!json_is_object(map))
        fail_in_file(env, file, "is JSON, but no index of shards: it has no \"weight_map\"");
    ShardIndex index = {0};
    const char *key;
    json_object_foreach(map, key, shard)
    {
        if (!json_is_string(shard))
            fail_in_file(env, file, "names no file for the tensor '%.200s'", key);
        PUSH(arena, &index,
             (ShardEntry){arena_string(arena, key, strlen(key)),
                          arena_string(arena, json_string_value(shard), json_string_length(shard))});
    }
    defer_run(env, &cleanup);
    return index;
}

/* Gives the tensors of one shard by their names. */
static Map *read_shard(Arena *arena, const char *path, Blobs *shards)
{
    PUSH(arena, shards, NULL);
    Blob *content = shards->items[shards->count - 1] = blob_keep(file_read(arena->env, path));
    NamedTensors tensors = tensors_read(arena, (FileBytes){path, content->data, content->size});
    Map *by_name = NEW(arena, Map);
    for (int i = 0; i < tensors.count && tensors.items[i].name; i++)
        map_put_string(arena, by_name, tensors.items[i].name, &tensors.items[i]);
    return by_name;
}

NamedTensors shards_read(Arena *arena, FileBytes index, Blobs *shards)
{
    ShardIndex entries = shard_index_read(arena, index);
    NamedTensor *items = NEW_ARRAY(arena, NamedTensor, entries.count);
    Map by_file = {0}; /* a shard is read once, however the index spells it */
    for (int i = 0; i < entries.count; i++) {
        ShardEntry entry = entries.items[i];
        const char *path = path_beside_model(arena, index.name, entry.shard);
        FileStamp stamp = file_stamp(path);
        const char *identity = arena_format(arena, "%llx:%llx", (unsigned long long)stamp.device,
                                            (unsigned long long)stamp.inode);
        if (!map_get_string(&by_file, identity))
            map_put_string(arena, &by_file, identity, read_shard(arena, path, shards));
        const NamedTensor *found = map_get_string(map_get_string(&by_file, identity), entry.key);
        if (!found)
            fail_in_file(arena->env, index, "lists '%.200s' in '%.200s', which holds no such tensor",
                         entry.key, entry.shard);
        items[i] = *found;
    }
    return (NamedTensors){items, entries.count};
}
