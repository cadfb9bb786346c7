#include "base/text.h"

#include <stdio.h>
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
        else if (is_control_character(string, (size_t)length))
            text_format(text, "\\u%04x", (unsigned char)string[length - 1]);
        else
            text_add_bytes(text, string, (size_t)length);
        string += MAX(length, 1);
    }
    text_add(text, "\"");
}

const char *one_line(Arena *arena, const char *string)
{
    Text text = {.arena = arena};
    for (size_t left = strlen(string), length; left; left -= length, string += length) {
        length = printable_length(string, left);
        if (length)
            text_add_bytes(&text, string, length);
        else
            text_format(&text, "\\x%02x", (unsigned char)*string);
        length += !length;
    }
    return text_string(&text);
}
