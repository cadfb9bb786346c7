/* Decodes an ONNX file. protobuf-c recurses without a limit and copies every `bytes` field, so a first pass
 * checks the file and makes a slim copy of it: without the fields that the schema lacks, and with the place
 * of each tensor's raw data instead of the data. */
#include "frontend/onnx/schema/decode.h"

#include "base/text.h"

#include <string.h>

typedef struct WireCursor {
    Env *env;
    const uint8_t *file, *next, *end;
} WireCursor;

/* A length is written before its message is known, so it always takes this many bytes. */
enum { LENGTH_BYTES = 5, VARINT_BITS = 7, VARINT_MORE = 0x80 };

static _Noreturn void fail_damaged(const WireCursor *cursor, const char *why)
{
    fail(cursor->env, "this is no ONNX model, or a damaged one: %s at byte %zu", why,
         (size_t)(cursor->next - cursor->file));
}

static WireCursor take(WireCursor *cursor, uint64_t size)
{
    if (size > (uint64_t)(cursor->end - cursor->next))
        fail_damaged(cursor, "a field is cut short");
    cursor->next += size;
    return (WireCursor){cursor->env, cursor->file, cursor->next - size, cursor->next};
}

static uint64_t read_varint(WireCursor *cursor)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += VARINT_BITS) {
        uint8_t byte = *take(cursor, 1).next;
        value |= (uint64_t)(byte % VARINT_MORE) << shift;
        if (byte < VARINT_MORE)
            return value;
    }
    fail_damaged(cursor, "a number is too long");
}

/* Skips a field's value. Gives its content if it has a length, else nothing. */
static WireCursor read_value(WireCursor *cursor, uint64_t wire_type)
{
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED: return take(cursor, read_varint(cursor));
    case PROTOBUF_C_WIRE_TYPE_VARINT: read_varint(cursor); break;
    case PROTOBUF_C_WIRE_TYPE_64BIT: take(cursor, sizeof(uint64_t)); break;
    case PROTOBUF_C_WIRE_TYPE_32BIT: take(cursor, sizeof(uint32_t)); break;
    default: fail_damaged(cursor, "a field is of no known kind");
    }
    return take(cursor, 0);
}

static size_t begin_length(Text *slim)
{
    text_add_bytes(slim, (const char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    return slim->size;
}

static void end_length(Text *slim, size_t start)
{
    size_t length = slim->size - start;
    if (length > INT32_MAX)
        fail(slim->arena->env, "a message passes the limit of 2 GB that ONNX sets");
    uint8_t *bytes = (uint8_t *)slim->bytes + start - LENGTH_BYTES;
    for (int i = 0; i < LENGTH_BYTES; i++, length >>= VARINT_BITS)
        bytes[i] = (uint8_t)(length % VARINT_MORE + (i < LENGTH_BYTES - 1 ? VARINT_MORE : 0));
}

static bool is_raw_data(const ProtobufCMessageDescriptor *message, const ProtobufCFieldDescriptor *field)
{
    return message == &onnx__tensor_proto__descriptor && field->type == PROTOBUF_C_TYPE_BYTES;
}

/* protobuf-c would cut a string at a zero byte, and takes quadratic time to merge the parts of a message. */
static void check_field(const WireCursor *content, const ProtobufCFieldDescriptor *field, bool repeats)
{
    if (field->type == PROTOBUF_C_TYPE_STRING &&
        memchr(content->next, 0, (size_t)(content->end - content->next)))
        fail_damaged(content, "a name holds a zero byte");
    if (field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED && repeats)
        fail_damaged(content, "a part is there twice");
}

static void slim_message(Text *slim, WireCursor cursor, const ProtobufCMessageDescriptor *message, int depth,
                         bool is_whole)
{
    if (depth > MAX_NESTING)
        fail(cursor.env, "the file's messages nest deeper than the limit of %d", MAX_NESTING);
    uint32_t seen = 0;
    while (cursor.next < cursor.end) {
        const uint8_t *start = cursor.next;
        uint64_t tag = read_varint(&cursor);
        size_t tag_size = (size_t)(cursor.next - start);
        if (tag / 8 == 0 || tag > UINT32_MAX)
            fail_damaged(&cursor, "a field has no valid number");
        WireCursor content = read_value(&cursor, tag % 8);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(message, (unsigned)(tag / 8));
        if (!field && is_whole)
            text_add_bytes(slim, start, (size_t)(cursor.next - start));
        if (!field)
            continue;
        uint32_t bit = 1U << (field - message->fields);
        check_field(&content, field, seen & bit);
        seen |= bit;
        if (field->type != PROTOBUF_C_TYPE_MESSAGE && !is_raw_data(message, field)) {
            text_add_bytes(slim, start, (size_t)(cursor.next - start));
            continue;
        }
        if (tag % 8 != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            fail_damaged(&cursor, "a field is of the wrong kind");
        text_add_bytes(slim, start, tag_size);
        size_t body = begin_length(slim);
        ProtobufCBinaryData place = {(size_t)(content.end - content.next), (uint8_t *)content.next};
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            slim_message(slim, content, field->descriptor, depth + 1, is_whole);
        else
            text_add_bytes(slim, &place, sizeof place);
        end_length(slim, body);
    }
}

ProtobufCBinaryData onnx_raw_data(const TensorProto *tensor)
{
    ProtobufCBinaryData place;
    memcpy(&place, tensor->raw_data.data, sizeof place);
    return place;
}

void onnx_refer_to_raw_data(Arena *arena, TensorProto *tensor)
{
    ProtobufCBinaryData *place = COPY_ARRAY(arena, ProtobufCBinaryData, &tensor->raw_data, 1);
    tensor->raw_data = (ProtobufCBinaryData){sizeof *place, (uint8_t *)place};
}

/* A failure may jump over protobuf-c's frames: all that they hold is in the arena. */
static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, 1, size);
}

static void release(void *arena, void *block)
{
    (void)arena;
    (void)block;
}

static ModelProto *decode(Arena *arena, const Blob *file, bool is_whole)
{
    Env *env = arena->env;
    Scratch scratch;
    Text slim = {.arena = scratch_begin(env, &scratch)};
    const uint8_t *bytes = file->data;
    if (file->size)
        slim_message(&slim, (WireCursor){env, bytes, bytes, bytes + file->size},
                     &onnx__model_proto__descriptor, 0, is_whole);
    ProtobufCAllocator allocator = {allocate, release, arena};
    ModelProto *model = onnx__model_proto__unpack(&allocator, slim.size, (const uint8_t *)slim.bytes);
    if (!model || !model->graph)
        fail(env, "this is no ONNX model, or a damaged one: %s",
             model ? "it holds no graph" : "a field is of the wrong kind");
    scratch_end(&scratch);
    return model;
}

const ModelProto *onnx_decode(Arena *arena, const Blob *file)
{
    return decode(arena, file, false);
}

ModelProto *onnx_decode_whole(Arena *arena, const Blob *file)
{
    return decode(arena, file, true);
}
