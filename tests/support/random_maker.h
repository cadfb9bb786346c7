/* A random graph in the making, and the random sizes and operands that go into it.
 *
 * The graph grows by moves. A move takes an f32 value, applies a few ops, perhaps in another element type,
 * and gives an f32 value again. A value is exact if all engines must give the same bits for it. */
#ifndef DIMC_TESTS_RANDOM_MAKER_H
#define DIMC_TESTS_RANDOM_MAKER_H

#include "ir/build/shorthands.h"

#include "support/random_graph.h"

enum { MOST_AXES = 5 };

typedef struct Item {
    Value value; /* f32 */
    bool exact;
} Item;

typedef struct Maker Maker;
/* Gives x itself where it does not apply. */
typedef Value (*Move)(Maker *maker, Value x);

struct Maker {
    Dice *dice;
    Graph *graph;
    Arena *arena;
    const Move *moves;
    int move_count;
    VEC(Item) items; /* the results of the moves so far */
    int depth;       /* of the bodies around `graph` */
    bool exact;      /* of the result of the current move, so far */
};

static inline int below(const Maker *maker, int count)
{
    return dice_below(maker->dice, count);
}

static inline Dim size(const Maker *maker, int64_t value)
{
    return dim_const(maker->graph, value);
}

void make_move(Maker *maker);
bool is_modest(Maker *maker, Value x); /* at all the sizes that tests take */
/* Adds an item, if it is modest. */
void keep_item(Maker *maker, Item item);

Dim random_dim(const Maker *maker);
/* The constant, or now and then a size that is known only during the run. */
Dim random_size(const Maker *maker, int64_t value);
Dim *copied_dims(const Maker *maker, Value x);
Ints random_axes(const Maker *maker, Value x);
DType random_dtype(const Maker *maker, DType end); /* one of those before `end` */

/* Exact f32 numbers from -2 to 3. */
Value random_input(const Maker *maker, Dims shape);
/* Mostly a constant, where the shape allows it. */
Value random_operand(const Maker *maker, Dims shape);
/* Something to combine with x: mostly an earlier value, which makes diamonds. */
Value random_partner(Maker *maker, Value x, bool must_be_exact);
/* Any y as small f32 numbers that depend on its low bits. */
Value small_floats(Value y);

#endif
