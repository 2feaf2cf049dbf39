#include "daemon/engine/chores.h"

#include "daemon/engine/conversions.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/queue/jobs.h"
#include "daemon/store/results.h"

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
    if (watch->key.content == CONTENT_THUMBNAIL && !watch->key.width) {
        watch->key.width = DEFAULT_PREVIEW_WIDTH;
    }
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

static void give_file(job_watch *watch, const file_path *path, const kiln_error *error) {
    kiln_error failure;
    bool opened = error || result_file_open(path->text, &watch->file, &failure);
    watch_notify(watch, opened ? error : &failure);
}

void chores_note_result(const service *daemon, job_entry *job, const kiln_error *error) {
    file_path path = path_of_result(daemon->root.text, &job->record.shown.id, job->run.making);
    for (job_watch *watch = job->run.result_watches, *next = NULL; watch; watch = next) {
        next = watch->next;
        if (result_equals(watch->key, job->run.making)) {
            give_file(watch, &path, error);
        }
    }
    if (!job_keeps_result(&job->view, job->run.making)) {
        unlink(path.text);
    }
}

void chores_note_preview(service *daemon, job_entry *job, const kiln_error *error) {
    file_path path = path_of_preview(daemon->root.text, &job->record.shown.id);
    for (job_watch *watch = job->run.preview_watches, *next = NULL; watch; watch = next) {
        next = watch->next;
        if (watch->width == job->run.preview_width) {
            give_file(watch, &path, error);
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

/* Only the first seat has every row, and those that others have taken stay as they were in its film. */
static bool shows_all_bands(const service *daemon, const job_entry *job, const seat_plan *seat) {
    const job_run *run = &job->run;
    bool all_have_stored = !job->record.transient && run->loaded_at &&
                           clock_steady() - run->loaded_at > 2 * daemon->engine.settings.checkpoint_interval;
    return seat->number == 0 && !(run->frame.seats_taken > 1 && all_have_stored);
}

/* Asks the job's earliest seat, which has the most. While there are seats, its films are not all that it has. False if
 * no seat has the whole picture. */
static bool ask_seat(service *daemon, job_entry *job, uint32_t width) {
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
    bool has_picture = earliest && (!job->run.frame.line.is_banded || shows_all_bands(daemon, job, earliest));
    if (has_picture) {
        job->run.preview_width = width;
        job->run.preview_seat = earliest;
        child_send(&place->process, &(message){.kind = ORDER_PREVIEW,
                                               .seat = (unsigned)(earliest - place->plan->seats),
                                               .preview_width = width});
    }
    return has_picture;
}

static bool has_file(const service *daemon, const job_entry *job, result_key key) {
    return job_keeps_result(&job->view, key) &&
           access(path_of_result(daemon->root.text, &job->record.shown.id, key).text, F_OK) == 0;
}

bool chores_has_picture(const service *daemon, const job_entry *job) {
    return has_file(daemon, job, result_source(&job->view.render, 0, render_first_pass(&job->view.render)));
}

static const job_watch *longest_waiting(const job_watch *watches) {
    while (watches->next) {
        watches = watches->next;
    }
    return watches;
}

static void begin_result(service *daemon, job_entry *job) {
    result_key key = job->run.making = longest_waiting(job->run.result_watches)->key;
    convert_order order = {.task = CONVERT_RESULT, .target = job_picture_target(job), .key = key};
    kiln_error error = {0};
    if (job_is_queued(job) && !job_is_shelved(&job->view)) {
        error_set(&error, ERROR_CONFLICT, "the job renders on; wait for its end, or cancel it");
    }
    if (error.code || has_file(daemon, job, key)) {
        chores_note_result(daemon, job, error.code ? &error : NULL);
        dispatcher_wake(daemon); /* For the other watches. */
        return;
    }
    /* A single frame that was cancelled before it had rendered anything gets an empty picture. */
    if (job->record.shown.state == JOB_CANCELLED && job_keeps_result(&job->view, RESULT_NPY) &&
        key.pass == PASS_COLOR && !job->view.formulas.is_scored && !job->run.merged_late &&
        !chores_has_picture(daemon, job)) {
        order.task = CONVERT_MERGE;
        order.target.with_png = true;
    }
    conversions_paint(daemon, job, order);
}

/* Without a seat, a shelved job shows the last of the frames that are ready. */
static void begin_preview(service *daemon, job_entry *job) {
    uint32_t width = longest_waiting(job->run.preview_watches)->width;
    if (ask_seat(daemon, job, width)) {
        return;
    }
    uint32_t ready = job_is_shelved(&job->view) ? job->record.shown.frames_ready : 0;
    conversions_paint(daemon, job,
                      (convert_order){.task = CONVERT_PREVIEW,
                                      .target = job_picture_target(job),
                                      .preview_width = width,
                                      .from_npy = ready || (!job_is_queued(job) && chores_has_picture(daemon, job)),
                                      .key = {ready ? ready - 1 : 0, CONTENT_THUMBNAIL,
                                              render_first_pass(&job->view.render), FORMAT_PNG, width}});
}

static void begin_chore(service *daemon, job_entry *job) {
    if (job->run.merging) {
        conversions_paint(daemon, job,
                          (convert_order){.task = CONVERT_MERGE,
                                          .target = job_picture_target(job),
                                          .steps = job_merge_steps(job),
                                          .denoises = job_merge_denoises(job)});
    } else if (job->run.result_watches) {
        begin_result(daemon, job);
    } else {
        begin_preview(daemon, job);
    }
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
