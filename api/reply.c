#include "api/reply.h"

#include "api/json.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void destroy(struct MHD_Response *response) {
    if (response) {
        MHD_destroy_response(response);
    }
}

void reply_drop(exchange *call) {
    destroy(call->reply.response);
    call->reply.response = NULL;
}

void reply_header(exchange *call, const char *name, const char *value) {
    if (call->reply.response && MHD_add_response_header(call->reply.response, name, value) != MHD_YES) {
        reply_drop(call);
    }
}

void reply_with(exchange *call, unsigned status, struct MHD_Response *response, const char *content_type) {
    if (call->reply.is_final) {
        destroy(response);
        return;
    }
    call->reply.status = status;
    call->reply.response = response;
    if (content_type) {
        reply_header(call, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
        reply_header(call, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
        /* Even a finished picture changes when its job renders on, and access to it can be revoked. */
        reply_header(call, MHD_HTTP_HEADER_CACHE_CONTROL, "private, no-cache");
    }
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE || status == MHD_HTTP_TOO_MANY_REQUESTS) {
        reply_header(call, MHD_HTTP_HEADER_RETRY_AFTER, "5");
    }
    if (status == MHD_HTTP_UNAUTHORIZED) {
        bool has_token = exchange_header(call, MHD_HTTP_HEADER_AUTHORIZATION) != NULL;
        reply_header(call, MHD_HTTP_HEADER_WWW_AUTHENTICATE, has_token ? "Bearer error=\"invalid_token\"" : "Bearer");
    }
}

void reply_text(exchange *call, unsigned status, char *text, size_t size, const char *content_type) {
    struct MHD_Response *response = text ? MHD_create_response_from_buffer_with_free_callback(size, text, free) : NULL;
    if (!response) {
        free(text);
    }
    reply_with(call, status, response, content_type);
}

/* A line end takes the place of the terminator, to keep a shell's prompt off the reply's last line. */
static void reply_line(exchange *call, unsigned status, char *text, const char *content_type) {
    size_t length = text ? strlen(text) : 0;
    if (text) {
        text[length] = '\n';
    }
    reply_text(call, status, text, length + 1, content_type);
}

void reply_json_text(exchange *call, unsigned status, char *text) {
    reply_line(call, status, text, "application/json");
}

void reply_json(exchange *call, unsigned status, cJSON *value) {
    reply_json_text(call, status, json_to_text(value));
}

void reply_file(exchange *call, unsigned status, int fd, uint64_t offset, uint64_t size, const char *content_type) {
    struct MHD_Response *response = MHD_create_response_from_fd_at_offset64(size, fd, offset);
    if (!response) {
        close(fd);
    }
    reply_with(call, status, response, content_type);
}

void reply_no_content(exchange *call) {
    reply_with(call, MHD_HTTP_NO_CONTENT, MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT), NULL);
}

void reply_removal(exchange *call, bool (*remove)(service *, const caller *, const char *id, kiln_error *)) {
    kiln_error error;
    if (remove(call->jobs, &call->who, call->id, &error)) {
        reply_no_content(call);
    } else {
        reply_error(call, &error);
    }
}

static bool refuse(exchange *call, unsigned status, const char *detail, const kiln_error *errors, size_t count) {
    cJSON *problem = json_problem(status, MHD_get_reason_phrase_for(status), detail, errors, count);
    reply_line(call, status, json_to_text(problem), "application/problem+json");
    return false;
}

bool reply_problem(exchange *call, unsigned status, const char *format, ...) {
    kiln_error error;
    va_list arguments;
    va_start(arguments, format);
    error_set_from_list(&error, ERROR_INVALID, format, arguments); /* Makes the user's bytes valid UTF-8. */
    va_end(arguments);
    return refuse(call, status, error.message, NULL, 0);
}

static unsigned status_of(error_code code) {
    switch (code) {
    case ERROR_SYNTAX:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_INVALID:
        return MHD_HTTP_UNPROCESSABLE_CONTENT;
    case ERROR_TOO_LARGE:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case ERROR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_CONFLICT:
        return MHD_HTTP_CONFLICT;
    case ERROR_NO_MEMORY:
    case ERROR_DEVICE:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    case ERROR_NO_SPACE:
        return MHD_HTTP_INSUFFICIENT_STORAGE;
    case ERROR_UNAUTHORIZED:
        return MHD_HTTP_UNAUTHORIZED;
    case ERROR_FORBIDDEN:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_TOO_MANY:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    case ERROR_NONE:
    case ERROR_SYSTEM:
        break;
    }
    return MHD_HTTP_INTERNAL_SERVER_ERROR;
}

bool reply_error(exchange *call, const kiln_error *error) {
    unsigned status = status_of(error->code);
    if (status >= MHD_HTTP_INTERNAL_SERVER_ERROR) {
        call->reply.fault = arena_strdup(&call->memory, error->message);
    }
    return refuse(call, status, error->message, NULL, 0);
}

bool reply_no_memory(exchange *call) {
    kiln_error error;
    error_no_memory(&error);
    return reply_error(call, &error);
}

bool reply_job_errors(exchange *call, const kiln_error *errors, size_t count) {
    /* A file that the job lacks is a fault of the job: 404 would say that the URL is wrong. */
    unsigned status = status_of(errors->code == ERROR_NOT_FOUND ? ERROR_INVALID : errors->code);
    if (status >= MHD_HTTP_INTERNAL_SERVER_ERROR || status == MHD_HTTP_UNAUTHORIZED ||
        status == MHD_HTTP_TOO_MANY_REQUESTS) {
        return reply_error(call, errors);
    }
    char detail[sizeof errors->pointer + sizeof errors->message + 2];
    (void)snprintf(detail, sizeof detail, "%s%s%s", errors->pointer, *errors->pointer ? ": " : "", errors->message);
    return refuse(call, status, detail, errors, count);
}
