/* Slurm's commands, which are found on the PATH. docs/administration/slurm.md lists what they are relied on to do. */
#pragma once

#include "daemon/config/settings.h"
#include "daemon/slurm/link.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    line_reader output;  /* Its descriptor is also srun's input. */
    line_reader remarks; /* The standard error of srun and of the worker. */
} srun;

/* Asks for an allocation, and runs a worker there on this folder of the spool. srun gets SIGTERM, at which it gives the
 * allocation up, when the calling thread ends. Call it while that is the only thread. */
bool srun_start(srun *self, const engine_settings *values, const char *name, const char *folder, kiln_error *error);
/* The number of the job, if the remark says that it is queued, or else 0. */
uint32_t srun_queued_job(const char *remark);
/* Waits for its exit, and tells what that means for the worker's jobs, as a relay's REPORT_BROKEN does. */
kiln_error srun_reap(srun *self);
/* Cancels this user's job of this name, if there is one. False if Slurm could not be asked. */
bool srun_cancel(const char *name);
