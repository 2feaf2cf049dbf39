/* The document's lights, how light samples are shared among all lights, and the unit of the film that they suit. */
#include "core/flatten/draft.h"
#include "core/flatten/light_tree.h"

#define NARROWEST_SUN_DEGREES 0.01 /* A narrower one is a point, since single precision could not hit it. */

/* A spot fades by the square of the cosine's place between its two cones, as in glTF. */
static void add_point(scene_draft *draft, const light_spec *spec) {
    double outer = cos(radians(spec->angle / 2));
    double slope = spec->type == LIGHT_SPOT ? 1 / fmax(cos(radians(spec->inner_angle / 2)) - outer, 1e-5) : 0;
    vec3 position = vec3_from(dvec3_sub(spec->position, draft->summary.origin));
    draft->emitters[draft->emitter_count++] =
        (emitter){.origin = position,
                  .shape = EMITTER_POINT,
                  .edge_u = slope > 0 ? vec3_from(dvec3_scale(dvec3_unit(spec->direction), slope)) : v3_all(0),
                  .edge_v.x = slope > 0 ? (float)(-outer * slope) : 1,
                  .instance = NO_INDEX,
                  .emission = vec3_from(spec->intensity),
                  .clearance = 0x1p-20f * v3_largest(v3_abs(position))};
}

/* Its `chance` holds its irradiance until share_samples. */
static void add_sun(scene_constants *all, const light_spec *spec) {
    double radius = spec->angle < NARROWEST_SUN_DEGREES ? 0 : radians(spec->angle / 2);
    double projected_solid_angle = radius > 0 ? M_PI * pow(sin(radius), 2) : 1;
    all->suns[all->sun_count++] = (sun){.direction = vec3_from(dvec3_scale(dvec3_unit(spec->direction), -1)),
                                        .versine = (float)(2 * pow(sin(radius / 2), 2)),
                                        .emission = vec3_from(dvec3_scale(spec->irradiance, 1 / projected_solid_angle)),
                                        .chance = v3_mean(vec3_from(spec->irradiance))};
}

/* Near and distant lights cannot be compared without knowing what shades each, so they get half each. Distant ones
 * share mostly by their strength. */
static void share_samples(scene_draft *draft) {
    scene_constants *all = &draft->summary.constants;
    uint32_t distant = all->sun_count + (draft->sky_sampled > 0);
    if (draft->emitter_count) {
        all->emitter_chance = distant ? 0.5f : 1;
    }
    double total = draft->sky_sampled;
    for (uint32_t i = 0; i < all->sun_count; i++) {
        total += all->suns[i].chance;
    }
    double rest = 1 - all->emitter_chance;
    for (uint32_t i = 0; i < all->sun_count; i++) {
        all->suns[i].chance = (float)(rest * (0.75 * all->suns[i].chance / total + 0.25 / distant));
    }
    if (draft->sky_sampled > 0) {
        all->sky.chance = (float)(rest * (0.75 * draft->sky_sampled / total + 0.25 / distant));
    }
    all->features |= distant || draft->emitter_count ? FEATURE_LIGHTS : 0;
}

/* A formula's peak is not known. The bits that the film keeps for strong samples cover the rest of its range. */
static double own_radiance(const material_spec *spec) {
    bool is_formula = spec->maps && spec->maps[MAP_EMISSION].formula;
    double emitted = is_formula ? LIMIT_FORMULA_EMISSION / 100.0 : dvec3_largest(spec->emission);
    return spec->type == MATERIAL_UNLIT ? fmax(emitted, 1) : emitted;
}

/* A light of no size has no radiance, so it counts as the radiance that it could give a near or glossy surface. */
static double brightest_radiance(const scene_draft *draft) {
    const scene_summary *summary = &draft->summary;
    double brightest = draft->sky_brightest;
    for (size_t i = 0; i < draft->document->material_count; i++) {
        brightest = fmax(brightest, own_radiance(&draft->document->materials[i]));
    }
    for (const sun *source = summary->constants.suns; source < summary->constants.suns + LIMIT_SUNS; source++) {
        brightest = fmax(brightest, v3_largest(source->emission) * (source->versine > 0 ? 1 : 1e4));
    }
    for (const emitter *light = draft->emitters; light < draft->emitters + draft->emitter_count; light++) {
        if (light->shape == EMITTER_POINT) {
            dvec3 position = dvec3_from(light->origin);
            dvec3 nearest = dvec3_min(dvec3_max(position, summary->bounds.min), summary->bounds.max);
            double least = fmin(1e-4 * dvec3_length(dbox_size(summary->bounds)), draft->typical_size);
            double distance = fmax(dvec3_length(dvec3_sub(position, nearest)), least);
            brightest = fmax(brightest, v3_largest(light->emission) / (distance * distance));
        }
    }
    return brightest;
}

static bool is_matte(const scene_draft *draft) {
    bool result = draft->summary.constants.sky.image.kind == TEXTURE_NONE;
    for (const material *of = draft->materials; of < draft->materials + draft->document->material_count; of++) {
        result = result && of->bsdf == BSDF_DIFFUSE && of->color_texture.kind <= TEXTURE_CHECKER;
    }
    return result;
}

void draft_add_lights(scene_draft *draft) {
    const job_document *document = draft->document;
    scene_constants *all = &draft->summary.constants;
    for (size_t i = 0; i < document->light_count; i++) {
        const light_spec *spec = &document->lights[i];
        if (spec->type != LIGHT_SUN && v3_mean(vec3_from(spec->intensity)) > 0) {
            add_point(draft, spec);
        } else if (spec->type == LIGHT_SUN && v3_mean(vec3_from(spec->irradiance)) > 0) {
            add_sun(all, spec);
        }
    }
    share_samples(draft);
    all->features |= is_matte(draft) ? HINT_MATTE : 0;
    /* Of a sum's 63 bits, 38 lie below the brightest light, and 25 are for the samples and for rare strong ones. */
    all->film_unit = (float)exp2(fmin(fmax(ceil(log2(brightest_radiance(draft))) - 38, -120), 64));
}

bool draft_build_light_tree(scene_draft *draft, kiln_error *error) {
    if (!draft->emitter_count) {
        return true;
    }
    draft->light_node_count = 2 * draft->emitter_count - 1;
    draft->light_nodes = arena_alloc(&draft->memory, draft->light_node_count, sizeof *draft->light_nodes);
    return draft->light_nodes
               ? light_tree_build(draft->emitters, draft->emitter_count, draft->instances, draft->light_nodes, error)
               : error_no_memory(error);
}
