/* Winograd's transforms, by interpolation at 0, a, -a, b, -b and infinity. These two points are exact in
 * binary, and lose fewer bits than the usual 1 and 2. Each transform is applied down, then across. */
#include "runtime/cpu/contract/winograd_simd.h"

#include "runtime/cpu/contract/register_tile.h"

#define POINT_A 0.625F
#define POINT_B 1.5F
#define A_SQUARED (POINT_A * POINT_A)
#define B_SQUARED (POINT_B * POINT_B)

INLINE Vec add_times(Vec x, float factor, Vec y)
{
    return vec_fma(vec_splat(factor), y, x);
}

/* g(p) over the product of p's distances from the other finite points. */
INLINE void transform_weights(const Vec g[3], Vec *u, int64_t step)
{
    const float for_a = 1 / (2 * A_SQUARED * (A_SQUARED - B_SQUARED));
    const float for_b = 1 / (2 * B_SQUARED * (B_SQUARED - A_SQUARED));
    Vec even_a = add_times(g[0], A_SQUARED, g[2]), even_b = add_times(g[0], B_SQUARED, g[2]);
    u[0] = g[0] * (1 / (A_SQUARED * B_SQUARED));
    u[step] = add_times(even_a, POINT_A, g[1]) * for_a;
    u[2 * step] = add_times(even_a, -POINT_A, g[1]) * for_a;
    u[3 * step] = add_times(even_b, POINT_B, g[1]) * for_b;
    u[4 * step] = add_times(even_b, -POINT_B, g[1]) * for_b;
    u[5 * step] = g[2];
}

INLINE void transform_input(const Vec d[WINOGRAD_IN], Vec *u, int64_t step)
{
    Vec even_a = add_times(d[4], -B_SQUARED, d[2]), odd_a = add_times(d[3], -B_SQUARED, d[1]);
    Vec even_b = add_times(d[4], -A_SQUARED, d[2]), odd_b = add_times(d[3], -A_SQUARED, d[1]);
    u[0] = add_times(even_a, -A_SQUARED, add_times(d[2], -B_SQUARED, d[0]));
    u[step] = add_times(even_a, POINT_A, odd_a);
    u[2 * step] = add_times(even_a, -POINT_A, odd_a);
    u[3 * step] = add_times(even_b, POINT_B, odd_b);
    u[4 * step] = add_times(even_b, -POINT_B, odd_b);
    u[5 * step] = add_times(add_times(d[5], -B_SQUARED, d[3]), -A_SQUARED, odd_a);
}

/* y[i] is the sum of p^i * m(p). */
INLINE void transform_output(const Vec m[WINOGRAD_IN], Vec *y, int64_t step)
{
    Vec even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[step] = add_times(odd_a * POINT_A, POINT_B, odd_b);
    y[2 * step] = add_times(even_a * A_SQUARED, B_SQUARED, even_b);
    y[3 * step] = add_times(add_times(m[5], POINT_A * A_SQUARED, odd_a), POINT_B * B_SQUARED, odd_b);
}

INLINE void store_line(float *points, int64_t stride, const Vec line[WINOGRAD_IN])
{
    UNROLLED
    for (int64_t x = 0; x < WINOGRAD_IN; x++)
        vec_store(points + x * stride, line[x]);
}

static void winograd_weights(const float *taps, float *points, int64_t size)
{
    for (int64_t at = 0; at < size; at += VEC_LANES) {
        Vec half[WINOGRAD_IN * 3], line[WINOGRAD_IN];
        for (int64_t x = 0; x < 3; x++) {
            const float *g = taps + x * size + at;
            transform_weights((Vec[]){vec_load(g), vec_load(g + 3 * size), vec_load(g + 6 * size)}, half + x,
                              3);
        }
        for (int64_t y = 0; y < WINOGRAD_IN; y++) {
            transform_weights(half + 3 * y, line, 1);
            store_line(points + y * WINOGRAD_IN * size + at, size, line);
        }
    }
}

INLINE void winograd_input_vector(const WinogradInput *input, int64_t channel, int64_t channel_stride,
                                  int count)
{
    Vec half[WINOGRAD_POINTS], line[WINOGRAD_IN];
    float *points = input->points + channel;
    int64_t stride = input->point_stride;
    for (int x = 0; x < WINOGRAD_IN; x++) {
        UNROLLED
        for (int y = 0; y < WINOGRAD_IN; y++)
            line[y] = load_channels(input->sources[y * WINOGRAD_IN + x], input->padding, channel,
                                    channel_stride, count);
        transform_input(line, half + x, WINOGRAD_IN);
    }
    for (int64_t y = 0; y < WINOGRAD_IN; y++) {
        transform_input(half + y * WINOGRAD_IN, line, 1);
        store_line(points + y * WINOGRAD_IN * stride, stride, line);
    }
}

static void winograd_input(const WinogradInput *input)
{
    int64_t channel = 0;
    for (; input->channel_stride == 1 && channel + VEC_LANES <= input->channels; channel += VEC_LANES)
        winograd_input_vector(input, channel, 1, VEC_LANES);
    for (; channel < input->channels; channel += VEC_LANES)
        winograd_input_vector(input, channel, input->channel_stride, lanes_in(input->channels - channel));
}

static void winograd_output(const WinogradOutput *output)
{
    for (int64_t column = 0; column < output->columns; column += VEC_LANES) {
        Vec half[WINOGRAD_OUT * WINOGRAD_IN], line[WINOGRAD_IN];
        for (int64_t x = 0; x < WINOGRAD_IN; x++) {
            UNROLLED
            for (int64_t y = 0; y < WINOGRAD_IN; y++)
                line[y] = vec_load(output->points + (y * WINOGRAD_IN + x) * output->point_stride + column);
            transform_output(line, half + x, WINOGRAD_IN);
        }
        int count = lanes_in(output->columns - column);
        for (int64_t y = 0; y < output->height; y++) {
            int64_t offset = output->offset + y * output->line_stride;
            transform_output(half + y * WINOGRAD_IN, line, 1);
            if (count == VEC_LANES && output->width == WINOGRAD_OUT) {
                Sums sums;
                UNROLLED
                for (int x = 0; x < WINOGRAD_OUT; x++)
                    sums[x][0] = line[x];
                store_tile(output->destination, false, sums, WINOGRAD_OUT, 1, offset, output->result_stride,
                           column);
                continue;
            }
            UNROLLED
            for (int64_t x = 0; x < WINOGRAD_OUT; x++)
                if (x < output->width)
                    store_edge(output->destination, false, line[x],
                               offset + x * output->result_stride + column, column, count);
        }
    }
}

const WinogradMicrokernels ISA_NAME(winograd_microkernels) = {winograd_weights, winograd_input,
                                                              winograd_output};
