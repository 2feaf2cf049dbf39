/* How much of a device's memory things take. It touches no device, so the daemon may call it. */
#include "core/accel/bvh_file.h"
#include "core/device/lessons.h"
#include "core/flatten/scene_file.h"

#define STORED_LANES_BYTES (UINT64_C(112) << 20)  /* On a large GPU. */
#define PASS_BYTES_PER_PIXEL (13 * sizeof(float)) /* Of all the data passes. */

bool device_measure_scene(device_kind kind, const char *scene_path, const char *bvh_path, uint64_t *bytes,
                          kiln_error *error) {
    scene_file scene = {0};
    byte_span bvh_file = {0};
    byte_span bvh[BVH_SECTION_COUNT];
    bool ok = scene_file_peek(scene_path, &scene, error) &&
              (kind == DEVICE_CPU || bvh_file_peek(bvh_path, &bvh_file, bvh, error));
    if (ok) {
        size_t primitives = scene.sections[SECTION_PRIMITIVES].size;
        /* The CPU's BVH takes up to twice as much as the primitives, and three times as much as the instances. */
        *bytes = kind == DEVICE_CPU ? scene.mapping.size + 2 * primitives + 3 * scene.sections[SECTION_INSTANCES].size
                                    : scene.mapping.size - primitives + bvh_file.size;
        for (int i = SECTION_ROSTER; kind != DEVICE_CPU && i < SECTION_COUNT; i++) {
            *bytes -= scene.sections[i].size;
        }
    }
    file_unmap(&bvh_file);
    scene_file_close(&scene);
    return ok;
}

uint64_t device_measure_render(device_kind kind, const render_settings *render) {
    uint64_t pixels = (uint64_t)render->width * render->height;
    uint64_t stored = sizeof(film_pixel) + (render->noise > 0 ? sizeof(noise_pixel) : 0);
    uint64_t pyramid_and_list = render->noise > 0 ? sizeof(noise_cell) * 3 / 2 + sizeof(uint32_t) : 0;
    uint64_t bytes =
        pixels * (stored + pyramid_and_list + render_channels(render) * sizeof(float)) + lessons_measure(render);
    /* A film and the data passes are copied to the host to be stored, and the CPU is its own host. */
    uint64_t passes = render_passes(render) & PASSES_OF_DATA ? PASS_BYTES_PER_PIXEL : 0;
    if (kind == DEVICE_CPU) {
        return bytes + pixels * (stored + passes);
    }
    return bytes + STORED_LANES_BYTES + passes * (pixels < PASS_RUN_PIXELS ? pixels : PASS_RUN_PIXELS);
}
