/* The state of one import, shared by the importer's files. */
#ifndef DIMC_FRONTEND_PADDLE_IMPORTER_H
#define DIMC_FRONTEND_PADDLE_IMPORTER_H

#include "frontend/common/weight_files.h"
#include "frontend/paddle/node.h"
#include "frontend/paddle/pdiparams.h"
#include "frontend/paddle/program.h"

typedef struct Importer {
    Graph *graph;
    Env *env;
    Arena *arena; /* lasts for the import */
    const ModelFile *file;
    const LoadOptions *options;
    Scope *top;
    Map ops, parameters_by_name;
    VEC(Parameter *) parameters;
    WeightFiles weight_files;
    Blob *weights; /* or NULL, and then the next says why */
    const char *why_no_weights;
    ImportState state;
    Assumptions *assumptions;
} Importer;

#endif
