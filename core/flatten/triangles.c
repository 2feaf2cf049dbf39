/* Writes a mesh's triangles and their attributes. */
#include "core/flatten/draft.h"

typedef struct {
    const mesh_data *mesh;
    const affine *placement;
    affine for_normals; /* The placement's inverse transpose, times a positive number. */
    bool mirrors;
} mesh_copy;

static mesh_copy mesh_copy_of(const mesh_data *mesh, const affine *placement) {
    dvec3 x = affine_column(placement, 0);
    dvec3 y = affine_column(placement, 1);
    dvec3 z = affine_column(placement, 2);
    double sign = affine_determinant(placement) < 0 ? -1 : 1;
    affine cofactors = affine_from_columns(dvec3_scale(dvec3_cross(y, z), sign), dvec3_scale(dvec3_cross(z, x), sign),
                                           dvec3_scale(dvec3_cross(x, y), sign), (dvec3){0});
    return (mesh_copy){mesh, placement, cofactors, sign < 0};
}

void shape_front_corners(const source_shape *source, size_t triangle, bool mirrored, uint32_t corners[3]) {
    const mesh_data *mesh = &source->mesh;
    const uint32_t *listed = &mesh->indices[3 * triangle];
    bool opposed = mesh->normals != NULL;
    if (opposed) {
        dvec3 a = mesh->positions[listed[0]];
        dvec3 face = dvec3_cross(dvec3_sub(mesh->positions[listed[1]], a), dvec3_sub(mesh->positions[listed[2]], a));
        for (int i = 0; i < 3; i++) {
            opposed = opposed && dvec3_dot(mesh_normal_at(mesh, listed[i]), face) < 0;
        }
    }
    corners[0] = listed[0];
    corners[1] = listed[opposed != mirrored ? 2 : 1];
    corners[2] = listed[opposed != mirrored ? 1 : 2];
}

/* Returns false if a normal is unusable, or none differs from the face's. */
static bool write_normals(const mesh_copy *copy, const uint32_t corners[3], const dvec3 points[3], uint32_t *out) {
    dvec3 face = dvec3_unit(dvec3_cross(dvec3_sub(points[1], points[0]), dvec3_sub(points[2], points[0])));
    bool curved = false;
    for (int i = 0; i < 3; i++) {
        dvec3 normal = dvec3_unit(affine_vector(&copy->for_normals, mesh_normal_at(copy->mesh, corners[i])));
        if (!isfinite(dvec3_dot(normal, normal))) {
            return false;
        }
        curved = curved || dvec3_dot(normal, face) < 1 - 1e-9;
        out[i] = direction_pack(vec3_from(normal));
    }
    return curved;
}

static void write_uvs(const float *uvs, const uint32_t corners[3], vec2 *out) {
    for (int i = 0; i < 3; i++) {
        const float *uv = &uvs[2 * (size_t)corners[i]];
        out[i] = isfinite(uv[0] + uv[1]) ? v2(uv[0], uv[1]) : v2(0, 0);
    }
}

static void write_tangents(const mesh_copy *copy, const uint32_t corners[3], uint32_t *out) {
    for (int i = 0; i < 3; i++) {
        const float *given = &copy->mesh->tangents[4 * (size_t)corners[i]];
        dvec3 tangent = dvec3_unit(affine_vector(copy->placement, (dvec3){given[0], given[1], given[2]}));
        if (!isfinite(dvec3_dot(tangent, tangent))) {
            out[0] = 0;
            return;
        }
        out[i] = (direction_pack(vec3_from(tangent)) & ~1u) | ((given[3] < 0) != copy->mirrors);
        out[i] = out[i] ? out[i] : 2;
    }
}

static void write_extras(const mesh_data *mesh, const uint32_t corners[3], triangle_extras *out) {
    for (int i = 0; i < 3; i++) {
        for (int channel = 0; channel < 4; channel++) {
            float value = mesh->colors ? mesh->colors[4 * (size_t)corners[i] + channel] : 1;
            out->colors[i][channel] = (uint16_t)(saturate_f(value) * 65535 + 0.5f);
        }
    }
    if (mesh->second_uvs || mesh->uvs) {
        write_uvs(mesh->second_uvs ? mesh->second_uvs : mesh->uvs, corners, out->second_uvs);
    }
}

void draft_write_triangles(scene_draft *draft, const source_shape *source, const affine *placement, uint32_t tags,
                           uint32_t first) {
    const mesh_data *mesh = &source->mesh;
    mesh_copy copy = mesh_copy_of(mesh, placement);
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        uint32_t corners[3];
        dvec3 points[3];
        shape_front_corners(source, triangle, copy.mirrors, corners);
        for (int i = 0; i < 3; i++) {
            points[i] = affine_point(placement, mesh->positions[corners[i]]);
        }
        uint32_t index = first + triangle;
        primitive *out = &draft->primitives[index];
        *out = (primitive){vec3_from(points[0]), index,   vec3_from(points[1]), tags & ~TAG_UVS,
                           vec3_from(points[2]), NO_INDEX};
        if (mesh->normals && write_normals(&copy, corners, points, draft->attributes[index].normals)) {
            out->tags |= TAG_NORMALS;
        }
        if (mesh->uvs && tags & TAG_UVS) {
            write_uvs(mesh->uvs, corners, draft->attributes[index].uvs);
            out->tags |= TAG_UVS;
        }
        if (mesh->tangents && out->tags & TAG_UVS) {
            write_tangents(&copy, corners, draft->attributes[index].tangents);
        }
        if ((draft->detail_count || draft->suits_any_material) && (mesh->colors || mesh->second_uvs)) {
            write_extras(mesh, corners, &draft->extras[index]);
            out->tags |= TAG_COLORS;
            draft->extra_count = index < draft->extra_count ? draft->extra_count : index + 1;
        }
        if (out->tags & (TAG_NORMALS | TAG_UVS) && index >= draft->attribute_count) {
            draft->attribute_count = index + 1;
        }
    }
}
