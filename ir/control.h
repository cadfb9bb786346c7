/* Control flow. A call, a branch and a loop are ops that have functions as attributes. A function is a closed
 * graph: it sees only its parameters, and its symbols are its own. This loop appends a row to a cache T
 * times:
 *
 *     func @step(%trip: bool[i, 0], %before: f32[P + i, 4], %x: f32[T, 4]) {
 *       %row = slice(%x) {axes = [0], starts = [i], ends = [i + 1]}
 *       %after = concat(%before, %row) {axis = 0}
 *       return %after
 *     }
 *     ...
 *       %cache = loop(%past, %x) {body = @step, trips = T, carried = 1} : f32[P + T, 4]
 *
 * A size reaches a function as the shape of an empty tensor, such as bool[i, 0]: a size parameter.
 *
 *     if(condition, x...) {then, else}
 *     loop(carried..., fixed...) {body, carried, joined, trips, conditional}
 *
 * Both functions of an `if` take x..., and give its results. A loop's body takes (trip, carried...,
 * fixed...), and gives (carried..., stacked..., joined...). The loop's results are the last carried values,
 * each stacked one with the trips as a new first axis, and each joined one concatenated along its first axis.
 *
 * A loop ends after `trips`, if it has them. If it is `conditional`, its first carried value is a bool, and
 * it also ends when that is false. A loop that is not conditional is counted.
 *
 * A dim of a result that sizes alone do not give is a data-dependent symbol that the node defines, and that
 * stands alone in that result's type. A conditional loop first defines the number of trips that it made. */
#ifndef DIMC_IR_CONTROL_H
#define DIMC_IR_CONTROL_H

#include "ir/graph.h"

typedef struct LoopParts {
    const Graph *body;
    int carried, stacked, joined; /* the numbers of its results */
    bool conditional;
    Dim limit; /* the attribute `trips`, or NULL */
} LoopParts;

LoopParts loop_parts(const Node *loop);
Dim loop_trips(const Node *loop); /* how many it makes */
/* Stands for the number of any trip, outside the body. No model can have a symbol of its name. */
Dim trip_placeholder(DimPool *pool);
const Graph *if_branch(const Node *node, bool condition);

/* The sizes at which a condition, which is one bool, is true. NULL if data decide. */
Pred condition_pred(Value condition);
Truth condition_truth(Value condition);

/* Finds a result's axis whose size is `symbol` alone. */
bool node_find_axis(const Node *node, Dim symbol, int *result, int *axis);

/* One use of a function: what its symbols stand for there. Passing f32[2*N + 1] for the parameter f32[K + 1]
 * gives K the size 2*N. */
typedef struct Instance {
    const Graph *function;
    Arena *arena;
    Map sizes; /* from a symbol of the function to a dim */
} Instance;

/* Gives each input symbol its size. Fails unless the arguments have the parameters' number, element types and
 * ranks. Whether their sizes fit is for the caller to require. */
Instance instance_new(Arena *arena, const Graph *function, const Type *arguments, int count);
Type *types_of(Arena *arena, Values values);
/* Each gives NULL if a symbol in it has no size, as the function's data-dependent ones have not at first. */
Dim instance_dim(const Instance *instance, Dim dim);
Pred instance_pred(const Instance *instance, Pred pred);
Dim instance_symbol(void *instance, Dim symbol); /* a Substitution */

/* What a use of a function requires, in the caller's symbols: that the arguments fit the parameters, and each
 * constraint of the function whose symbols have sizes. */
typedef VEC(Fact) Requirements;
void instance_require_arguments(const Instance *instance, const Type *arguments, Requirements *requirements);
void instance_require_facts(const Instance *instance, Requirements *requirements);
/* Adds `not taken or requirement` to the graph's constraints, with the requirement's own origin. */
void require_where(Graph *graph, Pred taken, const Fact *requirement);

#endif
