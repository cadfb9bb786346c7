/* The life of the process: its memory, its signals, its messages and its exit status. */
#ifndef DIMC_CLI_PROCESS_H
#define DIMC_CLI_PROCESS_H

#include "api/dimc.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_INVALID = 1, EXIT_USAGE = 2, EXIT_UNSUPPORTED = 3 };

void process_begin(dimc_context *context);
_Noreturn void process_end(int status);
_Noreturn void quit(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(const dimc_context *context); /* quits if it has an error */
void check_execution(const dimc_execution *execution, dimc_status status);
void *allocate(size_t count, size_t size); /* zeroed; lasts until the process ends */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *printable(const char *name); /* with its control characters escaped */
void print_result(const char *text);     /* of long work: it ends the line of progress first */
void flush_output(void);
void defer_interrupts(bool deferred); /* while files are written, a signal waits until they are whole */

#endif
