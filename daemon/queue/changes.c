#include "daemon/queue/changes.h"

#include "daemon/engine/engine.h"
#include "daemon/engine/work.h"
#include "daemon/queue/backlog.h"
#include "daemon/queue/events.h"
#include "daemon/queue/jobs.h"
#include "daemon/queue/keeper.h"

#define TELL_INTERVAL (250 * USEC_PER_MS)
#define SAVE_INTERVAL (10 * USEC_PER_SECOND)

usec job_lifetime(const service *daemon, const job_record *record) {
    usec wanted = record->lifetime || !record->transient ? record->lifetime : daemon->settings.transient_lifetime;
    return usec_first_limit(wanted, daemon->settings.result_lifetime);
}

bool job_check_lifetime(usec lifetime, kiln_error *error) {
    return (lifetime >= 0 && lifetime <= LIMIT_LIFETIME) ||
           error_set(error, ERROR_INVALID, "expires_in must be more than 0 seconds, and at most 100 years");
}

uint64_t job_expected_bytes(const job_record *record) {
    return job_work_of(&record->view)->expected_bytes(record);
}

/* The numbers follow the clock, so that they still rise after a restart that has lost the last few. */
void job_renumber(service *daemon, job_entry *job) {
    usec now = clock_wall();
    daemon->last_change = now > daemon->last_change ? now : daemon->last_change + 1;
    job->record.change = daemon->last_change;
    if (job->is_recent) {
        TAILQ_REMOVE(&job->owner->recent, job, in_recent);
    }
    job->is_recent = true;
    TAILQ_INSERT_TAIL(&job->owner->recent, job, in_recent);
}

void job_touch(service *daemon, job_entry *job) {
    job_renumber(daemon, job);
    events_wake(job);
}

static void count(service *daemon, const job_entry *job, int step) {
    job->owner->jobs[job->visible] += (uint64_t)step;
    if (job->lane) {
        backlog_count(daemon, job, step);
    }
}

static void log_change(const job_entry *job, const char *what) {
    const job_snapshot *shown = &job->record.shown;
    bool failed = job->visible == JOB_FAILED && shown->error && !job->deleted;
    log_line(failed ? LEVEL_WARNING : LEVEL_INFO, "job %s of %s: %s%s%s", shown->id.text, shown->owner, what,
             failed ? ": " : "", failed ? shown->error->message : "");
}

static void show(service *daemon, job_entry *job, job_state state, lane *way) {
    bool differs = state != job->visible;
    count(daemon, job, -1);
    job->visible = state;
    job->lane = way;
    count(daemon, job, 1);
    if (differs) {
        log_change(job, job_state_name(state));
    }
}

void job_leave_channel(job_entry *job) {
    if (job->channel) {
        LIST_REMOVE(job, in_channels);
        job->channel = NULL;
    }
}

void job_accepted(service *daemon, job_entry *job) {
    job->phase = PHASE_ASIDE;
    count(daemon, job, 1);
    daemon->figures.submitted++;
    log_change(job, job_state_name(job->visible));
    events_wake(job);
    backlog_enqueue(daemon, job);
}

void job_admitted(service *daemon, job_entry *job, lane *way) {
    job->phase = PHASE_RENDER;
    job->awaits_queue = false;
    job->saved_at = clock_steady();
    job->counted_paths = job->record.shown.stats.samples;
    show(daemon, job, job->record.shown.state, way);
    job_touch(daemon, job);
}

void job_changed(service *daemon, job_entry *job) {
    if (!job->deleted) {
        show(daemon, job, job->record.shown.state, job->lane);
        job_touch(daemon, job);
    }
}

void job_progressed(service *daemon, job_entry *job, double seconds) {
    const job_record *record = &job->record;
    usec now = clock_steady();
    uint64_t paths = record->shown.stats.samples;
    job->owner->device_seconds += seconds;
    daemon->figures.paths += paths > job->counted_paths ? paths - job->counted_paths : 0;
    job->counted_paths = paths;
    if (job->deleted) {
        return;
    }
    if (now >= job->told_at + TELL_INTERVAL && paths) {
        job->told_at = now;
        job_touch(daemon, job);
    }
    if (now >= job->saved_at + SAVE_INTERVAL && job->in_database) {
        job->saved_at = now;
        keeper_add(daemon, job, false);
    }
    if (record->max_seconds > 0 && record->shown.stats.device_seconds >= record->max_seconds && !job->out_of_time) {
        job->out_of_time = true;
        engine_cancel(daemon, job);
    }
}

void job_painted(service *daemon, job_entry *job, double seconds) {
    job->owner->device_seconds += seconds;
    if (job->in_database && !job->deleted) {
        keeper_add(daemon, job, false);
    }
}

void job_grew(service *daemon, job_entry *job, uint64_t bytes) {
    job->record.bytes += bytes;
    if (job->in_database) {
        keeper_add(daemon, job, false);
    } else {
        job->intake.bytes += bytes;
        job->owner->unwritten_bytes += bytes;
    }
}

void job_warn(job_entry *job, const kiln_error *warning) {
    job_snapshot *shown = &job->record.shown;
    kiln_error *warnings = arena_alloc(&job->memory, shown->warning_count + 1, sizeof *warnings);
    if (!warnings) {
        return;
    }
    for (size_t i = 0; i < shown->warning_count; i++) {
        warnings[i] = shown->warnings[i];
    }
    warnings[shown->warning_count++] = *warning;
    shown->warnings = warnings;
}

static void warn_out_of_time(job_entry *job) {
    kiln_error warning;
    error_set(&warning, ERROR_TOO_LARGE, "the token allows a job %g seconds of device time, so %s",
              job->record.max_seconds,
              job_kind_of(&job->record.view) == KIND_SCENE ? "the picture has fewer samples than were asked for"
                                                           : "some of it is missing");
    error_locate(&warning, RENDER_ON_POINTER);
    job_warn(job, &warning);
}

static void end(service *daemon, job_entry *job, job_state state) {
    job_snapshot *shown = &job->record.shown;
    if (job->deleted) {
        job->phase = PHASE_ENDED;
        return;
    }
    if (job->out_of_time && state == JOB_CANCELLED) {
        warn_out_of_time(job);
        if (job_kind_of(&job->record.view) == KIND_SCENE) {
            state = JOB_DONE;
            shown->progress = 1;
        }
    }
    usec lifetime = job_lifetime(daemon, &job->record);
    shown->state = state;
    shown->finished = clock_wall();
    shown->expires = lifetime ? shown->finished + lifetime : 0;
    job->phase = PHASE_SAVING;
    job->out_of_time = job->awaits_queue = false;
    job_leave_channel(job);
    show(daemon, job, job->visible, NULL);
    keeper_add(daemon, job, true);
    if (job->record.transient) {
        job_renumber(daemon, job);
        job_publish_end(daemon, job);
    }
}

void job_ended(service *daemon, job_entry *job, job_state state) {
    end(daemon, job, state);
    jobs_release(daemon, job);
}

void job_fail_aside(service *daemon, job_entry *job, const kiln_error *error) {
    job->setback = *error;
    job->record.shown.error = &job->setback;
    end(daemon, job, JOB_FAILED);
}

void job_publish_end(service *daemon, job_entry *job) {
    job->phase = PHASE_ENDED;
    job_notify_end(job);
    show(daemon, job, job->record.shown.state, NULL);
    daemon->figures.ended[job->visible]++;
    events_wake(job);
}

void job_stop(service *daemon, job_entry *job) {
    kiln_error error;
    if (job->phase == PHASE_ASIDE) {
        /* It may have films from before a restart, of which the engine makes its picture. */
        backlog_remove(daemon, job);
        if (!backlog_admit(daemon, job, &error)) {
            end(daemon, job, JOB_CANCELLED);
        }
    }
    if (job->phase == PHASE_RENDER) {
        engine_cancel(daemon, job);
    }
}

static void bury(service *daemon, job_entry *job) {
    account *user = job->owner;
    job_entry **slot = &user->tombstones[user->next_tombstone++ % TOMBSTONES];
    if (*slot) {
        jobs_release(daemon, *slot);
    }
    *slot = job;
    job->holds++;
}

void job_deleted(service *daemon, job_entry *job) {
    job->deleted = true;
    job->awaits_queue = false;
    count(daemon, job, -1);
    job->lane = NULL;
    job_leave_channel(job);
    backlog_remove(daemon, job);
    engine_cancel(daemon, job);
    job_release_tapes(daemon, job); /* Its tombstone may stay for long. */
    log_change(job, "deleted");
    if (!job_state_has_ended(job->visible)) {
        job->visible = JOB_CANCELLED;
        job->record.shown.finished = clock_wall();
        job_touch(daemon, job);
    }
    if (job->is_recent) {
        bury(daemon, job);
    }
    job_notify_end(job);
}
