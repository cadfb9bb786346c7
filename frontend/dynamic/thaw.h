/* Frees the sizes that an exporter froze into a model, as `--dynamic` does. To thaw a model is to build it
 * op by op with the new input types, and to put dims in place of the numbers that stood for them:
 *
 *     frozen_sizes.h   which dims a number can stand for, and which constraints pin the model to them
 *     factors.h        the target of a reshape, from where the axes of its operand come from
 *     bounds.h         the sizes of expands and resizes, and the bounds of slices and splits
 *     indices.h        index tensors that walk over a freed axis
 *     padding.h        the padding of a strided convolution or pooling that was computed from the size
 *     stretch.h        constants, ranges and masks, once an op needs them at a freed size
 *     build.h          builds one op, and stretches its operands if it would pin the model otherwise
 *
 * The ONNX importer calls these for each node, so that the shape arithmetic which a model still has keeps its
 * meaning. Other formats are loaded as they are, and thawed by graph.h. This file has the shared state. */
#ifndef DIMC_FRONTEND_DYNAMIC_THAW_H
#define DIMC_FRONTEND_DYNAMIC_THAW_H

#include "frontend/dynamic/frozen_sizes.h"

/* Sizes that are put in once the model is thawed. The list lives in its arena. */
typedef struct LateSizes {
    Arena *arena;
    VEC(NamedSize) sizes;
} LateSizes;

typedef struct Thaw {
    FrozenSizes frozen;
    Graph *graph;
    Arena *arena;
    VEC(Dims) shapes; /* those with a freed dim so far; a shape is listed again only after another */
    Map joined;       /* a dim that a concat gave, to a Map of where its parts end, by the frozen size */
    Map merges, latest_merge; /* see factors.c */
    Map stretched;            /* see stretch.c */
    const char *obstacle;     /* the constant at which the last stretch ended, in words */
    Dim stride; /* while an index is stretched: that of the axis which it walks over; else NULL */
    Map notes;
    Map padding_notes; /* a value that gets uneven padding, to the note which says so */
    bool pads_same;    /* the model is known to pad as TensorFlow does */
    bool kept_padding; /* before that was known, an op kept padding that may be "same" */
    bool has_refused;  /* the last error came from `thaw_refuse` */
} Thaw;

Thaw *thaw_new(Arena *arena, Graph *graph, bool pads_same);

/* Adds an input of the type `written`, which had the sizes `frozen`: each is negative where it was not fixed,
 * and the list is NULL if the rank was unknown. A fixed size in place of another becomes a symbol for now,
 * and goes to `late`. */
Value thaw_add_input(Thaw *thaw, const char *name, const char *written, Ints frozen, LateSizes *late);

/* After each op, for each of its results. */
void thaw_see(Thaw *thaw, Value value);

/* Notes a change at the op of the Env's site. `constant` may be NULL. */
void thaw_note(Thaw *thaw, const char *constant, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same for a list, if it differs. `reading` says how an ambiguous number was read, or is NULL. */
bool thaw_note_list(Thaw *thaw, const char *constant, Dims before, Dims after, const char *reading);
/* Notes the constraints from number `first` on that rule out sizes near the frozen ones. The frozen file
 * showed no sign of them, and a runtime other than dimc will not check them. */
void thaw_note_narrowing(Thaw *thaw, const Graph *graph, int first);

/* The error for a size that the op at the Env's site keeps from being freed. */
_Noreturn void thaw_refuse(Thaw *thaw, const char *symbols, const char *why);

#endif
