#include "daemon/slurm/spool.h"

#include "daemon/slurm/srun.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEAL "ready"
#define LONGEST_PAUSE (250 * USEC_PER_MS)

/* A file of the ledger. It is synced before the entry exists, so that no crash leaves an entry without one. */
typedef struct {
    bool is_worker, is_complete;
    digest name;
    file_path spool;
} ledger_record;

static file_path path_in_ledger(const char *root, const char *key) {
    return path_join(path_join(root, SPOOL_LEDGER).text, key);
}

bool spool_check(const char *spool, kiln_error *error) {
    struct stat status;
    if (!folder_make(spool, error) || (stat(spool, &status) != 0 && !error_from_errno(error, "cannot find it"))) {
        return false;
    }
    if (status.st_uid != geteuid() && status.st_uid != 0) {
        return error_set(error, ERROR_SYSTEM, "it belongs to another user; give it to the daemon's");
    }
    return !(status.st_mode & (S_IWGRP | S_IWOTH)) || status.st_mode & S_ISVTX ||
           error_set(error, ERROR_SYSTEM, "other users can write to it; run chmod 700 on it");
}

job_name spool_job_name(const digest *entry_name) {
    job_name name;
    (void)snprintf(name.text, sizeof name.text, "raykiln-%.16s", entry_name->hex);
    return name;
}

digest spool_random_key(void) {
    job_id secret = job_id_generate();
    return digest_of((byte_span){(const uint8_t *)secret.text, sizeof secret.text});
}

/* ---- Entries ---- */

static bool read_record(int fd, ledger_record *out) {
    digest name;
    return pread(fd, out, sizeof *out, 0) == sizeof *out && digest_parse(out->name.hex, &name);
}

static bool write_record(int fd, const ledger_record *record, kiln_error *error) {
    return (pwrite(fd, record, sizeof *record, 0) == sizeof *record && fsync(fd) == 0) ||
           error_from_errno(error, "cannot write to the data folder");
}

static bool is_linked(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_nlink > 0;
}

/* False if it must be tried again, as when Slurm does not answer or the spool is not mounted. */
static bool remove_entry(const ledger_record *record) {
    file_path folder = path_join(record->spool.text, record->name.hex);
    bool is_cancelled = !record->is_worker || srun_cancel(spool_job_name(&record->name).text);
    folder_remove(folder.text);
    return is_cancelled && access(record->spool.text, F_OK) == 0 && access(folder.text, F_OK) != 0 && errno == ENOENT;
}

static bool make_private_folder(const char *folder, kiln_error *error) {
    struct stat status;
    if (mkdir(folder, 0700) != 0 || stat(folder, &status) != 0) {
        return error_from_errno(error, "cannot create a folder");
    }
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) ||
           error_set(error, ERROR_SYSTEM, "its file system lets other users into a folder of mode 700");
}

static bool make_entry(int fd, const char *root, const char *spool, const spool_order *order, ledger_record *record,
                       kiln_error *error) {
    *record = (ledger_record){.is_worker = order->is_worker, .name = spool_random_key(), .spool = path_join(spool, "")};
    file_path folder = path_join(spool, record->name.hex);
    bool ok = write_record(fd, record, error) && file_sync(path_in_ledger(root, "").text, error) &&
              make_private_folder(folder.text, error) &&
              (!order->fill || order->fill(order->context, folder.text, error)) && spool_seal(folder.text, error);
    record->is_complete = true;
    return ok && write_record(fd, record, error);
}

/* Its users share an flock. A record lock, which Linux keeps apart from that, chooses who makes it. */
bool spool_hold(const char *root, const char *spool, const spool_order *order, spool_entry *out, kiln_error *error) {
    if (!folder_make(path_in_ledger(root, "").text, error)) {
        return false;
    }
    int fd = -1;
    while (fd < 0) {
        fd = open(path_in_ledger(root, order->key.hex).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0) {
            return error_from_errno(error, "cannot write to the data folder");
        }
        if (flock(fd, LOCK_SH) == 0 && !is_linked(fd)) {
            close(fd);
            fd = -1;
        }
    }
    ledger_record record;
    bool ok = fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0 ||
              error_from_errno(error, "cannot lock a file in the data folder");
    bool exists = ok && read_record(fd, &record);
    if (exists && !(record.is_complete && strcmp(record.spool.text, path_join(spool, "").text) == 0 &&
                    access(path_join(path_join(spool, record.name.hex).text, SEAL).text, F_OK) == 0)) {
        (void)remove_entry(&record);
        exists = false;
    }
    if (!ok || !(exists || make_entry(fd, root, spool, order, &record, error))) {
        close(fd);
        return false;
    }
    (void)fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    *out = (spool_entry){order->key, record.name, fd};
    return true;
}

typedef struct {
    const char *root;
    bool has_failed;
} ledger_sweep;

static bool remove_if_unused(void *context, const char *key) {
    ledger_sweep *sweep = context;
    file_path path = path_in_ledger(sweep->root, key);
    int fd = open(path.text, O_RDWR | O_CLOEXEC);
    ledger_record record;
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && is_linked(fd)) {
        bool is_gone = (!read_record(fd, &record) || remove_entry(&record)) && unlink(path.text) == 0;
        sweep->has_failed |= !is_gone;
    }
    if (fd >= 0) {
        close(fd);
    }
    return true;
}

void spool_release(const char *root, spool_entry *entry) {
    if (*entry->name.hex) {
        close(entry->ledger_fd);
        (void)remove_if_unused(&(ledger_sweep){.root = root}, entry->key.hex);
    }
    *entry = (spool_entry){0};
}

bool spool_sweep(const char *root) {
    ledger_sweep sweep = {.root = root};
    folder_sweep(path_in_ledger(root, "").text, remove_if_unused, &sweep);
    return !sweep.has_failed;
}

/* ---- Files ---- */

static bool cannot_copy(kiln_error *error) {
    bool is_missing = errno == ENOENT;
    error_from_errno(error, "cannot copy a file");
    error->code = is_missing ? ERROR_NOT_FOUND : error->code;
    return false;
}

/* NFS tells of a failed write only when the file is synced. */
static bool copy_contents(int from, int to, kiln_error *error) {
    ssize_t size = 0;
    while ((size = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, INT_MAX))) > 0) {
    }
    return (size == 0 && fdatasync(to) == 0) || cannot_copy(error);
}

bool spool_copy(const char *from, const char *to, bool durable, kiln_error *error) {
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0) {
        return cannot_copy(error);
    }
    file_draft draft;
    bool ok = (file_draft_open(&draft, to, error) || cannot_copy(error)) && copy_contents(source, draft.fd, error) &&
              (file_draft_commit(&draft, to, durable, error) || cannot_copy(error));
    file_draft_discard(&draft);
    close(source);
    return ok;
}

bool spool_seal(const char *folder, kiln_error *error) {
    return file_write(path_join(folder, SEAL).text, NULL, 0, false, error);
}

bool spool_await_file(const char *folder, const char *name, usec patience, kiln_error *error) {
    usec deadline = clock_steady() + patience;
    for (usec pause = USEC_PER_MS; access(path_join(folder, name).text, F_OK) != 0;) {
        if (errno != ENOENT && errno != ESTALE) {
            return error_from_errno(error, "cannot look into it");
        }
        if (clock_steady() >= deadline) {
            return error_set(error, ERROR_SYSTEM, "a file did not appear within %g s", usec_to_seconds(patience));
        }
        /* NFS remembers that a name is missing until it sees the folder change, and looks when the folder is opened. */
        int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0) {
            close(fd);
        }
        usleep((useconds_t)pause);
        pause = usec_min(2 * pause, LONGEST_PAUSE);
    }
    return true;
}

bool spool_await_folder(const char *parent, const char *name, usec patience, kiln_error *error) {
    return spool_await_file(parent, name, patience, error) &&
           spool_await_file(path_join(parent, name).text, SEAL, patience, error);
}
