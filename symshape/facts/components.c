#include "symshape/facts/components.h"

#include "symshape/prover/knowledge.h"

enum { MAX_MINIMISED_SYMBOLS = 12 };

static Group *group_of(Groups *groups, Dim symbol)
{
    Group *group = map_get(&groups->of_symbol, symbol);
    if (!group) {
        group = NEW(groups->arena, Group);
        PUSH(groups->arena, &group->symbols, symbol);
        PUSH(groups->arena, &groups->all, group);
        map_put(groups->arena, &groups->of_symbol, symbol, group);
    }
    while (group->merged_into)
        group = group->merged_into;
    return group;
}

static Group *merge(Arena *arena, Group *a, Group *b)
{
    if (a == b)
        return a;
    if (a->symbols.count < b->symbols.count)
        return merge(arena, b, a);
    for (int i = 0; i < b->symbols.count; i++)
        PUSH(arena, &a->symbols, b->symbols.items[i]);
    for (int i = 0; i < b->preds.count; i++)
        PUSH(arena, &a->preds, b->preds.items[i]);
    b->merged_into = a;
    return a;
}

static void add_to_groups(Groups *groups, Pred pred)
{
    pred = with_representatives(&groups->facts->prover, pred);
    groups->impossible |= pred_is_false(pred);
    Preds parts = pred_conjuncts(&pred);
    for (int i = 0; i < parts.count && !groups->impossible; i++) {
        Dims symbols = parts.items[i]->symbols;
        Group *group = group_of(groups, symbols.items[0]);
        for (int j = 1; j < symbols.count; j++)
            group = merge(groups->arena, group, group_of(groups, symbols.items[j]));
        PUSH(groups->arena, &group->preds, parts.items[i]);
    }
}

static void pose_problem(Groups *groups, Group *group)
{
    int count = group->symbols.count;
    dims_sort(group->symbols.items, count);
    Domain *domains = NEW_ARRAY(groups->arena, Domain, count);
    for (int i = 0; i < count; i++)
        domains[i] = variable_of(&groups->facts->prover, group->symbols.items[i])->domain;
    group->problem =
        (Problem){{group->symbols.items, count}, domains, {group->preds.items, group->preds.count}};
    group->values = NEW_ARRAY(groups->arena, Wide, count);
}

Groups make_groups(Facts *facts, Arena *arena)
{
    Groups groups = {.facts = facts, .arena = arena, .impossible = facts->prover.contradictory};
    for (int i = facts->record.count - 1; i >= 0; i--)
        add_to_groups(&groups, facts->record.items[i]->pred);
    int kept = 0;
    for (int i = 0; i < groups.all.count; i++) {
        if (groups.all.items[i]->merged_into)
            continue;
        pose_problem(&groups, groups.all.items[i]);
        groups.all.items[kept++] = groups.all.items[i];
    }
    groups.all.count = kept;
    return groups;
}

const Group *components_find(Groups *groups, Dim symbol)
{
    Group *group = group_of(groups, symbol);
    if (!group->values)
        pose_problem(groups, group);
    return group;
}

/* Raises the least value of the symbols from `begin` to `end` to 1, if a solution remains. */
static bool try_positive(Group *group, Arena *arena, int begin, int end)
{
    Problem problem = group->problem;
    problem.domains = COPY_ARRAY(arena, Domain, problem.domains, problem.symbols.count);
    Wide *values = NEW_ARRAY(arena, Wide, problem.symbols.count);
    for (int i = begin; i < end; i++)
        problem.domains[i] = domain_within(problem.domains[i], (Range){1, UNBOUNDED});
    if (problem_solve(&problem, THOROUGH_BUDGET, values) != OUTCOME_FOUND)
        return false;
    group->problem = problem;
    group->values = values;
    return true;
}

static Outcome solve_group(Group *group, Arena *arena, bool positive)
{
    int count = group->symbols.count;
    if (!positive || !try_positive(group, arena, 0, count)) {
        Outcome outcome = problem_solve(&group->problem, THOROUGH_BUDGET, group->values);
        if (outcome != OUTCOME_FOUND)
            return outcome;
        for (int i = 0; positive && i < count && count <= MAX_MINIMISED_SYMBOLS; i++)
            try_positive(group, arena, i, i + 1);
    }
    return OUTCOME_FOUND;
}

/* No symbol grows while another one shrinks, so the sizes only get smaller. */
static void minimise(Group *group)
{
    Problem *problem = &group->problem;
    for (int i = 0; i < problem->symbols.count && problem->symbols.count <= MAX_MINIMISED_SYMBOLS; i++) {
        for (int j = 0; j < problem->symbols.count; j++)
            problem->domains[j] = domain_within(problem->domains[j], (Range){0, group->values[j]});
        problem_push(problem, i, -1, group->values);
    }
}

Outcome solve_groups(Groups *groups, bool positive)
{
    Outcome result = groups->impossible ? OUTCOME_NONE : OUTCOME_FOUND;
    for (int i = 0; i < groups->all.count && result != OUTCOME_NONE; i++) {
        Outcome outcome = solve_group(groups->all.items[i], groups->arena, positive);
        result = outcome == OUTCOME_FOUND ? result : outcome;
    }
    return result;
}

bool read_sizes(Groups *groups, Dims symbols, int unconstrained, Arena *arena, SymbolSizes *sizes)
{
    for (int i = 0; i < groups->all.count; i++)
        minimise(groups->all.items[i]);
    SymbolSize *items = NEW_ARRAY(arena, SymbolSize, symbols.count);
    for (int i = 0; i < symbols.count; i++) {
        Dim symbol =
            representative(&groups->facts->prover, dim_import(groups->facts->prover.pool, symbols.items[i]));
        Wide value = unconstrained;
        if (map_get(&groups->of_symbol, symbol)) {
            const Group *group = group_of(groups, symbol);
            value = group->values[symbols_find(group->problem.symbols, symbol)];
        }
        if (value > INT64_MAX)
            return false;
        items[i] = (SymbolSize){symbols.items[i], (int64_t)value};
    }
    *sizes = (SymbolSizes){items, symbols.count};
    return true;
}
