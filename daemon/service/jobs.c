/* The service's calls that read a job: its state and its end. */
#include "daemon/queue/jobs.h"

#include <fcntl.h>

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

void service_watch_frame(service *daemon, const caller *who, const char *id, uint32_t frame, job_watch *watch) {
    kiln_error error;
    watch->key.frame = frame;
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_LINK, id, &error);
    if (job && job->phase != PHASE_ENDED && frame >= job->record.shown.frames_ready &&
        !span_list_has(&job->run.done_frames, frame) && !watch_has_head(watch, job->run.head.bytes)) {
        job_watch_end(job, watch);
    } else {
        watch_notify(watch, NULL);
    }
    if (job) {
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
}

bool service_open_head(service *daemon, const caller *who, const char *id, result_file *out) {
    kiln_error error;
    *out = (result_file){.fd = -1};
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_LINK, id, &error);
    if (job && job->phase == PHASE_RENDER && !job->run.cancelled && job->run.head.bytes) {
        out->fd = open(path_of_head(daemon->root.text, &job->record.shown.id).text, O_RDONLY | O_CLOEXEC);
        out->size = job->run.head.final_bytes;
    }
    if (job) {
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
    return out->fd >= 0;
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
