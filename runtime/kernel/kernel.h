/* The kernel IR: what the planner decides, as plain data that no target owns.
 *
 * A kernel is one piece of work over buffers. The most common kind is a formula: a short SSA program that is
 * evaluated at every point of an iteration space. For `x - mean(x, axis 1)` on f32[N, C], `dimc plan` prints
 *
 *     kernel 0  for i0 < N, reduce r1 < C    # mean, sub
 *       v0: f32 = load %x[C*i0 + r1]
 *       v1: f32 = mean v0
 *       v2: f32 = sub v0, v1
 *       store %y[C*i0 + r1] = v2
 *
 * Every value has an element type. All reductions of a formula are over its reduced axes, so `v1` has one
 * value for each `i0`, and an instruction that reads it sees that value all along `r1`. How often `x` is read
 * to achieve that, and by how many threads, is for the target to decide.
 *
 * One kernel serves all sizes, so it holds no number that a size changes. It names each extent, stride and
 * offset by a slot: the plan knows the slot's dim expression, such as `C`, and a bind computes its value. */
#ifndef DIMC_RUNTIME_KERNEL_KERNEL_H
#define DIMC_RUNTIME_KERNEL_KERNEL_H

#include "runtime/reference/reference.h"

typedef int Slot;

/* A strided part of a buffer: element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ...
 * These count elements. A stride of 0 repeats an element, which is how an operand is broadcast. */
typedef struct Access {
    int buffer;
    DType dtype;
    int rank;
    Slot offset;
    const Slot *shape;
    const Slot *strides; /* NULL if dense and row-major; never NULL in a formula */
    bool written;
} Access;

typedef enum Opcode {
    OP_LOAD,
    OP_STORE,       /* of operand 0, which has the access's element type */
    OP_CONTRACTION, /* in an epilogue: the element of the contraction's result, which its access holds */
    OP_POINTWISE,   /* a pointwise primitive; a cast converts to the instruction's type */
    OP_REDUCTION,   /* a reduction primitive, over the reduced axes */
    OP_GATHER,      /* a load whose element is moved by indices: see Lookup */
} Opcode;

enum { MAX_OPERANDS = 3 };

/* It means what its primitive does (ir/primitive.h), so a result of type f16 is rounded to f16. */
typedef struct Instruction {
    Opcode opcode;
    Primitive primitive;
    DType dtype;
    int operand_count, operands[MAX_OPERANDS]; /* the positions of earlier instructions */
    int access;                                /* of a load, a store or a contraction: among the kernel's */
    bool spread;                    /* it differs along the reduced axes; a reduction's result does not */
    int first_lookup, lookup_count; /* of a gather: among the formula's */
} Instruction;

/* One index of a gather. It names a position along an axis of the table, and so adds position * stride to the
 * element of the table's access. `gather %x[64*i0 + 8*%rows[i1] + %columns[i2]]` has two. The accesses of the
 * indices follow that of the table. Each lookup of a formula has the LookupParameters, one after another.
 * An index that is out of range is an error, even where the iteration space is empty. */
typedef struct Lookup {
    int axis; /* this and the site are for the message */
    Site site;
} Lookup;

enum LookupParameters { LOOKUP_SIZE, LOOKUP_STRIDE, LOOKUP_PARAMETERS };

/* Each of its accesses has the shape of the iteration space. The axes are in the order of the memory that
 * they walk, the outermost first. A set of axes is a mask, with bit i for axis i. */
typedef struct Formula {
    const Instruction *instructions;
    int count;
    int rank;
    const Slot *extents;
    uint32_t reduced_axes;
    const Lookup *lookups;
} Formula;

enum { MAX_SPATIAL = 3 };

/* An operand of a contraction may be narrower than the result. Its access then holds levels: f16, bf16, or
 * integers of 8 or 4 bits, each of which stands for (level - zero) * scale.
 *
 * Narrow weights are one constant for the whole batch, and their zeros and scales are constants [blocks,
 * columns]. If x is narrow too, the contraction is an integer product, of one of two forms:
 *
 * - 8 bits by 8 bits: x has one zero and one scale, and the weights have one block and whole zeros. Without
 *   any scale, the sums wrap as i32, and the weights may be any tensor of a run.
 * - i8 by 4 bits, in a matmul: x is dense, without a zero, and has a dense f32 scale for each of its blocks.
 */
typedef struct Quantization {
    int zero, scale; /* their positions among the kernel's accesses, or 0 for none */
    int64_t block;   /* so many terms of a sum share a zero and a scale; 0 for all */
} Quantization;

enum { BLOCK_GRANULE = 8 }; /* a block is a multiple of it */

/* A matmul, a conv or a window reduction. Its result can be seen as a matrix: a matmul's columns are its last
 * axis, and with `channels_last` a column is a channel and a row is a position [N, spatial...]. */
typedef struct Contraction {
    Primitive primitive;
    bool channels_last;   /* of the result of a conv or a window, which is otherwise row-major */
    bool result_is_kept;  /* later steps read it; otherwise only the epilogue does, and may overwrite it */
    uint32_t column_axes; /* those of the epilogue's axes that walk along a row of that matrix */
    Quantization of_x, of_weights;
    /* The rest is not for a matmul. Its parameters are the padding before each spatial axis. */
    int spatial;
    int64_t groups;
    int64_t window[MAX_SPATIAL], strides[MAX_SPATIAL], dilations[MAX_SPATIAL], input_dilations[MAX_SPATIAL];
} Contraction;

/* A contraction's accesses. A matmul's operands have their vectors and batches filled up with axes of size 1,
 * to the rank of the result. A window has no weights. The zeros and scales follow, and then the
 * epilogue's accesses. */
enum { CONTRACTION_RESULT, CONTRACTION_X, CONTRACTION_WEIGHTS };

/* Each kind lists its accesses, and after the semicolon its parameters. */
typedef enum KernelKind {
    KERNEL_FORMULA,     /* those of its instructions; those of its lookups */
    KERNEL_CONTRACTION, /* see above; its formula is an epilogue without reductions, and may be empty */
    KERNEL_SIZES,       /* result; its elements */
    KERNEL_PAD,         /* result, x, fill; the padding before each axis */
    KERNEL_GATHER,      /* result, x, index, each without gaps; the GatherParameters */
    KERNEL_SCATTER,     /* the ScatterAccesses; the primitive that combines, or PRIM_NONE */
    KERNEL_SORT,        /* result, keys, both without gaps and with the axis innermost; the SortParameters */
    KERNEL_DENSE,       /* any one primitive: its result and operands, all dense; those of its `op` */
    KERNEL_MEASURE,     /* finds a data-dependent size: maybe room for the result, then operands; those of its
                           `op`, and then that symbol */
    KERNEL_CONTROL, /* an `if` or a `loop`, which the execution runs and no target: see Control in plan.h */
} KernelKind;

/* As x lies in memory, it is [GATHER_OUTER, GATHER_LENGTH, GATHER_INNER]. GATHER_AXIS is for messages. */
enum GatherParameters { GATHER_OUTER, GATHER_LENGTH, GATHER_INNER, GATHER_AXIS };
/* The first three are dense. Each coordinate of the index's tuples has an access of its own. */
enum ScatterAccesses { SCATTER_RESULT, SCATTER_X, SCATTER_UPDATES, SCATTER_COORDINATES };
/* Only the first SORT_WANTED indices of each row need to be written. */
enum SortParameters { SORT_LENGTH, SORT_WANTED, SORT_DESCENDS };

typedef struct Kernel {
    KernelKind kind;
    const char *name;    /* for a profile: "loop", "reduce", "copy", or the name of a primitive */
    const char *sources; /* the source ops behind it: "group_norm, silu" */
    Site site;
    const Access *accesses;
    const Slot *parameters;
    int access_count, parameter_count;
    Formula formula;
    const Contraction *contraction;
    /* A chain is a matmul, maybe a formula that reduces each row of its result, and a matmul with that as its
     * x, as in attention. They are steps in a row, and run together on one block of rows after another. So
     * the matrices between them are never whole: their buffers are BUFFER_LOCAL, and lie dense and row-major.
     */
    int chain_length; /* in a chain's last step, whose accesses end with all that the others read; else 0 */
    bool is_chained;  /* it is one of the others */
    const DecodedOp *op;
    const struct Control *control;
    bool is_carry; /* it copies its first access to its second, and is skipped if they have one address */
} Kernel;

static inline bool has_axis(uint32_t axes, int axis)
{
    return axes >> axis & 1;
}

static inline bool contraction_has_weights(const Contraction *contraction)
{
    return contraction->primitive == PRIM_MATMUL || contraction->primitive == PRIM_CONV;
}

/* The number of its accesses that are not the epilogue's. */
static inline int contraction_access_count(const Contraction *contraction)
{
    Quantization x = contraction->of_x, weights = contraction->of_weights;
    return 2 + contraction_has_weights(contraction) + !!x.zero + !!x.scale + !!weights.zero + !!weights.scale;
}

#endif
