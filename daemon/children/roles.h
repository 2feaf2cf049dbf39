/* The daemon's children are the daemon's own program, started with a role as its first argument:
 *
 *   kilnd worker DATA_FOLDER cpu|cuda THREADS
 *   kilnd converter DATA_FOLDER
 *   kilnd converters DATA_FOLDER   (the nursery, and those that it forks)
 *   kilnd gpus
 *   kilnd monitor GPU_UUID
 *   kilnd relay DATA_FOLDER DEVICE_NAME
 *   kilnd worker SPOOL_FOLDER cpu|cuda SILENCE_LIMIT SPOOL_WAIT    under a relay's srun, with times in microseconds
 *   kilnd sweeper DATA_FOLDER
 *
 * So the main() of any program that starts a service must call role_run first. */
#pragma once

#include "core/film/picture.h"
#include "daemon/children/protocol.h"

enum {
    MOST_GPUS = 64
};

/* False if the arguments name no role. Otherwise plays it, and gives the process's exit status. */
bool role_run(int argc, char **argv, int *status);

/* `spool_wait` is 0 for a local one. */
int worker_run(const char *root, device_kind kind, usec spool_wait);
int converter_run(const char *root);
int monitor_run(const char *uuid);
/* These are in daemon/slurm. A relay's first input is the engine_settings. */
int relay_run(const char *root, const char *name);
int node_run(const char *folder, device_kind kind, usec silence_limit, usec spool_wait);
int sweeper_run(const char *root);
