/* Tokens, users and devices. */
#include "api/forms.h"
#include "api/handlers.h"
#include "api/json.h"
#include "api/reply.h"

#include <string.h>

void handle_create_token(exchange *call) {
    token_request request;
    token_snapshot token;
    token_secret secret;
    kiln_error error;
    if (!form_read_token(call, &request)) {
        return;
    }
    if (service_create_token(call->jobs, &call->who, &request, &call->memory, &token, &secret, &error)) {
        reply_json(call, MHD_HTTP_CREATED, json_token(&token, &secret));
    } else {
        reply_error(call, &error);
    }
}

void handle_list_tokens(exchange *call) {
    size_t count = 0;
    kiln_error error;
    const token_snapshot *tokens = service_list_tokens(call->jobs, &call->who, &call->memory, &count, &error);
    if (tokens) {
        reply_json(call, MHD_HTTP_OK, json_tokens(tokens, count));
    } else {
        reply_error(call, &error);
    }
}

void handle_revoke_token(exchange *call) {
    reply_removal(call, service_revoke_token);
}

void handle_me(exchange *call) {
    reply_json(call, MHD_HTTP_OK, json_caller(&call->who));
}

void handle_users(exchange *call) {
    size_t count = 0;
    kiln_error error;
    const user_snapshot *users = service_list_users(call->jobs, &call->who, &call->memory, &count, &error);
    if (users) {
        reply_json(call, MHD_HTTP_OK, json_users(users, count));
    } else {
        reply_error(call, &error);
    }
}

/* All of them, or the one that the path names. "slurm" names the pool, for which its first worker answers. */
void handle_devices(exchange *call) {
    size_t count = 0;
    kiln_error error;
    const device_snapshot *devices = service_list_devices(call->jobs, &call->who, &call->memory, &count, &error);
    if (!devices) {
        reply_error(call, &error);
        return;
    }
    if (!call->id) {
        reply_json(call, MHD_HTTP_OK, json_devices(devices, count));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (strcmp(devices[i].name, call->id) == 0 || (devices[i].is_remote && strcmp(call->id, "slurm") == 0)) {
            reply_json(call, MHD_HTTP_OK, json_device(&devices[i]));
            return;
        }
    }
    reply_problem(call, MHD_HTTP_NOT_FOUND, "there is no device \"%.64s\": /v1/devices lists them", call->id);
}

void handle_drain(exchange *call) {
    bool drain = false;
    kiln_error error;
    if (!form_read_drain(call, &drain)) {
        return;
    }
    if (service_drain(call->jobs, &call->who, call->id, drain, &error)) {
        handle_devices(call);
    } else {
        reply_error(call, &error);
    }
}

void handle_health(exchange *call) {
    reply_json(call, MHD_HTTP_OK, json_health());
}
