/* The derivative of a counted loop is a loop that visits the trips from the last to the first. Each of its
 * trips runs the body again from the recorded carried values (history.h), and pulls the gradients back
 * through it:
 *
 *     forwards      h = tanh(h W + x[i])                     for i = 0 ... T - 1
 *     backwards     d = dh * (1 - h²)                        for i = T - 1 ... 0
 *                   dh = d Wᵀ        dW += hᵀ d        dx[i] += d
 *
 * The gradient of a carried value is carried, and so is the sum for a fixed operand such as W. For x such a
 * sum would touch all T rows in each trip, and take time T². So where the body gathers or slices rows of a
 * fixed operand, the loop joins their gradients and positions, and one scatter adds them up afterwards. */
#ifndef DIMC_DECOMP_DERIVATIVE_LOOP_H
#define DIMC_DECOMP_DERIVATIVE_LOOP_H

#include "decomp/derivative/tape.h"

void derive_loop(const Tape *tape, const Node *node);

#endif
