/* An entry of the op table, which is all that the builder, the parser, the printer and the op reference know
 * of an op. A primitive has a shape rule, and the engines run it. A composite has a decomposition into other
 * ops. */
#ifndef DIMC_IR_OP_H
#define DIMC_IR_OP_H

#include "ir/attr.h"
#include "ir/primitive.h"

typedef struct Node Node;
typedef struct ValueDef *Value; /* NULL is an absent operand */

typedef struct Values {
    const Value *items;
    int count;
} Values;

#define VALUES(...) ((Values){(const Value[]){__VA_ARGS__}, COUNT(((const Value[]){__VA_ARGS__}))})
#define NO_VALUES ((Values){NULL, 0})

typedef struct AttrSpec {
    Attr fallback; /* its name, its kind and its default */
    enum { ATTR_HAS_DEFAULT, ATTR_REQUIRED, ATTR_OPTIONAL } presence;
    int since; /* as in OpDef, for an attribute that is younger than its op */
} AttrSpec;

/* clang-format off */
#define SPECS(...) ((const AttrSpec[]){__VA_ARGS__, {.fallback.name = NULL}})
#define DEFAULT(attr)       {attr, ATTR_HAS_DEFAULT, 0}
#define REQUIRED(key, type) {{.name = (key), .kind = (type)}, ATTR_REQUIRED, 0}
#define OPTIONAL(key, type) {{.name = (key), .kind = (type)}, ATTR_OPTIONAL, 0} /* zero or empty unless given */
#define ADDED(version, attr) {attr, ATTR_HAS_DEFAULT, version}
#define ADDED_OPTIONAL(version, key, type) {{.name = (key), .kind = (type)}, ATTR_OPTIONAL, version}
/* clang-format on */

enum { MAX_NAMED_OPERANDS = 32 }; /* the bits of the masks below */

typedef struct OpDef {
    const char *name;     /* NULL ends an array of them */
    const char *operands; /* "x, scale?, bias?"; a last "x..." is one or more, and "x...?" any number */
    const char *results;  /* "y, mean"; "y" if NULL; "parts..." for any number */
    const char *summary;  /* a sentence or two for the op reference */
    const AttrSpec *attrs;
    const char *operand_attr; /* an attribute that may instead come as a last operand with known values */

    int since; /* the first version of the `.ir` format that has it; 0 stands for 1 */

    Primitive primitive; /* PRIM_NONE for a composite */
    /* The shape rule: checks the node and adds its results. A composite may leave it out; the builder then
     * runs its decomposition for the types, the constraints and the known values. */
    void (*infer)(Node *node);
    /* A composite has one of these. It builds its results from the node's operands; the node has no results
     * yet. */
    Value (*decompose)(Node *node);
    Values (*decompose_many)(Node *node); /* return `results_of(node, VALUES(...))` */

    bool only_reshapes;              /* its result has the elements of its operand, in their order */
    uint32_t in_place;               /* bit i: result i is the new value of operand i */
    void *host;                      /* for the hooks of an op that a host registered */
    const struct HostKernel *kernel; /* the host's, with which a program runs the op whole; or NULL */

    /* Filled in by `context_add_op`. */
    int attr_count, operand_count, required_operands;
    uint32_t optional_operands; /* bit i: operand i may be absent */
    bool variadic;
} OpDef;

typedef bool (*OpTest)(void *user, const OpDef *op);

#endif
