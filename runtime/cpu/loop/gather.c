#include "runtime/cpu/loop/gather.h"

#include "runtime/reference/odometer.h"

typedef enum Variation { ALONG_ROWS, ALONG_COLUMNS, ALONG_BOTH } Variation;

static Variation variation_of(const StridedTile *index)
{
    return index->column_stride == 0 ? ALONG_ROWS : index->row_stride == 0 ? ALONG_COLUMNS : ALONG_BOTH;
}

/* Adds the offsets of the indices that belong to the rows, or else those of one row's columns. */
static bool add_offsets(const Picks *picks, const GatheredTile *tile, int64_t *offsets, bool of_rows,
                        int64_t row)
{
    for (int i = 0; i < tile->lookup_count; i++) {
        const StridedTile *index = &tile->indices[i];
        if ((variation_of(index) == ALONG_ROWS) != of_rows)
            continue;
        IndexRun run = {index->data +
                            (index->first + row * index->row_stride) * (int64_t)dtype_size(index->dtype),
                        index->dtype,
                        of_rows ? index->rows : index->columns,
                        of_rows ? index->row_stride : index->column_stride,
                        tile->sizes[i],
                        tile->strides[i]};
        if (!picks->add_offsets(offsets, &run))
            return false;
    }
    return true;
}

/* The usual form of a gather by elements. */
static bool has_one_dense_index(const GatheredTile *tile, const StridedTile *to)
{
    return tile->lookup_count == 1 && variation_of(tile->indices) == ALONG_BOTH &&
           tile->indices->dtype == I64 && tile->indices->column_stride == 1 &&
           dtype_bits(tile->table.dtype) == 32 && to->column_stride == 1;
}

static bool gather_row_by_row(const Picks *picks, const GatheredTile *tile, const StridedTile *to)
{
    const StridedTile *table = &tile->table, *index = tile->indices;
    for (int64_t row = 0; row < table->rows; row++) {
        IndexRun run = {index->data + 8 * (index->first + row * index->row_stride),
                        I64,
                        index->columns,
                        1,
                        tile->sizes[0],
                        tile->strides[0]};
        const char *from = table->data + 4 * (table->first + row * table->row_stride);
        if (!picks->pick_row(to->data + 4 * (to->first + row * to->row_stride), from, table->column_stride,
                             &run, from + 4 * table->row_stride))
            return false;
    }
    return true;
}

bool gather_into(const Loop *loop, const GatheredTile *tile, GatherRoom *room, const StridedTile *to)
{
    const Picks *picks = loop->picks;
    const StridedTile *table = &tile->table;
    if (has_one_dense_index(tile, to))
        return gather_row_by_row(picks, tile, to);
    Variation most = ALONG_ROWS;
    for (int i = 0; i < tile->lookup_count; i++)
        most = MAX(most, variation_of(&tile->indices[i]));
    picks->ramp(room->row_offsets, table->rows, table->first, table->row_stride);
    if (!add_offsets(picks, tile, room->row_offsets, true, 0))
        return false;
    Picking picking = {table->data,
                       table->dtype,
                       most == ALONG_BOTH ? 1 : table->rows,
                       table->columns,
                       .to_row_stride = to->row_stride,
                       .to_column_stride = to->column_stride};
    for (int64_t row = 0; row < table->rows; row += picking.rows) {
        if (most != ALONG_ROWS || table->column_stride != 1) {
            picking.column_offsets = room->column_offsets;
            picks->ramp(room->column_offsets, table->columns, 0, table->column_stride);
            if (!add_offsets(picks, tile, room->column_offsets, false, row))
                return false;
        }
        picking.row_offsets = room->row_offsets + row;
        picking.to = to->data + (to->first + row * to->row_stride) * (int64_t)dtype_size(to->dtype);
        picks->pick(&picking);
    }
    return true;
}

bool gather_values(const Loop *loop, const GatheredTile *tile, GatherRoom *room, float *values)
{
    const StridedTile *table = &tile->table;
    bool is_native = table->wide ? dtype_bits(table->dtype) == 64 : table->dtype == F32;
    StridedTile dense = {is_native ? (char *)values : room->elements,
                         dtype_unpacked(table->dtype),
                         table->wide,
                         .rows = table->rows,
                         .columns = table->columns,
                         .row_stride = table->columns,
                         .column_stride = 1};
    if (!gather_into(loop, tile, room, &dense))
        return false;
    if (!is_native)
        loop->tile_copies->read(&dense, values, dense.columns);
    return true;
}

void check_indices(const Frame *frame, const Access *indices, int axis, int64_t size)
{
    Odometer walk = {.rank = indices->rank};
    access_shape(frame, indices, walk.shape);
    access_strides(frame, indices, walk.strides[0]);
    for (int i = 0; i < walk.rank; i++)
        walk.shape[i] = walk.strides[0][i] ? walk.shape[i] : 1;
    if (odometer_is_empty(&walk))
        return;
    const char *first = access_pointer(frame, indices);
    do {
        Scalar index =
            scalar_load(indices->dtype, first + walk.offsets[0] * (int64_t)dtype_size(indices->dtype), 0);
        if (index_position(indices->dtype, index, size) < 0) {
            char problem[KERNEL_PROBLEM_SIZE];
            describe_bad_index(problem, indices->dtype, index, axis, size);
            fail(frame->env, "%s", problem);
        }
    } while (odometer_next(&walk));
}
