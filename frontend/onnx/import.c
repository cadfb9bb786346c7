#include "frontend/onnx/import.h"

#include "frontend/common/conditions.h"
#include "frontend/common/importing.h"
#include "frontend/dynamic/padding.h"
#include "frontend/onnx/choices.h"
#include "frontend/onnx/dispatch.h"
#include "frontend/onnx/expansion.h"
#include "frontend/onnx/inputs.h"
#include "frontend/onnx/metadata.h"
#include "frontend/onnx/observer.h"
#include "frontend/onnx/schema/decode.h"
#include "frontend/onnx/schema/proto.h"
#include "frontend/onnx/scope.h"
#include "frontend/onnx/weights.h"

#define GROUP(ops) extern const OnnxOp ops[];
#include "frontend/onnx/groups.def"
#undef GROUP

static const OnnxOp *const groups[] = {
#define GROUP(ops) ops,
#include "frontend/onnx/groups.def"
#undef GROUP
};

static void import_outputs(const Scope *scope, const GraphProto *proto)
{
    Graph *graph = scope->importer->graph;
    Map seen = {0};
    for (size_t i = 0; i < proto->n_output; i++) {
        const char *name = proto->output[i]->name;
        if (map_get_string(&seen, name))
            continue;
        map_put_string(scope->arena, &seen, name, name);
        Item item = scope_look_up(scope, name);
        if (item.kind == ITEM_SEQUENCE || item.kind == ITEM_ABSENT)
            graph_note_unsupported(graph, "an output that is no tensor");
        if (item.is_full)
            assume(graph, pred_all(item.is_full), "an optional output cannot be empty");
        Value updated = item.tensor ? onnx_updated_input(scope->importer, name) : NULL;
        if (updated)
            graph_set_update(graph, updated, item.tensor);
        else
            graph_add_output(graph, onnx_output_name(scope->importer, name), item.tensor);
    }
}

static void list_ops(Importer *importer, const ModelProto *model)
{
    Arena *arena = importer->arena;
    for (int i = 0; i < COUNT(groups); i++)
        for (const OnnxOp *op = groups[i]; op->name; op++)
            map_put_string(arena, &importer->ops, op->name, op);
    for (size_t i = 0; i < model->n_functions; i++) {
        const FunctionProto *function = model->functions[i];
        const char *name = onnx_full_name(arena, function->domain, function->name, function->overload);
        map_put_string(arena, &importer->functions, name, function);
    }
}

const char *onnx_op_name(int index)
{
    for (int i = 0; i < COUNT(groups); i++)
        for (const OnnxOp *op = groups[i]; op->name; op++)
            if (index-- == 0)
                return op->name;
    return NULL;
}

static Graph *import_once(Importer *importer, const ModelProto *model)
{
    importer->graph = import_begin(importer->context, importer->file, importer->options);
    Site whole_file = importer->env->site;
    const OnnxObserver *observer = importer->options->observer;
    if (observer)
        observer->begin(observer->user, importer->graph);
    onnx_read_metadata(importer, model);
    Scope scope = {importer,
                   importer->graph,
                   importer->arena,
                   .prefix = "",
                   .step = 1,
                   .proto = model->graph,
                   .opsets = model->opset_import,
                   .opset_count = model->n_opset_import};
    onnx_import_inputs(&scope, model->graph);
    onnx_restore_constraints(&scope, model->graph);
    onnx_import_weights(&scope, model->graph);
    onnx_import_nodes(&scope, model->graph->node, model->graph->n_node);
    importer->env->site = whole_file;
    onnx_restore_constraints(&scope, model->graph);
    import_outputs(&scope, model->graph);
    assumptions_end(importer->assumptions, NULL);
    onnx_check_retyped_inputs(importer, model->graph);
    onnx_note_output_ranks(importer, model->graph);
    return importer->graph;
}

static Graph *import_model(Importer *importer, const ModelProto *model)
{
    Importer fresh = *importer;
    Graph *graph = import_once(importer, model);
    if (!importer->thaw || !thaw_has_missed_padding(importer->thaw))
        return graph;
    graph_free(graph);
    *importer = fresh;
    importer->pads_same = true;
    return import_once(importer, model);
}

Graph *onnx_load(Context *context, const ModelFile *file, const LoadOptions *options)
{
    Env *env = context->env;
    Site outer = env->site;
    env->site = (Site){.source = context_add_source(context, file->name, NULL, 0)};
    Scratch scratch;
    WeightFiles weight_files;
    Importer blank = {context, .env = env, scratch_begin(env, &scratch),
                      file,    options,    .weight_files = &weight_files};
    blank.state.arena = blank.arena;
    weight_files_begin(&weight_files, blank.arena, file, options);

    const ModelProto *model = file->decoded ? file->decoded : onnx_decode(blank.arena, file->content);
    list_ops(&blank, model);
    onnx_check_expansion(&blank, model->graph);
    Graph *graph = onnx_settle_choices(&blank, model, import_model);
    if (!options->shapes_only)
        graph_require_supported(graph);

    weight_files_end(&weight_files);
    scratch_end(&scratch);
    env->site = outer;
    return graph;
}
