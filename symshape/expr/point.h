/* The values of dims and predicates at given sizes, in 127 bits. Nothing is allocated. */
#ifndef DIMC_SYMSHAPE_POINT_H
#define DIMC_SYMSHAPE_POINT_H

#include "symshape/expr/node.h"

typedef struct Point {
    Wide (*value_of)(const void *user, Dim symbol);
    const void *user;
    bool overflowed; /* once it is set, results mean nothing */
} Point;

Wide dim_value(Point *point, Dim dim);
bool pred_value(Point *point, Pred pred);
bool all_hold(Point *point, Preds preds);

/* An enumeration stops when the number of points, times the size of the largest predicate, reaches this. */
enum { MOST_EVALUATED = 1 << 21 };
int largest_size(Preds preds);

/* The binary operation of a node of that kind, on the value so far and that of the next operand. */
Wide apply_operation(NodeKind kind, Wide so_far, Wide next, bool *overflowed);
bool comparison_holds(PredKind kind, Wide value);

/* A point from a sorted list of symbols and their values. A symbol that is not listed is 0. */
typedef struct Assignment {
    Dims symbols;
    Wide *values;
} Assignment;

Point point_of(const Assignment *assignment);

#endif
