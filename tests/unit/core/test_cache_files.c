/* A cached file that is damaged must count as missing, so that it is built again. */
#include "core/accel/bvh_file.h"
#include "core/device/device.h"
#include "tests/unit/core/scenes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_files(void) {
    scene_write("{`objects`: [{`type`: `sphere`, `transform`: {`scale`: [1, 2, 3]}, `material`: {`emission`: 1}}, "
                "{`type`: `box`, `min`: [0, 0, 0], `max`: [1, 1, 1]}]}");
    assert_true(bvh_file_build(SCENE_PATH, "bvh", &(kiln_error){0}));
}

static error_code load_scene(const char *path) {
    kiln_error error = {0};
    device *cpu = device_open(DEVICE_CPU, &(device_info){0}, &error);
    assert_non_null(cpu);
    device_scene *scene = device_scene_load(cpu, path, NULL, &error);
    assert_int_equal(scene == NULL, error.code != ERROR_NONE);
    device_scene_free(scene);
    device_close(cpu);
    return error.code;
}

static error_code build_bvh(const char *path) {
    kiln_error error;
    return bvh_file_build(path, "other", &error) ? ERROR_NONE : error.code;
}

static error_code map_bvh(const char *path) {
    kiln_error error;
    byte_span file = {0};
    byte_span sections[BVH_SECTION_COUNT];
    error_code code = bvh_file_map(path, &file, sections, &error) ? ERROR_NONE : error.code;
    file_unmap(&file);
    return code;
}

static void flip_bit(const char *path, off_t at) {
    int fd = open(path, O_RDWR);
    uint8_t byte = 0;
    assert_int_equal(pread(fd, &byte, 1, at), 1);
    byte ^= 1 << at % 8;
    assert_int_equal(pwrite(fd, &byte, 1, at), 1);
    close(fd);
}

static void assert_damage_is_not_found(error_code (*read)(const char *path), const char *path, const char *other_kind) {
    write_files();
    assert_int_equal(read(path), ERROR_NONE);
    assert_int_equal(read(other_kind), ERROR_NOT_FOUND);
    assert_int_equal(read("absent"), ERROR_NOT_FOUND);
    struct stat whole;
    assert_int_equal(stat(path, &whole), 0);
    for (off_t at = 0; at < whole.st_size; at += 7) {
        flip_bit(path, at);
        assert_int_equal(read(path), ERROR_NOT_FOUND);
        flip_bit(path, at);
    }
    for (off_t size = whole.st_size + 64; size >= 0; size--) {
        assert_int_equal(truncate(path, size), 0);
        assert_int_equal(read(path), size == whole.st_size ? ERROR_NONE : ERROR_NOT_FOUND);
    }
}

static void a_scene_file_that_is_damaged_or_of_another_kind_is_not_found(void **state) {
    (void)state;
    assert_damage_is_not_found(load_scene, SCENE_PATH, "bvh");
    assert_damage_is_not_found(build_bvh, SCENE_PATH, "bvh");
}

static void a_bvh_file_that_is_damaged_or_of_another_kind_is_not_found(void **state) {
    (void)state;
    assert_damage_is_not_found(map_bvh, "bvh", SCENE_PATH);
}

static void a_seal_that_is_summed_in_stretches_covers_each(void **state) {
    (void)state;
    const size_t size = (13 << 20) + 1;
    uint8_t *bytes = calloc(size, 1);
    kiln_error error;
    assert_true(sections_write("large", 1, &SPAN_OF(bytes, size), 1, false, &error));
    free(bytes);
    byte_span file, section;
    assert_true(sections_map("large", 1, &file, &section, 1, &error));
    file_unmap(&file);
    for (off_t at = 200; at < (off_t)size; at += 2 << 20) {
        flip_bit("large", at);
        assert_false(sections_map("large", 1, &file, &section, 1, &error));
        flip_bit("large", at);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scene_file_that_is_damaged_or_of_another_kind_is_not_found),
        cmocka_unit_test(a_bvh_file_that_is_damaged_or_of_another_kind_is_not_found),
        cmocka_unit_test(a_seal_that_is_summed_in_stretches_covers_each),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
