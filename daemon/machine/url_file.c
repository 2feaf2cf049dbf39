#include "daemon/machine/url_file.h"

#include "daemon/log.h"
#include "daemon/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

int url_file_publish(const char *data_folder, const char *url) {
    /* A new file, so that nobody reads the last daemon's address under this one's lock. */
    unlink(path_join(data_folder, "url").text);
    int fd = open(path_join(data_folder, "url").text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || dprintf(fd, "%s\n", url) < 0 || flock(fd, LOCK_EX) != 0) {
        log_line(LEVEL_WARNING, "cannot write %s/url, so clients will need RAYKILN_TOKEN: %s", data_folder,
                 strerror(errno));
    }
    return fd;
}

void url_file_withdraw(int lock) {
    if (lock >= 0) {
        close(lock);
    }
}
