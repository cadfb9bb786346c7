/* The second operand of a contraction: its shape, its chunks, and its packed form.
 *
 * The weights of one group are a matrix with a row for each tap and channel. A matmul has one tap and K
 * channels. A depthwise conv or a window has one channel, which is another one for each column. A conv in
 * groups of QUAD is treated likewise, with QUAD channels, since a vector holds whole groups.
 *
 * Packing cuts that matrix into chunks of rows, and each chunk into panels as wide as a register tile. A
 * panel is dense and row-major, so a microkernel reads it from front to back. The last panel is as narrow as
 * whole vectors allow. With vectors of 8 lanes, a matrix of [600, 40] is packed as
 *
 *     chunk 0: [200][16] [200][16] [200][8]    chunk 1: the same    chunk 2: the same */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_FILTER_H
#define DIMC_RUNTIME_CPU_CONTRACT_FILTER_H

#include "runtime/cpu/contract/channelwise_simd.h"
#include "runtime/cpu/contract/gemm_simd.h"
#include "runtime/cpu/contract/winograd_simd.h"
#include "runtime/cpu/machine/tuning.h"

enum {
    LAST_AXIS = MAX_SPATIAL - 1,           /* fewer spatial axes are filled up in front with axes of size 1 */
    CHUNK_DEPTH = 256,                     /* the most taps times channels in a chunk */
    CHUNK_TAPS = 64,                       /* the most taps in a chunk */
    MOST_DEPTHWISE_LINES = CHUNK_TAPS / 3, /* of a window that suits the depthwise microkernels */
    CACHED_COLUMNS = 64, /* a chunk's weights for so many stay in the cache while the row tiles pass */
};

/* Each has a file of its own name. */
typedef enum ContractMethod {
    METHOD_GEMM,
    METHOD_CHANNELWISE,
    METHOD_PLANAR,
    METHOD_WINOGRAD
} ContractMethod;

/* The second operand, as `groups` matrices of [taps * channels, columns]. A window has one too, without
 * weights. */
typedef struct Filter {
    ContractMethod method;
    int64_t groups, channels, columns, window[MAX_SPATIAL], taps;
    int64_t channel_stride, column_stride, tap_strides[MAX_SPATIAL]; /* of the weights before packing */
    int64_t chunk_taps, chunk_channels; /* a chunk has several taps only if it has all the channels */
} Filter;

/* The part of a sum that is added up in registers: `taps` from `tap` on, by `channels` from `channel` on. */
typedef struct Chunk {
    int64_t tap, channel, channels;
    int taps;
    bool first, last;
} Chunk;

struct PackedContraction {
    ContractSpec spec;
    Tuning tuning;
    const GemmMicrokernels *gemm;
    const ChannelwiseMicrokernels *channelwise;
    const WinogradMicrokernels *winograd;
    const struct StripMicrokernels *narrow;
    /* The rest is only for constant weights. Other weights are packed a chunk at a time, by each task. */
    Filter filter;
    int64_t panel_floats;
    const float *panels;         /* [group][chunk][panel], or as winograd.c lays them out; or NULL */
    const struct Strips *strips; /* in place of `panels`, for narrow weights */
};

/* `window` and `channels` are read only for a window, and `w` only for the other kinds. */
Filter filter_from(const ContractSpec *spec, const ContractLayout *w, const int64_t *window,
                   int64_t channels);
Chunk first_chunk(const Filter *filter);
bool next_chunk(const Filter *filter, Chunk *chunk); /* false after the last */

/* Offsets count floats. The first is in the weights before packing, and the second in a group's panels. */
int64_t tap_offset(const Filter *filter, int64_t tap);
int64_t packed_offset(const GemmMicrokernels *gemm, const Filter *filter, Chunk chunk, int64_t column);
/* The distance between groups in the weights that tasks read: the panels, if there are any. */
int64_t group_stride(const PackedContraction *packed, const Filter *filter);

/* Packs some columns of a chunk. `w` and `scale` are those of the first of these columns. */
void pack_chunk(const GemmMicrokernels *gemm, const Filter *filter, Chunk chunk, const void *w,
                int64_t columns, const float *scale, float *to);
void pack_filter(Arena *arena, PackedContraction *packed);
/* Gives back the pages of the constant weights in [first, first + count) along the axis with this stride. */
void release_weights(const ContractSpec *spec, int64_t first, int64_t count, int64_t stride);

/* Where to prefetch `count` floats of the panels: at `offset`, or earlier if they would pass the end, since a
 * prefetch of unmapped memory is very slow. NULL if there are not so many. */
const float *weights_to_prefetch(const PackedContraction *packed, int64_t offset, int64_t count);

#endif
