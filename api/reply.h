/* Decides a request's answer, once. The server sends it as soon as HTTP allows, and closes the connection if there was
 * no memory to make it. The functions that refuse a request return false, so that a check can end with one. */
#pragma once

#include "api/exchange.h"

#include <cJSON.h>

/* For the log, as nginx has it. */
#define HTTP_CLIENT_CLOSED_REQUEST 499

/* These take over the response, the value, the malloc'ed text and the descriptor. */
void reply_with(exchange *call, unsigned status, struct MHD_Response *response, const char *content_type);
void reply_json(exchange *call, unsigned status, cJSON *value);
void reply_json_text(exchange *call, unsigned status, char *text);
void reply_text(exchange *call, unsigned status, char *text, size_t size, const char *content_type);
void reply_file(exchange *call, unsigned status, int fd, uint64_t offset, uint64_t size, const char *content_type);
void reply_no_content(exchange *call);
/* Calls `remove` on what the path names. The answer is 204, or its error. */
void reply_removal(exchange *call, bool (*remove)(service *, const caller *, const char *id, kiln_error *));

/* Problem details (RFC 9457). */
bool reply_problem(exchange *call, unsigned status, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool reply_no_memory(exchange *call);
bool reply_error(exchange *call, const kiln_error *error);
/* For what is wrong with a JSON body or a job's files. These are also listed in `errors`, with their pointers. */
bool reply_job_errors(exchange *call, const kiln_error *errors, size_t count);

/* Adds to the answer that was decided. */
void reply_header(exchange *call, const char *name, const char *value);
/* Frees the answer. The library keeps its own hold on one that has been queued. */
void reply_drop(exchange *call);
