#include "daemon/store/files.h"

#include "core/base/parallel.h"
#include "daemon/store/folder.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SYNC_THREADS = 8 /* A file system commits syncs that wait together as one. */
};

typedef struct {
    digest name; /* First, so that a digest serves as the key. */
    size_t holds;
    uint64_t bytes; /* 0 if it is not known. */
    atomic_bool synced;
} held_file;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const digest *)a)->hex, ((const digest *)b)->hex);
}

static held_file *find(file_store *files, const digest *name) {
    held_file **node = tfind(name, &files->held, compare_names);
    return node ? *node : NULL;
}

static kept_file *slot_for(file_store *files, const digest *name) {
    return &files->kept[digest_slot(name, KEPT_FILE_SLOTS)];
}

static kept_file *find_kept(file_store *files, const digest *name) {
    kept_file *kept = slot_for(files, name);
    return compare_names(&kept->file.name, name) == 0 ? kept : NULL;
}

static bool add(file_store *files, const digest *name, uint64_t bytes, bool synced, kiln_error *error) {
    held_file *file = calloc(1, sizeof *file);
    if (file) {
        *file = (held_file){.name = *name, .holds = 1, .bytes = bytes, .synced = synced};
    }
    if (file && tsearch(file, &files->held, compare_names)) {
        return true;
    }
    free(file);
    files->has_strays = true;
    return error_no_memory(error);
}

/* A file that is not stored is no error, and leaves `is_stored` false. */
static bool hold(file_store *files, const digest *name, bool *is_stored, kiln_error *error) {
    held_file *file = find(files, name);
    const kept_file *kept = find_kept(files, name);
    *is_stored = true;
    if (file) {
        file->holds++;
        return true;
    }
    if (kept) {
        return add(files, name, kept->file.bytes, kept->synced, error);
    }
    file_standing standing = files->standing(files->context, name, error);
    *is_stored = standing != FILE_UNUSED;
    return !*is_stored || (standing != FILE_UNKNOWN && add(files, name, 0, standing == FILE_SYNCED, error));
}

/* Gives up the lock. Freeing a large file's blocks is slow, so the descriptor puts that off until then. */
static void collect_and_unlock(file_store *files, const digest *name) {
    int fd = -1;
    kiln_error ignored;
    file_standing standing = find(files, name) ? FILE_KEPT : files->standing(files->context, name, &ignored);
    if (standing == FILE_UNKNOWN) {
        files->has_strays = true;
    } else if (standing == FILE_UNUSED) {
        *slot_for(files, name) = (kept_file){0};
        file_path path = path_of_file(files->root, name);
        fd = open(path.text, O_RDONLY | O_CLOEXEC);
        unlink(path.text);
    }
    pthread_mutex_unlock(&files->lock);
    if (fd >= 0) {
        close(fd);
    }
}

void files_open(file_store *files, const char *root, file_lookup *standing, void *context) {
    *files = (file_store){.root = root, .standing = standing, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void files_close(file_store *files) {
    tdestroy(files->held, free);
    files->held = NULL;
}

bool files_draft(const file_store *files, file_draft *draft, kiln_error *error) {
    return file_draft_open(draft, path_join(files->root, "drafts/file").text, error);
}

bool files_put(file_store *files, byte_span contents, const digest *name, kiln_error *error) {
    pthread_mutex_lock(&files->lock);
    bool is_stored = false;
    bool ok = hold(files, name, &is_stored, error);
    if (ok && is_stored) {
        find(files, name)->bytes = contents.size;
    }
    pthread_mutex_unlock(&files->lock);
    if (!ok || is_stored) {
        return ok;
    }
    file_draft draft;
    ok = files_draft(files, &draft, error) && file_draft_write(&draft, contents.data, contents.size, error) &&
         files_adopt(files, &draft, name, error);
    file_draft_discard(&draft);
    return ok;
}

/* An unsynced draft must never replace a file that may be in use. */
bool files_adopt(file_store *files, file_draft *draft, const digest *name, kiln_error *error) {
    pthread_mutex_lock(&files->lock);
    bool is_stored = false;
    bool ok = hold(files, name, &is_stored, error) &&
              (is_stored || (file_draft_commit(draft, path_of_file(files->root, name).text, false, error) &&
                             add(files, name, 0, false, error)));
    pthread_mutex_unlock(&files->lock);
    file_draft_discard(draft);
    return ok;
}

bool files_hold(file_store *files, const digest *name, kiln_error *error) {
    pthread_mutex_lock(&files->lock);
    bool is_stored = false;
    bool ok = hold(files, name, &is_stored, error);
    pthread_mutex_unlock(&files->lock);
    return ok && (is_stored || error_set(error, ERROR_NOT_FOUND, "the file is not stored"));
}

void files_release(file_store *files, const digest *name) {
    pthread_mutex_lock(&files->lock);
    held_file *file = find(files, name);
    if (file && --file->holds == 0) {
        *slot_for(files, name) = (kept_file){{*name, file->bytes}, file->synced};
        tdelete(file, &files->held, compare_names);
        free(file);
    }
    collect_and_unlock(files, name);
}

bool files_is_held(file_store *files, const digest *name) {
    pthread_mutex_lock(&files->lock);
    bool held = find(files, name) != NULL;
    pthread_mutex_unlock(&files->lock);
    return held;
}

void files_collect(file_store *files, const digest *name) {
    pthread_mutex_lock(&files->lock);
    collect_and_unlock(files, name);
}

stored_file files_describe(file_store *files, const digest *name) {
    pthread_mutex_lock(&files->lock);
    held_file *file = find(files, name);
    uint64_t bytes = file && file->bytes ? file->bytes : path_bytes(path_of_file(files->root, name).text);
    if (file) {
        file->bytes = bytes;
    }
    pthread_mutex_unlock(&files->lock);
    return (stored_file){*name, bytes};
}

typedef struct {
    const char *root;
    held_file **files;
    atomic_bool failed;
    kiln_error *error; /* Written by the first thread to fail. */
} sync_batch;

static void sync_one(void *context, size_t index) {
    sync_batch *batch = context;
    kiln_error error;
    if (!file_sync(path_of_file(batch->root, &batch->files[index]->name).text, &error) &&
        !atomic_exchange(&batch->failed, true)) {
        *batch->error = error;
    }
}

bool files_sync(file_store *files, const stored_file *list, size_t count, kiln_error *error) {
    sync_batch batch = {.root = files->root, .files = calloc(count + 1, sizeof(held_file *)), .error = error};
    if (!batch.files) {
        return error_no_memory(error);
    }
    size_t unsynced = 0;
    pthread_mutex_lock(&files->lock);
    for (size_t i = 0; i < count; i++) {
        held_file *file = find(files, &list[i].name);
        if (file && !file->synced) {
            batch.files[unsynced++] = file;
        }
    }
    pthread_mutex_unlock(&files->lock);

    parallel_for(unsynced, SYNC_THREADS, sync_one, &batch);
    bool ok = !batch.failed && (unsynced == 0 || file_sync(path_join(files->root, "files").text, error));
    for (size_t i = 0; ok && i < unsynced; i++) {
        batch.files[i]->synced = true;
    }
    free(batch.files);
    return ok;
}
