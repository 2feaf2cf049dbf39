/* The engine's own state, as the daemon and its jobs embed it. Only this folder looks inside. */
#pragma once

#include "daemon/children/nursery.h"
#include "daemon/config/settings.h"
#include "daemon/engine/allowances.h"
#include "daemon/machine/device_list.h"
#include "daemon/store/scene_cache.h"

enum {
    IMPORTERS = 8,
    PAINTERS = 6, /* The converters that make pictures, which never wait behind an import. */
    CONVERTER_COUNT = IMPORTERS + PAINTERS,
};
/* How soon to look again for the exit of a child that has hung up. */
#define REAP_INTERVAL (2 * USEC_PER_MS)

typedef struct job_entry job_entry;
typedef struct job_watch job_watch;

typedef struct {
    child process;
    job_entry *job; /* NULL once its outcome is known. */
    conversion task;
    cached_scene *scene;   /* What it imports. */
    uint64_t memory_bytes; /* Its allowance, until the process is gone. */
    usec began;
    bool timed_out;
} converter;

/* What has gone wrong with a job's attempts. */
typedef struct {
    unsigned crashes, kills, others, system_errors; /* Since it last stored more than it had. */
    unsigned crashes_in_all;                        /* Since it last passed its probation. */
    uint64_t stored_steps;
    usec retry_delay; /* The last one, which the next doubles. */
} fault_record;

/* Starts as {0}. */
typedef struct {
    frame_plan frame;
    cached_scene *scene; /* Held from the job's turn until it ends or is paused. */
    converter *importer, *painter;
    unsigned import_level, paint_level; /* Of their next allowances. */
    bool cancelled;
    bool had_picture;    /* It renders on. */
    bool merging;        /* Its seats have left films to add up. */
    bool stored_picture; /* By this attempt's only seat. */
    bool merged_late;    /* After its end, for a request. */
    bool has_chores;     /* It is on that list. */
    bool awaits_disk;    /* On a seat. */
    bool awaits_device;  /* To tell its model or size, before an attempt can begin. */
    bool worker_was_killed;
    usec not_before;
    const char *delayed_for;  /* Until then, as a phrase. */
    uint32_t first_film;      /* This attempt's first number. */
    uint64_t inherited_steps; /* In the films of earlier attempts. */
    fault_record faults;
    head_report head;      /* This attempt's last. */
    span_list done_frames; /* Of a shelved job, as is the next. */
    uint64_t shelved_bytes;

    const char **device_names; /* What its record shows, with room for every device. */
    usec seated_at, loaded_at; /* Of this attempt, on the steady clock. */
    double earlier_render_seconds, attempt_device_seconds;

    job_watch *result_watches, *preview_watches;
    result_key making;      /* What its painter is asked for. */
    uint32_t preview_width; /* Of the one being made, or 0. */
    seat_plan *preview_seat;
    TAILQ_ENTRY(job_entry) in_chores;
} job_run;

typedef enum {
    WORKER_ASLEEP, /* No process, until one is needed. */
    WORKER_STARTING,
    WORKER_READY,
    WORKER_RETIRING, /* Told to exit. */
    WORKER_DYING,    /* Its jobs wait to learn how it ended. */
    WORKER_FAILED,   /* No process, until its deadline. */
} worker_state;

/* Whether another program computes on a worker's GPU. */
typedef struct {
    child process;
    bool in_use;
    usec retry_at;
} gpu_watch;

typedef struct {
    device_spec spec;
    device_plan *plan;
    child process;
    worker_state state;
    device_info info;
    bool proven;    /* Its last start went well, so jobs may be seated while it sleeps. */
    bool drained;   /* By an administrator. */
    bool was_ready; /* Before it began to die. */
    gpu_watch neighbours;
    uint32_t threads;
    usec deadline; /* For leaving its state. */
    usec heard_at, ended_at;
    uint64_t room_bytes; /* What another program left it, */
    usec room_known_until;

    kiln_error failure;
    unsigned failed_starts, ruined_jobs; /* In a row. */
    uint64_t failures, scene_bytes;
    double busy_seconds;
    struct {
        bool loaded;
        usec heard_at;
    } seats[SEATS_PER_DEVICE];

    /* A remote one's. */
    allocation_report allocation;
    usec wanted_at, placed_at;
    unsigned failed_requests; /* In a row. */
    uint32_t abandoned_seats; /* A bit for each that has no job any more, and has yet to report its end. */
} worker;

typedef struct {
    child sweeper;
    bool is_swept; /* No relay has ended since a sweeper last began. */
    usec sweep_at; /* Unless 0, when to try again what a sweeper had to leave. */
    unsigned failed_sweeps;
    usec look_at; /* For work that waits. */
} pool_state;

/* Frames point to its name, and a remote worker may be of another model each time. */
typedef struct {
    char name[sizeof(device_info){0}.model];
    device_kind kind;
} device_model;

typedef struct {
    engine_settings settings;
    bool with_bvh; /* Whether any device is a GPU. Fixed after the start, as is the next. */
    int wake_fd;
    pthread_t dispatcher;
    bool has_dispatcher;
    schedule schedule;
    size_t worker_count;
    worker workers[MOST_DEVICES];
    device_plan plans[MOST_DEVICES];
    device_model models[2 * MOST_DEVICES];
    size_t model_count;
    pool_state pool;
    converter converters[CONVERTER_COUNT];
    nursery nursery;
    allowance_pool allowances;
    TAILQ_HEAD(, job_entry) chores; /* Jobs that need a merge, or whose result or preview is awaited. */
} engine_state;
