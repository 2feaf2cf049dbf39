#include "clients/kiln/fetch.h"

#include "clients/kiln/lookup.h"
#include "clients/kiln/terminal.h"
#include "clients/kiln/unpacker.h"

#include <math.h>

enum {
    PORTION_BYTES = 8 << 20 /* Of a batch, in one request, unless one frame is larger. */
};

static target archive_target(const remote_job *job, const output *plan, const char *extension, unsigned long first,
                             unsigned long last) {
    target path = target_of("/v1/jobs/%s/archive.%s?frames=%lu-%lu", job->id, extension, first, last);
    target_add(&path, "pass", plan->pass);
    target_add(&path, "format", plan->format);
    return path;
}

static bool save_file(remote_job *job, const output *plan) {
    target path = target_of("/v1/jobs/%s/image.%s", job->id, plan->format);
    if (plan->kind == OUTPUT_ARCHIVE) {
        path = archive_target(job, plan, lookup_is_named(plan->path, "*.zip") ? "zip" : "tar", plan->first_frame,
                              plan->last_frame);
    } else {
        target_add(&path, "pass", plan->pass);
        target_add(&path, "frame", plan->has_frames ? target_of("%lu", plan->first_frame).text : NULL);
    }
    output_file file;
    reply answer = {0};
    bool ok = output_file_open(&file, plan->path) &&
              http_call(job->link, &path,
                        (request){.label = plan->path, .download = file.stream, .only_once = file.is_direct}, &answer);
    reply_free(&answer);
    return output_file_close(&file, ok);
}

static bool save_portion(remote_job *job, const target *path, unpacker *writers, size_t *bytes) {
    reply *answer = unpacker_reserve(writers);
    if (!answer || !http_exchange(job->link, path, (request){0}, answer) || !http_check(job->link, answer)) {
        return false;
    }
    *bytes = answer->size;
    unpacker_start(writers);
    return true;
}

/* Of a job that was stopped, `frames_ready` are whole, and later ones may be missing or unfinished. */
static unsigned long frames_to_save(const remote_job *job, const output *plan, bool needs_whole) {
    bool takes_all = job_is(job, "done") || (job_is(job, "cancelled") && !needs_whole);
    return (unsigned long)fmin(plan->last_frame + 1.0,
                               takes_all ? INFINITY : json_amount(job->latest.json, "frames_ready"));
}

static bool fill_folder(remote_job *job, const output *plan, bool needs_whole, unpacker *writers) {
    double most = 1, next_drawing = seconds_now() + 0.2;
    job_wait idle_wait = json_amount(job->latest.json, "frames") > 1 ? WAIT_BRIEFLY : WAIT_FOR_END, wait = idle_wait;
    for (unsigned long next = plan->first_frame; next <= plan->last_frame;) {
        unsigned long ready = frames_to_save(job, plan, needs_whole);
        if (next >= ready && job_has_ended(job)) {
            break;
        }
        if (next >= ready) {
            if (!unpacker_is_well(writers) || !job_refresh(job, wait)) {
                return false;
            }
            wait = idle_wait;
            continue;
        }
        unsigned long count = (unsigned long)fmin(most, ready - next);
        size_t bytes = 0;
        const target path = archive_target(job, plan, "tar", next, next + count - 1);
        if (!save_portion(job, &path, writers, &bytes)) {
            return false;
        }
        next += count;
        wait = WAIT_NOT; /* More may have ended meanwhile. */
        most = fmin(fmax(1, count * (PORTION_BYTES / (bytes + 1.0))), 8 * most);
        if (next < ready && seconds_now() > next_drawing) {
            double saved = next - plan->first_frame, all = plan->last_frame + 1 - plan->first_frame;
            progress_show(saved / all, "saved %.0f of %.0f frames", saved, all);
        }
    }
    return true;
}

static bool await_frame(remote_job *job, const output *plan) {
    while (!job_has_ended(job) && json_amount(job->latest.json, "frames_ready") <= plan->last_frame) {
        if (!job_refresh(job, plan->has_frames ? WAIT_BRIEFLY : WAIT_FOR_END)) {
            return false;
        }
    }
    return true;
}

bool fetch_results(remote_job *job, output *plan, const char *source, bool needs_whole) {
    const cJSON *passes = cJSON_GetObjectItem(job->latest.json, "passes");
    const char *only = cJSON_GetArraySize(passes) == 1 ? cJSON_GetStringValue(passes->child) : NULL;
    if (!plan->pass && only && strcmp(only, "color") != 0) {
        (void)snprintf(plan->only_pass, sizeof plan->only_pass, "%s", only);
        plan->pass = plan->only_pass;
    }
    unsigned long frame_count = (unsigned long)fmax(1, json_amount(job->latest.json, "frames"));
    if (!output_decide(plan, source, frame_count, cJSON_GetArraySize(passes) > 1)) {
        return false;
    }
    if (plan->kind == OUTPUT_FOLDER) {
        unpacker writers = {.folder = plan->path};
        bool ok = fill_folder(job, plan, needs_whole, &writers);
        return unpacker_finish(&writers) && ok;
    }
    return await_frame(job, plan) &&
           (frames_to_save(job, plan, needs_whole) <= plan->last_frame || save_file(job, plan));
}
