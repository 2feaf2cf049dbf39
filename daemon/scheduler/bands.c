/* The leases of a banded frame. It starts as one band. A seat keeps to its band until that is done, and then takes rows
 * from the one that would last longest. So each seat touches few rows, and all of the frame advances together. */
#include "core/base/integers.h"
#include "daemon/scheduler/parts.h"

#include <stdlib.h>

enum {
    MOST_TAKEN_PIXELS = 1 << 19, /* At a time. Seats come one by one, and halving would give the early ones too much. */
    BANDS_TO_JOIN = 8,           /* How far back to look for one that the next row's gap continues. */
    MANY_SEATS = 16,
};
#define LEAST_SECONDS_TO_SPLIT 0.1 /* Less does not repay storing more rows. */
#define MOST_SPEED_RATIO 8.0

static bool make_room(frame_plan *frame) {
    size_t capacity = frame->band_count < frame->band_capacity ? frame->band_capacity : 2 * frame->band_count + 1;
    band_plan *grown = reallocarray(frame->bands, capacity, sizeof *grown);
    if (grown) {
        frame->bands = grown;
        frame->band_capacity = capacity;
    }
    return grown != NULL;
}

static bool add_gap(frame_plan *frame, uint32_t row, step_span samples) {
    frame->untaken_steps += samples.end - samples.begin;
    for (size_t back = 1; back <= lesser(frame->band_count, BANDS_TO_JOIN); back++) {
        film_band *band = &frame->bands[frame->band_count - back].left;
        uint32_t rows = band->rows.row_count;
        if (band->rows.first_row + rows == row && band->steps.begin == samples.begin * rows &&
            band->steps.end == samples.end * rows) {
            *band =
                (film_band){{band->rows.first_row, rows + 1}, {samples.begin * (rows + 1), samples.end * (rows + 1)}};
            return true;
        }
    }
    if (!make_room(frame)) {
        return false;
    }
    frame->bands[frame->band_count++] = (band_plan){.left = {{row, 1}, samples}};
    return true;
}

bool bands_begin(frame_plan *frame, const span_list *traced, kiln_error *error) {
    size_t next = 0;
    bool ok = true;
    for (uint32_t row = 0; ok && row < frame->line.height; row++) {
        uint64_t first = row * STEPS_PER_ROW, sample = 0;
        for (; ok && next < traced->count && traced->items[next].begin < first + STEPS_PER_ROW; next++) {
            uint64_t begin = lesser(traced->items[next].begin - first, frame->line.samples);
            ok = sample >= begin || add_gap(frame, row, (step_span){sample, begin});
            sample = traced->items[next].end - first;
        }
        ok = ok && (sample >= frame->line.samples || add_gap(frame, row, (step_span){sample, frame->line.samples}));
    }
    return ok || error_no_memory(error);
}

static uint64_t steps_left(const band_plan *band) {
    return band->left.steps.end - band->left.steps.begin;
}

static uint64_t next_sample(const band_plan *band) {
    return band->left.steps.begin / band->left.rows.row_count;
}

static double frame_speed(const frame_plan *frame) {
    return frame->measured_seconds > 0 ? frame->measured_paths / frame->measured_seconds : 0;
}

static double speed_of(const frame_plan *frame, const band_plan *band) {
    return band->paths_per_second > 0 ? band->paths_per_second : frame_speed(frame);
}

static bool is_held(const frame_plan *frame, const band_plan *band) {
    const seat_plan *seat = band->holder;
    return seat && seat->frame == frame && !seat->closed && seat->band == (size_t)(band - frame->bands) + 1;
}

/* One that nobody holds, or else the one that would last longest if it is worth splitting, or else NULL. */
static band_plan *band_to_take_from(const frame_plan *frame) {
    band_plan *best = NULL;
    double longest = LEAST_SECONDS_TO_SPLIT;
    for (band_plan *band = frame->bands; band < frame->bands + frame->band_count; band++) {
        double seconds = (double)steps_left(band) * frame->line.width / fmax(speed_of(frame, band), 1);
        if (steps_left(band) && !is_held(frame, band)) {
            return band;
        }
        best = seconds > longest ? band : best;
        longest = fmax(seconds, longest);
    }
    return best;
}

static band_plan *least_advanced(const frame_plan *frame) {
    band_plan *best = NULL;
    for (band_plan *band = frame->bands; band < frame->bands + frame->band_count; band++) {
        best = steps_left(band) && (!best || next_sample(band) < next_sample(best)) ? band : best;
    }
    return best;
}

static bool has_own(const seat_plan *seat) {
    return seat->band && steps_left(&seat->frame->bands[seat->band - 1]);
}

/* The first seat has every row in its film, which is as much to store at each checkpoint as all the others have. Among
 * many it leaves, at the price of slower previews, and comes back as one of them. */
bool bands_have_work_for(const seat_plan *seat) {
    if (seat->number == 0 && seat->frame->seats >= MANY_SEATS) {
        return false;
    }
    return has_own(seat) || band_to_take_from(seat->frame);
}

bool bands_can_spread(const frame_plan *frame) {
    return next_sample(least_advanced(frame)) > 0 && band_to_take_from(frame);
}

/* A single row is shared as it is. */
static size_t take_rows(frame_plan *frame) {
    band_plan *from = band_to_take_from(frame);
    size_t index = (size_t)(from - frame->bands);
    uint32_t all = from->left.rows.row_count;
    uint32_t rows = (uint32_t)lesser(is_held(frame, from) ? all / 2 : all, MOST_TAKEN_PIXELS / frame->line.width);
    band_plan upper = *from;
    film_band lower = rows && rows < all ? band_split(&upper.left, rows) : (film_band){0};
    if (lower.steps.begin == lower.steps.end || !make_room(frame)) {
        return index;
    }
    frame->bands[index] = upper;
    frame->bands[frame->band_count] = (band_plan){.left = lower, .paths_per_second = upper.paths_per_second};
    return frame->band_count++;
}

film_band bands_lease(seat_plan *seat, double wanted_steps) {
    frame_plan *frame = seat->frame;
    if (frame->seats == 1) {
        seat->band = (size_t)(least_advanced(frame) - frame->bands) + 1;
    } else if (!has_own(seat)) {
        seat->band = take_rows(frame) + 1;
    }
    band_plan *band = &frame->bands[seat->band - 1];
    band->holder = is_held(frame, band) ? band->holder : seat;
    if (frame->band_count > 1 && frame_speed(frame) > 0) {
        wanted_steps = fmax(wanted_steps * fmin(speed_of(frame, band) / frame_speed(frame), MOST_SPEED_RATIO), 1);
    }
    film_band lease = band->left;
    lease.steps.end = lease_end(lease.steps, wanted_steps, lease.rows.row_count);
    band->left.steps.begin = lease.steps.end;
    frame->untaken_steps -= lease.steps.end - lease.steps.begin;
    seat->leased_bands[seat->leases - 1] = seat->band;
    return lease;
}

void bands_lease_done(seat_plan *seat, uint64_t paths, double seconds) {
    if (seconds > 0) {
        seat->frame->bands[seat->leased_bands[0] - 1].paths_per_second = (double)paths / seconds;
    }
    memmove(seat->leased_bands, seat->leased_bands + 1, (LEASES_PER_SEAT - 1) * sizeof *seat->leased_bands);
}
