#include "runtime/input_views.h"

#include <math.h>
#include <string.h>

/* Kernels count on offsets within the limit on a tensor, but a host's rows may lie in blocks far apart. */
static bool is_within_reach(const StridedView *view)
{
    double reach = 0;
    for (int i = 0; i < view->rank; i++)
        reach += fabs((double)view->strides[i]) * (double)(view->sizes[i] - 1);
    return reach < (double)MAX_TENSOR_BYTES;
}

/* Where vectors would have to be gathered more than once, one copy is cheaper. */
static bool is_as_fast(const StridedView *view, const InputReaders *readers)
{
    return readers->is_read_once || view->rank == 0 || view->strides[0] == 1;
}

static bool serves_all(const StridedView *view, const InputReaders *readers, const Frame *frame)
{
    const Frame dense = {frame->env, .slots = frame->slots};
    for (int i = 0; i < readers->accesses.count; i++) {
        const Access *access = readers->accesses.items[i];
        int64_t shape[MAX_RANK], strides[MAX_RANK];
        if (access_count(&dense, access) == 0)
            continue;
        access_shape(&dense, access, shape);
        access_strides(&dense, access, strides);
        if (!strided_view_serves(view, frame->slots[access->offset], access->rank, shape, strides))
            return false;
    }
    return true;
}

static bool find_view(const HostTensor *input, const InputReaders *readers, const Frame *frame,
                      StridedView *view)
{
    const Tensor *tensor = &input->tensor;
    if (!input->place.strides || input->place.on_device || readers->needs_dense ||
        (uintptr_t)tensor->data % dtype_size(tensor->dtype) != 0 || tensor_count(tensor) == 0)
        return false;
    *view = strided_view_of(tensor, input->place.strides);
    return is_within_reach(view) && is_as_fast(view, readers) && serves_all(view, readers, frame);
}

bool choose_input_views(const Ports *ports, Runner *runner, StridedView *views)
{
    const Plan *plan = runner->plan;
    bool has_changed = false;
    for (int i = 0; plan->input_readers && i < plan->entry->signature.input_count; i++) {
        const InputReaders *readers = &plan->input_readers[i];
        StridedView view;
        bool is_found = find_view(&ports->inputs[i], readers, &runner->frame, &view);
        ports->inputs[i].is_in_place |= is_found;
        if (!readers->accesses.count)
            continue;
        const StridedView **current = &runner->frame.views[readers->accesses.items[0]->buffer];
        has_changed |= is_found ? !*current || memcmp(*current, &view, sizeof view) != 0 : *current != NULL;
        if (is_found)
            views[i] = view;
        *current = is_found ? &views[i] : NULL;
    }
    return has_changed;
}
