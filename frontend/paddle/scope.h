/* The values that one block of a program sees: its own, and those of the blocks around it.
 *
 * An op in place may change a value of an outer block. It changes only the block's own copy of that item. The
 * branch or the loop then passes the copy out as one more result, and puts that in the outer item. */
#ifndef DIMC_FRONTEND_PADDLE_SCOPE_H
#define DIMC_FRONTEND_PADDLE_SCOPE_H

#include "frontend/paddle/importer.h"

struct Scope {
    Importer *importer;
    Graph *graph;  /* where the block's ops are built: an open body, or the graph of the block around it */
    Scope *parent; /* NULL at the top level */
    int nesting;   /* how many open bodies lie around the block's ops */
    Map items;     /* by name; a value's name is its number */
    Map copies;    /* from an item of the parent to this block's copy */
};

Scope *paddle_scope_inside(Scope *parent, Graph *graph);
Item *paddle_scope_find(Scope *scope, const char *name);  /* or NULL */
Item *paddle_scope_copy(Scope *scope, const Item *outer); /* of an item of the parent */
void paddle_scope_define(Scope *scope, const char *name, Item *item);

/* At the top level, notes what dimc lacks. In a block it fails, so that the block's op is unsupported. */
void paddle_scope_note_lacking(const Scope *scope, const char *what);

#endif
