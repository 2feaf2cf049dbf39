/* glTF's materials and textures. */
#include "core/import/image.h"
#include "tests/unit/core/gltf_files.h"

#include <png.h>
#include <stdio.h>
#include <string.h>

#define TEXTURES                                                                                                       \
    "'images':[{'uri':'unused.png'},{'bufferView':4},{'uri':'the%20wood.png'}],"                                       \
    "'samplers':[{'magFilter':9728,'wrapS':33071,'wrapT':33648}],"                                                     \
    "'textures':[{'source':1},{'source':1,'sampler':0},{'source':2},{}]"

/* TEXCOORD_n starts at (n, 0.25). The embedded image is one pixel, whose alpha is 0.4. */
static byte_span painted_triangle(const char *material) {
    ADD_TRIANGLE();
    for (int set = 0; set < 3; set++) {
        ADD_VECTORS(2, set, 0.25f, 0, 0, 0, 0);
    }
    uint8_t file[256];
    png_alloc_size_t size = sizeof file;
    png_image png = {.version = PNG_IMAGE_VERSION, .width = 1, .height = 1, .format = PNG_FORMAT_RGBA};
    assert_true(png_image_write_to_memory(&png, file, &size, false, (uint8_t[]){1, 2, 3, 102}, 0, NULL));
    add_view(file, size, "");
    char keys[2048];
    (void)snprintf(keys, sizeof keys, "%s,'materials':[{%s}]",
                   TEXTURES "," DRAWN("{'material':0,'attributes':"
                                      "{'POSITION':0,'TEXCOORD_0':1,'TEXCOORD_1':2,'TEXCOORD_2':3}}"),
                   material);
    return make_glb(keys);
}

static model_data painted(const char *material) {
    return import_model(painted_triangle(material), (model_setting){0});
}

static void the_default_material_is_rough_white_metal(void **state) {
    (void)state;
    ADD_TRIANGLE();
    model_data model = import_model(make_glb(DRAWN(PLAIN_PRIMITIVE)), (model_setting){0});
    const model_material *material = &model.materials[model.parts[0].material];
    assert_string_equal(material->name, "default");
    assert_point(material->spec.color.values[0], 1, 1, 1);
    assert_point((dvec3){material->spec.metallic, material->spec.roughness, material->spec.ior}, 1, 1, 1.5);
    assert_null(material->spec.maps);
    assert_string_equal(painted("").materials[0].name, "material_0");
    assert_string_equal(painted("'name':'caf\xe9'").materials[0].name, "café");
}

static const char EVERYTHING[] =
    "'doubleSided':true,'alphaMode':'MASK','alphaCutoff':0.3,'emissiveFactor':[1,0.5,0],'emissiveTexture':{'index':0},"
    "'normalTexture':{'index':0,'scale':2},'occlusionTexture':{'index':2},"
    "'pbrMetallicRoughness':{'baseColorFactor':[0.1,0.2,0.3,0.4],'metallicFactor':0.5,'roughnessFactor':0.6,"
    "'baseColorTexture':{'index':1},'metallicRoughnessTexture':{'index':0}},'extensions':{"
    "'KHR_materials_emissive_strength':{'emissiveStrength':4},'KHR_materials_ior':{'ior':1.3},"
    "'KHR_materials_transmission':{'transmissionFactor':0.7,'transmissionTexture':{'index':0}},"
    "'KHR_materials_volume':{'thicknessFactor':1,'attenuationDistance':2,'attenuationColor':[1,0,1]},"
    "'KHR_materials_specular':{'specularFactor':0.8,'specularColorFactor':[2,1,0],"
    "'specularTexture':{'index':0},'specularColorTexture':{'index':0}},"
    "'KHR_materials_clearcoat':{'clearcoatFactor':0.9,'clearcoatRoughnessFactor':0.1,'clearcoatTexture':{'index':0},"
    "'clearcoatRoughnessTexture':{'index':0},'clearcoatNormalTexture':{'index':0}},"
    "'KHR_materials_sheen':{'sheenColorFactor':[0,1,0],'sheenRoughnessFactor':0.2,"
    "'sheenColorTexture':{'index':0},'sheenRoughnessTexture':{'index':0}}}";

static void every_factor_and_map_is_read(void **state) {
    (void)state;
    model_data model = painted(EVERYTHING);
    const material_spec *spec = &model.materials[0].spec;
    assert_true(spec->type == MATERIAL_PBR && spec->alpha_mode == ALPHA_MASK);
    assert_true(spec->is_solid && spec->glows_on_both_sides);
    assert_point(spec->color.values[0], 0.1, 0.2, 0.3);
    assert_point(spec->emission, 4, 2, 0);
    assert_point(spec->specular_color, 2, 1, 0);
    assert_point(spec->attenuation_color, 1, 0, 1);
    assert_point(spec->sheen, 0, 1, 0);
    assert_point((dvec3){spec->alpha, spec->alpha_cutoff, spec->ior}, 0.4, 0.3, 1.3);
    assert_point((dvec3){spec->metallic, spec->roughness, spec->transmission}, 0.5, 0.6, 0.7);
    assert_point((dvec3){spec->specular, spec->clearcoat, spec->clearcoat_roughness}, 0.8, 0.9, 0.1);
    assert_point((dvec3){spec->sheen_roughness, spec->attenuation_distance, spec->maps[MAP_NORMAL].strength}, 0.2, 2,
                 2);

    const uint32_t channels[MAP_COUNT] = {[MAP_ALPHA] = 3,
                                          [MAP_METALLIC] = 2,
                                          [MAP_ROUGHNESS] = 1,
                                          [MAP_SPECULAR] = 3,
                                          [MAP_CLEARCOAT_ROUGHNESS] = 1,
                                          [MAP_SHEEN_ROUGHNESS] = 3};
    assert_int_equal(model.image_count, 1);
    for (map_slot slot = 0; slot < MAP_IOR; slot++) {
        const texture_map *map = &spec->maps[slot];
        bool has_sampler = slot == MAP_COLOR || slot == MAP_ALPHA;
        assert_true(map->used && map->file == 0 && map->nearest == has_sampler);
        assert_int_equal(map->channel, channels[slot]);
        assert_int_equal(map->wrap[0], has_sampler ? WRAP_CLAMP : WRAP_REPEAT);
        assert_int_equal(map->wrap[1], has_sampler ? WRAP_MIRROR : WRAP_REPEAT);
    }
}

static void opaque_ignores_alpha_and_unlit_ignores_light(void **state) {
    (void)state;
    model_data model = painted("'pbrMetallicRoughness':{'baseColorFactor':[1,0,0,0],'baseColorTexture':{'index':0}},"
                               "'emissiveFactor':[1,1,1],'extensions':{'KHR_materials_unlit':{}}");
    const material_spec *spec = &model.materials[0].spec;
    assert_true(spec->type == MATERIAL_UNLIT && spec->alpha_mode == ALPHA_OPAQUE && spec->alpha == 1);
    assert_true(spec->maps[MAP_COLOR].used && !spec->maps[MAP_ALPHA].used);
    assert_point(spec->emission, 0, 0, 0);
}

static void any_two_uv_sets_are_kept(void **state) {
    (void)state;
    error_list warnings = {0};
    model_data model = import_model(
        painted_triangle("'pbrMetallicRoughness':{'baseColorTexture':{'index':0,'texCoord':1}},"
                         "'normalTexture':{'index':0,'extensions':{'KHR_texture_transform':{'texCoord':2}}},"
                         "'emissiveTexture':{'index':0}"),
        (model_setting){.warnings = &warnings});
    const texture_map *maps = model.materials[0].spec.maps;
    assert_true(maps[MAP_NORMAL].uv_set == 0 && maps[MAP_COLOR].uv_set == 1 && !maps[MAP_EMISSION].used);
    assert_floats(model.parts[0].mesh.uvs, 2, 0.75f);
    assert_floats(model.parts[0].mesh.second_uvs, 1, 0.75f);
    assert_int_equal(warnings.count, 1);
}

static void a_transform_reaches_the_same_texel_with_v_turned_over(void **state) {
    (void)state;
    model_data model = painted("'emissiveTexture':{'index':0,'texCoord':1,'extensions':{'KHR_texture_transform':"
                               "{'offset':[0.1,0.2],'rotation':1.57079633,'scale':[2,3]}}}");
    const float *uv = model.parts[0].mesh.uvs;
    const texture_map *map = &model.materials[0].spec.maps[MAP_EMISSION];
    /* In glTF's terms (1, 0.25) is scaled to (2, 0.75), turned to (0.75, -2) and moved to (0.85, -1.8). */
    const double expected[] = {0.85, 1 + 1.8};
    for (size_t i = 0; i < 2; i++) {
        assert_close(map->uv_rows[i][0] * uv[0] + map->uv_rows[i][1] * uv[1] + map->uv_rows[i][2], expected[i]);
    }
}

static void specular_glossiness_is_converted(void **state) {
    (void)state;
    material_spec spec = painted("'extensions':{'KHR_materials_pbrSpecularGlossiness':{'glossinessFactor':0.75,"
                                 "'diffuseFactor':[1,0,0,1],'specularFactor':[0.04,0.4,1]}}")
                             .materials[0]
                             .spec;
    assert_point(spec.color.values[0], 1, 0, 0);
    assert_point((dvec3){spec.metallic, spec.roughness, spec.ior}, 0, 0.25, 1.5);
    assert_point(spec.specular_color, 1, 10, 25);

    model_data model = painted("'extensions':{'KHR_materials_pbrSpecularGlossiness':{'glossinessFactor':0.5,"
                               "'specularGlossinessTexture':{'index':0}}}");
    spec = model.materials[0].spec;
    arena memory = {0};
    image_data image;
    kiln_error error;
    assert_true(image_import(model.images[spec.maps[MAP_ROUGHNESS].file].bytes, &memory, &image, &error));
    assert_close(spec.roughness * image.srgb[spec.maps[MAP_ROUGHNESS].channel] / 255, 1 - 0.5 * 0.4);
    arena_free(&memory);
}

static void a_missing_texture_is_named(void **state) {
    (void)state;
    byte_span file = painted_triangle("'normalTexture':{'index':2}");
    assert_non_null(strstr(import_model(file, (model_setting){0}).images[0].absence, "the wood.png"));
    model_data model = import_model(file, (model_setting){.files = {{"the wood.png", "pixels"}}});
    assert_string_equal(model.images[0].name, "the wood.png");
    assert_memory_equal(model.images[0].bytes.data, "pixels", 6);
    assert_refused(read_model, painted_triangle("'normalTexture':{'index':3}"), ERROR_INVALID, "textures[3]");
    assert_refused(read_model, painted_triangle("'emissiveFactor':[1],'emissiveTexture':{'index':0}"), ERROR_INVALID,
                   "materials[0]: \"emissiveFactor\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_material_is_rough_white_metal),
        cmocka_unit_test(every_factor_and_map_is_read),
        cmocka_unit_test(opaque_ignores_alpha_and_unlit_ignores_light),
        cmocka_unit_test(any_two_uv_sets_are_kept),
        cmocka_unit_test(a_transform_reaches_the_same_texel_with_v_turned_over),
        cmocka_unit_test(specular_glossiness_is_converted),
        cmocka_unit_test(a_missing_texture_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, free_models);
}
