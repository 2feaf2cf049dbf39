#include "daemon/queue/keeper.h"

#include "daemon/queue/backlog.h"
#include "daemon/queue/changes.h"
#include "daemon/queue/events.h"
#include "daemon/queue/jobs.h"
#include "daemon/store/holdings.h"

#include <sched.h>

#define RETRY_DELAY (2 * USEC_PER_SECOND)

enum {
    BATCH_JOBS = 64 /* Keeps each hold of the lock short. */
};

/* A copy of a job, which goes on changing while that is written. */
typedef struct {
    job_entry *job;
    job_phase phase;
    bool needs_sync, has_recipe_row;
    job_record record;
    double owner_seconds;
    job_intake spent;
} batch_item;

typedef struct {
    arena memory;
    batch_item items[BATCH_JOBS];
    size_t count;
    bool ok;
    kiln_error failure;
} batch;

static void mark_unsaved(service *daemon, job_entry *job, bool sync) {
    job->needs_sync = job->needs_sync || (sync && !job->record.transient);
    if (!job->is_unsaved) {
        job->is_unsaved = true;
        job->turn = ++daemon->turns_given;
        job->holds++;
        TAILQ_INSERT_TAIL(&daemon->unsaved, job, in_unsaved);
    }
}

void keeper_add(service *daemon, job_entry *job, bool sync) {
    mark_unsaved(daemon, job, sync);
    pthread_cond_signal(&daemon->keeper_wake);
}

static bool is_hidden(job_phase phase) {
    return phase == PHASE_ACCEPTING || phase == PHASE_SAVING;
}

static void take_job(service *daemon, job_entry *job, batch *work) {
    batch_item *item = &work->items[work->count++];
    *item = (batch_item){.job = job,
                         .phase = job->phase,
                         .needs_sync = job->needs_sync,
                         .has_recipe_row = job->holds_recipe,
                         .owner_seconds = job->owner->device_seconds};
    job->is_unsaved = job->needs_sync = false;
    /* The row carries the number that streams will give the change, so that a client can resume from it. */
    if (is_hidden(job->phase) && !job->deleted) {
        job_renumber(daemon, job);
        job->owner->hidden_change = job->owner->hidden_change ? job->owner->hidden_change : job->record.change;
    }
    work->ok = work->ok && job_record_copy(&job->record, &work->memory, &item->record, &work->failure);
}

static void take_batch(service *daemon, batch *work) {
    job_entry *job = NULL;
    while (work->count < BATCH_JOBS && (job = TAILQ_FIRST(&daemon->unsaved))) {
        TAILQ_REMOVE(&daemon->unsaved, job, in_unsaved);
        take_job(daemon, job, work);
    }
}

static uint64_t measure(service *daemon, const job_record *record, bool has_recipe_row) {
    uint64_t bytes = folder_bytes(path_in_job(daemon->root.text, &record->shown.id, "").text);
    if (has_recipe_row) {
        bytes += files_describe(&daemon->files, &record->source.document).bytes;
    }
    return bytes;
}

/* The job's `in_database`, `deleted` and `intake` change only under the write lock. */
static void write_item(service *daemon, sql *out, batch_item *item) {
    const job_entry *job = item->job;
    job_record *record = &item->record;
    const char *owner = record->shown.owner;
    if (record->shown.finished) {
        record->bytes = measure(daemon, record, item->has_recipe_row);
    }
    job_rows_write(out, record);
    if (!job->in_database && job->intake.text.document.data) {
        job_rows_write_recipe(out, record->serial, &job->intake.text);
    }
    for (size_t i = 0; i < job->intake.file_count; i++) {
        holdings_add_to_job(out, owner, record->serial, &job->intake.files[i], !record->transient);
    }
    if (record->shown.finished || job->intake.file_count) {
        assets_mark_used(out, owner, record->serial, clock_wall());
    }
    if (item->phase != PHASE_ACCEPTING) {
        holdings_set_device_seconds(out, owner, item->owner_seconds);
    }
}

static bool write_batch(service *daemon, batch *work) {
    bool durable = false;
    for (size_t i = 0; i < work->count; i++) {
        durable = durable || work->items[i].needs_sync;
    }
    sql *out = database_begin(&daemon->db, durable);
    for (size_t i = 0; i < work->count; i++) {
        if (!work->items[i].job->deleted) {
            write_item(daemon, out, &work->items[i]);
        }
    }
    return sql_end(out, &work->failure);
}

static void note_written(batch_item *item) {
    job_entry *job = item->job;
    job->in_database = true;
    if (item->phase == job->phase) {
        job->record.bytes = item->record.bytes;
    }
    job->owner->unwritten_bytes -= job->intake.bytes;
    item->spent = job->intake;
    job->intake = (job_intake){0};
}

/* An end that cannot be written is shown all the same: at worst, the job ends again after a restart. */
static void settle(service *daemon, batch_item *item, bool written) {
    job_entry *job = item->job;
    job->save_failed = !written;
    if (written) {
        note_written(item);
    } else if (item->phase != PHASE_ACCEPTING) {
        keeper_add(daemon, job, item->needs_sync);
    }
    if (item->phase == PHASE_SAVING) {
        job_publish_end(daemon, job);
    } else if (written && item->phase == PHASE_ACCEPTING) {
        job->owner->accepting--;
        job_accepted(daemon, job);
    } else if (written && job->awaits_queue && !job->is_unsaved) {
        job->awaits_queue = false;
        backlog_enqueue(daemon, job);
    }
}

static void settle_batch(service *daemon, batch *work) {
    daemon->turns_served += work->count;
    if (!work->ok) {
        log_line(LEVEL_ERROR, "%s", work->failure.message);
        daemon->save_failure = work->failure;
    }
    for (size_t i = 0; i < work->count; i++) {
        job_entry *job = work->items[i].job;
        if (!job->deleted) {
            settle(daemon, &work->items[i], work->ok);
        }
        if (job->owner->hidden_change) {
            job->owner->hidden_change = 0;
            events_wake_account(job->owner);
        }
        jobs_release(daemon, job);
    }
}

bool keeper_save(service *daemon) {
    batch work = {.ok = true};
    pthread_mutex_lock(&daemon->write_lock);
    pthread_mutex_lock(&daemon->lock);
    take_batch(daemon, &work);
    pthread_mutex_unlock(&daemon->lock);

    work.ok = work.ok && (work.count == 0 || write_batch(daemon, &work));

    pthread_mutex_lock(&daemon->lock);
    settle_batch(daemon, &work);
    pthread_mutex_unlock(&daemon->lock);
    pthread_mutex_unlock(&daemon->write_lock);
    for (size_t i = 0; i < work.count; i++) {
        intake_free(daemon, &work.items[i].spent);
    }
    arena_free(&work.memory);
    return work.ok;
}

bool keeper_commit(service *daemon, job_entry *job, kiln_error *error) {
    mark_unsaved(daemon, job, true);
    for (uint64_t turn = job->turn; daemon->turns_served < turn;) {
        /* One caller writes for all, and the others need not queue for the write lock to learn of it. */
        if (daemon->has_committer) {
            pthread_cond_wait(&daemon->committed, &daemon->lock);
            continue;
        }
        daemon->has_committer = true;
        pthread_mutex_unlock(&daemon->lock);
        (void)keeper_save(daemon);
        pthread_mutex_lock(&daemon->lock);
        daemon->has_committer = false;
        pthread_cond_broadcast(&daemon->committed);
    }
    if (job->deleted) {
        return job_not_found(error);
    }
    if (job->save_failed) {
        *error = daemon->save_failure;
    }
    return !job->save_failed;
}

/* ---- Deleting ---- */

static void remove_folder(const service *daemon, const job_entry *job) {
    folder_remove(path_in_job(daemon->root.text, &job->record.shown.id, "").text);
}

static bool try_to_delete_row(service *daemon, const job_entry *job, double owner_seconds, kiln_error *error) {
    sql *out = database_begin(&daemon->db, !job->record.transient);
    job_rows_delete(out, job->record.serial);
    holdings_set_device_seconds(out, job->owner->name, owner_seconds);
    return sql_end(out, error);
}

static bool delete_row(service *daemon, const job_entry *job, double owner_seconds, kiln_error *error) {
    if (!job->in_database || try_to_delete_row(daemon, job, owner_seconds, error)) {
        return true;
    }
    if (error->code != ERROR_NO_SPACE) {
        return false;
    }
    /* Deleting is how users mend a full disk, so the pictures go first to make room for the change. */
    remove_folder(daemon, job);
    return try_to_delete_row(daemon, job, owner_seconds, error);
}

/* With the write lock. What the job held is left in `spent`. */
static bool delete_job(service *daemon, job_entry *job, double owner_seconds, job_intake *spent, kiln_error *error) {
    if (!delete_row(daemon, job, owner_seconds, error)) {
        return false;
    }
    pthread_mutex_lock(&daemon->lock);
    job_deleted(daemon, job);
    job->owner->unwritten_bytes -= job->intake.bytes;
    *spent = job->intake;
    job->intake = (job_intake){0};
    if (job->holds_recipe) {
        job->holds_recipe = false;
        recipe_release(&daemon->files, &job->record.source);
    }
    pthread_mutex_unlock(&daemon->lock);
    return true;
}

bool keeper_delete(service *daemon, job_entry *job, bool only_if_expired, kiln_error *error) {
    pthread_mutex_lock(&daemon->write_lock);
    pthread_mutex_lock(&daemon->lock);
    usec expires = job->record.shown.expires;
    bool wanted = !job->deleted && (!only_if_expired || (expires && expires <= clock_wall()));
    double owner_seconds = job->owner->device_seconds;
    pthread_mutex_unlock(&daemon->lock);

    arena memory = {0};
    job_intake spent = {0};
    size_t count = 0;
    const digest *names =
        wanted ? holdings_of_job(&daemon->db.writer, job->record.serial, &memory, &count, error) : NULL;
    bool deleted = names && delete_job(daemon, job, owner_seconds, &spent, error);
    pthread_mutex_unlock(&daemon->write_lock);

    if (deleted) {
        remove_folder(daemon, job);
        intake_free(daemon, &spent);
        for (size_t i = 0; i < count; i++) {
            files_collect(&daemon->files, &names[i]);
        }
    }
    arena_free(&memory);
    return deleted || !wanted;
}

/* ---- The thread ---- */

void daemon_wait(service *daemon, pthread_cond_t *condition, usec longest) {
    struct timespec moment = usec_to_timespec(clock_steady() + longest);
    pthread_cond_clockwait(condition, &daemon->lock, CLOCK_MONOTONIC, &moment);
}

void *keeper_run(void *context) {
    service *daemon = context;
    usec feed_at = 0;
    pthread_mutex_lock(&daemon->lock);
    while (!daemon->stopping) {
        bool wants_feed = daemon->engine_has_room && clock_steady() >= feed_at;
        if (wants_feed && !backlog_feed(daemon)) {
            feed_at = clock_steady() + RETRY_DELAY;
        }
        if (!wants_feed && TAILQ_EMPTY(&daemon->unsaved)) {
            daemon_wait(daemon, &daemon->keeper_wake, daemon->engine_has_room ? RETRY_DELAY : LIMIT_LIFETIME);
            continue;
        }
        pthread_mutex_unlock(&daemon->lock);
        sched_yield(); /* Lets others have the lock during a long feed. */
        bool saved = keeper_save(daemon);
        pthread_mutex_lock(&daemon->lock);
        if (!saved && !daemon->stopping) {
            daemon_wait(daemon, &daemon->keeper_wake, RETRY_DELAY);
        }
    }
    pthread_mutex_unlock(&daemon->lock);
    return NULL;
}
