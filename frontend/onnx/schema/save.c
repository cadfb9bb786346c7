#include "frontend/onnx/schema/save.h"

#include "base/path.h"
#include "frontend/onnx/schema/messages.h"

enum {
    INLINE_BYTES = 1024,      /* a smaller tensor never goes to the file of weights */
    EXTERNAL_ALIGNMENT = 4096 /* so that a reader can map each tensor */
};

/* Decoding has limited the depth. */
void onnx_visit_tensors(ProtobufCMessage *message, void (*visit)(void *user, TensorProto *tensor), void *user)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    if (descriptor == &onnx__tensor_proto__descriptor) {
        visit(user, (TensorProto *)message);
        return;
    }
    for (size_t place = 0; place < descriptor->n_fields; place++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[place];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        void *member = (char *)message + field->offset;
        bool repeats = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage **parts = repeats ? *(ProtobufCMessage ***)member : (ProtobufCMessage **)member;
        size_t count = repeats ? *(size_t *)((char *)message + field->quantifier_offset) : *parts != NULL;
        for (size_t i = 0; i < count; i++)
            onnx_visit_tensors(parts[i], visit, user);
    }
}

typedef struct WeightsFile {
    Arena *arena;
    OutputFile *model, *file; /* the second is NULL until a tensor needs it */
    const char *path;
    Entries location; /* the one entry through which all tensors name the file */
    size_t offset;
} WeightsFile;

static void move_to_file(void *user, TensorProto *tensor)
{
    static const char padding[EXTERNAL_ALIGNMENT];
    WeightsFile *weights = user;
    Arena *arena = weights->arena;
    size_t size = tensor->has_raw_data ? tensor->raw_data.len : 0, gap = -size % EXTERNAL_ALIGNMENT;
    if (size < INLINE_BYTES)
        return;
    if (!weights->file)
        weights->file = output_weights_open(weights->model, weights->path);
    output_file_write(weights->file, tensor->raw_data.data, size);
    output_file_write(weights->file, padding, gap);
    Entries entries = {0};
    PUSH(arena, &entries, weights->location.items[0]);
    add_key_value(arena, &entries, "offset", arena_format(arena, "%zu", weights->offset));
    add_key_value(arena, &entries, "length", arena_format(arena, "%zu", size));
    tensor->external_data = entries.items;
    tensor->n_external_data = (size_t)entries.count;
    tensor->has_raw_data = false;
    tensor->has_data_location = true;
    tensor->data_location = DATA_IS_EXTERNAL;
    weights->offset += size + gap;
}

static bool passes_limit(const ModelProto *model)
{
    return onnx__model_proto__get_packed_size(model) > INT32_MAX;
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

static void write_proto(Env *env, const ModelProto *model, OutputFile *file)
{
    if (passes_limit(model))
        fail(env, "the graph passes the limit of 2 GB that ONNX sets");
    Sink sink = {{append}, file};
    onnx__model_proto__pack_to_buffer(model, &sink.buffer);
}

void onnx_save(Arena *arena, ModelProto *model, OutputFiles *files, const char *path, bool is_external)
{
    WeightsFile weights = {arena, output_file_open(files, path),
                           .path = arena_format(arena, "%s.data", path)};
    add_key_value(arena, &weights.location, "location", path_base(weights.path));
    if (is_external || passes_limit(model))
        onnx_visit_tensors(&model->base, move_to_file, &weights);
    write_proto(arena->env, model, weights.model);
    StandIn stand_in = weights.file ? output_stand_in(weights.file) : (StandIn){0};
    if (stand_in.file) {
        weights.location.items[0]->value = (char *)stand_in.weights_name;
        write_proto(arena->env, model, stand_in.file);
    }
}
