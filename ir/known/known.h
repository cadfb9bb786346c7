/* What is known of the elements of tensors while a graph is built. Models compute shapes with ordinary ops,
 * so a type often depends on the values in a tensor. With x: f32[N, C, H], this follows
 *
 *     %s = shape(%x)                      [N, C, H]
 *     %n = slice(%s)       0:1            [N]
 *     %t = concat(%n, [-1])               [N, -1]
 *     %y = reshape(%x, %t)                which can now be typed: f32[N, C*H]
 *
 * A value's `Known` (ir/graph.h) holds whichever of these apply:
 *
 *     bytes         where all operands are constant and small, or filled with one number   ir/folding.h
 *     dims          each element of a small integer tensor that comes from sizes           arithmetic.h
 *     fractions     the same for floats, as in floor(float(H) * 0.5)                       fraction.h
 *     index range   the least and the greatest element of an index tensor of any size      index_range.h
 *
 * infer.h chooses among them. What cannot be followed is just unknown, and is computed by the run. */
#ifndef DIMC_IR_KNOWN_KNOWN_H
#define DIMC_IR_KNOWN_KNOWN_H

#include "ir/graph.h"

/* All the elements of a value, if they are known while building. The lists last as the builder's arena does.
 */
bool known_dims(Value x, Dims *elements); /* of an integer or bool tensor */
bool known_ints(Value x, Ints *elements);
bool known_floats(Value x, Floats *elements); /* of any type, converted */
bool known_uniform(Value x, Scalar *element); /* a filled value, or one with a single known element */

int known_small_count(Type type); /* the number of elements, or -1 if symbolic or past MAX_KNOWN_ELEMENTS */

/* For the builder. */
void known_complete(Value value); /* fills in `elements` from `bytes`, or the other way round */
void known_copy(Value to, Value from);

/* A value that overflows already where each symbol has this size, as a hash does, is not followed. */
enum { SMALL_SIZE = 16 };

#endif
