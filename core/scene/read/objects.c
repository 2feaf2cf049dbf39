/* "objects": the plain shapes, and the keys that every object has. */
#include "core/scene/read/objects.h"

#include <string.h>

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

static bool read_instances(reader *r, const field *f, cJSON *json, void *out) {
    object_spec *object = out;
    if (object_inherits(r, json)) {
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
