/* Starting and stopping the service, and what it tells of its devices and itself. Its other calls are in this folder,
 * queue/events.c and store/upload.c. */
#include "daemon/engine/engine.h"
#include "daemon/queue/access.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/janitor.h"
#include "daemon/queue/jobs.h"
#include "daemon/queue/keeper.h"
#include "daemon/queue/restore.h"
#include "daemon/store/holdings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void take_settings(service *daemon, const store_settings *values) {
    daemon->settings = *values;
    daemon->link_lifetime = values->link_lifetime ? values->link_lifetime : LIMIT_LIFETIME;
}

static service *allocate(const settings *values) {
    service *daemon = calloc(1, sizeof *daemon);
    if (!daemon) {
        return NULL;
    }
    daemon->folder_fd = -1;
    take_settings(daemon, &values->store);
    pthread_mutex_init(&daemon->lock, NULL);
    pthread_mutex_init(&daemon->write_lock, NULL);
    pthread_cond_init(&daemon->keeper_wake, NULL);
    pthread_cond_init(&daemon->janitor_wake, NULL);
    pthread_cond_init(&daemon->committed, NULL);
    pthread_cond_init(&daemon->reading_ended, NULL);
    TAILQ_INIT(&daemon->unsaved);
    files_open(&daemon->files, daemon->root.text, holdings_standing, &daemon->db.file_reader);
    return daemon;
}

static bool open_folder(service *daemon, kiln_error *error) {
    const char *root = daemon->root.text;
    usec boot_time = clock_boot_time();
    daemon->folder_fd = folder_claim(daemon->settings.data_folder, &daemon->root, error);
    if (daemon->folder_fd < 0 || !database_open(&daemon->db, path_join(root, "jobs.db").text, boot_time, error) ||
        !folder_furnish(root, error) || !access_load_first_token(daemon, error) ||
        !link_key_load(database_begin(&daemon->db, true), &daemon->link_key, error)) {
        return false;
    }
    scene_cache_open(&daemon->cache, root, daemon->settings.cache_bytes, boot_time);
    return restore_jobs(daemon, error);
}

static bool start(service *daemon, kiln_error *error) {
    if (!open_folder(daemon, error)) {
        return error_prefix(error, "the data folder %s", daemon->settings.data_folder);
    }
    if (!engine_start(daemon, error)) {
        return false;
    }
    daemon->has_keeper = pthread_create(&daemon->keeper, NULL, keeper_run, daemon) == 0;
    daemon->has_janitor = pthread_create(&daemon->janitor, NULL, janitor_run, daemon) == 0;
    return (daemon->has_keeper && daemon->has_janitor) || error_set(error, ERROR_SYSTEM, "cannot start a thread");
}

service *service_start(const settings *values, kiln_error *error) {
    device_list devices;
    if (!device_list_find(&values->engine, &devices, error)) {
        return NULL;
    }
    service *daemon = allocate(values);
    if (!daemon) {
        error_no_memory(error);
        return NULL;
    }
    if (!engine_open(daemon, &devices, &values->engine, error) || !start(daemon, error)) {
        service_stop(daemon);
        return NULL;
    }
    return daemon;
}

void service_reload(service *daemon, const settings *values) {
    pthread_mutex_lock(&daemon->lock);
    take_settings(daemon, &values->store);
    daemon->cache.limit_bytes = values->store.cache_bytes;
    scene_cache_shrink(&daemon->cache, daemon->cache.limit_bytes);
    engine_configure(daemon, &values->engine);
    pthread_mutex_unlock(&daemon->lock);
    kiln_error error;
    if (!access_load_first_token(daemon, &error)) {
        log_line(LEVEL_ERROR, "the administrator's token stays as it was: %s", error.message);
    }
}

bool service_is_responsive(service *daemon) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&daemon->lock, &deadline) == 0 && pthread_mutex_unlock(&daemon->lock) == 0;
}

/* No other thread runs by now. */
static void save_last_changes(service *daemon) {
    for (account *user = daemon->accounts; user; user = user->next) {
        job_entry *job = NULL;
        TAILQ_FOREACH(job, &user->recent, in_recent) {
            if (job->in_database && job->phase == PHASE_RENDER && job->record.shown.started) {
                keeper_add(daemon, job, true);
            }
        }
    }
    while (!TAILQ_EMPTY(&daemon->unsaved) && keeper_save(daemon)) {
    }
}

static void stop_threads(service *daemon) {
    pthread_mutex_lock(&daemon->lock);
    daemon->stopping = true;
    pthread_cond_signal(&daemon->keeper_wake);
    pthread_cond_signal(&daemon->janitor_wake);
    pthread_mutex_unlock(&daemon->lock);
    if (daemon->has_janitor) {
        pthread_join(daemon->janitor, NULL);
    }
    if (daemon->has_keeper) {
        pthread_join(daemon->keeper, NULL);
    }
    engine_stop(daemon);
}

void service_stop(service *daemon) {
    if (!daemon) {
        return;
    }
    stop_threads(daemon);
    save_last_changes(daemon);
    jobs_clear(daemon);
    accounts_clear(daemon);
    for (size_t i = 0; i < KNOWN_ASSET_LIST_SLOTS; i++) {
        free(daemon->asset_lists[i].assets);
    }
    scene_cache_close(&daemon->cache);
    files_close(&daemon->files);
    database_close(&daemon->db);
    if (daemon->folder_fd >= 0) {
        close(daemon->folder_fd);
    }
    free(daemon);
}

/* ---- Devices ---- */

static bool keep_own(service *daemon, const caller *who, arena *memory, device_snapshot *shown, kiln_error *error) {
    job_id *own = arena_alloc(memory, shown->job_count, sizeof *own);
    if (!own) {
        return error_no_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < shown->job_count; i++) {
        const job_entry *job = jobs_find(daemon, &shown->jobs[i]);
        if (job && access_may_see(who, &job->record)) {
            own[count++] = shown->jobs[i];
        }
    }
    shown->jobs = own;
    shown->job_count = count;
    shown->pid = 0;
    if (shown->is_remote && shown->error) {
        shown->error =
            "there is trouble with Slurm, which an administrator can see"; /* It tells of accounts and paths. */
    }
    return true;
}

const device_snapshot *service_list_devices(service *daemon, const caller *who, arena *memory, size_t *count,
                                            kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    device_snapshot *devices =
        access_check(daemon, who, CALLER_USER, error) ? engine_list_devices(daemon, memory, count, error) : NULL;
    for (size_t i = 0; devices && who->kind != CALLER_ADMINISTRATOR && i < *count; i++) {
        devices = keep_own(daemon, who, memory, &devices[i], error) ? devices : NULL;
    }
    pthread_mutex_unlock(&daemon->lock);
    return devices;
}

bool service_drain(service *daemon, const caller *who, const char *name, bool drain, kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    bool ok = access_check(daemon, who, CALLER_ADMINISTRATOR, error) && engine_drain(daemon, name, drain, error);
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

/* ---- Figures ---- */

static const user_snapshot *list_users(service *daemon, arena *memory, size_t *count, kiln_error *error) {
    *count = 0;
    for (const account *user = daemon->accounts; user; user = user->next) {
        ++*count;
    }
    user_snapshot *users = sql_alloc(&daemon->db.reader, memory, *count, sizeof *users);
    user_snapshot *out = users;
    for (const account *user = daemon->accounts; users && user; user = user->next, out++) {
        *out = (user_snapshot){
            .name = user->name, .disk_bytes = account_disk_bytes(daemon, user), .device_seconds = user->device_seconds};
        memcpy(out->jobs, user->jobs, sizeof out->jobs);
    }
    return sql_end(&daemon->db.reader, error) ? users : NULL;
}

const user_snapshot *service_list_users(service *daemon, const caller *who, arena *memory, size_t *count,
                                        kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    const user_snapshot *users =
        access_check(daemon, who, CALLER_ADMINISTRATOR, error) ? list_users(daemon, memory, count, error) : NULL;
    pthread_mutex_unlock(&daemon->lock);
    return users;
}

bool service_get_figures(service *daemon, const caller *who, service_figures *out, kiln_error *error) {
    uint64_t free_bytes = folder_free_bytes(daemon->root.text);
    pthread_mutex_lock(&daemon->lock);
    bool ok = access_check(daemon, who, CALLER_ADMINISTRATOR, error);
    if (ok) {
        *out = daemon->figures;
        out->cache_bytes = daemon->cache.bytes;
        out->free_disk_bytes = free_bytes;
    }
    for (const account *user = daemon->accounts; ok && user; user = user->next) {
        for (job_state state = 0; state < JOB_STATE_COUNT; state++) {
            out->jobs[state] += user->jobs[state];
        }
    }
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}
