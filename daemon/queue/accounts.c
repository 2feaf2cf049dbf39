#include "daemon/queue/accounts.h"

#include "daemon/queue/backlog.h"
#include "daemon/store/holdings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIB = 1 << 20,
    DATABASE_MARGIN_BYTES = MIB,
};

account *accounts_get(service *daemon, const char *name, kiln_error *error) {
    account **link = &daemon->accounts;
    while (*link && strcmp((*link)->name, name) < 0) {
        link = &(*link)->next;
    }
    if (*link && strcmp((*link)->name, name) == 0) {
        return *link;
    }
    account *user = calloc(1, sizeof *user);
    if (!user) {
        error_no_memory(error);
        return NULL;
    }
    (void)snprintf(user->name, sizeof user->name, "%s", name);
    TAILQ_INIT(&user->recent);
    user->next = *link;
    *link = user;
    return user;
}

void accounts_clear(service *daemon) {
    while (daemon->accounts) {
        account *user = daemon->accounts;
        daemon->accounts = user->next;
        backlog_clear(user);
        free(user);
    }
}

uint64_t account_disk_bytes(service *daemon, const account *user) {
    return holdings_user_bytes(&daemon->db.reader, user->name) + user->unwritten_bytes;
}

bool account_check_queue(const service *daemon, const account *user, kiln_error *error) {
    uint32_t limit = daemon->settings.user_queued_jobs;
    uint64_t unended = user->accepting + user->jobs[JOB_QUEUED] + user->jobs[JOB_RUNNING] + user->jobs[JOB_PAUSED];
    return !limit || unended < limit ||
           error_set(error, ERROR_TOO_MANY,
                     "a user may have at most %" PRIu32 " jobs that have not ended; wait for one, or cancel one",
                     limit);
}

bool account_check_disk(service *daemon, const account *user, const stored_file *files, size_t file_count,
                        uint64_t *bytes, kiln_error *error) {
    uint64_t limit = daemon->settings.user_disk_bytes;
    if (!limit) {
        return true;
    }
    sql_begin_reading(&daemon->db.reader);
    for (size_t i = 0; i < file_count; i++) {
        *bytes += holdings_user_has(&daemon->db.reader, user->name, &files[i].name) ? 0 : files[i].bytes;
    }
    uint64_t used = account_disk_bytes(daemon, user);
    return sql_end(&daemon->db.reader, error) &&
           (*bytes == 0 || used + *bytes <= limit ||
            error_set(error, ERROR_NO_SPACE,
                      "this needs %.1f MiB, which would pass the %.1f MiB of disk that a user may have; delete some "
                      "jobs or assets",
                      (double)*bytes / MIB, (double)limit / MIB));
}

bool disk_check_room(service *daemon, uint64_t bytes, kiln_error *error) {
    uint64_t free_bytes = folder_free_bytes(daemon->root.text);
    uint64_t needed = daemon->settings.reserved_bytes + DATABASE_MARGIN_BYTES + bytes;
    if (free_bytes < needed) {
        uint64_t lack = needed - free_bytes;
        scene_cache_shrink(&daemon->cache, daemon->cache.bytes > lack ? daemon->cache.bytes - lack : 0);
        free_bytes = folder_free_bytes(daemon->root.text);
    }
    return free_bytes >= needed ||
           error_set(error, ERROR_NO_SPACE,
                     "the server's disk is too full for this; delete some jobs or assets, or tell its administrator");
}

bool disk_has_room(void *context, uint64_t bytes, kiln_error *error) {
    service *daemon = context;
    pthread_mutex_lock(&daemon->lock);
    bool ok = disk_check_room(daemon, bytes, error);
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}
