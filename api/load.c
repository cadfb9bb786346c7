/* Loading and saving models. */
#include "api/dlpack.h"
#include "api/format.h"
#include "api/shared_names.h"
#include "api/sizes.h"
#include "base/loaded.h"
#include "base/output.h"
#include "base/path.h"
#include "export/model.h"
#include "frontend/onnx/import.h"
#include "frontend/syntax/syntax.h"
#include "frontend/text/read.h"
#include "frontend/text/write.h"
#include "ir/verify.h"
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

static InputValue *input_values(Arena *arena, const dimc_input_value *given, size_t count)
{
    Env *env = arena->env;
    InputValue *values = NEW_ARRAY(arena, InputValue, need_list(env, given, count, "values"));
    for (size_t i = 0; i < count; i++) {
        need(env, given[i].input, "the name of an input");
        if (!given[i].text == !given[i].tensor)
            fail_as(env, STATUS_USAGE, "the value for '%.200s' needs either a text or a tensor",
                    given[i].input);
        values[i] = (InputValue){.input = given[i].input, .text = given[i].text};
        if (given[i].tensor)
            values[i].tensor = dlpack_dense(arena, given[i].tensor, given[i].input);
    }
    return values;
}

static LoadOptions load_options(Arena *arena, const dimc_load_options *given)
{
    Env *env = arena->env;
    LoadOptions options = {
        .entry = given->entry,
        .sizes = need_sizes(arena, given->sizes, given->size_count),
        .size_count = (int)given->size_count,
        .input_type_count = need_list(env, given->input_types, given->input_type_count, "input types"),
        .assumption_count = need_list(env, given->assumptions, given->assumption_count, "assumptions"),
        .assumptions = given->assumptions,
        .values = input_values(arena, given->values, given->value_count),
        .value_count = (int)given->value_count,
        .shapes_only = given->shapes_only,
        .map_files = given->map_files};
    InputType *types = NEW_ARRAY(arena, InputType, options.input_type_count);
    for (int i = 0; i < options.input_type_count; i++) {
        types[i] = (InputType){given->input_types[i].input, given->input_types[i].type};
        need(env, types[i].input, "the name of an input");
        need(env, types[i].type, "the type of an input");
    }
    for (int i = 0; i < options.assumption_count; i++)
        need(env, options.assumptions[i], "an assumption");
    options.input_types = types;
    return options;
}

static void read_model(void *argument)
{
    Loading *loading = argument;
    load_fit_values(loading->arena, loading->reader, loading->context, &loading->file, &loading->options);
    Graph *graph = loading->reader(loading->context, &loading->file, &loading->options);
    facts_check_consistent(graph->facts);
    loading->graph = graph_keep(graph);
}

/* A load with fixed sizes failed. If the model loads without them, its constraints say why. */
static _Noreturn void explain_sizes(Arena *arena, Loading *loading)
{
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

static Graph *load(const PublicCall *call, ModelFile file, const dimc_load_options *given)
{
    Loading loading = {call->arena,
                       call->context->ir,
                       file,
                       model_reader(call->env, &file),
                       load_options(call->arena, given),
                       NULL};
    if (file.path && loading.reader == (path_has_extension(file.path, ".onnx") ? onnx_load : text_load))
        loaded_keeps_format(call->env, file.path);
    if (!protect(call->env, read_model, &loading)) {
        if (loading.reader != text_load && call->env->error.status == STATUS_INVALID &&
            call->env->error.site.op)
            explain_shared_names(call->arena, loading.reader, loading.context, &loading.file,
                                 loading.options);
        if (loading.options.size_count && call->env->error.status == STATUS_INVALID)
            explain_sizes(call->arena, &loading);
        fail_raise(call->env);
    }
    blob_end(file.content);
    graph_hold(loading.graph);
    return hand_over_graph(loading.graph);
}

dimc_graph *dimc_graph_new_from_file(dimc_context *context, const char *path,
                                     const dimc_load_options *options)
{
    ENTER(context, NULL);
    need(call.env, path, "the path");
    path = intern(context->ir, model_path(call.arena, path));
    dimc_load_options given;
    read_options(call.env, &given, sizeof given, options);
    bool is_stream = strcmp(path, "-") == 0;
    if (path_has_extension(path, ".ir"))
        check_text_size(call.env, file_stamp(path).size);
    Blob *content = loaded_read(call.env, path, NULL, given.map_files);
    return load(&call, (ModelFile){is_stream ? "<stdin>" : path, path, content}, &given);
}

dimc_graph *dimc_graph_new_from_memory(dimc_context *context, const void *bytes, size_t size,
                                       const dimc_load_options *options)
{
    ENTER(context, NULL);
    need(call.env, bytes, "the model");
    dimc_load_options given;
    read_options(call.env, &given, sizeof given, options);
    Blob *content = blob_begin(call.env, size);
    memcpy(content->data, bytes, size);
    return load(&call, (ModelFile){"<memory>", NULL, content}, &given);
}

void dimc_context_check_files(dimc_context *context)
{
    ENTER(context, NOTHING);
    loaded_check_unchanged(call.env);
}

void dimc_graph_require_supported(const dimc_graph *graph)
{
    ENTER(context_of(graph), NOTHING);
    graph_require_supported(graph);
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
