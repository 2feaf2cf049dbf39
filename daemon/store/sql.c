#include "daemon/store/sql.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum {
    BUSY_TIMEOUT_MS = 5000
};

/* SQLITE_FULL comes only of a write. A quota, or a full disk at a sync or in the log's index, is an SQLITE_IOERR.
 * Its reason is taken from errno, since sqlite3_system_errno is not set by a commit. */
bool sql_check(sql *db, int status) {
    if (status == SQLITE_OK || db->failure.code) {
        return status == SQLITE_OK;
    }
    if ((status == SQLITE_IOERR || status == SQLITE_CANTOPEN) && errno) {
        return error_from_errno(&db->failure, "the job database failed: %s", sqlite3_errstr(status));
    }
    error_code code = status == SQLITE_FULL ? ERROR_NO_SPACE : ERROR_SYSTEM;
    return error_set(&db->failure, status == SQLITE_NOMEM ? ERROR_NO_MEMORY : code, "the job database failed: %s",
                     sqlite3_errmsg(db->connection));
}

bool sql_open(sql *db, const char *path, kiln_error *error) {
    *db = (sql){0};
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (!sql_check(db, sqlite3_open_v2(path, &db->connection, flags, NULL))) {
        *error = db->failure;
        return false;
    }
    /* A log that is kept has its room already, so the daemon can start and delete jobs on a full disk. */
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);
    return true;
}

void sql_close(sql *db) {
    for (sqlite3_stmt *query = NULL; db->connection && (query = sqlite3_next_stmt(db->connection, NULL));) {
        sqlite3_finalize(query);
    }
    sqlite3_close(db->connection);
    db->connection = NULL;
}

void sql_script(sql *db, const char *text) {
    if (!db->failure.code) {
        errno = 0;
        sql_check(db, sqlite3_exec(db->connection, text, NULL, NULL, NULL));
    }
}

void sql_begin_reading(sql *db) {
    sql_script(db, "BEGIN");
}

static sqlite3_stmt *compile(sql *db, const char *text) {
    sqlite3_stmt *query = NULL;
    while ((query = sqlite3_next_stmt(db->connection, query))) {
        if (strcmp(sqlite3_sql(query), text) == 0) {
            return query;
        }
    }
    sql_check(db, sqlite3_prepare_v3(db->connection, text, -1, SQLITE_PREPARE_PERSISTENT, &query, NULL));
    return query;
}

sqlite3_stmt *sql_query(sql *db, const char *text, const char *types, ...) {
    sqlite3_stmt *query = db->failure.code ? NULL : compile(db, text);
    sqlite3_reset(query);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; query && types[i]; i++) {
        if (types[i] == 'i') {
            sql_check(db, sqlite3_bind_int64(query, i + 1, va_arg(arguments, int64_t)));
        } else if (types[i] == 'd') {
            sql_check(db, sqlite3_bind_double(query, i + 1, va_arg(arguments, double)));
        } else if (types[i] == 'b') {
            byte_span bytes = va_arg(arguments, byte_span);
            sql_check(db, sqlite3_bind_blob64(query, i + 1, bytes.data, bytes.size, SQLITE_TRANSIENT));
        } else {
            sql_check(db, sqlite3_bind_text(query, i + 1, va_arg(arguments, const char *), -1, SQLITE_TRANSIENT));
        }
    }
    va_end(arguments);
    return query;
}

bool sql_row(sql *db, sqlite3_stmt *query) {
    errno = 0;
    int status = db->failure.code ? SQLITE_DONE : sqlite3_step(query);
    if (status == SQLITE_ROW) {
        return true;
    }
    sql_check(db, status == SQLITE_DONE ? SQLITE_OK : status);
    sqlite3_reset(query);
    return false;
}

void sql_run(sql *db, sqlite3_stmt *query) {
    (void)sql_integer(db, query);
}

int64_t sql_integer(sql *db, sqlite3_stmt *query) {
    int64_t value = 0;
    while (sql_row(db, query)) {
        value = sqlite3_column_int64(query, 0);
    }
    return value;
}

size_t sql_count(sql *db, sqlite3_stmt *query) {
    size_t count = 0;
    while (sql_row(db, query)) {
        count++;
    }
    return count;
}

bool sql_end(sql *db, kiln_error *error) {
    for (sqlite3_stmt *query = NULL; (query = sqlite3_next_stmt(db->connection, query));) {
        if (sqlite3_stmt_busy(query)) {
            sqlite3_reset(query);
        }
    }
    if (!sqlite3_get_autocommit(db->connection)) {
        sql_script(db, "COMMIT");
    }
    if (!db->failure.code) {
        return true;
    }
    (void)sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    *error = db->failure;
    /* If the rollback failed too, the failure stays, or the next sql_end would commit half a transaction. */
    if (sqlite3_get_autocommit(db->connection)) {
        db->failure.code = ERROR_NONE;
    }
    return false;
}

/* A lack of memory gives NULL as well, and only the error code straight afterwards tells them apart. */
static const void *check_value(sql *db, const void *value) {
    if (!value && sqlite3_errcode(db->connection) == SQLITE_NOMEM) {
        sql_check(db, SQLITE_NOMEM);
    }
    return value;
}

const char *sql_text(sql *db, sqlite3_stmt *row, int column) {
    const char *text = check_value(db, sqlite3_column_text(row, column));
    return text ? text : "";
}

void sql_chars(sql *db, sqlite3_stmt *row, int column, char *out, size_t size) {
    const char *text = sql_text(db, row, column);
    *(char *)mempcpy(out, text, strnlen(text, size - 1)) = '\0';
}

const char *sql_string(sql *db, sqlite3_stmt *row, int column, arena *memory) {
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NULL
                                                           : (const char *)sql_bytes(db, row, column, memory).data;
}

byte_span sql_bytes(sql *db, sqlite3_stmt *row, int column, arena *memory) {
    const void *data = check_value(db, sqlite3_column_blob(row, column));
    size_t size = (size_t)sqlite3_column_bytes(row, column);
    uint8_t *copy = sql_alloc(db, memory, size + 1, 1);
    if (copy && data) {
        memcpy(copy, data, size);
    }
    return (byte_span){copy, size};
}

void *sql_alloc(sql *db, arena *memory, size_t count, size_t size) {
    void *allocation = arena_alloc(memory, count, size);
    if (!allocation) {
        error_no_memory(&db->failure);
    }
    return allocation;
}
