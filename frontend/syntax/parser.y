/* The grammar of the `.ir` format. It knows no op, and dims, predicates and the values of attributes are all
 * one kind of expression here: expression.c tells them apart. Lists are left-recursive and chains of operators
 * are flat, so the stack and the trees grow with nesting alone. */
%require "3.8"
%define api.pure full
%define api.prefix {ir_}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define parse.error custom
%define parse.lac full
%param {Parser *parser}

%code requires {
#include "base/limits.h"
#include "frontend/syntax/syntax_error.h"

typedef struct Parser {
    Scanner scanner;
    Arena *trees;
    int opening; /* a token that tells the grammar its goal; 0 once it has */
    SyntaxVisitor visit;
    void *user;
} Parser;
}

%code {
/* Both stacks have their full size from the start, so Bison never allocates. */
#define YYMAXDEPTH (8L * MAX_NESTING)
#define YYINITDEPTH YYMAXDEPTH
#define YYMALLOC(size) NULL
#define YYFREE(block) ((void)(block))

#define NODE(kind, token, ...) node(parser, SYNTAX_##kind, token, (Syntax *[]){__VA_ARGS__, NULL})
#define LEAF(kind, token) NODE(kind, token, NULL)
#define EMPTY() LEAF(LIST, parser->scanner.token)

static int ir_lex(IR_STYPE *value, Parser *parser)
{
    int kind = parser->opening ? parser->opening : scanner_next(&parser->scanner);
    parser->opening = 0;
    value->TOKEN_WORD = parser->scanner.token;
    if (parser->scanner.depth > MAX_NESTING)
        fail_nesting(&parser->scanner);
    return kind;
}

/* Bison calls this only when its stack is full. */
static void ir_error(Parser *parser, const char *message)
{
    (void)message;
    fail_nesting(&parser->scanner);
}

static Syntax *append(Syntax *parent, Syntax *child)
{
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    return parent;
}

static Syntax *node(Parser *parser, SyntaxKind kind, Token token, Syntax *const *children)
{
    Syntax *syntax = NEW(parser->trees, Syntax);
    syntax->kind = kind;
    syntax->token = token;
    for (; *children; children++)
        append(syntax, *children);
    return syntax;
}

static Syntax *retag(Syntax *list, SyntaxKind kind, Token token)
{
    list->kind = kind;
    list->token = token;
    return list;
}

static Syntax *extend(Syntax *left, Infix infix, Syntax *right)
{
    right->infix = infix;
    return append(left, right);
}

/* (a * b) + c is the same as folding a, * b, + c from the left, so a chain on the left just grows. */
static Syntax *chain(Parser *parser, SyntaxKind kind, Syntax *left, Infix infix, Syntax *right)
{
    return extend(left->kind == kind ? left : node(parser, kind, left->token, (Syntax *[]){left, NULL}), infix, right);
}

static void hand_over(Parser *parser, const Syntax *syntax)
{
    parser->visit(parser->user, parser->trees, syntax);
    arena_clear(parser->trees);
}
}

%token END 0 "the end of the text"
%token FOR_FILE FOR_EXPRESSION FOR_EXPRESSIONS FOR_TYPE
 /* The scanner takes those from WORD to SKIP for possible symbols. */
%token <Token> WORD "a name" VERSION "'version'" FUNC "'func'" WHERE "'where'" REQUIRE "'require'"
%token <Token> ASSUME "'assume'" UPDATE "'update'" IF "'if'" ELSE "'else'" NONE "'none'" SKIP "'_'"
%token <Token> RETURN "'return'" AS "'as'" IN "'in'" AND "'and'" OR "'or'" NOT "'not'"
%token <Token> BOOL "'true'" SPECIAL_FLOAT "'inf'" INTEGER "an integer" FLOAT "a float" STRING "a string"
%token <Token> VALUE "a value" FUNCTION "a function name"
%token <Token> '-' '?' '['
%token FLOORDIV "'//'" EQ "'=='" NE "'!='" LE "'<='" GE "'>='"

%type <Token> name any_word
%type <Infix> comparator
%type <Syntax *> parameters parameter_list parameter conditions statement results result_list result
%type <Syntax *> operands operand_list operand attributes attribute_items attribute_list attribute
%type <Syntax *> result_types types type_list type outputs output_list output value
%type <Syntax *> items expressions expression_list expression disjunction conjunction negation test comparison
%type <Syntax *> sum product factor atom

%%

goal
    : FOR_FILE version functions
    | FOR_EXPRESSION expression END         { hand_over(parser, $2); }
    | FOR_EXPRESSIONS expressions END       { hand_over(parser, $2); }
    | FOR_TYPE type END                     { hand_over(parser, $2); }
    ;

version: %empty | VERSION INTEGER           { hand_over(parser, LEAF(VERSION, $2)); } ;
functions: function | functions function ;
function: head statements end ;

head
    : FUNC FUNCTION '(' parameters ')' conditions '{' { hand_over(parser, NODE(FUNCTION, $2, $4, $6)); }
    ;
parameters: %empty                          { $$ = EMPTY(); } | parameter_list | parameter_list ',' ;
parameter_list
    : parameter                             { $$ = append(EMPTY(), $1); }
    | parameter_list ',' parameter          { $$ = append($1, $3); }
    ;
parameter: VALUE ':' type                   { $$ = NODE(VALUE, $1, $3); } ;
conditions: %empty                          { $$ = EMPTY(); } | WHERE expressions { $$ = $2; } ;

statements: %empty | statements statement   { hand_over(parser, $2); } ;
statement
    : results '=' any_word '(' operands ')' attributes result_types { $$ = NODE(OP, $3, $1, $5, $7, $8); }
    | REQUIRE '(' expressions ')' attributes { $$ = NODE(REQUIRE, $1, $3, $5); }
    | ASSUME '(' expressions ')' attributes { $$ = NODE(ASSUME, $1, $3, $5); }
    | UPDATE value '=' value                { $$ = NODE(UPDATE, $1, $2, $4); }
    ;

results: result_list | result_list ',' ;
result_list: result                         { $$ = append(EMPTY(), $1); }
    | result_list ',' result                { $$ = append($1, $3); }
    ;
result: value | SKIP                        { $$ = LEAF(ABSENT, $1); } ;

operands: %empty                            { $$ = EMPTY(); } | operand_list | operand_list ',' ;
operand_list: operand                       { $$ = append(EMPTY(), $1); }
    | operand_list ',' operand              { $$ = append($1, $3); }
    ;
operand: value | NONE                       { $$ = LEAF(ABSENT, $1); } ;
value: VALUE                                { $$ = LEAF(VALUE, $1); } ;

attributes: %empty                          { $$ = EMPTY(); } | '{' attribute_items '}' { $$ = $2; } ;
attribute_items: %empty                     { $$ = EMPTY(); } | attribute_list | attribute_list ',' ;
attribute_list: attribute                   { $$ = append(EMPTY(), $1); }
    | attribute_list ',' attribute          { $$ = append($1, $3); }
    ;
attribute: any_word '=' expression          { $$ = NODE(ATTRIBUTE, $1, $3); } ;

result_types: %empty                        { $$ = EMPTY(); }
    | ':' types                             { $$ = $2; }
    | ':' '(' types ')'                     { $$ = $3; }
    ;
types: type_list | type_list ',' ;
type_list: type                             { $$ = append(EMPTY(), $1); }
    | type_list ',' type                    { $$ = append($1, $3); }
    ;
type: WORD '[' items ']'                    { $$ = retag($3, SYNTAX_TYPE, $1); } ;

end: RETURN outputs '}'                     { hand_over(parser, retag($2, SYNTAX_RETURN, $1)); } ;
outputs: %empty                             { $$ = EMPTY(); } | output_list | output_list ',' ;
output_list: output                         { $$ = append(EMPTY(), $1); }
    | output_list ',' output                { $$ = append($1, $3); }
    ;
output: value | value AS STRING             { $$ = append($1, LEAF(STRING, $3)); } ;

items: %empty                               { $$ = EMPTY(); } | expressions ;
expressions: expression_list | expression_list ',' ;
expression_list: expression                 { $$ = NODE(LIST, $1->token, $1); }
    | expression_list ',' expression        { $$ = append($1, $3); }
    ;

expression: disjunction
    | disjunction IF disjunction ELSE expression { $$ = NODE(CONDITIONAL, $1->token, $1, $3, $5); }
    ;
disjunction: conjunction
    | disjunction OR conjunction            { $$ = chain(parser, SYNTAX_LOGIC, $1, INFIX_OR, $3); }
    ;
conjunction: negation
    | conjunction AND negation              { $$ = chain(parser, SYNTAX_LOGIC, $1, INFIX_AND, $3); }
    ;
negation: test | NOT negation               { $$ = NODE(NOT, $1, $2); } ;
test: sum | comparison
    | sum IN '(' expressions ')'            { $$ = NODE(MEMBERSHIP, $1->token, $1, $4); }
    | sum NOT IN '(' expressions ')'        { $$ = NODE(NOT, $1->token, NODE(MEMBERSHIP, $1->token, $1, $5)); }
    ;
comparison: sum comparator sum              { $$ = extend(NODE(COMPARISON, $1->token, $1), $2, $3); }
    | comparison comparator sum             { $$ = extend($1, $2, $3); }
    ;
comparator: EQ { $$ = INFIX_EQ; } | '<' { $$ = INFIX_LT; } | LE { $$ = INFIX_LE; }
    | NE { $$ = INFIX_NE; } | '>' { $$ = INFIX_GT; } | GE { $$ = INFIX_GE; }
    ;
sum: product
    | sum '+' product                       { $$ = chain(parser, SYNTAX_ARITHMETIC, $1, INFIX_ADD, $3); }
    | sum '-' product                       { $$ = chain(parser, SYNTAX_ARITHMETIC, $1, INFIX_SUB, $3); }
    ;
product: factor
    | product '*' factor                    { $$ = chain(parser, SYNTAX_ARITHMETIC, $1, INFIX_MUL, $3); }
    | product FLOORDIV factor               { $$ = chain(parser, SYNTAX_ARITHMETIC, $1, INFIX_FLOORDIV, $3); }
    | product '%' factor                    { $$ = chain(parser, SYNTAX_ARITHMETIC, $1, INFIX_MOD, $3); }
    ;
factor: atom
    | '-' factor                            { $$ = NODE(NEGATE, $1, $2); }
    | '+' factor                            { $$ = $2; }
    ;
atom: INTEGER                               { $$ = LEAF(INTEGER, $1); }
    | FLOAT                                 { $$ = LEAF(FLOAT, $1); }
    | SPECIAL_FLOAT                         { $$ = LEAF(FLOAT, $1); }
    | BOOL                                  { $$ = LEAF(BOOL, $1); }
    | STRING                                { $$ = LEAF(STRING, $1); }
    | '?'                                   { $$ = LEAF(FRESH, $1); }
    | FUNCTION                              { $$ = LEAF(REFERENCE, $1); }
    | name                                  { $$ = LEAF(WORD, $1); }
    | name '(' expressions ')'              { $$ = retag($3, SYNTAX_CALL, $1); }
    | '[' items ']'                         { $$ = retag($2, SYNTAX_LIST, $1); }
    | '(' expression ')'                    { $$ = $2; }
    ;

name: WORD | VERSION | FUNC | WHERE | REQUIRE | ASSUME | UPDATE | IF | ELSE | NONE | SKIP ;
any_word: name | RETURN | AS | IN | AND | OR | NOT | BOOL | SPECIAL_FLOAT ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *parser)
{
    yysymbol_kind_t kinds[YYNTOKENS];
    const char *names[YYNTOKENS];
    int count = MAX(yypcontext_expected_tokens(context, kinds, YYNTOKENS), 0);
    for (int i = 0; i < count; i++)
        names[i] = yysymbol_name(kinds[i]);
    fail_syntax(&parser->scanner, names, count);
}
