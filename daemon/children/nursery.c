/* The nursery sends each converter's pid with the daemon's end of its socket, and forks another for each byte that it
 * reads. */
#include "daemon/children/nursery.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RESTART_INTERVAL (10 * USEC_PER_SECOND)

enum {
    WAITING_CONVERTERS = 2
};

typedef struct {
    pid_t pid;
    struct iovec data;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} parcel;

static struct msghdr *wrap(parcel *self) {
    self->data = (struct iovec){&self->pid, sizeof self->pid};
    self->header = (struct msghdr){
        .msg_iov = &self->data, .msg_iovlen = 1, .msg_control = self->control, .msg_controllen = sizeof self->control};
    return &self->header;
}

/* ---- In the nursery ---- */

static bool send_converter(pid_t pid, int socket) {
    parcel sent = {.pid = pid};
    struct cmsghdr *rights = CMSG_FIRSTHDR(wrap(&sent));
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &socket, sizeof socket);
    return sendmsg(STDOUT_FILENO, &sent.header, MSG_NOSIGNAL) == sizeof pid;
}

bool nursery_run(void) {
    prctl(PR_SET_NAME, "kilnd");
    for (size_t made = 0; made < WAITING_CONVERTERS || read(STDIN_FILENO, &(char){0}, 1) == 1; made++) {
        int sockets[2];
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) {
            return false;
        }
        /* fork() cannot make a sibling. This process has one thread, so no lock can be held. */
        pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
        bool ok = pid ? pid > 0 && send_converter(pid, sockets[0])
                      : dup2(sockets[1], STDIN_FILENO) >= 0 && dup2(sockets[1], STDOUT_FILENO) >= 0;
        close(sockets[0]);
        close(sockets[1]);
        if (!ok || pid == 0) {
            return ok;
        }
    }
    return false;
}

/* ---- In the daemon ---- */

static bool has_hung_up(const child *process) {
    return poll(&(struct pollfd){.fd = process->fd}, 1, 0) != 0;
}

/* The socket is lost if the daemon has too many files open. */
static bool receive_converter(const nursery *self, child *out) {
    parcel got = {0};
    if (!self->process.pid ||
        recvmsg(self->process.fd, wrap(&got), MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != sizeof got.pid) {
        return false;
    }
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&got.header);
    *out = (child){.pid = got.pid, .fd = -1, .connected = true};
    if (rights) {
        memcpy(&out->fd, CMSG_DATA(rights), sizeof out->fd);
    }
    return true;
}

static void end_all(nursery *self) {
    child_kill(&self->process);
    for (child waiting; receive_converter(self, &waiting);) {
        child_finish(&waiting, 0);
    }
    child_finish(&self->process, 0);
}

void nursery_tend(nursery *self, const char *root) {
    if (self->tended && clock_steady() < self->tended + RESTART_INTERVAL) {
        return;
    }
    pthread_mutex_lock(&self->lock);
    if (!self->process.pid || has_hung_up(&self->process)) {
        kiln_error ignored;
        end_all(self);
        (void)child_start(&self->process, (const char *[]){"kilnd", "converters", root, NULL}, NULL, &ignored);
    }
    self->tended = clock_steady();
    pthread_mutex_unlock(&self->lock);
}

bool nursery_take(nursery *self, const char *root, child *converter, kiln_error *error) {
    pthread_mutex_lock(&self->lock);
    bool was_waiting = receive_converter(self, converter);
    if (was_waiting) {
        (void)send(self->process.fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    pthread_mutex_unlock(&self->lock);
    if (was_waiting && (converter->fd < 0 || has_hung_up(converter))) {
        child_finish(converter, 0);
        was_waiting = false;
    }
    return was_waiting || child_start(converter, (const char *[]){"kilnd", "converter", root, NULL}, NULL, error);
}

void nursery_close(nursery *self) {
    pthread_mutex_lock(&self->lock);
    end_all(self);
    pthread_mutex_unlock(&self->lock);
}
