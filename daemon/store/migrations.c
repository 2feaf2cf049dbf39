#include "daemon/store/migrations.h"

#include <stdio.h>

/* SQLite's user_version counts the steps applied. Add steps at the end, and never change one that has been released. */
static const char *const steps[] = {
    /* Times are microseconds since 1970, with 0 for none. job_record tells what the columns mean. */
    "CREATE TABLE jobs ("
    "  serial INTEGER PRIMARY KEY, state TEXT NOT NULL, id TEXT NOT NULL UNIQUE, owner TEXT NOT NULL,"
    "  priority INTEGER NOT NULL, transient INTEGER NOT NULL, visitor TEXT NOT NULL, wanted_devices TEXT,"
    "  change INTEGER NOT NULL, created INTEGER NOT NULL, started INTEGER NOT NULL, finished INTEGER NOT NULL,"
    "  expires INTEGER NOT NULL, lifetime INTEGER NOT NULL, bytes INTEGER NOT NULL,"
    "  key TEXT NOT NULL, request TEXT NOT NULL, document TEXT NOT NULL, manifest TEXT NOT NULL,"
    "  scene TEXT NOT NULL, view BLOB, wants_png INTEGER NOT NULL, max_seconds REAL NOT NULL,"
    "  width INTEGER NOT NULL, height INTEGER NOT NULL, wanted_samples INTEGER NOT NULL, frames INTEGER NOT NULL,"
    "  progress REAL NOT NULL, frames_done INTEGER NOT NULL, frames_ready INTEGER NOT NULL,"
    "  samples INTEGER NOT NULL, skipped_paths INTEGER NOT NULL, load_seconds REAL NOT NULL,"
    "  render_seconds REAL NOT NULL, device_seconds REAL NOT NULL, launches INTEGER NOT NULL,"
    "  longest_launch_ms REAL NOT NULL, name TEXT, metadata TEXT);"
    "CREATE INDEX jobs_by_state ON jobs (state, serial);"
    "CREATE INDEX jobs_by_expiry ON jobs (expires) WHERE expires > 0;"
    "CREATE INDEX jobs_by_owner ON jobs (owner);"
    "CREATE INDEX jobs_by_owner_and_state ON jobs (owner, state);"
    "CREATE INDEX jobs_by_change ON jobs (owner, change);"
    "CREATE INDEX jobs_unended ON jobs (owner, change) WHERE finished = 0;"
    "CREATE INDEX jobs_in_queue ON jobs (serial, owner, priority, wanted_devices, state) WHERE state = 'queued';"
    "CREATE INDEX jobs_by_visitor ON jobs (visitor) WHERE visitor != '';"
    "CREATE INDEX jobs_by_visitor_and_change ON jobs (visitor, change) WHERE visitor != '';"
    "CREATE UNIQUE INDEX jobs_by_key ON jobs (owner, key) WHERE key != '';"
    "CREATE INDEX jobs_transient ON jobs (created) WHERE transient;"

    "CREATE TABLE job_recipes ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, document BLOB NOT NULL, manifest BLOB NOT NULL);"
    "CREATE TABLE job_devices ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, position INTEGER NOT NULL, name TEXT NOT NULL,"
    "  PRIMARY KEY (job, position)) WITHOUT ROWID;"
    /* Position -1 is the error of a failed job; the others are warnings. */
    "CREATE TABLE job_messages ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, position INTEGER NOT NULL,"
    "  code INTEGER NOT NULL, message TEXT NOT NULL, pointer TEXT NOT NULL,"
    "  PRIMARY KEY (job, position)) WITHOUT ROWID;"

    "CREATE TABLE users ("
    "  name TEXT PRIMARY KEY, bytes INTEGER NOT NULL DEFAULT 0, device_seconds REAL NOT NULL DEFAULT 0) WITHOUT ROWID;"
    "INSERT INTO users (name) VALUES ('admin');"
    /* Job 0 holds the assets, and only they have the two times. */
    "CREATE TABLE holdings ("
    "  sha256 TEXT, owner TEXT, job INTEGER, bytes INTEGER NOT NULL, durable INTEGER NOT NULL,"
    "  created INTEGER NOT NULL, used INTEGER NOT NULL, PRIMARY KEY (sha256, owner, job)) WITHOUT ROWID;"
    "CREATE INDEX holdings_by_job ON holdings (job, owner);"
    "CREATE INDEX holdings_by_durability ON holdings (sha256, durable);"
    "CREATE INDEX assets_by_use ON holdings (used) WHERE job = 0;"

    /* These keep users.bytes the sum of a user's jobs, and of their files once each. */
    "CREATE TRIGGER first_holding BEFORE INSERT ON holdings"
    "  WHEN NOT EXISTS (SELECT 1 FROM holdings WHERE sha256 = new.sha256 AND owner = new.owner)"
    "  BEGIN UPDATE users SET bytes = bytes + new.bytes WHERE name = new.owner; END;"
    "CREATE TRIGGER last_holding AFTER DELETE ON holdings"
    "  WHEN NOT EXISTS (SELECT 1 FROM holdings WHERE sha256 = old.sha256 AND owner = old.owner)"
    "  BEGIN UPDATE users SET bytes = max(0, bytes - old.bytes) WHERE name = old.owner; END;"
    "CREATE TRIGGER job_added AFTER INSERT ON jobs"
    "  BEGIN UPDATE users SET bytes = bytes + new.bytes WHERE name = new.owner; END;"
    "CREATE TRIGGER job_resized AFTER UPDATE OF bytes ON jobs WHEN new.bytes != old.bytes"
    "  BEGIN UPDATE users SET bytes = bytes + new.bytes - old.bytes WHERE name = new.owner; END;"
    "CREATE TRIGGER job_deleted AFTER DELETE ON jobs BEGIN"
    "  UPDATE users SET bytes = bytes - old.bytes WHERE name = old.owner;"
    "  DELETE FROM holdings WHERE job = old.serial; END;"

    "CREATE TABLE tokens ("
    "  id TEXT NOT NULL UNIQUE, hash TEXT NOT NULL, kind INTEGER NOT NULL, user TEXT NOT NULL,"
    "  issuer TEXT REFERENCES tokens (id) ON DELETE CASCADE, created INTEGER NOT NULL, expires INTEGER NOT NULL,"
    "  max_pixels INTEGER NOT NULL, max_seconds REAL NOT NULL);"
    "CREATE INDEX tokens_by_user ON tokens (user);"
    "CREATE INDEX tokens_by_issuer ON tokens (issuer);"
    "CREATE INDEX tokens_by_expiry ON tokens (expires) WHERE expires > 0;"
    "CREATE TABLE token_assets ("
    "  token TEXT REFERENCES tokens (id) ON DELETE CASCADE, sha256 TEXT, PRIMARY KEY (token, sha256)) WITHOUT ROWID;"
    "CREATE INDEX token_assets_by_file ON token_assets (sha256);"
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;",
};

unsigned migrations_count(void) {
    return sizeof steps / sizeof *steps;
}

bool migrations_apply(sql *db, kiln_error *error) {
    sql_script(db, "BEGIN IMMEDIATE");
    int64_t version = sql_integer(db, sql_query(db, "PRAGMA user_version", ""));
    if (version < 0 || version > migrations_count()) {
        error_set(&db->failure, ERROR_CONFLICT, "jobs.db was written by a later kilnd; upgrade, or use another folder");
        return sql_end(db, error);
    }
    for (; version < migrations_count(); version++) {
        char record[64];
        (void)snprintf(record, sizeof record, "PRAGMA user_version = %d", (int)version + 1);
        sql_script(db, steps[version]);
        sql_script(db, record);
    }
    return sql_end(db, error);
}
