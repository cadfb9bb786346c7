#include "symshape/expr/unwieldy.h"

#include "base/limits.h"
#include "symshape/expr/node.h"

enum { PARTS_OF_ANY_DIM = 400, PARTS_FOR_A_SYMBOL = 16, DEEPEST = MAX_DIM_DEPTH * 3 / 4, LONG_SUM = 16 };

bool dim_is_unwieldy(Dim dim)
{
    return dim->depth > DEEPEST || dim->size > PARTS_OF_ANY_DIM + PARTS_FOR_A_SYMBOL * dim->symbols.count;
}

int dims_find_unwieldy(Dims shape)
{
    double terms = 1, parts_of_a_term = 0;
    int sums = 0, longest = 0;
    for (int i = 0; i < shape.count; i++) {
        Dim dim = shape.items[i];
        if (dim_is_unwieldy(dim))
            return i;
        int count = dim->term_count + !num_is(dim->constant, 0);
        if (dim->term_count == 0)
            continue;
        terms *= count;
        parts_of_a_term += (double)dim->size / count;
        longest = count > 1 && (!sums || dim->term_count > shape.items[longest]->term_count) ? i : longest;
        sums += count > 1;
    }
    return sums > 1 && (2 * terms > MAX_DIM_TERMS || 4 * terms * parts_of_a_term > MAX_DIM_SIZE) ? longest
                                                                                                 : -1;
}

bool dim_is_long_sum(Dim dim)
{
    return dim->term_count > LONG_SUM;
}

bool dim_is_short(Dim dim)
{
    enum { FEW_PARTS = 40 };
    return dim->size <= FEW_PARTS;
}
