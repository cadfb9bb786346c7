/* Reading a dim, a predicate or a type that stands on its own. */
#ifndef DIMC_FRONTEND_SYNTAX_SNIPPET_H
#define DIMC_FRONTEND_SYNTAX_SNIPPET_H

#include "frontend/syntax/expression.h"

/* A piece of the format on its own, such as the argument of an option. */
typedef struct Snippet {
    const char *label; /* stands for the file name in an error: "--assume" */
    const char *text;
    /* If not NULL, gets the constraint that each symbolic divisor is not 0, and its symbols are the only
     * valid ones unless `new_symbols` is set. New symbols are then declared in it, in order of appearance. */
    Facts *facts;
    bool new_symbols;
    FixedSizes fixed;
} Snippet;

Dim text_parse_dim(Context *context, Snippet snippet);
Pred text_parse_pred(Context *context, Snippet snippet); /* commas stand for `and` */
Type text_parse_type(Context *context, Snippet snippet); /* `?` needs facts; lives as long as the context */
/* Adds a predicate to the snippet's facts, as a declared constraint. */
void text_declare(Context *context, Snippet snippet);

#endif
