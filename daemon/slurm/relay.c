/* A relay stands between the daemon and one remote worker. To the daemon it is that worker: it takes the same orders,
 * and makes a report only once the files that it speaks of are in the data folder.
 *
 * So only relays touch the spool, and only on their seats' lanes. The main thread passes on whatever needs no file, and
 * watches the link and the daemon. At a failure it reports REPORT_BROKEN, and the daemon kills it and sweeps up. */
#include "daemon/children/child.h"
#include "daemon/children/parent.h"
#include "daemon/children/roles.h"
#include "daemon/log.h"
#include "daemon/slurm/ferry.h"
#include "daemon/slurm/lane.h"
#include "daemon/slurm/srun.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SRUN_EXIT_TIME_LIMIT (3 * USEC_PER_SECOND)

typedef struct relay relay;

typedef struct {
    relay *owner;
    passage trip;
    pthread_mutex_t handover; /* The outbound lane begins `trip`, and the inbound one carries it on and ends it. */
    message_lane outbound, inbound;
    atomic_bool drops_files; /* The job no longer wants them, or an earlier one did not arrive. */
} relay_seat;

struct relay {
    const char *name;
    engine_settings settings;
    ferry files;
    srun slurm;
    relay_seat seats[SEATS_PER_DEVICE];
    pthread_mutex_t sending;
    atomic_bool has_failed;
    _Atomic uint64_t messages, bytes; /* Both ways. */

    /* The main thread's. */
    bool is_greeted;
    usec heard_at, beat_at;
    char remarks[400]; /* The first of what Slurm has said since the worker was last well. */
};

static void fail(relay *self, const kiln_error *error) {
    if (!atomic_exchange(&self->has_failed, true)) {
        parent_send(&(message){.kind = REPORT_BROKEN, .error = *error});
    }
}

static void fail_for_spool(relay *self, kiln_error *error) {
    error->code = ERROR_SYSTEM;
    error_prefix(error, "the spool %s", self->files.spool);
    fail(self, error);
}

/* Orders are few, so srun lacks room for one only if the link has stalled. Its silence then tells. */
static void send_to_worker(relay *self, const message *order) {
    link_line line = link_encode(order);
    pthread_mutex_lock(&self->sending);
    ssize_t sent = send(self->slurm.output.fd, line.text, line.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent != (ssize_t)line.length) {
        shutdown(self->slurm.output.fd, SHUT_WR);
    }
    pthread_mutex_unlock(&self->sending);
    self->messages++;
    self->bytes += line.length;
}

/* ---- On a seat's lanes ---- */

static bool begin_trip(relay_seat *seat, begin_order *order, kiln_error *error) {
    pthread_mutex_lock(&seat->handover);
    bool ok = staging_begin(&seat->trip, order, error);
    pthread_mutex_unlock(&seat->handover);
    return ok;
}

static void carry_order(void *context, message *order) {
    relay_seat *seat = context;
    kiln_error error;
    if ((order->kind == ORDER_BEGIN && !begin_trip(seat, &order->begin, &error)) ||
        (order->kind == ORDER_LEASE && !staging_lease(&seat->trip, order->lease.steps, &error))) {
        fail_for_spool(seat->owner, &error);
    } else if (!seat->owner->has_failed) {
        send_to_worker(seat->owner, order);
    }
}

static void carry_file(relay_seat *seat, const message *report) {
    message failure = {.kind = REPORT_FAILED, .seat = report->seat};
    if (seat->drops_files || landing_take(&seat->trip, &report->file, &failure.error)) {
        return;
    }
    seat->drops_files = true;
    if (failure.error.code == ERROR_NO_SPACE) {
        parent_send(&failure);
    } else {
        fail_for_spool(seat->owner, &failure.error);
    }
}

static void carry_report(void *context, message *report) {
    relay_seat *seat = context;
    if (report->kind == REPORT_FILE) {
        pthread_mutex_lock(&seat->handover);
        carry_file(seat, report);
        pthread_mutex_unlock(&seat->handover);
    } else if (report->kind == REPORT_PREVIEW && !seat->drops_files) {
        parent_send(report);
    } else if (report->kind == REPORT_DONE) {
        pthread_mutex_lock(&seat->handover);
        passage ended = seat->trip; /* The seat may have another job at once. */
        pthread_mutex_unlock(&seat->handover);
        landing_end(&ended);
        report->stored_picture = report->stored_picture && !seat->drops_files;
        parent_send(report);
        staging_end(&ended);
    }
}

/* ---- On the main thread ---- */

static void pass_along(relay *self, message_lane *lane, const message *content) {
    kiln_error error;
    if (!lane_add(lane, content, &error)) {
        error.code = ERROR_SYSTEM;
        fail(self, &error);
    }
}

static void take_order(relay *self, const message *order) {
    relay_seat *seat = &self->seats[order->seat];
    if (order->kind == ORDER_RANKS) {
        send_to_worker(self, order);
        return;
    }
    if (order->kind == ORDER_BEGIN || (order->kind == ORDER_STOP && order->stop == STOP_AND_DISCARD)) {
        seat->drops_files = order->kind == ORDER_STOP;
    }
    pass_along(self, &seat->outbound, order);
}

static void take_report(relay *self, message *report) {
    if (report->kind == REPORT_DISK_FULL) {
        error_set(&report->error, ERROR_NO_SPACE, "it is full");
    }
    if (report->kind == REPORT_DISK_FULL || (report->kind == REPORT_FAILED && (report->error.code == ERROR_NO_SPACE ||
                                                                               report->error.code == ERROR_SYSTEM))) {
        fail_for_spool(self, &report->error); /* The job can go on elsewhere. */
    } else if (report->kind == REPORT_FILE || report->kind == REPORT_PREVIEW || report->kind == REPORT_DONE) {
        pass_along(self, &self->seats[report->seat].inbound, report);
    } else if (report->kind == REPORT_BROKEN) {
        fail(self, &report->error);
    } else if (report->kind != MESSAGE_BEAT) {
        if (report->kind == REPORT_DEVICE) {
            self->files.device = report->device;
            *self->remarks = '\0';
        }
        parent_send(report);
    }
}

static void take_greeting(relay *self, const char *build) {
    kiln_error error;
    self->is_greeted = strcmp(build, link_build().text) == 0;
    if (!self->is_greeted) {
        error_set(&error, ERROR_SYSTEM,
                  "the node's %s is another version, %.60s, and the daemon is %s; install the same build on both, and "
                  "restart the daemon",
                  self->settings.slurm.program, build, link_build().text);
        fail(self, &error);
    }
}

static void take_output(relay *self, const char *line) {
    message report;
    self->heard_at = clock_steady();
    self->messages++;
    self->bytes += strlen(line) + 1;
    if (self->is_greeted && link_decode(line, &report) && report_is_sound(&report)) {
        take_report(self, &report);
    } else if (self->is_greeted) {
        error_set(&report.error, ERROR_SYSTEM, "the worker's output came garbled: %.80s", line);
        fail(self, &report.error);
    } else if (strncmp(line, LINK_GREETING " ", sizeof LINK_GREETING) == 0) {
        take_greeting(self, line + sizeof LINK_GREETING);
    }
}

static void take_remark(relay *self, const char *line) {
    log_line(LEVEL_INFO, "device %s: %s", self->name, line);
    uint32_t job = srun_queued_job(line);
    size_t used = strlen(self->remarks);
    if (!job) {
        (void)snprintf(self->remarks + used, sizeof self->remarks - used, "%s%s", used ? "; " : "", line);
    } else if (!self->is_greeted) {
        message queued = {.kind = REPORT_ALLOCATION, .allocation.job = job};
        memcpy(queued.allocation.remark, self->remarks, sizeof queued.allocation.remark - 1);
        parent_send(&queued);
    }
}

static void read_lines(relay *self, line_reader *reader, struct pollfd *source, void (*take)(relay *, const char *)) {
    if (source->revents && !lines_fill(reader)) {
        source->fd = -1;
    }
    for (const char *line = NULL; (line = lines_next(reader));) {
        take(self, line);
    }
}

static void note_srun_ended(relay *self) {
    kiln_error ending = srun_reap(&self->slurm);
    kiln_error error = ending;
    if (*self->remarks) {
        error_set(&error, ending.code, "%s: %s", ending.message, self->remarks);
    }
    fail(self, &error);
}

/* Returns when to be called next. */
static usec tend_link(relay *self) {
    usec now = clock_steady(), limit = self->settings.hang_limit;
    if (!self->is_greeted || self->has_failed) {
        return USEC_NEVER;
    }
    if (now - self->heard_at > limit) {
        kiln_error error;
        error_set(&error, ERROR_SYSTEM, "nothing has come from the node for %g s", usec_to_seconds(limit));
        fail(self, &error);
    } else if (now >= self->beat_at) {
        send_to_worker(self, &(message){.kind = MESSAGE_BEAT});
        self->beat_at = now + limit / LINK_BEATS_PER_SILENCE;
    }
    return self->beat_at;
}

/* Returns when the daemon hangs up. */
static void serve(relay *self) {
    struct pollfd sources[] = {
        {STDIN_FILENO, POLLIN, 0}, {self->slurm.remarks.fd, POLLIN, 0}, {self->slurm.output.fd, POLLIN, 0}};
    for (;;) {
        (void)poll(sources, sizeof sources / sizeof *sources, milliseconds_until(tend_link(self)));
        message order;
        if (sources[0].revents) {
            if (!parent_receive(&order)) {
                return;
            }
            take_order(self, &order);
        }
        read_lines(self, &self->slurm.remarks, &sources[1], take_remark);
        read_lines(self, &self->slurm.output, &sources[2], take_output);
        if (self->slurm.pid && sources[1].fd < 0 && sources[2].fd < 0) {
            note_srun_ended(self);
        }
    }
}

static bool open_relay(relay *self, kiln_error *error) {
    spool_entry own;
    const spool_order order = {.key = spool_random_key(), .is_worker = true};
    if (!spool_check(self->files.spool, error) ||
        !spool_hold(self->files.root, self->files.spool, &order, &own, error)) {
        return error_prefix(error, "the spool %s", self->files.spool);
    }
    self->files.folder = path_join(self->files.spool, own.name.hex);
    for (unsigned i = 0; i < SEATS_PER_DEVICE; i++) {
        relay_seat *seat = &self->seats[i];
        pthread_mutex_init(&seat->handover, NULL);
        seat->owner = self;
        seat->trip = (passage){.owner = &self->files, .seat = i};
        lane_open(&seat->outbound, carry_order, seat);
        lane_open(&seat->inbound, carry_report, seat);
    }
    return srun_start(&self->slurm, &self->settings, spool_job_name(&own.name).text, self->files.folder.text, error);
}

/* Becoming the sweeper stops the lanes wherever they are, so that they write nothing into the folder of the next
 * daemon, and lets go of all entries. */
static void leave(relay *self) {
    if (self->is_greeted) {
        send_to_worker(self, &(message){.kind = ORDER_EXIT});
        log_line(LEVEL_INFO, "device %s: the link carried %" PRIu64 " messages in %" PRIu64 " bytes", self->name,
                 (uint64_t)self->messages, (uint64_t)self->bytes);
    } else if (self->slurm.pid) {
        kill(self->slurm.pid, SIGTERM);
    }
    /* srun must be able to speak until it ends. */
    if (dup(self->slurm.output.fd) >= 0 && dup(self->slurm.remarks.fd) >= 0) {
        execl("/proc/self/exe", "kilnd", "sweeper", self->files.root, NULL);
    }
}

/* After an upgrade it names the new program, which the nodes then probably have too. */
static void find_own_path(char path[PATH_MAX]) {
    char *remark = readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 ? strstr(path, " (deleted)") : NULL;
    if (remark) {
        *remark = '\0';
    }
}

int relay_run(const char *root, const char *name) {
    static relay self = {.sending = PTHREAD_MUTEX_INITIALIZER, .files.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!parent_receive_bytes(&self.settings, sizeof self.settings)) {
        return 1;
    }
    self.name = name;
    self.files.root = root;
    self.files.spool = self.settings.slurm.spool;
    self.files.patience = self.settings.slurm.spool_wait;
    if (!*self.settings.slurm.program) {
        find_own_path(self.settings.slurm.program);
    }
    kiln_error error;
    if (open_relay(&self, &error)) {
        parent_outlive();
        serve(&self);
        leave(&self);
    } else {
        error.code = ERROR_SYSTEM;
        fail(&self, &error);
    }
    return 1;
}

/* An srun that ends by itself leaves its job as completed in Slurm's accounts, not as cancelled. */
int sweeper_run(const char *root) {
    for (usec end = clock_steady() + SRUN_EXIT_TIME_LIMIT; waitpid(-1, NULL, WNOHANG) == 0 && clock_steady() < end;) {
        usleep(10 * USEC_PER_MS);
    }
    return !spool_sweep(root);
}
