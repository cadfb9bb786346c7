/* Reading the attributes of a Paddle node. An attribute is {"N": name, "AT": {"#": tag, "D": data}}.
 * The format's versions differ in the width of numbers, so any numeric tag is taken for any other. */
#ifndef DIMC_FRONTEND_PADDLE_ATTRIBUTES_H
#define DIMC_FRONTEND_PADDLE_ATTRIBUTES_H

#include "frontend/paddle/node.h"

void paddle_check_attributes(const PaddleNode *node); /* that its mapping knows them all */

/* A missing attribute gives the fallback, or an empty list. */
bool paddle_has(const PaddleNode *node, const char *name);
int64_t paddle_int(const PaddleNode *node, const char *name, int64_t fallback);
double paddle_float(const PaddleNode *node, const char *name, double fallback);
bool paddle_bool(const PaddleNode *node, const char *name, bool fallback);
const char *paddle_string(const PaddleNode *node, const char *name, const char *fallback);
bool paddle_string_is(const PaddleNode *node, const char *name, const char *wanted);
Ints paddle_ints(const PaddleNode *node, const char *name);
Floats paddle_floats(const PaddleNode *node, const char *name);
Scalar paddle_scalar(const PaddleNode *node, const char *name, DType dtype);
Value paddle_constant(const PaddleNode *node, const char *name, DType dtype, Ints shape);
bool paddle_channels_last(const PaddleNode *node);

#endif
