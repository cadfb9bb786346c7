/* The symbols of a function, and the record of its facts. */
#include "symshape/prover/knowledge.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static Facts empty_facts(DimPool *pool)
{
    return (Facts){.pool = pool, .arena = {.env = pool->arena->env}, .references = 1, .version = 1};
}

Facts *facts_new(DimPool *pool)
{
    Facts *facts = env_alloc(pool->arena->env, sizeof *facts);
    *facts = empty_facts(pool);
    pool->spent = 0;
    return facts;
}

Facts *facts_retain(Facts *facts)
{
    facts->references++;
    return facts;
}

bool facts_are_shared(const Facts *facts)
{
    return facts->references > 1;
}

void facts_release(Facts *facts)
{
    if (!facts || --facts->references > 0)
        return;
    Env *env = facts->arena.env;
    arena_free(&facts->arena);
    env_free(env, facts);
}

void release_facts(void *facts)
{
    facts_release(facts);
}

static void free_arena(void *arena)
{
    arena_free(arena);
}

Facts *draft_begin(Draft *draft, const Facts *parent, DimPool *pool)
{
    draft->facts = empty_facts(pool);
    draft->facts.parent = parent->parent ? parent->parent : parent;
    defer(pool->arena->env, &draft->cleanup, free_arena, &draft->facts.arena);
    return &draft->facts;
}

void draft_end(Draft *draft)
{
    defer_run(draft->facts.arena.env, &draft->cleanup);
}

Dim facts_declare(Facts *facts, const char *name, bool from_data)
{
    Dim symbol = dim_symbol(facts->pool, name);
    Variable *variable = variable_of(facts, symbol);
    if (variable->symbol.index == INT_MAX) {
        PUSH(&facts->arena, &facts->declared, variable);
        variable->symbol.index = facts->declared.count - 1;
        variable->symbol.from_data = from_data;
        map_put_string(&facts->arena, &facts->by_name, symbol->name, &variable->symbol);
    }
    return symbol;
}

Dim facts_declare_fresh(Facts *facts, bool from_data)
{
    char name[16];
    do
        (void)snprintf(name, sizeof name, "d%d", facts->next_fresh++);
    while (facts_find_symbol(facts, name));
    return facts_declare(facts, name, from_data);
}

const Symbol *facts_find_symbol(const Facts *facts, const char *name)
{
    const Symbol *symbol = map_get_string(facts->parent ? &facts->parent->by_name : &facts->by_name, name);
    return symbol && symbol->index != INT_MAX ? symbol : NULL; /* a checkpoint may have taken it back */
}

int facts_symbol_count(const Facts *facts)
{
    return facts->declared.count;
}

const Symbol *facts_symbol(const Facts *facts, int index)
{
    return &facts->declared.items[index]->symbol;
}

int facts_count(const Facts *facts)
{
    return facts->record.count;
}

const Fact *facts_get(const Facts *facts, int index)
{
    return facts->record.items[index];
}

const char *fact_kind_name(FactKind kind)
{
    static const char *const names[] = {"declared", "required", "assumed", "given"};
    return names[kind];
}

static void learn_latest(void *argument)
{
    Facts *facts = argument;
    const Fact *fact = facts->record.items[facts->record.count - 1];
    learn(facts, fact->pred, fact->kind == FACT_GIVEN);
    note_refuted(facts, memo_for(facts, &facts->refuted, pred_not(fact->pred)));
}

void facts_record(Facts *facts, const Fact *fact)
{
    PUSH(&facts->arena, &facts->record, fact);
    within_limits(facts, learn_latest, facts);
}

static const Fact *copy_fact(Facts *facts, Fact fact)
{
    if (fact.reason)
        fact.reason = arena_string(&facts->arena, fact.reason, strlen(fact.reason));
    return COPY_ARRAY(&facts->arena, Fact, &fact, 1);
}

static void record_copy(Facts *facts, Fact fact)
{
    facts_record(facts, copy_fact(facts, fact));
}

void facts_suppose(Facts *facts, Pred pred)
{
    record_copy(facts, (Fact){.pred = pred});
}

Facts *facts_clone(const Facts *facts)
{
    Facts *clone = facts_new(facts->pool);
    Cleanup cleanup;
    defer(facts->arena.env, &cleanup, release_facts, clone);
    for (int i = 0; i < facts->declared.count; i++)
        facts_declare(clone, facts_symbol(facts, i)->name, facts_symbol(facts, i)->from_data);
    for (int i = 0; i < facts->record.count; i++)
        record_copy(clone, *facts->record.items[i]);
    defer_cancel(facts->arena.env, &cleanup);
    return clone;
}

static bool rules_out(Facts *subset, Pred claim)
{
    return subset->contradictory || facts_decide(subset, claim) == TRUTH_FALSE;
}

static _Noreturn void fail_refuted(Facts *facts, Pred pred, const char *reason)
{
    Env *env = facts->arena.env;
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    FactList against = minimal_facts(facts, arena, pred->symbols, rules_out, pred);
    if (against.count)
        fail_begin(env, STATUS_INVALID, "%s%s%s contradicts other constraints", reason ? reason : "",
                   reason ? ", but " : "", pred_string(arena, pred));
    else if (pred->symbols.count)
        fail_begin(env, STATUS_INVALID, "%s%s%s holds at no size", reason ? reason : "",
                   reason ? ", but " : "", pred_string(arena, pred));
    else
        fail_begin(env, STATUS_INVALID, "%s", reason ? reason : "the constraint holds at no size");
    note_facts(env, arena, against);
    fail_raise(env);
}

/* Nothing checks a given fact. So k <= n must not turn into 3 <= n by the constraint k == 3, which is checked
 * only once k is known. */
static bool keeps_data_symbols(const Facts *facts, Pred stated, Pred part)
{
    return count_data_symbols(facts, part->symbols) >= count_data_symbols(facts, stated->symbols);
}

void facts_add(Facts *facts, Pred pred, FactKind kind, const char *reason)
{
    Preds stated = pred_conjuncts(&pred);
    for (int i = 0; i < stated.count; i++) {
        Pred simpler = facts_simplify_pred(facts, stated.items[i]);
        if (pred_is_false(simpler))
            fail_refuted(facts, stated.items[i], reason);
        Preds parts = pred_conjuncts(&simpler);
        for (int j = 0; j < parts.count; j++)
            if (kind != FACT_GIVEN || keeps_data_symbols(facts, stated.items[i], parts.items[j]))
                record_copy(facts, (Fact){parts.items[j], kind, reason, facts->arena.env->site});
        if (facts->contradictory)
            facts_check_consistent(facts);
    }
}

bool facts_have(Facts *facts, Pred pred)
{
    Preds stated = pred_conjuncts(&pred);
    for (int i = 0; i < stated.count; i++)
        if (!pred_is_true(facts_simplify_pred(facts, stated.items[i])))
            return false;
    return true;
}

void facts_relabel(Facts *facts, Pred pred, FactKind kind, const char *reason)
{
    const Site *site = &facts->arena.env->site;
    for (int i = MAX(facts->record.count - RECENT, 0); i < facts->record.count; i++) {
        Fact fact = *facts->record.items[i];
        if (fact.pred != pred || fact.kind != kind)
            continue;
        fact.reason = reason;
        fact.origin.op = site->op;
        fact.origin.value = site->value;
        facts->record.items[i] = copy_fact(facts, fact);
    }
}
