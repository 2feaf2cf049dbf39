#include "core/accel/bvh_file.h"

#include "core/accel/scene_tree.h"
#include "core/base/parallel.h"
#include "core/flatten/flatten.h"

#define BVH_FORMAT ((uint64_t)FLATTEN_VERSION << 32 | 0x56424b52) /* "RKBV" */

bool bvh_file_build(const char *scene_path, const char *bvh_path, kiln_error *error) {
    scene_file scene = {0};
    wide_tree tree = {0};
    RTCDevice embree = embree_open(parallel_core_count(), error);
    bool ok = embree && scene_file_open(scene_path, &scene, error) &&
              scene_tree_build(embree, &scene, &tree, &(tree_depths){0}, error);
    const byte_span sections[BVH_SECTION_COUNT] = {
        [BVH_SECTION_NODES] = SPAN_OF(tree.nodes, tree.node_count),
        [BVH_SECTION_PRIMITIVES] = SPAN_OF(tree.primitives, tree.primitive_count),
    };
    ok = ok && sections_write(bvh_path, BVH_FORMAT, sections, BVH_SECTION_COUNT, false, error);
    wide_tree_free(&tree);
    scene_file_close(&scene);
    if (embree) {
        rtcReleaseDevice(embree);
    }
    return ok;
}

bool bvh_file_map(const char *path, byte_span *file, byte_span sections[BVH_SECTION_COUNT], kiln_error *error) {
    return sections_map(path, BVH_FORMAT, file, sections, BVH_SECTION_COUNT, error);
}

bool bvh_file_peek(const char *path, byte_span *file, byte_span sections[BVH_SECTION_COUNT], kiln_error *error) {
    return sections_peek(path, BVH_FORMAT, file, sections, BVH_SECTION_COUNT, error);
}
