/* Cutting `.ir` text into tokens. */
#ifndef DIMC_FRONTEND_SYNTAX_SCANNER_H
#define DIMC_FRONTEND_SYNTAX_SCANNER_H

#include "frontend/syntax/syntax.h"

typedef struct Scanner {
    Arena *arena;
    const Source *source;
    void *flex;
    Token token, previous; /* the last two */
    Token next;            /* where the scanner stands */
    int depth;             /* of all brackets */
    bool in_body;          /* whether the outermost bracket is a brace */
    bool after_operand;
} Scanner;

void scanner_start(Scanner *scanner, Arena *arena, const Source *source, Token text); /* a part of it */
/* The kind of the next token, which is then in `scanner->token`. It never fails on bad text. */
int scanner_next(Scanner *scanner);

#endif
