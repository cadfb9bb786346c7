/* The dimc command: the table of its commands, and choosing one. It uses the library through dimc.h alone. */
#include "cli/bench.h"
#include "cli/compile.h"
#include "cli/describe.h"
#include "cli/diff.h"
#include "cli/process.h"
#include "cli/run.h"

#include <stdio.h>
#include <string.h>

#define WITH(name) ((uint64_t)1 << OPTION_##name)
#define LOADING                                                                                              \
    (WITH(DIM) | WITH(ASSUME) | WITH(INPUT) | WITH(DYNAMIC) | WITH(VALUE) | WITH(FROM) | WITH(TO) |          \
     WITH(ENTRY))
#define PASSES (WITH(KEEP) | WITH(ONLY) | WITH(PASSES) | WITH(PRINT_AFTER_ALL) | WITH(TIME_PASSES))
#define RUNNING                                                                                              \
    (WITH(FILE) | WITH(RANDOM) | WITH(SEED) | WITH(TIMEOUT) | WITH(ENGINE) | WITH(DEVICE) | WITH(THREADS))

static const Command commands[] = {
    {"shapes", "MODEL", "Show the shapes, the constraints and the accepted input sizes", 1, 1,
     LOADING | WITH(FORMAT) | WITH(ALL) | WITH(WHY), "text|json|dot|html", command_shapes},
    {"compile", "MODEL", "Decompose and simplify a model, and write it as .ir or ONNX", 1, 1,
     LOADING | PASSES | WITH(ALL_VALUES) | WITH(OUTPUT), NULL, command_compile},
    {"convert", "MODEL", "Write a model as .ir or ONNX, without any pass", 1, 1,
     LOADING | WITH(ALL_VALUES) | WITH(OUTPUT) | WITH(KEEP), NULL, command_convert},
    {"tidy", "MODEL.onnx -o OUT.onnx", "Simplify an ONNX model, and keep its own ops and names", 1, 1,
     (LOADING & ~WITH(ENTRY)) | WITH(ALL_VALUES) | WITH(OUTPUT), NULL, command_tidy},
    {"run", "MODEL [FILE.npy ...]", "Run a model, and show or save its outputs", 1, SIZE_MAX,
     LOADING | RUNNING | WITH(ALL_VALUES) | WITH(FOLDER), NULL, command_run},
    {"diff", "A [B] [FILE.npy ...]", "Name the first value in which two models, engines or runs differ", 1,
     SIZE_MAX, LOADING | RUNNING | WITH(ATOL) | WITH(RTOL) | WITH(OUTPUTS_ONLY) | WITH(FORMAT), "text|json",
     command_diff},
    {"bench", "MODEL [FILE.npy ...]", "Time steady-state runs of a model, on random inputs by default", 1,
     SIZE_MAX, LOADING | RUNNING | WITH(RUNS) | WITH(PROFILE) | WITH(FORMAT), "text|json", command_bench},
    {"plan", "MODEL", "Show the kernels that a run would execute", 1, 1,
     LOADING | WITH(ENGINE) | WITH(DEVICE), NULL, command_plan},
    {"grad", "MODEL --wrt A,B", "Write the gradient function of a model", 1, 1,
     LOADING | WITH(WRT) | WITH(OF) | WITH(WITH_OUTPUTS) | WITH(OUTPUT), NULL, command_grad},
    {"prove", "-- CLAIM", "Prove or refute a claim about sizes", 1, 1, WITH(ASSUME) | WITH(FORMAT),
     "text|json", command_prove},
    {"simplify", "-- EXPRESSION", "Print the simplest form of a dim expression", 1, 1, WITH(ASSUME), NULL,
     command_simplify},
    {"devices", "", "List the devices that --device can name", 0, 0, 0, NULL, command_devices},
    {"ops", "[NAME]", "List the ops, or describe one", 0, 1, WITH(FORMAT), "text|markdown", command_ops},
};

static void print_help(FILE *stream)
{
    fputs("dimc compiles and runs tensor graphs with symbolic shapes.\n\n"
          "Usage: dimc COMMAND [OPTION]... [ARGUMENT]...\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\nA MODEL is an .ir file, an ONNX file or a Paddle program; - reads standard input.\n"
          "`dimc COMMAND --help` lists a command's options, and `dimc --version` gives the version.\n",
          stream);
}

static const Command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    quit(EXIT_USAGE, "unknown command '%s'\nhelp: `dimc --help` lists the commands", printable(name));
}

static int dispatch(dimc_context *context, char **words, size_t count)
{
    if (count == 0) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("dimc %s\n", dimc_version());
    } else if (strcmp(words[0], "--help") != 0 && strcmp(words[0], "-h") != 0 &&
               strcmp(words[0], "help") != 0) {
        const Command *command = find_command(words[0]);
        Arguments arguments = parse_arguments(command, words + 1, count - 1);
        return command->run(context, &arguments);
    } else if (count > 1) {
        print_command_help(find_command(words[1]));
    } else {
        print_help(stdout);
    }
    return 0;
}

int main(int argc, char **argv)
{
    dimc_context *context = dimc_context_new(NULL);
    process_begin(context);
    check(context);
    int status = dispatch(context, argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
    dimc_context_require_unchanged_files(context);
    check(context);
    process_end(status);
}
