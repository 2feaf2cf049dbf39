#include "daemon/children/parent.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static int report_fd = -1;
static pthread_mutex_t report_lock = PTHREAD_MUTEX_INITIALIZER;
static bool outlives;
static const parent_link *other_link;

bool parent_connect(void) {
    prctl(PR_SET_NAME, "kilnd");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* The daemon may have died before that call. */
    struct pollfd orders = {.fd = STDIN_FILENO};
    if (poll(&orders, 1, 0) != 0) {
        return false;
    }
    report_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return report_fd >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
}

void parent_outlive(void) {
    outlives = true;
    prctl(PR_SET_PDEATHSIG, 0);
}

void parent_use_link(const parent_link *link) {
    other_link = link;
}

bool parent_receive_bytes(void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, (char *)out + done, size - done));
        if (got <= 0) {
            return false;
        }
        done += (size_t)got;
    }
    return true;
}

bool parent_receive(message *out) {
    return other_link ? other_link->receive(out) : parent_receive_bytes(out, sizeof *out);
}

void parent_send_bytes(const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(report_fd, (const char *)data + done, size - done));
        if (written < 0 && outlives) {
            return;
        }
        if (written < 0) {
            _exit(1);
        }
        done += (size_t)written;
    }
}

static void send_with(const message *report, const void *data, size_t size) {
    pthread_mutex_lock(&report_lock);
    if (other_link) {
        other_link->send(report);
    } else {
        parent_send_bytes(report, sizeof *report);
    }
    parent_send_bytes(data, size);
    pthread_mutex_unlock(&report_lock);
}

void parent_send(const message *report) {
    send_with(report, NULL, 0);
}

void parent_send_piece(bool is_name, const void *data, size_t size) {
    send_with(&(message){.kind = REPORT_PIECE, .piece = {is_name, size}}, data, size);
}
