/* A job as it is on this machine: its document, if it has one, and every file that must go with it. */
#pragma once

#include "clients/kiln/options.h"
#include "core/scene/names.h"

#include <sys/stat.h>

typedef struct parcel_file {
    struct parcel_file *next;
    const char *name; /* Under which it is sent. */
    const char *path;
    struct stat status;
    byte_span bytes;
    digest sha256; /* Empty unless it is sent as an asset. */
} parcel_file;

/* Start from {0}. */
typedef struct {
    byte_span text;         /* Of the document; `data` is NULL for a bare model or archive. */
    job_document *document; /* NULL if it cannot be read here; the server then says why. */
    parcel_file *files, *last;
    size_t file_count;
    name_index names; /* Of the files, and of those that were looked for in vain. */
    arena memory;
} parcel;

/* From the operands and options of render or submit. */
bool parcel_gather(parcel *job, const command_line *line);
bool parcel_has_file(const parcel *job, const char *path);
/* A file that is where a batch's frame would be saved in this folder, or NULL. */
const parcel_file *parcel_find_frame(const parcel *job, const char *folder);
void parcel_free(parcel *job);
