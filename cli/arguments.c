/* The table of options, and reading a command line by it. Names cannot be shortened, so a new option breaks
 * no script. */
#include "cli/arguments.h"

#include "cli/process.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct OptionSpec {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* NULL if it takes none */
    const char *summary;
} OptionSpec;

static const OptionSpec specs[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", 'o', "OUT", "write to OUT, as ONNX where it ends in .onnx"},
    [OPTION_FOLDER] = {"output", 'o', "DIR", "write each output to DIR/NAME.npy"},
    [OPTION_FILE] = {"file", 'i', "NAME=FILE.npy", "read the input NAME from a file"},
    [OPTION_RANDOM] = {"random", 0, "SEED", "fill the inputs that were not given"},
    [OPTION_SEED] = {"seed", 0, "N", "the seed of the model's random ops; 0 by default"},
    [OPTION_TIMEOUT] = {"timeout", 0, "SECONDS", "end a run that takes longer"},
    [OPTION_ENGINE] = {"engine", 0, "fused|reference", "the engine; fused by default"},
    [OPTION_DEVICE] = {"device", 0, "NAME", "cpu (the default), opencl or cuda; cuda:1 is the second"},
    [OPTION_THREADS] = {"threads", 0, "N", "use N threads; one a processor by default"},
    [OPTION_RUNS] = {"runs", 0, "N", "time N runs; as many as fit half a second by default"},
    [OPTION_PROFILE] = {"profile", 0, NULL, "show the time of each kernel, with its source ops"},
    [OPTION_ATOL] = {"atol", 0, "X", "the absolute tolerance; by default it follows each value's scale"},
    [OPTION_RTOL] = {"rtol", 0, "X", "the relative tolerance; 1e-3 for f32 by default"},
    [OPTION_OUTPUTS_ONLY] = {"outputs-only", 0, NULL, "compare just the outputs, fused as in a normal run"},
    [OPTION_WRT] = {"wrt", 0, "A,B", "the inputs and weights to differentiate by"},
    [OPTION_OF] = {"of", 0, "Y", "the output to differentiate; the first by default"},
    [OPTION_WITH_OUTPUTS] = {"with-outputs", 0, NULL,
                             "also return the model's outputs, and keep its updates"},
    [OPTION_KEEP] = {"keep", 0, "OP,...", "leave these ops whole"},
    [OPTION_ONLY] = {"only", 0, "OP,...", "decompose just these ops"},
    [OPTION_PASSES] = {"passes", 0, "A,B", "run these passes: decompose, simplify, fold, cse, dce"},
    [OPTION_PRINT_AFTER_ALL] = {"print-after-all", 0, NULL,
                                "show the graph after each pass, on standard error"},
    [OPTION_TIME_PASSES] = {"time-passes", 0, NULL, "show the time of each pass, on standard error"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "the form of the output; text by default"},
    [OPTION_ALL] = {"all", 0, NULL, "list every constraint and value, however long that is"},
    [OPTION_WHY] = {"why", 0, "NAME", "show the ops and facts behind a value, a node or a symbol"},
    [OPTION_DIM] = {"dim", 0, "SYMBOL=SIZE", "fix a size before inference"},
    [OPTION_ASSUME] = {"assume", 0, "PREDICATE", "declare a constraint, such as 'H % 8 == 0'"},
    [OPTION_INPUT] = {"input", 0, "NAME=TYPE", "give an input another type, such as 'x=f32[N, 3]'"},
    [OPTION_VALUE] = {"value", 0, "NAME=VALUE", "make an input a constant: 8, true, [1, 2] or FILE.npy"},
    [OPTION_DYNAMIC] = {"dynamic", 0, "NAME=TYPE", "as --input, and free the sizes that an exporter froze"},
    [OPTION_FROM] = {"from", 0, "A,B", "cut the model: these values or nodes become its inputs"},
    [OPTION_TO] = {"to", 0, "A,B", "cut the model: these values or nodes become its outputs"},
    [OPTION_ALL_VALUES] = {"all-values", 0, NULL, "make every value that an op computes an output"},
    [OPTION_ENTRY] = {"entry", 0, "NAME", "the function to load from a file of several"},
    [OPTION_HELP] = {"help", 'h', NULL, "show this help"},
};

static bool takes(const Command *command, Option option)
{
    return option == OPTION_HELP || (command->options >> option & 1);
}

static const char *value_name(const Command *command, Option option)
{
    return option == OPTION_FORMAT ? command->formats : specs[option].value;
}

void print_command_help(const Command *command)
{
    printf("Usage: dimc %s [OPTION]... %s\n%s.\n\nOptions:\n", command->name, command->operands,
           command->summary);
    for (Option option = 0; option < OPTION_COUNT; option++) {
        const OptionSpec *spec = &specs[option];
        if (!takes(command, option))
            continue;
        const char *letter = spec->letter ? format_text("-%c, ", spec->letter) : "";
        const char *value = spec->value ? value_name(command, option) : "";
        printf("  %-29s%s\n", format_text("%s--%s %s", letter, spec->name, value), spec->summary);
    }
}

static _Noreturn void refuse(const Command *command, const char *problem)
{
    quit(EXIT_USAGE, "%s\nhelp: `dimc %s --help` shows how to call it", printable(problem), command->name);
}

/* Sets `value` where the word holds one, as in --dim=N=3 and -oout.ir. */
static Option find_option(const Command *command, const char *word, const char **value)
{
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    *value = word[length] ? word + length + (word[1] == '-') : NULL;
    for (Option option = 0; option < OPTION_COUNT; option++) {
        const OptionSpec *spec = &specs[option];
        bool matches = word[1] == '-'
                           ? strlen(spec->name) == length - 2 && !strncmp(spec->name, word + 2, length - 2)
                           : spec->letter == word[1];
        if (matches && takes(command, option))
            return option;
    }
    bool is_expression = word[1] != '-' && command->operands[0] == '-';
    refuse(command,
           format_text("%s has no option '%s'%s", command->name, word,
                       is_expression ? "; put -- before an expression that starts with a minus" : ""));
}

/* Whether `value` is one of the words in "a|b|c". */
static bool is_choice(const char *choices, const char *value)
{
    return !strchr(value, '|') && strstr(format_text("|%s|", choices), format_text("|%s|", value));
}

/* Returns the number of words that it used. */
static size_t read_option(Arguments *arguments, char **words, size_t count)
{
    const Command *command = arguments->command;
    const char *value;
    Option option = find_option(command, words[0], &value);
    const char *name = specs[option].name, *wanted = value_name(command, option);
    size_t used = wanted && !value ? 2 : 1;
    if (!wanted && value)
        refuse(command, format_text("--%s takes no value", name));
    if (used > count)
        refuse(command, format_text("%s needs a value: %s", words[0], wanted));
    if (!value)
        value = wanted ? words[1] : "";
    if (wanted && !*value && option != OPTION_KEEP)
        refuse(command, format_text("--%s has an empty value; it takes %s", name, wanted));
    if (wanted && strchr(wanted, '|') && !is_choice(wanted, value))
        refuse(command, format_text("--%s takes %s, not '%s'", name, wanted, value));
    Words *values = &arguments->options[option];
    if (!values->items)
        values->items = (const char **)allocate(count, sizeof(char *));
    values->items[values->count++] = value;
    return used;
}

Arguments parse_arguments(const Command *command, char **words, size_t count)
{
    Arguments arguments = {.command = command,
                           .operands.items = (const char **)allocate(count, sizeof(char *))};
    Words *operands = &arguments.operands;
    bool options_ended = false;
    for (size_t at = 0; at < count;) {
        if (options_ended || words[at][0] != '-' || !words[at][1]) {
            operands->items[operands->count++] = words[at++];
        } else if (strcmp(words[at], "--") == 0) {
            options_ended = true;
            at++;
        } else {
            at += read_option(&arguments, words + at, count - at);
        }
    }
    if (option_value(&arguments, OPTION_HELP)) {
        print_command_help(command);
        process_end(0);
    }
    if (operands->count < command->least_operands)
        refuse(command, format_text("an argument is missing: dimc %s %s", command->name, command->operands));
    if (operands->count > command->most_operands)
        refuse(command,
               format_text("'%s' is one argument too many", operands->items[command->most_operands]));
    return arguments;
}

const char *option_value(const Arguments *arguments, Option option)
{
    const Words *values = &arguments->options[option];
    return values->count ? values->items[values->count - 1] : NULL;
}

const char *option_list(const Arguments *arguments, Option option)
{
    const Words *values = &arguments->options[option];
    const char *list = NULL;
    for (size_t i = 0; i < values->count; i++)
        list = list ? format_text("%s,%s", list, values->items[i]) : values->items[i];
    return list;
}

Words option_names(const Arguments *arguments, Option option)
{
    const char *list = option_list(arguments, option);
    if (!list)
        return (Words){NULL, 0};
    Words names = {(const char **)allocate(strlen(list), sizeof(char *)), 0};
    char *end = allocate(strlen(list) + 1, 1);
    for (const char *at = list; *(at += strspn(at, ", ")); end++) {
        names.items[names.count++] = end;
        while (*at && *at != ',') {
            at += at[0] == '\\' && at[1] == ',';
            *end++ = *at++;
        }
    }
    if (!names.count)
        refuse(arguments->command,
               format_text("--%s takes names with commas between them", specs[option].name));
    return names;
}

bool parse_number(const char *text, uint64_t most, uint64_t *number)
{
    *number = 0;
    for (const char *at = text; *at; at++)
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *at - '0', number))
            return false;
    return *text && *number <= most;
}

uint64_t option_number(const Arguments *arguments, Option option, uint64_t least, uint64_t most,
                       uint64_t fallback)
{
    const char *text = option_value(arguments, option);
    uint64_t number = fallback;
    if (text && (!parse_number(text, most, &number) || number < least))
        refuse(arguments->command,
               format_text("--%s takes an integer from %" PRIu64 " to %" PRIu64 ", not '%s'",
                           specs[option].name, least, most, text));
    return number;
}

/* NaN if it is none. */
static double parse_real(const char *text)
{
    char *end;
    double real = strtod(text, &end);
    return *end ? NAN : real;
}

double option_seconds(const Arguments *arguments, Option option)
{
    const char *text = option_value(arguments, option);
    double seconds = text ? parse_real(text) : 0;
    if (text && !(seconds > 0))
        refuse(arguments->command,
               format_text("--%s takes a number of seconds above 0, not '%s'", specs[option].name, text));
    return seconds;
}

const double *option_tolerance(const Arguments *arguments, Option option)
{
    const char *text = option_value(arguments, option);
    if (!text)
        return NULL;
    double *tolerance = allocate(1, sizeof *tolerance);
    *tolerance = parse_real(text);
    if (!(*tolerance >= 0))
        refuse(arguments->command,
               format_text("--%s takes a number from 0 up, not '%s'", specs[option].name, text));
    return tolerance;
}

bool format_is(const Arguments *arguments, const char *format)
{
    const char *given = option_value(arguments, OPTION_FORMAT);
    return strcmp(given ? given : "text", format) == 0;
}
