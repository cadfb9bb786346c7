#include "frontend/onnx/tidy/tidy.h"

#include "frontend/common/weight_files.h"
#include "frontend/onnx/edit/store.h"
#include "frontend/onnx/external.h"
#include "frontend/onnx/schema/decode.h"
#include "frontend/onnx/schema/save.h"
#include "frontend/onnx/tidy/convolutions.h"
#include "frontend/onnx/tidy/cut.h"
#include "frontend/onnx/tidy/needless.h"
#include "frontend/onnx/tidy/sizes.h"
#include "frontend/onnx/tidy/thawed.h"
#include "frontend/onnx/tidy/views.h"
#include "ir/provenance.h"

enum { MOST_ROUNDS = 2 * MAX_FUNCTION_DEPTH }; /* each level of decided branches may take one */

static const Rule rules[] = {fold_constant, inline_branch,     drop_no_op,   shorten_sizes, merge_transposes,
                             drop_gather,   shorten_reshape,   merge_slices, merge_casts,   shorten_expand,
                             fold_padding,  fold_into_weights, merge_doubled};

/* With `thawed`, the round only puts in what `--dynamic` has changed. */
static void edit_graph(Editor editor, Thawed *thawed)
{
    DocGraph *graph = editor.graph;
    if (thawed) {
        offer_thawed(&editor, thawed, graph->inputs);
        offer_thawed(&editor, thawed, graph->weights);
    } else {
        share_weights(&editor);
    }
    for (int i = 0; i < graph->inputs.count; i++)
        offer_sizes(&editor, graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        DocNode *node = graph->nodes.items[i];
        bool is_replaced = false;
        if (thawed) {
            put_thawed_inputs(&editor, thawed, node);
            offer_thawed(&editor, thawed, node->outputs);
        }
        for (int k = 0; k < COUNT(rules) && !thawed && !is_replaced; k++)
            is_replaced = rules[k](&editor, node);
        for (int k = 0; k < node->bodies.count && !is_replaced; k++)
            edit_graph((Editor){editor.document, editor.arena, editor.analysed, &editor,
                                node->bodies.items[k], .changes = editor.changes},
                       thawed);
        PUSH(editor.arena, &editor.nodes, node);
        for (int k = 0; k < node->outputs.count; k++)
            offer_sizes(&editor, node->outputs.items[k]);
    }
    graph->nodes = editor.nodes;
}

static int run_round(Document *document, const Analysis *analysis, bool thaws)
{
    int changes = 0;
    edit_graph(
        (Editor){document, document->arena, analysis->graph, NULL, document->graph, .changes = &changes},
        thaws ? &(Thawed){analysis, {0}} : NULL);
    document_sweep(document);
    return changes;
}

static Document *read_document(Arena *arena, ModelProto *model)
{
    Document *document = document_read(arena, model);
    document_sweep(document);
    return document;
}

/* Sizes are fixed afterwards, so that they reach the freed symbols too. The result holds constants of the
 * model. */
static Graph *thaw_model(Arena *arena, ModelProto *model, Context *context, const ModelFile *file,
                         LoadOptions *options)
{
    Document *document = read_document(arena, model);
    Analysis analysis = document_analyse(document, context, file, *options, false);
    if (analysis.unwritable)
        refuse_thawed(arena->env, analysis.unwritable);
    run_round(document, &analysis, true);
    document_store(document);
    options->dynamic_count = options->value_count = options->input_type_count = 0;
    options->sizes = options->late_sizes->sizes.items;
    options->size_count = options->late_sizes->sizes.count;
    return analysis.graph;
}

/* The edits rely on what `--assume` says, so the file keeps it where dimc looks for constraints. */
static void record_assumptions(Arena *arena, ModelProto *model, const LoadOptions *options,
                               const Graph *graph)
{
    Entries entries = {0};
    Map keys = {0};
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        PUSH(arena, &entries, model->metadata_props[i]);
        map_put_string(arena, &keys, model->metadata_props[i]->key, model);
    }
    for (int i = 0, number = 0; options->assumption_count && i < facts_count(graph->facts); i++) {
        const Fact *fact = facts_get(graph->facts, i);
        if (fact->kind != FACT_DECLARED)
            continue;
        const char *key;
        do
            key = arena_format(arena, CONSTRAINT_KEY "%d", number++);
        while (map_get_string(&keys, key));
        add_key_value(arena, &entries, key, pred_string(arena, fact->pred));
    }
    model->metadata_props = entries.items;
    model->n_metadata_props = (size_t)entries.count;
}

static void expose_values(Document *document)
{
    DocGraph *graph = document->graph;
    for (int i = 0; i < graph->nodes.count; i++) {
        for (int k = 0; k < graph->nodes.items[i]->outputs.count; k++) {
            DocValue *value = graph->nodes.items[i]->outputs.items[k];
            if (value && !value->is_output && value->has_type) {
                value->is_output = true;
                PUSH(document->arena, &graph->outputs, value);
            }
        }
    }
}

static void put_bytes_in(void *user, TensorProto *tensor)
{
    WeightFiles *files = user;
    if (tensor->data_location != DATA_IS_EXTERNAL) {
        if (tensor->has_raw_data)
            tensor->raw_data = onnx_raw_data(tensor);
        return;
    }
    ExternalData data = onnx_external_data(files, tensor, onnx_tensor_bytes(files->arena->env, tensor));
    if (data.problem)
        fail(files->arena->env, "%s", data.problem);
    tensor->has_raw_data = true;
    tensor->raw_data = data.bytes;
    tensor->has_data_location = false;
    tensor->n_external_data = 0;
}

static void note_external(void *is_external, TensorProto *tensor)
{
    *(bool *)is_external |= tensor->data_location == DATA_IS_EXTERNAL;
}

static void save(Arena *arena, ModelProto *model, const ModelFile *file, const char *path, bool is_external)
{
    WeightFiles weights;
    weight_files_begin(&weights, arena, file, &(LoadOptions){.map_files = true});
    onnx_visit_tensors(&model->base, put_bytes_in, &weights);
    OutputFiles *files = output_files_begin(arena->env);
    onnx_save(arena, model, files, path, is_external);
    output_files_commit(files);
    weight_files_end(&weights);
}

static void report_limits(Text *report, const Document *document, const Graph *graph)
{
    const DocGraph *main_graph = document->graph;
    int untyped = 0, overridable = 0;
    for (int i = 0; i < main_graph->nodes.count; i++) {
        const DocValue *value = only_output(main_graph->nodes.items[i]);
        untyped += value && !value->has_type && !value->declared;
    }
    for (int i = 0; i < main_graph->weights.count; i++)
        overridable += main_graph->weights.items[i]->is_input;
    for (int i = 0; i < graph->unsupported.count; i++)
        text_format(report, "note: left as it is: %s\n",
                    one_line(report->arena, graph->unsupported.items[i].what));
    if (untyped && graph->unsupported.count)
        text_format(report,
                    "note: %d values have no shape, since the model declares none for such an op's results\n",
                    untyped);
    if (overridable)
        text_format(report,
                    "note: %d weights are also inputs, which a caller may override, so they are not folded\n",
                    overridable);
}

static void report_notes(Text *report, const Graph *graph)
{
    for (int i = 0; i < graph->provenance.notes.count; i++)
        text_format(report, "note: %s\n", graph->provenance.notes.items[i]);
    if (graph->unsupported.count)
        text_add(report, "note: behind an op that is left as it is, frozen sizes may remain\n");
}

void onnx_tidy(Context *context, const ModelFile *file, LoadOptions options, const char *path, Text *report)
{
    Env *env = context->env;
    Site outer = env->site;
    env->site = (Site){.source = context_add_source(context, file->name, NULL, 0)};
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    ModelProto *model = onnx_decode_whole(arena, file->content);
    bool is_external = false;
    onnx_visit_tensors(&model->base, note_external, &is_external);
    int before = doc_count_nodes(document_read(arena, model)->graph);
    if (options.from.count || options.to.count)
        onnx_cut(arena, model, context, file, &options);
    Graph *thawed = options.dynamic_count ? thaw_model(arena, model, context, file, &options) : NULL;

    Document *document = read_document(arena, model);
    Analysis analysis = document_analyse(document, context, file, options, true);
    graph_require_true_claims(analysis.graph);
    for (int round = 0; round < MOST_ROUNDS && run_round(document, &analysis, false); round++)
        continue;
    if (options.all_values)
        expose_values(document);
    document_store(document);
    record_assumptions(arena, model, &options, analysis.graph);

    if (thawed)
        report_notes(report, thawed);
    report_limits(report, document, analysis.graph);
    text_format(report, "%d nodes became %d\n", before, doc_count_nodes(document->graph));
    env->site = outer;
    save(arena, model, file, path, is_external);
    graph_free(analysis.graph);
    if (thawed)
        graph_free(thawed);
    scratch_end(&scratch);
}
