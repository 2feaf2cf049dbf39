/* Loading the program's libraries takes longer than most conversions. So a process that has loaded them, and has seen
 * no job, keeps a few converters forked and waiting for their orders. They are the daemon's own children. */
#pragma once

#include "daemon/children/child.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock; /* Guards the process. */
    child process;
    usec tended;
} nursery;

#define NURSERY_IDLE ((nursery){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Starts the process, or replaces one that has died. Its converters die with the calling thread. */
void nursery_tend(nursery *self, const char *root);
/* Any thread may call it. If no converter is waiting, it starts one afresh. */
bool nursery_take(nursery *self, const char *root, child *converter, kiln_error *error);
void nursery_close(nursery *self);

/* The process itself. It returns true in each converter that it forks, and false once the daemon has hung up. */
bool nursery_run(void);
