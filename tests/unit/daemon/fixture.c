#include "tests/unit/daemon/fixture.h"

#include "daemon/store/files.h"

#include <dirent.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int fixture_setup(void **state) {
    fixture *test = calloc(1, sizeof *test);
    if (!test) {
        return -1;
    }
    *state = test;
    test->folder = path_join(P_tmpdir, "raykiln-test-XXXXXX");
    test->options = settings_defaults();
    if (!mkdtemp(test->folder.text)) {
        return -1;
    }
    memcpy(test->options.store.data_folder, test->folder.text, sizeof test->folder.text);
    return 0;
}

int fixture_teardown(void **state) {
    fixture *test = *state;
    stop_service(test);
    folder_remove(test->folder.text);
    arena_free(&test->memory);
    free(test);
    return 0;
}

void stop_service(fixture *test) {
    service_stop(test->daemon);
    test->daemon = NULL;
}

void start_service(fixture *test, const char *devices) {
    stop_service(test);
    kiln_error error;
    (void)snprintf(test->options.engine.devices, sizeof test->options.engine.devices, "%s", devices);
    test->daemon = service_start(&test->options, &error);
    assert_succeeds(test->daemon, error);
    test->who = service_administrator(test->daemon);
    size_t count = 0;
    assert_succeeds(service_list_devices(test->daemon, &test->who, &test->memory, &count, &error), error);
    for (size_t i = 0; i < count; i++) {
        wait_until(*get_device(test, i).model || get_device(test, i).drained);
    }
}

void pause_or_fail(usec began, const char *condition) {
    if (clock_steady() - began > 60 * USEC_PER_SECOND) {
        fail_msg("waited too long for %s", condition);
    }
    usleep(1000);
}

const char *text_of(fixture *test, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return arena_strdup(&test->memory, text);
}

byte_span bytes_of(const char *text) {
    return (byte_span){(const uint8_t *)text, strlen(text)};
}

size_t count_entries(const char *folder) {
    DIR *entries = opendir(folder);
    size_t count = 0;
    while (entries && readdir(entries)) {
        count++;
    }
    assert_true(entries && closedir(entries) == 0);
    return count - 2;
}

size_t count_in(const fixture *test, const char *inner) {
    return count_entries(path_join(test->folder.text, inner).text);
}

const char *sphere_job(fixture *test, double radius, const char *render) {
    return text_of(test, "{\"objects\": [{\"type\": \"sphere\", \"radius\": %g}], \"render\": {%s}}", radius, render);
}

bool try_submit(fixture *test, const job_request *request, job_receipt *out, kiln_error *error) {
    error_list errors = {0};
    bool ok = service_submit(test->daemon, &test->who, request, out, &errors);
    *error = errors.items[0];
    return ok;
}

const char *submit_request(fixture *test, const job_request *request) {
    job_receipt receipt;
    assert_allowed(try_submit(test, request, &receipt, &error));
    return text_of(test, "%s", receipt.id.text);
}

const char *submit(fixture *test, const char *document) {
    return submit_request(
        test, &(job_request){.document = bytes_of(document), .priority = PRIORITY_NORMAL, .awaited = RESULT_NPY});
}

upload *upload_of(fixture *test, const char *name, const char *contents) {
    upload *files = NULL;
    assert_allowed((files = service_upload(test->daemon, &test->who, &error)) &&
                   upload_begin_file(files, name, &error) && upload_write(files, contents, strlen(contents), &error));
    return files;
}

const char *triangle_file(fixture *test, const char *comment) {
    return text_of(test,
                   "ply\nformat ascii 1.0\ncomment %s\nelement vertex 3\nproperty float x\nproperty float y\n"
                   "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
                   "0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
                   comment);
}

const char *mesh_job(fixture *test, const char *file) {
    return text_of(test, "{\"objects\": [{\"type\": \"mesh\", \"file\": \"%s\"}], \"render\": {" SMALL_RENDER "}}",
                   file);
}

const char *put_asset(fixture *test, const char *contents) {
    const char *name = text_of(test, "%s", digest_of(bytes_of(contents)).hex);
    upload *files = upload_of(test, "", contents);
    asset_snapshot asset;
    bool is_new = false;
    assert_allowed(service_put_asset(test->daemon, &test->who, name, files, &asset, &is_new, &error));
    upload_free(files);
    return name;
}

caller new_caller(fixture *test, token_request request, token_secret *secret) {
    token_snapshot token;
    token_secret unwanted;
    secret = secret ? secret : &unwanted;
    caller who;
    assert_allowed(service_create_token(test->daemon, &test->who, &request, &test->memory, &token, secret, &error));
    assert_allowed(service_authenticate(test->daemon, secret->text, &who, &error));
    return who;
}

void drain_cpu(fixture *test, bool drain) {
    caller admin = service_administrator(test->daemon);
    assert_allowed(service_drain(test->daemon, &admin, "cpu", drain, &error));
}

job_page list_jobs(fixture *test, job_query query) {
    job_page page;
    assert_allowed(service_list_jobs(test->daemon, &test->who, &query, &test->memory, &page, &error));
    return page;
}

user_snapshot get_user(fixture *test, const char *name) {
    caller admin = service_administrator(test->daemon);
    size_t count = 0;
    const user_snapshot *users = NULL;
    assert_allowed(users = service_list_users(test->daemon, &admin, &test->memory, &count, &error));
    while (count > 0 && strcmp(users[count - 1].name, name) != 0) {
        count--;
    }
    assert_true(count > 0);
    return users[count - 1];
}

job_snapshot get_job(fixture *test, const char *id) {
    job_snapshot job;
    kiln_error error;
    assert_succeeds(service_get_job(test->daemon, &test->who, id, &test->memory, &job, &error), error);
    return job;
}

bool job_exists(fixture *test, const char *id) {
    job_snapshot job;
    kiln_error error;
    bool found = service_get_job(test->daemon, &test->who, id, &test->memory, &job, &error);
    assert_true(found || error.code == ERROR_NOT_FOUND);
    return found;
}

static void raise_flag(void *flag) {
    *(atomic_bool *)flag = true;
}

/* It outlives a test that fails while it waits. */
static job_watch *new_watch(fixture *test) {
    job_watch *watch = arena_alloc(&test->memory, 1, sizeof *watch);
    *watch = (job_watch){.notify = raise_flag, .context = arena_alloc(&test->memory, 1, sizeof(atomic_bool))};
    return watch;
}

static void await_watch(const job_watch *watch) {
    wait_until(*(atomic_bool *)watch->context);
    assert_succeeds(watch->error.code == ERROR_NONE, watch->error);
}

job_snapshot await_end(fixture *test, const char *id) {
    job_watch *watch = new_watch(test);
    service_watch_frame(test->daemon, &test->who, id, UINT32_MAX, watch);
    await_watch(watch);
    return get_job(test, id);
}

byte_span get_result(fixture *test, const char *id, result_key key) {
    result_file file;
    kiln_error error = {0};
    result_status status = service_open_result(test->daemon, &test->who, id, key, &file, &error);
    if (status == RESULT_NOT_MADE) {
        job_watch *watch = new_watch(test);
        service_make_result(test->daemon, &test->who, id, key, watch);
        await_watch(watch);
        file = watch->file;
        error = watch->error;
        status = error.code ? RESULT_REFUSED : RESULT_OPENED;
    }
    assert_succeeds(status == RESULT_OPENED, error);
    uint8_t *data = arena_alloc(&test->memory, file.size, 1);
    assert_int_equal(read(file.fd, data, file.size), file.size);
    close(file.fd);
    return (byte_span){data, file.size};
}

byte_span await_npy(fixture *test, const char *id) {
    job_snapshot job = await_end(test, id);
    assert_string_equal(job.error ? job.error->message : job_state_name(job.state), "done");
    return get_result(test, id, RESULT_NPY);
}

void assert_same_bytes(byte_span a, byte_span b) {
    assert_int_equal(a.size, b.size);
    assert_true(memcmp(a.data, b.data, a.size) == 0);
}

device_snapshot get_device(fixture *test, size_t index) {
    size_t count = 0;
    kiln_error error;
    const device_snapshot *devices = service_list_devices(test->daemon, &test->who, &test->memory, &count, &error);
    assert_true(index < count);
    return devices[index];
}

void cancel_job(fixture *test, const char *id) {
    kiln_error error;
    assert_succeeds(service_cancel(test->daemon, &test->who, id, &error), error);
}

void delete_job(fixture *test, const char *id) {
    kiln_error error;
    assert_succeeds(service_delete(test->daemon, &test->who, id, &error), error);
}
