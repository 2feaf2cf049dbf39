#include "daemon/store/upload.h"

#include "core/base/background.h"
#include "core/base/integers.h"
#include "core/base/parallel.h"

#include <stdlib.h>
#include <string.h>

/* Bytes arrive in one load while the other is stored in the background. Files that fit in a load are hashed before
 * any is written, so sending a scene again is quick, and does not touch the disk. */
enum {
    LOAD_BYTES = 4 << 20,
    LOAD_FILES = 512,
    EARLY_LOAD_BYTES = 1 << 20, /* Enough to store, if nothing else is being stored. */
    BYTES_PER_THREAD = 384 << 10,
};

/* Whole files, or else a stretch of one that is too large. */
typedef struct {
    uint8_t *bytes;
    size_t size;
    size_t whole_size; /* What follows is the start of the file that is arriving. */
    size_t count, hashed, stored;
    byte_span files[LOAD_FILES];
    digest names[LOAD_FILES];
} load;

struct upload {
    file_store *store;
    upload_limits limits;
    arena names;
    sent_file *sent; /* The files that have ended. */
    size_t count, capacity;
    size_t stored; /* The rest of them are in the loads. */
    uint64_t total_bytes;
    const char *name; /* Of the file that is arriving, or NULL. */
    bool is_large;    /* That file has outgrown a load. */
    load loads[2];
    load *arriving;

    background storer; /* Owns the rest while it runs. */
    load *leaving;
    file_draft draft; /* Of the large file. */
    struct sha256_ctx draft_hash;
    kiln_error failure;

    uint8_t memory[2][LOAD_BYTES]; /* Last, since it is not cleared. */
};

upload *upload_new(file_store *store, upload_limits limits, kiln_error *error) {
    upload *files = malloc(sizeof *files);
    if (!files) {
        error_no_memory(error);
        return NULL;
    }
    memset(files, 0, offsetof(upload, memory));
    files->store = store;
    files->limits = limits;
    files->arriving = &files->loads[0];
    files->arriving->bytes = files->memory[0];
    files->leaving = &files->loads[1];
    files->leaving->bytes = files->memory[1];
    files->draft.fd = -1;
    return files;
}

/* ---- Storing the load that is leaving ---- */

static void hash_one(void *context, size_t index) {
    load *own = context;
    own->names[own->hashed + index] = digest_of(own->files[own->hashed + index]);
}

static void hash_files(load *own) {
    parallel_for(own->count - own->hashed, (unsigned)lesser(1 + own->size / BYTES_PER_THREAD, parallel_core_count()),
                 hash_one, own);
    own->hashed = own->count;
}

static void store_files(void *context) {
    upload *files = context;
    load *leaving = files->leaving;
    hash_files(leaving);
    while (leaving->stored < leaving->count && files_put(files->store, leaving->files[leaving->stored],
                                                         &leaving->names[leaving->stored], &files->failure)) {
        leaving->stored++;
    }
}

static void hash_or_write(void *context, size_t index) {
    upload *files = context;
    const load *leaving = files->leaving;
    if (index == 0) {
        sha256_update(&files->draft_hash, leaving->size, leaving->bytes);
    } else {
        (void)file_draft_write(&files->draft, leaving->bytes, leaving->size, &files->failure);
    }
}

static void store_stretch(void *context) {
    parallel_for(2, 0, hash_or_write, context);
}

/* ---- Taking turns with the loads ---- */

static bool await_storer(upload *files, kiln_error *error) {
    background_await(&files->storer);
    load *left = files->leaving;
    for (size_t i = 0; i < left->stored; i++) {
        files->sent[files->stored++].sha256 = left->names[i];
    }
    left->count = left->hashed = left->stored = left->size = left->whole_size = 0;
    if (files->failure.code) {
        *error = files->failure;
    }
    return !files->failure.code;
}

/* The start of a file that follows whole ones moves to the other load. */
static bool swap_loads(upload *files, kiln_error *error) {
    load *full = files->arriving;
    size_t size = files->is_large ? full->size : full->whole_size;
    if (!await_storer(files, error) || (size && !files->limits.has_room(files->limits.context, size, error))) {
        return false;
    }
    files->arriving = files->leaving;
    files->leaving = full;
    files->arriving->size = full->size - size;
    memcpy(files->arriving->bytes, full->bytes + size, full->size - size);
    full->size = size;
    return true;
}

static bool store_in_background(upload *files, kiln_error *error) {
    if (!files->arriving->count && !files->is_large) {
        if (!await_storer(files, error) || !files_draft(files->store, &files->draft, error)) {
            return false;
        }
        sha256_init(&files->draft_hash);
        files->is_large = true;
    }
    if (!swap_loads(files, error)) {
        return false;
    }
    background_start(&files->storer, files->is_large ? store_stretch : store_files, files);
    return true;
}

static bool store_now(upload *files, kiln_error *error) {
    hash_files(files->arriving); /* While the other load may still be leaving. */
    if (!swap_loads(files, error)) {
        return false;
    }
    (files->is_large ? store_stretch : store_files)(files);
    return await_storer(files, error);
}

static bool could_store_early(upload *files, size_t size) {
    return size >= EARLY_LOAD_BYTES && background_is_idle(&files->storer);
}

static bool end_small_file(upload *files, kiln_error *error) {
    load *own = files->arriving;
    own->files[own->count++] = (byte_span){own->bytes + own->whole_size, own->size - own->whole_size};
    own->whole_size = own->size;
    return own->count < LOAD_FILES || store_in_background(files, error);
}

static bool end_large_file(upload *files, kiln_error *error) {
    if (!store_now(files, error)) {
        return false;
    }
    digest *name = &files->sent[files->stored].sha256;
    *name = digest_finish(&files->draft_hash);
    files->is_large = false;
    if (!files_adopt(files->store, &files->draft, name, error)) {
        return false;
    }
    files->stored++;
    return true;
}

static bool list_file(upload *files, kiln_error *error) {
    if (files->count == files->capacity) {
        size_t capacity = 2 * files->capacity + 16;
        sent_file *sent = reallocarray(files->sent, capacity, sizeof *sent);
        if (!sent) {
            return error_no_memory(error);
        }
        files->sent = sent;
        files->capacity = capacity;
    }
    files->sent[files->count++] = (sent_file){.name = files->name};
    files->name = NULL;
    return true;
}

static bool end_file(upload *files, kiln_error *error) {
    return !files->name ||
           (list_file(files, error) && (files->is_large ? end_large_file(files, error) : end_small_file(files, error)));
}

bool upload_begin_file(upload *files, const char *name, kiln_error *error) {
    if (!end_file(files, error)) {
        return false;
    }
    if (files->count == LIMIT_UPLOAD_FILES) {
        return error_set(error, ERROR_TOO_LARGE, "a request may carry at most %d files", LIMIT_UPLOAD_FILES);
    }
    if (strlen(name) > LIMIT_UPLOAD_NAME_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "a file's name may have at most %d bytes", LIMIT_UPLOAD_NAME_BYTES);
    }
    files->name = arena_strdup(&files->names, name);
    return files->name || error_no_memory(error);
}

bool upload_add_held(upload *files, const char *name, const digest *stored, kiln_error *error) {
    if (!upload_begin_file(files, name, error) || !store_now(files, error) || !list_file(files, error)) {
        return false;
    }
    files->sent[files->stored++].sha256 = *stored;
    return true;
}

bool upload_write(upload *files, const void *data, size_t size, kiln_error *error) {
    if (size > LIMIT_UPLOAD_BYTES - files->total_bytes) {
        return error_set(error, ERROR_TOO_LARGE, "the files of a request may hold at most %d GiB together",
                         (int)(LIMIT_UPLOAD_BYTES >> 30));
    }
    files->total_bytes += size;
    if (files->limits.most_bytes && files->total_bytes > files->limits.most_bytes) {
        return error_set(error, ERROR_NO_SPACE, "these files are larger than the %.1f MiB of disk that a user may have",
                         (double)files->limits.most_bytes / (1 << 20));
    }
    for (size_t done = 0; done < size;) {
        const load *own = files->arriving;
        bool is_due =
            own->size == LOAD_BYTES || could_store_early(files, files->is_large ? own->size : own->whole_size);
        if (is_due && !store_in_background(files, error)) {
            return false;
        }
        load *open = files->arriving;
        size_t piece = lesser(size - done, LOAD_BYTES - open->size);
        memcpy(open->bytes + open->size, (const uint8_t *)data + done, piece);
        open->size += piece;
        done += piece;
    }
    return true;
}

bool upload_finish(upload *files, const sent_file **sent, size_t *count, kiln_error *error) {
    if (files && !(end_file(files, error) && store_now(files, error))) {
        return false;
    }
    *sent = files ? files->sent : NULL;
    *count = files ? files->count : 0;
    return true;
}

void upload_free(upload *files) {
    if (!files) {
        return;
    }
    kiln_error ignored;
    (void)await_storer(files, &ignored);
    for (size_t i = 0; i < files->stored; i++) {
        files_release(files->store, &files->sent[i].sha256);
    }
    file_draft_discard(&files->draft);
    arena_free(&files->names);
    free(files->sent);
    free(files);
}
