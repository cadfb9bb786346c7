/* A window that slides over the spatial axes of x[N, C, ...], as convolutions and poolings describe it. */
#ifndef DIMC_DECOMP_WINDOW_H
#define DIMC_DECOMP_WINDOW_H

#include "decomp/reading.h"

enum { FIRST_SPATIAL = 2 };

typedef enum Padding { PADDING_EXPLICIT, PADDING_SAME_UPPER, PADDING_SAME_LOWER } Padding;

/* Each list has one entry a spatial axis. */
typedef struct SlidingWindow {
    int rank;
    Padding padding;
    Dims taps, strides, dilations, low, high;
} SlidingWindow;

#define WINDOW_SPECS                                                                                         \
    OPTIONAL("strides", ATTR_INTS), OPTIONAL("dilations", ATTR_INTS), OPTIONAL("low", ATTR_DIMS),            \
        OPTIONAL("high", ATTR_DIMS), DEFAULT(A_STRING("padding", "explicit"))

Dims spatial_dims(Value x);                                         /* requires at least one */
SlidingWindow window_as_written(const Node *node, Dims taps);       /* from the attributes of WINDOW_SPECS */
SlidingWindow window_over(const Node *node, Dims taps, Dims image); /* with "same" padding worked out */
Dim window_span(const SlidingWindow *window, int axis);             /* from its first tap to its last */
Dims window_counts(Graph *graph, const SlidingWindow *window, Dims image); /* of its positions */
Value window_conv(const Node *node, Value x, Value w); /* with its WINDOW_SPECS and `groups` */
/* What each tap sees at each position: [N, C, positions, taps, positions, taps, ...]. */
Value window_patches(const SlidingWindow *window, Value x, Value fill);
/* The axes of those patches that hold positions (first = 2) or taps (first = 3). */
Ints patch_axes(Graph *graph, const SlidingWindow *window, int first);
/* The patches as [N, C * all taps, all positions]. */
Value window_columns(const SlidingWindow *window, Value x, Value fill);
/* w[A, B / groups, ...] as the weights [B, A / groups, ...] that walk the other way. */
Value mirrored_weights(Value w, Dim groups);

#endif
