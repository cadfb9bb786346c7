/* Changing the facts of a graph.
 *
 * A graph that a pass makes shares the facts of its source, and with them the answers that the prover has
 * cached. Whichever of the two first adds a symbol or a constraint gets a copy of its own, so neither ever
 * changes the sizes that the other accepts. A built-in pass only states again what is known, and copies
 * nothing.
 *
 * So questions may go to `graph->facts` directly, but once a graph can be shared, changes must come through
 * here, and may replace that pointer. */
#ifndef DIMC_IR_GRAPH_FACTS_H
#define DIMC_IR_GRAPH_FACTS_H

#include "ir/graph.h"
#include "symshape/facts/checkpoint.h"

/* As `facts_add`, `facts_declare` and `facts_declare_fresh`. */
void graph_add_fact(Graph *graph, Pred pred, FactKind kind, const char *reason);
Dim graph_declare(Graph *graph, const char *name, bool from_data);
Dim graph_declare_fresh(Graph *graph, bool from_data);

/* As `facts_get`, but the fact lasts as long as the graph, even if that gets a copy of the facts. */
const Fact *graph_lend_fact(const Graph *graph, int index);

/* Until `checkpoint_end`, a failure puts the graph back as it is now: its facts, and the inputs, outputs,
 * updates and names that could lead to nodes whose constraints are gone. The graph gets facts of its own
 * first, so they may then be changed directly. Whatever writes to those lists calls CHECKPOINT_SAVE. */
void graph_checkpoint(Graph *graph, Checkpoint *checkpoint, Arena *arena);

#endif
