/* Valid JSON that is not a valid job. */
#include "tests/unit/core/document_checks.h"

static void the_top_is_checked(void **state) {
    (void)state;
    const refusal cases[] = {
        {"[]", "", "expected a job document, found a list"},
        {"`{\\`objects\\`: []}`", "", "encoded as JSON twice"},
        {"{}", "", "needs the key `objects`"},
        {"{`Objects`: []}", "/Objects", "did you mean `objects`?"},
        {"{`objects`: {}}", "/objects", "expected a list"},
        {"{`objects`: [], `objects`: []}", "/objects", "duplicate key `objects`"},
        {"{`objects`: [], `samples`: 4}", "/samples", "belongs inside `render`"},
        {"{`objects`: [], `a/b~c`: 4}", "/a~1b~0c", "expected one of: render, camera, environment"},
        {"{`objects`: [], `name`: 4}", "/name", "expected a string, found 4"},
    };
    assert_refusals("", "", cases, COUNT(cases), ERROR_INVALID);
}

static void the_view_is_checked(void **state) {
    (void)state;
    const refusal cases[] = {
        {"`render`: {`widht`: 4}", "/render/widht", "did you mean `width`?"},
        {"`render`: {`spp`: 4}", "/render/spp", "did you mean `samples`?"},
        {"`render`: {`width`: 1000000}", "/render/width", "expected a whole number from 1 to 16384, found 1000000"},
        {"`render`: {`width`: 0}", "/render/width", "found 0"},
        {"`render`: {`width`: 1.5}", "/render/width", "found 1.5"},
        {"`render`: {`width`: `64`}", "/render/width", "without quotes"},
        {"`render`: {`width`: 16384, `height`: 8193}", "/render", "at most 134217728 pixels"},
        {"`render`: {`seed`: 4294967296}", "/render/seed", "to 4294967295"},
        {"`render`: {`exposure`: 1e999}", "/render/exposure", "too large"},
        {"`render`: {`filter`: `gauss`}", "/render/filter", "did you mean `gaussian`?"},
        {"`render`: {`tonemap`: null}", "/render/tonemap", "neutral, agx, none, found null"},
        {"`render`: {`transparent`: 1}", "/render/transparent", "true or false"},
        {"`render`: {`background`: `#fff`}", "/render/background", "#rrggbb"},
        {"`camera`: {`from`: [1, 2, 3], `at`: [1, 2, 3]}", "/camera/at", "zero length"},
        {"`camera`: {`from`: [0, 2, 0], `at`: [0, 0, 0], `up`: [0, 1, 0]}", "/camera/up", "parallel"},
        {"`camera`: {`up`: [0, 0, 0]}", "/camera/up", "zero length"},
        {"`camera`: {`from`: [1, 2]}", "/camera/from", "found a list of 2 items"},
        {"`camera`: {`from`: 1}", "/camera/from", "three numbers"},
        {"`camera`: {`from`: [1, 2, 1e10]}", "/camera/from/2", "to 1000000000"},
        {"`camera`: {`fov`: 180}", "/camera/fov", "above 0 and below 180"},
    };
    assert_refusals("{`objects`: [], ", "}", cases, COUNT(cases), ERROR_INVALID);
}

static void materials_and_lights_are_checked(void **state) {
    (void)state;
    const refusal cases[] = {
        {"`materials`: {`a`: {}, `a`: {}}", "/materials/a", "duplicate key `a`"},
        {"`materials`: {`a`: {`type`: `difuse`}}", "/materials/a/type", "did you mean `diffuse`?"},
        {"`materials`: {`a`: {`colour`: 1}}", "/materials/a/colour", "did you mean `color`?"},
        {"`materials`: {`a`: {`color`: [0, 128, 0]}}", "/materials/a/color/1", "#rrggbb"},
        {"`materials`: {`a`: {`color`: `wood.png`}}", "/materials/a/color", "{`image`"},
        {"`materials`: {`a`: {`color`: {`checker`: [1]}}}", "/materials/a/color/checker", "two colours"},
        {"`materials`: {`a`: {`color`: {`img`: `a.png`}}}", "/materials/a/color/img", "image"},
        {"`materials`: {`a`: {`ior`: 1}}", "/materials/a/ior", "goes with `type`: `glass`, not with a diffuse"},
        {"`materials`: {`a`: {`emission`: -1}}", "/materials/a/emission", "found -1"},
        {"`materials`: {`a`: {`type`: `metal`, `eta`: 1}}", "/materials/a", "needs the key `k`"},
        {"`materials`: {`a`: {`type`: `metal`, `eta`: 0, `k`: 0}}", "/materials/a/eta", "both 0"},
        {"`materials`: {`a`: {`type`: `metal`, `eta`: 1, `k`: 1, `color`: 1}}", "/materials/a/color", "eta and k"},
        {"`environment`: {}", "/environment", "image, gradient, color"},
        {"`environment`: {`color`: 1, `image`: `a.hdr`}", "/environment/color", "not of an image environment"},
        {"`environment`: {`color`: 1e9, `strength`: 1e9}", "/environment/strength", "lower one"},
        {"`lights`: [{`type`: `area`}]", "/lights/0/type", "point, sun, spot"},
        {"`lights`: [{`type`: `sun`, `direction`: [0, 0, 0], `irradiance`: 1}]", "/lights/0/direction", "zero length"},
    };
    assert_refusals("{`objects`: [], ", "}", cases, COUNT(cases), ERROR_INVALID);
}

static void shapes_are_checked(void **state) {
    (void)state;
    const refusal cases[] = {
        {"`radius`: 1", "/objects/0", "needs the key `type`, one of: sphere, quad, box, mesh"},
        {"`tpye`: `sphere`, `radius`: 1", "/objects/0/tpye", "did you mean `type`?"},
        {"`type`: 3", "/objects/0/type", "found 3"},
        {"`type`: `Sphere`", "/objects/0/type", "did you mean `sphere`?"},
        {"`type`: `sphere`, `type`: `box`", "/objects/0/type", "duplicate"},
        {"`type`: `sphere`, `centre`: [0, 0, 0]", "/objects/0/centre", "did you mean `center`?"},
        {"`type`: `sphere`, `radius`: 0", "/objects/0/radius", "above 0"},
        {"`type`: `sphere`, `color`: 1", "/objects/0/color", "belongs inside `material`"},
        {"`type`: `sphere`, `material`: `glod`", "/objects/0/material", "did you mean `gold`?"},
        {"`type`: `sphere`, `material`: `wood`", "/objects/0/material", "expected one of: gold"},
        {"`type`: `quad`, `corner`: [0, 0, 0], `u`: [1, 1, 0], `v`: [2, 2, 0]", "/objects/0/v", "parallel"},
        {"`type`: `box`, `min`: [0, 0, 0], `max`: [1, -1, 1]", "/objects/0/max", "[1, -1, 1]"},
        {"`type`: `mesh`", "/objects/0", "file, positions"},
        {"`type`: `mesh`, `filename`: `a.ply`", "/objects/0/filename", "did you mean `file`?"},
        {"`type`: `mesh`, `file`: `a.ply`, `uvs`: []", "/objects/0/uvs", "not of a mesh from a file"},
        {"`type`: `mesh`, `positions`: [[0, 0, 0]], `indices`: [0, 0, 0]", "/objects/0/positions/0", "flat list"},
        {"`type`: `mesh`, `positions`: [0, 0], `indices`: [0, 0, 0]", "/objects/0/positions", "groups of three"},
    };
    assert_refusals("{`materials`: {`gold`: {}}, `objects`: [{", "}]}", cases, COUNT(cases), ERROR_INVALID);
}

static void arrays_must_agree(void **state) {
    (void)state;
    const refusal cases[] = {
        {"`indices`: [1, 2, 3]", "/objects/0/indices/2", "index 3 is out of range; expected 0 to 2"},
        {"`indices`: [0, -1, 2]", "/objects/0/indices/1", "found -1"},
        {"`indices`: [0, 1, 2, 0]", "/objects/0/indices", "groups of three"},
        {"`indices`: []", "/objects/0/indices", "one or more"},
        {"`indices`: [0, 1, 2], `normals`: [0, 0, 1]", "/objects/0/normals", "expected 9 numbers"},
        {"`indices`: [0, 1, 2], `uvs`: []", "/objects/0/uvs", "expected 6 numbers"},
    };
    assert_refusals("{`objects`: [{`type`: `mesh`, `positions`: [0, 0, 0, 1, 0, 0, 0, 1, 0], ", "}]}", cases,
                    COUNT(cases), ERROR_INVALID);
}

static void transforms_are_checked(void **state) {
    (void)state;
    const refusal cases[] = {
        {"`transform`: {`scale`: [1, 0, 1]}", "/objects/0/transform", "singular"},
        {"`transform`: [[1, 2, 3, 0], [4, 5, 6, 0], [7, 8, 9, 0], [0, 0, 0, 1]]", "/objects/0/transform", "singular"},
        {"`transform`: [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [5, 0, 0, 1]]", "/objects/0/transform/3", "transpos"},
        {"`transform`: [[1, 0, 0, 0], [0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1]]", "/objects/0/transform/1", "four"},
        {"`transform`: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]", "/objects/0/transform", "four rows"},
        {"`instances`: [{}, {`scale`: 0}]", "/objects/0/instances/1", "singular"},
        {"`instances`: [{`position`: [0, 0, 0]}]", "/objects/0/instances/0/position", "did you mean `translate`?"},
    };
    assert_refusals("{`objects`: [{`type`: `sphere`, ", "}]}", cases, COUNT(cases), ERROR_INVALID);
}

static void several_errors_come_at_once_and_none_twice(void **state) {
    (void)state;
    error_list errors = {0};
    assert_null(try_parse("{`camra`: {}, `render`: {`width`: 0, `height`: 0}, `materials`: {`a`: {`color`: 2}},"
                          " `objects`: [{`type`: `sphere`, `material`: `a`}, {`type`: `cone`}]}",
                          &errors));
    const char *pointers[] = {"/camra", "/render/width", "/render/height", "/materials/a/color", "/objects/1/type"};
    assert_int_equal(errors.count, COUNT(pointers));
    for (size_t i = 0; i < COUNT(pointers); i++) {
        assert_string_equal(errors.items[i].pointer, pointers[i]);
    }
}

static void an_error_in_the_query_says_so(void **state) {
    (void)state;
    const render_override query[] = {{"sampels", "4"}, {"seed", "1"}, {"seed", "2"}, {"width", "wide"}};
    error_list errors = {0};
    assert_null(document_with_defaults(span_of("{\"objects\": []}"), query, COUNT(query), &errors));
    assert_int_equal(errors.count, 3);
    assert_error(&errors.items[0], "/render/sampels", "did you mean `samples`?");
    assert_error(&errors.items[1], "/render/seed", "query parameter `seed`: duplicate");
    assert_error(&errors.items[2], "/render/width", "query parameter `width`: expected a whole number");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_top_is_checked),
        cmocka_unit_test(the_view_is_checked),
        cmocka_unit_test(materials_and_lights_are_checked),
        cmocka_unit_test(shapes_are_checked),
        cmocka_unit_test(arrays_must_agree),
        cmocka_unit_test(transforms_are_checked),
        cmocka_unit_test(several_errors_come_at_once_and_none_twice),
        cmocka_unit_test(an_error_in_the_query_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
