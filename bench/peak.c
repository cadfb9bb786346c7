/* Prints the multiply-add peak of one core in GFLOP/s. It is built for the machine that it runs on. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16, SUMS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, SUMS = 12 };
#elif defined(__aarch64__)
enum { LANES = 4, SUMS = 24 };
#else
enum { LANES = 4, SUMS = 12 };
#endif
enum { STEPS = 1 << 20, ROUNDS = 100 };

typedef float Vec __attribute__((vector_size(4 * LANES)));

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double time_round(void)
{
    static volatile float opaque = 0.5F;
    Vec sums[SUMS], factor = opaque + (Vec){0};
    for (int i = 0; i < SUMS; i++)
        sums[i] = factor * (float)i;
    double start = seconds();
    for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 24
        for (int i = 0; i < SUMS; i++)
            sums[i] = sums[i] * factor + factor;
    for (int i = 1; i < SUMS; i++)
        sums[0] += sums[i];
    for (int lane = 0; lane < LANES; lane++)
        opaque = sums[0][lane] / (2 * SUMS);
    return seconds() - start;
}

int main(void)
{
    double best = time_round();
    for (int round = 1; round < ROUNDS; round++) {
        double time = time_round();
        best = time < best ? time : best;
    }
    printf("%.1f\n", 2e-9 * LANES * SUMS * STEPS / best);
    return 0;
}
