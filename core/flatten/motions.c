/* Splits an object's two transforms into a stretch, a turn and a move, which are interpolated apart. */
#include "core/flatten/draft.h"
#include "core/kernel/motion.h"

enum {
    BOUNDING_MOMENTS = 32
};

/* The rotation whose first two axes follow the transform's. A mirror stays in the stretch. */
static affine rotation_of(const affine *a) {
    dvec3 x = dvec3_unit(affine_column(a, 0));
    dvec3 z = dvec3_unit(dvec3_cross(x, affine_column(a, 1)));
    return affine_from_columns(x, dvec3_cross(z, x), z, (dvec3){0});
}

/* Sets the axis and the turns of a rotation, by the shorter way. */
static void measure_turn(const affine *turn, instance_motion *out) {
    const double(*m)[4] = turn->m;
    dvec3 sines = {m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1]};
    double cosine = (m[0][0] + m[1][1] + m[2][2] - 1) / 2;
    dvec3 axis = sines;
    /* Towards half a turn the sines vanish, and the symmetric part shows the axis. */
    for (int i = 0; cosine < 0 && i < 3; i++) {
        dvec3 along = dvec3_add(affine_row(turn, i), affine_column(turn, i));
        along = dvec3_sub(along, dvec3_scale(affine_column(&AFFINE_IDENTITY, i), 2 * cosine));
        if (i == 0 || dvec3_length(along) > dvec3_length(axis)) {
            axis = dvec3_scale(along, dvec3_dot(along, sines) < 0 ? -1 : 1);
        }
    }
    out->axis = dvec3_length(axis) > 0 ? vec3_from(dvec3_unit(axis)) : v3(0, 1, 0);
    out->turns = (float)(atan2(dvec3_length(sines) / 2, cosine) / (2 * M_PI));
}

static affine without_translation(const affine *a) {
    return affine_from_columns(affine_column(a, 0), affine_column(a, 1), affine_column(a, 2), (dvec3){0});
}

instance_motion draft_motion_of(const scene_draft *draft, size_t object, size_t copy, const affine *to_world) {
    const object_spec *spec = &draft->document->objects[object];
    const affine *ends[2] = {&spec->transform, spec->motion};
    affine after = spec->instances ? spec->instances[copy] : AFFINE_IDENTITY;
    after = affine_then(
        &after, (affine[]){affine_from_parts((dvec3){1, 1, 1}, (dvec3){0}, dvec3_scale(draft->summary.origin, -1))});
    affine opening = affine_then(ends[0], &after);
    affine before = affine_then(to_world, (affine[]){affine_inverse(&opening)});

    affine first_back = affine_inverse((affine[]){rotation_of(ends[0])});
    affine turn = affine_then(&first_back, (affine[]){rotation_of(ends[1])});
    instance_motion result = {.after = transform_from(&after)};
    measure_turn(&turn, &result);
    for (int end = 0; end < 2; end++) {
        affine stretch = affine_then(&before, (affine[]){without_translation(ends[end])});
        stretch = end ? affine_then(&stretch, (affine[]){affine_inverse(&turn)}) : stretch;
        for (int column = 0; column < 4; column++) {
            result.stretches[end][column] = vec3_from(affine_column(&stretch, column));
        }
        result.places[end] = vec3_from(affine_point(&after, affine_column(ends[end], 3)));
    }
    return result;
}

dbox motion_bounds(const instance_motion *path, dbox in_prototype) {
    dbox box = DBOX_EMPTY;
    double longest_step = 0;
    dvec3 last[8] = {{0}};
    for (int moment = 0; moment <= BOUNDING_MOMENTS; moment++) {
        instance placed;
        motion_place(path, (float)moment / BOUNDING_MOMENTS, &placed);
        for (int corner = 0; corner < 8; corner++) {
            dvec3 point = dvec3_from(transform_point(&placed.to_world, vec3_from(dbox_corner(in_prototype, corner))));
            double step = moment ? dvec3_length(dvec3_sub(point, last[corner])) : 0;
            longest_step = step > longest_step ? step : longest_step;
            box = dbox_include(box, point);
            last[corner] = point;
        }
    }
    /* Between two moments, a corner strays from the straight line by much less than the step. */
    return (dbox){dvec3_sub(box.min, (dvec3){longest_step, longest_step, longest_step}),
                  dvec3_add(box.max, (dvec3){longest_step, longest_step, longest_step})};
}
