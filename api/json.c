#include "api/json.h"

#include "api/forms.h"
#include "api/links.h"
#include "core/json/build.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void put(cJSON *object, const char *constant_key, cJSON *value) {
    if (!cJSON_AddItemToObjectCS(object, constant_key, value)) {
        json_spoil(object, value);
    }
}

static cJSON *text_or_null(const char *text) {
    return text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

static cJSON *integer(uint64_t value) {
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, value);
    return cJSON_CreateRaw(digits);
}

/* Six decimals, so that a measurement does not print as seventeen digits. */
static cJSON *measure(double value) {
    return cJSON_CreateNumber(round(value * 1e6) / 1e6);
}

static cJSON *positive_or_null(double value) {
    return value > 0 ? measure(value) : cJSON_CreateNull();
}

static cJSON *object_of(const char *constant_key, cJSON *value) {
    cJSON *object = cJSON_CreateObject();
    put(object, constant_key, value);
    return object;
}

/* RFC 3339, in UTC. */
static cJSON *time_or_null(usec moment) {
    time_t seconds = moment / USEC_PER_SECOND;
    struct tm parts;
    char text[48];
    if (moment == 0 || !gmtime_r(&seconds, &parts)) {
        return cJSON_CreateNull();
    }
    size_t length = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    (void)snprintf(text + length, sizeof text - length, ".%03dZ", (int)(moment % USEC_PER_SECOND / USEC_PER_MS));
    return cJSON_CreateString(text);
}

static cJSON *json_error(const kiln_error *error) {
    cJSON *object = cJSON_CreateObject();
    put(object, "pointer", cJSON_CreateString(error->pointer));
    put(object, "detail", cJSON_CreateString(error->message));
    return object;
}

static cJSON *json_errors(const kiln_error *errors, size_t count) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        json_add(array, NULL, json_error(&errors[i]));
    }
    return array;
}

static cJSON *json_stats(const job_stats *stats) {
    cJSON *object = cJSON_CreateObject();
    put(object, "samples", integer(stats->samples));
    put(object, "load_seconds", measure(stats->load_seconds));
    put(object, "render_seconds", measure(stats->render_seconds));
    put(object, "device_seconds", measure(stats->device_seconds));
    put(object, "launches", integer(stats->launches));
    put(object, "longest_launch_ms", measure(stats->longest_launch_ms));
    return object;
}

static cJSON *json_links(const exchange *call, const job_id *id) {
    link_signature signature = service_sign_link(call->jobs, &call->who, id);
    cJSON *object = cJSON_CreateObject();
    put(object, "events", cJSON_CreateString(link_signed(call, id, "events", &signature).text));
    put(object, "preview", cJSON_CreateString(link_signed(call, id, "preview.png", &signature).text));
    put(object, "image", cJSON_CreateString(link_signed(call, id, "image.png", &signature).text));
    put(object, "frame", cJSON_CreateString(link_signed(call, id, "frame.json", &signature).text));
    put(object, "archive", cJSON_CreateString(link_signed(call, id, "archive.zip", &signature).text));
    return object;
}

static void put_passes(cJSON *object, const job_snapshot *job) {
    cJSON *passes = cJSON_CreateArray();
    cJSON *formats = cJSON_CreateObject();
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        if (passes_have(job->passes, pass)) {
            json_add(passes, NULL, cJSON_CreateString(PASS_NAMES[pass]));
        }
        if (passes_have(job->passes, pass) && job->formats[pass] != FORMAT_NPY) {
            put(formats, PASS_NAMES[pass], cJSON_CreateString(FORMAT_NAMES[job->formats[pass]]));
        }
    }
    put(object, "passes", passes);
    if (cJSON_IsObject(formats) && !formats->child) {
        cJSON_Delete(formats);
        formats = cJSON_CreateNull();
    }
    put(object, "formats", formats);
}

static cJSON *json_job(const exchange *call, const job_snapshot *job) {
    cJSON *devices = cJSON_CreateArray();
    for (size_t i = 0; i < job->device_count; i++) {
        json_add(devices, NULL, cJSON_CreateString(job->devices[i]));
    }
    cJSON *object = cJSON_CreateObject();
    put(object, "id", cJSON_CreateString(job->id.text));
    put(object, "name", text_or_null(job->name));
    put(object, "owner", cJSON_CreateString(job->owner));
    put(object, "priority", cJSON_CreateString(job_priority_name(job->priority)));
    put(object, "state", cJSON_CreateString(job_state_name(job->state)));
    put(object, "progress", measure(job->progress));
    put(object, "eta_seconds", positive_or_null(job->eta_seconds));
    put(object, "queue_position", positive_or_null(job->queue_position));
    put(object, "waiting_for", text_or_null(job->waiting_for));
    put(object, "devices", devices);
    put(object, "width", integer(job->width));
    put(object, "height", integer(job->height));
    put(object, "samples", integer(job->samples));
    put(object, "frames", integer(job->frames));
    put(object, "frames_done", integer(job->frames_done));
    put(object, "frames_ready", integer(job->frames_ready));
    put_passes(object, job);
    put(object, "created", time_or_null(job->created));
    put(object, "started", time_or_null(job->started));
    put(object, "finished", time_or_null(job->finished));
    put(object, "expires", time_or_null(job->expires));
    put(object, "expires_in", positive_or_null(usec_to_seconds(job->expires_in)));
    put(object, "stats", json_stats(&job->stats));
    put(object, "warnings", json_errors(job->warnings, job->warning_count));
    put(object, "error", job->error ? json_error(job->error) : cJSON_CreateNull());
    put(object, "metadata", job->metadata ? cJSON_CreateRaw(job->metadata) : cJSON_CreateNull());
    put(object, "links", json_links(call, &job->id));
    return object;
}

/* Seventeen digits always read back as the same double; cJSON's own printing allows a small error. */
static cJSON *exact_or_null(double value) {
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.17g", value);
    return isfinite(value) ? cJSON_CreateRaw(digits) : cJSON_CreateNull();
}

cJSON *json_job_with_scores(const exchange *call, const job_snapshot *job, const job_scores *scores) {
    cJSON *object = json_job(call, job);
    if (scores->count) {
        cJSON *array = cJSON_CreateArray();
        for (size_t i = 0; i < scores->count; i++) {
            json_add(array, NULL, exact_or_null(scores->values[i]));
        }
        put(object, "scores", array);
    }
    return object;
}

cJSON *json_job_page(const exchange *call, const job_page *page) {
    cJSON *jobs = cJSON_CreateArray();
    for (size_t i = 0; i < page->count; i++) {
        json_add(jobs, NULL, json_job(call, &page->jobs[i]));
    }
    char cursor[24];
    (void)snprintf(cursor, sizeof cursor, "%" PRId64, page->next);
    cJSON *object = cJSON_CreateObject();
    put(object, "jobs", jobs);
    put(object, "next", text_or_null(page->next ? cursor : NULL));
    return object;
}

static cJSON *json_preview(const exchange *call, const job_event *event) {
    const job_snapshot *job = &event->job;
    link_signature signature = service_sign_link(call->jobs, &call->who, &job->id);
    url_text url = link_signed(call, &job->id, "preview.png", &signature);
    size_t length = strlen(url.text);
    (void)snprintf(url.text + length, sizeof url.text - length, "&v=%" PRId64, event->id);
    cJSON *object = object_of("id", cJSON_CreateString(job->id.text));
    put(object, "url", cJSON_CreateString(url.text));
    double samples = (double)job->stats.samples / fmax(1, (double)job->width * job->height);
    put(object, "samples", measure(job->frames > 1 ? fmin(samples, job->samples) : samples));
    return object;
}

cJSON *json_event(const exchange *call, const job_event *event) {
    if (event->kind != EVENT_END) {
        return event->kind == EVENT_STATE ? json_job(call, &event->job) : json_preview(call, event);
    }
    cJSON *object = object_of("id", cJSON_CreateString(event->job.id.text));
    put(object, "state", cJSON_CreateString(job_state_name(event->job.state)));
    return object;
}

cJSON *json_asset(const asset_snapshot *asset) {
    cJSON *object = object_of("sha256", cJSON_CreateString(asset->sha256.hex));
    put(object, "bytes", integer(asset->bytes));
    put(object, "created", time_or_null(asset->created));
    put(object, "used", time_or_null(asset->used));
    return object;
}

cJSON *json_digests(const sent_file *files, size_t count) {
    cJSON *digests = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        json_add(digests, NULL, cJSON_CreateString(files[i].sha256.hex));
    }
    return object_of("sha256", digests);
}

cJSON *json_asset_page(const asset_page *page) {
    cJSON *assets = cJSON_CreateArray();
    for (size_t i = 0; i < page->count; i++) {
        json_add(assets, NULL, json_asset(&page->assets[i]));
    }
    cJSON *object = object_of("assets", assets);
    put(object, "next", text_or_null(page->has_more ? page->assets[page->count - 1].sha256.hex : NULL));
    return object;
}

static void put_limits(cJSON *object, const visitor_limits *limits) {
    cJSON *assets = cJSON_CreateArray();
    for (size_t i = 0; i < limits->asset_count; i++) {
        json_add(assets, NULL, cJSON_CreateString(limits->assets[i].hex));
    }
    put(object, "assets", assets);
    put(object, "max_pixels", positive_or_null(limits->max_pixels));
    put(object, "max_seconds", positive_or_null(limits->max_seconds));
}

cJSON *json_token(const token_snapshot *token, const token_secret *secret) {
    cJSON *object = object_of("id", cJSON_CreateString(token->id.text));
    if (secret) {
        put(object, "token", cJSON_CreateString(secret->text));
    }
    put(object, "user", cJSON_CreateString(token->user));
    put(object, "scope", cJSON_CreateString(form_scope_name(token->kind)));
    put(object, "created", time_or_null(token->created));
    put(object, "expires", time_or_null(token->expires));
    if (token->kind == CALLER_VISITOR) {
        put_limits(object, &token->limits);
    }
    return object;
}

cJSON *json_tokens(const token_snapshot *tokens, size_t count) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        json_add(array, NULL, json_token(&tokens[i], NULL));
    }
    return object_of("tokens", array);
}

cJSON *json_caller(const caller *who) {
    cJSON *object = object_of("user", cJSON_CreateString(who->user));
    put(object, "scope", cJSON_CreateString(form_scope_name(who->kind)));
    return object;
}

static cJSON *json_user(const user_snapshot *user) {
    cJSON *jobs = cJSON_CreateObject();
    for (job_state state = 0; state < JOB_STATE_COUNT; state++) {
        put(jobs, job_state_name(state), integer(user->jobs[state]));
    }
    cJSON *object = object_of("name", cJSON_CreateString(user->name));
    put(object, "disk_bytes", integer(user->disk_bytes));
    put(object, "device_seconds", measure(user->device_seconds));
    put(object, "jobs", jobs);
    return object;
}

cJSON *json_users(const user_snapshot *users, size_t count) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        json_add(array, NULL, json_user(&users[i]));
    }
    return object_of("users", array);
}

static cJSON *json_allocation(const device_snapshot *device) {
    cJSON *object = cJSON_CreateObject();
    put(object, "job", device->slurm_job ? integer(device->slurm_job) : cJSON_CreateNull());
    put(object, "node", text_or_null(device->slurm_node));
    return object;
}

cJSON *json_device(const device_snapshot *device) {
    cJSON *jobs = cJSON_CreateArray();
    for (size_t i = 0; i < device->job_count; i++) {
        json_add(jobs, NULL, cJSON_CreateString(device->jobs[i].text));
    }
    cJSON *object = cJSON_CreateObject();
    put(object, "name", cJSON_CreateString(device->name));
    put(object, "model", cJSON_CreateString(device->model));
    put(object, "state", cJSON_CreateString(device->state));
    put(object, "error", text_or_null(device->error));
    put(object, "drain", cJSON_CreateBool(device->drained));
    put(object, "memory_bytes", integer(device->memory_bytes));
    put(object, "scene_bytes", integer(device->scene_bytes));
    put(object, "reserved_bytes", integer(device->reserved_bytes));
    put(object, "busy_seconds", measure(device->busy_seconds));
    put(object, "failures", integer(device->failures));
    put(object, "jobs", jobs);
    put(object, "pid", device->pid ? cJSON_CreateNumber(device->pid) : cJSON_CreateNull());
    put(object, "slurm", device->is_remote ? json_allocation(device) : cJSON_CreateNull());
    return object;
}

cJSON *json_devices(const device_snapshot *devices, size_t count) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        json_add(array, NULL, json_device(&devices[i]));
    }
    return object_of("devices", array);
}

cJSON *json_health(void) {
    cJSON *object = cJSON_CreateObject();
    put(object, "status", cJSON_CreateString("ok"));
    put(object, "version", cJSON_CreateString(RAYKILN_VERSION));
    return object;
}

cJSON *json_problem(unsigned status, const char *title, const char *detail, const kiln_error *errors, size_t count) {
    cJSON *object = cJSON_CreateObject();
    put(object, "status", integer(status));
    put(object, "title", cJSON_CreateString(title));
    put(object, "detail", cJSON_CreateString(detail));
    if (count) {
        put(object, "errors", json_errors(errors, count));
    }
    return object;
}

char *json_to_text(cJSON *value) {
    /* A job fits at once. Smaller blocks would also gather in each of a thousand streams' malloc caches. */
    char *text = cJSON_PrintBuffered(value, 2048, false);
    cJSON_Delete(value);
    return text;
}
