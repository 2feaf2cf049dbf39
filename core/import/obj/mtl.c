/* MTL describes Phong shading, which exporters fill in by their own habits; docs/job-document/files.md has the table of
 * meanings. */
#include "core/import/obj/mtl.h"

#include "core/base/box.h"
#include "core/base/limits.h"
#include "core/import/obj/mtl_map.h"
#include "core/import/obj/mtl_syntax.h"
#include "core/import/obj/wavefront.h"

#include <string.h>

typedef enum {
    KD,
    KS,
    KE,
    TF,
    NS,
    NI,
    DISSOLVE,
    TR,
    ILLUM,
    PR, /* From here on, the PBR extension. */
    PM,
    PS,
    PC,
    PCR,
    VALUE_COUNT,
} mtl_value;

static const struct {
    const char *keyword;
    double most;
} value_keywords[VALUE_COUNT] = {
    [KD] = {"Kd", 1},  [KS] = {"Ks", 1},      [KE] = {"Ke", LIMIT_LIGHT}, [TF] = {"Tf", 1},        [NS] = {"Ns", 1e9},
    [NI] = {"Ni", 10}, [DISSOLVE] = {"d", 1}, [TR] = {"Tr", 1},           [ILLUM] = {"illum", 10}, [PR] = {"Pr", 1},
    [PM] = {"Pm", 1},  [PS] = {"Ps", 1},      [PC] = {"Pc", 1},           [PCR] = {"Pcr", 1},
};

typedef struct {
    const mtl_definition *definition;
    bool is_blenders, is_partial;
    bool has[VALUE_COUNT];
    dvec3 values[VALUE_COUNT]; /* A single number is in all three. */
    texture_map maps[MAP_COUNT];
} mtl_draft;

static bool read_value(mtl_draft *draft, mtl_value value, byte_span statement, kiln_error *error) {
    static const char *const prefixes[] = {"-halo", "xyz"};
    byte_span rest = statement;
    byte_span word = wavefront_next_word(&rest);
    if (text_word_is(word, "spectral")) {
        return true;
    }
    statement = text_word_is_any(word, prefixes, 2) ? rest : statement;
    double numbers[3];
    size_t count = wavefront_next_numbers(&statement, numbers, 3);
    if (count == 0 || count == 2) {
        return text_refuse_word(wavefront_next_word(&statement), "a number", error);
    }
    for (size_t i = 0; i < 3; i++) {
        numbers[i] = fmin(fmax(numbers[i < count ? i : 0], 0), value_keywords[value].most);
    }
    draft->values[value] = (dvec3){numbers[0], numbers[1], numbers[2]};
    draft->has[value] = true;
    return true;
}

static bool read_statement(mtl_draft *draft, byte_span keyword, byte_span statement, const model_source *source,
                           model_data *model, kiln_error *error) {
    for (int value = 0; value < VALUE_COUNT; value++) {
        if (text_word_is(keyword, value_keywords[value].keyword)) {
            return read_value(draft, (mtl_value)value, statement, error);
        }
    }
    map_slot slot = MAP_COUNT;
    if (!mtl_is_map(keyword, draft->is_blenders, &slot) || wavefront_name(statement).size == 0) {
        return true;
    }
    if (slot < MAP_COUNT && !draft->maps[slot].used &&
        !mtl_map_read(statement, slot, draft->definition->path, source, model, &draft->maps[slot], error)) {
        return false;
    }
    draft->is_partial |= slot == MAP_COUNT || !draft->maps[slot].used;
    return true;
}

static dvec3 grey(double level) {
    return (dvec3){level, level, level};
}

/* A map multiplies its value, but exporters leave the value out, or black, where the map replaces it. */
static dvec3 factor(const mtl_draft *draft, mtl_value value, map_slot slot, double otherwise) {
    if (draft->maps[slot].used && (dvec3_largest(draft->values[value]) == 0 || draft->is_blenders)) {
        return grey(1);
    }
    return draft->has[value] ? draft->values[value] : grey(otherwise);
}

static double roughness_of(const mtl_draft *draft) {
    if (draft->has[PR] || draft->maps[MAP_ROUGHNESS].used) {
        return factor(draft, PR, MAP_ROUGHNESS, 0).x;
    }
    if (!draft->has[NS]) {
        return 0.5;
    }
    /* Phong's exponent n matches a microfacet width of sqrt(2 / (n + 2)) (Walter et al. 2007). */
    double exponent = draft->values[NS].x;
    return draft->is_blenders ? 1 - sqrt(fmin(exponent / 1000, 1)) : pow(2 / (exponent + 2), 0.25);
}

/* Some exporters mean opacity by Tr, and none means an invisible material. */
static double alpha_of(const mtl_draft *draft) {
    if (draft->has[DISSOLVE] || draft->maps[MAP_ALPHA].used) {
        return factor(draft, DISSOLVE, MAP_ALPHA, 1).x;
    }
    return draft->values[TR].x < 1 ? 1 - draft->values[TR].x : 1;
}

static bool needs_pbr(const mtl_draft *draft) {
    bool needs = false;
    for (int value = PR; value < VALUE_COUNT; value++) {
        needs |= draft->has[value];
    }
    for (int slot = 0; slot < MAP_COUNT; slot++) {
        needs |= draft->maps[slot].used && slot != MAP_COLOR && slot != MAP_EMISSION && slot != MAP_ALPHA;
    }
    return needs;
}

static void apply_illumination(const mtl_draft *draft, material_spec *spec) {
    int model = draft->has[ILLUM] ? (int)draft->values[ILLUM].x : 2;
    dvec3 highlight = factor(draft, KS, MAP_SPECULAR_COLOR, 0);
    double shine = model >= 2 ? dvec3_largest(highlight) : 0;
    bool is_phong = !draft->is_blenders && !draft->has[PM];
    if (is_phong && (model == 6 || model == 7) && draft->values[NI].x > 1) {
        spec->transmission = spec->alpha = 1;
        spec->is_solid = true;
        spec->color.values[0] = dvec3_largest(draft->values[TF]) > 0 ? draft->values[TF] : grey(1);
    } else if (is_phong && (model == 3 || model == 5 || model == 8) &&
               shine > 2 * dvec3_largest(spec->color.values[0])) {
        spec->metallic = 1;
        spec->color.values[0] = highlight;
    } else if (shine > 0) {
        spec->specular = fmin(2 * shine, 1);
        spec->specular_color = dvec3_scale(highlight, 1 / shine);
    } else if (!needs_pbr(draft)) {
        spec->type = MATERIAL_DIFFUSE;
    }
}

static material_spec material_of(const mtl_draft *draft) {
    material_spec spec = PLAIN_PBR_MATERIAL;
    spec.color.values[0] = factor(draft, KD, MAP_COLOR, draft->maps[MAP_COLOR].used ? 1 : 0.8);
    spec.emission = factor(draft, KE, MAP_EMISSION, 0);
    spec.roughness = roughness_of(draft);
    spec.ior = draft->values[NI].x > 1 ? draft->values[NI].x : spec.ior;
    spec.alpha = alpha_of(draft);
    spec.metallic = factor(draft, PM, MAP_METALLIC, 0).x;
    spec.sheen = factor(draft, PS, MAP_SHEEN, 0);
    spec.sheen_roughness = 0.5;
    spec.clearcoat = factor(draft, PC, MAP_CLEARCOAT, 0).x;
    spec.clearcoat_roughness = factor(draft, PCR, MAP_CLEARCOAT_ROUGHNESS, 0).x;
    spec.transmission = draft->is_blenders ? draft->values[TF].x : 0;
    spec.is_solid = spec.transmission > 0;
    apply_illumination(draft, &spec);
    spec.alpha_mode = spec.alpha < 1 || draft->maps[MAP_ALPHA].used ? ALPHA_BLEND : ALPHA_OPAQUE;
    return spec;
}

static bool keep_maps(const mtl_draft *draft, arena *memory, material_spec *spec, kiln_error *error) {
    for (int slot = 0; slot < MAP_COUNT; slot++) {
        if (draft->maps[slot].used) {
            spec->maps = arena_alloc(memory, 1, sizeof draft->maps);
            return spec->maps ? memcpy(spec->maps, draft->maps, sizeof draft->maps) != NULL : error_no_memory(error);
        }
    }
    return true;
}

bool mtl_read(const mtl_definition *definition, const model_source *source, model_data *model, material_spec *out,
              bool *is_partial, kiln_error *error) {
    byte_span top = definition->library;
    mtl_draft draft = {.definition = definition};
    draft.is_blenders = text_word_is(text_next_word(&top), "#") && text_word_is(text_next_word(&top), "blender");
    for (byte_span rest = definition->statements; rest.size > 0;) {
        byte_span statement = wavefront_next_statement(&rest);
        byte_span keyword = wavefront_next_word(&statement);
        if (text_word_is(keyword, "newmtl")) {
            break;
        }
        if (!read_statement(&draft, keyword, statement, source, model, error)) {
            text_blame_line(definition->library, keyword.data, error);
            return error_prefix(error, "%s", definition->path);
        }
    }
    *out = material_of(&draft);
    *is_partial |= draft.is_partial;
    return keep_maps(&draft, source->memory, out, error);
}
