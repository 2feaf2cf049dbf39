#include "daemon/store/migrations.h"

#include <stdio.h>

/* SQLite's user_version counts the steps applied. Add steps at the end, and never change one that has been released. */
static const char *const steps[] = {
    /* 1. Times are microseconds since 1970, with 0 for none. */
    "CREATE TABLE jobs ("
    "  serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, state TEXT NOT NULL, progress REAL NOT NULL,"
    "  transient INTEGER NOT NULL, wants_png INTEGER NOT NULL,"
    "  created INTEGER NOT NULL, started INTEGER NOT NULL, finished INTEGER NOT NULL, expires INTEGER NOT NULL,"
    "  samples INTEGER NOT NULL, load_seconds REAL NOT NULL, render_seconds REAL NOT NULL,"
    "  launches INTEGER NOT NULL, longest_launch_ms REAL NOT NULL, name TEXT, metadata TEXT);"
    "CREATE INDEX jobs_by_state ON jobs (state, serial);"
    "CREATE INDEX jobs_by_expiry ON jobs (expires) WHERE expires > 0;"
    "CREATE TABLE job_files ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, position INTEGER NOT NULL, sha256 TEXT NOT NULL,"
    "  PRIMARY KEY (job, position)) WITHOUT ROWID;"
    "CREATE TABLE job_devices ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, position INTEGER NOT NULL, name TEXT NOT NULL,"
    "  PRIMARY KEY (job, position)) WITHOUT ROWID;"
    /* Position -1 is the error of a failed job; the others are warnings. */
    "CREATE TABLE job_messages ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, position INTEGER NOT NULL,"
    "  code INTEGER NOT NULL, message TEXT NOT NULL, pointer TEXT NOT NULL,"
    "  PRIMARY KEY (job, position)) WITHOUT ROWID;",

    /* 2. Jobs get owners, and all else that it takes to queue them without reading their documents. */
    "ALTER TABLE jobs ADD owner TEXT NOT NULL DEFAULT 'admin';"
    "ALTER TABLE jobs ADD priority INTEGER NOT NULL DEFAULT 1;"
    "ALTER TABLE jobs ADD wanted_devices TEXT;"
    "ALTER TABLE jobs ADD view BLOB;"
    "ALTER TABLE jobs ADD visitor TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD key TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD request TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD document TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD manifest TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD scene TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD width INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD height INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD wanted_samples INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD change INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD lifetime INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD bytes INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD max_seconds REAL NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD device_seconds REAL NOT NULL DEFAULT 0;"
    "UPDATE jobs SET change = serial,"
    "  document = (SELECT sha256 FROM job_files WHERE job = serial AND position = 0),"
    "  manifest = (SELECT sha256 FROM job_files WHERE job = serial AND position = 1);"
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
    "  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, document BLOB NOT NULL, manifest BLOB NOT NULL);",

    /* 3. Users, their files and their tokens. */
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
    "INSERT OR IGNORE INTO holdings"
    "  SELECT sha256, owner, job, 0, NOT transient, 0, 0 FROM job_files JOIN jobs ON job = serial;"
    "DROP TABLE job_files;"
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
    /* 3. A job's view has more of the camera. With no scene, a job's document is read again. */
    "UPDATE jobs SET scene = '';",
    /* 4. A job's view describes its formulas, its passes and when it stops. */
    "UPDATE jobs SET scene = '';",
    /* Batches. */
    "ALTER TABLE jobs ADD frames INTEGER NOT NULL DEFAULT 1;"
    "ALTER TABLE jobs ADD frames_done INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD frames_ready INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD skipped_paths INTEGER NOT NULL DEFAULT 0;"
    "UPDATE jobs SET scene = '';",
};

bool migrations_apply(sql *db, kiln_error *error) {
    return migrations_apply_first(db, sizeof steps / sizeof *steps, error);
}

bool migrations_apply_first(sql *db, int64_t known, kiln_error *error) {
    sql_script(db, "BEGIN IMMEDIATE");
    int64_t version = sql_integer(db, sql_query(db, "PRAGMA user_version", ""));
    if (version < 0 || version > known) {
        error_set(&db->failure, ERROR_CONFLICT, "jobs.db was written by a later kilnd; upgrade, or use another folder");
        return sql_end(db, error);
    }
    for (; version < known; version++) {
        char record[64];
        (void)snprintf(record, sizeof record, "PRAGMA user_version = %d", (int)version + 1);
        sql_script(db, steps[version]);
        sql_script(db, record);
    }
    return sql_end(db, error);
}
