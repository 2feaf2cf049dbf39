/* One of a worker's seats: a thread that carries out the orders for one job after another. It takes the turns and makes
 * the reports, and leaves the rest to the job's kind of work. */
#pragma once

#include "daemon/children/loaded_scenes.h"
#include "daemon/children/turns.h"
#include "daemon/slurm/berth.h"

/* What a worker's seats share. */
typedef struct {
    const char *root;
    usec spool_wait; /* For a remote worker's files; 0 for a local one. */
    device *target;
    device_kind kind;
    device_info info;
    loaded_scenes scenes;
    turns turns;
    pthread_rwlock_t freeing; /* Held for reading by a seat that is done but still has its memory. */
    pthread_mutex_t denoising;
} workshop;

typedef struct {
    workshop *shop;
    unsigned index;
    begin_order order;
    const char *root;    /* The data folder, or what the berth has in its place. */
    berth *berth;        /* NULL for a local seat. Call berth_hand_over after each checkpoint. */
    film_tile rows;      /* Of the lease in hand, if it is a band. */
    void *state;         /* The work's own, which starts as zeros. */
    bool stored_picture; /* Set by the work, if no merge need follow. */
    bool is_cut;         /* It was stopped inside a lease, of which an unknown part is done. */
    double path_worth;   /* What a launch's path counts for on the job's line, which is 1 unless the work sets it. */

    /* The rest is seat.c's. */
    bool failed;
    uint64_t free_bytes;
    progress_report progress;
    usec reported;
} seat_job;

/* A kind of work, on the seat's thread. After a failure, only `clear` is called. */
typedef struct {
    size_t state_size;
    /* Takes the device's memory. After ERROR_NO_MEMORY it is called once more, with no idle scenes in the way. */
    bool (*begin)(seat_job *job, kiln_error *error);
    /* The seat has the turn. A lease that is cut still returns true. */
    bool (*lease)(seat_job *job, step_span steps, kiln_error *error);
    /* Called while the seat awaits its turn. Writes path_of_preview, and calls seat_report_preview, now or later. */
    void (*preview)(seat_job *job, uint32_t width);
    /* Stores what the next attempt or the results need. It is called again for as long as the disk is full. */
    bool (*deliver)(seat_job *job, bool is_only_seat, kiln_error *error);
    /* Waits for the work's own threads, which may then neither write nor report. May be NULL. */
    void (*settle)(seat_job *job);
    void (*clear)(seat_job *job);
} seat_work;

extern const seat_work SCENE_SEAT, BATCH_SEAT;

/* Returns once the turns are closed. */
void seat_serve(workshop *shop, unsigned index);

/* ---- For the kinds of work ---- */

/* Asks before allocating, so that a job that cannot fit does not take what another program is about to. */
bool seat_check_room(seat_job *job, uint64_t bytes, kiln_error *error);
/* Call it before each piece of work for the device. False if the seat is cut instead. */
bool seat_await_turn(seat_job *job);
/* A launch_observer, whose context is the seat_job. */
bool seat_observe_launch(void *context, const launch_report *launch);
/* The lease's work so far counts for this many paths of the job's line, though it may have taken fewer. */
void seat_reach(seat_job *job, uint64_t lease_paths);
/* Reports the failure, after which the work gets no more orders. */
void seat_fail(seat_job *job, const kiln_error *error);
/* Lets other seats launch until this one next awaits its turn. */
void seat_pass_turn(const seat_job *job);
stop_level seat_stop_level(const seat_job *job);

/* Any thread may call these. */
void seat_report(const seat_job *job, message content);
/* `error` is NULL if the preview was written. */
void seat_report_preview(const seat_job *job, const kiln_error *error);
void seat_exit_if_broken(const seat_job *job, const kiln_error *error);
