/* The keys of a material that take a texture in place of a number or a colour. */
#include "core/base/colormap.h"
#include "core/expr/compile.h"
#include "core/scene/read/parts.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <string.h>

typedef enum {
    TEXTURE_IMAGE,
    TEXTURE_CHECKER,
    TEXTURE_ATTRIBUTE,
    TEXTURE_FORMULA,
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

static bool read_formula(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    if (!cJSON_IsString(json)) {
        return reader_expected(r, "a formula as a string", json, NULL);
    }
    expr_tape *tape = reader_alloc(r, 1, sizeof *tape);
    *(const expr_tape **)out = tape;
    if (!tape || r->texture_operations > LIMIT_TEXTURE_OPERATIONS) {
        return false; /* The reader has been told why. */
    }
    kiln_error error;
    bool ok =
        expr_compile(json->valuestring, &(expr_scope){.domain = EXPR_ON_SURFACE}, &r->document->memory, tape, &error);
    r->texture_operations += ok ? tape->operations : LIMIT_FORMULA_OPERATIONS;
    if (!ok) {
        return reader_fail_with(r, &error);
    }
    return r->texture_operations <= LIMIT_TEXTURE_OPERATIONS ||
           reader_too_many(r, "operations in its textures; name a material to use it again", LIMIT_TEXTURE_OPERATIONS);
}

static const field FORMULA_FIELDS[] = {
    {.key = "expression",
     TEXTURE(map.formula),
     .read = read_formula,
     .aliases = {"formula"},
     .shape = TEXT_OF(0, 0),
     .help = "A formula of the surface's texture coordinates, position and normal."},
    {0},
};

static const form TEXTURE_FORMS[] = {
    {.noun = "an image texture", .markers = {"image"}, .tag = TEXTURE_IMAGE, .fields = IMAGE_FIELDS},
    {.noun = "a checker", .markers = {"checker"}, .tag = TEXTURE_CHECKER, .fields = CHECKER_FIELDS},
    {.noun = "a colour map", .markers = {"attribute"}, .tag = TEXTURE_ATTRIBUTE, .fields = ATTRIBUTE_FIELDS},
    {.noun = "an expression texture", .markers = {"expression"}, .tag = TEXTURE_FORMULA, .fields = FORMULA_FIELDS},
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
    [MAP_NORMAL] = {.key = "normal"},
    [MAP_CLEARCOAT_NORMAL] = {.key = "clearcoat_normal"},
    MAPPED(MAP_ALPHA, alpha),
    MAPPED(MAP_METALLIC, metallic),
    MAPPED(MAP_ROUGHNESS, roughness),
    MAPPED(MAP_TRANSMISSION, transmission),
    MAPPED(MAP_SPECULAR, specular),
    MAPPED(MAP_CLEARCOAT, clearcoat),
    MAPPED(MAP_CLEARCOAT_ROUGHNESS, clearcoat_roughness),
    MAPPED(MAP_SHEEN_ROUGHNESS, sheen_roughness),
    MAPPED(MAP_IOR, ior),
    MAPPED(MAP_ETA, eta),
    MAPPED(MAP_K, k),
};

static bool is_normal_map(map_slot slot) {
    return slot == MAP_NORMAL || slot == MAP_CLEARCOAT_NORMAL;
}

static bool has_three_values(map_slot slot) {
    return slot < MAP_NORMAL || slot >= MAP_ETA;
}

static bool read_plain(reader *r, const field *f, cJSON *json, map_slot slot, void *value) {
    if (slot >= MAP_IOR) {
        return slot == MAP_IOR ? read_number(r, f, json, value) : read_number_or_vector(r, f, json, value);
    }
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

/* Checks that a formula suits the key and the material, and gives it the key's range. */
static bool fit_formula(reader *r, const field *f, map_slot slot, const material_spec *material, texture_map *map) {
    if (is_normal_map(slot)) {
        return reader_fail(r, "a normal map cannot be an expression; use an image here");
    }
    if (map->formula->channels > 1 && !has_three_values(slot)) {
        return reader_fail_at(r, "expression", "\"%s\" takes a number, and this formula gives a colour", f->key);
    }
    /* A metal whose eta and k are both 0 has no reflectance. */
    map->range[0] = slot >= MAP_ETA ? 1e-4 : f->range.min;
    map->range[1] = fmin(f->range.max, LIMIT_FORMULA_EMISSION);
    uint64_t cost = map->formula->cost;
    for (const texture_map *other = material->maps; other && other < material->maps + MAP_COUNT; other++) {
        cost += other->formula ? other->formula->cost : 0;
    }
    if (cost <= LIMIT_MATERIAL_COST) {
        return true;
    }
    kiln_error error;
    error_set(&error, ERROR_TOO_LARGE,
              "this material's formulas have a cost of %" PRIu64 ", and the limit is %d; simplify them, or "
              "render one as an expression job and use its image",
              cost, LIMIT_MATERIAL_COST);
    return reader_fail_with(r, &error);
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
    if (texture.form == TEXTURE_FORMULA && !fit_formula(r, f, slot, material, &texture.map)) {
        return false;
    }
    if (texture.form != TEXTURE_FORMULA && slot >= MAP_IOR) {
        return reader_fail(r, "the only texture that \"%s\" takes is an expression", f->key);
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
    if (has_three_values(slot)) {
        *(dvec3 *)value = (dvec3){strength, strength, strength};
    } else if (!is_normal_map(slot)) {
        *(double *)value = slot == MAP_IOR ? 1.5 : strength; /* Any index that bends light stands in for a formula. */
    }
    material->maps = material->maps ? material->maps : reader_alloc(r, MAP_COUNT, sizeof *material->maps);
    if (material->maps) {
        material->maps[slot] = map_of(&texture);
    }
    return material->maps != NULL;
}
