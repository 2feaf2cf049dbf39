/* Picks one of many emitters by how much each might give to a point, after Conty Estevez and Kulla 2018. Cosines are
 * bounded with the support functions of a box and a ball, which need no angles. */
#pragma once

#include "core/kernel/sampler.h"
#include "core/kernel/scene.h"

/* A point that receives light. */
typedef struct {
    vec3 position;
    vec3 normal; /* Light from behind it does not count. 0 if light from all sides does. */
} receiver;

/* 0 only if none of the node's emitters can light the receiver. The cosines are bounds. The distance is a guess, and
 * lies near that to the box, since the nearest emitters give the most and are the least often hidden. */
KERNEL_FN float light_node_importance(light_node node, const receiver *at) {
    vec3 to_node = v3_sub(node.center, at->position);
    vec3 gap = v3_max(v3_sub(v3_abs(to_node), node.half_size), v3_all(0));
    float size2 = v3_dot(node.half_size, node.half_size);
    float inverse_gap = inverse_sqrt(v3_dot(gap, gap) + 0.001f * size2 + 1e-20f);
    float height = v3_dot(at->normal, to_node) + v3_dot(v3_abs(at->normal), node.half_size);
    float received = v3_dot(at->normal, at->normal) > 0 ? saturate_f(height * inverse_gap) : 1;
    /* No point of the box is further away than sqrt(2) times the reach. */
    float reach2 = v3_dot(to_node, to_node) + size2;
    float facing = v3_dot(v3_abs(node.normal), node.half_size) - v3_dot(node.normal, to_node);
    float emitted = saturate_f((facing + sqrtf(2 * reach2) * node.normal_spread) * inverse_gap);
    return node.intensity * emitted * received / (mix(v3_dot(gap, gap), reach2, 0.15f) + 1e-20f);
}

/* The four nodes two levels down. Weighing them at once costs as much as two steps, and guesses better. */
typedef struct {
    float importances[4]; /* By the next two bits of a trail. */
    uint32_t children[4];
} light_fork;

/* The index of a fork's node `i`, whose parent has this `child`. A parent that is a leaf stands for itself. */
KERNEL_FN uint32_t light_fork_node(uint32_t parent, uint32_t child, int i) {
    return child & LIGHT_LEAF ? parent : child + i / 2;
}

KERNEL_FN void light_fork_weigh(light_fork *fork, int i, uint32_t parents_child, light_node node, const receiver *at) {
    fork->importances[i] = parents_child & LIGHT_LEAF && i / 2 ? 0 : light_node_importance(node, at);
    fork->children[i] = node.child;
}

KERNEL_FN float light_fork_total(const light_fork *fork) {
    return (fork->importances[0] + fork->importances[2]) + (fork->importances[1] + fork->importances[3]);
}

KERNEL_ASIDE light_fork light_fork_at(const light_node *nodes, receiver at, uint32_t pair) {
    light_fork fork;
    KERNEL_UNROLL
    for (int i = 0; i < 4; i++) {
        uint32_t parent = pair + i % 2;
        uint32_t child = nodes[parent].child;
        light_fork_weigh(&fork, i, child, nodes[light_fork_node(parent, child, i)], &at);
    }
    return fork;
}

typedef struct {
    uint32_t child; /* Of the node that it has reached. */
    float u;        /* What is left of the random number. */
    float chance;
} light_descent;

KERNEL_FN light_descent light_fork_take(const light_fork *fork, light_descent way) {
    float total = light_fork_total(fork);
    float left = way.u * total;
    float importance = 0;
    way.child = fork->children[0];
    KERNEL_UNROLL
    for (int step = 0; step < 4; step++) {
        int i = step / 2 + step % 2 * 2;
        if (left >= 0 && fork->importances[i] > 0) {
            importance = fork->importances[i];
            way.child = fork->children[i];
            way.u = left;
        }
        left -= fork->importances[i];
    }
    way.u = min_f(way.u / importance, BELOW_ONE);
    way.chance *= importance > 0 ? importance / total : 0;
    return way;
}

/* Returns an emitter's index, and multiplies `chance` by that of picking it, which is 0 if none can give light. */
KERNEL_FN uint32_t light_tree_pick(const light_node *nodes, const receiver *at, float u, float *chance) {
    light_descent way = {nodes[0].child, u, *chance};
    while (!(way.child & LIGHT_LEAF)) {
        light_fork fork = light_fork_at(nodes, *at, way.child);
        way = light_fork_take(&fork, way);
    }
    *chance = way.chance;
    return way.child & ~LIGHT_LEAF;
}

KERNEL_FN float light_tree_chance(const light_node *nodes, const receiver *at, uint32_t trail) {
    float chance = 1;
    for (uint32_t child = nodes[0].child; !(child & LIGHT_LEAF); trail >>= 2) {
        light_fork fork = light_fork_at(nodes, *at, child);
        float importance = 0;
        KERNEL_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            importance = i == trail % 4 ? fork.importances[i] : importance;
            child = i == trail % 4 ? fork.children[i] : child;
        }
        chance *= importance > 0 ? importance / light_fork_total(&fork) : 0;
    }
    return chance;
}
