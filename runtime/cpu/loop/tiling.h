/* How a bind cuts a loop's space into tiles. */
#ifndef DIMC_RUNTIME_TILING_H
#define DIMC_RUNTIME_TILING_H

#include "runtime/cpu/loop/loop.h"

enum {
    TILE_FLOATS = 4096,
    MAX_TILE_ROWS = 256,
    MAX_TILE_AXES = MAX_RANK + 2,
    /* The lengths of the homes in scratch memory. The padding keeps them in different sets of the cache. */
    TILE_PADDING = 80,
    TILE_HOME = TILE_FLOATS + TILE_PADDING,
    STRIP_FLOATS = 1024,
    STRIP_HOME = STRIP_FLOATS + 16,
    MAX_UNIT_LANES = 1024,
};

typedef struct TileAxis {
    int64_t size, step; /* a tile takes `step` of it */
    bool marked;
    int source; /* the loop's axis that has its strides, or -1 */
} TileAxis;

/* The last axis runs along the columns of a tile and the one before along its rows. */
typedef struct Tiling {
    const Loop *loop;
    const Access *accesses;
    int rank;
    TileAxis axes[MAX_TILE_AXES];
    /* A short reduced axis inside a kept one is joined with it. The columns then come in groups, which are
     * reduced last. */
    int64_t group;
    int64_t *strides; /* for each access: one for each axis, and then the one between groups */
    int64_t unit_count, unit_tiles, reduced_count;
    int64_t kept_home;    /* the floats that keep one value of one tile for a later pass */
    int64_t summed_tiles; /* that a reduction goes through before its f32 parts join its f64 totals */
    int fetched_axis;     /* the next tile along it is worth fetching early; or -1 */
    bool streams;         /* the loop moves more than the caches hold */
} Tiling;

static inline int64_t *tiling_strides(const Tiling *tiling, int access)
{
    return tiling->strides + (ptrdiff_t)access * (tiling->accesses->rank + 3);
}

Tiling *tiling_new(Arena *arena, const Loop *loop);
Work tiling_bind(Tiling *tiling, const Frame *frame, int threads); /* without the scratch memory */
void tiling_bind_epilogue(Tiling *tiling, const Frame *frame);

#endif
