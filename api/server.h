/* The HTTP API: threads that answer requests by calling the service. It writes one line to the log for each
 * request. Start, reload and stop it from one thread, and stop it before the service. */
#pragma once

#include "core/base/error.h"
#include "daemon/config/settings.h"

typedef struct service service;
typedef struct api_server api_server;

/* Whether the address, the certificate and its key are usable. It opens no socket. */
bool api_check(const http_settings *chosen, kiln_error *error);

/* Takes over `inherited_socket`, a listening TCP socket, or opens `chosen->listen` if that is -1. Accepts connections
 * by the time it returns. */
api_server *api_start(service *jobs, const http_settings *chosen, int inherited_socket, kiln_error *error);
/* Takes up new origins and a new public URL, and reads the certificate again. On failure nothing changes. */
bool api_reload(api_server *server, const http_settings *chosen, kiln_error *error);
/* "http://HOST:PORT" or "https://HOST:PORT", with the port that was bound. Valid until api_stop. */
const char *api_url(const api_server *server);
/* Ends the requests that wait for a job, closes every connection and frees the server. Takes NULL. */
void api_stop(api_server *server);
