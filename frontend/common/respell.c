#include "frontend/common/respell.h"

#include "base/hash.h"
#include "base/text.h"
#include "symshape/expr/dim.h"

#include <string.h>

static bool is_word_character(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Mixes the length of the name, and then its bytes, eight to a little-endian word. The last word has fewer
 * than eight, and may have none. */
static uint64_t name_digest(const char *name)
{
    size_t size = strlen(name);
    uint64_t digest = frozen_mix(0, size);
    uint64_t word = 0;
    for (size_t i = 0; i < size; i++) {
        word |= (uint64_t)(unsigned char)name[i] << (8 * (i % 8));
        if (i % 8 == 7) {
            digest = frozen_mix(digest, word);
            word = 0;
        }
    }
    return frozen_mix(digest, word);
}

/* "batch size" becomes batch_size_8d8d72e: its words, then a digest that keeps it apart from "batch-size". */
const char *respell_symbol(Arena *arena, const char *name)
{
    enum { LONGEST_STEM = 40, DIGEST_MASK = 0xFFFFFFF };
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
    text_format(&text, "%s%07x", separator, (unsigned)(name_digest(name) & DIGEST_MASK));
    return text_string(&text);
}
