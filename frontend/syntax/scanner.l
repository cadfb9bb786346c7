/* The tokens of the `.ir` format. A token points into the source; the scanner's own copy is only read here. */
%option reentrant prefix="ir_" extra-type="Scanner *" 8bit nodefault warn
%option never-interactive nounistd noinput nounput noyywrap noyyalloc noyyrealloc noyyfree

%top{
#include "frontend/syntax/parser.h"
}

%{
#define YY_DECL static int scan(yyscan_t yyscanner)
#define YY_INPUT(buffer, result, size) ((result) = 0)
#undef stdout
#define stdout NULL /* flex's default for output, which no rule makes */
#define YY_USER_ACTION advance(yyextra, yyleng);
#define YY_FATAL_ERROR(message) fail(ir_get_extra(yyscanner)->arena->env, "cannot scan the text: %s", message)

/* A column counts characters, so the continuation bytes of UTF-8 take none. */
static void advance(Scanner *scanner, int size)
{
    Token *next = &scanner->next;
    scanner->token = *next;
    scanner->token.size = size;
    for (const char *end = next->text + size; next->text < end; next->text++) {
        next->line += *next->text == '\n';
        next->column = *next->text == '\n' ? 1 : next->column + !continues_character(*next->text);
    }
}

/* After an operand, `%` is modulo, except between the statements of a body. */
static bool expects_operator(const Scanner *scanner)
{
    return scanner->after_operand && !(scanner->in_body && scanner->depth == 1);
}
%}

BOM      \xEF\xBB\xBF
BLANK    [ \t\r\n\f\v]|\xC2\xA0
DIGITS   [0-9]+
EXPONENT [eE][-+]?{DIGITS}
QUOTED   \"([^"\\\n\0]|\\[^\n\0])*\"
NAME     [A-Za-z0-9_.]+|{QUOTED}

%s OPERATOR

%%
%{
    BEGIN(expects_operator(yyextra) ? OPERATOR : INITIAL);
%}
{BOM}                     { yyextra->next.column--; }
{BLANK}+|#[^\r\n\0]*      { }

"version"                 { return TOKEN_VERSION; }
"func"                    { return TOKEN_FUNC; }
"where"                   { return TOKEN_WHERE; }
"require"                 { return TOKEN_REQUIRE; }
"assume"                  { return TOKEN_ASSUME; }
"update"                  { return TOKEN_UPDATE; }
"if"                      { return TOKEN_IF; }
"else"                    { return TOKEN_ELSE; }
"none"                    { return TOKEN_NONE; }
"_"                       { return TOKEN_SKIP; }
"return"                  { return TOKEN_RETURN; }
"as"                      { return TOKEN_AS; }
"in"                      { return TOKEN_IN; }
"and"                     { return TOKEN_AND; }
"or"                      { return TOKEN_OR; }
"not"                     { return TOKEN_NOT; }
"true"|"false"            { return TOKEN_BOOL; }
"inf"|"nan"               { return TOKEN_SPECIAL_FLOAT; }
[A-Za-z_][A-Za-z0-9_]*    { return TOKEN_WORD; }

{DIGITS}                  { return TOKEN_INTEGER; }
({DIGITS}"."[0-9]*|"."{DIGITS}){EXPONENT}?|{DIGITS}{EXPONENT} { return TOKEN_FLOAT; }
{QUOTED}                  { return TOKEN_STRING; }
"@"{NAME}                 { return TOKEN_FUNCTION; }
<INITIAL>"%"{NAME}        { return TOKEN_VALUE; }

"//"                      { return TOKEN_FLOORDIV; }
"=="                      { return TOKEN_EQ; }
"!="                      { return TOKEN_NE; }
"<="                      { return TOKEN_LE; }
">="                      { return TOKEN_GE; }
[-+*%<>=?:,(){}\[\]]      { return yytext[0]; }

"**"|"&&"|"||"|"->"|\"([^"\\\n\0]|\\[^\n\0])*|[\xC2-\xF4][\x80-\xBF]{1,3}|. { return TOKEN_IR_UNDEF; }
<<EOF>>                   { advance(yyextra, 0); return TOKEN_END; }
%%

void *ir_alloc(yy_size_t size, yyscan_t flex)
{
    return arena_alloc(ir_get_extra(flex)->arena, size, 1);
}

/* The whole text is one buffer from the start, so nothing grows. */
void *ir_realloc(void *block, yy_size_t size, yyscan_t flex)
{
    return NULL;
}

void ir_free(void *block, yyscan_t flex)
{
}

void scanner_start(Scanner *scanner, Arena *arena, const Source *source, Token text)
{
    *scanner = (Scanner){.arena = arena, .source = source, .next = {text.text, 0, text.line, text.column}};
    ir_lex_init_extra(scanner, &scanner->flex);
    ir__scan_bytes(text.text, text.size, scanner->flex);
}

int scanner_next(Scanner *scanner)
{
    scanner->previous = scanner->token;
    int kind = scan(scanner->flex);
    if (kind == '(' || kind == '[' || kind == '{') {
        scanner->in_body = scanner->depth ? scanner->in_body : kind == '{';
        scanner->depth++;
    } else if (kind == ')' || kind == ']' || kind == '}') {
        scanner->depth--;
    }
    bool is_name = kind >= TOKEN_WORD && kind <= TOKEN_SKIP;
    scanner->after_operand = is_name || kind == TOKEN_INTEGER || kind == ')' || kind == '?';
    return kind;
}
