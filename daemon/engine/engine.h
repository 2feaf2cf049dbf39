/* The engine takes jobs from the queue to their end: it imports their scenes, supervises the workers, carries out the
 * scheduler's decisions, and makes pictures. It reports back through daemon/queue/changes.h.
 *
 * Call these with the daemon's lock unless they say otherwise, and with a hold on the job. */
#pragma once

#include "daemon/queue/state.h"

/* Of the warning, always a job's last, that it stopped short of its samples. Rendering on drops it. */
#define RENDER_ON_POINTER "/samples"

/* These three take no lock. Jobs can be added between the first two. */
bool engine_open(service *daemon, const device_list *devices, const engine_settings *values, kiln_error *error);
bool engine_start(service *daemon, kiln_error *error);
/* Call it once `stopping` is set. Running jobs store their films first. Also takes an engine that never started. */
void engine_stop(service *daemon);
void engine_configure(service *daemon, const engine_settings *values);

/* `names` have commas between them, and "cuda:0" includes "cuda:0.2". Needs no lock. */
bool engine_parse_devices(const service *daemon, const char *names, device_mask *mask, kiln_error *error);
/* ERROR_TOO_LARGE if the film alone fits none of the devices. A mask of 0 is all of them. It also fails as
 * denoise_check does. */
bool engine_check_fits(const service *daemon, const job_view *view, device_mask mask, kiln_error *error);

/* Takes a described job, queued or paused, and holds it until its end. It goes on from any films in its folder. */
bool engine_add(service *daemon, job_entry *job, kiln_error *error);
/* Its priority has changed, or its samples have been raised. */
void engine_update(service *daemon, job_entry *job);
/* These change its state at once, if it has one that they can. */
void engine_pause(service *daemon, job_entry *job);
void engine_resume(service *daemon, job_entry *job);
/* It ends a moment later. Also for any job that has just been marked as deleted. */
void engine_cancel(service *daemon, job_entry *job);
/* Fills in `queue_position`, `eta_seconds` and `waiting_for`. */
void engine_forecast(service *daemon, job_entry *job, job_snapshot *out);
/* Frees what the engine keeps in a job that the daemon drops at its stop. Needs no lock. */
void engine_forget(job_entry *job);

/* Makes the result with the watch's key, whose frame is done or whose job is cancelled. */
void engine_make_result(service *daemon, job_entry *job, job_watch *watch);
void engine_preview(service *daemon, job_entry *job, job_watch *watch);

/* It lasts through restarts. Ending it also brings back a device that is out of service. */
bool engine_drain(service *daemon, const char *name, bool drain, kiln_error *error);
/* With every job and pid, whoever asks. */
device_snapshot *engine_list_devices(service *daemon, arena *memory, size_t *count, kiln_error *error);

static inline bool job_is_queued(const job_entry *job) {
    return job->phase == PHASE_RENDER;
}
