#include "daemon/engine/seating.h"

#include "daemon/engine/chores.h"
#include "daemon/engine/devices.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/faults.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/engine/pool.h"
#include "daemon/engine/progress.h"
#include "daemon/engine/shelved.h"
#include "daemon/engine/supervisor.h"
#include "daemon/queue/jobs.h"

enum {
    CHECKPOINT_PHASES = 32,
    IDLE_SCENES_DIVISOR = 4, /* Scenes that no job uses may take this part of a device. */
};
#define EARLY_CHECKPOINT (100 * USEC_PER_MS)

/* Seats that begin together should not all write at once. */
static usec first_checkpoint(const engine_settings *values, const seat_plan *seat) {
    return values->checkpoint_interval -
           values->checkpoint_interval * (seat->number % CHECKPOINT_PHASES) / CHECKPOINT_PHASES / 2;
}

static begin_order begin_order_for(const service *daemon, const worker *self, const seat_plan *seat) {
    const job_entry *job = seat->frame->owner;
    const engine_settings *values = &daemon->engine.settings;
    uint64_t spare = self->plan->capacity_bytes - scheduler_bytes_in_use(self->plan, NULL);
    uint64_t most_spare = self->plan->capacity_bytes / IDLE_SCENES_DIVISOR;
    bool early = faults_are_recent(&job->run.faults) && EARLY_CHECKPOINT < values->checkpoint_interval;
    return (begin_order){.target = job_picture_target(job),
                         .view = job->view,
                         .source = job_recipe(job),
                         .tapes = job->tapes,
                         .scene = job->scene_key,
                         .scene_bytes = seat->frame->scene_bytes[self->spec.kind],
                         .spare_bytes = spare < most_spare ? spare : most_spare,
                         .film = job->run.first_film + FILM_NUMBERS_PER_SEAT * seat->number,
                         .inherited_steps = seat->number ? 0 : job->run.inherited_steps,
                         .joined_steps = seat->number && seat->frame->line.has_rounds ? job->run.inherited_steps : 0,
                         .tile_rows = values->tile_rows,
                         .paths_per_second = job->run.scene ? job->run.scene->paths_per_second : 0,
                         .first_checkpoint = early ? EARLY_CHECKPOINT : first_checkpoint(values, seat),
                         .checkpoint_interval = values->checkpoint_interval};
}

void seating_carry_out(void *context, const decision *choice) {
    service *daemon = context;
    worker *self = &daemon->engine.workers[choice->device];
    const seat_plan *seat = &self->plan->seats[choice->seat];
    message order = {.seat = choice->seat};
    switch (choice->kind) {
    case DECISION_SEAT:
        supervisor_wake(daemon, self);
        self->seats[choice->seat].loaded = false;
        self->seats[choice->seat].heard_at = clock_steady();
        job_seated(daemon, seat->frame->owner, self);
        order.kind = ORDER_BEGIN;
        order.begin = begin_order_for(daemon, self, seat);
        dispatcher_wake(daemon); /* Another job has moved up the queue, and the worker has new deadlines. */
        break;
    case DECISION_RANKS:
        order.kind = ORDER_RANKS;
        order.ranks = self->plan->ranks;
        break;
    case DECISION_LEASE:
        order.kind = ORDER_LEASE;
        order.lease = (film_band){choice->rows, choice->steps};
        break;
    case DECISION_CLOSE:
        if (seat->frame->line.frames && seat->frame->halted) { /* Its leases may hold frames of any length. */
            child_send(&self->process, &(message){.kind = ORDER_STOP, .seat = choice->seat, .stop = STOP_AFTER_LEASE});
        }
        order.kind = ORDER_DELIVER;
        /* A seat that leaves early does not finish the frame, and one that does finish it leaves none to another. */
        order.is_only_seat = seat->frame->seats_taken == 1 && (seat->frame->halted || !seat->frame->untaken_steps);
        order.is_only_seat &= !((const job_entry *)seat->frame->owner)->view.render.denoise; /* A converter's work. */
        break;
    }
    child_send(&self->process, &order);
}

void seating_vacate(service *daemon, worker *self, unsigned seat) {
    job_entry *job = supervisor_job_on(self, seat);
    job->run.awaits_disk = false;
    chores_note_seat_gone(job, &self->plan->seats[seat]);
    scheduler_vacate(&self->plan->seats[seat], clock_steady());
    job_seat_vacated(daemon, job, self);
}

static void take_seat_report(service *daemon, worker *self, const message *report) {
    unsigned seat = report->seat;
    job_entry *job = supervisor_job_on(self, seat);
    self->heard_at = self->seats[seat].heard_at = clock_steady();
    self->scene_bytes = report->scene_bytes;
    if (report->kind == REPORT_LEASE_DONE) {
        scheduler_lease_done(&self->plan->seats[seat], report->progress.lease_paths, report->progress.lease_seconds);
        job_note_lease(job, &report->progress);
    }
    switch (report->kind) {
    case REPORT_LOADED:
        self->seats[seat].loaded = true;
        self->plan->seats[seat].is_loading = false;
        job_loaded(daemon, job, self);
        break;
    case REPORT_LEASE_DONE:
    case REPORT_PROGRESS:
        self->busy_seconds += report->progress.device_seconds;
        job_note_progress(daemon, job, &report->progress);
        break;
    case REPORT_FRAMES:
        shelved_note_report(daemon, job, &report->shelved);
        break;
    case REPORT_HEAD:
        job->run.head = report->head;
        job_notify_head(job);
        break;
    case REPORT_PREVIEW:
        chores_note_preview(daemon, job, report->error.code ? &report->error : NULL);
        break;
    case REPORT_DISK_FULL:
        job->run.awaits_disk = true;
        break;
    case REPORT_FAILED:
        if (report->error.code == ERROR_NO_MEMORY && !self->seats[seat].loaded) {
            devices_note_shortage(self, &job->run.frame, report->free_bytes);
        }
        job_set_back(daemon, job, &report->error);
        break;
    default:
        self->failed_requests = 0;
        job->run.stored_picture = report->stored_picture;
        seating_vacate(daemon, self, seat);
    }
}

static bool is_expected(const worker *self, const message *report) {
    return supervisor_job_on(self, report->seat) && report->kind >= REPORT_LOADED && report->kind <= REPORT_FAILED &&
           (report->kind != REPORT_LEASE_DONE || self->plan->seats[report->seat].leases > 0);
}

void seating_read(service *daemon, worker *self) {
    message report;
    while (child_receive(&self->process, &report)) {
        if (self->state == WORKER_RETIRING) {
            continue;
        }
        if (report.kind == REPORT_DEVICE) {
            supervisor_note_ready(daemon, self, &report.device);
        } else if (report.kind == REPORT_ALLOCATION) {
            pool_note_allocation(self, &report.allocation);
        } else if (report.kind == REPORT_BROKEN) {
            supervisor_give_up(self, &report.error);
        } else if (self->abandoned_seats >> report.seat & 1) {
            self->abandoned_seats &= ~((uint32_t)(report.kind == REPORT_DONE) << report.seat);
        } else if (is_expected(self, &report)) {
            take_seat_report(daemon, self, &report);
        } else {
            error_set(&report.error, ERROR_DEVICE, "its worker reported on a job or a lease that it does not have");
            supervisor_give_up(self, &report.error);
        }
    }
    if (!self->process.connected && (self->state == WORKER_STARTING || self->state == WORKER_READY)) {
        supervisor_give_up(self, NULL);
    }
}
