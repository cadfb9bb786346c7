#include "cli/random.h"

#include "cli/tensor.h"

#include <math.h>
#include <stdio.h>

/* SplitMix64 */
static uint64_t random_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* Two from a standard normal, by Marsaglia's polar method. */
static void random_normals(uint64_t *state, double pair[2])
{
    double square;
    do {
        for (int i = 0; i < 2; i++)
            pair[i] = (double)(random_bits(state) >> 11) * 0x1p-52 - 1;
        square = pair[0] * pair[0] + pair[1] * pair[1];
    } while (square >= 1 || square == 0);
    double scale = sqrt(-2 * log(square) / square);
    pair[0] *= scale;
    pair[1] *= scale;
}

void fill_randomly(dimc_context *context, const DLTensor *tensor, uint64_t seed)
{
    double block[BLOCK];
    dimc_dtype dtype = dtype_of(tensor);
    uint64_t state = random_bits(&seed);
    for (int64_t first = 0, total = count_elements(tensor); first < total; first += BLOCK) {
        int64_t count = total - first < BLOCK ? total - first : BLOCK;
        for (int64_t i = 0; i < count; i += is_float(dtype) ? 2 : 1) {
            if (is_float(dtype))
                random_normals(&state, &block[i]);
            else
                block[i] = (double)(random_bits(&state) >> 63);
        }
        write_block(context, tensor, first, count, block);
    }
}
