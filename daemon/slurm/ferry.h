/* Carries a remote worker's files between the data folder and the spool: staging.c takes them out, and landing.c brings
 * them back. A seat's passage is staged on one thread, and then landed on another. */
#pragma once

#include "daemon/children/protocol.h"
#include "daemon/slurm/spool.h"
#include "daemon/store/shelf.h"

#include <pthread.h>

enum {
    KEPT_SCENES = 4 /* Of those that no seat uses. They stay in the spool, so that the worker can keep them loaded. */
};

typedef struct {
    const char *root, *spool;
    file_path folder; /* The worker's entry. */
    usec patience;
    device_info device;
    _Atomic uint32_t berths;
    pthread_mutex_t lock;
    spool_entry kept[KEPT_SCENES]; /* The latest first. */
} ferry;

/* One job on one seat. */
typedef struct {
    ferry *owner;
    unsigned seat;
    begin_order order; /* As the daemon gave it. */
    file_path berth;
    spool_entry scene, files;
    shelf_writer shelf;
    bool has_shelf;
    uint64_t shelf_end;
} passage;

/* Begins a passage with all that the seat needs at first, and changes the order to name the copies. */
bool staging_begin(passage *self, begin_order *order, kiln_error *error);
/* Adds what a lease needs. */
bool staging_lease(const passage *self, step_span steps, kiln_error *error);
/* Removes from the spool what only this passage needed. */
void staging_end(passage *self);

/* Does in the job's folder what the seat has done in its berth, and reports any frames that are then done. It fails
 * with ERROR_NO_SPACE only if the daemon's own disk is full. */
bool landing_take(passage *self, const file_report *file, kiln_error *error);
void landing_end(passage *self);
