/* Turns the change in hand into a document. */
#include "core/scene/frames/source.h"

/* A frame's own data: URIs were not there when the batch was bound. */
static bool show_frame(frame_source *source) {
    job_document *frame = &source->frame;
    for (size_t i = source->working_files.count; i < frame->file_count; i++) {
        document_bind_embedded(&frame->files[i]);
    }
    for (touched_object *each = source->touched; each < source->touched + source->touched_count; each++) {
        if (!each->is_removed && !object_name_arrays(&source->change, &each->spec)) {
            return false;
        }
    }
    source->shown = *frame;
    source->shown.memory = (arena){0};
    source->shown.last_material_id = source->batch->last_material_id;
    return true;
}

/* Those of the base keep their order, and new ones follow. */
static bool list_objects(frame_source *source) {
    const job_document *batch = source->batch;
    object_spec *objects = reader_alloc(&source->change, batch->object_count + source->touched_count, sizeof *objects);
    const touched_object **changes = reader_alloc(&source->change, batch->object_count, sizeof(touched_object *));
    if (!objects || !changes) {
        return false;
    }
    const touched_object *end = source->touched + source->touched_count;
    for (const touched_object *each = source->touched; each < end; each++) {
        if (frame_slot(source, each->slot)->json) {
            changes[frame_slot(source, each->slot)->number] = each;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < batch->object_count; i++) {
        if (!changes[i] || !changes[i]->is_removed) {
            objects[count++] = changes[i] ? changes[i]->spec : batch->objects[i];
        }
    }
    for (const touched_object *each = source->touched; each < end; each++) {
        if (!frame_slot(source, each->slot)->json) {
            objects[count++] = each->spec;
        }
    }
    source->shown.objects = objects;
    source->shown.object_count = count;
    return true;
}

bool frame_complete(frame_source *source) {
    job_document *shown = &source->shown;
    if (!source->frame.frames.changes_scene) {
        *shown = *source->batch;
        shown->memory = (arena){0};
        shown->frames = (frames_spec){0};
        shown->view = source->frame.view;
        return true;
    }
    if (!show_frame(source) || !list_objects(source)) {
        return false;
    }
    while (shown->material_count < source->most_materials) {
        shown->materials[shown->material_count++] = BLANK_MATERIAL;
    }
    if (source->has_environment) {
        return true;
    }
    /* The reader allocates from the frame's arena. */
    job_document *frame = &source->frame;
    frame->objects = shown->objects;
    frame->object_count = shown->object_count;
    bool ok = add_studio_light(&source->change, JSON_EMPTY_OBJECT);
    shown->environment = frame->environment;
    shown->lights = frame->lights;
    shown->light_count = frame->light_count;
    return ok;
}

static uint32_t extract_material(frame_source *source, uint32_t index) {
    job_document *shown = &source->shown;
    shown->materials[shown->material_count] = source->frame.materials[index];
    return (uint32_t)shown->material_count++;
}

static bool extract_object(frame_source *source, object_spec object) {
    object.material = extract_material(source, object.material);
    if (object_has_mesh(&object)) {
        material_change *changes = reader_alloc(&source->change, object.mesh.change_count, sizeof *changes);
        if (!changes) {
            return false;
        }
        for (size_t i = 0; i < object.mesh.change_count; i++) {
            changes[i] = object.mesh.changes[i];
            changes[i].material = extract_material(source, changes[i].material);
        }
        object.mesh.changes = changes;
    }
    source->shown.objects[source->shown.object_count++] = object;
    return true;
}

bool frame_extract(frame_source *source) {
    /* That changes how the meshes of untouched objects are read. */
    if (source->changes_attribute) {
        return frame_complete(source);
    }
    if (!show_frame(source)) {
        return false;
    }
    job_document *shown = &source->shown;
    size_t added = source->frame.material_count - source->base_material_count;
    size_t most_materials = source->patched_count + added;
    for (const touched_object *each = source->touched; each < source->touched + source->touched_count; each++) {
        most_materials += each->is_removed ? 0 : object_material_count(&each->spec);
    }
    shown->materials = reader_alloc(&source->change, most_materials, sizeof *shown->materials);
    shown->objects = reader_alloc(&source->change, source->touched_count, sizeof *shown->objects);
    shown->material_count = shown->light_count = 0;
    shown->environment = source->changes_environment ? shown->environment : NO_ENVIRONMENT;
    bool ok = shown->materials && shown->objects;
    for (size_t i = 0; ok && i < source->patched_count + added; i++) {
        extract_material(source, i < added ? (uint32_t)(source->base_material_count + i) : source->patched[i - added]);
    }
    for (size_t i = 0; ok && i < source->touched_count; i++) {
        ok = source->touched[i].is_removed || extract_object(source, source->touched[i].spec);
    }
    return ok;
}
