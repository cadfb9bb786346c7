#include "base/dtype.h"

#include <math.h>
#include <string.h>

static const struct {
    char name[5];
    uint8_t bits;
} DTYPES[DTYPE_COUNT] = {
    {"f16", 16}, {"bf16", 16}, {"f32", 32}, {"f64", 64}, {"i8", 8},   {"i16", 16}, {"i32", 32}, {"i64", 64},
    {"u8", 8},   {"u16", 16},  {"u32", 32}, {"u64", 64}, {"bool", 8}, {"i4", 4},   {"u4", 4},
};

int dtype_bits(DType dtype)
{
    return DTYPES[dtype].bits;
}

size_t dtype_bytes(DType dtype, int64_t count)
{
    return dtype_is_packed(dtype) ? ((size_t)count + 1) / 2 : (size_t)count * dtype_size(dtype);
}

size_t dtype_size(DType dtype)
{
    return (DTYPES[dtype].bits + 7U) / 8;
}

const char *dtype_name(DType dtype)
{
    return DTYPES[dtype].name;
}

bool dtype_from_name(const char *name, DType *dtype)
{
    for (int i = 0; i < DTYPE_COUNT; i++)
        if (strcmp(name, DTYPES[i].name) == 0) {
            *dtype = (DType)i;
            return true;
        }
    return false;
}

static float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float bf16_to_float(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

float f16_to_float(uint16_t bits)
{
    uint32_t magnitude = (uint32_t)(bits & 0x7FFF) << 13;
    /* 2^112 moves the exponent's bias from 15 to 127, and normalises a subnormal. */
    float value = (bits & 0x7C00) == 0x7C00 ? float_from_bits(magnitude | 0x7F800000)
                                            : float_from_bits(magnitude) * 0x1p112F;
    return bits & 0x8000 ? -value : value;
}

/* Rounds to a 16-bit float with this many fraction bits. */
static uint16_t narrow_float(double value, int fraction_bits)
{
    int bias = (1 << (14 - fraction_bits)) - 1, sign = signbit(value) ? 0x8000 : 0;
    int infinity = (2 * bias + 1) << fraction_bits;
    if (isnan(value))
        return (uint16_t)(sign | infinity | 1 << (fraction_bits - 1));
    int exponent = value == 0 ? -bias : ilogb(value);
    if (exponent > bias)
        return (uint16_t)(sign | infinity);
    exponent = exponent < 1 - bias ? 1 - bias : exponent;
    /* The leading bit of the significand, and any carry from rounding, add to the exponent field. */
    int significand = (int)nearbyint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

uint16_t f16_from_double(double value)
{
    return narrow_float(value, 10);
}

uint16_t bf16_from_double(double value)
{
    return narrow_float(value, 7);
}

typedef union Stored {
    float f32;
    double f64;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
} Stored;

static int load_nibble(const uint8_t *bytes, int64_t index)
{
    return bytes[index / 2] >> 4 * (index % 2) & 0xF;
}

static void store_nibble(uint8_t *bytes, int64_t index, uint64_t value)
{
    int shift = 4 * (int)(index % 2);
    bytes[index / 2] = (uint8_t)((bytes[index / 2] & 0xF0U >> shift) | (value & 0xF) << shift);
}

#define LOAD(member)                                                                                         \
    (memcpy(&stored, at + index * (int64_t)sizeof stored.member, sizeof stored.member), stored.member)

Scalar scalar_load(DType dtype, const void *elements, int64_t index)
{
    const char *at = elements;
    Stored stored;
    switch (dtype) {
    case F16: return (Scalar){.f = f16_to_float(LOAD(u16))};
    case BF16: return (Scalar){.f = bf16_to_float(LOAD(u16))};
    case F32: return (Scalar){.f = LOAD(f32)};
    case F64: return (Scalar){.f = LOAD(f64)};
    case I8: return (Scalar){.i = LOAD(i8)};
    case I16: return (Scalar){.i = LOAD(i16)};
    case I32: return (Scalar){.i = LOAD(i32)};
    case U8: return (Scalar){.u = LOAD(u8)};
    case U16: return (Scalar){.u = LOAD(u16)};
    case U32: return (Scalar){.u = LOAD(u32)};
    case BOOL: return (Scalar){.u = LOAD(u8) != 0};
    case I4: return (Scalar){.i = (load_nibble(elements, index) ^ 8) - 8};
    case U4: return (Scalar){.i = load_nibble(elements, index)};
    default: return (Scalar){.u = LOAD(u64)};
    }
}

#define STORE(member, value)                                                                                 \
    memcpy(at + index * (int64_t)sizeof((Stored){0}.member), &(Stored){.member = (value)},                   \
           sizeof((Stored){0}.member))

void scalar_store(DType dtype, void *elements, int64_t index, Scalar value)
{
    char *at = elements;
    switch (dtype) {
    case F16: STORE(u16, f16_from_double(value.f)); break;
    case BF16: STORE(u16, bf16_from_double(value.f)); break;
    case F32: STORE(f32, (float)value.f); break;
    case BOOL: STORE(u8, value.u != 0); break;
    case I8:
    case U8: STORE(u8, (uint8_t)value.u); break;
    case I16:
    case U16: STORE(u16, (uint16_t)value.u); break;
    case I32:
    case U32: STORE(u32, (uint32_t)value.u); break;
    case I4:
    case U4: store_nibble(elements, index, value.u); break;
    default: STORE(u64, value.u); break;
    }
}

Scalar scalar_highest(DType dtype)
{
    if (dtype_is_float(dtype))
        return (Scalar){.f = INFINITY};
    return (Scalar){.u = dtype == BOOL ? 1 : UINT64_MAX >> (64 - dtype_bits(dtype) + dtype_is_signed(dtype))};
}

Scalar scalar_lowest(DType dtype)
{
    if (dtype_is_float(dtype))
        return (Scalar){.f = -INFINITY};
    return (Scalar){.i = dtype_is_signed(dtype) ? -scalar_highest(dtype).i - 1 : 0};
}

static Scalar saturated(double value, DType to)
{
    if (isnan(value))
        return (Scalar){.u = 0};
    if (value <= (double)scalar_lowest(to).i)
        return scalar_lowest(to);
    if (value >= (double)scalar_highest(to).u)
        return scalar_highest(to);
    return dtype_is_signed(to) ? (Scalar){.i = (int64_t)value} : (Scalar){.u = (uint64_t)value};
}

Scalar scalar_cast(Scalar value, DType from, DType to)
{
    if (to == BOOL)
        return (Scalar){.u = dtype_is_float(from) ? value.f != 0 : value.u != 0};
    if (dtype_is_float(from) && !dtype_is_float(to))
        return saturated(value.f, to);
    if (!dtype_is_float(from) && to == F32)
        value.f = dtype_is_signed(from) ? (float)value.i : (float)value.u;
    else if (!dtype_is_float(from) && dtype_is_float(to))
        value.f = dtype_is_signed(from) ? (double)value.i : (double)value.u;
    Stored stored = {0};
    scalar_store(to, &stored, 0, value);
    return scalar_load(to, &stored, 0);
}
