/* A request on its way to becoming a job: its document read, and bound to its uploads and the caller's assets.
 * Call these without the lock. */
#pragma once

#include "daemon/queue/state.h"

/* Set the first three, and leave the rest as 0. */
typedef struct {
    service *daemon;
    const caller *who;
    const job_request *request;

    byte_span text; /* The document, as it was sent, found among the files or written for a model. */
    digest text_digest;
    byte_span mapped_text;  /* If it was found. */
    upload *unpacked;       /* The contents of archives, which count as uploads in their place. */
    const sent_file *files; /* The uploads, and then the assets that the document names, which it holds. */
    size_t upload_count, file_count;
    const render_override *overrides; /* The request's, with any that its awaited result or its images imply. */
    size_t override_count;
    job_document *document; /* Only its view and labels, if the scene is known. */
    digest scene;           /* Its document_scene_digest. */
    digest files_key;       /* Unless empty, it is the same only for the same text of a scene, user and files. */
    bool has_holder;        /* One of the user's stored jobs has those files. */
    known_text parts;
    arena memory;
} submission;

/* Call them in this order. */
bool submission_take_uploads(submission *self, kiln_error *error);
bool submission_read_document(submission *self, error_list *errors);
void submission_free(submission *self);

/* These need only the uploads. The key is the caller's idempotency key, and the other covers all that they sent. */
digest submission_key(const submission *self);
digest submission_fingerprint(const submission *self);
