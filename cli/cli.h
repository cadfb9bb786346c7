/* What the parts of the command share. They use the library through dimc.h alone. */
#ifndef DIMC_CLI_CLI_H
#define DIMC_CLI_CLI_H

#include "api/dimc.h"

#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_INVALID = 1, EXIT_USAGE = 2, EXIT_UNSUPPORTED = 3 };

typedef enum Option {
    OPTION_OUTPUT,
    OPTION_FOLDER,
    OPTION_FILE,
    OPTION_RANDOM,
    OPTION_ENGINE,
    OPTION_THREADS,
    OPTION_RUNS,
    OPTION_PROFILE,
    OPTION_WRT,
    OPTION_OF,
    OPTION_WITH_OUTPUTS,
    OPTION_KEEP,
    OPTION_ONLY,
    OPTION_PASSES,
    OPTION_PRINT_AFTER_ALL,
    OPTION_TIME_PASSES,
    OPTION_FORMAT,
    OPTION_WHY,
    OPTION_DIM,
    OPTION_ASSUME,
    OPTION_INPUT,
    OPTION_ENTRY,
    OPTION_HELP,
    OPTION_COUNT
} Option;

typedef struct Words {
    const char **items;
    size_t count;
} Words;

typedef struct Arguments Arguments;

typedef struct Command {
    const char *name, *operands, *summary;
    size_t least_operands, most_operands;
    uint32_t options;    /* a bit for each Option */
    const char *formats; /* for --format: "text|json" */
    int (*run)(dimc_context *context, const Arguments *arguments);
} Command;

struct Arguments {
    const Command *command;
    Words operands, options[OPTION_COUNT]; /* an option without a value gives "" */
};

/* arguments.c. A wrong command line ends the process. */
Arguments parse_arguments(const Command *command, char **words, size_t count);
void print_command_help(const Command *command);
const char *option_value(const Arguments *arguments, Option option); /* the last one, or NULL */
const char *option_list(const Arguments *arguments, Option option);  /* all, joined by commas, or NULL */
uint64_t option_number(const Arguments *arguments, Option option, uint64_t least, uint64_t most,
                       uint64_t fallback);
bool format_is(const Arguments *arguments, const char *format);
bool parse_number(const char *text, uint64_t most, uint64_t *number);

/* process.c */
void process_begin(dimc_context *context);
_Noreturn void process_end(int status);
_Noreturn void quit(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(const dimc_context *context); /* quits if it has an error */
void check_execution(const dimc_execution *execution, dimc_status status);
void *allocate(size_t count, size_t size); /* zeroed; lasts until the process ends */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *printable(const char *name); /* with its control characters escaped */
void flush_output(void);
void defer_interrupts(bool deferred); /* while files are written, a signal waits until they are whole */
double seconds_now(void);

/* model.c */
dimc_graph *load_model(dimc_context *context, const Arguments *arguments, bool shapes_only);
dimc_graph *compile_model(dimc_graph *graph, const Arguments *arguments); /* frees `graph` */

/* inputs.c */
typedef struct Inputs {
    DLTensor *tensors;
    size_t count;
} Inputs;

Inputs gather_inputs(dimc_graph *graph, const Arguments *arguments, bool random_by_default);

/* tensor.c */
enum { BLOCK = 1024 };
bool is_float(dimc_dtype dtype);
int64_t count_elements(const DLTensor *tensor);
dimc_dtype dtype_of(const DLTensor *tensor);
DLTensor new_tensor_like(const DLTensor *tensor, dimc_dtype dtype);
/* Both convert `count` elements, from `first` on. */
void read_block(dimc_context *context, const DLTensor *tensor, int64_t first, int64_t count, void *block,
                dimc_dtype as);
void write_block(dimc_context *context, const DLTensor *tensor, int64_t first, int64_t count, double *block);

/* random.c and summary.c */
void fill_randomly(dimc_context *context, const DLTensor *tensor, uint64_t seed);
void print_summary(dimc_context *context, const char *name, const DLTensor *tensor);

/* Each returns the exit status. */
int command_compile(dimc_context *context, const Arguments *arguments);
int command_convert(dimc_context *context, const Arguments *arguments);
int command_grad(dimc_context *context, const Arguments *arguments);
int command_shapes(dimc_context *context, const Arguments *arguments);
int command_ops(dimc_context *context, const Arguments *arguments);
int command_run(dimc_context *context, const Arguments *arguments);
int command_plan(dimc_context *context, const Arguments *arguments);
int command_bench(dimc_context *context, const Arguments *arguments);
int command_prove(dimc_context *context, const Arguments *arguments);
int command_simplify(dimc_context *context, const Arguments *arguments);

#endif
