/* What a graph keeps of the model that it was loaded from. */
#ifndef DIMC_IR_PROVENANCE_H
#define DIMC_IR_PROVENANCE_H

#include "ir/graph.h"

void graph_add_property(Graph *graph, const char *key, const char *value);
void graph_add_note(Graph *graph, const char *note);
void graph_note_kept(Graph *graph, NameList ops);
bool is_kept(const Provenance *provenance, const OpDef *op);
void graph_inherit(Graph *graph, const Graph *old); /* the provenance */
/* The source values of `old` that have a new value. `new_values` goes by their ids. */
void graph_carry_sources(Graph *graph, const Graph *old, const Value *new_values);
/* Before writing a format that has no constraints: fails if an input would claim a size that is not free. */
void graph_require_true_claims(const Graph *graph);

#endif
