/* Jobs in the database. What a record that was read points to lives in `memory`. */
#pragma once

#include "daemon/caller.h"
#include "daemon/store/recipe.h"
#include "daemon/store/sql.h"

typedef struct {
    job_snapshot shown; /* A running job is stored as queued, which it is after a restart. */
    int64_t serial;     /* Positive, and higher for a later job. */
    int64_t change;     /* Higher for a job that changed later. */
    bool transient;
    bool wants_png;     /* Made with the picture, without waiting for a request. */
    token_id visitor;   /* Empty unless a visitor submitted it. */
    double max_seconds; /* Of device time; 0 for no limit. */
    const char *wanted_devices;
    usec lifetime;         /* As its owner asked; 0 for the default. */
    uint64_t bytes;        /* Of its own on disk, or until it has ended, what it is expected to take. */
    int64_t skipped_paths; /* What its progress counts beyond the paths that it has traced. */
    digest key, request;   /* Its idempotency key and what came with that, or empty. */
    recipe source;
    digest scene;  /* From document_scene_digest. If it is empty, both it and `view` must be read from `source`. */
    job_view view; /* As submitted. */
} job_record;

/* A new job, or what can change of one that is there. */
void job_rows_write(sql *out, const job_record *record);
/* A small recipe is kept here in place of two files, so that it needs no sync of its own. */
void job_rows_write_recipe(sql *out, int64_t serial, const recipe_text *text);
/* Takes its holdings with it. */
void job_rows_delete(sql *out, int64_t serial);

/* A job that is not there is ERROR_NOT_FOUND. */
bool job_rows_find(sql *in, const job_id *id, arena *memory, job_record *out, kiln_error *error);
/* False after a failure too, which shows at sql_end. */
bool job_rows_has(sql *in, const job_id *id);
/* `out->document.data` is NULL if the recipe is in files. */
bool job_rows_read_recipe(sql *in, int64_t serial, arena *memory, recipe_text *out, kiln_error *error);

/* ---- Searches. Each gives rows for job_rows_next. ---- */

/* Whose jobs: a visitor's, else an owner's, else everyone's. */
typedef struct {
    const char *owner, *visitor;
} job_scope;

/* Those with serials below `before`, newest first. `state` may be NULL for any. */
sqlite3_stmt *job_rows_newest(sql *in, job_scope scope, const job_state *state, int64_t before);
/* Those with a change of at least `from`, in that order. The scope must have an owner. */
sqlite3_stmt *job_rows_changed(sql *in, job_scope scope, int64_t from, bool only_unended);
sqlite3_stmt *job_rows_with_serial(sql *in, int64_t serial);
sqlite3_stmt *job_rows_with_key(sql *in, const char *owner, const digest *key);
sqlite3_stmt *job_rows_expired(sql *in, usec now);

typedef struct {
    job_id id;
    int64_t serial, change;
} job_mark;

/* False at the end. Finish with sql_end, whether or not that was reached. */
bool job_rows_next(sql *in, sqlite3_stmt *rows, job_mark *out);

/* What the daemon must know of all jobs at its start. Only indices are read. */
typedef struct {
    bool (*count)(void *context, const char *owner, job_state state, uint64_t count, kiln_error *error);
    /* Oldest first. */
    bool (*queued)(void *context, const job_record *sketch, kiln_error *error);
    void *context;
    int64_t last_serial, last_change; /* Set by the survey. */
} job_survey;

/* A sketch has only the serial, the owner, the priority and the wanted devices. */
bool job_rows_survey(sql *in, job_survey *survey, kiln_error *error);
