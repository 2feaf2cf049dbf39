/* The service's calls that change a job. */
#include "daemon/engine/engine.h"
#include "daemon/engine/work.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/backlog.h"
#include "daemon/queue/changes.h"
#include "daemon/queue/jobs.h"
#include "daemon/queue/keeper.h"

#include "core/base/limits.h"

#include <inttypes.h>

typedef bool job_action(service *daemon, job_entry *job, const job_patch *patch, kiln_error *error);

/* A job whose end is being written has ended, as far as a change to it goes. */
static bool settle_end(service *daemon, job_entry *job, kiln_error *error) {
    while (job->phase == PHASE_SAVING && !job->deleted) {
        (void)keeper_commit(daemon, job, error);
    }
    return !job->deleted || job_not_found(error);
}

static bool act_durably(service *daemon, const caller *who, const char *id, job_action *action, const job_patch *patch,
                        kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_USER, id, error);
    bool ok = job && settle_end(daemon, job, error) && action(daemon, job, patch, error) &&
              (!(job->in_database || job->is_unsaved) || keeper_commit(daemon, job, error));
    if (job) {
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

/* For a job that the engine does not have. */
static void set_aside_as(service *daemon, job_entry *job, job_state state) {
    backlog_remove(daemon, job);
    job->phase = PHASE_ASIDE;
    job->awaits_queue = state == JOB_QUEUED;
    job->record.shown.state = state;
    job_changed(daemon, job);
    keeper_add(daemon, job, true);
}

static bool check_unended(const job_entry *job, kiln_error *error) {
    return job->phase != PHASE_ENDED ||
           error_set(error, ERROR_CONFLICT, "the job has ended: it is %s", job_state_name(job->visible));
}

static bool pause_job(service *daemon, job_entry *job, const job_patch *patch, kiln_error *error) {
    (void)patch;
    if (job->phase == PHASE_RENDER) {
        engine_pause(daemon, job);
    } else if (job->phase == PHASE_ASIDE) {
        set_aside_as(daemon, job, JOB_PAUSED);
    }
    return check_unended(job, error);
}

static bool resume_job(service *daemon, job_entry *job, const job_patch *patch, kiln_error *error) {
    (void)patch;
    if (job->phase == PHASE_RENDER) {
        engine_resume(daemon, job);
    } else if (job->visible == JOB_PAUSED) {
        set_aside_as(daemon, job, JOB_QUEUED);
    }
    return check_unended(job, error);
}

bool service_pause(service *daemon, const caller *who, const char *id, kiln_error *error) {
    return act_durably(daemon, who, id, pause_job, NULL, error);
}

bool service_resume(service *daemon, const caller *who, const char *id, kiln_error *error) {
    return act_durably(daemon, who, id, resume_job, NULL, error);
}

/* ---- Patches ---- */

static bool check_still_fits(service *daemon, job_entry *job, kiln_error *error) {
    const char *names = job->record.wanted_devices;
    device_mask mask = 0;
    return (!names || engine_parse_devices(daemon, names, &mask, error)) && job_furnish(daemon, job, error) &&
           engine_check_fits(daemon, &job->view, mask, error);
}

static bool check_can_render_on(service *daemon, job_entry *job, kiln_error *error) {
    if (job->visible == JOB_FAILED) {
        return error_set(error, ERROR_CONFLICT, "the job failed, so it cannot render on; submit it again");
    }
    uint64_t expected = job_expected_bytes(&job->record);
    uint64_t bytes = expected > job->record.bytes ? expected - job->record.bytes : 0;
    return account_check_queue(daemon, job->owner, error) &&
           account_check_disk(daemon, job->owner, NULL, 0, &bytes, error) && disk_check_room(daemon, expected, error) &&
           check_still_fits(daemon, job, error);
}

static bool check_patch(service *daemon, job_entry *job, const job_patch *patch, kiln_error *error) {
    uint32_t samples = job->record.shown.samples;
    if (patch->samples > samples && !job_work_of(&job->record.view)->renders_on) {
        error_set(error, ERROR_CONFLICT, "only a single frame of a scene can render on; submit the job again");
        return error_locate(error, "/samples");
    }
    if (patch->samples && (patch->samples < samples || patch->samples > LIMIT_SAMPLES)) {
        error_set(error, ERROR_INVALID, "samples can only be raised: expected %" PRIu32 " to %d", samples,
                  LIMIT_SAMPLES);
        return error_locate(error, "/samples");
    }
    return (!patch->has_expiry || job_check_lifetime(patch->expires_in, error)) &&
           (patch->samples <= samples || job->phase != PHASE_ENDED || check_can_render_on(daemon, job, error));
}

/* Patching again and again cannot keep a job past the administrator's limit. */
static void set_expiry(const service *daemon, job_record *record) {
    usec now = clock_wall();
    usec lifetime = job_lifetime(daemon, record);
    usec longest = daemon->settings.result_lifetime;
    usec latest = longest && record->shown.expires ? record->shown.finished + longest : 0;
    if (latest && latest < record->shown.expires) {
        latest = record->shown.expires;
    }
    record->shown.expires = usec_first_limit(lifetime ? now + lifetime : 0, latest);
}

/* The engine gets it only once its row says that it is queued, so a crash leaves it either as it was or queued. */
static void reopen(service *daemon, job_entry *job, uint32_t earlier_samples) {
    job_record *record = &job->record;
    record->shown.progress *= (double)earlier_samples / record->shown.samples;
    size_t count = record->shown.warning_count;
    record->shown.warning_count -= count && strcmp(record->shown.warnings[count - 1].pointer, RENDER_ON_POINTER) == 0;
    record->shown.finished = record->shown.expires = 0;
    record->wants_png = true; /* The old one must not outlast the picture. */
    record->bytes = job_expected_bytes(record);
    set_aside_as(daemon, job, JOB_QUEUED);
}

static bool patch_job(service *daemon, job_entry *job, const job_patch *patch, kiln_error *error) {
    job_record *record = &job->record;
    if (!(record->scene.hex[0] || job_furnish(daemon, job, error)) || !check_patch(daemon, job, patch, error)) {
        return false;
    }
    uint32_t earlier_samples = record->shown.samples;
    backlog_remove(daemon, job);
    record->shown.priority = patch->has_priority ? patch->priority : record->shown.priority;
    record->lifetime = patch->has_expiry ? patch->expires_in : record->lifetime;
    if (patch->samples > earlier_samples) {
        job->view.render.samples = record->shown.samples = patch->samples;
        record->max_seconds = 0; /* It bound the visitor, and not the user who asks for more. */
    }
    log_line(LEVEL_INFO, "job %s of %s: changed to %s priority and %" PRIu32 " samples", record->shown.id.text,
             record->shown.owner, job_priority_name(record->shown.priority), record->shown.samples);
    if (job->phase == PHASE_RENDER) {
        engine_update(daemon, job);
        job_admitted(daemon, job, backlog_lane(daemon, job->owner, record));
    } else if (job->phase == PHASE_ASIDE) {
        set_aside_as(daemon, job, job->visible);
    } else if (record->shown.samples > earlier_samples) {
        reopen(daemon, job, earlier_samples);
    } else {
        if (patch->has_expiry) {
            set_expiry(daemon, record);
        }
        job_touch(daemon, job);
        keeper_add(daemon, job, true);
    }
    return true;
}

bool service_patch(service *daemon, const caller *who, const char *id, const job_patch *patch, kiln_error *error) {
    return act_durably(daemon, who, id, patch_job, patch, error);
}

/* ---- Stopping ---- */

bool service_cancel(service *daemon, const caller *who, const char *id, kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_VISITOR, id, error);
    if (job) {
        job_stop(daemon, job);
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
    return job != NULL;
}

bool service_delete(service *daemon, const caller *who, const char *id, kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_USER, id, error);
    pthread_mutex_unlock(&daemon->lock);
    if (!job) {
        return false;
    }
    bool ok = keeper_delete(daemon, job, false, error);
    pthread_mutex_lock(&daemon->lock);
    jobs_release(daemon, job);
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}
