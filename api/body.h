/* The body of a request. JSON is kept in memory, and files go to disk as they arrive. Start from {0}.
 * After a call has failed, `error` says why and the body can only be freed. */
#pragma once

#include "core/base/digest.h"
#include "daemon/service.h"

#include <microhttpd.h>

typedef enum {
    BODY_IGNORED,
    BODY_JOB,   /* A document, model or archive, or a form with any "job" and each file as a "file" or "asset". */
    BODY_JSON,  /* A small `document`. */
    BODY_FILE,  /* The one file in `files`. */
    BODY_FILES, /* The same, or a form with each file as a "file". */
    BODY_DRAKE, /* A form whose "scene" is the one file, and whose other parts are for body_field. */
} body_kind;

typedef struct {
    body_kind kind;
    service *jobs;
    const caller *who;
    uint8_t *document;
    size_t document_size, document_capacity;
    upload *files;                  /* NULL until the first file. */
    struct MHD_PostProcessor *form; /* NULL unless the body is multipart. */
    uint64_t received;              /* Bytes, with the form's framing. */
    bool is_form, has_job_part;
    char *empty_part; /* The present part's label, while none of its bytes has come. */
    char *asset_name; /* Of the present part, if it is an "asset". */
    char asset_digest[sizeof(digest) + 1];
    kiln_error error;
} request_body;

/* Set `kind`, `jobs` and `who` first. Refuses at once a body whose announced size is past the limits. The size is 0 if
 * it is unknown. */
bool body_begin(request_body *body, struct MHD_Connection *connection, uint64_t announced_size);
bool body_write(request_body *body, const char *data, size_t size);
bool body_end(request_body *body);
/* The text of the first part of this name, or NULL. */
const char *body_field(const request_body *body, const char *name);
/* Leaves it as {0}. */
void body_free(request_body *body);
