#include "runtime/kernel/strided_view.h"

StridedView strided_view_of(const Tensor *tensor, const int64_t *strides)
{
    StridedView view = {0};
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        int64_t last = view.rank - 1, end;
        if (tensor->shape[axis] == 1)
            continue;
        if (view.rank && !__builtin_mul_overflow(view.sizes[last], view.strides[last], &end) &&
            end == strides[axis]) {
            view.sizes[last] *= tensor->shape[axis];
        } else {
            view.sizes[view.rank] = tensor->shape[axis];
            view.strides[view.rank++] = strides[axis];
        }
    }
    return view;
}

/* The digits have the sign of the distance. Returns false if that is as large as the whole tensor. */
static bool find_digits(const StridedView *view, int64_t distance, int64_t *digits)
{
    for (int i = 0; i < view->rank; distance /= view->sizes[i++])
        digits[i] = distance % view->sizes[i];
    return distance == 0;
}

int64_t strided_view_distance(const StridedView *view, int64_t dense_distance)
{
    int64_t digits[MAX_RANK], distance = 0;
    find_digits(view, dense_distance, digits);
    for (int i = 0; i < view->rank; i++)
        distance += digits[i] * view->strides[i];
    return distance;
}

bool strided_view_serves(const StridedView *view, int64_t offset, int rank, const int64_t *shape,
                         const int64_t *dense_strides)
{
    int64_t lowest[MAX_RANK], highest[MAX_RANK], digits[MAX_RANK];
    bool serves = offset >= 0 && find_digits(view, offset, lowest) && find_digits(view, offset, highest) &&
                  strided_view_distance(view, offset) >= 0;
    for (int axis = 0; serves && axis < rank; axis++) {
        if (shape[axis] <= 1)
            continue;
        serves = find_digits(view, dense_strides[axis], digits);
        for (int i = 0; serves && i < view->rank; i++) {
            int64_t reach, *end = digits[i] < 0 ? &lowest[i] : &highest[i];
            serves = !__builtin_mul_overflow(digits[i], shape[axis] - 1, &reach) &&
                     !__builtin_add_overflow(*end, reach, end) && *end >= 0 && *end < view->sizes[i];
        }
    }
    return serves;
}
