#include "base/error.h"

#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

enum { WINDOW = 100, WINDOW_LEAD = 60, NAME_BYTES = 160 };

/* A bounded buffer that always holds a string. */
typedef struct Line {
    char *at, *end;
} Line;

static void put(Line *line, const char *text, size_t size)
{
    size_t room = (size_t)(line->end - line->at) - 1;
    size = size < room ? size : room;
    memcpy(line->at, text, size);
    line->at += size;
    *line->at = '\0';
}

static void put_string(Line *line, const char *text)
{
    put(line, text, strlen(text));
}

/* The length of the character at `text`, or 0 if it is malformed or one that a terminal obeys. */
static size_t plain_length(const char *text, size_t size)
{
    return is_control_character(text, size) ? 0 : (size_t)utf8_length(text, size);
}

/* Writes about `most` bytes of foreign text, cut between characters. */
static void put_escaped(Line *line, const char *text, size_t most)
{
    const char *start = line->at, *end = text + strlen(text);
    while (text < end && (size_t)(line->at - start) < most) {
        char escape[8];
        size_t length = plain_length(text, (size_t)(end - text));
        if (length)
            put(line, text, length);
        else
            put(line, escape, (size_t)snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text));
        text += length ? length : 1;
    }
    put_string(line, text < end ? "..." : "");
}

void error_set(Error *error, Status status, const Site *site, const char *format, va_list arguments)
{
    char raw[ERROR_MESSAGE_SIZE];
    vsnprintf(raw, sizeof raw, format, arguments);
    error->status = status;
    error->site = *site;
    error->message[0] = error->notes[0] = '\0';
    put_escaped(&(Line){error->message, error->message + ERROR_MESSAGE_SIZE}, raw, ERROR_MESSAGE_SIZE - 16);
}

void error_note(Error *error, const char *label, const char *format, ...)
{
    char raw[ERROR_NOTES_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    Line line = {error->notes + strlen(error->notes), error->notes + ERROR_NOTES_SIZE};
    size_t room = (size_t)(line.end - line.at);
    if (room < 64)
        return;
    put_string(&line, label);
    put_string(&line, ": ");
    put_escaped(&line, raw, room - 32 < 600 ? room - 32 : 600);
    put_string(&line, "\n");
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
static void put_excerpt(Line *line, const Site *site)
{
    const char *at = find_line(site->source, site->line), *end = site->source->text + site->source->size;
    if (!at)
        return;
    int first = site->column > WINDOW ? site->column - WINDOW_LEAD : 1, column = 0, bytes = 0;
    put_string(line, first > 1 ? "..." : "");
    for (size_t length; at < end && *at != '\n' && *at != '\r'; at += length ? length : 1) {
        length = plain_length(at, (size_t)(end - at));
        column += !continues_character(*at);
        if (column >= first + WINDOW || bytes > 3 * WINDOW) {
            put_string(line, "...");
            break;
        }
        if (column >= first && (length || !continues_character(*at))) {
            put(line, length ? at : " ", length ? length : 1);
            bytes += length ? (int)length : 1;
        }
    }
    put_string(line, first > 1 ? "\n   " : "\n");
    for (column = first; column < site->column; column++)
        put_string(line, " ");
    put_string(line, "^\n");
}

/* An imported op has no line, so it is named. */
static void put_node(Line *line, const Site *site)
{
    const char *name = site->node && *site->node ? site->node : site->value;
    put_string(line, "note: in ");
    put_escaped(line, site->op, NAME_BYTES);
    if (name) {
        put_string(line, name == site->node ? " '" : ", which gives '");
        put_escaped(line, name, NAME_BYTES);
        put_string(line, "'");
    }
    put_string(line, "\n");
}

void error_render(const Error *error, char text[ERROR_TEXT_SIZE])
{
    const Site *site = &error->site;
    Line line = {text, text + ERROR_TEXT_SIZE};
    text[0] = '\0';
    if (site->source) {
        char position[32] = "";
        if (site->line)
            snprintf(position, sizeof position, ":%d:%d", site->line, site->column);
        put_escaped(&line, site->source->name, 320);
        put_string(&line, position);
        put_string(&line, ": ");
    }
    put_string(&line, "error: ");
    put_string(&line, error->message);
    put_string(&line, "\n");
    if (site->source && site->source->text && site->line)
        put_excerpt(&line, site);
    else if (site->op)
        put_node(&line, site);
    put_string(&line, error->notes);
}
