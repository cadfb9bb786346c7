#include "frontend/syntax/syntax_error.h"

#include "base/limits.h"
#include "frontend/syntax/scanner.h"

#include <string.h>

void fail_nesting(const Scanner *scanner)
{
    scanner->arena->env->site = token_site(scanner->source, scanner->token);
    fail(scanner->arena->env, "the nesting passes the limit of %d levels", MAX_NESTING);
}

static bool is_among(const char *const *names, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

/* Leaves out the operators that could go on after any operand, and the keywords that count as names. */
static const char *describe_expected(Arena *arena, const char *const *names, int count)
{
    static const char *const operators[] = {"'in'", "'and'", "'or'", "'not'", "'+'",  "'-'",
                                            "'*'",  "'//'",  "'%'",  "'=='",  "'!='", "'<'",
                                            "'<='", "'>='",  "'>'",  "'('",   "'if'"};
    if (is_among(names, count, "a float"))
        return "an expression";
    if (is_among(names, count, "a name") && is_among(names, count, "'where'"))
        return "a name";
    bool after_operand = is_among(names, count, "'and'"), at_statement = is_among(names, count, "'update'");
    VEC(const char *) shown = {0};
    for (int i = 0; i < count; i++) {
        bool is_mark = strlen(names[i]) == 3 && strcmp(names[i], "'_'") != 0;
        if (!(after_operand && is_among(operators, COUNT(operators), names[i])) && (!at_statement || is_mark))
            PUSH(arena, &shown, strcmp(names[i], "a name") == 0 ? "a type" : names[i]);
    }
    if (at_statement) {
        PUSH(arena, &shown, "a statement");
        PUSH(arena, &shown, "'return'");
    }
    Text text = {.arena = arena};
    for (int i = 0; i < shown.count; i++)
        text_format(&text, "%s%s", i == 0 ? "" : i + 1 < shown.count ? ", " : " or ", shown.items[i]);
    return text_string(&text);
}

static const char *describe_found(Arena *arena, Token token)
{
    enum { SHOWN = 40 };
    if (token.size == 0)
        return "the end of the text";
    unsigned char first = (unsigned char)*token.text;
    if (first < ' ' || !utf8_length(token.text, (size_t)token.size))
        return arena_format(arena, "the byte 0x%02x", first);
    return arena_format(arena, "'%.*s%s'", MIN(token.size, SHOWN), token.text,
                        token.size > SHOWN ? "..." : "");
}

static bool is_letter(char c)
{
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}

/* Advice for what people bring along from other languages and programs. */
static const char *advice_for(const Scanner *scanner, const char *const *expected, int count)
{
    Token token = scanner->token;
    static const char *const advice[][2] = {
        {"/", "division is written '//', and rounds down"},
        {"**", "write a power as a product"},
        {"&&", "write 'and'"},
        {"||", "write 'or'"},
        {"!", "write 'not'"},
        {"->", "a function has no written result type; the types of an op's results follow a ':'"},
        {";", "statements need no separator"},
        {"'", "strings stand between double quotes"},
        {"\xE2\x80\x9C", "strings stand between straight double quotes"},
        {"\xE2\x88\x92", "this is a typographic minus sign; write '-'"},
    };
    for (int i = 0; i < COUNT(advice); i++)
        if (token_is(token, advice[i][0]))
            return advice[i][1];
    if (token_is(token, "//"))
        return "a comment starts with '#'";
    if (token_is(token, "=") && is_among(expected, count, "'=='"))
        return "a comparison is written '=='";
    if (token.size == 0)
        return NULL;
    if (memchr(scanner->source->text, '\0', scanner->source->size))
        return "this is no UTF-8 text; UTF-16 needs a byte order mark";
    if (*token.text == '"' && (token.size == 1 || token.text[token.size - 1] != '"'))
        return "the string has no closing quote";
    bool trails_statement = is_among(expected, count, "'update'") && token.line == scanner->previous.line;
    if (is_letter(*token.text) && is_among(expected, count, "a value") && !trails_statement)
        return "the name of a value starts with '%'";
    if (is_letter(*token.text) && is_among(expected, count, "a function name"))
        return "the name of a function starts with '@'";
    return NULL;
}

/* A bracket that stays open shows only at the next statement, but the error belongs to its own line. */
static Token blamed_token(const Scanner *scanner, const char *const *expected, int count)
{
    Token token = scanner->token, previous = scanner->previous;
    bool starts_statement = token.size == 0 || *token.text == '%' || token_is(token, "return");
    bool is_cut_off = token.size == 0 || !is_among(expected, count, "'update'");
    if (!previous.size || previous.line == token.line || !starts_statement || !is_cut_off)
        return token;
    for (int i = 0; i < previous.size; i++)
        previous.column += !continues_character(previous.text[i]);
    return previous;
}

void fail_syntax(const Scanner *scanner, const char *const *expected, int count)
{
    Arena *arena = scanner->arena;
    Env *env = arena->env;
    env->site = token_site(scanner->source, blamed_token(scanner, expected, count));
    fail_begin(env, STATUS_INVALID, "expected %s, found %s", describe_expected(arena, expected, count),
               describe_found(arena, scanner->token));
    const char *advice = advice_for(scanner, expected, count);
    if (advice)
        error_note(&env->error, "help", "%s", advice);
    fail_raise(env);
}
