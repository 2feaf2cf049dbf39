/* Opening the engine, and the calls on its jobs. Those on devices are in devices.c, and on pictures in chores.c. */
#include "daemon/engine/engine.h"

#include "daemon/engine/chores.h"
#include "daemon/engine/devices.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/engine/progress.h"
#include "daemon/queue/changes.h"

#include <sys/eventfd.h>
#include <unistd.h>

bool engine_open(service *daemon, const device_list *devices, const engine_settings *values, kiln_error *error) {
    engine_state *engine = &daemon->engine;
    engine->settings = *values;
    engine->worker_count = devices->count;
    engine->schedule = (schedule){.devices = engine->plans, .device_count = devices->count};
    engine->nursery = NURSERY_IDLE;
    TAILQ_INIT(&engine->chores);
    for (size_t i = 0; i < devices->count; i++) {
        worker *place = &engine->workers[i];
        *place = (worker){.spec = devices->items[i], .plan = &engine->plans[i]};
        *place->plan = (device_plan){.kind = place->spec.kind, .is_remote = place->spec.is_remote, .model = ""};
        engine->with_bvh = engine->with_bvh || place->spec.kind == DEVICE_CUDA;
    }
    engine->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return engine->wake_fd >= 0 || error_from_errno(error, "cannot start");
}

bool engine_start(service *daemon, kiln_error *error) {
    devices_restore(daemon);
    daemon->engine.has_dispatcher = pthread_create(&daemon->engine.dispatcher, NULL, dispatcher_run, daemon) == 0;
    return daemon->engine.has_dispatcher || error_set(error, ERROR_SYSTEM, "cannot start a thread");
}

void engine_stop(service *daemon) {
    engine_state *engine = &daemon->engine;
    if (engine->has_dispatcher) {
        dispatcher_wake(daemon);
        pthread_join(engine->dispatcher, NULL);
    }
    scheduler_close(&engine->schedule);
    if (engine->worker_count && engine->wake_fd >= 0) {
        close(engine->wake_fd);
    }
    engine->wake_fd = -1;
}

void engine_configure(service *daemon, const engine_settings *values) {
    daemon->engine.settings = *values;
    dispatcher_wake(daemon);
}

bool engine_add(service *daemon, job_entry *job, kiln_error *error) {
    if (!scheduler_user(&daemon->engine.schedule, job->record.shown.owner)) {
        return error_no_memory(error);
    }
    job_run *run = &job->run;
    run->cancelled = run->merged_late = run->awaits_device = false;
    run->had_picture = chores_has_picture(daemon, job);
    run->not_before = 0;
    run->faults = (fault_record){0};
    run->frame = (frame_plan){.owner = job, .serial = job->record.serial};
    job->setback.code = ERROR_NONE;
    job->phase = PHASE_RENDER;
    job->holds++;
    if (job->record.shown.state == JOB_PAUSED || job_is_shelved(&job->view)) {
        job_show_stored_progress(daemon, job);
    }
    if (job->record.shown.state != JOB_PAUSED) {
        job->record.shown.state = JOB_QUEUED;
        job_wait_in_line(daemon, job);
    }
    return true;
}

void engine_update(service *daemon, job_entry *job) {
    frame_plan *frame = &job->run.frame;
    if (frame->flow) {
        scheduler_move(frame, &frame->flow->user->flows[job->record.shown.priority]);
    }
    if (job_samples_were_raised(job)) {
        frame->ready = frame->ready && frame->seats;
        job_rescale_progress(job);
        job_halt(daemon, job, STOP_AFTER_LEASE);
    }
    dispatcher_wake(daemon);
}

void engine_pause(service *daemon, job_entry *job) {
    if (!job_is_queued(job) || job->run.cancelled || job->record.shown.state == JOB_PAUSED) {
        return;
    }
    job->record.shown.state = JOB_PAUSED;
    job_halt(daemon, job, STOP_AFTER_LEASE);
    if (!job->run.frame.seats) {
        job_leave_line(daemon, job);
    }
    job_changed(daemon, job);
}

void engine_resume(service *daemon, job_entry *job) {
    if (!job_is_queued(job) || job->record.shown.state != JOB_PAUSED) {
        return;
    }
    job->record.shown.state = JOB_QUEUED;
    if (!job->run.frame.seats && !job->run.merging) {
        job_wait_in_line(daemon, job);
    }
    job_changed(daemon, job);
}

void engine_cancel(service *daemon, job_entry *job) {
    job_run *run = &job->run;
    if (job->deleted) {
        chores_abandon(job);
    }
    dispatcher_wake(daemon);
    if (!job_is_queued(job) || (run->cancelled && !job->deleted)) {
        return;
    }
    if (run->importer) {
        child_kill(&run->importer->process);
    }
    run->cancelled = true;
    job_halt(daemon, job, job->deleted ? STOP_AND_DISCARD : STOP_NOW);
    if (!run->frame.seats && (job->deleted || !run->merging)) {
        job_settle_cancelled(daemon, job);
    }
}

static const char *reason_to_wait(const job_run *run) {
    static const char *const obstacles[] = {
        [OBSTACLE_ROOM] = "room on a device",
        [OBSTACLE_FOREIGN_MEMORY] = "memory that another program holds",
        [OBSTACLE_NO_DEVICE] = "a device that it can use",
    };
    if (run->awaits_disk || run->not_before > clock_steady()) {
        return run->awaits_disk ? "disk space" : run->delayed_for;
    }
    if (run->scene && run->scene->state == SCENE_IMPORTING) {
        return "its scene to be imported";
    }
    if (run->awaits_device) {
        return obstacles[OBSTACLE_NO_DEVICE];
    }
    return run->frame.ready ? obstacles[run->frame.obstacle] : NULL;
}

/* A frame with `seconds` may end long before its samples do. */
static void heed_time_limit(const job_entry *job, job_snapshot *out) {
    double limit = job->view.render.seconds;
    if (limit > 0 && !job_is_shelved(&job->view)) {
        double used = fmin(job->record.shown.stats.device_seconds / limit, 0.999);
        out->progress = fmax(out->progress, used);
        out->eta_seconds = job->run.frame.seats ? fmin(out->eta_seconds, limit * (1 - used)) : 0;
    }
}

void engine_forecast(service *daemon, job_entry *job, job_snapshot *out) {
    (void)daemon;
    if (job_is_queued(job) && job->run.frame.flow && job->record.shown.state != JOB_PAUSED) {
        frame_forecast forecast = scheduler_forecast(&job->run.frame);
        out->queue_position = forecast.position;
        out->eta_seconds = forecast.seconds;
        heed_time_limit(job, out);
        out->waiting_for = reason_to_wait(&job->run);
    }
}

void engine_forget(job_entry *job) {
    scheduler_forget(&job->run.frame);
    span_list_free(&job->run.done_frames);
}
