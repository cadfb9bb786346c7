/* Characters in text that may be malformed. */
#ifndef DIMC_BASE_UTF8_H
#define DIMC_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>

static inline bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* The length of the well-formed character at `bytes`, or 0. */
int utf8_length(const char *bytes, size_t size);
/* Whether it is one that a terminal obeys: below U+0020, or from U+007F to U+009F. */
bool is_control_character(const char *bytes, size_t size);
/* As `utf8_length`, but also 0 for a control character. */
size_t printable_length(const char *bytes, size_t size);

#endif
