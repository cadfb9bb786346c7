/* The planner's own view of a graph: where each value lies, and the steps so far.
 *
 * It walks the graph once. A value is either in memory, as a Layout, or a term of a Group that is still being
 * fused. A group takes its place among the steps when something outside it first needs one of its values. */
#ifndef DIMC_RUNTIME_PLANNER_H
#define DIMC_RUNTIME_PLANNER_H

#include "ir/build/builder.h"
#include "ir/walk.h"
#include "runtime/cpu/machine/isa.h"
#include "runtime/kernel/plan.h"

typedef struct Group Group;

/* A buffer while it is planned. */
typedef struct Storage {
    BufferKind kind;
    DType dtype;
    Dims shape; /* in any order: it gives the size */
    int input;
    const void *data; /* of a constant, with its size and the blob that holds it, if any */
    size_t size;
    Blob *blob;
    bool live, needs_alignment;
    bool raw_bools; /* they were moved as bytes, so true may be any but 0 */
    Group *last_loader;
    int number; /* among the program's buffers, from 1 */
} Storage;

/* The axes as they are nested in memory, the outermost first. */
typedef struct Order {
    uint8_t axes[MAX_RANK];
} Order;

typedef struct Layout {
    Storage *storage;
    Dims shape;
    const Dim *strides; /* in elements; NULL if dense and row-major */
    Dim offset;
    Order order;
} Layout;

typedef struct Use {
    Layout layout;
    bool written;
} Use;

typedef struct Fused Fused;

/* A step while it is planned. A group's gets its content last, when its live values are known. */
typedef struct Draft {
    const StepKind *kind;
    const char *name, *sources;
    Site site;
    VEC(Use) uses;
    Dims parameters;
    const void *detail;
    Dim defines; /* the symbol that it measures */
    Group *group;
    bool live;
} Draft;

/* It has one of the two at least. */
typedef struct Place {
    const Layout *layout;
    const Fused *fused;
    const char *missing; /* why a constant has neither */
    Draft *sort;         /* of an argsort that has a step of its own */
    int readers;
    bool returned;
} Place;

typedef struct Planner {
    Env *env;
    Arena *arena; /* for the time of planning */
    Program *program;
    const Graph *graph;
    Isa isa;
    bool fuses;
    Dim zero, one;
    Place *places; /* by value */
    VEC(Draft *) drafts;
    int64_t evaluation_budget; /* the elements that may still be read and written to compute constants */
    Map packed;                /* from a constant to the contraction that has packed it */
} Planner;

static inline Place *place_of(const Planner *planner, Value value)
{
    return &planner->places[value->id];
}

/* planner.c */
void plan_program(Program *program, const Graph *graph, Engine engine);
Draft *draft_new(Planner *planner, const StepKind *kind, const char *name);
void draft_use(Planner *planner, Draft *draft, const Layout *layout, bool written);
void set_layout(Planner *planner, Value value, Layout layout);
Order order_of(const Planner *planner, Value x); /* in memory, or in its group */
Order result_order(const Planner *planner, Value y,
                   Value x);                     /* for a new buffer: x's, unless y is returned */
Layout layout_of(Planner *planner, Value value); /* stores it first, if it is only a term of a group */
Layout packed_layout_of(Planner *planner, Value value, DType dtype, Order order); /* copies it if need be */
Layout dense_layout_of(Planner *planner, Value value);
void copy_into(Planner *planner, Value value, const Layout *to);
/* A step that writes y, in a new buffer, from one operand or two. */
Draft *add_simple_step(Planner *planner, const StepKind *kind, Value y, Order order, const Layout *a,
                       const Layout *b, Dims parameters);

/* layout.c */
Order row_major(void);
Order channels_last(int rank);
Order order_by(const int *depths, int rank); /* equal depths keep their order */
void order_depths(Order order, int rank, int *depths);
Layout layout_new(Planner *planner, DType dtype, Dims shape, Order order); /* packed, in a new buffer */
const Dim *layout_strides(Planner *planner, const Layout *layout);
bool layout_is_packed(Planner *planner, const Layout *layout, Order order);
bool layout_is_whole(const Layout *layout, Dims shape); /* it has that rank, and repeats no element */
Layout layout_broadcast(Planner *planner, const Layout *layout, Dims shape);
bool same_size(const Planner *planner, Dim a, Dim b);

/* constants.c */
void plan_constant(Planner *planner, const Node *node);
bool plan_by_evaluating(Planner *planner, const Node *node);
Layout scalar_layout(Planner *planner, float number);
/* A constant with known sizes and strides, as a copy from it; returns its first element, or else NULL. */
const char *constant_view(Planner *planner, const Layout *layout, StridedCopy *view);
const void *keep_constant(Planner *planner, const Storage *storage); /* for the life of the program */

/* Each of these returns false for a node that it leaves to the reference kernel. */
bool plan_movement(Planner *planner, const Node *node);    /* movement.c */
bool plan_pointwise(Planner *planner, const Node *node);   /* fuse.c */
bool plan_reduction(Planner *planner, const Node *node);   /* fuse.c */
bool plan_unfused(Planner *planner, const Node *node);     /* unfused.c */
bool plan_contraction(Planner *planner, const Node *node); /* contraction.c */

/* schedule.c: drops the dead drafts, and gives the program its steps, buffers and slots. */
void schedule(Planner *planner, const Layout *results);

#endif
