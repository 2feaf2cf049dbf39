#include "core/accel/scene_tree.h"

#include "core/base/parallel.h"

enum {
    GROUP_SIZE = 64 /* Of prototypes whose binary trees are built at the same time. */
};

/* A batch builds the loose world's tree for each frame, so that one does without splits. */
static split_rule rule_for(size_t index) {
    static const split_rule OF_WORLDS[] = {[WORLD_FIXED] = SPLIT_ONLY_ONE, [WORLD_LOOSE] = SPLIT_NEVER};
    return index < WORLD_COUNT ? OF_WORLDS[index] : SPLIT_ONE_OF_MANY;
}

bool scene_tree_of_run(RTCDevice embree, const prototype *run, const primitive *primitives, uint32_t index,
                       wide_tree *out, uint32_t *levels, kiln_error *error) {
    binary_tree binary = {0};
    bool ok = wide_tree_open(out, 1, error) &&
              binary_tree_build(embree, run, primitives, rule_for(index), &binary, error) &&
              wide_tree_add(out, &binary, primitives, 0, levels, error);
    binary_tree_free(&binary);
    return ok;
}

typedef struct {
    RTCDevice embree;
    const scene_file *scene;
    uint32_t first;
    binary_tree trees[GROUP_SIZE];
    kiln_error errors[GROUP_SIZE];
} tree_group;

static void build_member(void *context, size_t member) {
    tree_group *group = context;
    size_t index = group->first + member;
    binary_tree_build(group->embree, &group->scene->prototypes[index], scene_file_run(group->scene, index),
                      rule_for(index), &group->trees[member], &group->errors[member]);
}

static bool add_group(RTCDevice embree, const scene_file *scene, uint32_t first, uint32_t count, wide_tree *out,
                      uint32_t *levels, kiln_error *error) {
    tree_group group = {.embree = embree, .scene = scene, .first = first};
    parallel_for(count, 0, build_member, &group);
    bool ok = true;
    for (uint32_t i = 0; i < count; i++) {
        if (ok && group.errors[i].code) {
            *error = group.errors[i];
            ok = false;
        }
        ok = ok && wide_tree_add(out, &group.trees[i], scene_file_run(scene, first + i), first + i, levels, error);
        binary_tree_free(&group.trees[i]);
    }
    return ok;
}

bool scene_tree_join(bvh_node roots[WORLD_COUNT], uint32_t first_node, tree_depths depths, bvh_node *top,
                     kiln_error *error) {
    bool has_both = roots[WORLD_FIXED].contents && roots[WORLD_LOOSE].contents;
    if (has_both + depths.world + depths.prototype > BVH_STACK_SIZE) {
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
    for (world_kind world = 0; ok && world < WORLD_COUNT; world++) {
        ok = add_group(embree, scene, world, 1, out, &depths->world, error);
    }
    for (uint32_t i = WORLD_COUNT; ok && i < count; i += GROUP_SIZE) {
        ok = add_group(embree, scene, i, count - i < GROUP_SIZE ? count - i : GROUP_SIZE, out, &depths->prototype,
                       error);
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
