/* Building strings, and numbers as text in any locale. */
#ifndef DIMC_BASE_TEXT_H
#define DIMC_BASE_TEXT_H

#include "base/arena.h"
#include "base/utf8.h"

/* `(Text){.arena = arena}` is an empty one. */
typedef struct Text {
    Arena *arena;
    char *bytes;
    size_t size, capacity;
} Text;

void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const void *bytes, size_t size);
void text_format(Text *text, const char *format, ...)
    PRINTF_LIKE(2, 3);                                /* not for floats: see format_float */
void text_add_quoted(Text *text, const char *string); /* as a JSON string; bad UTF-8 becomes U+FFFD */
const char *text_string(const Text *text);

enum { FLOAT_TEXT_SIZE = 32 };
/* The shortest text that reads back to the same double, or to the same float if `single`:
 * "0.5", "1.0", "1e-5", "-inf", "nan". Returns `text`. */
char *format_float(char text[FLOAT_TEXT_SIZE], double value, bool single);
double parse_float(const char *text, char **end); /* strtod in the C locale */

/* Finds the known name that a misspelt one is closest to: start with `{.wanted = name}`, offer each. */
typedef struct Nearest {
    const char *wanted;
    const char *best;
    int distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);
/* Fails with "unknown WHAT 'name'" and a "did you mean". */
_Noreturn void fail_unknown(Env *env, Status status, const char *what, const Nearest *nearest);

#endif
