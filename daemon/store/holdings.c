/* An asset is a holding whose job is 0. */
#include "daemon/store/holdings.h"

#define SELECT_ASSETS "SELECT sha256, bytes, created, used FROM holdings WHERE job = 0 AND owner = ? AND "

void holdings_add_user(sql *out, const char *user) {
    sql_run(out, sql_query(out, "INSERT OR IGNORE INTO users (name) VALUES (?)", "t", user));
}

void holdings_set_device_seconds(sql *out, const char *user, double seconds) {
    sql_run(out, sql_query(out, "UPDATE users SET device_seconds = ? WHERE name = ?", "dt", seconds, user));
}

uint64_t holdings_user_bytes(sql *in, const char *user) {
    return (uint64_t)sql_integer(in, sql_query(in, "SELECT bytes FROM users WHERE name = ?", "t", user));
}

bool holdings_user_has(sql *in, const char *user, const digest *name) {
    return sql_integer(
        in, sql_query(in, "SELECT 1 FROM holdings WHERE sha256 = ? AND owner = ? LIMIT 1", "tt", name->hex, user));
}

bool holdings_job_has_any(sql *in, int64_t serial) {
    return sql_integer(in, sql_query(in, "SELECT 1 FROM holdings WHERE job = ? LIMIT 1", "i", serial));
}

bool holdings_survey(sql *in, bool (*visit)(void *context, const char *user, double device_seconds, kiln_error *error),
                     void *context, kiln_error *error) {
    sqlite3_stmt *rows = sql_query(in, "SELECT name, device_seconds FROM users", "");
    while (sql_row(in, rows)) {
        (void)visit(context, sql_text(in, rows, 0), sqlite3_column_double(rows, 1), &in->failure);
    }
    return sql_end(in, error);
}

file_standing holdings_standing(void *in, const digest *name, kiln_error *error) {
    int64_t found =
        sql_integer(in, sql_query(in, "SELECT 1 + max(durable) FROM holdings WHERE sha256 = ?", "t", name->hex));
    if (!sql_end(in, error)) {
        return FILE_UNKNOWN;
    }
    return (const file_standing[]){FILE_UNUSED, FILE_KEPT, FILE_SYNCED}[found];
}

void holdings_add_to_job(sql *out, const char *user, int64_t serial, const stored_file *file, bool durable) {
    sql_run(out, sql_query(out, "INSERT OR IGNORE INTO holdings VALUES (?, ?, ?, ?, ?, 0, 0)", "ttiii", file->name.hex,
                           user, serial, (int64_t)file->bytes, (int64_t)durable));
}

const digest *holdings_of_job(sql *in, int64_t serial, arena *memory, size_t *count, kiln_error *error) {
    sqlite3_stmt *rows = sql_query(in, "SELECT sha256 FROM holdings WHERE job = ?", "i", serial);
    size_t most = sql_count(in, rows);
    digest *names = sql_alloc(in, memory, most, sizeof *names);
    for (*count = 0; *count < most && sql_row(in, rows); ++*count) {
        sql_chars(in, rows, 0, names[*count].hex, sizeof names->hex);
    }
    return sql_end(in, error) ? names : NULL;
}

void assets_write(sql *out, const char *user, const stored_file *file, usec now) {
    sql_run(out, sql_query(out,
                           "INSERT INTO holdings VALUES (?1, ?2, 0, ?3, 1, ?4, ?4)"
                           " ON CONFLICT (sha256, owner, job) DO UPDATE SET used = ?4",
                           "ttii", file->name.hex, user, (int64_t)file->bytes, now));
}

void assets_mark_used(sql *out, const char *user, int64_t serial, usec now) {
    sql_run(out, sql_query(out,
                           "UPDATE holdings SET used = ? WHERE job = 0 AND owner = ?"
                           " AND sha256 IN (SELECT sha256 FROM holdings WHERE job = ?)",
                           "iti", now, user, serial));
}

void assets_delete(sql *out, const char *user, const digest *name) {
    sql_run(out,
            sql_query(out, "DELETE FROM holdings WHERE job = 0 AND owner = ? AND sha256 = ?", "tt", user, name->hex));
}

bool asset_not_found(kiln_error *error) {
    return error_set(error, ERROR_NOT_FOUND, "you have no asset with this SHA-256; store it with PUT");
}

static asset_snapshot read_asset(sql *in, sqlite3_stmt *row) {
    asset_snapshot asset = {.bytes = (uint64_t)sqlite3_column_int64(row, 1),
                            .created = sqlite3_column_int64(row, 2),
                            .used = sqlite3_column_int64(row, 3)};
    sql_chars(in, row, 0, asset.sha256.hex, sizeof asset.sha256.hex);
    return asset;
}

bool assets_include(sql *in, const char *user, const digest *name) {
    /* In this index assets lie together, and not each among the rows of the jobs that have used it. */
    return sql_integer(in, sql_query(in,
                                     "SELECT 1 FROM holdings INDEXED BY holdings_by_job"
                                     " WHERE job = 0 AND owner = ? AND sha256 = ?",
                                     "tt", user, name->hex));
}

bool assets_find(sql *in, const char *user, const digest *name, asset_snapshot *out, kiln_error *error) {
    sqlite3_stmt *row = sql_query(in, SELECT_ASSETS "sha256 = ?", "tt", user, name->hex);
    bool found = sql_row(in, row);
    if (found) {
        *out = read_asset(in, row);
    }
    return sql_end(in, error) && (found || asset_not_found(error));
}

bool assets_list(sql *in, const char *user, const char *after, size_t limit, arena *memory, asset_page *out,
                 kiln_error *error) {
    sqlite3_stmt *rows = sql_query(in, SELECT_ASSETS "sha256 > ? ORDER BY sha256", "tt", user, after ? after : "");
    *out = (asset_page){.assets = sql_alloc(in, memory, limit, sizeof *out->assets)};
    while ((out->has_more = sql_row(in, rows)) && out->count < limit) {
        out->assets[out->count++] = read_asset(in, rows);
    }
    return sql_end(in, error);
}

bool assets_find_idle(sql *in, usec time, idle_asset *out) {
    sqlite3_stmt *row = sql_query(in,
                                  "SELECT owner, sha256, bytes,"
                                  " EXISTS (SELECT 1 FROM holdings h CROSS JOIN jobs ON serial = h.job"
                                  "  WHERE h.sha256 = asset.sha256 AND h.owner = asset.owner AND finished = 0)"
                                  " OR EXISTS (SELECT 1 FROM token_assets t JOIN tokens ON id = token"
                                  "  WHERE t.sha256 = asset.sha256 AND user = asset.owner)"
                                  " FROM holdings asset INDEXED BY assets_by_use WHERE job = 0 AND used < ? LIMIT 1",
                                  "i", time);
    bool found = false;
    for (; sql_row(in, row); found = true) {
        sql_chars(in, row, 0, out->user, sizeof out->user);
        sql_chars(in, row, 1, out->file.name.hex, sizeof out->file.name.hex);
        out->file.bytes = (uint64_t)sqlite3_column_int64(row, 2);
        out->is_needed = sqlite3_column_int(row, 3);
    }
    return found;
}

bool assets_any_idle(sql *in, usec time) {
    return sql_integer(
        in,
        sql_query(in, "SELECT 1 FROM holdings INDEXED BY assets_by_use WHERE job = 0 AND used < ? LIMIT 1", "i", time));
}
