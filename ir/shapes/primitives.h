/* The table of primitives and their shape rules, one rule for each family. */
#ifndef DIMC_IR_SHAPE_RULES_H
#define DIMC_IR_SHAPE_RULES_H

#include "ir/build/builder.h"

extern const OpDef PRIMITIVE_OPS[];

/* shape_elementwise.c */
void require_same_dtype(const Node *node, Value a, Value b);
void require_numeric(const Node *node, Value x);
void infer_pointwise(Node *node);
void infer_reduction(Node *node);
void infer_along_axis(Node *node);

/* shape_attrs.c */
void require_length(const Node *node, const char *name, int length, int count);
void set_list(Node *node, Attr list, bool all_default); /* a list of defaults does not print */
Ints set_distinct_axes(Node *node, const char *name);   /* of the first operand, counted from 0 */
/* A list attribute with `count` items, each `least` or more; filled with `least` if it was left out. */
Ints ints_for_each(Node *node, const char *name, int count, int64_t least);
Dims dims_for_each(Node *node, const char *name, int count); /* filled with 0 */

/* shape_views.c */
Dim dilated_size(Dim size, int64_t gaps); /* with that many gaps between neighbours */
Pred any_zero(Graph *graph, Dims dims);
void infer_iota(Node *node);
void infer_reshape(Node *node);
void infer_transpose(Node *node);
void infer_expand(Node *node);
void infer_concat(Node *node);
void infer_pad(Node *node);

/* shape_slice.c */
void infer_slice(Node *node);

/* shape_indexing.c */
void infer_gather(Node *node);
void infer_gather_nd(Node *node);
void infer_scatter_nd(Node *node);
void infer_nonzero(Node *node);
void infer_extent(Node *node);

/* shape_contractions.c */
void infer_matmul(Node *node);
void infer_conv(Node *node);
void infer_window(Node *node);

#endif
