#include "frontend/syntax/snippet.h"

#include "frontend/syntax/expression.h"

#include <string.h>

typedef struct Reading {
    Resolver resolver;
    Dim dim;
    Pred pred;
    Type type;
} Reading;

static Resolver *enter(Reading *reading, Arena *arena, const Syntax *syntax)
{
    Resolver *resolver = &reading->resolver;
    resolver->arena = arena;
    resolver->context->env->site = token_site(resolver->source, syntax->token);
    return resolver;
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
    type.dims = COPY_ARRAY(&reading->resolver.context->arena, Dim, type.dims, type.rank);
    reading->type = type;
}

static void take_constraints(void *user, Arena *arena, const Syntax *syntax)
{
    Resolver *resolver = enter(user, arena, syntax);
    resolver->context->env->site =
        (Site){.source = resolver->source}; /* a line would be taken for the model's */
    add_constraints(resolver, syntax, FACT_DECLARED, NULL);
}

static Reading read_snippet(Context *context, Snippet snippet, Goal goal, SyntaxVisitor take)
{
    Reading reading = {
        .resolver = {
            .context = context,
            .source = context_add_source(context, snippet.label, snippet.text, strlen(snippet.text)),
            .facts = snippet.facts,
            .fixed = snippet.fixed,
            .new_symbols = snippet.new_symbols,
            .divisor_kind = FACT_DECLARED,
        }};
    syntax_parse(context->env, reading.resolver.source, goal, take, &reading);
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
