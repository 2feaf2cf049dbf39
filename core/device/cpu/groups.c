/* The calculations are the kernel's own. Only its order of work is repeated here, with a loop over the lanes ending
 * wherever the kernel reads a table. test_groups holds the two together. */
#include "core/device/cpu/group_lights.h" /* First, since it sets how the kernel is compiled. */

#include "core/base/integers.h"
#include "core/device/cpu/groups.h"
#include "core/device/cpu/lookahead.h"

// NOLINTBEGIN(bugprone-branch-clone): it takes any two SIMD loops for the same.

/* For the functions that ask a scene only for its features. */
static const scene_view ANY_SCENE = {.constants.features = GROUP_FEATURES};

KERNEL_FN void lane_take_order(path_group *g, path_order order, int lane) {
    SET_LANE(g->p, lane, ((path){.pixel = order.pixel, .sample = order.sample, .key = order.key}));
    SET_LANE(g->center, lane, order.center);
}

KERNEL_FN void lane_draw_for_camera(path_group *g, int lane) {
    SET_LANE(g->plan, lane, ((vertex_plan){.u = lane_numbers(g, lane)}));
}

KERNEL_FN void lane_filter(path_group *g, bool is_gaussian, int lane) {
    vertex_plan plan = LANE(g->plan, lane);
    plan.u.direction = filter_offset(is_gaussian, plan.u.direction);
    SET_LANE(g->plan, lane, plan);
}

KERNEL_FN void lane_set_out(path_group *g, int lane) {
    path p = LANE(g->p, lane);
    vertex_numbers u = LANE(g->plan, lane).u;
    path_set_out(&p, &g->frame, 0, frame_ray_through(&g->frame, LANE(g->center, lane), u.direction, u.on_light, 0), 0);
    SET_LANE(g->p, lane, p);
}

typedef COLUMNS(path_order) order_columns;
KERNEL_FN void lane_take_orders(path_group *g, const order_columns *orders, int lane) {
    lane_take_order(g, LANE(*orders, lane), lane);
}

void THIS_BUILD(groups_begin)(const frame_view *frame, const path_order *orders, const uint32_t *places, uint32_t count,
                              path *paths) {
    path_group group, *g = &group;
    g->frame = *frame;
    for (uint32_t first = 0; first < count; first += GROUP_SIZE) {
        word_column own;
        order_columns taken;
        column_fill(&own, &places[first], count - first);
        GATHER(taken, orders, &own);
        EACH_LANE(lane_take_orders, g, &taken)
        group_fetch_numbers(g);
        EACH_LANE(lane_draw_for_camera, g)
        if (frame->gaussian_filter) {
            EACH_LANE(lane_filter, g, true)
        } else {
            EACH_LANE(lane_filter, g, false)
        }
        EACH_LANE(lane_set_out, g)
        SCATTER(g->p, paths, &own);
    }
}

KERNEL_FN void lane_escape(path_group *g, int lane) {
    path p = LANE(g->p, lane);
    p.goes_on = false;
    if (p.vertices | !g->frame.keeps_coverage) {
        path_add_light(&p, v3_mul(p.throughput, LANE(g->beyond, lane)));
    }
    SET_LANE(g->p, lane, p);
}

KERNEL_FN void lane_find_attributes(path_group *g, int lane) {
    primitive shape = LANE(g->shape, lane);
    g->index.of[lane] = !(shape.tags & TAG_SPHERE) && shape.tags & (TAG_NORMALS | TAG_UVS) ? shape.index : 0;
}

KERNEL_FN void lane_find_instance(path_group *g, int lane) {
    uint32_t placed = LANE(g->hit, lane).instance;
    g->index.of[lane] = placed == NO_INDEX ? 0 : placed;
}

/* The lane's own records stand in for the scene. `tags` are those that any of the group's primitives may have. */
KERNEL_FN void lane_find_surface(path_group *g, uint32_t features, uint32_t tags, int lane) {
    primitive shape = LANE(g->shape, lane);
    triangle_attributes attributes = LANE(g->attributes, lane);
    instance placed = LANE(g->placed, lane);
    ray_hit hit = LANE(g->hit, lane);
    shape.tags &= TAG_MATERIAL_MASK | tags;
    shape.index = hit.primitive = 0;
    scene_view own;
    own.primitives = &shape;
    own.attributes = &attributes;
    own.instances = &placed;
    ray r = LANE(g->p, lane).next;
    surface at;
    if (features & FEATURE_INSTANCES && hit.instance != NO_INDEX) {
        hit.instance = 0;
        at = surface_at(&own, features, r, hit);
    } else {
        at = surface_at(&own, features & ~FEATURE_INSTANCES, r, hit);
    }
    SET_LANE(g->at, lane, at);
}

KERNEL_FN void group_find_surfaces(path_group *g) {
    const uint32_t attributes = TAG_NORMALS | TAG_UVS;
    GATHER(g->shape, g->scene.primitives, COLUMN(g->hit, primitive));
    lane_set triangles = column_matches(COLUMN(g->shape, tags), TAG_SPHERE, 0);
    bool has_attributes = triangles & ~column_matches(COLUMN(g->shape, tags), attributes, 0);
    if (has_attributes) {
        EACH_LANE(lane_find_attributes, g)
        GATHER(g->attributes, g->scene.attributes, &g->index);
    }
    if (column_differs(COLUMN(g->hit, instance), NO_INDEX)) {
        EACH_LANE(lane_find_instance, g)
        GATHER(g->placed, g->scene.instances, &g->index);
        EACH_LANE(lane_find_surface, g, FEATURE_SPHERES | FEATURE_INSTANCES, TAG_SPHERE | attributes)
    } else if (!triangles) {
        EACH_LANE(lane_find_surface, g, HINT_NO_TRIANGLES, TAG_UVS)
    } else if (triangles != ALL_LANES) {
        EACH_LANE(lane_find_surface, g, FEATURE_SPHERES, TAG_SPHERE | attributes)
    } else if (has_attributes) {
        EACH_LANE(lane_find_surface, g, 0, attributes)
    } else {
        EACH_LANE(lane_find_surface, g, 0, 0)
    }
}

KERNEL_FN void lane_add_emission(path_group *g, int lane) {
    path p = LANE(g->p, lane);
    surface at = LANE(g->at, lane);
    path_add_emission(&p, &g->scene, GROUP_FEATURES, &at, LANE(g->of, lane).emission, LANE(g->hit, lane).t);
    SET_LANE(g->p, lane, p);
}

KERNEL_FN void lane_find_glow_and_texels(path_group *g, int lane) {
    material of = LANE(g->of, lane);
    g->index.of[lane] = v3_largest(of.emission) > 0;
    SET_LANE(g->around, lane, material_texels(of.color_texture, LANE(g->at, lane).uv));
}

KERNEL_FN void lane_read_image(path_group *g, int lane) {
    material of = LANE(g->of, lane);
    of.color = material_image(&g->scene, of.color_texture, LANE(g->around, lane));
    SET_LANE(g->of, lane, of);
}

KERNEL_FN void lane_meet_surface(path_group *g, int lane) {
    path p = LANE(g->p, lane);
    surface at = LANE(g->at, lane);
    material of = LANE(g->of, lane);
    of.color = of.color_texture.kind == TEXTURE_CHECKER ? material_checker(&of, at.uv) : of.color;
    of.color_texture.kind = TEXTURE_NONE;
    SET_LANE(g->vertex, lane, path_vertex_at(&ANY_SCENE, GROUP_FEATURES, &at, &of, v3_negate(p.next.direction)));
    p.goes_on = false;
    p.vertices++;
    SET_LANE(g->p, lane, p);
}

KERNEL_FN void group_meet_surfaces(path_group *g) {
    GATHER(g->of, g->scene.materials, COLUMN(g->at, material));
    EACH_LANE(lane_find_glow_and_texels, g)
    for (lane_set glowing = column_differs(&g->index, 0); glowing;) {
        lane_add_emission(g, lane_set_take(&glowing));
    }
    const word_column *kinds = COLUMN(g->of, color_texture.kind);
    lane_set mapped = column_differs(kinds, TEXTURE_NONE) & column_differs(kinds, TEXTURE_CHECKER);
    for (lane_set left = mapped; left;) {
        int lane = lane_set_take(&left);
        lookahead_fetch_texels(&g->scene, LANE(g->of, lane).color_texture, LANE(g->around, lane));
    }
    while (mapped) {
        lane_read_image(g, lane_set_take(&mapped));
    }
    EACH_LANE(lane_meet_surface, g)
}

KERNEL_FN void lane_plan_plainly(path_group *g, uint32_t features, int lane) {
    path p = LANE(g->p, lane);
    SET_LANE(g->plan, lane, path_plan_with(&p, &ANY_SCENE, features, lane_numbers(g, lane)));
}

KERNEL_FN void lane_find_slot(path_group *g, int lane) {
    path_vertex vertex = LANE(g->vertex, lane);
    g->slot.of[lane] =
        plan_slot_at(&g->frame, LANE(g->at, lane).position, &vertex) * (uint32_t)(sizeof(steering_slot) / sizeof(vec4));
    lane_start_cell(g, LANE(g->plan, lane).u.direction, lane);
}

KERNEL_FN void lane_steer(path_group *g, int lane) {
    path p = LANE(g->p, lane);
    path_vertex vertex = LANE(g->vertex, lane);
    vertex_plan plan = LANE(g->plan, lane);
    steering_facts facts = LANE(g->facts, lane);
    pyramid_cell bin = LANE(g->cell, lane);
    if (facts.openness > 0) {
        if (path_vertex_draws_diffuse(&vertex, GROUP_FEATURES, plan.u.lobe)) {
            plan.u.direction = steering_place_in(bin);
            plan.density = bin.weight;
        }
        plan_roulette(&p, GROUP_FEATURES, &vertex, facts, &plan);
    }
    SET_LANE(g->p, lane, p);
    SET_LANE(g->plan, lane, plan);
}

/* As path_plan. */
KERNEL_FN void group_plan(path_group *g, uint32_t features) {
    const steering_slot *slots = g->frame.steering.slots;
    group_fetch_numbers(g);
    EACH_LANE(lane_plan_plainly, g, features)
    if (features & FEATURE_LIGHTS && slots) {
        EACH_LANE(lane_find_slot, g)
        GATHER(g->facts, &slots->facts, &g->slot);
        group_pick_cells(g, slots->pyramid, &g->slot, STEERING_SIDE, STEERING_SIDE);
        EACH_LANE(lane_steer, g)
    }
}

KERNEL_FN path_vertex lane_vertex(const path_group *g, bool is_diffuse, int lane) {
    path_vertex vertex = LANE(g->vertex, lane);
    vertex.scattering.kind = is_diffuse ? BSDF_DIFFUSE : vertex.scattering.kind;
    return vertex;
}

KERNEL_FN void lane_receive(path_group *g, int lane) {
    path p = LANE(g->p, lane);
    path_vertex vertex = LANE(g->vertex, lane);
    if (!path_vertex_is_smooth(&vertex, GROUP_FEATURES)) {
        p.receiver_normal = path_vertex_lit_side(&vertex, GROUP_FEATURES);
    }
    SET_LANE(g->p, lane, p);
}

KERNEL_FN void lane_weigh_light(path_group *g, bool is_diffuse, int lane) {
    path p = LANE(g->p, lane);
    surface at = LANE(g->at, lane);
    path_vertex vertex = lane_vertex(g, is_diffuse, lane);
    vertex_plan plan = LANE(g->plan, lane);
    shadow_ray shadow = {0};
    path_weigh_light(&p, &ANY_SCENE, GROUP_FEATURES, &at, &vertex, &plan, LANE(g->light, lane), &shadow);
    shadow.t_end = p.vertices > g->frame.bounces || path_vertex_is_smooth(&vertex, GROUP_FEATURES) ? 0 : shadow.t_end;
    SET_LANE(g->shadow, lane, shadow);
}

KERNEL_FN void lane_scatter(path_group *g, uint32_t features, bool is_diffuse, int lane) {
    path p = LANE(g->p, lane);
    surface at = LANE(g->at, lane);
    path_vertex vertex = lane_vertex(g, is_diffuse, lane);
    vertex_plan plan = LANE(g->plan, lane);
    path_scatter(&p, &ANY_SCENE, features, &at, &vertex, &plan);
    p.goes_on = p.vertices > g->frame.bounces ? 0 : p.goes_on;
    SET_LANE(g->p, lane, p);
}

KERNEL_FN void group_go_on(path_group *g, uint32_t features) {
    group_plan(g, features);
    if (features & FEATURE_LIGHTS) {
        EACH_LANE(lane_receive, g)
        group_draw_lights(g);
    }
    if (column_differs(COLUMN(g->vertex, scattering.kind), BSDF_DIFFUSE)) {
        if (features & FEATURE_LIGHTS) {
            EACH_LANE(lane_weigh_light, g, false)
        }
        EACH_LANE(lane_scatter, g, features, false)
    } else {
        if (features & FEATURE_LIGHTS) {
            EACH_LANE(lane_weigh_light, g, true)
        }
        EACH_LANE(lane_scatter, g, features, true)
    }
}

uint32_t THIS_BUILD(groups_shade)(const scene_view *scene, const frame_view *frame, const ray_query *queries,
                                  const uint32_t *places, uint32_t count, path *paths, shadow_ray *shadows,
                                  uint32_t *lit) {
    uint32_t hits[RAY_BATCH], hit_places[RAY_BATCH], missed_places[RAY_BATCH];
    uint32_t hit_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        hits[hit_count] = i;
        hit_places[hit_count] = missed_places[i - hit_count] = places[i];
        hit_count += queries[i].hit.primitive != NO_INDEX;
    }
    for (uint32_t i = 0; i < hit_count; i++) {
        lookahead_fetch(&scene->primitives[queries[hits[i]].hit.primitive], sizeof(primitive));
    }
    path_group group, *g = &group;
    g->scene = *scene;
    g->frame = *frame;
    word_column own;
    for (uint32_t first = 0; first < count - hit_count; first += GROUP_SIZE) {
        column_fill(&own, &missed_places[first], count - hit_count - first);
        GATHER(g->p, paths, &own);
        group_look_beyond(g);
        EACH_LANE(lane_escape, g)
        SCATTER(g->p, paths, &own);
    }
    uint32_t lit_count = 0;
    for (uint32_t first = 0; first < hit_count; first += GROUP_SIZE) {
        column_fill(&own, &hit_places[first], hit_count - first);
        column_fill(&g->index, &hits[first], hit_count - first);
        GATHER(g->p, paths, &own);
        columns_gather(WORDS_OF(g->hit), &queries->hit, sizeof *queries, &g->index);
        group_find_surfaces(g);
        group_meet_surfaces(g);
        if (scene->constants.features & FEATURE_LIGHTS) {
            group_go_on(g, GROUP_FEATURES);
            SCATTER(g->shadow, shadows, &own);
            for (uint32_t lane = 0; lane < lesser(hit_count - first, GROUP_SIZE); lane++) {
                lit[lit_count] = own.of[lane];
                lit_count += LANE(g->shadow, (int)lane).t_end > 0;
            }
        } else {
            group_go_on(g, GROUP_FEATURES & ~FEATURE_LIGHTS);
        }
        SCATTER(g->p, paths, &own);
    }
    return lit_count;
}

// NOLINTEND(bugprone-branch-clone)
