/* SHA-1 (FIPS 180-4), with which ONNX checks external data. It notices mistakes, and is no defence. */
#ifndef DIMC_BASE_SHA1_H
#define DIMC_BASE_SHA1_H

#include "base/arena.h"

const char *sha1_text(Arena *arena, const void *bytes, size_t size); /* 40 hexadecimal digits */

#endif
