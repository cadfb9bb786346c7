/* The versions of the `.ir` format. */
#ifndef DIMC_FRONTEND_TEXT_VERSION_H
#define DIMC_FRONTEND_TEXT_VERSION_H

#include "ir/graph.h"

enum { NEWEST_TEXT_VERSION = 2 };

/* The lowest version that holds the graph's text, so that older releases read all that they can. */
int text_version(const Graph *graph);

#endif
