/* What holds for a whole batch: its names and their IDs, its files, its totals, and the digest of what it stocks. */
#include "core/scene/frames/source.h"

#include <string.h>

#define ORDINARY_SCALE 100.0

void frame_count_user(frame_source *source, const object_spec *object, int step) {
    for (size_t i = 0; i < object_material_count(object); i++) {
        uint32_t index = object_material_at(object, i);
        if (index < source->named_material_count) {
            material_slot *slot = &source->materials[index];
            slot->users += step;
            slot->users_without_file += object_has_mesh(object) && object->mesh.file != NO_FILE ? 0 : step;
        }
    }
}

static bool index_object(frame_source *source, const object_spec *object, const cJSON *json) {
    uint32_t *index = name_index_slot(&source->object_names, object->name);
    if (!index || !lasting_reserve(&source->objects, source->objects.count + 1, sizeof(object_slot))) {
        return false;
    }
    if (*index != NAME_ABSENT) {
        frame_slot(source, *index)->is_ambiguous = true;
        return true;
    }
    *index = (uint32_t)source->objects.count++;
    bool has_own = frame_is_own_material(source, object->material);
    *frame_slot(source, *index) =
        (object_slot){.name = object->name,
                      .json = json,
                      .number = object->number,
                      .material_id = has_own ? source->batch->materials[object->material].id : 0};
    return true;
}

bool frame_index_base(frame_source *source) {
    job_document *batch = source->batch;
    source->named_material_count = cJSON_GetArraySize(json_member(source->root, "materials"));
    source->most_materials = source->base_material_count = batch->material_count;
    source->base_file_count = batch->file_count;
    source->materials = arena_alloc(&batch->memory, source->named_material_count, sizeof *source->materials);
    if (!source->materials ||
        !lasting_copy(&source->working_materials, batch->materials, batch->material_count, sizeof *batch->materials) ||
        !lasting_copy(&source->working_files, batch->files, batch->file_count, sizeof *batch->files)) {
        return false;
    }
    material_slot *slot = source->materials;
    for (const cJSON *json = source->base.named_materials; json; json = json->next) {
        slot++->json = json;
    }
    const object_spec *object = batch->objects;
    for (const cJSON *json = json_member(source->root, "objects")->child; json; json = json->next, object++) {
        source->base_copies += object_copy_count(object);
        frame_count_user(source, object, 1);
        if (object->name && !index_object(source, object, json)) {
            return false;
        }
    }
    sha256_init(&source->stocked);
    return true;
}

/* Each value gives its depth, type, key and contents, so no two trees give the same stream. */
static void hash_value(struct sha256_ctx *hash, const cJSON *top) {
    const cJSON *resume[LIMIT_DOCUMENT_DEPTH];
    size_t depth = 0;
    for (const cJSON *item = top; item || depth > 0;) {
        if (!item) {
            item = resume[--depth];
            continue;
        }
        const double head[] = {(double)depth, item->type & 0xff, item->valuedouble};
        sha256_update(hash, sizeof head, (const uint8_t *)head);
        digest_add_text(hash, item->string);
        digest_add_text(hash, item->valuestring);
        const cJSON *next = depth ? item->next : NULL;
        if (item->child) {
            resume[depth++] = next;
        }
        item = item->child ? item->child : next;
    }
}

/* Such a pose cannot take a model past LIMIT_COORDINATE, unless that is thousands of kilometres wide as it is. */
static bool is_ordinary(const affine *pose) {
    bool ordinary = true;
    for (int row = 0; pose && row < 3; row++) {
        ordinary = ordinary && dvec3_length(affine_row(pose, row)) <= ORDINARY_SCALE &&
                   fabs(pose->m[row][3]) <= LIMIT_COORDINATE / 10;
    }
    return ordinary;
}

static bool has_ordinary_poses(const frame_source *source) {
    bool ordinary = true;
    for (const touched_object *each = source->touched; each < source->touched + source->touched_count; each++) {
        ordinary =
            ordinary && (each->is_removed || (is_ordinary(&each->spec.transform) && is_ordinary(each->spec.motion)));
    }
    return ordinary;
}

/* Any other poses count, so that an import checks them. So does the change's place, which warnings give. */
static void hash_stocked(frame_source *source, const cJSON *change) {
    struct sha256_ctx *hash = &source->stocked;
    bool has_any = json_member(change, "environment") || json_member(change, "materials");
    hash_value(hash, json_member(change, "environment"));
    hash_value(hash, json_member(change, "materials"));
    const cJSON *objects = json_member(change, "objects");
    bool skips_poses = has_ordinary_poses(source);
    for (const cJSON *object = objects ? objects->child : NULL; object; object = object->next) {
        for (const cJSON *member = object->child; member; member = member->next) {
            if (!skips_poses || (strcmp(member->string, "transform") != 0 && strcmp(member->string, "motion") != 0)) {
                digest_add_text(hash, object->string);
                hash_value(hash, member);
                has_any = true;
            }
        }
    }
    if (has_any) {
        kiln_error place = {0};
        frame_name(source, &place);
        sha256_update(hash, sizeof source->number, (const uint8_t *)&source->number);
        digest_add_text(hash, place.message);
    }
}

/* A data: URI stays with its frame. */
static bool remember_files(frame_source *source) {
    const job_document *frame = &source->frame;
    lasting_list *files = &source->working_files;
    if (frame->files != files->items &&
        !(lasting_reserve(files, frame->file_count, sizeof *frame->files) &&
          memcpy(files->items, frame->files, frame->file_count * sizeof *frame->files))) {
        return reader_no_memory(&source->change);
    }
    arena *memory = &source->batch->memory;
    document_file *all = files->items;
    for (size_t i = files->count; i < frame->file_count; i++) {
        document_file file = all[i];
        if (file.embedded.data) {
            continue;
        }
        if (files->count - source->base_file_count == LIMIT_ADDED_NAMES) {
            return reader_too_many(&source->change, "files that its frames name", LIMIT_ADDED_NAMES);
        }
        file.name = arena_strdup(memory, file.name);
        file.pointer = arena_strdup(memory, file.pointer);
        file.line = source->lines ? source->lines->place.lines_passed : 0;
        uint32_t *index = file.name && file.pointer ? name_index_slot(&source->base.file_names, file.name) : NULL;
        if (!index) {
            return reader_no_memory(&source->change);
        }
        *index = (uint32_t)files->count;
        all[files->count++] = file;
    }
    return true;
}

bool frame_remember(frame_source *source, const cJSON *change) {
    const job_document *frame = &source->frame;
    frames_spec *frames = &source->batch->frames;
    const render_settings *render = &frame->view.render;
    uint64_t pixels = (uint64_t)render->width * render->height;
    if (!frames->pixels || pixels > (uint64_t)frames->largest.width * frames->largest.height) {
        frames->largest = *render;
    }
    frames->pixels += pixels;
    frames->paths += (double)pixels * render->samples;
    frames->changes_scene |= frame->frames.changes_scene;
    hash_stocked(source, change);
    for (const touched_object *each = source->touched; each < source->touched + source->touched_count; each++) {
        object_slot *slot = frame_slot(source, each->slot);
        uint32_t copies = each->is_removed ? 0 : (uint32_t)object_copy_count(&each->spec);
        slot->most_copies = copies > slot->most_copies ? copies : slot->most_copies;
    }
    source->most_materials =
        frame->material_count > source->most_materials ? frame->material_count : source->most_materials;
    return (lasting_reserve(&source->working_materials, source->most_materials, sizeof(material_spec)) ||
            reader_no_memory(&source->change)) &&
           remember_files(source) && doubt_change(source, change);
}

/* Each object has as many instance IDs as it has copies in any frame. */
static bool number_instances(frame_source *source) {
    job_document *batch = source->batch;
    uint64_t next = 1;
    size_t named = 0;
    for (size_t number = 0; number < batch->object_count + source->added_objects; number++) {
        size_t copies = 0;
        if (number < batch->object_count) {
            batch->objects[number].instance_id = (uint32_t)next;
            copies = object_copy_count(&batch->objects[number]);
        }
        object_slot *slot = named < source->objects.count ? frame_slot(source, named) : NULL;
        if (slot && slot->number == number) {
            slot->instance_id = (uint32_t)next;
            copies = slot->most_copies > copies ? slot->most_copies : copies;
            named++;
        }
        next += copies;
    }
    return next <= INT32_MAX || reader_too_many(&source->base, "instances in all its frames", INT32_MAX - 1);
}

/* All frames have as many materials, so those of models, which come after, keep their places. */
static bool pad_materials(frame_source *source) {
    job_document *batch = source->batch;
    material_spec *materials = reader_alloc(&source->base, source->most_materials, sizeof *materials);
    for (size_t i = 0; materials && i < source->most_materials; i++) {
        materials[i] = i < batch->material_count ? batch->materials[i] : BLANK_MATERIAL;
    }
    if (materials) {
        batch->materials = materials;
        batch->material_count = source->most_materials;
    }
    return materials != NULL;
}

bool frame_settle(frame_source *source) {
    job_document *batch = source->batch;
    const lasting_list *files = &source->working_files;
    document_file *all = reader_alloc(&source->base, files->count, sizeof *all);
    if (!all) {
        return false;
    }
    batch->files = memcpy(all, files->items, files->count * sizeof *all);
    batch->file_count = files->count;
    batch->frames.stocked = digest_finish(&source->stocked);
    source->is_checked = true;
    doubt_base_ids(batch);
    for (size_t i = 0; batch->frames.changes_scene && i < batch->object_count; i++) {
        if (!object_name_arrays(&source->base, &batch->objects[i])) {
            return false;
        }
    }
    return number_instances(source) && pad_materials(source);
}
