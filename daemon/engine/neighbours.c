/* Programs are counted and not named, because NVML's process ids are of no use inside a container. */
#include "daemon/engine/neighbours.h"

#define RETRY_DELAY (60 * USEC_PER_SECOND)
#define EXIT_MEMORY (2 * USEC_PER_SECOND) /* A report may still count a worker that ended this long ago. */

usec neighbours_tend(service *daemon, worker *self) {
    gpu_watch *watch = &self->neighbours;
    bool wanted = daemon->engine.settings.yield_gpus && self->spec.kind == DEVICE_CUDA && !self->spec.is_remote;
    usec now = clock_steady();
    kiln_error error;
    if (!wanted) {
        child_kill(&watch->process);
    }
    if (child_reap(&watch->process, NULL, &error)) {
        watch->in_use = false;
        watch->retry_at = wanted ? now + RETRY_DELAY : 0;
    }
    if (wanted && !watch->process.pid && now >= watch->retry_at) {
        watch->retry_at = now + RETRY_DELAY;
        bool started =
            child_start(&watch->process, (const char *[]){"kilnd", "monitor", self->spec.uuid, NULL}, NULL, &error);
        /* No worker starts until the first report. */
        watch->in_use = started && !self->process.pid;
    }
    if (watch->process.pid) {
        return watch->process.connected ? USEC_NEVER : now + REAP_INTERVAL;
    }
    return wanted ? watch->retry_at : USEC_NEVER;
}

static unsigned own_programs(const service *daemon, const worker *self) {
    unsigned count = 0;
    for (size_t i = 0; i < daemon->engine.worker_count; i++) {
        const worker *other = &daemon->engine.workers[i];
        count += strcmp(other->spec.uuid, self->spec.uuid) == 0 &&
                 (other->process.pid || (other->ended_at && clock_steady() - other->ended_at < EXIT_MEMORY));
    }
    return count;
}

void neighbours_read(service *daemon, worker *self) {
    gpu_watch *watch = &self->neighbours;
    message report;
    while (child_receive(&watch->process, &report)) {
        if (report.kind != REPORT_PROGRAMS) {
            log_line(LEVEL_ERROR, "cannot watch %s for other programs, so it will not give way to them: %s",
                     self->spec.name, report.error.message);
            continue;
        }
        /* Once it gives way, its own workers leave, and the card is taken back when it is empty. */
        bool in_use = report.programs > (watch->in_use ? 0 : own_programs(daemon, self));
        if (in_use != watch->in_use) {
            log_line(LEVEL_INFO, "%s program computes on %s", in_use ? "another" : "no other", self->spec.name);
        }
        watch->in_use = in_use;
    }
}
