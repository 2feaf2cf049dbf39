/* A job as the outside sees it. */
#pragma once

#include "core/base/error.h"
#include "core/scene/view.h"
#include "daemon/clock.h"
#include "daemon/priority.h"
#include "daemon/result.h"

/* A UUID in lower case. */
typedef struct {
    char text[37];
} job_id;

typedef enum {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_PAUSED,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATE_COUNT,
} job_state;

/* The kinds of work. Each has a row in the tables of engine/work.c, children/seat.c and children/converter.c. */
typedef enum {
    KIND_SCENE, /* A single frame. */
    KIND_BATCH,
    KIND_FORMULA, /* These three are in daemon/formulas. */
    KIND_SCORES,
    KIND_POPULATION,
    JOB_KIND_COUNT,
} job_kind;

job_kind job_kind_of(const job_view *view);
uint32_t job_frame_count(const job_view *view);
/* Whether each frame goes on the job's shelf as it ends. Other jobs have their results once they have ended. */
bool job_is_shelved(const job_view *view);
/* Whether such a result is a file in the job's folder. Any other that is made on request is sent and forgotten. */
bool job_keeps_result(const job_view *view, result_key key);

typedef struct {
    uint64_t samples;      /* Paths traced. */
    double load_seconds;   /* Importing the scene and putting it on the first device. */
    double render_seconds; /* From then until the last path. */
    double device_seconds; /* In launches, on all devices together. */
    uint64_t launches;
    double longest_launch_ms;
} job_stats;

/* A copy of a job at one moment. What it points to lives in the arena that the caller gave. */
typedef struct {
    job_id id;
    const char *name;     /* NULL if the document has none. */
    const char *metadata; /* JSON text, or NULL. */
    const char *owner;    /* The user whose share it runs on. */
    job_priority priority;
    job_state state;
    uint32_t width, height, samples; /* As asked for; `samples` is for each pixel. */
    uint32_t frames, frames_done;
    uint32_t frames_ready; /* All below this are done. */
    uint32_t passes;       /* As render_passes gives them. */
    image_format formats[PASS_COUNT];
    uint64_t queue_position;    /* From 1, among its owner's jobs that wait; 0 if it does not wait. */
    double eta_seconds;         /* Until its end; 0 if that is not known. */
    const char *waiting_for;    /* A phrase, if it is held up by more than its turn; else NULL. Never freed. */
    double progress;            /* From 0 to 1. */
    const char *const *devices; /* The names of those that work or have worked on it. */
    size_t device_count;
    usec created, started, finished, expires; /* Since 1970; 0 for none. */
    usec expires_in;                          /* What will set `expires` at its end; 0 for none. */
    job_stats stats;
    const kiln_error *warnings;
    size_t warning_count;
    const kiln_error *error; /* NULL unless the job failed. */
} job_snapshot;

job_id job_id_generate(void);
/* False if the text is not a UUID. */
bool job_id_parse(const char *text, job_id *out);

/* Sets the error for an id that names no job, and returns false. */
bool job_not_found(kiln_error *error);

/* "queued", "running" and so on. */
/* These end with NULL. */
extern const char *const JOB_STATE_NAMES[];
extern const char *const JOB_PRIORITY_NAMES[];

const char *job_state_name(job_state state);
bool job_state_parse(const char *name, job_state *out);

/* "interactive", "normal" or "background". */
const char *job_priority_name(job_priority priority);

static inline bool job_state_has_ended(job_state state) {
    return state != JOB_QUEUED && state != JOB_RUNNING && state != JOB_PAUSED;
}
