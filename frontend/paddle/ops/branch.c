/* Paddle's `if`, and `assert`. */
#include "ir/build/branch.h"
#include "frontend/common/conditions.h"
#include "frontend/paddle/dispatch.h"
#include "frontend/paddle/forms.h"
#include "frontend/paddle/mapping.h"
#include "ir/control.h"

typedef struct Side {
    PaddleNode *node;
    Value condition;
    bool is_then;
    Graph *graph;
    Item *results; /* the node's outputs, and then the outer items that either block changes */
} Side;

static int result_count(const PaddleNode *node)
{
    return node->output_count + node->changed.count;
}

static void import_side(Side *side, Graph *graph)
{
    const PaddleNode *node = side->node;
    Scope *scope = paddle_scope_inside(node->scope, graph);
    side->graph = graph;
    side->results = NEW_ARRAY(node->arena, Item, result_count(node));
    paddle_import_block(scope, program_block(node->json, !side->is_then), side->results, node->output_count);
    for (int i = 0; i < node->changed.count; i++)
        side->results[node->output_count + i] = *paddle_scope_copy(scope, node->changed.items[i]);
}

static void open_side(void *argument)
{
    Side *side = argument;
    check_nesting(side->node->state, side->node->scope->nesting);
    import_side(side, branch_begin(side->condition, side->is_then, side->is_then ? "then" : "else"));
}

static void take_only(Side *side)
{
    import_side(side, side->node->graph);
    paddle_set_results(side->node, side->results);
}

/* A block that fails at every size binds only the runs that would take it. Returns false for such a one. */
static bool try_side(Side *side)
{
    Env *env = side->node->env;
    Site site = env->site;
    if (protect(env, open_side, side))
        return true;
    pass_on_whole_failure(side->node->state);
    env->site = site;
    return false;
}

static void take_the_only_possible(Side *side)
{
    const char *reason = failure_as_reason(side->node->arena, "its other branch");
    require_all(side->is_then ? side->condition : Not(side->condition), reason);
    take_only(side);
}

static void return_all(const Side *side, const Form *forms)
{
    ValueList tensors = {0};
    for (int i = 0; i < result_count(side->node); i++)
        paddle_form_flatten(side->node, side->graph, &forms[i], &side->results[i], &tensors);
    if (!tensors.count) /* an `if` needs a result, and its constraints count even if nothing reads that */
        PUSH(side->node->arena, &tensors, Number(side->graph, BOOL, side->is_then));
    for (int i = 0; i < tensors.count; i++)
        body_return(side->graph, tensors.items[i]);
}

static void merge_sides(const Side *then, const Side *otherwise)
{
    PaddleNode *node = then->node;
    Form *forms = NEW_ARRAY(node->arena, Form, result_count(node));
    for (int i = 0; i < result_count(node); i++) {
        const Item *a = &then->results[i], *b = &otherwise->results[i];
        forms[i] = paddle_form_for(node, a);
        paddle_form_widen(node, &forms[i], b);
        if (a->tensor && rank_of(a->tensor) != rank_of(b->tensor))
            fail_unsupported(node->env, "whose branches disagree in a rank: %.200s against %.200s",
                             type_string(node->arena, a->tensor->type),
                             type_string(node->arena, b->tensor->type));
    }
    return_all(then, forms);
    return_all(otherwise, forms);
    const Value *next = build_if(then->condition, then->graph, otherwise->graph).items;
    Item *results = NEW_ARRAY(node->arena, Item, result_count(node));
    for (int i = 0; i < result_count(node); i++)
        results[i] = paddle_form_rebuild(node, node->graph, &forms[i], &next);
    paddle_set_results(node, results);
}

static Value map_if(PaddleNode *node)
{
    if (!program_block(node->json, 0))
        fail(node->env, "if needs a block");
    Value condition = as_condition(paddle_input(node, 0));
    Side then = {node, condition, .is_then = true}, otherwise = {node, condition, .is_then = false};
    Truth truth = condition_truth(condition);
    if (truth != TRUTH_UNKNOWN) {
        take_only(truth == TRUTH_TRUE ? &then : &otherwise);
    } else if (!try_side(&then)) {
        take_the_only_possible(&otherwise);
    } else if (!try_side(&otherwise)) {
        graph_free(then.graph);
        take_the_only_possible(&then);
    } else {
        merge_sides(&then, &otherwise);
    }
    return NULL;
}

/* The second input is what Paddle prints on a failure. */
static Value map_assert(PaddleNode *node)
{
    require_all(Cast(paddle_input(node, 0), BOOL), "the program asserts it");
    return NULL;
}

const PaddleOp paddle_branch_ops[] = {
    {"assert", .map = map_assert, .attributes = "summarize"},
    {"if", .map = map_if, .keeps_types = true},
    {.name = NULL},
};
