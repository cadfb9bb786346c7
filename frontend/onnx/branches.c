#include "frontend/onnx/branches.h"

#include "frontend/common/conditions.h"
#include "frontend/onnx/bodies.h"
#include "frontend/onnx/choices.h"
#include "frontend/onnx/forms.h"
#include "frontend/onnx/operands.h"
#include "frontend/onnx/scope.h"
#include "ir/build/branch.h"
#include "ir/control.h"

typedef struct Branching {
    OnnxNode *node;
    const OnnxBranches *branches;
    Value condition;
    Troubles troubles;        /* before either side was built */
    OnnxNode then, otherwise; /* the node as each side sees it, with that side's outputs */
} Branching;

/* One output of the node. */
typedef struct Merged {
    Form form;
    ValueList then, otherwise; /* the tensors that stand for it */
    bool *needs_start;         /* if both sides give the end of one sequence */
    Item unknown;              /* the output, if it cannot be passed */
    const char *difference;    /* if the reason is that the ranks differ */
} Merged;

static void build_side(Branching *branching, bool is_then)
{
    OnnxNode *side = is_then ? &branching->then : &branching->otherwise;
    *side =
        onnx_node_in(branching->node, branch_begin(branching->condition, is_then, is_then ? "then" : "else"));
    branching->branches->build(side, is_then, branching->branches->user);
}

static void build_then(void *branching)
{
    build_side(branching, true);
}

static void build_else(void *branching)
{
    build_side(branching, false);
}

/* Builds one side in the node's own graph, under the constraint that it is taken. */
static void take_only(Branching *branching, bool is_then, FactKind kind, const char *reason)
{
    OnnxNode *node = branching->node;
    Pred taken = pred_all(is_then ? branching->condition : Not(branching->condition));
    (kind == FACT_ASSUMED ? assume : require)(node->graph, taken, reason);
    branching->branches->build(node, is_then, branching->branches->user);
}

/* The Env's last error says why the other side could not be built. */
static void take_the_only_possible(Branching *branching, bool is_then)
{
    const OnnxNode *node = branching->node;
    Importer *importer = node->scope->importer;
    importer->troubles = branching->troubles;
    onnx_note_trouble(importer);
    take_only(branching, is_then, FACT_REQUIRED, failure_as_reason(node->arena, "its other branch"));
}

static void compare_tensors(const OnnxNode *node, int output, Merged *merged)
{
    for (int i = 0; i < merged->then.count; i++) {
        Type a = merged->then.items[i]->type, b = merged->otherwise.items[i]->type;
        if (a.dtype == b.dtype && a.rank == b.rank)
            continue;
        const char *difference =
            arena_format(node->arena, "branches disagree in the %s of '%.40s': %.200s against %.200s",
                         a.dtype == b.dtype ? "rank" : "element type", node->proto->output[output],
                         type_string(node->arena, a), type_string(node->arena, b));
        if (a.dtype != b.dtype)
            fail_whole(node->state, "the %s", difference);
        const char *lacking = arena_format(node->arena, "%s whose %s", node->op->name, difference);
        merged->difference = arena_format(node->arena, "the %s", difference);
        merged->unknown = (Item){.kind = ITEM_UNKNOWN, .lacking = intern(node->graph->context, lacking)};
    }
}

static Merged merge_output(const Branching *branching, int output)
{
    const OnnxNode *node = branching->node;
    Item a = branching->then.outputs[output], b = branching->otherwise.outputs[output];
    Merged merged = {.needs_start = a.needs_start == b.needs_start ? a.needs_start : NULL};
    if (a.kind == ITEM_UNKNOWN || b.kind == ITEM_UNKNOWN)
        return (Merged){.unknown = a.kind == ITEM_UNKNOWN ? a : b};
    if (merged.needs_start)
        a.needs_start = b.needs_start = NULL;
    onnx_form_widen(node, &merged.form, a);
    onnx_form_widen(node, &merged.form, b);
    onnx_form_flatten(&branching->then, &merged.form, a, &merged.then);
    onnx_form_flatten(&branching->otherwise, &merged.form, b, &merged.otherwise);
    compare_tensors(node, output, &merged);
    return merged;
}

static void free_sides(const Branching *branching)
{
    graph_free(branching->then.graph);
    graph_free(branching->otherwise.graph);
}

static void add_if(const Branching *branching, const Merged *merged)
{
    OnnxNode *node = branching->node;
    Graph *then = branching->then.graph, *otherwise = branching->otherwise.graph;
    for (int i = 0; i < node->output_count; i++)
        for (int k = 0; merged[i].unknown.kind != ITEM_UNKNOWN && k < merged[i].then.count; k++) {
            body_return(then, merged[i].then.items[k]);
            body_return(otherwise, merged[i].otherwise.items[k]);
        }
    if (!then->outputs.count) { /* an `if` needs a result */
        body_return(then, Number(then, BOOL, 1));
        body_return(otherwise, Number(otherwise, BOOL, 0));
    }
    const Value *next = build_if(branching->condition, then, otherwise).items;
    for (int i = 0; i < node->output_count; i++) {
        Item item = merged[i].unknown;
        if (item.kind != ITEM_UNKNOWN)
            item = onnx_form_rebuild(node, &merged[i].form, &next);
        item.needs_start = merged[i].needs_start;
        onnx_set_item(node, i, item);
    }
}

static void merge_sides(Branching *branching)
{
    OnnxNode *node = branching->node;
    Merged *merged = NEW_ARRAY(node->arena, Merged, node->output_count);
    for (int i = 0; i < node->output_count; i++) {
        merged[i] = merge_output(branching, i);
        const char *difference = merged[i].difference;
        if (!difference || !condition_pred(branching->condition))
            continue;
        free_sides(branching);
        node->scope->importer->troubles = branching->troubles;
        bool is_then = !onnx_chooses_else(node, difference, branching->branches->then_is_meant);
        take_only(branching, is_then, FACT_ASSUMED, difference);
        return;
    }
    add_if(branching, merged);
}

void onnx_branch(OnnxNode *node, Value condition, const OnnxBranches *branches)
{
    Branching branching = {node, branches, as_condition(condition),
                           .troubles = node->scope->importer->troubles};
    Truth truth = condition_truth(branching.condition);
    if (truth != TRUTH_UNKNOWN) {
        branches->build(node, truth == TRUTH_TRUE, branches->user);
        return;
    }
    check_nesting(node->state, node->scope->nesting);
    if (!onnx_try_body(node, build_then, &branching)) {
        take_the_only_possible(&branching, false);
    } else if (!onnx_try_body(node, build_else, &branching)) {
        graph_free(branching.then.graph);
        take_the_only_possible(&branching, true);
    } else {
        merge_sides(&branching);
    }
}
