/* A thin layer over one SQLite connection. The first failure is kept and later calls do nothing, so a series of calls
 * is checked once, with sql_end. One thread at a time. */
#pragma once

#include "core/base/arena.h"
#include "core/base/file.h"

#include <sqlite3.h>
#include <stdint.h>

typedef struct {
    sqlite3 *connection;
    kiln_error failure;
} sql;

bool sql_open(sql *db, const char *path, kiln_error *error);
void sql_close(sql *db);

/* Any number of statements, with no parameters or results. */
void sql_script(sql *db, const char *text);
/* Until sql_end, queries share one transaction. Otherwise each locks the database anew. */
void sql_begin_reading(sql *db);
/* Binds one argument for each letter of `types`: i for int64_t, d for double, b for a byte_span, and t for a string or
 * NULL. A statement is compiled once, and one text cannot be in use
 * twice at a time. */
sqlite3_stmt *sql_query(sql *db, const char *text, const char *types, ...);
/* Keeps the failure, unless the status is SQLITE_OK. */
bool sql_check(sql *db, int status);
/* Steps to the next row. */
bool sql_row(sql *db, sqlite3_stmt *query);
/* For a statement with no rows. */
void sql_run(sql *db, sqlite3_stmt *query);
/* The first column of the last row, or 0. */
int64_t sql_integer(sql *db, sqlite3_stmt *query);
/* Counts the rows, which can then be read from the first. */
size_t sql_count(sql *db, sqlite3_stmt *query);
/* Ends every query, and commits the open transaction, if any; or rolls it back and reports the first failure since
 * the last sql_end. */
bool sql_end(sql *db, kiln_error *error);

/* A column of the row. sql_text lasts until the next step, and gives "" for NULL, as does sql_chars. A lack
 * of memory is a failure of `db`. */
const char *sql_text(sql *db, sqlite3_stmt *row, int column);
void sql_chars(sql *db, sqlite3_stmt *row, int column, char *out, size_t size);
const char *sql_string(sql *db, sqlite3_stmt *row, int column, arena *memory);
byte_span sql_bytes(sql *db, sqlite3_stmt *row, int column, arena *memory);
void *sql_alloc(sql *db, arena *memory, size_t count, size_t size);
