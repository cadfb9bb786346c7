#include "ir/build/branch.h"

#include "ir/build/builder.h"
#include "ir/control.h"

Values branch_results(Graph *branch, Values results)
{
    return values_copy(builder_arena(branch), results);
}

Graph *branch_begin(Value condition, bool value, const char *name)
{
    require_condition(condition);
    Pred pred = condition_pred(condition);
    Graph *branch = body_begin(condition->graph, name);
    if (pred)
        body_assume(branch, value ? pred : pred_not(pred));
    return branch;
}

Values build_if(Value condition, Graph *then, Graph *otherwise)
{
    Graph *graph = condition->graph;
    Values captured = bodies_close((Graph *[]){then, otherwise}, 2);
    Value *operands = NEW_ARRAY(builder_arena(graph), Value, captured.count + 1);
    operands[0] = condition;
    for (int i = 0; i < captured.count; i++)
        operands[i + 1] = captured.items[i];
    Values results =
        build_op(graph, graph->context->primitives[PRIM_IF], (Values){operands, captured.count + 1},
                 ATTRS(A_FUNCTION("then", then), A_FUNCTION("else", otherwise)));
    graph_free(then);
    graph_free(otherwise);
    return results;
}

static Graph *build_branch(Value condition, bool value, BranchRule rule, void *user)
{
    Graph *branch = branch_begin(condition, value, value ? "then" : "else");
    Values results = rule(user, branch, value);
    for (int i = 0; i < results.count; i++)
        body_return(branch, results.items[i]);
    return branch;
}

Values If(Value condition, BranchRule rule, void *user)
{
    Graph *graph = condition->graph;
    require_condition(condition);
    Truth truth = condition_truth(condition);
    if (truth == TRUTH_UNKNOWN) {
        Graph *then = build_branch(condition, true, rule, user);
        return build_if(condition, then, build_branch(condition, false, rule, user));
    }
    return capture_all(graph, rule(user, graph, truth == TRUTH_TRUE));
}
