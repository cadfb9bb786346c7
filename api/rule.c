/* The host's ops and rules. */
#include "api/rule.h"

#include "api/attr.h"
#include "api/kernel.h"

#include <string.h>

typedef struct HostOp {
    HostRule shape, decompose;
} HostOp;

Values call_rule(HostRule rule, RuleCall *call, const Node *node, const Value *operands)
{
    dimc_context *context = context_of(call->graph);
    RuleCall *outer = context->rule;
    context->rule = call;
    rule.function(rule.user, call->graph, node, operands);
    context->rule = outer;
    raise_host_error(context);
    return (Values){call->results.items, call->results.count};
}

void stamp_origin(Graph *graph, const char *op)
{
    const dimc_context *context = context_of(graph);
    if (context->rule)
        return;
    graph->env->site = context->origin;
    graph->env->site.op = op;
}

static void infer_by_host(Node *node)
{
    const HostOp *op = node->op->host;
    call_rule(op->shape, &(RuleCall){.graph = node->graph, .typed = node}, node, node->operands);
    if (node->result_count == 0)
        fail_as(node->graph->env, STATUS_USAGE, "the shape rule of %s gave no type", node->op->name);
}

static Values decompose_by_host(Node *node)
{
    const HostOp *op = node->op->host;
    if (!op->decompose.function)
        fail_as(node->graph->env, STATUS_UNSUPPORTED, "%s has no decomposition, so it must be kept whole",
                node->op->name);
    Values results = call_rule(op->decompose, &(RuleCall){.graph = node->graph}, node, node->operands);
    if (results.count == 0)
        fail_as(node->graph->env, STATUS_USAGE, "the decomposition of %s gave no result", node->op->name);
    return results_of(node, results);
}

static const AttrSpec *attr_specs(Context *context, const dimc_op_definition *definition)
{
    int count = need_list(context->env, definition->attrs, definition->attr_count, "attributes");
    AttrSpec *specs = NEW_ARRAY(&context->arena, AttrSpec, (size_t)count + 1);
    for (int i = 0; i < count; i++) {
        const dimc_attr *given = &definition->attrs[i];
        bool is_required = (size_t)i < definition->required_attr_count;
        if (given->kind == DIMC_ATTR_FUNCTION && !is_required)
            fail_as(context->env, STATUS_USAGE, "an attribute that is a function can have no default");
        if (is_required && (unsigned)given->kind <= DIMC_ATTR_FUNCTION) {
            need(context->env, given->name, "the name of an attribute");
            specs[i] = (AttrSpec)REQUIRED(NULL, (AttrKind)given->kind);
        } else {
            Attr fallback = attr_from_host(context, given);
            specs[i] = (AttrSpec)DEFAULT(attr_copy(&context->arena, &fallback));
        }
        specs[i].fallback.name = intern(context, given->name);
    }
    return specs;
}

/* So that it can be printed, and read back. */
static void require_word(Env *env, const char *name)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    need(env, name, "the name of an op");
    if (!*name || name[strspn(name, word)] || (*name >= '0' && *name <= '9'))
        fail_as(env, STATUS_USAGE, "the name '%s' is no identifier", name);
}

void dimc_register_op(dimc_context *context, const dimc_op_definition *definition)
{
    ENTER(context, NOTHING);
    dimc_op_definition given;
    read_options(call.env, &given, sizeof given, definition);
    require_word(call.env, given.name);
    if (!given.shape && !given.decompose)
        fail_as(call.env, STATUS_USAGE, "%s needs a shape rule or a decomposition", given.name);
    Context *ir = context->ir;
    HostOp *host = NEW(&ir->arena, HostOp);
    *host = (HostOp){{given.shape, given.user}, {given.decompose, given.user}};
    OpDef op = {.name = intern(ir, given.name),
                .operands = intern(ir, given.operands ? given.operands : ""),
                .results = intern(ir, given.results),
                .summary = intern(ir, given.summary ? given.summary : ""),
                .attrs = attr_specs(ir, &given),
                .infer = given.shape ? infer_by_host : NULL,
                .decompose_many = decompose_by_host,
                .host = host,
                .kernel = kernel_from_host(ir, &given)};
    for (const AttrSpec *spec = op.attrs; spec->fallback.name; spec++)
        require_word(call.env, spec->fallback.name);
    context_add_op(ir, &op);
}

void dimc_replace_rule(dimc_context *context, const char *op, dimc_rule decompose, void *user)
{
    ENTER(context, NOTHING);
    need(call.env, op, "the name of an op");
    OpDef *definition = context_op(context->ir, op);
    if (definition->primitive != PRIM_NONE)
        fail_as(call.env, STATUS_USAGE, "%s is a primitive, which has no decomposition", op);
    if (!decompose)
        fail_as(call.env, STATUS_USAGE, "the rule for %s is NULL", op);
    if (!definition->host)
        definition->host = NEW(&context->ir->arena, HostOp);
    ((HostOp *)definition->host)->decompose = (HostRule){decompose, user};
    definition->decompose = NULL;
    definition->decompose_many = decompose_by_host;
}

void dimc_give(dimc_graph *graph, dimc_value result)
{
    ENTER(context_of(graph), NOTHING);
    RuleCall *rule = call.context->rule;
    if (!rule || rule->graph != graph || rule->typed)
        fail_as(call.env, STATUS_USAGE, "dimc_give is for a decomposition or a rewrite, and its graph");
    PUSH(builder_arena(graph), &rule->results, need_value(graph, result));
}

void dimc_give_type(dimc_graph *graph, dimc_type type)
{
    ENTER(context_of(graph), NOTHING);
    const RuleCall *rule = call.context->rule;
    if (!rule || rule->graph != graph || !rule->typed)
        fail_as(call.env, STATUS_USAGE, "dimc_give_type is for a shape rule, and its graph");
    node_add_result(rule->typed, need_type(graph, type));
}
