/* Pictures that are not made as part of tracing: merges, results that are asked for late, and previews. */
#pragma once

#include "daemon/engine/engine.h"

/* Holds the job until it needs none of them. */
void chores_add(service *daemon, job_entry *job);
/* Starts what can be started. */
void chores_advance(service *daemon);
/* The job has been deleted. */
void chores_abandon(job_entry *job);
/* Whether a single frame has the stored file of its first pass. */
bool chores_has_picture(const service *daemon, const job_entry *job);

/* `error` is NULL if all went well. */
void chores_note_preview(service *daemon, job_entry *job, const kiln_error *error);
void chores_note_result(const service *daemon, job_entry *job, const kiln_error *error);
void chores_note_seat_gone(job_entry *job, const seat_plan *seat);
