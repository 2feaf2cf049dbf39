#include "core/flatten/model_bounds.h"

#include "core/flatten/extents.h"

dbox mesh_bounds(const mesh_data *mesh, const affine *placement, bool as_points) {
    if (mesh->extents) {
        return extents_bounds(mesh->extents, placement);
    }
    as_points = as_points || !mesh->triangle_count;
    size_t count = as_points ? mesh->vertex_count : 3 * mesh->triangle_count;
    dbox box = DBOX_EMPTY;
    for (size_t i = 0; i < count; i++) {
        dvec3 vertex = mesh->positions[as_points ? i : mesh->indices[i]];
        box = point_is_usable(vertex) ? dbox_include(box, affine_point(placement, vertex)) : box;
    }
    return box;
}

static bool contains(dbox outer, dbox inner) {
    return dvec3_largest(dvec3_max(dvec3_sub(outer.min, inner.min), dvec3_sub(inner.max, outer.max))) <= 0;
}

dbox model_bounds(const model_data *model, const affine *outer, bool as_points) {
    dbox box = DBOX_EMPTY;
    for (size_t p = 0; p < model->part_count; p++) {
        const model_part *part = &model->parts[p];
        /* Most of many copies lie within the box so far, which their own box shows at once. */
        dbox own = part->placement_count > 1 ? mesh_bounds(&part->mesh, &AFFINE_IDENTITY, as_points) : DBOX_EMPTY;
        for (size_t i = 0; i < part->placement_count; i++) {
            affine placement = affine_then(&part->placements[i], outer);
            if (!affine_is_singular(&part->placements[i]) &&
                (dbox_is_empty(own) || !contains(box, dbox_transform(&placement, own)))) {
                box = dbox_join(box, mesh_bounds(&part->mesh, &placement, as_points));
            }
        }
    }
    return box;
}
