#include "support/random_graph.h"

#include "ir/build/branch.h"
#include "ir/build/loop.h"
#include "ir/build/shorthands.h"
#include <stdlib.h>

enum { MOST_MOVES = 24, MOST_AXES = 5, MOST_DEPTH = 2, MOST_ELEMENTS = 200000, LARGE_SYMBOL = 20 };

typedef struct Item {
    Value value; /* f32 */
    bool exact;
} Item;

typedef struct Maker {
    Dice *dice;
    Graph *graph;
    Arena *arena;
    VEC(Item) items;
    int depth;  /* of the bodies around `graph` */
    bool exact; /* of the result of the current move, so far */
} Maker;

long test_seed(void)
{
    const char *seed = getenv("DIMC_TEST_SEED");
    return seed ? strtol(seed, NULL, 10) : 0;
}

Dice seeded_dice(int series)
{
    return (Dice){frozen_mix((uint64_t)test_seed(), (uint64_t)series)};
}

int dice_below(Dice *dice, int count)
{
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    return (int)((dice->state >> 33) % (uint64_t)count);
}

double dice_between(Dice *dice, double low, double high)
{
    return low + (high - low) * dice_below(dice, 1 << 20) / (1 << 20);
}

static int below(const Maker *maker, int count)
{
    return dice_below(maker->dice, count);
}

static Dim size(const Maker *maker, int64_t value)
{
    return dim_const(maker->graph, value);
}

/* A body has no inputs, and an input's size cannot depend on data. There a pattern fills the shape instead.
 */
static Value new_input(const Maker *maker, Dims shape)
{
    bool is_pattern = maker->depth > 0;
    for (int i = 0; i < shape.count; i++)
        is_pattern |= graph_depends_on_data(maker->graph, shape.items[i]);
    if (is_pattern) {
        Value count = Iota(maker->graph, dim_product(maker->graph->pool, shape));
        Value pattern = Cast(Rem(count, Like(count, 7)), F32);
        return Reshape(Sub(Mul(pattern, Like(pattern, 0.25)), Like(pattern, 0.75)), shape);
    }
    const char *name = arena_format(maker->arena, "x%d", maker->graph->inputs.count);
    return graph_add_input(maker->graph, name, type_with(F32, shape));
}

/* From 0 to 4: the number of negative elements of an earlier value or of a new input, modulo 5. */
static Dim size_from_data(const Maker *maker)
{
    Item item = maker->items.items[below(maker, maker->items.count)];
    Value x = item.exact && below(maker, 2) ? item.value : new_input(maker, DIMS(size(maker, 6)));
    Value count = Sum(Cast(Less(x, Like(x, 0)), I64), ints_range(maker->graph, 0, rank_of(x)), false);
    return SizeFrom(Rem(count, Like(count, 5)));
}

/* The constant, or now and then a size that is known only during the run. */
static Dim usually(const Maker *maker, int64_t value)
{
    return maker->items.count && below(maker, 5) == 0 ? size_from_data(maker) : size(maker, value);
}

static Dim random_dim(const Maker *maker)
{
    static const int sizes[] = {1, 2, 3, 4, 6, 8, 12, 17, 32, 70};
    static const char *const symbols[] = {"A", "B", "C"};
    if (below(maker, 2))
        return usually(maker, sizes[below(maker, COUNT(sizes))]);
    Dim symbol = dim_symbol(maker->graph->pool, symbols[below(maker, 3)]);
    return below(maker, 4) ? symbol : dim_mul_int(symbol, 2);
}

/* Mostly a constant, where the shape allows it. */
static Value new_operand(const Maker *maker, Dims shape)
{
    Tensor tensor;
    if (below(maker, 3) == 0 || !type_is_static(type_with(F32, shape), &tensor))
        return new_input(maker, shape);
    float *data = tensor.data = NEW_ARRAY(maker->arena, float, tensor_count(&tensor) + 1);
    for (int64_t i = 0; i < tensor_count(&tensor); i++)
        data[i] = (float)dice_between(maker->dice, -1, 1);
    return Constant(maker->graph, &tensor);
}

static Dim *dims_of(const Maker *maker, Value x)
{
    Dim *dims = NEW_ARRAY(maker->arena, Dim, MAX_RANK);
    for (int i = 0; i < rank_of(x); i++)
        dims[i] = x->type.dims[i];
    return dims;
}

static bool broadcasts_to(Value small, Value large)
{
    int lead = rank_of(large) - rank_of(small);
    for (int i = 0; lead >= 0 && i < rank_of(small); i++)
        if (!dim_is(small->type.dims[i], 1) && small->type.dims[i] != large->type.dims[lead + i])
            return false;
    return lead >= 0;
}

/* Something to combine with x: mostly an earlier value, which makes diamonds. */
static Value partner(Maker *maker, Value x, bool must_be_exact)
{
    for (int tries = below(maker, 3) ? 8 : 0; tries > 0; tries--) {
        Item item = maker->items.items[below(maker, maker->items.count)];
        if ((item.exact || !must_be_exact) &&
            (broadcasts_to(item.value, x) || broadcasts_to(x, item.value))) {
            maker->exact &= item.exact;
            return item.value;
        }
    }
    Dim *dims = dims_of(maker, x);
    int odds = below(maker, 4), kept = below(maker, MOST_AXES);
    for (int i = 0; i < rank_of(x); i++) {
        if (odds == 3 ? i != kept : odds && below(maker, 2))
            dims[i] = size(maker, 1);
        else if (below(maker, 12) == 0) /* undecided: 1 for an odd size, and else the size */
            dims[i] = dim_max(dim_mul(dims[i], dim_mod(dim_add_int(dims[i], 1), size(maker, 2))),
                              dim_min(dims[i], size(maker, 1)));
    }
    return new_operand(maker, (Dims){dims, rank_of(x)});
}

static Value unary(Maker *maker, Value x)
{
    int choice = below(maker, maker->exact ? 14 : 10);
    maker->exact &= choice < 3 || choice >= 10;
    switch (choice) {
    case 0: return Neg(x);
    case 1: return Maximum(x, Like(x, 0));
    case 2: return Minimum(Maximum(x, Like(x, -0.5)), Like(x, 0.75));
    case 3: return Tanh(x);
    case 4: return Mul(x, Sigmoid(x));
    case 5: return Erf(x);
    case 6: return Exp(Neg(Abs(x)));
    case 7: return Pow(Add(Pow(x, Like(x, 2)), Like(x, 1)), Like(x, below(maker, 2) ? -0.5 : 0.3));
    case 8: return Log1p(Abs(x));
    case 9: return Sin(Tanh(x));
    case 10: return below(maker, 2) ? Floor(x) : Round(x);
    case 11: return Cast(Abs(Cast(Minimum(Abs(x), Like(x, 99)), below(maker, 2) ? F16 : BF16)), F32);
    case 12:
        return Cast(
            Neg(Transpose(Cast(x, below(maker, 2) ? I32 : F64), ints_range(maker->graph, 0, rank_of(x)))),
            F32);
    default: return Cast(Not(Cast(Floor(x), BOOL)), F32);
    }
}

static Value binary(Maker *maker, Value x)
{
    int choice = below(maker, maker->exact ? 8 : 7);
    Value y = partner(maker, x, choice == 7);
    switch (choice) {
    case 0: return Sub(x, y);
    case 1: return Sub(y, x);
    case 2: return Mul(x, y->known.bytes ? y : Minimum(Abs(y), Like(y, 2)));
    case 3: return Div(x, Add(Abs(y), Like(y, 1)));
    case 4: return Maximum(y, x);
    case 7: {
        Value less = Less(x, y), small = LessEqual(Abs(x), Like(x, 0.5));
        return Where(below(maker, 2) ? And(less, small) : Or(less, small), x, Neg(y));
    }
    default: return Add(x, y);
    }
}

static Ints some_axes(const Maker *maker, Value x)
{
    int64_t *axes = NEW_ARRAY(maker->arena, int64_t, MAX_RANK);
    int count = 0;
    for (int i = 0; i < rank_of(x); i++)
        if (below(maker, 2))
            axes[count++] = i;
    return (Ints){axes, count};
}

static Value reduction(Maker *maker, Value x)
{
    Ints axes = some_axes(maker, x);
    bool keepdim = below(maker, 3);
    int choice = below(maker, 5);
    maker->exact &= choice < 2;
    switch (choice) {
    case 0: return Maximum(Reduce(PRIM_REDUCE_MAX, x, axes, keepdim), Like(x, -9));
    case 1: return Minimum(Reduce(PRIM_REDUCE_MIN, x, axes, keepdim), Like(x, 9));
    case 2:
        return Log1p(Sum(Add(Abs(x), Like(x, 0.125)), axes, keepdim)); /* never a sum of rounding errors */
    case 3: return Reduce(PRIM_PROD, Minimum(Abs(x), Like(x, 1)), axes, keepdim);
    default: return Mean(x, axes, keepdim);
    }
}

static Value normalisation(Maker *maker, Value x)
{
    Ints axes = some_axes(maker, x);
    maker->exact = false;
    if (below(maker, 2)) {
        Value powers = Exp(Sub(x, Reduce(PRIM_REDUCE_MAX, x, axes, true)));
        return Div(powers, Sum(powers, axes, true));
    }
    Value centred = Sub(x, Mean(x, axes, true));
    return Div(centred, Sqrt(Add(Mean(Mul(centred, centred), axes, true), Like(x, 1))));
}

static Value transpose(Maker *maker, Value x)
{
    int64_t perm[MAX_RANK] = {0};
    for (int i = 1; i < rank_of(x); i++) {
        int other = below(maker, i + 1);
        perm[i] = perm[other];
        perm[other] = i;
    }
    return Transpose(x, (Ints){perm, rank_of(x)});
}

/* Merges, splits and regroups neighbouring axes, or goes back to an earlier shape. */
static Value reshape(Maker *maker, Value x)
{
    Value earlier = maker->items.items[below(maker, maker->items.count)].value;
    if (element_count(earlier) == element_count(x) && !type_same(earlier->type, x->type))
        return Reshape(x, shape_of(earlier));
    Dim dims[MAX_RANK];
    int rank = 0;
    for (int i = 0; i < rank_of(x); i++) {
        Dim dim = x->type.dims[i], factor = size(maker, 1 + below(maker, 4));
        if (rank && below(maker, 3) == 0)
            dim = dim_mul(dims[--rank], dim);
        if (dim_is(dim_mod(dim, factor), 0) && rank + rank_of(x) - i < MOST_AXES) {
            bool first = below(maker, 2);
            dims[rank++] = first ? factor : dim_floordiv(dim, factor);
            dim = first ? dim_floordiv(dim, factor) : factor;
        }
        dims[rank++] = dim;
    }
    return Reshape(x, (Dims){dims, rank});
}

static Value pad(Maker *maker, Value x)
{
    Dim low[MAX_RANK], high[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++) {
        int shift = below(maker, 2) ? below(maker, 5) - 2 : 0;
        low[i] = shift ? usually(maker, shift) : size(maker, 0);
        high[i] = size(maker, below(maker, 2) + MAX(-shift, 0));
    }
    return Pad(x, Cast(Number(maker->graph, F32, 1.25), dtype_of(x)), (Dims){low, rank_of(x)},
               (Dims){high, rank_of(x)});
}

/* The indices of a sort with many ties, or the first few, and sometimes the elements that they pick. */
static Value sorting(Maker *maker, Value x)
{
    if (rank_of(x) == 0 || !maker->exact)
        return x;
    int axis = below(maker, rank_of(x));
    Value order = ArgSort(below(maker, 2) ? Round(x) : x, axis, below(maker, 2));
    if (below(maker, 2))
        order = Slice(order, axis, size(maker, 0), usually(maker, below(maker, 5)), 1);
    if (axis == rank_of(x) - 1 && below(maker, 2))
        return GatherNd(x, InsertAxis(order, -1), axis);
    return Mul(Cast(Rem(order, Like(order, 16)), F32), Like(x, 0.125));
}

/* Some places along an axis, picked by x's own elements or by a new input's. */
static Value negative_places(Maker *maker, Value x, int axis)
{
    Value keys;
    if (maker->exact && below(maker, 2)) {
        Value front = MoveAxis(Cast(x, F32), axis, 0);
        keys = Reduce(PRIM_REDUCE_MIN, front, ints_range(maker->graph, 1, rank_of(x)), false);
    } else {
        keys = new_input(maker, DIMS(x->type.dims[axis]));
    }
    return RemoveAxis(NonZero(Less(keys, Like(keys, -0.5))), 0);
}

static Value movement(Maker *maker, Value x)
{
    if (rank_of(x) == 0)
        return Expand(x, DIMS(random_dim(maker)));
    int axis = below(maker, rank_of(x));
    Dim length = x->type.dims[axis];
    switch (below(maker, 8)) {
    case 0: {
        Dim start = usually(maker, below(maker, 3)), end = usually(maker, 1000);
        return Slice(x, axis, start, end, 1 + below(maker, 2));
    }
    case 1: return Flip(x, axis);
    case 2: {
        Value tail = new_operand(maker, dims_replace(maker->graph, shape_of(x), axis, usually(maker, 3)));
        return Concat(VALUES(Maximum(x, Like(x, 0)), x, Cast(tail, dtype_of(x))), axis);
    }
    case 3: return pad(maker, x);
    case 4: {
        Value positions = Iota(maker->graph, dim_mul_int(length, 2));
        return Gather(x,
                      Reshape(Sub(Div(positions, Like(positions, 2)), DimLike(positions, length)),
                              DIMS(size(maker, 2), length)),
                      axis);
    }
    case 5: {
        Value thin = InsertAxis(x, axis);
        return Expand(thin, dims_replace(maker->graph, shape_of(thin), axis, random_dim(maker)));
    }
    case 6: return Gather(x, negative_places(maker, x, axis), axis);
    default: return GatherNd(x, InsertAxis(negative_places(maker, x, 0), -1), 0);
    }
}

/* The same moves on another element type. Every cast is defined for any value. */
static Value retyped(Maker *maker, Value x)
{
    static const DType dtypes[] = {F16, BF16, F64, I8, U16, I32, I64, BOOL};
    static Value (*const moves[])(Maker *, Value) = {transpose, reshape, movement};
    if (!maker->exact)
        return x;
    Value y = Cast(Minimum(Maximum(x, Like(x, -99)), Like(x, 99)), dtypes[below(maker, COUNT(dtypes))]);
    for (int count = 1 + below(maker, 2); count > 0; count--)
        y = moves[below(maker, COUNT(moves))](maker, y);
    return Cast(y, F32);
}

static Value matmul(Maker *maker, Value x)
{
    if (rank_of(x) == 0)
        return x;
    maker->exact = false;
    Dim inner = dim_of(x, -1);
    Value w;
    if (rank_of(x) > 1 && below(maker, 4) == 0)
        w = MoveAxis(Tanh(x), rank_of(x) - 1, rank_of(x) - 2);
    else if (below(maker, 6) == 0)
        w = new_operand(maker, DIMS(inner));
    else if (below(maker, 3) == 0)
        w = Transpose(new_operand(maker, DIMS(random_dim(maker), inner)), INTS(1, 0));
    else
        w = new_operand(maker, DIMS(inner, random_dim(maker)));
    return Mul(MatMul(x, w), Like(x, 0.25));
}

/* On small whole numbers every sum is exact, so the engines must round a narrow float alike. */
static Value narrow(Maker *maker, Value x)
{
    if (rank_of(x) == 0 || !maker->exact)
        return x;
    DType dtype = below(maker, 2) ? F16 : BF16;
    Value whole = Cast(Round(Minimum(Maximum(x, Like(x, -3)), Like(x, 3))), dtype);
    Value w = Cast(Round(new_operand(maker, DIMS(dim_of(x, -1), random_dim(maker)))), dtype);
    Value y = below(maker, 2) ? MatMul(whole, w) : Sub(whole, Sum(whole, INTS(rank_of(x) - 1), true));
    y = Add(Mul(y, Like(y, 0.03)), Like(y, 0.1));
    return Cast(below(maker, 2) ? Concat(VALUES(y, Flip(y, 0)), 0) : y, F32);
}

/* Arithmetic on whole numbers, with zero divisors and shifts of any count among them. */
static Value whole_numbers(Maker *maker, Value x)
{
    static const DType dtypes[] = {I32, I64, I32, I64, U32, U64, F64, U8};
    static const Primitive ops[] = {PRIM_ADD,   PRIM_SUB,  PRIM_MUL,        PRIM_MAXIMUM,    PRIM_MINIMUM,
                                    PRIM_EQUAL, PRIM_LESS, PRIM_LESS_EQUAL, PRIM_DIV,        PRIM_REM,
                                    PRIM_POW,   PRIM_XOR,  PRIM_SHIFT_LEFT, PRIM_SHIFT_RIGHT};
    if (!maker->exact)
        return x;
    DType dtype = dtypes[below(maker, COUNT(dtypes))];
    Value a = Cast(Round(Mul(x, Like(x, 4))), dtype), y;
    if (rank_of(x) > 0 && below(maker, 2)) {
        Dims shape = DIMS(dim_of(x, -1), random_dim(maker));
        if (rank_of(x) > 2 && below(maker, 2))
            shape = dims_join(maker->graph, DIMS(below(maker, 2) ? dim_of(x, -3) : size(maker, 1)), shape);
        y = MatMul(a, Cast(Round(Mul(new_operand(maker, shape), Like(x, 4))), dtype));
    } else {
        Value b = Cast(Mul(partner(maker, x, true), Like(x, 4)), dtype);
        y = Pointwise(ops[below(maker, dtype == F64 ? 8 : COUNT(ops))], VALUES(a, b));
    }
    y = Cast(y, I64);
    return Mul(Cast(Rem(y, Like(y, 17)), F32), Like(x, 0.125));
}

static Value spatial(Maker *maker, Value x)
{
    int count = rank_of(x) - 2;
    if (count < 1)
        return matmul(maker, x);
    int64_t window[MAX_RANK], strides[MAX_RANK], channels = 0;
    Dim pads[MAX_RANK], *shape = dims_of(maker, x);
    for (int i = 0; i < count; i++) {
        window[i] = 1 + below(maker, 3);
        strides[i] = 1 + below(maker, 2);
        pads[i] = dim_add_int(usually(maker, 0), (window[i] + 1) / 2);
        shape[2 + i] = size(maker, window[i]);
    }
    Attr attrs[] = {A_INTS("strides", ((Ints){strides, count})), A_DIMS("low", ((Dims){pads, count})),
                    A_DIMS("high", ((Dims){pads, count})), A_INTS("window", ((Ints){window, count}))};
    if (below(maker, 4) == 0)
        return Maximum(Op("window_max", VALUES(x), (Attrs){attrs, 4}), Like(x, -9));
    maker->exact = false;
    if (below(maker, 4) == 0)
        return Op("window_sum", VALUES(x), (Attrs){attrs, 4});
    int64_t groups = 1;
    if (dim_as_int(shape[1], &channels) && channels > 0 && below(maker, 2))
        groups = channels % 2 == 0 && below(maker, 2) ? channels / (channels % 4 ? 2 : 4) : channels;
    attrs[3] = (Attr)A_INT("groups", groups);
    shape[0] = size(maker, groups == 1 ? 1 + below(maker, 20) : below(maker, 4) ? channels : 3 * groups);
    shape[1] = dim_floordiv_int(shape[1], groups);
    Value y = Op("conv", VALUES(x, new_operand(maker, (Dims){shape, rank_of(x)})), (Attrs){attrs, 4});
    Value bias = Along(new_operand(maker, DIMS(shape[0])), rank_of(x), 1);
    return Mul(Sub(y, bias), Mul(bias, Like(x, 0.25)));
}

static Dim large_size(void *maker, Dim symbol)
{
    (void)symbol;
    return size(maker, LARGE_SYMBOL);
}

static bool is_modest(Maker *maker, Value x)
{
    double elements = 1;
    for (int i = 0; i < rank_of(x); i++) {
        int64_t length = 0;
        dim_as_int(dim_substitute(x->type.dims[i], large_size, maker), &length);
        elements *= (double)MAX(length, 1);
    }
    return rank_of(x) <= MOST_AXES && elements <= MOST_ELEMENTS;
}

static void make_move(Maker *maker);

/* A branch or a loop in the making. */
typedef struct Nesting {
    Maker *outer;
    Item x;
    Dice start; /* a loop's body is built several times, and must be the same each time */
    bool grows, is_conditional;
} Nesting;

/* A few moves in a body. Gives the last of their results that has the rank of the first item. */
static Item inner_moves(const Nesting *nesting, Graph *body, Item first, Item other)
{
    Maker maker = *nesting->outer;
    maker.graph = body;
    maker.depth++;
    maker.items.items = NULL;
    maker.items.count = maker.items.capacity = 0;
    PUSH(maker.arena, &maker.items, (Item){capture(body, other.value), other.exact});
    PUSH(maker.arena, &maker.items, (Item){capture(body, first.value), first.exact});
    for (int moves = below(&maker, 4); moves > 0; moves--)
        make_move(&maker);
    int last = maker.items.count - 1;
    while (rank_of(maker.items.items[last].value) != rank_of(first.value))
        last--;
    return maker.items.items[last];
}

static Values random_branch(void *user, Graph *branch, bool condition)
{
    (void)condition;
    Nesting *nesting = user;
    Item y = inner_moves(nesting, branch, nesting->x, nesting->outer->items.items[0]);
    nesting->outer->exact &= y.exact;
    return branch_results(branch, VALUES(y.value));
}

/* Sizes decide it, or data do. */
static Value branch(Maker *maker, Value x)
{
    if (maker->depth == MOST_DEPTH)
        return x;
    Value number = below(maker, 2) ? Cast(DimScalar(maker->graph, random_dim(maker)), F32)
                                   : Mul(new_input(maker, (Dims){0}), Like(x, 8));
    Nesting nesting = {maker, .x = {x, maker->exact}};
    return If(Less(number, Like(number, 4)), random_branch, &nesting).items[0];
}

/* The carried value either gains a row, or keeps its shape while something is stacked. */
static Trip random_trip(void *user, Graph *body, Dim number, Values carried)
{
    Nesting *nesting = user;
    *nesting->outer->dice = nesting->start;
    Value x = carried.items[0], trip = Cast(DimScalar(body, number), F32);
    Value goes_on = nesting->is_conditional ? Less(trip, Like(trip, 1.5)) : NULL;
    if (nesting->grows) {
        Value row = Add(Mean(x, INTS(0), true), trip);
        return trip_results(body, goes_on, VALUES(Concat(VALUES(x, row), 0)), VALUES(row));
    }
    Value y = inner_moves(nesting, body, (Item){x, false}, nesting->x).value;
    Value next = Tanh(Sub(type_same(y->type, x->type) ? y : x, Mul(trip, Like(trip, 0.25))));
    return trip_results(body, goes_on, VALUES(next), VALUES(y));
}

static Value loop(Maker *maker, Value x)
{
    if (maker->depth == MOST_DEPTH || rank_of(x) == 0 || rank_of(x) == MOST_AXES)
        return x;
    Nesting nesting = {maker, {x, maker->exact}, .grows = below(maker, 3) == 0};
    nesting.is_conditional = below(maker, 2);
    LoopRule rule = {random_trip, &nesting, .trips = dim_mod(random_dim(maker), size(maker, 5))};
    rule.initial = (Values){&x, 1};
    rule.condition = nesting.is_conditional ? Less(new_input(maker, (Dims){0}), Like(x, 1)) : NULL;
    int result = below(maker, 2);
    nesting.start = *maker->dice;
    maker->exact = false;
    return build_loop(maker->graph, &rule).items[result];
}

static void make_move(Maker *maker)
{
    static Value (*const moves[])(Maker *, Value) = {
        unary,    unary,   binary, binary, binary,  reduction, normalisation, transpose, reshape, reshape,
        movement, sorting, narrow, matmul, spatial, retyped,   whole_numbers, branch,    loop};
    int count = maker->items.count;
    Item x = maker->items.items[below(maker, 4) ? count - 1 : below(maker, count)];
    maker->exact = x.exact;
    Value y = moves[below(maker, COUNT(moves))](maker, x.value);
    if (is_modest(maker, y))
        PUSH(maker->arena, &maker->items, (Item){y, maker->exact});
}

Graph *random_graph(Context *context, Dice *dice)
{
    Graph *graph = graph_begin(context, "main", NULL);
    Maker maker = {.dice = dice, .graph = graph, .arena = &graph->arena};
    DimPool *pool = context->pool;
    new_input(&maker,
              DIMS(dim_symbol(pool, "A"), dim_symbol(pool, "B"), dim_symbol(pool, "C"), size(&maker, 0)));
    while (!maker.items.count) {
        Dim dims[MOST_AXES];
        int rank = 1 + below(&maker, 4);
        for (int i = 0; i < rank; i++)
            dims[i] = random_dim(&maker);
        Value x = Full(graph, F32, (Dims){dims, rank}, 0);
        if (is_modest(&maker, x))
            PUSH(maker.arena, &maker.items, (Item){new_input(&maker, shape_of(x)), true});
    }
    for (int moves = 1 + below(&maker, MOST_MOVES); moves > 0; moves--)
        make_move(&maker);
    for (int i = 0; i < maker.items.count; i++)
        if (i == maker.items.count - 1 || below(&maker, 6) == 0)
            graph_add_output(graph, arena_format(maker.arena, "y%d", i), maker.items.items[i].value);
    return graph_keep(graph);
}
