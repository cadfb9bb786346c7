#include "frontend/syntax/fixed_sizes.h"

#include <string.h>

Dim fixed_size_of(FixedSizes fixed, Dim symbol)
{
    for (int i = fixed.count - 1; i >= 0; i--)
        if (strcmp(fixed.items[i].symbol, dim_symbol_name(symbol)) == 0)
            return dim_like(symbol, fixed.items[i].size);
    return NULL;
}
