#include "runtime/cpu/weights.h"

#include "runtime/kernel/strided.h"

#include <string.h>

/* A matmul's weights are packed only if they are one matrix for the whole batch. */
static bool find_layout(const Plan *plan, const Access *weights, ContractSpec *spec)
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
    spec->weights = strided_constant(buffer->bytes, weights->dtype, (Dims){shape + batch_rank, rank},
                                     strides + batch_rank, plan_size(plan, weights->offset), &view);
    if (!spec->weights)
        return false;
    spec->weight_blob = buffer->bytes.blob;
    spec->weight_layout.rank = rank;
    memcpy(spec->weight_layout.shape, view.shape, sizeof view.shape);
    memcpy(spec->weight_layout.strides, view.from_strides, sizeof view.from_strides);
    return true;
}

/* Returns false unless the table is absent, or a constant. */
static bool find_table(const Plan *plan, const Kernel *kernel, int position, LevelTable *table)
{
    if (!position)
        return true;
    const Access *access = &kernel->accesses[position];
    const Buffer *buffer = plan_buffer(plan, access);
    int64_t offset;
    if (buffer->kind != BUFFER_CONSTANT || !dim_as_int(plan_size(plan, access->offset), &offset))
        return false;
    table->data = (const char *)buffer->bytes.data + offset * (int64_t)dtype_size(access->dtype);
    table->size = buffer->bytes.size - (size_t)offset * dtype_size(access->dtype);
    table->dtype = access->dtype;
    return dim_as_int(plan_size(plan, access->strides[0]), &table->block_stride) &&
           dim_as_int(plan_size(plan, access->strides[1]), &table->column_stride);
}

bool find_constant_weights(const Plan *plan, const Kernel *kernel, ContractSpec *spec)
{
    const Access *weights = &kernel->accesses[CONTRACTION_WEIGHTS];
    Quantization quantization = kernel->contraction->of_weights;
    WeightFormat *format = &spec->weight_format;
    *format = (WeightFormat){weights->dtype, .block = quantization.block};
    return find_table(plan, kernel, quantization.zero, &format->zeros) &&
           find_table(plan, kernel, quantization.scale, &format->scales) && find_layout(plan, weights, spec);
}

/* What has been packed is not read again, unless another kernel shares it. */
static void rest_narrow_weights(const Plan *plan, const Kernel *kernel)
{
    for (int i = CONTRACTION_WEIGHTS; i < contraction_access_count(kernel->contraction); i++) {
        ConstantBytes bytes = plan_buffer(plan, &kernel->accesses[i])->bytes;
        blob_rest(bytes.blob, bytes.data, bytes.size);
    }
}

/* Each procedure folds a table of its own, as when it casts the zeros. */
static bool same_table(const LevelTable *a, const LevelTable *b)
{
    return a->dtype == b->dtype && a->block_stride == b->block_stride &&
           a->column_stride == b->column_stride && a->size == b->size &&
           (a->data == b->data || (a->data && b->data && memcmp(a->data, b->data, a->size) == 0));
}

static bool same_weights(const void *a, const void *b)
{
    const ContractSpec *first = a, *second = b;
    const WeightFormat *format = &first->weight_format, *other = &second->weight_format;
    return first->weights == second->weights && first->x_dtype == second->x_dtype &&
           format->dtype == other->dtype && format->block == other->block &&
           same_table(&format->zeros, &other->zeros) && same_table(&format->scales, &other->scales) &&
           memcmp(first->weight_layout.shape, second->weight_layout.shape, 2 * sizeof(int64_t)) == 0 &&
           memcmp(first->weight_layout.strides, second->weight_layout.strides, 2 * sizeof(int64_t)) == 0;
}

static const PackedContraction *pack_anew(Plan *plan, const ContractSpec *spec)
{
    const PackedContraction *packed = contraction_new(&plan->arena, spec);
    plan->weight_bytes += contraction_packed_bytes(packed);
    return packed;
}

/* Matmuls that use one constant as it is, as two branches may, share its packed form. */
static const PackedContraction *pack_or_share(CpuCompiler *compiler, const ContractSpec *spec)
{
    if (spec->kind != CONTRACT_MATMUL || !spec->weights || spec->column_scale)
        return pack_anew(compiler->plan, spec);
    uint64_t hash = hash_mix(0, (uintptr_t)spec->weights);
    const PackedContraction *packed = map_get_hashed(&compiler->packed, hash, spec, same_weights);
    if (!packed) {
        packed = pack_anew(compiler->plan, spec);
        map_put_hashed(compiler->temporary, &compiler->packed, hash,
                       COPY_ARRAY(compiler->temporary, ContractSpec, spec, 1), same_weights, packed);
    }
    return packed;
}

const PackedContraction *pack_contraction(CpuCompiler *compiler, const Kernel *kernel,
                                          const ContractSpec *spec)
{
    const PackedContraction *packed = pack_or_share(compiler, spec);
    if (!spec->weights || spec->weight_format.dtype == F32)
        return packed;
    rest_narrow_weights(compiler->plan, kernel);
    compiler->spare_bytes -= MIN(compiler->spare_bytes, contraction_float_bytes(packed));
    return packed;
}
