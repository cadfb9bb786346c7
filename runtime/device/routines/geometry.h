/* Where the windows of a contraction lie at the bound sizes: the arguments of geometry.cl. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_GEOMETRY_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_GEOMETRY_H

#include "runtime/device/routines/job.h"

/* The lists have axes of size 1 in front where there are fewer than MAX_SPATIAL. */
typedef struct WindowGeometry {
    int64_t outputs[MAX_SPATIAL], windows[MAX_SPATIAL], strides[MAX_SPATIAL], lows[MAX_SPATIAL];
    int64_t dilations[MAX_SPATIAL], spacings[MAX_SPATIAL], places[MAX_SPATIAL], x_strides[MAX_SPATIAL];
    int64_t image_stride, channel_stride;
    int64_t rows, taps, filters; /* of the result as a matrix; in a window */
    int64_t groups, channels;    /* of one group */
    double reach;                /* no place along an axis is further from 0 */
} WindowGeometry;

WindowGeometry geometry_of(const DeviceJob *job); /* of a conv or a window reduction */
/* A matrix as windows of one tap: each row is an image of one position. */
WindowGeometry geometry_of_rows(int64_t row_stride, int64_t column_stride, int64_t columns);

/* The WINDOW_PARAMETERS for the last `rank` axes, with x's strides in pieces of `lanes` elements. */
void add_geometry(LaunchArguments *arguments, const WindowGeometry *geometry, int rank, int64_t lanes);

/* How many of x's channels can move as one piece, in runs of that length: a vector's worth, or 1. */
int64_t lanes_of_x(const DeviceJob *job, const WindowGeometry *geometry, Address x, int64_t run);

/* What a source must define in front of geometry.cl. */
const char *geometry_definitions(Arena *arena, const Contraction *contraction, const char *index_type);

#endif
