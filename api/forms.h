/* The small JSON bodies of requests, read by the same kind of table as a job document. Each function refuses the
 * request and returns false if its body is wrong. What `out` points to lives in the request's memory. */
#pragma once

#include "api/exchange.h"

extern const struct family TOKEN_FAMILY, PATCH_FAMILY, DRAIN_FAMILY, DRAKE_FAMILY;
extern const char *const SCOPE_NAMES[]; /* Ends with NULL. */

bool form_read_token(exchange *call, token_request *out);
bool form_read_patch(exchange *call, job_patch *out);
bool form_read_drain(exchange *call, bool *out);

/* "render", "user" or "admin". Not for CALLER_LINK. */
const char *form_scope_name(caller_kind kind);
