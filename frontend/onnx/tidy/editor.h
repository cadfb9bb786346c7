/* What the rules of `dimc tidy` edit a document with.
 *
 * A round visits the nodes of each graph in order. A rule looks at one node. It may change the node in place,
 * add nodes before it, or replace its results by other values. It never removes anything: what is no longer
 * needed is swept after the round. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_EDITOR_H
#define DIMC_FRONTEND_ONNX_TIDY_EDITOR_H

#include "frontend/onnx/edit/document.h"

/* One round over one graph. */
typedef struct Editor {
    Document *document;
    Arena *arena;
    const Graph *analysed; /* for its facts */
    const struct Editor *outer;
    DocGraph *graph;
    DocNodes nodes; /* those before the current one */
    int *changes;
    Map constants;              /* small ones, by their content */
    Map computed;               /* nodes, by their op, attributes and inputs */
    Map sizes, shapes, holders; /* see sizes.c */
} Editor;

/* Returns whether the node's results are replaced, so that no other rule need look at it. */
typedef bool (*Rule)(Editor *editor, DocNode *node);

DocValue *input_of(const DocNode *node, int index); /* NULL if it is absent */
DocValue *only_output(const DocNode *node);         /* NULL unless it is the first, and no other is used */
DocNode *producer_if(const DocValue *value, const char *ops); /* or NULL */
/* The elements of a short constant list. False for any other value, and for NULL. */
bool constant_ints(const Editor *editor, const DocValue *value, Ints *ints);
double constant_element(const DocValue *constant, int64_t index);
bool is_filled_with(DocValue *value, double number);
bool have_one_shape(const DocValue *a, const DocValue *b);
bool editor_proves(const Editor *editor, Pred pred);
DimPool *editor_pool(const Editor *editor);

DocValue *add_constant(Editor *editor, const char *name, Tensor tensor); /* keeps the data's address */
DocValue *shared_constant(Editor *editor, DocValue *constant); /* the first small one that equals it */
DocValue *add_ints(Editor *editor, Ints ints, int rank);       /* an i64 list, or a scalar */
DocValue *add_node(Editor *editor, const char *op, DocValues inputs, Attrs attrs, const Type *type);
void set_input(Editor *editor, DocNode *node, int index, DocValue *value);
void set_op(Editor *editor, DocNode *node, const char *op, DocValues inputs); /* drops its attributes */
/* An output of the graph keeps its name. Returns false if that leaves nothing to change. */
bool replace_value(Editor *editor, DocValue *value, DocValue *by);

#endif
