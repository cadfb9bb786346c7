/* Tokens and syntax trees of the `.ir` format. The parser hands over one statement at a time and then
 * reuses its memory, so a long file never exists as a tree.
 *
 * This folder knows no op. Besides the text reader, the options and the ONNX importer use it, for the dims
 * and predicates that they hold as text (snippet.h). */
#ifndef DIMC_FRONTEND_SYNTAX_SYNTAX_H
#define DIMC_FRONTEND_SYNTAX_SYNTAX_H

#include "base/text.h"

/* A piece of the source text. */
typedef struct Token {
    const char *text;
    int size, line, column;
} Token;

/* The children of each kind follow it in brackets. */
typedef enum SyntaxKind {
    SYNTAX_ABSENT, /* `none`, `_` */
    SYNTAX_INTEGER,
    SYNTAX_FLOAT,
    SYNTAX_BOOL,
    SYNTAX_STRING,
    SYNTAX_WORD,
    SYNTAX_VALUE,
    SYNTAX_FRESH,       /* `?` */
    SYNTAX_REFERENCE,   /* `@name` */
    SYNTAX_LIST,        /* [item...] */
    SYNTAX_NEGATE,      /* [operand] */
    SYNTAX_ARITHMETIC,  /* [operand...], from left to right, by their infixes */
    SYNTAX_CALL,        /* [argument...] */
    SYNTAX_COMPARISON,  /* [operand...], each against the one before it, by its infix */
    SYNTAX_MEMBERSHIP,  /* [operand, list] */
    SYNTAX_NOT,         /* [operand] */
    SYNTAX_LOGIC,       /* [operand...], from left to right, by their infixes */
    SYNTAX_CONDITIONAL, /* [a, condition, b] for `a if condition else b` */
    SYNTAX_TYPE,        /* [dim...] */
    SYNTAX_ATTRIBUTE,   /* [value] */
    SYNTAX_VERSION,     /* its token is the number */
    SYNTAX_FUNCTION,    /* [list of values, each with its type as a child; list of predicates] */
    SYNTAX_OP,          /* [results, operands, attributes, types], all lists */
    SYNTAX_REQUIRE,     /* [predicate, list of attributes] */
    SYNTAX_ASSUME,      /* likewise */
    SYNTAX_UPDATE,      /* [input, value] */
    SYNTAX_RETURN,      /* [value...], each with its output's name as a child, if it has one */
} SyntaxKind;

/* A chain such as `a - b + c` is one flat list of operands, and each carries the operator before it. */
typedef enum Infix {
    INFIX_NONE,
    INFIX_ADD,
    INFIX_SUB,
    INFIX_MUL,
    INFIX_FLOORDIV,
    INFIX_MOD,
    INFIX_EQ,
    INFIX_NE,
    INFIX_LT,
    INFIX_LE,
    INFIX_GT,
    INFIX_GE,
    INFIX_AND,
    INFIX_OR,
} Infix;

typedef struct Syntax {
    Token token;
    struct Syntax *first, *last, *next;
    int count; /* of its children */
    SyntaxKind kind : 8;
    Infix infix : 8; /* the operator before it */
} Syntax;

#define EACH_CHILD(child, parent)                                                                            \
    for (const Syntax *child = (parent)->first; (child); (child) = (child)->next)

/* What a text is parsed as. GOAL_EXPRESSIONS is a list with commas. */
typedef enum Goal { GOAL_FILE, GOAL_EXPRESSION, GOAL_EXPRESSIONS, GOAL_TYPE } Goal;

/* Gets each statement of a file, the version and the heads of functions among them, or the one other goal. */
typedef void (*SyntaxVisitor)(void *user, Arena *arena, const Syntax *syntax);
void syntax_parse(Env *env, const Source *source, Goal goal, SyntaxVisitor visit, void *user);

/* A function's name, and its text: from `func` up to the next one. */
typedef struct FunctionText {
    Token name, all;
} FunctionText;

typedef VEC(FunctionText) FunctionTexts;
/* Each `func @name` of a file, whatever else it holds. */
FunctionTexts syntax_find_functions(Arena *arena, const Source *source);
/* As GOAL_FILE, for one function alone. */
void syntax_parse_function(Env *env, const Source *source, FunctionText function, SyntaxVisitor visit,
                           void *user);

void check_text_size(Env *env, size_t size); /* fails past MAX_TEXT_BYTES */

bool token_is(Token token, const char *text);
Site token_site(const Source *source, Token token);
/* A word, or the text of a string or of a name after its sigil, with escapes resolved. */
const char *token_string(Arena *arena, const Source *source, Token token);

#endif
