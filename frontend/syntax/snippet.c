/* Reading a dim, a predicate or a type that stands on its own. */
#include "frontend/syntax/expression.h"
#include "frontend/text/read.h"

#include <string.h>

typedef struct Reading {
    Scope scope;
    Dim dim;
    Pred pred;
    Type type;
} Reading;

static Scope *enter(Reading *reading, Arena *arena, const Syntax *syntax)
{
    Scope *scope = &reading->scope;
    scope->arena = arena;
    scope->context->env->site = token_site(scope->source, syntax->token);
    return scope;
}

static void take_dim(void *user, Arena *arena, const Syntax *syntax)
{
    ((Reading *)user)->dim = read_dim(enter(user, arena, syntax), syntax);
}

static void take_pred(void *user, Arena *arena, const Syntax *syntax)
{
    ((Reading *)user)->pred = read_pred(enter(user, arena, syntax), syntax);
}

static void take_type(void *user, Arena *arena, const Syntax *syntax)
{
    Reading *reading = user;
    Type type = read_type(enter(reading, arena, syntax), syntax);
    type.dims = COPY_ARRAY(&reading->scope.context->arena, Dim, type.dims, type.rank);
    reading->type = type;
}

static void take_constraints(void *user, Arena *arena, const Syntax *syntax)
{
    Scope *scope = enter(user, arena, syntax);
    scope->context->env->site = (Site){.source = scope->source}; /* a line would be taken for the model's */
    add_constraints(scope, syntax, FACT_DECLARED, NULL);
}

static Reading read_snippet(Context *context, Snippet snippet, Goal goal, SyntaxHandler take)
{
    Reading reading = {
        .scope = {
            .context = context,
            .source = context_add_source(context, snippet.label, snippet.text, strlen(snippet.text)),
            .facts = snippet.facts,
            .options = snippet.options,
            .new_symbols = snippet.new_symbols,
            .divisor_kind = FACT_DECLARED,
        }};
    syntax_parse(context->env, reading.scope.source, goal, take, &reading);
    return reading;
}

Dim text_parse_dim(Context *context, Snippet snippet)
{
    return read_snippet(context, snippet, GOAL_EXPRESSION, take_dim).dim;
}

Pred text_parse_pred(Context *context, Snippet snippet)
{
    return read_snippet(context, snippet, GOAL_EXPRESSIONS, take_pred).pred;
}

Type text_parse_type(Context *context, Snippet snippet)
{
    return read_snippet(context, snippet, GOAL_TYPE, take_type).type;
}

void text_declare(Context *context, Snippet snippet)
{
    read_snippet(context, snippet, GOAL_EXPRESSIONS, take_constraints);
}
