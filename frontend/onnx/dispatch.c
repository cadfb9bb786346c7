#include "frontend/onnx/dispatch.h"

#include "frontend/common/words.h"
#include "frontend/onnx/attributes.h"
#include "frontend/onnx/axes.h"
#include "frontend/onnx/bodies.h"
#include "frontend/onnx/choices.h"
#include "frontend/onnx/dynamic.h"
#include "frontend/onnx/observer.h"
#include "frontend/onnx/operands.h"
#include "frontend/onnx/order.h"

#include <string.h>

const char *onnx_full_name(Arena *arena, const char *domain, const char *name, const char *overload)
{
    if (onnx_is_default_domain(domain) && !*overload)
        return name;
    return arena_format(arena, "%s.%s%s%s", domain, name, *overload ? ":" : "", overload);
}

static int opset_of(const OnnxNode *node)
{
    const Scope *scope = node->scope;
    const char *domain = node->proto->domain;
    if (scope->opset_count > MAX_ONNX_LIST)
        fail(node->env, "%zu opsets pass the limit of %d", scope->opset_count, MAX_ONNX_LIST);
    const OpsetProto *highest = onnx_find_opset(scope->opsets, scope->opset_count, domain);
    if (!highest)
        fail(node->env, "the model imports no opset for the domain '%s'", *domain ? domain : "ai.onnx");
    if (highest->version < 1 || highest->version > NEWEST_OPSET)
        fail_as(node->env, STATUS_UNSUPPORTED, "opset %lld", (long long)highest->version);
    return (int)highest->version;
}

static bool is_before_opset_7(const OnnxNode *node)
{
    return onnx_is_default_domain(node->proto->domain) && node->opset < 7;
}

/* Tools keep their own notes under "__". Before opset 7 there are hints for memory and for broadcasting. */
static bool may_ignore(const OnnxNode *node, const char *attribute)
{
    return has_word(node->op->ignored, attribute) || strncmp(attribute, "__", 2) == 0 ||
           (is_before_opset_7(node) && has_word("consumed_inputs broadcast", attribute));
}

static void check_all_handled(const OnnxNode *node)
{
    const NodeProto *proto = node->proto;
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (!node->handled->attributes[i] && !may_ignore(node, proto->attribute[i]->name))
            fail_unsupported(node->env, "with the attribute '%.60s'", proto->attribute[i]->name);
    for (int i = 0; i < node->input_count; i++)
        if (!node->handled->inputs[i] && node->inputs[i].kind != ITEM_ABSENT)
            fail_unsupported(node->env, "with an input number %d", i + 1);
    for (int i = 0; i < node->output_count; i++)
        if (!node->handled->outputs[i] && onnx_wants(node, i))
            fail_unsupported(node->env, "with an output number %d", i + 1);
}

static void call_mapping(OnnxNode *node)
{
    if (node->op->map)
        onnx_set_output(node, 0, node->op->map(node));
    else
        node->op->map_many(node);
}

/* The assumptions of a Reshape pass. They are about sizes of 0 and -1, with which a model fails or means the
 * same. */
static void refuse_assumptions(const OnnxNode *node, int first)
{
    const Facts *facts = node->graph->facts;
    for (int i = first; i < facts_count(facts); i++) {
        const Fact *fact = facts_get(facts, i);
        if (fact->kind == FACT_ASSUMED && !(fact->origin.op && strcmp(fact->origin.op, "Reshape") == 0))
            fail_unsupported(node->env, "whose meaning depends on the sizes");
    }
}

static void apply_mapping(void *argument)
{
    OnnxNode *node = argument;
    node->opset = opset_of(node);
    if (node->opset < node->op->since)
        fail_unsupported(node->env, "in its form before opset %d", node->op->since);
    if (is_before_opset_7(node) && onnx_has(node, "broadcast") && onnx_has(node, "axis"))
        fail_unsupported(node->env, "with the broadcasting of opsets before 7");
    const OnnxObserver *observer = node->scope->importer->options->observer;
    int first_fact = facts_count(node->graph->facts);
    onnx_map_for_any_axes(node, call_mapping);
    if (observer && observer->refuses_assumptions)
        refuse_assumptions(node, first_fact);
    check_all_handled(node);
}

/* Notes the ops without a mapping in bodies that are never built. */
static void note_lacking_in_bodies(Importer *importer, const NodeProto *node)
{
    for (size_t i = 0; i < node->n_attribute; i++) {
        const GraphProto *body = node->attribute[i]->g;
        for (size_t k = 0; body && k < body->n_node; k++) {
            const NodeProto *inner = body->node[k];
            const char *name =
                onnx_full_name(importer->arena, inner->domain, inner->op_type, inner->overload);
            if (!map_get_string(&importer->ops, name) && !map_get_string(&importer->functions, name))
                graph_note_unsupported(importer->graph, name);
            count_expansion(&importer->state, 1);
            note_lacking_in_bodies(importer, inner);
        }
    }
}

static bool has_unknown_input(const OnnxNode *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].kind == ITEM_UNKNOWN)
            return true;
    return false;
}

/* These two return false if the outputs stay unknown. */
static bool try_mapping(OnnxNode *node)
{
    Importer *importer = node->scope->importer;
    int unsupported_uses = importer->unsupported_uses;
    const char *lacking = import_attempt(node->graph, apply_mapping, node);
    /* A body that met something unsupported has named the cause already. */
    if (lacking && importer->unsupported_uses == unsupported_uses)
        onnx_note_unsupported(importer, lacking);
    return !lacking;
}

static bool map_node(OnnxNode *node, const char *name)
{
    Importer *importer = node->scope->importer;
    const FunctionProto *function = map_get_string(&importer->functions, name);
    if (function) {
        onnx_inline_function(node, function);
        return true;
    }
    node->op = map_get_string(&importer->ops, name);
    if (!node->op)
        onnx_note_unsupported(importer, name);
    if (!node->op || has_unknown_input(node))
        return false;
    return importer->thaw ? onnx_thaw_node(node, try_mapping) : try_mapping(node);
}

static Item unmapped_output(const OnnxNode *node, const char *name)
{
    const OnnxObserver *observer = node->scope->importer->options->observer;
    Value result =
        observer ? observer->unmapped_result(observer->user, node->graph, name, node->op != NULL) : NULL;
    return result ? tensor_item(result) : unknown_item();
}

static void import_node(Scope *scope, Arena *arena, const NodeProto *proto)
{
    Importer *importer = scope->importer;
    Handled handled = {NEW_ARRAY(arena, bool, proto->n_input), NEW_ARRAY(arena, bool, proto->n_attribute),
                       NEW_ARRAY(arena, bool, proto->n_output)};
    OnnxNode node = {.graph = scope->graph,
                     .env = importer->env,
                     .arena = arena,
                     .state = &importer->state,
                     .input_count = (int)proto->n_input,
                     .output_count = (int)proto->n_output,
                     .scope = scope,
                     .proto = proto,
                     .inputs = NEW_ARRAY(arena, Item, proto->n_input),
                     .outputs = NEW_ARRAY(arena, Item, proto->n_output),
                     .handled = &handled};
    const char *name = onnx_full_name(arena, proto->domain, proto->op_type, proto->overload);
    scope_set_site(scope, proto->name, name, onnx_first_output(proto));
    Value *operands = NEW_ARRAY(arena, Value, node.input_count);
    for (int i = 0; i < node.input_count; i++) {
        node.inputs[i] = scope_look_up(scope, proto->input[i]);
        operands[i] = node.inputs[i].tensor;
    }
    int unsupported_uses = importer->unsupported_uses;
    bool known = map_node(&node, name);
    if (!known && (importer->unsupported_uses == unsupported_uses || !node.op))
        note_lacking_in_bodies(importer, proto);
    int first = node.graph->source_values.count;
    for (int i = 0; i < node.output_count; i++)
        scope_define_source(scope, proto->output[i],
                            known ? node.outputs[i] : unmapped_output(&node, proto->output[i]));
    graph_note_operands(node.graph, first, (Values){operands, node.input_count});
}

void onnx_import_nodes(Scope *scope, NodeProto *const *nodes, size_t count)
{
    const NodeProto **sorted = onnx_sorted_nodes(scope->arena, nodes, count);
    scope->step /= (double)count + 1;
    Scratch scratch;
    Arena *arena = scratch_begin(scope->importer->env, &scratch);
    const NodeProto *with_rest = NULL;
    for (size_t i = 0; i < count && !with_rest; i++) {
        scope->importer->progress = scope->start;
        scope->importer->state.fails_whole = false;
        with_rest = onnx_chosen_continuation(scope, arena, sorted + i, count - i);
        import_node(scope, arena, with_rest ? with_rest : sorted[i]);
        if (!scope->depth)
            assumptions_update(scope->importer->assumptions, NULL);
        scope->start += scope->step;
        arena_clear(arena);
    }
    scratch_end(&scratch);
}
