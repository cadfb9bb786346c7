#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *reserve(Text *text, size_t size)
{
    if (text->capacity - text->size <= size) {
        size_t capacity = MAX(2 * text->capacity, text->size + size + 32);
        char *bytes = arena_alloc(text->arena, capacity, 1);
        if (text->size)
            memcpy(bytes, text->bytes, text->size);
        text->bytes = bytes;
        text->capacity = capacity;
    }
    return text->bytes + text->size;
}

void text_add_bytes(Text *text, const void *bytes, size_t size)
{
    char *end = reserve(text, size);
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    text->size += size;
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_format(Text *text, const char *format, ...)
{
    for (size_t needed = 0;;) {
        char *end = reserve(text, needed);
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(end, text->capacity - text->size, format, arguments);
        va_end(arguments);
        needed = (size_t)MAX(size, 0);
        if (needed < text->capacity - text->size) {
            text->size += needed;
            return;
        }
    }
}

const char *text_string(const Text *text)
{
    return text->size ? text->bytes : "";
}

int utf8_length(const char *bytes, size_t size)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)bytes;
    if (size == 0 || at[0] < 0x80)
        return size != 0;
    int length = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
    if (at[0] < 0xC0 || at[0] > 0xF4 || size < (size_t)length)
        return 0;
    uint32_t code = at[0] & (0xFFU >> (length + 1));
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

void text_add_quoted(Text *text, const char *string)
{
    text_add(text, "\"");
    for (const char *end = string + strlen(string); string < end;) {
        int length = utf8_length(string, (size_t)(end - string));
        if (length == 0)
            text_add(text, "\\ufffd");
        else if (*string == '"' || *string == '\\')
            text_format(text, "\\%c", *string);
        else if (*string == '\n')
            text_add(text, "\\n");
        else if ((unsigned char)*string < ' ' || *string == 0x7F)
            text_format(text, "\\u%04x", (unsigned)*string);
        else if ((unsigned char)*string == 0xC2 &&
                 (unsigned char)string[1] < 0xA0) /* terminals obey these too */
            text_format(text, "\\u%04x", (unsigned char)string[1]);
        else
            text_add_bytes(text, string, (size_t)length);
        string += MAX(length, 1);
    }
    text_add(text, "\"");
}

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

enum { COMPARED = 64 };

static bool same_letter(char a, char b)
{
    return a == b || ((a | 0x20) == (b | 0x20) && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

/* Edits that turn a into b, without regard to case; swapping two neighbours counts as one. */
static int edit_distance(const char *a, int a_size, const char *b, int b_size)
{
    uint8_t cost[COMPARED + 1][COMPARED + 1];
    for (int i = 0; i <= a_size; i++)
        for (int j = 0; j <= b_size; j++) {
            int best = i + j;
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a_size][b_size];
}

void nearest_offer(Nearest *nearest, const char *name)
{
    int wanted_size = (int)strnlen(nearest->wanted, COMPARED), size = (int)strnlen(name, COMPARED);
    int distance = 2 * edit_distance(nearest->wanted, wanted_size, name, size);
    /* An abbreviation ("eps") is closer than its missing letters make it. */
    int shared = MIN(wanted_size, size);
    if (shared >= 3 && strncmp(nearest->wanted, name, (size_t)shared) == 0)
        distance = MIN(distance, 3);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

void fail_unknown(Env *env, Status status, const char *what, const Nearest *nearest)
{
    fail_begin(env, status, "unknown %s '%.200s'", what, nearest->wanted);
    if (nearest->best)
        error_note(&env->error, "help", "did you mean '%.200s'?", nearest->best);
    fail_raise(env);
}
