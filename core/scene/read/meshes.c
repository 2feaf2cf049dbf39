/* The objects that are a model, a point cloud or a mesh of arrays. */
#include "core/scene/read/objects.h"

static bool read_smooth(reader *r, const field *f, cJSON *json, void *out) {
    bool smooth = false;
    bool valid = read_boolean(r, f, json, &smooth);
    *(smooth_mode *)out = smooth ? SMOOTH_ALWAYS : SMOOTH_NEVER;
    return valid;
}

/* A flat list of at least one group of three numbers. */
static void *read_triples(reader *r, const field *f, cJSON *json, value_reader *read, size_t size, size_t *triples) {
    size_t count = 0;
    void *numbers = read_list(r, f, json, read, size, LIMIT_DOCUMENT_VALUES, &count);
    if (numbers && (count == 0 || count % 3 != 0)) {
        reader_expected(r, "one or more groups of three numbers", json, NULL);
        return NULL;
    }
    *triples = count / 3;
    return numbers;
}

static bool read_positions(reader *r, const field *f, cJSON *json, void *out) {
    _Static_assert(sizeof(dvec3) == 3 * sizeof(double), "a flat list of numbers is an array of points");
    mesh_data *mesh = out;
    if (object_inherits(r, json)) {
        mesh->positions = r->inherited->mesh.arrays.positions;
        mesh->vertex_count = r->inherited->mesh.arrays.vertex_count;
        return true;
    }
    mesh->positions = read_triples(r, f, json, read_number, sizeof(double), &mesh->vertex_count);
    return mesh->positions != NULL;
}

static bool read_indices(reader *r, const field *f, cJSON *json, void *out) {
    mesh_data *mesh = out;
    if (object_inherits(r, json)) {
        mesh->indices = r->inherited->mesh.arrays.indices;
        mesh->triangle_count = r->inherited->mesh.arrays.triangle_count;
        return true;
    }
    mesh->indices = read_triples(r, f, json, read_whole, sizeof(uint32_t), &mesh->triangle_count);
    return mesh->indices != NULL;
}

static bool read_normals(reader *r, const field *f, cJSON *json, void *out) {
    object_draft *draft = out;
    mesh_data *mesh = &draft->spec.mesh.arrays;
    if (object_inherits(r, json)) {
        mesh->normals = r->inherited->mesh.arrays.normals;
        draft->normal_numbers = 3 * r->inherited->mesh.arrays.vertex_count;
        return true;
    }
    mesh->normals = read_list(r, f, json, read_float, sizeof(float), LIMIT_DOCUMENT_VALUES, &draft->normal_numbers);
    return mesh->normals != NULL;
}

static bool read_uvs(reader *r, const field *f, cJSON *json, void *out) {
    object_draft *draft = out;
    mesh_data *mesh = &draft->spec.mesh.arrays;
    if (object_inherits(r, json)) {
        mesh->uvs = r->inherited->mesh.arrays.uvs;
        draft->uv_numbers = 2 * r->inherited->mesh.arrays.vertex_count;
        return true;
    }
    mesh->uvs = read_list(r, f, json, read_float, sizeof(float), LIMIT_DOCUMENT_VALUES, &draft->uv_numbers);
    return mesh->uvs != NULL;
}

static bool read_rest(reader *r, const field *f, cJSON *json, void *out) {
    mesh_spec *mesh = out;
    mesh->rests = true;
    return read_number(r, f, json, &mesh->rest);
}

static const char *const UP_AXES[] = {[UP_Y] = "y", [UP_Z] = "z", NULL};

#define SMOOTH_FIELD                                                                                                   \
    .key = "smooth", OBJECT(mesh.smooth), .read = read_smooth, .shape = SHAPE(SHAPE_BOOLEAN),                          \
    .help = "True computes normals where there are none, and false makes the mesh flat."
#define UP_FIELD                                                                                                       \
    .key = "up", OBJECT(mesh.up), .read = read_choice, .choices = UP_AXES,                                             \
    .help = "The model's own up axis; by default y."
#define FIT_FIELD                                                                                                      \
    .key = "fit", OBJECT(mesh.fit), .read = read_number, .range = RANGE_POSITIVE,                                      \
    .help = "Centres the model and scales its longest side to this length."
#define REST_FIELD                                                                                                     \
    .key = "rest", OBJECT(mesh), .read = read_rest, .range = RANGE_COORDINATE, .shape = A_NUMBER,                      \
    .help = "Moves the model until its lowest point is at this height."
#define FILE_FIELD                                                                                                     \
    .key = "file", OBJECT(mesh.file), .read = read_file, .required = true, .aliases = {"path", "url", "src"},          \
    .help = "A file sent with the job, sha256: and an asset's digest, or a data: URI."
#define RADIUS_FIELD                                                                                                   \
    .key = "radius", OBJECT(mesh.radius), .read = read_number, .range = RANGE_POSITIVE,                                \
    .help = "Of each point; by default it comes from their spacing."

const field MESH_FILE_FIELDS[] = {
    {FILE_FIELD},
    {SMOOTH_FIELD},
    {.key = "materials",
     OBJECT(mesh),
     .read = read_material_changes,
     .family = &MATERIAL_FAMILY,
     .shape = MAP_OF(EITHER(TEXT_OF(0, 0), SHAPE(SHAPE_CHANGE)), 0),
     .help = "Changes to the file's materials, by their names."},
    {UP_FIELD},
    {FIT_FIELD},
    {REST_FIELD},
    {0},
};

const field POINTS_FIELDS[] = {{FILE_FIELD}, {RADIUS_FIELD}, {UP_FIELD}, {FIT_FIELD}, {REST_FIELD}, {0}};

bool finish_model(reader *r, cJSON *json, void *out) {
    mesh_spec *mesh = &((object_spec *)out)->mesh;
    r->document->files[mesh->file].is_model = true;
    mesh->has_material = json_member(json, "material") != NULL;
    return !mesh->has_material || !mesh->changes ||
           reader_fail_at(r, "materials",
                          "\"material\" replaces all the file's materials, which leaves none to change; "
                          "give only one of the two keys");
}

const field MESH_ARRAY_FIELDS[] = {
    {.key = "positions",
     OBJECT(mesh.arrays),
     .read = read_positions,
     .required = true,
     .range = RANGE_COORDINATE,
     .aliases = {"vertices", "points"},
     .shape = LIST_OF(A_NUMBER, 3, 0),
     .help = "x, y and z of each vertex, in one flat list."},
    {.key = "indices",
     OBJECT(mesh.arrays),
     .read = read_indices,
     .required = true,
     .range = {.max = UINT32_MAX},
     .aliases = {"faces", "triangles"},
     .shape = LIST_OF(A_WHOLE, 3, 0),
     .help = "Three vertices for each triangle, counted from 0 and counter-clockwise."},
    {.key = "normals",
     .read = read_normals,
     .range = RANGE_COORDINATE,
     .shape = LIST_OF(A_NUMBER, 3, 0),
     .help = "Three numbers for each vertex."},
    {.key = "uvs",
     .read = read_uvs,
     .range = RANGE_COORDINATE,
     .aliases = {"texcoords"},
     .shape = LIST_OF(A_NUMBER, 2, 0),
     .help = "Two texture coordinates for each vertex."},
    {SMOOTH_FIELD},
    {UP_FIELD},
    {FIT_FIELD},
    {REST_FIELD},
    {0},
};

static bool check_length(reader *r, const char *key, size_t found, size_t each, size_t vertex_count) {
    return found == each * vertex_count ||
           reader_fail_at(r, key, "expected %zu numbers, %zu for each of the %zu vertices in \"positions\", found %zu",
                          each * vertex_count, each, vertex_count, found);
}

static bool check_indices(reader *r, const mesh_data *mesh) {
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        if (mesh->indices[i] >= mesh->vertex_count) {
            reader_enter(r, "indices");
            reader_enter_index(r, i);
            reader_fail(r, "index %u is out of range; expected 0 to %zu, as \"positions\" has %zu vertices",
                        mesh->indices[i], mesh->vertex_count - 1, mesh->vertex_count);
            reader_leave(r);
            reader_leave(r);
            return false;
        }
    }
    return true;
}

bool finish_mesh_arrays(reader *r, cJSON *json, void *out) {
    (void)json;
    object_draft *draft = out;
    const mesh_data *mesh = &draft->spec.mesh.arrays;
    draft->spec.mesh.file = NO_FILE;
    const mesh_spec *base = r->inherited && r->inherited->type == OBJECT_MESH ? &r->inherited->mesh : NULL;
    bool is_known = base && base->arrays.positions == mesh->positions && base->arrays.indices == mesh->indices;
    if (is_known && base->arrays.normals == mesh->normals && base->arrays.uvs == mesh->uvs) {
        draft->spec.mesh.contents = base->contents;
    }
    bool valid = is_known || check_indices(r, mesh);
    valid &= !mesh->normals || check_length(r, "normals", draft->normal_numbers, 3, mesh->vertex_count);
    valid &= !mesh->uvs || check_length(r, "uvs", draft->uv_numbers, 2, mesh->vertex_count);
    return valid;
}

bool object_name_arrays(reader *r, object_spec *object) {
    if (!object_has_mesh(object) || object->mesh.file != NO_FILE || object->mesh.contents) {
        return true;
    }
    digest *contents = reader_alloc(r, 1, sizeof *contents);
    if (contents) {
        *contents = mesh_arrays_digest(&object->mesh.arrays);
        object->mesh.contents = contents;
    }
    return contents != NULL;
}
