/* Each connected component of the facts is solved on its own. First all its symbols are raised together as
 * far towards their wanted sizes as they can go, so that none takes the room of the others. Then each in turn
 * moves to the nearest value. */
#include "symshape/solved/typical.h"

#include "symshape/facts/components.h"
#include "symshape/prover/knowledge.h"

enum { MOST_MOVED_SYMBOLS = 12, ROUND_SIZE = 16, LONGEST_DIAGONAL = 2048, LARGEST_SIZE = 1 << 30 };

typedef struct TypicalSearch {
    Arena *arena;
    IslReserve *reserve;
    Problem problem;
    Wide *wanted, *values;
} TypicalSearch;

static Problem narrowed(const TypicalSearch *search, Problem problem, int symbol, Interval interval)
{
    problem.domains = COPY_ARRAY(search->arena, Domain, problem.domains, problem.symbols.count);
    problem.domains[symbol] = domain_within(problem.domains[symbol], interval);
    return problem;
}

/* NULL if no witness is found. */
static Wide *witness_of(const TypicalSearch *search, const Problem *problem, Budget budget)
{
    Wide *values = NEW_ARRAY(search->arena, Wide, problem->symbols.count);
    return problem_solve(problem, budget, values) == OUTCOME_FOUND ? values : NULL;
}

static bool holds_on_diagonal(const TypicalSearch *search, Wide size, Wide largest, Wide *values)
{
    for (int i = 0; i < search->problem.symbols.count; i++)
        values[i] = search->wanted[i] == largest ? size : search->wanted[i];
    return problem_holds(&search->problem, values);
}

/* A fixed number of patches is a product, which the solver is weak at. But it is nearly always meant for a
 * square image, so equal sizes are tried by evaluation. */
static bool raise_to_diagonal(TypicalSearch *search, Wide largest)
{
    int count = search->problem.symbols.count;
    Wide *values = NEW_ARRAY(search->arena, Wide, count), best = 0;
    for (Wide size = 2; count > 1 && count <= MOST_MOVED_SYMBOLS && size <= LONGEST_DIAGONAL; size++) {
        if (best * size >= largest * largest)
            break;
        best = holds_on_diagonal(search, size, largest, values) ? size : best;
    }
    if (!best)
        return false;
    if (best < ROUND_SIZE || !holds_on_diagonal(search, best - best % ROUND_SIZE, largest, values))
        holds_on_diagonal(search, best, largest, values);
    search->values = values;
    for (int i = 0; i < count; i++)
        search->problem = narrowed(search, search->problem, i, (Interval){values[i], UNBOUNDED});
    return true;
}

static bool raise_together(TypicalSearch *search)
{
    Wide floor = 0;
    for (int i = 0; i < search->problem.symbols.count; i++)
        floor = MAX(floor, search->wanted[i]);
    if (raise_to_diagonal(search, floor))
        return true;
    for (;; floor /= 2) {
        Problem problem = search->problem;
        problem.domains = COPY_ARRAY(search->arena, Domain, problem.domains, problem.symbols.count);
        for (int i = 0; i < problem.symbols.count; i++) {
            Wide least = MIN(MIN(floor / 2 + floor % 2, search->wanted[i]), problem.domains[i].interval.high);
            problem.domains[i] = domain_within(problem.domains[i], (Interval){least, UNBOUNDED});
        }
        Wide *values =
            witness_of(search, &problem, (floor > 1 ? quick_budget : thorough_budget)(search->reserve));
        if (values) {
            search->problem = problem;
            search->values = values;
        }
        if (values || !floor)
            return values != NULL;
    }
}

/* A witness in which the symbol is as near as can be found to its wanted size, on one side of that. */
static Wide *nearest_on_side(const TypicalSearch *search, Problem problem, int symbol, Interval side,
                             int direction)
{
    problem = narrowed(search, problem, symbol, side);
    Wide *values = witness_of(search, &problem, quick_budget(search->reserve));
    if (values)
        problem_optimise(&problem, quick_budget(search->reserve), symbol, direction, values);
    return values;
}

/* Near is meant as a ratio. */
static Wide *nearest_within(const TypicalSearch *search, Problem problem, int symbol, Interval range)
{
    Wide wanted = search->wanted[symbol];
    Wide *below = nearest_on_side(search, problem, symbol, (Interval){range.low, wanted}, 1);
    if (below && below[symbol] == wanted)
        return below;
    Wide *above = nearest_on_side(search, problem, symbol, (Interval){wanted, range.high}, -1);
    return !above || (below && below[symbol] * above[symbol] >= wanted * wanted) ? below : above;
}

/* A patch embedding that takes the heights from 224 to 239 was made for 224, so round sizes come first. */
static void move_symbol(TypicalSearch *search, int symbol)
{
    Problem round = search->problem;
    Dim dim = round.symbols.items[symbol];
    Pred *preds = NEW_ARRAY(search->arena, Pred, round.preds.count + 1);
    preds[0] = pred_is(dim_mod(dim, dim_like(dim, ROUND_SIZE)), 0);
    for (int i = 0; i < round.preds.count; i++)
        preds[i + 1] = round.preds.items[i];
    round.preds = (Preds){preds, round.preds.count + 1};
    Wide *values = nearest_within(search, search->problem, symbol, (Interval){0, LARGEST_SIZE});
    Wide size = values ? values[symbol] : 0;
    if (size % ROUND_SIZE && size / ROUND_SIZE >= 4) {
        Interval range = {size - size / 8, size + size / 8};
        Wide *rounded = nearest_within(search, narrowed(search, round, symbol, range), symbol, range);
        values = rounded ? rounded : values;
    }
    search->values = values ? values : search->values;
    search->problem =
        narrowed(search, search->problem, symbol, (Interval){search->values[symbol], search->values[symbol]});
}

static bool choose_sizes(TypicalSearch *search)
{
    search->values = search->wanted;
    if (problem_holds(&search->problem, search->wanted))
        return true;
    if (!raise_together(search))
        return false;
    for (int i = 0; i < search->problem.symbols.count && search->problem.symbols.count <= MOST_MOVED_SYMBOLS;
         i++)
        move_symbol(search, i);
    return true;
}

/* Chooses either the input symbols, or with those as they are, the data-dependent ones. */
static bool choose_some(const Facts *facts, Arena *arena, SymbolSize *sizes, int count, bool for_data)
{
    IsolatedFacts isolated;
    isolated_facts_begin(&isolated, facts, arena->env);
    Prover *prover = &isolated.facts->prover;
    for (int i = 0; for_data && i < count; i++)
        if (!count_data_symbols(&facts->prover, sizes[i].symbol->symbols))
            facts_suppose(isolated.facts, pred_is(dim_import(prover->pool, sizes[i].symbol), sizes[i].value));
    for (int i = 0; i < facts->record.count; i++)
        if (constrains_inputs(facts, facts->record.items[i]) != for_data)
            isolated_facts_add(&isolated, facts->record.items[i]->pred);
    Components components = components_of(isolated.facts, isolated.arena);
    Dim *own = NEW_ARRAY(isolated.arena, Dim, count);
    for (int i = 0; i < count && !components.impossible; i++) {
        own[i] = representative(prover, dim_import(prover->pool, sizes[i].symbol));
        const Component *component = components_find(&components, own[i]);
        Wide *wanted = &component->values[symbols_find(component->problem.symbols, own[i])];
        *wanted = *wanted ? MIN(*wanted, sizes[i].value) : sizes[i].value;
    }
    bool found = !components.impossible;
    for (int i = 0; i < components.all.count && !components.impossible; i++) {
        Component *component = components.all.items[i];
        TypicalSearch search = {.arena = isolated.arena,
                                .reserve = prover->reserve,
                                .problem = component->problem,
                                .wanted = component->values};
        found &= choose_sizes(&search);
        component->values = search.values;
    }
    for (int i = 0; i < count && !components.impossible; i++) {
        const Component *component = components_find(&components, own[i]);
        Wide value = component->values[symbols_find(component->problem.symbols, own[i])];
        found &= value <= INT64_MAX;
        sizes[i].value = value <= INT64_MAX ? (int64_t)value : sizes[i].value;
    }
    isolated_facts_end(&isolated);
    return found;
}

bool facts_typical(const Facts *facts, Arena *arena, SymbolSize *sizes, int count)
{
    if (!choose_some(facts, arena, sizes, count, false))
        return false;
    SymbolSize *all = COPY_ARRAY(arena, SymbolSize, sizes, count);
    bool has_data = false;
    for (int i = 0; i < count; i++)
        has_data |= count_data_symbols(&facts->prover, sizes[i].symbol->symbols) > 0;
    if (has_data)
        choose_some(facts, arena, all, count, true);
    for (int i = 0; i < count; i++)
        if (count_data_symbols(&facts->prover, sizes[i].symbol->symbols))
            sizes[i] = all[i];
    return true;
}
