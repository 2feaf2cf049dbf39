/* Who may do what: tokens, visitors, links, and what users cannot learn of each other. */
#include "daemon/children/roles.h"
#include "daemon/store/token.h"
#include "tests/unit/daemon/fixture.h"

#include <string.h>
#include <unistd.h>

static caller new_user(fixture *test, const char *name) {
    test->who = service_administrator(test->daemon);
    return test->who = new_caller(test, (token_request){.kind = CALLER_USER, .user = name}, NULL);
}

static caller new_visitor(fixture *test, visitor_limits limits) {
    return new_caller(test, (token_request){.kind = CALLER_VISITOR, .limits = limits}, NULL);
}

static bool may_read(fixture *test, const caller *who, const char *id, kiln_error *error) {
    job_snapshot job;
    return service_get_job(test->daemon, who, id, &test->memory, &job, error);
}

static bool may_submit(fixture *test, const char *document, kiln_error *error) {
    job_receipt receipt;
    return try_submit(test, &(job_request){.document = bytes_of(document)}, &receipt, error);
}

static bool may_mint(fixture *test, token_request request, kiln_error *error) {
    token_snapshot token;
    token_secret secret;
    return service_create_token(test->daemon, &test->who, &request, &test->memory, &token, &secret, error);
}

static link_signature sign(fixture *test, const caller *who, const char *id) {
    job_id job;
    assert_true(job_id_parse(id, &job));
    return service_sign_link(test->daemon, who, &job);
}

static void a_token_lasts_through_a_restart_and_its_secret_is_not_stored(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    token_secret secret;
    caller ada = new_caller(test, (token_request){.kind = CALLER_USER, .user = "ada"}, &secret);
    stop_service(test);
    byte_span database;
    assert_allowed(file_map(path_join(test->folder.text, "jobs.db").text, &database, &error));
    assert_non_null(memmem(database.data, database.size, ada.token.text, strlen(ada.token.text)));
    assert_null(memmem(database.data, database.size, secret.text, strlen(secret.text)));
    file_unmap(&database);

    start_service(test, "cpu");
    assert_allowed(service_authenticate(test->daemon, secret.text, &ada, &error));
    assert_true(ada.kind == CALLER_USER && strcmp(ada.user, "ada") == 0);
    const char *wrong[] = {"", ada.token.text, text_of(test, "%s", token_hash(secret.text).hex), secret.text + 1};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        assert_refused(service_authenticate(test->daemon, wrong[i], &ada, &error), ERROR_UNAUTHORIZED);
    }
}

static void a_lost_admin_token_is_replaced_and_the_old_one_ends(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *id = submit(test, sphere_job(test, 1, SMALL_RENDER));
    caller old = test->who;
    caller other = new_caller(test, (token_request){.kind = CALLER_ADMINISTRATOR, .user = "ada"}, NULL);
    assert_refused(service_revoke_token(test->daemon, &other, old.token.text, &error), ERROR_CONFLICT);
    file_path path = path_join(test->folder.text, "admin.token");
    assert_int_equal(unlink(path.text), 0);
    service_reload(test->daemon, &test->options);
    assert_int_equal(access(path.text, F_OK), 0);
    test->who = service_administrator(test->daemon);
    assert_refused(may_read(test, &old, id, &error), ERROR_UNAUTHORIZED);
    assert_allowed(may_read(test, &test->who, id, &error) && may_read(test, &other, id, &error));
}

static void ignore(void *context) {
    (void)context;
}

static void anothers_job_is_not_found_by_any_call(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    service *daemon = test->daemon;
    caller ada = new_user(test, "ada");
    const char *ids[] = {submit(test, sphere_job(test, 1, SMALL_RENDER)),
                         submit(test, sphere_job(test, 1, ENDLESS_RENDER))};
    await_end(test, ids[0]);
    wait_until(get_device(test, 0).job_count == 1);
    caller bob = new_user(test, "bob");
    for (size_t i = 0; i < 2; i++) {
        const char *id = ids[i];
        result_file file;
        job_watch watch = {.notify = ignore};
        assert_refused(may_read(test, &bob, id, &error), ERROR_NOT_FOUND);
        assert_refused(service_cancel(daemon, &bob, id, &error), ERROR_NOT_FOUND);
        assert_refused(service_pause(daemon, &bob, id, &error), ERROR_NOT_FOUND);
        assert_refused(service_resume(daemon, &bob, id, &error), ERROR_NOT_FOUND);
        assert_refused(service_patch(daemon, &bob, id, &(job_patch){0}, &error), ERROR_NOT_FOUND);
        assert_refused(service_delete(daemon, &bob, id, &error), ERROR_NOT_FOUND);
        assert_refused(service_open_events(daemon, &bob, id, 0, ignore, NULL, &error), ERROR_NOT_FOUND);
        assert_refused(service_open_result(daemon, &bob, id, RESULT_NPY, &file, &error) != RESULT_REFUSED,
                       ERROR_NOT_FOUND);
        service_preview(daemon, &bob, id, &watch);
        assert_int_equal(watch.error.code, ERROR_NOT_FOUND);
        service_watch_frame(daemon, &bob, id, UINT32_MAX, &watch);
        assert_false(service_unwatch(daemon, &watch));
    }
    assert_int_equal(list_jobs(test, (job_query){.limit = 9}).count, 0);
    assert_int_equal(list_jobs(test, (job_query){.owner = "ada", .limit = 9}).count, 0);
    assert_true(get_device(test, 0).job_count == 0 && get_device(test, 0).pid == 0);
    assert_refused(service_revoke_token(daemon, &bob, ada.token.text, &error), ERROR_NOT_FOUND);
    assert_refused(service_drain(daemon, &bob, "cpu", true, &error), ERROR_FORBIDDEN);
    assert_refused(may_mint(test, (token_request){.kind = CALLER_USER}, &error), ERROR_FORBIDDEN);
    assert_refused(may_mint(test, (token_request){.kind = CALLER_VISITOR, .user = "ada"}, &error), ERROR_FORBIDDEN);
    test->who = service_administrator(daemon);
    assert_int_equal(list_jobs(test, (job_query){.limit = 9}).count, 2);
    assert_int_equal(list_jobs(test, (job_query){.owner = "bob", .limit = 9}).count, 0);
}

static void a_hash_tells_nothing_of_anothers_file(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *mesh = triangle_file(test, "");
    const char *document = mesh_job(test, text_of(test, "sha256:%s", digest_of(bytes_of(mesh)).hex));
    kiln_error before, after;
    caller bob = new_user(test, "bob");
    assert_false(may_submit(test, document, &before));
    new_user(test, "ada");
    const char *name = put_asset(test, mesh);
    await_npy(test, submit(test, document));

    test->who = bob;
    asset_snapshot asset;
    assert_false(may_submit(test, document, &after));
    assert_string_equal(before.message, after.message);
    assert_refused(service_get_asset(test->daemon, &bob, name, &asset, &error), ERROR_NOT_FOUND);
    assert_refused(service_delete_asset(test->daemon, &bob, name, &error), ERROR_NOT_FOUND);
    upload *files = upload_of(test, "", mesh);
    bool is_new = false;
    assert_allowed(service_put_asset(test->daemon, &bob, name, files, &asset, &is_new, &error));
    upload_free(files);
    assert_true(is_new && get_user(test, "bob").disk_bytes == strlen(mesh));
    await_npy(test, submit(test, document));
    assert_int_equal(count_in(test, "cache"), 2);
}

static void a_visitor_renders_within_its_limits_and_no_more(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    caller ada = new_user(test, "ada");
    digest listed;
    assert_true(digest_parse(put_asset(test, triangle_file(test, "listed")), &listed));
    const char *unlisted = put_asset(test, triangle_file(test, "unlisted"));
    const char *own = submit(test, sphere_job(test, 1, SMALL_RENDER));
    caller other = new_visitor(test, (visitor_limits){0});
    caller visitor = test->who =
        new_visitor(test, (visitor_limits){.max_pixels = 323, .assets = &listed, .asset_count = 1});

    const char *document = mesh_job(test, text_of(test, "sha256:%s", listed.hex));
    const char *id = submit(test, document);
    await_npy(test, id);
    assert_string_equal(get_job(test, id).owner, "ada");
    assert_int_equal(list_jobs(test, (job_query){.limit = 9}).count, 1);
    assert_allowed(may_read(test, &ada, id, &error));
    assert_refused(may_read(test, &other, id, &error), ERROR_NOT_FOUND);
    assert_refused(may_read(test, &visitor, own, &error), ERROR_NOT_FOUND);
    assert_refused(may_submit(test, mesh_job(test, text_of(test, "sha256:%s", unlisted)), &error), ERROR_INVALID);
    assert_refused(may_submit(test, sphere_job(test, 1, "\"width\": 18, \"height\": 18"), &error), ERROR_FORBIDDEN);
    assert_refused(service_patch(test->daemon, &visitor, id, &(job_patch){.samples = 99}, &error), ERROR_FORBIDDEN);
    assert_refused(service_delete_asset(test->daemon, &visitor, listed.hex, &error), ERROR_FORBIDDEN);
    assert_refused(may_mint(test, (token_request){.kind = CALLER_VISITOR}, &error), ERROR_FORBIDDEN);
    test->who = other;
    assert_refused(may_submit(test, document, &error), ERROR_INVALID);
}

static void a_visitors_job_is_done_when_its_seconds_are_up(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    test->who = new_visitor(test, (visitor_limits){.max_seconds = 0.05});
    job_snapshot job = await_end(test, submit(test, sphere_job(test, 1, ENDLESS_RENDER)));
    assert_true(job.state == JOB_DONE && job.stats.device_seconds >= 0.05 && job.warning_count == 1);
    assert_non_null(strstr(job.warnings[0].message, "0.05 seconds"));
    assert_true(get_user(test, "admin").device_seconds >= 0.05);
}

static void a_link_reads_one_job_until_it_expires(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    const char *id = submit(test, sphere_job(test, 1, SMALL_RENDER));
    const char *other = submit(test, sphere_job(test, 1, SMALL_RENDER));
    link_signature signature = sign(test, &test->who, id);
    test->options.store.link_lifetime = 50 * USEC_PER_MS;
    start_service(test, "cpu");
    caller link;
    assert_refused(service_authenticate_link(test->daemon, other, signature.text, &link, &error), ERROR_UNAUTHORIZED);
    assert_allowed(service_authenticate_link(test->daemon, id, signature.text, &link, &error));
    assert_allowed(may_read(test, &link, id, &error));
    assert_refused(may_read(test, &link, other, &error), ERROR_NOT_FOUND);
    assert_refused(service_cancel(test->daemon, &link, id, &error), ERROR_FORBIDDEN);
    assert_refused(service_open_events(test->daemon, &link, NULL, 0, ignore, NULL, &error), ERROR_FORBIDDEN);
    assert_string_equal(sign(test, &link, id).text, signature.text);

    signature = sign(test, &test->who, id);
    kiln_error error;
    wait_until(!service_authenticate_link(test->daemon, id, signature.text, &link, &error));
    assert_int_equal(error.code, ERROR_UNAUTHORIZED);
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

static void all_that_derives_from_a_token_ends_with_it(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    drain_cpu(test, true);
    caller ada = new_user(test, "ada");
    caller visitor = test->who = new_visitor(test, (visitor_limits){0});
    const char *id = submit(test, sphere_job(test, 1, SMALL_RENDER));
    caller link;
    assert_allowed(service_authenticate_link(test->daemon, id, sign(test, &visitor, id).text, &link, &error));
    int calls = 0;
    job_event event;
    event_stream *stream = NULL;
    assert_allowed(stream = service_open_events(test->daemon, &link, id, 0, count_call, &calls, &error));
    assert_int_equal(event_stream_next(stream, &test->memory, &event), STREAM_EVENT);
    assert_int_equal(event_stream_next(stream, &test->memory, &event), STREAM_EMPTY);

    caller admin = service_administrator(test->daemon);
    assert_allowed(service_revoke_token(test->daemon, &admin, ada.token.text, &error));
    assert_int_equal(calls, 1);
    assert_int_equal(event_stream_next(stream, &test->memory, &event), STREAM_CLOSED);
    event_stream_close(stream);
    assert_refused(may_read(test, &ada, id, &error), ERROR_UNAUTHORIZED);
    assert_refused(may_read(test, &visitor, id, &error), ERROR_UNAUTHORIZED);
    assert_refused(may_read(test, &link, id, &error), ERROR_UNAUTHORIZED);
}

static void a_visitors_token_expires_no_later_than_its_issuers(void **state) {
    fixture *test = *state;
    start_service(test, "cpu");
    test->who = new_caller(
        test, (token_request){.kind = CALLER_USER, .user = "ada", .expires_in = 3600 * USEC_PER_SECOND}, NULL);
    new_visitor(test, (visitor_limits){0});
    token_snapshot brief;
    token_secret secret;
    assert_allowed(service_create_token(test->daemon, &test->who,
                                        &(token_request){.kind = CALLER_VISITOR, .expires_in = 1}, &test->memory,
                                        &brief, &secret, &error));
    caller who;
    assert_refused(service_authenticate(test->daemon, secret.text, &who, &error), ERROR_UNAUTHORIZED);
    size_t count = 0;
    const token_snapshot *tokens = NULL;
    assert_allowed(tokens = service_list_tokens(test->daemon, &test->who, &test->memory, &count, &error));
    assert_true(count == 2 && tokens[1].kind == CALLER_VISITOR && tokens[1].expires == tokens[0].expires);
}

int main(int argc, char **argv) {
    int status = 0;
    if (role_run(argc, argv, &status)) {
        return status;
    }
    const struct CMUnitTest tests[] = {
        fixture_test(a_token_lasts_through_a_restart_and_its_secret_is_not_stored),
        fixture_test(a_lost_admin_token_is_replaced_and_the_old_one_ends),
        fixture_test(anothers_job_is_not_found_by_any_call),
        fixture_test(a_hash_tells_nothing_of_anothers_file),
        fixture_test(a_visitor_renders_within_its_limits_and_no_more),
        fixture_test(a_visitors_job_is_done_when_its_seconds_are_up),
        fixture_test(a_link_reads_one_job_until_it_expires),
        fixture_test(all_that_derives_from_a_token_ends_with_it),
        fixture_test(a_visitors_token_expires_no_later_than_its_issuers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
