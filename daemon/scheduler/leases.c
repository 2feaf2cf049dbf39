#include "daemon/scheduler/parts.h"

/* The first rows may be empty sky, so a lease is at most this many times all that has been measured. */
#define MOST_LEASE_GROWTH 8.0
/* The weight that earlier leases keep at each measurement: enough to span the cheap and dear rows of a frame. */
#define MEASUREMENT_MEMORY 0.9
/* As a shared frame nears its end, leases shrink to this part of their size, so that its seats finish together. */
#define SMALLEST_LEASE_PART 0.0625

bool scheduler_begin_attempt(frame_plan *frame, const span_list *traced, const char *model, kiln_error *error) {
    span_list_free(&frame->untaken);
    if (!span_list_add_gaps(&frame->untaken, traced, line_steps(frame->line), error)) {
        return false;
    }
    frame->next_span = 0;
    frame->untaken_steps = span_list_steps(&frame->untaken);
    frame->traced_paths = span_list_steps(traced) * frame->line.width;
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

/* The first seat also takes all of the first sample, so that its film alone is a whole preview. */
bool leases_enough_for_another_seat(const frame_plan *frame) {
    double lease = measured_lease_paths(frame);
    return leases_wanted(frame) && lease > 0 && untaken_paths(frame) >= lease * (frame->seats + 1) &&
           frame->untaken.items[frame->next_span].begin >= frame->line.height;
}

static double lease_paths(const frame_plan *frame, device_kind kind) {
    double paths = fmin(measured_lease_paths(frame), MOST_LEASE_GROWTH * frame->measured_paths);
    if (paths == 0) {
        return (kind == DEVICE_CUDA ? FIRST_GPU_LEASE_PATHS : FIRST_CPU_LEASE_PATHS) *
               fmax(frame->line.first_lease_scale, 1);
    }
    if (frame->seats > 1) {
        double share = untaken_paths(frame) / (2.0 * LEASES_PER_SEAT * frame->seats);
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

static bool has_claim(const seat_plan *seat) {
    return seat->claim.begin < seat->claim.end;
}

static step_span next_lease(seat_plan *seat, device_kind kind) {
    frame_plan *frame = seat->frame;
    work_line line = frame->line;
    double wanted = fmax(lease_paths(frame, kind) / line.width, 1);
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

/* Closes a seat that is to get no more, or else serves one that has just `leases_held` leases. */
bool leases_decide(schedule *all, unsigned leases_held, decision *out) {
    for (size_t index = 0; index < all->device_count; index++) {
        for (unsigned i = 0; i < SEATS_PER_DEVICE; i++) {
            seat_plan *seat = &all->devices[index].seats[i];
            if (!seat->frame || seat->closed) {
                continue;
            }
            if (seat->leaving || (has_claim(seat) ? seat->frame->halted : !leases_wanted(seat->frame))) {
                seat->closed = true;
                /* It may stop in any of its frames, and only a new attempt finds what it leaves. */
                seat->frame->halted |= seat->leaving && seat->frame->line.frames;
                *out = (decision){.kind = DECISION_CLOSE, .device = index, .seat = i};
                return true;
            }
            if (seat->leases == leases_held && leases_held < LEASES_PER_SEAT) {
                seat->leases++;
                *out = (decision){DECISION_LEASE, index, i, next_lease(seat, all->devices[index].kind)};
                return true;
            }
        }
    }
    return false;
}

void scheduler_lease_done(seat_plan *seat, uint64_t paths, double seconds) {
    frame_plan *frame = seat->frame;
    seat->leases--;
    frame->measured_paths = frame->measured_paths * MEASUREMENT_MEMORY + (double)paths;
    frame->measured_seconds = frame->measured_seconds * MEASUREMENT_MEMORY + seconds;
}
