/* Tensors that are spread over several `.safetensors` files, the shards, with an index beside them:
 *
 *     {"metadata": {...}, "weight_map": {"embed.weight": "model-00001-of-00002.safetensors", ...}} */
#ifndef DIMC_FRONTEND_TENSORS_SHARDS_H
#define DIMC_FRONTEND_TENSORS_SHARDS_H

#include "frontend/tensors/tensors.h"

typedef struct ShardEntry {
    const char *key;
    const char *shard; /* relative to the folder of the index */
} ShardEntry;

typedef VEC(ShardEntry) ShardIndex;
typedef VEC(Blob *) Blobs;

bool shard_index_recognise(FileBytes file);
ShardIndex shard_index_read(Arena *arena, FileBytes file);

/* The tensors that the index lists, as from `tensors_read`. `index.name` is its path. Each shard is added to
 * `shards`, which the caller releases, also after a failure. */
NamedTensors shards_read(Arena *arena, FileBytes index, Blobs *shards);

#endif
