#include "api/access.h"

#include "api/links.h"
#include "api/listener.h"
#include "api/reply.h"
#include "api/routes.h"

#include <string.h>

/* What follows the prefix, or NULL if the text does not begin with it. */
static const char *after_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* URLs end up in configuration files and proxies' logs, so one may carry only the least of tokens. */
static bool identify_by_path(exchange *call) {
    caller who;
    kiln_error error;
    if (!service_authenticate(call->jobs, call->id, &who, &error)) {
        return reply_error(call, &error);
    }
    call->who = who;
    return who.kind == CALLER_VISITOR ||
           reply_problem(call, MHD_HTTP_FORBIDDEN,
                         "only a token of the scope \"render\" may go in a URL: make one by sending {\"scope\": "
                         "\"render\"} to /v1/tokens");
}

bool access_identify(exchange *call) {
    if (path_has_token(call->path)) {
        return identify_by_path(call);
    }
    const char *header = exchange_header(call, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *token = header ? after_prefix(header, "Bearer ") : NULL;
    const char *signature = MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, SIGNATURE_PARAMETER);
    bool is_link = signature && (call->route->parameters & PARAMETER_SIGNATURE);
    if (!token && !is_link) {
        return reply_problem(call, MHD_HTTP_UNAUTHORIZED,
                             "%s: send \"Authorization: Bearer TOKEN\", with a token from the administrator or the one "
                             "in admin.token in the daemon's data folder",
                             signature ? "a signed link only reads its job" : "the request has no token");
    }
    caller who;
    kiln_error error;
    if ((is_link && service_authenticate_link(call->jobs, call->id, signature, &who, &error)) ||
        (token && service_authenticate(call->jobs, token + strspn(token, " "), &who, &error))) {
        call->who = who;
        return true;
    }
    return reply_error(call, &error);
}

bool access_check_local(exchange *call) {
    const char *host = exchange_header(call, MHD_HTTP_HEADER_HOST);
    if (host && !authority_is_loopback(host)) {
        return reply_problem(call, MHD_HTTP_FORBIDDEN,
                             "with --no-auth, the Host header must be localhost or a loopback address");
    }
    const char *origin = exchange_header(call, MHD_HTTP_HEADER_ORIGIN);
    const char *origin_host = origin ? after_prefix(origin, call->uses_tls ? "https://" : "http://") : NULL;
    if (origin && !call->allowed_origin && !(host && origin_host && strcasecmp(origin_host, host) == 0)) {
        return reply_problem(
            call, MHD_HTTP_FORBIDDEN,
            "with --no-auth, pages of another origin cannot make requests, unless it is in cors_origins");
    }
    return true;
}
