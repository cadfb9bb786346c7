#include "frontend/common/reshape.h"

#include "frontend/common/lists.h"
#include "ir/build/idioms.h"

typedef struct NewShape {
    Value x, list;
    bool zero_copies;
    bool has_rest; /* an entry is known to be -1 */
} NewShape;

/* An entry that is an expression stands for itself. That is an assumption if it could also be 0 or -1. */
static Dim known_entry(const NewShape *wanted, int at, Dim entry)
{
    Graph *graph = wanted->x->graph;
    if (dim_is(entry, -1))
        return entry;
    if (!facts_prove(graph->facts, pred_at_least(entry, 0))) {
        require(graph, pred_at_least(entry, wanted->has_rest ? 0 : -1),
                "a size in the target cannot be negative");
        if (facts_prove(graph->facts, pred_is(entry, -1)))
            return dim_const(graph, -1);
        assume(graph, pred_at_least(entry, 0),
               "a computed size of -1 in the target would mean the size that is left");
    }
    bool copies = wanted->zero_copies && at < rank_of(wanted->x);
    Pred positive = pred_at_least(entry, 1);
    Truth is_positive = copies ? facts_decide(graph->facts, positive) : TRUTH_TRUE;
    if (is_positive == TRUTH_TRUE)
        return entry;
    Dim copied = dim_of(wanted->x, at);
    if (is_positive == TRUTH_FALSE)
        return copied;
    Pred same_meaning = pred_or(positive, pred_is(copied, 0));
    if (copied != entry && !facts_prove(graph->facts, same_meaning))
        assume(graph, wanted->has_rest ? positive : same_meaning,
               "a computed size of 0 in the target would copy the input's size");
    return entry;
}

/* Where an entry depends on data, ops replace the 0s and the -1 during the run. */
static Value sizes_in_run(const NewShape *wanted, int length)
{
    Graph *graph = wanted->x->graph;
    Value sizes = Cast(Reshape(wanted->list, DIMS(dim_const(graph, length))), I64);
    if (wanted->zero_copies) {
        Dim copied[MAX_RANK];
        for (int i = 0; i < length; i++)
            copied[i] = i < rank_of(wanted->x) ? dim_of(wanted->x, i) : dim_const(graph, 0);
        sizes = Where(IsZero(sizes), DimVector(graph, (Dims){copied, length}), sizes);
    }
    if (wanted->has_rest)
        return sizes;
    Value is_rest = Equal(sizes, Like(sizes, -1));
    Value others = Reduce(PRIM_PROD, Where(is_rest, Like(sizes, 1), sizes), INTS(0), false);
    return Where(is_rest, Div(DimScalar(graph, element_count(wanted->x)), others), sizes);
}

Value ReshapeTo(Value x, Value list, bool zero_copies)
{
    NewShape wanted = {x, list, zero_copies, false};
    int length = list_length(list);
    check_rank(x->graph->env, length);
    Dim shape[MAX_RANK];
    for (int i = 0; i < length; i++) {
        shape[i] = list_known_element(list, i);
        wanted.has_rest |= shape[i] && dim_is(shape[i], -1);
    }
    Value resolved = NULL;
    for (int i = 0; i < length; i++) {
        if (!shape[i] && !resolved)
            resolved = sizes_in_run(&wanted, length);
        shape[i] = shape[i] ? known_entry(&wanted, i, shape[i]) : SizeFrom(list_element(resolved, i));
    }
    return Reshape(x, (Dims){shape, length});
}
