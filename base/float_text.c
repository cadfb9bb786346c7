#include "base/float_text.h"

#include "base/env.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Switches this thread to the C locale, and returns the one to go back to. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous)
{
    locale_t c_locale = uselocale(previous);
    if (c_locale != previous)
        freelocale(c_locale);
}

double parse_float(const char *text, char **end)
{
    locale_t previous = enter_c_locale();
    double value = strtod(text, end);
    leave_c_locale(previous);
    return value;
}

static int shortest_digits(char text[FLOAT_TEXT_SIZE], double value, bool single)
{
    for (int digits = 1;; digits++) {
        snprintf(text, FLOAT_TEXT_SIZE, "%.*e", digits - 1, value);
        double back = strtod(text, NULL);
        if (digits == 17 || (single ? (float)back == (float)value : back == value))
            return digits;
    }
}

char *format_float(char text[FLOAT_TEXT_SIZE], double value, bool single)
{
    if (!isfinite(value)) {
        snprintf(text, FLOAT_TEXT_SIZE, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return text;
    }
    locale_t previous = enter_c_locale();
    int digits = shortest_digits(text, value, single);
    char *mark = strchr(text, 'e');
    int exponent = (int)strtol(mark + 1, NULL, 10);
    if (exponent >= -4 && exponent < 7)
        snprintf(text, FLOAT_TEXT_SIZE, "%.*f", MAX(digits - 1 - exponent, 1), value);
    else
        snprintf(mark + 1, (size_t)(text + FLOAT_TEXT_SIZE - mark - 1), "%d", exponent);
    leave_c_locale(previous);
    return text;
}
