/* The shortest decimal of a float is found in integers. All the reals that round to the float form an
 * interval. Its ends are scaled exactly to about 18 digits, and then digits are dropped while a number still
 * lies between. (Ryu works this way, with tables in place of GMP.) */
#include "base/float_text.h"

#include "base/c_locale.h"
#include "base/env.h"

#include <float.h>
#include <gmp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(GMP_NUMB_BITS == 64, "a limb holds a uint64_t");

enum { LIMBS = 20 }; /* for 2^55 times the largest power of 2 or of 5 that a double needs */

double parse_float(const char *text, char **end)
{
    locale_t previous = enter_c_locale();
    double value = strtod(text, end);
    leave_c_locale(previous);
    return value;
}

/* A float and the reals that read back as it, in units of 2^exponent. */
typedef struct Neighbourhood {
    uint64_t low, middle, high;
    int exponent;
    bool has_ends;
} Neighbourhood;

/* A tie rounds to the even neighbour, and the gap below a power of two is half as wide. A single is read by
 * way of a double, so for an odd one the reals that round to a tie as doubles are left out too. */
static Neighbourhood neighbourhood_of(double magnitude, bool single)
{
    int bits = single ? FLT_MANT_DIG : DBL_MANT_DIG, least = (single ? FLT_MIN_EXP : DBL_MIN_EXP) - bits;
    int exponent = MAX(ilogb(magnitude) + 1 - bits, least), finer = DBL_MANT_DIG - bits + 2;
    uint64_t mantissa = (uint64_t)ldexp(magnitude, -exponent), middle = mantissa << finer;
    bool is_even = mantissa % 2 == 0,
         starts_binade = mantissa == (uint64_t)1 << (bits - 1) && exponent > least;
    uint64_t reach = ((uint64_t)1 << (finer - 1)) - (single && !is_even ? 2 : 0);
    return (Neighbourhood){middle - reach / (starts_binade ? 2 : 1), middle, middle + reach, exponent - finer,
                           is_even};
}

typedef struct Natural {
    mp_limb_t limbs[LIMBS];
    mp_size_t size;
} Natural;

static void multiply(Natural *number, mp_limb_t factor)
{
    number->limbs[number->size] = mpn_mul_1(number->limbs, number->limbs, number->size, factor);
    number->size += number->limbs[number->size] != 0;
}

/* 2^twos * 5^fives, where a negative count stands for 0. */
static Natural power(int twos, int fives)
{
    Natural number = {.size = MAX(twos, 0) / GMP_NUMB_BITS + 1};
    number.limbs[number.size - 1] = (mp_limb_t)1 << MAX(twos, 0) % GMP_NUMB_BITS;
    while (fives > 0) {
        mp_limb_t factor = 1;
        for (; fives > 0 && factor <= GMP_NUMB_MAX / 5; fives--)
            factor *= 5;
        multiply(&number, factor);
    }
    return number;
}

typedef struct Quotient {
    uint64_t whole;
    bool is_exact;
} Quotient;

/* count * numerator / denominator, which lies between 1 and 2^64. */
static Quotient scaled(uint64_t count, Natural numerator, const Natural *denominator)
{
    mp_limb_t whole[LIMBS], rest[LIMBS];
    multiply(&numerator, count);
    mpn_tdiv_qr(whole, rest, 0, numerator.limbs, numerator.size, denominator->limbs, denominator->size);
    return (Quotient){whole[0], mpn_zero_p(rest, denominator->size)};
}

typedef struct Decimal {
    uint64_t digits;
    int exponent; /* of the last digit */
} Decimal;

/* Of the shortest decimals in the neighbourhood, the one nearest to its middle. */
static Decimal shortest_in(Neighbourhood around)
{
    /* One unit becomes 10 to 100 of the new ones, so at least one digit is dropped below. */
    int tens = (int)floor(around.exponent * (M_LN2 / M_LN10)) - 1, twos = around.exponent - tens;
    Natural numerator = power(twos, -tens), denominator = power(-twos, tens);
    Quotient low = scaled(around.low, numerator, &denominator),
             middle = scaled(around.middle, numerator, &denominator),
             high = scaled(around.high, numerator, &denominator);
    uint64_t below = low.whole - (low.is_exact && around.has_ends);
    uint64_t last = high.whole - (high.is_exact && !around.has_ends), unit = 1;
    for (; below / 10 < last / 10; tens++) {
        below /= 10;
        last /= 10;
        unit *= 10;
    }
    uint64_t digits = middle.whole / unit, rest = middle.whole % unit;
    digits += rest > unit / 2 || (rest == unit / 2 && (!middle.is_exact || digits % 2));
    return (Decimal){MIN(MAX(digits, below + 1), last), tens};
}

/* Writes the digits from the place 10^first down to 10^last, with a point after the place 10^point. */
static char *write_places(char *text, Decimal decimal, int first, int point, int last)
{
    char *end = text + first - last + 1 + (point > last), *at = end;
    for (int place = last; place <= first; place++) {
        if (place == point && point > last)
            *--at = '.';
        *--at = (char)('0' + (place < decimal.exponent ? 0 : decimal.digits % 10));
        decimal.digits /= place < decimal.exponent ? 1 : 10;
    }
    *end = '\0';
    return end;
}

char *format_float(char text[FLOAT_TEXT_SIZE], double value, bool single)
{
    if (!isfinite(value)) {
        snprintf(text, FLOAT_TEXT_SIZE, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return text;
    }
    single = single && isnormal((double)(float)value);
    double magnitude = fabs(single ? (float)value : value);
    Decimal decimal = magnitude > 0 ? shortest_in(neighbourhood_of(magnitude, single)) : (Decimal){0, 0};
    int first = decimal.exponent;
    for (uint64_t rest = decimal.digits; rest >= 10; rest /= 10)
        first++;
    *text = '-';
    char *start = text + (signbit(value) != 0);
    if (first >= -4 && first < 7) {
        write_places(start, decimal, MAX(first, 0), 0, MIN(decimal.exponent, -1));
    } else {
        char *end = write_places(start, decimal, first, first, decimal.exponent);
        snprintf(end, (size_t)(text + FLOAT_TEXT_SIZE - end), "e%d", first);
    }
    return text;
}
