#include "core/accel/scene_tree.h"

/* A batch builds the loose world's tree for each frame, so that one does without splits. */
static bool add_run(wide_tree *out, RTCDevice embree, const prototype *run, const primitive *primitives, uint32_t index,
                    uint32_t root, uint32_t *levels, kiln_error *error) {
    split_rule rule = index == WORLD_FIXED ? SPLIT_ONLY_ONE : SPLIT_ONE_OF_MANY;
    binary_tree binary = {0};
    bool ok = binary_tree_build(embree, run, primitives, index == WORLD_LOOSE ? SPLIT_NEVER : rule, &binary, error) &&
              wide_tree_add(out, &binary, primitives, root, levels, error);
    binary_tree_free(&binary);
    return ok;
}

bool scene_tree_of_run(RTCDevice embree, const prototype *run, const primitive *primitives, uint32_t index,
                       wide_tree *out, uint32_t *levels, kiln_error *error) {
    return wide_tree_open(out, 1, error) && add_run(out, embree, run, primitives, index, 0, levels, error);
}

bool scene_tree_join(bvh_node roots[WORLD_COUNT], uint32_t first_node, tree_depths depths, bvh_node *top,
                     kiln_error *error) {
    bool has_both = roots[WORLD_FIXED].contents && roots[WORLD_LOOSE].contents;
    if (has_both + depths.world + (depths.prototype ? BVH_INSTANCE_STACK + depths.prototype : 0) > BVH_STACK_SIZE) {
        return wide_tree_refuse_depth(error);
    }
    *top =
        has_both ? wide_tree_join(roots, first_node) : roots[roots[WORLD_LOOSE].contents ? WORLD_LOOSE : WORLD_FIXED];
    return true;
}

bool scene_tree_build(RTCDevice embree, const scene_file *scene, wide_tree *out, tree_depths *depths,
                      kiln_error *error) {
    uint32_t count = (uint32_t)scene->prototype_count;
    bool ok = wide_tree_open(out, count + WORLD_COUNT, error);
    for (uint32_t i = 0; ok && i < count; i++) {
        ok = add_run(out, embree, &scene->prototypes[i], scene_file_run(scene, i), i, i,
                     i < WORLD_COUNT ? &depths->world : &depths->prototype, error);
    }
    if (!ok) {
        return false;
    }
    const instance *instances = (const instance *)scene->sections[SECTION_INSTANCES].data;
    for (size_t i = 0; i < out->primitive_count; i++) {
        if (out->primitives[i].tags & TAG_INSTANCE) {
            out->primitives[i].index = instances[out->primitives[i].link].prototype;
        }
    }
    memcpy(&out->nodes[count], out->nodes, WORLD_COUNT * sizeof *out->nodes);
    return scene_tree_join(&out->nodes[count], count, *depths, &out->nodes[0], error);
}
