/* What there is to say about the sizes of a model, as plain data: report/inspect.h fills it in, and
 * report/formats prints it. */
#ifndef DIMC_REPORT_INSPECTION_H
#define DIMC_REPORT_INSPECTION_H

#include "ir/graph.h"

/* One use of a function by a call, a branch or a loop. All dims of a report are in the symbols of the model,
 * and in local ones for what only a body knows, such as the number of its trip. */
typedef struct Body {
    const char *owner; /* the name of the op's first result */
    const char *role;  /* "call", "then", "else" or "loop" */
    const struct Body *outer;
    int depth;       /* 1 without an outer one */
    Pred condition;  /* of a branch that sizes decide */
    Dim trip, trips; /* of a loop */
} Body;

/* A value of the source model. Its dims are simplified under all facts, except for an input's. */
typedef struct ValueRow {
    const char *name;
    Site site;
    Value value;      /* NULL behind an unsupported op, and then it has no type */
    const Body *body; /* NULL in the entry function */
    bool is_input, is_constant;
    bool is_local;                   /* its type or its elements hold a local symbol */
    Type type, inferred;             /* the second is not simplified */
    Dims data;                       /* its elements, where they are few and known; else `items` is NULL */
    VEC(struct ValueRow *) operands; /* the nearest source values that it is computed from */
    int index;                       /* among all rows */
} ValueRow;

typedef struct OutputRow {
    const char *name;
    const ValueRow *value;
    bool is_update;
} OutputRow;

typedef enum SymbolSource { FROM_INPUT, FROM_DATA, FROM_TRIP, FROM_CARRIED } SymbolSource;

typedef struct SymbolRow {
    const char *name;
    Dim dim;
    SymbolSource source;
    const Body *body;      /* of a local one */
    const ValueRow *value; /* the input that binds it, or a result of the op that defines it; may be NULL */
    Dim definition;        /* of an opaque dim; else NULL */
    int axis, uses;        /* of the input; how many axes of the inputs are this symbol alone */
    int64_t example;       /* for an input symbol, if the inspection has an example */
    int64_t typical;       /* unless it is local */
} SymbolRow;

typedef struct ConstraintRow {
    const Fact *fact;
    const ValueRow *value; /* the first result of its op, or NULL */
    const Body *body;      /* if not NULL, it binds only where that runs, and is checked then */
} ConstraintRow;

typedef struct OpCost {
    Site site;
    Dim flops;
    int count; /* of the ops that it stands for */
} OpCost;

typedef struct Cost {
    const char *problem; /* if not NULL, why there are no formulas */
    Dim flops;
    Dims peaks;          /* the activations peak at the largest of these; those for large sizes come first */
    bool is_lower_bound; /* at some sizes, the activations may peak higher than the formula says */
    bool omits_flops;    /* of ops in a body, for which there is no formula */
    bool takes_costlier; /* where data choose a branch, the costlier one is counted */
    int64_t parameters;
    VEC(OpCost) heaviest;
    VEC(OpCost) heaviest_kinds; /* ops of one name and cost taken together, as those of repeated layers are */
} Cost;

typedef struct Inspection {
    const char *model;
    /* If one of these is set, the rows are only those behind it, and there is no cost. */
    const SymbolRow *symbol;
    const ValueRow *value;
    VEC(SymbolRow) symbols, local_symbols;
    VEC(const ValueRow *) inputs, values;
    VEC(OutputRow) outputs;
    VEC(ConstraintRow) constraints, inner_constraints;
    Preds accepts;
    const Fact *const *reasons; /* if asked for: the constraint behind each of the first `accepts`, or NULL */
    int reason_count;
    bool has_example;    /* then the typical sizes are accepted too */
    bool search_gave_up; /* for an example */
    Cost cost;
    const Unsupported *unsupported;
    int unsupported_count;
} Inspection;

/* The model's constraints and then the inner ones, as one list. */
static inline int count_all_constraints(const Inspection *inspection)
{
    return inspection->constraints.count + inspection->inner_constraints.count;
}

static inline const ConstraintRow *any_constraint(const Inspection *inspection, int index)
{
    int inner = index - inspection->constraints.count;
    return inner < 0 ? &inspection->constraints.items[index] : &inspection->inner_constraints.items[inner];
}

#endif
