#include "cli/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define ERASE_REST "\033[K"

static const double quiet_seconds = 1;
static const struct timespec redraw_interval = {.tv_nsec = 200000000};

static struct {
    pthread_mutex_t lock;
    const char *activity; /* NULL between two */
    const char *step;     /* NULL if the activity has none */
    size_t expected;
    bool is_drawn;
    atomic_size_t steps; /* not under the lock */
} line = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool takes_escapes(int descriptor)
{
    const char *terminal = getenv("TERM");
    return isatty(descriptor) && !(terminal && strcmp(terminal, "dumb") == 0);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A line that wraps could not be erased. */
static int most_columns(void)
{
    struct winsize window;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col - 1 : 79;
}

static void draw(double seconds)
{
    char count[80] = "", text[160];
    size_t steps = atomic_load(&line.steps);
    if (line.step && steps)
        snprintf(count, sizeof count, steps <= line.expected ? ": %s %zu of %zu" : ": %s %zu", line.step,
                 steps, line.expected);
    snprintf(text, sizeof text, "%s%s (%d s)", line.activity, count, (int)seconds);
    fprintf(stderr, "\r%.*s" ERASE_REST, most_columns(), text);
    line.is_drawn = true;
}

/* A job in the background must not write over the shell's prompt. */
static bool is_in_foreground(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static _Noreturn void *keep_drawing(void *unused)
{
    (void)unused;
    double start = seconds_now();
    for (;;) {
        nanosleep(&redraw_interval, NULL);
        double seconds = seconds_now() - start;
        pthread_mutex_lock(&line.lock);
        if (line.activity && seconds >= quiet_seconds && is_in_foreground())
            draw(seconds);
        pthread_mutex_unlock(&line.lock);
    }
}

/* The thread takes no signal. If the system refuses it, the command works without the line. */
static void start_drawing(void)
{
    if (!takes_escapes(STDERR_FILENO))
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_drawing, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_begin_steps(const char *activity, const char *step, size_t expected)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_drawing);
    pthread_mutex_lock(&line.lock);
    line.activity = activity;
    line.step = step;
    line.expected = expected;
    atomic_store(&line.steps, 0);
    pthread_mutex_unlock(&line.lock);
}

void progress_begin(const char *activity)
{
    progress_begin_steps(activity, NULL, 0);
}

/* One thread counts, so this needs no atomic addition, which a loop of tiny kernels would feel. */
void progress_step(void)
{
    size_t steps = atomic_load_explicit(&line.steps, memory_order_relaxed);
    atomic_store_explicit(&line.steps, steps + 1, memory_order_relaxed);
}

void progress_end(void)
{
    pthread_mutex_lock(&line.lock);
    if (line.is_drawn)
        fputs("\r" ERASE_REST, stderr);
    line.activity = NULL;
    line.is_drawn = false;
    pthread_mutex_unlock(&line.lock);
}
