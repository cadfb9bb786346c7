/* The shape engine against brute force. A random formula is built twice: as a dim or a predicate, and as a
 * table of its values on a grid of sizes, in plain integer arithmetic. */
#include "support/random_graph.h"
#include "support/workbench.h"
#include "symshape/expr/evaluator.h"
#include "symshape/expr/node.h"
#include "symshape/solved/solve.h"

enum { SYMBOLS = 3, SIDE = 12, POINTS = SIDE * SIDE * SIDE, SERIES = 3 };

static const int64_t grid[SIDE] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 33};
static const char *const names[SYMBOLS] = {"a", "b", "c"};

static Dice dice;
static int symbols_in_use;
/* The later series of each test have conditionals. */
static bool with_conditionals;

typedef struct Formula {
    Dim dim;
    Pred pred;
    int64_t *values;
} Formula;

/* Check's own assertions write to a pipe even when they pass. */
#define EXPECT(condition, ...)                                                                               \
    if (!(condition))                                                                                        \
    ck_abort_msg(__VA_ARGS__)

static int pick(int low, int high)
{
    return low + dice_below(&dice, high - low + 1);
}

static int64_t coordinate(int point, int symbol)
{
    for (; symbol > 0; symbol--)
        point /= SIDE;
    return grid[point % SIDE];
}

static Dim symbol_at(int index)
{
    return dim_symbol(bench.context->pool, names[index]);
}

static Formula leaf(int symbol, int constant)
{
    Formula formula = {symbol < 0 ? dim_int(bench.context->pool, constant) : symbol_at(symbol), NULL,
                       NEW_ARRAY(bench.arena, int64_t, POINTS)};
    for (int i = 0; i < POINTS; i++)
        formula.values[i] = symbol < 0 ? constant : coordinate(i, symbol);
    return formula;
}

static int64_t floor_quotient(int64_t a, int64_t b)
{
    return b == 0 ? 0 : (a / b) - (a % b != 0 && (a < 0) != (b < 0));
}

typedef enum Operation { ADD, SUB, MUL, DIV, MOD, LEAST, MOST, BROADCAST, EQ, NE, LE, LT, AND, OR } Operation;

static int64_t apply(Operation operation, int64_t a, int64_t b)
{
    switch (operation) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return floor_quotient(a, b);
    case MOD: return a - (b * floor_quotient(a, b));
    case LEAST: return MIN(a, b);
    case MOST: return MAX(a, b);
    case BROADCAST: return a == 1 ? b : a;
    case EQ: return a == b;
    case NE: return a != b;
    case LE: return a <= b;
    case LT: return a < b;
    case AND: return a && b;
    default: return a || b;
    }
}

static Formula combine(Operation operation, Formula a, Formula b)
{
    static Dim (*const on_dims[])(Dim, Dim) = {dim_add, dim_sub, dim_mul, dim_floordiv,
                                               dim_mod, dim_min, dim_max, dim_broadcast};
    static Pred (*const comparisons[])(Dim, Dim) = {pred_eq, pred_ne, pred_le, pred_lt};
    Formula result = {NULL, NULL, NEW_ARRAY(bench.arena, int64_t, POINTS)};
    if ((operation == DIV || operation == MOD) && dim_is(b.dim, 0))
        return a;
    if (operation >= AND)
        result.pred = operation == AND ? pred_and(a.pred, b.pred) : pred_or(a.pred, b.pred);
    else if (operation >= EQ)
        result.pred = comparisons[operation - EQ](a.dim, b.dim);
    else
        result.dim = on_dims[operation](a.dim, b.dim);
    for (int i = 0; i < POINTS; i++)
        result.values[i] = apply(operation, a.values[i], b.values[i]);
    return result;
}

static Formula random_symbol(void)
{
    return leaf(pick(0, symbols_in_use - 1), 0);
}

/* k*a + b, with either sign: what strides and paddings make, and what the rules for divisions look for. */
static Formula random_line(void)
{
    Formula scaled = combine(MUL, random_symbol(), leaf(-1, pick(-4, 6)));
    return combine(ADD, scaled, pick(0, 1) ? random_symbol() : leaf(-1, pick(-8, 8)));
}

static Formula random_dim(int depth);
static Formula random_pred(int depth);

/* Half of the conditions come from a short list, so that conditionals often share one, or contradict. */
static Formula random_conditional(int depth)
{
    Formula condition =
        pick(0, 1) ? random_pred(pick(0, depth)) : combine(LE, leaf(0, 0), leaf(-1, pick(3, 4)));
    Formula a = random_dim(pick(0, depth));
    Formula b = random_dim(pick(0, depth));
    Formula result = {dim_select(condition.pred, a.dim, b.dim), NULL,
                      NEW_ARRAY(bench.arena, int64_t, POINTS)};
    for (int i = 0; i < POINTS; i++)
        result.values[i] = condition.values[i] ? a.values[i] : b.values[i];
    return result;
}

static void begin_series(int index)
{
    dice = seeded_dice(index);
    with_conditionals = index >= SERIES;
}

static Formula random_dim(int depth)
{
    if (with_conditionals && depth > 0 && pick(0, 2) == 0)
        return random_conditional(depth - 1);
    if (depth == 0 && pick(0, 4) == 0)
        return random_line();
    if (depth == 0)
        return pick(0, 3) ? random_symbol() : leaf(-1, pick(0, 9));
    Operation operation = (Operation)pick(ADD, BROADCAST);
    Formula a = random_dim(depth - 1);
    bool by_constant = operation >= MUL && operation <= MOD && pick(0, 2);
    Formula b =
        by_constant ? leaf(-1, pick(0, 5) ? pick(2, 8) : -pick(1, 4)) : random_dim(pick(0, depth - 1));
    return combine(operation, a, b);
}

static Formula random_pred(int depth)
{
    int form = pick(0, 9);
    if (form < 2 && depth > 0) {
        Formula a = random_pred(depth - 1);
        return combine(pick(0, 2) ? OR : AND, a, random_pred(depth - 1));
    }
    Formula a = random_dim(pick(0, depth));
    if (form == 2) {
        if (pick(0, 2) == 0)
            a = combine(MUL, a, random_line());
        Formula remainder = combine(MOD, a, pick(0, 3) ? leaf(-1, pick(2, 4)) : random_dim(0));
        return combine(EQ, remainder, leaf(-1, pick(0, 3) == 0));
    }
    Formula b = random_dim(pick(0, 1));
    Operation operation = (Operation)pick(EQ, LT);
    return pick(0, 1) ? combine(operation, a, b) : combine(operation, b, a);
}

/* The values that the evaluator gives on the grid. */
static int64_t *tabulate(Dim dim, Pred pred)
{
    Evaluator *evaluator = evaluator_new(bench.arena);
    for (int i = 0; i < SYMBOLS; i++)
        EXPECT(evaluator_add_dim(evaluator, symbol_at(i)) == i, "slots are handed out in order");
    int slot = dim ? evaluator_add_dim(evaluator, dim) : evaluator_add_pred(evaluator, pred);
    int64_t *slots = NEW_ARRAY(bench.arena, int64_t, evaluator_slot_count(evaluator));
    int64_t *values = NEW_ARRAY(bench.arena, int64_t, POINTS);
    for (int point = 0; point < POINTS; point++) {
        for (int i = 0; i < SYMBOLS; i++)
            slots[i] = coordinate(point, i);
        EXPECT(evaluator_run(evaluator, 0, evaluator_position(evaluator), slots), "an overflow");
        values[point] = slots[slot];
    }
    return values;
}

static const char *spelling(Formula formula)
{
    return formula.dim ? dim_string(bench.arena, formula.dim) : pred_string(bench.arena, formula.pred);
}

/* Facts, and the points of the grid that meet them. */
typedef struct World {
    Facts *facts;
    Formula all;
    Pred next;
} World;

static void expect_same(const World *world, Formula wanted, Formula got)
{
    const int64_t *values = tabulate(got.dim, got.pred);
    for (int i = 0; i < POINTS; i++)
        EXPECT((world && !world->all.values[i]) || values[i] == wanted.values[i],
               "%s against %s at a=%ld b=%ld c=%ld, given %s", spelling(wanted), spelling(got),
               coordinate(i, 0), coordinate(i, 1), coordinate(i, 2),
               world ? spelling(world->all) : "nothing");
}

static void add_next(void *argument)
{
    World *world = argument;
    facts_add(world->facts, world->next, FACT_DECLARED, NULL);
    facts_check_consistent(world->facts);
}

static bool is_ever(const World *world, Formula formula, bool value)
{
    for (int i = 0; i < POINTS; i++)
        if (world->all.values[i] && formula.values[i] == value)
            return true;
    return false;
}

/* One in three leaves a symbol few values, so that intervals decide parts of a question. */
static Formula random_fact(void)
{
    if (pick(0, 2))
        return random_pred(pick(0, 2));
    Operation operation = pick(0, 1) ? EQ : LE;
    Formula symbol = random_symbol();
    return combine(operation, symbol, leaf(-1, pick(0, 4)));
}

/* Returns false, with nothing to release, if the facts turn out to contradict each other. */
static bool random_world(World *world, int fact_count)
{
    arena_clear(bench.arena);
    symbols_in_use = pick(1, SYMBOLS);
    *world = (World){facts_new(bench.context->pool), combine(EQ, leaf(-1, 0), leaf(-1, 0)), NULL};
    for (int i = 0; i < SYMBOLS; i++)
        facts_declare(world->facts, names[i], false);
    for (int i = 0; i < fact_count; i++) {
        Formula fact = random_fact();
        world->next = fact.pred;
        if (!protect(bench.env, add_next, world)) {
            EXPECT(!is_ever(world, fact, true), "%s is refused, given %s", spelling(fact),
                   spelling(world->all));
            facts_release(world->facts);
            return false;
        }
        world->all = combine(AND, world->all, fact);
    }
    return true;
}

static Dim size_of(void *user, Dim symbol)
{
    const SymbolSizes *sizes = user;
    for (int i = 0; i < sizes->count; i++)
        if (sizes->items[i].symbol == symbol)
            return dim_like(symbol, sizes->items[i].value);
    return NULL;
}

static bool holds_at(Pred pred, SymbolSizes sizes)
{
    return pred_substitute(pred, size_of, &sizes) == pred_bool(bench.context->pool, true);
}

BENCH_TEST(normal_forms_keep_values_and_read_back)
{
    begin_series(index);
    for (int round = 0; round < 250; round++) {
        arena_clear(bench.arena);
        symbols_in_use = pick(1, SYMBOLS);
        Formula formula = round % 2 ? random_dim(pick(1, 3)) : random_pred(pick(1, 3));
        expect_same(NULL, formula, formula);
        Snippet snippet = {.label = "test", .text = spelling(formula)};
        Formula read = {0};
        if (formula.dim)
            read.dim = text_parse_dim(bench.context, snippet);
        else
            read.pred = text_parse_pred(bench.context, snippet);
        expect_same(NULL, formula, read);
        EXPECT(read.dim == formula.dim && read.pred == formula.pred, "%s reads back as %s", snippet.text,
               spelling(read));
    }
}

/* Evaluates as a host does, through the binary operations alone. With `guarded`, no divisor may be 0. */
static int64_t value_by_splitting(Dim dim, int point, bool guarded)
{
    static const Operation operations[] = {
        [DIM_ADD] = ADD, [DIM_SUB] = SUB,   [DIM_MUL] = MUL,  [DIM_FLOORDIV] = DIV,
        [DIM_MOD] = MOD, [DIM_MIN] = LEAST, [DIM_MAX] = MOST, [DIM_BROADCAST] = BROADCAST};
    Dim left, right;
    int64_t value;
    DimOp op = dim_split(dim, &left, &right);
    if (op == DIM_SYMBOL)
        return coordinate(point, *dim_symbol_name(dim) - 'a');
    if (dim_as_int(dim, &value))
        return value;
    value = value_by_splitting(right, point, guarded);
    EXPECT(!guarded || op != DIM_FLOORDIV || value != 0, "%s divides by 0", dim_string(bench.arena, dim));
    return apply(operations[op], value_by_splitting(left, point, guarded), value);
}

BENCH_TEST(conditionals_split_into_arithmetic_that_never_divides_by_zero)
{
    begin_series(index);
    for (int round = 0; round < 200; round++) {
        arena_clear(bench.arena);
        symbols_in_use = pick(1, SYMBOLS);
        Formula formula = random_conditional(pick(0, 2));
        for (int sample = 0; sample < 8; sample++) {
            int point = sample ? pick(0, POINTS - 1) : 0;
            EXPECT(value_by_splitting(formula.dim, point, formula.dim->condition != NULL) ==
                       formula.values[point],
                   "%s at point %d", spelling(formula), point);
        }
    }
}

BENCH_TEST(an_upper_bound_is_equivalent_to_its_predicate)
{
    begin_series(index);
    int found = 0;
    for (int round = 0; round < 400; round++) {
        arena_clear(bench.arena);
        symbols_in_use = SYMBOLS;
        Formula formula = random_pred(pick(0, 2));
        Dim most;
        if (!pred_bounds_above(formula.pred, symbol_at(0), &most))
            continue;
        found++;
        EXPECT(symbols_find(most->symbols, symbol_at(0)) < 0, "the bound of %s", spelling(formula));
        expect_same(NULL, formula, (Formula){.pred = pred_le(symbol_at(0), most)});
    }
    ck_assert_int_gt(found, 20);
}

static void check_claim(World *world, Formula claim)
{
    Truth truth = facts_decide(world->facts, claim.pred);
    EXPECT(truth == TRUTH_UNKNOWN || !is_ever(world, claim, truth == TRUTH_FALSE),
           "%s is decided wrongly, given %s", spelling(claim), spelling(world->all));
    SymbolSizes sizes;
    truth = facts_check_claim(world->facts, bench.arena, claim.pred, &sizes);
    EXPECT(truth != TRUTH_TRUE || !is_ever(world, claim, false), "%s is proved, given %s", spelling(claim),
           spelling(world->all));
    EXPECT(truth != TRUTH_FALSE || holds_at(pred_and(world->all.pred, pred_not(claim.pred)), sizes),
           "no counter-example to %s, given %s", spelling(claim), spelling(world->all));
}

BENCH_TEST(answers_and_simplifications_hold_wherever_the_facts_do)
{
    begin_series(index);
    for (int round = 0; round < 60; round++) {
        World world;
        if (!random_world(&world, pick(0, 4)))
            continue;
        for (int question = 0; question < 4; question++) {
            check_claim(&world, random_pred(pick(0, 3)));
            Formula formula = random_dim(pick(1, 3));
            expect_same(&world, formula, (Formula){.dim = facts_simplify(world.facts, formula.dim)});
            formula = random_pred(pick(1, 2));
            expect_same(&world, formula, (Formula){.pred = facts_simplify_pred(world.facts, formula.pred)});
        }
        facts_release(world.facts);
    }
}

static void check_sizes_at(const World *world, int point)
{
    SymbolSize items[SYMBOLS];
    for (int i = 0; i < SYMBOLS; i++)
        items[i] = (SymbolSize){symbol_at(i), coordinate(point, i)};
    SymbolSizes sizes = {items, SYMBOLS};
    EXPECT((facts_first_broken(world->facts, bench.arena, sizes) == NULL) == world->all.values[point],
           "the broken fact of %s", spelling(world->all));
    if (!world->all.values[point])
        return;
    Neighbours nearest = facts_nearest(world->facts, bench.arena, sizes, items[0].symbol);
    int64_t start = items[0].value;
    for (items[0].value = MAX(nearest.below, 0); items[0].value < start; items[0].value++)
        EXPECT(holds_at(world->all.pred, sizes) == (items[0].value == nearest.below), "below %ld in %s",
               start, spelling(world->all));
    items[0].value = nearest.above;
    EXPECT(nearest.above < 0 || (nearest.above > start && holds_at(world->all.pred, sizes)),
           "above %ld in %s", start, spelling(world->all));
}

BENCH_TEST(the_record_and_the_solved_form_accept_the_same_sizes)
{
    begin_series(index);
    for (int round = 0; round < 60; round++) {
        World world;
        if (!random_world(&world, pick(1, 5)))
            continue;
        Formula recorded = {.pred = pred_bool(bench.context->pool, true)};
        Formula solved = recorded;
        for (int i = 0; i < facts_count(world.facts); i++)
            recorded.pred = pred_and(recorded.pred, facts_get(world.facts, i)->pred);
        Preds accepts = facts_accepts(world.facts, bench.arena);
        for (int i = 0; i < accepts.count; i++)
            solved.pred = pred_and(solved.pred, accepts.items[i]);
        expect_same(NULL, world.all, recorded);
        expect_same(NULL, world.all, solved);
        SymbolSizes example;
        bool found = facts_example(world.facts, bench.arena, (SymbolSizes){0}, &example);
        EXPECT(!found || holds_at(world.all.pred, example), "the example for %s", spelling(world.all));
        check_sizes_at(&world, pick(0, POINTS - 1));
        facts_release(world.facts);
    }
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, conditionals_split_into_arithmetic_that_never_divides_by_zero, SERIES,
                        SERIES + 1);
    tcase_add_loop_test(tests, an_upper_bound_is_equivalent_to_its_predicate, 0, 1);
    tcase_add_loop_test(tests, normal_forms_keep_values_and_read_back, 0, 2 * SERIES);
    tcase_add_loop_test(tests, answers_and_simplifications_hold_wherever_the_facts_do, 0, 2 * SERIES);
    tcase_add_loop_test(tests, the_record_and_the_solved_form_accept_the_same_sizes, 0, 2 * SERIES);
}
