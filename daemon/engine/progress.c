#include "daemon/engine/progress.h"

#include "daemon/engine/faults.h"
#include "daemon/engine/shelved.h"
#include "daemon/queue/changes.h"

uint64_t job_line_paths_done(const job_entry *job) {
    return job->record.shown.stats.samples + (uint64_t)job->record.skipped_paths;
}

static void show_progress(job_entry *job) {
    job->record.shown.progress = fmin((double)job_line_paths_done(job) / (double)line_paths(job_line(job)), 1);
}

/* How many paths it skipped in what was stored is not known, so they are taken to keep their share. */
void job_show_stored(const service *daemon, job_entry *job, stored_work *stored) {
    job_record *record = &job->record;
    uint64_t paths = span_list_steps(&stored->steps) * job_line(job).width;
    uint64_t shown = job_line_paths_done(job);
    if (paths != shown) {
        record->skipped_paths = shown ? (int64_t)((double)record->skipped_paths / (double)shown * (double)paths) : 0;
        record->shown.stats.samples = (uint64_t)fmax((double)((int64_t)paths - record->skipped_paths), 0);
        record->skipped_paths = (int64_t)(paths - record->shown.stats.samples);
    }
    show_progress(job);
    if (job_is_shelved(&job->view)) {
        shelved_note_survey(daemon, job, stored);
    }
}

bool job_find_stored(const service *daemon, job_entry *job, films_purpose purpose, stored_work *stored,
                     kiln_error *error) {
    bool ok = job_work_of(&job->view)->survey(daemon->root.text, &job->record, purpose, stored, error);
    job->run.first_film = stored->next_number;
    return ok;
}

void job_show_stored_progress(const service *daemon, job_entry *job) {
    stored_work stored = {0};
    kiln_error error;
    if (job_find_stored(daemon, job, FILMS_TO_LOOK_AT, &stored, &error)) {
        job_show_stored(daemon, job, &stored);
    }
    stored_work_free(&stored);
}

bool job_samples_were_raised(const job_entry *job) {
    return job->run.frame.line.samples != job_line(job).samples;
}

void job_rescale_progress(job_entry *job) {
    show_progress(job);
}

/* If memory is too short for this or for show_device, the job shows less about itself and still renders. */
void job_show_warnings(job_entry *job) {
    size_t count = job->record.shown.warning_count || !job->run.scene ? 0 : job->run.scene->warning_count;
    kiln_error *warnings = count ? arena_alloc(&job->memory, count, sizeof *warnings) : NULL;
    if (warnings) {
        job->record.shown.warnings = memcpy(warnings, job->run.scene->warnings, count * sizeof *warnings);
        job->record.shown.warning_count = count;
    }
}

static void show_device(const service *daemon, job_entry *job, const char *name) {
    job_snapshot *shown = &job->record.shown;
    if (!job->run.device_names) {
        job->run.device_names = arena_alloc(&job->memory, daemon->engine.worker_count, sizeof *job->run.device_names);
        shown->devices = job->run.device_names;
        shown->device_count = 0;
    }
    for (size_t i = 0; i < shown->device_count; i++) {
        if (shown->devices[i] == name) {
            return;
        }
    }
    if (job->run.device_names) {
        job->run.device_names[shown->device_count++] = name;
    }
}

void job_seated(service *daemon, job_entry *job, const worker *place) {
    if (job->run.frame.seats_taken == 1) {
        job->run.seated_at = clock_steady();
    }
    if (!place->spec.is_remote) { /* Which may be left before it has begun. */
        show_device(daemon, job, place->spec.name);
    }
}

void job_loaded(service *daemon, job_entry *job, const worker *place) {
    job_snapshot *shown = &job->record.shown;
    show_device(daemon, job, place->spec.name);
    if (job->run.loaded_at) {
        return;
    }
    job->run.loaded_at = clock_steady();
    shown->stats.load_seconds += usec_to_seconds(job->run.loaded_at - job->run.seated_at);
    shown->started = shown->started ? shown->started : clock_wall();
    if (shown->state == JOB_QUEUED) {
        shown->state = JOB_RUNNING;
        job_changed(daemon, job);
    }
}

void job_note_progress(service *daemon, job_entry *job, const progress_report *progress) {
    job_run *run = &job->run;
    job_stats *stats = &job->record.shown.stats;
    usec now = clock_steady();
    scheduler_charge(&daemon->engine.schedule, &run->frame, progress->line_paths, progress->device_seconds, now);
    stats->samples += progress->paths;
    job->record.skipped_paths += (int64_t)(progress->line_paths - progress->paths);
    show_progress(job);
    stats->launches += progress->launches;
    stats->device_seconds += progress->device_seconds;
    stats->longest_launch_ms = fmax(stats->longest_launch_ms, progress->longest_launch_ms);
    stats->render_seconds = run->earlier_render_seconds + usec_to_seconds(now - run->loaded_at);
    run->attempt_device_seconds += progress->device_seconds;
    faults_note_progress(run);
    job_progressed(daemon, job, progress->device_seconds);
}
