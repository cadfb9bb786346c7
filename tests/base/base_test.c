/* Numbers as text, narrow floats, casts and the rendering of errors. */
#include "base/dtype.h"
#include "base/float_text.h"
#include "base/text.h"
#include "support/unit.h"

#include <math.h>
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
    tcase_add_test(tests, narrow_floats_round_to_even);
    tcase_add_test(tests, casts_out_of_range_are_defined);
    tcase_add_test(tests, an_error_shows_its_line_and_escapes_names);
}
