#include "api/record.h"

#include "api/reply.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_SEGMENT = sizeof(job_id) - 1,
    SHORTENED_SEGMENT = 8,
};

const usec duration_bounds[DURATION_BUCKETS] = {1000,   2500,   5000,    10000,    25000,    50000,
                                                100000, 250000, 1000000, 10000000, 60000000, USEC_NEVER};

static void count(route_tally *tally, unsigned status, usec duration) {
    size_t bucket = 0;
    while (duration > duration_bounds[bucket]) {
        bucket++;
    }
    tally->by_status[status]++;
    tally->by_duration[bucket]++;
    tally->total_duration += duration;
}

/* The query is never logged. A token or a signature can still land in the path by mistake, as in
 * DELETE /v1/tokens/TOKEN, and is longer than a job's id. `out` is as large as `path`. */
static void hide_secrets(const char *path, char *out) {
    while (*path) {
        size_t length = *path == '/' ? 1 : strcspn(path, "/");
        out = length > LONGEST_SEGMENT ? stpcpy(mempcpy(out, path, SHORTENED_SEGMENT), "...")
                                       : mempcpy(out, path, length);
        path += length;
    }
    *out = '\0';
}

static void name_peer(const exchange *call, char *out, size_t capacity) {
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    if (!info || !info->client_addr ||
        getnameinfo(info->client_addr, sizeof(struct sockaddr_in6), out, capacity, NULL, 0, NI_NUMERICHOST) != 0) {
        (void)snprintf(out, capacity, "?");
    }
}

void record_request(const exchange *call, bool answered) {
    static const char *const roles[] = {[CALLER_LINK] = "a link of ",
                                        [CALLER_VISITOR] = "a visitor of ",
                                        [CALLER_USER] = "",
                                        [CALLER_ADMINISTRATOR] = ""};
    unsigned status = call->reply.status ? call->reply.status : HTTP_CLIENT_CLOSED_REQUEST;
    usec duration = clock_steady() - call->began;
    count(&call->tally->routes[call->route ? call->route - routes : ROUTE_COUNT], status, duration);

    char path[sizeof call->path];
    char peer[64];
    hide_secrets(path_has_token(call->path) ? DRAKE_PATH "..." : call->path, path);
    name_peer(call, peer, sizeof peer);
    const char *fault = call->reply.fault;
    log_line(fault ? LEVEL_ERROR : LEVEL_INFO, "%s %s %u %.1f ms, %s%s at %s%s%s%s", call->method, path, status,
             (double)duration / USEC_PER_MS, *call->who.user ? roles[call->who.kind] : "someone", call->who.user, peer,
             answered ? "" : ", cut off", fault ? ": " : "", fault ? fault : "");
}
