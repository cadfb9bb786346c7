#include "runtime/cpu/epilogue.h"

#include "runtime/cpu/loop/translate.h"
#include "runtime/kernel/strided.h"

#include <math.h>
#include <string.h>

enum { MAX_FOLDED_COLUMNS = 1 << 20 };

/* The state of moving the front of an epilogue into the contraction. An instruction is absorbed if it is the
 * only reader of the result so far. In relu(conv(x, w) * s + b), first the factor s goes into `scale`, then b
 * into `bias`, and then the maximum with 0 into the clamp. That leaves no loop to run. */
typedef struct Absorption {
    const Plan *plan;
    const Kernel *kernel;
    Arena *arena;              /* temporary */
    Instruction *instructions; /* a copy of the epilogue's */
    int count;
    int result;      /* the instruction whose value the contraction leaves in memory */
    int64_t columns; /* 0 if no factor or shift can be absorbed */
    bool packs;      /* the weights are constant */
    double *scale, *bias;
    ContractionCode *code;
} Absorption;

/* The instruction that alone reads the result, as `primitive(result, partner)` or the other way round. */
typedef struct SoleReader {
    int position;
    Primitive primitive; /* PRIM_NONE if there is no such reader, or the partner is no load of f32 */
    bool result_is_first;
    const Access *partner;
} SoleReader;

static SoleReader find_sole_reader(const Absorption *absorption)
{
    SoleReader found = {0};
    int readers = 0;
    for (int i = absorption->result + 1; i < absorption->count; i++) {
        const Instruction *reader = &absorption->instructions[i];
        for (int side = 0; side < reader->operand_count; side++) {
            if (reader->operands[side] != absorption->result)
                continue;
            readers++;
            const Instruction *partner = &absorption->instructions[reader->operands[!side]];
            if (reader->operand_count == 2 && partner->opcode == OP_LOAD && partner->dtype == F32)
                found = (SoleReader){i, reader->primitive, side == 0,
                                     &absorption->kernel->accesses[partner->access]};
        }
    }
    return readers == 1 ? found : (SoleReader){0};
}

static const Access *result_access(const Absorption *absorption)
{
    return &absorption->kernel->accesses[absorption->instructions[absorption->result].access];
}

/* Whether it has the result's strides along the axes in the mask, and is the same along the others. */
static bool varies_as_result(const Absorption *absorption, const Access *access, uint32_t axes)
{
    for (int i = 0; i < access->rank; i++)
        if (has_axis(axes, i) ? access->strides[i] != result_access(absorption)->strides[i]
                              : !dim_is(plan_size(absorption->plan, access->strides[i]), 0))
            return false;
    return true;
}

/* A constant with one number for each column, or for no axes a single one. */
static bool is_constant(const Absorption *absorption, const Access *access, uint32_t axes)
{
    const Buffer *buffer = plan_buffer(absorption->plan, access);
    int64_t offset;
    return buffer->kind == BUFFER_CONSTANT &&
           dim_as_int(plan_size(absorption->plan, access->offset), &offset) && offset >= 0 &&
           offset + (axes ? absorption->columns : 1) <= (int64_t)(buffer->bytes.size / sizeof(float)) &&
           varies_as_result(absorption, access, axes);
}

static double constant_at(const Absorption *absorption, const Access *access, int64_t index)
{
    int64_t offset = 0;
    dim_as_int(plan_size(absorption->plan, access->offset), &offset);
    return scalar_load(F32, plan_buffer(absorption->plan, access)->bytes.data, offset + index).f;
}

/* The reader's value is now what the contraction leaves in memory. */
static void absorb(Absorption *absorption, SoleReader reader)
{
    absorption->instructions[reader.position] = absorption->instructions[absorption->result];
    absorption->result = reader.position;
}

static double *per_column(const Absorption *absorption, double *values, double start)
{
    if (values)
        return values;
    values = NEW_ARRAY(absorption->arena, double, absorption->columns);
    for (int64_t i = 0; i < absorption->columns; i++)
        values[i] = start;
    return values;
}

/* A factor is folded only if it cannot turn the weights into zeros or infinities. */
static bool is_tame(double factor)
{
    return factor == 0 || (fabs(factor) > 0x1p-40 && fabs(factor) < 0x1p40);
}

/* Absorbs a multiplication, an addition or a subtraction of one constant for each column. */
static bool absorb_affine(Absorption *absorption)
{
    SoleReader reader = find_sole_reader(absorption);
    bool scales = reader.primitive == PRIM_MUL && absorption->packs;
    bool shifts = reader.primitive == PRIM_ADD || (reader.primitive == PRIM_SUB && reader.result_is_first);
    if (!(scales || shifts) || !absorption->columns)
        return false;
    int64_t stride = !is_constant(absorption, reader.partner, 0);
    if (stride && !is_constant(absorption, reader.partner, absorption->kernel->contraction->column_axes))
        return false;
    for (int64_t i = 0; scales && i < absorption->columns; i++)
        if (!is_tame(constant_at(absorption, reader.partner, i * stride) *
                     (absorption->scale ? absorption->scale[i] : 1)))
            return false;
    if (scales)
        absorption->scale = per_column(absorption, absorption->scale, 1);
    else
        absorption->bias = per_column(absorption, absorption->bias, 0);
    for (int64_t i = 0; i < absorption->columns; i++) {
        double number = constant_at(absorption, reader.partner, i * stride);
        if (scales)
            absorption->scale[i] *= number;
        if (absorption->bias && scales)
            absorption->bias[i] *= number;
        else if (absorption->bias)
            absorption->bias[i] += reader.primitive == PRIM_SUB ? -number : number;
    }
    absorb(absorption, reader);
    return true;
}

static void absorb_addend(Absorption *absorption)
{
    SoleReader reader = find_sole_reader(absorption);
    if (reader.primitive == PRIM_ADD && varies_as_result(absorption, reader.partner, UINT32_MAX)) {
        absorption->code->addend = reader.partner;
        absorb(absorption, reader);
    }
}

static void absorb_bound(Absorption *absorption, Primitive primitive, float *bound)
{
    SoleReader reader = find_sole_reader(absorption);
    if (reader.primitive != primitive || !is_constant(absorption, reader.partner, 0))
        return;
    float number = (float)constant_at(absorption, reader.partner, 0);
    if (number >= absorption->code->low && number <= absorption->code->high) {
        *bound = number;
        absorption->code->clamp = true;
        absorb(absorption, reader);
    }
}

/* A last store that would write the result onto itself has nothing left to do. */
static void drop_idle_store(Absorption *absorption)
{
    const Instruction *store = &absorption->instructions[absorption->count - 1];
    if (store->operands[0] == absorption->result &&
        absorption->kernel->accesses[store->access].buffer == result_access(absorption)->buffer)
        absorption->count--;
}

static void absorb_readers(Absorption *absorption, const ContractSpec *spec)
{
    const Access *result = &absorption->kernel->accesses[CONTRACTION_RESULT];
    Slot columns = result->shape[spec->kind == CONTRACT_MATMUL ? result->rank - 1 : 1];
    if (spec->planar || !dim_as_int(plan_size(absorption->plan, columns), &absorption->columns) ||
        absorption->columns > MAX_FOLDED_COLUMNS)
        absorption->columns = 0;
    while (absorption->result < absorption->count &&
           absorption->instructions[absorption->result].opcode != OP_CONTRACTION)
        absorption->result++;
    if (absorption->result == absorption->count)
        return;
    while (absorb_affine(absorption)) {
    }
    absorb_addend(absorption);
    absorb_bound(absorption, PRIM_MAXIMUM, &absorption->code->low);
    absorb_bound(absorption, PRIM_MINIMUM, &absorption->code->high);
    absorb_bound(absorption, PRIM_MAXIMUM, &absorption->code->low);
    drop_idle_store(absorption);
}

static const float *as_floats(Arena *arena, const double *values, int64_t count)
{
    float *floats = values ? NEW_ARRAY(arena, float, count) : NULL;
    for (int64_t i = 0; values && i < count; i++)
        floats[i] = (float)values[i];
    return floats;
}

static ContractSpec spec_of(const Contraction *contraction, Isa isa)
{
    Primitive primitive = contraction->primitive;
    ContractSpec spec = {.kind = primitive == PRIM_MATMUL       ? CONTRACT_MATMUL
                                 : primitive == PRIM_CONV       ? CONTRACT_CONV
                                 : primitive == PRIM_WINDOW_MAX ? CONTRACT_WINDOW_MAX
                                                                : CONTRACT_WINDOW_SUM,
                         .isa = isa,
                         .spatial = contraction->spatial,
                         .groups = contraction->groups,
                         .planar = primitive != PRIM_MATMUL && !contraction->channels_last};
    memcpy(spec.strides, contraction->strides, sizeof spec.strides);
    memcpy(spec.dilations, contraction->dilations, sizeof spec.dilations);
    memcpy(spec.input_dilations, contraction->input_dilations, sizeof spec.input_dilations);
    return spec;
}

/* A matmul's weights are packed only if they are one matrix for the whole batch. */
static bool find_constant_weights(const Plan *plan, const Access *weights, ContractSpec *spec)
{
    const Buffer *buffer = plan_buffer(plan, weights);
    if (buffer->kind != BUFFER_CONSTANT || spec->planar)
        return false;
    int batch_rank = spec->kind == CONTRACT_MATMUL ? weights->rank - 2 : 0, rank = weights->rank - batch_rank;
    Dim shape[MAX_RANK], strides[MAX_RANK];
    for (int i = weights->rank - 1; i >= 0; i--) {
        shape[i] = plan_size(plan, weights->shape[i]);
        if (i < batch_rank ? !dim_is(shape[i], 1) : !dim_is_constant(shape[i]))
            return false;
        strides[i] = weights->strides         ? plan_size(plan, weights->strides[i])
                     : i == weights->rank - 1 ? dim_like(shape[i], 1)
                                              : dim_mul(strides[i + 1], shape[i + 1]);
    }
    StridedCopy view;
    spec->weights = strided_constant(buffer->bytes, F32, (Dims){shape + batch_rank, rank},
                                     strides + batch_rank, plan_size(plan, weights->offset), &view);
    if (!spec->weights)
        return false;
    spec->weight_blob = buffer->bytes.blob;
    spec->weight_layout.rank = rank;
    memcpy(spec->weight_layout.shape, view.shape, sizeof view.shape);
    memcpy(spec->weight_layout.strides, view.from_strides, sizeof view.from_strides);
    return true;
}

static bool same_weights(const void *a, const void *b)
{
    const ContractSpec *first = a, *second = b;
    return first->weights == second->weights &&
           memcmp(first->weight_layout.shape, second->weight_layout.shape, 2 * sizeof(int64_t)) == 0 &&
           memcmp(first->weight_layout.strides, second->weight_layout.strides, 2 * sizeof(int64_t)) == 0;
}

/* Matmuls that use one constant as it is, as those of a recurrent network do, share its packed form. */
static const PackedContraction *pack(ContractionCompiler *compiler, const ContractSpec *spec)
{
    if (spec->kind != CONTRACT_MATMUL || !spec->weights || spec->column_scale)
        return contraction_new(&compiler->plan->arena, spec);
    uint64_t hash = hash_mix(0, (uintptr_t)spec->weights);
    const PackedContraction *packed = map_get_hashed(&compiler->packed, hash, spec, same_weights);
    if (!packed) {
        packed = contraction_new(&compiler->plan->arena, spec);
        map_put_hashed(compiler->temporary, &compiler->packed, hash,
                       COPY_ARRAY(compiler->temporary, ContractSpec, spec, 1), same_weights, packed);
    }
    return packed;
}

const ContractionCode *compile_contraction(ContractionCompiler *compiler, const Kernel *kernel)
{
    Plan *plan = compiler->plan;
    ContractionCode *code = NEW(&plan->arena, ContractionCode);
    *code = (ContractionCode){.low = -INFINITY, .high = INFINITY};
    ContractSpec spec = spec_of(kernel->contraction, compiler->isa);
    Scratch scratch;
    Formula rest = kernel->formula;
    Absorption absorption = {plan, kernel, scratch_begin(plan->arena.env, &scratch), .count = rest.count,
                             .code = code};
    rest.instructions = absorption.instructions =
        COPY_ARRAY(absorption.arena, Instruction, rest.instructions, rest.count);
    if (contraction_has_weights(kernel->contraction)) {
        absorption.packs = find_constant_weights(plan, &kernel->accesses[CONTRACTION_WEIGHTS], &spec);
        code->weights = absorption.packs ? NULL : &kernel->accesses[CONTRACTION_WEIGHTS];
    }
    if (!kernel->contraction->result_is_kept)
        absorb_readers(&absorption, &spec);
    spec.column_scale = as_floats(absorption.arena, absorption.scale, absorption.columns);
    code->bias = as_floats(&plan->arena, absorption.bias, absorption.columns);
    code->packed = pack(compiler, &spec);
    rest.count = absorption.count;
    code->epilogue = loop_from_formula(plan, kernel, &rest, compiler->isa);
    scratch_end(&scratch);
    return code;
}
