/* Finds the fogs that a camera stands in, by coming to it from afar along one ray. */
#include "core/device/framing.h"
#include "core/kernel/shadow.h"

typedef struct {
    float t;
    uint32_t material;
    bool leaves; /* The ray passes from the back of the surface to its front. */
} boundary;

/* The nearest fog boundaries along the ray, from near to far. */
typedef struct {
    boundary items[MOST_CROSSINGS];
    size_t count;
} boundaries;

static void boundaries_insert(boundaries *found, boundary hit) {
    size_t place = found->count;
    found->count += found->count < MOST_CROSSINGS;
    for (; place > 0 && found->items[place - 1].t > hit.t; place--) {
        if (place < MOST_CROSSINGS) {
            found->items[place] = found->items[place - 1];
        }
    }
    if (place < MOST_CROSSINGS) {
        found->items[place] = hit;
    }
}

static void try_primitive(const primitive *shape, ray r, uint32_t material_index, boundaries *found) {
    boundary hit = {-1, material_index, true};
    if (!(shape->tags & TAG_SPHERE)) {
        dvec3 normal = dvec3_cross(dvec3_from(v3_sub(shape->b, shape->a)), dvec3_from(v3_sub(shape->c, shape->a)));
        hit.t = intersect_triangle(r, shape, &(vec2){0, 0});
        hit.leaves = dvec3_dot(normal, dvec3_from(r.direction)) > 0;
    } else if (v3_length(v3_sub(r.origin, shape->a)) < shape->b.x) { /* Any other sphere is entered and left again. */
        hit.t = intersect_sphere(r, shape->a, shape->b.x);
    }
    if (hit.t > 0 && hit.t < INFINITY) {
        boundaries_insert(found, hit);
    }
}

static void try_world(const scene_file *file, world_kind world, ray r, boundaries *found) {
    scene_view scene = scene_file_view(file, file->sections);
    for (uint32_t i = 0; i < prototype_size(&file->prototypes[world]); i++) {
        const primitive *shape = &scene_file_run(file, world)[i];
        const instance *placed = shape->tags & TAG_INSTANCE ? &scene.instances[shape->link] : NULL;
        uint32_t material_index = placed ? placed->material : shape->tags & TAG_MATERIAL_MASK;
        if (scene.materials[material_index].bsdf != BSDF_FOG) {
            continue;
        }
        if (!placed) {
            try_primitive(shape, r, material_index, found);
        }
        for (uint32_t j = 0; placed && j < prototype_size(&file->prototypes[placed->prototype]); j++) {
            try_primitive(&scene_file_run(file, placed->prototype)[j], ray_transform(&placed->to_object, r),
                          material_index, found);
        }
    }
}

enclosure camera_fog(const scene_file *file, vec3 position) {
    ray r = {position, v3_unit(v3(0.31f, 0.87f, 0.43f))};
    boundaries found = {.count = 0};
    try_world(file, WORLD_FIXED, r, &found);
    try_world(file, WORLD_LOOSE, r, &found);
    enclosure inside = {NO_INDEX, NO_INDEX};
    for (size_t i = found.count; i-- > 0;) {
        inside = enclosure_after_crossing(inside, found.items[i].material, found.items[i].leaves);
    }
    return inside;
}
