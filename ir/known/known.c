#include "ir/known/known.h"

#include "ir/building.h"
#include "ir/known/index_range.h"
#include "ir/lists.h"

int known_small_count(Type type)
{
    int64_t count = type_static_count(type);
    return count <= MAX_KNOWN_ELEMENTS ? (int)count : -1;
}

static Scalar scalar_at(Value x, int64_t index)
{
    return scalar_load(dtype_of(x), x->known.bytes, x->known.filled ? 0 : index);
}

static const Dim *elements_from_bytes(Value x, Arena *arena, int64_t count)
{
    Dim *elements = NEW_ARRAY(arena, Dim, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t element = scalar_at(x, i).i;
        elements[i] = element < 0 && dtype_of(x) == U64 ? NULL : dim_const(x->graph, element);
    }
    return elements;
}

static void bytes_from_elements(Value x)
{
    Graph *graph = x->graph;
    int64_t count = type_static_count(x->type), number;
    for (int64_t i = 0; i < count; i++)
        if (!x->known.elements[i] || !dim_as_int(x->known.elements[i], &number))
            return;
    size_t size = (size_t)count * dtype_size(dtype_of(x));
    Blob *blob = count > MAX_KNOWN_ELEMENTS ? blob_begin(graph->env, size) : NULL;
    void *bytes = blob ? blob->data : arena_alloc(node_arena(graph), size, 1);
    for (int64_t i = 0; i < count; i++) {
        dim_as_int(x->known.elements[i], &number);
        scalar_store(dtype_of(x), bytes, i, (Scalar){.i = number});
    }
    if (blob) {
        graph_share_blob(graph, blob);
        blob_end(blob);
        x->known.elements = NULL;
    }
    x->known.bytes = bytes;
    x->known.blob = blob;
}

void known_complete(Value value)
{
    Known *known = &value->known;
    if (dtype_is_float(dtype_of(value)) || dtype_is_packed(dtype_of(value)))
        return;
    if (known->elements && !known->bytes) {
        bytes_from_elements(value);
    } else if (known->bytes) {
        int count = known_small_count(value->type);
        known->elements = count < 0 ? NULL : elements_from_bytes(value, node_arena(value->graph), count);
    }
}

void known_copy(Value to, Value from)
{
    Known known = from->known;
    Arena *arena = node_arena(to->graph);
    int64_t count = known.bytes || known.elements ? type_static_count(from->type) : 0;
    graph_share_blob(to->graph, known.blob);
    if (known.bytes && !known.blob)
        known.bytes =
            arena_copy(arena, known.bytes, dtype_bytes(dtype_of(from), known.filled ? 1 : count), 1);
    if (known.elements)
        known.elements = COPY_ARRAY(arena, Dim, known.elements, count);
    if (known.divisors) {
        known.divisors = COPY_ARRAY(arena, Dim, known.divisors, count);
        known.deviations = COPY_ARRAY(arena, Deviation, known.deviations, count);
    }
    known.range = index_range_copy(arena, known.range, rank_of(from));
    if (to->node->op->primitive != PRIM_CONST)
        known.missing = NULL;
    to->known = known;
}

/* The number of elements for a caller that wants them as a list, or -1. */
static int listed_count(Value x)
{
    enum { MOST_LISTED = 1 << 20 };
    int64_t count = type_static_count(x->type);
    return count <= MOST_LISTED && (count == 0 || x->known.bytes || x->known.elements) ? (int)count : -1;
}

bool known_dims(Value x, Dims *elements)
{
    int count = listed_count(x);
    if (count < 0 || dtype_is_float(dtype_of(x)))
        return false;
    const Dim *items =
        x->known.elements ? x->known.elements : elements_from_bytes(x, builder_arena(x->graph), count);
    for (int i = 0; i < count; i++)
        if (!items[i])
            return false;
    *elements = (Dims){items, count};
    return true;
}

bool known_ints(Value x, Ints *elements)
{
    Dims dims;
    if (!known_dims(x, &dims))
        return false;
    int64_t *items = NEW_ARRAY(builder_arena(x->graph), int64_t, dims.count);
    for (int i = 0; i < dims.count; i++)
        if (!dim_as_int(dims.items[i], &items[i]))
            return false;
    *elements = (Ints){items, dims.count};
    return true;
}

bool known_floats(Value x, Floats *elements)
{
    int count = listed_count(x);
    if (count < 0 || (count > 0 && !x->known.bytes))
        return false;
    double *items = NEW_ARRAY(builder_arena(x->graph), double, count);
    for (int i = 0; i < count; i++)
        items[i] = scalar_cast(scalar_at(x, i), dtype_of(x), F64).f;
    *elements = (Floats){items, count};
    return true;
}

bool known_uniform(Value x, Scalar *element)
{
    if (!x->known.bytes || !(x->known.filled || type_static_count(x->type) == 1))
        return false;
    *element = scalar_at(x, 0);
    return true;
}
