/* Whole files: read by mapping, and written so that a reader sees all of one or none of it.
 * Messages leave out the path, because users see them. */
#pragma once

#include "core/base/error.h"

#include <limits.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} byte_span;

/* Read-only. A missing file is ERROR_NOT_FOUND. */
bool file_map(const char *path, byte_span *out, kiln_error *error);
/* Takes a span of {0} too. */
void file_unmap(byte_span *mapped);

/* A file being written under a temporary name beside its final one. The name ends in ".tmp". */
typedef struct {
    int fd; /* -1 once committed or discarded. */
    char path[PATH_MAX];
} file_draft;

bool file_draft_open(file_draft *draft, const char *near_path, kiln_error *error);
bool file_draft_write(file_draft *draft, const void *data, size_t size, kiln_error *error);
/* Gives the file its name. With `durable`, the file and the name survive a power cut. Discards it on failure. */
bool file_draft_commit(file_draft *draft, const char *path, bool durable, kiln_error *error);
/* Does nothing after a commit or a failed open. */
void file_draft_discard(file_draft *draft);

/* Writes the pieces, one after another, as one draft. */
bool file_write(const char *path, const byte_span *pieces, size_t piece_count, bool durable, kiln_error *error);
/* Makes a folder's entries, or a file's contents, survive a power cut. */
bool file_sync(const char *path, kiln_error *error);

/* Removes a file, or a folder with all in it. What cannot be removed is left. */
void folder_remove(const char *path);
