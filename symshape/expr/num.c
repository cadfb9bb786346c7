/* Each operation tries machine words first. GMP's own memory is released before anything can fail. */
#include "symshape/expr/num.h"

#include "base/limits.h"
#include "base/map.h"

#include <gmp.h>
#include <string.h>

_Static_assert(GMP_LIMB_BITS == 64 && sizeof(long) == 8, "a limb and a long hold 64 bits");

enum { MAX_LIMBS = MAX_INTEGER_BITS / GMP_LIMB_BITS, MAX_DIGITS = (MAX_INTEGER_BITS / 3) + 1 };

typedef struct Big {
    int count;
    mp_limb_t limbs[MAX_LIMBS];
} Big;

/* A number as GMP reads it, without a copy. */
typedef struct GmpView {
    mpz_t value;
    mp_limb_t limb;
} GmpView;

const uint64_t *num_words(Num a, uint64_t *word, int *count)
{
    *word = a.small < 0 ? -(uint64_t)a.small : (uint64_t)a.small;
    *count = a.big ? a.big->count : 1;
    return a.big ? a.big->limbs : word;
}

static mpz_srcptr view_of(GmpView *view, Num a)
{
    int count;
    const mp_limb_t *limbs = num_words(a, &view->limb, &count);
    return mpz_roinit_n(view->value, limbs, (mp_size_t)num_sign(a) * count);
}

static _Noreturn void fail_too_large(Arena *arena)
{
    fail(arena->env, "an integer passes the limit of %d bits", MAX_INTEGER_BITS);
}

/* Copies `value` into the arena, and frees it. */
static Num take_from_gmp(Arena *arena, mpz_t value)
{
    bool fits = mpz_fits_slong_p(value);
    Num result = {fits ? mpz_get_si(value) : mpz_sgn(value), NULL};
    Big big = {.count = (int)mpz_size(value)};
    memcpy(big.limbs, mpz_limbs_read(value), (size_t)MIN(big.count, MAX_LIMBS) * sizeof(mp_limb_t));
    mpz_clear(value);
    if (big.count > MAX_LIMBS)
        fail_too_large(arena);
    if (!fits)
        result.big = COPY_ARRAY(arena, Big, &big, 1);
    return result;
}

static Num through_gmp(Arena *arena, void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr), Num a, Num b)
{
    GmpView left;
    GmpView right;
    mpz_t result;
    mpz_init(result);
    operation(result, view_of(&left, a), view_of(&right, b));
    return take_from_gmp(arena, result);
}

Num num_from_digits(Arena *arena, const char *digits, size_t size)
{
    Num value = num_of(0);
    for (size_t i = 0; i < size; i++)
        value = num_add(arena, num_mul(arena, value, num_of(10)), num_of(digits[i] - '0'));
    return value;
}

Num num_from_wide(Arena *arena, Wide value)
{
    if (value >= INT64_MIN && value <= INT64_MAX)
        return num_of((int64_t)value);
    Wide magnitude = value < 0 ? -value : value;
    Big big = {magnitude >> 64 ? 2 : 1, {(mp_limb_t)magnitude, (mp_limb_t)(magnitude >> 64)}};
    return (Num){value < 0 ? -1 : 1, COPY_ARRAY(arena, Big, &big, 1)};
}

bool num_to_wide(Num a, Wide *value)
{
    *value = a.small;
    if (!a.big)
        return true;
    if (a.big->count > 2 || a.big->limbs[1] >> 62)
        return false;
    *value *= ((Wide)a.big->limbs[1] << 64) | a.big->limbs[0];
    return true;
}

Num num_add(Arena *arena, Num a, Num b)
{
    int64_t sum;
    if (!a.big && !b.big && !__builtin_add_overflow(a.small, b.small, &sum))
        return num_of(sum);
    return through_gmp(arena, mpz_add, a, b);
}

Num num_mul(Arena *arena, Num a, Num b)
{
    int64_t product;
    if (!a.big && !b.big && !__builtin_mul_overflow(a.small, b.small, &product))
        return num_of(product);
    return through_gmp(arena, mpz_mul, a, b);
}

Num num_neg(Arena *arena, Num a)
{
    return num_mul(arena, a, num_of(-1));
}

/* Whether C's division of the two is defined. */
static bool fit_machine_division(Num a, Num b)
{
    return !a.big && !b.big && a.small != INT64_MIN && b.small != INT64_MIN;
}

Num num_floordiv(Arena *arena, Num a, Num b)
{
    if (!fit_machine_division(a, b))
        return through_gmp(arena, mpz_fdiv_q, a, b);
    return num_of((int64_t)wide_floordiv(a.small, b.small));
}

Num num_truncdiv(Arena *arena, Num a, Num b)
{
    return fit_machine_division(a, b) ? num_of(a.small / b.small) : through_gmp(arena, mpz_tdiv_q, a, b);
}

bool num_divides(Num b, Num a)
{
    GmpView left;
    GmpView right;
    return fit_machine_division(a, b) ? a.small % b.small == 0
                                      : mpz_divisible_p(view_of(&left, a), view_of(&right, b));
}

Num num_gcd(Arena *arena, Num a, Num b)
{
    return fit_machine_division(a, b) ? num_of((int64_t)wide_gcd(a.small, b.small))
                                      : through_gmp(arena, mpz_gcd, a, b);
}

int num_compare(Num a, Num b)
{
    GmpView left;
    GmpView right;
    if (!a.big && !b.big)
        return (a.small > b.small) - (a.small < b.small);
    return mpz_cmp(view_of(&left, a), view_of(&right, b));
}

bool num_opposite(Num a, Num b)
{
    GmpView left;
    GmpView right;
    if (fit_machine_division(a, b))
        return a.small == -b.small;
    return num_sign(a) == -num_sign(b) && mpz_cmpabs(view_of(&left, a), view_of(&right, b)) == 0;
}

uint64_t num_hash(Num a)
{
    uint64_t small = (uint64_t)a.small;
    return a.big ? hash_bytes(small, a.big->limbs, (size_t)a.big->count * sizeof(mp_limb_t)) : small;
}

void num_print_magnitude(Text *text, Num a)
{
    GmpView view;
    char digits[MAX_DIGITS + 2];
    mpz_get_str(digits, 10, view_of(&view, a));
    text_add(text, digits + (digits[0] == '-'));
}

Wide wide_floordiv(Wide a, Wide b)
{
    if (b == 0)
        return 0;
    if (((a | b) >> 32) == 0) /* the usual case, and many times faster */
        return (uint32_t)a / (uint32_t)b;
    Wide quotient = a / b;
    return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

Wide wide_mod(Wide a, Wide b)
{
    return a - (b * wide_floordiv(a, b));
}

Wide wide_gcd(Wide a, Wide b)
{
    while (b != 0) {
        Wide rest = wide_mod(a, b);
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}
