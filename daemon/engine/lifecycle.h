/* How a job moves from the queue to its end, in attempts.
 *
 * An attempt begins with what the job's folder lacks, and ends when its last seat is free: finished, or halted by
 * a pause, a fault or another job's claim. */
#pragma once

#include "daemon/engine/engine.h"

void job_wait_in_line(service *daemon, job_entry *job);
/* It must have no seats. */
void job_leave_line(service *daemon, job_entry *job);
/* Whether it is in a merge that denoises, for which it keeps its scene. A cancel does not wait for a denoiser. */
bool job_merge_denoises(const job_entry *job);
/* What the films must hold for its merge, or 0 for whatever they do. */
uint64_t job_merge_steps(const job_entry *job);

/* At the end of each lease. */
void job_note_lease(job_entry *job, const progress_report *progress);
/* Ends the attempt. */
void job_halt(service *daemon, job_entry *job, stop_level stop);
/* The same, for a cause that is judged once its seats are free. */
void job_set_back(service *daemon, job_entry *job, const kiln_error *cause);

/* The job may be gone on return from the rest. */

/* Takes a waiting job a step towards being ready for a seat. */
void job_prepare(service *daemon, job_entry *job);
/* One of its seats, on this worker, is free again. */
void job_seat_vacated(service *daemon, job_entry *job, worker *place);
/* A merge has ended. `error` is NULL if it stored the picture. */
void job_merged(service *daemon, job_entry *job, const kiln_error *error);
/* For a job with no seats. */
void job_settle_cancelled(service *daemon, job_entry *job);
/* One that was rendering on ends as cancelled instead, with its earlier picture and a warning. */
void job_fail(service *daemon, job_entry *job, const kiln_error *error);
