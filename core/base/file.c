#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_map(const char *path, byte_span *out, kiln_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT ? error_set(error, ERROR_NOT_FOUND, "a stored file is missing")
                               : error_from_errno(error, "cannot open a stored file");
    }
    struct stat status;
    const void *data = MAP_FAILED;
    if (fstat(fd, &status) == 0) {
        data = status.st_size ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    }
    if (data == MAP_FAILED) {
        error_from_errno(error, "cannot read a stored file");
    } else {
        *out = (byte_span){data, (size_t)status.st_size};
    }
    close(fd);
    return data != MAP_FAILED;
}

void file_unmap(byte_span *mapped) {
    if (mapped->size) {
        munmap((void *)mapped->data, mapped->size);
    }
    *mapped = (byte_span){0};
}

bool file_draft_open(file_draft *draft, const char *near_path, kiln_error *error) {
    draft->fd = -1;
    if (snprintf(draft->path, sizeof draft->path, "%s.XXXXXX.tmp", near_path) >= (int)sizeof draft->path) {
        return error_set(error, ERROR_SYSTEM, "cannot create a file: its path is too long");
    }
    draft->fd = mkostemps(draft->path, sizeof ".tmp" - 1, O_CLOEXEC);
    return draft->fd >= 0 || error_from_errno(error, "cannot create a file");
}

bool file_draft_write(file_draft *draft, const void *data, size_t size, kiln_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(draft->fd, (const uint8_t *)data + done, size - done));
        if (written < 0) {
            return error_from_errno(error, "cannot write a file");
        }
        done += (size_t)written;
    }
    return true;
}

bool file_draft_commit(file_draft *draft, const char *path, bool durable, kiln_error *error) {
    if ((durable && fsync(draft->fd) != 0) || rename(draft->path, path) != 0) {
        error_from_errno(error, "cannot store a file");
        file_draft_discard(draft);
        return false;
    }
    close(draft->fd);
    draft->fd = -1;
    (void)snprintf(draft->path, sizeof draft->path, "%s", path);
    return !durable || file_sync(dirname(draft->path), error);
}

void file_draft_discard(file_draft *draft) {
    if (draft->fd >= 0) {
        close(draft->fd);
        unlink(draft->path);
        draft->fd = -1;
    }
}

bool file_write(const char *path, const byte_span *pieces, size_t piece_count, bool durable, kiln_error *error) {
    file_draft draft;
    bool ok = file_draft_open(&draft, path, error);
    for (size_t i = 0; ok && i < piece_count; i++) {
        ok = file_draft_write(&draft, pieces[i].data, pieces[i].size, error);
    }
    ok = ok && file_draft_commit(&draft, path, durable, error);
    file_draft_discard(&draft);
    return ok;
}

bool file_sync(const char *path, kiln_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || error_from_errno(error, "cannot sync to disk");
    if (fd >= 0) {
        close(fd);
    }
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status;
    (void)kind;
    (void)position;
    (void)remove(path);
    return 0;
}

void folder_remove(const char *path) {
    /* A process that has not yet heard of the removal can add a file behind the walk. */
    for (int attempt = 0; attempt < 3 && remove(path) != 0 && errno != ENOENT; attempt++) {
        (void)nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
}
