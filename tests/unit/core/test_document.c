/* What valid documents mean. */
#include "tests/unit/core/document_checks.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char EVERY_KEY[] =
    "{`$schema`: `schema.json`, `name`: `caf\\u00e9 \\ud83d\\ude00`, `metadata`: {`run`: 7},"
    " `render`: {`width`: 127, `height`: 129.0, `samples`: 1e2, `bounces`: 0, `seed`: 4294967295, `filter`: `box`,"
    "            `exposure`: -1.5, `tonemap`: `agx`, `transparent`: true, `background`: `#FF8000`},"
    " `camera`: {`from`: [1, 2, 3], `at`: [4, 5, 7], `up`: [0, 0, 1], `fov`: 35, `aperture`: 0.1, `focus`: 9},"
    " `environment`: {`image`: `sky.hdr`, `rotate`: 20, `strength`: 2},"
    " `objects`: ["
    "  {`type`: `sphere`, `name`: `ball`, `center`: [1, 2, 3], `radius`: 0.30000000000000004, `material`: `brass`},"
    "  {`type`: `quad`, `corner`: [1, 0, 0], `u`: [2, 0, 0], `v`: [0, 3, 0],"
    "   `material`: {`color`: {`checker`: [0.25, [1, 0, 0]], `scale`: 8}, `emission`: [3, 2, 1]},"
    "   `transform`: {`scale`: [2, 1, 1], `rotate`: [90, 90, 0], `translate`: [10, 20, 30]}},"
    "  {`type`: `box`, `min`: [0, 1, 2], `max`: [3, 4, 5], `material`: {`type`: `glass`, `ior`: 1.25},"
    "   `instances`: [{}, [[-1, 0, 0, 5], [0, 1, 0, 6], [0, 0, 1, 7], [0, 0, 0, 1]]]},"
    "  {`type`: `mesh`, `file`: `a.ply`, `smooth`: true, `material`: `foil`},"
    "  {`type`: `mesh`, `positions`: [0, 0, 0, 1, 0, 0, 0, 1, 0], `indices`: [2, 0, 1], `smooth`: false,"
    "   `normals`: [0, 0, 1, 0, 0, 1, 0, 0, 2], `uvs`: [0, 0, 1, 0, 0, 0.5]}],"
    " `materials`: {`brass`: {`type`: `metal`, `eta`: [0.5, 1, 2], `k`: 3, `roughness`: 0.25},"
    "               `foil`: {`type`: `metal`, `color`: {`image`: `foil.png`}}},"
    " `lights`: [{`type`: `point`, `position`: [0, 9, 0], `intensity`: 5},"
    "            {`type`: `sun`, `direction`: [0, -2, 0], `irradiance`: [1, 2, 3], `angle`: 0.5}]}";

static int parse_every_key(void **state) {
    *state = must_parse(EVERY_KEY);
    return 0;
}

static int free_document(void **state) {
    document_free(*state);
    return 0;
}

static void the_view_is_read(void **state) {
    const job_document *document = *state;
    const render_settings *render = &document->view.render;
    assert_string_equal(document->name, "caf\u00e9 \U0001F600");
    assert_vector((dvec3){render->width, render->height, render->samples}, 127, 129, 100);
    assert_vector((dvec3){render->bounces, render->seed, render->exposure}, 0, UINT32_MAX, -1.5);
    assert_true(render->filter == FILTER_BOX && render->tonemap == TONEMAP_AGX);
    assert_true(render->transparent && render->has_background);
    assert_vector(render->background, 1, 0.2158605, 0);
    const camera_spec *camera = &document->view.camera;
    assert_true(camera->has_from && camera->has_at);
    assert_vector(camera->from, 1, 2, 3);
    assert_vector(camera->at, 4, 5, 7);
    assert_vector(camera->up, 0, 0, 1);
    assert_vector((dvec3){camera->fov, camera->aperture, camera->focus}, 35, 0.1, 9);
}

static void shapes_and_transforms_are_read(void **state) {
    const job_document *document = *state;
    const object_spec *objects = document->objects;
    assert_int_equal(document->object_count, 5);
    assert_true(objects[0].type == OBJECT_SPHERE && objects[0].sphere.radius == 0.30000000000000004);
    assert_vector(affine_point(&objects[0].transform, objects[0].sphere.center), 1, 2, 3);
    assert_null(objects[0].instances);
    assert_int_equal(objects[1].type, OBJECT_QUAD);
    assert_vector(affine_point(&objects[1].transform, objects[1].quad.corner), 10, 20, 28);
    assert_vector(affine_vector(&objects[1].transform, objects[1].quad.u), 0, 0, -4);
    assert_vector(affine_vector(&objects[1].transform, objects[1].quad.v), 3, 0, 0);
    assert_true(objects[2].type == OBJECT_BOX && objects[2].instance_count == 2);
    assert_vector(affine_point(&objects[2].instances[0], objects[2].box.min), 0, 1, 2);
    assert_vector(affine_point(&objects[2].instances[1], objects[2].box.max), 2, 10, 12);
}

static void meshes_are_read(void **state) {
    const job_document *document = *state;
    const object_spec *objects = document->objects;
    assert_true(objects[3].type == OBJECT_MESH && objects[3].mesh.smooth == SMOOTH_ALWAYS);
    assert_string_equal(document->files[objects[3].mesh.file].name, "a.ply");
    assert_string_equal(document->files[objects[3].mesh.file].pointer, "/objects/3/file");
    const mesh_data *mesh = &objects[4].mesh.arrays;
    assert_true(objects[4].mesh.file == NO_FILE && objects[4].mesh.smooth == SMOOTH_NEVER);
    assert_true(mesh->vertex_count == 3 && mesh->triangle_count == 1);
    assert_vector(mesh->positions[2], 0, 1, 0);
    assert_vector((dvec3){mesh->indices[0], mesh->normals[8], mesh->uvs[5]}, 2, 2, 0.5);
}

static const material_spec *material_of(const job_document *document, size_t object) {
    assert_in_range(document->objects[object].material, 0, document->material_count - 1);
    return &document->materials[document->objects[object].material];
}

static void materials_are_read(void **state) {
    const job_document *document = *state;
    const material_spec *brass = material_of(document, 0);
    assert_true(brass->type == MATERIAL_METAL && brass->has_eta_k && brass->roughness == 0.25);
    assert_vector(brass->eta, 0.5, 1, 2);
    assert_vector(brass->k, 3, 3, 3);
    const material_spec *board = material_of(document, 1);
    assert_true(board->type == MATERIAL_DIFFUSE && board->color.kind == COLOR_CHECKER && board->color.scale == 8);
    assert_vector(board->color.values[0], 0.25, 0.25, 0.25);
    assert_vector(board->color.values[1], 1, 0, 0);
    assert_vector(board->emission, 3, 2, 1);
    assert_true(material_of(document, 2)->type == MATERIAL_GLASS && material_of(document, 2)->ior == 1.25);
    const material_spec *foil = material_of(document, 3);
    assert_true(!foil->has_eta_k && foil->maps[MAP_COLOR].used);
    assert_string_equal(document->files[foil->maps[MAP_COLOR].file].name, "foil.png");
    assert_vector(material_of(document, 4)->color.values[0], 0.8, 0.8, 0.8);
}

static void lights_are_read(void **state) {
    const job_document *document = *state;
    assert_string_equal(document->files[document->environment.file].name, "sky.hdr");
    assert_true(document->environment.rotate == 20 && document->environment.strength == 2);
    const light_spec *lights = document->lights;
    assert_true(document->light_count == 2 && lights[0].type == LIGHT_POINT && lights[1].type == LIGHT_SUN);
    assert_vector(lights[0].position, 0, 9, 0);
    assert_vector(lights[0].intensity, 5, 5, 5);
    assert_vector(lights[1].direction, 0, -2, 0);
    assert_vector(lights[1].irradiance, 1, 2, 3);
    assert_true(lights[1].angle == 0.5);
}

static void defaults_are_written_out(void **state) {
    (void)state;
    char *expected = with_quotes(
        "{`objects`:[{`type`:`sphere`,`center`:[0,0,0],`radius`:1,"
        "`material`:{`type`:`diffuse`,`color`:0.8,`emission`:0}}],"
        "`render`:{`width`:1280,`height`:720,`samples`:256,`bounces`:16,`seed`:0,`filter`:`gaussian`,`exposure`:0,"
        "`tonemap`:`neutral`,`transparent`:false,`denoise`:false},`camera`:{},"
        "`environment`:{`gradient`:[0.15,0.5],`strength`:1},"
        "`lights`:[{`type`:`sun`,`direction`:[0.45,-0.75,-0.5],`irradiance`:2.6,`angle`:30}]}");
    error_list errors = {0};
    char *filled = document_with_defaults(span_of("{\"objects\": [{\"type\": \"sphere\"}]}"), NULL, 0, &errors);
    assert_string_equal(filled, expected);
    free(filled);
    free(expected);
}

static void the_studio_light_is_for_scenes_with_no_light(void **state) {
    (void)state;
    const struct {
        const char *text;
        double sky;
        size_t light_count;
    } cases[] = {
        {"{`objects`: []}", 0.5, 1},
        {"{`objects`: [], `lights`: []}", 0.5, 1},
        {"{`objects`: [{`type`: `sphere`, `material`: {`emission`: 0}}]}", 0.5, 1},
        {"{`objects`: [], `materials`: {`unused`: {`emission`: 1}}}", 0.5, 1},
        {"{`objects`: [], `environment`: {`color`: 0}}", 0, 0},
        {"{`objects`: [], `environment`: {`color`: 2}}", 2, 0},
        {"{`objects`: [], `lights`: [{`type`: `point`, `position`: [0, 0, 0], `intensity`: 1}]}", 0, 1},
        {"{`objects`: [{`type`: `sphere`, `material`: {`emission`: [0, 0, 1]}}]}", 0, 0},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        job_document *document = must_parse(cases[i].text);
        assert_vector(document->environment.top, cases[i].sky, cases[i].sky, cases[i].sky);
        assert_true(document->environment.file == NO_FILE && document->environment.strength == 1);
        assert_int_equal(document->light_count, cases[i].light_count);
        document_free(document);
    }
}

static void written_out_defaults_give_the_same_document(void **state) {
    (void)state;
    const char *texts[] = {
        EVERY_KEY,
        "{`objects`: [{`type`: `sphere`}, {`type`: `sphere`, `instances`: []}], `lights`: []}",
        "{`objects`: [], `camera`: {`from`: [0, 5, 0], `at`: [0, 0, 0]}}",
        "{`objects`: [], `camera`: {`from`: [0.1, 1.0000000000000002, 123456789.12345679]}}",
        "{`metadata`: [18446744073709551615, 1e999], `objects`: [{`type`: `sphere`, `material`: {`emission`: 1}}]}",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        char *text = with_quotes(texts[i]);
        assert_round_trip(span_of(text));
        free(text);
    }
}

static void metadata_keeps_its_spelling(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"{`name`: `a:b`, `render`: {`seed`: 1}, `metadata`: {\r\n `id`: 18446744073709551615,\n `p`: [1.10, "
         "`a, }\\\\`]}, `objects`: []}",
         "{`id`:18446744073709551615,`p`:[1.10,`a, }\\\\`]}"},
        {"\xEF\xBB\xBF{`objects`: [], `meta\\u0064ata`: `\\`` }", "`\\``"},
        {"{`metadata`:null,`objects`:[]}", "null"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        job_document *document = must_parse(cases[i][0]);
        char *expected = with_quotes(cases[i][1]);
        assert_string_equal(document->metadata, expected);
        free(expected);
        document_free(document);
    }
}

static void the_query_overrides_render(void **state) {
    (void)state;
    const render_override query[] = {
        {"samples", "64"}, {"filter", "box"}, {"transparent", "true"}, {"background", "[1,0,0.5]"}};
    const char *texts[] = {"{\"objects\": []}", "{\"objects\": [], \"render\": {\"samples\": 8}}"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        error_list errors = {0};
        job_document *document = document_parse(span_of(texts[i]), query, COUNT(query), &errors);
        assert_non_null(document);
        const render_settings *render = &document->view.render;
        assert_true(render->samples == 64 && render->filter == FILTER_BOX && render->transparent);
        assert_vector(render->background, 1, 0, 0.5);
        char *filled = document_with_defaults(span_of(texts[i]), query, COUNT(query), &errors);
        job_document *copy = must_parse(filled);
        assert_same_document(document, copy);
        free(filled);
        document_free(copy);
        document_free(document);
    }
}

static digest digest_of_scene(const char *text) {
    job_document *document = must_parse(text);
    digest result = document_scene_digest(document);
    document_free(document);
    return result;
}

static void the_digest_ignores_the_view_and_the_spelling(void **state) {
    (void)state;
    digest plain = digest_of_scene("{`objects`: [{`type`: `sphere`}]}");
    digest other = digest_of_scene("{`name`: `x`, `metadata`: 1, `render`: {`seed`: 2}, `camera`: {`fov`: 9},"
                                   " `objects`: [{`radius`: 10e-1, `center`: [-0.0, 0, 0], `type`: `sphere`}]}");
    assert_string_equal(plain.hex, other.hex);
}

static void the_digest_covers_every_number_of_the_scene(void **state) {
    (void)state;
    digest original = digest_of_scene(EVERY_KEY);
    char text[sizeof EVERY_KEY];
    size_t changes = 0;
    for (size_t i = strstr(EVERY_KEY, "`environment`") - EVERY_KEY; EVERY_KEY[i]; i++) {
        if (strchr("0123456789", EVERY_KEY[i]) && strchr(",]}", EVERY_KEY[i + 1])) {
            memcpy(text, EVERY_KEY, sizeof text);
            text[i] = text[i] == '1' ? '0' : '1';
            error_list errors = {0};
            job_document *document = try_parse(text, &errors);
            if (document) {
                digest changed = document_scene_digest(document);
                assert_string_not_equal(changed.hex, original.hex);
                changes++;
            }
            document_free(document);
        }
    }
    assert_true(changes > 80);
}

static void the_sample_scenes_parse(void **state) {
    (void)state;
    const char *samples = getenv("RAYKILN_SAMPLES");
    if (!samples) {
        print_message("set RAYKILN_SAMPLES to parse the sample scenes\n");
        skip();
    }
    char pattern[PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/scenes/*.json", samples);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        byte_span text;
        kiln_error error;
        assert_true(file_map(found.gl_pathv[i], &text, &error));
        assert_round_trip(text);
        file_unmap(&text);
    }
    globfree(&found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_view_is_read),
        cmocka_unit_test(shapes_and_transforms_are_read),
        cmocka_unit_test(meshes_are_read),
        cmocka_unit_test(materials_are_read),
        cmocka_unit_test(lights_are_read),
        cmocka_unit_test(defaults_are_written_out),
        cmocka_unit_test(the_studio_light_is_for_scenes_with_no_light),
        cmocka_unit_test(written_out_defaults_give_the_same_document),
        cmocka_unit_test(metadata_keeps_its_spelling),
        cmocka_unit_test(the_query_overrides_render),
        cmocka_unit_test(the_digest_ignores_the_view_and_the_spelling),
        cmocka_unit_test(the_digest_covers_every_number_of_the_scene),
        cmocka_unit_test(the_sample_scenes_parse),
    };
    return cmocka_run_group_tests(tests, parse_every_key, free_document);
}
