/* Paddle's images may have their channels last. dimc's have them on axis 1. */
#ifndef DIMC_FRONTEND_PADDLE_IMAGE_H
#define DIMC_FRONTEND_PADDLE_IMAGE_H

#include "frontend/paddle/mapping.h"

enum { FIRST_SPATIAL = 2, MOST_SPATIAL = 3 };

Value paddle_image(const PaddleNode *node);              /* the first input, in dimc's layout */
Value paddle_in_layout(const PaddleNode *node, Value y); /* back in the node's */
/* The list itself. Fails unless it has an item for each spatial axis of x. */
Dims paddle_per_axis(const PaddleNode *node, Dims list, Value x, const char *name);

static inline Dims spatial_sizes_of(Value x)
{
    return dims_between(x, FIRST_SPATIAL, rank_of(x));
}

#endif
