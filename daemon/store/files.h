/* Files stored under the digest of their contents. A file stays for as long as the database names it or something in
 * memory holds it, so storing it again writes nothing. Hold a file while adding a row that names it. Any
 * thread may call these. */
#pragma once

#include "core/base/digest.h"
#include "core/base/file.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    digest name;
    uint64_t bytes;
} stored_file;

/* What the database says of a file. */
typedef enum {
    FILE_UNUSED,
    FILE_KEPT,
    FILE_SYNCED,
    FILE_UNKNOWN, /* It could not be read. */
} file_standing;

enum {
    KEPT_FILE_SLOTS = 8192
};

/* A file that is on disk, whether or not anything holds it. */
typedef struct {
    stored_file file;
    bool synced;
} kept_file;

/* Called by one thread at a time. It sets the error with FILE_UNKNOWN. */
typedef file_standing file_lookup(void *context, const digest *name, kiln_error *error);

typedef struct {
    const char *root;
    file_lookup *standing;
    void *context;
    pthread_mutex_t lock;
    void *held;                      /* A search tree. */
    kept_file kept[KEPT_FILE_SLOTS]; /* Some that were held, so that holding them again asks the database nothing. */
    atomic_bool has_strays;          /* A file may be unused, but could not be looked up; so all must be collected. */
} file_store;

void files_open(file_store *files, const char *root, file_lookup *standing, void *context);
/* Leaves the files on disk. */
void files_close(file_store *files);

/* Opens a draft for files_adopt. */
bool files_draft(const file_store *files, file_draft *draft, kiln_error *error);
/* These store a file and hold it. files_adopt commits or discards the draft. */
bool files_put(file_store *files, byte_span contents, const digest *name, kiln_error *error);
bool files_adopt(file_store *files, file_draft *draft, const digest *name, kiln_error *error);

/* One more hold. A file that is not stored is ERROR_NOT_FOUND. */
bool files_hold(file_store *files, const digest *name, kiln_error *error);
void files_release(file_store *files, const digest *name);
bool files_is_held(file_store *files, const digest *name);
/* Removes the file if nothing names or holds it. */
void files_collect(file_store *files, const digest *name);

/* These are for held files. */
stored_file files_describe(file_store *files, const digest *name);
/* Makes them survive a power cut. */
bool files_sync(file_store *files, const stored_file *list, size_t count, kiln_error *error);
