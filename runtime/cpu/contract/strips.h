/* Narrow weights in the form that the microkernels read. They keep their width, and are widened in registers.
 *
 * A strip holds the weights of as many columns as a vector has lanes, from the first term of the sum to the
 * last. It is a row of vectors with one 32-bit word for each column, and a word holds a few terms in a row:
 *
 *     I8          4 terms, as an integer dot product takes them; u8 is stored less 128
 *     U4          8 terms, the first 4 in the low halves of its bytes; i4 is stored plus 8
 *     F16, BF16   2 terms, but the vector has the first term of all its columns, and then the second
 *     I32         1 term less its zero, for a depthwise conv
 *
 * Terms and columns that only fill up a word or a strip are 0, and so are the scales of those columns. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_STRIPS_H
#define DIMC_RUNTIME_CPU_CONTRACT_STRIPS_H

#include "runtime/cpu/contract/filter.h"

typedef struct Strips {
    DType dtype;
    int lanes;
    int64_t count;         /* of strips; each group starts a new one */
    int64_t terms, words;  /* of each column */
    int64_t block, blocks; /* terms that share a zero and a scale */
    uint32_t *levels;      /* [strip][word][lane] */
    float *scales;         /* [strip][block][lane] */
    float *zeros;          /* likewise, or NULL if all are `zero` */
    float zero;
    int32_t *sums; /* [strip][lane]: of the column's levels less their zero; for a product of 8 bits */
    bool is_small; /* no level is above 64 or below -64 */
    size_t bytes;
} Strips;

/* Narrow weights as a model or a run has them. */
typedef struct Levels {
    const void *data;
    WeightFormat format;
    const Filter *filter;
    const float *column_scale; /* or NULL */
} Levels;

/* The strips for so many columns of each of so many groups. A Carver without a base only measures. */
Strips carve_strips(const PackedContraction *packed, const Levels *levels, int64_t groups, int64_t columns,
                    Carver *carver);
/* Packs `count` columns from the column `first` on, into the strips from `strip` on. */
void fill_strips(Strips *strips, const Levels *levels, int64_t first, int64_t count, int64_t strip);
const Strips *pack_strips(Arena *arena, const PackedContraction *packed); /* of its constant weights */

/* For the methods that need f32: makes `widened` a spec with such weights, which lie in the arena. */
void widen_weights(Arena *arena, const PackedContraction *packed, ContractSpec *widened);

#endif
