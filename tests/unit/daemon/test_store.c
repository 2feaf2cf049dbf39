#include "daemon/store/database.h"
#include "daemon/store/holdings.h"
#include "daemon/store/job_rows.h"
#include "daemon/store/link.h"
#include "daemon/store/scene_cache.h"
#include "daemon/store/token.h"
#include "daemon/store/upload.h"
#include "tests/unit/daemon/fixture.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_text(const char *path, const char *text) {
    kiln_error error;
    byte_span bytes = bytes_of(text);
    assert_true(file_write(path, &bytes, 1, false, &error));
}

static bool open_database(const fixture *test, usec boot_time, database *db, kiln_error *error) {
    return database_open(db, path_join(test->folder.text, "jobs.db").text, boot_time, error);
}

static job_record new_record(int64_t serial) {
    return (job_record){.serial = serial, .shown = {.id = job_id_generate(), .owner = "admin", .created = 1000}};
}

static file_standing never_in_database(void *context, const digest *name, kiln_error *error) {
    (void)error;
    (void)context;
    (void)name;
    return FILE_UNUSED;
}

static bool always_has_room(void *context, uint64_t bytes, kiln_error *error) {
    (void)context;
    (void)bytes;
    (void)error;
    return true;
}

static void a_job_reads_back_as_it_was_written(void **state) {
    fixture *test = *state;
    const kiln_error messages[] = {{ERROR_INVALID, "first", "/a"}, {ERROR_INVALID, "'); --", ""}};
    job_record record = new_record(7);
    record.wants_png = true;
    record.source.manifest = digest_of(bytes_of("manifest"));
    record.view.camera.fov = 12;
    record.shown = (job_snapshot){.id = record.shown.id,
                                  .owner = "admin",
                                  .name = "Stuhl \xc3\xa4 '\"",
                                  .state = JOB_FAILED,
                                  .progress = 0.25,
                                  .devices = (const char *[]){"cuda:1", "cuda:0"},
                                  .device_count = 2,
                                  .finished = 3,
                                  .stats = {UINT64_C(1) << 47, 0.5, 1.5, 2.5, 9, 4.5},
                                  .warnings = messages,
                                  .warning_count = 2,
                                  .error = &(kiln_error){ERROR_NO_SPACE, "full", "/b"}};
    kiln_error error;
    database db;
    assert_true(open_database(test, 0, &db, &error));
    database_begin(&db, true);
    job_rows_write(&db.writer, &record);
    assert_true(sql_end(&db.writer, &error));

    job_record found;
    assert_true(job_rows_find(&db.reader, &record.shown.id, &test->memory, &found, &error));
    database_close(&db);
    const job_snapshot *job = &found.shown;
    assert_true(found.serial == 7 && found.wants_png && !found.transient && found.view.camera.fov == 12);
    assert_string_equal(found.source.manifest.hex, record.source.manifest.hex);
    assert_string_equal(job->name, record.shown.name);
    assert_true(!job->metadata && job->state == JOB_FAILED && job->progress == 0.25 && job->finished == 3);
    assert_memory_equal(&job->stats, &record.shown.stats, sizeof job->stats);
    assert_true(job->device_count == 2 && job->warning_count == 2 && job->error->code == ERROR_NO_SPACE);
    assert_string_equal(job->devices[0], "cuda:1");
    assert_string_equal(job->warnings[0].pointer, "/a");
    assert_string_equal(job->warnings[1].message, messages[1].message);
}

static void a_failed_transaction_leaves_nothing(void **state) {
    fixture *test = *state;
    kiln_error error;
    job_record record = new_record(1);
    job_record found;
    database db;
    assert_true(open_database(test, 0, &db, &error));
    database_begin(&db, false);
    job_rows_write(&db.writer, &record);
    job_record same_id = record;
    same_id.serial++;
    job_rows_write(&db.writer, &same_id);
    assert_false(sql_end(&db.writer, &error));
    assert_false(job_rows_find(&db.reader, &record.shown.id, &test->memory, &found, &error));
    assert_int_equal(error.code, ERROR_NOT_FOUND);
    database_begin(&db, false);
    job_rows_write(&db.writer, &record);
    assert_true(sql_end(&db.writer, &error));
    database_close(&db);
}

static void what_was_not_synced_is_dropped_after_a_reboot(void **state) {
    fixture *test = *state;
    const char *root = test->folder.text;
    kiln_error error;
    job_record records[] = {new_record(1), new_record(2)};
    records[1].transient = true;
    database db;
    assert_true(open_database(test, 0, &db, &error));
    database_begin(&db, true);
    job_rows_write(&db.writer, &records[0]);
    job_rows_write(&db.writer, &records[1]);
    assert_true(sql_end(&db.writer, &error) && folder_furnish(root, &error));
    database_close(&db);
    digest key = digest_of(bytes_of("scene"));
    assert_true(folder_make(path_in_scene(root, &key, "").text, &error));
    assert_true(scene_cache_complete(root, &key, &(error_list){0}, &error));

    for (int rebooted = 0; rebooted <= 1; rebooted++) {
        usec boot_time = rebooted ? clock_wall() + USEC_PER_SECOND : 0;
        job_record found;
        assert_true(open_database(test, boot_time, &db, &error));
        assert_true(job_rows_find(&db.reader, &records[0].shown.id, &test->memory, &found, &error));
        assert_int_equal(job_rows_find(&db.reader, &records[1].shown.id, &test->memory, &found, &error), !rebooted);
        database_close(&db);
        scene_cache cache;
        scene_cache_open(&cache, root, 1000, boot_time);
        scene_cache_close(&cache);
        assert_int_equal(count_in(test, "cache"), !rebooted);
    }
}

static void a_database_from_a_later_version_is_refused(void **state) {
    fixture *test = *state;
    kiln_error error;
    sql raw;
    assert_true(sql_open(&raw, path_join(test->folder.text, "jobs.db").text, &error));
    sql_script(&raw, "PRAGMA user_version = 1000");
    assert_true(sql_end(&raw, &error));
    sql_close(&raw);
    database db;
    assert_false(open_database(test, 0, &db, &error));
    database_close(&db);
    assert_non_null(strstr(error.message, "later kilnd"));
}

static void a_folder_with_other_files_is_left_alone(void **state) {
    fixture *test = *state;
    kiln_error error;
    file_path root;
    assert_true(folder_make(path_join(test->folder.text, "files").text, &error));
    assert_int_equal(folder_claim(test->folder.text, &root, &error), -1);
    assert_non_null(strstr(error.message, "choose an empty folder"));
    int fd = folder_claim(path_join(test->folder.text, "new/and nested/").text, &root, &error);
    assert_true(fd >= 0);
    close(fd);
}

static void the_token_is_private_and_lasts(void **state) {
    fixture *test = *state;
    const char *root = test->folder.text;
    file_path path = path_join(root, "admin.token");
    kiln_error error;
    digest first, second;
    struct stat status;
    assert_true(token_load(root, &first, &error) && token_load(root, &second, &error));
    assert_string_equal(first.hex, second.hex);
    assert_int_equal(stat(path.text, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    write_text(path.text, "a-token-of-my-own\r\n");
    assert_true(token_load(root, &first, &error));
    assert_string_equal(first.hex, token_hash("a-token-of-my-own").hex);
    write_text(path.text, "\n");
    assert_false(token_load(root, &first, &error));
}

static void uploads_are_stored_once_by_content_and_go_when_freed(void **state) {
    fixture *test = *state;
    const size_t sizes[] = {0, 5, 5, 4 << 20, (9 << 20) + 1, (9 << 20) + 1, 7, 3 << 20, (3 << 20) + 1, 0};
    const size_t file_count = sizeof sizes / sizeof *sizes;
    uint8_t *data = arena_alloc(&test->memory, sizes[5], 1);
    for (size_t i = 0; i < sizes[5]; i++) {
        data[i] = (uint8_t)(i % 251);
    }
    kiln_error error;
    file_store store;
    assert_true(folder_furnish(test->folder.text, &error));
    files_open(&store, test->folder.text, never_in_database, NULL);
    upload *files = upload_new(&store, (upload_limits){.has_room = always_has_room}, &error);
    for (size_t i = 0; i < file_count; i++) {
        size_t half = sizes[i] / 2;
        assert_true(upload_begin_file(files, "../name", &error) && upload_write(files, data, half, &error) &&
                    upload_write(files, data + half, sizes[i] - half, &error));
    }
    const sent_file *sent = NULL;
    size_t count = 0;
    assert_true(upload_finish(files, &sent, &count, &error));
    assert_true(count == file_count && count_in(test, "files") == 7);
    for (size_t i = 0; i < count; i++) {
        byte_span stored;
        assert_string_equal(sent[i].sha256.hex, digest_of((byte_span){data, sizes[i]}).hex);
        assert_true(file_map(path_of_file(test->folder.text, &sent[i].sha256).text, &stored, &error));
        assert_same_bytes(stored, (byte_span){data, sizes[i]});
        file_unmap(&stored);
    }
    assert_true(upload_begin_file(files, "cut off", &error) && upload_write(files, data, sizes[5], &error));
    upload_free(files);
    assert_int_equal(count_in(test, "files") + count_in(test, "drafts"), 0);
    files_close(&store);
}

static file_standing as_told(void *standing, const digest *name, kiln_error *error) {
    (void)error;
    (void)name;
    return *(const file_standing *)standing;
}

static void a_released_file_is_remembered_until_it_is_removed(void **state) {
    fixture *test = *state;
    const digest name = digest_of(bytes_of("mesh"));
    file_standing standing = FILE_UNUSED;
    kiln_error error;
    file_store store;
    assert_true(folder_furnish(test->folder.text, &error));
    files_open(&store, test->folder.text, as_told, &standing);
    assert_true(files_put(&store, bytes_of("mesh"), &name, &error));
    standing = FILE_UNKNOWN;
    files_release(&store, &name);
    assert_true(files_hold(&store, &name, &error));
    assert_int_equal(files_describe(&store, &name).bytes, 4);
    files_release(&store, &name);
    standing = FILE_UNUSED;
    files_collect(&store, &name);
    assert_false(files_hold(&store, &name, &error));
    assert_int_equal(count_in(test, "files"), 0);
    files_close(&store);
}

static void uploads_past_a_limit_are_refused(void **state) {
    fixture *test = *state;
    kiln_error error;
    file_store store;
    assert_true(folder_furnish(test->folder.text, &error));
    files_open(&store, test->folder.text, never_in_database, NULL);
    upload *files = upload_new(&store, (upload_limits){.has_room = always_has_room}, &error);
    assert_false(upload_begin_file(files, text_of(test, "%*s", LIMIT_UPLOAD_NAME_BYTES + 1, ""), &error));
    assert_int_equal(error.code, ERROR_TOO_LARGE);
    upload_free(files);
    files = upload_new(&store, (upload_limits){.has_room = always_has_room}, &error);
    for (int i = 0; i <= LIMIT_UPLOAD_FILES; i++) {
        assert_int_equal(upload_begin_file(files, "a", &error), i < LIMIT_UPLOAD_FILES);
    }
    upload_free(files);
    files_close(&store);
}

static void a_users_file_counts_once_however_often_it_is_held(void **state) {
    fixture *test = *state;
    const stored_file file = {digest_of(bytes_of("mesh")), 1000};
    database db;
    assert_allowed(open_database(test, 0, &db, &error));
    sql *out = &db.writer;
    holdings_add_user(out, "ada");
    for (int64_t serial = 1; serial <= 2; serial++) {
        job_record record = new_record(serial);
        record.bytes = 10;
        job_rows_write(out, &record);
        holdings_add_to_job(out, "admin", serial, &file, false);
    }
    assert_int_equal(holdings_standing(&db.file_reader, &file.name, &(kiln_error){0}), FILE_KEPT);
    assets_write(out, "ada", &file, 1);
    assets_write(out, "ada", &file, 2);
    assert_int_equal(holdings_standing(&db.file_reader, &file.name, &(kiln_error){0}), FILE_SYNCED);
    assert_int_equal(holdings_user_bytes(out, "admin"), 1020);
    job_rows_delete(out, 1);
    assert_int_equal(holdings_user_bytes(out, "admin"), 1010);
    job_rows_delete(out, 2);
    assert_int_equal(holdings_user_bytes(out, "admin"), 0);
    assert_int_equal(holdings_user_bytes(out, "ada"), 1000);
    assets_delete(out, "ada", &file.name);
    assert_int_equal(holdings_user_bytes(out, "ada"), 0);
    assert_int_equal(holdings_standing(&db.file_reader, &file.name, &(kiln_error){0}), FILE_UNUSED);
    assert_allowed(sql_end(out, &error));
    database_close(&db);
}

static void a_signature_fails_with_any_byte_changed_or_cut(void **state) {
    fixture *test = *state;
    database db;
    link_key key;
    assert_allowed(open_database(test, 0, &db, &error) && link_key_load(&db.writer, &key, &error));
    database_close(&db);
    job_id job = job_id_generate();
    token_id token;
    usec expires = 0;
    const link_signature good = link_sign(&key, &job, &(token_id){"0123456789abcdef"}, 12345);
    assert_true(link_verify(&key, &job, good.text, &token, &expires));
    assert_true(expires == 12345 && strcmp(token.text, "0123456789abcdef") == 0);
    for (size_t i = 0; good.text[i]; i++) {
        link_signature bad = good;
        bad.text[i] ^= 1;
        assert_false(link_verify(&key, &job, bad.text, &token, &expires));
        bad.text[i] = 0;
        assert_false(link_verify(&key, &job, bad.text, &token, &expires));
    }
    job = job_id_generate();
    assert_false(link_verify(&key, &job, good.text, &token, &expires));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_job_reads_back_as_it_was_written),
        fixture_test(a_failed_transaction_leaves_nothing),
        fixture_test(what_was_not_synced_is_dropped_after_a_reboot),
        fixture_test(a_database_from_a_later_version_is_refused),
        fixture_test(a_folder_with_other_files_is_left_alone),
        fixture_test(the_token_is_private_and_lasts),
        fixture_test(uploads_are_stored_once_by_content_and_go_when_freed),
        fixture_test(a_released_file_is_remembered_until_it_is_removed),
        fixture_test(uploads_past_a_limit_are_refused),
        fixture_test(a_users_file_counts_once_however_often_it_is_held),
        fixture_test(a_signature_fails_with_any_byte_changed_or_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
