/* Decides which job runs on which device, what each traces next, and whose launches go first.
 *
 * It is pure: it has no threads, clock or I/O, and no state but the structs that it is given. The caller asks for
 * decisions until there are none, carries them out, and reports what has happened.
 *
 *   queue.c    Each user has a flow of frames for each priority, in the order of their arrival.
 *   seats.c    A frame takes a seat on a device, where it holds memory, and more seats if it is long.
 *   room.c     Where their frames do not fit on a device together, users take turns.
 *   leases.c   A seat is granted leases: steps of its frame, worth about LEASE_SECONDS. Any seat can take the next.
 *   bands.c    Those of a large frame keep each seat to some of its rows.
 *   shares.c   A device's seats are ranked, and its worker launches for the first that has something to trace. */
#pragma once

#include "core/device/device.h"
#include "core/film/bands.h"
#include "daemon/clock.h"
#include "daemon/device_mask.h"
#include "daemon/priority.h"

#include <sys/queue.h>

enum {
    SEATS_PER_DEVICE = 16,
    SEATS_PER_FLOW = 4,  /* On one device. */
    LEASES_PER_SEAT = 2, /* One runs while the next waits in the worker, so the device never waits for the daemon. */
    FLOW_WINDOW = 32,    /* Of a flow's waiting frames, this many are looked at for each device. */
};
#define LEASE_SECONDS 0.25
/* The size of a lease before the frame's speed is known. */
#define FIRST_GPU_LEASE_PATHS 16777216.0
#define FIRST_CPU_LEASE_PATHS 65536.0

/* A fault ends every job on the device, and does not say which one caused it. These keep the suspects apart. */
typedef enum {
    ISOLATION_NONE,
    ISOLATION_SUSPECT, /* Shares a device with no other suspect. */
    ISOLATION_ALONE,
} isolation_level;

/* What keeps a frame from a seat. Of those on several devices, the lowest counts. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_TURN,           /* Its flow has its seats there. */
    OBSTACLE_ROOM,           /* Other jobs have the memory or the seats. */
    OBSTACLE_FOREIGN_MEMORY, /* Another program has the memory. */
    OBSTACLE_NO_DEVICE,
} seat_obstacle;

/* Paths for each second of the clock, lately. */
typedef struct {
    double paths, seconds;
    usec updated;
} pace_meter;

/* A job's work. A step is `width` paths, and the `height` steps of a sample are best kept together. */
typedef struct {
    uint32_t width, height, samples;
    uint32_t frames;          /* Unless 0, it has this many such frames, and no two seats share one. */
    double first_lease_scale; /* Unless 0, how many times quicker than a path it takes its paths to be. */
    bool is_solo;             /* It never has a second seat. */
    bool has_rounds; /* No step of a round, as round_end has them, may be traced without all the films of the last. */
    bool is_banded;  /* Its leases are bands, and its stored steps are numbered by row. Not with frames or rounds. */
} work_line;

static inline uint64_t line_frame_steps(work_line line) {
    return (uint64_t)line.height * line.samples;
}

static inline uint64_t line_steps(work_line line) {
    return line_frame_steps(line) * (line.frames ? line.frames : 1);
}

static inline uint64_t line_paths(work_line line) {
    return line_steps(line) * line.width;
}

typedef struct flow_plan flow_plan;
typedef struct user_plan user_plan;
typedef struct seat_plan seat_plan;

typedef struct {
    film_band left; /* What has no lease yet. */
    double paths_per_second;
    const seat_plan *holder; /* It may have moved on. */
} band_plan;

typedef struct frame_plan {
    /* The caller's: */
    void *owner;
    int64_t serial; /* Higher for a later one. */
    work_line line;
    device_mask devices; /* That it may use. */
    device_mask shunned; /* Those that it takes only if no other has room. */
    const void *scene;   /* Frames with the same one share its memory. */
    uint64_t scene_bytes[DEVICE_KIND_COUNT], render_bytes[DEVICE_KIND_COUNT];
    isolation_level isolation;
    bool ready;  /* All of the above is set, and scheduler_begin_attempt has been called. */
    bool halted; /* Gets no more seats or leases. */

    /* The scheduler's, which start as 0: */
    flow_plan *flow; /* NULL unless it has been added. */
    TAILQ_ENTRY(frame_plan) in_flow;
    uint64_t place; /* These two count from any start along the flow's waiting frames. */
    double paths_before;
    usec waiting_since, served_at;
    seat_obstacle obstacle;
    bool was_seated;
    const char *model; /* Of its devices, or NULL for any. Another model would give other bits. */
    span_list untaken; /* The steps for which there is no lease or claim yet, from `next_span` on. */
    size_t next_span;
    band_plan *bands; /* In place of those two, if it is banded. */
    size_t band_count, band_capacity;
    uint64_t untaken_steps, traced_paths;
    uint64_t first_round_end; /* If it has rounds: the step that an attempt with several seats ends at. */
    unsigned seats;           /* Held now. */
    unsigned seats_taken;     /* In this attempt. Each ends with a film of its own. */
    double measured_paths, measured_seconds;
    pace_meter pace;
} frame_plan;

typedef TAILQ_HEAD(frame_list, frame_plan) frame_list;

struct flow_plan {
    user_plan *user;
    job_priority priority;
    frame_list waiting, seated;
    unsigned seats;
    bool misnumbered;    /* The waiting frames' places are out of date. */
    double owed_seconds; /* By the user's more urgent flows. */
};

struct user_plan {
    LIST_ENTRY(user_plan) in_schedule;
    flow_plan flows[PRIORITY_COUNT];
    unsigned seats;
    double used_seconds; /* Of devices, from a start that all users share. */
    double room_seconds; /* For which it has kept others waiting for room, less those for which it has waited. */
    bool awaits_room;
    pace_meter pace;
    char name[];
};

struct seat_plan {
    frame_plan *frame; /* NULL if the seat is free. */
    usec taken_at;
    unsigned leases; /* Granted and not finished. */
    unsigned number; /* Among the attempt's seats. */
    step_span claim; /* What has no lease yet of a batch's frame that it has begun. */
    bool is_loading; /* On a remote device, where it gets no lease until the caller clears this. */
    bool leaving;    /* Must make way, so it finishes its leases first. */
    bool closed;     /* Gets no more leases. */
    size_t band, leased_bands[LEASES_PER_SEAT]; /* Its own, and those of its leases. They count from 1. */
};

/* A device's seats by rank, the first at 0. */
typedef struct {
    uint8_t of_seat[SEATS_PER_DEVICE];
} seat_ranks;

typedef struct {
    /* The caller's: */
    bool usable;      /* If it is not, its seats leave. */
    bool asleep;      /* Usable after a short wait. */
    bool is_remote;   /* A seat there may take long to begin. */
    bool is_clearing; /* It takes no new seats for now. */
    device_kind kind;
    const char *model;
    uint64_t capacity_bytes; /* For scenes and renders. */
    uint64_t room_bytes;     /* What another program leaves of that. */

    seat_plan seats[SEATS_PER_DEVICE];
    seat_ranks ranks;
    frame_plan *reserved_for; /* Room is being made for it. */
} device_plan;

/* The caller sets the devices. */
typedef struct {
    device_plan *devices;
    size_t device_count;
    LIST_HEAD(, user_plan) users;
    double used_seconds; /* The most of any user. */
    unsigned users_awaiting_room;
    usec room_counted_at;
} schedule;

/* ---- The queue ---- */

/* NULL only if memory is short. */
user_plan *scheduler_user(schedule *all, const char *name);
/* Frees the users. */
void scheduler_close(schedule *all);

void scheduler_add(frame_plan *frame, flow_plan *flow, usec now);
/* Moves an added frame, with any seats, to another flow of its user. */
void scheduler_move(frame_plan *frame, flow_plan *flow);
/* It must have no seats. Does nothing if it has not been added. */
void scheduler_remove(schedule *all, frame_plan *frame);
/* Frees what an attempt has allocated. */
void scheduler_forget(frame_plan *frame);
/* For a frame with no seats. Makes it ready to trace what the tidy list `traced` lacks, on devices of this model. */
bool scheduler_begin_attempt(frame_plan *frame, const span_list *traced, const char *model, kiln_error *error);

/* A walk over the head of a flow, so that a long queue costs little time. */
typedef struct {
    frame_plan *next;
    device_mask devices;          /* Those for which it still looks. */
    uint8_t looked[MOST_DEVICES]; /* For each bit of that. */
} flow_window;

flow_window scheduler_window(const schedule *all, const flow_plan *flow);
/* NULL at the end. The frame may leave the flow before the next call. */
frame_plan *scheduler_window_next(flow_window *window);

typedef struct {
    uint64_t position; /* From 1, among its user's frames that wait; 0 if it has a seat. */
    double seconds;    /* Until its end; 0 if that is not known. */
} frame_forecast;

frame_forecast scheduler_forecast(frame_plan *frame);

/* How many seats a seated frame could keep busy for this long each. */
double scheduler_seats_worth(const frame_plan *frame, double seconds);

/* ---- Decisions ---- */

typedef enum {
    DECISION_SEAT,  /* The frame begins on this seat. */
    DECISION_RANKS, /* The device has new `ranks`. */
    DECISION_LEASE, /* The seat traces `steps` after the leases that it has. */
    DECISION_CLOSE, /* The seat delivers its film after the leases that it has. */
} decision_kind;

typedef struct {
    decision_kind kind;
    size_t device;
    unsigned seat;
    step_span steps;
    film_tile rows; /* If the frame is banded, the steps are those of these rows. */
} decision;

/* Records each decision in the plans, and then passes it to `carry_out`, which must not call the scheduler. */
void scheduler_decide(schedule *all, usec now, void (*carry_out)(void *context, const decision *choice), void *context);

/* The end of a lease from the front of a span. It is that of a whole sample if it can be: rows differ widely in cost,
 * but every sample of the frame costs the same. */
uint64_t lease_end(step_span span, double wanted_steps, uint32_t height);

/* ---- Reports ---- */

/* A seat of the frame has traced this many more paths, in this much of its device's time. */
void scheduler_charge(schedule *all, frame_plan *frame, uint64_t paths, double seconds, usec now);
/* The seat's oldest lease has ended, with these totals. */
void scheduler_lease_done(seat_plan *seat, uint64_t paths, double seconds);
/* The seat has delivered its film, or is lost. If it is lost, halt the frame too. A frame that is left with no seat is
 * not ready until its next attempt. */
void scheduler_vacate(seat_plan *seat, usec now);

unsigned scheduler_seats_in_use(const device_plan *plan);
/* What the device's seats hold, with `joining` too unless it is NULL. */
uint64_t scheduler_bytes_in_use(const device_plan *plan, const frame_plan *joining);
