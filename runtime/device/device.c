#include "runtime/device/device.h"

#include "ir/build/builder.h"
#include "runtime/device/compile.h"
#include "runtime/device/executor.h"
#include "runtime/device/routines/tiles.h"
#include "runtime/device/source/scalar.h"

enum {
    MOST_OPERATIONS = 96,
    ARGUMENT_BYTES_OF_AN_OPERATION = 24, /* an address, and a stride or so */
    FEW_CHANNELS = 4,                    /* these are read about as fast from planes */
};

/* The library's product has no epilogue of ours, so the ops after it take a launch in any case. Left out of
 * its group, they can join the reductions that follow, as a bias and a residual join a layer norm. */
static Support support(const Target *target, const Node *node)
{
    Primitive primitive = node->op->primitive;
    if (primitive_is_pointwise(primitive))
        return has_pointwise_source(primitive) ? SUPPORT_FUSED : SUPPORT_DENSE;
    if (primitive == PRIM_MATMUL &&
        !library_multiplies(((const DeviceTarget *)target)->device, dtype_of(node->results[0])))
        return SUPPORT_FUSED;
    bool has_windows = primitive == PRIM_CONV || primitive == PRIM_WINDOW_MAX || primitive == PRIM_WINDOW_SUM;
    return has_windows || primitive_is_reduction(primitive) ? SUPPORT_FUSED : SUPPORT_STORED;
}

static ContractionFormat format(const Target *target, const Node *contraction)
{
    (void)target;
    DType dtype = dtype_of(contraction->results[0]);
    bool widens = dtype_widened(dtype) == F32 || dtype == I32;
    if (contraction->op->primitive == PRIM_MATMUL)
        return (ContractionFormat){.dtype = dtype,
                                   .one_batch_axis = true,
                                   .wide_x = true,
                                   .narrow_weights = widens && rank_of(contraction->operands[1]) > 1};
    int64_t channels;
    bool few = dim_as_int(dim_of(contraction->operands[0], 1), &channels) && channels <= FEW_CHANNELS;
    return (ContractionFormat){.dtype = dtype,
                               .channels_last = true,
                               .reorders_x = !few,
                               .filters_last = true,
                               .wide_x = true,
                               .narrow_weights = widens && contraction->op->primitive == PRIM_CONV &&
                                                 attr_int(contraction, "groups") == 1};
}

static void free_target(Target *base, Env *env)
{
    DeviceTarget *target = (DeviceTarget *)base;
    const Driver *driver = target->device->driver;
    for (int i = 0; i < target->table.modules.count; i++)
        if (target->table.modules.items[i]->module)
            driver->module_free(env, target->table.modules.items[i]->module);
    if (target->constants)
        driver->release(target->device, target->constants);
    driver->close(env, target->device);
    env_free(env, target);
}

Target *device_target_new(Env *env, Device *device)
{
    DeviceTarget *target = env_try_alloc(env, sizeof *target);
    if (!target) {
        device->driver->close(env, device);
        fail_as(env, STATUS_NO_MEMORY, "out of memory");
    }
    size_t most_operations =
        MIN(device->most_argument_bytes / ARGUMENT_BYTES_OF_AN_OPERATION, MOST_OPERATIONS);
    *target = (DeviceTarget){{.support = support,
                              .format = format,
                              .most_operations = (int)most_operations,
                              .loads_packed = true,
                              .runs_chains = true,
                              .repeats_short_formulas = true,
                              .compile = device_compile,
                              .free = free_target,
                              .executor = &device_executor},
                             .device = device};
    return &target->base;
}
