/* The life of a request, from its headers to its line in the log.
 *
 * Each connection has a thread. So a handler can wait for the disk, a large document or a job without delaying anyone
 * else, and can watch its socket meanwhile, which a connection suspended in libmicrohttpd's pool cannot.
 *
 * libmicrohttpd calls on_request once for the headers, once for each piece of the body, and once at the end. A reply
 * can be queued only in the first call, which closes the connection, or in the last. */
#include "api/server.h"

#include "api/access.h"
#include "api/archive.h"
#include "api/cors.h"
#include "api/crowd.h"
#include "api/early_npy.h"
#include "api/events.h"
#include "api/listener.h"
#include "api/pace.h"
#include "api/record.h"
#include "api/reply.h"
#include "api/routes.h"
#include "api/tls.h"
#include "core/base/integers.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LIMIT_CONNECTIONS = 4096,
    FILES_PER_CONNECTION = 2,    /* Its socket, and an upload, a wait or a result. */
    FILES_RESERVED = 256,        /* For the rest of the daemon. */
    CONNECTION_BYTES = 32 << 10, /* libmicrohttpd touches all of it, so this is most of what an event stream costs. */
    KEPT_HEAP_BYTES = 16 << 20,
    WIDE_WINDOW_BYTES = 2 << 20,
    DISCARD_SECONDS = 5, /* For reading the unwanted body of a refused request. */
    STOP_SECONDS = 2,    /* For the replies that are under way when the server stops. */
};

struct api_server {
    service *jobs;
    bool no_auth, uses_tls;
    listener socket;
    char url[96];
    int stop_fd;
    struct MHD_Daemon *http;
    request_crowd crowd;
    pace_watch *pace;
    request_tally tally;
    pthread_mutex_t lock; /* Guards `site`. */
    http_settings site;
};

static bool is_chunked(const exchange *call) {
    return exchange_header(call, MHD_HTTP_HEADER_TRANSFER_ENCODING) != NULL;
}

static uint64_t announced_size(const exchange *call) {
    const char *length = exchange_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? strtoull(length, NULL, 10) : 0;
}

static exchange *exchange_create(api_server *server, struct MHD_Connection *connection, const char *method,
                                 const char *path) {
    exchange *call = malloc(sizeof *call);
    if (call) {
        *call = (exchange){
            .connection = connection, .jobs = server->jobs, .tally = &server->tally, .stop_fd = server->stop_fd};
        (void)snprintf(call->method, sizeof call->method, "%s", method);
        (void)snprintf(call->path, sizeof call->path, "%s", path);
        call->began = call->last_wanted = clock_steady();
        crowd_enter(&server->crowd);
    }
    return call;
}

static bool read_site(api_server *server, exchange *call) {
    const char *origin = exchange_header(call, MHD_HTTP_HEADER_ORIGIN);
    pthread_mutex_lock(&server->lock);
    call->link_base = arena_strdup(&call->memory, server->site.public_url);
    call->allowed_origin = origin && cors_allows(server->site.cors_origins, origin) ? origin : NULL;
    pthread_mutex_unlock(&server->lock);
    call->uses_tls = server->uses_tls;
    return call->link_base || reply_no_memory(call);
}

/* All that can be checked before the body is read. */
static bool admit(api_server *server, exchange *call) {
    if (!read_site(server, call) || (server->no_auth && !access_check_local(call)) || cors_answer_preflight(call) ||
        !route_find(call)) {
        return false;
    }
    if (server->no_auth) {
        call->who = service_administrator(call->jobs);
    } else if (!call->route->is_public && !access_identify(call)) {
        return false;
    }
    if (!call->route->is_public && !crowd_seat(&server->crowd, call)) {
        return false;
    }
    kiln_error error;
    if (!query_read(call->connection, call->route->parameters, &call->query, &error)) {
        return reply_error(call, &error);
    }
    call->body = (request_body){.kind = call->route->body, .jobs = call->jobs, .who = &call->who};
    return call->body.kind == BODY_IGNORED || body_begin(&call->body, call->connection, announced_size(call)) ||
           reply_error(call, &call->body.error);
}

static enum MHD_Result queue_reply(exchange *call) {
    exchange_restart_timeout(call);
    cors_add_headers(call);
    return call->reply.response ? MHD_queue_response(call->connection, call->reply.status, call->reply.response)
                                : MHD_NO;
}

/* Linux widens a window only as round trips call for it, so a near sender keeps stalling. A high low-water mark widens
 * it at once and, unlike SO_RCVBUF, lets it grow further. */
static void widen_window(const exchange *call) {
    setsockopt(exchange_socket(call), SOL_SOCKET, SO_RCVLOWAT, &(int){WIDE_WINDOW_BYTES}, sizeof(int));
    setsockopt(exchange_socket(call), SOL_SOCKET, SO_RCVLOWAT, &(int){1}, sizeof(int));
}

static enum MHD_Result on_headers(api_server *server, exchange *call) {
    bool is_admitted = admit(server, call);
    if (is_admitted && call->body.kind != BODY_IGNORED && announced_size(call) >= WIDE_WINDOW_BYTES) {
        widen_window(call);
    }
    if (is_admitted || (!is_chunked(call) && announced_size(call) == 0)) {
        return MHD_YES;
    }
    call->body_unread = true;
    return queue_reply(call);
}

static enum MHD_Result on_body(exchange *call, const char *data, size_t size) {
    bool wanted = !call->reply.status && call->body.kind != BODY_IGNORED;
    if (wanted && !body_write(&call->body, data, size)) {
        reply_error(call, &call->body.error);
        body_free(&call->body);
    }
    if (wanted) {
        call->last_wanted = clock_steady();
    }
    /* A refusal has to wait for the end of the body, and a chunked one need never end. */
    return is_chunked(call) && clock_steady() - call->last_wanted > DISCARD_SECONDS * USEC_PER_SECOND ? MHD_NO
                                                                                                      : MHD_YES;
}

static enum MHD_Result on_end(exchange *call) {
    if (!call->reply.status) {
        if (!body_end(&call->body)) {
            reply_error(call, &call->body.error);
        } else {
            call->route->handle(call);
        }
    }
    body_free(&call->body);
    return queue_reply(call);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **request) {
    (void)version;
    pace_hold(connection);
    if (!*request) {
        *request = exchange_create(context, connection, method, path);
        enum MHD_Result result = *request ? on_headers(context, *request) : MHD_NO;
        pace_restart(connection);
        return result;
    }
    size_t taken = *size;
    *size = 0;
    if (!taken) {
        return on_end(*request);
    }
    enum MHD_Result result = on_body(*request, data, taken);
    pace_resume(connection, taken);
    return result;
}

/* Closing a socket with unread data resets it, and a client that is still sending would never see its refusal. */
static void discard_unread_body(const exchange *call) {
    struct pollfd sources[] = {{.fd = exchange_socket(call), .events = POLLIN},
                               {.fd = call->stop_fd, .events = POLLIN}};
    shutdown(sources[0].fd, SHUT_WR);
    usec deadline = clock_steady() + DISCARD_SECONDS * USEC_PER_SECOND;
    char ignored[16 << 10];
    for (usec now = clock_steady(); now < deadline; now = clock_steady()) {
        if (poll(sources, 2, (int)((deadline - now) / USEC_PER_MS)) <= 0 || sources[1].revents ||
            read(sources[0].fd, ignored, sizeof ignored) <= 0) {
            return;
        }
    }
}

static void on_completed(void *context, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode outcome) {
    exchange *call = *request;
    if (!call) {
        return;
    }
    bool answered = outcome == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    event_feed_close(call->feed);
    archive_feed_close(call->archive);
    early_npy_close(call->early);
    record_request(call, answered);
    if (answered && call->body_unread) {
        discard_unread_body(call);
    }
    reply_drop(call);
    body_free(&call->body);
    arena_free(&call->memory);
    crowd_leave(&((api_server *)context)->crowd, call);
    free(call);
    *request = NULL;
    pace_restart(connection);
}

/* A path with "%00" would reach on_request cut short there, and could pass for another. Undecoded, it has no route. */
static size_t unescape(void *context, struct MHD_Connection *connection, char *text) {
    (void)context;
    (void)connection;
    return *text == '/' && strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

/* Keeps connections from taking the open files that jobs need. */
static unsigned connection_limit(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t usable = lesser(files.rlim_cur, FILES_RESERVED + LIMIT_CONNECTIONS * FILES_PER_CONNECTION);
    return (usable > (rlim_t)2 * FILES_RESERVED ? usable - FILES_RESERVED : usable / 2) / FILES_PER_CONNECTION;
}

static bool start_http(api_server *server, kiln_error *error) {
    server->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (server->stop_fd < 0) {
        return error_from_errno(error, "cannot start the HTTP server");
    }
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, server->socket.fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, server->crowd.connection_limit, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)unescape, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)pace_on_connection, server->pace},
        {server->uses_tls ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, 0, TLS_PRIORITIES},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, tls_present},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (server->uses_tls ? MHD_USE_TLS : 0);
    server->http =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->http || error_from_errno(error, "cannot start the HTTP server");
}

static bool wants_tls(const http_settings *chosen) {
    return *chosen->tls_certificate || *chosen->tls_key;
}

bool api_check(const http_settings *chosen, kiln_error *error) {
    return listener_check(chosen->listen, chosen->no_auth, error) && (!wants_tls(chosen) || tls_check(chosen, error));
}

bool api_reload(api_server *server, const http_settings *chosen, kiln_error *error) {
    if (wants_tls(chosen) != server->uses_tls) {
        return error_set(error, ERROR_INVALID, "turning TLS on or off needs a restart");
    }
    if (server->uses_tls && !tls_load(chosen, error)) {
        return false;
    }
    pthread_mutex_lock(&server->lock);
    server->site = *chosen;
    pthread_mutex_unlock(&server->lock);
    return true;
}

/* Or each request would fault in again the pages for its document's tree and its upload. */
static void keep_freed_memory(void) {
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
}

api_server *api_start(service *jobs, const http_settings *chosen, int inherited_socket, kiln_error *error) {
    keep_freed_memory();
    api_server *server = malloc(sizeof *server);
    if (!server) {
        error_no_memory(error);
        return NULL;
    }
    *server = (api_server){
        .jobs = jobs,
        .no_auth = chosen->no_auth,
        .uses_tls = wants_tls(chosen),
        .crowd = REQUEST_CROWD(connection_limit()),
        .socket.fd = -1,
        .stop_fd = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    bool listening = inherited_socket >= 0 ? listener_adopt(inherited_socket, server->no_auth, &server->socket, error)
                                           : listener_open(chosen->listen, server->no_auth, &server->socket, error);
    server->pace = listening ? pace_watch_start(chosen->request_timeout, error) : NULL;
    if (!server->pace || !api_reload(server, chosen, error) || !start_http(server, error)) {
        api_stop(server);
        return NULL;
    }
    (void)snprintf(server->url, sizeof server->url, "http%s://%s", server->uses_tls ? "s" : "", server->socket.address);
    return server;
}

const char *api_url(const api_server *server) {
    return server->url;
}

void api_stop(api_server *server) {
    if (!server) {
        return;
    }
    if (server->http) {
        MHD_quiesce_daemon(server->http); /* On an inherited socket, new connections wait for the next daemon. */
        eventfd_write(server->stop_fd, 1);
        crowd_wait_until_empty(&server->crowd, STOP_SECONDS);
        MHD_stop_daemon(server->http);
    }
    pace_watch_stop(server->pace);
    tls_unload();
    if (server->socket.fd >= 0) {
        close(server->socket.fd);
    }
    if (server->stop_fd >= 0) {
        close(server->stop_fd);
    }
    free(server);
}
