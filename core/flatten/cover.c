/* A few hundred boxes around a mesh's vertices, from which its box in any pose is found quickly and almost exactly. */
#include "core/flatten/draft.h"

enum {
    SIDE = 8,
    CELLS = SIDE * SIDE * SIDE,
};

static int step_of(double offset, double size) {
    return offset > 0 ? (int)fmin(offset / size * SIDE, SIDE - 1) : 0;
}

bool shape_add_cover(source_shape *shape, arena *memory, kiln_error *error) {
    dbox cells[CELLS];
    for (size_t i = 0; i < CELLS; i++) {
        cells[i] = DBOX_EMPTY;
    }
    dvec3 size = dbox_size(shape->bounds);
    size_t count = 0;
    for (size_t i = 0; i < shape->mesh.vertex_count; i++) {
        dvec3 point = shape->mesh.positions[i];
        dvec3 offset = dvec3_sub(point, shape->bounds.min);
        dvec3 left = dvec3_sub(shape->bounds.max, point);
        /* Any other is not a triangle's. */
        if (offset.x >= 0 && offset.y >= 0 && offset.z >= 0 && left.x >= 0 && left.y >= 0 && left.z >= 0) {
            dbox *cell = &cells[(step_of(offset.x, size.x) * SIDE + step_of(offset.y, size.y)) * SIDE +
                                step_of(offset.z, size.z)];
            count += dbox_is_empty(*cell);
            *cell = dbox_include(*cell, point);
        }
    }
    dbox *cover = arena_alloc(memory, count, sizeof *cover);
    if (!cover) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < CELLS; i++) {
        if (!dbox_is_empty(cells[i])) {
            cover[shape->cover_count++] = cells[i];
        }
    }
    shape->cover = cover;
    return true;
}

dbox shape_cover_bounds(const source_shape *shape, const affine *placement) {
    dbox box = DBOX_EMPTY;
    for (size_t i = 0; i < shape->cover_count; i++) {
        box = dbox_join(box, dbox_transform(placement, shape->cover[i]));
    }
    return box;
}
