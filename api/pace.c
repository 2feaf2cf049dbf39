#include "api/pace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

enum {
    LOOKS_PER_LIMIT = 4
};

typedef struct runner {
    LIST_ENTRY(runner) in_watch;
    int fd;
    usec limit;
    _Atomic usec deadline;
    usec left;    /* While it is held. */
    size_t bytes; /* Since it last got the whole limit. */
} runner;

struct pace_watch {
    usec limit;
    pthread_t thread;
    pthread_mutex_t lock; /* Guards what follows. A socket stays open while it is listed. */
    pthread_cond_t stopped;
    bool is_stopped;
    LIST_HEAD(, runner) runners;
};

static void *keep_watch(void *context) {
    pace_watch *watch = context;
    pthread_mutex_lock(&watch->lock);
    while (!watch->is_stopped) {
        usec now = clock_steady();
        runner *each = NULL;
        LIST_FOREACH(each, &watch->runners, in_watch) {
            if (now > each->deadline) {
                shutdown(each->fd, SHUT_RDWR);
            }
        }
        struct timespec next = usec_to_timespec(now + watch->limit / LOOKS_PER_LIMIT);
        pthread_cond_clockwait(&watch->stopped, &watch->lock, CLOCK_MONOTONIC, &next);
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

pace_watch *pace_watch_start(usec limit, kiln_error *error) {
    pace_watch *watch = malloc(sizeof *watch);
    if (watch) {
        *watch = (pace_watch){.limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};
    }
    if (!watch || pthread_create(&watch->thread, NULL, keep_watch, watch) != 0) {
        free(watch);
        error_no_memory(error);
        return NULL;
    }
    return watch;
}

void pace_watch_stop(pace_watch *watch) {
    if (!watch) {
        return;
    }
    pthread_mutex_lock(&watch->lock);
    watch->is_stopped = true;
    pthread_cond_signal(&watch->stopped);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->thread, NULL);
    free(watch);
}

/* A connection that there is no memory to watch has only the library's timeout. */
void pace_on_connection(void *context, struct MHD_Connection *connection, void **own,
                        enum MHD_ConnectionNotificationCode event) {
    pace_watch *watch = context;
    runner *self = event == MHD_CONNECTION_NOTIFY_STARTED ? malloc(sizeof *self) : *own;
    if (!self) {
        return;
    }
    pthread_mutex_lock(&watch->lock);
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *self = (runner){.fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                         .limit = watch->limit,
                         .deadline = clock_steady() + watch->limit};
        LIST_INSERT_HEAD(&watch->runners, self, in_watch);
        *own = self;
    } else {
        LIST_REMOVE(self, in_watch);
        free(self);
        *own = NULL;
    }
    pthread_mutex_unlock(&watch->lock);
}

static runner *runner_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void pace_hold(struct MHD_Connection *connection) {
    runner *self = runner_of(connection);
    if (self) {
        self->left = usec_min(atomic_exchange(&self->deadline, USEC_NEVER) - clock_steady(), self->limit);
    }
}

void pace_resume(struct MHD_Connection *connection, size_t bytes) {
    runner *self = runner_of(connection);
    if (!self) {
        return;
    }
    self->bytes += bytes;
    if (self->bytes >= LIMIT_PACE_BYTES) {
        self->bytes = 0;
        self->left = self->limit;
    }
    self->deadline = clock_steady() + self->left;
}

void pace_restart(struct MHD_Connection *connection) {
    pace_resume(connection, LIMIT_PACE_BYTES);
}
