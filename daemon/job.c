#include "daemon/job.h"

#include <string.h>
#include <uuid/uuid.h>

const char *const JOB_STATE_NAMES[JOB_STATE_COUNT + 1] = {
    [JOB_QUEUED] = "queued", [JOB_RUNNING] = "running", [JOB_PAUSED] = "paused",
    [JOB_DONE] = "done",     [JOB_FAILED] = "failed",   [JOB_CANCELLED] = "cancelled",
};

const char *const JOB_PRIORITY_NAMES[PRIORITY_COUNT + 1] = {
    [PRIORITY_INTERACTIVE] = "interactive",
    [PRIORITY_NORMAL] = "normal",
    [PRIORITY_BACKGROUND] = "background",
};

job_kind job_kind_of(const job_view *view) {
    if (view->formulas.is_scored) {
        return KIND_SCORES;
    }
    if (view->formulas.count) {
        return view->formulas.is_population ? KIND_POPULATION : KIND_FORMULA;
    }
    return view->batch.count ? KIND_BATCH : KIND_SCENE;
}

uint32_t job_frame_count(const job_view *view) {
    if (view->batch.count) {
        return view->batch.count;
    }
    return view->formulas.is_population ? view->formulas.count : 1;
}

bool job_is_shelved(const job_view *view) {
    return view->batch.count || (view->formulas.is_population && !view->formulas.is_scored);
}

bool job_keeps_result(const job_view *view, result_key key) {
    return !view->batch.count && !view->formulas.is_population && key.content != CONTENT_THUMBNAIL;
}

job_id job_id_generate(void) {
    uuid_t bytes;
    job_id id;
    uuid_generate_random(bytes);
    uuid_unparse_lower(bytes, id.text);
    return id;
}

bool job_id_parse(const char *text, job_id *out) {
    uuid_t bytes;
    if (uuid_parse(text, bytes) != 0) {
        return false;
    }
    uuid_unparse_lower(bytes, out->text);
    return true;
}

bool job_not_found(kiln_error *error) {
    return error_set(error, ERROR_NOT_FOUND, "there is no job with this id; it may have been deleted or have expired");
}

const char *job_state_name(job_state state) {
    return JOB_STATE_NAMES[state];
}

bool job_state_parse(const char *name, job_state *out) {
    for (job_state state = 0; state < JOB_STATE_COUNT; state++) {
        if (strcmp(name, JOB_STATE_NAMES[state]) == 0) {
            *out = state;
            return true;
        }
    }
    return false;
}

const char *job_priority_name(job_priority priority) {
    return JOB_PRIORITY_NAMES[priority];
}
