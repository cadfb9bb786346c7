/* The sizes at which a model was exported, by which `--dynamic` tells what its numbers stand for.
 *
 * An input of type f32[1, 3, 96, 128] that gets the type f32[N, 3, H, W] says that the exporter saw N = 1,
 * H = 96 and W = 128. Every dim of the new graph has a value at those sizes, its frozen size, and that is the
 * number which the exporter wrote wherever it needed the dim. A number is only ever replaced by a dim that
 * has it as its frozen size, so at the frozen sizes the new graph equals the old.
 *
 * A symbol that the model had already, or that depends on data, has no frozen size. It gets a large dummy
 * size, which equals no number in the model. */
#ifndef DIMC_FRONTEND_DYNAMIC_FROZEN_SIZES_H
#define DIMC_FRONTEND_DYNAMIC_FROZEN_SIZES_H

#include "ir/build/shorthands.h"

typedef struct FreedSymbol {
    Dim symbol;
    int64_t size;
    bool is_batch; /* it is the first axis of an input */
} FreedSymbol;

typedef struct FrozenSizes {
    Graph *graph;
    Arena *arena;
    VEC(FreedSymbol) freed;
    Map freed_by_symbol;
    Map sizes; /* any symbol, to its frozen size or its dummy size as a Dim */
    int dummies;
} FrozenSizes;

/* Learns from an input that had these `sizes`, each negative where it was not fixed. Returns an axis
 * whose new dim cannot have that size, or -1. */
int learn_frozen_sizes(FrozenSizes *frozen, Type type, const int64_t *sizes);

int64_t frozen_size(FrozenSizes *frozen, Dim dim);                   /* saturates */
const FreedSymbol *freed_symbol(const FrozenSizes *frozen, Dim dim); /* NULL unless it is one, alone */
bool is_freed(const FrozenSizes *frozen, Dim dim);                   /* whether it mentions one */
bool has_freed_dim(const FrozenSizes *frozen, Value x);
bool mention_same_symbols(const FrozenSizes *frozen, Dim a, Dim b); /* of the freed ones */
int count_freed(const FrozenSizes *frozen, Dim dim);                /* that it mentions */
bool mentions_symbol(Dim dim, Dim symbol);

/* A pin is a constraint that ties the model to its frozen sizes. This gives the first from number `first` on,
 * or NULL. With H frozen at 40, `H // 8 == 5` does, but `H % 8 == 0` and `H <= 64` do not. */
const Fact *find_pin(FrozenSizes *frozen, Facts *facts, int first);
/* Whether it fails at some size a little above the frozen ones. */
bool fails_near_frozen_sizes(FrozenSizes *frozen, Pred pred);
const char *pinned_symbols(const FrozenSizes *frozen, Pred pin); /* "H and W" */

#endif
