#include "passes/freeze.h"

#include "ir/build/rewrite.h"
#include "ir/build/shorthands.h"
#include "ir/verify.h"
#include "passes/specialise.h"

static Value weight_input(const Graph *graph, const char *name)
{
    Value input = graph_input(graph, name);
    for (int i = 0; i < graph->updates.count; i++)
        if (graph->updates.items[i].input == input)
            fail_as(graph->env, STATUS_USAGE, "the input '%.200s' is updated, so it cannot be a weight",
                    name);
    return input;
}

static Value constant_for(void *by_name, Graph *graph, Value input)
{
    const Weight *weight = map_get_string(by_name, input->name);
    if (!weight)
        return NULL;
    Value constant = ConstantIn(graph, &weight->tensor, weight->blob);
    constant->name = input->name;
    require_type(constant, input->type,
                 arena_format(builder_arena(graph), "the weight '%.200s'", input->name));
    return Reshape(constant, shape_of(input));
}

Graph *freeze_inputs(const Graph *graph, const Weight *weights, int count)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Map by_name = {0}, fixed = {0};
    VEC(NamedSize) sizes = {0};
    for (const Weight *weight = weights; weight < weights + count; weight++) {
        Value input = weight_input(graph, weight->input);
        map_put_string(arena, &by_name, weight->input, weight);
        for (int axis = 0; axis < MIN(rank_of(input), weight->tensor.rank); axis++) {
            Dim size = dim_of(input, axis);
            if (!dim_symbol_name(size) || map_get(&fixed, size))
                continue;
            map_put(arena, &fixed, size, size);
            PUSH(arena, &sizes, (NamedSize){dim_symbol_name(size), weight->tensor.shape[axis], NULL});
        }
    }
    Graph *sized = sizes.count ? specialise(graph, sizes.items, sizes.count) : NULL;
    Graph *frozen = graph_rewrite(sized ? sized : graph, &(Rewrite){.input = constant_for, .user = &by_name});
    graph_free(sized);
    graph_verify(frozen);
    scratch_end(&scratch);
    return frozen;
}
