/* Materials as the kernel has them. A scene gets details and maps only if some material or mesh needs them. */
#include "core/flatten/draft.h"

#define SMOOTHEST_ALPHA 1e-4 /* Single precision cannot tell a narrower lobe from a mirror's. */

/* The one map that a `material` holds by itself. */
static bool is_plain_color_map(const material_spec *spec, map_slot slot) {
    const texture_map *map = &spec->maps[slot];
    const double(*rows)[3] = map->uv_rows;
    dvec3 factor = spec->color.values[0];
    return slot == MAP_COLOR && map->used && !map->formula && !map->nearest && !map->uv_set &&
           map->wrap[0] == WRAP_REPEAT && map->wrap[1] == WRAP_REPEAT && rows[0][0] == 1 && rows[1][1] == 1 &&
           rows[0][1] == 0 && rows[1][0] == 0 && rows[0][2] == 0 && rows[1][2] == 0 && factor.x == 1 && factor.y == 1 &&
           factor.z == 1 && spec->color.kind == COLOR_CONSTANT;
}

static uint32_t detailed_slots(const material_spec *spec) {
    uint32_t slots = 0;
    for (map_slot slot = 0; spec->maps && slot < MAP_COUNT; slot++) {
        slots |= (uint32_t)(spec->maps[slot].used && !is_plain_color_map(spec, slot)) << slot;
    }
    return slots;
}

static size_t entries_for_words(const expr_tape *formula) {
    return formula ? (formula->word_count * sizeof *formula->words + sizeof(image_map) - 1) / sizeof(image_map) : 0;
}

/* The entries of `maps` that the words of its formulas take. */
static size_t formula_entries(const material_spec *spec) {
    size_t count = 0;
    for (map_slot slot = 0; spec->maps && slot < MAP_COUNT; slot++) {
        count += entries_for_words(spec->maps[slot].formula);
    }
    return count;
}

/* Facets between equal indices bend no light. */
static bool bends_light(const material_spec *spec) {
    return fabs(spec->ior - 1) >= 1e-3;
}

static bool is_solid(const material_spec *spec) {
    return spec->type == MATERIAL_PBR && spec->is_solid && spec->transmission > 0 && bends_light(spec);
}

static rgb absorption_of(const material_spec *spec) {
    if (!is_solid(spec) || spec->attenuation_distance <= 0) {
        return v3_all(0);
    }
    dvec3 left = dvec3_max(spec->attenuation_color, (dvec3){1e-30, 1e-30, 1e-30});
    return vec3_from(dvec3_scale((dvec3){log(left.x), log(left.y), log(left.z)}, -1 / spec->attenuation_distance));
}

static uint32_t features_of(const material_spec *spec) {
    bool is_fog = spec->type == MATERIAL_FOG;
    uint32_t features = (is_fog || spec->alpha_mode != ALPHA_OPAQUE ? FEATURE_SEE_THROUGH : 0) |
                        (is_fog || v3_largest(absorption_of(spec)) > 0 ? FEATURE_MEDIA : 0);
    features |= formula_entries(spec) ? FEATURE_FORMULAS : 0;
    bool detailed =
        features || spec->type >= MATERIAL_PBR || detailed_slots(spec) || spec->hides_back || spec->glows_on_both_sides;
    /* A shadow catcher traces shadow rays even if no light is sampled. */
    return features | (detailed ? FEATURE_MATERIALS : 0) | (spec->type == MATERIAL_SHADOW_CATCHER ? FEATURE_LIGHTS : 0);
}

static material material_from(const scene_draft *draft, const material_spec *spec) {
    static const uint32_t kinds[] = {[MATERIAL_DIFFUSE] = BSDF_DIFFUSE,
                                     [MATERIAL_METAL] = BSDF_TINTED_METAL,
                                     [MATERIAL_GLASS] = BSDF_GLASS,
                                     [MATERIAL_PBR] = BSDF_PBR,
                                     [MATERIAL_UNLIT] = BSDF_UNLIT,
                                     [MATERIAL_FOG] = BSDF_FOG,
                                     [MATERIAL_SHADOW_CATCHER] = BSDF_SHADOW_CATCHER};
    double alpha = spec->roughness * spec->roughness;
    bool smooth = alpha < SMOOTHEST_ALPHA || (spec->type == MATERIAL_GLASS && !bends_light(spec));
    material result = {.color = vec3_from(spec->color.values[0]),
                       .bsdf = kinds[spec->type],
                       .emission = vec3_from(spec->emission),
                       .alpha = smooth ? 0 : (float)alpha,
                       .second = vec3_from(spec->color.values[1]),
                       .ior = (float)spec->ior,
                       .checker_scale = (float)spec->color.scale,
                       .id = spec->id};
    if (spec->has_eta_k) {
        result.bsdf = BSDF_METAL;
        result.color = vec3_from(spec->k);
        result.second = vec3_from(spec->eta);
    } else if (spec->color.kind == COLOR_CHECKER) {
        result.color_texture.kind = TEXTURE_CHECKER;
    } else if (spec->maps && is_plain_color_map(spec, MAP_COLOR)) {
        result.color_texture = draft->images[spec->maps[MAP_COLOR].file].placed;
    }
    return result;
}

static image_map map_from(const scene_draft *draft, const texture_map *spec, map_slot slot) {
    const placed_image *image = &draft->images[spec->file];
    const double(*rows)[3] = spec->uv_rows;
    bool is_color = slot < MAP_NORMAL;
    bool is_normal = !is_color && slot < MAP_ALPHA;
    image_map map = {.image = image->placed,
                     .u_row = vec3_from((dvec3){rows[0][0], rows[0][1], rows[0][2]}),
                     .v_row = vec3_from((dvec3){rows[1][0], rows[1][1], rows[1][2]}),
                     .strength = is_normal ? (float)spec->strength : 1,
                     .wrap = {spec->wrap[0], spec->wrap[1]},
                     .channel = is_normal ? 4 : spec->channel,
                     .uv_set = spec->uv_set != 0,
                     .nearest = spec->nearest,
                     .encodes = !is_color && image->was_srgb};
    if (!is_color && map.image.kind == TEXTURE_SRGB) {
        map.image.kind = TEXTURE_BYTES;
    }
    return map;
}

static image_map place_formula(scene_draft *draft, const texture_map *spec) {
    const expr_tape *formula = spec->formula;
    image_map map = {.image = {.kind = TEXTURE_FORMULA, .first = (uint32_t)draft->map_count},
                     .u_row = v3((float)spec->range[0], (float)spec->range[1], 0)};
    memcpy(&draft->maps[draft->map_count], formula->words, formula->word_count * sizeof *formula->words);
    draft->map_count += entries_for_words(formula);
    return map;
}

static material_details details_from(scene_draft *draft, const material_spec *spec) {
    bool is_fog = spec->type == MATERIAL_FOG;
    material_details details = {.specular_color = vec3_from(spec->specular_color),
                                .specular = (float)spec->specular,
                                .sheen = vec3_from(spec->sheen),
                                .sheen_roughness = (float)spec->sheen_roughness,
                                .absorption = absorption_of(spec),
                                .density = (float)spec->density,
                                .metallic = (float)spec->metallic,
                                .roughness = (float)spec->roughness,
                                .transmission = (float)spec->transmission,
                                .anisotropy = (float)spec->anisotropy,
                                .clearcoat = (float)spec->clearcoat,
                                .clearcoat_roughness = (float)spec->clearcoat_roughness,
                                .alpha = is_fog ? 0 : (float)spec->alpha,
                                .alpha_cutoff = (float)spec->alpha_cutoff,
                                .map_slots = detailed_slots(spec),
                                .first_map = (uint32_t)draft->map_count,
                                .alpha_mode = is_fog ? ALPHA_BLEND : spec->alpha_mode,
                                .is_solid = is_solid(spec),
                                .glows_on_both_sides = spec->glows_on_both_sides,
                                .hides_back = spec->hides_back && !is_solid(spec)};
    image_map *next = &draft->maps[draft->map_count];
    draft->map_count += count_bits(details.map_slots);
    for (map_slot slot = 0; slot < MAP_COUNT; slot++) {
        if (details.map_slots >> slot & 1) {
            const texture_map *map = &spec->maps[slot];
            *next++ = map->formula ? place_formula(draft, map) : map_from(draft, map, slot);
        }
    }
    return details;
}

static bool has_detailed_shape(const scene_draft *draft) {
    bool found = false;
    for (size_t i = 0; i < draft->document->object_count; i++) {
        const object_spec *object = &draft->document->objects[i];
        found = found || object->motion ||
                (object_has_mesh(object) && (object->mesh.arrays.colors || object->mesh.colors_from));
    }
    return found;
}

static bool load_texels(scene_draft *draft, bool has_pbr, bool has_solid, kiln_error *error) {
    if (!has_pbr) {
        return draft_load_images(draft, error);
    }
    if (draft->supplier) {
        return draft->supplier->albedos(draft->supplier, draft, has_solid, error) && draft_load_images(draft, error);
    }
    draft_reserve_albedo_tables(draft, has_solid);
    if (!draft_load_images(draft, error)) {
        return false;
    }
    draft_fill_albedo_tables(draft);
    return true;
}

bool draft_load_materials(scene_draft *draft, kiln_error *error) {
    const material_spec *specs = draft->document->materials;
    size_t count = draft->document->material_count;
    uint32_t features = has_detailed_shape(draft) ? FEATURE_MATERIALS : 0;
    size_t map_count = 0;
    bool has_pbr = false;
    bool has_solid = false;
    for (size_t i = 0; i < count; i++) {
        const material_spec *spec = &specs[i];
        features |= features_of(spec);
        map_count += count_bits(detailed_slots(spec)) + formula_entries(spec);
        has_pbr = has_pbr || spec->type == MATERIAL_PBR;
        has_solid = has_solid || is_solid(spec);
    }
    draft->summary.constants.features |= features;
    draft->detail_count = features & FEATURE_MATERIALS ? count : 0;
    draft->materials = arena_alloc(&draft->memory, count, sizeof *draft->materials);
    draft->details = arena_alloc(&draft->memory, draft->detail_count, sizeof *draft->details);
    draft->maps = arena_alloc(&draft->memory, map_count, sizeof *draft->maps);
    if (!draft->materials || !draft->details || !draft->maps) {
        return error_no_memory(error);
    }
    if (!load_texels(draft, has_pbr, has_solid, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        draft->materials[i] = material_from(draft, &specs[i]);
    }
    for (size_t i = 0; i < draft->detail_count; i++) {
        draft->details[i] = details_from(draft, &specs[i]);
    }
    return true;
}

rgb draft_sampled_emission(const scene_draft *draft, size_t object) {
    const object_spec *spec = &draft->document->objects[object];
    const material_spec *of = &draft->document->materials[spec->material];
    bool is_even = of->alpha_mode == ALPHA_OPAQUE && !(of->maps && of->maps[MAP_EMISSION].used);
    return is_even && !spec->motion ? vec3_from(of->emission) : v3_all(0);
}
