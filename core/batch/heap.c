/* One walk serves both ways. Packing writes out each array as it comes to it. Unpacking meets the same pointers in the
 * same order, each stale unless it is NULL, and points it at the next array. */
#include "core/batch/heap.h"

#include "core/flatten/extents.h"

#include <stdio.h>

enum {
    ALIGNMENT = 16
};

typedef struct {
    FILE *out;         /* While packing. */
    const uint8_t *at; /* While unpacking, as is the next. */
    arena *memory;
    bool failed;
} heap_walk;

/* `field` is the address of a pointer of any type. */
static void *pointer_in(const void *field) {
    void *pointer = NULL;
    memcpy(&pointer, field, sizeof pointer);
    return pointer;
}

static void walk_array(heap_walk *walk, void *field, size_t bytes) {
    static const uint8_t zeros[ALIGNMENT];
    size_t padding = -bytes % ALIGNMENT;
    if (!pointer_in(field)) {
        return;
    }
    if (walk->out) {
        walk->failed |=
            fwrite(pointer_in(field), 1, bytes, walk->out) != bytes || fwrite(zeros, 1, padding, walk->out) != padding;
    } else {
        memcpy(field, &walk->at, sizeof walk->at);
        walk->at += bytes + padding;
    }
}

static void walk_text(heap_walk *walk, const char **field) {
    if (*field) {
        walk_array(walk, (void *)field, strlen(walk->out ? *field : (const char *)walk->at) + 1);
    }
}

/* For an array that holds pointers of its own. Returns it, to be walked in turn, or NULL. */
static void *walk_branch(heap_walk *walk, void *field, size_t bytes) {
    walk_array(walk, field, bytes);
    if (walk->out || !pointer_in(field)) {
        return pointer_in(field);
    }
    void *copy = arena_alloc(walk->memory, bytes, 1);
    walk->failed |= !copy;
    copy = copy ? memcpy(copy, pointer_in(field), bytes) : NULL;
    memcpy(field, &copy, sizeof copy);
    return copy;
}

#define WALK_ARRAY(walk, field, count) walk_array(walk, (void *)&(field), (count) * sizeof *(field))
#define WALK_BRANCH(walk, field, count) walk_branch(walk, (void *)&(field), (count) * sizeof *(field))

static void walk_mesh(heap_walk *walk, mesh_data *mesh) {
    WALK_ARRAY(walk, mesh->positions, mesh->vertex_count);
    WALK_ARRAY(walk, mesh->normals, 3 * mesh->vertex_count);
    WALK_ARRAY(walk, mesh->uvs, 2 * mesh->vertex_count);
    WALK_ARRAY(walk, mesh->indices, 3 * mesh->triangle_count);
    WALK_ARRAY(walk, mesh->second_uvs, 2 * mesh->vertex_count);
    WALK_ARRAY(walk, mesh->colors, 4 * mesh->vertex_count);
    WALK_ARRAY(walk, mesh->tangents, 4 * mesh->vertex_count);
    WALK_ARRAY(walk, mesh->values, mesh->vertex_count);
    extent_tree *tree = WALK_BRANCH(walk, mesh->extents, 1);
    if (tree) {
        WALK_ARRAY(walk, tree->points, tree->point_count);
        WALK_ARRAY(walk, tree->boxes, tree->box_count);
    }
}

static void walk_shape(heap_walk *walk, source_shape *shape) {
    walk_mesh(walk, &shape->mesh);
    WALK_ARRAY(walk, shape->cover, shape->cover_count);
}

static void walk_model(heap_walk *walk, model_data *model) {
    model_part *parts = WALK_BRANCH(walk, model->parts, model->part_count);
    for (size_t i = 0; parts && i < model->part_count; i++) {
        walk_mesh(walk, &parts[i].mesh);
        WALK_ARRAY(walk, parts[i].placements, parts[i].placement_count);
    }
    model_material *materials = WALK_BRANCH(walk, model->materials, model->material_count);
    for (size_t i = 0; materials && i < model->material_count; i++) {
        walk_text(walk, &materials[i].name);
        WALK_ARRAY(walk, materials[i].spec.maps, MAP_COUNT);
    }
    model_image *images = WALK_BRANCH(walk, model->images, model->image_count);
    for (size_t i = 0; images && i < model->image_count; i++) {
        walk_text(walk, &images[i].name);
        walk_text(walk, &images[i].absence);
        WALK_ARRAY(walk, images[i].bytes.data, images[i].bytes.size);
    }
    WALK_ARRAY(walk, model->lights, model->light_count);
    WALK_ARRAY(walk, model->camera, 1);
}

static bool end_packing(heap_walk *walk, char *const *bytes, kiln_error *error) {
    return (walk->out && fclose(walk->out) == 0 && *bytes && !walk->failed) || error_no_memory(error);
}

bool heap_pack_model(const model_data *model, char **bytes, size_t *size, kiln_error *error) {
    heap_walk walk = {.out = open_memstream(bytes, size)};
    model_data *top = &(model_data){0};
    *top = *model;
    top->attributes = NULL;
    top->attribute_count = 0;
    if (walk.out) {
        walk_model(&walk, WALK_BRANCH(&walk, top, 1));
    }
    return end_packing(&walk, bytes, error);
}

bool heap_pack_shape(const source_shape *shape, char **bytes, size_t *size, kiln_error *error) {
    heap_walk walk = {.out = open_memstream(bytes, size)};
    /* Frames make emitters from the mesh, and write out quads and boxes, which have no other attributes. */
    source_shape *top = &(source_shape){0};
    *top = *shape;
    top->mesh = (mesh_data){.positions = shape->point_count ? NULL : shape->mesh.positions,
                            .normals = shape->mesh.normals,
                            .uvs = shape->mesh.uvs,
                            .vertex_count = shape->mesh.vertex_count,
                            .indices = shape->mesh.indices,
                            .triangle_count = shape->mesh.triangle_count};
    if (walk.out) {
        WALK_ARRAY(&walk, top, 1);
        walk_shape(&walk, top);
    }
    return end_packing(&walk, bytes, error);
}

model_data *heap_unpack_model(byte_span bytes, arena *memory) {
    heap_walk walk = {.at = bytes.data, .memory = memory};
    model_data *model = walk_branch(&walk, (void *)&bytes.data, sizeof *model);
    if (model) {
        walk_model(&walk, model);
    }
    return walk.failed ? NULL : model;
}

source_shape *heap_unpack_shape(byte_span bytes, arena *memory) {
    heap_walk walk = {.at = bytes.data, .memory = memory};
    source_shape *shape = walk_branch(&walk, (void *)&bytes.data, sizeof *shape);
    if (shape) {
        walk_shape(&walk, shape);
    }
    return walk.failed ? NULL : shape;
}
