/* The constraints and checks that rules state. */
#include "ir/require.h"

#include "ir/graph_facts.h"
#include "ir/lists.h"

#include <string.h>

void require(Graph *graph, Pred pred, const char *reason)
{
    graph_add_fact(graph, pred, FACT_REQUIRED, reason);
}

void assume(Graph *graph, Pred pred, const char *reason)
{
    graph_add_fact(graph, pred, FACT_ASSUMED, reason);
}

void guarantee(Graph *graph, Pred pred, const char *reason)
{
    graph_add_fact(graph, pred, FACT_GIVEN, reason);
}

typedef struct Requirement {
    Graph *graph;
    Pred pred;
    const char *reason;
} Requirement;

static void add_requirement(void *argument)
{
    const Requirement *requirement = argument;
    require(requirement->graph, requirement->pred, requirement->reason);
}

/* Returns false if the facts refute it. The error, with its notes, is then the Env's last. */
static bool try_require(Graph *graph, Pred pred, const char *reason)
{
    if (protect_from_invalid(graph->env, add_requirement, &(Requirement){graph, pred, reason}))
        return true;
    if (facts_decide(graph->facts, pred) != TRUTH_FALSE)
        fail_raise(graph->env);
    return false;
}

/* Raises the last error with another message. */
static _Noreturn void fail_reworded(Env *env, const char *message)
{
    Error refuted = env->error;
    fail_begin(env, STATUS_INVALID, "%s", message);
    memcpy(env->error.notes, refuted.notes, sizeof refuted.notes);
    fail_raise(env);
}

void require_sides(Graph *graph, Pred pred, const char *reason, Dim a, Dim b)
{
    if (try_require(graph, pred, reason))
        return;
    Arena *arena = builder_arena(graph);
    fail_reworded(graph->env, arena_format(arena, "%s: %.300s against %.300s", reason, dim_string(arena, a),
                                           dim_string(arena, b)));
}

/* A constant, then a symbol (the one declared first), then anything else. */
static int complexity(const Graph *graph, Dim dim)
{
    const char *name = dim_symbol_name(dim);
    const Symbol *symbol = name ? facts_find_symbol(graph->facts, name) : NULL;
    return dim_is_constant(dim) ? -1 : symbol && !symbol->from_data ? symbol->index : INT32_MAX;
}

Dim require_equal(Graph *graph, Dim a, Dim b, const char *reason)
{
    if (a == b)
        return a;
    require_sides(graph, pred_eq(a, b), reason, a, b);
    return complexity(graph, b) < complexity(graph, a) ? b : a;
}

void require_size(Graph *graph, Dim dim)
{
    if (!dim_is_constant(dim) && !dim_symbol_name(dim))
        require(graph, pred_at_least(dim, 0), "a size cannot be negative");
}

void require_type(Value x, Type written, const char *what)
{
    Graph *graph = x->graph;
    if (type_same(x->type, written))
        return;
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    const char *reason = arena_format(arena, "%s must be %.400s", what, type_string(arena, written));
    const char *message = arena_format(arena, "%s, but it is %.400s", reason, type_string(arena, x->type));
    if (x->type.dtype != written.dtype || x->type.rank != written.rank)
        fail(graph->env, "%s", message);
    for (int i = 0; i < written.rank; i++)
        if (!try_require(graph, pred_eq(x->type.dims[i], written.dims[i]), reason))
            fail_reworded(graph->env, message);
    scratch_end(&scratch);
}

void require_shape(Value x, Dims dims, const char *what)
{
    require_type(x, type_with(dtype_of(x), dims), what);
}

void require_rank(Value x, int least, int most, const char *what)
{
    int rank = rank_of(x);
    if (rank >= least && rank <= most)
        return;
    const char *bound = least == most ? "" : rank < least ? " or more" : " or less";
    fail(x->graph->env, "%s must have rank %d%s, but it is %.400s", what, rank < least ? least : most, bound,
         type_string(builder_arena(x->graph), x->type));
}

void require_integers(Value x, const char *what)
{
    if (!dtype_is_integer(dtype_of(x)))
        fail(x->graph->env, "%s must hold integers, not %s", what, dtype_name(dtype_of(x)));
}

void require_float(Value x, const char *what)
{
    if (!dtype_is_float(dtype_of(x)))
        fail(x->graph->env, "%s must have a float type, not %s", what, dtype_name(dtype_of(x)));
}

void require_condition(Value x)
{
    if (dtype_of(x) != BOOL || !dim_is(element_count(x), 1))
        fail(x->graph->env, "a condition must be one bool, but it is %.400s",
             type_string(builder_arena(x->graph), x->type));
}

static void require_divisor(Graph *graph, Dim divisor)
{
    if (dim_is(divisor, 0))
        fail(graph->env, "division by zero");
    if (!dim_is_constant(divisor))
        require(graph, pred_not(pred_is(divisor, 0)), "a divisor cannot be 0");
}

Dim require_quotient(Graph *graph, Dim a, Dim b)
{
    require_divisor(graph, b);
    return dim_floordiv(a, b);
}

Dim require_remainder(Graph *graph, Dim a, Dim b)
{
    require_divisor(graph, b);
    return dim_mod(a, b);
}

static Dim broadcast_dims(Graph *graph, Dim a, Dim b)
{
    if (a == b || dim_is(b, 1))
        return a;
    if (dim_is(a, 1))
        return b;
    if (facts_equal(graph->facts, a, b))
        return complexity(graph, b) < complexity(graph, a) ? b : a;
    Pred compatible = pred_or(pred_eq(a, b), pred_or(pred_is(a, 1), pred_is(b, 1)));
    require_sides(graph, compatible, "sizes that broadcast must be equal, or one of them 1", a, b);
    if (dim_is_constant(a) || dim_is_constant(b))
        return dim_is_constant(a) ? a : b;
    /* The result is a wherever b is 1 or equals a, and the other way round. */
    if (facts_prove(graph->facts, pred_or(pred_eq(a, b), pred_is(b, 1))))
        return a;
    if (facts_prove(graph->facts, pred_or(pred_eq(a, b), pred_is(a, 1))))
        return b;
    return facts_simplify(graph->facts, dim_broadcast(a, b));
}

Dims broadcast_shapes(Graph *graph, Dims a, Dims b)
{
    int rank = MAX(a.count, b.count);
    Dim *dims = NEW_ARRAY(builder_arena(graph), Dim, rank);
    for (int i = 0; i < rank; i++) {
        int in_a = i - (rank - a.count), in_b = i - (rank - b.count);
        if (in_a < 0 || in_b < 0)
            dims[i] = in_a < 0 ? b.items[in_b] : a.items[in_a];
        else
            dims[i] = broadcast_dims(graph, a.items[in_a], b.items[in_b]);
    }
    return (Dims){dims, rank};
}

Dim dim_indicator(Graph *graph, Dim at_least_zero)
{
    Truth truth = facts_decide(graph->facts, pred_at_least(at_least_zero, 0));
    if (truth != TRUTH_UNKNOWN)
        return dim_const(graph, truth == TRUTH_TRUE);
    Dim clamped = dim_min(dim_max(dim_add_int(at_least_zero, 1), dim_const(graph, 0)), dim_const(graph, 1));
    return facts_simplify(graph->facts, clamped);
}
