/* Which stored files each user holds, for a job or as an asset, and what each user has used. Triggers keep a user's
 * bytes: those of their jobs, and each file once however often they hold it. */
#pragma once

#include "daemon/service.h"
#include "daemon/store/files.h"
#include "daemon/store/sql.h"

/* The user must be added before their first job, asset or token. */
void holdings_add_user(sql *out, const char *user);
void holdings_set_device_seconds(sql *out, const char *user, double seconds);
/* These three give 0 after a failure, which shows at sql_end. */
uint64_t holdings_user_bytes(sql *in, const char *user);
bool holdings_user_has(sql *in, const char *user, const digest *name);
bool holdings_job_has_any(sql *in, int64_t serial);
/* Calls `visit` for each user. */
bool holdings_survey(sql *in, bool (*visit)(void *context, const char *user, double device_seconds, kiln_error *error),
                     void *context, kiln_error *error);

/* For a file_store, given a connection of its own. */
file_standing holdings_standing(void *in, const digest *name, kiln_error *error);

void holdings_add_to_job(sql *out, const char *user, int64_t serial, const stored_file *file, bool durable);
const digest *holdings_of_job(sql *in, int64_t serial, arena *memory, size_t *count, kiln_error *error);

/* Adds it, or marks it as used. */
void assets_write(sql *out, const char *user, const stored_file *file, usec now);
/* Marks those of the user's assets that the job holds. */
void assets_mark_used(sql *out, const char *user, int64_t serial, usec now);
void assets_delete(sql *out, const char *user, const digest *name);
/* Sets the error for an asset that the user does not have, and returns false. */
bool asset_not_found(kiln_error *error);
/* False after a failure too, which shows at sql_end. */
bool assets_include(sql *in, const char *user, const digest *name);
bool assets_find(sql *in, const char *user, const digest *name, asset_snapshot *out, kiln_error *error);
bool assets_list(sql *in, const char *user, const char *after, size_t limit, arena *memory, asset_page *out,
                 kiln_error *error);

typedef struct {
    char user[LIMIT_USER_NAME_BYTES + 1];
    stored_file file;
    bool is_needed; /* By a job that has not ended, or by a visitor's token. */
} idle_asset;

/* One that was last used before `time`. False if there is none, or after a failure, which shows at sql_end. */
bool assets_find_idle(sql *in, usec time, idle_asset *out);
bool assets_any_idle(sql *in, usec time);
