/* The jobs in memory, and those who watch them. */
#pragma once

#include "daemon/queue/state.h"

/* Needs no lock. It has one hold, and is not in the table yet. */
job_entry *job_new(kiln_error *error);
/* Needs no lock. For a job that is not in the table. Takes NULL. */
void job_free(service *daemon, job_entry *job);
/* Needs no lock. Gives up the holds on its files, and leaves it empty. */
void intake_free(service *daemon, job_intake *intake);
/* Needs no lock. Takes from the document what rendering needs, but for the digest of its scene. */
void job_describe(job_record *record, const job_document *document);
/* A seat that begins later compiles the formulas again. */
void job_release_tapes(service *daemon, job_entry *job);
/* Puts a small recipe in files for the converters. A job that is not in the table needs no lock. */
bool job_put_recipe(service *daemon, job_entry *job, kiln_error *error);
/* Readies it for the engine: its recipe's files, its folder, its view and its scene's key. */
bool job_furnish(service *daemon, job_entry *job, kiln_error *error);

bool jobs_add(service *daemon, job_entry *job, kiln_error *error);
/* The job if it is in memory and users can see it. */
job_entry *jobs_find(service *daemon, const job_id *id);
/* Whether the job's row, if it has one, is out of date. */
bool jobs_is_recent(service *daemon, const job_id *id);
/* These hold a job, which they read from the database if need be. */
/* The first that a search of the reader finds. */
job_entry *jobs_hold_first(service *daemon, sqlite3_stmt *rows, kiln_error *error);
/* For a caller who is at least of this kind and may see it. `id` is text from the user. */
job_entry *jobs_hold_for(service *daemon, const caller *who, caller_kind least, const char *id, kiln_error *error);
void jobs_release(service *daemon, job_entry *job);
/* Frees them all, whatever holds them. */
void jobs_clear(service *daemon);

/* Needs no lock. With all that it points to. */
bool job_record_copy(const job_record *record, arena *memory, job_record *out, kiln_error *error);
/* These give a copy of a job as users see it. */
bool job_show(service *daemon, job_entry *job, arena *memory, job_record *out, kiln_error *error);
bool jobs_show(service *daemon, const job_id *id, arena *memory, job_record *out, kiln_error *error);

/* The watch holds the job, which may be one of the backlog that nothing else keeps in memory. */
void job_watch_end(job_entry *job, job_watch *watch);
/* For a job that the caller holds too. */
void job_notify_end(job_entry *job);
/* The same for those who wait for one of these frames. */
void job_notify_frames(job_entry *job, const span_list *done);
/* And for those who wait for as much of its NPY as it has. */
void job_notify_head(job_entry *job);

static inline bool watch_has_head(const job_watch *watch, uint64_t bytes) {
    return watch->head_bytes && watch->head_bytes <= bytes;
}
void watch_add(job_watch **list, job_watch *watch);
/* False if it is on no list. */
bool watch_remove(job_watch *watch);
/* `error` may be NULL. */
void watch_notify(job_watch *watch, const kiln_error *error);
void watch_notify_all(job_watch **list, const kiln_error *error);
