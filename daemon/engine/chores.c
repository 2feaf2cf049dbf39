#include "daemon/engine/chores.h"

#include "daemon/engine/conversions.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/queue/jobs.h"

#include <unistd.h>

enum {
    DEFAULT_PREVIEW_WIDTH = 640
};

void chores_add(service *daemon, job_entry *job) {
    if (!job->run.has_chores) {
        job->run.has_chores = true;
        job->holds++;
        TAILQ_INSERT_TAIL(&daemon->engine.chores, job, run.in_chores);
    }
    dispatcher_wake(daemon);
}

void engine_make_result(service *daemon, job_entry *job, job_watch *watch) {
    watch_add(&job->run.result_watches, watch);
    chores_add(daemon, job);
}

void engine_preview(service *daemon, job_entry *job, job_watch *watch) {
    watch->width = watch->width ? watch->width : DEFAULT_PREVIEW_WIDTH;
    watch_add(&job->run.preview_watches, watch);
    chores_add(daemon, job);
}

void chores_abandon(job_entry *job) {
    kiln_error error;
    job_not_found(&error);
    watch_notify_all(&job->run.result_watches, &error);
    watch_notify_all(&job->run.preview_watches, &error);
    if (job->run.painter) {
        child_kill(&job->run.painter->process);
    }
}

void chores_note_result(job_entry *job, const kiln_error *error) {
    watch_notify_all(&job->run.result_watches, error);
}

void chores_note_preview(service *daemon, job_entry *job, const kiln_error *error) {
    file_path path = path_of_preview(daemon->root.text, &job->record.shown.id);
    for (job_watch *watch = job->run.preview_watches, *next = NULL; watch; watch = next) {
        next = watch->next;
        kiln_error failure;
        if (watch->width == job->run.preview_width) {
            bool opened = error || result_file_open(path.text, &watch->file, &failure);
            watch_notify(watch, opened ? error : &failure);
        }
    }
    unlink(path.text);
    job->run.preview_width = 0;
    job->run.preview_seat = NULL;
}

void chores_note_seat_gone(job_entry *job, const seat_plan *seat) {
    if (job->run.preview_seat == seat) {
        job->run.preview_width = 0;
        job->run.preview_seat = NULL;
    }
}

/* Asks the job's earliest seat, which has the most. While there are seats, its films are not all that it has. */
static void ask_seat(service *daemon, job_entry *job) {
    worker *place = NULL;
    seat_plan *earliest = NULL;
    for (worker *each = daemon->engine.workers; each < daemon->engine.workers + daemon->engine.worker_count; each++) {
        for (seat_plan *seat = each->plan->seats; seat < each->plan->seats + SEATS_PER_DEVICE; seat++) {
            if (seat->frame == &job->run.frame && (!earliest || seat->number < earliest->number)) {
                place = each;
                earliest = seat;
            }
        }
    }
    if (earliest) {
        job->run.preview_seat = earliest;
        child_send(&place->process, &(message){.kind = ORDER_PREVIEW,
                                               .seat = (unsigned)(earliest - place->plan->seats),
                                               .preview_width = job->run.preview_width});
    }
}

bool chores_has_npy(const service *daemon, const job_entry *job) {
    return access(path_of_result(daemon->root.text, &job->record.shown.id, RESULT_NPY).text, F_OK) == 0;
}

static uint32_t longest_awaited_width(const job_watch *watches) {
    while (watches->next) {
        watches = watches->next;
    }
    return watches->width;
}

static void begin_chore(service *daemon, job_entry *job) {
    job_run *run = &job->run;
    convert_order order = {.task = CONVERT_MERGE, .target = job_picture_target(job)};
    if (run->merging) {
        order.steps = job_merge_steps(job);
        order.denoises = job_merge_denoises(job);
        order.scene = job->scene_key;
    } else if (run->result_watches && job_is_queued(job)) {
        chores_note_result(job, NULL); /* It renders on, and the caller will find that out. */
        return;
    } else if (run->result_watches) {
        /* A job that was cancelled before it had rendered anything gets an empty picture. */
        order.task =
            job->record.shown.state == JOB_CANCELLED && !chores_has_npy(daemon, job) ? CONVERT_MERGE : CONVERT_RESULT;
        order.target.with_png = true;
    } else if (run->frame.seats) {
        run->preview_width = longest_awaited_width(run->preview_watches);
        ask_seat(daemon, job);
        return;
    } else {
        order.task = CONVERT_PREVIEW;
        order.preview_width = longest_awaited_width(run->preview_watches);
        order.from_npy = !job_is_queued(job) && chores_has_npy(daemon, job);
    }
    conversions_paint(daemon, job, order);
}

void chores_advance(service *daemon) {
    for (job_entry *job = TAILQ_FIRST(&daemon->engine.chores), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, run.in_chores);
        job_run *run = &job->run;
        if (run->painter || run->preview_width) {
            continue;
        }
        if (run->merging || run->result_watches || run->preview_watches) {
            begin_chore(daemon, job);
        } else {
            run->has_chores = false;
            TAILQ_REMOVE(&daemon->engine.chores, job, run.in_chores);
            jobs_release(daemon, job);
        }
    }
}
