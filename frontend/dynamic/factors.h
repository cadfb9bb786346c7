/* Thaws the target of a reshape by where the axes of its operand come from.
 *
 * A reshape keeps the order of the elements, so its operand and its result are the same row of factors, cut
 * in different places. An axis that an earlier reshape merged counts as the factors that went into it. With
 * N = 1 and H = W = 12, the second reshape of a group norm is read like this:
 *
 *     operand    [N, 8, 2*H*W]       its factors   N | 8 | 2   H   W
 *     target     [1, 16, 12, 12]     their places  N | 8   2 | H | W       so it becomes [N, 16, H, W]
 *
 * Two cases need a rule:
 *
 *   - A factor that the target cuts stays symbolic in the part that is -1, or else in the outer part, as in
 *     [H // 4, 4].
 *   - A factor that was frozen at 1 takes an axis of size 1 at its place. If there is none, it joins the next
 *     axis, or the previous one if the next is the last, which holds the features. If earlier factors have
 * taken them all, it stays with the rest of its own axis, or else shares the last of them. */
#ifndef DIMC_FRONTEND_DYNAMIC_FACTORS_H
#define DIMC_FRONTEND_DYNAMIC_FACTORS_H

#include "frontend/dynamic/thaw.h"

/* The new target, in which a -1 and what the model computes itself stay. `constant` names the old one in the
 * note. */
Dims thaw_reshape(Thaw *thaw, Value x, Dims target, const char *constant);

void thaw_see_merges(Thaw *thaw, Value value);          /* after each op: remembers the axes that it merged */
Dims axis_factors(const Thaw *thaw, Value x, int axis); /* the outermost first */

#endif
