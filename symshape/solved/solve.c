/* Finding sizes that meet all facts at once. The facts fall into groups that share no symbol, and each group
 * is one problem. These are made from the record, not from what was learnt, so nothing is left out. */
#include "symshape/prover/knowledge.h"

#include "symshape/expr/point.h"

enum { MAX_MINIMISED_SYMBOLS = 12 };

typedef struct Group {
    struct Group *merged_into;
    DimVec symbols;
    PredVec preds;
    Problem problem;
    Wide *values;
} Group;

typedef struct Groups {
    Facts *facts;
    Arena *arena;
    Map of_symbol;
    VEC(Group *) all; /* also those that were merged */
    bool impossible;
} Groups;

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
    pred = with_representatives(groups->facts, pred);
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
        domains[i] = variable_of(groups->facts, group->symbols.items[i])->domain;
    group->problem =
        (Problem){{group->symbols.items, count}, domains, {group->preds.items, group->preds.count}};
    group->values = NEW_ARRAY(groups->arena, Wide, count);
}

static Groups make_groups(Facts *facts, Arena *arena)
{
    Groups groups = {.facts = facts, .arena = arena, .impossible = facts->contradictory};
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

static Outcome solve_groups(Groups *groups, bool positive)
{
    Outcome result = groups->impossible ? OUTCOME_NONE : OUTCOME_FOUND;
    for (int i = 0; i < groups->all.count && result != OUTCOME_NONE; i++) {
        Outcome outcome = solve_group(groups->all.items[i], groups->arena, positive);
        result = outcome == OUTCOME_FOUND ? result : outcome;
    }
    return result;
}

/* A small solution as sizes for `symbols`, which may be of another pool. False if one passes 64 bits. */
static bool read_sizes(Groups *groups, Dims symbols, int unconstrained, Arena *arena, SymbolSizes *sizes)
{
    for (int i = 0; i < groups->all.count; i++)
        minimise(groups->all.items[i]);
    SymbolSize *items = NEW_ARRAY(arena, SymbolSize, symbols.count);
    for (int i = 0; i < symbols.count; i++) {
        Dim symbol = representative(groups->facts, dim_import(groups->facts->pool, symbols.items[i]));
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

/* A copy of some facts in a pool of its own. */
typedef struct Workspace {
    Scratch scratch;
    Draft draft;
    Arena *arena;
    Facts *facts;
} Workspace;

static void workspace_begin(Workspace *space, const Facts *facts, Env *env)
{
    space->arena = scratch_begin(env, &space->scratch);
    space->facts = draft_begin(&space->draft, facts, dim_pool_in(space->arena));
}

static void workspace_add(Workspace *space, Pred pred)
{
    facts_suppose(space->facts, pred_import(space->facts->pool, pred));
}

static void workspace_end(Workspace *space)
{
    draft_end(&space->draft);
    scratch_end(&space->scratch);
}

bool constrains_inputs(const Facts *facts, const Fact *fact)
{
    return fact->kind != FACT_GIVEN && count_data_symbols(facts, fact->pred->symbols) == 0;
}

typedef struct Claim {
    Facts *facts;
    Arena *arena;
    Pred pred;
    SymbolSizes *counterexample;
    Truth truth;
} Claim;

static void look_for_counterexample(void *argument)
{
    Claim *claim = argument;
    Facts *facts = claim->facts;
    Workspace space;
    workspace_begin(&space, facts, facts->arena.env);
    SymbolUnion symbols = {0};
    symbols_add(space.arena, &symbols, claim->pred->symbols);
    for (int i = 0; i < facts->declared.count; i++)
        symbols_add(space.arena, &symbols, facts_symbol(facts, i)->dim->symbols);
    for (int i = 0; i < facts->record.count; i++) {
        workspace_add(&space, facts->record.items[i]->pred);
        symbols_add(space.arena, &symbols, facts->record.items[i]->pred->symbols);
    }
    Pred defined = pred_divisors_nonzero(claim->pred);
    workspace_add(&space, defined);
    workspace_add(&space, pred_not(claim->pred));
    Groups groups = make_groups(space.facts, space.arena);
    Outcome outcome = solve_groups(&groups, false);
    if (outcome == OUTCOME_NONE && facts_prove(facts, defined))
        claim->truth = TRUTH_TRUE;
    else if (outcome == OUTCOME_FOUND && read_sizes(&groups, symbols_finish(space.arena, &symbols), 0,
                                                    claim->arena, claim->counterexample))
        claim->truth = TRUTH_FALSE;
    workspace_end(&space);
}

Truth facts_check_claim(Facts *facts, Arena *arena, Pred claim, SymbolSizes *counterexample)
{
    *counterexample = (SymbolSizes){0};
    if (facts_prove(facts, claim))
        return TRUTH_TRUE;
    Claim search = {facts, arena, claim, counterexample, TRUTH_UNKNOWN};
    within_limits(facts, look_for_counterexample, &search);
    return search.truth;
}

static bool is_contradictory(Facts *facts, Pred unused)
{
    (void)unused;
    Scratch scratch;
    Groups groups = make_groups(facts, scratch_begin(facts->arena.env, &scratch));
    bool contradictory = solve_groups(&groups, false) == OUTCOME_NONE;
    scratch_end(&scratch);
    return contradictory;
}

void facts_check_consistent(Facts *facts)
{
    if (!is_contradictory(facts, NULL))
        return;
    Env *env = facts->arena.env;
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

bool facts_example(const Facts *facts, Arena *arena, SymbolSizes fixed, SymbolSizes *example)
{
    Workspace space;
    workspace_begin(&space, facts, arena->env);
    for (int i = 0; i < fixed.count; i++)
        facts_suppose(space.facts,
                      pred_is(dim_import(space.facts->pool, fixed.items[i].symbol), fixed.items[i].value));
    for (int i = 0; i < facts->record.count; i++)
        if (constrains_inputs(facts, facts->record.items[i]))
            workspace_add(&space, facts->record.items[i]->pred);
    DimVec inputs = {0};
    for (int i = 0; i < facts->declared.count; i++)
        if (!facts_symbol(facts, i)->from_data)
            PUSH(space.arena, &inputs, facts_symbol(facts, i)->dim);
    Groups groups = make_groups(space.facts, space.arena);
    bool found = solve_groups(&groups, true) == OUTCOME_FOUND &&
                 read_sizes(&groups, (Dims){inputs.items, inputs.count}, 1, arena, example);
    workspace_end(&space);
    return found;
}

/* Sizes by the symbols of a workspace. */
static Map size_map(Workspace *space, SymbolSizes sizes, Dim except)
{
    Map map = {0};
    DimPool *pool = space->facts->pool;
    for (int i = 0; i < sizes.count; i++)
        if (sizes.items[i].symbol != except)
            map_put(space->arena, &map, dim_import(pool, sizes.items[i].symbol),
                    dim_int(pool, sizes.items[i].value));
    return map;
}

static Dim look_up(void *map, Dim symbol)
{
    return map_get(map, symbol);
}

static Pred at_sizes(Workspace *space, Pred pred, Map *sizes)
{
    return pred_substitute(pred_import(space->facts->pool, pred), look_up, sizes);
}

const Fact *facts_first_broken(const Facts *facts, Arena *arena, SymbolSizes sizes)
{
    Workspace space;
    workspace_begin(&space, facts, arena->env);
    Map values = size_map(&space, sizes, NULL);
    const Fact *broken = NULL;
    for (int i = 0; i < facts->record.count && !broken; i++) {
        const Fact *fact = facts->record.items[i];
        if (fact->kind != FACT_GIVEN && pred_is_false(at_sizes(&space, fact->pred, &values)))
            broken = fact;
    }
    /* With symbols left open, a constraint may fail only together with earlier ones. */
    for (int i = 0; i < facts->record.count && !broken; i++) {
        const Fact *fact = facts->record.items[i];
        if (!constrains_inputs(facts, fact))
            continue;
        Pred pred = at_sizes(&space, fact->pred, &values);
        if (facts_decide(space.facts, pred) == TRUTH_FALSE)
            broken = fact;
        facts_suppose(space.facts, pred);
    }
    workspace_end(&space);
    return broken;
}

/* The accepted value in `range` that is least (direction -1) or greatest (1), or -1. */
static int64_t nearest_in(Groups *groups, Dim symbol, Range range, int direction)
{
    const Group *group = group_of(groups, symbol);
    Problem problem = group->problem;
    int at = symbols_find(problem.symbols, symbol);
    problem.domains = COPY_ARRAY(groups->arena, Domain, problem.domains, problem.symbols.count);
    problem.domains[at] = domain_within(problem.domains[at], range);
    if (problem_solve(&problem, THOROUGH_BUDGET, group->values) != OUTCOME_FOUND)
        return -1;
    problem_push(&problem, at, direction, group->values);
    return (int64_t)group->values[at];
}

Neighbours facts_nearest(const Facts *facts, Arena *arena, SymbolSizes sizes, Dim symbol)
{
    Workspace space;
    workspace_begin(&space, facts, arena->env);
    Map values = size_map(&space, sizes, symbol);
    for (int i = 0; i < facts->record.count; i++) {
        const Fact *fact = facts->record.items[i];
        Pred pred = constrains_inputs(facts, fact) ? at_sizes(&space, fact->pred, &values) : NULL;
        /* What fails for the other sizes alone is no matter of this symbol. */
        if (pred && (pred->symbols.count || symbols_find(fact->pred->symbols, symbol) >= 0))
            facts_suppose(space.facts, pred);
    }
    Wide value = 0;
    for (int i = 0; i < sizes.count; i++)
        value = sizes.items[i].symbol == symbol ? sizes.items[i].value : value;
    Groups groups = make_groups(space.facts, space.arena);
    Dim own = representative(space.facts, dim_import(space.facts->pool, symbol));
    pose_problem(&groups, group_of(&groups, own));
    Neighbours nearest = {-1, -1};
    if (!groups.impossible) {
        nearest.below = nearest_in(&groups, own, (Range){0, value - 1}, 1);
        nearest.above = nearest_in(&groups, own, (Range){value + 1, INT64_MAX}, -1);
    }
    workspace_end(&space);
    return nearest;
}
