#include "runtime/cpu/epilogue.h"

#include <math.h>
#include <string.h>

enum { MAX_FOLDED_COLUMNS = 1 << 20 };

/* The front of an epilogue, which the contraction takes over. An instruction can be taken if it is the only
 * reader of the result so far. In relu(conv(x, w) * s + b), first the factor s goes into `scale`, then b into
 * `bias`, and then the maximum with 0 into the clamp. That leaves no loop to run. */
typedef struct EpilogueFront {
    const Plan *plan;
    const Kernel *kernel;
    Arena *arena;              /* temporary */
    Instruction *instructions; /* a copy of the epilogue's */
    int count;
    int result;      /* the instruction whose value the contraction leaves in memory */
    int64_t columns; /* 0 if no factor or shift can be taken */
    bool packs;      /* the weights are constant */
    double *scale, *bias;
    ContractionCode *code;
} EpilogueFront;

/* The instruction that alone reads the result, as `primitive(result, partner)`, the other way round, or
 * without a partner. */
typedef struct SoleReader {
    int position;
    Primitive primitive; /* PRIM_NONE if there is no such reader, or the partner is no load of f32 */
    bool result_is_first;
    const Access *partner;
} SoleReader;

static SoleReader find_sole_reader(const EpilogueFront *front)
{
    SoleReader found = {0};
    int readers = 0;
    for (int i = front->result + 1; i < front->count; i++) {
        const Instruction *reader = &front->instructions[i];
        for (int side = 0; side < reader->operand_count; side++) {
            if (reader->operands[side] != front->result)
                continue;
            readers++;
            const Instruction *partner = &front->instructions[reader->operands[!side]];
            if (reader->operand_count == 1)
                found = (SoleReader){i, reader->primitive, true, NULL};
            else if (reader->operand_count == 2 && partner->opcode == OP_LOAD && partner->dtype == F32)
                found =
                    (SoleReader){i, reader->primitive, side == 0, &front->kernel->accesses[partner->access]};
        }
    }
    return readers == 1 ? found : (SoleReader){0};
}

static const Access *result_access(const EpilogueFront *front)
{
    return &front->kernel->accesses[front->instructions[front->result].access];
}

/* Whether it has the result's strides along the axes in the mask, and is the same along the others. */
static bool varies_as_result(const EpilogueFront *front, const Access *access, uint32_t axes)
{
    for (int i = 0; i < access->rank; i++)
        if (has_axis(axes, i) ? access->strides[i] != result_access(front)->strides[i]
                              : !dim_is(plan_size(front->plan, access->strides[i]), 0))
            return false;
    return true;
}

/* A constant with one number for each column, or for no axes a single one. */
static bool is_constant(const EpilogueFront *front, const Access *access, uint32_t axes)
{
    const Buffer *buffer = plan_buffer(front->plan, access);
    int64_t offset;
    return buffer->kind == BUFFER_CONSTANT && dim_as_int(plan_size(front->plan, access->offset), &offset) &&
           offset >= 0 &&
           offset + (axes ? front->columns : 1) <= (int64_t)(buffer->bytes.size / sizeof(float)) &&
           varies_as_result(front, access, axes);
}

static double constant_at(const EpilogueFront *front, const Access *access, int64_t index)
{
    int64_t offset = 0;
    dim_as_int(plan_size(front->plan, access->offset), &offset);
    return scalar_load(F32, plan_buffer(front->plan, access)->bytes.data, offset + index).f;
}

/* The reader's value is now what the contraction leaves in memory. */
static void take(EpilogueFront *front, SoleReader reader)
{
    front->instructions[reader.position] = front->instructions[front->result];
    front->result = reader.position;
}

static double *per_column(const EpilogueFront *front, double *values, double start)
{
    if (values)
        return values;
    values = NEW_ARRAY(front->arena, double, front->columns);
    for (int64_t i = 0; i < front->columns; i++)
        values[i] = start;
    return values;
}

/* A factor is folded only if it cannot turn the weights into zeros or infinities. */
static bool is_tame(double factor)
{
    return factor == 0 || (fabs(factor) > 0x1p-40 && fabs(factor) < 0x1p40);
}

/* Takes a multiplication, an addition or a subtraction of one constant for each column. */
static bool take_affine(EpilogueFront *front)
{
    SoleReader reader = find_sole_reader(front);
    bool scales = reader.primitive == PRIM_MUL && front->packs;
    bool shifts = reader.primitive == PRIM_ADD || (reader.primitive == PRIM_SUB && reader.result_is_first);
    if (!(scales || shifts) || !front->columns)
        return false;
    int64_t stride = !is_constant(front, reader.partner, 0);
    if (stride && !is_constant(front, reader.partner, front->kernel->contraction->column_axes))
        return false;
    for (int64_t i = 0; scales && i < front->columns; i++)
        if (!is_tame(constant_at(front, reader.partner, i * stride) * (front->scale ? front->scale[i] : 1)))
            return false;
    if (scales)
        front->scale = per_column(front, front->scale, 1);
    else
        front->bias = per_column(front, front->bias, 0);
    for (int64_t i = 0; i < front->columns; i++) {
        double number = constant_at(front, reader.partner, i * stride);
        if (scales)
            front->scale[i] *= number;
        if (front->bias && scales)
            front->bias[i] *= number;
        else if (front->bias)
            front->bias[i] += reader.primitive == PRIM_SUB ? -number : number;
    }
    take(front, reader);
    return true;
}

static void take_addend(EpilogueFront *front)
{
    SoleReader reader = find_sole_reader(front);
    if (reader.primitive == PRIM_ADD && varies_as_result(front, reader.partner, UINT32_MAX)) {
        front->code->addend = reader.partner;
        take(front, reader);
    }
}

static void take_bound(EpilogueFront *front, Primitive primitive, float *bound)
{
    SoleReader reader = find_sole_reader(front);
    if (reader.primitive != primitive || !is_constant(front, reader.partner, 0))
        return;
    float number = (float)constant_at(front, reader.partner, 0);
    if (number >= front->code->low && number <= front->code->high) {
        *bound = number;
        front->code->clamp = true;
        take(front, reader);
    }
}

/* Takes the reader if it is that op, and its partner is one constant, which goes to `number`. */
static bool take_scalar(EpilogueFront *front, Primitive primitive, double *number)
{
    SoleReader reader = find_sole_reader(front);
    if (reader.primitive != primitive || (reader.partner && !is_constant(front, reader.partner, 0)) ||
        (primitive == PRIM_DIV && !reader.result_is_first))
        return false;
    if (reader.partner)
        *number = constant_at(front, reader.partner, 0);
    take(front, reader);
    return true;
}

static void divide_columns(EpilogueFront *front, double step)
{
    front->scale = per_column(front, front->scale, 1);
    for (int64_t i = 0; i < front->columns; i++) {
        front->scale[i] /= step;
        if (front->bias)
            front->bias[i] /= step;
    }
}

/* Takes all that is left, if that is to store clamp(round(result / step) + zero, low, high) in bytes.
 * Rounding keeps the order of numbers, so the clamp can come before it. */
static void take_quantization(EpilogueFront *front)
{
    EpilogueFront trial = *front;
    trial.instructions = COPY_ARRAY(front->arena, Instruction, front->instructions, front->count);
    const Instruction *store = &trial.instructions[trial.count - 1];
    double step = 1, zero = 0, low = scalar_cast(scalar_lowest(store->dtype), store->dtype, F64).f,
           high = low + 255;
    double least = low, most = high;
    take_scalar(&trial, PRIM_DIV, &step);
    bool rounds = take_scalar(&trial, PRIM_ROUND, NULL);
    take_scalar(&trial, PRIM_ADD, &zero);
    take_scalar(&trial, PRIM_ROUND, NULL);
    take_scalar(&trial, PRIM_MAXIMUM, &low);
    take_scalar(&trial, PRIM_MINIMUM, &high);
    int stores = 0;
    for (int i = 0; i < trial.count; i++)
        stores += trial.instructions[i].opcode == OP_STORE;
    ContractionCode *code = front->code;
    const Access *levels = &front->kernel->accesses[store->access];
    if (!rounds || !take_scalar(&trial, PRIM_CAST, NULL) || store->operands[0] != trial.result ||
        stores > 1 || (store->dtype != I8 && store->dtype != U8) ||
        !varies_as_result(front, levels, UINT32_MAX) || code->addend || !(step > 0 && is_tame(step)) ||
        !(least <= low && low <= high && high <= most) || fabs(zero) > 255 || zero != floor(zero) ||
        low != floor(low) || high != floor(high))
        return;
    divide_columns(front, step);
    code->low = (float)fmin(fmax(code->low / step, low - zero), high - zero);
    code->high = (float)fmin(fmax(code->high / step, low - zero), high - zero);
    code->levels = levels;
    code->level_zero = (int)zero;
    front->count = 0;
}

/* A last store that would write the result onto itself has nothing left to do. */
static void drop_idle_store(EpilogueFront *front)
{
    const Instruction *store = &front->instructions[front->count - 1];
    if (store->operands[0] == front->result &&
        front->kernel->accesses[store->access].buffer == result_access(front)->buffer)
        front->count--;
}

static void take_readers(EpilogueFront *front, const ContractSpec *spec)
{
    const Access *result = &front->kernel->accesses[CONTRACTION_RESULT];
    Slot columns = result->shape[spec->kind == CONTRACT_MATMUL ? result->rank - 1 : 1];
    if (spec->planar || !dim_as_int(plan_size(front->plan, columns), &front->columns) ||
        front->columns > MAX_FOLDED_COLUMNS)
        front->columns = 0;
    while (front->result < front->count && front->instructions[front->result].opcode != OP_CONTRACTION)
        front->result++;
    if (front->result == front->count || result->dtype != F32)
        return;
    while (take_affine(front)) {
    }
    take_addend(front);
    take_bound(front, PRIM_MAXIMUM, &front->code->low);
    take_bound(front, PRIM_MINIMUM, &front->code->high);
    take_bound(front, PRIM_MAXIMUM, &front->code->low);
    if (spec->x_dtype != F32 && !spec->weight_format.block && front->packs && front->columns)
        take_quantization(front);
    if (front->count)
        drop_idle_store(front);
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

const ContractionCode *compile_contraction(CpuCompiler *compiler, const Kernel *kernel)
{
    Plan *plan = compiler->plan;
    ContractionCode *code = NEW(&plan->arena, ContractionCode);
    *code = (ContractionCode){.low = -INFINITY, .high = INFINITY};
    ContractSpec spec = spec_of(kernel->contraction, compiler->isa);
    spec.weights_stay_cached = compiler->weights_stay_cached;
    spec.most_widened_bytes =
        compiler->spare_bytes / 2; /* so that a large layer leaves room for small ones */
    spec.x_dtype = kernel->accesses[CONTRACTION_X].dtype;
    Scratch scratch;
    Formula rest = kernel->formula;
    EpilogueFront front = {plan, kernel, scratch_begin(plan->arena.env, &scratch), .count = rest.count,
                           .code = code};
    rest.instructions = front.instructions =
        COPY_ARRAY(front.arena, Instruction, rest.instructions, rest.count);
    if (contraction_has_weights(kernel->contraction)) {
        front.packs = find_constant_weights(plan, kernel, &spec);
        code->weights = front.packs ? NULL : &kernel->accesses[CONTRACTION_WEIGHTS];
    }
    if (!kernel->contraction->result_is_kept)
        take_readers(&front, &spec);
    spec.column_scale = as_floats(front.arena, front.scale, front.columns);
    code->bias = as_floats(&plan->arena, front.bias, front.columns);
    plan->weight_bytes += code->bias ? (size_t)front.columns * sizeof(float) : 0;
    code->packed = pack_contraction(compiler, kernel, &spec);
    rest.count = front.count;
    code->epilogue = compile_loop(compiler, kernel, &rest);
    scratch_end(&scratch);
    return code;
}
