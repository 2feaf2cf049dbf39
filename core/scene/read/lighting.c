/* "environment", "lights", and the studio light that stands in for them. */
#include "core/scene/read/parts.h"

static const char STUDIO_LIGHT[] = "{\"environment\": {\"gradient\": [0.15, 0.5]}, \"lights\": [{\"type\": \"sun\", "
                                   "\"direction\": [0.45, -0.75, -0.5], \"irradiance\": 2.6, \"angle\": 30}]}";

static bool read_uniform_sky(reader *r, const field *f, cJSON *json, void *out) {
    environment_spec *environment = out;
    bool valid = read_color(r, f, json, &environment->bottom);
    environment->top = environment->bottom;
    return valid;
}

static bool read_gradient(reader *r, const field *f, cJSON *json, void *out) {
    environment_spec *environment = out;
    dvec3 ends[2] = {0};
    bool valid = read_color_pair(r, f, json, ends);
    environment->bottom = ends[0];
    environment->top = ends[1];
    return valid;
}

static const field UNIFORM_FIELDS[] = {{.key = "color",
                                        .read = read_uniform_sky,
                                        .range = RANGE_LIGHT,
                                        .shape = A_COLOR,
                                        .help = "The radiance from every direction."},
                                       {0}};
static const field GRADIENT_FIELDS[] = {{.key = "gradient",
                                         .read = read_gradient,
                                         .range = RANGE_LIGHT,
                                         .shape = LIST_OF(A_COLOR, 2, 2),
                                         .help = "The colours straight down and straight up."},
                                        {0}};

#define ENVIRONMENT(member) .offset = offsetof(environment_spec, member)
static const field IMAGE_FIELDS[] = {
    {.key = "image",
     ENVIRONMENT(file),
     .read = read_file,
     .aliases = {"file", "hdri", "map"},
     .help = "A latitude-longitude panorama."},
    {.key = "rotate",
     ENVIRONMENT(rotate),
     .read = read_number,
     .fallback = JSON_NUMBER(0),
     .range = RANGE_COORDINATE,
     .help = "Degrees about +Y."},
    {0},
};

static const field ENVIRONMENT_FIELDS[] = {
    {.key = "strength",
     ENVIRONMENT(strength),
     .read = read_number,
     .fallback = JSON_NUMBER(1),
     .range = RANGE_LIGHT,
     .aliases = {"intensity", "scale"},
     .help = "Multiplies the light."},
    {0},
};

static double brightest(dvec3 color) {
    return fmax(color.x, fmax(color.y, color.z));
}

static bool finish_sky(reader *r, cJSON *json, void *out) {
    (void)json;
    const environment_spec *sky = out;
    return fmax(brightest(sky->bottom), brightest(sky->top)) * sky->strength <= LIMIT_LIGHT ||
           reader_fail_at(r, "strength", "the colour times the strength is above %g; lower one of them", LIMIT_LIGHT);
}

static const form ENVIRONMENT_FORMS[] = {
    {.noun = "an image environment", .markers = {"image"}, .fields = IMAGE_FIELDS},
    {.noun = "a gradient environment", .markers = {"gradient"}, .fields = GRADIENT_FIELDS, .finish = finish_sky},
    {.noun = "an environment of one colour", .markers = {"color"}, .fields = UNIFORM_FIELDS, .finish = finish_sky},
    {0},
};

const family ENVIRONMENT_FAMILY = {
    .noun = "an environment", .forms = ENVIRONMENT_FORMS, .shared_fields = ENVIRONMENT_FIELDS};

#define LIGHT(member) .key = #member, .offset = offsetof(light_spec, member)
static const field POINT_FIELDS[] = {
    {LIGHT(position), .read = read_vector, .required = true, .range = RANGE_COORDINATE, .aliases = {"center"},
     .help = "Where the light is."},
    {LIGHT(intensity), .read = read_color, .required = true, .range = RANGE_LIGHT, .aliases = {"color", "strength"},
     .help = "Power per steradian."},
    {0},
};

static const field SUN_FIELDS[] = {
    {LIGHT(direction), .read = read_direction, .required = true, .range = RANGE_COORDINATE,
     .help = "The way that the light travels."},
    {LIGHT(irradiance), .read = read_color, .required = true, .range = RANGE_LIGHT, .aliases = {"color", "strength"},
     .help = "Power per square metre that faces the sun."},
    {LIGHT(angle), .read = read_number, .fallback = JSON_NUMBER(0), .range = {.max = 180},
     .help = "The disc's diameter in degrees."},
    {0},
};

static const field SPOT_FIELDS[] = {
    {LIGHT(position), .read = read_vector, .required = true, .range = RANGE_COORDINATE, .help = "Where the light is."},
    {LIGHT(direction), .read = read_direction, .required = true, .range = RANGE_COORDINATE,
     .help = "The way that it points."},
    {LIGHT(intensity), .read = read_color, .required = true, .range = RANGE_LIGHT, .aliases = {"color", "strength"},
     .help = "Power per steradian along its axis."},
    {LIGHT(angle), .read = read_number, .fallback = JSON_NUMBER(60), .range = {.max = 180, .above_min = true},
     .help = "The whole angle of the cone outside which it is dark."},
    {LIGHT(inner_angle), .read = read_number, .fallback = JSON_NUMBER(0), .range = {.max = 180},
     .help = "The whole angle of the cone inside which it is at full strength."},
    {0},
};

static bool finish_spot(reader *r, cJSON *json, void *out) {
    (void)json;
    const light_spec *spot = out;
    return spot->inner_angle <= spot->angle ||
           reader_fail_at(r, "inner_angle", "expected at most \"angle\", which is %g", spot->angle);
}

static const form LIGHT_FORMS[] = {
    {.noun = "a point light", .type = "point", .tag = LIGHT_POINT, .fields = POINT_FIELDS},
    {.noun = "a sun", .type = "sun", .tag = LIGHT_SUN, .fields = SUN_FIELDS},
    {.noun = "a spot light", .type = "spot", .tag = LIGHT_SPOT, .fields = SPOT_FIELDS, .finish = finish_spot},
    {0},
};

const family LIGHT_FAMILY = {.noun = "a light", .forms = LIGHT_FORMS, .tagged = true};

bool read_lights(reader *r, const field *f, cJSON *json, void *out) {
    job_document *document = out;
    document->lights = read_list(r, f, json, read_nested, sizeof(light_spec), LIMIT_LIGHTS, &document->light_count);
    if (!document->lights) {
        return false;
    }
    size_t suns = 0;
    for (size_t i = 0; i < document->light_count; i++) {
        suns += document->lights[i].type == LIGHT_SUN;
    }
    return suns <= LIMIT_SUNS || reader_too_many(r, "suns", LIMIT_SUNS);
}

static bool has_emitter(const job_document *document) {
    for (size_t i = 0; i < document->object_count; i++) {
        const object_spec *object = &document->objects[i];
        bool emits = brightest(document->materials[object->material].emission) > 0;
        for (size_t c = 0; object_has_mesh(object) && c < object->mesh.change_count; c++) {
            emits = emits || brightest(document->materials[object->mesh.changes[c].material].emission) > 0;
        }
        if (emits) {
            return true;
        }
    }
    return false;
}

bool add_studio_light(reader *r, cJSON *root) {
    static const field LIGHTS = {.key = "lights", .family = &LIGHT_FAMILY};
    job_document *document = r->document;
    if (json_member(root, "environment") || document->light_count > 0 || has_emitter(document)) {
        return true;
    }
    cJSON *studio = cJSON_Parse(STUDIO_LIGHT);
    if (!studio) {
        return reader_no_memory(r);
    }
    cJSON *environment = json_member(studio, "environment");
    cJSON *lights = json_member(studio, "lights");
    bool valid = read_family(r, &ENVIRONMENT_FAMILY, environment, &document->environment) &&
                 read_lights(r, &LIGHTS, lights, document);
    if (valid && r->writes_defaults) {
        cJSON_DeleteItemFromObjectCaseSensitive(root, "lights");
        valid = reader_write_default(r, root, "environment", environment) &&
                reader_write_default(r, root, "lights", lights);
    }
    cJSON_Delete(studio);
    return valid;
}
