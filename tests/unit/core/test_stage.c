/* Frames that are put together from a stock, against the same documents flattened alone. */
#include "core/accel/bvh_file.h"
#include "core/batch/stage.h"
#include "core/batch/stock.h"
#include "core/device/results.h"
#include "core/flatten/extents.h"
#include "core/flatten/flatten.h"
#include "core/flatten/model_bounds.h"
#include "core/kernel/ids.h"
#include "core/kernel/surface.h"
#include "core/kernel/traverse.h"
#include "core/scene/frames.h"
#include "tests/unit/core/scenes.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WIDTH = 24,
    HEIGHT = 16,
    SAMPLES = 2,
};

static const char BASE[] =
    "`render`: {`width`: 24, `height`: 16, `samples`: 2, `seed`: 7}, `camera`: {`from`: [0, 3, 9], `at`: [0, 1, 0]},"
    "`materials`: {`floor`: {`color`: 0.6}, `trim`: {`color`: [0.2, 0.3, 0.8]}, `paint`: {`color`: [0.8, 0.2, 0.1]}},"
    "`objects`: ["
    " {`name`: `ball`, `type`: `mesh`, `file`: `mesh`, `fit`: 2, `rest`: 0, `smooth`: true, `material`: `paint`},"
    " {`type`: `quad`, `corner`: [-8, 0, 8], `u`: [16, 0, 0], `v`: [0, 0, -16], `material`: `floor`},"
    " {`type`: `sphere`, `center`: [-3, 1, 0], `material`: `trim`, `transform`: {`rotate`: [0, 20, 0]}},"
    " {`type`: `sphere`, `material`: `trim`, `transform`: {`scale`: [0.3, 1, 0.3], `translate`: [3, 1, -2]}},"
    " {`type`: `mesh`, `file`: `mesh`, `material`: `trim`, `transform`: {`scale`: 0.5, `translate`: [2, 0.5, 2]}},"
    " {`name`: `crate`, `type`: `box`, `min`: [-2, 0, 1], `max`: [-1, 1, 2], `material`: {`type`: `glass`}},"
    " {`name`: `sail`, `type`: `mesh`, `positions`: [0, 0, -3, 4, 0, -3, 2, 4, -3], `indices`: [0, 1, 2]}]";

static const char *const CHANGES[] = {
    "{}",
    "{`camera`: {`from`: [4, 2, 8]}}",
    "{`objects`: {`ball`: {`transform`: {`rotate`: [10, 20, 30], `scale`: [1, 0.5, -1], `translate`: [1, 5, 0]}}}}",
    "{`objects`: {`ball`: {`transform`: {`rotate`: [70, 0, 5]}}, `crate`: {`transform`: {`translate`: [1, 0, 1]}}}}",
    "{`materials`: {`paint`: {`color`: [0.1, 0.9, 0.1]}}}",
    "{`materials`: {`paint`: {`type`: `pbr`, `roughness`: 0.3, `transmission`: 0.5}}}",
    "{`materials`: {`floor`: {`color`: {`image`: `image`}}, `trim`: {`color`: {`checker`: [0.1, 0.9]}}}}",
    "{`materials`: {`trim`: {`emission`: 3}}}",
    "{`materials`: {`trim`: {`emission`: [5, 1, 1]}, `paint`: {`emission`: 2}}}",
    "{`materials`: {`floor`: {`type`: `shadow_catcher`}}, `render`: {`transparent`: true}}",
    "{`environment`: {`image`: `image`, `rotate`: 40, `strength`: 0.3}}",
    ("{`environment`: {`image`: `image`, `strength`: 2}, `objects`: {`sail`: {`material`: {`color`: {`image`: "
     "`image`}}}}}"),
    "{`lights`: [{`type`: `point`, `position`: [0, 5, 3], `intensity`: 40}]}",
    "{`lights`: [{`type`: `point`, `position`: [2, 5, 3], `intensity`: 40}], `objects`: {`crate`: null}}",
    "{`objects`: {`ball`: null, `crate`: null, `sail`: null}}",
    "{`objects`: {`ball`: {`smooth`: false, `instances`: [{}, {`translate`: [2, 2, 0]}, {`translate`: [-2, 2, 0]}]}}}",
    "{`objects`: {`ball`: {`motion`: {`translate`: [1, 0, 0]}}, `crate`: {`motion`: {`rotate`: [0, 30, 0]}}}}",
    "{`objects`: {`dots`: {`type`: `points`, `file`: `mesh`, `transform`: {`translate`: [0, 3, 0]}}}}",
    "{`objects`: {`dots`: {`type`: `points`, `file`: `mesh`, `rest`: 2, `material`: {`color`: {`attribute`: `x`}}}}}",
    "{`materials`: {`paint`: {`color`: {`attribute`: `y`}}}}",
    "{`objects`: {`sail`: {`positions`: [-4, 0, -3, 4, 0, -3, 0, 5, -2], `material`: {`emission`: 4}}}}",
    ("{`objects`: {`lamp`: {`type`: `sphere`, `material`: {`emission`: 9}, `transform`: {`scale`: [1, 0.2, 1], "
     "`translate`: [0, 4, 0]}}}}"),
    ("{`objects`: {`lamp`: {`type`: `sphere`, `material`: {`emission`: 9}, `transform`: {`scale`: [1, 0.2, 1], "
     "`rotate`: [0, 90, 0], `translate`: [0, 4, 0]}}}}"),
    "{`objects`: {`mist`: {`type`: `mesh`, `file`: `mesh`, `fit`: 40, `material`: {`type`: `fog`, `density`: 0.05}}}}",
    "{`objects`: {`crate`: {`type`: `quad`, `corner`: [-1, 0, 3], `u`: [2, 0, 0], `v`: [0, 0, -2], `id`: 77}}}",
    ("{`objects`: {`ball`: {`fit`: 0.01, `transform`: {`translate`: [5000, 0, 0]}}, `crate`: null, `sail`: null},"
     " `camera`: {`from`: [5000, 0.01, 0.03], `at`: [5000, 0, 0]}}"),
    "{`objects`: {`crate`: {`material`: {`type`: `diffuse`, `color`: {`checker`: [0.1, 0.9]}}}}}",
    "{`camera`: {`fov`: 60}}",
    "{}",
};

static job_document *bound(const char *text) {
    static const sent_file files[] = {{"image", {"image"}}, {"mesh", {"mesh"}}};
    job_document *parsed = must_parse(text);
    assert_true(document_bind_files(parsed, files, COUNT(files), &(error_list){0}));
    return parsed;
}

static void must_import(job_document *batch, const char *folder) {
    kiln_error error = {0};
    assert_int_equal(mkdir(folder, 0700), 0);
    if (!stock_import(batch, ".", folder, true, &(error_list){0}, &error)) {
        fail_msg("%s", error.message);
    }
}

static const char *next_change(void) {
    static size_t next;
    return CHANGES[next++ % COUNT(CHANGES)];
}

static job_document *many_changes;

static int set_up(void **state) {
    int status = scratch_folder_enter(state);
    write_cube_mesh(true);
    free(write_sky_image(16, 8));
    many_changes = bound(text_of("{%s, `frames`: [%s]}", BASE, text_list(COUNT(CHANGES), next_change)));
    must_import(many_changes, "stock");
    return status;
}

static int tear_down(void **state) {
    document_free(many_changes);
    return scratch_folder_leave(state);
}

static const job_document *frame_of(job_document *batch, size_t number) {
    kiln_error error = {0};
    const job_document *frame = document_frame(batch, (uint32_t)number, &error);
    if (!frame) {
        fail_msg("%s", error.message);
    }
    return frame;
}

static void flatten_alone(const job_document *frame) {
    kiln_error error = {0};
    if (!flatten_scene(frame, ".", SCENE_PATH, &(error_list){0}, &error)) {
        fail_msg("%s", error.message);
    }
}

static bool go_on(void *context, const launch_report *launch) {
    (void)context;
    (void)launch;
    return true;
}

/* Of the colours, the depths and the IDs. */
static digest picture_of(device_scene *scene, const job_view *view) {
    kiln_error error;
    device_render *render = device_render_begin(scene, view, &error);
    assert_non_null(render);
    assert_true(device_render_trace(render, &(tile_work){{0, HEIGHT}, 0, SAMPLES}, go_on, NULL, &error));
    frame_results results = {0};
    assert_true(device_render_results(render, 1 << PASS_COLOR | 1 << PASS_DEPTH | PASSES_OF_IDS, &results, go_on, NULL,
                                      &error));
    struct sha256_ctx hash;
    sha256_init(&hash);
    for (const picture *each = results.pictures; each < results.pictures + PASS_COUNT; each++) {
        if (each->pixels) {
            sha256_update(&hash, picture_bytes(each), (const uint8_t *)each->pixels);
        }
    }
    results_free(&results);
    device_render_free(render);
    return digest_finish(&hash);
}

static device_scene *set_frame(device_scene *scene, const job_document *frame) {
    kiln_error error = {0};
    if (!device_scene_set_frame(scene, frame, &error)) {
        fail_msg("%s", error.message);
    }
    return scene;
}

static void every_frame_has_the_bits_of_its_scene_alone_in_any_order_and_any_memory(void **state) {
    (void)state;
    kiln_error error;
    device *cpu = device_open(DEVICE_CPU, &(device_info){0}, &error);
    digest alone[COUNT(CHANGES)];
    for (size_t k = 0; k < COUNT(CHANGES); k++) {
        const job_document *frame = frame_of(many_changes, k);
        flatten_alone(frame);
        device_scene *scene = device_scene_load(cpu, SCENE_PATH, NULL, &error);
        alone[k] = picture_of(scene, &frame->view);
        device_scene_free(scene);
    }
    /* A worker must not read users' files. */
    assert_int_equal(rename("mesh", "hidden mesh") | rename("image", "hidden image"), 0);
    for (int is_short = 0; is_short < 2; is_short++) {
        device_scene *scene = device_scene_open_stock(cpu, "stock", is_short ? 0 : UINT32_MAX, &error);
        for (size_t i = 0; i < 2 * COUNT(CHANGES); i++) {
            size_t k = i < COUNT(CHANGES) && !is_short ? i : (size_t)(random_fraction() * 1e6f) % COUNT(CHANGES);
            const job_document *frame = frame_of(many_changes, k);
            if (strcmp(picture_of(set_frame(scene, frame), &frame->view).hex, alone[k].hex) != 0) {
                fail_msg("frame %zu differs at step %zu: %s", k, i, CHANGES[k]);
            }
        }
        device_scene_free(scene);
    }
    assert_int_equal(rename("hidden mesh", "mesh") | rename("hidden image", "image"), 0);
    device_close(cpu);
}

/* Stands in for a GPU's memory. */
typedef struct {
    byte_span arrays[SECTION_COUNT];
    size_t written[STAGE_ARRAY_COUNT]; /* In bytes. */
} host_arrays;

static bool host_allocate(void *context, int array, size_t bytes, kiln_error *error) {
    (void)error;
    byte_span *span = &((host_arrays *)context)->arrays[array];
    free((void *)span->data);
    *span = (byte_span){bytes ? memset(malloc(bytes), 0xff, bytes) : NULL, bytes};
    return true;
}

static bool host_write(void *context, int array, size_t offset, byte_span source, kiln_error *error) {
    (void)error;
    host_arrays *self = context;
    assert_true(offset + source.size <= self->arrays[array].size);
    memcpy((uint8_t *)self->arrays[array].data + offset, source.data, source.size);
    self->written[array] += source.size;
    return true;
}

static void host_forget(void *context, size_t first, size_t end) {
    (void)context;
    assert_true(first <= end);
}

static frame_stage *host_open(host_arrays *host, const char *folder, uint64_t most_bytes) {
    frame_stage *opened = stage_open(folder, &(stage_target){host, true, host_allocate, host_write, host_forget},
                                     most_bytes, &(kiln_error){0});
    assert_non_null(opened);
    return opened;
}

static void host_close(host_arrays *host, frame_stage *opened) {
    stage_free(opened);
    for (int i = 0; i < STAGE_ARRAY_COUNT; i++) {
        host_allocate(host, i, 0, NULL);
    }
}

static staged_frame must_show(frame_stage *opened, host_arrays *host, const job_document *frame) {
    memset(host->written, 0, sizeof host->written);
    staged_frame shown;
    kiln_error error = {0};
    if (!stage_show(opened, frame, &shown, &error)) {
        fail_msg("%s", error.message);
    }
    return shown;
}

typedef struct {
    float t;
    uint32_t steps;
    surface_ids ids;
    vec3 position, shading_normal;
    uint32_t light;
} finding;

static finding walk(const scene_view *scene, const void *nodes, ray r) {
    traversal steps = traversal_trace(scene, nodes, (walk_order){r, INFINITY, 0.5f, NO_MARK, false});
    finding found = {.steps = steps.steps};
    if (steps.hit.primitive == NO_INDEX) {
        return found;
    }
    surface at = surface_at(scene, FEATURE_ALL, r, steps.hit);
    return (finding){steps.hit.t, found.steps, ids_of_hit(scene, steps.hit), at.position, at.shading_normal, at.light};
}

static void assert_same_walks(const scene_view *staged, const void *staged_nodes, const job_document *frame) {
    scene_file file = {0};
    byte_span mapping = {0};
    byte_span bvh[BVH_SECTION_COUNT] = {0};
    kiln_error error;
    if (!scene_file_open(SCENE_PATH, &file, &error) || !bvh_file_build(SCENE_PATH, "bvh", &error) ||
        !bvh_file_map("bvh", &mapping, bvh, &error)) {
        fail_msg("%s", error.message);
        return;
    }
    scene_view alone = scene_file_view(&file, file.sections);
    alone.primitives = (const primitive *)bvh[BVH_SECTION_PRIMITIVES].data;
    assert_int_equal(staged->constants.features, alone.constants.features);
    const camera_spec *eye = &frame->view.camera;
    vec3 forward = v3_unit(vec3_from(dvec3_sub(eye->at, eye->from)));
    for (int i = 0; i < 500; i++) {
        ray r = {vec3_from(dvec3_sub(eye->from, file.summary->origin)),
                 v3_unit(v3_step(forward, random_in_cube(), 0.4f))};
        finding expected = walk(&alone, bvh[BVH_SECTION_NODES].data, r);
        finding found = walk(staged, staged_nodes, r);
        assert_memory_equal(&found, &expected, sizeof found);
    }
    file_unmap(&mapping);
    scene_file_close(&file);
}

static void a_gpu_would_walk_the_same_tree_as_for_the_scene_alone(void **state) {
    (void)state;
    host_arrays hosts[2] = {0};
    frame_stage *stages[] = {host_open(&hosts[0], "stock", UINT32_MAX), host_open(&hosts[1], "stock", 0)};
    for (size_t k = 0; k < COUNT(CHANGES); k++) {
        const job_document *frame = frame_of(many_changes, k);
        flatten_alone(frame);
        for (size_t i = 0; i < COUNT(hosts); i++) {
            staged_frame shown = must_show(stages[i], &hosts[i], frame);
            scene_view view = staged_frame_view(&shown, hosts[i].arrays);
            assert_same_walks(&view, hosts[i].arrays[STAGE_NODES].data, frame);
        }
    }
    host_close(&hosts[0], stages[0]);
    host_close(&hosts[1], stages[1]);
}

static uint32_t arrays_written(const host_arrays *host) {
    uint32_t arrays = 0;
    for (int i = 0; i < STAGE_ARRAY_COUNT; i++) {
        arrays |= (uint32_t)(host->written[i] > 0) << i;
    }
    return arrays;
}

static void only_what_has_changed_is_written(void **state) {
    (void)state;
    host_arrays host = {0};
    frame_stage *opened = host_open(&host, "stock", UINT32_MAX);
    must_show(opened, &host, frame_of(many_changes, 0));
    must_show(opened, &host, frame_of(many_changes, 1));
    assert_int_equal(arrays_written(&host), 0);
    must_show(opened, &host, frame_of(many_changes, 4));
    assert_int_equal(arrays_written(&host), 1 << SECTION_MATERIALS);
    must_show(opened, &host, frame_of(many_changes, 0));
    must_show(opened, &host, frame_of(many_changes, 2));
    assert_int_equal(arrays_written(&host), 1 << SECTION_INSTANCES | 1 << SECTION_PRIMITIVES | 1 << STAGE_NODES);
    assert_true(host.written[SECTION_PRIMITIVES] <= 14 * sizeof(primitive));
    must_show(opened, &host, frame_of(many_changes, 10));
    must_show(opened, &host, frame_of(many_changes, 0));
    must_show(opened, &host, frame_of(many_changes, 10));
    assert_int_equal(arrays_written(&host), 0);
    host_close(&host, opened);
}

static const char *another_cloud(void) {
    return text_of("{`objects`: {`dots`: {`type`: `points`, `file`: `mesh`, `radius`: %g}}}",
                   0.01 + 0.01 * random_fraction());
}

static void a_stock_larger_than_the_device_passes_through_it(void **state) {
    (void)state;
    job_document *batch = bound(text_of("{`objects`: [], `frames`: [%s]}", text_list(64, another_cloud)));
    must_import(batch, "clouds");
    stock_size size;
    assert_true(stock_measure("clouds", &size, &(kiln_error){0}));
    assert_true(size.least_bytes < size.whole_bytes / 2);
    host_arrays host = {0};
    frame_stage *opened = host_open(&host, "clouds", size.least_bytes);
    for (size_t k = 0; k < batch->frames.count; k++) {
        must_show(opened, &host, frame_of(batch, k));
        size_t bytes = 0;
        for (int i = 0; i < STAGE_ARRAY_COUNT; i++) {
            bytes += host.arrays[i].size;
        }
        assert_true(bytes <= size.least_bytes);
    }
    host_close(&host, opened);
    document_free(batch);
}

static void the_automatic_framing_is_that_of_the_base(void **state) {
    (void)state;
    const char *objects = "`objects`: [{`name`: `a`, `type`: `mesh`, `file`: `mesh`}]";
    job_document *batch =
        bound(text_of("{%s, `frames`: [{`objects`: {`a`: {`transform`: {`translate`: [64, 0, 0]}}}}]}", objects));
    must_import(batch, "framed");
    test_scene base = scene_open(text_of("{%s}", objects));
    host_arrays host = {0};
    frame_stage *opened = host_open(&host, "framed", 0);
    const scene_summary *moved = must_show(opened, &host, frame_of(batch, 0)).file.summary;
    assert_true(moved->origin.x > 32);
    assert_true(moved->origin.x + moved->bounds.max.x == base.file.summary->bounds.max.x);
    assert_true(moved->ball_radius == base.file.summary->ball_radius);
    assert_float_equal(moved->ball_radius, 1, 1e-5);
    host_close(&host, opened);
    scene_close(&base);
    document_free(batch);
}

static void faults_that_only_files_show_are_found_by_the_import(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"{`objects`: {`a/b`: {`type`: `mesh`, `file`: `image`}}}", "/frames/1/objects/a~1b/file", "frame 1: image"},
        {"{`environment`: {`image`: `data:;base64,AAAA`}}", "/frames/1/environment/image", "frame 1: data:"},
        {"{`objects`: {`ball`: {`material`: null, `materials`: {`Oak`: {}}}}}", "/frames/1/objects/ball/materials",
         "no materials"},
        {"{`objects`: {`crate`: {`transform`: {`scale`: 9e8}}}}", "/frames/1/objects/crate", "reaches past"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        job_document *batch = bound(text_of("{%s, `frames`: [{}, %s]}", BASE, cases[i].text));
        kiln_error error;
        assert_false(stock_import(batch, ".", ".", false, &(error_list){0}, &error));
        assert_error(&error, cases[i].pointer, cases[i].message_part);
        document_free(batch);
    }
}

static void extents_give_exactly_the_box_of_all_points(void **state) {
    (void)state;
    static dvec3 points[5000];
    for (size_t i = 0; i < COUNT(points); i++) {
        points[i] =
            i == 7 ? (dvec3){NAN, 0, 0} : dvec3_add(dvec3_unit(dvec3_from(random_in_cube())), (dvec3){900, 0, 0});
    }
    static const size_t counts[] = {0, 1, 16, 17, COUNT(points)};
    for (size_t i = 0; i < 100 * COUNT(counts); i++) {
        arena memory = {0};
        mesh_data cloud = {.positions = points, .vertex_count = counts[i % COUNT(counts)]};
        affine placement = affine_from_parts(dvec3_from(random_in_cube()), dvec3_from(v3_scale(random_in_cube(), 180)),
                                             dvec3_from(random_in_cube()));
        dbox expected = mesh_bounds(&cloud, &placement, true);
        dbox found = extents_bounds(extents_build(&cloud, true, &memory), &placement);
        assert_memory_equal(&found, &expected, sizeof found);
        arena_free(&memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_frame_has_the_bits_of_its_scene_alone_in_any_order_and_any_memory),
        cmocka_unit_test(a_gpu_would_walk_the_same_tree_as_for_the_scene_alone),
        cmocka_unit_test(only_what_has_changed_is_written),
        cmocka_unit_test(a_stock_larger_than_the_device_passes_through_it),
        cmocka_unit_test(the_automatic_framing_is_that_of_the_base),
        cmocka_unit_test(faults_that_only_files_show_are_found_by_the_import),
        cmocka_unit_test(extents_give_exactly_the_box_of_all_points),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
