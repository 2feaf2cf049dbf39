#include "daemon/store/folder.h"

#include "core/base/integers.h"
#include "daemon/store/migrations.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LONGEST_INNER_PATH = 256
};

static const char *const inner_folders[] = {"files", "cache", "jobs", "drafts"};
#define INNER_FOLDER_COUNT (sizeof inner_folders / sizeof *inner_folders)

file_path path_join(const char *folder, const char *name) {
    file_path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= (int)sizeof path.text) {
        path.text[0] = '\0'; /* Names nothing, where a shortened path might name something else. */
    }
    return path;
}

file_path path_of_file(const char *root, const digest *name) {
    return path_join(path_join(root, "files").text, name->hex);
}

file_path path_in_scene(const char *root, const digest *key, const char *name) {
    return path_join(path_join(path_join(root, "cache").text, key->hex).text, name);
}

file_path path_in_job(const char *root, const job_id *id, const char *name) {
    return path_join(path_join(path_join(root, "jobs").text, id->text).text, name);
}

file_path path_of_result(const char *root, const job_id *id, result_key key) {
    return path_in_job(root, id, result_name_of(key).text);
}

file_path path_of_head(const char *root, const job_id *id) {
    return path_in_job(root, id, "head.tmp");
}

file_path path_of_preview(const char *root, const job_id *id) {
    return path_in_job(root, id, "preview.png");
}

file_path path_of_numbered(const char *root, const job_id *id, uint64_t number, const char *ending) {
    char name[32];
    (void)snprintf(name, sizeof name, "%" PRIu64 "%s", number, ending);
    return path_in_job(root, id, name);
}

bool name_is_numbered(const char *name, const char *ending, uint64_t *number) {
    char *end = NULL;
    *number = strtoull(name, &end, 10);
    return end != name && strcmp(end, ending) == 0;
}

file_path path_of_film(const char *root, const job_id *id, unsigned index) {
    return path_of_numbered(root, id, index, ".film");
}

uint64_t path_bytes(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool folder_make(const char *path, kiln_error *error) {
    return mkdir(path, 0700) == 0 || errno == EEXIST || error_from_errno(error, "cannot create a folder");
}

/* Syncs the parent of each folder that it creates. */
static bool make_with_parents(const char *folder, kiln_error *error) {
    file_path path = path_join(folder, "");
    for (char *slash = path.text; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path.text, F_OK) != 0 &&
            !(folder_make(path.text, error) && file_sync(path_join(path.text, "..").text, error))) {
            return false;
        }
        *slash = '/';
    }
    return true;
}

/* The daemon removes whatever its database does not know from the inner folders, so they must be its own. */
static bool check_not_foreign(const char *root, kiln_error *error) {
    if (access(path_join(root, "jobs.db").text, F_OK) == 0) {
        return true;
    }
    for (size_t i = 0; i < INNER_FOLDER_COUNT; i++) {
        if (access(path_join(root, inner_folders[i]).text, F_OK) == 0) {
            return error_set(error, ERROR_CONFLICT, "it holds \"%s\" but no jobs.db; choose an empty folder",
                             inner_folders[i]);
        }
    }
    return true;
}

/* Gives 0 for a new folder. Even to read jobs.db would change the files beside it, so the number has a file of its own.
 */
static bool read_format(const char *root, unsigned long *format, kiln_error *error) {
    byte_span file = {0};
    *format = 0;
    if (!file_map(path_join(root, "format").text, &file, error)) {
        return error->code == ERROR_NOT_FOUND;
    }
    char text[16] = {0};
    memcpy(text, file.data, lesser(file.size, sizeof text - 1));
    file_unmap(&file);
    *format = strtoul(text, NULL, 10);
    if (!*format) {
        return error_set(error, ERROR_CONFLICT, "its file \"format\" is not kilnd's; choose an empty folder");
    }
    return *format <= migrations_count() ||
           error_set(error, ERROR_CONFLICT,
                     "it was written by a later kilnd, in format %lu, and this one reads up to format %u; upgrade, or "
                     "use another folder",
                     *format, migrations_count());
}

/* With the lock, and before anything is converted. */
static bool raise_format(const char *root, kiln_error *error) {
    unsigned long format = 0;
    char text[16];
    byte_span line = {(const uint8_t *)text, (size_t)snprintf(text, sizeof text, "%u\n", migrations_count())};
    return read_format(root, &format, error) &&
           (format == migrations_count() || file_write(path_join(root, "format").text, &line, 1, true, error));
}

static bool lock(int fd, kiln_error *error) {
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
        return true;
    }
    return errno == EWOULDBLOCK ? error_set(error, ERROR_CONFLICT,
                                            "it is in use by another kilnd; stop that one, or choose another folder")
                                : error_from_errno(error, "cannot lock it");
}

static bool resolve(const char *folder, file_path *root, kiln_error *error) {
    if (!realpath(folder, root->text)) {
        return error_from_errno(error, "cannot find it");
    }
    return strlen(root->text) < PATH_MAX - LONGEST_INNER_PATH ||
           error_set(error, ERROR_INVALID, "its path is too long");
}

int folder_claim(const char *folder, file_path *root, kiln_error *error) {
    if (!*folder) {
        error_set(error, ERROR_INVALID, "its name is empty");
        return -1;
    }
    if (!make_with_parents(folder, error) || !resolve(folder, root, error) ||
        !read_format(root->text, &(unsigned long){0}, error) || !check_not_foreign(root->text, error)) {
        return -1;
    }
    int fd = open(path_join(root->text, "lock").text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock(fd, error) && raise_format(root->text, error)) {
        return fd;
    }
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

bool folder_furnish(const char *root, kiln_error *error) {
    for (size_t i = 0; i < INNER_FOLDER_COUNT; i++) {
        if (!folder_make(path_join(root, inner_folders[i]).text, error)) {
            return false;
        }
    }
    folder_sweep(path_join(root, "drafts").text, NULL, NULL);
    return file_sync(root, error);
}

void folder_sweep(const char *path, bool (*keep)(void *context, const char *name), void *context) {
    DIR *folder = opendir(path);
    if (!folder) {
        return;
    }
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !(keep && keep(context, name))) {
            folder_remove(path_join(path, name).text);
        }
    }
    closedir(folder);
}

typedef struct {
    const char *path;
    uint64_t bytes;
} folder_total;

static bool add_entry(void *context, const char *name) {
    folder_total *total = context;
    total->bytes += path_bytes(path_join(total->path, name).text);
    return true;
}

uint64_t folder_bytes(const char *path) {
    folder_total total = {.path = path};
    folder_sweep(path, add_entry, &total);
    return total.bytes;
}

uint64_t folder_free_bytes(const char *path) {
    struct statvfs disk;
    return statvfs(path, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}
