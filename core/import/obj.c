/* Makes a part for each material of an OBJ file. Corners that agree in everything become one vertex. */
#include "core/base/limits.h"
#include "core/import/model_formats.h"
#include "core/import/obj/file.h"
#include "core/import/polygon.h"
#include "core/import/repeats.h"

typedef struct {
    dvec3 *positions;
    float *normals, *uvs, *colors;
    uint32_t *indices;
    size_t vertex_count, index_count, indices_written;
    bool has_normals, has_uvs;
} part_draft;

typedef struct {
    obj_file obj; /* Each corner's `use` is replaced by an index into `parts`. */
    arena scratch;
    uint32_t *triangles; /* Indices of corners. */
    size_t triangle_count;
    const float *smoothed; /* A normal for each corner, if any is in a smoothing group. */
    uint32_t *numbers;     /* One for each corner. */
    part_draft *parts;     /* One for each material, and a last for none. */
    size_t part_count;
} obj_builder;

static bool assign_parts(obj_builder *builder, const model_source *source, model_data *out, kiln_error *error) {
    obj_file *obj = &builder->obj;
    uint32_t *materials = arena_alloc(&builder->scratch, obj->use_count, sizeof *materials);
    if (!materials) {
        return error_no_memory(error);
    }
    if (!obj_read_materials(obj, source, &builder->scratch, materials, out, error)) {
        return false;
    }
    for (size_t i = 0; i < obj->corner_count; i++) {
        uint32_t material = materials[obj->corners[i].use];
        obj->corners[i].use = material == NO_MATERIAL ? (uint32_t)out->material_count : material;
    }
    builder->part_count = out->material_count + 1;
    return true;
}

static bool allocate_scratch(obj_builder *builder, kiln_error *error) {
    builder->triangle_count = builder->obj.corner_count - 2 * builder->obj.face_count;
    if (!model_check_count(builder->triangle_count, LIMIT_TRIANGLES, "triangles", error)) {
        return false;
    }
    builder->triangles = arena_alloc(&builder->scratch, builder->triangle_count, 3 * sizeof(uint32_t));
    builder->numbers = arena_alloc(&builder->scratch, builder->obj.corner_count, sizeof(uint32_t));
    builder->parts = arena_alloc(&builder->scratch, builder->part_count, sizeof(part_draft));
    if (!builder->triangles || !builder->numbers || !builder->parts) {
        error_no_memory(error);
        return false;
    }
    return true;
}

static bool triangulate(obj_builder *builder, kiln_error *error) {
    const obj_file *obj = &builder->obj;
    for (size_t i = 0; i < obj->corner_count; i++) {
        builder->numbers[i] = obj->corners[i].position;
    }
    uint32_t *next = builder->triangles;
    for (uint32_t face = 0, first = 0; face < obj->face_count; first += obj->face_sizes[face++]) {
        size_t size = obj->face_sizes[face];
        if (!polygon_triangulate(obj->positions, &builder->numbers[first], size, next, error)) {
            return error_prefix(error, "face %u", face);
        }
        for (size_t i = 0; i < 3 * (size - 2); i++) {
            *next++ += first;
        }
        builder->parts[obj->corners[first].use].index_count += 3 * (size - 2);
    }
    return true;
}

static uint32_t hash_pairs(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return (uint32_t)(hash_stir(hash_stir(hash_stir((uint64_t)a << 32 | b) ^ ((uint64_t)c << 32 | d))) >> 32);
}

static bool same_normal(const void *context, size_t a, size_t b) {
    const obj_corner *corners = context;
    return corners[a].position == corners[b].position && corners[a].normal == corners[b].normal;
}

static bool same_corner(const void *context, size_t a, size_t b) {
    const obj_corner *corners = context;
    return memcmp(&corners[a], &corners[b], sizeof *corners) == 0;
}

/* The faces of a smoothing group share a normal at each vertex, across seams of texture and of material. */
static bool smooth_groups(obj_builder *builder, kiln_error *error) {
    const obj_file *obj = &builder->obj;
    uint32_t any = 0;
    for (size_t i = 0; i < obj->corner_count; i++) {
        any |= obj->corners[i].normal;
    }
    if (!(any & OBJ_SMOOTHED)) {
        return true;
    }
    dvec3 *positions = arena_alloc(&builder->scratch, obj->corner_count, sizeof *positions);
    if (!positions) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < obj->corner_count; i++) {
        positions[i] = obj->positions[obj->corners[i].position];
        builder->numbers[i] = hash_pairs(obj->corners[i].position, obj->corners[i].normal, 0, 0);
    }
    mesh_data corners = {.positions = positions,
                         .vertex_count = obj->corner_count,
                         .indices = builder->triangles,
                         .triangle_count = builder->triangle_count};
    bool ok = repeats_find(builder->numbers, obj->corner_count, same_normal, obj->corners, error) &&
              mesh_add_shared_normals(&corners, builder->numbers, &builder->scratch, error);
    builder->smoothed = corners.normals;
    return ok;
}

/* Leaves each corner's vertex, within its part, in `numbers`. */
static bool number_vertices(obj_builder *builder, kiln_error *error) {
    const obj_file *obj = &builder->obj;
    uint32_t *numbers = builder->numbers;
    for (size_t i = 0; i < obj->corner_count; i++) {
        obj_corner corner = obj->corners[i];
        numbers[i] = hash_pairs(corner.position, corner.normal, corner.uv, corner.use);
    }
    if (!repeats_find(numbers, obj->corner_count, same_corner, obj->corners, error)) {
        return false;
    }
    for (size_t i = 0; i < obj->corner_count; i++) {
        part_draft *part = &builder->parts[obj->corners[i].use];
        numbers[i] = numbers[i] == i ? (uint32_t)part->vertex_count++ : numbers[numbers[i]];
        part->has_normals |= obj->corners[i].normal != 0;
        part->has_uvs |= obj->corners[i].uv != 0;
    }
    return true;
}

static bool allocate_parts(obj_builder *builder, arena *memory, model_data *out, kiln_error *error) {
    out->parts = arena_alloc(memory, builder->part_count, sizeof *out->parts);
    bool ok = out->parts != NULL;
    for (size_t i = 0; ok && i < builder->part_count; i++) {
        part_draft *part = &builder->parts[i];
        part->positions = arena_alloc(memory, part->vertex_count, sizeof *part->positions);
        part->indices = arena_alloc(memory, part->index_count, sizeof *part->indices);
        ok = part->positions && part->indices;
        part->normals = model_allocate_floats(memory, part->has_normals, part->vertex_count, 3, &ok);
        part->uvs = model_allocate_floats(memory, part->has_uvs, part->vertex_count, 2, &ok);
        part->colors = model_allocate_floats(memory, builder->obj.colors != NULL, part->vertex_count, 4, &ok);
        mesh_data mesh = {.positions = part->positions,
                          .normals = part->normals,
                          .uvs = part->uvs,
                          .colors = part->colors,
                          .vertex_count = part->vertex_count,
                          .indices = part->indices,
                          .triangle_count = part->index_count / 3};
        if (mesh.triangle_count > 0) {
            out->parts[out->part_count++] =
                model_part_in_place(mesh, i < out->material_count ? (uint32_t)i : NO_MATERIAL);
        }
    }
    return ok || error_no_memory(error);
}

static void fill_parts(obj_builder *builder) {
    const obj_file *obj = &builder->obj;
    for (size_t i = 0; i < obj->corner_count; i++) {
        obj_corner corner = obj->corners[i];
        part_draft *part = &builder->parts[corner.use];
        size_t vertex = builder->numbers[i];
        part->positions[vertex] = obj->positions[corner.position];
        if (corner.normal) {
            const float *normal = corner.normal & OBJ_SMOOTHED ? &builder->smoothed[3 * i]
                                                               : &obj->normals[3 * (size_t)(corner.normal - 1)];
            memcpy(&part->normals[3 * vertex], normal, 3 * sizeof(float));
        }
        if (corner.uv) {
            memcpy(&part->uvs[2 * vertex], &obj->uvs[2 * (size_t)(corner.uv - 1)], 2 * sizeof(float));
        }
        if (obj->colors) {
            memcpy(&part->colors[4 * vertex], &obj->colors[4 * (size_t)corner.position], 4 * sizeof(float));
        }
    }
    for (size_t i = 0; i < 3 * builder->triangle_count; i++) {
        part_draft *part = &builder->parts[obj->corners[builder->triangles[i]].use];
        part->indices[part->indices_written++] = builder->numbers[builder->triangles[i]];
    }
}

static bool add_faces(obj_builder *builder, const model_source *source, model_data *out, kiln_error *error) {
    if (!assign_parts(builder, source, out, error) || !allocate_scratch(builder, error) ||
        !triangulate(builder, error) || !smooth_groups(builder, error) || !number_vertices(builder, error) ||
        !allocate_parts(builder, source->memory, out, error)) {
        return false;
    }
    fill_parts(builder);
    if (builder->obj.has_points) {
        error_set(error_list_add(source->warnings), ERROR_INVALID,
                  "points among faces are not drawn; export them as a file of their own");
    }
    return true;
}

static bool add_points(const obj_file *obj, arena *memory, model_data *out, kiln_error *error) {
    size_t count = obj->position_count;
    dvec3 *positions = arena_alloc(memory, count, sizeof *positions);
    bool ok = true;
    float *colors = model_allocate_floats(memory, obj->colors != NULL, count, 4, &ok);
    if (!ok || !positions) {
        return error_no_memory(error);
    }
    memcpy(positions, obj->positions, count * sizeof *positions);
    if (colors && obj->colors) {
        memcpy(colors, obj->colors, count * 4 * sizeof *colors);
    }
    return model_set_mesh(out, (mesh_data){.positions = positions, .colors = colors, .vertex_count = count}, memory,
                          error);
}

bool obj_import(byte_span file, const model_source *source, model_data *out, kiln_error *error) {
    obj_builder builder = {0};
    const obj_file *obj = &builder.obj;
    bool ok = obj_file_read(file, &builder.scratch, &builder.obj, error);
    if (ok && obj->has_lines) {
        model_warn_of_lines(source->warnings);
    }
    if (ok && obj->face_count > 0) {
        ok = add_faces(&builder, source, out, error);
    } else if (ok && !obj->has_lines) {
        ok = add_points(obj, source->memory, out, error);
    }
    arena_free(&builder.scratch);
    return ok;
}
