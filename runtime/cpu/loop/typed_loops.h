/* The superinstruction for wide values, SUPER_TYPED. It is a load, and then a store, or a typed reduction, or
 * a typed micro-op and a store. Its results are those of the reference engine, but for SLEEF's functions. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TYPED_LOOPS_H
#define DIMC_RUNTIME_CPU_LOOP_TYPED_LOOPS_H

#include "runtime/cpu/loop/vector_loops.h"

typedef struct TypedLoops {
    /* A reduction's operand is its totals: one for each row, or one for each column. */
    void (*run)(const Operand *operands, const Subtile *subtile);
} TypedLoops;

ISA_DECLARE(TypedLoops, typed_loops);

/* Whether it takes only a few instructions for a whole vector. */
static inline bool typed_is_fast(Typing typing)
{
    Primitive primitive = typing.primitive;
    return !(primitive >= PRIM_EXP && primitive <= PRIM_ROUND) &&
           !(primitive >= PRIM_DIV && primitive <= PRIM_POW) && primitive != PRIM_ATAN2;
}

#endif
