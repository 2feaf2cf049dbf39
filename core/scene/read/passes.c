/* "passes" and "formats" of "render". */
#include "core/scene/read/parts.h"

#include <stdio.h>
#include <string.h>

static bool add_pass(reader *r, cJSON *name, uint32_t *passes) {
    static const field PASS_FIELD = {.key = "pass", .choices = PASS_NAMES};
    pass_kind pass = PASS_COLOR;
    if (!read_choice(r, &PASS_FIELD, name, &pass)) {
        return false;
    }
    bool is_new = !passes_have(*passes, pass);
    *passes |= 1u << pass;
    return is_new || reader_fail(r, "the pass \"%s\" is named twice", PASS_NAMES[pass]);
}

/* As a query string has them: "color,depth". */
static bool add_passes_in_text(reader *r, const char *text, uint32_t *passes) {
    for (;; text++) {
        char name[32];
        size_t length = strcspn(text, ",");
        (void)snprintf(name, sizeof name, "%.*s", (int)(length < sizeof name ? length : sizeof name), text);
        if (!add_pass(r, JSON_STRING(name), passes)) {
            return false;
        }
        text += length;
        if (!*text) {
            return true;
        }
    }
}

static bool read_pass(reader *r, const field *f, cJSON *json, void *passes) {
    (void)f;
    return add_pass(r, json, passes);
}

bool read_passes(reader *r, const field *f, cJSON *json, void *out) {
    if (cJSON_IsString(json)) {
        return add_passes_in_text(r, json->valuestring, out);
    }
    return cJSON_IsArray(json) && json->child
               ? read_items(r, f, json, read_pass, out, 0)
               : reader_expected(r, "a list of one or more passes, such as [\"color\", \"depth\"]", json, NULL);
}

static bool read_format(reader *r, const field *f, cJSON *json, void *out) {
    static const field FORMAT_FIELD = {.key = "format", .choices = FORMAT_NAMES};
    pass_kind pass = (pass_kind)(f->offset / sizeof(image_format));
    image_format format = FORMAT_NPY;
    kiln_error error;
    if (!read_choice(r, &FORMAT_FIELD, json, &format)) {
        return false;
    }
    *(image_format *)out = pass_format(pass, format);
    return pass_check_format(pass, format, &error) || reader_fail(r, "%s", error.message);
}

#define FORMAT_OF(pass, name)                                                                                          \
    .key = (name), .offset = (pass) * sizeof(image_format), .read = read_format, .choices = FORMAT_NAMES,              \
    .shape = A_CHOICE
static const field FORMAT_FIELDS[] = {
    {FORMAT_OF(PASS_COLOR, "color"), .help = "A PNG is tone-mapped sRGB."},
    {FORMAT_OF(PASS_DEPTH, "depth"), .help = "A PNG has 16-bit millimetres: 0 for a miss, and 65535 from there on."},
    {FORMAT_OF(PASS_NORMAL, "normal"), .help = "A PNG runs from -1 to 1."},
    {FORMAT_OF(PASS_ALBEDO, "albedo"), .help = "A PNG is sRGB."},
    {FORMAT_OF(PASS_POSITION, "position"), .help = "Only NPY and EXR can hold it."},
    {FORMAT_OF(PASS_OBJECT_ID, "object_id"), .help = "A PNG has 16 bits, so a larger ID is refused."},
    {FORMAT_OF(PASS_INSTANCE_ID, "instance_id"), .help = "A PNG has 16 bits, so a larger ID fails the job."},
    {FORMAT_OF(PASS_MATERIAL_ID, "material_id"), .help = "A PNG has 16 bits, so a larger ID fails the job."},
    {0},
};

const family FORMATS_FAMILY = {
    .noun = "the formats by pass",
    .forms = (const form[]){{.noun = "the formats by pass", .fields = FORMAT_FIELDS}, {0}},
};

bool finish_passes(reader *r, cJSON *json, render_settings *render) {
    const cJSON *formats = json_member(json, "formats");
    bool has_passes = render->passes != 0;
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        if (!json_member(formats, PASS_NAMES[pass])) {
            continue;
        }
        if (has_passes && !passes_have(render->passes, pass)) {
            return reader_fail_at(r, "formats",
                                  "\"%s\" has a format but is not in \"passes\"; add it there, or remove it",
                                  PASS_NAMES[pass]);
        }
        render->passes |= 1u << pass;
    }
    render->passes = render_passes(render);
    return !render->denoise || passes_have(render->passes, PASS_COLOR) ||
           reader_fail_at(r, "denoise", "only \"color\" is denoised, and it is not among the passes");
}
