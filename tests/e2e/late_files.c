/* Preloaded, it hides each file below $LATE_FOLDER for a while after its last change, unless this process made it. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LATE_SECONDS 0.3

/* A worker writes to jobs/ and out-N, and a relay to the rest. */
static bool is_hidden(const char *path) {
    const char *folder = getenv("LATE_FOLDER");
    bool is_workers = strstr(path, "/jobs/") || strstr(path, "/out-");
    struct stat status;
    struct timespec now;
    if (strncmp(path, folder, strlen(folder)) != 0 || is_workers == (getenv("SLURM_JOB_ID") != NULL) ||
        stat(path, &status) != 0 || S_ISDIR(status.st_mode) || clock_gettime(CLOCK_REALTIME, &now) != 0) {
        return false;
    }
    errno = ENOENT;
    return (double)(now.tv_sec - status.st_ctim.tv_sec) + (double)(now.tv_nsec - status.st_ctim.tv_nsec) / 1e9 <
           LATE_SECONDS;
}

int access(const char *path, int mode) {
    return is_hidden(path) ? -1 : faccessat(AT_FDCWD, path, mode, 0);
}

int open(const char *path, int flags, ...) {
    return is_hidden(path) ? -1 : openat(AT_FDCWD, path, flags, 0600);
}
