#include "core/flatten/extents.h"

#include "core/flatten/model_bounds.h"

#include <stdlib.h>

enum {
    LEAF_POINTS = 16,
    MOST_GRID_BITS = 7, /* For each axis. */
    MOST_LEVELS = 64,
};

typedef struct {
    dbox box;
    unsigned bits;
} cell_grid;

/* The point's cell, in Morton's order. */
static uint32_t cell_of(const cell_grid *grid, dvec3 point) {
    dvec3 offset = dvec3_sub(point, grid->box.min);
    double scale = ((1 << grid->bits) - 0.5) / fmax(dvec3_largest(dbox_size(grid->box)), 1e-30);
    const uint32_t steps[] = {(uint32_t)(offset.x * scale), (uint32_t)(offset.y * scale), (uint32_t)(offset.z * scale)};
    uint32_t cell = 0;
    for (unsigned bit = 0; bit < grid->bits; bit++) {
        cell |= ((steps[0] >> bit & 1) | (steps[1] >> bit & 1) << 1 | (steps[2] >> bit & 1) << 2) << 3 * bit;
    }
    return cell;
}

/* Gives each vertex that counts its cell plus 1, and returns how many do. */
static size_t find_cells(const mesh_data *mesh, bool as_points, const cell_grid *grid, uint32_t *cells) {
    size_t count = 0;
    for (size_t i = 0; i < (as_points ? mesh->vertex_count : 3 * mesh->triangle_count); i++) {
        size_t vertex = as_points ? i : mesh->indices[i];
        if (!cells[vertex] && point_is_usable(mesh->positions[vertex])) {
            cells[vertex] = cell_of(grid, mesh->positions[vertex]) + 1;
            count++;
        }
    }
    return count;
}

static bool sort_points(const mesh_data *mesh, bool as_points, arena *memory, extent_tree *tree) {
    cell_grid grid = {mesh_bounds(mesh, &AFFINE_IDENTITY, as_points), 1};
    while (grid.bits < MOST_GRID_BITS && (size_t)LEAF_POINTS << 2 * grid.bits < mesh->vertex_count) {
        grid.bits++;
    }
    size_t cell_count = (size_t)1 << 3 * grid.bits;
    uint32_t *cells = calloc(mesh->vertex_count + 1, sizeof *cells);
    uint32_t *starts = calloc(cell_count + 1, sizeof *starts);
    tree->point_count = cells ? find_cells(mesh, as_points || !mesh->triangle_count, &grid, cells) : 0;
    dvec3 *points = cells && starts ? arena_alloc(memory, tree->point_count, sizeof *points) : NULL;
    for (size_t i = 0; points && i < mesh->vertex_count; i++) {
        starts[cells[i]] += cells[i] > 0;
    }
    for (size_t i = 1; points && i < cell_count; i++) {
        starts[i] += starts[i - 1];
    }
    for (size_t i = 0; points && i < mesh->vertex_count; i++) {
        if (cells[i]) {
            points[starts[cells[i] - 1]++] = mesh->positions[i];
        }
    }
    free(cells);
    free(starts);
    tree->points = points;
    return points != NULL;
}

const extent_tree *extents_build(const mesh_data *mesh, bool as_points, arena *memory) {
    extent_tree *tree = arena_alloc(memory, 1, sizeof *tree);
    if (!tree || !sort_points(mesh, as_points, memory, tree)) {
        return NULL;
    }
    size_t leaves = 1;
    while (leaves * LEAF_POINTS < tree->point_count) {
        leaves *= 2;
    }
    dbox *boxes = arena_alloc(memory, 2 * leaves, sizeof *boxes);
    if (!boxes) {
        return NULL;
    }
    for (size_t i = 0; i < leaves; i++) {
        boxes[leaves + i] = DBOX_EMPTY;
    }
    for (size_t i = 0; i < tree->point_count; i++) {
        boxes[leaves + i / LEAF_POINTS] = dbox_include(boxes[leaves + i / LEAF_POINTS], tree->points[i]);
    }
    for (size_t i = leaves; --i > 0;) {
        boxes[i] = dbox_join(boxes[2 * i], boxes[2 * i + 1]);
    }
    tree->boxes = boxes;
    tree->box_count = 2 * leaves;
    return tree;
}

/* Rounding keeps the order of numbers, so no point of the box gives more than its corner does. */
static double box_reach(const dbox *box, dvec3 along) {
    dvec3 corner = {along.x < 0 ? box->min.x : box->max.x, along.y < 0 ? box->min.y : box->max.y,
                    along.z < 0 ? box->min.z : box->max.z};
    return dbox_is_empty(*box) ? -INFINITY : dvec3_dot(along, corner);
}

static double leaf_reach(const extent_tree *tree, size_t leaf, dvec3 along, double best) {
    for (size_t i = leaf * LEAF_POINTS; i < (leaf + 1) * LEAF_POINTS && i < tree->point_count; i++) {
        double reach = dvec3_dot(along, tree->points[i]);
        best = reach > best ? reach : best;
    }
    return best;
}

static double tree_reach(const extent_tree *tree, dvec3 along) {
    struct {
        size_t node;
        double reach;
    } stack[MOST_LEVELS];
    stack[0].node = 1;
    stack[0].reach = INFINITY;
    double best = -INFINITY;
    for (size_t waiting = 1; waiting--;) {
        size_t node = stack[waiting].node;
        if (stack[waiting].reach <= best) {
            continue;
        }
        if (2 * node >= tree->box_count) {
            best = leaf_reach(tree, node - tree->box_count / 2, along, best);
            continue;
        }
        const double reaches[] = {box_reach(&tree->boxes[2 * node], along),
                                  box_reach(&tree->boxes[2 * node + 1], along)};
        for (size_t i = 0, child = reaches[1] < reaches[0]; i < 2; i++, child ^= 1) {
            stack[waiting].node = 2 * node + child;
            stack[waiting++].reach = reaches[child];
        }
    }
    return best;
}

dbox extents_bounds(const extent_tree *tree, const affine *placement) {
    double low[3];
    double high[3];
    for (int row = 0; row < 3; row++) {
        low[row] = placement->m[row][3] - tree_reach(tree, dvec3_scale(affine_row(placement, row), -1));
        high[row] = placement->m[row][3] + tree_reach(tree, affine_row(placement, row));
    }
    return (dbox){{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
}
