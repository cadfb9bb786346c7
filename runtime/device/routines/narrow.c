#include "runtime/device/routines/narrow.h"

#include "runtime/device/routines/tiles.h"

#include <stdlib.h>

enum { FEW_ROWS = 4 }; /* each reads the levels; widening writes and reads at least twice as much */

/* The buffers of these formulas. */
enum { RESULT, X, LEVELS, ZERO, SCALE, BUFFERS };

typedef struct SpaceAxis {
    int64_t size, strides[BUFFERS];
} SpaceAxis;

/* An axis along which the result does not move is summed over. */
typedef struct IterationSpace {
    SpaceAxis axes[MAX_RANK];
    int rank;
} IterationSpace;

/* All its sizes are constants, so it has slots and buffers of its own, and the plan need not know of it. */
typedef struct OwnFormula {
    Plan plan; /* only its sizes and its buffers */
    VEC(int64_t) slots;
    Kernel kernel;
    DeviceCode code;
} OwnFormula;

typedef struct NarrowWeights {
    const OwnFormula *widening, *row_product; /* the second may be NULL */
    const Access *accesses[BUFFERS];          /* of the contraction; a zero or a scale may be NULL */
    int64_t count, row_stride, column_stride; /* of the widened weights */
} NarrowWeights;

typedef struct FormulaBuilder {
    Arena *arena;
    Dim any_dim;
    const NarrowWeights *weights;
    const IterationSpace *space;
    OwnFormula *own;
    VEC(Access) accesses;
    VEC(Instruction) instructions;
} FormulaBuilder;

static Slot add_slot(FormulaBuilder *builder, int64_t value)
{
    PUSH(builder->arena, &builder->own->plan.sizes, dim_like(builder->any_dim, value));
    PUSH(builder->arena, &builder->own->slots, value);
    return builder->own->slots.count - 1;
}

static int add_instruction(FormulaBuilder *builder, Instruction instruction)
{
    PUSH(builder->arena, &builder->instructions, instruction);
    return builder->instructions.count - 1;
}

/* A load, or for the result a store of `stored`. */
static int add_transfer(FormulaBuilder *builder, int buffer, int stored)
{
    const Formula *formula = &builder->own->kernel.formula;
    DType dtype = builder->weights->accesses[buffer]->dtype;
    Slot *strides = NEW_ARRAY(builder->arena, Slot, formula->rank);
    bool writes = buffer == RESULT, spread = false;
    for (int i = 0; i < formula->rank; i++) {
        strides[i] = add_slot(builder, builder->space->axes[i].strides[buffer]);
        spread |= has_axis(formula->reduced_axes, i) && builder->space->axes[i].strides[buffer];
    }
    Access access = {buffer, dtype, formula->rank, add_slot(builder, 0), formula->extents, strides, writes};
    PUSH(builder->arena, &builder->accesses, access);
    return add_instruction(builder, (Instruction){writes ? OP_STORE : OP_LOAD,
                                                  PRIM_NONE,
                                                  dtype,
                                                  writes,
                                                  {stored},
                                                  builder->accesses.count - 1,
                                                  .spread = spread});
}

static int add_conversion(FormulaBuilder *builder, int value, DType to)
{
    return add_instruction(builder, (Instruction){OP_POINTWISE, PRIM_CAST, to, 1, .operands = {value}});
}

/* Combines a value with the elements of a buffer, if there is that buffer. */
static int add_step(FormulaBuilder *builder, int value, Primitive primitive, int buffer)
{
    if (!builder->weights->accesses[buffer])
        return value;
    DType dtype = builder->instructions.items[value].dtype;
    int other = add_conversion(builder, add_transfer(builder, buffer, 0), dtype);
    return add_instruction(builder,
                           (Instruction){OP_POINTWISE, primitive, dtype, 2, .operands = {value, other}});
}

static void add_instructions(FormulaBuilder *builder)
{
    DType dtype = builder->weights->accesses[RESULT]->dtype, wide = dtype_widened(dtype);
    int value = add_conversion(builder, add_transfer(builder, LEVELS, 0), wide);
    value = add_step(builder, add_step(builder, value, PRIM_SUB, ZERO), PRIM_MUL, SCALE);
    if (builder->own->kernel.formula.reduced_axes) {
        value = add_step(builder, value, PRIM_MUL, X);
        value = add_instruction(builder, (Instruction){OP_REDUCTION, PRIM_SUM, wide, 1, .operands = {value}});
    }
    add_transfer(builder, RESULT, add_conversion(builder, value, dtype));
}

static const OwnFormula *compile_own_formula(DeviceCompiler *compiler, const NarrowWeights *weights,
                                             const IterationSpace *space)
{
    Arena *arena = &compiler->plan->arena;
    OwnFormula *own = NEW(arena, OwnFormula);
    FormulaBuilder builder = {arena, plan_size(compiler->plan, weights->accesses[LEVELS]->offset), weights,
                              space, .own = own};
    for (int i = 0; i < BUFFERS; i++)
        PUSH(arena, &own->plan.buffers, ((Buffer){.kind = BUFFER_TEMPORARY}));
    Slot *extents = NEW_ARRAY(arena, Slot, space->rank);
    Formula *formula = &own->kernel.formula;
    *formula = (Formula){.rank = space->rank, .extents = extents};
    for (int i = 0; i < space->rank; i++) {
        extents[i] = add_slot(&builder, space->axes[i].size);
        formula->reduced_axes |= (uint32_t)(space->axes[i].strides[RESULT] == 0) << i;
    }
    add_instructions(&builder);
    formula->instructions = builder.instructions.items;
    formula->count = builder.instructions.count;
    own->kernel.accesses = builder.accesses.items;
    own->kernel.access_count = builder.accesses.count;
    own->code = compile_formula_of(compiler, &own->plan, &own->kernel);
    return own;
}

static int64_t constant_in(const Plan *plan, Slot slot)
{
    int64_t value = 0;
    dim_as_int(plan_size(plan, slot), &value);
    return value;
}

/* It is 0 for an absent table, and along an axis of size 1. */
static int64_t stride_along(const Plan *plan, const Access *access, int axis)
{
    if (!access || constant_in(plan, access->shape[axis]) == 1)
        return 0;
    int64_t dense = 1;
    for (int i = axis + 1; i < access->rank; i++)
        dense *= constant_in(plan, access->shape[i]);
    return access->strides ? constant_in(plan, access->strides[axis]) : dense;
}

/* Keeps the axes in the order of the levels' memory, and leaves out those of size 1. */
static void insert_axis(IterationSpace *space, SpaceAxis axis)
{
    if (axis.size == 1)
        return;
    int at = space->rank++;
    for (; at > 0 && llabs(space->axes[at - 1].strides[LEVELS]) < llabs(axis.strides[LEVELS]); at--)
        space->axes[at] = space->axes[at - 1];
    space->axes[at] = axis;
}

enum { ALONG_NEITHER = -1, ALONG_BLOCKS, ALONG_COLUMNS }; /* the axes of a table of zeros or scales */

static SpaceAxis weights_axis(const Plan *plan, const NarrowWeights *weights, int axis, int of_tables)
{
    SpaceAxis result = {.size = constant_in(plan, weights->accesses[LEVELS]->shape[axis])};
    result.strides[LEVELS] = stride_along(plan, weights->accesses[LEVELS], axis);
    for (int table = ZERO; of_tables != ALONG_NEITHER && table <= SCALE; table++)
        result.strides[table] = stride_along(plan, weights->accesses[table], of_tables);
    return result;
}

/* The columns, the blocks, and the terms of a block. The result has the given strides. */
static IterationSpace matrix_space(const Plan *plan, const NarrowWeights *weights, int64_t block,
                                   int64_t row_stride, int64_t column_stride)
{
    int last = weights->accesses[LEVELS]->rank - 1;
    SpaceAxis columns = weights_axis(plan, weights, last, ALONG_COLUMNS),
              blocks = weights_axis(plan, weights, last - 1, ALONG_BLOCKS);
    SpaceAxis terms = {block ? block : blocks.size,
                       {[RESULT] = row_stride, [X] = 1, [LEVELS] = blocks.strides[LEVELS]}};
    columns.strides[RESULT] = column_stride;
    blocks.size /= terms.size;
    for (int i = RESULT; i <= LEVELS; i++)
        blocks.strides[i] = terms.strides[i] * terms.size;
    IterationSpace space = {.rank = 0};
    insert_axis(&space, columns);
    insert_axis(&space, blocks);
    insert_axis(&space, terms);
    return space;
}

/* The library takes a matrix in either order, so for it the weights keep theirs. */
static void compile_for_matmul(DeviceCompiler *compiler, NarrowWeights *weights, int64_t block)
{
    const Plan *plan = compiler->plan;
    int last = weights->accesses[LEVELS]->rank - 1;
    SpaceAxis terms = weights_axis(plan, weights, last - 1, ALONG_NEITHER),
              columns = weights_axis(plan, weights, last, ALONG_NEITHER);
    bool by_columns =
        terms.strides[LEVELS] == 1 && library_multiplies(compiler->device, weights->accesses[RESULT]->dtype);
    weights->count = terms.size * columns.size;
    weights->row_stride = by_columns ? 1 : columns.size;
    weights->column_stride = by_columns ? terms.size : 1;
    IterationSpace space = matrix_space(plan, weights, block, weights->row_stride, weights->column_stride);
    weights->widening = compile_own_formula(compiler, weights, &space);
    space = matrix_space(plan, weights, block, 0, 1);
    weights->row_product = terms.size > 1 ? compile_own_formula(compiler, weights, &space) : NULL;
}

/* [filters, channels, window...] goes to memory as [window..., channels, filters]. */
static void compile_for_conv(DeviceCompiler *compiler, NarrowWeights *weights)
{
    int rank = weights->accesses[LEVELS]->rank;
    IterationSpace space = {.rank = 0};
    weights->count = weights->column_stride = 1;
    for (int i = 0; i < rank; i++) {
        SpaceAxis axis = weights_axis(compiler->plan, weights, i < 2 ? i : rank + 1 - i,
                                      i ? ALONG_NEITHER : ALONG_COLUMNS);
        axis.strides[RESULT] = weights->count;
        weights->count *= axis.size;
        weights->row_stride = i ? weights->row_stride : axis.size;
        insert_axis(&space, axis);
    }
    weights->widening = compile_own_formula(compiler, weights, &space);
}

const NarrowWeights *compile_narrow_weights(DeviceCompiler *compiler, const Kernel *kernel)
{
    const Access *accesses = kernel->accesses;
    if (accesses[CONTRACTION_WEIGHTS].dtype == accesses[CONTRACTION_RESULT].dtype)
        return NULL;
    Quantization tables = kernel->contraction->of_weights;
    NarrowWeights *weights = NEW(&compiler->plan->arena, NarrowWeights);
    *weights = (NarrowWeights){.accesses = {&accesses[CONTRACTION_RESULT], &accesses[CONTRACTION_X],
                                            &accesses[CONTRACTION_WEIGHTS],
                                            tables.zero ? &accesses[tables.zero] : NULL,
                                            tables.scale ? &accesses[tables.scale] : NULL}};
    if (kernel->contraction->primitive == PRIM_MATMUL)
        compile_for_matmul(compiler, weights, tables.block);
    else
        compile_for_conv(compiler, weights);
    return weights;
}

static void run_own_formula(DeviceJob *job, const OwnFormula *own, Address result, Address x)
{
    Address addresses[BUFFERS] = {[RESULT] = result, [X] = x};
    for (int i = LEVELS; i < BUFFERS; i++)
        if (job->code->narrow_weights->accesses[i])
            addresses[i] = access_address(job->frame, job->code->narrow_weights->accesses[i]);
    Frame frame = {.env = job->frame->env, .slots = own->slots.items, .addresses = addresses};
    DeviceJob part = *job;
    part.kernel = &own->kernel;
    part.code = &own->code;
    part.frame = &frame;
    own->code.run(&part);
    job->mail_used = part.mail_used;
}

DeviceMatrix widened_weights(DeviceJob *job)
{
    const NarrowWeights *weights = job->code->narrow_weights;
    Address widened = job_scratch(job, weights->count, dtype_size(weights->accesses[RESULT]->dtype));
    run_own_formula(job, weights->widening, widened, widened);
    return (DeviceMatrix){widened, weights->row_stride, weights->column_stride, 0};
}

bool multiply_few_rows(DeviceJob *job, const MatrixProduct *product)
{
    const OwnFormula *row_product = job->code->narrow_weights->row_product;
    if (!row_product || product->rows > FEW_ROWS || product->a.column_stride != 1)
        return false;
    for (int64_t row = 0; row < product->rows; row++)
        run_own_formula(
            job, row_product,
            address_plus(product->result.address, row * product->result.row_stride, product->dtype),
            address_plus(product->a.address, row * product->a.row_stride, product->dtype));
    return true;
}
