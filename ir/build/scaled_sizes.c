#include "ir/build/scaled_sizes.h"

#include "ir/build/shorthands.h"
#include "ir/known/fraction.h"

#include <math.h>

/* The builder turns this into a dim expression wherever one is exact; else the size depends on data. A scale
 * that is not above 0 gives a negative size, which is an error. */
static Dim scaled_size(Dim size, Value scale)
{
    Floats known;
    if (known_floats(scale, &known) && (!(known.items[0] > 0) || isinf(known.items[0])))
        fail(scale->graph->env, "a scale must be finite and above 0");
    Value scaled = Cast(Mul(DimLike(scale, size), scale), I64);
    bool is_followed = scale->known.bytes || scale->known.elements;
    return SizeFrom(is_followed ? scaled : Where(Less(Like(scale, 0), scale), scaled, Like(scaled, -1)));
}

void assume_exact_floor(Value x, int64_t index)
{
    Pred bound = x->known.divisors ? fraction_floor_bound(x->graph, fraction_at(x, index)) : NULL;
    if (bound)
        assume(x->graph, bound, "f32 rounds the scaled size of a longer axis in another way");
}

/* With a scale such as 1.7, f32 gives 17*W // 10 only below some million. A signal can be that long, so its
 * new size is left to the run. No side of an image is, and there the expression is worth an assumption. */
Dims ScaledSizes(Value x, Ints axes, Value scales)
{
    Graph *graph = x->graph;
    require_shape(scales, DIMS(dim_const(graph, axes.count)), "scales");
    check_rank(graph->env, (uint64_t)axes.count);
    Value factors[MAX_RANK];
    int open_sides = 0;
    for (int i = 0; i < axes.count; i++) {
        Scalar known;
        factors[i] = Cast(Gather(scales, Number(graph, I64, i), 0), F32);
        open_sides +=
            known_uniform(factors[i], &known) && known.f != 1 && !dim_is_constant(dim_of(x, axes.items[i]));
    }
    Dim *sizes = NEW_ARRAY(builder_arena(graph), Dim, axes.count);
    for (int i = 0; i < axes.count; i++) {
        Dim size = dim_of(x, axes.items[i]);
        if (open_sides > 1)
            assume_exact_floor(Mul(DimLike(factors[i], size), factors[i]), 0);
        sizes[i] = scaled_size(size, factors[i]);
    }
    return (Dims){sizes, axes.count};
}
