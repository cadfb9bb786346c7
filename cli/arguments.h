/* The commands' options, and a command line that has been read by them. In
 *
 *     dimc run model.ir --dim N=3 --dim H=8 x.npy
 *
 * the operands are "model.ir" and "x.npy", and `options[OPTION_DIM]` holds "N=3" and "H=8". */
#ifndef DIMC_CLI_ARGUMENTS_H
#define DIMC_CLI_ARGUMENTS_H

#include "api/dimc.h"

typedef enum Option {
    OPTION_OUTPUT,
    OPTION_FOLDER,
    OPTION_FILE,
    OPTION_RANDOM,
    OPTION_SEED,
    OPTION_TIMEOUT,
    OPTION_ENGINE,
    OPTION_DEVICE,
    OPTION_THREADS,
    OPTION_RUNS,
    OPTION_PROFILE,
    OPTION_ATOL,
    OPTION_RTOL,
    OPTION_OUTPUTS_ONLY,
    OPTION_WRT,
    OPTION_OF,
    OPTION_WITH_OUTPUTS,
    OPTION_KEEP,
    OPTION_ONLY,
    OPTION_PASSES,
    OPTION_PRINT_AFTER_ALL,
    OPTION_TIME_PASSES,
    OPTION_FORMAT,
    OPTION_ALL,
    OPTION_WHY,
    OPTION_DIM,
    OPTION_ASSUME,
    OPTION_INPUT,
    OPTION_DYNAMIC,
    OPTION_VALUE,
    OPTION_FROM,
    OPTION_TO,
    OPTION_ALL_VALUES,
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
    uint64_t options;                                              /* a bit for each Option */
    const char *formats;                                           /* for --format: "text|json" */
    int (*run)(dimc_context *context, const Arguments *arguments); /* returns the exit status */
} Command;

struct Arguments {
    const Command *command;
    Words operands, options[OPTION_COUNT]; /* an option without a value gives "" */
};

/* A wrong command line ends the process. */
Arguments parse_arguments(const Command *command, char **words, size_t count);
void print_command_help(const Command *command);
const char *option_value(const Arguments *arguments, Option option); /* the last one, or NULL */
const char *option_list(const Arguments *arguments, Option option);  /* all, joined by commas, or NULL */
Words option_names(const Arguments *arguments, Option option); /* that list apart; \, is a comma in a name */
uint64_t option_number(const Arguments *arguments, Option option, uint64_t least, uint64_t most,
                       uint64_t fallback);
double option_seconds(const Arguments *arguments, Option option); /* above 0; or 0 if it is not given */
const double *option_tolerance(const Arguments *arguments, Option option); /* or NULL */
bool format_is(const Arguments *arguments, const char *format);
bool parse_number(const char *text, uint64_t most, uint64_t *number);

#endif
