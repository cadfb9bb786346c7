/* Small ONNX models, encoded by hand from the field numbers of the specification, so that the importer is not
 * tested against its own schema. The bytes last until the process ends. */
#ifndef DIMC_TESTS_ONNX_WIRE_H
#define DIMC_TESTS_ONNX_WIRE_H

#include <stddef.h>
#include <stdint.h>

typedef struct Wire {
    const uint8_t *bytes;
    size_t size;
} Wire;

enum { WIRE_FLOAT = 1, WIRE_INT64 = 7, WIRE_STRING = 8, WIRE_BOOL = 9 };

#define WIRES(...) wire_join((const Wire[]){__VA_ARGS__}, sizeof((const Wire[]){__VA_ARGS__}) / sizeof(Wire))
#define NO_WIRE ((Wire){NULL, 0})
/* The raw data of a weight. */
#define WIRE_RAW(type, ...)                                                                                  \
    wire_field(9, (Wire){(const uint8_t *)(const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__})})

Wire wire_join(const Wire *parts, size_t count);
Wire wire_number(int field, int64_t value);
Wire wire_field(int field, Wire content);
Wire wire_text(int field, const char *text);

/* Fields of a graph. Lists are words with commas between them. */
Wire wire_input(const char *name, int type, const char *dims);
Wire wire_value_info(const char *name, int type, const char *dims);
Wire wire_output(const char *name);
Wire wire_weight(const char *name, int type, const char *dims, Wire data);
Wire wire_integers(const char *name, const char *dims, const char *values);
Wire wire_node(const char *outputs, const char *op, const char *inputs, Wire more);

/* Fields of a node. */
Wire wire_int_attribute(const char *name, int64_t value);
Wire wire_graph_attribute(const char *name, Wire graph);

Wire wire_model(int opset, Wire graph);
Wire wire_opset(const char *domain, int version); /* a further field of a model */

#endif
