/* A crash ends every job on the worker, and the error can surface in an innocent one. So each is tried again apart from
 * the other suspects, then alone, and only one that crashes alone is blamed. A worker that is killed from outside says
 * even less about its jobs, though one of them may have taken all the memory. */
#include "daemon/engine/faults.h"

#include "daemon/children/films.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/engine/progress.h"
#include "daemon/engine/supervisor.h"
#include "daemon/queue/jobs.h"

/* The last of each of these is met alone. */
enum {
    MOST_CRASHES = 3,
    MOST_CRASHES_IN_ALL = 12,
    MOST_KILLS = 10,
};
enum {
    MOST_OTHERS = 3,
    MOST_SYSTEM_ERRORS = 6, /* Of a durable job that has nothing to lose. */
};
#define PROBATION_DEVICE_SECONDS 5.0
#define MEMORY_RETRY_DELAY USEC_PER_SECOND
#define FIRST_RETRY_DELAY USEC_PER_SECOND
#define LONGEST_RETRY_DELAY (30 * USEC_PER_SECOND)

static bool try_again(const job_entry *job, const kiln_error *cause) {
    log_line(LEVEL_WARNING, "job %s will be tried again: %s", job->record.shown.id.text, cause->message);
    return false;
}

static bool try_later(job_entry *job, const kiln_error *cause, const char *awaited) {
    usec *delay = &job->run.faults.retry_delay;
    *delay = *delay ? usec_min(2 * *delay, LONGEST_RETRY_DELAY) : FIRST_RETRY_DELAY;
    job->run.not_before = clock_steady() + *delay;
    job->run.delayed_for = awaited;
    return try_again(job, cause);
}

static bool give_up(const kiln_error *cause, unsigned attempts, kiln_error *verdict) {
    *verdict = *cause;
    verdict->code = cause->code == ERROR_NOT_FOUND ? ERROR_SYSTEM : cause->code;
    error_prefix(verdict, "gave up after %u attempts", attempts);
    return true;
}

bool faults_judge_loss(job_entry *job, const kiln_error *cause, kiln_error *verdict) {
    return ++job->run.faults.others < MOST_OTHERS ? try_again(job, cause) : give_up(cause, MOST_OTHERS, verdict);
}

static bool judge_dead_worker(service *daemon, job_entry *job, const kiln_error *cause, worker *place,
                              kiln_error *verdict) {
    job_run *run = &job->run;
    fault_record *faults = &run->faults;
    job_show_stored_progress(daemon, job);
    faults_note_stored(faults, job_line_paths_done(job) / run->frame.line.width);
    faults->kills += run->worker_was_killed;
    faults->crashes += !run->worker_was_killed;
    faults->crashes_in_all += !run->worker_was_killed;
    if (faults->kills >= MOST_KILLS) {
        return give_up(cause, faults->kills, verdict);
    }
    if (faults->crashes >= MOST_CRASHES || faults->crashes_in_all >= MOST_CRASHES_IN_ALL) {
        supervisor_note_ruined_job(place);
        return give_up(cause, faults->crashes_in_all, verdict);
    }
    if (faults->crashes + 1 == MOST_CRASHES || faults->crashes_in_all + 1 == MOST_CRASHES_IN_ALL ||
        faults->kills + 1 == MOST_KILLS) {
        run->frame.isolation = ISOLATION_ALONE;
    } else if (!run->worker_was_killed) {
        run->frame.isolation = ISOLATION_SUSPECT;
    }
    return try_again(job, cause);
}

static bool has_films(const service *daemon, const job_entry *job) {
    return !job->record.transient &&
           (job->run.inherited_steps || films_may_exist(daemon->root.text, &job->record.shown.id));
}

bool faults_judge(service *daemon, job_entry *job, const kiln_error *cause, worker *place, kiln_error *verdict) {
    job_run *run = &job->run;
    if (cause->code == ERROR_DEVICE && place) {
        return judge_dead_worker(daemon, job, cause, place, verdict);
    }
    if (cause->code == ERROR_NO_MEMORY && place) {
        /* It fits the device, so the memory will be there when others have let it go. */
        run->not_before = run->loaded_at ? clock_steady() + MEMORY_RETRY_DELAY : 0;
        run->delayed_for = "memory that another program holds";
        return false;
    }
    if (cause->code == ERROR_NO_SPACE && !job->record.transient) {
        return try_later(job, cause, "disk space");
    }
    if (cause->code == ERROR_NO_MEMORY && has_films(daemon, job)) {
        return try_later(job, cause, "more host memory");
    }
    if (cause->code == ERROR_SYSTEM) {
        unsigned most = job->record.transient ? MOST_OTHERS : MOST_SYSTEM_ERRORS;
        return ++run->faults.system_errors < most || has_films(daemon, job)
                   ? try_later(job, cause, "a system error to pass")
                   : give_up(cause, run->faults.system_errors, verdict);
    }
    if (cause->code == ERROR_NOT_FOUND) {
        /* Something stored is damaged. If it was a checkpoint, that has been removed; the rest is all made again. */
        job_release_tapes(daemon, job);
        if (run->scene && run->scene->state == SCENE_READY) {
            scene_cache_discard(&daemon->cache, run->scene);
        }
        return faults_judge_loss(job, cause, verdict);
    }
    *verdict = *cause;
    return true;
}

void faults_note_stored(fault_record *faults, uint64_t steps) {
    if (steps > faults->stored_steps) {
        faults->crashes = faults->kills = faults->others = faults->system_errors = 0;
        faults->retry_delay = 0;
    }
    faults->stored_steps = steps;
}

void faults_note_progress(job_run *run) {
    if (run->attempt_device_seconds >= PROBATION_DEVICE_SECONDS) {
        run->frame.isolation = ISOLATION_NONE;
        run->frame.shunned = 0;
        run->faults.crashes_in_all = 0;
    }
}

bool faults_are_recent(const fault_record *faults) {
    return faults->crashes || faults->kills;
}
