/* The workers that Slurm provides: when to ask for them, and what their loss means. Each is a relay to the supervisor.
 */
#pragma once

#include "daemon/engine/engine.h"

/* Asks for workers where work waits, and sweeps the spool. Call it after the scheduler has decided. Returns when to be
 * called next, on the steady clock. */
usec pool_tend(service *daemon);
/* Starts the relay of a worker that is asleep. */
bool pool_start_relay(service *daemon, worker *self, kiln_error *error);
void pool_note_allocation(worker *self, const allocation_report *allocation);
/* Workers that have never run are taken to be like this one, which is ready. */
void pool_note_ready(service *daemon, const worker *self);
/* The worker has failed. Returns how long to wait before asking again. */
usec pool_note_loss(worker *self);
void pool_note_relay_gone(service *daemon, worker *self);
/* For the daemon's stop, once the relays are gone. */
void pool_close(service *daemon, usec deadline);

/* It has been asked for, and has no node yet. */
static inline bool pool_is_pending(const worker *self) {
    return self->spec.is_remote && self->state == WORKER_STARTING && !*self->allocation.node;
}
