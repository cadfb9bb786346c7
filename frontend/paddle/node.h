/* A Paddle op as its mapping sees it, and the entry of the table that names that mapping. */
#ifndef DIMC_FRONTEND_PADDLE_NODE_H
#define DIMC_FRONTEND_PADDLE_NODE_H

#include "frontend/common/importing.h"
#include "frontend/paddle/array.h"

/* What a numbered value stands for: a tensor, a list of tensors or an array. Behind an unsupported op it is
 * none. An op in place changes it, and then several numbers share it. */
typedef struct Item {
    Value tensor;
    Value original; /* in a block, the outer value that `tensor` stands for; more may be known of that */
    Values list;
    bool is_list;
    const TensorArray *array;
    const char *lacking; /* of an output that its mapping left out: what to report if it is used */
} Item;

static inline bool item_is_known(const Item *item)
{
    return item->tensor || item->is_list || item->array;
}

typedef struct Items {
    Item *const *items;
    int count;
} Items;

typedef struct PaddleNode PaddleNode;
typedef struct Scope Scope;

typedef struct PaddleOp {
    const char *name; /* NULL ends an array; the in-place form "name_" maps alike */
    /* Gives the first output, or NULL if it has set the outputs itself. It may leave out later ones. Each is
     * cast to its stored element type afterwards. */
    Value (*map)(PaddleNode *node);
    const char *core; /* an op of dimc, for a function that serves several ops */
    /* Those that the mapping reads or that cannot change a result, with spaces between them. A node with any
     * other is unsupported, so that a later version of an op is never silently misread. */
    const char *attributes;
    int changed;      /* the input that the in-place form writes to */
    bool in_place;    /* also under its plain name */
    bool keeps_types; /* its outputs are not cast to their stored element types */
} PaddleOp;

struct PaddleNode {
    Graph *graph;
    Env *env;
    Arena *arena; /* lasts for the import */
    ImportState *state;
    const PaddleOp *op;
    int input_count, output_count; /* absent ones included */
    /* The importer's own. */
    const struct json_t *json;
    Item **inputs, **outputs;
    Scope *scope;
    Items changed; /* the items of the scope that its blocks change in place */
};

#endif
