/* A Paddle op as its mapping sees it, and the entry of the table that names that mapping. */
#ifndef DIMC_FRONTEND_PADDLE_NODE_H
#define DIMC_FRONTEND_PADDLE_NODE_H

#include "frontend/common/importing.h"
#include "ir/build/shorthands.h"

/* What a numbered value stands for: a tensor or a list of tensors. Behind an unsupported op it is neither.
 * An op in place changes it, and then several numbers share it. */
typedef struct Item {
    Value tensor;
    Values list;
    bool is_list;
    const char *lacking; /* of an output that its mapping left out: what to report if it is used */
} Item;

typedef struct PaddleNode PaddleNode;

typedef struct PaddleOp {
    const char *name; /* NULL ends an array; the in-place form "name_" maps alike */
    /* Gives the first output, or NULL if it has set the outputs itself. It may leave out later ones. Each is
     * cast to its stored element type afterwards. */
    Value (*map)(PaddleNode *node);
    const char *core; /* an op of dimc, for a function that serves several ops */
    int changed;      /* the input that the in-place form writes to */
} PaddleOp;

struct PaddleNode {
    Graph *graph;
    Env *env;
    Arena *arena; /* lasts for the import */
    const PaddleOp *op;
    int input_count, output_count; /* absent ones included */
    int64_t *expanded_nodes;       /* for `count_expansion` */
    /* The importer's own. */
    const struct json_t *json;
    Item **inputs, **outputs;
};

#endif
