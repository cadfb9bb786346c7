/* Symbols for the names of dims in other formats. Users write them in options, so they cannot change. */
#include "frontend/common/load.h"

#include <string.h>

static bool is_word_character(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* "batch size" becomes batch_size_3f2a91c: its words, then a hash that keeps it apart from "batch-size". */
const char *respell_symbol(Arena *arena, const char *name)
{
    enum { LONGEST_STEM = 40, HASH_MASK = 0xFFFFFFF };
    if (is_symbol_name(name))
        return name;
    Text text = {.arena = arena};
    for (const char *at = name; *at && text.size < LONGEST_STEM; at++) {
        if (!is_word_character(*at))
            continue;
        if (!text.size && *at >= '0' && *at <= '9')
            text_add(&text, "_");
        text_add_bytes(&text, at, 1);
        if (at[1] && !is_word_character(at[1]))
            text_add(&text, "_");
    }
    const char *separator = !text.size ? "dim_" : text.bytes[text.size - 1] == '_' ? "" : "_";
    text_format(&text, "%s%07x", separator, (unsigned)(hash_bytes(0, name, strlen(name)) & HASH_MASK));
    return text_string(&text);
}
