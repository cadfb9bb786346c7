#include "support/onnx_wire.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static uint8_t *reserve(size_t size)
{
    static uint8_t pool[1 << 24];
    static size_t used;
    if (size > sizeof pool - used)
        abort();
    used += size;
    return pool + used - size;
}

Wire wire_join(const Wire *parts, size_t count)
{
    Wire whole = {reserve(0), 0};
    for (size_t i = 0; i < count; i++) {
        if (parts[i].size)
            memcpy(reserve(parts[i].size), parts[i].bytes, parts[i].size);
        whole.size += parts[i].size;
    }
    return whole;
}

static Wire varint(uint64_t value)
{
    Wire wire = {reserve(0), 0};
    do {
        *reserve(1) = (uint8_t)(value % 128 + (value >= 128 ? 128 : 0));
        wire.size++;
        value /= 128;
    } while (value);
    return wire;
}

Wire wire_number(int field, int64_t value)
{
    return WIRES(varint((uint64_t)field * 8), varint((uint64_t)value));
}

Wire wire_field(int field, Wire content)
{
    return WIRES(varint((uint64_t)field * 8 + 2), varint(content.size), content);
}

Wire wire_text(int field, const char *text)
{
    return wire_field(field, (Wire){(const uint8_t *)text, strlen(text)});
}

static Wire each_word(int field, const char *list, Wire (*encode)(int field, Wire word))
{
    Wire wire = NO_WIRE;
    while (*list) {
        size_t length = strcspn(list, ",");
        wire = WIRES(wire, encode(field, (Wire){(const uint8_t *)list, length}));
        list += length + (list[length] == ',');
    }
    return wire;
}

static Wire as_number(int field, Wire word)
{
    return wire_number(field, strtoll((const char *)word.bytes, NULL, 10));
}

static Wire as_dimension(int field, Wire word)
{
    char *end;
    long long size = strtoll((const char *)word.bytes, &end, 10);
    bool is_number = end == (const char *)word.bytes + word.size;
    return wire_field(field, is_number ? wire_number(1, size) : wire_field(2, word));
}

static Wire declaration(const char *name, int type, const char *dims)
{
    Wire tensor_type = WIRES(wire_number(1, type), wire_field(2, each_word(1, dims, as_dimension)));
    return WIRES(wire_text(1, name), wire_field(2, wire_field(1, tensor_type)));
}

Wire wire_input(const char *name, int type, const char *dims)
{
    return wire_field(11, declaration(name, type, dims));
}

Wire wire_value_info(const char *name, int type, const char *dims)
{
    return wire_field(13, declaration(name, type, dims));
}

Wire wire_output(const char *name)
{
    return wire_field(12, wire_text(1, name));
}

Wire wire_weight(const char *name, int type, const char *dims, Wire data)
{
    return wire_field(5,
                      WIRES(each_word(1, dims, as_number), wire_number(2, type), wire_text(8, name), data));
}

Wire wire_integers(const char *name, const char *dims, const char *values)
{
    return wire_weight(name, WIRE_INT64, dims, each_word(7, values, as_number));
}

Wire wire_node(const char *outputs, const char *op, const char *inputs, Wire more)
{
    return wire_field(1, WIRES(each_word(1, inputs, wire_field), each_word(2, outputs, wire_field),
                               wire_text(4, op), more));
}

Wire wire_int_attribute(const char *name, int64_t value)
{
    return wire_field(5, WIRES(wire_text(1, name), wire_number(3, value), wire_number(20, 2)));
}

Wire wire_graph_attribute(const char *name, Wire graph)
{
    return wire_field(5, WIRES(wire_text(1, name), wire_field(6, graph), wire_number(20, 5)));
}

Wire wire_model(int opset, Wire graph)
{
    return WIRES(wire_number(1, 8), wire_field(7, graph), wire_field(8, wire_number(2, opset)));
}

Wire wire_opset(const char *domain, int version)
{
    return wire_field(8, WIRES(wire_text(1, domain), wire_number(2, version)));
}
