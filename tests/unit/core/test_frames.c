/* Reading "frames": what a change means, what is refused, and what a long file costs. */
#include "core/base/limits.h"
#include "core/scene/frames.h"
#include "tests/unit/core/scenes.h"

#include <malloc.h>
#include <stdlib.h>

#define BALL                                                                                                           \
    "{`name`: `ball`, `type`: `sphere`, `radius`: 2, `material`: `paint`, `transform`: {`translate`: [1, 2, 3]}}"
#define BASE                                                                                                           \
    "`render`: {`seed`: 10, `samples`: 8}, `camera`: {`from`: [0, 1, 4], `at`: [0, 0, 0], `fov`: 30},"                 \
    "`materials`: {`paint`: {`color`: {`checker`: [0, 1]}, `emission`: 1}, `spare`: {`type`: `metal`, `roughness`: "   \
    "0.5}},"                                                                                                           \
    "`objects`: [{`type`: `sphere`}, " BALL                                                                            \
    ", {`name`: `twin`, `type`: `sphere`}, {`name`: `twin`, `type`: `sphere`}]"

static job_document *batch;

static int free_batch(void **state) {
    (void)state;
    document_free(batch);
    batch = NULL;
    return 0;
}

static const job_document *frame_at(uint32_t number) {
    kiln_error error = {0};
    const job_document *frame = document_frame(batch, number, &error);
    if (!frame) {
        fail_msg("%s", error.message);
    }
    return frame;
}

static void parse_batch(const char *base, const char *frames) {
    free_batch(NULL);
    batch = must_parse(text_of("{%s, `frames`: %s}", base, frames));
}

static const job_document *changed(const char *change) {
    parse_batch(BASE, text_of("[{}, %s]", change));
    return frame_at(1);
}

static bool read_lines(const char *base, const char *lines, size_t size, error_list *errors) {
    parse_batch(base, "{`file`: `f.jsonl`}");
    return document_read_frames(batch, fmemopen((void *)lines, size, "r"), errors);
}

static void each_change_is_to_the_base_and_adds_its_number_to_the_seed(void **state) {
    (void)state;
    parse_batch(BASE,
                "[{`camera`: {`fov`: 50}, `objects`: {`ball`: {`radius`: 3}}, `materials`: {`paint`: {`emission`: 4}}},"
                " {`render`: {`width`: 2000}, `lights`: []}, {`render`: {`seed`: 3}}]");
    assert_int_equal(batch->frames.count, 3);
    assert_int_equal(batch->frames.largest.width, 2000);
    assert_int_equal(batch->frames.pixels, (2 * 1280 + 2000) * 720);
    const job_document *frame = frame_at(0);
    assert_vector(frame->view.camera.from, 0, 1, 4);
    assert_true(frame->view.camera.fov == 50 && frame->objects[1].sphere.radius == 3);
    assert_true(frame->materials[0].emission.x == 4 && frame->materials[0].color.kind == COLOR_CHECKER);
    assert_vector(affine_column(&frame->objects[1].transform, 3), 1, 2, 3);
    frame = frame_at(1);
    assert_true(frame->view.camera.fov == 30 && frame->objects[1].sphere.radius == 2 &&
                frame->materials[0].emission.x == 1);
    assert_true(frame->view.render.seed == 11 && frame->view.render.samples == 8);
    assert_int_equal(frame_at(2)->view.render.seed, 3);
    assert_null(document_frame(batch, 3, &(kiln_error){0}));
}

static void transforms_and_values_of_another_type_are_replaced_whole(void **state) {
    (void)state;
    const job_document *frame = changed("{`objects`: {`ball`: {`transform`: {`scale`: 2}}}}");
    assert_vector(affine_column(&frame->objects[1].transform, 3), 0, 0, 0);
    frame = changed("{`objects`: {`ball`: {`type`: `box`, `min`: [0, 0, 0], `max`: [1, 1, 1]}}}");
    assert_true(frame->objects[1].type == OBJECT_BOX && frame->objects[1].id == 2 && frame->objects[1].material != 0);
    assert_string_equal(frame->objects[1].name, "ball");
    assert_true(changed("{`materials`: {`paint`: {`type`: `glass`}}}")->materials[0].emission.x == 0);
    assert_true(changed("{`materials`: {`paint`: {`type`: `diffuse`}}}")->materials[0].emission.x == 1);
    assert_true(changed("{`materials`: {`spare`: {`type`: `metal`}}}")->materials[1].roughness == 0.5);
    assert_true(changed("{`materials`: {`spare`: {`roughness`: null}}}")->materials[1].roughness == 0);
}

static void a_key_in_the_place_of_another_removes_it(void **state) {
    (void)state;
    assert_true(changed("{`camera`: {`orthographic`: 2}}")->view.camera.orthographic == 2);
    assert_false(changed("{`camera`: {`orbit`: [10, 5]}}")->view.camera.has_from);
    assert_int_equal(changed("{`materials`: {`paint`: {`color`: {`image`: `a.png`}}}}")->materials[0].color.kind,
                     COLOR_CONSTANT);
    parse_batch("`objects`: [], `environment`: {`image`: `a.png`, `rotate`: 9, `strength`: 3}",
                "[{`environment`: {`color`: 1}}]");
    assert_true(frame_at(0)->environment.file == NO_FILE && frame_at(0)->environment.strength == 3);
}

static void objects_come_and_go_and_keep_their_ids(void **state) {
    (void)state;
    parse_batch("`objects`: [{`name`: `a`, `type`: `sphere`, `id`: 9}, {`type`: `sphere`}]",
                "[{`objects`: {`b`: {`type`: `sphere`}, `never`: null}},"
                " {`objects`: {`c`: {`type`: `sphere`}, `b`: {`type`: `sphere`}, `a`: null}}]");
    const job_document *frame = frame_at(1);
    assert_int_equal(frame->object_count, 3);
    assert_true(frame->objects[0].id == 2 && frame->objects[1].id == 4 && frame->objects[2].id == 3);
    frame = frame_at(0);
    assert_true(frame->object_count == 3 && frame->objects[0].id == 9 && frame->objects[2].id == 3);
}

static void a_frame_has_the_studio_light_just_if_it_would_alone(void **state) {
    (void)state;
    assert_int_equal(changed("{`objects`: {`ball`: {`radius`: 1}}}")->light_count, 0);
    assert_int_equal(changed("{`objects`: {`ball`: null}}")->light_count, 1);
    parse_batch(
        "`objects`: []",
        "[{`lights`: [{`type`: `point`, `position`: [0, 0, 0], `intensity`: 1}]}, {`environment`: {`color`: 1}}]");
    assert_vector(frame_at(0)->environment.top, 0, 0, 0);
    assert_int_equal(frame_at(1)->light_count, 0);
}

static void the_query_outranks_a_frame(void **state) {
    (void)state;
    char *text = with_quotes("{`objects`: [], `frames`: [{`render`: {`samples`: 99, `width`: 5}}]}");
    batch = document_parse(span_of(text), &(render_override){"samples", "2"}, 1, &(error_list){0});
    free(text);
    assert_true(frame_at(0)->view.render.samples == 2 && frame_at(0)->view.render.width == 5);
}

static void wrong_changes_are_refused_where_they_stand(void **state) {
    (void)state;
    static const refusal changes[] = {
        {"3", "/frames/1", "frame 1: expected a frame's changes"},
        {"{`fov`: 3}", "/frames/1/fov", "belongs inside `camera`"},
        {"{`frames`: []}", "/frames/1/frames", "unknown key"},
        {"{`camera`: {`fov`: 1, `fov`: 2}}", "/frames/1/camera/fov", "duplicate"},
        {"{`camera`: {`from`: [0, 0, 0]}}", "/frames/1/camera/at", "same point"},
        {"{`render`: {`passes`: [`depth`]}}", "/frames/1/render/passes", "same for all frames"},
        {"{`objects`: [{}]}", "/frames/1/objects", "by its `name`"},
        {"{`objects`: {`bal`: {`radius`: 1}}}", "/frames/1/objects/bal", "did you mean `ball`"},
        {"{`objects`: {`twin`: null}}", "/frames/1/objects/twin", "several objects"},
        {"{`objects`: {`ball`: {}, `ball`: null}}", "/frames/1/objects/ball", "duplicate"},
        {"{`objects`: {`ball`: {`name`: `orb`}}}", "/frames/1/objects/ball/name", "cannot be changed"},
        {"{`objects`: {`ball`: {`material`: {`color`: {`checker`: [0, [0, 2, 0]]}}}}}",
         "/frames/1/objects/ball/material/color/checker/1/1", "found 2"},
        {"{`materials`: {`paint`: null}}", "/frames/1/materials/paint", "still used by 1 object"},
        {"{`materials`: {`spare`: null}, `objects`: {`ball`: {`material`: `spare`}}}",
         "/frames/1/objects/ball/material", "removes the material"},
        {"{`materials`: {`paint`: {`color`: {`attribute`: `x`}}}}", "/frames/1/materials/paint", "not from a PLY"},
    };
    assert_refusals("{" BASE ", `frames`: [{}, ", "]}", changes, COUNT(changes), ERROR_INVALID);
    static const refusal kinds[] = {
        {"[]", "/frames", "one or more changes"},
        {"36", "/frames", "{`orbit`: 36}"},
        {"{`orbit`: 0}", "/frames/orbit", "found 0"},
        {"{`orbit`: 1000001}", "/frames/orbit", "found 1000001"},
    };
    assert_refusals("{`objects`: [], `frames`: ", "}", kinds, COUNT(kinds), ERROR_INVALID);
    assert_int_equal(changed("{`materials`: {`paint`: null}, `objects`: {`ball`: null}}")->object_count, 3);
}

static void a_file_reads_the_same_however_it_was_saved(void **state) {
    (void)state;
    static const char lines[] = "\xEF\xBB\xBF{\"camera\": {\"fov\": 1}}\r\n\r\n \t\n{}\r\n{\"camera\": {\"fov\": 3}}";
    assert_true(read_lines(BASE, lines, sizeof lines - 1, &(error_list){0}));
    assert_int_equal(batch->frames.count, 3);
    assert_true(frame_at(2)->view.camera.fov == 3 && frame_at(0)->view.camera.fov == 1 &&
                frame_at(1)->view.camera.fov == 30);
}

static void a_wrong_file_is_refused_with_its_line(void **state) {
    (void)state;
    const struct {
        byte_span lines;
        const char *pointer, *words;
    } cases[] = {
        {TEXT_SPAN("\n\n"), "/frames/file", "no changes"},
        {TEXT_SPAN("{}\n\n{\"camera\": {\"fov\": 0}}\n{}"), "/frames/1/camera/fov", "line 3 of f.jsonl: expected"},
        {TEXT_SPAN("{}\n{},\n"), "/frames/1", "line 2 of f.jsonl: invalid JSON at column 3"},
        {TEXT_SPAN("{\n  \"camera\": {}\n}\n"), "/frames/0", "each line must be one whole value"},
        {TEXT_SPAN("[{}, {}]"), "/frames/0", "one change to a line"},
        {TEXT_SPAN("\xFF\xFE{\0}\0\n\0"), "/frames/0", "the file is UTF-16"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        error_list errors = {0};
        assert_false(read_lines(BASE, (const char *)cases[i].lines.data, cases[i].lines.size, &errors));
        assert_int_equal(errors.count, 1);
        assert_error(&errors.items[0], cases[i].pointer, cases[i].words);
    }
    error_list errors = {0};
    char *endless = calloc(LIMIT_CHANGE_BYTES + 1, 1);
    assert_false(read_lines(BASE, endless, LIMIT_CHANGE_BYTES + 1, &errors));
    assert_int_equal(errors.items[0].code, ERROR_TOO_LARGE);
    free_batch(NULL);
    free(endless);
}

static void files_that_lines_name_are_bound_or_missed_by_their_line(void **state) {
    (void)state;
    static const char lines[] =
        "{}\n{\"environment\": {\"image\": \"a.png\"}}\n{\"environment\": {\"image\": \"b.png\"}}\n";
    static const sent_file sent[] = {{"f.jsonl", {"f"}}, {"a.png", {"a"}}, {"b.png", {"b"}}};
    error_list errors = {0};
    assert_true(read_lines(BASE, lines, sizeof lines - 1, &errors));
    assert_false(document_bind_files(batch, sent, 2, &errors));
    assert_error(&errors.items[0], "/frames/2/environment/image", "line 3 of f.jsonl: the file `b.png` was not sent");
    assert_true(document_bind_files(batch, sent, 3, &errors));
    const job_document *frame = frame_at(2);
    assert_string_equal(frame->files[frame->environment.file].sha256.hex, "b");
}

/* Each has its line number in the middle. */
static byte_span many_lines(const char *before, const char *after, int count) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    for (int i = 0; i < count; i++) {
        (void)fprintf(stream, "%s%d%s\n", before, i + 1, after);
    }
    assert_int_equal(fclose(stream), 0);
    return (byte_span){(uint8_t *)text, size};
}

static size_t bytes_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void a_long_file_takes_no_more_memory_and_any_frame_can_come_first(void **state) {
    (void)state;
    static const int counts[] = {100, 20000};
    size_t taken[COUNT(counts)];
    for (size_t i = 0; i < COUNT(counts); i++) {
        byte_span lines =
            many_lines("{\"objects\": {\"ball\": {\"material\": {\"color\": 0.5}, \"radius\": ", "}}}", counts[i]);
        size_t before = bytes_in_use();
        assert_true(read_lines(BASE, (const char *)lines.data, lines.size, &(error_list){0}));
        taken[i] = bytes_in_use() - before;
        for (uint32_t step = 0; step < 200; step++) {
            uint32_t number = (counts[i] - 1 + step * step * 7919) % counts[i];
            assert_true(frame_at(number)->objects[1].sphere.radius == number + 1);
        }
        free_batch(NULL);
        free((void *)lines.data);
    }
    assert_true(taken[1] <= taken[0] + 16384);
}

static void endless_new_names_are_refused(void **state) {
    (void)state;
    byte_span lines = many_lines("{\"materials\": {\"", "\": {}}}", LIMIT_ADDED_NAMES + 1);
    error_list errors = {0};
    assert_false(read_lines(BASE, (const char *)lines.data, lines.size, &errors));
    assert_error(&errors.items[0], "/frames/65536/materials/65537", "at most 65536 new names");
    free_batch(NULL);
    free((void *)lines.data);
}

static void long_lists_of_the_base_are_not_read_again(void **state) {
    (void)state;
    parse_batch(
        "`objects`: [{`name`: `m`, `type`: `mesh`, `positions`: [0, 0, 0, 1, 0, 0, 0, 1, 0], `indices`: [0, 1, 2],"
        " `uvs`: [0, 0, 1, 0, 0, 1], `instances`: [{}, {}]}]",
        "[{`objects`: {`m`: {`transform`: {`scale`: 2}}}}]");
    const object_spec *moved = frame_at(0)->objects;
    assert_ptr_equal(moved->mesh.arrays.positions, batch->objects->mesh.arrays.positions);
    assert_ptr_equal(moved->mesh.arrays.uvs, batch->objects->mesh.arrays.uvs);
    assert_ptr_equal(moved->mesh.contents, batch->objects->mesh.contents);
    assert_ptr_equal(moved->instances, batch->objects->instances);
}

static digest digest_with(const char *frames) {
    parse_batch(BASE, frames);
    return document_scene_digest(batch);
}

static void poses_and_views_are_not_in_the_digest(void **state) {
    (void)state;
    job_document *single = must_parse("{" BASE "}");
    assert_string_equal(digest_with("{`orbit`: 9}").hex, document_scene_digest(single).hex);
    assert_string_equal(digest_with("[{`camera`: {`fov`: 9}}]").hex, document_scene_digest(single).hex);
    digest posed = digest_with("[{`objects`: {`ball`: {`transform`: {}}}}]");
    assert_string_not_equal(posed.hex, document_scene_digest(single).hex);
    assert_string_equal(posed.hex,
                        digest_with("[{}, {`objects`: {`ball`: {`transform`: {`scale`: 2}}}, `lights`: []}]").hex);
    assert_string_not_equal(posed.hex, digest_with("[{`objects`: {`ball`: {`radius`: 5}}}]").hex);
    document_free(single);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_change_is_to_the_base_and_adds_its_number_to_the_seed, free_batch),
        cmocka_unit_test_teardown(transforms_and_values_of_another_type_are_replaced_whole, free_batch),
        cmocka_unit_test_teardown(a_key_in_the_place_of_another_removes_it, free_batch),
        cmocka_unit_test_teardown(objects_come_and_go_and_keep_their_ids, free_batch),
        cmocka_unit_test_teardown(a_frame_has_the_studio_light_just_if_it_would_alone, free_batch),
        cmocka_unit_test_teardown(the_query_outranks_a_frame, free_batch),
        cmocka_unit_test_teardown(wrong_changes_are_refused_where_they_stand, free_batch),
        cmocka_unit_test_teardown(a_file_reads_the_same_however_it_was_saved, free_batch),
        cmocka_unit_test_teardown(a_wrong_file_is_refused_with_its_line, free_batch),
        cmocka_unit_test_teardown(files_that_lines_name_are_bound_or_missed_by_their_line, free_batch),
        cmocka_unit_test_teardown(a_long_file_takes_no_more_memory_and_any_frame_can_come_first, free_batch),
        cmocka_unit_test_teardown(endless_new_names_are_refused, free_batch),
        cmocka_unit_test_teardown(long_lists_of_the_base_are_not_read_again, free_batch),
        cmocka_unit_test_teardown(poses_and_views_are_not_in_the_digest, free_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
