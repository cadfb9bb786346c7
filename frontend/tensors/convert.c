#include "frontend/tensors/convert.h"

#include <math.h>

static bool is_negative(Scalar value, DType dtype)
{
    return dtype_is_float(dtype) ? value.f < 0 : dtype_is_signed(dtype) && value.i < 0;
}

/* A float may be rounded, but not to infinity. Anything else must come back as it was. */
static bool survives(Scalar value, DType from, Scalar converted, DType to)
{
    if (dtype_is_float(to))
        return !isinf(converted.f) || (dtype_is_float(from) && isinf(value.f));
    Scalar back = scalar_cast(converted, to, from);
    if (dtype_is_float(from))
        return back.f == value.f && value.f < (dtype_is_signed(to) ? 0x1p63 : 0x1p64);
    return back.u == value.u && is_negative(value, from) == is_negative(converted, to);
}

bool tensor_convert(const Tensor *from, const Tensor *to)
{
    bool fits = true;
    for (int64_t i = 0, count = tensor_count(from); i < count; i++) {
        Scalar value = scalar_load(from->dtype, from->data, i);
        Scalar converted = scalar_cast(value, from->dtype, to->dtype);
        fits &= survives(value, from->dtype, converted, to->dtype);
        scalar_store(to->dtype, to->data, i, converted);
    }
    return fits;
}
