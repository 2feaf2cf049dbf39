/* "materials", and an object's "material". */
#include "core/scene/read/parts.h"

#include <string.h>

#define DEFAULT_GREY 0.8

#define MATERIAL(member) .key = #member, .offset = offsetof(material_spec, member)
/* The reader of a key that may be a texture is given the whole material. */
#define MAPPED(name, accepted) .key = #name, .read = read_mapped, .family = &TEXTURE_FAMILY, .shape = (accepted)
#define MAPPED_COLOR(name) MAPPED(name, EITHER(A_COLOR, AN_OBJECT))
#define MAPPED_NUMBER(name) MAPPED(name, EITHER(A_NUMBER, AN_OBJECT))
#define MAPPED_INDEX(name) MAPPED(name, EITHER(EITHER(A_NUMBER, NUMBERS(3)), AN_OBJECT))
#define COLOR_FIELD                                                                                                    \
    MAPPED_COLOR(color), .fallback = JSON_NUMBER(DEFAULT_GREY), .range = RANGE_UNIT,                                   \
                         .aliases = {"albedo", "base_color", "texture"}, .help = "The surface's colour."
#define ROUGHNESS_FIELD                                                                                                \
    MAPPED_NUMBER(roughness), .fallback = JSON_NUMBER(0), .range = RANGE_UNIT, .aliases = {"fuzz"},                    \
                              .help = "0 is polished. Its square is GGX's alpha."
#define IOR_FIELD                                                                                                      \
    MAPPED_NUMBER(ior), .fallback = JSON_NUMBER(1.5), .range = {.min = 0.1, .max = 10},                                \
                        .help = "The index of refraction."

static const field DIFFUSE_FIELDS[] = {{COLOR_FIELD}, {0}};
static const field METAL_FIELDS[] = {{COLOR_FIELD}, {ROUGHNESS_FIELD}, {0}};

static const field CONDUCTOR_FIELDS[] = {
    {MAPPED_INDEX(eta), .required = true, .range = {.max = 1000}, .help = "The real part of the index of refraction."},
    {MAPPED_INDEX(k), .required = true, .range = {.max = 1000},
     .help = "The imaginary part of the index of refraction."},
    {ROUGHNESS_FIELD},
    {0},
};

static const field GLASS_FIELDS[] = {
    {IOR_FIELD},
    {ROUGHNESS_FIELD},
    {0},
};

#define SHARE_FIELD(name, value) MAPPED_NUMBER(name), .fallback = JSON_NUMBER(value), .range = RANGE_UNIT
#define TINT_FIELD(name, value) MAPPED_COLOR(name), .fallback = JSON_NUMBER(value), .range = RANGE_UNIT
#define ALPHA_FIELDS                                                                                                   \
    {SHARE_FIELD(alpha, 1), .aliases = {"opacity"}, .help = "The part of the light that the surface stops."}, {        \
        MATERIAL(alpha_cutoff), .read = read_number, .range = RANGE_UNIT,                                              \
                                .help = "Makes `alpha` a mask, which is whole from this value up."                     \
    }

static const field PBR_FIELDS[] = {
    {COLOR_FIELD},
    {SHARE_FIELD(metallic, 0), .aliases = {"metalness"}, .help = "0 for a dielectric and 1 for a metal."},
    {ROUGHNESS_FIELD},
    {MAPPED(normal, AN_OBJECT), .aliases = {"normal_map", "bump"},
     .help = "A tangent-space normal map, with green towards +v."},
    ALPHA_FIELDS,
    {SHARE_FIELD(transmission, 0), .help = "The part of the base that lets light through."},
    {IOR_FIELD},
    {.key = "thin",
     .offset = offsetof(material_spec, is_solid),
     .read = read_boolean,
     .fallback = JSON_FALSE,
     .help = "Light goes through a sheet unbent, in place of entering a solid."},
    {MATERIAL(attenuation_color), .read = read_color, .fallback = JSON_NUMBER(1), .range = RANGE_UNIT,
     .help = "What is left of white light after `attenuation_distance` in the solid."},
    {MATERIAL(attenuation_distance), .read = read_number, .fallback = JSON_NUMBER(1), .range = RANGE_POSITIVE,
     .help = "The distance at which `attenuation_color` is reached."},
    {SHARE_FIELD(specular, 1), .help = "The strength of a non-metal's reflection."},
    {TINT_FIELD(specular_color, 1), .help = "The head-on tint of a non-metal's reflection."},
    {SHARE_FIELD(clearcoat, 0), .aliases = {"coat"}, .help = "The strength of a varnish on top."},
    {SHARE_FIELD(clearcoat_roughness, 0), .help = "The varnish's roughness."},
    {MAPPED(clearcoat_normal, AN_OBJECT), .help = "The varnish's normal map."},
    {TINT_FIELD(sheen, 0), .aliases = {"sheen_color"}, .help = "The colour of cloth's glow at its edges."},
    {SHARE_FIELD(sheen_roughness, 0.5), .help = "The spread of that glow."},
    {0},
};

static const field UNLIT_FIELDS[] = {{COLOR_FIELD}, ALPHA_FIELDS, {0}};

static const field FOG_FIELDS[] = {
    {.key = "color",
     .offset = offsetof(material_spec, color.values),
     .read = read_color,
     .fallback = JSON_NUMBER(DEFAULT_GREY),
     .range = RANGE_UNIT,
     .help = "The part of the light that survives each collision."},
    {MATERIAL(density), .read = read_number, .fallback = JSON_NUMBER(1), .range = {.max = LIMIT_COORDINATE},
     .help = "Collisions in a metre."},
    {MATERIAL(anisotropy), .read = read_number, .fallback = JSON_NUMBER(0), .range = {.min = -0.99, .max = 0.99},
     .help = "Positive where light scatters forwards."},
    {0},
};

static bool finish_alpha(reader *r, cJSON *json, void *out) {
    (void)r;
    material_spec *material = out;
    bool blends = material->alpha < 1 || (material->maps && material->maps[MAP_ALPHA].used);
    material->alpha_mode = blends ? ALPHA_BLEND : ALPHA_OPAQUE;
    material->alpha_mode = json_member(json, "alpha_cutoff") ? ALPHA_MASK : material->alpha_mode;
    return true;
}

static bool finish_pbr(reader *r, cJSON *json, void *out) {
    material_spec *material = out;
    material->is_solid = !material->is_solid; /* It was read from "thin". */
    return finish_alpha(r, json, out);
}

static bool finish_unseen(reader *r, cJSON *json, void *out) {
    (void)json;
    dvec3 emission = ((const material_spec *)out)->emission;
    return emission.x + emission.y + emission.z == 0 ||
           reader_fail_at(r, "emission", "this material has no surface to glow; put the emission on another object");
}

static const field MATERIAL_FIELDS[] = {
    {MAPPED_COLOR(emission), .fallback = JSON_NUMBER(0), .range = RANGE_LIGHT,
     .aliases = {"emissive", "radiance", "emit"}, .help = "The radiance that leaves the surface's front."},
    {0},
};

static bool finish_conductor(reader *r, cJSON *json, void *out) {
    (void)json;
    material_spec *metal = out;
    metal->has_eta_k = true;
    dvec3 sum = dvec3_add(metal->eta, metal->k);
    return (sum.x > 0 && sum.y > 0 && sum.z > 0) ||
           reader_fail_at(r, "eta", "\"eta\" and \"k\" are both 0 in one channel; raise one of them");
}

static const form MATERIAL_FORMS[] = {
    {.noun = "a diffuse material", .type = "diffuse", .tag = MATERIAL_DIFFUSE, .fields = DIFFUSE_FIELDS},
    {.noun = "a metal given by eta and k",
     .type = "metal",
     .markers = {"eta", "k"},
     .tag = MATERIAL_METAL,
     .fields = CONDUCTOR_FIELDS,
     .finish = finish_conductor},
    {.noun = "a metal", .type = "metal", .tag = MATERIAL_METAL, .fields = METAL_FIELDS},
    {.noun = "glass", .type = "glass", .tag = MATERIAL_GLASS, .fields = GLASS_FIELDS},
    {.noun = "a pbr material", .type = "pbr", .tag = MATERIAL_PBR, .fields = PBR_FIELDS, .finish = finish_pbr},
    {.noun = "an unlit material",
     .type = "unlit",
     .tag = MATERIAL_UNLIT,
     .fields = UNLIT_FIELDS,
     .finish = finish_alpha},
    {.noun = "fog", .type = "fog", .tag = MATERIAL_FOG, .fields = FOG_FIELDS, .finish = finish_unseen},
    {.noun = "a shadow catcher",
     .type = "shadow_catcher",
     .tag = MATERIAL_SHADOW_CATCHER,
     .fields = DIFFUSE_FIELDS,
     .finish = finish_unseen},
    {0},
};

const family MATERIAL_FAMILY = {.noun = "a material",
                                .forms = MATERIAL_FORMS,
                                .shared_fields = MATERIAL_FIELDS,
                                .tagged = true,
                                .fallback_type = JSON_STRING("diffuse")};

const material_spec BLANK_MATERIAL = {.alpha = 1};

bool add_material(reader *r, const material_spec *material, uint32_t *index) {
    job_document *document = r->document;
    material_spec *materials =
        reader_grow(r, document->materials, document->material_count, &r->material_capacity, sizeof *materials);
    if (!materials) {
        return false;
    }
    document->materials = materials;
    *index = document->material_count++;
    materials[*index] = *material;
    materials[*index].id = ++document->last_material_id;
    return true;
}

static bool read_named_material(reader *r, cJSON *json) {
    if (strlen(json->string) > LIMIT_NAME_BYTES) {
        return reader_fail(r, "expected a name of at most %d bytes", LIMIT_NAME_BYTES);
    }
    uint32_t *index = name_index_slot(&r->material_names, json->string);
    if (!index) {
        return reader_no_memory(r);
    }
    if (*index != NAME_ABSENT) {
        return reader_duplicate(r);
    }
    /* A wrong material still gets its name, so that the objects that use it add no errors. */
    material_spec material = BLANK_MATERIAL;
    bool valid = read_family(r, &MATERIAL_FAMILY, json, &material);
    material.name = reader_strdup(r, json->string);
    return material.name && add_material(r, &material, index) && valid;
}

bool read_named_materials(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    (void)out;
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, "names and their materials in { }", json, NULL);
    }
    if (cJSON_GetArraySize(json) > LIMIT_NAMED_MATERIALS) {
        return reader_too_many(r, "named materials", LIMIT_NAMED_MATERIALS);
    }
    r->named_materials = json->child;
    bool valid = true;
    for (cJSON *member = json->child; member && !reader_gave_up(r); member = member->next) {
        reader_enter(r, member->string);
        valid &= read_named_material(r, member);
        reader_leave(r);
    }
    return valid;
}

static bool report_unknown_material(reader *r, const char *name) {
    if (!r->named_materials) {
        return reader_fail(r,
                           "unknown material \"%.60s\"; define it in \"materials\", or write one here, such as "
                           "{\"type\": \"glass\"}",
                           name);
    }
    near_miss miss = {.written = name};
    name_list known = {0};
    size_t offered = 0;
    /* A suggestion is not worth a long search. */
    for (const cJSON *named = r->named_materials; named && offered++ < 4096; named = named->next) {
        near_miss_offer(&miss, named->string);
        name_list_add(&known, named->string);
    }
    return reader_unknown(r, "material", &miss, &known);
}

static bool is_grey(dvec3 color, double level) {
    return color.x == level && color.y == level && color.z == level;
}

static bool is_default(const material_spec *material) {
    return material->type == MATERIAL_DIFFUSE && material->color.kind == COLOR_CONSTANT && !material->maps &&
           is_grey(material->color.values[0], DEFAULT_GREY) && is_grey(material->emission, 0);
}

bool read_object_material(reader *r, const field *f, cJSON *json, void *out) {
    uint32_t *index = out;
    if (cJSON_IsString(json)) {
        *index = name_index_find(&r->material_names, json->valuestring);
        if (*index == NAME_ABSENT && r->outer) {
            *index = name_index_find(&r->outer->material_names, json->valuestring);
        }
        if (*index == NAME_REMOVED) {
            return reader_fail(r, "this frame removes the material \"%.60s\"", json->valuestring);
        }
        return *index != NAME_ABSENT || report_unknown_material(r, json->valuestring);
    }
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, "a material's name, or a material in { }", json, NULL);
    }
    material_spec material = BLANK_MATERIAL;
    if (!read_nested(r, f, json, &material)) {
        return false;
    }
    if (!is_default(&material)) {
        return add_material(r, &material, index);
    }
    /* One entry serves whether the default is left out or written out, so both give the same document. */
    bool valid = r->default_material != NAME_ABSENT || add_material(r, &material, &r->default_material);
    *index = r->default_material;
    return valid;
}
