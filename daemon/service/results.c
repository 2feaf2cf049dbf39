/* The service's calls that give a job's results and previews. */
#include "daemon/store/results.h"
#include "daemon/engine/engine.h"
#include "daemon/formulas/parts.h"
#include "daemon/queue/jobs.h"
#include "daemon/store/shelf.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* All that it takes to find a job's results without the lock. */
typedef struct {
    job_id id;
    job_state state;
    job_view view;
    uint32_t frames;
} result_owner;

static bool describe(service *daemon, job_entry *job, result_owner *out, kiln_error *error) {
    const job_record *record = &job->record;
    bool ok = record->scene.hex[0] || job_furnish(daemon, job, error);
    *out = (result_owner){record->shown.id, job->visible, record->view, record->shown.frames};
    return ok;
}

static bool find_owner(service *daemon, const caller *who, const char *id, result_owner *out, kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_LINK, id, error);
    bool ok = job && describe(daemon, job, out, error);
    if (job) {
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

static bool check_not_failed(job_state state, kiln_error *error) {
    return state != JOB_FAILED ||
           error_set(error, ERROR_CONFLICT, "the job failed, so it has no image; its \"error\" says why");
}

static result_status refuse_as_pending(const result_owner *job, uint32_t frame, kiln_error *error) {
    const char *state = job_state_name(job->state);
    if (job->state == JOB_DONE) {
        return shelf_refuse_damaged(frame, error);
    }
    if (job_state_has_ended(job->state)) {
        error_set(error, ERROR_CONFLICT, "the job %s before frame %" PRIu32 " was done",
                  job->state == JOB_FAILED ? "failed" : "was cancelled", frame);
    } else if (job_is_shelved(&job->view)) {
        error_set(error, ERROR_CONFLICT,
                  "the job is still %s, and frame %" PRIu32 " is not done; \"wait\" waits for it", state, frame);
    } else {
        error_set(error, ERROR_CONFLICT, "the job is still %s; wait for its end, or cancel it", state);
    }
    return RESULT_PENDING;
}

/* A single job that ended early may lack its data passes and frame.json, which cannot be made of anything else. */
static bool is_lacking(const service *daemon, const result_owner *job, result_key key) {
    bool is_data = key.content == CONTENT_PASS && passes_have(PASSES_OF_DATA, key.pass);
    if (job_is_shelved(&job->view) || !job_state_has_ended(job->state) || !(is_data || key.content == CONTENT_FACTS)) {
        return false;
    }
    result_key source = is_data ? result_source(&job->view.render, 0, key.pass) : key;
    return access(path_of_result(daemon->root.text, &job->id, source).text, F_OK) != 0 && errno == ENOENT;
}

static result_status open_result(const service *daemon, const result_owner *job, result_key *key, result_file *out,
                                 kiln_error *error) {
    bool is_shelved = job_is_shelved(&job->view);
    if (!result_resolve(&job->view, job->frames, key, error) || !(is_shelved || check_not_failed(job->state, error))) {
        return RESULT_REFUSED;
    }
    if (job->state == JOB_CANCELLED && job->view.formulas.is_scored &&
        !parts_have_score(daemon->root.text, &job->id, key->frame)) {
        return refuse_as_pending(job, key->frame, error);
    }
    result_status status = is_shelved || job_state_has_ended(job->state)
                               ? results_open(daemon->root.text, &job->id, &job->view, *key, out, error)
                               : RESULT_PENDING;
    if (status == RESULT_NOT_MADE && (key->content == CONTENT_FACTS || is_lacking(daemon, job, *key))) {
        error_set(error, ERROR_CONFLICT, "the job ended before it had made %s", result_name_of(*key).text);
        return RESULT_PENDING;
    }
    return status == RESULT_PENDING ? refuse_as_pending(job, key->frame, error) : status;
}

result_status service_open_result(service *daemon, const caller *who, const char *id, result_key key, result_file *out,
                                  kiln_error *error) {
    result_owner job;
    return find_owner(daemon, who, id, &job, error) ? open_result(daemon, &job, &key, out, error) : RESULT_REFUSED;
}

bool service_list_results(service *daemon, const caller *who, const char *id, uint32_t passes,
                          const image_format *format, result_list *out, kiln_error *error) {
    result_owner job;
    if (!find_owner(daemon, who, id, &job, error)) {
        return false;
    }
    passes = passes ? passes : render_passes(&job.view.render);
    out->count = 0;
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        result_key key = {.pass = pass, .format = format ? *format : job.view.render.formats[pass]};
        if (passes_have(passes, pass) && !result_resolve(&job.view, job.frames, &key, error)) {
            return false;
        }
        if (passes_have(passes, pass) && format) {
            out->keys[out->count++] = key;
        }
    }
    const result_list stored = result_list_stored(&job.view, 0);
    for (const result_key *key = stored.keys; key < stored.keys + stored.count; key++) {
        if (key->content == CONTENT_FACTS || (!format && passes_have(passes, key->pass))) {
            out->keys[out->count++] = *key;
        }
    }
    return true;
}

static void make_result(service *daemon, job_entry *job, job_watch *watch) {
    kiln_error error;
    result_owner owner;
    result_status status = describe(daemon, job, &owner, &error)
                               ? open_result(daemon, &owner, &watch->key, &watch->file, &error)
                               : RESULT_REFUSED;
    if (status == RESULT_NOT_MADE && job_furnish(daemon, job, &error)) {
        job->folder_grew = job->folder_grew || job_keeps_result(&job->view, watch->key);
        engine_make_result(daemon, job, watch);
    } else {
        watch_notify(watch, status == RESULT_OPENED ? NULL : &error);
    }
}

static void make_preview(service *daemon, job_entry *job, job_watch *watch) {
    kiln_error error;
    if ((job->record.shown.frames_ready || check_not_failed(job->record.shown.state, &error)) &&
        job_furnish(daemon, job, &error)) {
        engine_preview(daemon, job, watch);
    } else {
        watch_notify(watch, &error);
    }
}

static void watch_picture(service *daemon, const caller *who, const char *id,
                          void (*make)(service *, job_entry *, job_watch *), job_watch *watch) {
    kiln_error error;
    pthread_mutex_lock(&daemon->lock);
    job_entry *job = jobs_hold_for(daemon, who, CALLER_LINK, id, &error);
    if (job) {
        make(daemon, job, watch);
        jobs_release(daemon, job);
    } else {
        watch_notify(watch, &error);
    }
    pthread_mutex_unlock(&daemon->lock);
}

void service_make_result(service *daemon, const caller *who, const char *id, result_key key, job_watch *watch) {
    watch->key = key;
    watch_picture(daemon, who, id, make_result, watch);
}

void service_preview(service *daemon, const caller *who, const char *id, job_watch *watch) {
    watch_picture(daemon, who, id, make_preview, watch);
}
