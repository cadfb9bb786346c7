/* A string that grows in an arena. */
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
/* Not for floats, which `printf` writes in the host's locale: see base/float_text.h. */
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_add_quoted(Text *text, const char *string); /* as a JSON string; bad UTF-8 becomes U+FFFD */
const char *text_string(const Text *text);
/* A copy that is safe on a terminal, with control characters and malformed bytes as "\xNN". */
const char *one_line(Arena *arena, const char *string);

typedef struct NameList {
    const char *const *items;
    int count;
} NameList;

#endif
