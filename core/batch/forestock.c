#include "core/batch/forestock.h"

#include "core/base/parallel.h"
#include "core/batch/makers.h"
#include "core/batch/supplies.h"
#include "core/scene/frames.h"

#include <stdlib.h>

typedef enum {
    USE_NONE,
    USE_MODEL,
    USE_MAP,
    USE_SKY,
    USE_INTRICATE, /* It depends on more of its frame than is kept here. */
} use_kind;

typedef struct {
    use_kind kind;
    object_spec object;
} file_use;

typedef struct {
    const job_document *batch;
    const char *files_folder;
    const piece_store *store;
    file_use *uses; /* For each of the batch's files. */
    size_t unseen;
    _Atomic uint64_t written_bytes;
} forestock;

static file_use *note_use(forestock *self, uint32_t file, use_kind kind) {
    if (file >= self->batch->file_count || self->uses[file].kind) {
        return NULL;
    }
    self->unseen--;
    self->uses[file].kind = kind;
    return &self->uses[file];
}

static void note_model(forestock *self, const job_document *document, const object_spec *object) {
    bool is_plain = !object->mesh.changes && document->materials[object->material].color.kind != COLOR_ATTRIBUTE;
    file_use *use = note_use(self, object->mesh.file, is_plain ? USE_MODEL : USE_INTRICATE);
    if (use) {
        use->object = (object_spec){.type = object->type,
                                    .number = object->number,
                                    .name = object->name ? "" : NULL,
                                    .transform = AFFINE_IDENTITY,
                                    .mesh = object->mesh};
    }
}

static void note_uses(forestock *self, const job_document *document) {
    note_use(self, document->environment.file, USE_SKY);
    for (size_t i = 0; i < document->material_count; i++) {
        const texture_map *maps = document->materials[i].maps;
        for (size_t slot = 0; maps && slot < MAP_COUNT; slot++) {
            note_use(self, maps[slot].used ? maps[slot].file : NO_FILE, USE_MAP);
        }
    }
    for (size_t i = 0; i < document->object_count; i++) {
        if (object_has_mesh(&document->objects[i])) {
            note_model(self, document, &document->objects[i]);
        }
    }
}

static void stock_file(void *context, size_t file) {
    forestock *self = context;
    file_use *use = &self->uses[file];
    job_document alone = *self->batch;
    alone.environment.file = NO_FILE;
    alone.materials = &(material_spec){.alpha = 1};
    alone.objects = &use->object;
    alone.material_count = alone.object_count = 1;
    alone.light_count = 0;
    supplies stock;
    supplies_open(&stock, self->store->folder, STORE_AHEAD, self->store->with_bvh);
    stock.store.written_bytes = &self->written_bytes;
    stock.store.embree = self->store->embree;
    error_list told_later = {0};
    scene_draft draft = {.document = &alone,
                         .supplier = &stock.base,
                         .skips[WORLD_FIXED] = true,
                         .files_folder = self->files_folder,
                         .warnings = &told_later};
    if (use->kind == USE_MODEL) {
        draft_take_stock(&draft, &told_later.overflow);
    } else if (use->kind == USE_MAP || use->kind == USE_SKY) {
        piece_of_image(&stock.store, &draft, (uint32_t)file, use->kind == USE_SKY, &told_later.overflow);
    }
    arena_free(&draft.memory);
    stock.store.embree = NULL;
    supplies_free(&stock);
}

void stock_ahead(job_document *batch, const char *files_folder, piece_store *store) {
    kiln_error told_later;
    forestock self = {.batch = batch,
                      .files_folder = files_folder,
                      .store = store,
                      .unseen = batch->file_count - (batch->frames.kind == FRAMES_FILE)};
    if (self.unseen < 2 || (store->with_bvh && !pieces_embree(store, &told_later))) {
        return;
    }
    self.uses = calloc(batch->file_count, sizeof *self.uses);
    const job_document *document = self.uses ? batch : NULL;
    for (uint32_t number = 0; document; number++) {
        note_uses(&self, document);
        document = self.unseen ? document_frame_changes(batch, number, &told_later) : NULL;
    }
    parallel_for(self.uses ? batch->file_count : 0, 0, stock_file, &self);
    free(self.uses);
}
