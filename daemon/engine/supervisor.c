#include "daemon/engine/supervisor.h"

#include "daemon/engine/devices.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/engine/models.h"
#include "daemon/engine/pool.h"
#include "daemon/engine/seating.h"

#include <signal.h>
#include <stdio.h>

enum {
    MOST_FAILED_STARTS = 5,
    MOST_RUINED_JOBS = 3,
};
#define START_TIME_LIMIT (120 * USEC_PER_SECOND)
#define EXIT_TIME_LIMIT (5 * USEC_PER_SECOND)
#define RELAY_EXIT_TIME_LIMIT (60 * USEC_PER_SECOND) /* It empties its part of the spool. */
#define FILE_SILENCE_LIMIT (600 * USEC_PER_SECOND)   /* While a seat loads a scene or stores a picture. */
#define SLOWEST_LOADING_BYTES_PER_SECOND 20e6
#define FIRST_RETRY_DELAY (50 * USEC_PER_MS)
#define NO_MEMORY_RETRY_DELAY (2 * USEC_PER_SECOND)
#define OUT_OF_SERVICE_DELAY (600 * USEC_PER_SECOND)

bool supervisor_is_out_of_service(const worker *self) {
    if (self->spec.is_remote) {
        return self->failed_requests >= MOST_FAILED_STARTS;
    }
    return self->failed_starts >= MOST_FAILED_STARTS || self->ruined_jobs >= MOST_RUINED_JOBS;
}

void supervisor_note_ruined_job(worker *self) {
    self->ruined_jobs += self->state == WORKER_DYING;
}

void supervisor_pardon(worker *self) {
    self->failed_starts = self->failed_requests = self->ruined_jobs = 0;
    if (self->state == WORKER_FAILED) {
        self->deadline = 0;
    }
}

void supervisor_give_up(worker *self, const kiln_error *failure) {
    self->failure = failure ? *failure : (kiln_error){0};
    self->was_ready = self->state == WORKER_READY;
    self->state = WORKER_DYING;
    self->deadline = clock_steady() + EXIT_TIME_LIMIT;
    child_kill(&self->process);
}

static bool start_local(service *daemon, worker *self, kiln_error *error) {
    char visible[sizeof "CUDA_VISIBLE_DEVICES=" + sizeof self->spec.uuid];
    (void)snprintf(visible, sizeof visible, "CUDA_VISIBLE_DEVICES=%s", self->spec.uuid);
    char threads[16];
    self->threads = daemon->engine.settings.cpu_threads;
    (void)snprintf(threads, sizeof threads, "%u", self->threads);
    const char *arguments[] = {"kilnd", "worker", daemon->root.text, self->spec.kind == DEVICE_CUDA ? "cuda" : "cpu",
                               threads, NULL};
    return child_start(&self->process, arguments, visible, error);
}

void supervisor_wake(service *daemon, worker *self) {
    if (self->state != WORKER_ASLEEP) {
        return;
    }
    kiln_error error;
    self->state = WORKER_STARTING;
    self->deadline = clock_steady() + START_TIME_LIMIT;
    if (!(self->spec.is_remote ? pool_start_relay(daemon, self, &error) : start_local(daemon, self, &error))) {
        supervisor_give_up(self, &error);
    }
}

void supervisor_note_ready(service *daemon, worker *self, const device_info *info) {
    self->info = *info;
    models_note(daemon, self);
    if (self->spec.is_remote) {
        pool_note_ready(daemon, self);
    }
    self->state = WORKER_READY;
    self->proven = true;
    self->failed_starts = 0;
    self->failure.code = ERROR_NONE;
    self->heard_at = clock_steady();
    log_line(LEVEL_INFO, "device %s is ready: %s", self->spec.name, self->info.model);
}

/* Jobs that were seated on a worker that never started have done nothing wrong, nor have those of a worker that
 * Slurm, its node or the spool has taken away. */
static void release_jobs(service *daemon, worker *self, bool killed) {
    kiln_error cause = self->failure;
    bool is_suspect = self->was_ready && !(self->spec.is_remote && cause.code == ERROR_SYSTEM);
    cause.code = ERROR_DEVICE;
    error_prefix(&cause, "device %s failed", self->spec.name);
    for (unsigned seat = 0; seat < SEATS_PER_DEVICE; seat++) {
        job_entry *job = supervisor_job_on(self, seat);
        if (job && is_suspect) {
            job->run.worker_was_killed = killed;
            job->run.frame.shunned = killed ? 0 : device_mask_of((size_t)(self - daemon->engine.workers));
            job_set_back(daemon, job, &cause);
        }
        if (job) {
            job_halt(daemon, job, STOP_AFTER_LEASE);
            seating_vacate(daemon, self, seat);
        }
    }
}

static usec local_delay(const worker *self, bool card_is_full) {
    if (supervisor_is_out_of_service(self)) {
        log_line(LEVEL_ERROR, "device %s keeps failing, and is out of service for ten minutes", self->spec.name);
        return OUT_OF_SERVICE_DELAY;
    }
    return card_is_full ? NO_MEMORY_RETRY_DELAY : FIRST_RETRY_DELAY << 2 * (self->failed_starts % MOST_FAILED_STARTS);
}

/* `ending` tells how the process ended, which counts only if the worker gave no reason itself. */
static void bury(service *daemon, worker *self, int signal_number, const kiln_error *ending) {
    bool killed = !self->failure.code && signal_number == SIGKILL;
    bool card_is_full = self->failure.code == ERROR_NO_MEMORY;
    if (!self->failure.code) {
        error_set(&self->failure, ERROR_DEVICE, "its worker process died: %s", ending->message);
    }
    usec remote_delay = self->spec.is_remote ? pool_note_loss(self) : 0;
    log_line(LEVEL_ERROR, "device %s failed: %s", self->spec.name, self->failure.message);
    self->failures++;
    self->failed_starts += !self->was_ready && !killed && !card_is_full;
    self->proven = false;
    release_jobs(daemon, self, killed || (self->spec.is_remote && card_is_full));
    usec delay = self->spec.is_remote ? remote_delay : local_delay(self, card_is_full);
    self->state = WORKER_FAILED;
    self->deadline = clock_steady() + delay;
}

/* A batch that changes its scene may load any part of it between two launches. A relay tells sooner of a stalled
 * link, and a remote seat may be waiting for the spool. */
static usec longest_silence(const service *daemon, const worker *self) {
    double loading_seconds = self->spec.is_remote ? usec_to_seconds(daemon->engine.settings.slurm.spool_wait) * 2 : 0;
    for (unsigned seat = 0; seat < SEATS_PER_DEVICE; seat++) {
        const job_entry *job = supervisor_job_on(self, seat);
        if (job && job->view.batch.changes_scene) {
            loading_seconds += (double)job->run.frame.scene_bytes[self->spec.kind] / SLOWEST_LOADING_BYTES_PER_SECOND;
        }
    }
    return daemon->engine.settings.hang_limit + usec_min((usec)(loading_seconds * USEC_PER_SECOND), FILE_SILENCE_LIMIT);
}

static bool is_tracing(const worker *self, unsigned seat) {
    return supervisor_job_on(self, seat) && self->seats[seat].loaded && self->plan->seats[seat].leases > 0;
}

static bool has_tracing_seat(const worker *self) {
    bool any = false;
    for (unsigned seat = 0; seat < SEATS_PER_DEVICE; seat++) {
        any = any || is_tracing(self, seat);
    }
    return any;
}

/* A seat that waits for its turn is silent, so tracing is watched for the worker as a whole. */
static usec answer_deadline(const service *daemon, const worker *self) {
    usec deadline = USEC_NEVER;
    for (unsigned seat = 0; seat < SEATS_PER_DEVICE; seat++) {
        if (supervisor_job_on(self, seat)) {
            deadline = usec_min(deadline, is_tracing(self, seat) ? self->heard_at + longest_silence(daemon, self)
                                                                 : self->seats[seat].heard_at + FILE_SILENCE_LIMIT);
        }
    }
    return deadline;
}

/* When the worker must leave its state, unless something happens first. */
static usec deadline_of(const service *daemon, const worker *self) {
    const engine_settings *values = &daemon->engine.settings;
    if (pool_is_pending(self)) {
        return devices_wanted_off(daemon, self) ? 0 : self->wanted_at + values->slurm.idle_exit;
    }
    if (self->state == WORKER_STARTING && self->spec.is_remote) {
        return self->placed_at + START_TIME_LIMIT + values->slurm.spool_wait;
    }
    if (self->state == WORKER_ASLEEP) {
        return self->spec.is_remote || self->proven || self->process.pid || devices_wanted_off(daemon, self)
                   ? USEC_NEVER
                   : 0;
    }
    if (self->state != WORKER_READY) {
        return self->deadline;
    }
    if (scheduler_seats_in_use(self->plan)) {
        return answer_deadline(daemon, self);
    }
    if (devices_wanted_off(daemon, self)) {
        return 0;
    }
    usec idle_exit = self->spec.is_remote ? values->slurm.idle_exit : values->idle_exit;
    return idle_exit ? self->heard_at + idle_exit : USEC_NEVER;
}

static void act_on_deadline(service *daemon, worker *self) {
    kiln_error error;
    if (self->state == WORKER_ASLEEP) {
        supervisor_wake(daemon, self);
    } else if (self->state == WORKER_FAILED) {
        /* One more failure puts it back out of service. */
        self->ruined_jobs -= self->ruined_jobs >= MOST_RUINED_JOBS;
        self->state = WORKER_ASLEEP;
    } else if (pool_is_pending(self) || (self->state == WORKER_READY && !scheduler_seats_in_use(self->plan))) {
        child_dismiss(&self->process);
        self->state = WORKER_RETIRING;
        self->deadline = clock_steady() + (self->spec.is_remote ? RELAY_EXIT_TIME_LIMIT : EXIT_TIME_LIMIT);
    } else if (self->state == WORKER_DYING) {
        error_set(&error, ERROR_DEVICE, "it is stuck in the driver");
        bury(daemon, self, 0, &error);
    } else {
        /* A remote seat that is not tracing is probably waiting for the spool, which is no fault of its job. */
        bool may_be_spool = self->spec.is_remote && !has_tracing_seat(self);
        error_set(&error, may_be_spool ? ERROR_SYSTEM : ERROR_DEVICE, "its worker stopped answering");
        supervisor_give_up(self, &error);
    }
}

usec supervisor_tend(service *daemon, worker *self) {
    kiln_error ending;
    int signal_number = 0;
    if (child_reap(&self->process, &signal_number, &ending)) {
        self->scene_bytes = 0;
        self->ended_at = clock_steady();
        if (self->state == WORKER_DYING) {
            bury(daemon, self, signal_number, &ending);
        } else if (self->state == WORKER_RETIRING) {
            log_line(LEVEL_INFO, "the worker of %s has left the device", self->spec.name);
            self->state = WORKER_ASLEEP;
        }
        if (self->spec.is_remote) {
            pool_note_relay_gone(daemon, self);
        }
    }
    while (clock_steady() >= deadline_of(daemon, self)) {
        act_on_deadline(daemon, self);
    }
    devices_update_plan(daemon, self);
    bool awaits_exit = self->process.pid && !self->process.connected;
    usec reap_at = clock_steady() +
                   (self->state == WORKER_FAILED || self->state == WORKER_ASLEEP ? USEC_PER_SECOND : REAP_INTERVAL);
    return usec_min(deadline_of(daemon, self), awaits_exit ? reap_at : USEC_NEVER);
}
