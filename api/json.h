/* What the API shows, as JSON. The caller deletes each value. */
#pragma once

#include "api/exchange.h"

#include <cJSON.h>

/* These three have links, which are signed for the request's caller. */
cJSON *json_job_with_scores(const exchange *call, const job_snapshot *job, const job_scores *scores);
cJSON *json_job_page(const exchange *call, const job_page *page);
cJSON *json_event(const exchange *call, const job_event *event);

cJSON *json_asset(const asset_snapshot *asset);
cJSON *json_digests(const sent_file *files, size_t count);
cJSON *json_asset_page(const asset_page *page);
/* `secret` is NULL but for a new token. */
cJSON *json_token(const token_snapshot *token, const token_secret *secret);
cJSON *json_tokens(const token_snapshot *tokens, size_t count);
cJSON *json_caller(const caller *who);
cJSON *json_users(const user_snapshot *users, size_t count);
cJSON *json_device(const device_snapshot *device);
cJSON *json_devices(const device_snapshot *devices, size_t count);
cJSON *json_health(void);
/* Has `errors` only if `count` is not 0. */
cJSON *json_problem(unsigned status, const char *title, const char *detail, const kiln_error *errors, size_t count);

/* Deletes the value. The text is one line, for the caller to free; NULL if memory is short. */
char *json_to_text(cJSON *value);
