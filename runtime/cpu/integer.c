/* The routine for one pointwise op of two operands on i32 or i64, which an f32 cannot hold. */
#include "runtime/cpu/machine/isa.h"
#include "runtime/cpu/routines.h"
#include "runtime/reference/integers.h"
#include "runtime/reference/odometer.h"

#include <string.h>

enum { RESULT, LEFT, RIGHT };

/* A run of evenly spaced elements in each of the three tensors. The strides count bytes. */
typedef struct IntegerLine {
    char *data[ODOMETER_TENSORS];
    int64_t strides[ODOMETER_TENSORS], count;
} IntegerLine;

INLINE Scalar load(DType dtype, const char *from)
{
    int32_t narrow;
    Scalar wide;
    memcpy(dtype == I32 ? (void *)&narrow : &wide, from, dtype == I32 ? sizeof narrow : sizeof wide);
    return dtype == I32 ? (Scalar){.i = narrow} : wide;
}

INLINE void apply_typed(Primitive primitive, DType dtype, IntegerLine line)
{
    for (int64_t i = 0; i < line.count; i++) {
        Scalar a = load(dtype, line.data[LEFT] + i * line.strides[LEFT]);
        Scalar b = load(dtype, line.data[RIGHT] + i * line.strides[RIGHT]);
        uint64_t result = integer_binary(primitive, true, a, b);
        char *to = line.data[RESULT] + i * line.strides[RESULT];
        if (primitive == PRIM_EQUAL || primitive == PRIM_LESS || primitive == PRIM_LESS_EQUAL)
            *to = (char)result;
        else if (dtype == I32)
            memcpy(to, &(uint32_t){(uint32_t)result}, sizeof(uint32_t));
        else
            memcpy(to, &result, sizeof result);
    }
}

INLINE void apply_as(Primitive primitive, DType dtype, const IntegerLine *line)
{
    if (dtype == I32)
        apply_typed(primitive, I32, *line);
    else
        apply_typed(primitive, I64, *line);
}

/* The cheapest ops get a loop each. */
static void apply(Primitive primitive, DType dtype, const IntegerLine *line)
{
    switch (primitive) {
    case PRIM_ADD: apply_as(PRIM_ADD, dtype, line); break;
    case PRIM_SUB: apply_as(PRIM_SUB, dtype, line); break;
    case PRIM_MUL: apply_as(PRIM_MUL, dtype, line); break;
    case PRIM_AND: apply_as(PRIM_AND, dtype, line); break;
    case PRIM_XOR: apply_as(PRIM_XOR, dtype, line); break;
    case PRIM_SHIFT_RIGHT: apply_as(PRIM_SHIFT_RIGHT, dtype, line); break;
    case PRIM_EQUAL: apply_as(PRIM_EQUAL, dtype, line); break;
    case PRIM_LESS: apply_as(PRIM_LESS, dtype, line); break;
    case PRIM_LESS_EQUAL: apply_as(PRIM_LESS_EQUAL, dtype, line); break;
    default: apply_as(primitive, dtype, line);
    }
}

/* Moves the last axes of the walk into the line, as far as they continue it in every tensor. */
static void take_line(Odometer *walk, IntegerLine *line)
{
    for (line->count = 1; walk->rank > 0; line->count *= walk->shape[--walk->rank]) {
        int last = walk->rank - 1;
        for (int i = 0; walk->shape[last] > 1 && i < ODOMETER_TENSORS; i++) {
            if (line->count == 1)
                line->strides[i] = walk->strides[i][last];
            else if (walk->strides[i][last] != line->strides[i] * line->count)
                return;
        }
    }
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Kernel *kernel = job->kernel;
    const Instruction *instructions = kernel->formula.instructions, *op = job->detail;
    const Access accesses[] = {[RESULT] = kernel->accesses[kernel->access_count - 1],
                               [LEFT] = kernel->accesses[instructions[op->operands[0]].access],
                               [RIGHT] = kernel->accesses[instructions[op->operands[1]].access]};
    Odometer walk = {.rank = accesses->rank};
    access_shape(job->frame, accesses, walk.shape);
    if (odometer_is_empty(&walk))
        return;
    for (int i = 0; i < ODOMETER_TENSORS; i++) {
        access_strides(job->frame, &accesses[i], walk.strides[i]);
        for (int axis = 0; axis < walk.rank; axis++)
            walk.strides[i][axis] *= walk.shape[axis] > 1 ? (int64_t)dtype_size(accesses[i].dtype) : 0;
    }
    IntegerLine line = {0};
    take_line(&walk, &line);
    char *bases[ODOMETER_TENSORS];
    for (int i = 0; i < ODOMETER_TENSORS; i++)
        bases[i] = access_pointer(job->frame, &accesses[i]);
    do {
        for (int i = 0; i < ODOMETER_TENSORS; i++)
            line.data[i] = bases[i] + walk.offsets[i];
        apply(op->primitive, accesses[LEFT].dtype, &line);
    } while (odometer_next(&walk));
}

const Routine integer_routine = {.run = run, .any_alignment = true};
