/* A gather in a loop is a load that is always copied a tile at a time. Each of its indices adds an offset to
 * the rows of the tile, to its columns, or to each single element:
 *
 *     table[ids[r]][c]       an embedding        one offset for each row, and the rows are copied whole
 *     x[r][positions[c]]     a resized image     one offset for each column, which serves all rows
 *     x[r][index[r][c]]      gather_elements     the offsets of the columns are found anew for each row
 *
 * A thread cannot fail, so it only notes that an index is out of range. The caller then looks for it. */
#ifndef DIMC_RUNTIME_CPU_LOOP_GATHER_H
#define DIMC_RUNTIME_CPU_LOOP_GATHER_H

#include "runtime/cpu/loop/tiling.h"

/* The table of a gather, and each of its indices, as a tile of the same rows and columns. */
typedef struct GatheredTile {
    StridedTile table;
    int lookup_count;
    StridedTile indices[MAX_RANK];
    int64_t sizes[MAX_RANK], strides[MAX_RANK]; /* of the table's axes that they go into */
} GatheredTile;

/* Scratch memory. */
typedef struct GatherRoom {
    int64_t row_offsets[MAX_TILE_ROWS], column_offsets[LARGE_TILE_FLOATS];
    char elements[(LARGE_TILE_FLOATS + LINE_FLOATS) * sizeof(int64_t)];
} GatherRoom;

/* Both return false if an index is out of range. The first copies to a tile of the table's own type, and the
 * second as TileCopies reads. */
bool gather_into(const Loop *loop, const GatheredTile *tile, GatherRoom *room, const StridedTile *to);
bool gather_values(const Loop *loop, const GatheredTile *tile, GatherRoom *room, float *values);

/* Fails if an index of the access is outside an axis of that size. */
void check_indices(const Frame *frame, const Access *indices, int axis, int64_t size);

#endif
