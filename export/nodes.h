/* Writes the content of one graph, be it the main one or that of a branch or a loop. */
#ifndef DIMC_EXPORT_NODES_H
#define DIMC_EXPORT_NODES_H

#include "export/writer.h"

void emit_nodes(Writer *writer); /* once the graph's inputs have their names */
void record_constraints(Writer *writer, const Facts *facts);

#endif
