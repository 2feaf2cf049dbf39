/* What a device is given to do with a group of formulas. The pointers are the device's.
 *
 * A stage's work is tiles, which count along rows. A pass is as many tiles as the device runs side by side. */
#pragma once

#include "core/expr/context.h"
#include "core/expr/tape.h"

#include <stdbool.h>

typedef enum {
    STAGE_TABLE, /* Runs the axis programs. */
    STAGE_PAINT,
    STAGE_SCORE,
} formula_stage;

typedef struct {
    uint32_t first_word;  /* In `words`. */
    uint32_t first_value; /* In `table`. */
} formula_place;

typedef struct {
    uint32_t columns, rows;
    uint32_t tiles_per_pass;
} tile_shape;

typedef struct {
    expr_precision precision;
    expr_context context;
    uint32_t width, height;
    formula_image target;

    const formula_place *formulas;
    const expr_word *words;
    uint32_t formula_count;
    uint32_t slots, cost; /* The most of any of them. */
    bool is_large;        /* They all are, or none is. */
    void *table;
    uint32_t table_stride; /* Whole tiles' worth, and no less than the width and the height. */

    formula_stage stage;
    uint32_t first_row, end_row;
    uint32_t tiles_across, tile_count; /* Of each formula, as is the next. */
    uint32_t passes;
    void *picture;  /* STAGE_PAINT: the rows, with their channels side by side. */
    double *errors; /* STAGE_SCORE: the sum of squares of each pass, over three channels. */
} formula_work;
