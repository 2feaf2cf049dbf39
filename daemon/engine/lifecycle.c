#include "daemon/engine/lifecycle.h"

#include "daemon/children/films.h"
#include "daemon/engine/chores.h"
#include "daemon/engine/conversions.h"
#include "daemon/engine/devices.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/faults.h"
#include "daemon/engine/models.h"
#include "daemon/engine/progress.h"
#include "daemon/engine/shelved.h"
#include "daemon/queue/changes.h"
#include "daemon/store/shelf.h"

/* The speed may have been measured on a faster device. */
#define MOST_FIRST_LEASE_SCALE 16.0

enum {
    MOST_LEFT_FILMS = 8 /* By seats that have left an attempt. Then a new one takes them over. */
};

static void describe_frame(job_entry *job) {
    frame_plan *frame = &job->run.frame;
    frame->line = job_line(job);
    frame->devices = job->allowed_devices ? job->allowed_devices : ALL_DEVICES;
}

void job_wait_in_line(service *daemon, job_entry *job) {
    const job_snapshot *shown = &job->record.shown;
    describe_frame(job);
    if (!job->run.frame.flow) {
        user_plan *user = scheduler_user(&daemon->engine.schedule, shown->owner); /* Made by engine_add. */
        scheduler_add(&job->run.frame, &user->flows[shown->priority], clock_steady());
    }
    dispatcher_wake(daemon);
}

static bool is_cut_short(const job_entry *job) {
    return job->run.cancelled && job_line_paths_done(job) < line_paths(job_line(job));
}

uint64_t job_merge_steps(const job_entry *job) {
    return is_cut_short(job) ? 0 : line_steps(job->run.cancelled ? job_line(job) : job->run.frame.line);
}

bool job_merge_denoises(const job_entry *job) {
    return job->run.merging && job->view.render.denoise && !is_cut_short(job);
}

void job_leave_line(service *daemon, job_entry *job) {
    scheduler_remove(&daemon->engine.schedule, &job->run.frame);
    if (job->run.scene && !job_merge_denoises(job)) {
        scene_cache_release(&daemon->cache, job->run.scene);
        job->run.scene = NULL;
    }
    dispatcher_wake(daemon);
}

static void end(service *daemon, job_entry *job, job_state state) {
    job->run.merging = false;
    job_leave_line(daemon, job);
    job_ended(daemon, job, state);
}

static void clear_folder(const service *daemon, const job_entry *job) {
    folder_sweep(path_in_job(daemon->root.text, &job->record.shown.id, "").text, NULL, NULL);
}

static void keep_earlier_picture(service *daemon, job_entry *job, const kiln_error *error) {
    kiln_error warning = *error;
    error_prefix(&warning, "rendering on failed, so the job keeps its earlier picture");
    error_locate(&warning, RENDER_ON_POINTER);
    log_line(LEVEL_WARNING, "job %s: %s", job->record.shown.id.text, warning.message);
    job_warn(job, &warning);
    end(daemon, job, JOB_CANCELLED);
}

/* Whatever ends a shelved job, the frames that are done stay. */
static void end_shelved(service *daemon, job_entry *job, job_state state) {
    job->record.shown.progress = (double)job->record.shown.frames_done / job->record.shown.frames;
    shelf_remove_parts(daemon->root.text, &job->record.shown.id);
    end(daemon, job, state);
}

void job_fail(service *daemon, job_entry *job, const kiln_error *error) {
    if (job->run.had_picture) {
        keep_earlier_picture(daemon, job, error);
        return;
    }
    job->setback = *error;
    job->record.shown.error = &job->setback;
    if (job_is_shelved(&job->view)) {
        job_show_stored_progress(daemon, job);
        end_shelved(daemon, job, JOB_FAILED);
        return;
    }
    job->record.shown.progress = 0;
    clear_folder(daemon, job);
    end(daemon, job, JOB_FAILED);
}

/* Leaves the films from which a job that was cut short can render on. */
static void prune_films(const service *daemon, job_entry *job) {
    stored_work stored = {0};
    kiln_error ignored;
    if (job->record.transient) {
        films_remove(daemon->root.text, &job->record.shown.id, UINT32_MAX);
    } else {
        (void)job_find_stored(daemon, job, FILMS_TO_RENDER_ON, &stored, &ignored);
    }
    stored_work_free(&stored);
}

/* Its picture is stored. */
static void complete(service *daemon, job_entry *job) {
    if (is_cut_short(job)) {
        prune_films(daemon, job);
        end(daemon, job, JOB_CANCELLED);
    } else {
        job->record.shown.progress = 1;
        end(daemon, job, JOB_DONE);
    }
}

static void begin_merge(service *daemon, job_entry *job) {
    if (job_is_shelved(&job->view)) {
        end_shelved(daemon, job, JOB_DONE);
        return;
    }
    job->run.merging = true;
    job_leave_line(daemon, job);
    chores_add(daemon, job);
}

void job_settle_cancelled(service *daemon, job_entry *job) {
    if (job_is_shelved(&job->view)) {
        job_show_stored_progress(daemon, job);
        end_shelved(daemon, job, shelved_is_complete(job) ? JOB_DONE : JOB_CANCELLED);
        return;
    }
    stored_work stored = {0};
    kiln_error error;
    bool has_films =
        !job->deleted && job_find_stored(daemon, job, FILMS_TO_LOOK_AT, &stored, &error) && job->run.first_film;
    if (!is_cut_short(job) || job->view.formulas.count) {
        /* Some of what it traced may have been lost with a worker, and formulas keep nothing that was cut. */
        job_show_stored(daemon, job, &stored);
    }
    stored_work_free(&stored);
    if (has_films) {
        begin_merge(daemon, job);
    } else {
        end(daemon, job, JOB_CANCELLED);
    }
}

/* ---- Beginning an attempt ---- */

/* A scene that can use more than it needs gets up to half of a device. False if that is not known yet. */
static bool grant_useful_bytes(const service *daemon, job_entry *job) {
    const job_work *work = job_work_of(&job->view);
    frame_plan *frame = &job->run.frame;
    uint64_t useful = work->useful_bytes
                          ? work->useful_bytes(path_in_scene(daemon->root.text, &job->scene_key, "").text, &job->view)
                          : 0;
    bool is_known = !useful;
    for (int kind = 0; useful && kind < DEVICE_KIND_COUNT; kind++) {
        uint64_t capacity = devices_least_capacity(daemon, frame->devices, kind);
        if (capacity != UINT64_MAX) {
            double spare = ((double)capacity - (double)frame->render_bytes[kind]) / 2;
            frame->scene_bytes[kind] = (uint64_t)fmax((double)frame->scene_bytes[kind], fmin((double)useful, spare));
            is_known = true;
        }
    }
    return is_known;
}

static bool measure(const service *daemon, job_entry *job, kiln_error *error) {
    frame_plan *frame = &job->run.frame;
    const job_work *work = job_work_of(&job->view);
    file_path folder = path_in_scene(daemon->root.text, &job->scene_key, "");
    frame->scene = job->view.batch.changes_scene ? (const void *)job : job->run.scene; /* No other can share that. */
    for (int kind = 0; kind <= (daemon->engine.with_bvh ? DEVICE_CUDA : DEVICE_CPU); kind++) {
        frame->render_bytes[kind] = work->render_bytes(kind, &job->view);
        if (job->run.scene && !work->measure_scene(kind, folder.text, &job->view, &frame->scene_bytes[kind], error)) {
            return false;
        }
    }
    return true;
}

static bool traces_every_path(const job_entry *job) {
    const render_settings *render = &job->view.render;
    return job_kind_of(&job->view) == KIND_SCENE && job->run.scene && !render_stops_early(render) &&
           passes_have(render_passes(render), PASS_COLOR);
}

/* Of all that decides what a scene's paths cost. */
static digest view_digest(const job_entry *job) {
    job_view view;
    memcpy(&view, &job->view, sizeof view);
    view.render.samples = view.render.seed = 0;
    return digest_of((byte_span){(const uint8_t *)&view, sizeof view});
}

void job_note_lease(job_entry *job, const progress_report *progress) {
    if (traces_every_path(job) && progress->lease_seconds > 0) {
        const work_line *line = &job->run.frame.line;
        bool had_every_row = !line->is_banded && progress->lease_paths >= (uint64_t)line->width * line->height;
        job->run.scene->measured_view = had_every_row ? view_digest(job) : (digest){0};
        job->run.scene->paths_per_second = (double)progress->lease_paths / progress->lease_seconds;
    }
}

/* Each lease ends on an emptying device, which a short job feels. So one that should fit in a lease is not measured
 * first, unless someone may want its picture before it is finished. Another view may be far slower. */
static void lengthen_first_lease(job_entry *job) {
    work_line *line = &job->run.frame.line;
    double paths = (double)line_paths(*line);
    if (traces_every_path(job) && job->record.transient && !job->channel && job->record.max_seconds == 0 &&
        paths <= job->run.scene->paths_per_second * LEASE_SECONDS &&
        strcmp(job->run.scene->measured_view.hex, view_digest(job).hex) == 0) {
        line->first_lease_scale = fmin(paths / FIRST_GPU_LEASE_PATHS, MOST_FIRST_LEASE_SCALE);
    }
}

static bool begin_attempt(service *daemon, job_entry *job, kiln_error *error) {
    job_run *run = &job->run;
    stored_work stored = {0};
    const char *model = NULL;
    describe_frame(job);
    bool ok = measure(daemon, job, error) && job_find_stored(daemon, job, FILMS_TO_RENDER_ON, &stored, error);
    run->awaits_device =
        ok && !(grant_useful_bytes(daemon, job) && models_find(daemon, run->frame.devices, stored.model, &model));
    if (ok && !run->awaits_device) {
        job_show_stored(daemon, job, &stored);
        ok = (!job_is_shelved(&job->view) || shelved_check_room(daemon, job, error)) &&
             scheduler_begin_attempt(&run->frame, &stored.steps, model, error);
        run->inherited_steps = span_list_steps(&stored.steps);
        run->stored_picture = false;
        run->head = (head_report){0};
        lengthen_first_lease(job);
        run->loaded_at = 0;
        run->attempt_device_seconds = 0;
        run->earlier_render_seconds = job->record.shown.stats.render_seconds;
        job_show_warnings(job);
        faults_note_stored(&run->faults, run->inherited_steps);
    }
    stored_work_free(&stored);
    return ok;
}

static void recover(service *daemon, job_entry *job, const kiln_error *cause, worker *place) {
    kiln_error verdict;
    if (faults_judge(daemon, job, cause, place, &verdict)) {
        job_fail(daemon, job, &verdict);
    }
}

/* The daemon's own memory may be there in a moment, whereas a converter's shortage is final. */
static void recover_unseated(service *daemon, job_entry *job, kiln_error *cause) {
    cause->code = cause->code == ERROR_NO_MEMORY ? ERROR_SYSTEM : cause->code;
    dispatcher_wake(daemon);
    recover(daemon, job, cause, NULL);
}

/* A job that has films did fit once, so it waits for the settings to allow it again. */
static void fail_unless_it_fits(service *daemon, job_entry *job) {
    kiln_error error;
    if (!job->run.inherited_steps && !devices_check_fits(daemon, &job->run.frame, &error)) {
        job_fail(daemon, job, &error);
    }
}

void job_prepare(service *daemon, job_entry *job) {
    job_run *run = &job->run;
    kiln_error error;
    if (run->frame.ready && run->frame.model && !models_include(daemon, run->frame.devices, run->frame.model)) {
        run->frame.ready = false; /* Slurm has given nodes of another model since. */
    }
    if (run->frame.ready) {
        fail_unless_it_fits(daemon, job);
        return;
    }
    if (run->importer || run->painter || run->not_before > clock_steady()) {
        return;
    }
    const job_work *work = job_work_of(&job->view);
    bool imports = !work->imports || work->imports(&job->view);
    if (imports && !run->scene && !(run->scene = scene_cache_hold(&daemon->cache, &job->scene_key))) {
        error_no_memory(&error);
        recover_unseated(daemon, job, &error);
    } else if (imports && run->scene->state == SCENE_ABSENT) {
        conversions_import(daemon, job);
    } else if ((!imports || run->scene->state == SCENE_READY) && !begin_attempt(daemon, job, &error)) {
        recover_unseated(daemon, job, &error);
    } else if (run->frame.ready && !run->frame.untaken_steps) {
        begin_merge(daemon, job);
    } else if (run->frame.ready) {
        fail_unless_it_fits(daemon, job);
    }
}

/* ---- Ending an attempt ---- */

void job_halt(service *daemon, job_entry *job, stop_level stop) {
    job->run.frame.halted = true;
    for (size_t i = 0; job->run.frame.seats && i < daemon->engine.worker_count; i++) {
        worker *place = &daemon->engine.workers[i];
        for (unsigned seat = 0; seat < SEATS_PER_DEVICE; seat++) {
            if (place->plan->seats[seat].frame == &job->run.frame) {
                child_send(&place->process, &(message){.kind = ORDER_STOP, .seat = seat, .stop = stop});
            }
        }
    }
    dispatcher_wake(daemon);
}

void job_set_back(service *daemon, job_entry *job, const kiln_error *cause) {
    if (!job->setback.code) {
        job->setback = *cause;
    }
    job_halt(daemon, job, STOP_AFTER_LEASE);
}

/* Its attempt has not ended it, so it waits for another. */
static void go_on(service *daemon, job_entry *job) {
    job_snapshot *shown = &job->record.shown;
    if (shown->state == JOB_PAUSED) {
        job_leave_line(daemon, job);
        return;
    }
    job_wait_in_line(daemon, job);
    if (shown->state == JOB_RUNNING) {
        shown->state = JOB_QUEUED;
        job_changed(daemon, job);
    }
}

void job_seat_vacated(service *daemon, job_entry *job, worker *place) {
    job_run *run = &job->run;
    if (run->frame.seats > 0) {
        /* Bands are small, and near a frame's end each device leaves one as it runs out of rows. */
        size_t most_left = MOST_LEFT_FILMS + (run->frame.line.is_banded ? 2 * daemon->engine.worker_count : 0);
        if (run->frame.seats_taken - run->frame.seats > most_left && run->frame.untaken_steps) {
            job_halt(daemon, job, STOP_AFTER_LEASE);
        }
        return;
    }
    kiln_error cause = job->setback;
    job->setback.code = ERROR_NONE;
    bool is_shelved = job_is_shelved(&job->view);
    bool did_all =
        is_shelved ? shelved_is_complete(job) : !cause.code && !run->frame.halted && !run->frame.untaken_steps;
    if (run->stored_picture && !job->deleted && (run->cancelled || !job_samples_were_raised(job))) {
        place->ruined_jobs = 0;
        complete(daemon, job);
    } else if (run->cancelled) {
        job_settle_cancelled(daemon, job);
    } else if (did_all) {
        place->ruined_jobs = 0;
        begin_merge(daemon, job);
    } else {
        go_on(daemon, job);
        if (cause.code) {
            recover(daemon, job, &cause, place);
        }
    }
}

void job_merged(service *daemon, job_entry *job, const kiln_error *error) {
    job->run.merging = false;
    if (!error && (job->run.cancelled || !job_samples_were_raised(job))) {
        complete(daemon, job);
    } else if (job->run.cancelled) {
        end(daemon, job, JOB_CANCELLED); /* Its films stay, and the picture is made when it is asked for. */
    } else {
        go_on(daemon, job);
        if (error) {
            recover(daemon, job, error, NULL);
        }
    }
}
