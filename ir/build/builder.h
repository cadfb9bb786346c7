/* The builder adds one op at a time to a graph, and types it at once, so an ill-typed graph cannot exist.
 * This header also brings in all that a decomposition rule or an importer needs. Every error is a `fail`.
 *
 * With x: f32[N, K] and w: f32[64, 10], `Op("matmul", VALUES(x, w), NO_ATTRS)`
 *
 *   1. checks the operands and the attributes against the op table, and fills in the defaults;
 *   2. runs the shape rule (ir/shapes/primitives.h), which gives f32[N, 10]. It cannot decide K == 64, so
 *      that becomes a constraint. With x: f32[N, 32] it would fail;
 *   3. infers what is known of the result's elements (ir/known/known.h), which here is nothing.
 *
 * A composite such as `softmax` needs no shape rule. The builder runs its decomposition as a trial: it builds
 * the primitives in scratch memory, keeps their constraints, gives their result types and known elements to
 * one `softmax` node, and throws them away. The `decompose` pass later runs the same rule for good, so the
 * types and the decomposition cannot disagree. */
#ifndef DIMC_IR_BUILD_BUILDER_H
#define DIMC_IR_BUILD_BUILDER_H

#include "ir/build/constant.h"
#include "ir/known/known.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"

/* Checks the operands and attributes, infers the types, and returns the results. */
Values build_op(Graph *graph, const OpDef *op, Values operands, Attrs attrs);
Values build(Graph *graph, const char *op, Values operands, Attrs attrs);
/* The first result. The graph is that of the operands, so at least one must be present. */
Value Op(const char *op, Values operands, Attrs attrs);

/* From now on, a composite for which `test` holds is built as its decomposition, at any depth. */
void builder_decompose(Graph *graph, OpTest test, void *user);
bool builder_decomposes(const Graph *graph, const OpDef *op); /* whether that is so now, or a trial runs */

/* The next data-dependent symbols get these names, in order, not fresh ones. NO_DIMS drops the rest. */
void builder_name_symbols(Graph *graph, Dims symbols);

#endif
