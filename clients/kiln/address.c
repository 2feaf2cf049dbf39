#include "clients/kiln/address.h"

#include "clients/kiln/terminal.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Gives this machine's addresses one spelling. */
static void set_url(address *server, const char *url) {
    static const char *const aliases[][2] = {{"localhost", "127.0.0.1"}, {"0.0.0.0", "127.0.0.1"}, {"[::]", "[::1]"}};
    const char *mark = strstr(url, "://");
    const char *host = mark ? mark + 3 : url;
    const char *replacement = "";
    int scheme_length = (int)(host - url);
    bool is_plain = !mark || strncmp(url, "http:", 5) == 0; /* A certificate is for the name as it is written. */
    for (size_t i = 0; is_plain && !*replacement && i < sizeof aliases / sizeof *aliases; i++) {
        size_t length = strlen(aliases[i][0]);
        if (strncmp(host, aliases[i][0], length) == 0 && strchr(":/", host[length])) {
            replacement = aliases[i][1];
            host += length;
        }
    }
    (void)snprintf(server->url, sizeof server->url, "%.*s%s%s", mark ? scheme_length : INT_MAX, mark ? url : "http://",
                   replacement, host);
    for (size_t length = strlen(server->url); server->url[length - 1] == '/' && length > 1;) {
        server->url[--length] = 0;
    }
    server->is_loopback =
        fnmatch("http?(s)://@(localhost|127.+([0-9.])|\\[::1\\])?([:/]*)", server->url, FNM_EXTMATCH) == 0;
}

static bool read_line(const char *folder, const char *name, bool must_be_locked, char *out, int size) {
    char path[PATH_MAX + 16];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) {
        return false;
    }
    bool ok = (!must_be_locked || (flock(fileno(file), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)) &&
              fgets(out, size, file);
    (void)fclose(file);
    out[ok ? strcspn(out, "\r\n") : 0] = 0;
    return ok;
}

bool address_of_folder(const char *folder, address *out) {
    char url[128];
    if (!read_line(folder, "url", true, url, sizeof url)) {
        return false;
    }
    *out = (address){0};
    set_url(out, url);
    out->token_is_local = read_line(folder, "admin.token", false, out->token, sizeof out->token);
    return true;
}

/* With `wanted`, only a daemon at that URL counts. */
static bool find_local(const char *wanted, address *out) {
    char own[PATH_MAX] = "/nonexistent";
    const char *state = variable("XDG_STATE_HOME"), *home = variable("HOME");
    if (state && *state == '/') {
        (void)snprintf(own, sizeof own, "%s/raykiln", state);
    } else if (home) {
        (void)snprintf(own, sizeof own, "%s/.local/state/raykiln", home);
    }
    const char *folders[] = {variable("RAYKILN_DATA"), own, "/var/lib/raykiln"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        if (folders[i] && address_of_folder(folders[i], out) && (!wanted || strcmp(out->url, wanted) == 0)) {
            return true;
        }
    }
    return false;
}

/* Files from Windows, and pasted text, leave space around it. */
static bool take_token(address *server, const char *token) {
    static const char space[] = " \t\r\n";
    token += strspn(token, space);
    size_t length = strcspn(token, space);
    if (length >= sizeof server->token || token[length + strspn(token + length, space)]) {
        return fail(STATUS_DENIED, "RAYKILN_TOKEN holds something other than one token");
    }
    (void)snprintf(server->token, sizeof server->token, "%.*s", (int)length, token);
    server->token_is_local = false;
    return true;
}

bool address_find(const char *url, address *out) {
    url = url && *url ? url : variable("RAYKILN_URL");
    const char *token = variable("RAYKILN_TOKEN");
    address local;
    *out = (address){.is_guessed = !url};
    set_url(out, url ? url : "http://127.0.0.1:7310");
    if (find_local(url ? out->url : NULL, &local)) {
        *out = local;
    }
    out->is_named = url != NULL;
    return !token || take_token(out, token);
}

bool address_renew(address *server) {
    address local;
    if (!server->token_is_local) {
        return true;
    }
    if (!find_local(server->is_named ? server->url : NULL, &local)) {
        return false;
    }
    local.is_named = server->is_named;
    *server = local;
    return true;
}
