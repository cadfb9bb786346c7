/* A group is a formula over one space of axes, which becomes one loop.
 *
 * The space is the common refinement of the shapes of its values. Each axis of a value is a run of the
 * space's leaves, so inside a group a reshape or a transpose only changes which leaves those are. */
#ifndef DIMC_RUNTIME_GROUP_H
#define DIMC_RUNTIME_GROUP_H

#include "runtime/cpu/contract/contract.h"
#include "runtime/cpu/loop/loop.h"
#include "runtime/plan/planner.h"

/* Compiling a loop takes quadratic time in its terms and stores, and each view may become a store. */
enum { MAX_GROUP_TERMS = 96, MAX_GROUP_VIEWS = 96 };

/* A leaf, or the product of two axes, or another name for one. NULL is an axis of size 1. */
typedef struct Axis {
    Dim size; /* of a leaf */
    struct Axis *outer, *inner;
} Axis;

typedef struct Leaves {
    Axis *items[MAX_RANK];
    int count;
} Leaves;

/* Memory, with the group's axis for each of its own. */
typedef struct Mapped {
    Layout layout;
    Axis **axes;
} Mapped;

typedef struct Term {
    LinkOp op;
    struct Term *a, *b;
    const Mapped *source; /* of a load */
    bool mean;
    bool per_unit; /* it has none of the reduced axes */
    const char *source_op;
    /* For lowering. */
    int readers, operation;
    struct Term *reader;
} Term;

typedef struct Store {
    Term *term;
    Mapped target;
    bool own; /* the target is packed in a buffer that was made for it */
} Store;

/* A contraction, whose result is what the group's formula starts from. */
typedef struct Head {
    ContractSpec spec;
    const char *name;
    Layout result, x, w; /* in the ranks that the kernel wants; `w` has no storage for a window */
    Value weights;
    Dims parameters;
    Term *term;
    Axis *columns;
} Head;

struct Group {
    Group *merged_into;
    Axis *space; /* in the order of its memory */
    Axis *reduced;
    Head *head;
    VEC(Term *) terms;
    VEC(Store) stores;
    int views;
    Site site;
    bool closed; /* it has its place among the steps: it may get more stores, but no more terms */
};

/* A value as a term of a group. Its leaves are all of the space, or all but the reduced ones. */
struct Fused {
    Group *group;
    Term *term;
    Axis **axes;
};

/* space.c */
Leaves leaves_of(Axis *axis);
Leaves leaves_in_order(Axis *const *axes, int rank, Order order);
bool leaves_equal(const Leaves *a, const Leaves *b);
int leaves_find(const Leaves *leaves, const Axis *leaf); /* or -1 */
uint32_t leaves_mask(const Leaves *space, Axis *axis);
Leaves leaves_select(const Leaves *space, uint32_t mask);
Dims leaves_sizes(Planner *planner, const Leaves *leaves);
Axis *axis_join(Planner *planner, const Leaves *leaves);
/* Cuts a run of the group's leaves into axes of the given sizes, splitting leaves where it has to. */
bool space_carve(Planner *planner, const Group *group, Leaves run, Dims sizes, Axis **axes);
/* The stride along each leaf of the space. */
void leaf_strides(Planner *planner, const Mapped *mapped, const Leaves *space, Dim *strides);

/* group.c */
bool is_fusable(DType dtype);
Group *group_of(const Fused *fused);
Fused *group_over(Planner *planner, Dims shape,
                  Order order); /* a new group; the term is left to the caller */
void group_close(Planner *planner, Group *group);
Term *add_term(Planner *planner, Group *group, LinkOp op, Term *a, Term *b);
Term *add_load(Planner *planner, Group *group, const Layout *layout, Axis **axes);
Term *add_rounding(Planner *planner, Group *group, Term *term, DType dtype);
void set_fused(Planner *planner, Value value, Fused fused);
const Fused *fused_load(Planner *planner, const Layout *layout); /* in a new group */
const Fused *open_fused(const Planner *planner, Value value);    /* NULL unless its group is open */
/* In the open group that last loaded the same buffer, if its space fits; or else NULL. */
const Fused *load_beside_others(Planner *planner, const Layout *layout);
Order fused_order(const Fused *fused, int rank);
/* Where the term is a load that strides can express. A head's result is there once its group is closed. */
bool fused_as_view(Planner *planner, const Fused *fused, Type type, Layout *view);
Layout fused_store(Planner *planner, const Fused *fused, Type type, Order order);
void fused_store_into(Planner *planner, const Fused *fused, const Layout *target);

/* reload.c */
const Fused *reload(Planner *planner, Value value);  /* in a new group; its old one, if any, is closed */
const Fused *term_of(Planner *planner, Value value); /* in its own group if that is open, or else reloaded */

/* lower.c: fills in the draft of a group. It stays without uses if nothing needs the group. */
void lower_group(Planner *planner, Draft *draft);
/* contraction.c: takes over the terms that the kernel can do in its registers, and fills in the draft. */
ContractStep *lower_head(Planner *planner, Draft *draft);

#endif
