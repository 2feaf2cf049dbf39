/* The environment, and the density by which its image is sampled.
 *
 * Only radiance above the image's mean is sampled, since scattered rays find the even part by themselves (Karlík et
 * al. 2019, "MIS Compensation"). */
#include "core/flatten/draft.h"
#include "core/flatten/pyramid.h"
#include "core/kernel/environment.h"

typedef struct {
    vec4 *texels;
    uint32_t width, height;
} sky_grid;

static vec4 *texel_at(const sky_grid *sky, uint32_t column, uint32_t row) {
    return &sky->texels[(size_t)row * sky->width + column];
}

static double row_sine(const sky_grid *sky, uint32_t row) {
    return sin(M_PI * (row + 0.5) / sky->height);
}

/* Returns the mean radiance over all directions. */
static double measure_radiance(scene_draft *draft, const sky_grid *sky) {
    double sum = 0;
    double weights = 0;
    float brightest = 0;
    for (uint32_t row = 0; row < sky->height; row++) {
        double sine = row_sine(sky, row);
        for (uint32_t column = 0; column < sky->width; column++) {
            vec4 *texel = texel_at(sky, column, row);
            texel->xyz = v3_min(texel->xyz, v3_all(BRIGHTEST_SKY));
            brightest = max_f(brightest, v3_largest(texel->xyz));
            sum += sine * v3_mean(texel->xyz);
        }
        weights += sine * sky->width;
    }
    draft->sky.brightest = brightest;
    return sum / weights;
}

static float patch_weight(const void *context, uint32_t column, uint32_t row) {
    const sky_grid *sky = context;
    sky_patch patch = sky_patch_at(column, row, sky->width, sky->height);
    return texel_at(sky, patch.left, patch.upper)->w + texel_at(sky, patch.right, patch.upper)->w +
           texel_at(sky, patch.left, patch.lower)->w + texel_at(sky, patch.right, patch.lower)->w;
}

/* Returns the integral of the weights over all patches, with the image as the unit square. */
static double weigh_texels(const sky_grid *sky, float floor_radiance) {
    double sum = 0;
    for (uint32_t row = 0; row < sky->height; row++) {
        float sine = (float)row_sine(sky, row);
        /* The patches over the poles count the outer rows again by half. */
        double share = 1 + 0.5 * (row == 0) + 0.5 * (row == sky->height - 1);
        for (uint32_t column = 0; column < sky->width; column++) {
            vec4 *texel = texel_at(sky, column, row);
            texel->w = sine * max_f(v3_mean(texel->xyz) - floor_radiance, 0);
            sum += share * texel->w;
        }
    }
    return sum / sky->width / sky->height;
}

bool draft_measure_sky(scene_draft *draft, kiln_error *error) {
    texture image = draft->summary.constants.sky.image;
    sky_grid sky = {draft->texels + image.first, image.width, image.height};
    /* With the margin, an image of one colour is not sampled by its rounding errors. */
    double integral = weigh_texels(&sky, (float)(measure_radiance(draft, &sky) * 1.0001));
    if (integral == 0) {
        return true;
    }
    for (size_t i = 0; i < (size_t)sky.width * sky.height; i++) {
        sky.texels[i].w = (float)(sky.texels[i].w / integral);
    }
    draft->sky.sampled = 2 * M_PI * M_PI * integral;
    draft->sky.pyramid_count = pyramid_block_count(sky.width, sky.height + 1);
    draft->sky_pyramid = arena_alloc(&draft->memory, draft->sky.pyramid_count, sizeof *draft->sky_pyramid);
    if (!draft->sky_pyramid) {
        return error_no_memory(error);
    }
    pyramid_build(draft->sky_pyramid, sky.width, sky.height + 1, patch_weight, &sky);
    return true;
}

bool draft_add_sky(scene_draft *draft, kiln_error *error) {
    const environment_spec *spec = &draft->document->environment;
    environment *sky = &draft->summary.constants.sky;
    if (sky->image.kind != TEXTURE_NONE) {
        sky->turn = (float)(0.5 + fmod(spec->rotate / 360, 1));
        sky->strength = (float)spec->strength;
        bool ok = draft->supplier || draft_measure_sky(draft, error);
        draft->sky_brightest = fmin(draft->sky.brightest * spec->strength, BRIGHTEST_SKY);
        draft->sky_sampled = draft->sky.sampled * spec->strength;
        return ok;
    }
    sky->bottom = vec3_from(dvec3_scale(spec->bottom, spec->strength));
    sky->top = vec3_from(dvec3_scale(spec->top, spec->strength));
    draft->sky_brightest = v3_largest(v3_max(sky->bottom, sky->top));
    return true;
}
