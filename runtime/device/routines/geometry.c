#include "runtime/device/routines/geometry.h"

#include "runtime/device/source/mapping.h"

WindowGeometry geometry_of_rows(int64_t row_stride, int64_t column_stride, int64_t columns)
{
    WindowGeometry geometry = {
        .image_stride = row_stride, .channel_stride = column_stride, .taps = 1, .channels = columns};
    for (int i = 0; i < MAX_SPATIAL; i++)
        geometry.outputs[i] = geometry.windows[i] = geometry.strides[i] = geometry.dilations[i] =
            geometry.spacings[i] = geometry.places[i] = 1;
    return geometry;
}

static void add_spatial_axis(const DeviceJob *job, WindowGeometry *geometry, int axis, int64_t x_stride)
{
    const Kernel *kernel = job->kernel;
    const Contraction *contraction = kernel->contraction;
    const int64_t *slots = job->frame->slots;
    bool is_conv = contraction->primitive == PRIM_CONV;
    int at = MAX_SPATIAL - contraction->spatial + axis;
    int64_t size = slots[kernel->accesses[CONTRACTION_X].shape[2 + axis]];
    geometry->rows *= geometry->outputs[at] = slots[kernel->accesses[CONTRACTION_RESULT].shape[2 + axis]];
    geometry->windows[at] =
        is_conv ? slots[kernel->accesses[CONTRACTION_WEIGHTS].shape[2 + axis]] : contraction->window[axis];
    geometry->taps *= is_conv ? geometry->windows[at] : 1;
    geometry->strides[at] = contraction->strides[axis];
    geometry->lows[at] = kernel_parameter(job->frame, kernel, axis);
    geometry->dilations[at] = contraction->dilations[axis];
    geometry->spacings[at] = is_conv ? contraction->input_dilations[axis] : 1;
    geometry->x_strides[at] = x_stride;
    double reach = (double)size * (double)geometry->spacings[at] +
                   __builtin_fabs((double)geometry->lows[at]) +
                   (double)geometry->outputs[at] * (double)geometry->strides[at] +
                   (double)geometry->windows[at] * (double)geometry->dilations[at];
    if (reach >= 0x1.8p62)
        fail(job->frame->env, "a place in the padded input passes the limit of 64 bits");
    geometry->reach = MAX(geometry->reach, reach);
    geometry->places[at] = size ? (size - 1) * geometry->spacings[at] + 1 : 0;
}

WindowGeometry geometry_of(const DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    const Access *result = &kernel->accesses[CONTRACTION_RESULT], *x = &kernel->accesses[CONTRACTION_X];
    const int64_t *slots = job->frame->slots;
    int64_t strides[MAX_RANK];
    for (int i = 1; i < kernel->access_count; i++)
        access_count(job->frame, &kernel->accesses[i]); /* a view may repeat its elements past the limit */
    access_strides(job->frame, x, strides);
    WindowGeometry geometry = geometry_of_rows(strides[0], strides[1], 0);
    geometry.rows = slots[result->shape[0]];
    geometry.filters = slots[result->shape[1]];
    geometry.groups =
        kernel->contraction->primitive == PRIM_CONV ? kernel->contraction->groups : geometry.filters;
    geometry.channels = slots[x->shape[1]] / geometry.groups;
    for (int axis = 0; axis < kernel->contraction->spatial; axis++)
        add_spatial_axis(job, &geometry, axis, strides[2 + axis]);
    return geometry;
}

void add_geometry(LaunchArguments *arguments, const WindowGeometry *geometry, int rank, int64_t lanes)
{
    int first = MAX_SPATIAL - rank;
    const int64_t *divisors[] = {geometry->outputs, geometry->windows, geometry->spacings};
    for (int i = 0; i < COUNT(divisors); i++) {
        add_numbers(arguments, divisors[i] + first, rank);
        add_magics(arguments, divisors[i] + first, rank);
    }
    const int64_t *lists[] = {geometry->strides, geometry->lows, geometry->dilations, geometry->places};
    for (int i = 0; i < COUNT(lists); i++)
        add_numbers(arguments, lists[i] + first, rank);
    for (int i = first; i < MAX_SPATIAL; i++)
        ADD_NUMBERS(arguments, geometry->x_strides[i] / lanes);
    ADD_NUMBERS(arguments, geometry->image_stride / lanes, geometry->channel_stride);
}

int64_t lanes_of_x(const DeviceJob *job, const WindowGeometry *geometry, Address x, int64_t run)
{
    int64_t lanes = VECTOR_BYTES / (int64_t)dtype_size(job->kernel->accesses[CONTRACTION_X].dtype),
            multiples = run | geometry->image_stride;
    for (int i = 0; i < MAX_SPATIAL; i++)
        multiples |= geometry->x_strides[i];
    bool aligned = multiples % lanes == 0 && address_is_aligned(job, x, VECTOR_BYTES);
    return aligned && geometry->channel_stride == 1 ? lanes : 1;
}

const char *geometry_definitions(Arena *arena, const Contraction *contraction, const char *index_type)
{
    bool is_spaced = false;
    for (int i = 0; contraction->primitive == PRIM_CONV && i < contraction->spatial; i++)
        is_spaced |= contraction->input_dilations[i] != 1;
    return arena_format(arena, "typedef %s Index;\n#define IS_SPACED %d\n", index_type, is_spaced);
}
