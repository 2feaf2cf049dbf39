#include "tests/unit/core/file_checks.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void assert_refused(file_reader read, byte_span file, error_code code, const char *words) {
    kiln_error error = {0};
    if (read(file, &error) || error.code != code || !strstr(error.message, words)) {
        fail_msg("expected error %d with \"%s\", but got %d: %s", code, words, error.code, error.message);
    }
}

static uint8_t *copy_start(byte_span file, size_t size) {
    uint8_t *copy = malloc(size ? size : 1);
    assert_non_null(copy);
    return memcpy(copy, file.data, size);
}

void assert_every_cut_is_refused(file_reader read, byte_span file) {
    kiln_error error = {0};
    assert_true(read(file, &error));
    for (size_t size = 0; size < file.size; size++) {
        uint8_t *cut = copy_start(file, size);
        error = (kiln_error){0};
        if (read((byte_span){cut, size}, &error) || !error.code) {
            fail_msg("%zu of %zu bytes were not refused", size, file.size);
        }
        free(cut);
    }
}

void assert_damage_is_survived(file_reader read, byte_span file) {
    uint8_t *copy = copy_start(file, file.size);
    for (size_t at = 0; at < file.size; at++) {
        for (unsigned bit = 0; bit < 8; bit++) {
            kiln_error error = {0};
            copy[at] = (uint8_t)(file.data[at] ^ 1U << bit);
            assert_true(read((byte_span){copy, file.size}, &error) || error.code == ERROR_INVALID ||
                        error.code == ERROR_TOO_LARGE);
        }
        copy[at] = file.data[at];
    }
    free(copy);
}

void assert_samples_are_read(file_reader read, const char *pattern) {
    const char *folder = getenv("RAYKILN_SAMPLES");
    if (!folder) {
        print_message("RAYKILN_SAMPLES is not set\n");
        skip();
    }
    char full_pattern[PATH_MAX];
    (void)snprintf(full_pattern, sizeof full_pattern, "%s/%s", folder, pattern);
    glob_t found;
    assert_int_equal(glob(full_pattern, GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        byte_span file = {0};
        kiln_error error;
        if (!file_map(found.gl_pathv[i], &file, &error) || !read(file, &error)) {
            fail_msg("%s: %s", found.gl_pathv[i], error.message);
        }
        file_unmap(&file);
    }
    globfree(&found);
}

int scratch_folder_enter(void **state) {
    static char folder[] = P_tmpdir "/raykiln-test-XXXXXX";
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

int scratch_folder_leave(void **state) {
    return nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
