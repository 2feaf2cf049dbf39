/* Writes the tables of core/kernel/pbr.h, integrated from the kernel's own lobes, for the build to put in the program.
 */
#include "core/flatten/albedo_tables.h"

#include <stdio.h>

enum {
    ALBEDO_POINTS = 1024,
    GLASS_POINTS = 256,
};

/* Evenly spread, by the golden ratio. */
static vec2 lattice_point(int index, int count) {
    return v2(((float)index + 0.5f) / (float)count, (float)fmod(0.5 + index * 0.6180339887498949, 1));
}

static vec3 viewer_of(size_t cell, size_t side) {
    float cosine = max_f(square((float)(cell % side) / (float)(side - 1)), 1e-3f);
    return v3(sqrt_or_zero(1 - square(cosine)), 0, cosine);
}

static float roughness_of(size_t cell, size_t side) {
    return (float)(cell / side % side) / (float)(side - 1);
}

static void fill_albedos(vec4 *table, size_t cell) {
    vec3 viewer = viewer_of(cell, ALBEDO_TABLE_SIDE);
    float roughness = roughness_of(cell, ALBEDO_TABLE_SIDE);
    vec3 sums = v3_all(0);
    for (int i = 0; i < ALBEDO_POINTS; i++) {
        vec2 u = lattice_point(i, ALBEDO_POINTS);
        mirror_lobe lobe =
            mirror_lobe_at(viewer, mirror_lobe_draw(viewer, pbr_alpha(roughness), u), pbr_alpha(roughness));
        vec2 around = polar(sqrtf(1 - square(u.x)), u.y - 0.5f);
        float sheen = 2 * PI_F * sheen_value(viewer, v3(around.x, around.y, u.x), sheen_alpha_of(roughness));
        sums = v3_add(sums, v3(lobe.masking, lobe.masking * lobe.schlick, sheen));
    }
    table[cell].xyz = v3_scale(sums, 1.0f / ALBEDO_POINTS);
}

static void fill_glass(vec4 *table, size_t cell) {
    size_t slice = cell / GLASS_TABLE_SIDE / GLASS_TABLE_SIDE;
    float contrast = (2 * ((float)slice + 0.5f) / GLASS_TABLE_SLICES - 1) * GLASS_TABLE_REACH;
    bsdf glass = {BSDF_GLASS, v3_all(1), v3_all((1 + contrast) / (1 - contrast)),
                  pbr_alpha(roughness_of(cell, GLASS_TABLE_SIDE))};
    vec3 viewer = viewer_of(cell, GLASS_TABLE_SIDE);
    float sum = 0;
    for (int i = 0; i < GLASS_POINTS; i++) {
        sum += bsdf_draw(&glass, viewer, lattice_point(i, GLASS_POINTS), (float)fmod(0.5 + i * M_SQRT2, 1)).weight.x;
    }
    table[cell].xyz.x = max_f(sum / GLASS_POINTS, 0.01f);
}

int main(void) {
    static albedo_tables tables;
    for (size_t cell = 0; cell < sizeof tables.albedos / sizeof(vec4); cell++) {
        fill_albedos(tables.albedos, cell);
    }
    for (size_t cell = 0; cell < sizeof tables.glass / sizeof(vec4); cell++) {
        fill_glass(tables.glass, cell);
    }
    return fwrite(&tables, sizeof tables, 1, stdout) != 1 || fclose(stdout) != 0;
}
