/* One request and its reply. It belongs to its connection's thread, which is free to block. */
#pragma once

#include "api/body.h"
#include "api/query.h"
#include "daemon/service.h"

#include <microhttpd.h>
#include <sys/queue.h>

enum {
    IDLE_SECONDS = 60 /* After which a silent connection is closed. */
};

typedef struct route route;
typedef struct event_feed event_feed;
typedef struct archive_feed archive_feed;
typedef struct early_npy early_npy;
typedef struct request_tally request_tally;

typedef struct exchange {
    struct MHD_Connection *connection;
    service *jobs;
    request_tally *tally;
    int stop_fd;                /* Becomes readable when the server stops. */
    char method[16], path[256]; /* Cut short if need be. The library may drop its own before the request is logged. */
    const route *route;
    const char *id;             /* What stood in the path for {id}; NULL if the route has none. */
    const char *link_base;      /* The public URL, or empty. */
    const char *allowed_origin; /* Its Origin header, if that is a configured one; else NULL. */
    caller who;                 /* Its user is empty until the caller is known. */
    request_query query;
    request_body body;
    event_feed *feed;          /* What makes the reply's body, if that is a stream of events. */
    archive_feed *archive;     /* The same for an archive. */
    early_npy *early;          /* And for an NPY that is still being written. */
    LIST_ENTRY(exchange) seat; /* The crowd's own. */
    arena memory;
    usec began;
    usec last_wanted; /* When the last piece of the body came that was not thrown away. */
    bool uses_tls;
    bool body_unread; /* It was refused on its headers, with a body still to come. */
    struct {
        unsigned status; /* 0 until the request is decided. */
        struct MHD_Response *response;
        bool is_final;     /* Its body is being made, so a later refusal can only cut that off. */
        const char *fault; /* For the log, if the daemon is to blame. */
    } reply;
} exchange;

/* NULL if the request has no such header. */
static inline const char *exchange_header(const exchange *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

/* libmicrohttpd counts the time that our callbacks take as the client's silence. Call this after a long one. */
static inline void exchange_restart_timeout(const exchange *call) {
    /* Only a change from no timeout restarts the clock. */
    MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
}

static inline int exchange_socket(const exchange *call) {
    return MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}
