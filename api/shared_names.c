#include "api/shared_names.h"

#include "ir/graph_facts.h"

#include <string.h>

enum { MOST_TIES = 1024 };

#define ADVICE "if they differ, rename one: --input"

void note_shared_name(Arena *arena, const char *input, Type type, int axis)
{
    if (strstr(arena->env->error.notes, ADVICE))
        return;
    const char *name = dim_symbol_name(type.dims[axis]);
    Dim *dims = COPY_ARRAY(arena, Dim, type.dims, type.rank);
    dims[axis] = dim_symbol(dim_pool_of(dims[axis]), arena_format(arena, "%s_2", name));
    type.dims = dims;
    error_note(&arena->env->error, "help", "the model calls several dims %.100s; " ADVICE " '%.200s=%.400s'",
               name, input, type_string(arena, type));
}

/* An axis that repeats the symbol of an earlier one. */
typedef struct Tie {
    const char *input;
    Type type;
    int axis;
    Dim own; /* the symbol that it got instead */
} Tie;

typedef struct Untying {
    Arena *arena;
    ModelReader reader;
    Context *context;
    const ModelFile *file;
    LoadOptions options;
    Map seen;
    VEC(Tie) ties;
    const Tie *impossible;
} Untying;

static Type untie(void *user, Graph *graph, const char *input, Type type)
{
    Untying *untying = user;
    Arena *arena = untying->arena;
    Dim *dims = COPY_ARRAY(arena, Dim, type.dims, type.rank);
    type.dims = COPY_ARRAY(arena, Dim, type.dims, type.rank);
    for (int axis = 0; axis < type.rank && untying->ties.count < MOST_TIES; axis++) {
        const char *name = dim_symbol_name(dims[axis]);
        if (name && map_get(&untying->seen, dims[axis])) {
            dims[axis] = dim_symbol(graph->pool, arena_format(arena, "%s__%d", name, untying->ties.count));
            PUSH(arena, &untying->ties, (Tie){intern(graph->context, input), type, axis, dims[axis]});
        }
        map_put(arena, &untying->seen, type.dims[axis], graph);
    }
    type.dims = dims;
    return type;
}

/* Ties the axes together again, one by one, as far as that leaves sizes above 0. */
static void find_impossible_tie(void *argument)
{
    Untying *untying = argument;
    Graph *graph = untying->reader(untying->context, untying->file, &untying->options);
    for (int i = 0; i < untying->ties.count && !untying->impossible; i++) {
        const Tie *tie = &untying->ties.items[i];
        Dim shared = tie->type.dims[tie->axis],
            fixed = fixed_size_of(load_fixed_sizes(&untying->options), shared);
        Pred equal = pred_eq(tie->own, fixed ? fixed : shared);
        if (facts_decide(graph->facts, pred_and(equal, pred_at_least(tie->own, 1))) == TRUTH_FALSE)
            untying->impossible = tie;
        else
            graph_add_fact(graph, equal, FACT_DECLARED, NULL);
    }
    graph_free(graph);
}

void explain_shared_names(Arena *arena, ModelReader reader, Context *context, const ModelFile *file,
                          LoadOptions options)
{
    Env *env = arena->env;
    const Error *first = COPY_ARRAY(arena, Error, &env->error, 1);
    Untying untying = {arena, reader, context, file, .options = options};
    untying.options.retype = untie;
    untying.options.retype_user = &untying;
    untying.options.value_count = 0;
    untying.options.shapes_only = true;
    if (!protect(env, find_impossible_tie, &untying) && env->error.status == STATUS_NO_MEMORY)
        fail_raise(env);
    env->error = *first;
    if (untying.impossible)
        note_shared_name(arena, untying.impossible->input, untying.impossible->type,
                         untying.impossible->axis);
}
