#include "frontend/paddle/array.h"

const TensorArray *array_new(Arena *arena, Sequence whole)
{
    return array_with_end(arena, &(TensorArray){.hidden = dim_const(whole.graph, 0)}, whole);
}

const TensorArray *array_with_end(Arena *arena, const TensorArray *array, Sequence end)
{
    TensorArray *changed = COPY_ARRAY(arena, TensorArray, array, 1);
    changed->end = end;
    changed->end.list = values_copy(arena, end.list);
    return changed;
}

Dim array_length(const TensorArray *array)
{
    return dim_add(array->hidden, sequence_length(&array->end));
}

void array_ask_for_more(Env *env, const TensorArray *array)
{
    *array->needs_more = true;
    fail_as(env, STATUS_UNSUPPORTED, "the loop must carry more of an array");
}

static void need_whole(const Graph *graph, const TensorArray *array)
{
    if (array->needs_more)
        array_ask_for_more(graph->env, array);
}

Sequence array_whole(Graph *graph, const TensorArray *array)
{
    need_whole(graph, array);
    return sequence_in(graph, &array->end);
}

void array_need_same_start(Graph *graph, const TensorArray *a, const TensorArray *b)
{
    if (a->needs_more == b->needs_more)
        return;
    need_whole(graph, a);
    need_whole(graph, b);
}
