#include "frontend/paddle/import.h"

#include "frontend/common/importing.h"
#include "frontend/paddle/dispatch.h"
#include "frontend/paddle/inputs.h"
#include "frontend/paddle/program.h"
#include "frontend/paddle/table.h"
#include "frontend/paddle/weights.h"

static void import_program(Importer *importer, const json_t *ops)
{
    Site whole_file = importer->env->site;
    paddle_index_ops(importer);
    paddle_import_inputs(importer, ops);
    paddle_open_weights(importer, ops);
    for (size_t i = 0; i < json_array_size(ops); i++) {
        if (!paddle_is_input(program_op_name(importer->arena, json_array_get(ops, i))))
            paddle_import_node(importer->top, json_array_get(ops, i));
        assumptions_update(importer->assumptions, NULL);
    }
    assumptions_end(importer->assumptions, NULL);
    importer->env->site = whole_file;
}

Graph *paddle_load(Context *context, const ModelFile *file, const LoadOptions *options)
{
    Env *env = context->env;
    Site outer = env->site;
    Graph *graph = import_begin(context, file, options);
    Scratch scratch;
    Importer importer = {graph, env, scratch_begin(env, &scratch), file, .options = options};
    Scope top = {&importer, .graph = graph};
    importer.top = &top;
    importer.state.arena = importer.arena;
    Cleanup cleanup;
    json_t *root = program_parse(env, &cleanup, file->content);
    weight_files_begin(&importer.weight_files, importer.arena, file, options);

    import_program(&importer, program_ops(env, root));
    if (graph->outputs.count == 0)
        fail(env, "the Paddle program has no output; save it for inference, with paddle.jit.save");
    if (!options->shapes_only)
        graph_require_supported(graph);
    if (!options->shapes_only && importer.why_no_weights)
        fail(env, "%s", importer.why_no_weights);

    weight_files_end(&importer.weight_files);
    defer_run(env, &cleanup);
    scratch_end(&scratch);
    env->site = outer;
    return graph;
}
