/* Rows and lemmas are interned as they stand, by the `raw_` functions: the normal form knows what the atoms
 * mean, and would turn a lemma such as min(a, b) <= a into just "true". */
#include "symshape/prover/search/branch.h"

#include "symshape/expr/point.h"

enum { MAX_COLUMNS = 96, MAX_PRODUCT_SPLITS = 6, MAX_MULTIPLES = 24, MAX_BRANCH_DEPTH = 64 };

typedef struct Search {
    const Problem *problem;
    Arena *arena;
    Budget budget;
    DimVec columns; /* the symbols first */
    PredVec rows;
    PredVec clauses; /* disjunctions that must hold */
    int product_splits, depth;
    Wide sample[MAX_COLUMNS];
} Search;

static Pred raw_at_least(Dim a, Dim b)
{
    return intern_comparison(PRED_GE, dim_sub(a, b));
}

static Pred raw_equal(Dim a, Dim b)
{
    return intern_comparison(PRED_EQ, dim_sub(a, b));
}

static Pred raw_join(PredKind kind, Preds parts)
{
    return intern_junction(parts.items[0]->pool, kind, parts);
}

static Range range_in(void *user, Dim dim)
{
    const Problem *problem = ((Search *)user)->problem;
    if (dim->kind == NODE_SYMBOL)
        return problem->domains[symbols_find(problem->symbols, dim)].range;
    return dim->size > MAX_COLUMNS ? dim->range : range_from_parts(dim, range_in, user);
}

static void add_row(Search *search, Pred row);

static void add_bounds(Search *search, Dim dim, Range range)
{
    if (range.low > -UNBOUNDED)
        add_row(search, raw_at_least(dim, dim_wide(dim->pool, range.low)));
    if (range.high < UNBOUNDED)
        add_row(search, raw_at_least(dim_wide(dim->pool, range.high), dim));
}

/* product = factor * other, where the factor is the one with the fewest values, or else a quotient. */
static Dim split_product(Search *search, Dim product, Dim *other)
{
    Dim factor = NULL;
    Wide fewest = 0;
    for (int i = 0; i < product->factors.count; i++) {
        Range range = range_in(search, product->factors.items[i]);
        Wide width =
            MIN(range.high - range.low, UNBOUNDED / 2) - (product->factors.items[i]->kind == NODE_DIV);
        if (!factor || width < fewest) {
            factor = product->factors.items[i];
            fewest = width;
        }
    }
    *other = poly_cofactor(product, factor);
    return factor;
}

/* The distance of a dim from one end of its range, which is never negative; NULL for an open end. */
static Dim slack(Search *search, Dim dim, bool from_above)
{
    Range range = range_in(search, dim);
    if (from_above)
        return range.high < UNBOUNDED ? dim_sub(dim_wide(dim->pool, range.high), dim) : NULL;
    return range.low > -UNBOUNDED ? dim_sub(dim, dim_wide(dim->pool, range.low)) : NULL;
}

static void add_columns(Search *search, Dim dim);

/* A product of two distances is not negative either. */
static void describe_product(Search *search, Dim product)
{
    Dim other;
    Dim factor = split_product(search, product, &other);
    add_columns(search, factor);
    add_columns(search, other);
    for (int ends = 0; ends < 4; ends++) {
        Dim left = slack(search, factor, ends & 1);
        Dim right = slack(search, other, ends & 2);
        if (left && right)
            add_row(search, intern_comparison(PRED_GE, dim_mul(left, right)));
    }
}

/* With r = a - b*q: 0 <= r < b for a positive b, and b < r <= 0 for a negative one. */
static Pred division_lemma(Dim quotient, int sign)
{
    Dim b = quotient->operands.items[1];
    Dim remainder = dim_mul_int(dim_sub(quotient->operands.items[0], dim_mul(b, quotient)), sign);
    return raw_join(PRED_AND, PREDS(intern_comparison(PRED_GE, remainder),
                                    raw_at_least(dim_mul_int(b, sign), dim_add_int(remainder, 1))));
}

static void add_clause(Search *search, Pred pred);

static void add_columns(Search *search, Dim dim)
{
    for (int i = 0; i < dim->term_count && search->columns.count <= MAX_COLUMNS; i++) {
        Dim monomial = dim->terms[i].monomial;
        if (dims_find((Dims){search->columns.items, search->columns.count}, monomial) >= 0)
            continue;
        PUSH(search->arena, &search->columns, monomial);
        if (!is_constant_division(monomial))
            add_bounds(search, monomial, range_in(search, monomial));
        if (monomial->kind == NODE_PRODUCT) {
            describe_product(search, monomial);
            continue;
        }
        for (int j = 0; j < monomial->operands.count; j++) {
            Dim operand = monomial->operands.items[j];
            add_columns(search, operand);
            if (is_extreme(monomial))
                add_row(search, monomial->kind == NODE_MIN ? raw_at_least(operand, monomial)
                                                           : raw_at_least(monomial, operand));
        }
        if (monomial->kind == NODE_DIV && range_in(search, monomial->operands.items[1]).low > 0)
            add_clause(search, division_lemma(monomial, 1));
    }
}

static void add_row(Search *search, Pred row)
{
    add_columns(search, row->dim);
    PUSH(search->arena, &search->rows, row);
}

static void add_columns_of(Search *search, Pred pred)
{
    if (pred->dim)
        add_columns(search, pred->dim);
    for (int i = 0; i < pred->parts.count; i++)
        add_columns_of(search, pred->parts.items[i]);
}

static void add_clause(Search *search, Pred pred)
{
    if (pred->kind == PRED_AND) {
        for (int i = 0; i < pred->parts.count; i++)
            add_clause(search, pred->parts.items[i]);
    } else if (pred->kind == PRED_EQ || pred->kind == PRED_GE) {
        add_row(search, pred);
    } else {
        add_columns_of(search, pred);
        PUSH(search->arena, &search->clauses, pred);
    }
}

/* The value of a dim at the sample, where each monomial has the value of its column. */
static Wide sampled(const Search *search, Dim dim, bool *overflowed)
{
    Wide total;
    *overflowed |= !num_to_wide(dim->constant, &total);
    for (int i = 0; i < dim->term_count; i++) {
        Wide coefficient;
        *overflowed |= !num_to_wide(dim->terms[i].coefficient, &coefficient);
        int column = dims_find((Dims){search->columns.items, search->columns.count}, dim->terms[i].monomial);
        Wide term = operand_step(NODE_PRODUCT, coefficient, search->sample[column], overflowed);
        total = operand_step(NODE_SUM, total, term, overflowed);
    }
    return total;
}

/* An overflow here only leads to another choice of what to add, and every choice is sound. */
static bool sample_meets(const Search *search, Pred pred)
{
    bool overflowed = false;
    if (pred->dim)
        return comparison_holds(pred->kind, sampled(search, pred->dim, &overflowed));
    for (int i = 0; i < pred->parts.count; i++)
        if (sample_meets(search, pred->parts.items[i]) == (pred->kind == PRED_OR))
            return pred->kind == PRED_OR;
    return pred->kind == PRED_AND;
}

static bool has_columns(const Search *search, Pred pred)
{
    for (int i = 0; pred->dim && i < pred->dim->term_count; i++)
        if (dims_find((Dims){search->columns.items, search->columns.count}, pred->dim->terms[i].monomial) < 0)
            return false;
    for (int i = 0; i < pred->parts.count; i++)
        if (!has_columns(search, pred->parts.items[i]))
            return false;
    return true;
}

static Pred choice_lemma(Search *search, Dim atom)
{
    Pred *cases = NEW_ARRAY(search->arena, Pred, atom->operands.count);
    for (int i = 0; i < atom->operands.count; i++) {
        cases[i] = raw_equal(atom, atom->operands.items[i]);
        if (atom->kind == NODE_BROADCAST)
            cases[i] = raw_join(PRED_AND, PREDS(cases[i], pred_choice_takes(atom, i)));
    }
    return raw_join(PRED_OR, (Preds){cases, atom->operands.count});
}

/* One factor has its value at the sample, which makes the product linear, or is below or above it. */
static Pred product_lemma(Search *search, Dim product, Dim factor, Dim other, Wide value)
{
    Dim at = dim_wide(product->pool, value);
    Pred cases[] = {raw_join(PRED_AND, PREDS(raw_equal(factor, at), raw_equal(product, dim_mul(at, other)))),
                    NULL, NULL};
    Dim distance = slack(search, other, false);
    for (int side = 1; side <= 2; side++) {
        Dim beyond = dim_add_int(side == 1 ? dim_sub(at, factor) : dim_sub(factor, at), -1);
        cases[side] = intern_comparison(PRED_GE, beyond);
        if (distance)
            cases[side] =
                raw_join(PRED_AND, PREDS(cases[side], intern_comparison(PRED_GE, dim_mul(beyond, distance))));
    }
    return raw_join(PRED_OR, (Preds){cases, COUNT(cases)});
}

/* Splits along a factor with many values may find a point, but hardly ever end in a proof. */
static bool may_split(Search *search, Dim factor, Wide value)
{
    Range range = range_in(search, factor);
    bool promising = search->budget.persists || range.high - range.low <= MAX_PRODUCT_SPLITS ||
                     (factor->kind == NODE_DIV && value == range.low);
    return promising && ++search->product_splits <= MAX_PRODUCT_SPLITS;
}

/* A lemma that rules out the value of a column, if that differs from what its operands give. */
static Pred column_lemma(Search *search, int column)
{
    Dim dim = search->columns.items[column];
    Dim pair[2] = {NULL, NULL};
    Dims operands = dim->operands;
    if (dim->kind == NODE_PRODUCT) {
        pair[0] = split_product(search, dim, &pair[1]);
        operands = (Dims){pair, 2};
    }
    bool overflowed = false;
    Wide first = sampled(search, operands.items[0], &overflowed);
    Wide value = first;
    for (int i = 1; i < operands.count; i++)
        value = operand_step(dim->kind, value, sampled(search, operands.items[i], &overflowed), &overflowed);
    if (value == search->sample[column] || is_constant_division(dim))
        return NULL;
    if (dim->kind == NODE_PRODUCT)
        return may_split(search, pair[0], first) ? product_lemma(search, dim, pair[0], pair[1], first) : NULL;
    if (is_choice(dim))
        return choice_lemma(search, dim);
    Pred by_zero = raw_join(
        PRED_AND, PREDS(intern_comparison(PRED_EQ, operands.items[1]), intern_comparison(PRED_EQ, dim)));
    Pred lemma = raw_join(PRED_OR, PREDS(division_lemma(dim, 1), by_zero, division_lemma(dim, -1)));
    /* Where the sample meets it, the fault lies with the product in it. */
    return has_columns(search, lemma) && sample_meets(search, lemma) ? NULL : lemma;
}

/* The factors of the products among the columns. */
static Dims list_factors(Search *search)
{
    DimVec factors = {0};
    for (int i = 0; i < search->columns.count; i++) {
        Dims of_column = search->columns.items[i]->factors;
        for (int j = 0; j < of_column.count && of_column.count > 1; j++)
            PUSH(search->arena, &factors, of_column.items[j]);
    }
    return (Dims){factors.items, dims_sort_unique(factors.items, factors.count)};
}

/* A row stays true when it is multiplied by what is not negative: a <= b gives a*c <= b*c. These are the
 * multiples that the sample breaks, or with `venture` those that would bring new products. NULL for none. */
static Pred multiplied_rows(Search *search, bool venture)
{
    Dims factors = list_factors(search);
    PredVec found = {0};
    for (int i = 0; factors.items && i < MIN(factors.count, MAX_MULTIPLES); i++) {
        Dim distance = slack(search, factors.items[i], false);
        for (int j = 0; j < search->rows.count && distance && found.count < MAX_MULTIPLES; j++) {
            Pred row = search->rows.items[j];
            if (row->dim->terms[0].monomial->kind == NODE_PRODUCT || (venture && row->dim->term_count != 2))
                continue;
            Pred multiple = intern_comparison(row->kind, dim_mul(row->dim, distance));
            if (has_columns(search, multiple) ? !venture && !sample_meets(search, multiple) : venture)
                PUSH(search->arena, &found, multiple);
        }
    }
    return found.count ? raw_join(PRED_AND, (Preds){found.items, found.count}) : NULL;
}

static Pred lemma_for_columns(Search *search, bool products)
{
    Pred lemma = NULL;
    for (int i = search->columns.count - 1; i >= search->problem->symbols.count && !lemma; i--)
        if ((search->columns.items[i]->kind == NODE_PRODUCT) == products)
            lemma = column_lemma(search, i);
    return lemma;
}

/* Something true that the sample breaks, or NULL. Products come last: their lemmas never run out. */
static Pred next_refinement(Search *search)
{
    for (int i = search->clauses.count - 1; i >= 0; i--) /* the parts of a case before the case again */
        if (!sample_meets(search, search->clauses.items[i]))
            return search->clauses.items[i];
    const Problem *problem = search->problem;
    Assignment assignment = {problem->symbols, search->sample};
    Point point = point_of(&assignment);
    for (int i = 0; i < problem->preds.count; i++) {
        Pred pred = problem->preds.items[i];
        if (has_columns(search, pred) ? !sample_meets(search, pred) : !pred_value(&point, pred))
            return pred;
    }
    Pred lemma = lemma_for_columns(search, false);
    if (!lemma)
        lemma = multiplied_rows(search, false);
    if (!lemma && search->budget.persists && search->product_splits == 0) {
        search->product_splits++;
        lemma = multiplied_rows(search, true);
    }
    return lemma ? lemma : lemma_for_columns(search, true);
}

static Outcome explore(Search *search);

static Outcome explore_with(Search *search, Pred pred)
{
    int counts[] = {search->columns.count, search->rows.count, search->clauses.count, search->product_splits};
    add_clause(search, pred);
    search->depth++;
    Outcome outcome = explore(search);
    search->depth--;
    search->columns.count = counts[0];
    search->rows.count = counts[1];
    search->clauses.count = counts[2];
    search->product_splits = counts[3];
    return outcome;
}

static Outcome explore(Search *search)
{
    if (search->budget.samples-- <= 0 || search->columns.count > MAX_COLUMNS ||
        search->depth > MAX_BRANCH_DEPTH)
        return OUTCOME_UNKNOWN;
    DimPool *pool = search->problem->symbols.items[0]->pool;
    if (pool->spent > ISL_ALLOWANCE)
        return OUTCOME_UNKNOWN;
    pool->spent += search->columns.count * search->rows.count;
    Outcome outcome = lattice_point((Dims){search->columns.items, search->columns.count},
                                    (Preds){search->rows.items, search->rows.count}, search->sample);
    if (outcome != OUTCOME_FOUND || problem_holds(search->problem, search->sample))
        return outcome;
    Pred next = next_refinement(search);
    if (!next)
        return OUTCOME_UNKNOWN;
    if (next->kind == PRED_NE) {
        Dim one = dim_like(next->dim, 1);
        next = raw_join(PRED_OR, PREDS(raw_at_least(next->dim, one), raw_at_least(dim_neg(next->dim), one)));
    }
    Preds cases = next->kind == PRED_OR ? next->parts : (Preds){&next, 1};
    outcome = OUTCOME_NONE;
    for (int i = 0; i < cases.count; i++) {
        Outcome of_case = explore_with(search, cases.items[i]);
        if (of_case == OUTCOME_FOUND || (of_case == OUTCOME_UNKNOWN && !search->budget.persists))
            return of_case;
        outcome = of_case == OUTCOME_UNKNOWN ? of_case : outcome;
    }
    return outcome;
}

Outcome problem_branch(const Problem *problem, Budget budget, Wide *values)
{
    if (!problem->symbols.count || problem->symbols.count > MAX_COLUMNS / 2 || !budget.samples ||
        problem->symbols.items[0]->pool->spent > ISL_ALLOWANCE)
        return OUTCOME_UNKNOWN;
    Scratch scratch;
    DimPool *pool = problem->symbols.items[0]->pool;
    Search search = {
        .problem = problem, .arena = scratch_begin(pool->arena->env, &scratch), .budget = budget};
    search.columns = (DimVec){NEW_ARRAY(search.arena, Dim, MAX_COLUMNS), 0, MAX_COLUMNS};
    for (int i = 0; i < problem->symbols.count; i++)
        add_columns(&search, problem->symbols.items[i]);
    for (int i = 0; i < problem->symbols.count; i++) {
        Domain domain = problem->domains[i];
        Dim above_low = dim_sub(problem->symbols.items[i], dim_wide(pool, domain.range.low));
        if (domain.modulus > 1)
            add_row(&search, intern_comparison(PRED_EQ, dim_mod(above_low, dim_wide(pool, domain.modulus))));
    }
    for (int i = 0; i < problem->preds.count; i++) { /* the first, and those that cost little */
        Pred pred = problem->preds.items[i];
        if (i == 0 || (pred->dim && !pred->dim->depth && pred->dim->terms[0].monomial->kind == NODE_SYMBOL))
            add_clause(&search, pred);
    }
    Outcome outcome = explore(&search);
    for (int i = 0; i < problem->symbols.count; i++)
        values[i] = search.sample[i];
    scratch_end(&scratch);
    return outcome;
}
