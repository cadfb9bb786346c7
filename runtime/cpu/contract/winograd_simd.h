/* The transforms of Winograd's F(4x4, 3x3), with vectors along the channels. A 6x6 square of the input
 * becomes 36 points, and 36 products become a 4x4 square of the result. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_WINOGRAD_SIMD_H
#define DIMC_RUNTIME_CPU_CONTRACT_WINOGRAD_SIMD_H

#include "runtime/cpu/contract/microkernel.h"

enum { WINOGRAD_OUT = 4, WINOGRAD_IN = 6, WINOGRAD_POINTS = 36 };

typedef struct WinogradInput {
    const float *sources[WINOGRAD_POINTS]; /* the first channel of each position, or `padding` */
    const float *padding;                  /* dense zeros */
    int64_t channel_stride, channels;
    float *points; /* is written in whole vectors */
    int64_t point_stride;
} WinogradInput;

typedef struct WinogradOutput {
    const float *points;
    int64_t point_stride, columns;
    int height, width;                          /* of the part of the square that lies inside the result */
    int64_t offset, line_stride, result_stride; /* of its corner, between its lines, and along them */
    const Destination *destination;
} WinogradOutput;

typedef struct WinogradMicrokernels {
    /* From 9 taps to 36 points. Each has `size` floats, a multiple of the lanes. */
    void (*weights)(const float *taps, float *points, int64_t size);
    void (*input)(const WinogradInput *input);
    void (*output)(const WinogradOutput *output);
} WinogradMicrokernels;

ISA_DECLARE(WinogradMicrokernels, winograd_microkernels);

#endif
