#include "runtime/plan/space.h"

static void add_leaves(Leaves *leaves, Axis *axis)
{
    for (; axis && axis->outer; axis = axis->inner)
        add_leaves(leaves, axis->outer);
    if (axis)
        leaves->items[leaves->count++] = axis;
}

Leaves leaves_of(Axis *axis)
{
    Leaves leaves = {.count = 0};
    add_leaves(&leaves, axis);
    return leaves;
}

Leaves leaves_in_order(Axis *const *axes, int rank, Order order)
{
    Leaves leaves = {.count = 0};
    for (int i = 0; i < rank; i++)
        add_leaves(&leaves, axes[order.axes[i]]);
    return leaves;
}

bool leaves_equal(const Leaves *a, const Leaves *b)
{
    for (int i = 0; i < MIN(a->count, b->count); i++)
        if (a->items[i] != b->items[i])
            return false;
    return a->count == b->count;
}

int leaves_find(const Leaves *leaves, const Axis *leaf)
{
    for (int i = 0; i < leaves->count; i++)
        if (leaves->items[i] == leaf)
            return i;
    return -1;
}

uint32_t leaves_mask(const Leaves *space, Axis *axis)
{
    Leaves leaves = leaves_of(axis);
    uint32_t mask = 0;
    for (int i = 0; i < space->count; i++)
        mask |= (uint32_t)(leaves_find(&leaves, space->items[i]) >= 0) << i;
    return mask;
}

Leaves leaves_select(const Leaves *space, uint32_t mask)
{
    Leaves leaves = {.count = 0};
    for (int i = 0; i < space->count; i++)
        if (mask >> i & 1)
            leaves.items[leaves.count++] = space->items[i];
    return leaves;
}

Dims leaves_sizes(Planner *planner, const Leaves *leaves)
{
    Dim *sizes = NEW_ARRAY(planner->arena, Dim, leaves->count);
    for (int i = 0; i < leaves->count; i++)
        sizes[i] = leaves->items[i]->size;
    return (Dims){sizes, leaves->count};
}

static Axis *axis_new(Planner *planner, Axis axis)
{
    return COPY_ARRAY(planner->arena, Axis, &axis, 1);
}

Axis *axis_join(Planner *planner, const Leaves *leaves)
{
    Axis *joined = NULL;
    for (int i = leaves->count - 1; i >= 0; i--)
        joined = joined ? axis_new(planner, (Axis){NULL, leaves->items[i], joined}) : leaves->items[i];
    return joined;
}

static bool equal_sizes(const Planner *planner, Dim a, Dim b, bool uses_prover)
{
    return uses_prover ? same_size(planner, a, b) : a == b;
}

/* whole / part if that is exact, or else NULL. Dims have no exact division by a symbolic part, so for one it
 * tries the products of the first few `followers`: C*H*W / C is found as H*W. */
static Dim quotient(const Planner *planner, Dim whole, Dim part, Dims followers, bool uses_prover)
{
    int64_t divisor;
    if (dim_as_int(part, &divisor)) {
        Dim result = divisor > 0 ? dim_floordiv(whole, part) : NULL;
        return result && equal_sizes(planner, dim_mul(result, part), whole, uses_prover) ? result : NULL;
    }
    Dim result = planner->one;
    for (int i = 0; i < followers.count && !dim_is_constant(whole); i++) {
        result = dim_mul(result, followers.items[i]);
        if (equal_sizes(planner, dim_mul(result, part), whole, uses_prover))
            return result;
    }
    return NULL;
}

typedef struct Splitting {
    Planner *planner;
    Leaves run;
    Dim sizes[MAX_RANK]; /* of the leaves */
    int next;            /* the first leaf that no axis has taken */
    int spare;           /* how many more leaves the space has room for */
} Splitting;

/* Takes the next leaf or its outer part for an axis that still needs `*wanted`; NULL if neither fits. */
static Axis *take_leaf(Splitting *splitting, Dim *wanted, Dims later, bool uses_prover)
{
    Planner *planner = splitting->planner;
    int at = splitting->next;
    Axis *leaf = splitting->run.items[at];
    Dims followers = {splitting->sizes + at + 1, splitting->run.count - at - 1};
    Dim rest = equal_sizes(planner, leaf->size, *wanted, uses_prover)
                   ? planner->one
                   : quotient(planner, *wanted, leaf->size, followers, uses_prover);
    if (rest) {
        splitting->next++;
        *wanted = rest;
        return leaf;
    }
    rest = splitting->spare > 0 ? quotient(planner, leaf->size, *wanted, later, uses_prover) : NULL;
    if (!rest)
        return NULL;
    leaf->outer = axis_new(planner, (Axis){.size = *wanted});
    leaf->inner = splitting->run.items[at] = axis_new(planner, (Axis){.size = rest});
    splitting->sizes[at] = rest;
    splitting->spare--;
    *wanted = planner->one;
    return leaf->outer;
}

bool space_split(Planner *planner, Axis *space, Leaves run, Dims sizes, Axis **axes)
{
    Splitting splitting = {planner, run, {0}, 0, MAX_RANK - leaves_of(space).count};
    for (int i = 0; i < run.count; i++)
        splitting.sizes[i] = run.items[i]->size;
    for (int i = 0; i < sizes.count; i++) {
        Leaves taken = {.count = 0};
        Dims later = {sizes.items + i + 1, sizes.count - i - 1};
        for (Dim wanted = sizes.items[i]; wanted != planner->one;) {
            if (splitting.next == run.count)
                return false;
            /* Comparing normal forms settles nearly every case, so the prover comes second. */
            Axis *leaf = take_leaf(&splitting, &wanted, later, false);
            leaf = leaf ? leaf : take_leaf(&splitting, &wanted, later, true);
            if (!leaf)
                return false;
            taken.items[taken.count++] = leaf;
        }
        axes[i] = axis_join(planner, &taken);
    }
    return splitting.next == run.count;
}

void leaf_strides(Planner *planner, const GroupAccess *access, const Leaves *space, Dim *strides)
{
    const Dim *own = layout_strides(planner, &access->layout);
    for (int i = 0; i < space->count; i++)
        strides[i] = planner->zero;
    for (int axis = 0; axis < access->layout.shape.count; axis++) {
        Leaves leaves = leaves_of(access->axes[axis]);
        Dim stride = own[axis];
        for (int i = leaves.count - 1; i >= 0; i--) {
            strides[leaves_find(space, leaves.items[i])] = stride;
            stride = i ? dim_mul(stride, leaves.items[i]->size) : NULL;
        }
    }
}
