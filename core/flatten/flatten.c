#include "core/flatten/flatten.h"

#include "core/base/srgb.h"
#include "core/flatten/draft.h"

void draft_sections(const scene_draft *draft, byte_span out[SECTION_COUNT]) {
    const byte_span sections[SECTION_COUNT] = {
        [SECTION_SUMMARY] = SPAN_OF(&draft->summary, 1),
        [SECTION_PROTOTYPES] = SPAN_OF(draft->prototypes, draft->prototype_count),
        [SECTION_PRIMITIVES] = SPAN_OF(draft->primitives, draft->primitive_count),
        [SECTION_ATTRIBUTES] = SPAN_OF(draft->attributes, draft->attribute_count),
        [SECTION_INSTANCES] = SPAN_OF(draft->instances, draft->instance_count),
        [SECTION_MATERIALS] = SPAN_OF(draft->materials, draft->document->material_count),
        [SECTION_EXTRAS] = SPAN_OF(draft->extras, draft->extra_count),
        [SECTION_MOTIONS] = SPAN_OF(draft->motions, draft->motion_count),
        [SECTION_DETAILS] = SPAN_OF(draft->details, draft->detail_count),
        [SECTION_MAPS] = SPAN_OF(draft->maps, draft->map_count),
        [SECTION_TEXELS] = SPAN_OF(draft->texels, draft->texel_count),
        [SECTION_EMITTERS] = SPAN_OF(draft->emitters, draft->emitter_count),
        [SECTION_LIGHT_NODES] = SPAN_OF(draft->light_nodes, draft->light_node_count),
        [SECTION_SKY_PYRAMID] = SPAN_OF(draft->sky_pyramid, draft->sky.pyramid_count),
        [SECTION_RUN_LABELS] = SPAN_OF(draft->run_labels, draft->summary.constants.run_label_count),
        [SECTION_INSTANCE_LABELS] = SPAN_OF(draft->instance_labels, draft->instance_count),
    };
    memcpy(out, sections, sizeof sections);
    memcpy(&out[SECTION_ROSTER], draft->roster.parts, sizeof draft->roster.parts);
}

static bool write_draft(scene_draft *draft, const char *path, kiln_error *error) {
    float srgb_table[256];
    srgb_fill_table(srgb_table);
    byte_span sections[SECTION_COUNT];
    draft_sections(draft, sections);
    sections[SECTION_SRGB_TABLE] = SPAN_OF(srgb_table, 256);
    scene_file scene = scene_file_of(sections);
    scene_measure_outline(&scene, &draft->summary);
    return scene_file_write(path, sections, error);
}

bool draft_take_stock(scene_draft *draft, kiln_error *error) {
    return draft_expand(draft, error) && draft_load_materials(draft, error) && draft_add_sky(draft, error) &&
           draft_load_shapes(draft, error) && draft_survey(draft, error);
}

static bool lay_out(scene_draft *draft, kiln_error *error) {
    draft_choose_origin(draft);
    if (!draft_place(draft, error)) {
        return false;
    }
    draft_add_lights(draft);
    return draft_build_light_tree(draft, error) && draft_write_roster(draft, error);
}

bool flatten_scene(const job_document *document, const char *files_folder, const char *scene_path, error_list *warnings,
                   kiln_error *error) {
    scene_draft draft = {.document = document, .files_folder = files_folder, .warnings = warnings};
    bool ok = draft_take_stock(&draft, error) && lay_out(&draft, error) && write_draft(&draft, scene_path, error);
    draft_close_files(&draft);
    arena_free(&draft.memory);
    return ok;
}
