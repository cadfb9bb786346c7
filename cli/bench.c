#include "cli/bench.h"

#include "cli/load.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_RUNS = 5, MOST_RUNS = 100000 };
static const double budget_seconds = 0.5;

typedef struct Timing {
    double bind, least, median; /* seconds */
    size_t runs;
} Timing;

typedef struct TimedKernel {
    dimc_kernel_profile profile; /* with the seconds of one run */
    bool on_reference;
} TimedKernel;

typedef struct Kernels {
    TimedKernel *items;
    size_t count;
    double seconds;
} Kernels;

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static int slowest_first(const void *a, const void *b)
{
    return ascending(&((const TimedKernel *)b)->profile.seconds, &((const TimedKernel *)a)->profile.seconds);
}

/* Makes `wanted` runs, or for 0 as many as fit the budget. */
static void time_runs(const Runner *runner, size_t wanted, Timing *timing)
{
    size_t most = wanted ? wanted : MOST_RUNS, runs = 0;
    double *times = allocate(most, sizeof *times), total = 0;
    progress_begin_steps("timing", "run", wanted ? wanted : LEAST_RUNS);
    while (runs < most && (wanted || runs < LEAST_RUNS || total < budget_seconds)) {
        progress_step();
        double start = seconds_now();
        run_once(runner);
        total += times[runs++] = seconds_now() - start;
    }
    progress_end();
    qsort(times, runs, sizeof *times, ascending);
    timing->runs = runs;
    timing->least = times[0];
    timing->median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
}

static Kernels read_kernels(const Runner *runner)
{
    Kernels kernels = {allocate(dimc_program_kernel_count(runner->program) + 1, sizeof *kernels.items), 0, 0};
    while (dimc_execution_profile(runner->execution, kernels.count, &kernels.items[kernels.count].profile)) {
        kernels.items[kernels.count].on_reference =
            dimc_program_kernel_fallback(runner->program, kernels.count);
        kernels.count++;
    }
    return kernels;
}

static Kernels kernels_since(const Runner *runner, Kernels before, size_t runs)
{
    Kernels kernels = read_kernels(runner);
    for (size_t i = 0; i < kernels.count; i++) {
        kernels.items[i].profile.seconds =
            (kernels.items[i].profile.seconds - before.items[i].profile.seconds) / (double)runs;
        kernels.seconds += kernels.items[i].profile.seconds;
    }
    qsort(kernels.items, kernels.count, sizeof *kernels.items, slowest_first);
    return kernels;
}

/* The length of the UTF-8 character of several bytes at `text`, or 0. */
static int character_length(const unsigned char *text)
{
    int length = *text >= 0xF5 ? 0 : *text >= 0xF0 ? 4 : *text >= 0xE0 ? 3 : *text >= 0xC2 ? 2 : 0;
    for (int i = 1; i < length; i++)
        if ((text[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

static void print_json_string(const char *string)
{
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        int length = character_length(at);
        if (length || (*at >= ' ' && *at < 0x7F && *at != '"' && *at != '\\'))
            fwrite(at, 1, length ? (size_t)length : 1, stdout);
        else
            printf("\\u%04x", *at < 0x80 ? *at : 0xFFFDU);
        at += length ? length : 1;
    }
    putchar('"');
}

/* The kernels that do not run on the program's device. The reference engine is on the CPU too. */
static size_t count_host_kernels(const dimc_program *program)
{
    size_t count = 0;
    for (size_t i = 0;
         strcmp(dimc_program_device(program), "cpu") != 0 && i < dimc_program_kernel_count(program); i++)
        count += dimc_program_kernel_fallback(program, i) != NULL;
    return count;
}

/* Those of `--dim` are compiled in, so the execution does not know them. Returns how many it printed. */
static size_t print_sizes(const Runner *runner, Words fixed, void (*print)(dimc_size size, size_t position))
{
    const dimc_size *sizes = read_sizes(fixed);
    size_t printed = 0;
    for (size_t i = 0; i < fixed.count; i++) {
        size_t first = 0;
        while (strcmp(sizes[first].symbol, sizes[i].symbol) != 0)
            first++;
        if (first == i) /* a size may be given twice */
            print(sizes[i], printed++);
    }
    dimc_size size;
    for (size_t i = 0; dimc_execution_size(runner->execution, i, &size); i++)
        print(size, printed++);
    return printed;
}

static void print_json_size(dimc_size size, size_t position)
{
    fputs(position ? ", " : "", stdout);
    print_json_string(size.symbol);
    printf(": %lld", (long long)size.size);
}

static void print_text_size(dimc_size size, size_t position)
{
    printf("%s%s = %lld", position ? ", " : "sizes    ", printable(size.symbol), (long long)size.size);
}

static void print_json(const Runner *runner, Words fixed_sizes, Timing timing, const Kernels *kernels)
{
    printf("{\"compile_ms\": %.6f, \"bind_ms\": %.6f, \"min_ms\": %.6f, \"median_ms\": %.6f, \"runs\": %zu, "
           "\"kernels\": %zu, \"arena_bytes\": %zu",
           runner->compile_seconds * 1e3, timing.bind * 1e3, timing.least * 1e3, timing.median * 1e3,
           timing.runs, dimc_program_kernel_count(runner->program),
           dimc_execution_arena_bytes(runner->execution));
    printf(", \"device\": \"%s\", \"host_kernels\": %zu", dimc_program_device(runner->program),
           count_host_kernels(runner->program));
    printf(", \"weight_bytes\": %zu", dimc_program_weight_bytes(runner->program));
    fputs(", \"sizes\": {", stdout);
    print_sizes(runner, fixed_sizes, print_json_size);
    putchar('}');
    fputs(kernels ? ", \"profile\": [" : "", stdout);
    for (size_t i = 0; kernels && i < kernels->count; i++) {
        printf("%s\n  {\"kind\": \"%s\", \"ms\": %.6f, \"sources\": ", i ? "," : "",
               kernels->items[i].profile.kind, kernels->items[i].profile.seconds * 1e3);
        print_json_string(kernels->items[i].profile.sources);
        printf(", \"reference\": %s}", kernels->items[i].on_reference ? "true" : "false");
    }
    puts(kernels ? "]}" : "}");
}

static void print_text(const Runner *runner, Words fixed_sizes, Timing timing, const Kernels *kernels)
{
    printf("compile  %10.3f ms\nbind     %10.3f ms\nmin      %10.3f ms\nmedian   %10.3f ms\n",
           runner->compile_seconds * 1e3, timing.bind * 1e3, timing.least * 1e3, timing.median * 1e3);
    printf("runs     %10zu\nkernels  %10zu\narena    %10zu bytes\n", timing.runs,
           dimc_program_kernel_count(runner->program), dimc_execution_arena_bytes(runner->execution));
    if (print_sizes(runner, fixed_sizes, print_text_size))
        putchar('\n');
    if (!kernels)
        return;
    printf("\n%10s %6s  %-10s %s\n", "ms", "share", "kernel", "source ops");
    for (size_t i = 0; i < kernels->count; i++) {
        const dimc_kernel_profile *kernel = &kernels->items[i].profile;
        printf("%10.4f %5.1f%%  %-10s %s%s\n", kernel->seconds * 1e3,
               kernels->seconds > 0 ? 100 * kernel->seconds / kernels->seconds : 0, kernel->kind,
               printable(kernel->sources), kernels->items[i].on_reference ? "  (reference engine)" : "");
    }
}

int command_bench(dimc_context *context, const Arguments *arguments)
{
    size_t runs = (size_t)option_number(arguments, OPTION_RUNS, 1, MOST_RUNS, 0);
    Runner runner = prepare_runner(context, arguments, true);
    progress_begin("warming up");
    double start = seconds_now();
    check_execution(runner.execution,
                    dimc_execution_bind(runner.execution, runner.inputs.tensors, runner.inputs.count));
    Timing timing = {.bind = seconds_now() - start};
    run_once(&runner); /* touches the memory for the first time */
    Kernels kernels = read_kernels(&runner);
    time_runs(&runner, runs, &timing);
    kernels = kernels_since(&runner, kernels, timing.runs);
    const Kernels *shown = option_value(arguments, OPTION_PROFILE) ? &kernels : NULL;
    (format_is(arguments, "json") ? print_json : print_text)(&runner, arguments->options[OPTION_DIM], timing,
                                                             shown);
    dimc_execution_free(runner.execution);
    return 0;
}
