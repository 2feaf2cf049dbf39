/* "objects". */
#include "core/scene/read/merge.h"
#include "core/scene/read/parts.h"

#include <string.h>

/* An object while it is read, with the lengths that must agree once its arrays are all there. */
typedef struct {
    object_spec spec;
    size_t normal_numbers, uv_numbers;
} object_draft;

#define OBJECT(member) .offset = offsetof(object_draft, spec.member)

static const field SPHERE_FIELDS[] = {
    {.key = "center",
     OBJECT(sphere.center),
     .read = read_vector,
     .fallback = JSON_VECTOR(0, 0, 0),
     .range = RANGE_COORDINATE,
     .aliases = {"position"},
     .help = "The sphere's centre."},
    {.key = "radius",
     OBJECT(sphere.radius),
     .read = read_number,
     .fallback = JSON_NUMBER(1),
     .range = RANGE_POSITIVE,
     .help = "The sphere's radius."},
    {0},
};

#define REQUIRED_VECTOR(member) OBJECT(member), .required = true, .range = RANGE_COORDINATE
static const field QUAD_FIELDS[] = {
    {.key = "corner",
     REQUIRED_VECTOR(quad.corner),
     .read = read_vector,
     .aliases = {"origin"},
     .help = "Where the two edges start."},
    {.key = "u", REQUIRED_VECTOR(quad.u), .read = read_direction, .help = "The first edge."},
    {.key = "v",
     REQUIRED_VECTOR(quad.v),
     .read = read_direction,
     .help = "The second edge. The quad faces along the cross product of `u` and `v`."},
    {0},
};

static bool finish_quad(reader *r, cJSON *json, void *out) {
    (void)json;
    const object_spec *object = out;
    return sine_between(object->quad.u, object->quad.v) > 1e-9 ||
           reader_fail_at(r, "v", "\"v\" is parallel to \"u\", so the quad has no area; give two different edges");
}

static const field BOX_FIELDS[] = {
    {.key = "min", REQUIRED_VECTOR(box.min), .read = read_vector, .help = "The lowest corner."},
    {.key = "max", REQUIRED_VECTOR(box.max), .read = read_vector, .help = "The highest corner."},
    {0},
};

static bool finish_box(reader *r, cJSON *json, void *out) {
    (void)json;
    const object_spec *object = out;
    dvec3 size = dvec3_sub(object->box.max, object->box.min);
    return (size.x > 0 && size.y > 0 && size.z > 0) ||
           reader_fail_at(r, "max",
                          "expected \"max\" above \"min\" on every axis, found sides of [%g, %g, %g]; for a flat "
                          "shape use a quad",
                          size.x, size.y, size.z);
}

static bool read_smooth(reader *r, const field *f, cJSON *json, void *out) {
    bool smooth = false;
    bool valid = read_boolean(r, f, json, &smooth);
    *(smooth_mode *)out = smooth ? SMOOTH_ALWAYS : SMOOTH_NEVER;
    return valid;
}

/* A frame takes a long list that it does not change from the base's object, without reading it again. */
static bool is_inherited(const reader *r, const cJSON *json) {
    return r->inherited && json_is_inherited(json);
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
    if (is_inherited(r, json)) {
        mesh->positions = r->inherited->mesh.arrays.positions;
        mesh->vertex_count = r->inherited->mesh.arrays.vertex_count;
        return true;
    }
    mesh->positions = read_triples(r, f, json, read_number, sizeof(double), &mesh->vertex_count);
    return mesh->positions != NULL;
}

static bool read_indices(reader *r, const field *f, cJSON *json, void *out) {
    mesh_data *mesh = out;
    if (is_inherited(r, json)) {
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
    if (is_inherited(r, json)) {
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
    if (is_inherited(r, json)) {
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

static const field MESH_FILE_FIELDS[] = {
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

static const field POINTS_FIELDS[] = {{FILE_FIELD}, {RADIUS_FIELD}, {UP_FIELD}, {FIT_FIELD}, {REST_FIELD}, {0}};

static bool finish_model(reader *r, cJSON *json, void *out) {
    mesh_spec *mesh = &((object_spec *)out)->mesh;
    r->document->files[mesh->file].is_model = true;
    mesh->has_material = json_member(json, "material") != NULL;
    return !mesh->has_material || !mesh->changes ||
           reader_fail_at(r, "materials",
                          "\"material\" replaces all the file's materials, which leaves none to change; "
                          "give only one of the two keys");
}

static const field MESH_ARRAY_FIELDS[] = {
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

static bool finish_mesh_arrays(reader *r, cJSON *json, void *out) {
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

static bool read_instances(reader *r, const field *f, cJSON *json, void *out) {
    object_spec *object = out;
    if (is_inherited(r, json)) {
        object->instances = r->inherited->instances;
        object->instance_count = r->inherited->instance_count;
        return true;
    }
    object->instances = read_list(r, f, json, read_transform, sizeof(affine), LIMIT_INSTANCES, &object->instance_count);
    return object->instances != NULL;
}

static bool read_motion(reader *r, const field *f, cJSON *json, void *out) {
    affine *end = reader_alloc(r, 1, sizeof *end);
    *(const affine **)out = end;
    return end && read_transform(r, f, json, end);
}

static const field OBJECT_FIELDS[] = {
    {.key = "name", OBJECT(name), .read = read_name, .help = "A label for the object, by which frames can change it."},
    {.key = "id",
     OBJECT(id),
     .read = read_whole,
     .range = {.min = 1, .max = INT32_MAX},
     .help = "Its value in the object_id pass, which objects may share; by default its index plus one."},
    {.key = "material",
     OBJECT(material),
     .read = read_object_material,
     .fallback = JSON_EMPTY_OBJECT,
     .unstated = true, /* On a model it would replace the file's materials. */
     .family = &MATERIAL_FAMILY,
     .shape = EITHER(TEXT_OF(0, LIMIT_NAME_BYTES), AN_OBJECT),
     .help = "A name from `materials`, or a material written here."},
    {.key = "transform",
     OBJECT(transform),
     .read = read_transform,
     .family = &TRANSFORM_FAMILY,
     .aliases = {"matrix"},
     .shape = A_TRANSFORM,
     .help = "Places the object: its parts, or the four rows of a matrix."},
    {.key = "instances",
     .read = read_instances,
     .family = &TRANSFORM_FAMILY,
     .shape = LIST_OF(A_TRANSFORM, 0, LIMIT_INSTANCES),
     .help = "A copy appears for each of these, applied after `transform`."},
    {.key = "motion",
     OBJECT(motion),
     .read = read_motion,
     .family = &TRANSFORM_FAMILY,
     .shape = A_TRANSFORM,
     .help = "What `transform` is when the shutter closes."},
    {0},
};

static const form OBJECT_FORMS[] = {
    {.noun = "a sphere", .type = "sphere", .tag = OBJECT_SPHERE, .fields = SPHERE_FIELDS},
    {.noun = "a quad", .type = "quad", .tag = OBJECT_QUAD, .fields = QUAD_FIELDS, .finish = finish_quad},
    {.noun = "a box", .type = "box", .tag = OBJECT_BOX, .fields = BOX_FIELDS, .finish = finish_box},
    {.noun = "a mesh from a file",
     .type = "mesh",
     .markers = {"file"},
     .tag = OBJECT_MESH,
     .fields = MESH_FILE_FIELDS,
     .finish = finish_model},
    {.noun = "a mesh of arrays",
     .type = "mesh",
     .markers = {"positions", "indices"},
     .tag = OBJECT_MESH,
     .fields = MESH_ARRAY_FIELDS,
     .finish = finish_mesh_arrays},
    {.noun = "a point cloud", .type = "points", .tag = OBJECT_POINTS, .fields = POINTS_FIELDS, .finish = finish_model},
    {0},
};

const family OBJECT_FAMILY = {
    .noun = "an object", .forms = OBJECT_FORMS, .shared_fields = OBJECT_FIELDS, .tagged = true};

static bool check_motion(reader *r, const object_spec *object) {
    return !object->motion ||
           (affine_determinant(object->motion) < 0) == (affine_determinant(&object->transform) < 0) ||
           reader_fail_at(r, "motion",
                          "only one of \"transform\" and \"motion\" mirrors, so the object would be flat between them");
}

static bool check_attribute(reader *r, const object_spec *object) {
    return r->document->materials[object->material].color.kind != COLOR_ATTRIBUTE ||
           (object_has_mesh(object) && object->mesh.file != NO_FILE) ||
           reader_fail_at(r, "material", "its colour is an \"attribute\", which only an object from a PLY file has");
}

static bool write_default_material(reader *r, cJSON *json) {
    if (!r->writes_defaults || json_member(json, "material") || json_member(json, "file")) {
        return true;
    }
    cJSON *material = reader_write_default(r, json, "material", JSON_EMPTY_OBJECT);
    return material && read_family(r, &MATERIAL_FAMILY, material, &(material_spec){0});
}

/* Or a batch would fail only at the first frame that shows the object. */
static bool check_id_fits(reader *r, const object_spec *object) {
    return object->id <= UINT16_MAX || r->document->view.render.formats[PASS_OBJECT_ID] != FORMAT_PNG ||
           reader_fail_at(r, "id",
                          "the ID %u is too large for the PNG in \"formats\", which holds at most %d; use npy or exr",
                          object->id, UINT16_MAX);
}

bool read_numbered_object(reader *r, cJSON *json, uint32_t number, object_spec *out) {
    object_draft draft;
    /* An initialiser would clear only the union's first member. */
    memset(&draft, 0, sizeof draft);
    draft.spec.transform = AFFINE_IDENTITY;
    draft.spec.number = number;
    draft.spec.id = number + 1;
    draft.spec.has_id = json_member(json, "id") != NULL;
    bool valid = read_family(r, &OBJECT_FAMILY, json, &draft) && check_motion(r, &draft.spec) &&
                 check_attribute(r, &draft.spec) && check_id_fits(r, &draft.spec) && write_default_material(r, json);
    *out = draft.spec;
    return valid;
}

static bool read_object(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    return read_numbered_object(r, json, (uint32_t)r->path[r->depth - 1].index, out);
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

static size_t count_instances(const cJSON *objects) {
    size_t count = 0;
    for (const cJSON *object = objects->child; object; object = object->next) {
        const cJSON *instances = json_member(object, "instances");
        count += instances ? cJSON_GetArraySize(instances) : 1;
    }
    return count;
}

bool read_objects(reader *r, const field *f, cJSON *json, void *out) {
    job_document *document = out;
    if (count_instances(json) > LIMIT_INSTANCES) {
        return reader_too_many(r, "objects and instances", LIMIT_INSTANCES);
    }
    document->objects =
        read_list(r, f, json, read_object, sizeof(object_spec), LIMIT_INSTANCES, &document->object_count);
    uint32_t copies = 0;
    for (size_t i = 0; i < document->object_count; i++) {
        document->objects[i].instance_id = copies + 1;
        copies += (uint32_t)object_copy_count(&document->objects[i]);
    }
    return document->objects != NULL;
}
