/* The routine for a KERNEL_SCATTER. x is a list of pieces, and each tuple of coordinates names one. A task
 * owns a range of the pieces: it copies them, goes through all the tuples in order, and applies those that
 * fall into its range. So no two threads write one element, and the order of a sum is always the same. */
#include "runtime/cpu/loop/gather.h"
#include "runtime/cpu/routines.h"
#include "runtime/reference/element.h"
#include "runtime/reference/odometer.h"

#include <stdatomic.h>
#include <string.h>

enum { TUPLES_AT_ONCE = 512, CYCLES_FOR_A_TUPLE = 4 };

typedef struct Scatter {
    int depth;
    int64_t sizes[MAX_RANK];              /* of the axes that the coordinates go into */
    int64_t pieces, piece, tuples, tasks; /* `piece` counts the elements of one */
    int rank;                             /* of the tuples, without their axes of size 1; at least 1 */
    int64_t shape[MAX_RANK], (*strides)[MAX_RANK]; /* the strides are by coordinate */
    atomic_bool found_bad_index;
} Scatter;

static void *new_scatter(Arena *arena, const Job *job)
{
    Scatter *scatter = NEW(arena, Scatter);
    scatter->depth = job->kernel->access_count - SCATTER_COORDINATES;
    scatter->strides = arena_alloc(arena, (size_t)scatter->depth, sizeof *scatter->strides);
    return scatter;
}

static void bind_tuples(Scatter *scatter, const Frame *frame, const Access *coordinates)
{
    scatter->tuples = access_count(frame, coordinates);
    scatter->rank = 0;
    scatter->shape[0] = 1;
    for (int axis = 0; axis < coordinates->rank; axis++) {
        if (frame->slots[coordinates->shape[axis]] == 1)
            continue;
        for (int i = 0; i < scatter->depth; i++)
            scatter->strides[i][scatter->rank] = frame->slots[coordinates[i].strides[axis]];
        scatter->shape[scatter->rank++] = frame->slots[coordinates->shape[axis]];
    }
    scatter->rank = MAX(scatter->rank, 1);
}

/* Each task reads all the tuples, so there are several only if moving the elements is most of the work. */
static Work bind(const Job *job)
{
    Scatter *scatter = job->state;
    const Access *x = &job->kernel->accesses[SCATTER_X];
    bind_tuples(scatter, job->frame, &job->kernel->accesses[SCATTER_COORDINATES]);
    access_shape(job->frame, x, scatter->sizes);
    int64_t count = access_count(job->frame, x);
    scatter->pieces = count > 0;
    for (int i = 0; count && i < scatter->depth; i++)
        scatter->pieces *= scatter->sizes[i];
    scatter->piece = count / MAX(scatter->pieces, 1);
    double cost = ((double)count + (double)scatter->tuples * (double)scatter->piece) *
                  (double)dtype_size(x->dtype) / BYTES_A_CYCLE;
    bool shares = cost > 2.0 * CYCLES_FOR_A_TUPLE * (double)scatter->tuples;
    scatter->tasks = MIN(scatter->pieces, shares ? job->threads : 1);
    return (Work){scatter->tasks, 0, cost};
}

/* Consecutive updates, and the numbers of their pieces. Only those from `begin` up to `end` are applied. */
typedef struct Updates {
    char *result;
    const char *elements;
    const int64_t *pieces;
    int64_t count, piece, begin, end;
} Updates;

/* NOLINTBEGIN(bugprone-macro-parentheses): `Type` is a type */
/* Sets each element `a` of the result to a formula of it and its update `b`. The inner loop has a constant
 * length, so that it becomes vector code. */
#define COMBINE(Type, formula)                                                                               \
    for (int64_t i = 0; i < u.count; i++) {                                                                  \
        if (u.pieces[i] < u.begin || u.pieces[i] >= u.end)                                                   \
            continue;                                                                                        \
        Type *to = (Type *)(void *)u.result + u.pieces[i] * u.piece, a, b, block[8];                         \
        const Type *from = (const Type *)(const void *)u.elements + i * u.piece;                             \
        int64_t k = 0;                                                                                       \
        for (; k + COUNT(block) <= u.piece; k += COUNT(block)) {                                             \
            for (int lane = 0; lane < COUNT(block); lane++)                                                  \
                a = to[k + lane], b = from[k + lane], block[lane] = formula;                                 \
            memcpy(to + k, block, sizeof block);                                                             \
        }                                                                                                    \
        for (; k < u.piece; k++)                                                                             \
            a = to[k], b = from[k], to[k] = formula;                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

INLINE void replace_bytes(Updates u, int64_t bytes)
{
    for (int64_t i = 0; i < u.count; i++)
        if (u.pieces[i] >= u.begin && u.pieces[i] < u.end)
            memcpy(u.result + u.pieces[i] * bytes, u.elements + i * bytes, (size_t)bytes);
}

/* A constant size turns the memcpy into one move. */
static void replace(Updates u, int64_t bytes)
{
    switch (bytes) {
    case 1: replace_bytes(u, 1); break;
    case 2: replace_bytes(u, 2); break;
    case 4: replace_bytes(u, 4); break;
    case 8: replace_bytes(u, 8); break;
    default: replace_bytes(u, bytes);
    }
}

static void combine_floats(Updates u, Primitive combine)
{
    switch (combine) {
    case PRIM_ADD: COMBINE(float, a + b); break;
    case PRIM_MUL: COMBINE(float, a *b); break;
    case PRIM_MAXIMUM: COMBINE(float, isnan(a) || a > b ? a : b); break;
    default: COMBINE(float, isnan(a) || a < b ? a : b);
    }
}

static void combine_any(Updates u, Primitive combine, DType dtype)
{
    for (int64_t i = 0; i < u.count; i++) {
        for (int64_t k = 0; u.pieces[i] >= u.begin && u.pieces[i] < u.end && k < u.piece; k++) {
            int64_t at = u.pieces[i] * u.piece + k;
            Scalar a = scalar_load(dtype, u.result, at), b = scalar_load(dtype, u.elements, i * u.piece + k);
            scalar_store(dtype, u.result, at, element_binary(combine, dtype, a, b));
        }
    }
}

static void apply(Updates u, Primitive combine, DType dtype)
{
    if (combine == PRIM_NONE) {
        replace(u, u.piece * (int64_t)dtype_size(dtype));
    } else if (dtype == F32) {
        combine_floats(u, combine);
    } else if (combine == PRIM_ADD && dtype == F64) {
        COMBINE(double, a + b);
    } else if (combine == PRIM_ADD && (dtype == I64 || dtype == U64)) {
        COMBINE(uint64_t, a + b);
    } else if (combine == PRIM_ADD && (dtype == I32 || dtype == U32)) {
        COMBINE(uint32_t, a + b);
    } else {
        combine_any(u, combine, dtype);
    }
}

/* For `count` tuples along the last axis, from `position` on. Returns false if a coordinate is out of range.
 */
static bool find_pieces(const Job *job, const int64_t *position, int64_t count, int64_t *pieces)
{
    const Scatter *scatter = job->state;
    const Picks *picks = job->detail;
    memset(pieces, 0, (size_t)count * sizeof *pieces);
    int64_t stride = 1;
    for (int i = scatter->depth - 1; i >= 0; stride *= scatter->sizes[i--]) {
        const Access *coordinate = &job->kernel->accesses[SCATTER_COORDINATES + i];
        int64_t first = 0;
        for (int axis = 0; axis < scatter->rank; axis++)
            first += position[axis] * scatter->strides[i][axis];
        IndexRun run = {access_pointer(job->frame, coordinate) +
                            first * (int64_t)dtype_size(coordinate->dtype),
                        coordinate->dtype,
                        count,
                        scatter->strides[i][scatter->rank - 1],
                        scatter->sizes[i],
                        stride};
        if (!picks->add_offsets(pieces, &run))
            return false;
    }
    return true;
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    Scatter *scatter = job->state;
    const Access *accesses = job->kernel->accesses;
    int64_t pieces[TUPLES_AT_ONCE], share = divide_up(scatter->pieces, scatter->tasks);
    Updates updates = {access_pointer(job->frame, &accesses[SCATTER_RESULT]),
                       access_pointer(job->frame, &accesses[SCATTER_UPDATES]),
                       pieces,
                       .piece = scatter->piece,
                       .begin = MIN(begin * share, scatter->pieces),
                       .end = MIN(end * share, scatter->pieces)};
    int64_t bytes = scatter->piece * (int64_t)dtype_size(accesses->dtype);
    const char *x = access_pointer(job->frame, &accesses[SCATTER_X]);
    if (x != updates.result) /* they are one if x is donated */
        memcpy(updates.result + updates.begin * bytes, x + updates.begin * bytes,
               (size_t)((updates.end - updates.begin) * bytes));
    int last = scatter->rank - 1;
    Odometer rows = odometer_over(scatter->shape, last);
    for (bool more = scatter->tuples > 0; more; more = odometer_next(&rows)) {
        for (rows.index[last] = 0; rows.index[last] < scatter->shape[last];
             rows.index[last] += updates.count) {
            updates.count = MIN(scatter->shape[last] - rows.index[last], TUPLES_AT_ONCE);
            if (!find_pieces(job, rows.index, updates.count, pieces)) {
                atomic_store(&scatter->found_bad_index, true);
                return;
            }
            apply(updates, (Primitive)job_parameter(job, 0), accesses->dtype);
            updates.elements += updates.count * bytes;
        }
    }
}

static void finish(const Job *job)
{
    Scatter *scatter = job->state;
    if (!atomic_exchange(&scatter->found_bad_index, false) && scatter->tasks)
        return;
    for (int i = 0; scatter->tuples && i < scatter->depth; i++)
        check_indices(job->frame, &job->kernel->accesses[SCATTER_COORDINATES + i], i, scatter->sizes[i]);
}

const Routine scatter_routine = {.new_state = new_scatter, .bind = bind, .run = run, .finish = finish};
