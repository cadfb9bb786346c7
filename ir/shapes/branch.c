/* What a branch requires binds only when it is taken. Take branches that give the sizes a and b, the first of
 * which requires P:
 *
 *     the condition        constraint           size of the result
 *     C, on sizes          not C or P           a if C else b
 *     on data              none                 a data-dependent symbol, unless a == b
 *
 * Either way the branch checks P itself when it runs. */
#include "ir/shapes/branch.h"

#include "ir/building.h"
#include "ir/control.h"
#include "ir/known/known.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"
#include "ir/shapes/measured.h"

/* A constraint that joins more requirements than this is hard to read, and slow to reason with. */
enum { MOST_JOINED = 4 };

typedef struct Side {
    Instance instance;
    Requirements requirements; /* those that the caller's facts do not prove */
    Pred ran;                  /* what is known of the sizes where this branch has run */
} Side;

typedef struct Branching {
    Node *node;
    Graph *graph;
    Pred condition; /* NULL if data decide */
    Side then, otherwise;
    Measured measured;
} Branching;

static Side side_of(const Node *node, bool which, Pred condition)
{
    Graph *graph = node->graph;
    Arena *arena = builder_arena(graph);
    Values operands = {node->operands + 1, node->operand_count - 1};
    const Type *types = types_of(arena, operands);
    Side side = {.instance = instance_new(arena, if_branch(node, which), types, operands.count)};
    Requirements all = {0};
    instance_require_arguments(&side.instance, types, &all);
    instance_require_facts(&side.instance, &all);
    side.ran = !condition ? pred_bool(graph->pool, true) : which ? condition : pred_not(condition);
    for (int i = 0; i < all.count; i++)
        if (!facts_prove(graph->facts, pred_or(pred_not(side.ran), all.items[i].pred)))
            PUSH(arena, &side.requirements, all.items[i]);
    return side;
}

static void check_results_agree(const Node *node)
{
    const Graph *then = if_branch(node, true), *otherwise = if_branch(node, false);
    Arena *arena = builder_arena(node->graph);
    if (then->outputs.count != otherwise->outputs.count || !then->outputs.count)
        fail(then->env,
             "the branches must give as many results, and one at least: @%.200s gives %d, and @%.200s %d",
             then->name, then->outputs.count, otherwise->name, otherwise->outputs.count);
    for (int i = 0; i < then->outputs.count; i++) {
        Type a = then->outputs.items[i].value->type, b = otherwise->outputs.items[i].value->type;
        if (a.dtype != b.dtype || a.rank != b.rank)
            fail(then->env,
                 "the branches disagree in the %s of result %d: @%.200s gives %.300s, and @%.200s gives "
                 "%.300s",
                 a.rank != b.rank ? "rank" : "element type", i + 1, then->name, type_string(arena, a),
                 otherwise->name, type_string(arena, b));
    }
}

static Pred first_requirements(const Branching *branching, const Side *side)
{
    Pred all = pred_bool(branching->graph->pool, true);
    for (int i = 0; i < MIN(side->requirements.count, MOST_JOINED); i++)
        all = pred_and(all, side->requirements.items[i].pred);
    return all;
}

static void require_if_taken(const Branching *branching, const Side *side)
{
    for (int i = 0; i < side->requirements.count; i++)
        require_where(branching->graph, side->ran, &side->requirements.items[i]);
}

/* Whatever the data are, one branch runs. So what both require binds, and so does `P or Q`. */
static void require_of_either(Branching *branching)
{
    Graph *graph = branching->graph;
    const Requirements *then = &branching->then.requirements, *otherwise = &branching->otherwise.requirements;
    Arena *arena = builder_arena(graph);
    Map required = {0};
    for (int i = 0; i < otherwise->count; i++)
        map_put(arena, &required, otherwise->items[i].pred, graph);
    for (int i = 0; i < then->count; i++)
        if (map_get(&required, then->items[i].pred))
            require_where(graph, pred_bool(graph->pool, true), &then->items[i]);
    branching->then.ran = first_requirements(branching, &branching->then);
    branching->otherwise.ran = first_requirements(branching, &branching->otherwise);
    if (then->count && otherwise->count)
        require(graph, pred_or(branching->then.ran, branching->otherwise.ran),
                "one of the branches must accept the sizes");
}

/* One dim for the two branches' own, or NULL if only the run can tell. */
static Dim merged(const Branching *branching, Dim then, Dim otherwise)
{
    Facts *facts = branching->graph->facts;
    Dim a = instance_dim(&branching->then.instance, then);
    Dim b = instance_dim(&branching->otherwise.instance, otherwise);
    if (!a || !b || a == b)
        return a == b ? a : NULL;
    if (facts_prove(facts, pred_or(pred_not(branching->otherwise.ran), pred_eq(a, b))))
        return a;
    if (facts_prove(facts, pred_or(pred_not(branching->then.ran), pred_eq(a, b))))
        return b;
    return branching->condition ? facts_simplify(facts, dim_select(branching->condition, a, b)) : NULL;
}

static Dim measured_dim(Branching *branching, Dim then, Dim otherwise)
{
    Dim symbol = measured_symbol(&branching->measured, then, otherwise);
    Dim a = instance_dim(&branching->then.instance, then);
    Dim b = instance_dim(&branching->otherwise.instance, otherwise);
    if (a && b)
        guarantee(branching->graph, pred_or(pred_eq(symbol, a), pred_eq(symbol, b)),
                  "it is the size that one of the branches gives");
    return symbol;
}

/* A branch often computes a shape, which later ops need to know. */
static void merge_elements(const Branching *branching, Value result, Value then, Value otherwise)
{
    int64_t count = type_static_count(result->type);
    if (dtype_is_float(dtype_of(result)) || !then->known.elements || !otherwise->known.elements ||
        !type_same(then->type, otherwise->type) || count < 0 || count > MAX_RANK)
        return;
    Dim *elements = NEW_ARRAY(node_arena(branching->graph), Dim, count);
    for (int64_t i = 0; i < count; i++)
        if (then->known.elements[i] && otherwise->known.elements[i])
            elements[i] = merged(branching, then->known.elements[i], otherwise->known.elements[i]);
    result->known.elements = elements;
    known_complete(result);
}

static void add_result(Branching *branching, int index)
{
    Value then = branching->then.instance.function->outputs.items[index].value;
    Value otherwise = branching->otherwise.instance.function->outputs.items[index].value;
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank_of(then); axis++) {
        Dim dim = measured_before(&branching->measured, index, axis);
        dim = dim ? dim : merged(branching, dim_of(then, axis), dim_of(otherwise, axis));
        dims[axis] = dim ? dim : measured_dim(branching, dim_of(then, axis), dim_of(otherwise, axis));
        if (!branching->condition)
            require_size(branching->graph, dims[axis]);
    }
    Value result = node_add_result(branching->node, (Type){dtype_of(then), rank_of(then), dims});
    merge_elements(branching, result, then, otherwise);
}

void infer_if(Node *node)
{
    require_condition(node->operands[0]);
    check_results_agree(node);
    Pred condition = condition_pred(node->operands[0]);
    Branching branching = {.node = node, .graph = node->graph, .condition = condition};
    branching.then = side_of(node, true, condition);
    branching.otherwise = side_of(node, false, condition);
    branching.measured = measured_begin(node);
    if (condition) {
        require_if_taken(&branching, &branching.then);
        require_if_taken(&branching, &branching.otherwise);
    } else {
        require_of_either(&branching);
    }
    for (int i = 0; i < if_branch(node, true)->outputs.count; i++)
        add_result(&branching, i);
}
