/* Visits the nodes in order, and checks that each value and each symbol is defined before its use. */
#include "ir/verify.h"

#include "ir/bindings.h"
#include "ir/walk.h"

typedef struct Verifier {
    const Graph *graph;
    bool *defined; /* by node */
    const Node *node;
    Map bound; /* the symbols that the inputs give */
} Verifier;

static void check(const Verifier *verifier, bool holds, const char *problem)
{
    if (!holds)
        fail(verifier->graph->env, "the graph is broken: %s", problem);
}

static void check_symbol(void *user, Dim dim)
{
    const Verifier *verifier = user;
    const Node *definer = graph_definer(verifier->graph, dim);
    bool defined = definer && (definer == verifier->node || verifier->defined[definer->id]);
    if (!defined && !map_get(&verifier->bound, dim))
        fail(verifier->graph->env,
             "the graph is broken: nothing gives the symbol '%.200s' a value before its use",
             dim_symbol_name(dim));
}

static void check_use(const Verifier *verifier, Value value)
{
    check(verifier, value->graph == verifier->graph, "a value belongs to another graph");
    check(verifier, verifier->defined[value->node->id], "a value is used before it is defined");
}

static void check_node(Verifier *verifier, const Node *node)
{
    const OpDef *op = node->op;
    verifier->node = node;
    check(verifier, node->operand_count == op->operand_count || op->variadic, "an op has the wrong operands");
    for (int i = 0; i < node->operand_count; i++)
        if (node->operands[i])
            check_use(verifier, node->operands[i]);
        else
            check(verifier, i < op->operand_count && op->optional_operands >> i & 1, "an operand is absent");
    for (int i = 0; i < op->attr_count; i++) {
        check(verifier, node->attrs[i].kind == op->attrs[i].fallback.kind, "an attribute has the wrong kind");
        if (node->attrs[i].kind == ATTR_FUNCTION)
            graph_verify(node->attrs[i].function);
    }
    for (int i = 0; i < node->result_count; i++)
        check(verifier, node->results[i]->node == node && node->results[i]->index == i,
              "a result is not its op's");
    if (op->primitive == PRIM_CONST) {
        const Known *known = &node->results[0]->known;
        check(verifier, known->bytes || known->elements || known->missing, "a constant has no content");
    }
    node_visit_symbols(node, check_symbol, verifier);
    verifier->defined[node->id] = true;
}

void graph_verify(const Graph *graph)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Verifier verifier = {.graph = graph, .defined = NEW_ARRAY(arena, bool, graph->node_count)};
    Binding *bindings;
    for (int i = 0, count = graph_bindings(graph, arena, &bindings); i < count; i++)
        map_put(arena, &verifier.bound, bindings[i].symbol, bindings[i].symbol);
    Nodes order = graph_order(graph, arena);
    Site outer = graph->env->site;
    for (int i = 0; i < order.count; i++) {
        graph->env->site = order.items[i]->site;
        check_node(&verifier, order.items[i]);
    }
    graph->env->site = outer;
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].value)
            check_use(&verifier, graph->outputs.items[i].value);
        else
            check(&verifier, graph->unsupported.count > 0, "an output has no value");
    for (int i = 0; i < graph->updates.count; i++)
        check_use(&verifier, graph->updates.items[i].value);
    for (int i = 0; i < facts_count(graph->facts); i++)
        if (facts_get(graph->facts, i)->kind != FACT_GIVEN)
            pred_visit_symbols(facts_get(graph->facts, i)->pred, check_symbol, &verifier);
    scratch_end(&scratch);
}
