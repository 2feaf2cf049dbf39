#include "core/flatten/scene_file.h"

#include "core/flatten/flatten.h"

#define SCENE_FORMAT ((uint64_t)FLATTEN_VERSION << 32 | 0x43534b52) /* "RKSC" */

bool scene_file_write(const char *path, const byte_span sections[SECTION_COUNT], kiln_error *error) {
    return sections_write(path, SCENE_FORMAT, sections, SECTION_COUNT, false, error);
}

scene_file scene_file_of(const byte_span sections[SECTION_COUNT]) {
    scene_file file = {.summary = (const scene_summary *)sections[SECTION_SUMMARY].data,
                       .prototypes = (const prototype *)sections[SECTION_PROTOTYPES].data,
                       .prototype_count = sections[SECTION_PROTOTYPES].size / sizeof(prototype)};
    memcpy(file.sections, sections, sizeof file.sections);
    return file;
}

bool scene_file_peek(const char *path, scene_file *out, kiln_error *error) {
    byte_span mapping = {0};
    byte_span sections[SECTION_COUNT];
    if (!sections_peek(path, SCENE_FORMAT, &mapping, sections, SECTION_COUNT, error)) {
        return false;
    }
    if (sections[SECTION_SUMMARY].size != sizeof(scene_summary)) {
        file_unmap(&mapping);
        return error_set(error, ERROR_NOT_FOUND, "a stored file is damaged or of another version");
    }
    *out = scene_file_of(sections);
    out->mapping = mapping;
    return true;
}

bool scene_file_open(const char *path, scene_file *out, kiln_error *error) {
    if (!scene_file_peek(path, out, error)) {
        return false;
    }
    if (!seal_check(out->mapping, error)) {
        scene_file_close(out);
        return false;
    }
    return true;
}

void scene_file_close(scene_file *file) {
    file_unmap(&file->mapping);
}

scene_view scene_file_view(const scene_file *file, const byte_span sections[SECTION_COUNT]) {
    return (scene_view){
        .primitives = (const primitive *)sections[SECTION_PRIMITIVES].data,
        .attributes = (const triangle_attributes *)sections[SECTION_ATTRIBUTES].data,
        .instances = (const instance *)sections[SECTION_INSTANCES].data,
        .materials = (const material *)sections[SECTION_MATERIALS].data,
        .extras = (const triangle_extras *)sections[SECTION_EXTRAS].data,
        .motions = (const instance_motion *)sections[SECTION_MOTIONS].data,
        .details = (const material_details *)sections[SECTION_DETAILS].data,
        .maps = (const image_map *)sections[SECTION_MAPS].data,
        .texels = (const vec4 *)sections[SECTION_TEXELS].data,
        .srgb_table = (const float *)sections[SECTION_SRGB_TABLE].data,
        .emitters = (const emitter *)sections[SECTION_EMITTERS].data,
        .light_nodes = (const light_node *)sections[SECTION_LIGHT_NODES].data,
        .sky_pyramid = (const vec4 *)sections[SECTION_SKY_PYRAMID].data,
        .run_labels = (const copy_label *)sections[SECTION_RUN_LABELS].data,
        .instance_labels = (const copy_label *)sections[SECTION_INSTANCE_LABELS].data,
        .constants = file->summary->constants,
    };
}

scene_roster scene_file_roster(const scene_file *file) {
    scene_roster roster;
    memcpy(roster.parts, &file->sections[SECTION_ROSTER], sizeof roster.parts);
    return roster;
}

dbox primitive_bounds(const primitive *shape) {
    if (shape->tags & TAG_SPHERE) {
        return dbox_around(dvec3_from(shape->a), dvec3_from(v3_all(shape->b.x)));
    }
    dbox box = dbox_include(dbox_include(DBOX_EMPTY, dvec3_from(shape->a)), dvec3_from(shape->b));
    return shape->tags & TAG_INSTANCE ? box : dbox_include(box, dvec3_from(shape->c));
}
