#include "tests/unit/daemon/simulation.h"

#include "tests/unit/daemon/fixture.h"

#include <stdlib.h>

#define LAUNCH_SECONDS 0.005
#define REPORT_SECONDS 0.02

static kiln_error error;

static usec clock_of(const simulation *sim) {
    return (usec)(sim->now * USEC_PER_SECOND);
}

simulation *simulation_new(size_t device_count) {
    simulation *sim = calloc(1, sizeof *sim);
    assert_non_null(sim);
    sim->all = (schedule){.devices = sim->devices, .device_count = device_count};
    sim->paths_per_second = 1e9;
    sim->load_seconds = 0.05;
    for (size_t i = 0; i < device_count; i++) {
        sim->devices[i] =
            (device_plan){.usable = true, .kind = DEVICE_CUDA, .model = "A", .capacity_bytes = 100, .room_bytes = 100};
    }
    return sim;
}

void simulation_free(simulation *sim) {
    for (size_t i = 0; i < sim->frame_count; i++) {
        scheduler_forget(&sim->frames[i].plan);
        span_list_free(&sim->frames[i].traced);
    }
    scheduler_close(&sim->all);
    free(sim);
}

static void begin_attempt(simulated_frame *frame) {
    assert_true(span_list_tidy(&frame->traced));
    assert_true(scheduler_begin_attempt(&frame->plan, &frame->traced, frame->plan.model, &error));
    frame->attempts++;
}

simulated_frame *simulation_add_line(simulation *sim, const char *user, job_priority priority, work_line line) {
    assert_true(sim->frame_count < MOST_SIMULATED_FRAMES);
    simulated_frame *frame = &sim->frames[sim->frame_count++];
    *frame = (simulated_frame){.plan = {.owner = frame,
                                        .serial = (int64_t)sim->frame_count,
                                        .line = line,
                                        .devices = ALL_DEVICES,
                                        .scene = frame},
                               .user = scheduler_user(&sim->all, user),
                               .added = sim->now};
    scheduler_add(&frame->plan, &frame->user->flows[priority], clock_of(sim));
    begin_attempt(frame);
    return frame;
}

simulated_frame *simulation_add(simulation *sim, const char *user, job_priority priority, uint32_t width,
                                uint32_t height, uint32_t samples) {
    return simulation_add_line(sim, user, priority, (work_line){.width = width, .height = height, .samples = samples});
}

simulated_frame *simulation_add_timed(simulation *sim, const char *user, job_priority priority, double seconds) {
    return simulation_add(sim, user, priority, 640, 360, (uint32_t)ceil(seconds * sim->paths_per_second / 640 / 360));
}

static void carry_out(void *context, const decision *choice) {
    simulation *sim = context;
    const seat_plan *plan = &sim->devices[choice->device].seats[choice->seat];
    simulated_seat *seat = &sim->seats[choice->device][choice->seat];
    if (choice->kind == DECISION_SEAT) {
        *seat = (simulated_seat){.loaded_at = sim->now + sim->load_seconds};
        assert_true(scheduler_bytes_in_use(&sim->devices[choice->device], NULL) <=
                    sim->devices[choice->device].room_bytes);
    } else if (choice->kind == DECISION_LEASE) {
        assert_true(choice->steps.begin < choice->steps.end);
        /* A seat enters a batch's frame only at its start, unless an earlier attempt has left it. */
        work_line line = plan->frame->line;
        assert_true(!line.frames || choice->steps.begin % line_frame_steps(line) == 0 ||
                    choice->steps.begin == seat->leased_until || ((simulated_frame *)plan->frame->owner)->attempts > 1);
        seat->leased_until = choice->steps.end;
        seat->leases[plan->leases - 1] = choice->steps;
        film_tile last = seat->rows[plan->leases > 1 ? plan->leases - 2 : 0];
        sim->rows_taken += choice->rows.first_row - last.first_row < last.row_count ? 0 : choice->rows.row_count;
        seat->rows[plan->leases - 1] = line.is_banded ? choice->rows : (film_tile){0, line.height};
        seat->next_step = plan->leases == 1 ? choice->steps.begin : seat->next_step;
        sim->lease_count++;
    }
}

static void vacate(simulation *sim, seat_plan *plan) {
    simulated_frame *frame = plan->frame->owner;
    scheduler_vacate(plan, clock_of(sim));
    if (!frame->plan.seats) {
        begin_attempt(frame);
    }
    if (!frame->plan.seats && !frame->plan.untaken_steps) {
        scheduler_remove(&sim->all, &frame->plan);
        frame->finished = sim->now;
        sim->finished_count++;
    }
}

void simulation_decide(simulation *sim) {
    scheduler_decide(&sim->all, clock_of(sim), carry_out, sim);
}

/* Cheap sky at the top, and a band of glass that is 80 times dearer. */
static double row_cost(double height) {
    double ground = height > 0.6 && height < 0.7 ? 8 : 1;
    return (height < 0.4 ? 0.1 : ground) / 1.34;
}

/* Returns the time that it took, which is less than `seconds` only if the lease has ended. */
static double trace(const simulation *sim, const frame_plan *frame, simulated_seat *seat, double seconds) {
    film_tile rows = seat->rows[0];
    double step_seconds = frame->line.width / sim->paths_per_second, sample_seconds = step_seconds * rows.row_count;
    if (rows.row_count < frame->line.height) {
        sample_seconds = 0;
        for (uint32_t row = rows.first_row; row < rows.first_row + rows.row_count; row++) {
            sample_seconds += row_cost((row + 0.5) / frame->line.height) * step_seconds;
        }
    }
    double left = seconds + seat->step_done;
    uint64_t first = seat->next_step;
    uint64_t samples =
        (uint64_t)fmin(left / sample_seconds, floor((double)(seat->leases[0].end - first) / rows.row_count));
    seat->next_step += samples * rows.row_count;
    left -= (double)samples * sample_seconds;
    for (; seat->next_step < seat->leases[0].end; seat->next_step++) {
        double cost =
            row_cost(((double)(rows.first_row + seat->next_step % rows.row_count) + 0.5) / frame->line.height) *
            step_seconds;
        if (cost > left) {
            break;
        }
        left -= cost;
    }
    bool ended = seat->next_step == seat->leases[0].end;
    seat->step_done = ended ? 0 : left;
    seat->unreported_paths += (seat->next_step - first) * frame->line.width;
    return ended ? fmax(seconds - left, 1e-6) : seconds;
}

static double launch(simulation *sim, seat_plan *plan, simulated_seat *seat, double seconds) {
    simulated_frame *frame = plan->frame->owner;
    seconds = trace(sim, plan->frame, seat, seconds);
    seat->lease_seconds += seconds;
    seat->unreported_seconds += seconds;
    frame->device_seconds += seconds;
    frame->first_served = frame->first_served ? frame->first_served : sim->now + seconds;
    sim->busy_seconds += seconds;
    step_span lease = seat->leases[0];
    if (seat->next_step == lease.end || seat->unreported_seconds >= REPORT_SECONDS) {
        scheduler_charge(&sim->all, plan->frame, seat->unreported_paths, seat->unreported_seconds, clock_of(sim));
        seat->unreported_paths = 0;
        seat->unreported_seconds = 0;
    }
    if (seat->next_step == lease.end) {
        assert_true(frame->plan.line.is_banded
                        ? band_add_steps(&frame->traced, (film_band){seat->rows[0], lease}, &error)
                        : span_list_add(&frame->traced, lease, &error));
        scheduler_lease_done(plan, (lease.end - lease.begin) * plan->frame->line.width, seat->lease_seconds);
        seat->leases[0] = seat->leases[1];
        seat->rows[0] = plan->leases ? seat->rows[1] : seat->rows[0];
        seat->next_step = seat->leases[0].begin;
        seat->lease_seconds = 0;
    }
    return seconds;
}

/* The best seat that has something to trace, or SEATS_PER_DEVICE. */
static unsigned whose_turn(const simulation *sim, size_t index) {
    const device_plan *plan = &sim->devices[index];
    unsigned best = SEATS_PER_DEVICE;
    for (unsigned i = 0; i < SEATS_PER_DEVICE; i++) {
        if (plan->seats[i].leases && sim->seats[index][i].loaded_at <= sim->now &&
            (best == SEATS_PER_DEVICE || plan->ranks.of_seat[i] < plan->ranks.of_seat[best])) {
            best = i;
        }
    }
    return best;
}

void simulation_step(simulation *sim) {
    simulation_decide(sim);
    for (size_t index = 0; index < sim->all.device_count; index++) {
        double left = LAUNCH_SECONDS;
        for (unsigned seat = 0; left > 1e-9 && (seat = whose_turn(sim, index)) < SEATS_PER_DEVICE;) {
            left -= launch(sim, &sim->devices[index].seats[seat], &sim->seats[index][seat], left);
        }
    }
    sim->now += LAUNCH_SECONDS;
    for (device_plan *plan = sim->devices; plan < sim->devices + sim->all.device_count; plan++) {
        for (seat_plan *seat = plan->seats; seat < plan->seats + SEATS_PER_DEVICE; seat++) {
            if (seat->closed && !seat->leases) {
                vacate(sim, seat);
            }
        }
    }
}

void simulation_run_for(simulation *sim, double seconds) {
    for (double end = sim->now + seconds; sim->now < end;) {
        simulation_step(sim);
    }
}

void simulation_run_to_end(simulation *sim) {
    while (sim->finished_count < sim->frame_count) {
        assert_true(sim->now < 3600);
        simulation_step(sim);
    }
    for (const simulated_frame *frame = sim->frames; frame < sim->frames + sim->frame_count; frame++) {
        work_line line = frame->plan.line;
        assert_int_equal(frame->traced.count, line.is_banded ? line.height : 1);
        for (size_t i = 0; i < frame->traced.count; i++) {
            assert_int_equal(frame->traced.items[i].begin, i * STEPS_PER_ROW);
            assert_int_equal(frame->traced.items[i].end, i * STEPS_PER_ROW + line_steps(line) / frame->traced.count);
        }
    }
}

double simulation_user_seconds(const simulation *sim, const char *user) {
    double seconds = 0;
    for (const simulated_frame *frame = sim->frames; frame < sim->frames + sim->frame_count; frame++) {
        seconds += strcmp(frame->user->name, user) == 0 ? frame->device_seconds : 0;
    }
    return seconds;
}
