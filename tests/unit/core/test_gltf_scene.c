/* glTF's nodes, poses, cameras and lights. */
#include "tests/unit/core/gltf_files.h"

#include <stdio.h>
#include <stdlib.h>

#define QUARTER_TURN_Z "'rotation':[0,0,0.70710678,0.70710678]"
#define LOOKING_DOWN "'rotation':[-0.70710678,0,0,0.70710678]"

static model_data import_glb(const char *keys) {
    return import_model(make_glb(keys), (model_setting){0});
}

static dvec3 placed(const model_part *part, size_t copy, size_t corner) {
    assert_true(copy < part->placement_count);
    return affine_point(&part->placements[copy], part->mesh.positions[part->mesh.indices[corner]]);
}

static void nodes_of_the_default_scene_share_a_part(void **state) {
    (void)state;
    ADD_TRIANGLE();
    model_data model = import_glb(
        MESH_OF(PLAIN_PRIMITIVE) ",'scene':1,'scenes':[{'nodes':[3]},{'nodes':[1,2,4]}],'nodes':["
                                 "{'mesh':0,'scale':[2,1,1],'translation':[1,0,0]},"
                                 "{'children':[0]," QUARTER_TURN_Z ",'translation':[0,0,5]},"
                                 "{'mesh':0,'matrix':[-1,0,0,0,0,1,0,0,0,0,1,0,7,8,9,1]},{'mesh':0},"
                                 "{'children':[5],'extensions':{'KHR_node_visibility':{'visible':false}}},{'mesh':0}]");
    assert_int_equal(model.part_count, 1);
    assert_int_equal(model.parts[0].placement_count, 2);
    assert_point(placed(model.parts, 0, 1), 0, 3, 5);
    assert_point(placed(model.parts, 1, 1), 6, 8, 9);
}

static void graphs_that_are_not_trees_are_refused(void **state) {
    (void)state;
    assert_refused(read_model, make_gltf("'nodes':[{'children':[0]}]"), ERROR_INVALID, "cycle");
    assert_refused(read_model, make_gltf("'nodes':[{'children':[1]},{'children':[0]}]"), ERROR_INVALID, "cycle");
    assert_refused(read_model, make_gltf("'nodes':[{'children':[1,1]},{}]"), ERROR_INVALID, "has a parent");
    assert_refused(read_model, make_gltf("'nodes':[{'children':[1]}]"), ERROR_INVALID, "nodes[0]");
}

static void a_deep_chain_needs_no_stack(void **state) {
    (void)state;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    (void)fputs("{\"asset\":{\"version\":\"2.0\"},\"cameras\":[{\"perspective\":{\"yfov\":1}}],\"nodes\":[", out);
    for (int i = 1; i <= 100000; i++) {
        (void)fprintf(out, "{\"children\":[%d],\"translation\":[1,0,0]},", i);
    }
    (void)fputs("{\"camera\":0}]}", out);
    assert_int_equal(fclose(out), 0);
    model_data model = import_model((byte_span){(uint8_t *)text, size}, (model_setting){0});
    assert_point(model.camera->from, 100000, 0, 0);
    free(text);
}

static void instances_are_placed_within_their_node(void **state) {
    (void)state;
    ADD_TRIANGLE();
    ADD_VECTORS(3, 0, 0, 0, 10, 0, 0);
    ADD_ARRAY(int16_t, 5122, "VEC4", 4, true, 0, 0, 0, 32767, 0, 0, 23170, 23170);
    ADD_VECTORS(3, 1, 1, 1, 3, 3, 3);
    byte_span file = make_glb(MESH_OF(PLAIN_PRIMITIVE) ",'nodes':[{'mesh':0,'scale':[2,2,2],'extensions':{"
                                                       "'EXT_mesh_gpu_instancing':{'attributes':"
                                                       "{'TRANSLATION':1,'ROTATION':2,'SCALE':3}}}}]");
    model_data model = import_model(file, (model_setting){0});
    assert_int_equal(model.parts[0].placement_count, 2);
    assert_point(placed(model.parts, 0, 1), 2, 0, 0);
    assert_point(placed(model.parts, 1, 1), 20, 6, 0);
    assert_damage_is_survived(read_model, file);
}

static void morph_weights_come_from_the_node_or_else_the_mesh(void **state) {
    (void)state;
    ADD_TRIANGLE();
    ADD_VECTORS(3, 0, 0, 4, 0, 0, 0, 0, 0, 0);
    ADD_VECTORS(3, 8, 0, 0, 0, 0, 0, 0, 0, 0);
    model_data model = import_glb("'nodes':[{'mesh':0},{'mesh':0,'weights':[0,-1]}],'meshes':[{'weights':[0.5,0.25],"
                                  "'primitives':[{'attributes':{'POSITION':0},"
                                  "'targets':[{'POSITION':1},{'POSITION':2}]}]}]");
    assert_int_equal(model.part_count, 2);
    assert_point(placed(&model.parts[0], 0, 0), 2, 0, 2);
    assert_point(placed(&model.parts[1], 0, 0), -8, 0, 0);
}

#define SKINNED(first_joint)                                                                                           \
    MESH_OF("{'attributes':{'POSITION':0,'NORMAL':1,'JOINTS_0':2,'WEIGHTS_0':3}}")                                     \
    ",'skins':[{'joints':[1,2],'inverseBindMatrices':4}],"                                                             \
    "'nodes':[{'mesh':0,'skin':0,'translation':[99,0,0]},{'children':[2]," first_joint "},{'translation':[0,0,3]}]"

static void add_skinned_triangle(uint8_t last_joint) {
    ADD_TRIANGLE();
    ADD_VECTORS(3, 1, 0, 0, 1, 0, 0, 1, 0, 0);
    ADD_ARRAY(uint8_t, 5121, "VEC4", 4, false, 0, 9, 0, 0, 0, 1, 0, 0, last_joint, 0, 0, 0);
    ADD_VECTORS(4, 1, 0, 0, 0, 0.5f, 0.5f, 0, 0, 1, 0, 0, 0);
    ADD_ARRAY(float, 5126, "MAT4", 16, false, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0,
              0, 1, 0, 0, 0, -1, 1);
}

static void joints_alone_place_a_skin(void **state) {
    (void)state;
    add_skinned_triangle(1);
    byte_span file = make_glb(SKINNED(QUARTER_TURN_Z));
    model_data model = import_model(file, (model_setting){0});
    assert_point(placed(model.parts, 0, 0), 0, 0, 0);
    assert_point(placed(model.parts, 0, 1), 0, 1, 1);
    assert_point(placed(model.parts, 0, 2), -1, 0, 2);
    assert_floats(model.parts[0].mesh.normals, 0, 1, 0);
    assert_damage_is_survived(read_model, file);

    add_skinned_triangle(1);
    model = import_glb(SKINNED("'scale':[-1,1,1]"));
    assert_point(placed(model.parts, 0, 1), 0, 1, 2); /* A mirror reverses the corners, to keep the front. */
    assert_floats(model.parts[0].mesh.normals, -1, 0, 0);

    add_skinned_triangle(2);
    assert_refused(read_model, make_glb(SKINNED(QUARTER_TURN_Z)), ERROR_INVALID, "joint 2");
}

static void the_first_usable_camera_is_taken(void **state) {
    (void)state;
    assert_null(import_glb("'cameras':[{'type':'perspective','perspective':{'yfov':1}}]").camera);
    model_data model = import_glb("'cameras':[{'type':'perspective','perspective':{'yfov':0.5}}],'nodes':["
                                  "{'camera':0,'scale':[0,0,0]},"
                                  "{'camera':0,'translation':[1,2,3],'scale':[5,5,5]," LOOKING_DOWN "},{'camera':0}]");
    assert_point(model.camera->from, 1, 2, 3);
    assert_point(model.camera->at, 1, 1, 3);
    assert_point(model.camera->up, 0, 0, -1);
    assert_close(radians(model.camera->fov), 0.5);
    model = import_glb("'cameras':[{'type':'orthographic','orthographic':{'xmag':1,'ymag':3}}],'nodes':[{'camera':0}]");
    assert_close(model.camera->orthographic, 6);
    assert_close(model.camera->aspect, 1.0 / 3);
}

static void a_hidden_node_keeps_its_camera(void **state) {
    (void)state;
    model_data model = import_glb("'cameras':[{'type':'perspective','perspective':{'yfov':1,'aspectRatio':2}}],"
                                  "'nodes':[{'camera':0,'extensions':{'KHR_node_visibility':{'visible':false}}}]");
    assert_non_null(model.camera);
    assert_close(model.camera->aspect, 2);
}

static void the_last_of_a_repeated_key_counts(void **state) {
    (void)state;
    model_data model = import_glb("'cameras':[{'perspective':{'yfov':1}}],"
                                  "'nodes':[{'translation':[1,1,1],'camera':0,'translation':[4,5,6]}]");
    assert_point(model.camera->from, 4, 5, 6);
    assert_refused(read_model, make_gltf("'asset':{'version':'20.0'}"), ERROR_INVALID, "version 2");
}

#define LIGHTS(list)                                                                                                   \
    "'extensions':{'KHR_lights_punctual':{'lights':[" list "]}},"                                                      \
    "'nodes':[{'translation':[1,2,3]," LOOKING_DOWN ",'extensions':{'KHR_lights_punctual':{'light':0}}}]"

static light_spec only_light(const char *keys) {
    model_data model = import_glb(keys);
    assert_int_equal(model.light_count, 1);
    return model.lights[0];
}

static void lights_are_placed_and_scaled(void **state) {
    (void)state;
    light_spec light = only_light(LIGHTS("{'type':'point','intensity':80,'color':[1,0.5,0]}"));
    assert_int_equal(light.type, LIGHT_POINT);
    assert_point(light.position, 1, 2, 3);
    assert_point(light.intensity, 80, 40, 0);

    light = only_light(LIGHTS("{'type':'spot','intensity':6830,'spot':{'innerConeAngle':0.25}}"));
    assert_int_equal(light.type, LIGHT_SPOT);
    assert_point(light.direction, 0, -1, 0);
    assert_point(light.intensity, 10, 10, 10);
    assert_close(light.angle, 90);
    assert_close(radians(light.inner_angle), 0.5);

    assert_point(only_light(LIGHTS("{'type':'directional','intensity':3}")).irradiance, 3, 3, 3);
    assert_point(only_light(LIGHTS("{'type':'directional','intensity':683}")).irradiance, 1, 1, 1);
    light = only_light("'asset':{'version':'2.0','generator':'Khronos glTF Blender I/O v4.2.57'}," LIGHTS(
        "{'type':'point','intensity':68.3}"));
    assert_point(light.intensity, 0.1, 0.1, 0.1);
}

static void the_lamps_of_early_blender_are_in_watts(void **state) {
    (void)state;
    light_spec light = only_light("'asset':{'version':'2.0','generator':'Khronos glTF Blender I/O v1.7.33'}," LIGHTS(
        "{'type':'point','intensity':1000}"));
    assert_close(light.intensity.x, 1000 / (4 * M_PI));
    light = only_light("'extensions':{'KHR_lights_punctual':{'lights':[{'type':'point','intensity':15}]}},"
                       "'nodes':[{'name':'Lamp_Orientation','extensions':{'KHR_lights_punctual':{'light':0}}}]");
    assert_close(light.intensity.x, 15 / (4 * M_PI));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_of_the_default_scene_share_a_part),
        cmocka_unit_test(graphs_that_are_not_trees_are_refused),
        cmocka_unit_test(a_deep_chain_needs_no_stack),
        cmocka_unit_test(instances_are_placed_within_their_node),
        cmocka_unit_test(morph_weights_come_from_the_node_or_else_the_mesh),
        cmocka_unit_test(joints_alone_place_a_skin),
        cmocka_unit_test(the_first_usable_camera_is_taken),
        cmocka_unit_test(a_hidden_node_keeps_its_camera),
        cmocka_unit_test(the_last_of_a_repeated_key_counts),
        cmocka_unit_test(lights_are_placed_and_scaled),
        cmocka_unit_test(the_lamps_of_early_blender_are_in_watts),
    };
    return cmocka_run_group_tests(tests, NULL, free_models);
}
