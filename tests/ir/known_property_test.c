/* What the builder knows of values, against plain integer arithmetic. A random formula over the sizes N and M
 * and the positions in an [N, M] grid is built twice: as a graph, and as a table for each small size. */
#include "ir/build/shorthands.h"
#include "ir/known/index_range.h"
#include "support/random_graph.h"
#include "support/workbench.h"

enum { SIDE = 5, CELLS = SIDE * SIDE };

typedef struct Formula {
    Value value;              /* a scalar, or of rank 2 */
    int64_t at[CELLS][CELLS]; /* by size, then by position: each is row * SIDE + column, and N = row + 1 */
} Formula;

static Dice dice;
static Graph *graph;
static Dim sizes[2];

static int pick(int low, int high)
{
    return low + dice_below(&dice, high - low + 1);
}

static int coordinate(int cell, int axis)
{
    return axis ? cell % SIDE : cell / SIDE;
}

static Formula *random_leaf(bool with_positions)
{
    enum { NUMBER, SIZE, POSITION, FLIPPED } kind = pick(NUMBER, with_positions ? FLIPPED : SIZE);
    int axis = pick(0, 1), number = pick(-4, 7);
    Formula *leaf = NEW(bench.arena, Formula);
    if (kind <= SIZE)
        leaf->value = DimScalar(graph, kind == SIZE ? sizes[axis] : dim_const(graph, number));
    else
        leaf->value = Along(Iota(graph, sizes[axis]), 2, axis);
    if (kind == FLIPPED)
        leaf->value = Flip(leaf->value, axis);
    for (int size = 0; size < CELLS; size++)
        for (int cell = 0; cell < CELLS; cell++) {
            int length = coordinate(size, axis) + 1, position = coordinate(cell, axis);
            leaf->at[size][cell] = (int[]){number, length, position, length - 1 - position}[kind];
        }
    return leaf;
}

static int64_t apply(Primitive primitive, int64_t a, int64_t b)
{
    switch (primitive) {
    case PRIM_ADD: return a + b;
    case PRIM_SUB: return a - b;
    case PRIM_MUL: return a * b;
    case PRIM_DIV: return b ? a / b : 0;
    case PRIM_REM: return b ? a % b : a;
    case PRIM_MAXIMUM: return MAX(a, b);
    case PRIM_MINIMUM: return MIN(a, b);
    case PRIM_AND: return a & b;
    case PRIM_EQUAL: return a == b;
    case PRIM_LESS: return a < b;
    default: return a <= b;
    }
}

static Formula *random_formula(int depth, bool with_positions)
{
    static const Primitive primitives[] = {PRIM_ADD, PRIM_ADD,   PRIM_SUB,  PRIM_SUB,       PRIM_MUL,
                                           PRIM_MUL, PRIM_DIV,   PRIM_REM,  PRIM_MAXIMUM,   PRIM_MINIMUM,
                                           PRIM_AND, PRIM_EQUAL, PRIM_LESS, PRIM_LESS_EQUAL};
    if (depth == 0)
        return random_leaf(with_positions);
    Primitive primitive = primitives[pick(0, COUNT(primitives) - 1)];
    Formula *a = random_formula(depth - 1, with_positions);
    const Formula *b = random_formula(pick(0, depth - 1), with_positions && pick(0, 1));
    a->value = Cast(Pointwise(primitive, VALUES(a->value, b->value)), I64);
    for (int size = 0; size < CELLS; size++)
        for (int cell = 0; cell < CELLS; cell++)
            a->at[size][cell] = apply(primitive, a->at[size][cell], b->at[size][cell]);
    return a;
}

static Dim size_of(void *size, Dim symbol)
{
    return dim_like(symbol, coordinate(*(int *)size, symbol == sizes[1]) + 1);
}

/* A division of sizes requires a divisor other than 0. */
static bool accepts(int size)
{
    for (int i = 0; i < facts_count(graph->facts); i++)
        if (pred_substitute(facts_get(graph->facts, i)->pred, size_of, &size) != pred_bool(graph->pool, true))
            return false;
    return true;
}

static void check_range(const Formula *formula, const IndexRange *range, int size)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int cell = 0; cell < CELLS; cell++)
        if (coordinate(cell, 0) <= coordinate(size, 0) && coordinate(cell, 1) <= coordinate(size, 1)) {
            least = MIN(least, formula->at[size][cell]);
            most = MAX(most, formula->at[size][cell]);
        }
    if (!dim_is(dim_substitute(range->low, size_of, &size), least) ||
        !dim_is(dim_substitute(range->high, size_of, &size), most))
        ck_abort_msg("from %s to %s at size %d in\n%s", dim_string(bench.arena, range->low),
                     dim_string(bench.arena, range->high), size, bench_print(graph));
}

/* The range of a scalar is its known element. */
BENCH_TEST(known_elements_and_ranges_are_exact)
{
    enum { ROUNDS = 300 };
    dice = seeded_dice(index);
    sizes[0] = dim_symbol(bench.context->pool, "N");
    sizes[1] = dim_symbol(bench.context->pool, "M");
    int known = 0;
    for (int round = 0; round < ROUNDS; round++) {
        arena_clear(bench.arena);
        graph = graph_begin(bench.context, "main", NULL);
        graph_add_input(graph, "x", type_with(F32, (Dims){sizes, 2}));
        const Formula *formula = random_formula(pick(1, 3), round % 2);
        graph_add_output(graph, "y", formula->value);
        const IndexRange *range = index_range_of(formula->value);
        for (int size = 0; size < CELLS && range; size++)
            if (accepts(size))
                check_range(formula, range, size);
        known += range != NULL;
        graph_free(graph);
    }
    ck_assert_int_gt(known, ROUNDS / 3);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, known_elements_and_ranges_are_exact, 0, 3);
}
