#include "core/batch/assembly.h"
#include "core/batch/forestock.h"
#include "core/batch/stock_index.h"
#include "core/flatten/flatten.h"
#include "core/scene/frames.h"

#include <stdio.h>

#define INDEX_FORMAT ((uint64_t)FLATTEN_VERSION << 32 | 0x54534b52) /* "RKST" */

enum {
    SPARE_BYTES = 4 << 20 /* For the loose world's own primitives, and tables that grow. */
};

/* What the limits of a scene count, with its models' parts and lights. */
typedef struct {
    size_t copies, lights, suns;
} scene_tally;

typedef struct {
    job_document *batch;
    const char *files_folder;
    error_list *warnings;
    assembly frames;
    stock_index index;
    scene_tally base;
} stock_importer;

static void index_path(const char *folder, char out[PATH_MAX]) {
    (void)snprintf(out, PATH_MAX, "%s/stock", folder);
}

bool stock_read_index(const char *folder, stock_index *out, kiln_error *error) {
    char path[PATH_MAX];
    index_path(folder, path);
    byte_span file = {0};
    byte_span section = {0};
    if (!sections_map(path, INDEX_FORMAT, &file, &section, 1, error)) {
        return false;
    }
    *out = *(const stock_index *)section.data;
    file_unmap(&file);
    return true;
}

bool stock_measure(const char *folder, stock_size *out, kiln_error *error) {
    stock_index index;
    bool ok = stock_read_index(folder, &index, error);
    if (ok) {
        *out = index.size;
    }
    return ok;
}

/* Frames come upon the same things again. Each is told once, of the first frame. */
static void keep_warnings(const stock_importer *self, error_list *found, bool is_of_frame) {
    for (kiln_error *warning = found->items; warning < found->items + found->count; warning++) {
        bool is_told = false;
        for (size_t i = 0; i < self->warnings->count; i++) {
            is_told = is_told || strstr(self->warnings->items[i].message, warning->message);
        }
        if (is_of_frame) {
            document_frame_blame(self->batch, warning);
        }
        if (!is_told) {
            *error_list_add(self->warnings) = *warning;
        }
    }
}

static scene_tally tally_of(const job_document *expanded) {
    scene_tally tally = {.lights = expanded->light_count};
    for (size_t i = 0; i < expanded->object_count; i++) {
        const object_spec *object = &expanded->objects[i];
        size_t placements = object_has_mesh(object) && object->mesh.placements ? object->mesh.placement_count : 1;
        tally.copies += placements * object_copy_count(object);
    }
    for (size_t i = 0; i < expanded->light_count; i++) {
        tally.suns += expanded->lights[i].type == LIGHT_SUN;
    }
    return tally;
}

/* Returns what its tables take on a device, or 0 on failure. */
static uint64_t import_base(stock_importer *self, kiln_error *error) {
    error_list found = {0};
    bool ok = assembly_build(&self->frames, self->batch, self->files_folder, &found, error);
    keep_warnings(self, &found, false);
    if (!ok) {
        return 0;
    }
    const scene_file *file = &self->frames.file;
    self->base = tally_of(self->frames.draft.document);
    self->index.base = *file->summary;
    scene_measure_outline(file, &self->index.base);
    uint64_t bytes = SPARE_BYTES + 2 * self->frames.draft.emitter_count * sizeof(light_node);
    for (size_t i = 0; i < SECTION_ROSTER; i++) {
        bytes += file->sections[i].size;
    }
    return bytes;
}

/* Leaves in the supplies' `top` what the pieces of a frame, or of its change, take. Takes NULL for a failure. */
static bool import_frame(stock_importer *self, const job_document *frame, scene_tally *out, kiln_error *error) {
    if (!frame) {
        return false;
    }
    assembly_trim(&self->frames);
    supplies_clear(&self->frames.stock, &(shelf_counts){{[SHELF_PROTOTYPES] = WORLD_COUNT}});
    error_list found;
    found.count = 0;
    scene_draft draft = {.document = frame,
                         .supplier = &self->frames.stock.base,
                         .skips[WORLD_FIXED] = true,
                         .files_folder = self->files_folder,
                         .warnings = &found};
    bool ok = draft_take_stock(&draft, error);
    *out = ok ? tally_of(draft.document) : *out;
    arena_free(&draft.memory);
    keep_warnings(self, &found, true);
    if (!ok) {
        document_frame_blame(self->batch, error);
    }
    return ok;
}

/* The whole frame takes time for every object, so it is looked at only if it may be past a limit. */
static bool import_changes(stock_importer *self, uint32_t number, kiln_error *error) {
    scene_tally added = {0};
    if (!import_frame(self, document_frame_changes(self->batch, number, error), &added, error)) {
        return false;
    }
    bool is_within = self->base.copies + added.copies <= LIMIT_INSTANCES &&
                     self->base.lights + added.lights <= LIMIT_LIGHTS && self->base.suns + added.suns <= LIMIT_SUNS;
    return is_within || import_frame(self, document_frame(self->batch, number, error), &added, error);
}

static bool import_all(stock_importer *self, kiln_error *error) {
    const supplies *stock = &self->frames.stock;
    uint64_t table_bytes = import_base(self, error);
    if (!table_bytes) {
        return false;
    }
    shelf_counts base = stock->top;
    uint64_t most_added[2] = {0}; /* Without extras and with them. */
    for (uint32_t number = 0; number < self->batch->frames.count; number++) {
        if (!import_changes(self, number, error)) {
            return false;
        }
        for (int extras = 0; extras < 2; extras++) {
            uint64_t added = shelf_bytes(&stock->top, extras);
            most_added[extras] = added > most_added[extras] ? added : most_added[extras];
        }
    }
    stock_index *index = &self->index;
    index->whole = stock->store.stored;
    index->has_extras = stock->store.has_extras;
    uint64_t whole = shelf_bytes(&index->whole, index->has_extras);
    uint64_t least = shelf_bytes(&base, index->has_extras) + most_added[index->has_extras];
    least = least < whole ? least : whole;
    index->size = (stock_size){least + least / 8 + 2 * table_bytes, whole + whole / 8 + 2 * table_bytes};
    return true;
}

bool stock_import(job_document *batch, const char *files_folder, const char *folder, bool with_bvh,
                  error_list *warnings, kiln_error *error) {
    stock_importer self = {.batch = batch, .files_folder = files_folder, .warnings = warnings};
    supplies_open(&self.frames.stock, folder, STORE_IMPORT, with_bvh);
    stock_ahead(batch, files_folder, &self.frames.stock.store);
    self.frames.stock.last_material_id = batch->last_material_id;
    char path[PATH_MAX];
    index_path(folder, path);
    bool ok = import_all(&self, error) && sections_write(path, INDEX_FORMAT, &SPAN_OF(&self.index, 1), 1, false, error);
    assembly_free(&self.frames);
    return ok;
}
