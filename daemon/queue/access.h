/* Who may do what. */
#pragma once

#include "daemon/queue/state.h"

/* The token, if it is neither revoked nor expired; else ERROR_UNAUTHORIZED. It lasts until the next call here. */
const token_record *access_find_token(service *daemon, const token_id *id, kiln_error *error);
/* Call it once tokens have been deleted from the database. */
void access_tokens_ended(service *daemon);
/* Sets the error for a token or link that is no good, and returns false. */
bool access_refuse(bool is_link, kiln_error *error);

/* Whether the caller's token or link is still good, and is at least of this kind. */
bool access_check(service *daemon, const caller *who, caller_kind least, kiln_error *error);
/* The same, for a thread that does not hold the lock. */
bool access_check_unlocked(service *daemon, const caller *who, caller_kind least, kiln_error *error);
bool access_may_see(const caller *who, const job_record *job);
/* The jobs that are the caller's own. */
job_scope access_scope(const caller *who);
/* False after a failure too, which shows at sql_end of the reader. */
bool access_may_use_asset(service *daemon, const caller *who, const digest *name);
/* Finds an asset that the caller may use; any other is ERROR_NOT_FOUND. */
bool access_find_asset(service *daemon, const caller *who, const digest *name, asset_snapshot *out, kiln_error *error);

/* Reads admin.token, and makes it a token in place of the one that it held before. Call it without the lock. */
bool access_load_first_token(service *daemon, kiln_error *error);
#define FIRST_USER "admin"
