/* Running the parser, and reading its tokens. */
#include "frontend/syntax/syntax.h"

#include "frontend/json.h"
#include "frontend/syntax/parser.h"

#include <string.h>

void check_text_size(Env *env, size_t size)
{
    if (size > MAX_TEXT_BYTES)
        fail(env, "a text of %zu bytes passes the limit of %d", size, MAX_TEXT_BYTES);
}

static Token whole_text(Env *env, const Source *source)
{
    check_text_size(env, source->size);
    return (Token){source->text, (int)source->size, 1, 1};
}

static void parse(Env *env, const Source *source, Token text, Goal goal, SyntaxVisitor visit, void *user)
{
    static const int openings[] = {
        [GOAL_FILE] = TOKEN_FOR_FILE,
        [GOAL_EXPRESSION] = TOKEN_FOR_EXPRESSION,
        [GOAL_EXPRESSIONS] = TOKEN_FOR_EXPRESSIONS,
        [GOAL_TYPE] = TOKEN_FOR_TYPE,
    };
    Site site = env->site;
    Scratch buffers, trees;
    Parser parser = {.opening = openings[goal], .visit = visit, .user = user};
    scanner_start(&parser.scanner, scratch_begin(env, &buffers), source, text);
    parser.trees = scratch_begin(env, &trees);
    ir_parse(&parser);
    scratch_end(&trees);
    scratch_end(&buffers);
    env->site = site;
}

void syntax_parse(Env *env, const Source *source, Goal goal, SyntaxVisitor visit, void *user)
{
    parse(env, source, whole_text(env, source), goal, visit, user);
}

void syntax_parse_function(Env *env, const Source *source, FunctionText function, SyntaxVisitor visit,
                           void *user)
{
    parse(env, source, function.all, GOAL_FILE, visit, user);
}

/* The text of a function is taken to reach the end of the file until another one follows. */
static void add_function(Arena *arena, FunctionTexts *functions, const Scanner *scanner)
{
    Token all = scanner->previous;
    all.size = (int)(scanner->source->text + scanner->source->size - all.text);
    if (functions->count)
        functions->items[functions->count - 1].all.size -= all.size;
    PUSH(arena, functions, (FunctionText){scanner->token, all});
}

FunctionTexts syntax_find_functions(Arena *arena, const Source *source)
{
    FunctionTexts functions = {0};
    const char *last = memrchr(source->text, '@', source->size);
    Scratch scratch;
    Scanner scanner;
    scanner_start(&scanner, scratch_begin(arena->env, &scratch), source, whole_text(arena->env, source));
    while (last && scanner.next.text <= last)
        if (scanner_next(&scanner) == TOKEN_FUNCTION && token_is(scanner.previous, "func"))
            add_function(arena, &functions, &scanner);
    scratch_end(&scratch);
    return functions;
}

bool token_is(Token token, const char *text)
{
    return (size_t)token.size == strlen(text) && memcmp(token.text, text, (size_t)token.size) == 0;
}

Site token_site(const Source *source, Token token)
{
    return (Site){.source = source, .line = token.line, .column = token.column};
}

const char *token_string(Arena *arena, const Source *source, Token token)
{
    size_t sigil = *token.text == '%' || *token.text == '@', size = (size_t)token.size - sigil;
    if (token.text[sigil] != '"')
        return arena_string(arena, token.text + sigil, size);
    Env *env = arena->env;
    json_error_t error;
    Cleanup cleanup;
    json_t *json = parse_json(env, &cleanup, token.text + sigil, size, JSON_DECODE_ANY, &error);
    if (!json) {
        env->site = token_site(source, token);
        fail(env, "bad string: %s",
             json_error_code(&error) == json_error_null_character ? "it holds \\u0000" : error.text);
    }
    const char *string = arena_string(arena, json_string_value(json), json_string_length(json));
    defer_run(env, &cleanup);
    return string;
}
