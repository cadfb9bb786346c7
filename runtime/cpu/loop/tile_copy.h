/* The vector loops need values of the machine, f32 or wide, whose columns are dense. An access that has
 * another element type, or other strides, is copied a tile at a time: into scratch memory before a load, and
 * out of it after a store. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TILE_COPY_H
#define DIMC_RUNTIME_CPU_LOOP_TILE_COPY_H

#include "base/dtype.h"
#include "runtime/cpu/machine/isa.h"

/* A tile as it lies in a buffer. `first` and the strides count elements. If its columns come in segments
 * (tiling.h), column c is at c / segment_length * segment_stride + c % segment_length * column_stride. */
typedef struct StridedTile {
    char *data;
    DType dtype;
    bool wide; /* its copy is; the type is then f64 or an integer one */
    int64_t first, rows, columns, row_stride, column_stride;
    int64_t segment_length, segment_stride; /* the length is 0 if there are no segments */
} StridedTile;

/* `values` is the dense and row-major copy, with room for one more vector. Any type is read as f32, as `cast`
 * would convert it. f32 is written likewise to i32, and to the types that it can hold but the packed ones.
 * A wide integer is extended when it is read, and wraps when it is written. */
typedef struct TileCopies {
    void (*read)(const StridedTile *tile, float *values);
    void (*write)(const StridedTile *tile, float *values);
} TileCopies;

ISA_DECLARE(TileCopies, tile_copies);

#endif
