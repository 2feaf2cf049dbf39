#include "daemon/queue/janitor.h"

#include "daemon/queue/accounts.h"
#include "daemon/queue/jobs.h"
#include "daemon/queue/keeper.h"
#include "daemon/store/holdings.h"

#include <malloc.h>

#define ROUND_INTERVAL (500 * USEC_PER_MS)
#define RETRY_DELAY (10 * USEC_PER_SECOND)
#define TRIM_INTERVAL (10 * USEC_PER_SECOND)

/* The chores give up the lock while they write, and set `error` if they fail. True means that there may be more. */

static bool expire_job(service *daemon, kiln_error *error) {
    kiln_error failure = {0};
    job_entry *job = jobs_hold_first(daemon, job_rows_expired(&daemon->db.reader, clock_wall()), &failure);
    if (!job) {
        *error = failure.code == ERROR_NOT_FOUND ? *error : failure;
        return false;
    }
    pthread_mutex_unlock(&daemon->lock);
    (void)keeper_delete(daemon, job, true, error);
    pthread_mutex_lock(&daemon->lock);
    bool deleted = job->deleted;
    jobs_release(daemon, job);
    return deleted;
}

/* A job that is not in the database yet shows its need by holding the file. */
static bool evict_idle_asset(service *daemon, usec before, kiln_error *error) {
    idle_asset asset;
    pthread_mutex_lock(&daemon->write_lock);
    sql *out = database_begin(&daemon->db, true);
    bool found = assets_find_idle(out, before, &asset);
    if (found && (asset.is_needed || files_is_held(&daemon->files, &asset.file.name))) {
        assets_write(out, asset.user, &asset.file, clock_wall());
    } else if (found) {
        assets_delete(out, asset.user, &asset.file.name);
    }
    found = sql_end(out, error) && found;
    pthread_mutex_unlock(&daemon->write_lock);
    if (found) {
        files_collect(&daemon->files, &asset.file.name);
    }
    return found;
}

static bool evict_asset(service *daemon, kiln_error *error) {
    usec lifetime = daemon->settings.asset_lifetime;
    usec before = clock_wall() - lifetime;
    bool found = lifetime && assets_any_idle(&daemon->db.reader, before);
    if (!sql_end(&daemon->db.reader, error) || !found) {
        return false;
    }
    pthread_mutex_unlock(&daemon->lock);
    found = evict_idle_asset(daemon, before, error);
    pthread_mutex_lock(&daemon->lock);
    return found;
}

static void expire_tokens(service *daemon, kiln_error *error) {
    bool found = token_rows_any_expired(&daemon->db.reader, clock_wall());
    if (!sql_end(&daemon->db.reader, error) || !found) {
        return;
    }
    pthread_mutex_unlock(&daemon->lock);
    pthread_mutex_lock(&daemon->write_lock);
    sql *out = database_begin(&daemon->db, false);
    token_rows_delete_expired(out, clock_wall());
    (void)sql_end(out, error);
    pthread_mutex_unlock(&daemon->write_lock);
    pthread_mutex_lock(&daemon->lock);
}

/* The allocator keeps what is freed for the next request, and would never give back the gaps in its heaps. */
static void trim_memory(service *daemon, usec *due) {
    if (clock_steady() >= *due) {
        *due = clock_steady() + TRIM_INTERVAL;
        pthread_mutex_unlock(&daemon->lock);
        malloc_trim(0);
        pthread_mutex_lock(&daemon->lock);
    }
}

/* ---- What a crash has left. These are called without the lock. ---- */

static bool is_stopping(service *daemon) {
    pthread_mutex_lock(&daemon->lock);
    bool stopping = daemon->stopping;
    pthread_mutex_unlock(&daemon->lock);
    return stopping;
}

static bool keep_file(void *context, const char *text) {
    service *daemon = context;
    digest name;
    bool is_stored = digest_parse(text, &name);
    if (is_stored && !is_stopping(daemon)) {
        files_collect(&daemon->files, &name);
    }
    return is_stored;
}

static bool keep_job_folder(void *context, const char *name) {
    service *daemon = context;
    job_id id;
    if (!job_id_parse(name, &id)) {
        return false;
    }
    kiln_error error;
    pthread_mutex_lock(&daemon->lock);
    bool keep = daemon->stopping || jobs_find(daemon, &id) || job_rows_has(&daemon->db.reader, &id);
    keep = !sql_end(&daemon->db.reader, &error) || keep;
    pthread_mutex_unlock(&daemon->lock);
    return keep;
}

static void collect_files(service *daemon) {
    folder_sweep(path_join(daemon->root.text, "files").text, keep_file, daemon);
}

void *janitor_run(void *context) {
    service *daemon = context;
    collect_files(daemon);
    folder_sweep(path_join(daemon->root.text, "jobs").text, keep_job_folder, daemon);
    pthread_mutex_lock(&daemon->lock);
    for (usec trim_due = 0; !daemon->stopping;) {
        trim_memory(daemon, &trim_due);
        if (atomic_exchange(&daemon->files.has_strays, false)) {
            pthread_mutex_unlock(&daemon->lock);
            collect_files(daemon);
            pthread_mutex_lock(&daemon->lock);
        }
        kiln_error error = {0};
        kiln_error lack;
        (void)disk_check_room(daemon, 0, &lack); /* Drops caches for the jobs that are accepted already. */
        expire_tokens(daemon, &error);
        bool more_jobs = expire_job(daemon, &error);
        bool more_assets = evict_asset(daemon, &error);
        if (error.code) {
            log_line(LEVEL_WARNING, "cannot remove what has expired: %s", error.message);
        }
        if (!more_jobs && !more_assets && !daemon->stopping) {
            daemon_wait(daemon, &daemon->janitor_wake, error.code ? RETRY_DELAY : ROUND_INTERVAL);
        }
    }
    pthread_mutex_unlock(&daemon->lock);
    return NULL;
}
