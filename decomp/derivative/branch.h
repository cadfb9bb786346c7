/* The derivative of `if` is an `if` on the same condition. Each of its functions takes the operands and the
 * gradients of the results, runs its branch again, and gives the gradients of the operands. */
#ifndef DIMC_DECOMP_DERIVATIVE_BRANCH_H
#define DIMC_DECOMP_DERIVATIVE_BRANCH_H

#include "decomp/derivative/tape.h"

void derive_branch(const Tape *tape, const Node *node);

#endif
