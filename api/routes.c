#include "api/routes.h"

#include "api/reply.h"

#include <stdio.h>
#include <string.h>

enum {
    SUBMISSION = PARAMETER_RUN | PARAMETER_RENDER_KEYS,
    OF_FRAME = PARAMETER_SIGNATURE | PARAMETER_FRAME | PARAMETER_WAIT_FOR_FRAME,
    OF_FRAMES = PARAMETER_SIGNATURE | PARAMETER_ARCHIVE | PARAMETER_WAIT_FOR_FRAME,
};

const route routes[] = {
    {"GET", "/v1/jobs/{id}", handle_status, .parameters = PARAMETER_SIGNATURE | PARAMETER_WAIT},
    {"PATCH", "/v1/jobs/{id}", handle_patch, .body = BODY_JSON},
    {"DELETE", "/v1/jobs/{id}", .handle = handle_delete},
    {"POST", "/v1/jobs", handle_submit, SUBMISSION | PARAMETER_WAIT, .body = BODY_JOB},
    {"POST", "/v1/render", handle_render, SUBMISSION | PARAMETER_FORMAT | PARAMETER_PASS, .body = BODY_JOB},
    {"POST", "/v1/validate", handle_validate, SUBMISSION, .body = BODY_JOB},
    {"GET", "/v1/jobs", handle_list, .parameters = PARAMETER_JOB_FILTER | PARAMETER_LIMIT},
    {"POST", "/v1/jobs/{id}/cancel", .handle = handle_cancel},
    {"POST", "/v1/jobs/{id}/pause", .handle = handle_pause},
    {"POST", "/v1/jobs/{id}/resume", .handle = handle_resume},
    {"GET", "/v1/jobs/{id}/image.png", handle_png, .parameters = OF_FRAME | PARAMETER_PASS},
    {"GET", "/v1/jobs/{id}/image.npy", handle_npy, .parameters = OF_FRAME | PARAMETER_PASS},
    {"GET", "/v1/jobs/{id}/image.exr", handle_exr, .parameters = OF_FRAME | PARAMETER_PASS},
    {"GET", "/v1/jobs/{id}/frame.json", handle_facts, .parameters = OF_FRAME},
    {"GET", "/v1/jobs/{id}/preview.png", handle_preview, .parameters = OF_FRAME | PARAMETER_PASS | PARAMETER_PREVIEW},
    {"GET", "/v1/jobs/{id}/archive.zip", handle_zip, .parameters = OF_FRAMES},
    {"GET", "/v1/jobs/{id}/archive.tar", handle_tar, .parameters = OF_FRAMES},
    {"GET", "/v1/jobs/{id}/events", handle_events, .parameters = PARAMETER_SIGNATURE},
    {"GET", "/v1/events", .handle = handle_events},
    {"GET", "/v1/assets", handle_list_assets, .parameters = PARAMETER_AFTER_ASSET | PARAMETER_LIMIT},
    {"POST", "/v1/assets", handle_put_asset, .body = BODY_FILES},
    {"PUT", "/v1/assets/{id}", handle_put_asset, .body = BODY_FILE},
    {"GET", "/v1/assets/{id}", .handle = handle_get_asset},
    {"GET", "/v1/assets/{id}/info", .handle = handle_asset_info},
    {"DELETE", "/v1/assets/{id}", .handle = handle_delete_asset},
    {"POST", "/v1/tokens", handle_create_token, .body = BODY_JSON},
    {"GET", "/v1/tokens", .handle = handle_list_tokens},
    {"DELETE", "/v1/tokens/{id}", .handle = handle_revoke_token},
    {"GET", "/v1/me", .handle = handle_me},
    {"GET", "/v1/users", .handle = handle_users},
    {"GET", "/v1/devices", .handle = handle_devices},
    {"GET", "/v1/devices/{id}", .handle = handle_devices},
    {"PATCH", "/v1/devices/{id}", handle_drain, .body = BODY_JSON},
    {"POST", DRAKE_PATH "{id}/render", handle_drake, SUBMISSION, .body = BODY_DRAKE},
    {"GET", "/metrics", .handle = handle_metrics},
    {"GET", "/healthz", handle_health, .is_public = true},
    {"GET", "/", handle_page, .is_public = true},
    {"GET", "/web/{id}", handle_page, .is_public = true},
    {"GET", "/openapi.json", handle_openapi, .is_public = true},
    {"GET", "/schema.json", handle_schema, .is_public = true},
};
_Static_assert(sizeof routes / sizeof *routes == ROUTE_COUNT, "ROUTE_COUNT is the length of the table");

typedef struct {
    const char *text;
    size_t length;
} path_segment;

static bool path_matches(const char *pattern, const char *path, path_segment *id) {
    static const char placeholder[] = "{id}";
    const char *hole = strstr(pattern, placeholder);
    if (!hole) {
        return strcmp(pattern, path) == 0;
    }
    size_t prefix = hole - pattern;
    if (strncmp(pattern, path, prefix) != 0) {
        return false;
    }
    *id = (path_segment){path + prefix, strcspn(path + prefix, "/")};
    return id->length > 0 && strcmp(hole + strlen(placeholder), id->text + id->length) == 0;
}

static bool choose(exchange *call, const route *chosen, path_segment id) {
    char *text = arena_alloc(&call->memory, id.length + 1, 1);
    if (!text) {
        return reply_no_memory(call);
    }
    call->id = id.length ? memcpy(text, id.text, id.length) : NULL;
    call->route = chosen;
    return true;
}

bool route_find(exchange *call) {
    const char *method = strcmp(call->method, "HEAD") == 0 ? "GET" : call->method;
    char allowed[64];
    int length = 0;
    for (const route *entry = routes; entry < routes + ROUTE_COUNT; entry++) {
        path_segment id = {"", 0};
        if (!path_matches(entry->path, call->path, &id)) {
            continue;
        }
        if (strcmp(entry->method, method) == 0) {
            return choose(call, entry, id);
        }
        length += snprintf(allowed + length, sizeof allowed - length, "%s%s", length ? ", " : "",
                           strcmp(entry->method, "GET") == 0 ? "GET, HEAD" : entry->method);
    }
    if (length == 0) {
        return reply_problem(call, MHD_HTTP_NOT_FOUND, "there is nothing at %s", call->path);
    }
    reply_problem(call, MHD_HTTP_METHOD_NOT_ALLOWED, "%s takes %s, not %s", call->path, allowed, call->method);
    reply_header(call, MHD_HTTP_HEADER_ALLOW, allowed);
    return false;
}
