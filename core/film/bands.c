#include "core/film/bands.h"

#include "core/base/integers.h"

/* How many of the steps below this one are in the first `rows` of the band's rows. */
static uint64_t steps_above(const film_band *band, uint64_t step, uint32_t rows) {
    return step / band->rows.row_count * rows + lesser(step % band->rows.row_count, rows);
}

static uint64_t samples_of_row(const film_band *band, uint64_t step, uint32_t row) {
    return steps_above(band, step, row + 1) - steps_above(band, step, row);
}

bool band_add_steps(span_list *list, film_band band, kiln_error *error) {
    for (uint32_t row = 0; row < band.rows.row_count; row++) {
        uint64_t first = (band.rows.first_row + row) * STEPS_PER_ROW;
        step_span own = {first + samples_of_row(&band, band.steps.begin, row),
                         first + samples_of_row(&band, band.steps.end, row)};
        if (own.begin < own.end && !span_list_add(list, own, error)) {
            return false;
        }
    }
    return span_list_tidy(list) || error_set(error, ERROR_SYSTEM, "a part of the frame was traced twice");
}

film_band band_split(film_band *band, uint32_t row_count) {
    uint32_t kept = band->rows.row_count - row_count;
    step_span upper = {steps_above(band, band->steps.begin, kept), steps_above(band, band->steps.end, kept)};
    film_band lower = {{band->rows.first_row + kept, row_count},
                       {band->steps.begin - upper.begin, band->steps.end - upper.end}};
    *band = (film_band){{band->rows.first_row, kept}, upper};
    return lower;
}
