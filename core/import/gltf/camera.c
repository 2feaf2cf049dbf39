/* The model's camera is that of the first node in the scene to have one that can see, even if it is hidden. */
#include "core/base/limits.h"
#include "core/import/gltf/scene.h"

#include <string.h>

static bool read_camera(gltf_reader *g, const cJSON *json, const affine *world, camera_spec *out) {
    dvec3 from = affine_column(world, 3);
    dvec3 back = dvec3_unit(affine_column(world, 2));
    *out = (camera_spec){.has_from = true,
                         .has_at = true,
                         .from = from,
                         .at = dvec3_sub(from, back),
                         .up = dvec3_unit(affine_column(world, 1)),
                         .zoom = 1};
    double aspect = 0;
    if (strcmp(gltf_text(g, json, "type", ""), "orthographic") == 0) {
        json = gltf_member(json, "orthographic");
        out->orthographic = 2 * fabs(gltf_number(g, json, "ymag", 0));
        aspect = 2 * fabs(gltf_number(g, json, "xmag", 0)) / out->orthographic;
    } else {
        json = gltf_member(json, "perspective");
        out->fov = gltf_number(g, json, "yfov", 0) / radians(1);
        aspect = gltf_number(g, json, "aspectRatio", 0);
    }
    out->aspect = aspect > 0 && aspect <= LIMIT_IMAGE_SIDE ? (float)aspect : 0;
    bool has_view = (out->orthographic > 0 && out->orthographic < LIMIT_COORDINATE) || (out->fov > 0 && out->fov < 180);
    return has_view && dvec3_length(from) <= LIMIT_COORDINATE && dvec3_length(dvec3_cross(back, out->up)) > 1e-6;
}

bool gltf_read_camera(gltf_reader *g) {
    camera_spec *camera = gltf_alloc(g, g->source->memory, 1, sizeof *camera);
    for (size_t node = 0; node < g->counts[GLTF_NODES] && !g->model.camera && !g->failed; node++) {
        size_t index = gltf_link(g, gltf_item(g, GLTF_NODES, node), "camera", GLTF_CAMERAS);
        if (!gltf_finish(g, GLTF_NODES, node) || index == GLTF_NONE || !g->nodes[node].is_in_scene) {
            continue;
        }
        if (read_camera(g, gltf_item(g, GLTF_CAMERAS, index), &g->nodes[node].world, camera)) {
            g->model.camera = camera;
        } else {
            gltf_warn(g, "the model has a camera with no direction or no field of view, which is not used");
        }
        gltf_finish(g, GLTF_CAMERAS, index);
    }
    return !g->failed;
}
