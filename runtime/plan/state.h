/* What the planner knows during its walk: where each value is, and the kernels so far.
 *
 * A PendingBuffer, PendingAccess or PendingKernel becomes a Buffer, an Access or a Kernel of the plan, unless
 * nothing turns out to read it. Until then it holds dims and pointers in place of slots and indices. */
#ifndef DIMC_RUNTIME_PLAN_STATE_H
#define DIMC_RUNTIME_PLAN_STATE_H

#include "ir/build/builder.h"
#include "runtime/kernel/target.h"

typedef struct FusionGroup FusionGroup;
typedef struct FusedValue FusedValue;

typedef struct PendingBuffer {
    BufferKind kind;
    DType dtype;
    const char *name;
    Dims shape; /* in any order: it gives the size */
    int input;  /* of an input: its index */
    ConstantBytes bytes;
    bool live;                           /* it is an output, or a live kernel reads it */
    bool raw_bools;                      /* its bools were moved as bytes, so true may be any byte but 0 */
    const DType *cast_from;              /* the type that its elements had before a cast, or NULL */
    const struct PendingBuffer *extends; /* a donated input, all of which it holds at the same places */
    struct BufferUse *use;               /* while chains are formed */
    FusionGroup *last_loader;            /* the group that loaded from it last */
    int number;                          /* among the plan's buffers, from 1; 0 until a step uses it */
} PendingBuffer;

/* The axes as they are nested in memory, the outermost first. Channels last is {0, 2, 3, 1}. */
typedef struct Order {
    uint8_t axes[MAX_RANK];
} Order;

/* Where the elements of a tensor lie. A transpose, a slice or a broadcast only gives another Layout. */
typedef struct Layout {
    PendingBuffer *buffer;
    Dims shape;
    const Dim *strides; /* in elements; NULL if dense and row-major */
    Dim offset;
    Order order;
} Layout;

typedef struct PendingAccess {
    Layout layout;
    bool written;
} PendingAccess;

/* A group's kernel gets its content last, when it is known which of the group's values are read. */
typedef struct PendingKernel {
    Kernel kernel;    /* without accesses, parameters and extents */
    const Node *node; /* that it was made for; the first one of a group */
    VEC(PendingAccess) accesses;
    Dims parameters, extents;
    Dims defines; /* the symbols that it measures */
    Control *control;
    PendingBuffer **results; /* of a control step */
    const Layout **built_in; /* by argument of a control step: the constant that its bodies get, or NULL */
    FusionGroup *group;
    const char *fallback; /* why it must run on the reference engine, or NULL */
    bool live;            /* it measures a size, or writes a live buffer */
} PendingKernel;

/* Where a value is: in memory, in a group, or both. */
typedef struct Location {
    const Layout *layout;
    const FusedValue *fused;
    const char *missing;  /* why a constant is in neither */
    PendingKernel *sort;  /* of an argsort that has a KERNEL_SORT */
    int readers;          /* the operands in the whole graph that are this value */
    int widening_readers; /* those among them that need it only as narrow weights (narrow.h) */
    bool is_cast_to_f32;  /* by one of them */
    bool returned;        /* as an output or an update */
    const struct PendingDonation *donation; /* of the input whose elements it may hold; else NULL */
} Location;

typedef struct Planner {
    Env *env;
    Arena *arena;     /* for the time of planning */
    Arena *constants; /* for the bytes of new constants, which last until the plan is compiled */
    Plan *plan;
    Procedure *procedure;
    const Graph *graph;
    const Target *target;
    Dim zero, one;
    Location *locations; /* by value */
    struct PendingDonation *donations;
    VEC(PendingKernel *) kernels;
    int64_t evaluation_budget; /* the elements that may still be read and written to fold constants */
    Map named_offsets;         /* from a symbol to the offset that it stands for: see `advanced_offset` */
    Map streams;               /* of the random keys so far: how often each has been repeated */
    int64_t outer_stream;      /* of a body: see ir/streams.h */

    const char *const *fallbacks; /* by node: why it must run on the reference engine, or NULL */
    /* What is being worked on, for the source ops of a kernel and for the blame after a failure. */
    const Node *node;
    const FusionGroup *lowered_group;
} Planner;

static inline Location *location_of(const Planner *planner, Value value)
{
    return &planner->locations[value->id];
}

/* Makes `node` the one that is being worked on. */
void begin_node(Planner *planner, const Node *node);
void set_layout(Planner *planner, Value value, Layout layout);
/* Appends a kernel for the current node. */
PendingKernel *add_kernel(Planner *planner, KernelKind kind, const char *name);
void add_access(Planner *planner, PendingKernel *kernel, const Layout *layout, bool written);
/* A KERNEL_DENSE that broadcasts `from` to `to`. Both are dense, so unlike a formula it needs no strides. */
void add_dense_copy(Planner *planner, const Layout *to, const Layout *from);
/* The stream of a key, a branch or a loop among all those of the plan. A model may write one number twice, so
 * this also takes in how often the number has come up before. */
uint64_t unused_stream(Planner *planner, const Node *node);

#endif
