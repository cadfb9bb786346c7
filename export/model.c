#include "export/model.h"

#include "export/functions.h"
#include "export/lower.h"
#include "export/nodes.h"
#include "frontend/onnx/schema/save.h"
#include "ir/provenance.h"

#include <string.h>

enum { OLDEST_OPSET = 18 };

static void add_inputs(Writer *writer)
{
    for (int i = 0; i < writer->graph->inputs.count; i++) {
        Value input = writer->graph->inputs.items[i];
        writer->names[input->id] = claim_name(writer, input->name);
        add_info(writer, &writer->inputs, writer->names[input->id], &input->type);
    }
}

/* ONNX has one set of names, so an output that has the name of another input gets a suffix. */
static const char *declare_output(Writer *writer, const char *wanted, Value value)
{
    const char *name = writer->names[value->id];
    if (!name || strcmp(name, wanted) != 0)
        name = claim_name(writer, wanted);
    if (!map_get(&writer->output_names, value))
        map_put(writer->arena, &writer->output_names, value, name);
    add_info(writer, &writer->outputs, name, &value->type);
    return name;
}

/* ONNX has no updates: each is a further output, and the metadata says of which input. */
static void declare_outputs(Writer *writer)
{
    const Graph *graph = writer->graph;
    Arena *arena = writer->arena;
    for (int i = 0; i < graph->outputs.count; i++) {
        Output output = graph->outputs.items[i];
        const char *name = declare_output(writer, output.name, output.value);
        if (strcmp(name, output.name) != 0)
            add_key_value(arena, &writer->file->metadata, arena_format(arena, OUTPUT_KEY "%s", name),
                          output.name);
    }
    for (int i = 0; i < graph->updates.count; i++) {
        Update update = graph->updates.items[i];
        const char *name =
            declare_output(writer, arena_format(arena, "%s_updated", update.input->name), update.value);
        add_key_value(arena, &writer->file->metadata,
                      arena_format(arena, UPDATE_KEY "%s", update.input->name), name);
    }
}

static void connect_outputs(Writer *writer)
{
    const Graph *graph = writer->graph;
    for (int i = 0; i < writer->outputs.count; i++) {
        int update = i - graph->outputs.count;
        Value value = update < 0 ? graph->outputs.items[i].value : graph->updates.items[update].value;
        if (writer->names[value->id] != writer->outputs.items[i]->name) {
            emit(writer, "Identity", NAMES(writer->names[value->id]), NO_ATTRS);
            rename_last_output(writer, writer->outputs.items[i]->name);
        }
    }
}

/* The version of the file format that each opset came with. */
static int ir_version_of(int opset)
{
    static const int versions[] = {8, 9, 9, 10, 10, 11, 12, 13, 13};
    return versions[opset - OLDEST_OPSET];
}

static void describe_model(Writer *writer, ModelProto *proto)
{
    const Provenance *provenance = &writer->graph->provenance;
    Entries *metadata = &writer->file->metadata;
    for (int i = 0; i < provenance->properties.count; i++)
        add_key_value(writer->arena, metadata, provenance->properties.items[i].key,
                      provenance->properties.items[i].value);
    proto->metadata_props = metadata->items;
    proto->n_metadata_props = (size_t)metadata->count;
    proto->doc_string = (char *)provenance->description;
    proto->domain = (char *)provenance->domain;
    proto->has_model_version = provenance->version != 0;
    proto->model_version = provenance->version;
    if (provenance->title && *provenance->title)
        proto->graph->name = (char *)provenance->title;
}

static void write_model(Writer *writer, OutputFiles *files, const char *path)
{
    GraphProto *graph = writer_graph(writer);
    graph->initializer = writer->file->initializers.items;
    graph->n_initializer = (size_t)writer->file->initializers.count;
    OpsetProto opset = ONNX__OPSET__INIT, own = ONNX__OPSET__INIT, *opsets[] = {&opset, &own};
    opset.has_version = own.has_version = true;
    own.domain = FUNCTION_DOMAIN;
    own.version = 1;
    opset.version = writer->file->opset;
    ModelProto proto = ONNX__MODEL_PROTO__INIT;
    proto.has_ir_version = true;
    proto.ir_version = ir_version_of(writer->file->opset);
    proto.producer_name = "dimc";
    proto.producer_version = DIMC_BUILD_VERSION;
    proto.graph = graph;
    proto.opset_import = opsets;
    proto.functions = writer->file->functions.items;
    proto.n_functions = (size_t)writer->file->functions.count;
    proto.n_opset_import = proto.n_functions ? 2 : 1;
    for (size_t i = 0; i < proto.n_functions; i++) {
        proto.functions[i]->opset_import = opsets;
        proto.functions[i]->n_opset_import = COUNT(opsets);
    }
    describe_model(writer, &proto);
    onnx_save(writer->arena, &proto, files, path, false);
}

void onnx_write(const Graph *graph, OutputFiles *files, const char *path)
{
    graph_require_true_claims(graph);
    Graph *lowered = lower_for_onnx(graph);
    Scratch scratch;
    OnnxFile file = {.opset = OLDEST_OPSET};
    Writer writer = writer_new(&file, lowered, scratch_begin(graph->env, &scratch));
    record_constraints(&writer, graph->facts);
    add_inputs(&writer);
    declare_outputs(&writer);
    emit_nodes(&writer);
    connect_outputs(&writer);
    write_model(&writer, files, path);
    scratch_end(&scratch);
    graph_free(lowered);
}
