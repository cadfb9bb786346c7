#include "export/model.h"

#include "base/path.h"
#include "export/lower.h"
#include "export/nodes.h"

#include <string.h>

enum {
    OLDEST_OPSET = 18,
    INLINE_BYTES = 1024,      /* a smaller tensor never goes to the file of weights */
    EXTERNAL_ALIGNMENT = 4096 /* so that a reader can map each tensor */
};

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

/* Moves the large tensors to `file`. Each then names the file through `location`. */
static void write_external_data(Writer *writer, OutputFile *file, EntryProto *location)
{
    static const char padding[EXTERNAL_ALIGNMENT];
    Arena *arena = writer->arena;
    size_t offset = 0;
    for (int i = 0; i < writer->file->initializers.count; i++) {
        TensorProto *tensor = writer->file->initializers.items[i];
        size_t size = tensor->raw_data.len, gap = -size % EXTERNAL_ALIGNMENT;
        if (size < INLINE_BYTES)
            continue;
        output_file_write(file, tensor->raw_data.data, size);
        output_file_write(file, padding, gap);
        Entries entries = {0};
        PUSH(arena, &entries, location);
        add_key_value(arena, &entries, "offset", arena_format(arena, "%zu", offset));
        add_key_value(arena, &entries, "length", arena_format(arena, "%zu", size));
        tensor->external_data = entries.items;
        tensor->n_external_data = (size_t)entries.count;
        tensor->has_raw_data = false;
        tensor->has_data_location = true;
        tensor->data_location = DATA_IS_EXTERNAL;
        offset += size + gap;
    }
}

typedef struct Sink {
    ProtobufCBuffer buffer;
    OutputFile *file;
} Sink;

/* A failure may jump over protobuf-c's frames, which hold nothing while they pack. */
static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    output_file_write(((Sink *)buffer)->file, bytes, size);
}

static void write_proto(Env *env, const ModelProto *proto, OutputFile *file)
{
    if (onnx__model_proto__get_packed_size(proto) > INT32_MAX)
        fail(env, "the graph passes the limit of 2 GB that ONNX sets");
    Sink sink = {{append}, file};
    onnx__model_proto__pack_to_buffer(proto, &sink.buffer);
}

static void write_with_external_data(Writer *writer, const ModelProto *proto, OutputFile *file,
                                     const char *path)
{
    Arena *arena = writer->arena;
    const char *data_path = arena_format(arena, "%s.data", path);
    OutputFile *data = output_weights_open(file, data_path);
    Entries location = {0};
    add_key_value(arena, &location, "location", path_base(data_path));
    write_external_data(writer, data, location.items[0]);
    write_proto(arena->env, proto, file);
    StandIn stand_in = output_stand_in(data);
    if (stand_in.file) {
        location.items[0]->value = (char *)stand_in.weights_name;
        write_proto(arena->env, proto, stand_in.file);
    }
}

/* The version of the file format that each opset came with. */
static int ir_version_of(int opset)
{
    static const int versions[] = {8, 9, 9, 10, 10, 11, 12, 13, 13};
    return versions[opset - OLDEST_OPSET];
}

static void write_model(Writer *writer, OutputFiles *files, const char *path)
{
    GraphProto *graph = writer_graph(writer);
    graph->initializer = writer->file->initializers.items;
    graph->n_initializer = (size_t)writer->file->initializers.count;
    OpsetProto opset = ONNX__OPSET__INIT, *opsets[] = {&opset};
    opset.has_version = true;
    opset.version = writer->file->opset;
    ModelProto proto = ONNX__MODEL_PROTO__INIT;
    proto.has_ir_version = true;
    proto.ir_version = ir_version_of(writer->file->opset);
    proto.producer_name = "dimc";
    proto.producer_version = DIMC_BUILD_VERSION;
    proto.graph = graph;
    proto.opset_import = opsets;
    proto.n_opset_import = COUNT(opsets);
    proto.metadata_props = writer->file->metadata.items;
    proto.n_metadata_props = (size_t)writer->file->metadata.count;
    OutputFile *file = output_file_open(files, path);
    if (onnx__model_proto__get_packed_size(&proto) > INT32_MAX)
        write_with_external_data(writer, &proto, file, path);
    else
        write_proto(writer->graph->env, &proto, file);
}

void onnx_write(const Graph *graph, OutputFiles *files, const char *path)
{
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
