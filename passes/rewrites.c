/* What several rewrites share. */
#include "passes/rewrites.h"

size_t known_size(Value value)
{
    Tensor tensor;
    bool whole = !value->known.filled && type_is_static(value->type, &tensor);
    return dtype_bytes(value->type.dtype, whole ? tensor_count(&tensor) : 1);
}
