/* The keys of an expression job. */
#include "core/expr/compile.h"
#include "core/formulas/tapes.h"
#include "core/scene/read/parts.h"

#include <string.h>

static bool read_formula_text(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    if (!cJSON_IsString(json)) {
        return reader_expected(r, "a formula as a string, such as \"sin(40 * x)\"", json, NULL);
    }
    const char *copy = reader_strdup(r, json->valuestring);
    *(const char **)out = copy;
    return copy != NULL;
}

static bool read_expression(reader *r, const field *f, cJSON *json, void *out) {
    job_document *document = out;
    if (cJSON_IsArray(json)) {
        return reader_expected(r, "one formula", json, "a list of them goes under \"expressions\"");
    }
    document->view.formulas.count = 1;
    document->formulas.texts = reader_alloc(r, 1, sizeof *document->formulas.texts);
    return document->formulas.texts && read_formula_text(r, f, json, document->formulas.texts);
}

static bool read_expressions(reader *r, const field *f, cJSON *json, void *out) {
    job_document *document = out;
    size_t count = 0;
    document->formulas.texts = read_list(r, f, json, read_formula_text, sizeof(const char *), LIMIT_FORMULAS, &count);
    document->view.formulas.count = (uint32_t)count;
    document->view.formulas.is_population = true;
    return document->formulas.texts && (count > 0 || reader_expected(r, "at least one formula", json, NULL));
}

static bool read_input(reader *r, const field *f, cJSON *member, formula_spec *spec) {
    kiln_error error;
    if (!expr_check_name(member->string, &error)) {
        return reader_fail(r, "%s", error.message);
    }
    for (uint32_t i = 0; i < spec->input_count; i++) {
        if (strcmp(spec->input_names[i], member->string) == 0) {
            return reader_duplicate(r);
        }
    }
    const char *name = spec->input_names[spec->input_count] = reader_strdup(r, member->string);
    return name && read_file(r, f, member, &spec->input_files[spec->input_count++]);
}

static bool read_inputs(reader *r, const field *f, cJSON *json, void *out) {
    formula_spec *spec = out;
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, "names and their files, such as {\"photo\": \"cat.png\"}", json, NULL);
    }
    size_t count = cJSON_GetArraySize(json);
    if (count > LIMIT_FORMULA_INPUTS) {
        return reader_too_many(r, "inputs", LIMIT_FORMULA_INPUTS);
    }
    spec->input_names = reader_alloc(r, count, sizeof *spec->input_names);
    spec->input_files = reader_alloc(r, count, sizeof *spec->input_files);
    if (!spec->input_names || !spec->input_files) {
        return false;
    }
    bool valid = true;
    for (cJSON *member = json->child; member; member = member->next) {
        reader_enter(r, member->string);
        valid &= read_input(r, f, member, spec);
        reader_leave(r);
    }
    return valid;
}

static const char *const PRECISIONS[] = {[EXPR_SINGLE] = "single", [EXPR_DOUBLE] = "double", NULL};

#define RENDER(member) .key = #member, .offset = offsetof(job_view, render.member)
static const field CANVAS_FIELDS[] = {
    {RENDER(width), .read = read_whole, .fallback = JSON_NUMBER(1280), .unstated = true,
     .range = {.min = 1, .max = LIMIT_IMAGE_SIDE},
     .help = "The picture's width in pixels. The target, or else the first input, gives the default."},
    {RENDER(height), .read = read_whole, .fallback = JSON_NUMBER(720), .unstated = true,
     .range = {.min = 1, .max = LIMIT_IMAGE_SIDE},
     .help = "The picture's height in pixels. The target, or else the first input, gives the default."},
    {RENDER(seed), .read = read_whole, .fallback = JSON_NUMBER(0), .range = {.max = UINT32_MAX},
     .help = "Selects the random values, alike for all the formulas."},
    {.key = "precision",
     .offset = offsetof(job_view, formulas.precision),
     .read = read_choice,
     .fallback = JSON_STRING("single"),
     .choices = PRECISIONS,
     .aliases = {"dtype"},
     .help = "Of the arithmetic, and of the NPY."},
    {RENDER(exposure), .read = read_number, .fallback = JSON_NUMBER(0), .range = {.min = -64, .max = 64},
     .help = "Stops of brightness, for PNG only."},
    {RENDER(tonemap), .read = read_choice, .fallback = JSON_STRING("none"), .choices = TONEMAP_NAMES,
     .help = "How values above 1 are brought into a PNG's range."},
    {RENDER(formats), .read = read_nested, .family = &FORMATS_FAMILY,
     .help = "The only file to store of each frame's `color`, for a population that has no target."},
    {0},
};

static const family CANVAS_FAMILY = {
    .noun = "an expression job's render settings",
    .forms = (const form[]){{.noun = "an expression job's render settings", .fields = CANVAS_FIELDS}, {0}},
};

static bool table_has(const field *table, const char *key) {
    while (table->key && strcmp(table->key, key) != 0) {
        table++;
    }
    return table->key != NULL;
}

static bool read_canvas(reader *r, const field *f, cJSON *json, void *out) {
    bool valid = true;
    for (cJSON *member = cJSON_IsObject(json) ? json->child : NULL; member; member = member->next) {
        if (table_has(RENDER_FAMILY.forms->fields, member->string) && !table_has(CANVAS_FIELDS, member->string)) {
            valid = reader_fail_at(r, member->string, "\"%s\" applies to scenes, not to an expression job; remove it",
                                   member->string);
        }
    }
    return valid && read_nested(r, f, json, out) && check_pixel_count(r, &((job_view *)out)->render);
}

#define DOCUMENT(member) .offset = offsetof(job_document, member)
const field FORMULA_JOB_FIELDS[] = {
    {.key = "expression",
     .read = read_expression,
     .shape = TEXT_OF(0, 0),
     .help = "A formula that is evaluated at every pixel."},
    {.key = "expressions",
     .read = read_expressions,
     .shape = LIST_OF(TEXT_OF(0, 0), 1, LIMIT_FORMULAS),
     .help = "A population of formulas, each a frame."},
    {.key = "inputs",
     DOCUMENT(formulas),
     .read = read_inputs,
     .aliases = {"images"},
     .shape = MAP_OF(TEXT_OF(1, 0), LIMIT_FORMULA_INPUTS),
     .help = "Images or NPY arrays, by the names under which formulas read them."},
    {.key = "target",
     DOCUMENT(formulas.target_file),
     .read = read_file,
     .help = "The image or NPY array against which each formula is scored."},
    {.key = "render",
     DOCUMENT(view),
     .read = read_canvas,
     .fallback = JSON_EMPTY_OBJECT,
     .family = &CANVAS_FAMILY,
     .shape = AN_OBJECT,
     .help = "The picture's size and precision."},
    {0},
};

static bool check_formats(reader *r, const cJSON *formats, const formula_settings *settings) {
    bool applies = settings->is_population && !settings->is_scored;
    if (!formats || (applies && cJSON_GetArraySize(formats) == (json_member(formats, "color") != NULL))) {
        return true;
    }
    reader_enter(r, "render");
    reader_fail_at(r, "formats", "%s",
                   applies ? "an expression job's only pass is \"color\""
                           : "\"formats\" is for \"expressions\" that have no target; remove it");
    reader_leave(r);
    return false;
}

/* Writing the defaults is for validation, where nothing else compiles the formulas. */
static bool check_formulas(reader *r, const job_document *document) {
    tape_set set = {0};
    bool valid = !r->writes_defaults || tape_set_compile(document, &set, r->errors);
    tape_set_free(&set);
    r->failed |= !valid;
    return valid;
}

/* A size that a file will give is left out. */
static bool write_size(reader *r, cJSON *render, const job_document *document) {
    const render_settings *size = &document->view.render;
    return !r->writes_defaults || document->view.formulas.has_images ||
           ((document->formulas.has_width || reader_write_default(r, render, "width", JSON_NUMBER(size->width))) &&
            (document->formulas.has_height || reader_write_default(r, render, "height", JSON_NUMBER(size->height))));
}

bool finish_formula_job(reader *r, cJSON *json, void *out) {
    job_document *document = out;
    formula_settings *settings = &document->view.formulas;
    if (json_member(json, "expression") && json_member(json, "expressions")) {
        return reader_fail_at(r, "expressions", "\"expressions\" is in place of \"expression\"; remove one of them");
    }
    cJSON *render = json_member(json, "render");
    settings->is_scored = json_member(json, "target") != NULL;
    settings->has_images = settings->is_scored || document->formulas.input_count;
    document->formulas.has_width = json_member(render, "width") != NULL;
    document->formulas.has_height = json_member(render, "height") != NULL;
    document->view.render.samples = 1;
    return check_formats(r, json_member(render, "formats"), settings) && check_formulas(r, document) &&
           write_size(r, render, document);
}
