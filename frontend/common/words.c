#include "frontend/common/words.h"

#include <string.h>

bool has_word(const char *words, const char *word)
{
    for (size_t length; words && *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}
