/* Reading and writing the `.ir` format. */
#ifndef DIMC_FRONTEND_TEXT_TEXT_H
#define DIMC_FRONTEND_TEXT_TEXT_H

#include "base/file.h"
#include "base/output.h"
#include "frontend/common/load.h"

/* A ModelReader. The text is UTF-8, or UTF-16 or UTF-32 with a byte order mark. */
Graph *text_load(Context *context, const ModelFile *file, const LoadOptions *options);

/* A piece of the format on its own, such as the argument of an option. */
typedef struct Snippet {
    const char *label; /* stands for the file name in an error: "--assume" */
    const char *text;
    /* If not NULL, gets the constraint that each symbolic divisor is not 0, and its symbols are the only
     * valid ones unless `new_symbols` is set. New symbols are then declared in it, in order of appearance. */
    Facts *facts;
    bool new_symbols;
    const LoadOptions *options; /* if not NULL, its fixed sizes are put in */
} Snippet;

Dim text_parse_dim(Context *context, Snippet snippet);
Pred text_parse_pred(Context *context, Snippet snippet); /* commas stand for `and` */
Type text_parse_type(Context *context, Snippet snippet); /* `?` needs facts; lives as long as the context */
/* Adds a predicate to the snippet's facts, as a declared constraint. */
void text_declare(Context *context, Snippet snippet);

/* Prints the whole function, with all constants in the text. */
void text_print(Text *text, const Graph *graph);
/* The same for reading only: a large constant shows as `const() {elided = true}`, which does not load. */
void text_print_brief(Text *text, const Graph *graph);
/* Writes `path`, and the large constants, if there are any, to a `.safetensors` file beside it. */
void text_write(const Graph *graph, OutputFiles *files, const char *path);

#endif
