/* What the engine must know of each kind of job. A kind also has a seat_work for the workers, and a converter_work.
 *
 * A job's work is a line of steps of equal worth. What its folder holds of them is all that passes from one attempt to
 * the next. */
#pragma once

#include "daemon/children/films.h"
#include "daemon/queue/state.h"

/* Start from {0}, and free it with stored_work_free. */
typedef struct {
    span_list steps;      /* Tidy. */
    span_list frames;     /* Those on its shelf. */
    char model[128];      /* Of the device that did them; empty for any. */
    uint32_t next_number; /* Above those of its seats' files, and 0 if there are none. */
} stored_work;

typedef struct {
    work_line (*line)(const job_record *record);
    /* What its results will take on disk. */
    uint64_t (*expected_bytes)(const job_record *record);
    /* A seat's memory on a device: what the view alone tells, and what the imported scene in `folder` adds. */
    uint64_t (*render_bytes)(device_kind kind, const job_view *view);
    bool (*measure_scene)(device_kind kind, const char *folder, const job_view *view, uint64_t *bytes,
                          kiln_error *error);
    /* What the scene would gladly take where there is room, if that is more. May be NULL. */
    uint64_t (*useful_bytes)(const char *folder, const job_view *view);
    /* Whether it needs CONVERT_IMPORT and an entry in the scene cache. NULL if it always does. */
    bool (*imports)(const job_view *view);
    bool (*survey)(const char *root, const job_record *record, films_purpose purpose, stored_work *out,
                   kiln_error *error);
    bool renders_on; /* Its samples can be raised. */
} job_work;

extern const job_work SCENE_WORK, BATCH_WORK;

void stored_work_free(stored_work *stored);
/* The `survey` of every kind that is shelved. */
bool shelved_survey(const char *root, const job_record *record, films_purpose purpose, stored_work *out,
                    kiln_error *error);

const job_work *job_work_of(const job_view *view);

static inline work_line job_line(const job_entry *job) {
    return job_work_of(&job->record.view)->line(&job->record);
}
