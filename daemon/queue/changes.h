/* What follows from a change in a job: it is counted, logged, written and told to those who watch. */
#pragma once

#include "daemon/queue/state.h"

/* ---- The engine calls these ---- */

/* Its state has gone between queued, running and paused. */
void job_changed(service *daemon, job_entry *job);
/* It has used this much more device time, and its statistics are up to date. It may call engine_cancel. */
void job_progressed(service *daemon, job_entry *job, double seconds);
/* A converter has spent this long on evaluating one of its formulas, which counts as its owner's device time. */
void job_painted(service *daemon, job_entry *job, double seconds);
/* It takes this much more disk than its owner is charged for. */
void job_grew(service *daemon, job_entry *job, uint64_t bytes);
/* Adds a warning, unless memory is too short. */
void job_warn(job_entry *job, const kiln_error *warning);
/* What it has rendered is stored, or its `error` is set. It gives up the engine's hold, so the job may be gone on
 * return. */
void job_ended(service *daemon, job_entry *job, job_state state);

/* ---- The rest are the queue's own, for a job that the caller holds ---- */

/* Gives it the next change number, which makes it recent. */
void job_renumber(service *daemon, job_entry *job);
/* Renumbers it, and wakes the streams that follow it. */
void job_touch(service *daemon, job_entry *job);
/* Lets users see a job in PHASE_ACCEPTING, and queues it. */
void job_accepted(service *daemon, job_entry *job);
/* The engine has it now, or has it in another lane. */
void job_admitted(service *daemon, job_entry *job, lane *way);
/* Ends a job that the engine does not have. */
void job_fail_aside(service *daemon, job_entry *job, const kiln_error *error);
/* Lets users see that a job in PHASE_SAVING has ended. */
void job_publish_end(service *daemon, job_entry *job);
/* It ends a moment later, unless it has ended. */
void job_stop(service *daemon, job_entry *job);
/* Its row is gone: stops it, and hides it from all but streams. */
void job_deleted(service *daemon, job_entry *job);

void job_leave_channel(job_entry *job);

bool job_check_lifetime(usec lifetime, kiln_error *error);
/* From its end until it is removed, or 0. */
usec job_lifetime(const service *daemon, const job_record *record);
/* What its results will take on disk. */
uint64_t job_expected_bytes(const job_record *record);
