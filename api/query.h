/* A request's query parameters, read against one table of all that the API knows. */
#pragma once

#include "daemon/service.h"

#include <microhttpd.h>

/* A route takes a set of these. */
enum {
    PARAMETER_FORMAT = 1 << 0,
    PARAMETER_WAIT = 1 << 1,
    PARAMETER_JOB_FILTER = 1 << 2,
    PARAMETER_LIMIT = 1 << 3,
    PARAMETER_AFTER_ASSET = 1 << 4,
    PARAMETER_RUN = 1 << 5,
    PARAMETER_PREVIEW = 1 << 6,
    PARAMETER_SIGNATURE = 1 << 7,
    PARAMETER_FRAME = 1 << 8,
    PARAMETER_PASS = 1 << 9,
    PARAMETER_WAIT_FOR_FRAME = 1 << 10,
    PARAMETER_ARCHIVE = 1 << 11,
    PARAMETER_RENDER_KEYS = 1 << 12, /* Any other name overrides a key of `render`, and the document checks it. */
};

enum {
    LIMIT_QUERY_PARAMETERS = 32
};

typedef enum {
    ARCHIVE_NONE,
    ARCHIVE_OF_ZIP,
    ARCHIVE_OF_TAR,
} archive_kind;

/* Its texts belong to the connection. */
typedef struct {
    result_key result;
    bool has_frame, has_format;
    bool wants_job;                   /* As the format of a render. */
    archive_kind archive;             /* As the format of a render. */
    uint32_t first_frame, last_frame; /* Of an archive; the last is UINT32_MAX if absent. */
    uint32_t passes;                  /* Of an archive, as a set; 0 for all. */
    usec wait;
    job_query listing;
    digest after_asset; /* Empty if absent. */
    job_priority priority;
    const char *devices, *channel;
    usec expires_in;
    uint32_t width;
    render_override overrides[LIMIT_QUERY_PARAMETERS];
    size_t override_count;
} request_query;

/* Parameters that are absent get their defaults. */
bool query_read(struct MHD_Connection *connection, unsigned accepted, request_query *out, kiln_error *error);
