#include "runtime/cpu/lines.h"

#include "base/env.h"
#include "runtime/cpu/machine/vector.h"

typedef double Doubles __attribute__((vector_size(4 * VEC_LANES)));
typedef float HalfVec __attribute__((vector_size(2 * VEC_LANES)));

/* The totals are f64, as on the reference engine. */
INLINE void scan_vector(LineTile tile, int64_t column, bool multiplies, Scalar *totals)
{
    Doubles total[2];
    memcpy(total, totals, sizeof total);
    for (int64_t r = 0, at = column; r < tile.rows; r++, at += tile.row_stride) {
        UNROLLED
        for (ptrdiff_t half = 0; half < 2; half++) {
            HalfVec x;
            memcpy(&x, tile.values + at + half * VEC_LANES / 2, sizeof x);
            Doubles wide = __builtin_convertvector(x, Doubles);
            total[half] = multiplies ? total[half] * wide : total[half] + wide;
            x = __builtin_convertvector(total[half], HalfVec);
            memcpy(tile.results + at + half * VEC_LANES / 2, &x, sizeof x);
        }
    }
    memcpy(totals, total, sizeof total);
}

INLINE Scalar value_at(const LineTile *tile, DType dtype, int64_t at)
{
    Scalar value;
    if (dtype == F32)
        value.f = tile->values[at];
    else
        memcpy(&value, tile->values + 2 * at, sizeof value);
    return value;
}

INLINE void scan_column(LineTile tile, DType dtype, int64_t column, bool multiplies, Scalar *totals)
{
    double real = totals[column].f;
    uint64_t whole = totals[column].u;
    for (int64_t r = 0, at = column; r < tile.rows; r++, at += tile.row_stride) {
        Scalar x = value_at(&tile, dtype, at);
        real = multiplies ? real * x.f : real + x.f;
        whole = multiplies ? whole * x.u : whole + x.u;
        if (dtype == F32)
            tile.results[at] = (float)real;
        else
            memcpy(tile.results + 2 * at, dtype == F64 ? (void *)&real : (void *)&whole, sizeof whole);
    }
    totals[column] = dtype_is_float(dtype) ? (Scalar){.f = real} : (Scalar){.u = whole};
}

INLINE void scan_as(const LineTile *tile, bool multiplies, Scalar *totals)
{
    int64_t c = 0;
    for (; tile->dtype == F32 && c + VEC_LANES <= tile->columns; c += VEC_LANES)
        scan_vector(*tile, c, multiplies, totals + c);
    for (; c < tile->columns; c++) {
        switch (tile->dtype) {
        case F32: scan_column(*tile, F32, c, multiplies, totals); break;
        case F64: scan_column(*tile, F64, c, multiplies, totals); break;
        default: scan_column(*tile, U64, c, multiplies, totals);
        }
    }
}

static void scan(const LineTile *tile, bool multiplies, Scalar *totals)
{
    if (multiplies)
        scan_as(tile, true, totals);
    else
        scan_as(tile, false, totals);
}

INLINE bool any_lane(VecInt mask)
{
#if defined(FOR_AVX512)
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(FOR_AVX2)
    return _mm256_movemask_ps((Vec)mask);
#else
    return (mask[0] | mask[1]) | (mask[2] | mask[3]);
#endif
}

static int64_t skip_within(const float *values, int64_t count, float bound, bool below)
{
    int32_t sign = below ? INT32_MIN : 0;
    Vec limit = (Vec)((VecInt)vec_splat(bound) ^ sign);
    int64_t at = 0;
    while (at + VEC_LANES <= count && !any_lane(~((Vec)((VecInt)vec_load(values + at) ^ sign) <= limit)))
        at += VEC_LANES;
    return at;
}

typedef double AllDoubles __attribute__((vector_size(8 * VEC_LANES)));
typedef int64_t AllWords __attribute__((vector_size(8 * VEC_LANES)));

static void find_largest_in_vector(const LineTile *tile, int64_t column, Scalar *largest, int64_t *positions)
{
    AllDoubles wide;
    memcpy(&wide, largest, sizeof wide);
    Vec best = __builtin_convertvector(wide, Vec);
    VecInt row = (VecInt){0} - 1;
    for (int32_t r = 0; r < tile->rows; r++) {
        Vec x = vec_load(tile->values + r * tile->row_stride + column);
        VecInt wins = ~((x <= best) | vec_is_nan(best));
        best = vec_select(wins, x, best);
        row = (wins & r) | (~wins & row);
    }
    wide = __builtin_convertvector(best, AllDoubles);
    memcpy(largest, &wide, sizeof wide);
    AllWords found = __builtin_convertvector(row, AllWords), none = found >> 63, old;
    memcpy(&old, positions, sizeof old);
    old = (old & none) | ((found + tile->first_row) & ~none);
    memcpy(positions, &old, sizeof old);
}

INLINE bool is_larger(DType dtype, Scalar x, Scalar best)
{
    return dtype == I64 ? x.i > best.i : dtype == U64 ? x.u > best.u : !(x.f <= best.f) && !isnan(best.f);
}

/* A single line of f32 is dense, and only few of its vectors hold a new record. */
INLINE void find_largest_in_column(LineTile tile, DType dtype, int64_t column, Scalar *largest,
                                   int64_t *position)
{
    Scalar best = *largest;
    bool skips = dtype == F32 && tile.row_stride == 1;
    for (int64_t r = 0; r < tile.rows;) {
        r += skips ? skip_within(tile.values + r, tile.rows - r, (float)best.f, false) : 0;
        for (int64_t end = skips ? MIN(r + VEC_LANES, tile.rows) : tile.rows; r < end; r++) {
            Scalar x = value_at(&tile, dtype, r * tile.row_stride + column);
            if (is_larger(dtype, x, best)) {
                best = x;
                *position = tile.first_row + r;
            }
        }
    }
    *largest = best;
}

static void find_largest(const LineTile *tile, Scalar *largest, int64_t *positions)
{
    int64_t c = 0;
    for (; tile->dtype == F32 && c + VEC_LANES <= tile->columns; c += VEC_LANES)
        find_largest_in_vector(tile, c, largest + c, positions + c);
    for (; c < tile->columns; c++) {
        switch (tile->dtype) {
        case F32: find_largest_in_column(*tile, F32, c, largest + c, positions + c); break;
        case F64: find_largest_in_column(*tile, F64, c, largest + c, positions + c); break;
        case I64: find_largest_in_column(*tile, I64, c, largest + c, positions + c); break;
        default: find_largest_in_column(*tile, U64, c, largest + c, positions + c);
        }
    }
}

const LineLoops ISA_NAME(line_loops) = {scan, find_largest, skip_within};
