/* The vector loops need f32 whose columns are dense. An access that has another element type, or other
 * strides, is copied a tile at a time: into scratch memory before a load, and out of it after a store. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TILE_COPY_H
#define DIMC_RUNTIME_CPU_LOOP_TILE_COPY_H

#include "base/dtype.h"
#include "runtime/cpu/machine/isa.h"

/* A tile as it lies in a buffer. The strides count elements. If its columns come in segments (tiling.h),
 * column c is at c / segment_length * segment_stride + c % segment_length * column_stride. */
typedef struct StridedTile {
    char *data;
    DType dtype;
    int64_t rows, columns, row_stride, column_stride;
    int64_t segment_length, segment_stride; /* the length is 0 if there are no segments */
} StridedTile;

/* `floats` is the dense and row-major copy. */
typedef struct TileCopies {
    void (*read)(const StridedTile *tile, float *floats);
    void (*write)(const StridedTile *tile, float *floats);
} TileCopies;

ISA_DECLARE(TileCopies, tile_copies);

#endif
