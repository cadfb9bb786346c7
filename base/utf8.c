#include "base/utf8.h"

#include <stdint.h>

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
        if (!continues_character(bytes[i]))
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

bool is_control_character(const char *bytes, size_t size)
{
    const unsigned char *at = (const unsigned char *)bytes;
    return at[0] < ' ' || at[0] == 0x7F || (at[0] == 0xC2 && size > 1 && at[1] >= 0x80 && at[1] < 0xA0);
}

size_t printable_length(const char *bytes, size_t size)
{
    return is_control_character(bytes, size) ? 0 : (size_t)utf8_length(bytes, size);
}
