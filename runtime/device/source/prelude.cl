/* What all generated kernels share, in the subset of C that CUDA and OpenCL both take.
 *
 * Memory holds bits: an element is loaded as an unsigned integer of its size. For each element type T,
 * read_T gives the value of those bits, and bits_T is the reverse. The value of an f16 or a bf16 is a float. */
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;

#define UNROLL _Pragma("unroll")
#define AT(T, address, index) ((GLOBAL T *)(address))[index]
#define INFINITE FLOAT_OF(0x7F800000u)
#define ELEMENT_OF_THREAD ((i64)GROUP * THREADS + THREAD)

#define read_f32 FLOAT_OF
#define bits_f32 BITS_OF_FLOAT
#define read_f64 DOUBLE_OF
#define bits_f64 BITS_OF_DOUBLE
#define read_bf16(bits) FLOAT_OF((u32)(bits) << 16)
#define read_u4(bits) (u8)(bits)
#define read_i4(bits) (i8)(((i32)(bits) ^ 8) - 8)

/* An element of four bits. The first of two is in the low half of their byte. */
#define PACKED_AT(address, index) (AT(const u8, address, (index) >> 1) >> ((index) & 1) * 4 & 15)

#ifndef HAS_BF16
FUNCTION u32 bits_bf16(float x)
{
    u32 bits = BITS_OF_FLOAT(x);
    return x != x ? 0x7FC0u : (bits + 0x7FFFu + (bits >> 16 & 1)) >> 16;
}
#endif

/* A vector of elements is kept as 32-bit words, so that narrow ones share a register. */
#define LANE_PACKED(words, j) (words[(j) / 8] >> (j) % 8 * 4 & 0xFu)
#define LANE_1(words, j) (words[(j) / 4] >> (j) % 4 * 8 & 0xFFu)
#define LANE_2(words, j) (words[(j) / 2] >> (j) % 2 * 16 & 0xFFFFu)
#define LANE_4(words, j) words[j]
#define LANE_8(words, j) (words[2 * (j)] | (u64)words[2 * (j) + 1] << 32)
#define SET_LANE_1(words, j, bits) words[(j) / 4] |= (u32)(u8)(bits) << (j) % 4 * 8
#define SET_LANE_2(words, j, bits) words[(j) / 2] |= (u32)(u16)(bits) << (j) % 2 * 16
#define SET_LANE_4(words, j, bits) words[j] = (u32)(bits)
#define SET_LANE_8(words, j, bits) words[2 * (j)] = (u32)(bits), words[2 * (j) + 1] = (u32)((u64)(bits) >> 32)

/* `count` is 1, 2, 4 or 8, and the memory is aligned to that many words, or to 4. */
FUNCTION void load_words(u32 *words, int count, GLOBAL const void *from)
{
    if (count == 1) {
        words[0] = AT(const u32, from, 0);
    } else if (count == 2) {
        uint2 two = AT(const uint2, from, 0);
        words[0] = two.x, words[1] = two.y;
    } else {
        UNROLL for (int i = 0; i < count; i += 4) {
            uint4 four = AT(const uint4, from, i / 4);
            words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w;
        }
    }
}

FUNCTION void store_words(const u32 *words, int count, GLOBAL void *to)
{
    if (count == 1) {
        AT(u32, to, 0) = words[0];
    } else if (count == 2) {
        uint2 two;
        two.x = words[0], two.y = words[1];
        AT(uint2, to, 0) = two;
    } else {
        UNROLL for (int i = 0; i < count; i += 4) {
            uint4 four;
            four.x = words[i], four.y = words[i + 1], four.z = words[i + 2], four.w = words[i + 3];
            AT(uint4, to, i / 4) = four;
        }
    }
}

/* A size that kernels divide by comes with a multiplier and a shift that do that for numbers below 2^31. */
#define DIVISOR(name) i64 name, i64 name##_magic

FUNCTION i32 divide_i32(i32 x, i64 size, i64 magic)
{
    return (i32)((MUL_HIGH((u32)x, (u32)magic) + (u32)x) >> (u32)(magic >> 32));
}

FUNCTION i64 divide_i64(i64 x, i64 size, i64 magic)
{
    return (x | size) >> 31 ? x / size : (i64)divide_i32((i32)x, size, magic);
}

/* Takes the innermost coordinate off a flat position. */
FUNCTION i64 take_coordinate(i64 *position, i64 size, i64 magic)
{
    i64 rest = divide_i64(*position, size, magic), coordinate = *position - rest * size;
    *position = rest;
    return coordinate;
}
#define TAKE(position, name) take_coordinate(&position, name, name##_magic)

/* The primitives that are no single operator. ir/primitive.h gives their meaning. */
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define LARGER(a, b) ((a) >= (b) || (a) != (a) ? (a) : (b))
#define SMALLER(a, b) ((a) <= (b) || (a) != (a) ? (a) : (b))
#define POWER_BASE(x) ((x) == -INFINITE ? -(x) : (x) + 0) /* pow gives the roots of -inf and -0 no sign */

FUNCTION i64 quotient_i64(i64 a, i64 b)
{
    return b == 0 ? 0 : b == -1 ? (i64)(0 - (u64)a) : a / b;
}

FUNCTION u64 quotient_u64(u64 a, u64 b)
{
    return b == 0 ? 0 : a / b;
}

FUNCTION u64 power_u64(u64 base, u64 exponent)
{
    u64 power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

FUNCTION u64 power_i64(i64 base, i64 exponent)
{
    return exponent < 0 && base != 1 && base != -1 ? 0 : power_u64((u64)base, (u64)exponent);
}

#if HAS_F64
/* Rounds to odd, so that a second rounding, to f16 or bf16, gives what a single one would. */
FUNCTION float narrow_to_odd(double x)
{
    float nearest = (float)x;
    if (nearest == x || x != x)
        return nearest;
    return FLOAT_OF((BITS_OF_FLOAT(nearest) - (fabs((double)nearest) > fabs(x))) | 1u);
}
#endif

/* Keys that order as `argsort` does: both zeros are equal, and NaN is largest. */
#define KEY_OF_SIGNED(x) ((u64)(i64)(x) ^ (u64)1 << 63)
#define KEY_OF_FLOAT_BITS(x, bits) ((x) != (x) ? ~(u64)0 : (bits) >> 63 ? ~(bits) : (bits) | (u64)1 << 63)
#define KEY_OF_FLOAT(x) KEY_OF_FLOAT_BITS(x, (u64)BITS_OF_FLOAT((x) + 0.0f) << 32)
#define KEY_OF_DOUBLE(x) KEY_OF_FLOAT_BITS(x, BITS_OF_DOUBLE((x) + 0.0))

/* The place that an index names on an axis, or -1. The first thread to find a bad one describes it in
 * `status`, as an IndexFault of routines/job.h. */
FUNCTION i64 checked_index(i64 index, bool is_signed, i64 axis, i64 size, GLOBAL char *status, i64 step)
{
    i64 place = is_signed && index < 0 ? index + size : index;
    if (place >= 0 && place < size)
        return place;
    if (CLAIM((GLOBAL u32 *)status)) {
        AT(i64, status, 1) = step, AT(i64, status, 2) = index;
        AT(i64, status, 3) = axis, AT(i64, status, 4) = size;
    }
    return -1;
}

/* name_group combines the `lanes` totals of the threads whose numbers differ only in the bits from `low` up to
 * `high`, and gives each of them the result. All threads of the group must call it.
 *
 * The members of a team exchange their totals through the `mail`, as letters of 64 bits: a stamp, and 32 bits of a
 * total. A letter is written at once, so it needs no fence. name_publish sends a group's totals. In name_collect
 * each thread waits for some members' totals, and combines those. */
#define WORDS(T) ((int)sizeof(T) / 4)
#define MOST_LANES 8
#define DEFINE_REDUCTION(name, T, COMBINE, identity)                                                         \
    FUNCTION void name##_group(T *totals, int lanes, int low, int high, LOCAL u64 *shared)                   \
    {                                                                                                        \
        LOCAL T *exchanged = (LOCAL T *)shared;                                                              \
        UNROLL for (int bit = 0; bit < WARP_BITS; bit++)                                                     \
            if (bit >= low && bit < high)                                                                    \
                UNROLL for (int j = 0; j < lanes; j++) {                                                     \
                    T other = SHUFFLE(totals[j], bit);                                                       \
                    totals[j] = COMBINE(totals[j], other);                                                   \
                }                                                                                            \
        UNROLL for (int from = WARP_BITS; from < THREAD_BITS; from += 4) {                                   \
            int shift = max(low, from), bits = max(min(high, from + 4) - shift, 0);                          \
            if (WARP_BITS && !bits)                                                                          \
                continue;                                                                                    \
            UNROLL for (int j = 0; j < lanes; j++) exchanged[j * THREADS + THREAD] = totals[j];              \
            BARRIER();                                                                                       \
            int first = THREAD & ~(((1 << bits) - 1) << shift);                                              \
            UNROLL for (int j = 0; j < lanes; j++) totals[j] = exchanged[j * THREADS + first];               \
            for (int peer = 1; peer < (1 << bits) + OWN_ZERO; peer++)                                          \
                UNROLL for (int j = 0; j < lanes; j++) {                                                     \
                    T other = exchanged[j * THREADS + first + (peer << shift)];                              \
                    totals[j] = COMBINE(totals[j], other);                                                   \
                }                                                                                            \
            BARRIER();                                                                                       \
        }                                                                                                    \
    }                                                                                                        \
    FUNCTION void name##_publish(const T *totals, int lanes, GLOBAL char *mail, i64 at, u32 stamp)           \
    {                                                                                                        \
        UNROLL for (int i = 0; i < lanes * WORDS(T); i++) {                                                  \
            union { T total; u32 words[2]; } sent = {totals[i / WORDS(T)]};                                  \
            AT(volatile u64, mail, at * lanes * WORDS(T) + i) = (u64)stamp << 32 | sent.words[i % WORDS(T)]; \
        }                                                                                                    \
    }                                                                                                        \
    FUNCTION void name##_collect(T *totals, int lanes, GLOBAL char *mail, i64 at, i64 end, u32 stamp)        \
    {                                                                                                        \
        UNROLL for (int j = 0; j < lanes; j++) totals[j] = identity;                                         \
        for (; at < end; at += THREADS) {                                                                    \
            union { T total; u32 words[2]; } got[MOST_LANES];                                                \
            bool arrived;                                                                                    \
            do {                                                                                             \
                arrived = true;                                                                              \
                UNROLL for (int i = 0; i < lanes * WORDS(T); i++) {                                          \
                    u64 letter = AT(volatile u64, mail, at * lanes * WORDS(T) + i);                          \
                    got[i / WORDS(T)].words[i % WORDS(T)] = (u32)letter;                                     \
                    arrived &= HAS_ARRIVED(letter, stamp);                                                   \
                }                                                                                            \
            } while (!arrived);                                                                              \
            UNROLL for (int j = 0; j < lanes; j++) totals[j] = COMBINE(totals[j], got[j].total);             \
        }                                                                                                    \
    }
