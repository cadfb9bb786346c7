#include "frontend/tensors/tensors.h"

#include "frontend/tensors/npy.h"
#include "frontend/tensors/npz.h"
#include "frontend/tensors/safetensors.h"

static NamedTensors aligned_safetensors(Arena *arena, FileBytes file)
{
    NamedTensors stored = safetensors_read(arena, file);
    NamedTensor *items = COPY_ARRAY(arena, NamedTensor, stored.items, stored.count);
    for (int i = 0; i < stored.count; i++) {
        if (items[i].tensor.dtype == DTYPE_COUNT)
            fail_as(arena->env, STATUS_UNSUPPORTED,
                    "'%.200s' in '%.400s' has an element type that dimc lacks", items[i].name, file.name);
        tensor_align(arena, &items[i].tensor);
    }
    return (NamedTensors){items, stored.count};
}

NamedTensors tensors_read(Arena *arena, FileBytes file)
{
    if (safetensors_recognise(file) && !file_starts_with(file, NPY_MAGIC))
        return aligned_safetensors(arena, file);
    if (file_starts_with(file, "PK\3\4") || file_starts_with(file, "PK\5\6"))
        return npz_read(arena, file);
    NamedTensor *only = NEW(arena, NamedTensor);
    only->tensor = npy_read(arena, file);
    return (NamedTensors){only, 1};
}
