#include "symshape/facts/facts.h"

#include "symshape/facts/components.h"
#include "symshape/facts/explain.h"
#include "symshape/facts/record.h"
#include "symshape/prover/cases.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/simplify.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

Facts *facts_new(DimPool *pool)
{
    Facts *facts = env_alloc(pool->arena->env, sizeof *facts);
    *facts = (Facts){.references = 1};
    prover_init(&facts->prover, pool, NULL);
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
    Env *env = facts->prover.arena.env;
    arena_free(&facts->prover.arena);
    env_free(env, facts);
}

void release_facts(void *facts)
{
    facts_release(facts);
}

Dim facts_declare(Facts *facts, const char *name, bool from_data)
{
    Dim symbol = dim_symbol(facts->prover.pool, name);
    SymbolState *state = symbol_state(&facts->prover, symbol);
    if (state->symbol.index == INT_MAX) {
        UNDO_SAVE(&facts->prover.undo, facts->declared);
        PUSH(&facts->prover.arena, &facts->declared, &state->symbol);
        state->symbol.index = facts->declared.count - 1;
        state->symbol.from_data = from_data;
        map_put_string(&facts->prover.arena, &facts->prover.declared, symbol->name, &state->symbol);
    }
    return symbol;
}

Dim facts_declare_fresh(Facts *facts, bool from_data)
{
    char name[16];
    UNDO_SAVE(&facts->prover.undo, facts->next_fresh);
    do
        (void)snprintf(name, sizeof name, "d%d", facts->next_fresh++);
    while (facts_find_symbol(facts, name));
    return facts_declare(facts, name, from_data);
}

const Symbol *facts_find_symbol(const Facts *facts, const char *name)
{
    return prover_find_symbol(&facts->prover, name);
}

int facts_symbol_count(const Facts *facts)
{
    return facts->declared.count;
}

const Symbol *facts_symbol(const Facts *facts, int index)
{
    return facts->declared.items[index];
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

Facts *facts_clone(const Facts *facts)
{
    Facts *clone = facts_new(facts->prover.pool);
    Cleanup cleanup;
    defer(facts->prover.arena.env, &cleanup, release_facts, clone);
    for (int i = 0; i < facts->declared.count; i++)
        facts_declare(clone, facts_symbol(facts, i)->name, facts_symbol(facts, i)->from_data);
    for (int i = 0; i < facts->record.count; i++)
        facts_record(clone, fact_copy(clone, *facts->record.items[i]));
    defer_cancel(facts->prover.arena.env, &cleanup);
    return clone;
}

static bool rules_out(Facts *subset, Pred claim)
{
    return subset->prover.contradictory || facts_decide(subset, claim) == TRUTH_FALSE;
}

static _Noreturn void fail_refuted(Facts *facts, Pred pred, const char *reason)
{
    Env *env = facts->prover.arena.env;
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

/* Nothing checks a given fact, so it must not be simplified into a claim about the inputs. Simplifying it by
 * the constraint k == 3 would turn k <= n into 3 <= n, which would count before the run has checked k. */
static bool keeps_data_symbols(const Facts *facts, Pred stated, Pred part)
{
    return count_data_symbols(&facts->prover, part->symbols) >=
           count_data_symbols(&facts->prover, stated->symbols);
}

void facts_add(Facts *facts, Pred pred, FactKind kind, const char *reason)
{
    Preds stated = pred_conjuncts(&pred);
    for (int i = 0; i < stated.count; i++) {
        Pred simpler = prover_simplify_pred(&facts->prover, stated.items[i]);
        if (pred_is_false(simpler))
            fail_refuted(facts, stated.items[i], reason);
        Preds parts = pred_conjuncts(&simpler);
        for (int j = 0; j < parts.count; j++)
            if (kind != FACT_GIVEN || keeps_data_symbols(facts, stated.items[i], parts.items[j]))
                facts_record(facts, fact_copy(facts, (Fact){parts.items[j], kind, reason,
                                                            facts->prover.arena.env->site}));
        if (facts->prover.contradictory)
            facts_check_consistent(facts);
    }
}

bool facts_have(Facts *facts, Pred pred)
{
    Preds stated = pred_conjuncts(&pred);
    for (int i = 0; i < stated.count; i++)
        if (!pred_is_true(prover_simplify_pred(&facts->prover, stated.items[i])))
            return false;
    return true;
}

void facts_relabel(Facts *facts, Pred pred, FactKind kind, const char *reason)
{
    const Site *site = &facts->prover.arena.env->site;
    for (int i = MAX(facts->record.count - RECENT, 0); i < facts->record.count; i++) {
        Fact fact = *facts->record.items[i];
        if (fact.pred != pred || fact.kind != kind)
            continue;
        fact.reason = reason;
        fact.origin.op = site->op;
        fact.origin.value = site->value;
        facts->record.items[i] = fact_copy(facts, fact);
    }
}

static bool is_contradictory(Facts *facts, Pred unused)
{
    (void)unused;
    Scratch scratch;
    Components components = components_of(facts, scratch_begin(facts->prover.arena.env, &scratch));
    bool contradictory = components_solve(&components, false) == OUTCOME_NONE;
    scratch_end(&scratch);
    return contradictory;
}

void facts_check_consistent(Facts *facts)
{
    if (!is_contradictory(facts, NULL))
        return;
    Env *env = facts->prover.arena.env;
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    DimVec symbols = {0};
    for (int i = 0; i < facts->record.count; i++)
        PUSH(arena, &symbols, facts->record.items[i]->pred->symbols.items[0]);
    FactList list = minimal_facts(facts, arena, (Dims){symbols.items, symbols.count}, is_contradictory, NULL);
    if (list.count)
        env->site = list.items[list.count - 1]->origin;
    fail_begin(env, STATUS_INVALID, "the constraints contradict each other: no size meets them all");
    note_facts(env, arena, list);
    fail_raise(env);
}

typedef struct Question {
    Facts *facts;
    Pred pred;
    bool may_be_false;
    Truth truth;
} Question;

static void answer(void *argument)
{
    Question *question = argument;
    if (refutes(&question->facts->prover, pred_not(question->pred)))
        question->truth = TRUTH_TRUE;
    else if (question->may_be_false && refutes(&question->facts->prover, question->pred))
        question->truth = TRUTH_FALSE;
}

static Truth ask(Facts *facts, Pred pred, bool may_be_false)
{
    if (!pred->symbols.count)
        return pred_is_true(pred) ? TRUTH_TRUE : TRUTH_FALSE;
    Question question = {facts, pred, may_be_false, TRUTH_UNKNOWN};
    within_limits(&facts->prover, answer, &question);
    return question.truth;
}

Truth facts_decide(Facts *facts, Pred pred)
{
    return ask(facts, pred, true);
}

bool facts_prove(Facts *facts, Pred pred)
{
    return ask(facts, pred, false) == TRUTH_TRUE;
}

Dim facts_simplify(Facts *facts, Dim dim)
{
    return prover_simplify_dim(&facts->prover, dim);
}

Pred facts_simplify_pred(Facts *facts, Pred pred)
{
    return prover_simplify_pred(&facts->prover, pred_without_minmax(&facts->prover, pred));
}
