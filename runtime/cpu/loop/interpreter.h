/* One thread's way through the tiles of a bound loop. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TILER_H
#define DIMC_RUNTIME_CPU_LOOP_TILER_H

#include "runtime/cpu/loop/tiling.h"

typedef struct Tiler Tiler;

size_t tiler_bytes(const Tiling *tiling); /* the scratch memory that one needs */
Tiler *tiler_begin(const Tiling *tiling, const Frame *frame, void *scratch);
void tiler_run_units(Tiler *tiler, int64_t begin, int64_t end);
/* Runs an epilogue on a part of its space, seen as a matrix. */
void tiler_run_region(Tiler *tiler, int64_t row, int64_t rows, int64_t column, int64_t columns);

#endif
