/* Measures a ball and an upright cylinder around the scene. Round things fill those much better than they fill a box,
 * so automatic framing can come closer. */
#include "core/flatten/draft.h"

enum {
    MOST_MEASURED_TRIANGLES = 1 << 24
};

typedef struct {
    vec3 center;
    float ball, cylinder; /* Radii. */
} outline;

static void outline_add(outline *self, vec3 point, float radius) {
    vec3 offset = v3_sub(point, self->center);
    self->ball = max_f(v3_length(offset) + radius, self->ball);
    self->cylinder = max_f(v3_length(v3(offset.x, 0, offset.z)) + radius, self->cylinder);
}

static void add_shape(outline *self, const primitive *shape, const transform *to_world) {
    const vec3 corners[] = {shape->a, shape->b, shape->c};
    for (int i = 0; i < (shape->tags & TAG_SPHERE ? 1 : 3); i++) {
        outline_add(self, to_world ? transform_point(to_world, corners[i]) : corners[i],
                    shape->tags & TAG_SPHERE ? shape->b.x : 0);
    }
}

/* A mesh is framed by its triangles, named or not, as long as `spare` lasts. */
static void add_instance(outline *self, const scene_file *scene, const primitive *entry, const instance *placed,
                         size_t *spare) {
    const prototype *run = &scene->prototypes[placed->prototype];
    if (run->triangle_count && run->triangle_count <= *spare && placed->motion == NO_INDEX) {
        *spare -= run->triangle_count;
        for (uint32_t i = 0; i < run->triangle_count; i++) {
            add_shape(self, &scene_file_run(scene, placed->prototype)[i], &placed->to_world);
        }
        return;
    }
    for (int corner = 0; corner < 8; corner++) {
        outline_add(self, vec3_from(dbox_corner(primitive_bounds(entry), corner)), 0);
    }
}

void scene_measure_outline(const scene_file *scene, scene_summary *out) {
    scene_view view = scene_file_view(scene, scene->sections);
    outline found = {.center = vec3_from(dbox_center(out->bounds))};
    for (world_kind world = 0; world < WORLD_COUNT; world++) {
        size_t spare = world == WORLD_LOOSE ? MOST_MEASURED_TRIANGLES : 0;
        const primitive *first = scene_file_run(scene, world);
        for (const primitive *shape = first; shape < first + prototype_size(&scene->prototypes[world]); shape++) {
            bool is_instance = shape->tags & TAG_INSTANCE;
            uint32_t material_index =
                is_instance ? view.instances[shape->link].material : shape->tags & TAG_MATERIAL_MASK;
            if (view.materials[material_index].bsdf == BSDF_SHADOW_CATCHER) {
                continue;
            }
            if (is_instance) {
                add_instance(&found, scene, shape, &view.instances[shape->link], &spare);
            } else {
                add_shape(&found, shape, NULL);
            }
        }
    }
    out->ball_radius = found.ball;
    out->cylinder_radius = found.cylinder;
}
