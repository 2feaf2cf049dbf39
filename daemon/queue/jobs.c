#include "daemon/queue/jobs.h"

#include "daemon/engine/engine.h"
#include "daemon/queue/access.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/backlog.h"
#include "daemon/queue/changes.h"
#include "daemon/queue/keeper.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

job_entry *job_new(kiln_error *error) {
    job_entry *job = calloc(1, sizeof *job);
    if (!job) {
        error_no_memory(error);
        return NULL;
    }
    job->holds = 1;
    return job;
}

void intake_free(service *daemon, job_intake *intake) {
    for (size_t i = 0; i < intake->file_count; i++) {
        files_release(&daemon->files, &intake->files[i].name);
    }
    arena_free(&intake->memory);
    *intake = (job_intake){0};
}

void job_release_tapes(service *daemon, job_entry *job) {
    if (job->tapes.hex[0]) {
        files_release(&daemon->files, &job->tapes);
    }
    job->tapes = (digest){0};
}

void job_free(service *daemon, job_entry *job) {
    if (!job) {
        return;
    }
    if (job->holds_recipe) {
        recipe_release(&daemon->files, &job->record.source);
    }
    job_release_tapes(daemon, job);
    engine_forget(job);
    intake_free(daemon, &job->intake);
    arena_free(&job->memory);
    free(job);
}

void job_describe(job_record *record, const job_document *document) {
    const frames_spec *frames = &document->frames;
    record->view = document->view;
    if (frames->kind != FRAMES_NONE) {
        record->view.batch = (batch_outline){frames->count, frames->largest.width, frames->largest.height,
                                             frames->changes_scene, frames->pixels};
    }
    record->shown.frames = job_frame_count(&record->view);
    record->shown.width = document->view.render.width;
    record->shown.height = document->view.render.height;
    if (record->shown.samples < document->view.render.samples) {
        record->shown.samples = document->view.render.samples;
    }
}

bool job_put_recipe(service *daemon, job_entry *job, kiln_error *error) {
    arena memory = {0};
    recipe_text text = job->intake.text;
    bool ok = !job->in_database || job_rows_read_recipe(&daemon->db.reader, job->record.serial, &memory, &text, error);
    if (ok && text.document.data) {
        ok = job->holds_recipe = recipe_put(&daemon->files, &text, &job->record.source, error);
    }
    arena_free(&memory);
    return ok;
}

/* For a job whose `scene` a migration has emptied, because job_view or the scene's digest has changed. */
static bool describe_again(service *daemon, job_record *record, kiln_error *error) {
    job_document *document = recipe_load(daemon->root.text, &record->source, error);
    if (!document) {
        return false;
    }
    job_describe(record, document);
    record->scene = document_scene_digest(document);
    document_free(document);
    return true;
}

static bool is_no_draft(void *context, const char *name) {
    (void)context;
    const char *ending = strrchr(name, '.');
    return !ending || strcmp(ending, ".tmp") != 0;
}

bool job_furnish(service *daemon, job_entry *job, kiln_error *error) {
    job_record *record = &job->record;
    if (job->scene_key.hex[0]) {
        return true;
    }
    file_path folder = path_in_job(daemon->root.text, &record->shown.id, "");
    if (!(job->holds_recipe || job_put_recipe(daemon, job, error)) ||
        !(record->scene.hex[0] || describe_again(daemon, record, error)) || !folder_make(folder.text, error)) {
        return false;
    }
    folder_sweep(folder.text, is_no_draft, NULL); /* No child has it yet, so a crash has left any draft. */
    job->view = record->view;
    job->view.render.samples = record->shown.samples;
    job->scene_key = scene_cache_key(&record->scene, record->shown.owner, daemon->engine.with_bvh);
    return true;
}

/* ---- The table ---- */

static int compare_ids(const void *a, const void *b) {
    return strcmp(((const job_id *)a)->text, ((const job_id *)b)->text);
}

bool jobs_add(service *daemon, job_entry *job, kiln_error *error) {
    job->owner = accounts_get(daemon, job->record.shown.owner, error);
    return job->owner && (tsearch(job, &daemon->jobs, compare_ids) || error_no_memory(error));
}

static bool is_visible(const job_entry *job) {
    return job->phase != PHASE_ACCEPTING && !job->deleted;
}

static job_entry *find_any(service *daemon, const job_id *id) {
    job_entry **node = tfind(id, &daemon->jobs, compare_ids);
    return node ? *node : NULL;
}

job_entry *jobs_find(service *daemon, const job_id *id) {
    job_entry *job = find_any(daemon, id);
    return job && is_visible(job) ? job : NULL;
}

bool jobs_is_recent(service *daemon, const job_id *id) {
    const job_entry *job = find_any(daemon, id);
    return job && job->is_recent;
}

static job_entry *load(service *daemon, const job_id *id, kiln_error *error) {
    job_entry *job = job_new(error);
    if (!job || !job_rows_find(&daemon->db.reader, id, &job->memory, &job->record, error) ||
        !jobs_add(daemon, job, error)) {
        job_free(daemon, job);
        return NULL;
    }
    job->visible = job->record.shown.state;
    job->phase = job_state_has_ended(job->visible) ? PHASE_ENDED : PHASE_ASIDE;
    job->in_database = true;
    return job;
}

static job_entry *jobs_hold(service *daemon, const job_id *id, kiln_error *error) {
    job_entry *job = find_any(daemon, id);
    if (!job) {
        return load(daemon, id, error);
    }
    if (!is_visible(job)) {
        job_not_found(error);
        return NULL;
    }
    job->holds++;
    return job;
}

job_entry *jobs_hold_first(service *daemon, sqlite3_stmt *rows, kiln_error *error) {
    job_mark first;
    bool found = job_rows_next(&daemon->db.reader, rows, &first);
    bool ok = sql_end(&daemon->db.reader, error) && (found || job_not_found(error));
    return ok ? jobs_hold(daemon, &first.id, error) : NULL;
}

job_entry *jobs_hold_for(service *daemon, const caller *who, caller_kind least, const char *id, kiln_error *error) {
    job_id key;
    if (!access_check(daemon, who, least, error) || !(job_id_parse(id, &key) || job_not_found(error))) {
        return NULL;
    }
    job_entry *job = jobs_hold(daemon, &key, error);
    if (job && !access_may_see(who, &job->record)) {
        jobs_release(daemon, job);
        job_not_found(error);
        return NULL;
    }
    return job;
}

void jobs_release(service *daemon, job_entry *job) {
    if (job->holds == 1 && job->folder_grew && !job->deleted) {
        job->folder_grew = false;
        keeper_add(daemon, job, false);
    }
    if (--job->holds > 0) {
        return;
    }
    account *user = job->owner;
    if (job->is_recent) {
        TAILQ_REMOVE(&user->recent, job, in_recent);
        user->stored_change = job->record.change > user->stored_change ? job->record.change : user->stored_change;
    }
    user->unwritten_bytes -= job->intake.bytes;
    tdelete(job, &daemon->jobs, compare_ids);
    job_free(daemon, job);
}

void jobs_clear(service *daemon) {
    while (daemon->jobs) {
        job_entry *job = *(job_entry **)daemon->jobs;
        tdelete(job, &daemon->jobs, compare_ids);
        job_free(daemon, job);
    }
}

/* ---- What users see ---- */

/* NULL stays NULL. Clears `ok` if memory is short. */
static void *copy_bytes(arena *memory, const void *data, size_t size, bool *ok) {
    void *copy = data ? arena_alloc(memory, size, 1) : NULL;
    if (copy) {
        memcpy(copy, data, size);
    }
    *ok = *ok && (copy || !data);
    return copy;
}

static const char *copy_text(arena *memory, const char *text, bool *ok) {
    return copy_bytes(memory, text, text ? strlen(text) + 1 : 0, ok);
}

bool job_record_copy(const job_record *record, arena *memory, job_record *out, kiln_error *error) {
    *out = *record;
    job_snapshot *copy = &out->shown;
    bool ok = true;
    out->wanted_devices = copy_text(memory, out->wanted_devices, &ok);
    copy->owner = copy_text(memory, copy->owner, &ok);
    copy->name = copy_text(memory, copy->name, &ok);
    copy->metadata = copy_text(memory, copy->metadata, &ok);
    copy->warnings = copy_bytes(memory, copy->warnings, copy->warning_count * sizeof *copy->warnings, &ok);
    copy->error = copy_bytes(memory, copy->error, sizeof *copy->error, &ok);
    const char **devices = copy_bytes(memory, copy->devices, copy->device_count * sizeof *devices, &ok);
    for (size_t i = 0; devices && i < copy->device_count; i++) {
        devices[i] = copy_text(memory, devices[i], &ok);
    }
    copy->devices = devices;
    return ok || error_no_memory(error);
}

bool job_show(service *daemon, job_entry *job, arena *memory, job_record *out, kiln_error *error) {
    if (!job_record_copy(&job->record, memory, out, error)) {
        return false;
    }
    job_snapshot *shown = &out->shown;
    shown->state = job->visible;
    shown->passes = render_passes(&out->view.render);
    memcpy(shown->formats, out->view.render.formats, sizeof shown->formats);
    if (!job_is_shelved(&out->view)) {
        shown->frames_done = shown->frames_ready = job->visible == JOB_DONE ? shown->frames : 0;
    }
    if (out->view.formulas.is_scored && job->visible != JOB_FAILED) {
        shown->frames_done = (uint32_t)(shown->stats.samples / shown->width / shown->height);
    }
    if (job_state_has_ended(job->visible)) {
        return true;
    }
    shown->finished = shown->expires = 0;
    shown->error = NULL;
    shown->expires_in = job_lifetime(daemon, out);
    if (job->phase == PHASE_RENDER) {
        engine_forecast(daemon, job, shown);
    }
    if (shown->queue_position || (job->phase == PHASE_ASIDE && job->visible == JOB_QUEUED)) {
        backlog_forecast(daemon, job->owner, out, job->phase == PHASE_RENDER);
    }
    return true;
}

bool jobs_show(service *daemon, const job_id *id, arena *memory, job_record *out, kiln_error *error) {
    job_entry *job = jobs_hold(daemon, id, error);
    if (!job) {
        return false;
    }
    bool ok = job_show(daemon, job, memory, out, error);
    jobs_release(daemon, job);
    return ok;
}

/* ---- Watches ---- */

void job_watch_end(job_entry *job, job_watch *watch) {
    job->holds++;
    watch->held = job;
    watch_add(&job->end_watches, watch);
}

static void end_watch(job_entry *job, job_watch *watch) {
    job->holds--;
    watch->held = NULL;
    watch_notify(watch, NULL);
}

void job_notify_end(job_entry *job) {
    while (job->end_watches) {
        end_watch(job, job->end_watches);
    }
}

void job_notify_frames(job_entry *job, const span_list *done) {
    for (job_watch *watch = job->end_watches, *next = NULL; watch; watch = next) {
        next = watch->next;
        if (span_list_has(done, watch->key.frame)) {
            end_watch(job, watch);
        }
    }
}

void job_notify_head(job_entry *job) {
    for (job_watch *watch = job->end_watches, *next = NULL; watch; watch = next) {
        next = watch->next;
        if (watch_has_head(watch, job->run.head.bytes)) {
            end_watch(job, watch);
        }
    }
}

void watch_add(job_watch **list, job_watch *watch) {
    watch->next = *list;
    watch->link = list;
    if (watch->next) {
        watch->next->link = &watch->next;
    }
    *list = watch;
}

bool watch_remove(job_watch *watch) {
    if (!watch->link) {
        return false;
    }
    *watch->link = watch->next;
    if (watch->next) {
        watch->next->link = watch->link;
    }
    watch->next = NULL;
    watch->link = NULL;
    return true;
}

void watch_notify(job_watch *watch, const kiln_error *error) {
    watch_remove(watch);
    watch->error = error ? *error : (kiln_error){0};
    watch->notify(watch->context);
}

void watch_notify_all(job_watch **list, const kiln_error *error) {
    for (job_watch *watch = *list, *next = NULL; watch; watch = next) {
        next = watch->next;
        watch_notify(watch, error);
    }
}
