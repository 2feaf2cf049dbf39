/* The service with real workers on the CPU: what tests/e2e cannot set or see through HTTP. */
#include "daemon/children/roles.h"
#include "tests/unit/daemon/fixture.h"

#include <string.h>

static const char *submit_mesh(fixture *test, const char *contents) {
    upload *files = upload_of(test, "a.ply", contents);
    const char *id =
        submit_request(test, &(job_request){.document = bytes_of(mesh_job(test, "a.ply")), .files = files});
    upload_free(files);
    return id;
}

static void a_job_gives_an_npy_and_a_png_on_demand(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *document = sphere_job(test, 1, SMALL_RENDER);
    const char *id = submit(test, document);
    picture image;
    kiln_error error;
    assert_true(picture_view_npy(await_npy(test, id), &image, &error));
    assert_true(image.width == 17 && image.height == 19);
    assert_true(picture_value(&image, (size_t)3 * (9 * 17 + 8)) > 0);
    job_snapshot job = get_job(test, id);
    assert_true(job.progress == 1 && job.stats.launches > 0 && job.expires == 0);
    assert_true(job.created <= job.started && job.started <= job.finished);
    assert_int_equal(job.stats.samples, 17 * 19 * 4);
    assert_string_equal(job.devices[0], "cpu");

    result_file file;
    assert_int_equal(service_open_result(test->daemon, &test->who, id, RESULT_PNG, &file, &error), RESULT_NOT_MADE);
    const char *eager = submit_request(test, &(job_request){.document = bytes_of(document), .awaited = RESULT_PNG});
    await_end(test, eager);
    assert_int_equal(count_in(test, text_of(test, "jobs/%s", eager)), 4); /* With its film and frame.json. */
    assert_same_bytes(get_result(test, id, RESULT_PNG), get_result(test, eager, RESULT_PNG));
}

static void a_job_cancelled_in_the_queue_has_an_empty_picture(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    for (int i = 0; i < 4; i++) {
        submit(test, sphere_job(test, 1, ENDLESS_RENDER));
    }
    const char *id = submit(test, sphere_job(test, 1, SMALL_RENDER));
    cancel_job(test, id);
    assert_int_equal(await_end(test, id).state, JOB_CANCELLED);
    picture image;
    kiln_error error;
    assert_true(picture_view_npy(get_result(test, id, RESULT_NPY), &image, &error));
    assert_true(image.width == 17 && picture_value(&image, (size_t)3 * (9 * 17 + 8)) == 0);
}

static void files_go_with_the_last_job_that_uses_them(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *first = submit_mesh(test, triangle_file(test, ""));
    const char *second = submit_mesh(test, triangle_file(test, ""));
    delete_job(test, first);
    assert_false(job_exists(test, first));
    await_npy(test, second);
    start_service(test, "cpu");
    assert_int_equal(count_in(test, "files"), 1);
    delete_job(test, second);
    assert_int_equal(count_in(test, "files") + count_in(test, "jobs"), 0);
}

static void a_bad_file_fails_its_job_with_a_pointer(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *id = submit_mesh(test, "ply\nnonsense");
    await_end(test, id);
    start_service(test, "cpu");
    job_snapshot job = get_job(test, id);
    assert_int_equal(job.state, JOB_FAILED);
    assert_int_equal(job.error->code, ERROR_INVALID);
    assert_non_null(strstr(job.error->pointer, "/objects/0"));
    assert_int_equal(count_in(test, "cache"), 0);
}

static void a_transient_job_expires(void **state) {
    fixture *test = *state;
    test->options.store.transient_lifetime = 200 * USEC_PER_MS;
    start_service(test, "cpu");
    const char *kept = submit(test, sphere_job(test, 1, SMALL_RENDER));
    const char *id = submit_request(
        test, &(job_request){.document = bytes_of(sphere_job(test, 2, SMALL_RENDER)), .caller_waits = true});
    wait_until(!job_exists(test, id) && count_in(test, "jobs") == 1 && count_in(test, "files") == 0);
    await_npy(test, kept);
}

static void lists_merge_live_and_stored_jobs(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *ids[5];
    for (int i = 0; i < 5; i++) {
        ids[i] = submit(test, sphere_job(test, 1, i % 2 ? ENDLESS_RENDER : SMALL_RENDER));
        wait_until(get_job(test, ids[i]).state == (i % 2 ? JOB_RUNNING : JOB_DONE));
    }
    job_page page = {0};
    for (int i = 4; i >= 0; i -= 2) {
        page = list_jobs(test, (job_query){.after = page.next, .limit = 2});
        assert_int_equal(page.count, i ? 2 : 1);
        assert_int_equal(page.next != 0, i != 0);
        assert_string_equal(page.jobs[0].id.text, ids[i]);
    }
    page = list_jobs(test, (job_query){.has_state = true, .state = JOB_RUNNING, .limit = 2});
    assert_true(page.count == 2 && page.next == 0);
    assert_string_equal(page.jobs[1].id.text, ids[1]);
    assert_int_equal(list_jobs(test, (job_query){.has_state = true, .state = JOB_DONE, .limit = 9}).count, 3);
    assert_int_equal(list_jobs(test, (job_query){.has_state = true, .state = JOB_QUEUED, .limit = 9}).count, 0);
}

static void a_second_daemon_on_the_folder_is_refused(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    kiln_error error;
    assert_null(service_start(&test->options, &error));
    assert_non_null(strstr(error.message, "in use by another kilnd"));
    await_npy(test, submit(test, sphere_job(test, 1, SMALL_RENDER)));
}

int main(int argc, char **argv) {
    int status = 0;
    if (role_run(argc, argv, &status)) {
        return status;
    }
    const struct CMUnitTest tests[] = {
        fixture_test(a_job_gives_an_npy_and_a_png_on_demand),
        fixture_test(a_job_cancelled_in_the_queue_has_an_empty_picture),
        fixture_test(files_go_with_the_last_job_that_uses_them),
        fixture_test(a_bad_file_fails_its_job_with_a_pointer),
        fixture_test(a_transient_job_expires),
        fixture_test(lists_merge_live_and_stored_jobs),
        fixture_test(a_second_daemon_on_the_folder_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
