/* Loading and saving models. */
#include "api/format.h"
#include "api/load_options.h"
#include "api/shared_names.h"
#include "api/sizes.h"
#include "base/loaded.h"
#include "base/output.h"
#include "base/path.h"
#include "export/model.h"
#include "frontend/common/all_values.h"
#include "frontend/common/cut.h"
#include "frontend/onnx/import.h"
#include "frontend/onnx/schema/decode.h"
#include "frontend/onnx/tidy/cut.h"
#include "frontend/onnx/tidy/tidy.h"
#include "frontend/syntax/syntax.h"
#include "frontend/text/read.h"
#include "frontend/text/write.h"
#include "ir/verify.h"
#include "passes/specialise.h"
#include "symshape/solved/solve.h"

#include <string.h>

typedef struct Loading {
    Arena *arena;
    Context *context;
    ModelFile file;
    ModelReader reader;
    LoadOptions options;
    Graph *graph; /* the result, which a failure no longer frees */
} Loading;

static Graph *read_with(const Loading *loading, ModelReader reader, const ModelFile *file,
                        LoadOptions *options)
{
    load_fit_values(loading->arena, reader, loading->context, file, options);
    return reader(loading->context, file, options);
}

static Graph *in_place_of(Graph *old, Graph *graph)
{
    graph_free(old);
    return graph;
}

static Graph *read_onnx(Loading *loading)
{
    Env *env = loading->arena->env;
    LoadOptions *options = &loading->options;
    if (options->from.count || options->to.count) {
        Site outer = env->site;
        env->site = (Site){.source = context_add_source(loading->context, loading->file.name, NULL, 0)};
        ModelProto *model = onnx_decode_whole(loading->arena, loading->file.content);
        onnx_cut(loading->arena, model, loading->context, &loading->file, options);
        loading->file.decoded = model;
        env->site = outer;
    }
    return read_with(loading, onnx_load, &loading->file, options);
}

/* The model is loaded as it is, and then cut and thawed. The assumptions may be about the freed symbols. */
static Graph *read_other(Loading *loading)
{
    LoadOptions all = loading->options, *options = &loading->options;
    options->dynamic_count = 0;
    options->assumption_count = all.dynamic_count ? 0 : all.assumption_count;
    LoadOptions of_part = cut_take_options(loading->arena, options);
    Graph *graph = read_with(loading, loading->reader, &loading->file, options);
    if (all.from.count || all.to.count)
        graph = in_place_of(graph, read_with(loading, cut_load, &(ModelFile){.decoded = graph}, &of_part));
    if (!all.dynamic_count)
        return graph;
    for (int i = 0; i < all.dynamic_count; i++)
        load_check_input_name(graph, all.dynamic[i].input);
    graph = in_place_of(graph, thaw_graph(graph, all.dynamic, all.dynamic_count, all.late_sizes));
    assumptions_end(assumptions_begin(graph, all.assumptions, all.assumption_count, (FixedSizes){NULL, 0}),
                    NULL);
    return graph;
}

static void read_model(void *argument)
{
    Loading *loading = argument;
    const LateSizes *late = loading->options.late_sizes;
    Graph *graph = loading->reader == onnx_load ? read_onnx(loading) : read_other(loading);
    facts_check_consistent(graph->facts);
    if (late && late->sizes.count) {
        check_sizes(loading->arena, graph, late->sizes.items, late->sizes.count);
        graph = in_place_of(graph, specialise(graph, late->sizes.items, late->sizes.count));
    }
    if (loading->options.all_values)
        graph_expose_values(graph);
    loading->graph = graph_keep(graph);
}

/* A load with fixed sizes failed. If the model loads without them, its constraints say why. This
 * always fails, with the better error. */
static void explain_sizes(void *argument)
{
    Loading *loading = argument;
    Arena *arena = loading->arena;
    Env *env = arena->env;
    const Error *first = COPY_ARRAY(arena, Error, &env->error, 1);
    int count = loading->options.size_count;
    loading->options.size_count = loading->options.value_count = 0;
    loading->options.shapes_only = true;
    if (protect(env, read_model, loading)) {
        graph_hold(loading->graph);
        check_sizes(arena, loading->graph, loading->options.sizes, count);
    }
    if (env->error.status != STATUS_NO_MEMORY)
        env->error = *first;
    fail_raise(env);
}

static Graph *load(const PublicCall *call, ModelFile file, LoadOptions options)
{
    Loading loading = {call->arena, call->context->ir, file, model_reader(call->env, &file), options, NULL};
    if (file.path && loading.reader != (path_has_extension(file.path, ".onnx") ? onnx_load : text_load))
        loaded_has_other_format(call->env, file.path);
    if (!protect(call->env, read_model, &loading)) {
        const Error *error = &call->env->error;
        bool may_be_names = loading.reader != text_load && error->status == STATUS_INVALID && error->site.op;
        Loading without_sizes = loading;
        if (loading.options.size_count && error->status == STATUS_INVALID)
            protect(call->env, explain_sizes, &without_sizes);
        if (may_be_names && error->status == STATUS_INVALID)
            explain_shared_names(call->arena, loading.reader, loading.context, &loading.file,
                                 loading.options);
        fail_raise(call->env);
    }
    blob_end(file.content);
    graph_hold(loading.graph);
    return hand_over_graph(loading.graph);
}

static ModelFile read_file(const PublicCall *call, const char *path, bool may_map)
{
    need(call->env, path, "the path");
    path = intern(call->context->ir, model_path(call->arena, path));
    if (path_has_extension(path, ".ir"))
        check_text_size(call->env, file_stamp(path).size);
    return (ModelFile){strcmp(path, "-") == 0 ? "<stdin>" : path, path,
                       loaded_read(call->env, path, NULL, may_map), NULL};
}

dimc_graph *dimc_graph_new_from_file(dimc_context *context, const char *path,
                                     const dimc_load_options *options)
{
    ENTER(context, NULL);
    LoadOptions checked = need_load_options(call.arena, options);
    return load(&call, read_file(&call, path, checked.map_files), checked);
}

dimc_graph *dimc_graph_new_from_memory(dimc_context *context, const void *bytes, size_t size,
                                       const dimc_load_options *options)
{
    ENTER(context, NULL);
    need(call.env, bytes, "the model");
    Blob *content = blob_begin(call.env, size);
    memcpy(content->data, bytes, size);
    return load(&call, (ModelFile){"<memory>", NULL, content, NULL}, need_load_options(call.arena, options));
}

void dimc_context_require_unchanged_files(dimc_context *context)
{
    ENTER(context, NOTHING);
    loaded_check_unchanged(call.env);
}

void dimc_graph_require_supported(const dimc_graph *graph)
{
    ENTER(context_of(graph), NOTHING);
    graph_require_supported(graph);
}

const char *dimc_graph_note(const dimc_graph *graph, size_t index)
{
    ENTER(context_of(graph), NULL);
    return index < (size_t)graph->provenance.notes.count ? graph->provenance.notes.items[index] : NULL;
}

void dimc_graph_expose_values(dimc_graph *graph)
{
    ENTER(context_of(graph), NOTHING);
    graph_expose_values(graph);
}

const char *dimc_tidy(dimc_context *context, const char *path, const char *output_path,
                      const dimc_load_options *options)
{
    ENTER(context, "");
    need(call.env, output_path, "the path of the output");
    if (path_has_extension(output_path, ".ir"))
        fail_as(call.env, STATUS_USAGE, "tidy writes ONNX; `dimc compile` writes .ir");
    LoadOptions checked = need_load_options(call.arena, options);
    checked.map_files = true; /* nothing of them outlives the call */
    ModelFile file = read_file(&call, path, true);
    if (model_reader(call.env, &file) != onnx_load)
        fail(call.env, "'%.400s' is no ONNX model; `dimc convert` makes one of it", file.name);
    Text report = begin_printing(context);
    onnx_tidy(context->ir, &file, checked, output_path, &report);
    blob_end(file.content);
    return text_string(&report);
}

void dimc_graph_save(const dimc_graph *graph, const char *path)
{
    ENTER(context_of(graph), NOTHING);
    need(call.env, path, "the path");
    if (path_has_extension(path, ".safetensors") || path_has_extension(path, ".pdiparams"))
        fail_as(call.env, STATUS_USAGE, "'%.400s' is a name for weights; end a model's name in .ir or .onnx",
                path);
    graph_require_supported(graph);
    graph_verify(graph);
    OutputFiles *files = output_files_begin(call.env);
    (path_has_extension(path, ".onnx") ? onnx_write : text_write)(graph, files, path);
    output_files_commit(files);
}
