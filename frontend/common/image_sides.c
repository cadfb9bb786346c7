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

typedef struct Sides {
    const Graph *graph;
    bool are_all; /* the symbols so far */
} Sides;

static void check_symbol(void *user, Dim symbol)
{
    Sides *sides = user;
    bool found = false;
    for (int i = 0; i < sides->graph->inputs.count && !found; i++)
        found = has_side(sides->graph->inputs.items[i], symbol);
    sides->are_all &= found;
}

void bound_image_sides(Value x)
{
    int64_t count;
    if (!x->known.divisors || !dim_as_int(element_count(x), &count))
        return;
    for (int64_t i = 0; i < count; i++) {
        Dim size = x->known.deviations[i].size;
        if (!x->known.elements[i] || !size)
            continue;
        Sides sides = {x->graph, true};
        dim_visit_symbols(size, check_symbol, &sides);
        if (sides.are_all)
            assume_exact_floor(x, i);
    }
}
