/* What the readers of all model formats share: the caller's options, and how they apply to inputs. */
#ifndef DIMC_FRONTEND_COMMON_LOAD_H
#define DIMC_FRONTEND_COMMON_LOAD_H

#include "frontend/common/assumptions.h"
#include "frontend/common/input_values.h"
#include "frontend/dynamic/graph.h"
#include "ir/build/builder.h"

typedef struct LoadOptions {
    const char *entry; /* or NULL */
    const NamedSize *sizes;
    const InputType *input_types;
    const char *const *assumptions; /* predicates as in `.ir` */
    InputValue *values;             /* a reader takes them only once they are fitted */
    int size_count, input_type_count, assumption_count, value_count;
    /* If not NULL, may give each input another type. */
    Type (*retype)(void *user, Graph *graph, const char *input, Type type);
    void *retype_user;
    struct ValueFitting *fitting; /* set while `load_fit_values` runs the reader */
    bool shapes_only; /* weights may be missing; unsupported ops are noted in the graph and do not fail */
    bool map_files;
    /* Only the ONNX reader takes the rest. For other formats, the caller applies them to the loaded graph. */
    const InputType *dynamic;
    int dynamic_count;
    LateSizes *late_sizes;
    NameList from, to;
    bool all_values;
    const struct OnnxObserver *observer; /* or NULL */
} LoadOptions;

typedef struct ModelFile {
    const char *name; /* for messages */
    const char *path; /* what weights lie beside; NULL for a model from memory, which can name no file */
    Blob *content;
    const void *decoded; /* if not NULL, it stands for the content: an ONNX model, or a graph to cut */
} ModelFile;

/* Each reader has this form: `text_load`, `onnx_load`, `paddle_load`. The graph is as from `graph_begin`. */
typedef Graph *(*ModelReader)(Context *context, const ModelFile *file, const LoadOptions *options);

/* Fits the values of the options to their inputs, and adds the sizes that they fix to the options. Those must
 * be known before the first input is typed, so this runs the reader once, as far as its last input. */
void load_fit_values(Arena *arena, ModelReader reader, Context *context, const ModelFile *file,
                     LoadOptions *options);

static inline FixedSizes load_fixed_sizes(const LoadOptions *options)
{
    return (FixedSizes){options->sizes, options->size_count};
}

Dim load_fixed_size(void *options, Dim symbol); /* a Substitution that puts them in */
const char *load_input_type(const LoadOptions *options, const char *name);   /* or NULL */
const char *load_dynamic_type(const LoadOptions *options, const char *name); /* likewise */
void load_check_input_name(const Graph *graph, const char *name);
bool load_has_value(const LoadOptions *options, const char *name);

/* Adds an input with the type that the options give it, and with their fixed sizes put in. If they give it a
 * value, the result is a constant instead.
 * Build `type` from plain `dim_symbol`s, or take fresh ones from `facts_declare_fresh`. */
Value load_input(Graph *graph, const LoadOptions *options, const char *name, Type type);
/* After the last input: refuses options that name nothing, checks that each symbol is bound, and begins the
 * assumptions, which the reader then updates and ends. */
Assumptions *load_end_inputs(Graph *graph, const LoadOptions *options);

#endif
