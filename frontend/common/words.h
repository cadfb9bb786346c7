/* Lists of names that are written as one string, with a space between them: "Add Sub Mul". */
#ifndef DIMC_FRONTEND_COMMON_WORDS_H
#define DIMC_FRONTEND_COMMON_WORDS_H

#include <stdbool.h>

bool has_word(const char *words, const char *word); /* `words` may be NULL */

#endif
