/* The declaration of a symbol, and values for symbols. */
#ifndef DIMC_SYMSHAPE_SYMBOL_H
#define DIMC_SYMSHAPE_SYMBOL_H

#include "symshape/expr/dim.h"

typedef struct Symbol {
    Dim dim;
    const char *name;
    int index;      /* in order of declaration */
    bool from_data; /* an op computes its value during a run; otherwise the shapes of the inputs give it */
} Symbol;

typedef struct SymbolSize {
    Dim symbol;
    int64_t value;
} SymbolSize;

/* Values for some symbols. */
typedef struct SymbolSizes {
    const SymbolSize *items;
    int count;
} SymbolSizes;

#endif
