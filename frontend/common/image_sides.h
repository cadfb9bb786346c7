/* The sides of an image that a model scales in floats, as PyTorch exports int(H * 0.7).
 *
 * In f32 that is 7*H // 10 only below some million. A signal can be that long, so its scaled size is left to
 * the run. No side of an image is, and there the expression is worth an assumption. */
#ifndef DIMC_FRONTEND_COMMON_IMAGE_SIDES_H
#define DIMC_FRONTEND_COMMON_IMAGE_SIDES_H

#include "ir/graph.h"

/* Call it before x is rounded down. It does nothing unless x holds scaled sides of an input image. */
void bound_image_sides(Value x);

#endif
