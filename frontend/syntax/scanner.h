/* What the scanner, the grammar and their error messages share. */
#ifndef DIMC_FRONTEND_TEXT_PARSING_H
#define DIMC_FRONTEND_TEXT_PARSING_H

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

typedef struct Parser {
    Scanner scanner;
    Arena *trees;
    int opening; /* a token that tells the grammar its goal; 0 once it has */
    SyntaxHandler handle;
    void *user;
} Parser;

void scanner_start(Scanner *scanner, Arena *arena, const Source *source);
/* The kind of the next token, which is then in `scanner->token`. It never fails on bad text. */
int scanner_next(Scanner *scanner);

/* `expected` holds the grammar's names for the tokens that could have stood in place of the last one. */
_Noreturn void fail_syntax(const Scanner *scanner, const char *const *expected, int count);
_Noreturn void fail_nesting(const Scanner *scanner);

#endif
