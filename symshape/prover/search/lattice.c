#include "symshape/prover/search/lattice.h"

#include <isl/ctx.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

static isl_mat *set_entry(isl_mat *matrix, int row, int column, Num value)
{
    if (!matrix)
        return NULL;
    isl_ctx *isl = isl_mat_get_ctx(matrix);
    int count;
    uint64_t word;
    const uint64_t *words = num_words(value, &word, &count);
    isl_val *magnitude = isl_val_int_from_chunks(isl, (size_t)count, sizeof *words, words);
    return isl_mat_set_element_val(matrix, row, column,
                                   num_sign(value) < 0 ? isl_val_neg(magnitude) : magnitude);
}

/* The rows of one kind, each with its constant first. */
static isl_mat *matrix_of(isl_ctx *isl, Dims columns, Preds rows, PredKind kind)
{
    unsigned count = 0;
    for (int i = 0; i < rows.count; i++)
        count += rows.items[i]->kind == kind;
    isl_mat *matrix = isl_mat_add_zero_rows(isl_mat_alloc(isl, 0, (unsigned)columns.count + 1), count);
    for (int i = 0, row = 0; i < rows.count; i++) {
        Dim dim = rows.items[i]->dim;
        if (rows.items[i]->kind != kind)
            continue;
        matrix = set_entry(matrix, row, 0, dim->constant);
        for (int j = 0; j < dim->term_count; j++)
            matrix = set_entry(matrix, row, dims_find(columns, dim->terms[j].monomial) + 1,
                               dim->terms[j].coefficient);
        row++;
    }
    return matrix;
}

static bool read_coordinate(isl_point *point, int column, Wide *value)
{
    isl_val *coordinate = isl_point_get_coordinate_val(point, isl_dim_set, column);
    uint32_t chunks[3] = {0};
    bool fits = coordinate && isl_val_n_abs_num_chunks(coordinate, sizeof *chunks) <= COUNT(chunks) &&
                isl_val_get_abs_num_chunks(coordinate, sizeof *chunks, chunks) == isl_stat_ok;
    if (fits)
        *value = isl_val_sgn(coordinate) * (((Wide)chunks[2] << 64) | ((Wide)chunks[1] << 32) | chunks[0]);
    isl_val_free(coordinate);
    return fits;
}

Outcome lattice_point(Dims columns, Preds rows, int operations, Wide *values)
{
    isl_ctx *isl = isl_ctx_alloc();
    if (!isl)
        return OUTCOME_UNKNOWN;
    isl_options_set_on_error(isl, ISL_ON_ERROR_CONTINUE);
    isl_mat *equations = matrix_of(isl, columns, rows, PRED_EQ);
    isl_mat *inequalities = matrix_of(isl, columns, rows, PRED_GE);
    isl_ctx_reset_operations(isl);
    isl_ctx_set_max_operations(isl, (unsigned long)operations);
    isl_point *point = isl_basic_set_sample_point(isl_basic_set_from_constraint_matrices(
        isl_space_set_alloc(isl, 0, (unsigned)columns.count), equations, inequalities, isl_dim_cst,
        isl_dim_set, isl_dim_param, isl_dim_div));
    Outcome outcome = OUTCOME_UNKNOWN;
    if (point && isl_ctx_last_error(isl) == isl_error_none)
        outcome = isl_point_is_void(point) == isl_bool_true ? OUTCOME_NONE : OUTCOME_FOUND;
    isl_ctx_set_max_operations(isl, 0);
    for (int i = 0; i < columns.count && outcome == OUTCOME_FOUND; i++)
        if (!read_coordinate(point, i, &values[i]))
            outcome = OUTCOME_UNKNOWN;
    isl_point_free(point);
    isl_ctx_free(isl);
    return outcome;
}
