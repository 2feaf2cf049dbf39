#include "clients/kiln/http.h"

#include "clients/kiln/terminal.h"

#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupted;

/* One that is ignored stays so, as under nohup. */
static void set_handlers(void (*handler)(int)) {
    for (size_t i = 0; i < sizeof stopping_signals / sizeof *stopping_signals; i++) {
        struct sigaction before;
        if (sigaction(stopping_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
            sigaction(stopping_signals[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND}, NULL);
        }
    }
}

static void on_signal(int number) {
    (void)number;
    interrupted = 1;
}

void interrupt_catch(void) {
    set_handlers(on_signal);
    (void)signal(SIGPIPE, SIG_IGN); /* It becomes an error, after which kiln can still clean up. */
}

bool interrupt_is_pending(void) {
    return interrupted;
}

void interrupt_accept(void) {
    set_handlers(SIG_DFL);
    interrupted = 0;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *json_text(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

double json_amount(const cJSON *object, const char *key) {
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNumber(member) ? fmin(fmax(member->valuedouble, 0), 1e18) : 0;
}

target target_of(const char *format, ...) {
    target path;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

void target_add(target *path, const char *key, const char *value) {
    if (!value) {
        return;
    }
    char *safe_key = curl_easy_escape(NULL, key, 0), *safe_value = curl_easy_escape(NULL, value, 0);
    size_t length = strlen(path->text);
    (void)snprintf(path->text + length, sizeof path->text - length, "%c%s=%s", strchr(path->text, '?') ? '&' : '?',
                   safe_key ? safe_key : "", safe_value ? safe_value : "");
    curl_free(safe_key);
    curl_free(safe_value);
}

bool connection_open(connection *link) {
    link->curl = curl_easy_init();
    return link->curl || fail_for_memory();
}

void connection_close(connection *link) {
    curl_easy_cleanup(link->curl);
    link->curl = NULL;
}

void reply_free(reply *answer) {
    free(answer->text);
    cJSON_Delete(answer->json);
    *answer = (reply){0};
}

typedef struct {
    CURL *curl;
    const request *call;
    reply *answer;
    double next_drawing;
    char reason[CURL_ERROR_SIZE];
} transfer;

static bool reply_append(reply *answer, const char *data, size_t size) {
    if (size >= answer->capacity - answer->size) {
        size_t capacity = 2 * (answer->size + size) + 1;
        char *grown = realloc(answer->text, capacity);
        if (!grown) {
            return false;
        }
        answer->text = grown;
        answer->capacity = capacity;
    }
    memcpy(answer->text + answer->size, data, size);
    answer->size += size;
    answer->text[answer->size] = 0;
    return true;
}

static size_t on_data(char *data, size_t size, size_t count, void *context) {
    transfer *self = context;
    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    if (self->call->download && status == 200) {
        return fwrite(data, size, count, self->call->download);
    }
    return reply_append(self->answer, data, size * count) ? count : 0;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send, curl_off_t sent) {
    transfer *self = context;
    bool is_sending = sent < to_send;
    if (self->call->label && (is_sending || received < to_receive) && seconds_now() > self->next_drawing) {
        double done = is_sending ? sent : received, all = is_sending ? to_send : to_receive;
        progress_show(done / all, "%s %s, %.1f MB", is_sending ? "sending" : "fetching", self->call->label, all / 1e6);
        self->next_drawing = seconds_now() + 0.1;
    }
    return interrupted && !(self->call->must_finish && to_send > 0 && !is_sending);
}

/* Redirects are not followed, and no proxy sees what is meant for this machine. */
static void set_route(const connection *link, const char *url) {
    CURL *curl = link->curl;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "kiln/" RAYKILN_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 15L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, 15L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, 5L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L << 10);
    if (link->server.is_loopback || link->server.token_is_local) {
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
    if (getenv("SSL_CERT_FILE")) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    }
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *start, const char *value) {
    char line[1024];
    (void)snprintf(line, sizeof line, "%s%s", start, value ? value : "");
    return value && *value ? curl_slist_append(headers, line) : headers;
}

static void set_request(CURL *curl, const request *call) {
    if (call->form) {
        curl_easy_setopt(curl, CURLOPT_MIMEPOST, call->form);
    } else if (call->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body.data);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
}

static CURLcode attempt(connection *link, const target *path, transfer *self, reply *out) {
    CURL *curl = link->curl;
    char url[sizeof link->server.url + sizeof path->text];
    (void)snprintf(url, sizeof url, "%s%s", link->server.url, path->text);
    cJSON_Delete(out->json);
    *out = (reply){.text = out->text, .capacity = out->capacity};
    self->answer = out;
    if (!reply_append(out, "", 0)) {
        return CURLE_OUT_OF_MEMORY;
    }
    self->reason[0] = 0;
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    headers = add_header(headers, "Authorization: Bearer ", link->server.token);
    headers = add_header(headers, "Idempotency-Key: ", self->call->idempotency_key);
    set_route(link, url);
    set_request(curl, self->call);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, self->reason);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, self);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &out->status);
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    out->json = out->size && *out->text == '{' ? cJSON_ParseWithOpts(out->text, NULL, true) : NULL;
    if (code != CURLE_OK && !*self->reason) {
        (void)snprintf(self->reason, sizeof self->reason, "%s", curl_easy_strerror(code));
    }
    return code;
}

bool connection_probe(connection *link) {
    reply answer = {0};
    const target path = {"/healthz"};
    CURLcode code = attempt(link, &path, &(transfer){.curl = link->curl, .call = &(request){0}}, &answer);
    reply_free(&answer);
    return code != CURLE_COULDNT_CONNECT;
}

static bool is_local_fault(CURLcode code) {
    return code == CURLE_WRITE_ERROR || code == CURLE_READ_ERROR || code == CURLE_OUT_OF_MEMORY;
}

static bool may_pass(const connection *link, CURLcode code, long status) {
    return code == CURLE_OK ? status == 429 || (status >= 502 && status <= 504)
                            : link->has_answered && !is_local_fault(code);
}

/* False once the patience has run out, or at a signal. */
static bool wait_to_retry(connection *link, double since) {
    do {
        double waited = seconds_now() - since;
        if (waited >= link->patience_seconds || interrupted) {
            return false;
        }
        usleep((useconds_t)(1e6 * fmin(0.05 + waited / 4, 2)));
    } while (!address_renew(&link->server));
    return true;
}

bool http_exchange(connection *link, const target *path, request call, reply *out) {
    if (strlen(path->text) == sizeof path->text - 1) {
        return fail(STATUS_USAGE, "the options are too long");
    }
    transfer self = {.curl = link->curl, .call = &call, .next_drawing = seconds_now() + 0.2};
    CURLcode code = interrupted ? CURLE_ABORTED_BY_CALLBACK : attempt(link, path, &self, out);
    if (call.is_optional) {
        return code == CURLE_OK;
    }
    double since = seconds_now();
    for (bool first = true; !interrupted && !call.only_once && may_pass(link, code, out->status); first = false) {
        link->has_answered = true;
        if (first && link->patience_seconds > 0) {
            link->outages++;
            note("Waiting for the server (%s)", code == CURLE_OK ? json_text(out->json, "detail") : self.reason);
        }
        if (!wait_to_retry(link, since)) {
            break;
        }
        if (call.download && (fseek(call.download, 0, SEEK_SET) != 0 || ftruncate(fileno(call.download), 0) != 0)) {
            return fail(STATUS_FAULT, "cannot start the download again: %m");
        }
        code = attempt(link, path, &self, out);
    }
    if (code == CURLE_OK && !(interrupted && out->status >= 300)) {
        return link->has_answered = true;
    }
    if (interrupted) {
        return false;
    }
    if (is_local_fault(code)) {
        return fail(STATUS_FAULT, "%s", self.reason);
    }
    return fail(STATUS_UNREACHABLE, "cannot reach %s: %s%s", link->server.url, self.reason,
                link->server.is_guessed ? "; start kilnd, or set RAYKILN_URL" : "");
}

static exit_status status_of(long http_status) {
    static const struct {
        long http;
        exit_status exit;
    } known[] = {
        {400, STATUS_BAD_JOB},     {401, STATUS_DENIED},      {403, STATUS_DENIED},      {404, STATUS_ABSENT},
        {409, STATUS_ABSENT},      {413, STATUS_BAD_JOB},     {422, STATUS_BAD_JOB},     {429, STATUS_NO_ROOM},
        {502, STATUS_UNREACHABLE}, {503, STATUS_UNREACHABLE}, {504, STATUS_UNREACHABLE}, {507, STATUS_NO_ROOM},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (known[i].http == http_status) {
            return known[i].exit;
        }
    }
    return STATUS_FAULT;
}

bool http_check(const connection *link, const reply *answer) {
    if (answer->status / 100 == 2) {
        return true;
    }
    exit_status status = status_of(answer->status);
    if (!*json_text(answer->json, "detail")) {
        return fail(status, "%s answered with status %ld; is it a Raykiln server?", link->server.url, answer->status);
    }
    print_json(answer->text);
    if (answer->status == 401 && !*link->server.token) {
        return fail(status, "%s needs a token; set RAYKILN_TOKEN", link->server.url);
    }
    fail(status, "%s", json_text(answer->json, "detail"));
    const cJSON *first = cJSON_GetArrayItem(cJSON_GetObjectItem(answer->json, "errors"), 0);
    for (const cJSON *each = first ? first->next : NULL; each; each = each->next) {
        warn("%s: %s", json_text(each, "pointer"), json_text(each, "detail"));
    }
    return false;
}

bool http_call(connection *link, const target *path, request call, reply *out) {
    return http_exchange(link, path, call, out) && http_check(link, out) &&
           (out->json || !out->size || fail(STATUS_FAULT, "%s is not a Raykiln server", link->server.url));
}
