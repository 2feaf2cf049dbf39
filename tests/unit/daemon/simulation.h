/* The scheduler against simulated workers, on a simulated clock that moves by one launch at a time. */
#pragma once

#include "daemon/scheduler/scheduler.h"

enum {
    MOST_SIMULATED_DEVICES = 64,
    MOST_SIMULATED_FRAMES = 4096,
};

typedef struct {
    frame_plan plan;
    span_list traced; /* By leases that have ended. */
    user_plan *user;
    double device_seconds;
    double added, first_served, finished; /* The last two are 0 until then. */
    unsigned attempts;
} simulated_frame;

typedef struct {
    step_span leases[LEASES_PER_SEAT];
    film_tile rows[LEASES_PER_SEAT];
    uint64_t next_step;
    double step_done, lease_seconds; /* Seconds spent on the next step, and on the first lease. */
    double loaded_at;
    double unreported_seconds;
    uint64_t unreported_paths;
    uint64_t leased_until;
} simulated_seat;

typedef struct {
    schedule all;
    device_plan devices[MOST_SIMULATED_DEVICES];
    simulated_seat seats[MOST_SIMULATED_DEVICES][SEATS_PER_DEVICE];
    simulated_frame frames[MOST_SIMULATED_FRAMES];
    size_t frame_count, finished_count, lease_count;
    uint64_t rows_taken; /* In bands that are new to their seats. */
    double paths_per_second, load_seconds;
    double now, busy_seconds;
} simulation;

simulation *simulation_new(size_t device_count);
void simulation_free(simulation *sim);

/* Rows differ 80-fold in cost, and the mean row has `paths_per_second`. */
simulated_frame *simulation_add_line(simulation *sim, const char *user, job_priority priority, work_line line);
simulated_frame *simulation_add(simulation *sim, const char *user, job_priority priority, uint32_t width,
                                uint32_t height, uint32_t samples);
/* A 640 x 360 frame that takes about this long on one device. */
simulated_frame *simulation_add_timed(simulation *sim, const char *user, job_priority priority, double seconds);

void simulation_decide(simulation *sim);
void simulation_step(simulation *sim);
void simulation_run_for(simulation *sim, double seconds);
/* Checks that each frame has had each of its steps once. */
void simulation_run_to_end(simulation *sim);
double simulation_user_seconds(const simulation *sim, const char *user);
