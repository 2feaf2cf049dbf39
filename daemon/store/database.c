#include "daemon/store/database.h"

#include "daemon/store/migrations.h"

#include <string.h>

/* Where there can be no log, SQLite reports no error, but names the mode that it has kept. */
static void use_log(sql *db) {
    sqlite3_stmt *mode = sql_query(db, "PRAGMA journal_mode = WAL", "");
    while (sql_row(db, mode)) {
        if (strcmp(sql_text(db, mode, 0), "wal") != 0 && !db->failure.code) {
            error_set(&db->failure, ERROR_SYSTEM, "jobs.db cannot have a write-ahead log here; use a local disk");
        }
    }
}

static bool prepare_writer(sql *db, usec boot_time, kiln_error *error) {
    use_log(db);
    sql_script(db, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY");
    if (!migrations_apply(db, error)) {
        return false;
    }
    sql_run(db, sql_query(db, "DELETE FROM jobs WHERE transient AND created < ?", "i", boot_time));
    return sql_end(db, error);
}

bool database_open(database *db, const char *path, usec boot_time, kiln_error *error) {
    *db = (database){0};
    return sql_open(&db->writer, path, error) && prepare_writer(&db->writer, boot_time, error) &&
           sql_open(&db->reader, path, error) && sql_open(&db->file_reader, path, error);
}

void database_close(database *db) {
    sql_close(&db->file_reader);
    sql_close(&db->reader);
    sql_close(&db->writer);
}

sql *database_begin(database *db, bool durable) {
    sql_script(&db->writer, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    sql_script(&db->writer, "BEGIN IMMEDIATE");
    return &db->writer;
}
