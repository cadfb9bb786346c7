/* What the mapping of a Paddle op works with. A mapping reads one node and builds dimc's ops for it.
 * Each file of mappings defines one `const PaddleOp NAME[]` and has a line in groups.def. */
#ifndef DIMC_FRONTEND_PADDLE_MAPPING_H
#define DIMC_FRONTEND_PADDLE_MAPPING_H

#include "frontend/common/idioms.h"
#include "frontend/common/importing.h"
#include "frontend/common/lists.h"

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
    struct Item **inputs, **outputs;
};

bool paddle_has_input(const PaddleNode *node, int index);
Value paddle_input(const PaddleNode *node, int index);    /* fails if it is absent */
Value paddle_optional(const PaddleNode *node, int index); /* or NULL */
Values paddle_list(const PaddleNode *node, int index);    /* not empty */
void paddle_set_output(PaddleNode *node, int index, Value value);
Value paddle_set_outputs(PaddleNode *node, Values values); /* returns NULL */
Value paddle_set_list(PaddleNode *node, Values list);      /* as the first output; returns NULL */
/* From now on the two are one variable, with the value that the output has. */
void paddle_write_back(PaddleNode *node, int output, int input);
DType paddle_output_dtype(const PaddleNode *node);
/* The first input in that type. Paddle converts integers for a real function, and bools for a sum. */
Value paddle_input_as_output(const PaddleNode *node);

/* Attributes. A missing one gives the fallback, or an empty list. */
bool paddle_has(const PaddleNode *node, const char *name);
int64_t paddle_int(const PaddleNode *node, const char *name, int64_t fallback);
double paddle_float(const PaddleNode *node, const char *name, double fallback);
bool paddle_bool(const PaddleNode *node, const char *name, bool fallback);
const char *paddle_string(const PaddleNode *node, const char *name, const char *fallback);
bool paddle_string_is(const PaddleNode *node, const char *name, const char *wanted);
Ints paddle_ints(const PaddleNode *node, const char *name);
Floats paddle_floats(const PaddleNode *node, const char *name);
Scalar paddle_scalar(const PaddleNode *node, const char *name, DType dtype);
Value paddle_constant(const PaddleNode *node, const char *name, DType dtype, Ints shape);
bool paddle_channels_last(const PaddleNode *node);

/* A setting that is the input `index` where the node has that, and else the attribute `name`. */
Value paddle_integers(const PaddleNode *node, int index, const char *name); /* as a tensor of i64 */
Dims paddle_sizes(const PaddleNode *node, int index, const char *name);     /* as from `list_as_dims` */
Ints paddle_setting(const PaddleNode *node, int index, const char *name);   /* unsupported unless constant */
int64_t paddle_one_setting(const PaddleNode *node, int index, const char *name);
Value paddle_number(const PaddleNode *node, int index, const char *name, DType dtype); /* a scalar */

Value paddle_apply(const PaddleNode *node, Value x, Attrs attrs); /* the op `core` */
Value paddle_map_directly(PaddleNode *node); /* for the table: that on the first input, with no attributes */

#endif
