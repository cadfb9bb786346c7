/* libdimc: a compiler for tensor graphs with symbolic shapes. docs/embedding.md is the guide.
 *
 * Ownership.  A function with `_new` in its name gives an object for the matching `_free`. All else is
 *             borrowed, and lasts as long as the object it came from. Arguments are copied or only read.
 * Errors.     The first error sticks to the context. Calls then do nothing and return NULL, 0 or false, and
 *             all take NULL handles. So check `dimc_context_status` once, at the end.
 *             A function with `_require_` in its name only makes an error where something does not hold.
 * Threads.    A context and all that is made in it belong to one thread at a time. The exceptions are marked
 *             "Any thread". An execution belongs to one thread at a time, and has errors of its own.
 * Options.    Zero an options struct and set its `size` to its sizeof. NULL stands for the defaults.
 * Callbacks.  They must return: no exception and no longjmp may leave them.
 *
 * Later versions only add to this header: functions, enumerators, and fields at the end of options (the
 * structs that start with their `size`). */
#ifndef DIMC_H
#define DIMC_H

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct dimc_context dimc_context;
typedef struct dimc_graph_handle dimc_graph;
typedef struct dimc_program dimc_program;
typedef struct dimc_execution dimc_execution;
typedef struct dimc_pool dimc_pool;
typedef struct dimc_tensors dimc_tensors;

typedef const struct dimc_dim_handle *dimc_dim;   /* lasts with the context; equal forms are equal pointers */
typedef const struct dimc_pred_handle *dimc_pred; /* likewise */
typedef const struct dimc_node_handle *dimc_node; /* lasts with its graph */
typedef struct dimc_value_handle *dimc_value;     /* likewise; as an operand, NULL is an absent one */

/* The library's version, such as "0.1.0". Any thread. */
const char *dimc_version(void);

/* ---- Contexts and errors ---- */

typedef enum dimc_status {
    DIMC_OK,
    DIMC_INVALID,     /* the model or the data is wrong, or passes a limit */
    DIMC_USAGE,       /* the request is wrong */
    DIMC_UNSUPPORTED, /* the model is valid, but uses something that dimc lacks */
    DIMC_NO_MEMORY,
    DIMC_CANCELLED /* a run was cancelled, or took longer than its timeout */
} dimc_status;

/* An error in its parts. Each text is NULL, and each number 0, where it is unknown. */
typedef struct dimc_error {
    dimc_status status;
    const char *message; /* one line, without the place */
    const char *notes;   /* whole lines that start with "note:" or "help:" */
    const char *file;
    int line, column;
    const char *node, *op, *value; /* the source model's node or the host's label, its op, and its result */
    int system_error;              /* the errno, where a file could not be read or written */
} dimc_error;

/* `allocate` aligns as malloc does, and may return NULL. Zeroed, this stands for malloc without a limit. */
typedef struct dimc_memory {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *block, size_t size);
    void *user;
    size_t limit; /* on the bytes in use at one time; 0 for none */
} dimc_memory;

typedef struct dimc_context_options {
    size_t size;
    dimc_memory memory;
} dimc_context_options;

/* A context with the built-in ops. NULL if memory runs out; the status of NULL is DIMC_NO_MEMORY. */
dimc_context *dimc_context_new(const dimc_context_options *options);
/* Also frees its remaining graphs, programs and tensors. Free the executions of its programs first. */
void dimc_context_free(dimc_context *context);
/* The kind of the first error since the last `dimc_context_clear`. */
dimc_status dimc_context_status(const dimc_context *context);
/* That error in whole lines, with its place and notes; "" if there is none. */
const char *dimc_context_error(const dimc_context *context);
/* That error in its parts, which last until it is cleared; zeroed if there is none. */
dimc_error dimc_context_error_parts(const dimc_context *context);
/* Forgets the error. Objects that were made before it stay usable, and the call that failed has left no
 * constraint, symbol or update in its graph. */
void dimc_context_clear(dimc_context *context);
/* Reports an error of the host's, as a rule or a pass does to refuse its input. */
void dimc_context_fail(dimc_context *context, dimc_status status, const char *message);
/* Labels the ops and constraints that are built from now on, for errors and origins. */
void dimc_context_set_origin(dimc_context *context, const char *label, int line);

/* ---- Types ---- */

/* clang-format off */
typedef enum dimc_dtype {
    DIMC_F16, DIMC_BF16, DIMC_F32, DIMC_F64, DIMC_I8, DIMC_I16, DIMC_I32, DIMC_I64,
    DIMC_U8, DIMC_U16, DIMC_U32, DIMC_U64, DIMC_BOOL,
    DIMC_I4, DIMC_U4 /* two to a byte, the first in the low half; a tensor of them must be dense */
} dimc_dtype;
/* clang-format on */

typedef struct dimc_type {
    dimc_dtype dtype;
    size_t rank;
    const dimc_dim *dims;
} dimc_type;

/* Its name in `.ir`, such as "f32"; NULL for no element type. Any thread. */
const char *dimc_dtype_name(dimc_dtype dtype);
/* Its DLPack form. A bool is code 6 with 8 bits. Any thread. */
DLDataType dimc_dtype_to_dlpack(dimc_dtype dtype);
/* The reverse; false if dimc lacks the type. Any thread. */
bool dimc_dtype_from_dlpack(DLDataType type, dimc_dtype *dtype);

/* ---- Dims, constraints and the prover ----
 * Every symbol is an integer from 0 up, and rounding is Python's. Dims and predicates may be used with any
 * graph of their context. Constraints belong to one graph. A graph that a pass or a rewrite makes starts with
 * those of its source, and what is added to either afterwards does not reach the other. */

/* clang-format off */
typedef enum dimc_dim_op {
    DIMC_CONSTANT, DIMC_SYMBOL, /* the leaves */
    DIMC_ADD, DIMC_SUB, DIMC_MUL, DIMC_FLOORDIV, DIMC_MOD, DIMC_MIN, DIMC_MAX,
    DIMC_BROADCAST /* the right side where the left is 1, else the left */
} dimc_dim_op;

typedef enum dimc_relation { DIMC_EQ, DIMC_NE, DIMC_LT, DIMC_LE, DIMC_GT, DIMC_GE } dimc_relation;
typedef enum dimc_verdict { DIMC_UNKNOWN, DIMC_PROVED, DIMC_REFUTED } dimc_verdict;
/* clang-format on */

typedef enum dimc_constraint_kind {
    DIMC_DECLARED, /* the author wrote it */
    DIMC_REQUIRED, /* an op fails without it */
    DIMC_ASSUMED,  /* without it, an op's rank or meaning would change */
    DIMC_GIVEN     /* it holds by construction, and is never checked */
} dimc_constraint_kind;

typedef struct dimc_constraint {
    dimc_pred pred;
    dimc_constraint_kind kind;
    int line;                                      /* 0 if unknown */
    const char *reason, *op, *value, *node, *file; /* each NULL if unknown */
} dimc_constraint;

typedef struct dimc_size {
    const char *symbol;
    int64_t size;
} dimc_size;

/* A constant. */
dimc_dim dimc_dim_int(dimc_graph *graph, int64_t value);
/* The symbol of that name. NULL gives a fresh one, which in a shape rule is a size that depends on data. */
dimc_dim dimc_dim_symbol(dimc_graph *graph, const char *name);
/* `left op right`. A symbolic divisor adds the constraint that it is not 0. */
dimc_dim dimc_dim_binary(dimc_graph *graph, dimc_dim left, dimc_dim_op op, dimc_dim right);
/* An expression as in `.ir`, such as "(H + 1) // 2". */
dimc_dim dimc_dim_parse(dimc_graph *graph, const char *text);
/* The simplest form found that is equal wherever the graph's constraints hold. */
dimc_dim dimc_dim_simplify(dimc_graph *graph, dimc_dim dim);
/* The top of a dim as a binary tree. The sides of a leaf are NULL. `a if P else b` comes as arithmetic of the
 * same value. */
dimc_dim_op dimc_dim_split(const dimc_graph *graph, dimc_dim dim, dimc_dim *left, dimc_dim *right);
/* Whether it is a constant that fits `value`. Any thread. */
bool dimc_dim_as_int(dimc_dim dim, int64_t *value);
/* As `.ir` and Python write it, which for a symbol is its name; "" after an error. Lasts with the context. */
const char *dimc_dim_text(const dimc_graph *graph, dimc_dim dim);

/* `left relation right`. */
dimc_pred dimc_pred_compare(dimc_graph *graph, dimc_dim left, dimc_relation relation, dimc_dim right);
/* Both, either, and the opposite. */
dimc_pred dimc_pred_and(dimc_graph *graph, dimc_pred left, dimc_pred right);
dimc_pred dimc_pred_or(dimc_graph *graph, dimc_pred left, dimc_pred right);
dimc_pred dimc_pred_not(dimc_graph *graph, dimc_pred pred);
/* A predicate as in `.ir`, such as "H % 2 == 0 and H >= 2". */
dimc_pred dimc_pred_parse(dimc_graph *graph, const char *text);
/* As `dimc_dim_text`. */
const char *dimc_pred_text(const dimc_graph *graph, dimc_pred pred);

/* Adds a constraint, unless it follows from the others. One that they refute is an error. */
void dimc_constrain(dimc_graph *graph, dimc_pred pred, dimc_constraint_kind kind, const char *reason);
/* Gets the constraint at `index`; false past the last. */
bool dimc_graph_constraint(const dimc_graph *graph, size_t index, dimc_constraint *constraint);
/* Makes it an error if no sizes meet all the constraints. This looks harder than `dimc_constrain` does. */
void dimc_graph_require_consistent(const dimc_graph *graph);
/* Whether the claim holds at every size that meets the constraints.
 * Unless `counterexample` is NULL, a refutation sets it to a list that ends with a NULL symbol, and lasts
 * with the graph. */
dimc_verdict dimc_prove(dimc_graph *graph, dimc_pred claim, const dimc_size **counterexample);

/* ---- Attributes ---- */

/* clang-format off */
typedef enum dimc_attr_kind {
    DIMC_ATTR_INT, DIMC_ATTR_DIM, DIMC_ATTR_FLOAT, DIMC_ATTR_BOOL, DIMC_ATTR_STRING, DIMC_ATTR_DTYPE,
    DIMC_ATTR_INTS, DIMC_ATTR_DIMS, DIMC_ATTR_FLOATS, DIMC_ATTR_FUNCTION
} dimc_attr_kind;
/* clang-format on */

typedef struct dimc_attr {
    const char *name;
    dimc_attr_kind kind;
    size_t count; /* of a list */
    union {
        int64_t integer;
        dimc_dim dim;
        double real;
        bool flag;
        const char *string;
        dimc_dtype dtype;
        const int64_t *integers;
        const dimc_dim *dims;
        const double *reals;
        const dimc_graph *function;
    } as;
} dimc_attr;

/* Each makes an attribute of one kind, and copies nothing. Where an op wants dims or floats, integers do. */
dimc_attr dimc_attr_int(const char *name, int64_t value);
dimc_attr dimc_attr_dim(const char *name, dimc_dim value);
dimc_attr dimc_attr_float(const char *name, double value);
dimc_attr dimc_attr_bool(const char *name, bool value);
dimc_attr dimc_attr_string(const char *name, const char *value);
dimc_attr dimc_attr_dtype(const char *name, dimc_dtype value);
dimc_attr dimc_attr_ints(const char *name, const int64_t *values, size_t count);
dimc_attr dimc_attr_dims(const char *name, const dimc_dim *values, size_t count);
dimc_attr dimc_attr_floats(const char *name, const double *values, size_t count);
/* The body of a `call`, an `if` or a `loop`: any graph of the same context. `dimc_apply` takes it as it is
 * then, so it may be changed or freed afterwards. The function of a node may be read like any graph, and
 * lasts with the node. */
dimc_attr dimc_attr_function(const char *name, const dimc_graph *value);

/* ---- Building a graph ---- */

/* An empty function. NULL names it "main". */
dimc_graph *dimc_graph_new(dimc_context *context, const char *name);
/* Programs and other graphs that were made of it stay usable. */
void dimc_graph_free(dimc_graph *graph);
/* The context that it was made in. */
dimc_context *dimc_graph_context(const dimc_graph *graph);

/* Adds an input. The sizes of the inputs must determine each symbol in their types. */
dimc_value dimc_input(dimc_graph *graph, const char *name, dimc_type type);
/* A copy of a tensor in host memory. */
dimc_value dimc_constant(dimc_graph *graph, const DLTensor *tensor);
/* The same without the copy, unless the tensor is strided or unaligned. Its data must not change until dimc
 * calls `release(user)`, which it does once, also after an error: when no graph and no program needs them.
 * `release` may be NULL, and must not call dimc. */
dimc_value dimc_constant_borrowed(dimc_graph *graph, const DLTensor *tensor, void (*release)(void *user),
                                  void *user);
/* A constant with one value in every element. Its shape may be symbolic. */
dimc_value dimc_constant_filled(dimc_graph *graph, dimc_type type, double value);
/* The same from the bytes of one element of that type, so that a 64-bit integer is exact. */
dimc_value dimc_constant_repeated(dimc_graph *graph, dimc_type type, const void *element);
/* The i64 vector of these dims. */
dimc_value dimc_constant_dims(dimc_graph *graph, const dimc_dim *dims, size_t count);
/* The i64 scalar of this dim. As an output, it returns an integer of either sign. */
dimc_value dimc_constant_dim(dimc_graph *graph, dimc_dim dim);
/* Adds an input for one integer of either sign, and returns it as a dim, which types and guards may use. */
dimc_dim dimc_input_scalar(dimc_graph *graph, const char *name);
/* What to pass for such an input: an empty tensor that holds the value in `shape`. Any thread. */
DLTensor dimc_scalar_tensor(int64_t value, int64_t shape[3]);
/* The one integer in a tensor, of either sign, as a dim. Unless it follows from sizes, it depends on data. */
dimc_dim dimc_dim_of_value(dimc_graph *graph, dimc_value value);
/* Whether an op of that name exists. */
bool dimc_has_op(const dimc_context *context, const char *op);
/* The status that `dimc_apply` would leave. It changes neither the graph nor the status of the context. */
dimc_status dimc_can_apply(dimc_graph *graph, const char *op, const dimc_value *operands,
                           size_t operand_count, const dimc_attr *attrs, size_t attr_count);
/* Applies an op by its name in `dimc ops`, infers its types, and returns its first result. */
dimc_value dimc_apply(dimc_graph *graph, const char *op, const dimc_value *operands, size_t operand_count,
                      const dimc_attr *attrs, size_t attr_count);
/* The same with the first `result_count` results. An op that updates an input in place records the update;
 * use its results from then on. */
void dimc_apply_many(dimc_graph *graph, const char *op, const dimc_value *operands, size_t operand_count,
                     const dimc_attr *attrs, size_t attr_count, dimc_value *results, size_t result_count);
/* Names a value for printing, reports and gradients, and returns it. */
dimc_value dimc_name(dimc_graph *graph, const char *name, dimc_value value);
/* Adds an output. */
void dimc_output(dimc_graph *graph, const char *name, dimc_value value);
/* Gives the caller a new value for an input when the function returns. */
void dimc_update(dimc_graph *graph, dimc_value input, dimc_value value);

/* ---- Loading, saving and describing ---- */

typedef struct dimc_input_type {
    const char *input;
    const char *type; /* as in `.ir`: "f32[N, 3]" */
} dimc_input_type;

/* A value that makes an input a constant. Its shape fixes the symbols of the input's type, and a single
 * element of rank 0 fills the input. Set either `text` or `tensor`. */
typedef struct dimc_input_value {
    const char *input;
    const char *text;       /* "16000", "true" or "[[1, 2], [3, 4]]" */
    const DLTensor *tensor; /* in host memory; it is copied */
} dimc_input_value;

typedef struct dimc_load_options {
    size_t size;
    const char *entry;      /* the function to load, in a file of several */
    const dimc_size *sizes; /* put in place of symbols before inference */
    size_t size_count;
    const dimc_input_type *input_types; /* put in place of the types of inputs */
    size_t input_type_count;
    const char *const *assumptions; /* predicates to declare, also on data-dependent symbols */
    size_t assumption_count;
    bool shapes_only;               /* for `dimc_print_shapes`: weights may be missing, and ops unsupported */
    const dimc_input_value *values; /* put in place of inputs before inference */
    size_t value_count;
    /* Maps large files instead of reading them, which saves time and memory. Then none may be written in
     * place while a graph or a program from it lives: that changes its weights, or raises SIGBUS. Renaming
     * another file over one, as `dimc_graph_save` does, is safe. */
    bool map_files;
    const dimc_input_type *dynamic; /* as `input_types`, and frees the sizes that an exporter froze */
    size_t dynamic_count;
    /* A cut: the values that become the inputs, and the outputs. A node's name stands for its results. */
    const char *const *from;
    size_t from_count;
    const char *const *to;
    size_t to_count;
    bool all_values; /* as `dimc_graph_expose_values` after the load */
} dimc_load_options;

typedef enum dimc_format {
    DIMC_FORMAT_TEXT,
    DIMC_FORMAT_COLOUR, /* text with a terminal's escapes */
    DIMC_FORMAT_JSON,
    DIMC_FORMAT_DOT,
    DIMC_FORMAT_HTML,
    DIMC_FORMAT_MARKDOWN,
    DIMC_FORMAT_SUMMARY, /* of the report on shapes: text that fits one screen */
    DIMC_FORMAT_COLOUR_SUMMARY
} dimc_format;

/* Loads `.ir`, ONNX or a Paddle program, told apart by name or content. "-" is standard input. */
dimc_graph *dimc_graph_new_from_file(dimc_context *context, const char *path,
                                     const dimc_load_options *options);
/* The same from memory. Such a model cannot name files of weights. */
dimc_graph *dimc_graph_new_from_memory(dimc_context *context, const void *bytes, size_t size,
                                       const dimc_load_options *options);
/* Makes it an error if a file that was loaded with `map_files` has been written in place since. */
void dimc_context_require_unchanged_files(dimc_context *context);
/* Writes ONNX where the path ends in ".onnx", else `.ir` with the large constants in a file beside it.
 * After an error, the files are as they were. It refuses to replace the weights of a model that the context
 * has loaded, or such a model with another format. */
void dimc_graph_save(const dimc_graph *graph, const char *path);
/* Makes it an error if the graph was loaded with `shapes_only` and has unsupported ops. */
void dimc_graph_require_supported(const dimc_graph *graph);
/* The note at `index` that the load left, such as a constant that `dynamic` changed; NULL past the last. */
const char *dimc_graph_note(const dimc_graph *graph, size_t index);
/* Makes an output of each value that a loaded model's ops compute, under its name, in the model's order. */
void dimc_graph_expose_values(dimc_graph *graph);
/* Writes a simplified copy of an ONNX file, in the model's own ops, as `dimc tidy` does. Returns a report for
 * people, which lasts as the text of `dimc_print_graph` does. After an error, the files are as they were. */
const char *dimc_tidy(dimc_context *context, const char *path, const char *output_path,
                      const dimc_load_options *options);

/* The text of each `dimc_print_` function lasts until the context's next one, and is "" after an error. */

/* The graph as `.ir`. With `brief`, large constants are left out, and the text does not load. */
const char *dimc_print_graph(const dimc_graph *graph, bool brief);
/* The report of `dimc shapes`, in any format but Markdown. `why` is NULL, or names a value, a node or a
 * symbol. */
const char *dimc_print_shapes(const dimc_graph *graph, dimc_format format, const char *why);
/* The reference of one op, or of all for NULL, as text or Markdown. */
const char *dimc_print_ops(dimc_context *context, const char *op, dimc_format format);

/* ---- Walking a graph ---- */

typedef enum dimc_node_kind {
    DIMC_NODE_COMPOSITE,
    DIMC_NODE_INPUT,
    DIMC_NODE_CONSTANT,
    DIMC_NODE_POINTWISE, /* a primitive with NumPy's broadcasting */
    DIMC_NODE_REDUCTION,
    DIMC_NODE_PRIMITIVE /* any other, such as `if` and `loop` */
} dimc_node_kind;

/* The input at `index`; NULL past the last. */
dimc_value dimc_graph_input(const dimc_graph *graph, size_t index);
/* The output at `index`; NULL past the last. `name` may be NULL. */
dimc_value dimc_graph_output(const dimc_graph *graph, size_t index, const char **name);
/* The new value of the update at `index`; NULL past the last. `input` may be NULL. */
dimc_value dimc_graph_update(const dimc_graph *graph, size_t index, dimc_value *input);
/* The inputs, then the nodes that outputs, updates and constraints need, each after all that it needs.
 * Every call makes a new list, which lasts with the graph. */
const dimc_node *dimc_graph_nodes(dimc_graph *graph, size_t *count);

/* The name of its op. */
const char *dimc_node_op(dimc_node node);
/* The family of its op. */
dimc_node_kind dimc_node_kind_of(dimc_node node);
/* Its operands, with NULL for an absent one. `count` may be NULL, here and in the next two. */
const dimc_value *dimc_node_operands(dimc_node node, size_t *count);
/* Its results. */
const dimc_value *dimc_node_results(dimc_node node, size_t *count);
/* The data-dependent symbols that it gives a value. */
const dimc_dim *dimc_node_symbols(dimc_node node, size_t *count);
/* An attribute, with its default filled in. It is zeroed, with the name NULL, if the op has no such
 * attribute, or if that is optional and was left out. */
dimc_attr dimc_node_attr(dimc_node node, const char *name);
/* The same by position among those that it has, so that `dimc_apply` builds the same node from them. */
dimc_attr dimc_node_attr_at(dimc_node node, size_t index);

/* The node that gives it. */
dimc_node dimc_value_node(dimc_value value);
/* A small number that is its own within its graph, for side tables. */
size_t dimc_value_id(dimc_value value);
/* Its name, or NULL. Inputs have distinct names; other values need not. */
const char *dimc_value_name(dimc_value value);
/* Its element type and symbolic shape. */
dimc_type dimc_value_type(dimc_value value);
/* Its elements if they are known, row-major and maybe unaligned; else NULL. Where `*filled` is set, one
 * element stands for all. */
const void *dimc_value_data(dimc_value value, bool *filled);
/* The elements of an integer tensor as dims if they are known so; else NULL. */
const dimc_dim *dimc_value_elements(dimc_value value, size_t *count);

/* ---- Ops and rules of the host ---- */

/* Builds in `graph` what stands for `node`, from `operands`, and hands it over with `dimc_give`.
 * In a shape rule or a decomposition, the node has no results yet, and it and the values that the rule builds
 * last only for the call. */
typedef void (*dimc_rule)(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands);

/* One run of a host's kernel, which lasts for the call. The tensors are dense, and the results come with
 * their shapes and their memory. */
typedef struct dimc_kernel_call {
    const DLTensor *operands; /* an absent one has a negative `ndim` */
    size_t operand_count;
    const DLTensor *results;
    size_t result_count;
    const dimc_attr *attrs; /* in the order of the definition, with integers in place of dims */
    size_t attr_count;
    void *stream; /* for tensors on a CUDA device: the execution's. If it is NULL, finish before returning. */
} dimc_kernel_call;

/* Fills in the results from the operands alone, on the thread of the run. Returns NULL, or a text that says
 * why it cannot. dimc copies that text after the return, and does not free it. */
typedef const char *(*dimc_kernel)(void *user, const dimc_kernel_call *call);

typedef struct dimc_op_definition {
    size_t size;
    const char *name;
    const char *operands;   /* "x, scale?": `?` marks an optional one, and a last "x..." is one or more */
    const char *results;    /* "y, mean"; NULL for one */
    const char *summary;    /* for `dimc_print_ops` */
    const dimc_attr *attrs; /* with their defaults */
    size_t attr_count;
    size_t required_attr_count; /* so many at the start have no default */
    dimc_rule shape;            /* calls `dimc_give_type`; if NULL, the decomposition gives the types */
    dimc_rule decompose;        /* if NULL, the op must be kept whole */
    void *user;
    dimc_kernel kernel;            /* if not NULL, a program keeps the op whole, and calls this as a step */
    bool kernel_takes_cuda_memory; /* else a device's tensors are copied to the host for it, and back */
} dimc_op_definition;

/* Adds a composite, which `.ir` text can then use too. Its name must be new. */
void dimc_register_op(dimc_context *context, const dimc_op_definition *definition);
/* Gives a composite another decomposition. */
void dimc_replace_rule(dimc_context *context, const char *op, dimc_rule decompose, void *user);
/* In a decomposition or a rewrite: hands over the next result. */
void dimc_give(dimc_graph *graph, dimc_value result);
/* In a shape rule: hands over the type of the next result. */
void dimc_give_type(dimc_graph *graph, dimc_type type);

/* ---- Passes ----
 * None changes the graph that it is given, or the sizes that it accepts. What a rule of the host requires
 * becomes a constraint of the new graph alone. */

/* Returns a new graph, which dimc takes over. It is called for the entry alone, and not for its functions. */
typedef dimc_graph *(*dimc_pass)(void *user, const dimc_graph *graph);

/* Lists are names with commas between them. */
typedef struct dimc_pass_options {
    size_t size;
    const char *passes; /* in order; NULL for the default ones, which leave only primitives and `keep` */
    const char *keep;   /* composites that stay whole */
    const char *only;   /* if not NULL, all other composites stay whole */
    void (*after)(void *user, const char *pass, const dimc_graph *graph, double seconds); /* may be NULL */
    void *user;
} dimc_pass_options;

typedef struct dimc_gradient_options {
    size_t size;
    const char *const *wrt; /* the names of inputs and constants */
    size_t wrt_count;
    const char *of;    /* an output; NULL for the first */
    bool with_outputs; /* also return the outputs, ahead of the gradients, and keep the updates */
    /* In place of `of`: several outputs. The function takes an OF_grad for each, and sums what they give. */
    const char *const *of_many;
    size_t of_count;
} dimc_gradient_options;

/* Adds a pass that `passes` can name. */
void dimc_register_pass(dimc_context *context, const char *name, dimc_pass pass, void *user);
/* The graph after a row of passes. */
dimc_graph *dimc_graph_new_compiled(const dimc_graph *graph, const dimc_pass_options *options);
/* Calls `rule` for each node but the inputs, with its operands in the new graph. A node for which the rule
 * gives nothing is copied. The function of a call, a branch or a loop is rewritten before its node, so the
 * rule's `graph` and the ids of values then belong to that function. */
dimc_graph *dimc_graph_new_rewritten(const dimc_graph *graph, dimc_rule rule, void *user);
/* The graph with sizes in place of input symbols. Sizes that it does not accept are an error. */
dimc_graph *dimc_graph_new_specialised(const dimc_graph *graph, const dimc_size *sizes, size_t count);
/* The function that takes the inputs and then OF_grad, and returns NAME_grad for each name in `wrt`.
 * Give it a graph from before the passes, which absorb named constants, and compile the result. */
dimc_graph *dimc_graph_new_gradient(const dimc_graph *graph, const dimc_gradient_options *options);
/* A cache key over the interface, ops, attributes, constants and constraints, but not inner names or places.
 * It is the same in every process of one version of dimc. It is no cryptographic hash. */
uint64_t dimc_graph_hash(const dimc_graph *graph);

/* ---- Running ----
 * `inputs` holds one tensor for each input, in order: in host memory, with any strides and alignment. A
 * program for a CUDA device also takes tensors in that device's memory, with any strides, aligned to their
 * element. */

typedef enum dimc_engine {
    DIMC_ENGINE_FUSED,
    DIMC_ENGINE_REFERENCE, /* plain loops, one primitive at a time */
    DIMC_ENGINE_NONE       /* guards alone, for a host with a back end of its own; it has no outputs */
} dimc_engine;

/* An input whose value stays the same from run to run. It is packed and folded once, as a constant is. */
typedef struct dimc_weight {
    const char *input;
    const DLTensor *tensor; /* in host memory. Its data must stay as they are while a program has them. */
} dimc_weight;

typedef struct dimc_program_options {
    size_t size;
    dimc_engine engine;
    bool skip_passes; /* the graph holds only primitives, and is planned as it is */
    /* "cpu", "opencl" or "cuda", with ":N" for another than the first; NULL for the CPU. */
    const char *device;
    const dimc_weight *weights; /* these are then no inputs of the program */
    size_t weight_count;
    const char *const *donated; /* the inputs whose memory a run may be given for an output too */
    size_t donated_count;
} dimc_program_options;

/* Calls task(argument, i) for each i below `count`, on any threads, and returns when all have. */
typedef void (*dimc_parallel_for)(void *user, void (*task)(void *argument, size_t index), void *argument,
                                  size_t count);

typedef struct dimc_pool_options {
    size_t size;
    dimc_memory memory;
    int threads; /* 0 for one a processor */
} dimc_pool_options;

typedef struct dimc_execution_options {
    size_t size;
    dimc_memory memory;
    dimc_parallel_for parallel_for; /* NULL for a pool of its own */
    void *user;                     /* for each function here */
    int threads;                    /* 0 for one a processor */
    bool profile;
    /* For a CUDA device. All work goes to this CUstream, in order with the host's own; NULL for a stream of
     * the execution's own. The default stream is CU_STREAM_LEGACY. */
    void *stream;
    bool device_outputs; /* they stay in the device's memory, and a run returns before they are computed */
    uint64_t seed;       /* of the random ops. Each run draws new numbers, and a new execution starts over. */
    double timeout;      /* the seconds after which a run ends with DIMC_CANCELLED; 0 for none */
    dimc_pool *pool;     /* in place of a pool of its own, unless `parallel_for` is set */
    bool (*should_stop)(void *user); /* asked before each kernel; true ends the run with DIMC_CANCELLED */
    /* For a CUDA device and a `stream`: working memory from the host's own pool, as from cudaMallocAsync.
     * Blocks are aligned to 256 bytes, or NULL. Work that is queued may still use a released one. Give both.
     */
    void *(*device_allocate)(void *user, size_t size);
    void (*device_release)(void *user, void *block);
} dimc_execution_options;

typedef struct dimc_kernel_profile {
    const char *kind;
    const char *sources; /* the source ops behind it */
    double seconds;      /* over all runs so far */
} dimc_kernel_profile;

/* Makes it an error if the given inputs' sizes break a constraint, and names the nearest accepted sizes.
 * Each input with a negative `ndim` is not given: it gets its type and a small shape that fits the others,
 * which lasts with the graph. Reads no data. */
void dimc_graph_fit_inputs(dimc_graph *graph, DLTensor *inputs, size_t count);

/* The devices that a program can be made for, and why a kind is missing, as `dimc devices` shows them. */
const char *dimc_print_devices(dimc_context *context);

/* Runs the default passes and plans the graph, once for all sizes. A device that is absent is
 * DIMC_UNSUPPORTED. */
dimc_program *dimc_program_new(const dimc_graph *graph, const dimc_program_options *options);
/* The program with other tensors for some of its weights, or with the same ones after they were changed. It
 * is planned and packed again, and needs neither the graph nor the old program. */
dimc_program *dimc_program_new_rebound(const dimc_program *old, const dimc_weight *weights, size_t count);
/* Free its executions first. */
void dimc_program_free(dimc_program *program);
/* The name of the output at `index`; NULL past the last. The updates follow the graph's outputs, under their
 * inputs' names. Any thread. */
const char *dimc_program_output_name(const dimc_program *program, size_t index);
/* Get the name and the type of an input or an output; false past the last. Both may be NULL. Any thread. */
bool dimc_program_input(const dimc_program *program, size_t index, const char **name, dimc_type *type);
bool dimc_program_output(const dimc_program *program, size_t index, const char **name, dimc_type *type);
/* Gets the output that is computed in place if a run is given this donated input's memory for it: its update,
 * or else what a concat or a scatter makes of it. False if there is none, or if the old elements are read too
 * late. Any thread. */
bool dimc_program_donation(const dimc_program *program, size_t input, size_t *output);
/* Its device in full, such as "cpu" or "cuda:0". Any thread. */
const char *dimc_program_device(const dimc_program *program);
/* Memory on the program's CUDA device, for a host without an allocator of its own there; NULL if there is no
 * room, or no such device. Any thread. */
void *dimc_device_block_new(const dimc_program *program, size_t size);
/* Free it before the program, and when no work uses it. Any thread. */
void dimc_device_block_free(const dimc_program *program, void *block);
/* The number of kernels in the plan. Any thread. */
size_t dimc_program_kernel_count(const dimc_program *program);
/* The memory that its constants take as they are held: packed, mapped from a file, or on the device. Any
 * thread. */
size_t dimc_program_weight_bytes(const dimc_program *program);
/* Whether its device checks indices, so that `dimc_execution_wait` may report bad data. Any thread. */
bool dimc_program_checks_late(const dimc_program *program);
/* Why the kernel at `index` runs on the reference engine, which is slow and on the host; NULL if it does not.
 * Any thread. */
const char *dimc_program_kernel_fallback(const dimc_program *program, size_t index);
/* The kernels, as `dimc plan` shows them. The text is for people and may change. It lasts as that of
 * `dimc_print_graph` does. */
const char *dimc_print_plan(const dimc_program *program);
/* The guard: whether the inputs' types and shapes meet all that can be checked before a run. It reads no
 * data. Any thread. */
bool dimc_program_accepts(const dimc_program *program, const DLTensor *inputs, size_t count);
/* Makes it an error of its context if the guard refuses them, in the words of `dimc_graph_fit_inputs`. */
void dimc_program_require_accepted(const dimc_program *program, const DLTensor *inputs, size_t count);

/* Threads for any number of executions. An execution that finds them busy runs on its own thread alone. NULL
 * if memory runs out, or the options are malformed. Any thread. */
dimc_pool *dimc_pool_new(const dimc_pool_options *options);
/* Free the executions that use it first. Any thread. */
void dimc_pool_free(dimc_pool *pool);

/* The state of one thread's runs. NULL if memory runs out, or the options are malformed. Any thread. */
dimc_execution *dimc_execution_new(const dimc_program *program, const dimc_execution_options *options);
/* Frees it with its outputs. */
void dimc_execution_free(dimc_execution *execution);
/* Checks the inputs' types and shapes, works out the outputs' shapes and lays out memory. Reads no data. */
dimc_status dimc_execution_bind(dimc_execution *execution, const DLTensor *inputs, size_t count);
/* Runs, and binds first if the shapes are new. The inputs are not written. */
dimc_status dimc_execution_run(dimc_execution *execution, const DLTensor *inputs, size_t count);
/* The same with the outputs in the host's tensors, of any strides: one for each output, with a negative
 * `ndim` where the execution should keep it. They are on the device if and only if `device_outputs` is set. A
 * tensor may overlap an input, which the run then overwrites; after a failure its elements are unspecified.
 */
dimc_status dimc_execution_run_into(dimc_execution *execution, const DLTensor *inputs, size_t count,
                                    const DLTensor *outputs, size_t output_count);
/* After a run: copies an output that the execution has kept to such a tensor. */
dimc_status dimc_execution_copy_output(dimc_execution *execution, size_t index, const DLTensor *to);
/* Makes the random ops start over, as in a new execution with this seed. */
void dimc_execution_set_seed(dimc_execution *execution, uint64_t seed);
/* Gives back the memory that grows with the sizes, outputs included. The next run takes what it needs. */
void dimc_execution_trim(dimc_execution *execution);
/* Ends the current run with DIMC_CANCELLED before its next kernel, or if there is none, the next run. The
 * execution stays usable. Any thread, and a signal handler. */
void dimc_execution_cancel(dimc_execution *execution);
/* With `device_outputs`: waits for the runs so far, and reports what only shows then, such as an index out of
 * range. Without, a run has done that. */
dimc_status dimc_execution_wait(dimc_execution *execution);
/* Why the last bind, run or wait failed, or "". The execution stays usable. */
const char *dimc_execution_error(const dimc_execution *execution);
/* That error in its parts, which last until the next call; zeroed if there is none. */
dimc_error dimc_execution_error_parts(const dimc_execution *execution);
/* A dense output: its shape after a bind (-1 where it depends on data), and its data after a run, until the
 * next bind or run, of which it may be an input. One that went to the host has no data here. NULL past the
 * last, and after a failure. */
const DLTensor *dimc_execution_output(const dimc_execution *execution, size_t index);
/* Gets the input symbol at `index`, with its size after a bind or a run; false past the last, and after a
 * failure. */
bool dimc_execution_size(const dimc_execution *execution, size_t index, dimc_size *size);
/* The memory that the bound sizes need for intermediate values. */
size_t dimc_execution_arena_bytes(const dimc_execution *execution);
/* Gets the time of the kernel at `index`, which needs the option `profile`; false past the last. */
bool dimc_execution_profile(const dimc_execution *execution, size_t index, dimc_kernel_profile *profile);

/* ---- Tensors in files ---- */

/* Reads `.npy`, `.npz`, `.safetensors`, or the shards that a `.safetensors.index.json` lists. */
dimc_tensors *dimc_tensors_new_from_file(dimc_context *context, const char *path);
/* Frees them with their data. */
void dimc_tensors_free(dimc_tensors *tensors);
/* The dense, read-only tensor at `index`; NULL past the last. That of an `.npy` file has the name NULL. */
const DLTensor *dimc_tensors_get(const dimc_tensors *tensors, size_t index, const char **name);
/* Writes each tensor to its path as `.npy`, a 4-bit one with 8 bits. After an error, all the files are as
 * they were. */
void dimc_tensors_save(dimc_context *context, const char *const *paths, const DLTensor *tensors,
                       size_t count);
/* Copies the elements of `from` into the dense `to`, which has as many, in its element type. Floats are
 * rounded. Returns false, which is no error, if the type cannot hold one of them. */
bool dimc_tensor_convert(dimc_context *context, const DLTensor *from, const DLTensor *to);

/* ---- Comparing tensors ---- */

typedef struct dimc_named_tensor {
    const char *name;
    const DLTensor *tensor; /* in host memory */
    const char *op;         /* that gave it, for the report; may be NULL */
} dimc_named_tensor;

typedef struct dimc_tensor_list {
    const char *label; /* of the model, the engine or the folder, for the report */
    const dimc_named_tensor *items;
    size_t count;
} dimc_tensor_list;

/* Floats a and b agree if |a - b| <= atol + rtol * |b|. */
typedef struct dimc_diff_options {
    size_t size;
    const double *atol, *rtol; /* NULL for defaults that suit each value's type and scale */
    dimc_format format;        /* text or JSON */
} dimc_diff_options;

typedef struct dimc_difference {
    size_t compared, departing;
    const char *first;     /* the name of the first value that departs, or NULL */
    const char *first_nan; /* of the first on either side that holds a NaN, or NULL */
} dimc_difference;

/* Compares the tensors that have a name in both lists, in the order of `a`, and gives the report that the
 * command `diff` prints. `difference` may be NULL. Its names are borrowed from `a`. */
const char *dimc_print_diff(dimc_context *context, dimc_tensor_list a, dimc_tensor_list b,
                            const dimc_diff_options *options, dimc_difference *difference);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
