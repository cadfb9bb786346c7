#include "frontend/common/image_sides.h"

#include "ir/build/scaled_sizes.h"
#include "ir/build/shorthands.h"

enum { LEAST_IMAGE_RANK = 4 };

/* An image has a batch, and after it two or more symbolic axes. */
static bool has_side(Value input, Dim symbol)
{
    int open_sides = 0;
    bool found = false;
    for (int axis = 1; axis < rank_of(input); axis++) {
        open_sides += !dim_is_constant(dim_of(input, axis));
        found |= dim_of(input, axis) == symbol;
    }
    return found && open_sides > 1 && rank_of(input) >= LEAST_IMAGE_RANK;
}

static bool are_sides(const Graph *graph, Dims symbols)
{
    for (int k = 0; k < symbols.count; k++) {
        bool found = false;
        for (int i = 0; i < graph->inputs.count && !found; i++)
            found = has_side(graph->inputs.items[i], symbols.items[k]);
        if (!found)
            return false;
    }
    return true;
}

void bound_image_sides(Value x)
{
    int64_t count;
    if (!x->known.divisors || !dim_as_int(element_count(x), &count))
        return;
    for (int64_t i = 0; i < count; i++) {
        Dim size = x->known.deviations[i].size;
        if (x->known.elements[i] && size && are_sides(x->graph, dim_symbols(size)))
            assume_exact_floor(x, i);
    }
}
