/* A unit test file defines `add_tests`, and gets its `main` from here. */
#ifndef DIMC_TESTS_UNIT_H
#define DIMC_TESTS_UNIT_H

#include <check.h>
#undef fail /* Check has a macro of that name */

void add_tests(TCase *tests);

#endif
