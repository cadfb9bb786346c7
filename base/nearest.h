/* The "did you mean" of an unknown name: the known name at the least edit distance.
 *
 *     Nearest nearest = {.wanted = "sofmax"};
 *     nearest_offer(&nearest, "relu");
 *     nearest_offer(&nearest, "softmax");
 *     fail_unknown(env, STATUS_INVALID, "op", &nearest);
 *
 * This fails with "unknown op 'sofmax'", and the help "did you mean 'softmax'?". */
#ifndef DIMC_BASE_NEAREST_H
#define DIMC_BASE_NEAREST_H

#include "base/env.h"

typedef struct Nearest {
    const char *wanted;
    const char *best;
    int distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);
/* Fails with "unknown WHAT 'name'" and a "did you mean". */
_Noreturn void fail_unknown(Env *env, Status status, const char *what, const Nearest *nearest);

#endif
