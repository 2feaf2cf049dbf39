/* The daemon's side of an upload, whose other calls are in service.h. */
#pragma once

#include "daemon/service.h"
#include "daemon/store/files.h"

typedef struct {
    uint64_t most_bytes; /* The user's limit on disk, or 0. */
    /* Asked before anything is written. */
    bool (*has_room)(void *context, uint64_t bytes, kiln_error *error);
    void *context;
} upload_limits;

upload *upload_new(file_store *store, upload_limits limits, kiln_error *error);
/* Adds a stored file after those so far. On success, the upload takes over the caller's hold on it. */
bool upload_add_held(upload *files, const char *name, const digest *stored, kiln_error *error);
/* Ends the last file, and gives them all. They are stored, and held until the upload is freed. NULL has none. */
bool upload_finish(upload *files, const sent_file **sent, size_t *count, kiln_error *error);
