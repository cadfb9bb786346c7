/* The state of one import, shared by the importer's files. */
#ifndef DIMC_FRONTEND_PADDLE_IMPORTER_H
#define DIMC_FRONTEND_PADDLE_IMPORTER_H

#include "frontend/paddle/mapping.h"
#include "frontend/paddle/pdiparams.h"
#include "frontend/paddle/program.h"

/* What a numbered value stands for: a tensor or a list of tensors. Behind an unsupported op it is neither.
 * An op in place changes it, and then several numbers share it. */
typedef struct Item {
    Value tensor;
    Values list;
    bool is_list;
    const char *lacking; /* of an output that its mapping left out: what to report if it is used */
} Item;

typedef struct Importer {
    Graph *graph;
    Env *env;
    Arena *arena; /* lasts for the import */
    const ModelFile *file;
    const LoadOptions *options;
    Map ops, items, parameters_by_name; /* by name; a value's name is its number */
    VEC(Parameter *) parameters;
    Blob *weights;
    const char *why_no_weights;
    int64_t expanded_nodes;
} Importer;

/* nodes.c */
PaddleNode paddle_enter_node(Importer *importer, const json_t *op); /* sets the Env's site too */
void paddle_define_outputs(Importer *importer, const PaddleNode *node);
void paddle_import_node(Importer *importer, const json_t *op);
Tensor paddle_stored_tensor(const PaddleNode *node); /* the type of the first output */

/* inputs.c */
bool paddle_is_input(const char *op);
void paddle_import_inputs(Importer *importer, const json_t *ops);

/* weights.c. The first leaves `weights`, if any, as from `blob_begin`. */
void paddle_open_weights(Importer *importer, const json_t *ops);
Value paddle_weight(const Importer *importer, const PaddleNode *node); /* NULL if its type is unsupported */

#endif
