/* The state of a group of paths between the loops of groups.c, and the steps that several of its stages take. */
#pragma once

#define KERNEL_IN_LANES
#include "core/device/cpu/columns.h"
#include "core/kernel/path.h"

typedef struct {
    scene_view scene;
    frame_view frame;
    word_column index; /* For the next GATHER. */

    COLUMNS_BEFORE(path, extras) p;
    COLUMNS_BEFORE(surface, second_uv) at;
    COLUMNS_BEFORE(path_vertex, from_front) vertex;
    COLUMNS(vertex_plan) plan;
    COLUMNS(light_sample) light;
    COLUMNS(shadow_ray) shadow;

    COLUMNS(pyramid_cell) cell;
    COLUMNS(vec4) corners[4];
    word_column flips;
    COLUMNS(number_row) row;
    union {
        struct {
            COLUMNS(vec2) center;
        };
        struct {
            COLUMNS(ray_hit) hit;
            COLUMNS(primitive) shape;
            COLUMNS(triangle_attributes) attributes;
            COLUMNS(instance) placed;
            COLUMNS_BEFORE(material, id) of;
        };
        struct {
            word_column slot;
            COLUMNS(steering_facts) facts;
        };
        struct {
            COLUMNS(light_descent) way;
            COLUMNS(light_fork) fork;
            word_column parents_child[2];
            COLUMNS(light_node) node;
            COLUMNS(emitter) source;
            COLUMNS(float) u_pick;
        };
    };
    COLUMNS(texel_square) around;
    COLUMNS(rgb) beyond;
} path_group;

KERNEL_FN void lane_find_numbers(path_group *g, int lane) {
    path p = LANE(g->p, lane);
    uint32_t flips = g->flips.of[lane] = numbers_flips(p.key, p.sample, p.vertices);
    g->index.of[lane] = numbers_row_index(flips, p.sample, p.vertices);
}

/* Lets lane_numbers do as numbers_draw. */
KERNEL_FN void group_fetch_numbers(path_group *g) {
    EACH_LANE(lane_find_numbers, g)
    GATHER(g->row, g->frame.numbers, &g->index);
}

KERNEL_FN vertex_numbers lane_numbers(const path_group *g, int lane) {
    return numbers_from_row(LANE(g->row, lane), g->flips.of[lane]);
}

KERNEL_FN void lane_start_cell(path_group *g, vec2 u, int lane) {
    SET_LANE(g->cell, lane, ((pyramid_cell){.u = u}));
}

KERNEL_FN void lane_find_block(path_group *g, const word_column *pyramids, uint32_t columns, int lane) {
    pyramid_cell cell = LANE(g->cell, lane);
    g->index.of[lane] = (pyramids ? pyramids->of[lane] : 0) + cell.row * columns + cell.column;
}

KERNEL_FN void lane_descend(path_group *g, int lane) {
    SET_LANE(g->cell, lane, pyramid_descend(LANE(g->cell, lane), LANE(g->corners[0], lane)));
}

/* As pyramid_pick, after lane_start_cell. `pyramids` is NULL, or has how far into `blocks` each lane's own starts. */
KERNEL_FN void group_pick_cells(path_group *g, const vec4 *blocks, const word_column *pyramids, uint32_t width,
                                uint32_t height) {
    for (uint32_t level = pyramid_level_count(width, height); level--;) {
        uint32_t columns = pyramid_blocks(width, level);
        EACH_LANE(lane_find_block, g, pyramids, columns)
        GATHER(g->corners[0], blocks, &g->index);
        EACH_LANE(lane_descend, g)
        blocks += (size_t)columns * pyramid_blocks(height, level);
    }
}
