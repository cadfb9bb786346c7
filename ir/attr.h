/* The typed attributes of ops. */
#ifndef DIMC_IR_ATTR_H
#define DIMC_IR_ATTR_H

#include "base/dtype.h"
#include "symshape/expr/dim.h"

typedef struct Ints {
    const int64_t *items;
    int count;
} Ints;

typedef struct Floats {
    const double *items;
    int count;
} Floats;

#define INTS(...) ((Ints){(const int64_t[]){__VA_ARGS__}, COUNT(((const int64_t[]){__VA_ARGS__}))})
#define NO_INTS ((Ints){NULL, 0})

/* The builder converts what it is given to the kind that the op wants: between integers and constant dims,
 * integers to floats, lists likewise, and one number to a list of one. */
typedef enum AttrKind {
    ATTR_INT,
    ATTR_DIM,
    ATTR_FLOAT,
    ATTR_BOOL,
    ATTR_STRING,
    ATTR_DTYPE,
    ATTR_INTS,
    ATTR_DIMS,
    ATTR_FLOATS,
    ATTR_FUNCTION,
} AttrKind;

typedef struct Attr {
    const char *name; /* the builder skips an attribute without one */
    AttrKind kind;
    bool given; /* on a node: false where it is the default */
    union {
        int64_t integer;
        Dim dim;
        double real;
        bool flag;
        const char *string;
        DType dtype;
        Ints ints;
        Dims dims;
        Floats floats;
        const struct Graph *function; /* the graph of its node keeps it alive */
    };
} Attr;

typedef struct Attrs {
    const Attr *items;
    int count;
} Attrs;

#define ATTRS(...) ((Attrs){(const Attr[]){__VA_ARGS__}, COUNT(((const Attr[]){__VA_ARGS__}))})
#define NO_ATTRS ((Attrs){NULL, 0})

/* Initialisers, for ATTRS(...) and for defaults in the op table. Elsewhere write `(Attr)A_INT(...)`. */
/* clang-format off */
#define A_INT(key, value)    {.name = (key), .kind = ATTR_INT, .integer = (value)}
#define A_DIM(key, value)    {.name = (key), .kind = ATTR_DIM, .dim = (value)}
#define A_FLOAT(key, value)  {.name = (key), .kind = ATTR_FLOAT, .real = (value)}
#define A_BOOL(key, value)   {.name = (key), .kind = ATTR_BOOL, .flag = (value)}
#define A_STRING(key, value) {.name = (key), .kind = ATTR_STRING, .string = (value)}
#define A_DTYPE(key, value)  {.name = (key), .kind = ATTR_DTYPE, .dtype = (value)}
#define A_INTS(key, value)   {.name = (key), .kind = ATTR_INTS, .ints = (value)}
#define A_DIMS(key, value)   {.name = (key), .kind = ATTR_DIMS, .dims = (value)}
#define A_FLOATS(key, value) {.name = (key), .kind = ATTR_FLOATS, .floats = (value)}
#define A_FUNCTION(key, value) {.name = (key), .kind = ATTR_FUNCTION, .function = (value)}
/* clang-format on */

const char *attr_kind_name(AttrKind kind); /* "an integer", "a list of dims" */
Attr attr_copy(Arena *arena, const Attr *attr);
Attr attr_convert(Arena *arena, DimPool *pool, const Attr *attr, AttrKind kind); /* a copy, or it fails */
bool attr_equal(const Attr *a, const Attr *b);
uint64_t attr_hash(const Attr *attr); /* the same in every process; a function's content is left out */
void attr_print(Text *text, const Attr *attr); /* its value, as in `.ir` */

#endif
