#include "core/device/framing.h"

#include "core/device/number_table.h"

#define FILLED_SHARE 0.86 /* Of the picture, by automatic framing. */

typedef struct {
    dvec3 right, down, forward;
} camera_axes;

/* The unit part of `wanted` that is at right angles to the unit `axis`, or that of `otherwise` if there is none. */
static dvec3 perpendicular(dvec3 axis, dvec3 wanted, dvec3 otherwise) {
    dvec3 side = dvec3_cross(axis, dvec3_unit(wanted));
    return dvec3_unit(dvec3_cross(dvec3_length(side) > 1e-9 ? side : dvec3_cross(axis, otherwise), axis));
}

static camera_axes axes_along(dvec3 forward, dvec3 up) {
    /* Straight down or up, the view is that of a camera that faced -Z and then tilted. */
    dvec3 otherwise = fabs(forward.y) > 0.5 ? (dvec3){0, 0, forward.y} : (dvec3){0, 1, 0};
    dvec3 down = dvec3_scale(perpendicular(forward, up, otherwise), -1);
    return (camera_axes){dvec3_cross(down, forward), down, forward};
}

static dvec3 automatic_forward(const camera_spec *spec) {
    dvec3 up = dvec3_unit(spec->up);
    dvec3 front = perpendicular(up, (dvec3){0, 0, 1}, (dvec3){0, -1, 0});
    dvec3 level = dvec3_add(dvec3_scale(front, cos(radians(spec->orbit[0]))),
                            dvec3_scale(dvec3_cross(up, front), sin(radians(spec->orbit[0]))));
    return dvec3_sub(dvec3_scale(level, -cos(radians(spec->orbit[1]))), dvec3_scale(up, sin(radians(spec->orbit[1]))));
}

/* A view towards `at`, with the tangents of half the field that is to be filled. */
typedef struct {
    dvec3 at;
    camera_axes axes;
    double tangent_x, tangent_y;
} view_cone;

/* How far from `at` this ball is wholly in view. */
static double distance_for(const view_cone *view, dvec3 center, double radius) {
    dvec3 offset = dvec3_sub(center, view->at);
    double across = (fabs(dvec3_dot(offset, view->axes.right)) + radius * hypot(1, view->tangent_x)) / view->tangent_x;
    double down = (fabs(dvec3_dot(offset, view->axes.down)) + radius * hypot(1, view->tangent_y)) / view->tangent_y;
    return fmax(across, down) - dvec3_dot(offset, view->axes.forward);
}

/* The scene is within its box, its ball and its cylinder, so it is enough that one of them is in view. Only the last
 * two look the same from all round. */
static double fitting_distance(const scene_summary *scene, const camera_spec *spec, const view_cone *view) {
    dvec3 center = dbox_center(scene->bounds);
    double for_box = 0;
    for (int corner = 0; corner < 8; corner++) {
        for_box = fmax(for_box, distance_for(view, dbox_corner(scene->bounds, corner), 0));
    }
    double for_cylinder = 0;
    for (int degrees = 0; degrees < 360; degrees += 5) {
        double angle = radians(degrees + spec->orbit[0]);
        dvec3 rim = {center.x + scene->cylinder_radius * sin(angle), scene->bounds.min.y,
                     center.z + scene->cylinder_radius * cos(angle)};
        for_cylinder = fmax(for_cylinder, distance_for(view, rim, 0));
        rim.y = scene->bounds.max.y;
        for_cylinder = fmax(for_cylinder, distance_for(view, rim, 0));
    }
    double for_round = fmin(for_cylinder, distance_for(view, center, scene->ball_radius));
    return scene->ball_radius > 0 ? fmin(spec->circles ? INFINITY : for_box, for_round) : for_box;
}

/* A pixel's sides on the plane at distance 1, and how far the picture's middle is from the axis, in pixels. */
typedef struct {
    double pixel_width, pixel_height, shift_x, shift_y;
} projection;

/* The rows that the camera's vertical extent covers. */
static double rows_in_view(const camera_spec *spec, const render_settings *render) {
    return spec->aspect > 0 ? fmin(render->height, render->width / (double)spec->aspect) : render->height;
}

static projection projection_of(const camera_spec *spec, const render_settings *render) {
    const double *k = spec->intrinsics;
    if (k[0] > 0) {
        return (projection){1 / k[0], 1 / k[1], (render->width - 1) / 2.0 - k[2], (render->height - 1) / 2.0 - k[3]};
    }
    double side = 2 * tan(radians(spec->fov / 2)) / rows_in_view(spec, render);
    return (projection){side, side, 0, 0};
}

/* In the flat scene's space. */
typedef struct {
    dvec3 from, at;
    camera_axes axes;
    projection lens;
} camera_pose;

/* Right-handed, as an azimuth grows. */
static dvec3 carried_round(dvec3 point, dvec3 center, dvec3 axis, double degrees) {
    dvec3 offset = dvec3_sub(point, center);
    dvec3 ahead = dvec3_cross(axis, offset);
    dvec3 inwards = dvec3_cross(axis, ahead);
    return dvec3_add(
        point, dvec3_add(dvec3_scale(ahead, sin(radians(degrees))), dvec3_scale(inwards, 1 - cos(radians(degrees)))));
}

static camera_pose pose_of(const scene_summary *scene, const camera_spec *spec, const render_settings *render) {
    projection lens = projection_of(spec, render);
    dvec3 at = spec->has_at ? dvec3_sub(spec->at, scene->origin) : dbox_center(scene->bounds);
    dvec3 from = carried_round(dvec3_sub(spec->from, scene->origin), at, dvec3_unit(spec->up), spec->turn);
    bool aimed = spec->has_from && dvec3_length(dvec3_sub(at, from)) > 0;
    camera_axes axes = axes_along(aimed ? dvec3_unit(dvec3_sub(at, from)) : automatic_forward(spec), spec->up);
    if (!spec->has_from) {
        double distance = fitting_distance(scene, spec,
                                           &(view_cone){at, axes, FILLED_SHARE * lens.pixel_width * render->width / 2,
                                                        FILLED_SHARE * lens.pixel_height * render->height / 2});
        from = dvec3_sub(at, dvec3_scale(axes.forward, spec->orthographic > 0 ? distance : distance / spec->zoom));
    }
    if (spec->orthographic > 0) {
        lens.pixel_width = lens.pixel_height =
            spec->orthographic / rows_in_view(spec, render) / (spec->has_from ? 1 : spec->zoom);
    }
    return (camera_pose){from, at, axes, lens};
}

static camera camera_of(const scene_summary *scene, const camera_spec *spec, const render_settings *render) {
    camera_pose pose = pose_of(scene, spec, render);
    camera_axes axes = pose.axes;
    projection lens = pose.lens;
    dvec3 right = dvec3_scale(axes.right, lens.pixel_width);
    dvec3 down = dvec3_scale(axes.down, lens.pixel_height);
    dvec3 shift = dvec3_add(dvec3_scale(right, lens.shift_x), dvec3_scale(down, lens.shift_y));
    double focus = spec->focus > 0 ? spec->focus : dvec3_length(dvec3_sub(pose.at, pose.from));
    return (camera){.origin = vec3_from(pose.from),
                    .forward = vec3_from(dvec3_add(axes.forward, shift)),
                    .pixel_right = vec3_from(right),
                    .pixel_down = vec3_from(down),
                    .lens_right = vec3_from(dvec3_scale(axes.right, spec->aperture / 2)),
                    .lens_down = vec3_from(dvec3_scale(axes.down, spec->aperture / 2)),
                    .inverse_focus = spec->aperture > 0 && focus > 0 ? (float)(1 / focus) : 0};
}

static const camera_spec *spec_in_use(const scene_summary *scene, const job_view *view) {
    return scene->has_camera && !view->camera.is_given ? &scene->camera : &view->camera;
}

camera_facts camera_facts_of(const scene_summary *scene, const job_view *view) {
    const camera_spec *spec = spec_in_use(scene, view);
    const render_settings *render = &view->render;
    camera_pose pose = pose_of(scene, spec, render);
    affine to_world =
        affine_from_columns(pose.axes.right, pose.axes.down, pose.axes.forward, dvec3_add(pose.from, scene->origin));
    return (camera_facts){.world_to_camera = affine_inverse(&to_world),
                          .intrinsics = {1 / pose.lens.pixel_width, 1 / pose.lens.pixel_height,
                                         (render->width - 1) / 2.0 - pose.lens.shift_x,
                                         (render->height - 1) / 2.0 - pose.lens.shift_y},
                          .is_parallel = spec->orthographic > 0};
}

frame_view frame_view_of(const scene_summary *scene, const job_view *view) {
    const render_settings *render = &view->render;
    const camera_spec *opening = spec_in_use(scene, view);
    camera_spec closing = *opening;
    if (opening->moves) {
        closing.from = opening->end_from;
        closing.at = opening->end_at;
    }
    return (frame_view){.eye = camera_of(scene, opening, render),
                        .closing_eye = camera_of(scene, &closing, render),
                        .fog = {NO_INDEX, NO_INDEX},
                        .features =
                            scene->constants.features | (opening->moves || opening->far > 0 ? FEATURE_MOTION : 0),
                        .width = render->width,
                        .height = render->height,
                        .bounces = render->bounces,
                        .seed = render->seed,
                        .film_scale = 1 / scene->constants.film_unit,
                        .film_most = 0x1p63f / (float)render->samples,
                        .numbers = number_table(),
                        .near = (float)opening->near,
                        .far = (float)opening->far,
                        .is_parallel = opening->orthographic > 0,
                        .gaussian_filter = render->filter == FILTER_GAUSSIAN,
                        .keeps_coverage = render_keeps_coverage(render)};
}
