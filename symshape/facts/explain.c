#include "symshape/facts/explain.h"

#include "symshape/facts/record.h"

enum { EXPLANATION_WORK = 30000, MAX_NOTED_FACTS = 8 };

typedef VEC(const Fact *) FactVec;
typedef VEC(int) Positions;

/* For each symbol, the positions of the facts that mention it. */
static Map index_by_symbol(const Facts *facts, Arena *arena)
{
    Map index = {0};
    for (int i = 0; i < facts->record.count; i++) {
        Dims symbols = facts->record.items[i]->pred->symbols;
        for (int j = 0; j < symbols.count; j++) {
            Positions *positions = map_get(&index, symbols.items[j]);
            if (!positions) {
                positions = NEW(arena, Positions);
                map_put(arena, &index, symbols.items[j], positions);
            }
            PUSH(arena, positions, i);
        }
    }
    return index;
}

static FactVec connected_facts(const Facts *facts, Arena *arena, Dims symbols, bool (*leads_on)(Pred pred))
{
    Map index = index_by_symbol(facts, arena);
    bool *reached = NEW_ARRAY(arena, bool, facts->record.count);
    DimVec pending = {COPY_ARRAY(arena, Dim, (const void *)symbols.items, symbols.count), symbols.count,
                      symbols.count};
    while (pending.count) {
        Positions *positions = map_get(&index, pending.items[--pending.count]);
        while (positions && positions->count) {
            int at = positions->items[--positions->count];
            Pred pred = facts->record.items[at]->pred;
            for (int i = 0; i < pred->symbols.count && !reached[at] && (!leads_on || leads_on(pred)); i++)
                PUSH(arena, &pending, pred->symbols.items[i]);
            reached[at] = true;
        }
    }
    FactVec found = {0};
    for (int i = 0; i < facts->record.count; i++)
        if (reached[i])
            PUSH(arena, &found, facts->record.items[i]);
    return found;
}

FactList facts_connected(const Facts *facts, Arena *arena, Dims symbols, bool (*leads_on)(Pred pred))
{
    FactVec list = connected_facts(facts, arena, symbols, leads_on);
    return (FactList){list.items, list.count};
}

static bool suffices_without(Facts *facts, FactVec list, int begin, int end, FactTest suffices, Pred claim)
{
    ScratchFacts scratch;
    Facts *subset = scratch_facts_begin(&scratch, facts);
    for (int i = 0; i < list.count; i++)
        if (i < begin || i >= end)
            facts_record(subset, list.items[i]);
    bool result = suffices(subset, claim);
    scratch_facts_end(&scratch);
    return result;
}

/* As in delta debugging, this tries to leave out ever shorter runs of facts, the latest first. */
FactList minimal_facts(Facts *facts, Arena *arena, Dims symbols, FactTest suffices, Pred claim)
{
    FactVec list = connected_facts(facts, arena, symbols, NULL);
    int work = EXPLANATION_WORK;
    for (int run = list.count; run > 0; run = run == 1 ? 0 : (run + 1) / 2) {
        for (int end = list.count; end > 0 && work > 0; end -= run) {
            int begin = MAX(end - run, 0);
            work -= list.count + 16;
            if (!suffices_without(facts, list, begin, end, suffices, claim))
                continue;
            for (int i = end; i < list.count; i++)
                list.items[i - (end - begin)] = list.items[i];
            list.count -= end - begin;
        }
    }
    return (FactList){list.items, list.count};
}

static void describe_origin(Text *text, const Site *site)
{
    if (site->op)
        text_format(text, " by %s", site->op);
    if (site->node && site->node[0])
        text_format(text, " at node '%s'", site->node);
    else if (site->value)
        text_format(text, " for %%%s", site->value);
    if (site->line)
        text_format(text, " on line %d", site->line);
}

void note_facts(Env *env, Arena *arena, FactList list)
{
    for (int i = 0; i < MIN(list.count, MAX_NOTED_FACTS); i++) {
        const Fact *fact = list.items[i];
        Text text = {.arena = arena};
        pred_print(&text, fact->pred);
        text_format(&text, " is %s", fact_kind_name(fact->kind));
        describe_origin(&text, &fact->origin);
        if (fact->reason)
            text_format(&text, ": %s", fact->reason);
        error_note(&env->error, "note", "%s", text_string(&text));
    }
    if (list.count > MAX_NOTED_FACTS)
        error_note(&env->error, "note", "and %d more", list.count - MAX_NOTED_FACTS);
}
