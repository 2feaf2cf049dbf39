/* One tile of a formula_work, on any device. It takes the same definitions as machine.h. */
#pragma once

#include "core/expr/machine.h"
#include "core/expr/work.h"

static_assert(64 % EXPR_COLUMNS == 0, "a row is summed in six halvings");

typedef struct {
    uint32_t column, row;
} tile_corner;

KERNEL_FN bool tile_has(const formula_work *work, tile_corner corner, int i, int j) {
    return corner.column + i < work->width && corner.row + j >= work->first_row && corner.row + j < work->end_row;
}

KERNEL_FN void tile_paint(const formula_work *work, tile_corner corner, uint32_t channels, uint32_t channel,
                          const expr_tile *values) {
    FOR_EACH_ROW {
        size_t first = ((size_t)corner.row + j - work->first_row) * work->width + corner.column;
        FOR_EACH_COLUMN {
            if (tile_has(work, corner, i, j)) {
                ((expr_real *)work->picture)[(first + i) * channels + channel] = values->rows[j].at[i];
            }
        }
    }
}

/* What lies outside the picture misses by 0. */
KERNEL_FN void tile_compare(const formula_work *work, tile_corner corner, uint32_t channel, const expr_tile *values,
                            expr_tile *misses) {
    const expr_real *wanted = expr_plane(&work->target, channel) + (size_t)corner.row * work->width + corner.column;
    bool is_aligned = work->width * sizeof(expr_real) % alignof(expr_row) == 0;
    if (is_aligned && tile_has(work, corner, EXPR_COLUMNS - 1, EXPR_ROWS - 1)) {
        FOR_EACH_ROW {
            expr_row row;
            expr_copy_row(&row, (const expr_row *)(wanted + (size_t)j * work->width));
            FOR_EACH_COLUMN misses->rows[j].at[i] = values->rows[j].at[i] - row.at[i];
        }
    } else {
        FOR_EACH_PIXEL {
            misses->rows[j].at[i] =
                tile_has(work, corner, i, j) ? values->rows[j].at[i] - wanted[(size_t)j * work->width + i] : 0;
        }
    }
}

/* In the working precision, unless the sum is too large or too small for that. */
KERNEL_FN double tile_sum_squares(const expr_tile *misses) {
    expr_row sums = KERNEL_ZEROS;
    FOR_EACH_PIXEL sums.at[i] += misses->rows[j].at[i] * misses->rows[j].at[i];
    EXPR_UNROLL
    for (int level = 1; level <= 6; level++) {
        KERNEL_UNROLL
        for (int i = 0; i < EXPR_COLUMNS >> level; i++) {
            sums.at[i] += sums.at[i + (EXPR_COLUMNS >> level)];
        }
    }
    if (EXPR_IN_DOUBLE || !(sums.at[0] > 0x1p120f || sums.at[0] < 0x1p-100f)) {
        return sums.at[0];
    }
    double total = 0;
    FOR_EACH_PIXEL total += (double)misses->rows[j].at[i] * misses->rows[j].at[i];
    return total;
}

KERNEL_FN double tile_score(const formula_work *work, tile_corner corner, uint32_t channels, uint32_t channel,
                            const expr_tile *values) {
    uint32_t planes = channels == 1 && work->target.channels > 1 ? 3 : 1;
    double total = 0;
    for (uint32_t plane = 0; plane < planes; plane++) {
        expr_tile misses;
        tile_compare(work, corner, channel + plane, values, &misses);
        total += tile_sum_squares(&misses);
    }
    return channels * planes == 1 ? 3 * total : total;
}

/* Returns the tile's part of its pass's error. */
KERNEL_FN double tile_run(const formula_work *work, uint32_t formula, uint32_t tile, expr_row *near_slots,
                          expr_row *far_slots) {
    formula_place place = work->formulas[formula];
    const expr_word *next = work->words + place.first_word;
    expr_header header = expr_header_of(next);
    uint32_t first = place.first_value * work->table_stride;
    tile_corner corner = {tile % work->tiles_across * EXPR_COLUMNS,
                          (tile / work->tiles_across + work->first_row / EXPR_ROWS) * EXPR_ROWS};
    expr_machine machine = {
        &work->context,        near_slots,         far_slots,          (const expr_real *)work->table,
        first + corner.column, first + corner.row, work->table_stride, tile * EXPR_COLUMNS * EXPR_ROWS};
    uint32_t count = work->stage == STAGE_TABLE ? header.axis_values : header.channels;
    next += work->stage == STAGE_TABLE ? 1 : header.pixel_program;
    double error = 0;
    for (uint32_t k = 0; k < count; k++) {
        alignas(64) expr_tile values = KERNEL_ZEROS;
        next = expr_run(&machine, next, &values);
        if (work->stage == STAGE_TABLE) {
            *(expr_tile *)&((expr_real *)work->table)[first + k * work->table_stride + machine.first_index] = values;
        } else if (work->stage == STAGE_PAINT) {
            tile_paint(work, corner, count, k, &values);
        } else {
            error += tile_score(work, corner, count, k, &values);
        }
    }
    return error;
}
