/* The service's calls on uploads and assets. */
#include "daemon/queue/access.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/errand.h"
#include "daemon/store/holdings.h"
#include "daemon/store/upload.h"

#include <stdlib.h>
#include <string.h>

upload *service_upload(service *daemon, const caller *who, kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    bool ok = access_check(daemon, who, CALLER_VISITOR, error);
    upload_limits limits = {daemon->settings.user_disk_bytes, disk_has_room, daemon};
    pthread_mutex_unlock(&daemon->lock);
    return ok ? upload_new(&daemon->files, limits, error) : NULL;
}

static bool take_only_file(service *daemon, upload *files, const char *sha256, stored_file *out, kiln_error *error) {
    const sent_file *sent = NULL;
    size_t count = 0;
    if (!upload_finish(files, &sent, &count, error)) {
        return false;
    }
    if (count != 1) {
        return error_set(error, ERROR_INVALID, "send the asset as the request's body");
    }
    if (sha256 && strcasecmp(sent->sha256.hex, sha256) != 0) {
        return error_set(error, ERROR_INVALID, "the SHA-256 of what was sent is %s, which is not the one in the path",
                         sent->sha256.hex);
    }
    *out = files_describe(&daemon->files, &sent->sha256);
    return true;
}

/* With the write lock, so that two assets cannot both take the last of a user's disk. `out` describes the first. */
static bool write_assets(service *daemon, const caller *who, const stored_file *files, size_t count,
                         asset_snapshot *out, bool *is_new, kiln_error *error) {
    uint64_t bytes = 0;
    pthread_mutex_lock(&daemon->lock);
    const account *user = accounts_get(daemon, who->user, error);
    bool ok = user && account_check_disk(daemon, user, files, count, &bytes, error);
    pthread_mutex_unlock(&daemon->lock);
    if (!ok) {
        return false;
    }
    usec now = clock_wall();
    sql *writer = database_begin(&daemon->db, true);
    for (size_t i = 0; i < count; i++) {
        assets_write(writer, who->user, &files[i], now);
    }
    if (!assets_find(writer, who->user, &files->name, out, error)) {
        return false;
    }
    *is_new = out->created == now;
    return true;
}

static bool keep_assets(service *daemon, const caller *who, const stored_file *files, size_t count, asset_snapshot *out,
                        bool *is_new, kiln_error *error) {
    if (!files_sync(&daemon->files, files, count, error)) {
        return false;
    }
    pthread_mutex_lock(&daemon->write_lock);
    bool ok = write_assets(daemon, who, files, count, out, is_new, error);
    pthread_mutex_unlock(&daemon->write_lock);
    return ok;
}

bool service_put_asset(service *daemon, const caller *who, const char *sha256, upload *files, asset_snapshot *out,
                       bool *is_new, kiln_error *error) {
    stored_file file = {0};
    return access_check_unlocked(daemon, who, CALLER_USER, error) &&
           take_only_file(daemon, files, sha256, &file, error) &&
           keep_assets(daemon, who, &file, 1, out, is_new, error);
}

bool service_put_assets(service *daemon, const caller *who, upload *files, const sent_file **sent, size_t *count,
                        kiln_error *error) {
    if (!access_check_unlocked(daemon, who, CALLER_USER, error) || !upload_finish(files, sent, count, error)) {
        return false;
    }
    if (*count == 0) {
        return true;
    }
    stored_file *stored = calloc(*count, sizeof *stored);
    if (!stored) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < *count; i++) {
        stored[i] = files_describe(&daemon->files, &(*sent)[i].sha256);
    }
    bool ok = keep_assets(daemon, who, stored, *count, &(asset_snapshot){0}, &(bool){false}, error);
    free(stored);
    return ok;
}

bool service_get_asset(service *daemon, const caller *who, const char *sha256, asset_snapshot *out, kiln_error *error) {
    digest name;
    pthread_mutex_lock(&daemon->lock);
    bool ok = access_check(daemon, who, CALLER_VISITOR, error) &&
              (digest_parse_any_case(sha256, &name) || asset_not_found(error)) &&
              access_find_asset(daemon, who, &name, out, error);
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

bool service_add_asset(service *daemon, const caller *who, upload *files, const char *name, const char *sha256,
                       kiln_error *error) {
    asset_snapshot asset;
    if (!service_get_asset(daemon, who, sha256, &asset, error) ||
        !(files_hold(&daemon->files, &asset.sha256, error) ||
          (error->code == ERROR_NOT_FOUND && asset_not_found(error)))) {
        return error_prefix(error, "%.200s", name);
    }
    if (!upload_add_held(files, name, &asset.sha256, error)) {
        files_release(&daemon->files, &asset.sha256);
        return false;
    }
    return true;
}

static bool keep_text(void *context, const void *data, size_t size, kiln_error *error) {
    char **text = context;
    free(*text);
    *text = strndup(data, size);
    return *text || error_no_memory(error);
}

char *service_describe_asset(service *daemon, const caller *who, const char *sha256, kiln_error *error) {
    asset_snapshot asset;
    if (!service_get_asset(daemon, who, sha256, &asset, error) ||
        !(files_hold(&daemon->files, &asset.sha256, error) ||
          (error->code == ERROR_NOT_FOUND && asset_not_found(error)))) {
        return NULL;
    }
    char *text = NULL;
    if (!errand_run(daemon, who, (convert_order){.task = CONVERT_DESCRIBE, .file = asset.sha256},
                    &(file_sink){.write = keep_text, .context = &text}, error)) {
        free(text);
        text = NULL;
    }
    files_release(&daemon->files, &asset.sha256);
    return text;
}

bool service_list_assets(service *daemon, const caller *who, const char *after, size_t limit, arena *memory,
                         asset_page *out, kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    bool ok = access_check(daemon, who, CALLER_USER, error) &&
              assets_list(&daemon->db.reader, who->user, after, limit, memory, out, error);
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

bool service_delete_asset(service *daemon, const caller *who, const char *sha256, kiln_error *error) {
    asset_snapshot asset;
    if (!access_check_unlocked(daemon, who, CALLER_USER, error) ||
        !service_get_asset(daemon, who, sha256, &asset, error)) {
        return false;
    }
    pthread_mutex_lock(&daemon->write_lock);
    sql *out = database_begin(&daemon->db, true);
    assets_delete(out, who->user, &asset.sha256);
    bool ok = sql_end(out, error);
    pthread_mutex_unlock(&daemon->write_lock);
    files_collect(&daemon->files, &asset.sha256);
    return ok;
}
