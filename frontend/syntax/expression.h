/* Gives expression trees their meaning: as dims, predicates, floats or types. */
#ifndef DIMC_FRONTEND_TEXT_EXPRESSION_H
#define DIMC_FRONTEND_TEXT_EXPRESSION_H

#include "frontend/common/load.h"
#include "frontend/syntax/syntax.h"

/* What the words in an expression stand for. */
typedef struct Scope {
    Context *context;
    const Source *source;
    Arena *arena;               /* for what is made from one tree */
    Facts *facts;               /* or NULL, and then any word is a symbol */
    const LoadOptions *options; /* or NULL */
    Map written;                /* the Dim for a name, where the text gave it one; ahead of the facts */
    bool new_symbols;           /* whether unknown words and `?` declare input symbols */
    FactKind divisor_kind;      /* of the constraint that a divisor is not 0 */
} Scope;

/* Moves the Env's site to a tree, and leaves its op and value. */
void scope_move(const Scope *scope, const Syntax *syntax);
_Noreturn void fail_at(const Scope *scope, const Syntax *syntax, const char *format, ...) PRINTF_LIKE(3, 4);
const char *syntax_string(const Scope *scope, const Syntax *syntax);
const char *syntax_kind_name(const Syntax *syntax); /* "a list" */

/* None of them moves the Env's site, unless it fails. */
Dim read_symbol(Scope *scope, const Syntax *word);
Dim read_dim(Scope *scope, const Syntax *syntax);
Pred read_pred(Scope *scope, const Syntax *syntax); /* a list is the conjunction of its items */
double read_float(Scope *scope, const Syntax *syntax);
DType read_dtype(const Scope *scope, const Syntax *word);
Type read_type(Scope *scope, const Syntax *syntax);

/* Adds each predicate of a list as a constraint. */
void add_constraints(Scope *scope, const Syntax *list, FactKind kind, const char *reason);

#endif
