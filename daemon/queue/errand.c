#include "daemon/queue/errand.h"

#include "core/base/integers.h"
#include "daemon/engine/devices.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/keeper.h"

#include <signal.h>
#include <stdlib.h>

enum {
    MOST_ERRANDS = 4, /* At once, of which a user has at most half. */
    TIME_LIMIT_SECONDS = 120,
    STRETCH_BYTES = 64 << 10,
};

/* A piece that is cut off ends the reports, which the caller notices next. */
static bool pass_on(child *process, const piece_report *piece, usec deadline, const file_sink *sink,
                    kiln_error *error) {
    size_t most = piece->is_name ? piece->size : lesser(piece->size, STRETCH_BYTES);
    char *bytes = calloc(most + 1, 1);
    if (!bytes) {
        return error_no_memory(error);
    }
    bool ok =
        !piece->is_name || !child_read(process, bytes, most, deadline) || sink->begin_file(sink->context, bytes, error);
    for (size_t left = piece->is_name ? 0 : piece->size; ok && left; left -= most) {
        most = lesser(most, left);
        if (!child_read(process, bytes, most, deadline)) {
            break;
        }
        ok = sink->write(sink->context, bytes, most, error);
    }
    free(bytes);
    return ok;
}

static bool is_expected(const message *report, const file_sink *sink) {
    bool is_piece = report->kind == REPORT_PIECE && (!report->piece.is_name || sink->begin_file);
    return report_is_sound(report) && (is_piece || report->kind == REPORT_DONE || report->kind == REPORT_FAILED);
}

static bool follow(child *process, usec deadline, const file_sink *sink, kiln_error *error) {
    message report;
    while (child_read(process, &report, sizeof report, deadline)) {
        if (!is_expected(&report, sink)) {
            return error_set(error, ERROR_INVALID, "the process that read the file broke down");
        }
        if (report.kind == REPORT_FAILED) {
            *error = report.error;
        }
        if (report.kind != REPORT_PIECE) {
            return report.kind == REPORT_DONE;
        }
        if (!pass_on(process, &report.piece, deadline, sink, error)) {
            return false;
        }
    }
    if (clock_steady() >= deadline) {
        return error_set(error, ERROR_TOO_LARGE, "reading the file took more than %d seconds", TIME_LIMIT_SECONDS);
    }
    /* A kill from outside is no fault of the file. */
    return child_finish(process, 0) == SIGKILL
               ? error_set(error, ERROR_NO_MEMORY, "the process that read the file was ended by signal 9; try again")
               : error_set(error, ERROR_INVALID, "the process that read the file crashed or ran out of memory");
}

static account *take_turn(service *daemon, const caller *who, unsigned level, usec deadline, kiln_error *error) {
    for (;;) {
        account *user = accounts_get(daemon, who->user, error);
        if (!user) {
            return NULL;
        }
        if (daemon->errands < MOST_ERRANDS && user->errands < MOST_ERRANDS / 2 &&
            allowance_take(&daemon->engine.allowances, devices_host_bytes(daemon), level, NULL)) {
            daemon->errands++;
            user->errands++;
            return user;
        }
        if (clock_steady() >= deadline) {
            error_set(error, ERROR_TOO_MANY, "too many archives and assets are being read at once");
            return NULL;
        }
        daemon_wait(daemon, &daemon->committed, 10 * USEC_PER_MS);
    }
}

bool errand_run(service *daemon, const caller *who, convert_order order, const file_sink *sink, kiln_error *error) {
    const usec longest = TIME_LIMIT_SECONDS * USEC_PER_SECOND;
    pthread_mutex_lock(&daemon->lock);
    unsigned level = order.task != CONVERT_UNPACK; /* Only an archive is read piece by piece. */
    account *user = take_turn(daemon, who, level, clock_steady() + longest, error);
    order.memory_bytes = allowance_bytes(devices_host_bytes(daemon), level);
    order.threads = daemon->engine.settings.cpu_threads;
    pthread_mutex_unlock(&daemon->lock);
    if (!user) {
        return false;
    }
    child process = {0};
    bool ok = nursery_take(&daemon->engine.nursery, daemon->root.text, &process, error);
    if (ok) {
        child_send(&process, &(message){.kind = ORDER_CONVERT, .convert = order});
        ok = follow(&process, clock_steady() + longest, sink, error);
        child_finish(&process, 0);
    }
    pthread_mutex_lock(&daemon->lock);
    allowance_return(&daemon->engine.allowances, order.memory_bytes);
    dispatcher_wake(daemon);
    daemon->errands--;
    user->errands--;
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}
