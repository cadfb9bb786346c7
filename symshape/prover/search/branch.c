/* Rows and lemmas are interned as they stand, by the `raw_` functions: the normal form knows what the atoms
 * mean, and would turn a lemma such as min(a, b) <= a into just "true". */
#include "symshape/prover/search/branch.h"

#include "symshape/expr/point.h"

enum { MAX_COLUMNS = 96, MAX_PRODUCT_SPLITS = 6, MAX_MULTIPLES = 24, MAX_BRANCH_DEPTH = 64 };

typedef struct Relaxation {
    const Problem *problem;
    Arena *arena;
    Budget budget;
    DimVec columns; /* the symbols first */
    PredVec rows;
    PredVec clauses;            /* disjunctions that must hold */
    int product_splits, depth;  /* along the current branch */
    Wide solution[MAX_COLUMNS]; /* isl's latest, with a value for each column */
} Relaxation;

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

static Interval interval_in_domains(void *user, Dim dim)
{
    const Problem *problem = ((Relaxation *)user)->problem;
    if (dim->kind == NODE_SYMBOL)
        return problem->domains[symbols_find(problem->symbols, dim)].interval;
    return dim->size > MAX_COLUMNS ? dim->interval : interval_from_parts(dim, interval_in_domains, user);
}

static void add_row(Relaxation *relaxation, Pred row);

static void add_bounds(Relaxation *relaxation, Dim dim, Interval interval)
{
    if (interval.low > -UNBOUNDED)
        add_row(relaxation, raw_at_least(dim, dim_wide(dim->pool, interval.low)));
    if (interval.high < UNBOUNDED)
        add_row(relaxation, raw_at_least(dim_wide(dim->pool, interval.high), dim));
}

/* product = factor * other, where the factor is the one with the fewest values, or else a quotient. */
static Dim split_product(Relaxation *relaxation, Dim product, Dim *other)
{
    Dim factor = NULL;
    Wide fewest = 0;
    for (int i = 0; i < product->factors.count; i++) {
        Interval interval = interval_in_domains(relaxation, product->factors.items[i]);
        Wide width =
            MIN(interval.high - interval.low, UNBOUNDED / 2) - (product->factors.items[i]->kind == NODE_DIV);
        if (!factor || width < fewest) {
            factor = product->factors.items[i];
            fewest = width;
        }
    }
    *other = poly_cofactor(product, factor);
    return factor;
}

/* The distance of a dim from one end of its interval, which is never negative. NULL if it has no such end. */
static Dim slack(Relaxation *relaxation, Dim dim, bool from_above)
{
    Interval interval = interval_in_domains(relaxation, dim);
    if (from_above)
        return interval.high < UNBOUNDED ? dim_sub(dim_wide(dim->pool, interval.high), dim) : NULL;
    return interval.low > -UNBOUNDED ? dim_sub(dim, dim_wide(dim->pool, interval.low)) : NULL;
}

static void add_columns(Relaxation *relaxation, Dim dim);

/* The McCormick envelope of a product x*y: four linear bounds such as (x - x.low)*(y - y.low) >= 0, since a
 * product of two slacks is not negative. */
static void add_envelope(Relaxation *relaxation, Dim product)
{
    Dim other;
    Dim factor = split_product(relaxation, product, &other);
    add_columns(relaxation, factor);
    add_columns(relaxation, other);
    for (int ends = 0; ends < 4; ends++) {
        Dim left = slack(relaxation, factor, ends & 1);
        Dim right = slack(relaxation, other, ends & 2);
        if (left && right)
            add_row(relaxation, intern_comparison(PRED_GE, dim_mul(left, right)));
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

static void add_clause(Relaxation *relaxation, Pred pred);
static void add_columns_of(Relaxation *relaxation, Pred pred);

static void add_columns(Relaxation *relaxation, Dim dim)
{
    for (int i = 0; i < dim->term_count && relaxation->columns.count <= MAX_COLUMNS; i++) {
        Dim monomial = dim->terms[i].monomial;
        if (dims_find((Dims){relaxation->columns.items, relaxation->columns.count}, monomial) >= 0)
            continue;
        PUSH(relaxation->arena, &relaxation->columns, monomial);
        if (!is_constant_division(monomial))
            add_bounds(relaxation, monomial, interval_in_domains(relaxation, monomial));
        if (monomial->kind == NODE_PRODUCT) {
            add_envelope(relaxation, monomial);
            continue;
        }
        if (monomial->condition)
            add_columns_of(relaxation, monomial->condition);
        for (int j = 0; j < monomial->operands.count; j++) {
            Dim operand = monomial->operands.items[j];
            add_columns(relaxation, operand);
            if (is_minmax(monomial))
                add_row(relaxation, monomial->kind == NODE_MIN ? raw_at_least(operand, monomial)
                                                               : raw_at_least(monomial, operand));
        }
        if (monomial->kind == NODE_DIV &&
            interval_in_domains(relaxation, monomial->operands.items[1]).low > 0)
            add_clause(relaxation, division_lemma(monomial, 1));
    }
}

static void add_row(Relaxation *relaxation, Pred row)
{
    add_columns(relaxation, row->dim);
    PUSH(relaxation->arena, &relaxation->rows, row);
}

static void add_columns_of(Relaxation *relaxation, Pred pred)
{
    if (pred->dim)
        add_columns(relaxation, pred->dim);
    for (int i = 0; i < pred->parts.count; i++)
        add_columns_of(relaxation, pred->parts.items[i]);
}

static void add_clause(Relaxation *relaxation, Pred pred)
{
    if (pred->kind == PRED_AND) {
        for (int i = 0; i < pred->parts.count; i++)
            add_clause(relaxation, pred->parts.items[i]);
    } else if (pred->kind == PRED_EQ || pred->kind == PRED_GE) {
        add_row(relaxation, pred);
    } else {
        add_columns_of(relaxation, pred);
        PUSH(relaxation->arena, &relaxation->clauses, pred);
    }
}

/* The value of a dim in the relaxed solution, where each monomial has the value of its column. */
static Wide relaxed_value(const Relaxation *relaxation, Dim dim, bool *overflowed)
{
    Wide total;
    *overflowed |= !num_to_wide(dim->constant, &total);
    for (int i = 0; i < dim->term_count; i++) {
        Wide coefficient;
        *overflowed |= !num_to_wide(dim->terms[i].coefficient, &coefficient);
        int column =
            dims_find((Dims){relaxation->columns.items, relaxation->columns.count}, dim->terms[i].monomial);
        Wide term = apply_operation(NODE_PRODUCT, coefficient, relaxation->solution[column], overflowed);
        total = apply_operation(NODE_SUM, total, term, overflowed);
    }
    return total;
}

/* An overflow here only leads to another choice of what to add, and every choice is sound. */
static bool solution_meets(const Relaxation *relaxation, Pred pred)
{
    bool overflowed = false;
    if (pred->dim)
        return comparison_holds(pred->kind, relaxed_value(relaxation, pred->dim, &overflowed));
    for (int i = 0; i < pred->parts.count; i++)
        if (solution_meets(relaxation, pred->parts.items[i]) == (pred->kind == PRED_OR))
            return pred->kind == PRED_OR;
    return pred->kind == PRED_AND;
}

static bool has_columns(const Relaxation *relaxation, Pred pred)
{
    for (int i = 0; pred->dim && i < pred->dim->term_count; i++)
        if (dims_find((Dims){relaxation->columns.items, relaxation->columns.count},
                      pred->dim->terms[i].monomial) < 0)
            return false;
    for (int i = 0; i < pred->parts.count; i++)
        if (!has_columns(relaxation, pred->parts.items[i]))
            return false;
    return true;
}

/* A choice or a conditional equals one of its operands. */
static Pred choice_lemma(Relaxation *relaxation, Dim atom)
{
    Pred *cases = NEW_ARRAY(relaxation->arena, Pred, atom->operands.count);
    for (int i = 0; i < atom->operands.count; i++) {
        cases[i] = raw_equal(atom, atom->operands.items[i]);
        if (!is_minmax(atom))
            cases[i] = raw_join(PRED_AND, PREDS(cases[i], pred_choice_takes(atom, i)));
    }
    return raw_join(PRED_OR, (Preds){cases, atom->operands.count});
}

/* Branches on one factor. Either it has `value`, which makes the product linear, or it is below or above
 * that, which tightens the envelope. */
static Pred product_lemma(Relaxation *relaxation, Dim product, Dim factor, Dim other, Wide value)
{
    Dim at = dim_wide(product->pool, value);
    Pred cases[] = {raw_join(PRED_AND, PREDS(raw_equal(factor, at), raw_equal(product, dim_mul(at, other)))),
                    NULL, NULL};
    Dim distance = slack(relaxation, other, false);
    for (int side = 1; side <= 2; side++) {
        Dim beyond = dim_add_int(side == 1 ? dim_sub(at, factor) : dim_sub(factor, at), -1);
        cases[side] = intern_comparison(PRED_GE, beyond);
        if (distance)
            cases[side] =
                raw_join(PRED_AND, PREDS(cases[side], intern_comparison(PRED_GE, dim_mul(beyond, distance))));
    }
    return raw_join(PRED_OR, (Preds){cases, COUNT(cases)});
}

/* Branching on a factor with many values may find a witness, but hardly ever ends in a refutation. */
static bool may_split(Relaxation *relaxation, Dim factor, Wide value)
{
    Interval interval = interval_in_domains(relaxation, factor);
    bool promising = relaxation->budget.thorough || interval.high - interval.low <= MAX_PRODUCT_SPLITS ||
                     (factor->kind == NODE_DIV && value == interval.low);
    return promising && ++relaxation->product_splits <= MAX_PRODUCT_SPLITS;
}

/* A lemma that rules out the value of a column, if that differs from what its operands give. */
static Pred column_lemma(Relaxation *relaxation, int column)
{
    Dim dim = relaxation->columns.items[column];
    Dim pair[2] = {NULL, NULL};
    Dims operands = dim->operands;
    if (dim->kind == NODE_PRODUCT) {
        pair[0] = split_product(relaxation, dim, &pair[1]);
        operands = (Dims){pair, 2};
    }
    bool overflowed = false;
    Wide first = relaxed_value(relaxation, operands.items[0], &overflowed);
    Wide value = first;
    for (int i = 1; i < operands.count && !dim->condition; i++)
        value = apply_operation(dim->kind, value, relaxed_value(relaxation, operands.items[i], &overflowed),
                                &overflowed);
    if (dim->condition)
        value = solution_meets(relaxation, dim->condition)
                    ? first
                    : relaxed_value(relaxation, operands.items[1], &overflowed);
    if (value == relaxation->solution[column] || is_constant_division(dim))
        return NULL;
    if (dim->kind == NODE_PRODUCT)
        return may_split(relaxation, pair[0], first) ? product_lemma(relaxation, dim, pair[0], pair[1], first)
                                                     : NULL;
    if (is_choice(dim) || dim->condition)
        return choice_lemma(relaxation, dim);
    Pred by_zero = raw_join(
        PRED_AND, PREDS(intern_comparison(PRED_EQ, operands.items[1]), intern_comparison(PRED_EQ, dim)));
    Pred lemma = raw_join(PRED_OR, PREDS(division_lemma(dim, 1), by_zero, division_lemma(dim, -1)));
    /* If the solution meets this lemma, then the wrong column is the product b*q inside it. */
    return has_columns(relaxation, lemma) && solution_meets(relaxation, lemma) ? NULL : lemma;
}

/* The factors of the products among the columns. */
static Dims list_factors(Relaxation *relaxation)
{
    DimVec factors = {0};
    for (int i = 0; i < relaxation->columns.count; i++) {
        Dims of_column = relaxation->columns.items[i]->factors;
        for (int j = 0; j < of_column.count && of_column.count > 1; j++)
            PUSH(relaxation->arena, &factors, of_column.items[j]);
    }
    return (Dims){factors.items, dims_sort_unique(factors.items, factors.count)};
}

/* A row stays true when it is multiplied by a slack: a <= b gives a*c <= b*c for c >= 0. Returns the
 * multiples that the solution violates, or with `new_products`, those that would bring new columns. NULL for
 * none. */
static Pred multiplied_rows(Relaxation *relaxation, bool new_products)
{
    Dims factors = list_factors(relaxation);
    PredVec found = {0};
    for (int i = 0; factors.items && i < MIN(factors.count, MAX_MULTIPLES); i++) {
        Dim distance = slack(relaxation, factors.items[i], false);
        for (int j = 0; j < relaxation->rows.count && distance && found.count < MAX_MULTIPLES; j++) {
            Pred row = relaxation->rows.items[j];
            if (row->dim->terms[0].monomial->kind == NODE_PRODUCT ||
                (new_products && row->dim->term_count != 2))
                continue;
            Pred multiple = intern_comparison(row->kind, dim_mul(row->dim, distance));
            if (has_columns(relaxation, multiple) ? !new_products && !solution_meets(relaxation, multiple)
                                                  : new_products)
                PUSH(relaxation->arena, &found, multiple);
        }
    }
    return found.count ? raw_join(PRED_AND, (Preds){found.items, found.count}) : NULL;
}

static Pred lemma_for_columns(Relaxation *relaxation, bool products)
{
    Pred lemma = NULL;
    for (int i = relaxation->columns.count - 1; i >= relaxation->problem->symbols.count && !lemma; i--)
        if ((relaxation->columns.items[i]->kind == NODE_PRODUCT) == products)
            lemma = column_lemma(relaxation, i);
    return lemma;
}

/* A predicate that must hold and that the solution violates, or NULL. Products come last, since there is no
 * end to their lemmas. */
static Pred next_refinement(Relaxation *relaxation)
{
    /* The newest clause comes first, so that no split is repeated. */
    for (int i = relaxation->clauses.count - 1; i >= 0; i--)
        if (!solution_meets(relaxation, relaxation->clauses.items[i]))
            return relaxation->clauses.items[i];
    const Problem *problem = relaxation->problem;
    Assignment assignment = {problem->symbols, relaxation->solution};
    Point point = point_of(&assignment);
    for (int i = 0; i < problem->preds.count; i++) {
        Pred pred = problem->preds.items[i];
        if (has_columns(relaxation, pred) ? !solution_meets(relaxation, pred) : !pred_value(&point, pred))
            return pred;
    }
    Pred lemma = lemma_for_columns(relaxation, false);
    if (!lemma)
        lemma = multiplied_rows(relaxation, false);
    if (!lemma && relaxation->budget.thorough && relaxation->product_splits == 0) {
        relaxation->product_splits++;
        lemma = multiplied_rows(relaxation, true);
    }
    return lemma ? lemma : lemma_for_columns(relaxation, true);
}

static Outcome solve_rows(Relaxation *relaxation)
{
    Dims columns = {relaxation->columns.items, relaxation->columns.count};
    Preds rows = {relaxation->rows.items, relaxation->rows.count};
    if (columns.count > MAX_COLUMNS || relaxation->depth > MAX_BRANCH_DEPTH ||
        !budget_allows_isl(&relaxation->budget, columns.count * rows.count)) {
        /* It counts as a call, so that a thorough search does not try other branches without end. */
        relaxation->budget.isl_calls--;
        return OUTCOME_UNKNOWN;
    }
    int operations = budget_pay_for_isl(&relaxation->budget, columns.count * rows.count);
    return lattice_point(columns, rows, operations, relaxation->solution);
}

static Outcome explore(Relaxation *relaxation);

/* Explores one branch, and then backtracks. */
static Outcome explore_with(Relaxation *relaxation, Pred pred)
{
    int columns = relaxation->columns.count, rows = relaxation->rows.count;
    int clauses = relaxation->clauses.count, product_splits = relaxation->product_splits;
    add_clause(relaxation, pred);
    relaxation->depth++;
    Outcome outcome = explore(relaxation);
    relaxation->depth--;
    relaxation->columns.count = columns;
    relaxation->rows.count = rows;
    relaxation->clauses.count = clauses;
    relaxation->product_splits = product_splits;
    return outcome;
}

static Outcome explore(Relaxation *relaxation)
{
    Outcome outcome = solve_rows(relaxation);
    if (outcome != OUTCOME_FOUND || problem_holds(relaxation->problem, relaxation->solution))
        return outcome;
    Pred next = next_refinement(relaxation);
    if (!next)
        return OUTCOME_UNKNOWN;
    if (next->kind == PRED_NE) {
        Dim one = dim_like(next->dim, 1);
        next = raw_join(PRED_OR, PREDS(raw_at_least(next->dim, one), raw_at_least(dim_neg(next->dim), one)));
    }
    Preds cases = next->kind == PRED_OR ? next->parts : (Preds){&next, 1};
    outcome = OUTCOME_NONE;
    for (int i = 0; i < cases.count; i++) {
        Outcome of_case = explore_with(relaxation, cases.items[i]);
        if (of_case == OUTCOME_FOUND || (of_case == OUTCOME_UNKNOWN && !relaxation->budget.thorough))
            return of_case;
        outcome = of_case == OUTCOME_UNKNOWN ? of_case : outcome;
    }
    return outcome;
}

Outcome problem_branch(const Problem *problem, Budget budget, Wide *values)
{
    int count = problem->symbols.count; /* each symbol is a column, and its lower bound is a row */
    if (!count || count > MAX_COLUMNS / 2 || !budget_allows_isl(&budget, count * count))
        return OUTCOME_UNKNOWN;
    Scratch scratch;
    DimPool *pool = problem->symbols.items[0]->pool;
    Relaxation relaxation = {
        .problem = problem, .arena = scratch_begin(pool->arena->env, &scratch), .budget = budget};
    relaxation.columns = (DimVec){NEW_ARRAY(relaxation.arena, Dim, MAX_COLUMNS), 0, MAX_COLUMNS};
    for (int i = 0; i < problem->symbols.count; i++)
        add_columns(&relaxation, problem->symbols.items[i]);
    for (int i = 0; i < problem->symbols.count; i++) {
        Domain domain = problem->domains[i];
        Dim above_low = dim_sub(problem->symbols.items[i], dim_wide(pool, domain.interval.low));
        if (domain.modulus > 1)
            add_row(&relaxation,
                    intern_comparison(PRED_EQ, dim_mod(above_low, dim_wide(pool, domain.modulus))));
    }
    for (int i = 0; i < problem->preds.count; i++) { /* start with the first one and the linear ones */
        Pred pred = problem->preds.items[i];
        if (i == 0 || (pred->dim && !pred->dim->depth && pred->dim->terms[0].monomial->kind == NODE_SYMBOL))
            add_clause(&relaxation, pred);
    }
    Outcome outcome = explore(&relaxation);
    for (int i = 0; i < problem->symbols.count; i++)
        values[i] = relaxation.solution[i];
    scratch_end(&scratch);
    return outcome;
}
