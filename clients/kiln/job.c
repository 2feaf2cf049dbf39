#include "clients/kiln/job.h"

#include "clients/kiln/terminal.h"

#include <string.h>

static bool is_like_id(const char *text) {
    size_t length = strspn(text, "0123456789abcdef-");
    return length > 0 && length <= 36 && !text[length];
}

bool job_adopt(remote_job *job) {
    const char *id = json_text(job->latest.json, "id");
    (void)snprintf(job->id, sizeof job->id, "%s", id);
    return is_like_id(id) || fail(STATUS_FAULT, "%s did not answer with a job", job->link->server.url);
}

static size_t count_matches(const cJSON *jobs, const char *start, char id[40]) {
    size_t count = 0;
    const cJSON *each = NULL;
    cJSON_ArrayForEach(each, jobs) {
        if (strncmp(json_text(each, "id"), start, strlen(start)) == 0 && is_like_id(json_text(each, "id"))) {
            (void)snprintf(id, 40, "%s", json_text(each, "id"));
            count++;
        }
    }
    return count;
}

/* The newest page with a match decides, so that a recent job is found at once among many. */
static bool complete_id(remote_job *job, const char *start) {
    size_t count = 0;
    for (target path = {"/v1/jobs?limit=1000"}; !count && *path.text;) {
        if (!http_call(job->link, &path, (request){0}, &job->latest)) {
            return false;
        }
        count = count_matches(cJSON_GetObjectItem(job->latest.json, "jobs"), start, job->id);
        const char *next = json_text(job->latest.json, "next");
        path = target_of("%s", *next ? "/v1/jobs?limit=1000" : "");
        target_add(&path, "after", *next ? next : NULL);
    }
    return count == 1 ||
           fail(STATUS_ABSENT, count ? "the ids of several jobs begin with %s" : "there is no job %s", start);
}

bool job_find(remote_job *job, const char *id) {
    if (!is_like_id(id) || strlen(id) < 4) {
        return fail(STATUS_USAGE, "\"%s\" is not a job's id, or four or more characters from its start", id);
    }
    (void)snprintf(job->id, sizeof job->id, "%s", id);
    if (strlen(id) < 36 && !complete_id(job, id)) {
        return false;
    }
    const target path = target_of("/v1/jobs/%s", job->id);
    return http_call(job->link, &path, (request){0}, &job->latest) && job_adopt(job);
}

bool job_is(const remote_job *job, const char *state) {
    return strcmp(json_text(job->latest.json, "state"), state) == 0;
}

bool job_has_ended(const remote_job *job) {
    return !job_is(job, "queued") && !job_is(job, "running") && !job_is(job, "paused");
}

duration duration_of(double seconds) {
    duration out;
    long whole = (long)(seconds + 0.5);
    if (seconds < 59.5) {
        (void)snprintf(out.text, sizeof out.text, "%.*f s", (seconds < 9.95) + (seconds < 0.995), seconds);
    } else if (whole < 3600) {
        (void)snprintf(out.text, sizeof out.text, "%ld min %ld s", whole / 60, whole % 60);
    } else {
        (void)snprintf(out.text, sizeof out.text, "%ld h %ld min", whole / 3600, whole / 60 % 60);
    }
    return out;
}

static void draw(const remote_job *job) {
    const cJSON *json = job->latest.json;
    char frames[64] = "", place[64] = "", left[64] = "";
    if (json_amount(json, "frames") > 1) {
        (void)snprintf(frames, sizeof frames, ", %.0f of %.0f frames", json_amount(json, "frames_done"),
                       json_amount(json, "frames"));
    }
    if (json_amount(json, "queue_position") > 0) {
        (void)snprintf(place, sizeof place, ", number %.0f", json_amount(json, "queue_position"));
    }
    if (json_amount(json, "eta_seconds") > 0) {
        (void)snprintf(left, sizeof left, ", %s left", duration_of(json_amount(json, "eta_seconds")).text);
    }
    const char *obstacle = json_text(json, "waiting_for");
    progress_show(json_amount(json, "progress"), "%s%s%s%s%s%s", json_text(json, "state"), place, frames, left,
                  *obstacle ? ", waiting for " : "", obstacle);
}

bool job_refresh(remote_job *job, job_wait wait) {
    const char *const seconds[] = {
        [WAIT_NOT] = "0", [WAIT_BRIEFLY] = "0.05", [WAIT_FOR_END] = progress_is_shown() ? "0.2" : "30"};
    const target path = target_of("/v1/jobs/%s?wait=%s", job->id, seconds[wait]);
    unsigned outages = job->link->outages;
    if (!http_exchange(job->link, &path, (request){0}, &job->latest)) {
        return false;
    }
    job->is_lost = job->may_be_lost && job->link->outages != outages && job->latest.status == 404;
    if (job->is_lost || !http_check(job->link, &job->latest) || !job_adopt(job)) {
        return false;
    }
    if (!job_has_ended(job)) {
        draw(job);
    }
    return true;
}

bool job_await_end(remote_job *job) {
    while (!job_has_ended(job)) {
        if (!job_refresh(job, WAIT_FOR_END)) {
            return false;
        }
    }
    return true;
}

bool job_act(remote_job *job, const char *action) {
    const target path = target_of("/v1/jobs/%s/%s", job->id, action);
    return http_call(job->link, &path, (request){"POST", .body = {(const uint8_t *)"", 0}}, &job->latest);
}

bool job_report(const remote_job *job, bool may_be_cancelled) {
    const cJSON *each = NULL;
    cJSON_ArrayForEach(each, cJSON_GetObjectItem(job->latest.json, "warnings")) {
        const char *pointer = json_text(each, "pointer");
        warn("warning: %s%s%s", pointer, *pointer ? ": " : "", json_text(each, "detail"));
    }
    print_json(job->latest.text);
    if (job_is(job, "failed")) {
        const cJSON *error = cJSON_GetObjectItem(job->latest.json, "error");
        const char *pointer = json_text(error, "pointer");
        return fail(STATUS_BAD_JOB, "%s%s%s", pointer, *pointer ? ": " : "", json_text(error, "detail"));
    }
    return may_be_cancelled || !job_is(job, "cancelled") || fail(STATUS_CANCELLED, "job %s was cancelled", job->id);
}
