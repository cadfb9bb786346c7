#include "frontend/common/conditions.h"

Pred pred_all(Value truths)
{
    Dims known;
    if (dim_is(element_count(truths), 1) && known_dims(truths, &known))
        return pred_at_least(known.items[0], 1);
    Value failures = Cast(Not(truths), I64);
    return pred_is(SizeFrom(Sum(failures, ints_range(truths->graph, 0, rank_of(truths)), false)), 0);
}
