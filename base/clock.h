/* The time, for timeouts and profiles. */
#ifndef DIMC_BASE_CLOCK_H
#define DIMC_BASE_CLOCK_H

double monotonic_seconds(void); /* since some moment in the past */

#endif
