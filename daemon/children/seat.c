#include "daemon/children/seat.h"

#include "daemon/children/parent.h"
#include "daemon/formulas/kinds.h"

#include <stdlib.h>
#include <unistd.h>

/* The daemon ranks the seats again at each report, so this is also the length of a turn. */
#define PROGRESS_INTERVAL (20 * USEC_PER_MS)
#define REMOTE_PROGRESS_INTERVAL (100 * USEC_PER_MS) /* A turn must outlast a round trip. */
#define FULL_DISK_INTERVAL (500 * USEC_PER_MS)
#define LAUNCH_OVERHEAD_SECONDS 50e-6

static const seat_work *work_of(const seat_job *job) {
    static const seat_work *const works[JOB_KIND_COUNT] = {
        [KIND_SCENE] = &SCENE_SEAT,   [KIND_BATCH] = &BATCH_SEAT,           [KIND_FORMULA] = &FORMULA_SEAT,
        [KIND_SCORES] = &SCORES_SEAT, [KIND_POPULATION] = &POPULATION_SEAT,
    };
    return works[job_kind_of(&job->order.view)];
}

void seat_report(const seat_job *job, message content) {
    content.seat = job->index;
    content.scene_bytes = job->shop->scenes.bytes;
    content.free_bytes = job->free_bytes;
    parent_send(&content);
}

void seat_exit_if_broken(const seat_job *job, const kiln_error *error) {
    if (error->code == ERROR_DEVICE) {
        seat_report(job, (message){.kind = REPORT_BROKEN, .error = *error});
        _exit(1);
    }
}

void seat_report_preview(const seat_job *job, const kiln_error *error) {
    message answer = {.kind = REPORT_PREVIEW};
    if (error) {
        seat_exit_if_broken(job, error);
        answer.error = *error;
    }
    berth_hand_over(job->berth);
    seat_report(job, answer);
}

static void report_progress(seat_job *job, message_kind kind) {
    job->reported = clock_steady();
    seat_report(job, (message){.kind = kind, .progress = job->progress});
    job->progress =
        (progress_report){.lease_paths = job->progress.lease_paths, .lease_seconds = job->progress.lease_seconds};
}

bool seat_check_room(seat_job *job, uint64_t bytes, kiln_error *error) {
    job->free_bytes = device_free_bytes(job->shop->target);
    return bytes <= job->free_bytes || error_no_memory(error);
}

static bool begin(seat_job *job, const begin_order *order, kiln_error *error) {
    workshop *shop = job->shop;
    job->order = *order;
    job->berth = order->berth ? berth_open(shop->root, job->index, order, shop->spool_wait) : NULL;
    job->root = job->berth ? berth_root(job->berth) : shop->root;
    job->path_worth = 1;
    job->state = calloc(1, work_of(job)->state_size);
    if (!job->state) {
        return error_no_memory(error);
    }
    loaded_scenes_trim(&shop->scenes, &order->scene, order->spare_bytes);
    bool ok = work_of(job)->begin(job, error);
    if (!ok && error->code == ERROR_NO_MEMORY) {
        pthread_rwlock_wrlock(&shop->freeing);
        loaded_scenes_trim(&shop->scenes, &order->scene, 0);
        pthread_rwlock_unlock(&shop->freeing);
        ok = work_of(job)->begin(job, error);
    }
    if (ok) {
        seat_report(job, (message){.kind = REPORT_LOADED});
    }
    return ok;
}

/* False if the seat is stopped at least this harshly instead. */
static bool await_turn(seat_job *job, stop_level heeded) {
    seat_news news;
    while ((news = turns_await(&job->shop->turns, job->index, heeded)).preview_width) {
        work_of(job)->preview(job, news.preview_width);
    }
    return news.stop < heeded;
}

bool seat_await_turn(seat_job *job) {
    job->is_cut = !await_turn(job, STOP_NOW);
    return !job->is_cut;
}

void seat_pass_turn(const seat_job *job) {
    turns_pass(&job->shop->turns, job->index);
}

stop_level seat_stop_level(const seat_job *job) {
    return turns_stop_level(&job->shop->turns, job->index);
}

void seat_reach(seat_job *job, uint64_t lease_paths) {
    if (lease_paths > job->progress.lease_paths) {
        job->progress.line_paths += lease_paths - job->progress.lease_paths;
        job->progress.lease_paths = lease_paths;
    }
}

void seat_fail(seat_job *job, const kiln_error *error) {
    seat_exit_if_broken(job, error);
    job->failed = true;
    seat_report(job, (message){.kind = REPORT_FAILED, .error = *error});
}

bool seat_observe_launch(void *context, const launch_report *launch) {
    seat_job *job = context;
    progress_report *progress = &job->progress;
    double seconds = launch->milliseconds / 1e3 + LAUNCH_OVERHEAD_SECONDS;
    progress->paths += launch->paths;
    seat_reach(job,
               progress->lease_paths + (uint64_t)((double)(launch->paths + launch->skipped_paths) * job->path_worth));
    progress->device_seconds += seconds;
    progress->lease_seconds += seconds;
    progress->launches++;
    progress->longest_launch_ms = fmax(progress->longest_launch_ms, launch->milliseconds);
    usec interval = job->berth ? REMOTE_PROGRESS_INTERVAL : PROGRESS_INTERVAL;
    if (clock_steady() - job->reported >= interval || turns_must_wait(&job->shop->turns, job->index)) {
        report_progress(job, REPORT_PROGRESS);
    }
    return launch->is_last || seat_await_turn(job);
}

static bool take_lease(seat_job *job, step_span steps, kiln_error *error) {
    job->progress = (progress_report){0};
    bool begins = await_turn(job, STOP_AFTER_LEASE);
    job->reported = clock_steady();
    if (begins && !work_of(job)->lease(job, steps, error)) {
        return false;
    }
    report_progress(job, REPORT_LEASE_DONE);
    return true;
}

/* The worker has the only copy, so it keeps it until the disk has room. A transient job's caller is told instead. */
static bool await_disk(const seat_job *job, const kiln_error *error) {
    if (error->code != ERROR_NO_SPACE || !job->order.target.durable || seat_stop_level(job) == STOP_AND_DISCARD) {
        return false;
    }
    seat_report(job, (message){.kind = REPORT_DISK_FULL});
    usleep(FULL_DISK_INTERVAL);
    return true;
}

static bool deliver(seat_job *job, bool is_only_seat, kiln_error *error) {
    while (seat_stop_level(job) != STOP_AND_DISCARD && !work_of(job)->deliver(job, is_only_seat, error)) {
        if (!await_disk(job, error)) {
            return false;
        }
    }
    return true;
}

static bool carry_out(seat_job *job, const message *order, kiln_error *error) {
    switch (order->kind) {
    case ORDER_BEGIN:
        return begin(job, &order->begin, error);
    case ORDER_LEASE:
        job->rows = order->lease.rows;
        return take_lease(job, order->lease.steps, error);
    default:
        return deliver(job, order->is_only_seat, error);
    }
}

static void settle_job(seat_job *job) {
    if (job->state && work_of(job)->settle) {
        work_of(job)->settle(job);
    }
}

static void clear_job(seat_job *job) {
    if (job->state) {
        work_of(job)->clear(job);
    }
    free(job->state);
    berth_close(job->berth);
    *job = (seat_job){.shop = job->shop, .index = job->index};
}

void seat_serve(workshop *shop, unsigned index) {
    seat_job job = {.shop = shop, .index = index};
    message order;
    while (turns_next_order(&shop->turns, index, &order)) {
        kiln_error error;
        if (!job.failed && !carry_out(&job, &order, &error)) {
            seat_fail(&job, &error);
        }
        if (order.kind == ORDER_DELIVER) {
            settle_job(&job);
            berth_hand_over(job.berth);
            /* Someone waits for the picture, so the report comes before the freeing. */
            pthread_rwlock_rdlock(&shop->freeing);
            seat_report(&job, (message){.kind = REPORT_DONE, .stored_picture = job.stored_picture});
            clear_job(&job);
            pthread_rwlock_unlock(&shop->freeing);
        }
    }
    settle_job(&job);
    clear_job(&job);
}
