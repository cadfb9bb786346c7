/* What went wrong and where. An Error holds its text in place, so reporting needs no memory. */
#ifndef DIMC_BASE_ERROR_H
#define DIMC_BASE_ERROR_H

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef enum Status {
    STATUS_OK,
    STATUS_INVALID,     /* the model or the data is wrong, or passes a limit */
    STATUS_USAGE,       /* the caller's request is wrong */
    STATUS_UNSUPPORTED, /* the model is valid, but uses something that dimc lacks */
    STATUS_NO_MEMORY,
    STATUS_CANCELLED, /* a run was cancelled, or took too long */
} Status;

/* A file that was read. `text` is NULL for a binary one. */
typedef struct Source {
    const char *name;
    const char *text;
    size_t size;
} Source;

/* A place in a source model. Any part may be missing. Its strings live as long as the context. */
typedef struct Site {
    const Source *source;
    int line, column;  /* from 1; a column counts characters */
    const char *node;  /* the name of an imported node */
    const char *op;    /* the op, as the source spells it */
    const char *value; /* the name of its first result */
} Site;

enum { ERROR_MESSAGE_SIZE = 1400, ERROR_NOTES_SIZE = 1600, ERROR_TEXT_SIZE = 3900 };

typedef struct Error {
    Status status;
    Site site;
    char message[ERROR_MESSAGE_SIZE];
    char notes[ERROR_NOTES_SIZE]; /* whole lines, each with its label */
    int system_error;             /* the errno behind it, or 0 */
} Error;

/* Control characters in the formatted text are escaped, so a name from a model cannot forge a line. */
void error_set(Error *error, Status status, const Site *site, const char *format, va_list arguments);
/* Adds the line "LABEL: text", where the label is "note" or "help". */
void error_note(Error *error, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);

/* "FILE:LINE:COLUMN: error: ...", the line with a caret, and the notes. Ends with a line break. */
void error_render(const Error *error, char text[ERROR_TEXT_SIZE]);

#endif
