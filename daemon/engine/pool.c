#include "daemon/engine/pool.h"

#include "daemon/engine/devices.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/models.h"
#include "daemon/engine/seating.h"
#include "daemon/engine/supervisor.h"
#include "daemon/slurm/spool.h"

#include <unistd.h>

enum {
    MOST_REQUESTS_AT_ONCE = 8,
    MOST_DOUBLINGS = 8,
};
#define LOOK_INTERVAL (100 * USEC_PER_MS)
#define FIRST_RETRY_DELAY USEC_PER_SECOND
#define SOUND_LIFE (60 * USEC_PER_SECOND) /* The loss of a worker that has lasted this long is no sign of trouble. */

bool pool_start_relay(service *daemon, worker *self, kiln_error *error) {
    const char *arguments[] = {"kilnd", "relay", daemon->root.text, self->spec.name, NULL};
    self->wanted_at = clock_steady();
    if (!child_start(&self->process, arguments, NULL, error)) {
        return false;
    }
    child_send_bytes(&self->process, &daemon->engine.settings, sizeof daemon->engine.settings);
    return true;
}

void pool_note_allocation(worker *self, const allocation_report *allocation) {
    self->allocation = *allocation;
    self->placed_at = clock_steady();
    self->failure.code = ERROR_NONE;
    if (*allocation->remark) {
        error_set(&self->failure, ERROR_SYSTEM, "%s", allocation->remark);
    }
    if (*allocation->node) {
        log_line(LEVEL_INFO, "device %s is Slurm's job %u on %s", self->spec.name, allocation->job, allocation->node);
    }
}

void pool_note_ready(service *daemon, const worker *self) {
    for (worker *each = daemon->engine.workers; each < daemon->engine.workers + daemon->engine.worker_count; each++) {
        if (each->spec.is_remote && !*each->info.model) {
            each->info = self->info;
            models_note(daemon, each);
        }
    }
}

void pool_note_relay_gone(service *daemon, worker *self) {
    self->allocation = (allocation_report){0};
    self->abandoned_seats = 0;
    daemon->engine.pool.is_swept = false;
    daemon->engine.pool.failed_sweeps = 0;
}

static usec back_off(unsigned *failures) {
    usec delay = FIRST_RETRY_DELAY << *failures;
    *failures += *failures < MOST_DOUBLINGS;
    return delay;
}

usec pool_note_loss(worker *self) {
    if (*self->allocation.node) {
        error_prefix(&self->failure, "job %u on %s", self->allocation.job, self->allocation.node);
    }
    if (self->was_ready && clock_steady() - self->placed_at >= SOUND_LIFE) {
        self->failed_requests = 0;
    }
    return back_off(&self->failed_requests);
}

/* ---- Demand ---- */

/* How many more workers a frame could keep busy for long enough. */
static double workers_for(const service *daemon, const job_entry *job, usec now) {
    const frame_plan *frame = &job->run.frame;
    usec worth = daemon->engine.settings.slurm.worth;
    if (frame->seats) {
        return scheduler_seats_worth(frame, usec_to_seconds(worth)) - frame->seats;
    }
    if (job->run.awaits_device || (frame->ready && frame->obstacle == OBSTACLE_NO_DEVICE)) {
        return 1;
    }
    return frame->ready && frame->flow->priority != PRIORITY_INTERACTIVE && now - frame->waiting_since >= worth;
}

static bool could_serve(const service *daemon, const worker *self, const frame_plan *frame) {
    const char *model = self->plan->model;
    bool suits = !frame->ready || !frame->model ||
                 (*model ? strcmp(model, frame->model) == 0 : models_kind_of(daemon, frame->model) == self->spec.kind);
    uint64_t bytes = frame->scene_bytes[self->spec.kind] + frame->render_bytes[self->spec.kind];
    return self->spec.is_remote && suits && device_mask_has(frame->devices, (size_t)(self - daemon->engine.workers)) &&
           bytes <= self->plan->capacity_bytes && !devices_wanted_off(daemon, self);
}

/* Gives the frame those that are on their way, or that Slurm has just refused, before any new ones. */
static void claim_workers(const service *daemon, const frame_plan *frame, usec now, device_mask *claimed) {
    double wanted = workers_for(daemon, frame->owner, now);
    for (int takes_new = 0; takes_new < 2; takes_new++) {
        for (size_t i = 0; wanted >= 1 && i < daemon->engine.worker_count; i++) {
            const worker *self = &daemon->engine.workers[i];
            bool is_taken =
                self->state == WORKER_RETIRING || self->abandoned_seats || scheduler_seats_in_use(self->plan) > 0;
            if (!is_taken && (self->state == WORKER_ASLEEP) == takes_new && !device_mask_has(*claimed, i) &&
                could_serve(daemon, self, frame)) {
                *claimed |= device_mask_of(i);
                wanted--;
            }
        }
    }
}

static device_mask wanted_workers(const service *daemon, usec now) {
    device_mask claimed = 0;
    const user_plan *user = NULL;
    LIST_FOREACH(user, &daemon->engine.schedule.users, in_schedule) {
        for (const flow_plan *flow = user->flows; flow < user->flows + PRIORITY_COUNT; flow++) {
            const frame_plan *frame = NULL;
            TAILQ_FOREACH(frame, &flow->seated, in_flow) {
                claim_workers(daemon, frame, now, &claimed);
            }
            flow_window window = scheduler_window(&daemon->engine.schedule, flow);
            while ((frame = scheduler_window_next(&window))) {
                claim_workers(daemon, frame, now, &claimed);
            }
        }
    }
    return claimed;
}

static void ask_for_workers(service *daemon, usec now) {
    device_mask wanted = wanted_workers(daemon, now);
    unsigned requests = 0;
    for (size_t i = 0; i < daemon->engine.worker_count; i++) {
        worker *self = &daemon->engine.workers[i];
        if (device_mask_has(wanted, i)) {
            self->wanted_at = now;
        }
        if (device_mask_has(wanted, i) && self->state == WORKER_ASLEEP && !self->process.pid &&
            requests++ < MOST_REQUESTS_AT_ONCE) {
            supervisor_wake(daemon, self);
        }
    }
}

/* ---- Tending ---- */

/* A seat that is still waiting for its files has done nothing, so its job need not wait for it. */
static void abandon_late_seats(service *daemon, worker *self) {
    for (unsigned seat = 0; seat < SEATS_PER_DEVICE; seat++) {
        const seat_plan *plan = &self->plan->seats[seat];
        if (plan->frame && plan->closed && plan->is_loading) {
            child_send(&self->process, &(message){.kind = ORDER_STOP, .seat = seat, .stop = STOP_AND_DISCARD});
            self->abandoned_seats |= 1u << seat;
            self->plan->is_clearing = true;
            seating_vacate(daemon, self, seat);
            dispatcher_wake(daemon);
        }
    }
}

static usec tend_sweeper(service *daemon) {
    pool_state *pool = &daemon->engine.pool;
    message nothing;
    kiln_error error;
    (void)child_receive(&pool->sweeper, &nothing);
    if (child_reap(&pool->sweeper, NULL, &error) && pool->sweeper.has_failed) {
        log_line(LEVEL_WARNING, "cannot yet cancel one of Slurm's jobs, or empty the spool, and will try again");
        pool->sweep_at = clock_steady() + back_off(&pool->failed_sweeps);
    }
    if (pool->sweep_at && clock_steady() >= pool->sweep_at) {
        pool->sweep_at = 0;
        pool->is_swept = false;
    }
    if (!pool->is_swept && !pool->sweeper.pid) {
        pool->is_swept =
            access(path_join(daemon->root.text, SPOOL_LEDGER).text, F_OK) != 0 ||
            child_start(&pool->sweeper, (const char *[]){"kilnd", "sweeper", daemon->root.text, NULL}, NULL, &error);
    }
    if (pool->sweeper.pid || !pool->is_swept) {
        return clock_steady() + LOOK_INTERVAL;
    }
    return pool->sweep_at ? pool->sweep_at : USEC_NEVER;
}

static bool has_jobs(const schedule *all) {
    bool has = false;
    const user_plan *user = NULL;
    LIST_FOREACH(user, &all->users, in_schedule) {
        for (const flow_plan *flow = user->flows; flow < user->flows + PRIORITY_COUNT; flow++) {
            has = has || flow->seats || !TAILQ_EMPTY(&flow->waiting);
        }
    }
    return has;
}

usec pool_tend(service *daemon) {
    engine_state *engine = &daemon->engine;
    for (worker *self = engine->workers; self < engine->workers + engine->worker_count; self++) {
        if (self->spec.is_remote) {
            abandon_late_seats(daemon, self);
        }
    }
    usec deadline = tend_sweeper(daemon);
    if (!engine->settings.slurm.workers || !has_jobs(&engine->schedule)) {
        return deadline;
    }
    usec now = clock_steady();
    if (now >= engine->pool.look_at) {
        ask_for_workers(daemon, now);
        engine->pool.look_at = now + LOOK_INTERVAL;
    }
    return usec_min(deadline, engine->pool.look_at);
}

void pool_close(service *daemon, usec deadline) {
    child_finish(&daemon->engine.pool.sweeper, deadline);
    daemon->engine.pool.is_swept = false;
    (void)tend_sweeper(daemon);
    child_finish(&daemon->engine.pool.sweeper, deadline);
}
