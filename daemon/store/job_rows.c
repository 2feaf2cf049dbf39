#include "daemon/store/job_rows.h"

#include <assert.h>
#include <string.h>

static_assert(sizeof(job_view) == 416, "when job_view changes, add a migration step that sets jobs.scene to ''");

#define ERROR_POSITION INT64_C(-1)

typedef enum {
    AS_INT64,
    AS_UINT32,
    AS_BOOL,
    AS_DOUBLE,
    AS_CHARS,  /* An array of char. */
    AS_STRING, /* A pointer, which may be NULL. */
    AS_BYTES,
    AS_STATE,
} column_type;

/* The columns of `jobs` and the members of job_record that they hold. Each list follows a comma in SQL, so the
 * serial and the state, which come first there, are named apart. */
#define FIXED_COLUMNS(X)                                                                                               \
    X(id, shown.id, AS_CHARS)                                                                                          \
    X(owner, shown.owner, AS_STRING)                                                                                   \
    X(name, shown.name, AS_STRING)                                                                                     \
    X(metadata, shown.metadata, AS_STRING)                                                                             \
    X(created, shown.created, AS_INT64)                                                                                \
    X(transient, transient, AS_BOOL)                                                                                   \
    X(visitor, visitor, AS_CHARS)                                                                                      \
    X(wanted_devices, wanted_devices, AS_STRING)                                                                       \
    X(key, key, AS_CHARS)                                                                                              \
    X(request, request, AS_CHARS)                                                                                      \
    X(document, source.document, AS_CHARS)                                                                             \
    X(manifest, source.manifest, AS_CHARS)
#define CHANGING_COLUMNS(X)                                                                                            \
    X(priority, shown.priority, AS_UINT32)                                                                             \
    X(width, shown.width, AS_UINT32)                                                                                   \
    X(height, shown.height, AS_UINT32)                                                                                 \
    X(wanted_samples, shown.samples, AS_UINT32)                                                                        \
    X(frames, shown.frames, AS_UINT32)                                                                                 \
    X(frames_done, shown.frames_done, AS_UINT32)                                                                       \
    X(frames_ready, shown.frames_ready, AS_UINT32)                                                                     \
    X(skipped_paths, skipped_paths, AS_INT64)                                                                          \
    X(progress, shown.progress, AS_DOUBLE)                                                                             \
    X(started, shown.started, AS_INT64)                                                                                \
    X(finished, shown.finished, AS_INT64)                                                                              \
    X(expires, shown.expires, AS_INT64)                                                                                \
    X(samples, shown.stats.samples, AS_INT64)                                                                          \
    X(load_seconds, shown.stats.load_seconds, AS_DOUBLE)                                                               \
    X(render_seconds, shown.stats.render_seconds, AS_DOUBLE)                                                           \
    X(device_seconds, shown.stats.device_seconds, AS_DOUBLE)                                                           \
    X(launches, shown.stats.launches, AS_INT64)                                                                        \
    X(longest_launch_ms, shown.stats.longest_launch_ms, AS_DOUBLE)                                                     \
    X(change, change, AS_INT64)                                                                                        \
    X(wants_png, wants_png, AS_BOOL)                                                                                   \
    X(max_seconds, max_seconds, AS_DOUBLE)                                                                             \
    X(lifetime, lifetime, AS_INT64)                                                                                    \
    X(bytes, bytes, AS_INT64)                                                                                          \
    X(scene, scene, AS_CHARS)                                                                                          \
    X(view, view, AS_BYTES)
#define COLUMNS(X) X(state, shown.state, AS_STATE) FIXED_COLUMNS(X) CHANGING_COLUMNS(X)

#define NAME(name, member, type) ", " #name
#define PARAMETER(name, member, type) ", ?"
#define ASSIGNMENT(name, member, type) ", " #name " = excluded." #name
#define DESCRIPTION(name, member, type) {type, offsetof(job_record, member), sizeof(((job_record *)0)->member)},

typedef struct {
    column_type type;
    size_t offset, size;
} column;

static const column columns[] = {DESCRIPTION(serial, serial, AS_INT64) COLUMNS(DESCRIPTION)};
#define COLUMN_COUNT ((int)(sizeof columns / sizeof *columns))

/* ---- Writing ---- */

static int bind_column(sqlite3_stmt *query, int index, const job_record *record) {
    const void *member = (const char *)record + columns[index].offset;
    job_state state = record->shown.state == JOB_RUNNING ? JOB_QUEUED : record->shown.state;
    switch (columns[index].type) {
    case AS_INT64:
        return sqlite3_bind_int64(query, index + 1, *(const int64_t *)member);
    case AS_UINT32:
        return sqlite3_bind_int64(query, index + 1, *(const uint32_t *)member);
    case AS_BOOL:
        return sqlite3_bind_int(query, index + 1, *(const bool *)member);
    case AS_DOUBLE:
        return sqlite3_bind_double(query, index + 1, *(const double *)member);
    case AS_CHARS:
        return sqlite3_bind_text(query, index + 1, member, -1, SQLITE_TRANSIENT);
    case AS_STRING:
        return sqlite3_bind_text(query, index + 1, *(const char *const *)member, -1, SQLITE_TRANSIENT);
    case AS_BYTES:
        return sqlite3_bind_blob(query, index + 1, member, (int)columns[index].size, SQLITE_TRANSIENT);
    case AS_STATE:
        break;
    }
    return sqlite3_bind_text(query, index + 1, job_state_name(state), -1, SQLITE_TRANSIENT);
}

static void write_message(sql *out, int64_t serial, int64_t position, const kiln_error *message) {
    sql_run(out, sql_query(out, "INSERT INTO job_messages VALUES (?, ?, ?, ?, ?)", "iiitt", serial, position,
                           (int64_t)message->code, message->message, message->pointer));
}

void job_rows_write(sql *out, const job_record *record) {
    static const char text[] = "INSERT INTO jobs (serial" COLUMNS(NAME) ") VALUES (?" COLUMNS(
        PARAMETER) ")"
                   " ON CONFLICT (serial) DO UPDATE SET state = excluded.state" CHANGING_COLUMNS(ASSIGNMENT);
    sqlite3_stmt *query = sql_query(out, text, "");
    for (int i = 0; query && i < COLUMN_COUNT; i++) {
        sql_check(out, bind_column(query, i, record));
    }
    sql_run(out, query);
    const job_snapshot *job = &record->shown;
    if (job->device_count) {
        sql_run(out, sql_query(out, "DELETE FROM job_devices WHERE job = ?", "i", record->serial));
    }
    for (size_t i = 0; i < job->device_count; i++) {
        sql_run(out, sql_query(out, "INSERT INTO job_devices VALUES (?, ?, ?)", "iit", record->serial, (int64_t)i,
                               job->devices[i]));
    }
    sql_run(out, sql_query(out, "DELETE FROM job_messages WHERE job = ?", "i", record->serial));
    for (size_t i = 0; i < job->warning_count; i++) {
        write_message(out, record->serial, (int64_t)i, &job->warnings[i]);
    }
    if (job->error) {
        write_message(out, record->serial, ERROR_POSITION, job->error);
    }
}

void job_rows_write_recipe(sql *out, int64_t serial, const recipe_text *text) {
    sql_run(out,
            sql_query(out, "INSERT INTO job_recipes VALUES (?, ?, ?)", "ibb", serial, text->document, text->manifest));
}

void job_rows_delete(sql *out, int64_t serial) {
    sql_run(out, sql_query(out, "DELETE FROM jobs WHERE serial = ?", "i", serial));
}

/* ---- Reading ---- */

/* Steps through a job's rows in one of its lists, which are selected last position first: so the first row gives the
 * length. Returns the row's element, or NULL at the end. */
static void *next_element(sql *in, sqlite3_stmt *rows, arena *memory, size_t size, void **array, size_t *count) {
    while (sql_row(in, rows)) {
        size_t position = (size_t)sqlite3_column_int64(rows, 0);
        if (!*array) {
            *count = position + 1;
            *array = sql_alloc(in, memory, *count, size);
        }
        if (*array && position < *count) {
            return (char *)*array + position * size;
        }
    }
    return NULL;
}

static void read_devices(sql *in, arena *memory, job_record *record) {
    sqlite3_stmt *rows = sql_query(in, "SELECT position, name FROM job_devices WHERE job = ? ORDER BY position DESC",
                                   "i", record->serial);
    void *names = NULL;
    const char **name = NULL;
    while ((name = next_element(in, rows, memory, sizeof *name, &names, &record->shown.device_count))) {
        *name = sql_string(in, rows, 1, memory);
    }
    record->shown.devices = names;
}

static void read_messages(sql *in, arena *memory, job_record *record) {
    sqlite3_stmt *rows = sql_query(
        in, "SELECT position + 1, code, message, pointer FROM job_messages WHERE job = ? ORDER BY position DESC", "i",
        record->serial);
    void *array = NULL;
    size_t count = 0;
    kiln_error *message = NULL;
    while ((message = next_element(in, rows, memory, sizeof *message, &array, &count))) {
        error_set(message, (error_code)sqlite3_column_int(rows, 1), "%s", sql_text(in, rows, 2));
        error_locate(message, "%s", sql_text(in, rows, 3));
    }
    const kiln_error *messages = array;
    if (messages) {
        record->shown.error = record->shown.state == JOB_FAILED ? &messages[0] : NULL;
        record->shown.warnings = &messages[1];
        record->shown.warning_count = count - 1;
    }
}

static void check_sound(sql *in, bool sound) {
    if (!sound && !in->failure.code) {
        error_set(&in->failure, ERROR_SYSTEM, "the job database holds a damaged job");
    }
}

static void read_column(sql *in, sqlite3_stmt *row, int index, arena *memory, job_record *record) {
    void *member = (char *)record + columns[index].offset;
    switch (columns[index].type) {
    case AS_INT64:
        *(int64_t *)member = sqlite3_column_int64(row, index);
        break;
    case AS_UINT32:
        *(uint32_t *)member = (uint32_t)sqlite3_column_int64(row, index);
        break;
    case AS_BOOL:
        *(bool *)member = sqlite3_column_int(row, index);
        break;
    case AS_DOUBLE:
        *(double *)member = sqlite3_column_double(row, index);
        break;
    case AS_CHARS:
        sql_chars(in, row, index, member, columns[index].size);
        break;
    case AS_STRING:
        *(const char **)member = sql_string(in, row, index, memory);
        break;
    case AS_BYTES:
        if ((size_t)sqlite3_column_bytes(row, index) == columns[index].size) {
            memcpy(member, sqlite3_column_blob(row, index), columns[index].size);
        }
        break;
    case AS_STATE:
        check_sound(in, job_state_parse(sql_text(in, row, index), member));
        break;
    }
}

bool job_rows_find(sql *in, const job_id *id, arena *memory, job_record *out, kiln_error *error) {
    sqlite3_stmt *row = sql_query(in, "SELECT serial" COLUMNS(NAME) " FROM jobs WHERE id = ?", "t", id->text);
    bool found = sql_row(in, row);
    if (found) {
        *out = (job_record){0};
        for (int i = 0; i < COLUMN_COUNT; i++) {
            read_column(in, row, i, memory, out);
        }
        check_sound(in, out->shown.priority < PRIORITY_COUNT);
        read_devices(in, memory, out);
        read_messages(in, memory, out);
    }
    return sql_end(in, error) && (found || job_not_found(error));
}

bool job_rows_has(sql *in, const job_id *id) {
    return sql_integer(in, sql_query(in, "SELECT 1 FROM jobs WHERE id = ?", "t", id->text));
}

bool job_rows_read_recipe(sql *in, int64_t serial, arena *memory, recipe_text *out, kiln_error *error) {
    sqlite3_stmt *row = sql_query(in, "SELECT document, manifest FROM job_recipes WHERE job = ?", "i", serial);
    *out = (recipe_text){0};
    if (sql_row(in, row)) {
        *out = (recipe_text){sql_bytes(in, row, 0, memory), sql_bytes(in, row, 1, memory)};
    }
    return sql_end(in, error);
}

/* ---- Searches ---- */

#define OF_ALL "SELECT id, serial, change FROM jobs WHERE "
/* A partial index is used only by a query that repeats its condition. */
#define OF_VISITOR OF_ALL "visitor = ?1 AND visitor != '' AND "
#define OF_OWNER OF_ALL "owner = ?1 AND "
#define NEWEST "serial < ?3 ORDER BY serial DESC"
#define CHANGED "change >= ?2 ORDER BY change"

sqlite3_stmt *job_rows_newest(sql *in, job_scope scope, const job_state *state, int64_t before) {
    const char *text = state ? OF_ALL "state = ?2 AND " NEWEST : OF_ALL NEWEST;
    if (scope.visitor) {
        text = OF_VISITOR "(?2 IS NULL OR state = ?2) AND " NEWEST;
    } else if (scope.owner) {
        text = state ? OF_OWNER "state = ?2 AND " NEWEST : OF_OWNER NEWEST;
    }
    return sql_query(in, text, "tti", scope.visitor ? scope.visitor : scope.owner,
                     state ? job_state_name(*state) : NULL, before);
}

sqlite3_stmt *job_rows_changed(sql *in, job_scope scope, int64_t from, bool only_unended) {
    if (scope.visitor) {
        return sql_query(in, OF_VISITOR "(finished = 0 OR NOT ?3) AND " CHANGED, "tii", scope.visitor, from,
                         (int64_t)only_unended);
    }
    return sql_query(in, only_unended ? OF_OWNER "finished = 0 AND " CHANGED : OF_OWNER CHANGED, "ti", scope.owner,
                     from);
}

sqlite3_stmt *job_rows_with_serial(sql *in, int64_t serial) {
    return sql_query(in, OF_ALL "serial = ?", "i", serial);
}

sqlite3_stmt *job_rows_with_key(sql *in, const char *owner, const digest *key) {
    return sql_query(in, OF_OWNER "key = ?2 AND key != ''", "tt", owner, key->hex);
}

sqlite3_stmt *job_rows_expired(sql *in, usec now) {
    return sql_query(in, OF_ALL "expires > 0 AND expires <= ? ORDER BY expires", "i", now);
}

bool job_rows_next(sql *in, sqlite3_stmt *rows, job_mark *out) {
    if (!sql_row(in, rows)) {
        return false;
    }
    sql_chars(in, rows, 0, out->id.text, sizeof out->id.text);
    out->serial = sqlite3_column_int64(rows, 1);
    out->change = sqlite3_column_int64(rows, 2);
    return true;
}

bool job_rows_survey(sql *in, job_survey *survey, kiln_error *error) {
    survey->last_serial = sql_integer(in, sql_query(in, "SELECT max(serial) FROM jobs", ""));
    survey->last_change = sql_integer(
        in, sql_query(in, "SELECT max((SELECT max(change) FROM jobs WHERE owner = users.name)) FROM users", ""));
    sqlite3_stmt *rows = sql_query(in, "SELECT owner, state, count(*) FROM jobs GROUP BY owner, state", "");
    while (sql_row(in, rows)) {
        job_state state = JOB_FAILED;
        check_sound(in, job_state_parse(sql_text(in, rows, 1), &state));
        (void)survey->count(survey->context, sql_text(in, rows, 0), state, (uint64_t)sqlite3_column_int64(rows, 2),
                            &in->failure);
    }
    rows = sql_query(in,
                     "SELECT serial, owner, priority, wanted_devices FROM jobs INDEXED BY jobs_in_queue"
                     " WHERE state = 'queued' ORDER BY serial",
                     "");
    job_record sketch = {0};
    while (sql_row(in, rows)) {
        sketch.serial = sqlite3_column_int64(rows, 0);
        sketch.shown.owner = sql_text(in, rows, 1);
        sketch.shown.priority = (job_priority)sqlite3_column_int(rows, 2);
        sketch.wanted_devices = sqlite3_column_type(rows, 3) == SQLITE_NULL ? NULL : sql_text(in, rows, 3);
        (void)survey->queued(survey->context, &sketch, &in->failure);
    }
    return sql_end(in, error);
}
