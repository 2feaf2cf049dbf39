#include "daemon/store/upload.h"

#include "core/base/parallel.h"

#include <stdlib.h>
#include <string.h>

/* Files that fit wait in the buffer as a batch, which several threads hash before any is written. So sending a scene
 * again is quick, and does not touch the disk. */
enum {
    BUFFER_BYTES = 4 << 20,
    BATCH_FILES = 512,
    BYTES_PER_THREAD = 512 << 10,
};

struct upload {
    file_store *store;
    upload_limits limits;
    arena names;
    sent_file *sent; /* The files that have ended. */
    size_t count, capacity;
    size_t stored; /* The rest of them are the batch. */
    uint64_t total_bytes;

    const char *name; /* Of the file that is arriving, or NULL. */
    uint8_t *buffer;  /* The batch, and then the file that is arriving. */
    size_t buffered, batch_bytes;
    byte_span batch[BATCH_FILES];
    file_draft draft; /* Open once the file has outgrown the buffer. */
    struct sha256_ctx draft_hash;
};

upload *upload_new(file_store *store, upload_limits limits, kiln_error *error) {
    upload *files = calloc(1, sizeof *files);
    uint8_t *buffer = malloc(BUFFER_BYTES);
    if (!files || !buffer) {
        free(files);
        free(buffer);
        error_no_memory(error);
        return NULL;
    }
    files->store = store;
    files->limits = limits;
    files->buffer = buffer;
    files->draft.fd = -1;
    return files;
}

static bool has_room(const upload *files, uint64_t bytes, kiln_error *error) {
    return bytes == 0 || files->limits.has_room(files->limits.context, bytes, error);
}

static bool spill(upload *files, kiln_error *error) {
    if (!has_room(files, files->buffered, error)) {
        return false;
    }
    if (files->draft.fd < 0) {
        sha256_init(&files->draft_hash);
        if (!files_draft(files->store, &files->draft, error)) {
            return false;
        }
    }
    size_t size = files->buffered;
    files->buffered = 0;
    sha256_update(&files->draft_hash, size, files->buffer);
    return file_draft_write(&files->draft, files->buffer, size, error);
}

static void hash_one(void *context, size_t index) {
    upload *files = context;
    files->sent[files->stored + index].sha256 = digest_of(files->batch[index]);
}

static bool store_batch(upload *files, kiln_error *error) {
    size_t count = files->count - files->stored;
    if (!has_room(files, files->batch_bytes, error)) {
        return false;
    }
    parallel_for(count, 1 + files->batch_bytes / BYTES_PER_THREAD, hash_one, files);
    for (size_t i = 0; i < count; i++) {
        if (!files_put(files->store, files->batch[i], &files->sent[files->stored].sha256, error)) {
            return false;
        }
        files->stored++;
    }
    files->buffered -= files->batch_bytes;
    memmove(files->buffer, files->buffer + files->batch_bytes, files->buffered);
    files->batch_bytes = 0;
    return true;
}

static bool make_room(upload *files, kiln_error *error) {
    return files->count > files->stored ? store_batch(files, error) : spill(files, error);
}

static bool add_to_batch(upload *files, kiln_error *error) {
    size_t index = files->count - files->stored - 1;
    files->batch[index] = (byte_span){files->buffer + files->batch_bytes, files->buffered - files->batch_bytes};
    files->batch_bytes = files->buffered;
    return index + 1 < BATCH_FILES || store_batch(files, error);
}

/* A draft is open only while the batch is empty. */
static bool store_draft(upload *files, kiln_error *error) {
    if (!spill(files, error)) {
        return false;
    }
    digest *name = &files->sent[files->stored].sha256;
    *name = digest_finish(&files->draft_hash);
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
           (list_file(files, error) && (files->draft.fd < 0 ? add_to_batch(files, error) : store_draft(files, error)));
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
    if (!upload_begin_file(files, name, error) || !store_batch(files, error) || !list_file(files, error)) {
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
        if (files->buffered == BUFFER_BYTES && !make_room(files, error)) {
            return false;
        }
        size_t room = BUFFER_BYTES - files->buffered;
        size_t piece = size - done < room ? size - done : room;
        memcpy(files->buffer + files->buffered, (const uint8_t *)data + done, piece);
        files->buffered += piece;
        done += piece;
    }
    return true;
}

bool upload_finish(upload *files, const sent_file **sent, size_t *count, kiln_error *error) {
    if (files && !(end_file(files, error) && store_batch(files, error))) {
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
    for (size_t i = 0; i < files->stored; i++) {
        files_release(files->store, &files->sent[i].sha256);
    }
    file_draft_discard(&files->draft);
    arena_free(&files->names);
    free(files->sent);
    free(files->buffer);
    free(files);
}
