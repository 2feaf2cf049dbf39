#include "daemon/scheduler/parts.h"

#include <stdlib.h>

/* The first rows may be empty sky, so a lease is at most this many times all that has been measured. */
#define MOST_LEASE_GROWTH 8.0
/* The weight that earlier leases keep at each measurement: enough to span the cheap and dear rows of a frame. */
#define MEASUREMENT_MEMORY 0.9
/* As a shared frame nears its end, leases shrink to this part of their size, so that its seats finish together. */
#define SMALLEST_LEASE_PART 0.0625
/* Seats that share a round must store their films after it, and begin anew. So it is shared only if it has this many
 * leases for each. */
#define LEASES_TO_SHARE_A_ROUND 2.0

static uint64_t end_of_round(work_line line, uint64_t step) {
    uint32_t samples = round_end((uint32_t)(step / line.height));
    return (uint64_t)line.height * (samples < line.samples ? samples : line.samples);
}

void scheduler_forget(frame_plan *frame) {
    span_list_free(&frame->untaken);
    free(frame->bands);
    frame->bands = NULL;
    frame->band_count = frame->band_capacity = frame->next_span = 0;
}

bool scheduler_begin_attempt(frame_plan *frame, const span_list *traced, const char *model, kiln_error *error) {
    scheduler_forget(frame);
    frame->untaken_steps = 0;
    if (!(frame->line.is_banded ? bands_begin(frame, traced, error)
                                : span_list_add_gaps(&frame->untaken, traced, line_steps(frame->line), error))) {
        return false;
    }
    frame->untaken_steps += span_list_steps(&frame->untaken);
    frame->traced_paths = span_list_steps(traced) * frame->line.width;
    frame->first_round_end = frame->line.has_rounds ? end_of_round(frame->line, span_list_first_gap(traced)) : 0;
    frame->model = model;
    frame->seats_taken = 0;
    /* Measuring again keeps a second seat away until the first has taken over the films of earlier attempts. */
    frame->measured_paths = frame->measured_seconds = 0;
    frame->halted = false;
    frame->ready = true;
    return true;
}

bool leases_wanted(const frame_plan *frame) {
    return frame->ready && !frame->halted && frame->untaken_steps > 0;
}

static double untaken_paths(const frame_plan *frame) {
    return (double)frame->untaken_steps * frame->line.width;
}

/* What one seat traces in LEASE_SECONDS, or 0 if that is not known yet. */
static double measured_lease_paths(const frame_plan *frame) {
    return frame->measured_seconds > 0 ? frame->measured_paths / frame->measured_seconds * LEASE_SECONDS : 0;
}

static double paths_to_share(const frame_plan *frame) {
    uint64_t later_steps = frame->line.has_rounds ? line_steps(frame->line) - frame->first_round_end : 0;
    return frame->line.is_solo ? 0 : untaken_paths(frame) - (double)later_steps * frame->line.width;
}

/* The first seat also takes all of the first sample, so that its film alone is a whole preview. */
bool leases_enough_for_another_seat(const frame_plan *frame) {
    double lease = measured_lease_paths(frame) * (frame->line.has_rounds ? LEASES_TO_SHARE_A_ROUND : 1);
    return leases_wanted(frame) && lease > 0 && paths_to_share(frame) >= lease * (frame->seats + 1) &&
           (frame->line.is_banded ? bands_can_spread(frame)
                                  : frame->untaken.items[frame->next_span].begin >= frame->line.height);
}

double scheduler_seats_worth(const frame_plan *frame, double seconds) {
    double lease = measured_lease_paths(frame);
    if (!lease || frame->line.is_solo || frame->isolation != ISOLATION_NONE) {
        return 1;
    }
    double worth = untaken_paths(frame) / lease * LEASE_SECONDS / fmax(seconds, LEASE_SECONDS);
    double frames_left = (double)frame->untaken_steps / (double)line_frame_steps(frame->line);
    return frame->line.frames ? fmin(worth, frame->seats + ceil(frames_left)) : worth;
}

static double lease_paths(const frame_plan *frame, device_kind kind) {
    double paths = fmin(measured_lease_paths(frame), MOST_LEASE_GROWTH * frame->measured_paths);
    if (paths == 0) {
        return (kind == DEVICE_CUDA ? FIRST_GPU_LEASE_PATHS : FIRST_CPU_LEASE_PATHS) *
               fmax(frame->line.first_lease_scale, 1);
    }
    if (frame->seats > 1) {
        double share = paths_to_share(frame) / (2.0 * LEASES_PER_SEAT * frame->seats);
        return fmin(paths, fmax(share, paths * SMALLEST_LEASE_PART));
    }
    return paths;
}

uint64_t lease_end(step_span span, double wanted_steps, uint32_t height) {
    if (wanted_steps * 1.25 >= (double)(span.end - span.begin)) {
        return span.end; /* Rather than leave a scrap. */
    }
    uint64_t end = span.begin + (uint64_t)wanted_steps;
    return end - (wanted_steps >= height ? end % height : 0);
}

/* The end of as many of a batch's frames as are wanted, and at least of the first. */
static uint64_t claim_end(step_span span, double wanted_steps, uint64_t frame_steps) {
    uint64_t end = span.begin + (uint64_t)fmin(wanted_steps, (double)(span.end - span.begin));
    uint64_t first_end = (span.begin / frame_steps + 1) * frame_steps;
    end = end < first_end ? first_end : end - end % frame_steps;
    return end < span.end ? end : span.end;
}

static step_span take_untaken(frame_plan *frame, uint64_t end) {
    step_span *span = &frame->untaken.items[frame->next_span];
    step_span taken = {span->begin, end};
    span->begin = end;
    frame->next_span += span->begin == span->end;
    frame->untaken_steps -= taken.end - taken.begin;
    return taken;
}

/* The step at which the attempt ends, so that the next can share the round after it; or else the end of the line. */
static uint64_t end_of_attempt(const schedule *all, const frame_plan *frame, uint64_t step) {
    if (frame->seats_taken > 1) {
        return frame->first_round_end;
    }
    uint64_t end = end_of_round(frame->line, step);
    double next_paths = (double)(end_of_round(frame->line, end) - end) * frame->line.width;
    double lease = measured_lease_paths(frame) * LEASES_TO_SHARE_A_ROUND;
    return lease > 0 && next_paths >= 3 * lease && !frame->line.is_solo && seats_could_spread(all, frame)
               ? end
               : line_steps(frame->line);
}

static step_span take_from_rounds(const schedule *all, frame_plan *frame, double wanted_steps) {
    step_span next = frame->untaken.items[frame->next_span];
    uint64_t end = end_of_attempt(all, frame, next.begin);
    next.end = next.end < end ? next.end : end;
    step_span lease = take_untaken(frame, lease_end(next, wanted_steps, frame->line.height));
    frame->halted = frame->untaken_steps && frame->untaken.items[frame->next_span].begin >= end;
    return lease;
}

static bool has_claim(const seat_plan *seat) {
    return seat->claim.begin < seat->claim.end;
}

static step_span next_lease(const schedule *all, seat_plan *seat, double wanted) {
    frame_plan *frame = seat->frame;
    work_line line = frame->line;
    if (line.has_rounds) {
        return take_from_rounds(all, frame, wanted);
    }
    if (!has_claim(seat)) {
        step_span next = frame->untaken.items[frame->next_span];
        if (!line.frames) {
            return take_untaken(frame, lease_end(next, wanted, line.height));
        }
        seat->claim = take_untaken(frame, claim_end(next, wanted, line_frame_steps(line)));
    }
    step_span lease = {seat->claim.begin, lease_end(seat->claim, wanted, line.height)};
    seat->claim.begin = lease.end;
    return lease;
}

static film_band grant_lease(const schedule *all, seat_plan *seat, device_kind kind) {
    double wanted = fmax(lease_paths(seat->frame, kind) / seat->frame->line.width, 1);
    seat->leases++;
    return seat->frame->line.is_banded ? bands_lease(seat, wanted)
                                       : (film_band){.steps = next_lease(all, seat, wanted)};
}

static bool gets_no_more(const seat_plan *seat) {
    const frame_plan *frame = seat->frame;
    if (seat->leaving || has_claim(seat)) {
        return seat->leaving || frame->halted;
    }
    return !leases_wanted(frame) ||
           (frame->line.is_banded && seat->leases < LEASES_PER_SEAT && !bands_have_work_for(seat));
}

/* Closes a seat that is to get no more, or else serves one that has just `leases_held` leases. */
bool leases_decide(schedule *all, unsigned leases_held, decision *out) {
    for (size_t index = 0; index < all->device_count; index++) {
        for (unsigned i = 0; i < SEATS_PER_DEVICE; i++) {
            seat_plan *seat = &all->devices[index].seats[i];
            if (!seat->frame || seat->closed) {
                continue;
            }
            if (gets_no_more(seat)) {
                seat->closed = true;
                /* It may stop in any of its frames, and only a new attempt finds what it leaves. */
                seat->frame->halted |= seat->leaving && seat->frame->line.frames;
                *out = (decision){.kind = DECISION_CLOSE, .device = index, .seat = i};
                return true;
            }
            if (!seat->is_loading && seat->leases == leases_held && leases_held < LEASES_PER_SEAT) {
                film_band lease = grant_lease(all, seat, all->devices[index].kind);
                *out = (decision){DECISION_LEASE, index, i, lease.steps, lease.rows};
                return true;
            }
        }
    }
    return false;
}

void scheduler_lease_done(seat_plan *seat, uint64_t paths, double seconds) {
    frame_plan *frame = seat->frame;
    seat->leases--;
    if (frame->line.is_banded) {
        bands_lease_done(seat, paths, seconds);
    }
    frame->measured_paths = frame->measured_paths * MEASUREMENT_MEMORY + (double)paths;
    frame->measured_seconds = frame->measured_seconds * MEASUREMENT_MEMORY + seconds;
}
