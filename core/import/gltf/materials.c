#include "core/import/gltf/materials.h"

#include "core/base/limits.h"
#include "core/import/gltf/textures.h"

#include <string.h>

#define PLAIN_REFLECTANCE 0.04 /* Head on, at an ior of 1.5. */
#define HIGHEST_IOR 1000.0     /* Stands for the infinite one that glTF writes as 0. */

enum {
    RED,
    GREEN,
    BLUE,
    ALPHA
};

typedef struct {
    gltf_reader *g;
    const cJSON *json;
    size_t *uv_sets;
    material_spec spec;
    texture_map maps[MAP_COUNT];
} draft;

static void read_map(draft *d, map_slot slot, const cJSON *owner, const char *key, uint32_t channel) {
    d->maps[slot] = gltf_read_map(d->g, gltf_member(owner, key), d->uv_sets);
    d->maps[slot].channel = channel;
}

static void read_color(draft *d, const cJSON *owner, const char *factor_key, const char *texture_key) {
    d->spec.color.values[0] = gltf_color(d->g, owner, factor_key, 1, 1);
    read_map(d, MAP_COLOR, owner, texture_key, RED);
    const char *mode = gltf_text(d->g, d->json, "alphaMode", "OPAQUE");
    if (strcmp(mode, "MASK") != 0 && strcmp(mode, "BLEND") != 0) {
        return;
    }
    double factor[4] = {1, 1, 1, 1};
    gltf_numbers(d->g, owner, factor_key, 4, factor);
    d->spec.alpha_mode = strcmp(mode, "MASK") == 0 ? ALPHA_MASK : ALPHA_BLEND;
    d->spec.alpha = fmin(fmax(factor[ALPHA], 0), 1);
    d->spec.alpha_cutoff = gltf_factor(d->g, d->json, "alphaCutoff", 0.5, 2);
    d->maps[MAP_ALPHA] = d->maps[MAP_COLOR];
    d->maps[MAP_ALPHA].channel = ALPHA;
}

static void read_metallic_roughness(draft *d, const cJSON *json) {
    read_color(d, json, "baseColorFactor", "baseColorTexture");
    d->spec.metallic = gltf_factor(d->g, json, "metallicFactor", 1, 1);
    d->spec.roughness = gltf_factor(d->g, json, "roughnessFactor", 1, 1);
    read_map(d, MAP_METALLIC, json, "metallicRoughnessTexture", BLUE);
    read_map(d, MAP_ROUGHNESS, json, "metallicRoughnessTexture", GREEN);

    double ior = gltf_factor(d->g, gltf_extension(d->json, "KHR_materials_ior"), "ior", 1.5, HIGHEST_IOR);
    d->spec.ior = ior == 0 ? HIGHEST_IOR : fmax(ior, 1);

    json = gltf_extension(d->json, "KHR_materials_specular");
    d->spec.specular = gltf_factor(d->g, json, "specularFactor", 1, 1);
    d->spec.specular_color = gltf_color(d->g, json, "specularColorFactor", 1, LIMIT_LIGHT);
    read_map(d, MAP_SPECULAR, json, "specularTexture", ALPHA);
    read_map(d, MAP_SPECULAR_COLOR, json, "specularColorTexture", RED);
}

/* The same surface is a dielectric whose reflectance is tinted to the specular colour. */
static void read_specular_glossiness(draft *d, const cJSON *json) {
    read_color(d, json, "diffuseFactor", "diffuseTexture");
    d->spec.specular_color = dvec3_scale(gltf_color(d->g, json, "specularFactor", 1, 1), 1 / PLAIN_REFLECTANCE);
    read_map(d, MAP_SPECULAR_COLOR, json, "specularGlossinessTexture", RED);
    double glossiness = gltf_factor(d->g, json, "glossinessFactor", 1, 1);
    d->spec.roughness = 1 - glossiness;
    if (d->maps[MAP_SPECULAR_COLOR].used) {
        d->spec.roughness = 1;
        d->maps[MAP_ROUGHNESS] = gltf_roughness_map(d->g, d->maps[MAP_SPECULAR_COLOR], glossiness);
    }
}

static void read_emission(draft *d) {
    const cJSON *json = gltf_extension(d->json, "KHR_materials_emissive_strength");
    double strength = gltf_factor(d->g, json, "emissiveStrength", 1, sqrt(LIMIT_LIGHT));
    d->spec.emission = dvec3_scale(gltf_color(d->g, d->json, "emissiveFactor", 0, sqrt(LIMIT_LIGHT)), strength);
    read_map(d, MAP_EMISSION, d->json, "emissiveTexture", RED);
}

static void read_transmission(draft *d) {
    const cJSON *json = gltf_extension(d->json, "KHR_materials_transmission");
    d->spec.transmission = gltf_factor(d->g, json, "transmissionFactor", 0, 1);
    read_map(d, MAP_TRANSMISSION, json, "transmissionTexture", RED);

    /* Rays measure the thickness for themselves. */
    json = gltf_extension(d->json, "KHR_materials_volume");
    d->spec.is_solid = gltf_number(d->g, json, "thicknessFactor", 0) > 0;
    d->spec.attenuation_color = gltf_color(d->g, json, "attenuationColor", 1, 1);
    d->spec.attenuation_distance = gltf_factor(d->g, json, "attenuationDistance", 0, LIMIT_COORDINATE);
}

static void read_layers(draft *d) {
    const cJSON *json = gltf_extension(d->json, "KHR_materials_clearcoat");
    d->spec.clearcoat = gltf_factor(d->g, json, "clearcoatFactor", 0, 1);
    d->spec.clearcoat_roughness = gltf_factor(d->g, json, "clearcoatRoughnessFactor", 0, 1);
    read_map(d, MAP_CLEARCOAT, json, "clearcoatTexture", RED);
    read_map(d, MAP_CLEARCOAT_ROUGHNESS, json, "clearcoatRoughnessTexture", GREEN);
    read_map(d, MAP_CLEARCOAT_NORMAL, json, "clearcoatNormalTexture", RED);

    json = gltf_extension(d->json, "KHR_materials_sheen");
    d->spec.sheen = gltf_color(d->g, json, "sheenColorFactor", 0, 1);
    d->spec.sheen_roughness = gltf_factor(d->g, json, "sheenRoughnessFactor", 0, 1);
    read_map(d, MAP_SHEEN, json, "sheenColorTexture", RED);
    read_map(d, MAP_SHEEN_ROUGHNESS, json, "sheenRoughnessTexture", ALPHA);
}

/* The occlusion texture is not read, because rays find the real occlusion. */
static void read_surface(draft *d) {
    const cJSON *metallic = gltf_member(d->json, "pbrMetallicRoughness");
    const cJSON *glossy = gltf_extension(d->json, "KHR_materials_pbrSpecularGlossiness");
    d->spec.glows_on_both_sides = cJSON_IsTrue(gltf_member(d->json, "doubleSided"));
    d->spec.hides_back = !d->spec.glows_on_both_sides;
    if (gltf_extension(d->json, "KHR_materials_unlit")) {
        d->spec.type = MATERIAL_UNLIT;
        read_color(d, metallic, "baseColorFactor", "baseColorTexture");
        return;
    }
    /* First, so that it takes the first set of coordinates, from which missing tangents are worked out. */
    read_map(d, MAP_NORMAL, d->json, "normalTexture", RED);
    if (glossy) {
        read_specular_glossiness(d, glossy);
    } else {
        read_metallic_roughness(d, metallic);
    }
    read_emission(d);
    read_transmission(d);
    read_layers(d);
}

static texture_map *keep_maps(const draft *d) {
    for (size_t slot = 0; slot < MAP_COUNT; slot++) {
        if (d->maps[slot].used) {
            texture_map *maps = gltf_alloc(d->g, d->g->source->memory, 1, sizeof d->maps);
            return maps ? memcpy(maps, d->maps, sizeof d->maps) : NULL;
        }
    }
    return NULL;
}

bool gltf_prepare_materials(gltf_reader *g) {
    size_t count = g->counts[GLTF_MATERIALS] + 1; /* The last is the default. */
    gltf_check_count(g, count, LIMIT_NAMED_MATERIALS, "materials");
    g->materials = gltf_alloc(g, &g->scratch, count, sizeof *g->materials);
    g->model.materials = gltf_alloc(g, g->source->memory, count, sizeof *g->model.materials);
    return gltf_prepare_images(g);
}

const gltf_material *gltf_use_material(gltf_reader *g, size_t index) {
    gltf_material *material = &g->materials[index == GLTF_NONE ? g->counts[GLTF_MATERIALS] : index];
    if (material->is_read || g->failed) {
        return material;
    }
    *material = (gltf_material){true, g->model.material_count++, {GLTF_NONE, GLTF_NONE}, false};
    draft d = {
        .g = g, .json = gltf_item(g, GLTF_MATERIALS, index), .uv_sets = material->uv_sets, .spec = PLAIN_PBR_MATERIAL};
    read_surface(&d);
    d.spec.maps = keep_maps(&d);
    material->has_normal_map = d.maps[MAP_NORMAL].used || d.maps[MAP_CLEARCOAT_NORMAL].used;
    if (material->uv_sets[0] == GLTF_NONE) {
        material->uv_sets[0] = 0; /* For a texture that the job may add. */
    }
    const char *name = d.json ? gltf_name(g, gltf_text(g, d.json, "name", NULL), "material", index) : "default";
    g->model.materials[material->index] = (model_material){name, d.spec};
    gltf_finish(g, GLTF_MATERIALS, index);
    return material;
}
