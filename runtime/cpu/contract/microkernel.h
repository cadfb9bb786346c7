/* The vector kernels behind the contractions, built for each instruction set.
 *
 * They work on tiles of up to TILE_ROWS rows by one panel of columns, which fill the registers. Packed
 * weights are a sequence of panels, each [depth][columns]; the last is as narrow as whole vectors allow. */
#ifndef DIMC_RUNTIME_CONTRACT_KERNELS_H
#define DIMC_RUNTIME_CONTRACT_KERNELS_H

#include "runtime/cpu/contract/contract.h"
#include "runtime/kernel/blocks.h"

enum { TILE_ROWS = 6, QUAD = 4 };

/* Where a block of the result goes. The pointers are those of its first row and column. */
typedef struct Destination {
    float *result;
    bool accumulate;            /* onto what an earlier part of the depth left there */
    const float *bias, *addend; /* or NULL */
    bool clamp;
    float low, high;
} Destination;

#define SKIPPED_TAP INT64_MIN

/* Element k of tap t of row i is rows[i][offsets[t] + k * step]. */
typedef struct RowTile {
    const float *rows[TILE_ROWS];
    const int64_t *offsets;
    int64_t step;
    int count;
    int64_t first_row, result_offset, result_stride;
} RowTile;

/* Row tiles times a few panels. */
typedef struct ProductBlock {
    const RowTile *tiles;
    int tile_count, taps;
    int64_t depth, columns; /* the depth of one tap */
    const float *w;
    int64_t w_stride;     /* 0 if packed; else `w` is a row-major matrix of whole vectors */
    const float *w_later; /* as many weights again, to be fetched meanwhile; or NULL */
    bool fetches_result;  /* ahead of each tile, because it is too large for the cache */
    Destination destination;
} ProductBlock;

/* One tile of a depthwise conv or a window. Channel c of tap t of row i is sources[t][i][c * step]. */
typedef struct ChannelBlock {
    ContractKind kind;
    const float *(*sources)[TILE_ROWS]; /* sources[t][0] is NULL for a tap that is padding in all rows */
    const float *padding;               /* the source that stands for padding; its step is 1 */
    int count, taps;
    int depth; /* 1, or QUAD for a conv whose columns each read all the channels of their group */
    int64_t step, channels, result_stride;
    const float *w; /* packed, with a depth of `taps * depth` */
    Destination destination;
} ChannelBlock;

enum { STRIP = 7, WIDEST_STRIP_WINDOW = 7, STRIP_SOURCES = 2 * (STRIP - 1) + WIDEST_STRIP_WINDOW };

/* Up to STRIP neighbouring positions of a depthwise conv, whose window is 3, 5 or 7 wide and moves by 1 or 2.
 * Each element is loaded once for all of them. The channels are dense, and whole vectors. */
typedef struct StripBlock {
    int count, width, stride, lines, taps;
    const float *(*sources)[STRIP_SOURCES]; /* the elements under the strip, in each line of the window */
    const int *first_taps;                  /* of each line */
    int64_t ahead;                          /* how far on the next strip's elements lie */
    int64_t channels, result_stride;
    const float *w; /* packed, with a depth of `taps` */
    Destination destination;
} StripBlock;

/* At position i of a run, a tap reads place first + i * stride of its line, or padding if that is outside. */
typedef struct LineTap {
    const float *line;
    int64_t first;
    float weight;
} LineTap;

/* A run of positions in one line of a plane. */
typedef struct LineBlock {
    ContractKind kind;
    const LineTap *taps;
    int tap_count;
    int64_t lowest, highest; /* bounds on the taps' `first` */
    int64_t count, stride;
    int64_t places, step; /* of a line: its length, and the distance between its elements */
    Destination destination;
} LineBlock;

/* A matrix of maybe unaligned floats, which becomes rows [first, first + rows) of panels `depth` deep. */
typedef struct PackBlock {
    const char *from;
    int64_t row_stride, column_stride, rows, columns;
    const float *scale; /* one a column, or NULL */
    float *to;
    int64_t first, depth;
} PackBlock;

/* Winograd's F(4x4, 3x3) turns a patch of 6x6 positions into 36 independent products. */
enum { WINOGRAD_OUT = 4, WINOGRAD_IN = 6, WINOGRAD_POINTS = 36 };

typedef struct WinogradPatch {
    const float *sources[WINOGRAD_POINTS], *padding; /* as in a ChannelBlock */
    int64_t step, channels;
    float *points; /* gets whole vectors */
    int64_t point_stride;
} WinogradPatch;

typedef struct WinogradSquare {
    const float *points;
    int64_t point_stride, columns;
    int height, width; /* of the part that lies inside the result */
    int64_t offset, line_stride, result_stride;
    const Destination *destination;
} WinogradSquare;

typedef struct ProductKernels {
    int lanes, panel; /* in floats */
    void (*pack)(const PackBlock *block);
    void (*multiply)(const ProductBlock *block);
    /* For one tap and a step of 1, where column j of the weights lies dense at w + j * w_stride. */
    void (*dot)(const ProductBlock *block);
} ProductKernels;

typedef struct ChannelKernels {
    void (*combine_tile)(const ChannelBlock *block);
    void (*convolve_strip)(const StripBlock *block);
    void (*combine_line)(const LineBlock *block);
} ChannelKernels;

typedef struct WinogradKernels {
    /* From 9 planes of `size` floats, a multiple of the lanes, to 36. */
    void (*weights)(const float *taps, float *points, int64_t size);
    void (*input)(const WinogradPatch *patch);
    void (*output)(const WinogradSquare *square);
} WinogradKernels;

ISA_DECLARE(ProductKernels, product_kernels);
ISA_DECLARE(ChannelKernels, channel_kernels);
ISA_DECLARE(WinogradKernels, winograd_kernels);

#endif
