/* GET /metrics. No label holds text from a request, so no caller can make the page grow. */
#include "api/exposition.h"
#include "api/handlers.h"
#include "api/record.h"
#include "api/reply.h"

#include <stdlib.h>

static const char *method_at(size_t index) {
    return index < ROUTE_COUNT ? routes[index].method : "other";
}

static const char *path_at(size_t index) {
    return index < ROUTE_COUNT ? routes[index].path : "other";
}

static void write_statuses(exposition *page, const route_tally *tally, const char *method, const char *path) {
    for (unsigned status = 0; status < STATUS_LIMIT; status++) {
        char text[16];
        if (tally->by_status[status]) {
            (void)snprintf(text, sizeof text, "%u", status);
            exposition_sample(page, LABELS("method", method, "route", path, "status", text), tally->by_status[status]);
        }
    }
}

static void write_durations(exposition *page, const route_tally *tally, const char *method, const char *path) {
    uint64_t at_most[DURATION_BUCKETS];
    uint64_t total = 0;
    for (size_t i = 0; i < DURATION_BUCKETS; i++) {
        total += tally->by_duration[i];
        at_most[i] = total;
    }
    if (total == 0) {
        return;
    }
    for (size_t i = 0; i < DURATION_BUCKETS; i++) {
        char bound[32] = "+Inf";
        if (duration_bounds[i] != USEC_NEVER) {
            (void)snprintf(bound, sizeof bound, "%g", usec_to_seconds(duration_bounds[i]));
        }
        exposition_part(page, "_bucket", LABELS("method", method, "route", path, "le", bound), at_most[i]);
    }
    exposition_part(page, "_sum", LABELS("method", method, "route", path), usec_to_seconds(tally->total_duration));
    exposition_part(page, "_count", LABELS("method", method, "route", path), total);
}

static void write_requests(exposition *page, const request_tally *tally) {
    exposition_family(page, "http_requests_total", "counter", "Requests that have ended.");
    for (size_t i = 0; i <= ROUTE_COUNT; i++) {
        write_statuses(page, &tally->routes[i], method_at(i), path_at(i));
    }
    exposition_family(page, "http_request_duration_seconds", "histogram",
                      "From a request's headers to the end of its reply, with any wait for a job.");
    for (size_t i = 0; i <= ROUTE_COUNT; i++) {
        write_durations(page, &tally->routes[i], method_at(i), path_at(i));
    }
}

static void write_single(exposition *page, const char *name, const char *type, const char *help, double value) {
    exposition_family(page, name, type, help);
    exposition_sample(page, NULL, value);
}

static void write_figures(exposition *page, const service_figures *figures) {
    exposition_family(page, "build_info", "gauge", "The daemon's version.");
    exposition_sample(page, LABELS("version", RAYKILN_VERSION), 1);
    exposition_family(page, "jobs", "gauge", "Stored jobs. Those queued are the queue.");
    for (job_state state = 0; state < JOB_STATE_COUNT; state++) {
        exposition_sample(page, LABELS("state", job_state_name(state)), figures->jobs[state]);
    }
    exposition_family(page, "jobs_ended_total", "counter", "Jobs that have ended.");
    for (job_state state = 0; state < JOB_STATE_COUNT; state++) {
        if (job_state_has_ended(state)) {
            exposition_sample(page, LABELS("state", job_state_name(state)), figures->ended[state]);
        }
    }
    write_single(page, "jobs_submitted_total", "counter", "Jobs accepted.", figures->submitted);
    write_single(page, "paths_total", "counter", "Paths traced.", figures->paths);
    write_single(page, "event_streams", "gauge", "Open event streams.", figures->open_streams);
    write_single(page, "cache_bytes", "gauge", "Disk taken by imported scenes.", figures->cache_bytes);
    write_single(page, "disk_free_bytes", "gauge", "Free on the data folder's disk.", figures->free_disk_bytes);
}

static const struct {
    const char *name, *type, *help;
} device_families[] = {
    {"device_drained", "gauge", "1 if an administrator has drained it."},
    {"device_jobs", "gauge", "Jobs running on it."},
    {"device_memory_bytes", "gauge", "Its memory."},
    {"device_scene_bytes", "gauge", "Its memory that holds loaded scenes."},
    {"device_reserved_bytes", "gauge", "Its memory that is set aside for running jobs."},
    {"device_busy_seconds_total", "counter", "Time spent tracing."},
    {"device_failures_total", "counter", "Workers that died, hung or could not start."},
};

static void write_devices(exposition *page, const device_snapshot *devices, size_t count) {
    exposition_family(page, "device_info", "gauge", "Each device, with its model and state.");
    for (const device_snapshot *device = devices; device < devices + count; device++) {
        exposition_sample(page, LABELS("device", device->name, "model", device->model, "state", device->state), 1);
    }
    for (size_t i = 0; i < sizeof device_families / sizeof *device_families; i++) {
        exposition_family(page, device_families[i].name, device_families[i].type, device_families[i].help);
        for (const device_snapshot *device = devices; device < devices + count; device++) {
            const double values[sizeof device_families / sizeof *device_families] = {
                device->drained,        device->job_count,    device->memory_bytes, device->scene_bytes,
                device->reserved_bytes, device->busy_seconds, device->failures};
            exposition_sample(page, LABELS("device", device->name), values[i]);
        }
    }
}

static void write_pool(exposition *page, const device_snapshot *devices, size_t count) {
    unsigned pending = 0, running = 0;
    for (const device_snapshot *device = devices; device < devices + count; device++) {
        pending += strcmp(device->state, "pending") == 0;
        running += device->slurm_node != NULL;
    }
    exposition_family(page, "slurm_workers", "gauge", "Workers that wait in Slurm's queue, and that run on its nodes.");
    exposition_sample(page, LABELS("state", "pending"), pending);
    exposition_sample(page, LABELS("state", "running"), running);
}

static void write_users(exposition *page, const user_snapshot *users, size_t count) {
    exposition_family(page, "user_jobs", "gauge", "Each user's stored jobs.");
    for (const user_snapshot *user = users; user < users + count; user++) {
        for (job_state state = 0; state < JOB_STATE_COUNT; state++) {
            exposition_sample(page, LABELS("user", user->name, "state", job_state_name(state)), user->jobs[state]);
        }
    }
    exposition_family(page, "user_disk_bytes", "gauge", "Disk taken by each user's jobs and assets.");
    for (const user_snapshot *user = users; user < users + count; user++) {
        exposition_sample(page, LABELS("user", user->name), user->disk_bytes);
    }
    exposition_family(page, "user_device_seconds_total", "counter", "Device time of each user's jobs.");
    for (const user_snapshot *user = users; user < users + count; user++) {
        exposition_sample(page, LABELS("user", user->name), user->device_seconds);
    }
}

void handle_metrics(exchange *call) {
    service_figures figures;
    size_t device_count = 0, user_count = 0;
    const device_snapshot *devices = NULL;
    const user_snapshot *users = NULL;
    kiln_error error;
    if (service_get_figures(call->jobs, &call->who, &figures, &error)) {
        devices = service_list_devices(call->jobs, &call->who, &call->memory, &device_count, &error);
    }
    users = devices ? service_list_users(call->jobs, &call->who, &call->memory, &user_count, &error) : NULL;
    if (!users) {
        reply_error(call, &error);
        return;
    }
    char *text = NULL;
    size_t size = 0;
    exposition page = {.out = open_memstream(&text, &size)};
    if (!page.out) {
        reply_no_memory(call);
        return;
    }
    write_figures(&page, &figures);
    write_devices(&page, devices, device_count);
    write_pool(&page, devices, device_count);
    write_users(&page, users, user_count);
    write_requests(&page, call->tally);
    bool complete = !ferror(page.out);
    if (fclose(page.out) == 0 && text && complete) {
        reply_text(call, MHD_HTTP_OK, text, size, EXPOSITION_CONTENT_TYPE);
    } else {
        free(text);
        reply_no_memory(call);
    }
}
