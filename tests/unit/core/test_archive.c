#include "core/import/archive.h"
#include "tests/unit/core/file_checks.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>

static byte_span zip_of_one_file(const char *name) {
    static uint8_t bytes[1 << 14];
    size_t size = 0;
    struct archive *writer = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_set_format_zip(writer);
    assert_int_equal(archive_write_open_memory(writer, bytes, sizeof bytes, &size), ARCHIVE_OK);
    assert_int_equal(archive_write_header(writer, entry), ARCHIVE_OK);
    assert_int_equal(archive_write_data(writer, "abc", 3), 3);
    assert_int_equal(archive_write_free(writer), ARCHIVE_OK);
    archive_entry_free(entry);
    return (byte_span){bytes, size};
}

static bool take_name(void *context, const char *name, kiln_error *error) {
    (void)context, (void)error;
    assert_string_equal(name, "caf\xe9");
    return true;
}

static bool count_bytes(void *total, const void *data, size_t size, kiln_error *error) {
    (void)data, (void)error;
    *(size_t *)total += size;
    return true;
}

static void a_latin_name_is_read_after_an_unrelated_allocation_failed(void **state) {
    (void)state;
    byte_span zip = zip_of_one_file("caf\xe9");
    size_t total = 0;
    kiln_error error;
    for (int i = 0; i < 2; i++) { /* The first call loads a locale, which changes errno. */
        errno = ENOMEM;
        assert_true(archive_unpack(zip, &(file_sink){take_name, count_bytes, &total}, &error));
    }
    assert_int_equal(total, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_latin_name_is_read_after_an_unrelated_allocation_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
