/* The left operand of a matrix product, as the microkernels read it. The rows of a task are dealt out to
 * RowTiles. For each chunk a tile points at x in place, or at a copy where it meets padding or x is
 * transposed. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_ROW_TILES_H
#define DIMC_RUNTIME_CPU_CONTRACT_ROW_TILES_H

#include "runtime/cpu/contract/taps.h"

typedef struct GemmScratch {
    RowTile *tiles;
    WindowPosition *positions;
    TapTable *taps;
    int64_t *offsets;      /* for each tile that skips taps or is gathered, one a tap */
    int64_t *term_offsets; /* where terms are taps: those in x, and then those in a gathered row */
    float *gathered, *panels;
    int tile_count;
    int64_t row_spacing; /* how many rows of the result apart the rows of a tile are */
} GemmScratch;

/* Whether x is contiguous from image to image and not along its channels, as it is in the gradient of a
 * conv's weights. The rows of a matmul count as images of one position, so that holds for a transposed x too.
 * A row tile then has one position of several images. */
bool has_images_last(const BoundContraction *bound);

GemmScratch carve_gemm_scratch(const BoundContraction *bound, Carver *carver);
void lay_out_tiles(const ContractTask *task, GemmScratch *scratch);
/* Points the tiles at their terms of the chunk. A sliding window's `positions` must have been found. */
void prepare_tiles(const ContractTask *task, const GemmScratch *scratch, Chunk chunk);
/* The prepared tiles may group the terms of a chunk into other taps than the filter has. */
int64_t channels_of_a_tap(const BoundContraction *bound, Chunk chunk);

#endif
