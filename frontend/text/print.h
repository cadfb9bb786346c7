/* Prints a graph as `.ir` text that reads back to the same graph.
 *
 * Constraints stand ahead of the ops that need them: at the top, or right after the last definer of their
 * data-dependent symbols. The reader then finds what each op requires already proved, and so every constraint
 * keeps its origin. */
#ifndef DIMC_FRONTEND_TEXT_PRINT_H
#define DIMC_FRONTEND_TEXT_PRINT_H

#include "base/output.h"
#include "frontend/tensors/tensors.h"
#include "ir/graph.h"

/* Prints the graph and the functions that it uses, with all constants in the text. */
void text_print(Text *text, const Graph *graph);
/* The same for reading only: a large constant shows as `const() {elided = true}`, which does not load. */
void text_print_brief(Text *text, const Graph *graph);
/* Prints into a file, and returns the large constants, which the text expects in the file `weights_name`.
 * If that is NULL, they stay in the text. */
NamedTensors print_to_file(Arena *arena, OutputFile *file, const Graph *graph, const char *weights_name);

#endif
