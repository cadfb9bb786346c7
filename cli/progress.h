/* One line on standard error that says what a long command is doing, and for how long it has run:
 *
 *     running: kernel 212 of 730 (4 s)
 *
 * It appears after a second, and only on a terminal. A thread of its own redraws it, so the work in between
 * may be one call into the library. End it before anything else is printed. */
#ifndef DIMC_CLI_PROGRESS_H
#define DIMC_CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

/* The texts must last. A loop may take more steps than `expected`, which is then left out. */
void progress_begin(const char *activity);
void progress_begin_steps(const char *activity, const char *step, size_t expected);
void progress_step(void); /* the next one starts */
void progress_end(void);  /* erases the line */

bool takes_escapes(int descriptor); /* whether it is a terminal that understands them */
double seconds_now(void);

#endif
