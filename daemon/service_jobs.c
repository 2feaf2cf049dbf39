/* The service's calls that read a job: its state and its end. */
#include "daemon/queue/jobs.h"

bool service_get_job(service *daemon, const caller *who, const char *id, arena *memory, job_snapshot *out,
                     kiln_error *error) {
    job_record shown;
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_LINK, id, error);
    bool ok = job && job_show(daemon, job, memory, &shown, error);
    if (job) {
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
    if (ok) {
        *out = shown.shown;
    }
    return ok;
}

void service_watch_end(service *daemon, const caller *who, const char *id, job_watch *watch) {
    service_watch_frame(daemon, who, id, UINT32_MAX, watch);
}

void service_watch_frame(service *daemon, const caller *who, const char *id, uint32_t frame, job_watch *watch) {
    kiln_error error;
    watch->key.frame = frame;
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_LINK, id, &error);
    if (job && job->phase != PHASE_ENDED && frame >= job->record.shown.frames_ready &&
        !span_list_has(&job->run.done_frames, frame)) {
        job_watch_end(job, watch);
    } else {
        watch_notify(watch, NULL);
    }
    if (job) {
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
}

bool service_unwatch(service *daemon, job_watch *watch) {
    pthread_mutex_lock(&daemon->lock);
    bool was_waiting = watch_remove(watch);
    if (was_waiting && watch->held) {
        jobs_release(daemon, watch->held);
    }
    watch->held = NULL;
    pthread_mutex_unlock(&daemon->lock);
    return was_waiting;
}
