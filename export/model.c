#include "export/model.h"

#include "base/path.h"
#include "export/composites.h"
#include "export/dims.h"
#include "export/lower.h"
#include "export/primitives.h"
#include "export/writer.h"
#include "frontend/onnx/schema/proto.h"
#include "ir/folding.h"
#include "ir/walk.h"

#include <string.h>

enum {
    OLDEST_OPSET = 18,
    MOST_SPELLED_OUT = 4096,  /* elements of a filled constant; a larger one becomes an Expand */
    INLINE_BYTES = 1024,      /* a smaller tensor never goes to the file of weights */
    EXTERNAL_ALIGNMENT = 4096 /* so that a reader can map each tensor */
};

typedef VEC(ValueInfoProto *) Infos;
typedef VEC(EntryProto *) Entries;

typedef struct Model {
    Writer writer;
    Map output_names; /* a value, to the name of the first output that it is */
    Infos inputs, outputs, values;
    Entries metadata;
} Model;

static void add_info(Arena *arena, Infos *infos, const char *name, Type type)
{
    struct Parts {
        ValueInfoProto info;
        Onnx__TypeProto type;
        Onnx__TensorType tensor;
        Onnx__Shape shape;
    } *parts = NEW(arena, struct Parts);
    *parts = (struct Parts){ONNX__VALUE_INFO__INIT, ONNX__TYPE_PROTO__INIT, ONNX__TENSOR_TYPE__INIT,
                            ONNX__SHAPE__INIT};
    parts->info.name = (char *)name;
    parts->info.type = &parts->type;
    parts->type.tensor_type = &parts->tensor;
    parts->tensor.has_elem_type = true;
    parts->tensor.elem_type = onnx_type_code(type.dtype);
    parts->tensor.shape = &parts->shape;
    parts->shape.n_dim = (size_t)type.rank;
    parts->shape.dim = NEW_ARRAY(arena, Onnx__Dimension *, type.rank);
    for (int i = 0; i < type.rank; i++) {
        Onnx__Dimension *dim = parts->shape.dim[i] = NEW(arena, Onnx__Dimension);
        onnx__dimension__init(dim);
        dim->has_dim_value = dim_as_int(type.dims[i], &dim->dim_value);
        if (!dim->has_dim_value)
            dim->dim_param = (char *)dim_string(arena, type.dims[i]);
    }
    PUSH(arena, infos, &parts->info);
}

static void add_entry(Arena *arena, Entries *entries, const char *key, const char *value)
{
    if (!value)
        return;
    EntryProto *entry = NEW(arena, EntryProto);
    onnx__entry__init(entry);
    entry->key = (char *)key;
    entry->value = (char *)value;
    PUSH(arena, entries, entry);
}

static void add_constraints(Model *model, const Facts *facts)
{
    Arena *arena = model->writer.arena;
    int count = 0;
    for (int i = 0; i < facts_count(facts); i++) {
        const Fact *fact = facts_get(facts, i);
        if (fact->kind == FACT_GIVEN)
            continue;
        const char *const parts[][2] = {{"", pred_string(arena, fact->pred)},
                                        {".kind", fact_kind_name(fact->kind)},
                                        {".reason", fact->reason},
                                        {".op", fact->origin.op},
                                        {".value", fact->origin.value}};
        for (int k = 0; k < COUNT(parts); k++)
            add_entry(arena, &model->metadata, arena_format(arena, CONSTRAINT_KEY "%d%s", count, parts[k][0]),
                      parts[k][1]);
        count++;
    }
}

/* The graph. */

static const char *nonempty(const char *name)
{
    return name && *name ? name : "value";
}

static void add_inputs(Model *model)
{
    Writer *writer = &model->writer;
    for (int i = 0; i < writer->graph->inputs.count; i++) {
        Value input = writer->graph->inputs.items[i];
        writer->names[input->id] = claim_name(writer, nonempty(input->name));
        add_info(writer->arena, &model->inputs, writer->names[input->id], input->type);
    }
}

/* ONNX has one set of names, so an output that has the name of another input gets a suffix. */
static const char *declare_output(Model *model, const char *wanted, Value value)
{
    Writer *writer = &model->writer;
    const char *name = writer->names[value->id];
    if (!name || strcmp(name, wanted) != 0)
        name = claim_name(writer, nonempty(wanted));
    if (!map_get(&model->output_names, value))
        map_put(writer->arena, &model->output_names, value, name);
    add_info(writer->arena, &model->outputs, name, value->type);
    return name;
}

/* ONNX has no updates: each is a further output, and the metadata says of which input. */
static void declare_outputs(Model *model)
{
    const Graph *graph = model->writer.graph;
    Arena *arena = model->writer.arena;
    for (int i = 0; i < graph->outputs.count; i++) {
        Output output = graph->outputs.items[i];
        const char *name = declare_output(model, output.name, output.value);
        if (strcmp(name, output.name) != 0)
            add_entry(arena, &model->metadata, arena_format(arena, OUTPUT_KEY "%s", name), output.name);
    }
    for (int i = 0; i < graph->updates.count; i++) {
        Update update = graph->updates.items[i];
        const char *name =
            declare_output(model, arena_format(arena, "%s_updated", update.input->name), update.value);
        add_entry(arena, &model->metadata, arena_format(arena, UPDATE_KEY "%s", update.input->name), name);
    }
}

static void connect_outputs(Model *model)
{
    Writer *writer = &model->writer;
    const Graph *graph = writer->graph;
    for (int i = 0; i < model->outputs.count; i++) {
        int update = i - graph->outputs.count;
        Value value = update < 0 ? graph->outputs.items[i].value : graph->updates.items[update].value;
        if (writer->names[value->id] != model->outputs.items[i]->name) {
            emit(writer, "Identity", NAMES(writer->names[value->id]), NO_ATTRS);
            rename_last_output(writer, model->outputs.items[i]->name);
        }
    }
}

/* ONNX's bool is 0 or 1, and dimc reads any other byte as true. */
static void *plain_bools(Arena *arena, const Tensor *tensor)
{
    int64_t count = tensor_count(tensor);
    uint8_t *bools = NEW_ARRAY(arena, uint8_t, count);
    for (int64_t i = 0; i < count; i++)
        bools[i] = ((const uint8_t *)tensor->data)[i] != 0;
    return bools;
}

static bool add_initializer(Writer *writer, Value value)
{
    Tensor tensor;
    if (value->node->op->primitive != PRIM_CONST || !value->known.bytes ||
        !type_is_static(value->type, &tensor) ||
        (value->known.filled && tensor_count(&tensor) > MOST_SPELLED_OUT))
        return false;
    tensor = fold_dense_tensor(writer->arena, value);
    if (tensor.dtype == BOOL)
        tensor.data = plain_bools(writer->arena, &tensor);
    writer->names[value->id] =
        emit_tensor(writer, claim_name(writer, value->name ? nonempty(value->name) : "constant"), &tensor);
    return true;
}

static void add_node(Model *model, const Node *node)
{
    Writer *writer = &model->writer;
    Value value = node->results[0];
    if (dtype_is_packed(dtype_of(value)))
        need_opset(writer, 21);
    if (node->op->primitive == PRIM_INPUT || add_initializer(writer, value))
        return;
    const char *name = (node->op->primitive ? emit_primitive : emit_composite)(writer, node);
    const char *output = map_get(&model->output_names, value);
    if (output || value->name) {
        name = output ? output : claim_name(writer, nonempty(value->name));
        rename_last_output(writer, name);
    }
    writer->names[value->id] = name;
    if (!output)
        add_info(writer->arena, &model->values, name, value->type);
    note_defined_symbols(writer, node);
}

/* The files. */

static void write_external_data(Writer *writer, OutputFiles *files, const char *path)
{
    static const char padding[EXTERNAL_ALIGNMENT];
    Arena *arena = writer->arena;
    const char *data_path = arena_format(arena, "%s.data", path);
    OutputFile *file = output_file_open(files, data_path);
    size_t offset = 0;
    for (int i = 0; i < writer->initializers.count; i++) {
        TensorProto *tensor = writer->initializers.items[i];
        size_t size = tensor->raw_data.len, gap = -size % EXTERNAL_ALIGNMENT;
        if (size < INLINE_BYTES)
            continue;
        output_file_write(file, tensor->raw_data.data, size);
        output_file_write(file, padding, gap);
        Entries entries = {0};
        add_entry(arena, &entries, "location", path_base(data_path));
        add_entry(arena, &entries, "offset", arena_format(arena, "%zu", offset));
        add_entry(arena, &entries, "length", arena_format(arena, "%zu", size));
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

/* The version of the file format that each opset came with. */
static int ir_version_of(int opset)
{
    static const int versions[] = {8, 9, 9, 10, 10, 11, 12, 13, 13};
    return versions[opset - OLDEST_OPSET];
}

static GraphProto graph_proto(const Model *model)
{
    const Writer *writer = &model->writer;
    GraphProto graph = ONNX__GRAPH_PROTO__INIT;
    graph.name = (char *)nonempty(writer->graph->name);
    graph.node = writer->nodes.items;
    graph.n_node = (size_t)writer->nodes.count;
    graph.initializer = writer->initializers.items;
    graph.n_initializer = (size_t)writer->initializers.count;
    graph.input = model->inputs.items;
    graph.n_input = (size_t)model->inputs.count;
    graph.output = model->outputs.items;
    graph.n_output = (size_t)model->outputs.count;
    graph.value_info = model->values.items;
    graph.n_value_info = (size_t)model->values.count;
    return graph;
}

static void write_model(Model *model, OutputFiles *files, const char *path)
{
    GraphProto graph = graph_proto(model);
    OpsetProto opset = ONNX__OPSET__INIT, *opsets[] = {&opset};
    opset.has_version = true;
    opset.version = model->writer.opset;
    ModelProto proto = ONNX__MODEL_PROTO__INIT;
    proto.has_ir_version = true;
    proto.ir_version = ir_version_of(model->writer.opset);
    proto.producer_name = "dimc";
    proto.producer_version = DIMC_BUILD_VERSION;
    proto.graph = &graph;
    proto.opset_import = opsets;
    proto.n_opset_import = COUNT(opsets);
    proto.metadata_props = model->metadata.items;
    proto.n_metadata_props = (size_t)model->metadata.count;
    if (onnx__model_proto__get_packed_size(&proto) > INT32_MAX)
        write_external_data(&model->writer, files, path);
    if (onnx__model_proto__get_packed_size(&proto) > INT32_MAX)
        fail(model->writer.graph->env, "the graph passes the limit of 2 GB that ONNX sets");
    Sink sink = {{append}, output_file_open(files, path)};
    onnx__model_proto__pack_to_buffer(&proto, &sink.buffer);
}

void onnx_write(const Graph *graph, OutputFiles *files, const char *path)
{
    Env *env = graph->env;
    Site outer = env->site;
    Graph *lowered = lower_for_onnx(graph);
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    Nodes order = graph_order(lowered, arena);
    Model model = {.writer = {lowered, arena, OLDEST_OPSET,
                              .names = NEW_ARRAY(arena, const char *, lowered->value_count)}};
    add_constraints(&model, graph->facts);
    add_inputs(&model);
    declare_outputs(&model);
    note_input_symbols(&model.writer);
    for (int i = 0; i < order.count; i++) {
        env->site = order.items[i]->site;
        add_node(&model, order.items[i]);
    }
    env->site = outer;
    connect_outputs(&model);
    write_model(&model, files, path);
    scratch_end(&scratch);
    graph_free(lowered);
}
