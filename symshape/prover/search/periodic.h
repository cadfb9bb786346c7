/* Predicates in one symbol, decided by trying values. Sums, constant divisions, min and max all repeat
 * themselves from some point on, so a finite window shows everything. */
#ifndef DIMC_SYMSHAPE_PERIODIC_H
#define DIMC_SYMSHAPE_PERIODIC_H

#include "symshape/expr/logic.h"
#include "symshape/prover/search/domain.h"

/* How much a dim in one symbol grows, far out in the domain, when the symbol grows by FAR_STEP: a guess at
 * its slope. The step is a multiple of every usual period. */
#define FAR_STEP ((Wide)4096 * 27 * 25 * 49)
Wide far_growth(Dim dim, Domain domain);

enum { WINDOW_LIMIT = 4096 };

/* The first `count` values of a domain. Either they are all, and `period` is 0, or past them the
 * predicates repeat what they say of the last `period` values. */
typedef struct Window {
    Dim symbol;
    Preds preds;
    Domain domain;
    int count, period;
} Window;

/* False if the window would be longer than WINDOW_LIMIT, or if there is none. */
bool window_open(Window *window, Dim symbol, Domain domain, Preds preds);

static inline Wide window_value(const Window *window, Wide index)
{
    return window->domain.range.low + (index * window->domain.modulus);
}

/* Whether all the predicates hold at that value. */
bool window_holds(const Window *window, int index, bool *overflowed);

/* The smallest domain that has every value at which they hold. */
Domain window_hull(const Window *window);

#endif
