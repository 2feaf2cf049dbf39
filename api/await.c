#include "api/await.h"

#include "api/reply.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static bool refuse_for_errno(exchange *call) {
    kiln_error error;
    error_from_errno(&error, "cannot wait for the job");
    return reply_error(call, &error);
}

bool wake_signal_open(wake_signal *signal, exchange *call) {
    signal->fd = eventfd(0, EFD_CLOEXEC);
    return signal->fd >= 0 || refuse_for_errno(call);
}

void wake_signal_raise(void *signal) {
    eventfd_write(((wake_signal *)signal)->fd, 1);
}

wake_reason wake_signal_wait(wake_signal *signal, const exchange *call, usec longest) {
    struct pollfd sources[] = {
        {.fd = signal->fd, .events = POLLIN},
        {.fd = call->stop_fd, .events = POLLIN},
        {.fd = exchange_socket(call), .events = POLLRDHUP},
    };
    int timeout_ms = longest == USEC_NEVER ? -1 : (int)((longest < 0 ? 0 : longest) / USEC_PER_MS);
    int ready = (int)TEMP_FAILURE_RETRY(poll(sources, sizeof sources / sizeof *sources, timeout_ms));
    if (ready <= 0) {
        return ready == 0 ? WAKE_TIMED_OUT : WAKE_FAILED;
    }
    if (sources[0].revents) {
        eventfd_read(signal->fd, &(eventfd_t){0});
        return WAKE_SIGNALLED;
    }
    return sources[1].revents ? WAKE_STOPPING : WAKE_HUNG_UP;
}

void wake_signal_close(wake_signal *signal) {
    close(signal->fd);
}

bool await_is_stopping(const exchange *call) {
    return poll(&(struct pollfd){.fd = call->stop_fd, .events = POLLIN}, 1, 0) > 0;
}

typedef struct {
    job_watch watch;
    wake_signal signal;
} waiter;

static bool waiter_open(waiter *self, exchange *call) {
    self->watch = (job_watch){.notify = wake_signal_raise, .context = &self->signal, .file.fd = -1};
    return wake_signal_open(&self->signal, call);
}

static bool sleep_until_woken(waiter *self, exchange *call, usec longest) {
    switch (wake_signal_wait(&self->signal, call, longest)) {
    case WAKE_STOPPING:
        return reply_problem(call, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is stopping");
    case WAKE_HUNG_UP:
        return reply_problem(call, HTTP_CLIENT_CLOSED_REQUEST, "the client closed the connection");
    case WAKE_FAILED:
        return refuse_for_errno(call);
    default:
        return true;
    }
}

static bool waiter_finish(waiter *self, exchange *call, usec longest) {
    bool ok = sleep_until_woken(self, call, longest);
    exchange_restart_timeout(call);
    service_unwatch(call->jobs, &self->watch);
    wake_signal_close(&self->signal);
    return ok;
}

static bool waiter_finish_picture(waiter *self, exchange *call, result_file *out) {
    bool ok = waiter_finish(self, call, USEC_NEVER);
    bool made = self->watch.error.code == ERROR_NONE && self->watch.file.fd >= 0;
    if (made && !ok) { /* It came as the caller left. */
        close(self->watch.file.fd);
    }
    *out = self->watch.file;
    return ok && (made || reply_error(call, &self->watch.error));
}

bool await_end(exchange *call, const char *id, usec longest) {
    return await_frame(call, id, UINT32_MAX, longest);
}

static bool await_either(exchange *call, const char *id, uint32_t frame, uint64_t head_bytes, usec longest) {
    waiter self;
    if (!waiter_open(&self, call)) {
        return false;
    }
    self.watch.head_bytes = head_bytes;
    service_watch_frame(call->jobs, &call->who, id, frame, &self.watch);
    return waiter_finish(&self, call, longest);
}

bool await_frame(exchange *call, const char *id, uint32_t frame, usec longest) {
    return await_either(call, id, frame, 0, longest);
}

bool await_head(exchange *call, const char *id, uint64_t bytes) {
    return await_either(call, id, UINT32_MAX, bytes, USEC_NEVER);
}

result_status await_result(exchange *call, const char *id, result_key key, result_file *out, kiln_error *error) {
    result_status status = service_open_result(call->jobs, &call->who, id, key, out, error);
    if (status == RESULT_REFUSED) {
        reply_error(call, error);
    }
    if (status != RESULT_NOT_MADE) {
        return status;
    }
    waiter self;
    if (!waiter_open(&self, call)) {
        return RESULT_REFUSED;
    }
    service_make_result(call->jobs, &call->who, id, key, &self.watch);
    return waiter_finish_picture(&self, call, out) ? RESULT_OPENED : RESULT_REFUSED;
}

bool await_preview(exchange *call, result_file *out) {
    waiter self;
    if (!waiter_open(&self, call)) {
        return false;
    }
    self.watch.width = call->query.width;
    service_preview(call->jobs, &call->who, call->id, &self.watch);
    return waiter_finish_picture(&self, call, out);
}
