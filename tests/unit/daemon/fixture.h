/* A service on a temporary data folder, and calls on it that fail the test when they fail. */
#pragma once

#include "daemon/service.h"
#include "daemon/store/folder.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The insides of `render`. */
#define SMALL_RENDER "\"width\": 17, \"height\": 19, \"samples\": 4"
#define ENDLESS_RENDER "\"width\": 128, \"height\": 128, \"samples\": 1000000"

typedef struct {
    file_path folder; /* Temporary, and the data folder. */
    settings options;
    service *daemon; /* NULL until started. */
    caller who;      /* Makes the calls below. Starting the service makes it the administrator. */
    arena memory;    /* For all that the calls below return. */
} fixture;

int fixture_setup(void **state);
int fixture_teardown(void **state);
#define fixture_test(function) cmocka_unit_test_setup_teardown(function, fixture_setup, fixture_teardown)

/* Stops the service first if it runs. Returns once every device is ready. */
void start_service(fixture *test, const char *devices);
void stop_service(fixture *test);

/* Fails the test with the error's message. */
#define assert_succeeds(call, error)                                                                                   \
    if (!(call))                                                                                                       \
    fail_msg("%s: %s", #call, (error).message)
/* For a call that takes `&error`, which this declares. */
#define assert_allowed(call)                                                                                           \
    do {                                                                                                               \
        kiln_error error = {0};                                                                                        \
        assert_succeeds(call, error);                                                                                  \
    } while (0)
#define assert_refused(call, expected_code)                                                                            \
    do {                                                                                                               \
        kiln_error error = {0};                                                                                        \
        assert_false(call);                                                                                            \
        assert_int_equal(error.code, expected_code);                                                                   \
    } while (0)

/* Polls, and fails the test after a minute. */
#define wait_until(condition)                                                                                          \
    for (usec wait_began = clock_steady(); !(condition);)                                                              \
    pause_or_fail(wait_began, #condition)
void pause_or_fail(usec began, const char *condition);

const char *text_of(fixture *test, const char *format, ...) __attribute__((format(printf, 2, 3)));
byte_span bytes_of(const char *text);
size_t count_entries(const char *folder);
/* In a folder of the data folder, such as "files". */
size_t count_in(const fixture *test, const char *inner);

/* A lit sphere, whose scene depends on `radius` alone. `render` is the inside of that object. */
const char *sphere_job(fixture *test, double radius, const char *render);
/* These return the job's id. */
const char *submit_request(fixture *test, const job_request *request);
const char *submit(fixture *test, const char *document);
/* Gives the first error. */
bool try_submit(fixture *test, const job_request *request, job_receipt *out, kiln_error *error);
/* One file, for the caller to free. */
upload *upload_of(fixture *test, const char *name, const char *contents);
/* A PLY file, with a comment that makes it differ. */
const char *triangle_file(fixture *test, const char *comment);
const char *mesh_job(fixture *test, const char *file);
/* Returns its SHA-256. */
const char *put_asset(fixture *test, const char *contents);

/* Makes a token as `test->who`, and gives its holder. `secret` may be NULL. */
caller new_caller(fixture *test, token_request request, token_secret *secret);
/* Keeps jobs queued, or lets them run. */
void drain_cpu(fixture *test, bool drain);
job_page list_jobs(fixture *test, job_query query);
user_snapshot get_user(fixture *test, const char *name);

job_snapshot get_job(fixture *test, const char *id);
bool job_exists(fixture *test, const char *id);
job_snapshot await_end(fixture *test, const char *id);
/* Makes it first if need be. */
byte_span get_result(fixture *test, const char *id, result_key key);
/* Waits for the job, which must succeed, and returns its NPY file. */
byte_span await_npy(fixture *test, const char *id);
void assert_same_bytes(byte_span a, byte_span b);
device_snapshot get_device(fixture *test, size_t index);
void cancel_job(fixture *test, const char *id);
void delete_job(fixture *test, const char *id);
