/* Dims, predicates, constraints and the prover. */
#include "api/rule.h"
#include "symshape/solved/solve.h"

dimc_dim dimc_dim_int(dimc_graph *graph, int64_t value)
{
    ENTER(context_of(graph), NULL);
    return dim_const(graph, value);
}

dimc_dim dimc_dim_symbol(dimc_graph *graph, const char *name)
{
    ENTER_BUILDING(graph, NULL);
    const RuleCall *rule = call.context->rule;
    if (!name)
        return rule && rule->typed && rule->graph == graph ? node_define_symbol(rule->typed)
                                                           : graph_declare_fresh(graph, false);
    if (!is_symbol_name(name))
        fail_as(call.env, STATUS_USAGE, "'%s' cannot be a symbol: it is reserved, or no identifier", name);
    return graph_declare(graph, name, false);
}

dimc_dim dimc_dim_binary(dimc_graph *graph, dimc_dim left, dimc_dim_op op, dimc_dim right)
{
    ENTER_BUILDING(graph, NULL);
    Dim a = need_dim(graph->context, left), b = need_dim(graph->context, right);
    stamp_origin(graph, NULL);
    switch (op) {
    case DIMC_ADD: return dim_add(a, b);
    case DIMC_SUB: return dim_sub(a, b);
    case DIMC_MUL: return dim_mul(a, b);
    case DIMC_FLOORDIV: return require_quotient(graph, a, b);
    case DIMC_MOD: return require_remainder(graph, a, b);
    case DIMC_MIN: return dim_min(a, b);
    case DIMC_MAX: return dim_max(a, b);
    case DIMC_BROADCAST: return dim_broadcast(a, b);
    default: fail_as(call.env, STATUS_USAGE, "%d is no operation on two dims", (int)op);
    }
}

dimc_dim dimc_dim_simplify(dimc_graph *graph, dimc_dim dim)
{
    ENTER(context_of(graph), NULL);
    return facts_simplify(graph->facts, need_dim(graph->context, dim));
}

dimc_dim_op dimc_dim_split(const dimc_graph *graph, dimc_dim dim, dimc_dim *left, dimc_dim *right)
{
    if (left && right)
        *left = *right = NULL;
    ENTER(context_of(graph), DIMC_CONSTANT);
    Dim a, b;
    DimOp op = dim_split(need_dim(graph->context, dim), &a, &b);
    if (left && right && op != DIM_CONSTANT && op != DIM_SYMBOL) {
        *left = a;
        *right = b;
    }
    return (dimc_dim_op)op;
}

bool dimc_dim_as_int(dimc_dim dim, int64_t *value)
{
    return dim && dim_as_int(dim, value);
}

const char *dimc_dim_text(const dimc_graph *graph, dimc_dim dim)
{
    ENTER(context_of(graph), "");
    return intern(graph->context, dim_string(call.arena, need_dim(graph->context, dim)));
}

dimc_pred dimc_pred_compare(dimc_graph *graph, dimc_dim left, dimc_relation relation, dimc_dim right)
{
    typedef Pred (*Relation)(Dim, Dim);
    static const Relation relations[] = {[DIMC_EQ] = pred_eq, [DIMC_NE] = pred_ne, [DIMC_LT] = pred_lt,
                                         [DIMC_LE] = pred_le, [DIMC_GT] = pred_gt, [DIMC_GE] = pred_ge};
    ENTER(context_of(graph), NULL);
    if ((unsigned)relation >= COUNT(relations))
        fail_as(call.env, STATUS_USAGE, "%d is no relation", (int)relation);
    return relations[relation](need_dim(graph->context, left), need_dim(graph->context, right));
}

dimc_pred dimc_pred_and(dimc_graph *graph, dimc_pred left, dimc_pred right)
{
    ENTER(context_of(graph), NULL);
    return pred_and(need_pred(graph->context, left), need_pred(graph->context, right));
}

dimc_pred dimc_pred_or(dimc_graph *graph, dimc_pred left, dimc_pred right)
{
    ENTER(context_of(graph), NULL);
    return pred_or(need_pred(graph->context, left), need_pred(graph->context, right));
}

dimc_pred dimc_pred_not(dimc_graph *graph, dimc_pred pred)
{
    ENTER(context_of(graph), NULL);
    return pred_not(need_pred(graph->context, pred));
}

const char *dimc_pred_text(const dimc_graph *graph, dimc_pred pred)
{
    ENTER(context_of(graph), "");
    return intern(graph->context, pred_string(call.arena, need_pred(graph->context, pred)));
}

void dimc_constrain(dimc_graph *graph, dimc_pred pred, dimc_constraint_kind kind, const char *reason)
{
    ENTER_BUILDING(graph, NOTHING);
    if ((unsigned)kind > DIMC_GIVEN)
        fail_as(call.env, STATUS_USAGE, "%d is no kind of constraint", (int)kind);
    stamp_origin(graph, NULL);
    if (!reason && kind != DIMC_DECLARED)
        reason = "the host added it";
    graph_add_fact(graph, need_pred(graph->context, pred), (FactKind)kind, reason);
}

bool dimc_graph_constraint(const dimc_graph *graph, size_t index, dimc_constraint *constraint)
{
    if (!graph || index >= (size_t)facts_count(graph->facts))
        return false;
    const Fact *fact = graph_lend_fact(graph, (int)index);
    const Site *origin = &fact->origin;
    *constraint = (dimc_constraint){.pred = fact->pred,
                                    .kind = (dimc_constraint_kind)fact->kind,
                                    .line = origin->line,
                                    .reason = fact->reason,
                                    .op = origin->op,
                                    .value = origin->value,
                                    .node = origin->node,
                                    .file = origin->source ? origin->source->name : NULL};
    return true;
}

void dimc_graph_require_consistent(const dimc_graph *graph)
{
    ENTER(context_of(graph), NOTHING);
    facts_check_consistent(graph->facts);
}

dimc_verdict dimc_prove(dimc_graph *graph, dimc_pred claim, const dimc_size **counterexample)
{
    ENTER(context_of(graph), DIMC_UNKNOWN);
    SymbolSizes found;
    Truth truth = facts_check_claim(graph->facts, call.arena, need_pred(graph->context, claim), &found);
    if (truth != TRUTH_FALSE)
        return truth == TRUTH_TRUE ? DIMC_PROVED : DIMC_UNKNOWN;
    if (counterexample) {
        dimc_size *sizes = NEW_ARRAY(&graph->arena, dimc_size, found.count + 1);
        for (int i = 0; i < found.count; i++)
            sizes[i] = (dimc_size){dim_symbol_name(found.items[i].symbol), found.items[i].value};
        *counterexample = sizes;
    }
    return DIMC_REFUTED;
}
