/* Numbers as text, narrow floats, casts and the rendering of errors. */
#include "base/dtype.h"
#include "base/float_text.h"
#include "base/hash.h"
#include "base/sha1.h"
#include "base/text.h"
#include "support/unit.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

START_TEST(floats_print_short_and_read_back)
{
    char text[FLOAT_TEXT_SIZE];
    ck_assert_str_eq(format_float(text, 1e-5, false), "1e-5");
    ck_assert_str_eq(format_float(text, 100, false), "100.0");
    ck_assert_str_eq(format_float(text, -0.0, false), "-0.0");
    ck_assert_str_eq(format_float(text, 0.1F, true), "0.1");
    for (uint64_t i = 1, bits = 1; i < 20000; i++) {
        double number;
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        memcpy(&number, &bits, sizeof number);
        if (!isnan(number) && parse_float(format_float(text, number, false), NULL) != number)
            ck_abort_msg("%a prints as %s", number, text);
    }
}
END_TEST

static int significant_digits(const char *text)
{
    int first = -1, last = -1, count = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text >= '1' && *text <= '9') {
            first = first < 0 ? count : first;
            last = count;
        }
        count += *text >= '0' && *text <= '9';
    }
    return last - first + 1;
}

static bool reads_as(const char *text, double number, bool single)
{
    return single ? (float)strtod(text, NULL) == number : strtod(text, NULL) == number;
}

/* The C library is the oracle: one digit less does not do, and its rounding to as many digits agrees. */
static void check_shortest(double number, bool single)
{
    char text[FLOAT_TEXT_SIZE], same[400], shorter[400];
    if (!isfinite(number))
        return;
    int digits = significant_digits(format_float(text, number, single));
    snprintf(same, sizeof same, "%.*e", digits - 1, number);
    snprintf(shorter, sizeof shorter, "%.*e", MAX(digits - 2, 0), number);
    if (!reads_as(text, number, single) || (digits > 1 && reads_as(shorter, number, single)) ||
        (reads_as(same, number, single) && strtold(same, NULL) != strtold(text, NULL)))
        ck_abort_msg("%a prints as %s", number, text);
}

START_TEST(floats_print_with_the_fewest_digits)
{
    for (int exponent = -1074; exponent < 1024; exponent++) {
        double power = ldexp(1, exponent), ten = pow(10, floor(exponent * 0.3));
        const double numbers[] = {power, nextafter(power, 0), nextafter(power, INFINITY), ten, -3 * ten};
        for (int i = 0; i < COUNT(numbers); i++) {
            check_shortest(numbers[i], false);
            check_shortest(fabs(numbers[i]) <= FLT_MAX ? (float)numbers[i] : FLT_MAX, true);
        }
    }
    for (uint64_t i = 0; i < 30000; i++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } random = {frozen_mix(1, i)};
        check_shortest(random.wide, false);
        check_shortest(random.narrow, true);
    }
    check_shortest(0x1.5c87fap-84,
                   true); /* 7.038531e-26 would come back as its neighbour by way of a double */
    check_shortest(DBL_MAX, false);
}
END_TEST

/* The examples of FIPS 180. */
START_TEST(sha1_gives_the_published_digests)
{
    static const char two_blocks[] = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
    enum { MILLION = 1000000 };
    Env env;
    env_init(&env, NULL, 0);
    Arena arena = {.env = &env};
    ck_assert_str_eq(sha1_text(&arena, "abc", 3), "a9993e364706816aba3e25717850c26c9cd0d89d");
    ck_assert_str_eq(sha1_text(&arena, two_blocks, strlen(two_blocks)),
                     "84983e441c3bd26ebaae4aa1f95129e5e54670f1");
    ck_assert_str_eq(sha1_text(&arena, memset(arena_alloc(&arena, MILLION, 1), 'a', MILLION), MILLION),
                     "34aa973cd4c4daa4f61eeb2bdbad27316534016f");
    env_finish(&env);
}
END_TEST

/* Every finite value comes back, and the point halfway to the next one goes to the even of the two. */
static void check_narrow_float(float (*widen)(uint16_t), uint16_t (*narrow)(double))
{
    for (uint16_t bits = 0; isfinite(widen(bits + 1)); bits++) {
        double halfway = ((double)widen(bits) + widen(bits + 1)) / 2;
        if (narrow(widen(bits)) != bits || narrow(-widen(bits)) != (bits | 0x8000) ||
            narrow(halfway) != bits + (bits & 1) || narrow(nextafter(halfway, INFINITY)) != bits + 1)
            ck_abort_msg("the bits %#x round wrongly", bits);
    }
    ck_assert(isinf(widen(narrow(1e300))) && isnan(widen(narrow(NAN))));
}

START_TEST(narrow_floats_round_to_even)
{
    check_narrow_float(f16_to_float, f16_from_double);
    check_narrow_float(bf16_to_float, bf16_from_double);
    ck_assert(f16_to_float(0x7BFF) == 65504 && f16_to_float(1) == 0x1p-24F && bf16_to_float(0x3FC0) == 1.5F);
}
END_TEST

START_TEST(casts_out_of_range_are_defined)
{
    ck_assert_int_eq(scalar_cast((Scalar){.f = 1e30}, F32, I64).i, INT64_MAX);
    ck_assert_int_eq(scalar_cast((Scalar){.f = -300.5}, F32, I8).i, -128);
    ck_assert_int_eq(scalar_cast((Scalar){.f = -1.5}, F32, U16).i, 0);
    ck_assert_int_eq(scalar_cast((Scalar){.f = NAN}, F32, I32).i, 0);
    ck_assert_int_eq(scalar_cast((Scalar){.i = 200}, I32, I8).i, -56);
}
END_TEST

static void fail_with_name(void *env)
{
    fail(env, "bad name '%s'", "a\nerror: \x1b[2J");
}

START_TEST(an_error_shows_its_line_and_escapes_names)
{
    Env env;
    char text[ERROR_TEXT_SIZE];
    const char *file = "one\r\ngr\xC3\xB6\xC3\x9F"
                       "e x\r\n";
    env_init(&env, NULL, 0);
    env.site = (Site){.source = &(Source){"a.ir", file, strlen(file)}, .line = 2, .column = 7};
    ck_assert(!protect(&env, fail_with_name, &env));
    error_render(&env.error, text);
    ck_assert_str_eq(text, "a.ir:2:7: error: bad name 'a\\x0aerror: \\x1b[2J'\ngr\xC3\xB6\xC3\x9F"
                           "e x\n      ^\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, floats_print_short_and_read_back);
    tcase_add_test(tests, floats_print_with_the_fewest_digits);
    tcase_add_test(tests, sha1_gives_the_published_digests);
    tcase_add_test(tests, narrow_floats_round_to_even);
    tcase_add_test(tests, casts_out_of_range_are_defined);
    tcase_add_test(tests, an_error_shows_its_line_and_escapes_names);
}
