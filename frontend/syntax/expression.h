/* Gives expression trees their meaning: as dims, predicates, floats or types. */
#ifndef DIMC_FRONTEND_SYNTAX_EXPRESSION_H
#define DIMC_FRONTEND_SYNTAX_EXPRESSION_H

#include "frontend/syntax/fixed_sizes.h"
#include "frontend/syntax/syntax.h"
#include "ir/graph.h"

/* Resolves the words in an expression to dims, and says where its errors and constraints go. */
typedef struct Resolver {
    Context *context;
    const Source *source;
    Arena *arena; /* for what is made from one tree */
    Facts *facts; /* or NULL, and then any word is a symbol */
    FixedSizes fixed;
    Map written;           /* the Dim for a name, where the text gave it one; ahead of the facts */
    bool new_symbols;      /* whether unknown words and `?` declare input symbols */
    FactKind divisor_kind; /* of the constraint that a divisor is not 0 */
} Resolver;

/* Moves the Env's site to a tree, and leaves its op and value. */
void move_site(const Resolver *resolver, const Syntax *syntax);
_Noreturn void fail_at(const Resolver *resolver, const Syntax *syntax, const char *format, ...)
    PRINTF_LIKE(3, 4);
const char *syntax_string(const Resolver *resolver, const Syntax *syntax);
const char *syntax_kind_name(const Syntax *syntax); /* "a list" */

/* None of them moves the Env's site, unless it fails. */
Dim read_symbol(Resolver *resolver, const Syntax *word);
Dim read_dim(Resolver *resolver, const Syntax *syntax);
Pred read_pred(Resolver *resolver, const Syntax *syntax); /* a list is the conjunction of its items */
double read_float(Resolver *resolver, const Syntax *syntax);
DType read_dtype(const Resolver *resolver, const Syntax *word);
Type read_type(Resolver *resolver, const Syntax *syntax);

/* Adds each predicate of a list as a constraint. */
void add_constraints(Resolver *resolver, const Syntax *list, FactKind kind, const char *reason);

#endif
