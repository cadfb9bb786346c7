/* Exact integers: a machine word where the value fits, and GMP's limbs in an arena beyond it.
 * A value of more than MAX_INTEGER_BITS fails. */
#ifndef DIMC_SYMSHAPE_NUM_H
#define DIMC_SYMSHAPE_NUM_H

#include "base/text.h"

typedef struct Num {
    int64_t small;         /* the value, or the sign of a big one */
    const struct Big *big; /* NULL if and only if the value fits in `small` */
} Num;

/* A 128-bit integer, for the values of dims and the ends of intervals. Arenas align to 8 bytes only. */
typedef __int128 Wide __attribute__((aligned(8)));

static inline Num num_of(int64_t value)
{
    return (Num){value, NULL};
}

static inline int num_sign(Num a)
{
    return (a.small > 0) - (a.small < 0);
}

static inline bool num_is(Num a, int64_t value)
{
    return !a.big && a.small == value;
}

static inline bool num_is_unit(Num a)
{
    return num_is(a, 1) || num_is(a, -1);
}

Num num_from_digits(Arena *arena, const char *digits, size_t size);
Num num_from_wide(Arena *arena, Wide value);
bool num_to_wide(Num a, Wide *value); /* false past 126 bits */
/* The magnitude, lowest word first. That of a small number is put in `word`. */
const uint64_t *num_words(Num a, uint64_t *word, int *count);

Num num_add(Arena *arena, Num a, Num b);
Num num_mul(Arena *arena, Num a, Num b);
Num num_neg(Arena *arena, Num a);
Num num_floordiv(Arena *arena, Num a, Num b); /* b is not 0 in these three */
Num num_truncdiv(Arena *arena, Num a, Num b);
bool num_divides(Num b, Num a);
Num num_gcd(Arena *arena, Num a, Num b); /* never negative */

int num_compare(Num a, Num b);
bool num_opposite(Num a, Num b);
uint64_t num_hash(Num a);
void num_print_magnitude(Text *text, Num a);

Wide wide_floordiv(Wide a, Wide b); /* 0 where b is 0 */
Wide wide_mod(Wide a, Wide b);
Wide wide_gcd(Wide a, Wide b);

#endif
