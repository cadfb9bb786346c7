#include "frontend/common/assumptions.h"

#include <string.h>

typedef struct Assumption {
    const Source *source;
    Syntax *predicate;
} Assumption;

struct Assumptions {
    Graph *graph;
    FixedSizes fixed;
    const Source *source; /* the one that is being parsed */
    VEC(Assumption) waiting;
};

static Resolver resolver_for(const Assumptions *assumptions, Arena *arena, const Source *source,
                             const Map *written)
{
    Graph *graph = assumptions->graph;
    return (Resolver){.context = graph->context,
                      .source = source,
                      .arena = arena,
                      .facts = graph->facts,
                      .fixed = assumptions->fixed,
                      .written = written ? *written : (Map){0}};
}

static bool has_known_symbols(const Resolver *resolver, const Syntax *syntax)
{
    if (syntax->kind == SYNTAX_WORD) {
        const char *name = syntax_string(resolver, syntax);
        return map_get_string(&resolver->written, name) || facts_find_symbol(resolver->facts, name);
    }
    EACH_CHILD (child, syntax)
        if (!has_known_symbols(resolver, child))
            return false;
    return true;
}

/* The site has no line, which would be taken for one of the model. */
static void declare(Resolver *resolver, Syntax *predicate, const char *reason)
{
    Env *env = resolver->context->env;
    Site outer = env->site;
    env->site = (Site){.source = resolver->source};
    add_constraints(resolver, &(Syntax){.first = predicate}, FACT_DECLARED, reason);
    env->site = outer;
}

/* A copy without the tree's siblings, which outlasts the parser. */
static Syntax *copy_tree(Arena *arena, const Syntax *syntax)
{
    Syntax *copy = COPY_ARRAY(arena, Syntax, syntax, 1), **link = &copy->first;
    copy->next = NULL;
    EACH_CHILD (child, syntax) {
        copy->last = *link = copy_tree(arena, child);
        link = &copy->last->next;
    }
    return copy;
}

static bool is_conjunction(const Syntax *syntax)
{
    EACH_CHILD (child, syntax)
        if (child->infix == INFIX_OR)
            return false;
    return syntax->kind == SYNTAX_LOGIC;
}

/* In `N >= 1 and d0 <= 100`, only the second part has to wait. */
static void take_conjuncts(void *user, Arena *arena, const Syntax *conjuncts)
{
    Assumptions *assumptions = user;
    Arena *lasting = &assumptions->graph->arena;
    Resolver resolver = resolver_for(assumptions, arena, assumptions->source, NULL);
    EACH_CHILD (part, conjuncts) {
        if (has_known_symbols(&resolver, part))
            declare(&resolver, copy_tree(arena, part), NULL);
        else if (is_conjunction(part))
            take_conjuncts(assumptions, arena, part);
        else
            PUSH(lasting, &assumptions->waiting, (Assumption){resolver.source, copy_tree(lasting, part)});
    }
}

Assumptions *assumptions_begin(Graph *graph, const char *const *texts, int count, FixedSizes fixed)
{
    Assumptions *assumptions = NEW(&graph->arena, Assumptions);
    *assumptions = (Assumptions){.graph = graph, .fixed = fixed};
    for (int i = 0; i < count; i++) {
        assumptions->source = context_add_source(graph->context, "--assume", texts[i], strlen(texts[i]));
        syntax_parse(graph->env, assumptions->source, GOAL_EXPRESSIONS, take_conjuncts, assumptions);
    }
    return assumptions;
}

/* A written file keeps such a constraint as a `require`, where only the reason tells where it came from. */
static void declare_waiting(Assumptions *assumptions, const Map *written, bool all)
{
    int left = 0;
    for (int i = 0; i < assumptions->waiting.count; i++) {
        Assumption assumption = assumptions->waiting.items[i];
        Scratch scratch;
        Arena *arena = scratch_begin(assumptions->graph->env, &scratch);
        Resolver resolver = resolver_for(assumptions, arena, assumption.source, written);
        if (all || has_known_symbols(&resolver, assumption.predicate))
            declare(&resolver, assumption.predicate, "the caller declared it");
        else
            assumptions->waiting.items[left++] = assumption;
        scratch_end(&scratch);
    }
    assumptions->waiting.count = left;
}

void assumptions_update(Assumptions *assumptions, const Map *written)
{
    declare_waiting(assumptions, written, false);
}

void assumptions_end(Assumptions *assumptions, const Map *written)
{
    declare_waiting(assumptions, written, true);
}
