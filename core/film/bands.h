/* The work of a large frame, in bands of rows. Devices that share it then store little more than one film between them,
 * where by whole samples each would store all of it.
 *
 * Such a frame's films number their steps by row: sample s of row r is r * STEPS_PER_ROW + s. So a list of them grows
 * with its rows, and not with its samples. */
#pragma once

#include "core/base/limits.h"
#include "core/film/spans.h"

#define STEPS_PER_ROW (UINT64_C(2) * LIMIT_SAMPLES)

typedef struct {
    film_tile rows;
    step_span steps; /* Numbered as if those rows were a whole frame. */
} film_band;

/* Adds its steps, numbered by row, and leaves the list tidy. */
bool band_add_steps(span_list *list, film_band band, kiln_error *error);
/* Takes this many rows, fewer than it has, from the bottom of the band, with their steps. */
film_band band_split(film_band *band, uint32_t row_count);
