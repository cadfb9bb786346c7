/* Unique names for the values that a printed function shows. */
#ifndef DIMC_FRONTEND_TEXT_NAMING_H
#define DIMC_FRONTEND_TEXT_NAMING_H

#include "ir/walk.h"

typedef struct Naming {
    Arena *arena;
    const char **names; /* by value id; NULL for a result that is unnamed and unused */
    int *last_use;      /* by value id: 1 + its last reader's position, INT_MAX for a root, 0 for none */
    Map taken;
    int next_number;
} Naming;

/* The first value to bear a name keeps it, inputs first. Later ones get "name.1", and the unnamed numbers. */
Naming name_values(Arena *arena, const Graph *graph, Nodes order);
const char *unused_name(Naming *naming, const char *wish);

#endif
