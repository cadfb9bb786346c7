/* The vector loops need values of the machine, f32 or wide, whose columns are dense. An access that has
 * another element type, or other strides, is copied a tile at a time: into scratch memory before a load, and
 * out of it after a store. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TILE_COPY_H
#define DIMC_RUNTIME_CPU_LOOP_TILE_COPY_H

#include "base/dtype.h"
#include "runtime/cpu/machine/isa.h"
#include "runtime/kernel/blocks.h"

/* A tile as it lies in a buffer. `first` and the strides count elements. If its columns come in segments
 * (tiling.h), column c is at c / segment_length * segment_stride + c % segment_length * column_stride. */
typedef struct StridedTile {
    char *data;
    DType dtype;
    bool wide; /* its copy is; the type is then f64 or an integer one */
    int64_t first, rows, columns, row_stride, column_stride;
    int64_t segment_length, segment_stride; /* the length is 0 if there are no segments */
} StridedTile;

/* `values` is the copy, whose rows are dense and lie `pitch` values apart. Each needs room for one more
 * vector, unless `tile_copy_is_exact`. Any type is read as f32, as `cast` would convert it. f32 is written
 * likewise to i32, and to the types that it can hold but the packed ones. A wide integer is extended when it
 * is read, and wraps when it is written. */
typedef struct TileCopies {
    void (*read)(const StridedTile *tile, float *values, int64_t pitch);
    void (*write)(const StridedTile *tile, float *values, int64_t pitch);
} TileCopies;

/* Whether a copy touches nothing past the end of a row of `values`. */
static inline bool tile_copy_is_exact(const StridedTile *tile)
{
    bool whole_vectors =
        tile->column_stride == 1 && tile->columns % LINE_FLOATS == 0 && !tile->segment_length;
    return !tile->wide && (tile->dtype == F32 || whole_vectors);
}

ISA_DECLARE(TileCopies, tile_copies);

#endif
