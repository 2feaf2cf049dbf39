/* lights_draw and lights_beyond, for a group of paths. */
#pragma once

#include "core/device/cpu/group.h"

KERNEL_FN receiver lane_receiver(const path_group *g, int lane) {
    return (receiver){LANE(g->at, lane).position, LANE(g->p, lane).receiver_normal};
}

KERNEL_FN void lane_start_descent(path_group *g, uint32_t root_child, int lane) {
    float chance = g->scene.constants.emitter_chance;
    float u = min_f(LANE(g->u_pick, lane) / chance, BELOW_ONE);
    SET_LANE(g->way, lane, ((light_descent){LANE(g->u_pick, lane) < chance ? root_child : LIGHT_LEAF, u, chance}));
}

/* A lane that has reached its leaf goes through the motions at the root's fork. */
KERNEL_FN uint32_t lane_parent(const path_group *g, uint32_t root_child, int i, int lane) {
    uint32_t child = LANE(g->way, lane).child;
    return (child & LIGHT_LEAF ? root_child : child) + i % 2;
}

KERNEL_FN void lane_find_node(path_group *g, uint32_t root_child, int i, int lane) {
    g->index.of[lane] = light_fork_node(lane_parent(g, root_child, i, lane), g->parents_child[i % 2].of[lane], i);
}

KERNEL_FN void lane_weigh_node(path_group *g, int i, int lane) {
    receiver here = lane_receiver(g, lane);
    light_fork fork = LANE(g->fork, lane);
    light_fork_weigh(&fork, i, g->parents_child[i % 2].of[lane], LANE(g->node, lane), &here);
    SET_LANE(g->fork, lane, fork);
}

KERNEL_FN void lane_take_fork(path_group *g, int lane) {
    light_fork fork = LANE(g->fork, lane);
    light_descent way = LANE(g->way, lane);
    SET_LANE(g->way, lane, way.child & LIGHT_LEAF ? way : light_fork_take(&fork, way));
}

/* As light_tree_pick. */
KERNEL_FN void group_pick_emitters(path_group *g) {
    const light_node *nodes = g->scene.light_nodes;
    uint32_t root_child = nodes[0].child;
    EACH_LANE(lane_start_descent, g, root_child)
    while (column_matches(COLUMN(g->way, child), LIGHT_LEAF, 0)) {
        for (int lane = 0; lane < GROUP_SIZE; lane++) {
            const light_node *pair = &nodes[lane_parent(g, root_child, 0, lane)];
            g->parents_child[0].of[lane] = pair[0].child;
            g->parents_child[1].of[lane] = pair[1].child;
        }
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            EACH_LANE(lane_find_node, g, root_child, i)
            GATHER(g->node, nodes, &g->index);
            EACH_LANE(lane_weigh_node, g, i)
        }
        EACH_LANE(lane_take_fork, g)
    }
}

KERNEL_FN void lane_find_emitter(path_group *g, int lane) {
    g->index.of[lane] = LANE(g->way, lane).child & ~LIGHT_LEAF;
}

KERNEL_FN void lane_draw_on_emitter(path_group *g, uint32_t features, int lane) {
    emitter source = LANE(g->source, lane);
    light_sample light =
        emitter_draw(&g->scene, features, &source, LANE(g->at, lane).position, LANE(g->plan, lane).u.on_light);
    light.pdf *= LANE(g->way, lane).chance;
    SET_LANE(g->light, lane, light);
}

KERNEL_FN void group_draw_emitters(path_group *g) {
    group_pick_emitters(g);
    EACH_LANE(lane_find_emitter, g)
    GATHER(g->source, g->scene.emitters, &g->index);
    lane_set spheres = column_equals(COLUMN(g->source, shape), EMITTER_SPHERE);
    if (!spheres) {
        EACH_LANE(lane_draw_on_emitter, g, 0)
        return;
    }
    EACH_LANE(lane_draw_on_emitter, g, FEATURE_SPHERES)
    for (lane_set stretched = spheres & column_differs(COLUMN(g->source, instance), NO_INDEX); stretched;) {
        lane_draw_on_emitter(g, FEATURE_SPHERES | FEATURE_INSTANCES, lane_set_take(&stretched));
    }
}

/* The kinds of light take turns. Each replaces the sample of the lanes that those before it have not picked. */
KERNEL_FN void lane_offer(path_group *g, light_sample light, float chance, int lane) {
    light_sample before = LANE(g->light, lane);
    float u_pick = LANE(g->u_pick, lane);
    SET_LANE(g->light, lane, u_pick < 0 ? before : light);
    SET_LANE(g->u_pick, lane, u_pick - chance);
}

KERNEL_FN void lane_offer_sun(path_group *g, sun source, int lane) {
    lane_offer(g, sun_draw(&source, LANE(g->plan, lane).u.on_light), source.chance, lane);
}

KERNEL_FN void lane_start_sky_cell(path_group *g, int lane) {
    lane_start_cell(g, LANE(g->plan, lane).u.on_light, lane);
}

KERNEL_FN void lane_find_patch(path_group *g, int lane) {
    pyramid_cell cell = LANE(g->cell, lane);
    texture image = g->scene.constants.sky.image;
    sky_patch at = sky_patch_at(cell.column, cell.row, image.width, image.height);
    SET_LANE(g->around, lane, ((texel_square){{at.left, at.right, 0}, {at.upper, at.lower, 0}}));
}

KERNEL_FN void lane_find_sky_texel(path_group *g, int corner, int lane) {
    texel_square around = LANE(g->around, lane);
    g->index.of[lane] = (corner / 2 ? around.y.high : around.y.low) * g->scene.constants.sky.image.width +
                        (corner % 2 ? around.x.high : around.x.low);
}

KERNEL_FN void group_fetch_sky_texels(path_group *g) {
#pragma GCC unroll 4
    for (int corner = 0; corner < 4; corner++) {
        EACH_LANE(lane_find_sky_texel, g, corner)
        GATHER(g->corners[corner], &g->scene.texels[g->scene.constants.sky.image.first], &g->index);
    }
}

#define LANE_CORNERS(g, lane)                                                                                          \
    ((const vec4[4]){LANE((g)->corners[0], lane), LANE((g)->corners[1], lane), LANE((g)->corners[2], lane),            \
                     LANE((g)->corners[3], lane)})

KERNEL_FN void lane_offer_sky(path_group *g, int lane) {
    const environment *sky = &g->scene.constants.sky;
    lane_offer(g, light_from_sky(sky, sky_draw_within(sky, LANE(g->cell, lane), LANE_CORNERS(g, lane))), 0, lane);
}

KERNEL_FN void lane_offer_nothing(path_group *g, int lane) {
    lane_offer(g, (light_sample){0}, 0, lane);
}

KERNEL_FN void lane_start_picking(path_group *g, float passed, int lane) {
    SET_LANE(g->u_pick, lane, LANE(g->plan, lane).u.light - passed);
}

KERNEL_FN bool group_is_still_picking(const path_group *g) {
    return column_matches(g->u_pick.words, 1u << 31, 0);
}

/* As lights_draw. */
KERNEL_FN void group_draw_lights(path_group *g) {
    const scene_constants *all = &g->scene.constants;
    if (all->emitter_chance > 0) {
        EACH_LANE(lane_start_picking, g, 0)
        group_draw_emitters(g);
    }
    EACH_LANE(lane_start_picking, g, all->emitter_chance)
    for (uint32_t i = 0; i < all->sun_count && group_is_still_picking(g); i++) {
        sun source = all->suns[i];
        EACH_LANE(lane_offer_sun, g, source)
    }
    if (!group_is_still_picking(g)) {
        return;
    }
    if (all->sky.chance > 0) {
        EACH_LANE(lane_start_sky_cell, g)
        group_pick_cells(g, g->scene.sky_pyramid, NULL, all->sky.image.width, all->sky.image.height + 1);
        EACH_LANE(lane_find_patch, g)
        group_fetch_sky_texels(g);
        EACH_LANE(lane_offer_sky, g)
    } else {
        EACH_LANE(lane_offer_nothing, g)
    }
}

KERNEL_FN void lane_see_gradient(path_group *g, int lane) {
    SET_LANE(g->beyond, lane, sky_from_gradient(&g->scene.constants.sky, LANE(g->p, lane).next.direction).radiance);
}

KERNEL_FN void lane_face_sky(path_group *g, int lane) {
    SET_LANE(g->around, lane, sky_texels(&g->scene.constants.sky, LANE(g->p, lane).next.direction));
}

KERNEL_FN void lane_see_sky(path_group *g, int lane) {
    const environment *sky = &g->scene.constants.sky;
    path p = LANE(g->p, lane);
    texel_square around = LANE(g->around, lane);
    vec4 texel = texels_blend(LANE_CORNERS(g, lane), around.x.blend, around.y.blend);
    SET_LANE(g->beyond, lane, sky_share(sky, sky_from_texel(sky, p.next.direction, texel), p.scatter_pdf));
}

KERNEL_FN void lane_see_sun(path_group *g, sun source, int lane) {
    path p = LANE(g->p, lane);
    SET_LANE(g->beyond, lane, sun_add_share(&source, p.next.direction, p.scatter_pdf, LANE(g->beyond, lane)));
}

/* As lights_beyond. */
KERNEL_FN void group_look_beyond(path_group *g) {
    const scene_constants *all = &g->scene.constants;
    if (all->sky.image.kind == TEXTURE_NONE) {
        EACH_LANE(lane_see_gradient, g)
    } else {
        EACH_LANE(lane_face_sky, g)
        group_fetch_sky_texels(g);
        EACH_LANE(lane_see_sky, g)
    }
    for (uint32_t i = 0; i < all->sun_count; i++) {
        sun source = all->suns[i];
        EACH_LANE(lane_see_sun, g, source)
    }
}
