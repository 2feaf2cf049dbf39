/* A worker on one of Slurm's nodes: it introduces itself, checks the node, and then is a worker like any other. */
#include "core/base/parallel.h"
#include "daemon/children/parent.h"
#include "daemon/children/roles.h"
#include "daemon/slurm/spool.h"
#include "daemon/slurm/srun.h"

#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static line_reader orders = {.fd = STDIN_FILENO};
static usec longest_silence;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static void send_line(const message *report) {
    link_line line = link_encode(report);
    parent_send_bytes(line.text, line.length);
}

/* Only srun gives an allocation back. If that has died with the daemon's machine, the worker must. Nothing in the
 * process is worth waiting for, and its seats may be waiting for the spool. */
static bool receive_line(message *out) {
    struct pollfd input = {.fd = orders.fd, .events = POLLIN};
    do {
        for (const char *line = NULL; (line = lines_next(&orders));) {
            if (!link_decode(line, out) || out->kind == MESSAGE_BEAT) {
                continue;
            }
            if (out->kind == ORDER_EXIT) {
                _exit(0);
            }
            return true;
        }
    } while (TEMP_FAILURE_RETRY(poll(&input, 1, (int)usec_min(2 * longest_silence / USEC_PER_MS, INT_MAX))) > 0 &&
             lines_fill(&orders));
    if (*variable("SLURM_JOB_NAME")) {
        (void)srun_cancel(variable("SLURM_JOB_NAME"));
    }
    _exit(1);
}

static void *run_beats(void *context) {
    const struct timespec pause = usec_to_timespec(longest_silence / LINK_BEATS_PER_SILENCE);
    while (nanosleep(&pause, NULL) == 0 || errno == EINTR) {
        parent_send(&(message){.kind = MESSAGE_BEAT});
    }
    return context;
}

static void introduce(void) {
    char greeting[LINK_LINE_BYTES + sizeof LINK_GREETING + 2];
    int length = snprintf(greeting, sizeof greeting, "\n" LINK_GREETING " %s\n", link_build().text);
    parent_send_bytes(greeting, (size_t)length);
    message placed = {.kind = REPORT_ALLOCATION,
                      .allocation.job = (uint32_t)strtoul(variable("SLURM_JOB_ID"), NULL, 10)};
    (void)snprintf(placed.allocation.node, sizeof placed.allocation.node, "%s", variable("SLURMD_NODENAME"));
    parent_send(&placed);
}

static bool check_node(const char *folder, device_kind kind, usec patience, kiln_error *error) {
    if (kind == DEVICE_CUDA && !*variable("CUDA_VISIBLE_DEVICES")) {
        return error_set(error, ERROR_SYSTEM,
                         "Slurm gave the job no GPU in CUDA_VISIBLE_DEVICES; check slurm_gres, and File in gres.conf");
    }
    file_path parent = path_join(folder, "");
    const char *spool = dirname(parent.text);
    return (spool_await_folder(spool, strrchr(folder, '/') + 1, patience, error) &&
            (symlink(spool, path_join(folder, "cache").text) == 0 || error_from_errno(error, "cannot write to it"))) ||
           error_prefix(
               error, "the node cannot see the spool %s, which it must have at that path for the daemon's user", spool);
}

int node_run(const char *folder, device_kind kind, usec silence_limit, usec spool_wait) {
    static const parent_link lines = {receive_line, send_line};
    longest_silence = silence_limit;
    umask(077);
    parallel_limit_cores((unsigned)strtoul(variable("SLURM_CPUS_ON_NODE"), NULL, 10));
    parent_use_link(&lines);
    introduce();
    pthread_t beats;
    message broken = {.kind = REPORT_BROKEN};
    if ((pthread_create(&beats, NULL, run_beats, NULL) == 0 ||
         error_set(&broken.error, ERROR_SYSTEM, "cannot start a thread")) &&
        check_node(folder, kind, spool_wait, &broken.error)) {
        return worker_run(folder, kind, spool_wait);
    }
    parent_send(&broken);
    return 1;
}
