/* Element types, and single elements of any type. */
#ifndef DIMC_BASE_DTYPE_H
#define DIMC_BASE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A bool is one byte. Any byte but 0 reads as true; dimc writes 1.
 *
 * I4 and U4 are packed: element 2k of a dense tensor is the low half of byte k, and element 2k + 1 its high
 * half. Rows are not padded. Such a tensor has no strides, and is only moved and cast. */
/* clang-format off */
typedef enum DType {
    F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, BOOL, I4, U4, DTYPE_COUNT
} DType;
/* clang-format on */

enum { UNPACKED_DTYPE_COUNT = I4 };

static inline bool dtype_is_packed(DType dtype)
{
    return dtype == I4 || dtype == U4;
}

static inline bool dtype_is_float(DType dtype)
{
    return dtype <= F64;
}

static inline bool dtype_is_signed(DType dtype)
{
    return (dtype >= I8 && dtype <= I64) || dtype == I4;
}

/* Those with arithmetic, which the packed types lack. */
static inline bool dtype_is_integer(DType dtype)
{
    return dtype >= I8 && dtype <= U64;
}

/* The type that arithmetic on a narrow float is done in. */
static inline DType dtype_widened(DType dtype)
{
    return dtype == F16 || dtype == BF16 ? F32 : dtype;
}

/* The type that holds each value of a packed type in a byte of its own. */
static inline DType dtype_unpacked(DType dtype)
{
    return dtype == I4 ? I8 : dtype == U4 ? U8 : dtype;
}

int dtype_bits(DType dtype);
size_t dtype_bytes(DType dtype, int64_t count); /* of so many elements in a row */
size_t dtype_size(DType dtype); /* of one element on its own, so 1 for a packed type; also the alignment */
const char *dtype_name(DType dtype);
bool dtype_from_name(const char *name, DType *dtype);

float f16_to_float(uint16_t bits);
float bf16_to_float(uint16_t bits);
uint16_t f16_from_double(double value); /* both round once, to nearest even */
uint16_t bf16_from_double(double value);

/* One element: `f` for a float, `i` for a signed integer, `u` for an unsigned one or a bool. */
typedef union Scalar {
    double f;
    int64_t i;
    uint64_t u;
} Scalar;

/* Neither needs aligned memory. Storing rounds a float and wraps an integer. */
Scalar scalar_load(DType dtype, const void *elements, int64_t index);
void scalar_store(DType dtype, void *elements, int64_t index, Scalar value);

/* The meaning of `cast`: integers wrap; a float truncates and saturates, and NaN gives 0;
 * anything but 0 is true. The result is a value that `to` holds exactly. */
Scalar scalar_cast(Scalar value, DType from, DType to);
Scalar scalar_lowest(DType dtype); /* -inf for a float */
Scalar scalar_highest(DType dtype);

#endif
