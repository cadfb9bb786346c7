/* What a rule states about its operands. A claim that the facts prove costs nothing, and one that they refute
 * fails. Any other becomes a constraint, with the Env's site as its origin. */
#ifndef DIMC_IR_REQUIRE_H
#define DIMC_IR_REQUIRE_H

#include "ir/graph.h"

/* The reason says in words what the op needs. It fails without a requirement; without an assumption, its rank
 * or its meaning would change. */
void require(Graph *graph, Pred pred, const char *reason);
void assume(Graph *graph, Pred pred, const char *reason);
/* What holds by construction, and is never checked. */
void guarantee(Graph *graph, Pred pred, const char *reason);
/* Requires a == b, and returns the simpler. A failure shows both after the reason. */
Dim require_equal(Graph *graph, Dim a, Dim b, const char *reason);
void require_sides(Graph *graph, Pred pred, const char *reason, Dim a, Dim b); /* a failure shows a and b */
void require_size(Graph *graph, Dim dim);                                      /* that it is not negative */
void require_shape(Value x, Dims dims, const char *what); /* `what` names the operand: "scale" */
void require_type(Value x, Type written, const char *what);
void require_rank(Value x, int least, int most, const char *what);
void require_float(Value x, const char *what);
void require_integers(Value x, const char *what);
void require_condition(Value x); /* one bool, of any rank */
/* a // b and a % b, with the constraint that b is not 0. */
Dim require_quotient(Graph *graph, Dim a, Dim b);
Dim require_remainder(Graph *graph, Dim a, Dim b);
/* NumPy's broadcast, with its constraints. */
Dims broadcast_shapes(Graph *graph, Dims a, Dims b);
Dim dim_indicator(Graph *graph, Dim at_least_zero); /* 1 where it is >= 0, else 0 */

#endif
