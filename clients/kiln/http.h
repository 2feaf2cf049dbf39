/* Requests to the server, over one connection. Once the server has answered, they outlast its restarts. */
#pragma once

#include "clients/kiln/address.h"
#include "core/base/file.h"

#include <cJSON.h>
#include <curl/curl.h>
#include <stdio.h>

typedef struct {
    address server;
    double patience_seconds;
    unsigned outages; /* How often the server has gone away and come back. */
    bool has_answered;
    CURL *curl;
} connection;

/* A path with its query. One that does not fit fails its request. */
typedef struct {
    char text[16384];
} target;

target target_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Does nothing if the value is NULL. */
void target_add(target *path, const char *key, const char *value);

typedef struct {
    const char *method; /* NULL for GET. */
    byte_span body;
    curl_mime *form;
    const char *idempotency_key;
    const char *label; /* For the progress bar of a long transfer. */
    FILE *download;    /* Takes the body of a success, in place of the reply. Emptied for each retry. */
    bool only_once;    /* Repeating it could do harm. */
    bool is_optional;  /* It is tried once, and its failure is not reported. */
    bool must_finish;  /* Ctrl-C does not stop it once it has been sent. */
} request;

/* Start from {0}. A request replaces what was there, and uses its memory again. */
typedef struct {
    long status;
    char *text; /* With a NUL after `size` bytes. */
    size_t size, capacity;
    cJSON *json; /* NULL if the body is something else. */
} reply;

bool connection_open(connection *link);
void connection_close(connection *link);
/* Whether anything answers at the address. It reports nothing. */
bool connection_probe(connection *link);

/* True if the server answered, with any status. */
bool http_exchange(connection *link, const target *path, request call, reply *out);
/* Reports a reply that is not a success. */
bool http_check(const connection *link, const reply *answer);
/* Both of those, for a reply that must be JSON or empty. */
bool http_call(connection *link, const target *path, request call, reply *out);
void reply_free(reply *answer);

/* From then on, Ctrl-C, SIGTERM and SIGHUP fail the request under way, without a message. */
void interrupt_catch(void);
bool interrupt_is_pending(void);
/* Lets requests run again. Another signal then ends the program. */
void interrupt_accept(void);

double seconds_now(void);

/* "" and 0 for what is absent or of another type. */
const char *json_text(const cJSON *object, const char *key);
double json_amount(const cJSON *object, const char *key);
