/* The microkernels of depthwise convs and windows, in which each channel is on its own. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_CHANNELWISE_SIMD_H
#define DIMC_RUNTIME_CPU_CONTRACT_CHANNELWISE_SIMD_H

#include "runtime/cpu/contract/microkernel.h"

/* Up to TILE_ROWS positions, with vectors along the channels. Channel c of tap t of row i is
 * sources[t][i][c * channel_stride]. */
typedef struct ChannelwiseArguments {
    ContractKind kind;
    const float *(*sources)[TILE_ROWS]; /* sources[t][0] is NULL for a tap that is padding in all rows */
    const float *padding;               /* the source that stands for padding; its channels are dense */
    int count, taps;                    /* `count` is that of the rows */
    int depth;                          /* the channels that each column reads: 1, or QUAD */
    int64_t channel_stride, channels, result_stride;
    const float *w; /* panels of `taps * depth` rows */
    Destination destination;
} ChannelwiseArguments;

enum { WIDEST_DEPTHWISE = 7, DEPTHWISE_SOURCES = 2 * (DEPTHWISE_ROWS - 1) + WIDEST_DEPTHWISE };

/* Up to DEPTHWISE_ROWS neighbouring positions of a depthwise conv, whose window is 3, 5 or 7 wide and moves
 * by 1 or 2. Their windows overlap, and each element is loaded once for all of them. The channels are dense,
 * and fill whole vectors. */
typedef struct DepthwiseArguments {
    int count, width, stride, lines, taps;      /* `lines` counts the window's lines that lie inside x */
    const float *(*sources)[DEPTHWISE_SOURCES]; /* the elements under the windows, in each of those lines */
    const int *first_taps;                      /* of each line */
    int64_t prefetch_distance;                  /* to the elements of the next call */
    int64_t channels, result_stride;
    const float *w; /* panels of `taps` rows */
    Destination destination;
} DepthwiseArguments;

/* For position i, a tap reads place first + i * stride of its line, or padding if that is outside. */
typedef struct LineTap {
    const float *line;
    int64_t first;
    float weight;
} LineTap;

/* Neighbouring positions in some lines of one channel, with vectors along the lines. The taps are those of
 * the first line. Each further one reads `line_stride` elements later in x, and follows directly in the
 * result. */
typedef struct PlanarArguments {
    ContractKind kind;
    const LineTap *taps;
    int tap_count;
    int64_t lowest, highest; /* bounds on the taps' `first` */
    int64_t count, stride;   /* of the positions in a line */
    int64_t lines, line_stride;
    int64_t places, element_stride; /* of a line of x: its length, and the distance between its elements */
    Destination destination;
} PlanarArguments;

typedef struct ChannelwiseMicrokernels {
    void (*combine_tile)(const ChannelwiseArguments *args);
    void (*convolve_depthwise)(const DepthwiseArguments *args);
    void (*combine_lines)(const PlanarArguments *args);
} ChannelwiseMicrokernels;

ISA_DECLARE(ChannelwiseMicrokernels, channelwise_microkernels);

#endif
