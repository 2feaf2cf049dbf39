/* The daemon's children are the daemon's own program, started with a role as its first argument:
 *
 *   kilnd worker DATA_FOLDER cpu|cuda THREADS
 *   kilnd converter DATA_FOLDER
 *   kilnd converters DATA_FOLDER   (the nursery, and those that it forks)
 *   kilnd gpus
 *   kilnd monitor GPU_UUID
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

int worker_run(const char *root, device_kind kind);
int converter_run(const char *root);
int monitor_run(const char *uuid);
