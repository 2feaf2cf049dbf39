#include "core/scene/read/schema.h"

#include "core/json/build.h"
#include "core/scene/read/parts.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const struct {
    value_reader *read;
    const value_shape *shape;
} KNOWN_SHAPES[] = {
    {read_nested, AN_OBJECT},
    {read_number, A_NUMBER},
    {read_float, A_NUMBER},
    {read_whole, A_WHOLE},
    {read_boolean, SHAPE(SHAPE_BOOLEAN)},
    {read_choice, A_CHOICE},
    {read_vector, NUMBERS(3)},
    {read_direction, NUMBERS(3)},
    {read_number_or_vector, EITHER(A_NUMBER, NUMBERS(3))},
    {read_color, A_COLOR},
    {read_color_pair, LIST_OF(A_COLOR, 2, 2)},
    {read_name, TEXT_OF(0, LIMIT_NAME_BYTES)},
    {check_name, TEXT_OF(0, LIMIT_NAME_BYTES)},
    {read_file, TEXT_OF(1, 0)},
};

static const value_shape *shape_of(const field *f) {
    static const value_shape any = {.kind = SHAPE_ANY};
    for (size_t i = 0; !f->shape && i < sizeof KNOWN_SHAPES / sizeof *KNOWN_SHAPES; i++) {
        if (KNOWN_SHAPES[i].read == f->read) {
            return KNOWN_SHAPES[i].shape;
        }
    }
    return f->shape ? f->shape : &any;
}

/* "a camera's motion" is CameraMotion. */
static void name_family(const family *kinds, bool is_change, char *out, size_t size) {
    size_t length = 0;
    for (const char *c = strchr(kinds->noun, ' '); c && *c && length + 1 < size; c++) {
        if (isalpha((unsigned char)*c) && c[-1] != '\'') {
            out[length++] = (char)(c[-1] == ' ' ? toupper(*c) : *c);
        }
    }
    (void)snprintf(out + length, size - length, "%s", is_change ? "Change" : "");
}

static void add_bounds(const value_shape *shape, const char *least, const char *most, cJSON *out) {
    if (shape->least) {
        cJSON_AddNumberToObject(out, least, (double)shape->least);
    }
    if (shape->most) {
        cJSON_AddNumberToObject(out, most, (double)shape->most);
    }
}

static void add_scalar(const field *f, const value_shape *shape, cJSON *out) {
    if ((shape->kind == SHAPE_NUMBER || shape->kind == SHAPE_WHOLE) && f->range.min < f->range.max) {
        cJSON_AddNumberToObject(out, f->range.above_min ? "exclusiveMinimum" : "minimum", f->range.min);
        cJSON_AddNumberToObject(out, f->range.below_max ? "exclusiveMaximum" : "maximum", f->range.max);
    }
    for (const char *const *choice = f->choices; shape->kind == SHAPE_CHOICE && *choice; choice++) {
        json_add(json_ensure(out, "enum", cJSON_CreateArray), NULL, cJSON_CreateString(*choice));
    }
    if (shape->pattern) {
        cJSON_AddStringToObject(out, "pattern", shape->pattern);
    }
    add_bounds(shape, "minLength", "maxLength", out);
}

static cJSON *add_alternative(cJSON *out) {
    return json_add(json_ensure(out, "anyOf", cJSON_CreateArray), NULL, cJSON_CreateObject());
}

/* In a change, null removes a key. Returns the place for what else it may be. */
static cJSON *allow_null(cJSON *out, bool in_change) {
    if (!in_change) {
        return out;
    }
    cJSON *other = add_alternative(out);
    cJSON_AddStringToObject(add_alternative(out), "type", "null");
    return other;
}

static void add_required(cJSON *out, const char *key) {
    json_add(json_ensure(out, "required", cJSON_CreateArray), NULL, cJSON_CreateString(key));
}

/* A value whose place in the schema has been made, and is still to be filled. */
typedef struct gap {
    const field *of;
    const value_shape *shape;
    bool in_change; /* Within a change, every object is a change too. */
    cJSON *out;
    struct gap *next;
} gap;

typedef struct {
    const schema_library *library;
    gap *gaps;
    arena memory;
} schema_writer;

static void leave_gap(schema_writer *writer, gap place) {
    gap *kept = arena_alloc(&writer->memory, 1, sizeof *kept);
    if (kept) {
        *kept = place;
        kept->next = writer->gaps;
        writer->gaps = kept;
    }
}

static void add_field(schema_writer *writer, const field *f, bool in_change, cJSON *out) {
    if (f->help) {
        cJSON_AddStringToObject(out, "description", f->help);
    }
    leave_gap(writer, (gap){f, shape_of(f), in_change, .out = allow_null(out, in_change)});
    if (f->fallback && !in_change && !cJSON_IsObject(f->fallback)) {
        json_add(out, "default", cJSON_Duplicate(f->fallback, true));
    }
}

static void add_fields(schema_writer *writer, const form *chosen, const field *table, bool is_change, cJSON *out) {
    for (const field *f = table; f && f->key; f++) {
        add_field(writer, f, is_change, cJSON_AddObjectToObject(json_member(out, "properties"), f->key));
        bool is_only_marker = chosen->markers[0] && !chosen->markers[1] && strcmp(chosen->markers[0], f->key) == 0;
        if (!is_change && (f->required || is_only_marker)) {
            add_required(out, f->key);
        }
    }
}

static void add_form(schema_writer *writer, const family *kinds, const form *chosen, bool is_change, cJSON *out) {
    cJSON_AddStringToObject(out, "title", chosen->noun);
    cJSON_AddStringToObject(out, "type", "object");
    cJSON *properties = cJSON_AddObjectToObject(out, "properties");
    if (is_change) {
        cJSON_AddStringToObject(cJSON_AddObjectToObject(out, "additionalProperties"), "type", "null");
    } else {
        cJSON_AddFalseToObject(out, "additionalProperties");
    }
    if (chosen->type) {
        cJSON *type = cJSON_AddObjectToObject(properties, "type");
        cJSON_AddStringToObject(type, "description", "What kind it is, which says what other keys it takes.");
        cJSON_AddStringToObject(allow_null(type, is_change), "const", chosen->type);
        if (!is_change && !(kinds->fallback_type && strcmp(kinds->fallback_type->valuestring, chosen->type) == 0)) {
            add_required(out, "type");
        }
    }
    for (size_t i = 0; !is_change && chosen->markers[1] && i < 2; i++) {
        add_required(add_alternative(out), chosen->markers[i]);
    }
    add_fields(writer, chosen, chosen->fields, is_change, out);
    add_fields(writer, chosen, kinds->shared_fields, is_change, out);
}

static void add_family(schema_writer *writer, const family *kinds, bool is_change, cJSON *out) {
    for (const form *each = kinds->forms; each->noun; each++) {
        add_form(writer, kinds, each, is_change, kinds->forms[1].noun ? add_alternative(out) : out);
    }
}

static void refer(schema_writer *writer, const family *kinds, bool is_change, cJSON *out) {
    const schema_library *library = writer->library;
    char name[64];
    char reference[128];
    name_family(kinds, is_change, name, sizeof name);
    (void)snprintf(reference, sizeof reference, "%s%s", library->prefix, name);
    cJSON_AddStringToObject(out, "$ref", reference);
    cJSON *definition =
        json_member(library->definitions, name) ? NULL : cJSON_AddObjectToObject(library->definitions, name);
    if (definition) {
        add_family(writer, kinds, is_change, definition);
    }
}

static void fill_gap(schema_writer *writer, const gap *place) {
    static const char *const types[SHAPE_EITHER + 1] = {
        [SHAPE_NULL] = "null",     [SHAPE_BOOLEAN] = "boolean", [SHAPE_NUMBER] = "number", [SHAPE_WHOLE] = "integer",
        [SHAPE_CHOICE] = "string", [SHAPE_TEXT] = "string",     [SHAPE_LIST] = "array",    [SHAPE_MAP] = "object"};
    const value_shape *shape = place->shape;
    cJSON *out = place->out;
    if (types[shape->kind]) {
        cJSON_AddStringToObject(out, "type", types[shape->kind]);
    }
    gap item = {place->of, shape->item, .in_change = place->in_change && shape->kind != SHAPE_LIST};
    switch (shape->kind) {
    case SHAPE_OBJECT:
    case SHAPE_CHANGE:
        refer(writer, shape->family ? shape->family : place->of->family,
              place->in_change || shape->kind == SHAPE_CHANGE, out);
        return;
    case SHAPE_LIST:
        item.out = cJSON_AddObjectToObject(out, "items");
        add_bounds(shape, "minItems", "maxItems", out);
        break;
    case SHAPE_MAP:
        item.out = allow_null(cJSON_AddObjectToObject(out, "additionalProperties"), place->in_change);
        add_bounds(shape, "minProperties", "maxProperties", out);
        break;
    case SHAPE_EITHER:
        item.out = add_alternative(out);
        leave_gap(writer, (gap){place->of, shape->other, place->in_change,
                                .out = shape->other->kind == SHAPE_EITHER ? out : add_alternative(out)});
        break;
    default:
        add_scalar(place->of, shape, out);
        return;
    }
    leave_gap(writer, item);
}

static void fill_gaps(schema_writer *writer) {
    while (writer->gaps) {
        const gap *place = writer->gaps;
        writer->gaps = place->next;
        fill_gap(writer, place);
    }
    arena_free(&writer->memory);
}

void schema_of_field(const schema_library *library, const field *f, cJSON *out) {
    schema_writer writer = {.library = library};
    add_field(&writer, f, false, out);
    fill_gaps(&writer);
}

cJSON *schema_of_job(void) {
    cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "$schema", "https://json-schema.org/draft/2020-12/schema");
    cJSON_AddStringToObject(root, "description",
                            "A Raykiln job. Lengths are in metres and angles in degrees, and +Y is up. A colour is "
                            "[r, g, b] in linear Rec. 709, one number for a grey, or \"#rrggbb\" in sRGB.");
    cJSON *definitions = cJSON_CreateObject();
    schema_writer writer = {.library = &(schema_library){definitions, "#/$defs/"}};
    add_family(&writer, &JOB_FAMILY, false, root);
    fill_gaps(&writer);
    json_add(root, "$defs", definitions);
    return root;
}
