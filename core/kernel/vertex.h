/* A place where a path scatters: a surface of any material, or a collision in fog. */
#pragma once

#include "core/kernel/medium.h"
#include "core/kernel/pbr.h"

typedef struct {
    bsdf scattering; /* In fog, `alpha` is the anisotropy. */
    basis axes;      /* Around the shading normal on the viewer's side; in fog, around the viewer. */
    vec3 viewer;     /* In `axes`. */
    vec3 facing;     /* The geometry's normal on the viewer's side. */
    bool from_front;
    pbr_lobes lobes; /* For BSDF_PBR. */
} path_vertex;

KERNEL_FN path_vertex path_vertex_at(const scene_view *scene, uint32_t features, const surface *at, const material *of,
                                     vec3 to_viewer) {
    const material_details *details =
        has_feature(scene, features, FEATURE_MATERIALS) ? &scene->details[at->material] : NULL;
    material varied;
    if (at->has_formulas && details) {
        varied = material_with_indices(scene, details, *of, at);
        of = &varied;
    }
    path_vertex result = KERNEL_ZEROS;
    result.from_front = v3_dot(at->normal, to_viewer) > 0;
    float side = result.from_front ? 1 : -1;
    vec3 shading = v3_scale(details ? material_normal(scene, details, MAP_NORMAL, at) : at->shading_normal, side);
    result.facing = v3_scale(at->normal, side);
    result.axes = basis_around(v3_dot(shading, to_viewer) > 0 ? shading : result.facing);
    result.viewer = basis_to_local(&result.axes, to_viewer);
    result.viewer.z = max_f(result.viewer.z, 1e-7f);

    rgb color = material_color(scene, of, at->uv);
    if (details && of->bsdf != BSDF_METAL) {
        color = v3_mul(v3_mul(color, at->color.xyz), material_tint(scene, details, MAP_COLOR, at));
    }
    result.scattering = bsdf_of(of, color, result.from_front);
    if (details && of->bsdf == BSDF_PBR) {
        vec3 coat_normal = v3_scale(material_normal(scene, details, MAP_CLEARCOAT_NORMAL, at), side);
        result.scattering.eta.x = result.from_front || !details->is_solid ? of->ior : 1 / of->ior;
        result.lobes = pbr_lobes_of(scene, details, at, color, result.scattering.eta.x, result.viewer,
                                    basis_to_local(&result.axes, coat_normal));
    } else if (details && material_has_map(details, MAP_ROUGHNESS)) {
        result.scattering.alpha = pbr_alpha(details->roughness * material_map(scene, details, MAP_ROUGHNESS, at).w);
    }
    return result;
}

KERNEL_FN path_vertex path_vertex_in_fog(const scene_view *scene, uint32_t material_index, vec3 to_viewer) {
    path_vertex result = KERNEL_ZEROS;
    result.scattering.kind = BSDF_FOG;
    result.scattering.color = scene->materials[material_index].color;
    result.scattering.alpha = scene->details[material_index].anisotropy;
    result.axes = basis_around(to_viewer);
    return result;
}

/* Roughly the colour of what it scatters. */
KERNEL_FN rgb path_vertex_albedo(const path_vertex *vertex) {
    if (vertex->scattering.kind == BSDF_GLASS) {
        return v3_all(1);
    }
    return vertex->scattering.kind == BSDF_METAL ? metal_reflectance(&vertex->scattering, 1) : vertex->scattering.color;
}

KERNEL_FN bool path_vertex_is(const path_vertex *vertex, uint32_t features, uint32_t kind) {
    return features & (kind == BSDF_FOG ? FEATURE_MEDIA : FEATURE_MATERIALS) && vertex->scattering.kind == kind;
}

KERNEL_FN bool path_vertex_is_smooth(const path_vertex *vertex, uint32_t features) {
    return bsdf_is_smooth(&vertex->scattering) && !path_vertex_is(vertex, features, BSDF_PBR) &&
           !path_vertex_is(vertex, features, BSDF_FOG);
}

/* Whether light that crosses it enters or leaves a body. */
KERNEL_FN bool path_vertex_refracts(const path_vertex *vertex, uint32_t features) {
    return vertex->scattering.kind == BSDF_GLASS ||
           (path_vertex_is(vertex, features, BSDF_PBR) && vertex->lobes.chances[LOBE_SOLID] > 0);
}

/* As a `receiver` has it. */
KERNEL_FN vec3 path_vertex_lit_side(const path_vertex *vertex, uint32_t features) {
    bool all_sides = path_vertex_refracts(vertex, features) || path_vertex_is(vertex, features, BSDF_FOG) ||
                     (path_vertex_is(vertex, features, BSDF_PBR) && vertex->lobes.chances[LOBE_THIN] > 0);
    return all_sides ? v3_all(0) : vertex->axes.z;
}

/* A shading normal can put a direction on one side of the surface and the geometry put it on the other. */
KERNEL_FN bool path_vertex_agrees(const path_vertex *vertex, uint32_t features, vec3 local, vec3 world) {
    return local.z * v3_dot(world, vertex->facing) > 0 || path_vertex_is(vertex, features, BSDF_FOG);
}

KERNEL_FN float path_vertex_compression(const path_vertex *vertex, uint32_t features, vec3 local) {
    return local.z < 0 && path_vertex_refracts(vertex, features) ? 1 / square(vertex->scattering.eta.x) : 1;
}

KERNEL_FN bsdf_value path_vertex_evaluate(const path_vertex *vertex, uint32_t features, vec3 light) {
    if (path_vertex_is(vertex, features, BSDF_FOG)) {
        float pdf = phase_pdf(vertex->scattering.alpha, light);
        bsdf_value result = {v3_scale(vertex->scattering.color, pdf), pdf};
        return result;
    }
    return path_vertex_is(vertex, features, BSDF_PBR) ? pbr_evaluate(&vertex->lobes, vertex->viewer, light)
                                                      : bsdf_evaluate(&vertex->scattering, vertex->viewer, light);
}

KERNEL_FN bool path_vertex_draws_diffuse(const path_vertex *vertex, uint32_t features, float u_lobe) {
    return vertex->scattering.kind == BSDF_DIFFUSE ||
           (path_vertex_is(vertex, features, BSDF_PBR) && u_lobe < vertex->lobes.chances[LOBE_DIFFUSE]);
}

/* A diffuse bounce, as the normal plus a point on a sphere whose poles are up and down. The horizon then runs along the
 * strata of `u` whatever the normal, which suits a scene that only a gradient lights. */
KERNEL_FN bsdf_sample path_vertex_draw_upright(const path_vertex *vertex, vec2 u) {
    vec3 point = warp_cone(u, 2);
    vec3 local = basis_to_local(&vertex->axes, v3(point.x, point.z, point.y));
    local = v3_unit(v3(local.x, local.y, max_f(local.z + 1, 1e-7f)));
    bsdf_sample result = {local, vertex->scattering.color, local.z / PI_F};
    return result;
}

KERNEL_FN bsdf_sample path_vertex_draw(const path_vertex *vertex, uint32_t features, vec2 u, float u_lobe) {
    if (path_vertex_is(vertex, features, BSDF_FOG)) {
        vec3 direction = phase_draw(vertex->scattering.alpha, u);
        bsdf_sample result = {direction, vertex->scattering.color, phase_pdf(vertex->scattering.alpha, direction)};
        return result;
    }
    return path_vertex_is(vertex, features, BSDF_PBR) ? pbr_draw(&vertex->lobes, vertex->viewer, u, u_lobe)
                                                      : bsdf_draw(&vertex->scattering, vertex->viewer, u, u_lobe);
}
