/* A fusion group is a set of operations over one iteration space, which becomes one kernel. It may start from
 * a contraction, and is then that kernel's epilogue.
 *
 * A group is open while ops may join it. It closes when one of its values is needed in memory, and that fixes
 * its place among the kernels. A closed group takes no more arithmetic, but may get further stores. */
#ifndef DIMC_RUNTIME_PLAN_GROUP_H
#define DIMC_RUNTIME_PLAN_GROUP_H

#include "runtime/plan/space.h"

typedef struct GroupLookup {
    GroupAccess index;
    Dim size, stride; /* of the table's axis */
    Lookup lookup;
} GroupLookup;

/* As kernel.h describes a gather. Each layout has the shape of the gather's result. */
typedef struct GroupGather {
    GroupAccess table;
    const GroupLookup *lookups;
    int lookup_count;
} GroupGather;

/* One load or one primitive in a group. It becomes an Instruction if a store that is read depends on it. */
typedef struct Operation {
    Opcode opcode;
    Primitive primitive;
    DType dtype;
    int operand_count;
    struct Operation *operands[MAX_OPERANDS];
    const GroupAccess *source; /* of a load, or of a contraction's result */
    bool is_reduced;           /* it is a reduction, or is computed on the shape of one */
    const Node *node;          /* that it was made for */
    bool live;                 /* a store needs it; known once the group is lowered */
    int instruction;           /* its position in the formula, if it is live */
    const GroupGather *gather; /* of a gather, which has no `source` */
} Operation;

typedef struct Store {
    Operation *operation;
    GroupAccess to;
    bool owns_buffer; /* it fills a packed buffer that was made for it, and not a part of another */
} Store;

/* As a Quantization describes it. A zero or a scale without a buffer is absent. */
typedef struct NarrowOperand {
    Layout levels, zero, scale;
    int64_t block;
} NarrowOperand;

typedef struct PendingContraction {
    Contraction contraction;
    const char *name;
    Layout result, x, weights; /* as kernel.h describes them */
    NarrowOperand narrow_x, narrow_weights;
    Dims low;             /* the padding before each spatial axis */
    Operation *operation; /* that stands for its result */
    Axis *columns;        /* of the result as a matrix (kernel.h), or NULL */
} PendingContraction;

struct FusionGroup {
    FusionGroup *merged_into; /* the group that has taken over its operations, or NULL */
    Axis *space;              /* all its leaves, in the order of the memory that it walks */
    Axis *reduced;            /* the leaves that all its reductions are over, or NULL */
    PendingContraction *contraction;
    VEC(Operation *) operations;
    VEC(Store) stores;
    int views; /* the reshapes and transposes of its values; each may become a store */
    const Node *first_node;
    bool closed;
};

/* A value as an operation of a group. Its leaves are all of the space, or all but the reduced ones. */
struct FusedValue {
    FusionGroup *group;
    Operation *operation;
    Axis **axes; /* the group's axis for each of the value's own */
};

FusionGroup *group_of(const FusedValue *fused); /* follows merges */
/* A new group over that shape. The operation is left to the caller. */
FusedValue *group_over(Planner *planner, Dims shape, Order order);
bool group_is_full(const Planner *planner, const FusionGroup *group);
bool group_gathers(const FusionGroup *group);
bool group_reads(const FusionGroup *group, const PendingBuffer *buffer);
void group_close(Planner *planner, FusionGroup *group);

Operation *add_operation(Planner *planner, FusionGroup *group, Operation operation);
Operation *add_load(Planner *planner, FusionGroup *group, const Layout *layout, Axis **axes);
/* Returns `x` itself if it has that type. */
Operation *add_cast(Planner *planner, FusionGroup *group, Operation *x, DType to);

void set_fused(Planner *planner, Value value, FusedValue fused);
const FusedValue *open_fused(const Planner *planner, Value value);    /* NULL unless its group is open */
const FusedValue *fused_load(Planner *planner, const Layout *layout); /* in a new group */
/* A load in the open group that last loaded the same buffer, if that has reductions and its space fits; or
 * else NULL. So mean(x) and max(x) share one pass over x. */
const FusedValue *load_beside_others(Planner *planner, const Layout *layout);
Order fused_order(const FusedValue *fused, int rank); /* in which the group's loops walk the value's axes */
/* Gives the value's layout without a store. Returns false unless it is a load, or a contraction's result,
 * with one stride for each of its axes. A contraction's result is in memory only once its group is closed. */
bool fused_as_view(Planner *planner, const FusedValue *fused, Type type, Layout *view);
/* The first stores to a new packed buffer. Both cast to the type of the memory, and close the group. */
Layout fused_store(Planner *planner, const FusedValue *fused, Type type, Order order);
void fused_store_into(Planner *planner, const FusedValue *fused, const Layout *to);

#endif
