/* Saying in words what a syntax error is. */
#ifndef DIMC_FRONTEND_SYNTAX_SYNTAX_ERROR_H
#define DIMC_FRONTEND_SYNTAX_SYNTAX_ERROR_H

#include "frontend/syntax/scanner.h"

/* `expected` holds the grammar's names for the tokens that could have stood in place of the last one. */
_Noreturn void fail_syntax(const Scanner *scanner, const char *const *expected, int count);
_Noreturn void fail_nesting(const Scanner *scanner);

#endif
