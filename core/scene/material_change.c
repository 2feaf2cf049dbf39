#include "core/scene/material_change.h"

#include "core/scene/read/parts.h"

#define WHOLE_MATERIAL UINT32_MAX

typedef struct {
    size_t offset, size;
} member_span;

#define MEMBER(name)                                                                                                   \
    { offsetof(material_spec, name), sizeof(((material_spec *)NULL)->name) }
#define NO_MAP MAP_COUNT

/* What each key of a pbr material sets. A change has a bit for each row. */
static const struct {
    const char *key;
    map_slot map;
    member_span members[2];
} KEYS[] = {
    {"color", MAP_COLOR, {MEMBER(color)}},
    {"emission", MAP_EMISSION, {MEMBER(emission)}},
    {"metallic", MAP_METALLIC, {MEMBER(metallic)}},
    {"roughness", MAP_ROUGHNESS, {MEMBER(roughness)}},
    {"normal", MAP_NORMAL, {{0}}},
    {"alpha", MAP_ALPHA, {MEMBER(alpha), MEMBER(alpha_mode)}},
    {"alpha_cutoff", NO_MAP, {MEMBER(alpha_cutoff), MEMBER(alpha_mode)}},
    {"transmission", MAP_TRANSMISSION, {MEMBER(transmission)}},
    {"ior", MAP_IOR, {MEMBER(ior)}},
    {"thin", NO_MAP, {MEMBER(is_solid)}},
    {"specular", MAP_SPECULAR, {MEMBER(specular)}},
    {"specular_color", MAP_SPECULAR_COLOR, {MEMBER(specular_color)}},
    {"clearcoat", MAP_CLEARCOAT, {MEMBER(clearcoat)}},
    {"clearcoat_roughness", MAP_CLEARCOAT_ROUGHNESS, {MEMBER(clearcoat_roughness)}},
    {"clearcoat_normal", MAP_CLEARCOAT_NORMAL, {{0}}},
    {"sheen", MAP_SHEEN, {MEMBER(sheen)}},
    {"sheen_roughness", MAP_SHEEN_ROUGHNESS, {MEMBER(sheen_roughness)}},
    {"attenuation_color", NO_MAP, {MEMBER(attenuation_color)}},
    {"attenuation_distance", NO_MAP, {MEMBER(attenuation_distance)}},
};

enum {
    KEY_COUNT = sizeof KEYS / sizeof *KEYS,
    KEYS_OF_ANY_TYPE = 3, /* The bits of the colour and the emission. */
};

static bool read_change(reader *r, cJSON *json, material_change *change) {
    static const field WHOLE = {.family = &MATERIAL_FAMILY};
    change->name = reader_strdup(r, json->string);
    if (!change->name) {
        return false;
    }
    if (!cJSON_IsObject(json) || json_member(json, "type")) {
        change->keys = WHOLE_MATERIAL;
        return read_object_material(r, &WHOLE, json, &change->material);
    }
    for (uint32_t i = 0; i < KEY_COUNT; i++) {
        change->keys |= json_member(json, KEYS[i].key) ? 1U << i : 0;
    }
    family as_pbr = MATERIAL_FAMILY;
    as_pbr.fallback_type = JSON_STRING("pbr");
    material_spec values = PLAIN_PBR_MATERIAL;
    /* A default that was written out would be a change. */
    bool writes_defaults = r->writes_defaults;
    r->writes_defaults = false;
    bool valid = read_family(r, &as_pbr, json, &values);
    r->writes_defaults = writes_defaults;
    return valid && add_material(r, &values, &change->material);
}

bool read_material_changes(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    mesh_spec *mesh = out;
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, "the names of the file's materials, and the changes to them, in { }", json, NULL);
    }
    material_change *changes = reader_alloc(r, cJSON_GetArraySize(json), sizeof *changes);
    if (!changes) {
        return false;
    }
    mesh->changes = changes;
    name_index seen = {0};
    bool valid = true;
    for (cJSON *member = json->child; member && !reader_gave_up(r); member = member->next) {
        reader_enter(r, member->string);
        uint32_t *slot = name_index_slot(&seen, member->string);
        if (slot && *slot == NAME_ABSENT) {
            *slot = 0;
            valid &= read_change(r, member, &changes[mesh->change_count++]);
        } else {
            valid = slot ? reader_duplicate(r) : reader_no_memory(r);
        }
        reader_leave(r);
    }
    name_index_free(&seen);
    return valid;
}

/* The pbr material that looks most like it. */
static material_spec as_pbr(const material_spec *old) {
    material_spec result = PLAIN_PBR_MATERIAL;
    result.color = old->color;
    result.emission = old->emission;
    result.maps = old->maps;
    result.alpha_mode = old->alpha_mode;
    result.alpha = old->alpha;
    result.alpha_cutoff = old->alpha_cutoff;
    result.hides_back = old->hides_back;
    result.roughness = 1;
    return result;
}

bool material_change_keeps_map(const material_change *change, map_slot slot) {
    bool keeps = change->keys != WHOLE_MATERIAL;
    for (uint32_t i = 0; keeps && i < KEY_COUNT; i++) {
        keeps = KEYS[i].map != slot || !(change->keys >> i & 1);
    }
    return keeps;
}

void material_change_apply(const material_change *change, const material_spec *values, material_spec *target) {
    if (change->keys == WHOLE_MATERIAL) {
        *target = *values;
        return;
    }
    if (target->type != MATERIAL_PBR && change->keys & ~KEYS_OF_ANY_TYPE) {
        *target = as_pbr(target);
    }
    for (uint32_t i = 0; i < KEY_COUNT; i++) {
        if (!(change->keys >> i & 1)) {
            continue;
        }
        for (const member_span *member = KEYS[i].members; member < KEYS[i].members + 2; member++) {
            memcpy((char *)target + member->offset, (const char *)values + member->offset, member->size);
        }
        if (KEYS[i].map != NO_MAP) {
            target->maps[KEYS[i].map] = values->maps ? values->maps[KEYS[i].map] : (texture_map){0};
        }
        if (KEYS[i].members->offset == offsetof(material_spec, attenuation_color) &&
            target->attenuation_distance == 0) {
            target->attenuation_distance = values->attenuation_distance;
        }
    }
}
