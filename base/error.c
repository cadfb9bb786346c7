#include "base/error.h"

#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

enum { EXCERPT_WIDTH = 100, EXCERPT_LEAD = 60, NAME_BYTES = 160 };

/* The free part of a fixed array. What does not fit is dropped, and the array always holds a string. */
typedef struct FixedText {
    char *at, *end;
} FixedText;

static void put(FixedText *out, const char *text, size_t size)
{
    size_t room = (size_t)(out->end - out->at) - 1;
    size = size < room ? size : room;
    memcpy(out->at, text, size);
    out->at += size;
    *out->at = '\0';
}

static void put_string(FixedText *out, const char *text)
{
    put(out, text, strlen(text));
}

/* Writes about `most` bytes of untrusted text, with control characters and malformed bytes as "\xNN". */
static void put_escaped(FixedText *out, const char *text, size_t most)
{
    const char *start = out->at, *end = text + strlen(text);
    while (text < end && (size_t)(out->at - start) < most) {
        char escape[8];
        size_t length = printable_length(text, (size_t)(end - text));
        if (length)
            put(out, text, length);
        else
            put(out, escape, (size_t)snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text));
        text += length ? length : 1;
    }
    put_string(out, text < end ? "..." : "");
}

void error_set(Error *error, Status status, const Site *site, const char *format, va_list arguments)
{
    char raw[ERROR_MESSAGE_SIZE];
    vsnprintf(raw, sizeof raw, format, arguments);
    error->status = status;
    error->site = *site;
    error->system_error = 0;
    error->message[0] = error->notes[0] = '\0';
    put_escaped(&(FixedText){error->message, error->message + ERROR_MESSAGE_SIZE}, raw,
                ERROR_MESSAGE_SIZE - 16);
}

void error_note(Error *error, const char *label, const char *format, ...)
{
    char raw[ERROR_NOTES_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    FixedText out = {error->notes + strlen(error->notes), error->notes + ERROR_NOTES_SIZE};
    size_t room = (size_t)(out.end - out.at);
    if (room < 64)
        return;
    put_string(&out, label);
    put_string(&out, ": ");
    put_escaped(&out, raw, room - 32 < 600 ? room - 32 : 600);
    put_string(&out, "\n");
}

static const char *find_line(const Source *source, int number)
{
    const char *at = source->text, *end = at + source->size;
    if (source->size >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0)
        at += 3;
    for (; at && number > 1; number--) {
        at = memchr(at, '\n', (size_t)(end - at));
        at = at ? at + 1 : NULL;
    }
    return at;
}

/* The source line, cut to a window around the column, and a caret under it. */
static void put_excerpt(FixedText *out, const Site *site)
{
    const char *at = find_line(site->source, site->line), *end = site->source->text + site->source->size;
    if (!at)
        return;
    int first = site->column > EXCERPT_WIDTH ? site->column - EXCERPT_LEAD : 1, column = 0, bytes = 0;
    put_string(out, first > 1 ? "..." : "");
    for (size_t length; at < end && *at != '\n' && *at != '\r'; at += length ? length : 1) {
        length = printable_length(at, (size_t)(end - at));
        column += !continues_character(*at);
        if (column >= first + EXCERPT_WIDTH || bytes > 3 * EXCERPT_WIDTH) {
            put_string(out, "...");
            break;
        }
        if (column >= first && (length || !continues_character(*at))) {
            put(out, length ? at : " ", length ? length : 1);
            bytes += length ? (int)length : 1;
        }
    }
    put_string(out, first > 1 ? "\n   " : "\n");
    for (column = first; column < site->column; column++)
        put_string(out, " ");
    put_string(out, "^\n");
}

/* An imported op has no line, so it is named. */
static void put_node(FixedText *out, const Site *site)
{
    const char *name = site->node && *site->node ? site->node : site->value;
    put_string(out, "note: in ");
    put_escaped(out, site->op, NAME_BYTES);
    if (name) {
        put_string(out, name == site->node ? " '" : ", which gives '");
        put_escaped(out, name, NAME_BYTES);
        put_string(out, "'");
    }
    put_string(out, "\n");
}

void error_render(const Error *error, char text[ERROR_TEXT_SIZE])
{
    const Site *site = &error->site;
    FixedText out = {text, text + ERROR_TEXT_SIZE};
    text[0] = '\0';
    if (site->source) {
        char position[32] = "";
        if (site->line)
            snprintf(position, sizeof position, ":%d:%d", site->line, site->column);
        put_escaped(&out, site->source->name, 320);
        put_string(&out, position);
        put_string(&out, ": ");
    }
    put_string(&out, "error: ");
    put_string(&out, error->message);
    put_string(&out, "\n");
    if (site->source && site->source->text && site->line)
        put_excerpt(&out, site);
    else if (site->op)
        put_node(&out, site);
    put_string(&out, error->notes);
}
