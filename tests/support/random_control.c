#include "support/random_control.h"

#include "ir/build/branch.h"
#include "ir/build/loop.h"
#include "support/random_movement.h"

enum { MOST_DEPTH = 2 };

/* What a trip does to the first carried value. */
typedef enum Change { KEEPS_SHAPE, GAINS_A_ROW, LOSES_ROWS } Change;

/* A branch or a loop in the making. */
typedef struct Nesting {
    Maker *outer;
    Item x;
    Value typed; /* an exact value of any element type, which goes through the node beside x */
    Dice start;  /* a loop's body is built several times, and must be the same each time */
    Change change;
    bool is_conditional, joins;
} Nesting;

static Maker inner_maker(const Nesting *nesting, Graph *body)
{
    Maker maker = *nesting->outer;
    maker.graph = body;
    maker.depth++;
    maker.items.items = NULL;
    maker.items.count = maker.items.capacity = 0;
    maker.exact = false;
    return maker;
}

/* A few moves in a body. Gives the last of their results that has the rank of the first item. */
static Item inner_moves(const Nesting *nesting, Graph *body, Item first, Item other)
{
    Maker maker = inner_maker(nesting, body);
    PUSH(maker.arena, &maker.items, (Item){capture(body, other.value), other.exact});
    PUSH(maker.arena, &maker.items, (Item){capture(body, first.value), first.exact});
    for (int moves = below(&maker, 4); moves > 0; moves--)
        make_move(&maker);
    int last = maker.items.count - 1;
    while (rank_of(maker.items.items[last].value) != rank_of(first.value))
        last--;
    return maker.items.items[last];
}

static Value random_typed(const Maker *maker)
{
    Value x = random_input(maker, DIMS(random_dim(maker)));
    return Cast(Add(x, x), random_dtype(maker, DTYPE_COUNT));
}

static Values random_branch(void *user, Graph *branch, bool condition)
{
    Nesting *nesting = user;
    Item y = inner_moves(nesting, branch, nesting->x, nesting->outer->items.items[0]);
    nesting->outer->exact &= y.exact;
    Value typed = capture(branch, nesting->typed);
    return branch_results(branch, VALUES(y.value, condition ? Flip(typed, 0) : typed));
}

/* Sizes decide it, or data do. */
Value move_branch(Maker *maker, Value x)
{
    if (maker->depth == MOST_DEPTH)
        return x;
    Value number = below(maker, 2) ? Cast(DimScalar(maker->graph, random_dim(maker)), F32)
                                   : Mul(random_input(maker, (Dims){0}), Like(x, 8));
    Nesting nesting = {maker, {x, maker->exact}, .typed = random_typed(maker)};
    Values results = If(Less(number, Like(number, 4)), random_branch, &nesting);
    Value y = results.items[0];
    keep_item(maker, (Item){small_floats(results.items[1]), true});
    return y;
}

/* The next first carried value, and one to stack or join. */
static Values changed(const Nesting *nesting, Graph *body, Value x, Value trip)
{
    Value *results = NEW_ARRAY(nesting->outer->arena, Value, 2);
    if (nesting->change == GAINS_A_ROW) {
        results[1] = Add(Mean(x, INTS(0), true), trip);
        results[0] = Concat(VALUES(x, results[1]), 0);
    } else if (nesting->change == LOSES_ROWS) {
        Maker maker = inner_maker(nesting, body);
        results[0] = Gather(Neg(x), random_places(&maker, x, 0), 0);
        results[1] = nesting->joins ? x : Mean(x, INTS(0), true);
    } else {
        Value y = results[1] = inner_moves(nesting, body, (Item){x, false}, nesting->x).value;
        results[0] = Tanh(Sub(type_same(y->type, x->type) ? y : x, Mul(trip, Like(trip, 0.25))));
    }
    return (Values){results, 2};
}

/* The second carried value is rotated. The condition reads the trip's number, and that value. */
static Trip random_trip(void *user, Graph *body, Dim number, Values carried)
{
    Nesting *nesting = user;
    *nesting->outer->dice = nesting->start;
    Value typed = carried.items[1], trip = Cast(DimScalar(body, number), F32);
    Dim zero = dim_const(body, 0), one = dim_const(body, 1);
    Value head = Slice(typed, 0, zero, one, 1), tail = Slice(typed, 0, one, dim_of(typed, 0), 1);
    Value goes_on = Less(Add(trip, Sum(small_floats(head), INTS(0), false)), Like(trip, 2));
    Values next = changed(nesting, body, carried.items[0], trip);
    Trip results = trip_results(body, nesting->is_conditional ? goes_on : NULL,
                                VALUES(next.items[0], Concat(VALUES(tail, head), 0)), VALUES(next.items[1]));
    results.joined = nesting->joins;
    return results;
}

Value move_loop(Maker *maker, Value x)
{
    if (maker->depth == MOST_DEPTH || rank_of(x) == 0 || rank_of(x) == MOST_AXES)
        return x;
    Nesting nesting = {maker, {x, maker->exact}, .typed = random_typed(maker)};
    nesting.change = below(maker, 2) ? KEEPS_SHAPE : below(maker, 2) ? GAINS_A_ROW : LOSES_ROWS;
    nesting.is_conditional = below(maker, 2);
    nesting.joins = below(maker, 3) == 0;
    LoopRule rule = {random_trip, &nesting, .trips = dim_mod(random_dim(maker), size(maker, 5))};
    rule.initial = (Values){(Value[]){x, nesting.typed}, 2};
    rule.condition = nesting.is_conditional ? Less(random_input(maker, (Dims){0}), Like(x, 1)) : NULL;
    bool gives_carried = below(maker, 2);
    nesting.start = *maker->dice;
    Values results = build_loop(maker->graph, &rule);
    Value y = results.items[gives_carried ? 0 : 2];
    keep_item(maker, (Item){small_floats(results.items[1]), true});
    maker->exact = false;
    return y;
}
