#include "daemon/children/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The daemon's environment with `variable` set. The caller frees the array alone. */
static const char **environment_with(const char *variable) {
    size_t count = 0;
    while (environ[count]) {
        count++;
    }
    const char **result = calloc(count + 2, sizeof *result);
    if (!result) {
        return NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!variable || strncmp(environ[i], variable, strcspn(variable, "=") + 1) != 0) {
            result[kept++] = environ[i];
        }
    }
    result[kept] = variable;
    return result;
}

/* Returns an errno value. The child has its own process group, so that Ctrl-C reaches only the daemon. */
static int spawn(pid_t *pid, int socket, const char *const *arguments, const char **environment) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int failure = ENOMEM;
    if (environment && posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO) == 0) {
        /* This path stays the running build even after an upgrade has replaced the file. */
        failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *const *)arguments,
                              (char *const *)environment);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool child_start(child *process, const char *const *arguments, const char *variable, kiln_error *error) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        return error_from_errno(error, "cannot start a process");
    }
    const char **environment = environment_with(variable);
    pid_t pid = 0;
    int failure = spawn(&pid, sockets[1], arguments, environment);
    free(environment);
    close(sockets[1]);
    if (failure) {
        close(sockets[0]);
        errno = failure;
        return error_from_errno(error, "cannot start a process");
    }
    *process = (child){.pid = pid, .fd = sockets[0], .connected = true};
    return true;
}

void child_send(child *process, const message *order) {
    child_send_bytes(process, order, sizeof *order);
}

void child_send_bytes(child *process, const void *data, size_t size) {
    if (!process->connected) {
        return;
    }
    ssize_t sent = send(process->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent != (ssize_t)size) {
        /* It stays connected until its last reports have been read. */
        kill(process->pid, SIGKILL);
    }
}

bool child_receive(child *process, message *out) {
    while (process->connected && process->received < sizeof *out) {
        ssize_t size = recv(process->fd, (char *)&process->incoming + process->received,
                            sizeof *out - process->received, MSG_DONTWAIT);
        if (size > 0) {
            process->received += (size_t)size;
        } else if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
            return false;
        } else {
            child_kill(process);
        }
    }
    if (process->connected && !report_is_sound(&process->incoming)) {
        child_kill(process);
    }
    if (!process->connected) {
        return false;
    }
    *out = process->incoming;
    process->received = 0;
    return true;
}

int milliseconds_until(usec deadline) {
    usec left = deadline - clock_steady();
    if (left <= 0) {
        return 0;
    }
    return left / USEC_PER_MS >= INT_MAX ? -1 : (int)(left / USEC_PER_MS) + 1;
}

bool child_wait(const child *process, usec deadline) {
    struct pollfd entry = {.fd = process->fd, .events = POLLIN};
    return process->connected && clock_steady() < deadline &&
           TEMP_FAILURE_RETRY(poll(&entry, 1, milliseconds_until(deadline))) > 0;
}

bool child_read(child *process, void *out, size_t size, usec deadline) {
    size_t done = 0;
    while (done < size && child_wait(process, deadline)) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(process->fd, (char *)out + done, size - done, 0));
        if (got > 0) {
            done += (size_t)got;
        } else {
            child_kill(process);
        }
    }
    return done == size;
}

void child_kill(child *process) {
    if (process->connected) {
        kill(process->pid, SIGKILL);
        process->connected = false;
    }
}

static bool reap(child *process, int options, int *signal_number, kiln_error *ending) {
    int status = 0;
    if (!process->pid || process->connected || TEMP_FAILURE_RETRY(waitpid(process->pid, &status, options)) == 0) {
        return false;
    }
    if (signal_number) {
        *signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
    if (WIFSIGNALED(status)) {
        error_set(ending, ERROR_SYSTEM, "it was ended by signal %d (%s)", WTERMSIG(status),
                  strsignal(WTERMSIG(status)));
    } else {
        error_set(ending, ERROR_SYSTEM, "it exited with status %d", WEXITSTATUS(status));
    }
    close(process->fd);
    *process = (child){.has_failed = status != 0};
    return true;
}

bool child_reap(child *process, int *signal_number, kiln_error *ending) {
    return reap(process, WNOHANG, signal_number, ending);
}

void child_dismiss(const child *process) {
    if (process->connected) {
        shutdown(process->fd, SHUT_WR);
    }
}

int child_finish(child *process, usec deadline) {
    child_dismiss(process);
    message ignored;
    while (child_wait(process, deadline)) {
        (void)child_receive(process, &ignored);
    }
    child_kill(process);
    kiln_error ending;
    int signal_number = 0;
    (void)reap(process, 0, &signal_number, &ending);
    return signal_number;
}
