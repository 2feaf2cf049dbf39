/* The lights and the camera of a model, which move with it. */
#include "core/flatten/expansion.h"
#include "core/flatten/model_bounds.h"

/* A lamp grows with its model, so that the model looks the same at any size. */
static light_spec place_light(light_spec light, const affine *placement) {
    double scale = affine_mean_scale(placement);
    light.position = affine_point(placement, light.position);
    light.direction = dvec3_scale(affine_vector(placement, light.direction), 1 / scale);
    light.intensity =
        dvec3_min(dvec3_scale(light.intensity, scale * scale), (dvec3){LIMIT_LIGHT, LIMIT_LIGHT, LIMIT_LIGHT});
    return light;
}

static bool append_light(expansion *self, const object_spec *object, light_spec light) {
    job_document *plain = self->plain;
    self->suns += light.type == LIGHT_SUN;
    if (self->suns > LIMIT_SUNS || plain->light_count == LIMIT_LIGHTS) {
        error_set(self->error, ERROR_TOO_LARGE, "this model's lights take the scene past %d lights or %d suns",
                  LIMIT_LIGHTS, LIMIT_SUNS);
        return error_locate(self->error, "/objects/%u", object->number);
    }
    if (light.type != LIGHT_SUN && !point_is_usable(light.position)) {
        error_set(self->error, ERROR_INVALID, "one of this model's lights is past %g from the origin",
                  LIMIT_COORDINATE);
        return error_locate(self->error, "/objects/%u", object->number);
    }
    light_spec *lights = expansion_grow(self, plain->lights, plain->light_count, &self->light_capacity, sizeof *lights);
    if (lights) {
        plain->lights = lights;
        lights[plain->light_count++] = light;
    }
    return lights != NULL;
}

static camera_spec place_camera(camera_spec view, const affine *placement) {
    double scale = affine_mean_scale(placement);
    view.from = affine_point(placement, view.from);
    view.at = affine_point(placement, view.at);
    view.up = dvec3_unit(affine_vector(placement, view.up));
    view.orthographic *= scale;
    return view;
}

bool expansion_add_lights_and_camera(expansion *self, const object_spec *object, const model_data *model,
                                     const affine *to_scene) {
    scene_summary *summary = &self->draft->summary;
    for (size_t copy = 0; copy < object_copy_count(object); copy++) {
        affine placement = object->instances ? affine_then(to_scene, &object->instances[copy]) : *to_scene;
        if (model->camera && (!summary->has_camera || object->number < self->camera_object)) {
            self->camera_object = object->number;
            summary->has_camera = true;
            summary->camera = place_camera(*model->camera, &placement);
        }
        for (size_t i = 0; i < model->light_count; i++) {
            /* One sun shines on all the copies. */
            if ((copy == 0 || model->lights[i].type != LIGHT_SUN) &&
                !append_light(self, object, place_light(model->lights[i], &placement))) {
                return false;
            }
        }
    }
    return true;
}
