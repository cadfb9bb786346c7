/* A fusion group is a set of operations over one iteration space, which becomes one kernel. It may start from
 * a contraction, and is then that kernel's epilogue. */
#ifndef DIMC_RUNTIME_PLAN_GROUP_H
#define DIMC_RUNTIME_PLAN_GROUP_H

#include "runtime/plan/space.h"

/* It becomes an Instruction, if anything reads it. */
typedef struct Operation {
    Opcode opcode;
    Primitive primitive;
    DType dtype;
    int operand_count;
    struct Operation *operands[MAX_OPERANDS];
    const GroupAccess *source; /* of a load, or of a contraction's result */
    bool is_reduced;           /* it has none of the reduced axes */
    const Node *node;          /* that it was made for */
    bool live;                 /* once the group is lowered, */
    int instruction;           /* and then its position */
} Operation;

typedef struct Store {
    Operation *operation;
    GroupAccess to;
    bool own; /* it fills a packed buffer that was made for it */
} Store;

typedef struct PendingContraction {
    Contraction contraction;
    const char *name;
    Layout result, x, weights; /* as kernel.h describes them */
    Dims low;                  /* the padding before each spatial axis */
    Operation *operation;      /* that stands for its result */
    Axis *columns;
} PendingContraction;

struct FusionGroup {
    FusionGroup *merged_into;
    Axis *space;   /* in the order of its memory */
    Axis *reduced; /* the leaves that all its reductions are over, or NULL */
    PendingContraction *contraction;
    VEC(Operation *) operations;
    VEC(Store) stores;
    int views; /* each may become a store */
    const Node *first_node;
    bool closed; /* it has its place among the kernels: it may get more stores, but no more arithmetic */
};

/* A value as an operation of a group. Its leaves are all of the space, or all but the reduced ones. */
struct FusedValue {
    FusionGroup *group;
    Operation *operation;
    Axis **axes;
};

FusionGroup *group_of(const FusedValue *fused);
/* A new group over that shape. The operation is left to the caller. */
FusedValue *group_over(Planner *planner, Dims shape, Order order);
bool group_is_full(const Planner *planner, const FusionGroup *group);
void group_close(Planner *planner, FusionGroup *group);

Operation *add_operation(Planner *planner, FusionGroup *group, Operation operation);
Operation *add_load(Planner *planner, FusionGroup *group, const Layout *layout, Axis **axes);
Operation *add_cast(Planner *planner, FusionGroup *group, Operation *x,
                    DType to); /* or `x`, if it has that type */

void set_fused(Planner *planner, Value value, FusedValue fused);
const FusedValue *open_fused(const Planner *planner, Value value);    /* NULL unless its group is open */
const FusedValue *fused_load(Planner *planner, const Layout *layout); /* in a new group */
/* A load in the open group that last loaded the same buffer, if that has reductions and its space fits; or
 * else NULL. So mean(x) and max(x) share one pass over x. */
const FusedValue *load_beside_others(Planner *planner, const Layout *layout);
Order fused_order(const FusedValue *fused, int rank);
/* Where the operation is a load that strides can express. A contraction's result is there once its group is
 * closed. */
bool fused_as_view(Planner *planner, const FusedValue *fused, Type type, Layout *view);
/* Both cast to the type of the memory, and close the group. */
Layout fused_store(Planner *planner, const FusedValue *fused, Type type, Order order);
void fused_store_into(Planner *planner, const FusedValue *fused, const Layout *to);

#endif
