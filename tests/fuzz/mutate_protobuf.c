#include "fuzz/mutate.h"

#include <stdbool.h>

enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5, LONGEST_VARINT = 10, DEEPEST = 12 };

typedef struct Field {
    size_t begin, value, content, end; /* of its tag, of what follows that, of what follows any length */
    int type;
} Field;

/* A field, after the messages around it. */
typedef struct Path {
    Field fields[DEEPEST];
    int depth;
} Path;

static bool read_varint(const Bytes *bytes, size_t *at, size_t end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = bytes->data[(*at)++];
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static void put_varint(Bytes *bytes, size_t begin, size_t end, uint64_t value)
{
    uint8_t encoded[LONGEST_VARINT];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        encoded[size++] = (uint8_t)(value | 0x80);
    encoded[size++] = (uint8_t)value;
    splice(bytes, begin, end, encoded, size);
}

static bool read_field(const Bytes *bytes, size_t at, size_t end, Field *field)
{
    uint64_t tag, number = 0;
    field->begin = at;
    if (!read_varint(bytes, &at, end, &tag) || tag < 8)
        return false;
    field->type = (int)(tag & 7);
    field->value = at;
    bool has_varint = field->type == VARINT || field->type == DELIMITED;
    if (has_varint ? !read_varint(bytes, &at, end, &number)
                   : field->type != FIXED32 && field->type != FIXED64)
        return false;
    uint64_t size = field->type == DELIMITED ? number
                    : field->type == VARINT  ? 0
                    : field->type == FIXED32 ? 4
                                             : 8;
    field->content = at;
    field->end = at + size;
    return size <= end - at;
}

static bool is_message(const Bytes *bytes, size_t at, size_t end)
{
    Field field;
    for (; at < end; at = field.end)
        if (!read_field(bytes, at, end, &field))
            return false;
    return true;
}

/* Leaves in `chosen` one of all the fields, where a number is four times as likely as another. */
static void choose(Bytes *bytes, size_t at, size_t end, Path *path, Path *chosen, size_t *weights)
{
    for (Field field; at < end && read_field(bytes, at, end, &field); at = field.end) {
        size_t weight = field.type == DELIMITED ? 1 : 4;
        path->fields[path->depth++] = field;
        if (random_below(bytes, *weights += weight) < weight)
            *chosen = *path;
        if (field.type == DELIMITED && path->depth < DEEPEST && is_message(bytes, field.content, field.end))
            choose(bytes, field.content, field.end, path, chosen, weights);
        path->depth--;
    }
}

/* As raw data, where integers take eight bytes. */
static void change_element(Bytes *bytes, Field field)
{
    int64_t integer = random_integer(bytes);
    float real = (float)integer / (float)(1 + random_below(bytes, 2));
    size_t size = field.end - field.content, width = size % 8 == 0 && random_below(bytes, 4) ? 8 : 4;
    size_t at = field.content + width * random_below(bytes, size / width);
    if (size >= width)
        splice(bytes, at, at + width, width == 8 ? (const void *)&integer : &real, width);
}

static void change_field(Bytes *bytes, Path *path)
{
    enum { SYMBOLIC_DIM = 2 << 3 | DELIMITED };
    Field field = path->fields[path->depth - 1];
    size_t choice = random_below(bytes, 10);
    if (choice < 2)
        splice(bytes, field.begin, field.end, "", 0);
    else if (choice < 3)
        splice(bytes, field.end, field.end, bytes->data + field.begin, field.end - field.begin);
    else if (field.type != VARINT)
        change_element(bytes, field);
    else if (choice < 5 && bytes->data[field.begin] == (1 << 3 | VARINT))
        splice(bytes, field.begin, field.end, (uint8_t[]){SYMBOLIC_DIM, 1, choice == 3 ? 'N' : 'M'}, 3);
    else
        put_varint(bytes, field.value, field.end, (uint64_t)random_integer(bytes));
}

size_t mutate_protobuf(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    Bytes bytes = {data, size, most, seed};
    Path path = {0}, chosen = {0};
    choose(&bytes, 0, size, &path, &chosen, &(size_t){0});
    if (!chosen.depth || random_below(&bytes, 4) == 0)
        return LLVMFuzzerMutate(data, size, most);
    change_field(&bytes, &chosen);
    for (int i = chosen.depth - 2; i >= 0; i--) {
        Field outer = chosen.fields[i];
        put_varint(&bytes, outer.value, outer.content, outer.end - outer.content + bytes.size - size);
    }
    return bytes.size;
}
