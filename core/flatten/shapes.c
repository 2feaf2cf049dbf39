/* Finds the shape of each object, and where its copies stand. */
#include "core/flatten/draft.h"

/* A ray that steps through fog's boundary would step through a floor in the same plane too. So a box of fog reaches
 * this part of its size beyond each face. */
#define FOG_BOX_MARGIN 1e-4

enum {
    SMOOTH_MODES = SMOOTH_NEVER + 1,
    VARIANTS = WORLD_COUNT * SMOOTH_MODES,
};

typedef struct {
    size_t count, objects, first_object, last_object;
} skip_tally;

/* What the meshes loaded so far add up to. */
typedef struct {
    uint32_t *known_shapes; /* The shape of each geometry in each world and smooth_mode, or 0. */
    size_t triangles, points;
    skip_tally not_finite, no_area, repeated, lost_points;
} mesh_ledger;

static const dvec3 QUAD_CORNERS[] = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}};

/* Four corners for each face, from its lower left as seen from outside. */
static const dvec3 BOX_CORNERS[] = {
    {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}, {1, 0, 0}, {0, 0, 0}, {0, 1, 0}, {1, 1, 0},
    {1, 0, 1}, {1, 0, 0}, {1, 1, 0}, {1, 1, 1}, {0, 0, 0}, {0, 0, 1}, {0, 1, 1}, {0, 1, 0},
    {0, 1, 1}, {1, 1, 1}, {1, 1, 0}, {0, 1, 0}, {0, 0, 0}, {1, 0, 0}, {1, 0, 1}, {0, 0, 1},
};

#define FACE_UVS 0, 0, 1, 0, 1, 1, 0, 1
#define FACE_AT(i) (i), (i) + 1, (i) + 2, (i), (i) + 2, (i) + 3
static const float FACES_UVS[] = {FACE_UVS, FACE_UVS, FACE_UVS, FACE_UVS, FACE_UVS, FACE_UVS};
static const uint32_t FACES_INDICES[] = {FACE_AT(0), FACE_AT(4), FACE_AT(8), FACE_AT(12), FACE_AT(16), FACE_AT(20)};

static source_shape shape_of_mesh(mesh_data mesh) {
    source_shape result = {.mesh = mesh, .bounds = DBOX_EMPTY};
    for (size_t i = 0; i < 3 * mesh.triangle_count; i++) {
        result.bounds = dbox_include(result.bounds, mesh.positions[mesh.indices[i]]);
    }
    return result;
}

static source_shape shape_of_faces(const dvec3 *corners, size_t face_count) {
    return shape_of_mesh((mesh_data){.positions = corners,
                                     .uvs = FACES_UVS,
                                     .vertex_count = 4 * face_count,
                                     .indices = FACES_INDICES,
                                     .triangle_count = 2 * face_count});
}

static void tally_skipped(skip_tally *tally, size_t object, size_t count) {
    if (count) {
        tally->first_object = tally->objects ? tally->first_object : object;
        tally->objects += !tally->objects || object != tally->last_object;
        tally->last_object = object;
        tally->count += count;
    }
}

/* The warning is cached with the scene, whose key leaves out files' names, so it must not give one. */
static void warn_of_skipped(scene_draft *draft, skip_tally tally, const char *noun, const char *reason) {
    if (!tally.objects) {
        return;
    }
    kiln_error *warning = error_list_add(draft->warnings);
    if (tally.objects == 1) {
        error_set(warning, ERROR_INVALID, "skipped %zu %s%s %s", tally.count, noun, tally.count == 1 ? "" : "s",
                  reason);
    } else {
        error_set(warning, ERROR_INVALID, "skipped %zu %ss %s, in this mesh and %zu more", tally.count, noun, reason,
                  tally.objects - 1);
    }
    error_locate(warning, "/objects/%zu", tally.first_object);
}

static bool colored_arrays(scene_draft *draft, const object_spec *spec, mesh_data *out, kiln_error *error) {
    *out = spec->mesh.arrays;
    out->extents = NULL;
    return !spec->mesh.colors_from || mesh_color_by_attribute(out, spec->mesh.colors_from, &draft->memory, error);
}

static bool load_points(scene_draft *draft, const object_spec *spec, mesh_ledger *ledger, source_shape *out,
                        kiln_error *error) {
    mesh_data cloud;
    size_t skipped = 0;
    if (!colored_arrays(draft, spec, &cloud, error) || !points_clean(&cloud, &draft->memory, &skipped, error)) {
        return false;
    }
    ledger->points += cloud.vertex_count;
    if (ledger->points > LIMIT_POINTS) {
        error_set(error, ERROR_TOO_LARGE, "this cloud takes the scene past %d points; thin the clouds out",
                  LIMIT_POINTS);
        return error_locate(error, "/objects/%u", spec->number);
    }
    tally_skipped(&ledger->lost_points, spec->number, skipped);
    dbox centers = DBOX_EMPTY;
    for (size_t i = 0; i < cloud.vertex_count; i++) {
        centers = dbox_include(centers, cloud.positions[i]);
    }
    double radius = spec->mesh.radius;
    dvec3 reach = {radius, radius, radius};
    *out = (source_shape){.mesh = cloud,
                          .point_count = cloud.vertex_count,
                          .point_radius = radius,
                          .bounds = {dvec3_sub(centers.min, reach), dvec3_add(centers.max, reach)}};
    return true;
}

static bool load_mesh(scene_draft *draft, const object_spec *spec, mesh_ledger *ledger, source_shape *out,
                      kiln_error *error) {
    mesh_data mesh;
    mesh_skipped skipped = {0};
    if (!colored_arrays(draft, spec, &mesh, error) || !mesh_clean(&mesh, &draft->memory, &skipped, error)) {
        return false;
    }
    ledger->triangles += mesh.triangle_count;
    if (ledger->triangles > LIMIT_TRIANGLES) {
        error_set(error, ERROR_TOO_LARGE, "this mesh takes the scene past %d triangles; simplify the meshes",
                  LIMIT_TRIANGLES);
        return error_locate(error, "/objects/%u", spec->number);
    }
    tally_skipped(&ledger->not_finite, spec->number, skipped.not_finite);
    tally_skipped(&ledger->no_area, spec->number, skipped.no_area);
    tally_skipped(&ledger->repeated, spec->number, skipped.repeated);
    if (spec->mesh.smooth == SMOOTH_NEVER) {
        mesh.normals = NULL;
    }
    if (spec->mesh.smooth == SMOOTH_ALWAYS && !mesh.normals && !mesh_add_smooth_normals(&mesh, &draft->memory, error)) {
        return false;
    }
    *out = shape_of_mesh(mesh);
    return world_of(spec) == WORLD_FIXED || shape_add_cover(out, &draft->memory, error);
}

static bool is_supplied(const scene_draft *draft, const object_spec *spec) {
    return draft->supplier && world_of(spec) == WORLD_LOOSE;
}

static bool load_shape(scene_draft *draft, const object_spec *spec, mesh_ledger *ledger, source_shape *out,
                       kiln_error *error) {
    bool ok = is_supplied(draft, spec)
                  ? draft->supplier->shape(draft->supplier, draft, spec, out, error)
                  : (spec->type == OBJECT_POINTS ? load_points : load_mesh)(draft, spec, ledger, out, error);
    out->world = world_of(spec);
    return ok;
}

static bool find_shape(scene_draft *draft, size_t object, mesh_ledger *ledger, kiln_error *error) {
    static const source_kind unit_kinds[] = {
        [OBJECT_SPHERE] = SHAPE_SPHERE, [OBJECT_QUAD] = SHAPE_QUAD, [OBJECT_BOX] = SHAPE_BOX};
    const object_spec *spec = &draft->document->objects[object];
    if (!object_has_mesh(spec)) {
        draft->object_shapes[object] = world_of(spec) * SHAPE_MESH + unit_kinds[spec->type];
        source_shape *unit = &draft->shapes[draft->object_shapes[object]];
        return !is_supplied(draft, spec) || unit->prototype || load_shape(draft, spec, ledger, unit, error);
    }
    uint32_t own = 0;
    size_t variant = (size_t)world_of(spec) * SMOOTH_MODES + spec->mesh.smooth;
    uint32_t *index =
        spec->mesh.geometry ? &ledger->known_shapes[VARIANTS * (size_t)spec->mesh.geometry + variant] : &own;
    if (!*index) {
        *index = (uint32_t)draft->shape_count++;
        if (!load_shape(draft, spec, ledger, &draft->shapes[*index], error)) {
            return false;
        }
    }
    draft->object_shapes[object] = *index;
    return true;
}

static size_t count_meshes(const scene_draft *draft) {
    size_t count = 0;
    for (size_t i = 0; i < draft->document->object_count; i++) {
        const object_spec *spec = &draft->document->objects[i];
        count += object_has_mesh(spec) && !draft->skips[world_of(spec)];
    }
    return count;
}

static void add_unit_shapes(scene_draft *draft, world_kind world) {
    source_shape *units = &draft->shapes[draft->shape_count];
    units[SHAPE_SPHERE] = (source_shape){.bounds = UNIT_BOUNDS};
    units[SHAPE_QUAD] = shape_of_faces(QUAD_CORNERS, 1);
    units[SHAPE_BOX] = shape_of_faces(BOX_CORNERS, 6);
    units[SHAPE_SPHERE].world = units[SHAPE_QUAD].world = units[SHAPE_BOX].world = world;
    draft->shape_count += SHAPE_MESH;
}

bool draft_load_shapes(scene_draft *draft, kiln_error *error) {
    const job_document *document = draft->document;
    mesh_ledger ledger = {.known_shapes =
                              arena_alloc(&draft->memory, draft->geometry_count, VARIANTS * sizeof(uint32_t))};
    draft->shapes = arena_alloc(&draft->memory, UNIT_SHAPE_COUNT + count_meshes(draft), sizeof *draft->shapes);
    draft->object_shapes = arena_alloc(&draft->memory, document->object_count, sizeof *draft->object_shapes);
    if (!ledger.known_shapes || !draft->shapes || !draft->object_shapes) {
        return error_no_memory(error);
    }
    add_unit_shapes(draft, WORLD_FIXED);
    add_unit_shapes(draft, WORLD_LOOSE);
    for (size_t object = 0; object < document->object_count; object++) {
        if (draft->skips[world_of(&document->objects[object])]) {
            continue;
        }
        if (!find_shape(draft, object, &ledger, error)) {
            return false;
        }
        draft->shapes[draft->object_shapes[object]].copies += draft_copy_count(draft, object);
    }
    warn_of_skipped(draft, ledger.not_finite, "triangle", "with a vertex that is NaN, infinite or past 1e9");
    warn_of_skipped(draft, ledger.no_area, "triangle", "with no area");
    warn_of_skipped(draft, ledger.repeated, "triangle", "with the same corners as an earlier one");
    warn_of_skipped(draft, ledger.lost_points, "point", "with a coordinate that is NaN, infinite or past 1e9");
    return true;
}

size_t draft_copy_count(const scene_draft *draft, size_t object) {
    const object_spec *spec = &draft->document->objects[object];
    if (draft->skips[world_of(spec)] || dbox_is_empty(draft->shapes[draft->object_shapes[object]].bounds)) {
        return 0;
    }
    return object_copy_count(spec) * (object_has_mesh(spec) && spec->mesh.placements ? spec->mesh.placement_count : 1);
}

static affine before_transform(const scene_draft *draft, size_t object, size_t copy) {
    const object_spec *spec = &draft->document->objects[object];
    switch (spec->type) {
    case OBJECT_SPHERE: {
        double r = spec->sphere.radius;
        return affine_from_columns((dvec3){r, 0, 0}, (dvec3){0, r, 0}, (dvec3){0, 0, r}, spec->sphere.center);
    }
    case OBJECT_QUAD:
        return affine_from_columns(spec->quad.u, spec->quad.v, dvec3_cross(spec->quad.u, spec->quad.v),
                                   spec->quad.corner);
    case OBJECT_BOX: {
        dvec3 size = dvec3_sub(spec->box.max, spec->box.min);
        double margin = draft->document->materials[spec->material].type == MATERIAL_FOG ? FOG_BOX_MARGIN : 0;
        dvec3 corner = dvec3_sub(spec->box.min, dvec3_scale(size, margin));
        size = dvec3_scale(size, 1 + 2 * margin);
        return affine_from_columns((dvec3){size.x, 0, 0}, (dvec3){0, size.y, 0}, (dvec3){0, 0, size.z}, corner);
    }
    default:
        return spec->mesh.placements ? spec->mesh.placements[copy / object_copy_count(spec)] : AFFINE_IDENTITY;
    }
}

static affine after_transform(const scene_draft *draft, size_t object, size_t copy) {
    const object_spec *spec = &draft->document->objects[object];
    affine result = spec->instances ? spec->instances[copy % spec->instance_count] : AFFINE_IDENTITY;
    result.m[0][3] -= draft->summary.origin.x;
    result.m[1][3] -= draft->summary.origin.y;
    result.m[2][3] -= draft->summary.origin.z;
    return result;
}

affine draft_placement(const scene_draft *draft, size_t object, size_t copy) {
    affine before = before_transform(draft, object, copy);
    affine after = after_transform(draft, object, copy);
    affine placed = affine_then(&before, &draft->document->objects[object].transform);
    return affine_then(&placed, &after);
}

dbox draft_shape_bounds(const scene_draft *draft, uint32_t shape_index, const affine *placement) {
    if (kind_of_shape(shape_index) != SHAPE_SPHERE) {
        return dbox_transform(placement, draft->shapes[shape_index].bounds);
    }
    dvec3 reach = {dvec3_length(affine_row(placement, 0)), dvec3_length(affine_row(placement, 1)),
                   dvec3_length(affine_row(placement, 2))};
    return dbox_around(affine_column(placement, 3), reach);
}
