/* Compares two lists of named tensors, for `dimc diff`. */
#ifndef DIMC_REPORT_DIFFERENCE_H
#define DIMC_REPORT_DIFFERENCE_H

#include "base/tensor.h"
#include "base/text.h"

/* Two tensors of one name. */
typedef struct ValuePair {
    const char *name, *op; /* `op` may be NULL */
    Tensor sides[2];
    /* What `compare_pair` finds. */
    bool departs, shapes_differ;
    double atol, rtol;
    int64_t differing; /* the elements that do not agree */
    int64_t worst;     /* the one with the largest error, among those if there are any; or -1 */
    double error;      /* its error, which is infinite beside a NaN */
    int64_t nans[2];
} ValuePair;

/* A negative tolerance stands for the default. Integers must be equal unless one is given. */
void compare_pair(ValuePair *pair, double atol, double rtol);

typedef struct Difference {
    const char *labels[2];
    const ValuePair *pairs;
    int count, departing;
    int unpaired[2];
    const ValuePair *first, *first_nan; /* or NULL */
} Difference;

void print_difference(Text *text, const Difference *difference);
void print_difference_json(Text *text, const Difference *difference);

#endif
