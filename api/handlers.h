/* What each route does. routes.c says which request leads to which. The service decides who may do what. */
#pragma once

#include "api/exchange.h"

/* Runs once the whole request has arrived, and decides its reply. */
typedef void handler(exchange *call);

/* handle_jobs.c */
handler handle_submit, handle_render, handle_validate, handle_list, handle_status, handle_patch, handle_delete;
handler handle_cancel, handle_pause, handle_resume;
/* Waits until a submitted job is done or has failed. Otherwise it decides the reply, and returns false. */
bool await_rendered(exchange *call, const job_request *request, const char *id, job_snapshot *out);
/* Cancels a transient job whose caller has gone. */
void abandon_render(const exchange *call, const char *id);
/* handle_results.c */
handler handle_png, handle_npy, handle_exr, handle_facts, handle_zip, handle_tar, handle_preview;
/* Waits for its frame as long as the query allows. */
void send_result(exchange *call, const char *id, result_key key);
/* handle_assets.c */
handler handle_put_asset, handle_get_asset, handle_asset_info, handle_list_assets, handle_delete_asset;
/* handle_server.c */
handler handle_create_token, handle_list_tokens, handle_revoke_token, handle_me, handle_users;
handler handle_devices, handle_drain, handle_health;
/* handle_drake.c */
handler handle_drake;
/* openapi.c */
handler handle_openapi, handle_schema;
/* events.c and metrics.c */
handler handle_events, handle_metrics;
/* page.c */
handler handle_page;
