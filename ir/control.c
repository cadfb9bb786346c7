/* Reads the nodes of control flow, and carries dims and constraints from a function to its caller. */
#include "ir/control.h"

#include "ir/bindings.h"
#include "ir/graph_facts.h"
#include "ir/lists.h"
#include "ir/node.h"

LoopParts loop_parts(const Node *loop)
{
    const Graph *body = attr_function(loop, "body");
    int carried = (int)attr_int(loop, "carried"), joined = (int)attr_int(loop, "joined");
    return (LoopParts){body,
                       carried,
                       body->outputs.count - carried - joined,
                       joined,
                       attr_bool(loop, "conditional"),
                       attr_dim(loop, "trips")};
}

Dim loop_trips(const Node *loop)
{
    LoopParts parts = loop_parts(loop);
    return parts.conditional ? loop->defines.items[0] : parts.limit;
}

Dim trip_placeholder(DimPool *pool)
{
    return dim_symbol(pool, "#trip");
}

const Graph *if_branch(const Node *node, bool condition)
{
    return attr_function(node, condition ? "then" : "else");
}

Pred condition_pred(Value condition)
{
    const Dim *elements = condition->known.elements;
    if (!elements || !dim_is(element_count(condition), 1) || !elements[0])
        return NULL;
    return facts_simplify_pred(condition->graph->facts, pred_not(pred_is(elements[0], 0)));
}

Truth condition_truth(Value condition)
{
    Pred pred = condition_pred(condition);
    return pred ? facts_decide(condition->graph->facts, pred) : TRUTH_UNKNOWN;
}

bool node_find_axis(const Node *node, Dim symbol, int *result, int *axis)
{
    for (*result = 0; *result < node->result_count; ++*result)
        for (*axis = 0; *axis < rank_of(node->results[*result]); ++*axis)
            if (node->results[*result]->type.dims[*axis] == symbol)
                return true;
    return false;
}

Type *types_of(Arena *arena, Values values)
{
    Type *types = NEW_ARRAY(arena, Type, values.count);
    for (int i = 0; i < values.count; i++)
        types[i] = values.items[i]->type;
    return types;
}

static void check_arguments(Arena *arena, const Graph *function, const Type *arguments, int count)
{
    if (function->updates.count)
        fail(function->env, "@%.200s updates an input, which only the entry function may do", function->name);
    if (count != function->inputs.count)
        fail(function->env, "@%.200s has %d parameters, but is given %d values", function->name,
             function->inputs.count, count);
    for (int i = 0; i < count; i++) {
        Value parameter = function->inputs.items[i];
        if (arguments[i].dtype != dtype_of(parameter) || arguments[i].rank != rank_of(parameter))
            fail(function->env, "the parameter '%.200s' of @%.200s is %.300s, but is given %.300s",
                 parameter->name, function->name, type_string(arena, parameter->type),
                 type_string(arena, arguments[i]));
    }
}

Instance instance_new(Arena *arena, const Graph *function, const Type *arguments, int count)
{
    check_arguments(arena, function, arguments, count);
    Instance instance = {function, arena, {0}};
    Binding *bindings;
    for (int i = 0, total = graph_bindings(function, arena, &bindings); i < total; i++) {
        const Binding *binding = &bindings[i];
        Dim size = arguments[binding->input].dims[binding->axis];
        Dim multiple = dim_sub(size, instance_dim(&instance, binding->rest));
        map_put(arena, &instance.sizes, binding->symbol, dim_floordiv_int(multiple, binding->coefficient));
    }
    return instance;
}

Dim instance_symbol(void *instance, Dim symbol)
{
    return map_get(&((const Instance *)instance)->sizes, symbol);
}

Dim instance_dim(const Instance *instance, Dim dim)
{
    bool has_sizes = dims_all_in(dim_symbols(dim), &instance->sizes);
    return has_sizes ? dim_substitute(dim, instance_symbol, (void *)instance) : NULL;
}

Pred instance_pred(const Instance *instance, Pred pred)
{
    bool has_sizes = dims_all_in(pred_symbols(pred), &instance->sizes);
    return has_sizes ? pred_substitute(pred, instance_symbol, (void *)instance) : NULL;
}

/* Every symbol is from 0 up, so the parameter f32[K + 1] takes no empty tensor. */
static Pred argument_fits(const Instance *instance, Dim parameter, Dim argument)
{
    Pred fits = pred_eq(instance_dim(instance, parameter), argument);
    Dims symbols = dim_symbol_name(parameter) ? NO_DIMS : dim_symbols(parameter);
    for (int i = 0; i < symbols.count; i++) {
        int64_t coefficient;
        Dim rest;
        if (dim_linear_in(parameter, symbols.items[i], &coefficient, &rest))
            fits = pred_and(fits, pred_at_least(instance_dim(instance, symbols.items[i]), 0));
    }
    return fits;
}

void instance_require_arguments(const Instance *instance, const Type *arguments, Requirements *requirements)
{
    const Graph *function = instance->function;
    Arena *arena = instance->arena;
    for (int i = 0; i < function->inputs.count; i++) {
        Value parameter = function->inputs.items[i];
        for (int axis = 0; axis < rank_of(parameter); axis++) {
            Pred fits = argument_fits(instance, dim_of(parameter, axis), arguments[i].dims[axis]);
            if (fits == pred_bool(function->pool, true))
                continue;
            const char *reason =
                arena_format(arena, "the parameter '%.200s' of @%.200s must be %.400s", parameter->name,
                             function->name, type_string(arena, parameter->type));
            PUSH(arena, requirements, (Fact){fits, FACT_REQUIRED, reason, function->env->site});
        }
    }
}

/* To the caller, a `where` of the function is a requirement of the op that uses it. */
void instance_require_facts(const Instance *instance, Requirements *requirements)
{
    const Graph *function = instance->function;
    for (int i = 0; i < facts_count(function->facts); i++) {
        Fact fact = *facts_get(function->facts, i);
        fact.pred = fact.kind == FACT_GIVEN ? NULL : instance_pred(instance, fact.pred);
        if (fact.pred && fact.kind == FACT_DECLARED)
            fact = (Fact){fact.pred, FACT_REQUIRED,
                          arena_format(instance->arena, "@%.200s declares it", function->name),
                          function->env->site};
        if (fact.pred)
            PUSH(instance->arena, requirements, fact);
    }
}

/* `T == 0 or T <= M` is just `T <= M`, since that holds too where the loop is not taken. */
void require_where(Graph *graph, Pred taken, const Fact *requirement)
{
    Pred pred = requirement->pred;
    if (facts_prove(graph->facts, pred_or(pred_not(taken), pred)))
        return;
    if (!facts_prove(graph->facts, pred_or(taken, pred)))
        pred = pred_or(pred_not(taken), pred);
    Site site = graph->env->site;
    graph->env->site = requirement->origin;
    graph_add_fact(graph, pred, requirement->kind, requirement->reason);
    graph->env->site = site;
}
