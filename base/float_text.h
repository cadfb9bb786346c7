/* Floats as text, whatever the host's locale. */
#ifndef DIMC_BASE_FLOAT_TEXT_H
#define DIMC_BASE_FLOAT_TEXT_H

#include <stdbool.h>

enum { FLOAT_TEXT_SIZE = 32 };
/* The shortest text that reads back to the same double, or to the same float if `single`:
 * "0.5", "1.0", "1e-5", "-inf", "nan". Returns `text`. */
char *format_float(char text[FLOAT_TEXT_SIZE], double value, bool single);
double parse_float(const char *text, char **end); /* strtod in the C locale */

#endif
