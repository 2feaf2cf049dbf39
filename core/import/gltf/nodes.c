/* Where each node stands, and whether it is drawn. */
#include "core/import/gltf/scene.h"

affine gltf_matrix(const double *numbers) {
    affine matrix;
    for (size_t row = 0; row < 3; row++) {
        for (size_t column = 0; column < 4; column++) {
            matrix.m[row][column] = numbers[4 * column + row];
        }
    }
    return matrix;
}

affine gltf_pose(const double translation[3], const double rotation[4], const double scale[3]) {
    double x = rotation[0], y = rotation[1], z = rotation[2], w = rotation[3];
    double norm = x * x + y * y + z * z + w * w;
    double s = norm > 0 ? 2 / norm : 0;
    dvec3 x_axis = {1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)};
    dvec3 y_axis = {s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)};
    dvec3 z_axis = {s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)};
    return affine_from_columns(dvec3_scale(x_axis, scale[0]), dvec3_scale(y_axis, scale[1]),
                               dvec3_scale(z_axis, scale[2]), (dvec3){translation[0], translation[1], translation[2]});
}

static affine local_transform(gltf_reader *g, const cJSON *json) {
    double matrix[16] = {0};
    if (gltf_numbers(g, json, "matrix", 16, matrix)) {
        return gltf_matrix(matrix);
    }
    double translation[3] = {0, 0, 0}, rotation[4] = {0, 0, 0, 1}, scale[3] = {1, 1, 1};
    gltf_numbers(g, json, "translation", 3, translation);
    gltf_numbers(g, json, "rotation", 4, rotation);
    gltf_numbers(g, json, "scale", 3, scale);
    return gltf_pose(translation, rotation, scale);
}

typedef struct {
    const gltf_node *parent;
    bool is_hidden; /* By itself or by an ancestor. */
} ancestry;

/* With one parent at most, no node is visited twice. */
static bool find_parents(gltf_reader *g, ancestry *family) {
    for (size_t i = 0; i < g->counts[GLTF_NODES]; i++) {
        for (const cJSON *at = gltf_first(g, gltf_item(g, GLTF_NODES, i), "children"); at; at = at->next) {
            size_t child = gltf_index(g, at, GLTF_NODES);
            if (child != GLTF_NONE && family[child].parent) {
                gltf_fail(g, "its child, node %zu, already has a parent", child);
            } else if (child != GLTF_NONE) {
                family[child].parent = &g->nodes[i];
            }
        }
        if (!gltf_finish(g, GLTF_NODES, i)) {
            return false;
        }
    }
    return true;
}

/* A file that names no default scene shows its first, and one with no scenes shows every node. */
static bool mark_scene(gltf_reader *g) {
    size_t scene = gltf_link(g, g->root, "scene", GLTF_SCENES);
    if (g->counts[GLTF_SCENES] == 0) {
        for (size_t i = 0; i < g->counts[GLTF_NODES]; i++) {
            g->nodes[i].is_in_scene = true;
        }
        return !g->failed;
    }
    if (g->failed) {
        return false;
    }
    scene = scene == GLTF_NONE ? 0 : scene;
    for (const cJSON *at = gltf_first(g, gltf_item(g, GLTF_SCENES, scene), "nodes"); at; at = at->next) {
        size_t node = gltf_index(g, at, GLTF_NODES);
        if (node != GLTF_NONE) {
            g->nodes[node].is_in_scene = true;
        }
    }
    return gltf_finish(g, GLTF_SCENES, scene);
}

static bool place_node(gltf_reader *g, ancestry *family, size_t index) {
    const cJSON *json = gltf_item(g, GLTF_NODES, index);
    const gltf_node *parent = family[index].parent;
    gltf_node *node = &g->nodes[index];
    node->world = local_transform(g, json);
    node->parent = parent ? (size_t)(parent - g->nodes) : GLTF_NONE;
    family[index].is_hidden = cJSON_IsFalse(gltf_member(gltf_extension(json, "KHR_node_visibility"), "visible"));
    if (parent) {
        node->world = affine_then(&node->world, &parent->world);
        node->is_in_scene |= parent->is_in_scene;
        family[index].is_hidden |= family[node->parent].is_hidden;
    }
    node->is_shown = node->is_in_scene && !family[index].is_hidden;
    return gltf_finish(g, GLTF_NODES, index);
}

bool gltf_read_nodes(gltf_reader *g) {
    size_t count = g->counts[GLTF_NODES];
    g->nodes = gltf_alloc(g, &g->scratch, count, sizeof *g->nodes);
    ancestry *family = gltf_alloc(g, &g->scratch, count, sizeof *family);
    size_t *queue = gltf_alloc(g, &g->scratch, count, sizeof *queue);
    if (g->failed || !find_parents(g, family) || !mark_scene(g)) {
        return false;
    }
    g->node_order = queue;
    size_t queued = 0;
    for (size_t i = 0; i < count; i++) {
        if (!family[i].parent) {
            queue[queued++] = i;
        }
    }
    for (size_t i = 0; i < queued; i++) {
        if (!place_node(g, family, queue[i])) {
            return false;
        }
        for (const cJSON *at = gltf_first(g, gltf_item(g, GLTF_NODES, queue[i]), "children"); at; at = at->next) {
            queue[queued++] = gltf_index(g, at, GLTF_NODES);
        }
    }
    return queued == count || gltf_fail(g, "the nodes form a cycle: one is its own ancestor");
}
