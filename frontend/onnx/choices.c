#include "frontend/onnx/choices.h"

#include "frontend/onnx/continuation.h"
#include "frontend/onnx/scope.h"

enum {
    MAX_IMPORT_ATTEMPTS = 64,
    MAX_CONTINUATIONS = 4, /* each may double the graph */
};

typedef struct Choice {
    const char *difference; /* between the branches of an If; NULL for a loop */
    Site site;
    bool then_is_meant;
    bool is_flipped;
    bool carries_on;            /* in each branch */
    const NodeProto *with_rest; /* made when it first does */
} Choice;

/* One import of the whole model. */
typedef struct Attempt {
    Importer importer;
    Graph *graph; /* NULL if it failed */
    Error error;
    bool lacks_some_rank; /* the model does not declare the rank of each output */
} Attempt;

struct Choices {
    const Importer *blank;
    const ModelProto *model;
    ImportModel import;
    Map of_node;
    VEC(Choice *) list; /* in the order in which they were first met */
    Attempt *current;
    bool unrolls_all;
    int attempts;
    int64_t nodes; /* of all attempts */
};

/* The node of a function has a choice for each call, which the prefix tells apart. */
static const char *key_of(Arena *arena, const Scope *scope, const NodeProto *proto)
{
    return arena_format(arena, "%p %s", (const void *)proto, scope->prefix);
}

static Choice *choice_of(const OnnxNode *node, const char *difference)
{
    Choices *choices = node->scope->importer->choices;
    Arena *arena = choices->blank->arena;
    Site site = node->env->site;
    const char *key = key_of(node->arena, node->scope, node->proto);
    Choice *choice = map_get_string(&choices->of_node, key);
    if (!choice) {
        choice =
            COPY_ARRAY(arena, Choice, (&(Choice){intern(node->graph->context, difference), .site = site}), 1);
        map_put_string(arena, &choices->of_node, arena_format(arena, "%s", key), choice);
        PUSH(arena, &choices->list, choice);
    }
    return choice;
}

bool onnx_chooses_else(const OnnxNode *node, const char *difference, bool then_is_meant)
{
    Choice *choice = choice_of(node, difference);
    choice->then_is_meant = then_is_meant;
    return choice->is_flipped;
}

const NodeProto *onnx_chosen_continuation(const Scope *scope, Arena *arena, const NodeProto *const *nodes,
                                          size_t count)
{
    Choices *choices = scope->importer->choices;
    if (!scope->proto || !choices->list.count)
        return NULL;
    Choice *choice = map_get_string(&choices->of_node, key_of(arena, scope, nodes[0]));
    if (!choice || !choice->carries_on)
        return NULL;
    if (!choice->with_rest)
        choice->with_rest = onnx_if_with_rest(choices->blank->arena, scope->proto, nodes, count);
    for (size_t i = 0; i < choice->with_rest->n_attribute; i++)
        if (choice->with_rest->attribute[i]->g == scope->proto)
            return NULL; /* this is the rest itself */
    return choice->with_rest;
}

bool onnx_chooses_to_unroll(const OnnxNode *node)
{
    return choice_of(node, NULL)->is_flipped || node->scope->importer->choices->unrolls_all;
}

void onnx_note_trouble(Importer *importer)
{
    importer->troubles.count++;
    importer->troubles.progress += importer->progress;
    importer->troubles.suspects = importer->choices->list.count;
}

void onnx_note_unsupported(Importer *importer, const char *what)
{
    graph_note_unsupported(importer->graph, what);
    importer->unsupported_uses++;
    onnx_note_trouble(importer);
}

static const Choice *last_branch_choice(const Choices *choices)
{
    for (int i = choices->list.count - 1; i >= 0; i--)
        if (choices->list.items[i]->difference)
            return choices->list.items[i];
    return NULL;
}

void onnx_note_output_ranks(Importer *importer, const GraphProto *proto)
{
    const Graph *graph = importer->graph;
    if (!last_branch_choice(importer->choices) || proto->n_output != (size_t)graph->outputs.count)
        return;
    importer->progress = 1;
    for (int i = 0; i < graph->outputs.count; i++) {
        const Onnx__Shape *declared = onnx_declared_shape(proto->output[i]);
        Value output = graph->outputs.items[i].value;
        if (!declared)
            importer->choices->current->lacks_some_rank = true;
        else if (output && declared->n_dim != (size_t)rank_of(output))
            onnx_note_trouble(importer);
    }
}

static void run_attempt(void *argument)
{
    Choices *choices = argument;
    choices->current->graph = choices->import(&choices->current->importer, choices->model);
}

static Attempt attempt_import(Choices *choices)
{
    Env *env = choices->blank->env;
    Attempt attempt = {.importer = *choices->blank};
    attempt.importer.choices = choices;
    choices->current = &attempt;
    if (!protect(env, run_attempt, choices)) {
        if (env->error.status == STATUS_NO_MEMORY)
            fail_raise(env);
        attempt.error = env->error;
        onnx_note_trouble(&attempt.importer);
    }
    choices->current = NULL;
    choices->attempts++;
    choices->nodes += attempt.importer.state.expanded_nodes + (int64_t)choices->model->graph->n_node;
    return attempt;
}

static bool may_attempt(const Choices *choices)
{
    return choices->attempts < MAX_IMPORT_ATTEMPTS && choices->nodes < MAX_EXPANDED_NODES;
}

static bool is_usable(const Attempt *attempt)
{
    return attempt->graph && !attempt->graph->unsupported.count;
}

static bool is_better(const Attempt *a, const Attempt *b)
{
    if (is_usable(a) != is_usable(b))
        return is_usable(a);
    Troubles of_a = a->importer.troubles, of_b = b->importer.troubles;
    return of_a.count != of_b.count ? of_a.count < of_b.count : of_a.progress > of_b.progress;
}

static void discard(const Attempt *attempt)
{
    if (attempt->graph)
        graph_free(attempt->graph);
}

/* Inverts the flag, and keeps it so if that gives a better attempt. */
static bool improves(Choices *choices, Attempt *best, bool *flag)
{
    *flag = !*flag;
    Attempt next = attempt_import(choices);
    if (!is_better(&next, best)) {
        discard(&next);
        *flag = !*flag;
        return false;
    }
    discard(best);
    *best = next;
    return true;
}

static bool improve_one_choice(Choices *choices, Attempt *best)
{
    for (int i = best->importer.troubles.suspects - 1; i >= 0 && may_attempt(choices); i--)
        if (improves(choices, best, &choices->list.items[i]->is_flipped))
            return true;
    return false;
}

static bool have_same_output_ranks(const Graph *a, const Graph *b)
{
    for (int i = 0; i < a->outputs.count; i++)
        if (rank_of(a->outputs.items[i].value) != rank_of(b->outputs.items[i].value))
            return false;
    return true;
}

static void carry_on_if_possible(Choices *choices, Attempt *best, Choice *choice)
{
    choice->carries_on = true;
    Attempt next = attempt_import(choices);
    choice->carries_on = is_usable(&next) && have_same_output_ranks(best->graph, next.graph);
    discard(choice->carries_on ? best : &next);
    if (choice->carries_on)
        *best = next;
}

/* Tries the other branch of an If. If the model works with that too, then assuming one would be arbitrary. So
 * the model carries on in each, or is refused if even its outputs differ in rank and it does not say which it
 * means. */
static void reconsider(Choices *choices, Attempt *best, Choice *choice, bool may_carry_on)
{
    bool must_be_settled = best->lacks_some_rank && !choice->then_is_meant;
    if (!may_carry_on && !must_be_settled)
        return;
    choice->is_flipped = !choice->is_flipped;
    Attempt other = attempt_import(choices);
    choice->is_flipped = !choice->is_flipped;
    bool works = is_usable(&other) && !is_better(best, &other);
    bool agrees = works && have_same_output_ranks(best->graph, other.graph);
    discard(&other);
    if (agrees && may_carry_on)
        carry_on_if_possible(choices, best, choice);
    if (!works || agrees || !must_be_settled)
        return;
    Env *env = choices->blank->env;
    env->site = choice->site;
    fail_begin(env, STATUS_UNSUPPORTED, "a rank cannot depend on sizes, but %s", choice->difference);
    error_note(&env->error, "help", "--dim or --assume can decide the condition");
    fail_raise(env);
}

static _Noreturn void fail_as_attempt(const Choices *choices, const Attempt *attempt)
{
    Env *env = choices->blank->env;
    const Choice *choice = last_branch_choice(choices);
    env->error = attempt->error;
    if (choice)
        error_note(&env->error, "note", "the model works with neither branch of the If of '%.100s', where %s",
                   choice->site.value ? choice->site.value : "", choice->difference);
    fail_raise(env);
}

Graph *onnx_settle_choices(const Importer *blank, const ModelProto *model, ImportModel import)
{
    Choices choices = {blank, model, .import = import};
    Attempt best = attempt_import(&choices);
    while (improve_one_choice(&choices, &best))
        continue;
    if (best.importer.troubles.suspects && !is_usable(&best))
        improves(&choices, &best, &choices.unrolls_all);
    if (!best.graph)
        fail_as_attempt(&choices, &best);
    for (int i = 0, seen = 0; is_usable(&best) && i < choices.list.count && may_attempt(&choices); i++)
        if (choices.list.items[i]->difference)
            reconsider(&choices, &best, choices.list.items[i], seen++ < MAX_CONTINUATIONS);
    return best.graph;
}
