/* Vertex tangents by the rule that normal maps are baked with (Mikkelsen, 2008): each face's direction of +u, laid into
 * the plane of the vertex's normal and weighted by the face's angle in that plane. Faces share a tangent where they
 * agree in position, normal, texture coordinates and handedness. */
#include "core/import/mesh.h"
#include "core/import/repeats.h"

typedef struct {
    mesh_data mesh; /* With each vertex that faces of both hands use made into two. */
    int8_t *hands;  /* Of the faces at each vertex: 1, -1 where the texture is mirrored, or 0 if none says. */
} handed_mesh;

static dvec3 uv_at(const mesh_data *mesh, size_t vertex) {
    return (dvec3){mesh->uvs[2 * vertex], mesh->uvs[2 * vertex + 1], 0};
}

/* Returns the face's hand as seen from its normals, or 0 if it has no area in space or in the texture. */
static int8_t face_tangent(const mesh_data *mesh, const uint32_t *corners, dvec3 *towards_u) {
    dvec3 ab = dvec3_sub(mesh->positions[corners[1]], mesh->positions[corners[0]]);
    dvec3 ac = dvec3_sub(mesh->positions[corners[2]], mesh->positions[corners[0]]);
    dvec3 uv_ab = dvec3_sub(uv_at(mesh, corners[1]), uv_at(mesh, corners[0]));
    dvec3 uv_ac = dvec3_sub(uv_at(mesh, corners[2]), uv_at(mesh, corners[0]));
    double uv_area = dvec3_cross(uv_ab, uv_ac).z;
    *towards_u = dvec3_scale(dvec3_sub(dvec3_scale(ab, uv_ac.y), dvec3_scale(ac, uv_ab.y)), copysign(1, uv_area));
    dvec3 front = dvec3_add(dvec3_add(mesh_normal_at(mesh, corners[0]), mesh_normal_at(mesh, corners[1])),
                            mesh_normal_at(mesh, corners[2]));
    double hand = uv_area * dvec3_dot(dvec3_cross(ab, ac), front);
    return (int8_t)((hand > 0) - (hand < 0));
}

/* `items`, and then those that `originals` name. NULL stays NULL. */
static const void *with_twins(const void *items, size_t size, size_t count, const uint32_t *originals,
                              size_t twin_count, arena *memory, bool *ok) {
    uint8_t *out = items ? arena_alloc(memory, count + twin_count, size) : NULL;
    if (!out) {
        *ok = *ok && !items;
        return NULL;
    }
    memcpy(out, items, count * size);
    for (size_t i = 0; i < twin_count; i++) {
        memcpy(&out[(count + i) * size], &out[originals[i] * size], size);
    }
    return out;
}

static bool add_twins(mesh_data *mesh, const uint32_t *originals, size_t twin_count, arena *memory) {
    bool ok = true;
    size_t count = mesh->vertex_count;
    mesh->positions = with_twins(mesh->positions, sizeof(dvec3), count, originals, twin_count, memory, &ok);
    mesh->normals = with_twins(mesh->normals, 3 * sizeof(float), count, originals, twin_count, memory, &ok);
    mesh->uvs = with_twins(mesh->uvs, 2 * sizeof(float), count, originals, twin_count, memory, &ok);
    mesh->second_uvs = with_twins(mesh->second_uvs, 2 * sizeof(float), count, originals, twin_count, memory, &ok);
    mesh->colors = with_twins(mesh->colors, 4 * sizeof(float), count, originals, twin_count, memory, &ok);
    mesh->values = with_twins(mesh->values, sizeof(float), count, originals, twin_count, memory, &ok);
    mesh->vertex_count += twin_count;
    return ok;
}

static bool split_by_hand(const mesh_data *mesh, arena *memory, arena *scratch, handed_mesh *out) {
    size_t count = mesh->vertex_count, twin_count = 0;
    int8_t *hands = arena_alloc(scratch, 2 * count, sizeof *hands);
    uint32_t *twins = arena_alloc(scratch, count, sizeof *twins); /* 0 for none. */
    uint32_t *originals = arena_alloc(scratch, count, sizeof *originals);
    uint32_t *indices = arena_alloc(memory, 3 * mesh->triangle_count, sizeof *indices);
    if (!hands || !twins || !originals || !indices) {
        return false;
    }
    for (size_t first = 0; first < 3 * mesh->triangle_count; first += 3) {
        int8_t hand = face_tangent(mesh, &mesh->indices[first], &(dvec3){0});
        for (size_t i = first; i < first + 3; i++) {
            uint32_t vertex = mesh->indices[i];
            bool disagrees = hand * hands[vertex] < 0;
            if (disagrees && !twins[vertex]) {
                twins[vertex] = count + twin_count;
                originals[twin_count++] = vertex;
            }
            indices[i] = disagrees ? twins[vertex] : vertex;
            if (hand) {
                hands[indices[i]] = hand;
            }
        }
    }
    *out = (handed_mesh){*mesh, hands};
    out->mesh.indices = indices;
    return !twin_count || add_twins(&out->mesh, originals, twin_count, memory);
}

static bool shares_tangent(const void *context, size_t a, size_t b) {
    const handed_mesh *of = context;
    const mesh_data *mesh = &of->mesh;
    return of->hands[a] == of->hands[b] && position_equal(mesh->positions[a], mesh->positions[b]) &&
           position_equal(mesh_normal_at(mesh, a), mesh_normal_at(mesh, b)) &&
           position_equal(uv_at(mesh, a), uv_at(mesh, b));
}

static bool choose_owners(const handed_mesh *of, uint32_t *owners, kiln_error *error) {
    const mesh_data *mesh = &of->mesh;
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        owners[i] = position_hash(mesh->positions[i]) + 3 * position_hash(mesh_normal_at(mesh, i)) +
                    5 * position_hash(uv_at(mesh, i));
    }
    return repeats_find(owners, mesh->vertex_count, shares_tangent, of, error);
}

static dvec3 direction_in_plane(dvec3 vector, dvec3 unit_normal) {
    return dvec3_unit(dvec3_sub(vector, dvec3_scale(unit_normal, dvec3_dot(vector, unit_normal))));
}

static void add_face(const mesh_data *mesh, const uint32_t *corners, const uint32_t *owners, dvec3 *sums) {
    dvec3 towards_u;
    if (!face_tangent(mesh, corners, &towards_u)) {
        return;
    }
    for (int i = 0; i < 3; i++) {
        dvec3 at = mesh->positions[corners[i]], normal = dvec3_unit(mesh_normal_at(mesh, corners[i]));
        dvec3 to_next = direction_in_plane(dvec3_sub(mesh->positions[corners[(i + 1) % 3]], at), normal);
        dvec3 to_last = direction_in_plane(dvec3_sub(mesh->positions[corners[(i + 2) % 3]], at), normal);
        dvec3 share = dvec3_scale(direction_in_plane(towards_u, normal), acos(dvec3_dot(to_next, to_last)));
        if (isfinite(dvec3_dot(share, share))) {
            sums[owners[corners[i]]] = dvec3_add(sums[owners[corners[i]]], share);
        }
    }
}

static bool add_tangents(mesh_data *mesh, arena *memory, arena *scratch, kiln_error *error) {
    handed_mesh split;
    if (!split_by_hand(mesh, memory, scratch, &split)) {
        return error_no_memory(error);
    }
    size_t count = split.mesh.vertex_count;
    uint32_t *owners = arena_alloc(scratch, count, sizeof *owners);
    dvec3 *sums = arena_alloc(scratch, count, sizeof *sums);
    float *tangents = arena_alloc(memory, count, 4 * sizeof *tangents);
    if (!owners || !sums || !tangents) {
        return error_no_memory(error);
    }
    if (!choose_owners(&split, owners, error)) {
        return false;
    }
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        add_face(&split.mesh, &split.mesh.indices[3 * i], owners, sums);
    }
    for (size_t i = 0; i < count; i++) {
        dvec3 sum = sums[owners[i]];
        memcpy(&tangents[4 * i], (float[]){(float)sum.x, (float)sum.y, (float)sum.z, split.hands[i]},
               4 * sizeof *tangents);
    }
    *mesh = split.mesh;
    mesh->tangents = tangents;
    return true;
}

bool mesh_add_tangents(mesh_data *mesh, arena *memory, kiln_error *error) {
    arena scratch = {0};
    bool ok = add_tangents(mesh, memory, &scratch, error);
    arena_free(&scratch);
    return ok;
}
