/* What there is to say about the sizes of a model, as plain data: report/inspect.h fills it in, and
 * report/formats prints it. */
#ifndef DIMC_REPORT_INSPECTION_H
#define DIMC_REPORT_INSPECTION_H

#include "ir/graph.h"

/* A value of the source model. Its dims are simplified under all facts, except for an input's. */
typedef struct ValueRow {
    const char *name;
    Site site;
    Value value; /* NULL behind an unsupported op, and then it has no type */
    bool is_input, is_constant;
    Type type;
    Dims data;                       /* its elements, where they are few and known; else `items` is NULL */
    VEC(struct ValueRow *) operands; /* the nearest source values that it is computed from */
    int index;                       /* among all rows */
} ValueRow;

typedef struct OutputRow {
    const char *name;
    const ValueRow *value;
    bool is_update;
} OutputRow;

typedef struct SymbolRow {
    const char *name;
    bool from_data;
    const ValueRow *value; /* the input that binds it, or a result of the op that defines it; may be NULL */
    int axis;              /* of the input */
    int64_t example;       /* for an input symbol, if the inspection has an example */
} SymbolRow;

typedef struct ConstraintRow {
    const Fact *fact;
    const ValueRow *value; /* the first result of its op, or NULL */
} ConstraintRow;

typedef struct OpCost {
    Site site;
    Dim flops;
} OpCost;

typedef struct Cost {
    const char *problem; /* if not NULL, why there are no formulas */
    Dim flops;
    Dims peaks;          /* the activations peak at the largest of these; those for large sizes come first */
    bool is_lower_bound; /* at some sizes, the activations may peak higher than the formula says */
    int64_t parameters;
    VEC(OpCost) heaviest;
} Cost;

typedef struct Inspection {
    const char *model;
    /* If one of these is set, the rows are only those behind it, and there is no cost. */
    const SymbolRow *symbol;
    const ValueRow *value;
    VEC(SymbolRow) symbols;
    VEC(const ValueRow *) inputs, values;
    VEC(OutputRow) outputs;
    VEC(ConstraintRow) constraints;
    Preds accepts;
    bool has_example;
    Cost cost;
    const Unsupported *unsupported;
    int unsupported_count;
} Inspection;

#endif
