#include "runtime/cpu/contract/integer_depthwise_simd.h"

#include "runtime/cpu/contract/integer_tile.h"

/* sum + x * w in each lane, where x fits 16 bits, and the upper half of w has been cleared. */
INLINE VecBits add_product(DotKind kind, VecBits sum, VecInt x, VecBits w)
{
#if defined(FOR_AVX512)
    if (kind == DOT_NATIVE) {
        __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(w));
        return sum;
    }
#endif
    (void)kind;
#if defined(X86)
    return sum + multiply_pairs((VecShort)x, (VecShort)w);
#else
    return sum + (VecBits)x * (VecBits)((VecInt)(w << 16) >> 16);
#endif
}

INLINE VecBits depthwise_weights(const StripProduct *product, int64_t column, int64_t tap)
{
    const Strips *strips = product->strips;
    return load_words(strips->levels + (product->strip * VEC_LANES + column) * strips->terms +
                      tap * VEC_LANES) &
           0xFFFF;
}

static void convolve_rows(const StripProduct *product)
{
    for (int64_t row = 0; row < product->rows; row += DEPTHWISE_ROWS) {
        for (int64_t column = 0; column < product->columns; column += VEC_LANES) {
            const char *x = (const char *)product->x + row * product->x_stride + column;
            SumColumn own = {
                .room = DEPTHWISE_ROWS, .row = row, .rows = product->rows - row, .column = column};
            EACH_ROW (own)
                own.sums[i] = starting_sum(product, column);
            for (int64_t tap = 0; tap < product->strips->terms; tap++, x += product->columns) {
                VecBits w = depthwise_weights(product, column, tap);
                EACH_ROW (own)
                    own.sums[i] =
                        add_product(DOT_ANY, own.sums[i], load_bytes(x + i * product->x_stride, false), w);
            }
            finish_sums(product, own);
        }
    }
}

/* These are constants at each use, so the loops over them unroll. */
typedef struct WindowShape {
    DotKind kind;
    bool is_signed;
    int width, stride;
} WindowShape;

INLINE void add_window_line(SumColumn *own, const StripProduct *product, const ByteWindows *windows, int line,
                            WindowShape shape)
{
    VecBits w[WIDEST_DEPTHWISE];
    UNROLLED
    for (int k = 0; k < shape.width; k++)
        w[k] = depthwise_weights(product, own->column, line * shape.width + k);
    UNROLLED
    for (int j = 0; j < (DEPTHWISE_ROWS - 1) * shape.stride + shape.width; j++) {
        VecInt x = load_bytes(windows->sources[line][j] + own->column, shape.is_signed);
        EACH_ROW (*own)
            if (j >= i * shape.stride && j < i * shape.stride + shape.width)
                own->sums[i] = add_product(shape.kind, own->sums[i], x, w[j - i * shape.stride]);
    }
}

INLINE void add_windows(SumColumn *own, const StripProduct *product, const ByteWindows *windows,
                        WindowShape shape)
{
    for (int line = 0; line < windows->lines; line++)
        add_window_line(own, product, windows, line, shape);
}

INLINE void add_windows_of_width(SumColumn *own, const StripProduct *product, const ByteWindows *windows,
                                 DotKind kind, bool is_signed, int width)
{
    if (windows->stride == 1)
        add_windows(own, product, windows, (WindowShape){kind, is_signed, width, 1});
    else
        add_windows(own, product, windows, (WindowShape){kind, is_signed, width, 2});
}

INLINE void convolve_windows_as(const StripProduct *product, const ByteWindows *windows, DotKind kind,
                                bool is_signed)
{
    for (int64_t column = 0; column < product->columns; column += VEC_LANES) {
        SumColumn own = {
            .room = DEPTHWISE_ROWS, .row = windows->row, .rows = windows->count, .column = column};
        EACH_ROW (own)
            own.sums[i] = starting_sum(product, column);
        switch (windows->width) {
        case 3: add_windows_of_width(&own, product, windows, kind, is_signed, 3); break;
        case 5: add_windows_of_width(&own, product, windows, kind, is_signed, 5); break;
        default: add_windows_of_width(&own, product, windows, kind, is_signed, 7);
        }
        finish_sums(product, own);
    }
}

static void convolve_windows(const StripProduct *product, const ByteWindows *windows)
{
    if (VEC_LANES == 16 && has_native_dot() && windows->is_signed)
        convolve_windows_as(product, windows, DOT_NATIVE, true);
    else if (VEC_LANES == 16 && has_native_dot())
        convolve_windows_as(product, windows, DOT_NATIVE, false);
    else if (windows->is_signed)
        convolve_windows_as(product, windows, DOT_ANY, true);
    else
        convolve_windows_as(product, windows, DOT_ANY, false);
}

const IntegerDepthwiseMicrokernels ISA_NAME(integer_depthwise_microkernels) = {convolve_rows,
                                                                               convolve_windows};
