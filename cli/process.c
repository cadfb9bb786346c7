#include "cli/process.h"

#include "cli/progress.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALIGNMENT = 64 }; /* a cache line, which suits the engine's vector loads */

/* What the process holds stays reachable until it ends, and the system takes it back faster than `free`. */
static void *volatile held_context, *volatile held_blocks;
static volatile sig_atomic_t pending_signal;

/* The files of a model are mapped, and reading past the end of one that has shrunk raises SIGBUS. */
static void report_lost_file(int number)
{
    static const char message[] =
        "error: a file of the model was overwritten, or could not be read, while it was in use\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_INVALID);
}

void process_begin(dimc_context *context)
{
    held_context = context;
    /* A closed pipe and a file size limit become errors of `write`, which leave no file half-written. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGBUS, report_lost_file);
}

/* A reader that has closed the pipe wants no more, which is no error. */
void flush_output(void)
{
    progress_end();
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE) {
        clearerr(stdout);
        return;
    }
    fprintf(stderr, "error: cannot write to standard output: %s\n", strerror(errno));
    exit(EXIT_INVALID);
}

void print_result(const char *text)
{
    progress_end();
    fputs(text, stdout);
}

void process_end(int status)
{
    flush_output();
    exit(status);
}

void quit(int status, const char *format, ...)
{
    flush_output();
    va_list arguments;
    va_start(arguments, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    exit(status);
}

static void quit_on(dimc_status status, const char *error)
{
    if (status == DIMC_OK)
        return;
    flush_output();
    fputs(error, stderr);
    exit(status == DIMC_USAGE ? EXIT_USAGE : status == DIMC_UNSUPPORTED ? EXIT_UNSUPPORTED : EXIT_INVALID);
}

void check(const dimc_context *context)
{
    quit_on(dimc_context_status(context), dimc_context_error(context));
}

void check_execution(const dimc_execution *execution, dimc_status status)
{
    quit_on(status, dimc_execution_error(execution));
}

void *allocate(size_t count, size_t size)
{
    size_t bytes;
    char *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX - 2 * ALIGNMENT)
        block = calloc(bytes + (size_t)2 * ALIGNMENT, 1);
    if (!block)
        quit(EXIT_INVALID, "out of memory: cannot allocate %zu items of %zu bytes", count, size);
    *(void **)block = held_blocks;
    held_blocks = block;
    return block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

/* U+0080 to U+009F, which take two bytes. */
static bool starts_c1_control(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] == 0xC2 && bytes[1] >= 0x80 && bytes[1] < 0xA0;
}

const char *printable(const char *name)
{
    enum { MOST_BYTES = 400, ESCAPE_SIZE = 4 };
    char *text = allocate(strnlen(name, MOST_BYTES) + 2, ESCAPE_SIZE), *end = text;
    for (size_t i = 0; *name && i < MOST_BYTES; i++, name++) {
        unsigned char byte = (unsigned char)*name;
        bool is_control =
            byte < ' ' || byte == 0x7F || starts_c1_control(name) || (i && starts_c1_control(name - 1));
        end += snprintf(end, ESCAPE_SIZE + 1, is_control ? "\\x%02x" : "%c", byte);
    }
    snprintf(end, ESCAPE_SIZE, "%s", *name ? "..." : "");
    return text;
}

static void remember_signal(int number)
{
    pending_signal = number;
}

void defer_interrupts(bool deferred)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    static struct sigaction before[COUNT(numbers)];
    /* A second signal ends the process at once, in case the write hangs. */
    struct sigaction waiting = {.sa_handler = remember_signal, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaction(numbers[i], deferred ? &waiting : &before[i], deferred ? &before[i] : NULL);
    if (!deferred && pending_signal)
        raise(pending_signal);
}
