/* Whose surface a ray has hit. */
#pragma once

#include "core/kernel/intersect.h"

typedef struct {
    uint32_t object, instance, material;
} surface_ids;

KERNEL_FN copy_label label_of_primitive(const scene_view *scene, uint32_t index) {
    const copy_label *label = scene->run_labels;
    for (uint32_t left = scene->constants.run_label_count; left > 1; left -= left / 2) {
        label += label[left / 2].first <= index ? left / 2 : 0;
    }
    return *label;
}

/* The ray must have hit something. */
KERNEL_FN surface_ids ids_of_hit(const scene_view *scene, ray_hit hit) {
    const primitive *shape = &scene->primitives[hit.primitive];
    bool instanced = hit.instance != NO_INDEX;
    copy_label label = instanced ? scene->instance_labels[hit.instance] : label_of_primitive(scene, shape->index);
    uint32_t material_index = instanced ? scene->instances[hit.instance].material : shape->tags & TAG_MATERIAL_MASK;
    surface_ids result = {label.object_id, label.instance_id, scene->materials[material_index].id};
    return result;
}
