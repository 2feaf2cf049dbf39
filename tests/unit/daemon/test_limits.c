/* What is refused, kept and removed: limits, expiry, assets, leftovers and old databases. */
#include "daemon/children/roles.h"
#include "daemon/store/recipe.h"
#include "tests/unit/daemon/fixture.h"

#include <string.h>
#include <unistd.h>

static bool may_submit(fixture *test, const char *render, kiln_error *error) {
    job_receipt receipt;
    return try_submit(test, &(job_request){.document = bytes_of(sphere_job(test, 1, render))}, &receipt, error);
}

static bool has_asset(fixture *test, const char *name) {
    asset_snapshot asset;
    kiln_error error;
    return service_get_asset(test->daemon, &test->who, name, &asset, &error);
}

static const char *write_text(fixture *test, const char *name, const char *text) {
    const char *path = text_of(test, "%s/%s", test->folder.text, name);
    byte_span bytes = bytes_of(text);
    assert_allowed(file_write(path, &bytes, 1, false, &error));
    return path;
}

static void the_limit_on_jobs_is_each_users_and_binds_their_visitors(void **state) {
    fixture *test = *state;
    test->options.store.user_queued_jobs = 1;
    start_service(test, "cpu");
    const char *done = submit(test, sphere_job(test, 1, SMALL_RENDER));
    await_npy(test, done);
    const char *id = submit(test, sphere_job(test, 1, ENDLESS_RENDER));
    start_service(test, "cpu");
    caller admin = test->who;
    caller ada = new_caller(test, (token_request){.kind = CALLER_USER, .user = "ada"}, NULL);
    assert_refused(service_patch(test->daemon, &admin, done, &(job_patch){.samples = 9}, &error), ERROR_TOO_MANY);
    caller visitor = test->who = new_caller(test, (token_request){.kind = CALLER_VISITOR}, NULL);
    assert_refused(may_submit(test, SMALL_RENDER, &error), ERROR_TOO_MANY);
    test->who = ada;
    assert_allowed(may_submit(test, SMALL_RENDER, &error));
    assert_allowed(service_delete(test->daemon, &admin, id, &error));
    test->who = visitor;
    assert_allowed(may_submit(test, SMALL_RENDER, &error));
}

static void queued_jobs_count_towards_a_users_disk_with_what_they_will_take(void **state) {
    fixture *test = *state;
    const char *render = "\"width\": 100, \"height\": 100, \"samples\": 1";
    test->options.store.user_disk_bytes = 600000;
    start_service(test, "cpu");
    drain_cpu(test, true);
    const char *id = submit(test, sphere_job(test, 1, render));
    assert_refused(may_submit(test, render, &error), ERROR_NO_SPACE);
    drain_cpu(test, false);
    await_npy(test, id);
    get_result(test, id, RESULT_PNG);
    const char *folder = text_of(test, "%s/jobs/%s", test->folder.text, id);
    wait_until(get_user(test, "admin").disk_bytes == folder_bytes(folder) + strlen(sphere_job(test, 1, render)));
    user_snapshot before = get_user(test, "admin");
    delete_job(test, id);
    start_service(test, "cpu");
    user_snapshot after = get_user(test, "admin");
    assert_true(after.disk_bytes == 0 && after.device_seconds == before.device_seconds && after.device_seconds > 0);
    assert_allowed(may_submit(test, render, &error));
}

static void the_reserve_drops_caches_and_refuses_new_work_only(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *id = submit(test, sphere_job(test, 1, SMALL_RENDER));
    byte_span image = await_npy(test, id);
    drain_cpu(test, true);
    const char *accepted = submit(test, sphere_job(test, 2, SMALL_RENDER));
    test->options.store.reserved_bytes = UINT64_C(1) << 60;
    service_reload(test->daemon, &test->options);
    drain_cpu(test, false);
    await_npy(test, accepted);
    assert_refused(may_submit(test, SMALL_RENDER, &error), ERROR_NO_SPACE);
    assert_int_equal(count_in(test, "cache"), 0);
    assert_same_bytes(get_result(test, id, RESULT_NPY), image);
    assert_int_equal(list_jobs(test, (job_query){.limit = 9}).count, 2);
}

static void a_job_expires_when_it_shows_and_no_later_than_the_administrator_allows(void **state) {
    fixture *test = *state;
    const usec hour = 3600 * USEC_PER_SECOND;
    start_service(test, "cpu");
    const char *kept = submit(test, sphere_job(test, 1, SMALL_RENDER));
    await_npy(test, kept);
    test->options.store.result_lifetime = hour;
    service_reload(test->daemon, &test->options);
    const char *id = submit_request(
        test, &(job_request){.document = bytes_of(sphere_job(test, 1, SMALL_RENDER)), .expires_in = 2 * hour});
    job_snapshot job = await_end(test, id);
    assert_true(job.expires == job.finished + hour && get_job(test, kept).expires == 0);
    assert_allowed(service_patch(test->daemon, &test->who, id, &(job_patch){.has_expiry = true}, &error));
    assert_int_equal(get_job(test, id).expires, job.expires);
    assert_allowed(
        service_patch(test->daemon, &test->who, id, &(job_patch){.has_expiry = true, .expires_in = 1}, &error));
    wait_until(!job_exists(test, id) && count_in(test, "jobs") == 1);
    assert_true(job_exists(test, kept));
}

static void an_asset_must_match_its_name_and_outlives_deletion_in_its_jobs(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    drain_cpu(test, true);
    const char *name = put_asset(test, triangle_file(test, ""));
    upload *files = upload_of(test, "", "other contents");
    asset_snapshot asset;
    bool is_new = false;
    assert_refused(service_put_asset(test->daemon, &test->who, name, files, &asset, &is_new, &error), ERROR_INVALID);
    upload_free(files);
    assert_int_equal(count_in(test, "files"), 1);
    const char *id = submit(test, mesh_job(test, text_of(test, "sha256:%s", name)));
    assert_allowed(service_delete_asset(test->daemon, &test->who, name, &error));
    start_service(test, "cpu");
    assert_false(has_asset(test, name));
    drain_cpu(test, false);
    await_npy(test, id);
    delete_job(test, id);
    assert_int_equal(count_in(test, "files"), 0);
}

static void only_assets_that_nothing_needs_are_evicted(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    drain_cpu(test, true);
    const char *names[4];
    for (int i = 0; i < 4; i++) {
        names[i] = put_asset(test, triangle_file(test, text_of(test, "%d", i)));
    }
    const char *id = submit(test, mesh_job(test, text_of(test, "sha256:%s", names[0])));
    submit_request(test, &(job_request){.document = bytes_of(mesh_job(test, text_of(test, "sha256:%s", names[1]))),
                                        .channel = "transient"});
    digest listed;
    assert_true(digest_parse(names[2], &listed));
    new_caller(test, (token_request){.kind = CALLER_VISITOR, .limits = {.assets = &listed, .asset_count = 1}}, NULL);
    put_asset(test, triangle_file(test, "3")); /* So it is looked at last. */
    test->options.store.asset_lifetime = 100 * USEC_PER_MS;
    service_reload(test->daemon, &test->options);
    wait_until(!has_asset(test, names[3]));
    assert_true(has_asset(test, names[0]) && has_asset(test, names[1]) && has_asset(test, names[2]));
    drain_cpu(test, false);
    await_npy(test, id);
    wait_until(!has_asset(test, names[0]) && !has_asset(test, names[1]));
    assert_true(has_asset(test, names[2]));
}

static void a_large_document_is_kept_as_a_file(void **state) {
    fixture *test = *state;
    enum {
        SIZE = 100000
    };
    start_service(test, "cpu");
    drain_cpu(test, true);
    const char *small = sphere_job(test, 1, SMALL_RENDER);
    char *large = memset(arena_alloc(&test->memory, SIZE + 1, 1), ' ', SIZE);
    memcpy(large, small, strlen(small)); // NOLINT(bugprone-not-null-terminated-result)
    const char *id = submit(test, large);
    stop_service(test);
    assert_int_equal(count_in(test, "files"), 2);
    start_service(test, "cpu");
    drain_cpu(test, false);
    await_npy(test, id);
    delete_job(test, id);
    assert_int_equal(count_in(test, "files") + get_user(test, "admin").disk_bytes, 0);
}

static void what_a_crash_left_is_removed(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    drain_cpu(test, true);
    const char *id = submit(test, sphere_job(test, 1, SMALL_RENDER));
    const char *asset = put_asset(test, "kept");
    stop_service(test);
    const char *leftovers[] = {
        write_text(test, text_of(test, "files/%s", digest_of(bytes_of("x")).hex), "x"),
        write_text(test, text_of(test, "jobs/%s", job_id_generate().text), ""),
        write_text(test, text_of(test, "jobs/%s/0.film.abcdef.tmp", id), ""),
        write_text(test, "drafts/file.abcdef.tmp", ""),
    };
    start_service(test, "cpu");
    for (size_t i = 0; i < sizeof leftovers / sizeof *leftovers; i++) {
        wait_until(access(leftovers[i], F_OK) != 0);
    }
    assert_int_equal(path_bytes(text_of(test, "%s/files/%s", test->folder.text, asset)), 4);
    drain_cpu(test, false);
    await_npy(test, id);
}

int main(int argc, char **argv) {
    int status = 0;
    if (role_run(argc, argv, &status)) {
        return status;
    }
    const struct CMUnitTest tests[] = {
        fixture_test(the_limit_on_jobs_is_each_users_and_binds_their_visitors),
        fixture_test(queued_jobs_count_towards_a_users_disk_with_what_they_will_take),
        fixture_test(the_reserve_drops_caches_and_refuses_new_work_only),
        fixture_test(a_job_expires_when_it_shows_and_no_later_than_the_administrator_allows),
        fixture_test(an_asset_must_match_its_name_and_outlives_deletion_in_its_jobs),
        fixture_test(only_assets_that_nothing_needs_are_evicted),
        fixture_test(a_large_document_is_kept_as_a_file),
        fixture_test(what_a_crash_left_is_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
