/* The workers' processes: one for each device while it is wanted, started again when it dies or hangs. */
#pragma once

#include "daemon/engine/engine.h"

/* Starts, ends or gives up the process if it is time. Returns when to be called next, on the steady clock. */
usec supervisor_tend(service *daemon, worker *self);
/* Starts the process of a worker that is asleep. */
void supervisor_wake(service *daemon, worker *self);
void supervisor_note_ready(service *daemon, worker *self, const device_info *info);
/* Ends the process. `failure` is NULL if it has hung up without a word. */
void supervisor_give_up(worker *self, const kiln_error *failure);

/* A job has failed by crashing this worker, which may really be the device's fault. */
void supervisor_note_ruined_job(worker *self);
bool supervisor_is_out_of_service(const worker *self);
/* Forgets its failures, and lets it start at once. */
void supervisor_pardon(worker *self);

static inline job_entry *supervisor_job_on(const worker *self, unsigned seat) {
    const frame_plan *frame = self->plan->seats[seat].frame;
    return frame ? frame->owner : NULL;
}
