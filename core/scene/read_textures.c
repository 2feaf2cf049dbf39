/* The keys of a material that take a texture in place of a number or a colour. */
#include "core/base/colormap.h"
#include "core/scene/parts.h"

#include <ctype.h>
#include <float.h>
#include <string.h>

typedef enum {
    TEXTURE_IMAGE,
    TEXTURE_CHECKER,
    TEXTURE_ATTRIBUTE,
} texture_form;

typedef struct {
    texture_form form;
    color_spec checker;
    attribute_colors from_attribute;
    texture_map map;
    double scale[2], offset[2], rotate;
} texture_spec;

static const char *const WRAPS[] = {[WRAP_REPEAT] = "repeat", [WRAP_CLAMP] = "clamp", [WRAP_MIRROR] = "mirror", NULL};
static const char *const CHANNELS[] = {"r", "g", "b", "a", NULL};

/* One number serves for both. */
static bool read_pair(reader *r, const field *f, cJSON *json, void *out) {
    double *pair = out;
    if (json_is_list_of(json, 2)) {
        return read_items(r, f, json, read_number, pair, sizeof *pair);
    }
    if (!cJSON_IsNumber(json)) {
        return reader_expected(r, "a number, or a list of two for u and v", json, NULL);
    }
    return read_number(r, f, json, &pair[0]) && read_number(r, f, json, &pair[1]);
}

#define TEXTURE(member) .offset = offsetof(texture_spec, member)
static const field CHECKER_FIELDS[] = {
    {.key = "checker",
     TEXTURE(checker.values),
     .read = read_color_pair,
     .range = RANGE_UNIT,
     .help = "The two colours, starting at the origin."},
    {.key = "scale",
     TEXTURE(checker.scale),
     .read = read_number,
     .fallback = JSON_NUMBER(2),
     .range = RANGE_POSITIVE,
     .help = "Squares along u and along v."},
    {0},
};

static const field IMAGE_FIELDS[] = {
    {.key = "image",
     TEXTURE(map.file),
     .read = read_file,
     .aliases = {"file", "texture"},
     .help = "An image file, whose bottom row is at v = 0."},
    {.key = "scale",
     TEXTURE(scale),
     .read = read_pair,
     .range = RANGE_COORDINATE,
     .aliases = {"repeat", "tiling"},
     .shape = EITHER(A_NUMBER, NUMBERS(2)),
     .help = "Scales the texture coordinates; by default 1."},
    {.key = "rotate",
     TEXTURE(rotate),
     .read = read_number,
     .range = RANGE_COORDINATE,
     .help = "Turns the texture coordinates after `scale`, in degrees."},
    {.key = "offset",
     TEXTURE(offset),
     .read = read_pair,
     .range = RANGE_COORDINATE,
     .shape = EITHER(A_NUMBER, NUMBERS(2)),
     .help = "Moves the texture coordinates after `rotate`."},
    {.key = "wrap",
     TEXTURE(map.wrap[0]),
     .read = read_choice,
     .choices = WRAPS,
     .help = "What lies beyond the image's edges; by default it repeats."},
    {.key = "nearest", TEXTURE(map.nearest), .read = read_boolean, .help = "Shows the texels as squares."},
    {.key = "channel",
     TEXTURE(map.channel),
     .read = read_choice,
     .choices = CHANNELS,
     .help = "Where a number comes from; by default r, or a for `alpha`."},
    {.key = "strength",
     TEXTURE(map.strength),
     .read = read_number,
     .range = RANGE_LIGHT,
     .help = "Multiplies the value, or a normal map's tilt; by default 1."},
    {0},
};

static bool read_range(reader *r, const field *f, cJSON *json, void *out) {
    double *ends = out;
    if (!json_is_list_of(json, 2)) {
        return reader_expected(r, "the values at the colour map's ends, as [low, high]", json, NULL);
    }
    return read_items(r, f, json, read_number, ends, sizeof *ends) &&
           (ends[0] != ends[1] || reader_fail(r, "the two ends are equal; leave \"range\" out to span all the values"));
}

static const field ATTRIBUTE_FIELDS[] = {
    {.key = "attribute",
     TEXTURE(from_attribute.attribute),
     .read = read_name,
     .aliases = {"property"},
     .help = "A numeric property of a PLY's vertices."},
    {.key = "colormap",
     TEXTURE(from_attribute.colormap),
     .read = read_choice,
     .fallback = JSON_STRING("viridis"),
     .choices = COLORMAP_NAMES,
     .aliases = {"cmap"},
     .help = "The colours that stand for its values."},
    {.key = "range",
     TEXTURE(from_attribute.range),
     .read = read_range,
     .range = {.min = -FLT_MAX, .max = FLT_MAX},
     .shape = NUMBERS(2),
     .help = "The values at the map's ends; by default the least and the greatest."},
    {0},
};

static const form TEXTURE_FORMS[] = {
    {.noun = "an image texture", .markers = {"image"}, .tag = TEXTURE_IMAGE, .fields = IMAGE_FIELDS},
    {.noun = "a checker", .markers = {"checker"}, .tag = TEXTURE_CHECKER, .fields = CHECKER_FIELDS},
    {.noun = "a colour map", .markers = {"attribute"}, .tag = TEXTURE_ATTRIBUTE, .fields = ATTRIBUTE_FIELDS},
    {0},
};

const family TEXTURE_FAMILY = {.noun = "a texture", .forms = TEXTURE_FORMS, .tagged = true};

#define MAPPED(slot, member) [slot] = {#member, offsetof(material_spec, member)}
static const struct {
    const char *key;
    size_t offset; /* Of the number or colour that the image multiplies. */
} MAPPED_KEYS[MAP_COUNT] = {
    [MAP_COLOR] = {"color", offsetof(material_spec, color.values)},
    MAPPED(MAP_EMISSION, emission),
    MAPPED(MAP_SPECULAR_COLOR, specular_color),
    MAPPED(MAP_SHEEN, sheen),
    [MAP_NORMAL] = {"normal"},
    [MAP_CLEARCOAT_NORMAL] = {"clearcoat_normal"},
    MAPPED(MAP_ALPHA, alpha),
    MAPPED(MAP_METALLIC, metallic),
    MAPPED(MAP_ROUGHNESS, roughness),
    MAPPED(MAP_TRANSMISSION, transmission),
    MAPPED(MAP_SPECULAR, specular),
    MAPPED(MAP_CLEARCOAT, clearcoat),
    MAPPED(MAP_CLEARCOAT_ROUGHNESS, clearcoat_roughness),
    MAPPED(MAP_SHEEN_ROUGHNESS, sheen_roughness),
};

static bool is_normal_map(map_slot slot) {
    return slot == MAP_NORMAL || slot == MAP_CLEARCOAT_NORMAL;
}

static bool read_plain(reader *r, const field *f, cJSON *json, map_slot slot, void *value) {
    if (is_normal_map(slot) ||
        (cJSON_IsString(json) && isalpha((unsigned char)json->valuestring[0]) && strchr(json->valuestring, '.'))) {
        const char *plain = slot < MAP_NORMAL ? "a colour or a texture" : "a number or a texture";
        return reader_expected(r, is_normal_map(slot) ? "a texture" : plain, json,
                               "write an image as {\"image\": \"wood.png\"}");
    }
    return slot < MAP_NORMAL ? read_color(r, f, json, value) : read_number(r, f, json, value);
}

/* Scales, turns counter-clockwise and then moves the coordinates. */
static texture_map map_of(const texture_spec *texture) {
    double cosine = cos(radians(texture->rotate));
    double sine = sin(radians(texture->rotate));
    texture_map map = texture->map;
    const double rows[2][3] = {{cosine * texture->scale[0], -sine * texture->scale[1], texture->offset[0]},
                               {sine * texture->scale[0], cosine * texture->scale[1], texture->offset[1]}};
    memcpy(map.uv_rows, rows, sizeof rows);
    map.wrap[1] = map.wrap[0];
    return map;
}

bool read_mapped(reader *r, const field *f, cJSON *json, void *out) {
    material_spec *material = out;
    map_slot slot = 0;
    while (strcmp(MAPPED_KEYS[slot].key, f->key) != 0) {
        slot++;
    }
    void *value = (char *)material + MAPPED_KEYS[slot].offset;
    if (!cJSON_IsObject(json)) {
        return read_plain(r, f, json, slot, value);
    }
    texture_spec texture = {.map = TEXTURE_MAP_OF(NO_FILE), .scale = {1, 1}};
    texture.map.channel = slot == MAP_ALPHA ? 3 : 0;
    if (!read_nested(r, f, json, &texture)) {
        return false;
    }
    if (texture.form == TEXTURE_CHECKER) {
        material->color = texture.checker;
        material->color.kind = COLOR_CHECKER;
        return slot == MAP_COLOR || reader_fail(r, "only \"color\" can be a checker; use an image here");
    }
    if (texture.form == TEXTURE_ATTRIBUTE) {
        material->color =
            (color_spec){.kind = COLOR_ATTRIBUTE, .values = {{1, 1, 1}}, .from_attribute = texture.from_attribute};
        return slot == MAP_COLOR || reader_fail(r, "only \"color\" can come from an attribute");
    }
    double strength = texture.map.strength;
    if (!is_normal_map(slot) && strength > f->range.max) {
        return reader_fail_at(r, "strength", "expected at most %g, found %g", f->range.max, strength);
    }
    if (slot < MAP_NORMAL) {
        *(dvec3 *)value = (dvec3){strength, strength, strength};
    } else if (!is_normal_map(slot)) {
        *(double *)value = strength;
    }
    material->maps = material->maps ? material->maps : reader_alloc(r, MAP_COUNT, sizeof *material->maps);
    if (material->maps) {
        material->maps[slot] = map_of(&texture);
    }
    return material->maps != NULL;
}
