/* Reading `const()`: values in the text, and weights in files beside it. */
#ifndef DIMC_FRONTEND_TEXT_CONSTANT_H
#define DIMC_FRONTEND_TEXT_CONSTANT_H

#include "frontend/syntax/expression.h"
#include "ir/build/builder.h"

/* The files that constants have named so far. Each is read once. */
typedef struct WeightFiles {
    Arena *arena;
    const char *model_path; /* or NULL */
    bool shapes_only;
    Map by_name;
    struct WeightFile *newest;
} WeightFiles;

Value read_constant(Resolver *resolver, Graph *graph, WeightFiles *files, const Syntax *attributes,
                    Type type);
void weight_files_end(WeightFiles *files);

#endif
