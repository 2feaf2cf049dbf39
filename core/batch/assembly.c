#include "core/batch/assembly.h"

#include "core/batch/makers.h"

#include <stdlib.h>

static const scene_section JOINED[] = {SECTION_INSTANCES,  SECTION_MOTIONS,  SECTION_INSTANCE_LABELS,
                                       SECTION_RUN_LABELS, SECTION_EMITTERS, SECTION_ROSTER + ROSTER_INSTANCES};

void assembly_clear(assembly *self) {
    shelf_counts start = self->fixed_room;
    start.of[SHELF_PROTOTYPES] = start.of[SHELF_PROTOTYPES] ? start.of[SHELF_PROTOTYPES] : WORLD_COUNT;
    supplies_clear(&self->stock, &start);
}

bool assembly_trim(assembly *self) {
    if (!pieces_are_many(&self->stock.store)) {
        return false;
    }
    pieces_close(&self->stock.store);
    self->fixed = NULL;
    assembly_clear(self);
    return true;
}

/* Another form of the fixed world is about as large, so some room to spare saves moving all that follows it. */
static void make_room_for(assembly *self, const piece *fixed) {
    shelf_counts size = piece_size(fixed);
    bool fits = true;
    for (shelf_kind shelf = 0; shelf < SHELF_COUNT; shelf++) {
        if (size.of[shelf] > self->fixed_room.of[shelf]) {
            self->fixed_room.of[shelf] = size.of[shelf] + size.of[shelf] / 64 + 16;
            fits = false;
        }
    }
    if (!fits) {
        assembly_clear(self);
    }
}

static bool adopt_fixed(assembly *self, const piece *fixed, kiln_error *error) {
    if (fixed == self->fixed) {
        return true;
    }
    self->fixed = NULL;
    for (size_t i = 0; i < sizeof JOINED / sizeof *JOINED; i++) {
        byte_span entries = fixed->sections[JOINED[i]];
        if (!lasting_copy(&self->tables[JOINED[i]], entries.data, entries.size, 1)) {
            return error_no_memory(error);
        }
    }
    self->fixed = fixed;
    self->fixed_changes++;
    make_room_for(self, fixed);
    return true;
}

static bool choose_fixed(assembly *self, kiln_error *error) {
    scene_draft *draft = &self->draft;
    const piece *fixed = piece_of_fixed_world(&self->stock.store, draft, false, error);
    if (!fixed) {
        return false;
    }
    const world_survey *survey = &fixed->facts->survey;
    draft->surveys[WORLD_FIXED] = *survey;
    draft_choose_origin(draft);
    if (survey->has_copies && dvec3_length(dvec3_sub(survey->origin, draft->summary.origin)) > 0) {
        fixed = piece_of_fixed_world(&self->stock.store, draft, true, error);
    }
    return fixed && adopt_fixed(self, fixed, error);
}

/* The table, with room for more entries after the `fixed_count` that the fixed world has. */
static void *open_table(assembly *self, scene_section section, size_t more, size_t size, size_t *fixed_count) {
    lasting_list *table = &self->tables[section];
    *fixed_count = table->count / size;
    return lasting_reserve(table, table->count + more * size, 1) ? table->items : NULL;
}

static bool open_tables(assembly *self, const draft_room *room, kiln_error *error) {
    scene_draft *draft = &self->draft;
    size_t labels = 0;
    draft->instances = open_table(self, SECTION_INSTANCES, room->instances, sizeof(instance), &draft->instance_count);
    draft->motions = open_table(self, SECTION_MOTIONS, room->instances, sizeof(instance_motion), &draft->motion_count);
    draft->instance_labels = open_table(self, SECTION_INSTANCE_LABELS, room->instances, sizeof(copy_label), &labels);
    draft->run_labels = open_table(self, SECTION_RUN_LABELS, room->run_labels, sizeof(copy_label), &labels);
    draft->emitters = open_table(self, SECTION_EMITTERS, room->emitters, sizeof(emitter), &draft->emitter_count);
    if (!draft->instances || !draft->motions || !draft->instance_labels || !draft->run_labels || !draft->emitters) {
        return error_no_memory(error);
    }
    draft->summary.constants.run_label_count = (uint32_t)labels;
    const emitter *made = (const emitter *)self->fixed->sections[SECTION_EMITTERS].data;
    for (size_t i = 0; i < draft->emitter_count; i++) {
        draft->emitters[i].trail = made[i].trail;
        draft->emitters[i].emission = draft->materials[made[i].trail].emission;
    }
    return true;
}

static bool write_loose_world(assembly *self, kiln_error *error) {
    scene_draft *draft = &self->draft;
    draft_room room = {0};
    if (!draft_plan_worlds(draft, &room, error) || !open_tables(self, &room, error)) {
        return false;
    }
    scene_constants *constants = &draft->summary.constants;
    constants->features |= scene_file_of(self->fixed->sections).summary->constants.features;
    uint32_t first_label = constants->run_label_count;
    draft_write_worlds(draft);
    uint32_t first = draft->prototypes[WORLD_LOOSE].first = (uint32_t)self->stock.top.of[SHELF_PRIMITIVES];
    for (size_t i = first_label; i < constants->run_label_count; i++) {
        draft->run_labels[i].first += first;
    }
    return true;
}

static bool join_roster(assembly *self, kiln_error *error) {
    byte_span *listed = &self->draft.roster.parts[ROSTER_INSTANCES];
    size_t fixed_bytes = 0;
    uint8_t *all = open_table(self, SECTION_ROSTER + ROSTER_INSTANCES, listed->size, 1, &fixed_bytes);
    if (!all) {
        return error_no_memory(error);
    }
    memcpy(all + fixed_bytes, listed->data, listed->size);
    *listed = (byte_span){all, fixed_bytes + listed->size};
    return true;
}

static bool list_prototypes(assembly *self, kiln_error *error) {
    size_t count = self->stock.top.of[SHELF_PROTOTYPES];
    if (!lasting_reserve(&self->prototypes, count, sizeof(prototype)) ||
        !lasting_reserve(&self->runs, count, sizeof(primitive *))) {
        return error_no_memory(error);
    }
    prototype *prototypes = self->prototypes.items;
    const primitive **runs = self->runs.items;
    scene_file fixed = scene_file_of(self->fixed->sections);
    for (size_t i = 0; i < self->fixed_room.of[SHELF_PROTOTYPES]; i++) {
        prototypes[i] = i < fixed.prototype_count ? fixed.prototypes[i] : (prototype){0};
        runs[i] = i < fixed.prototype_count ? scene_file_run(&fixed, i) : NULL;
    }
    prototypes[WORLD_LOOSE] = self->draft.prototypes[WORLD_LOOSE];
    runs[WORLD_LOOSE] = self->draft.primitives;
    for (size_t i = 0; i < self->stock.arrivals.count; i++) {
        const piece *arrived = ((const piece **)self->stock.arrivals.items)[i];
        scene_file shape = scene_file_of(arrived->sections);
        size_t index = arrived->place.of[SHELF_PROTOTYPES];
        if (shape.prototype_count) {
            prototypes[index] = shape.prototypes[0];
            prototypes[index].first = (uint32_t)arrived->place.of[SHELF_PRIMITIVES];
            runs[index] = scene_file_run(&shape, 0);
        }
    }
    byte_span sections[SECTION_COUNT];
    draft_sections(&self->draft, sections);
    sections[SECTION_PROTOTYPES] = SPAN_OF(prototypes, count);
    sections[SECTION_PRIMITIVES] = sections[SECTION_ATTRIBUTES] = sections[SECTION_EXTRAS] = (byte_span){0};
    self->file = scene_file_of(sections);
    self->file.runs = runs;
    return true;
}

bool assembly_build(assembly *self, const job_document *frame, const char *files_folder, error_list *warnings,
                    kiln_error *error) {
    scene_draft *draft = &self->draft;
    /* Making room for the fixed world takes back the places that the draft was given. */
    for (uint64_t shelving = 0; shelving != self->stock.shelving;) {
        shelving = self->stock.shelving;
        arena_free(&draft->memory);
        *draft = (scene_draft){.document = frame,
                               .supplier = &self->stock.base,
                               .skips[WORLD_FIXED] = true,
                               .files_folder = files_folder,
                               .warnings = warnings};
        self->stock.deepest_shape = self->stock.sky_pyramid = 0;
        if (!draft_take_stock(draft, error) || !choose_fixed(self, error)) {
            return false;
        }
    }
    if (!write_loose_world(self, error)) {
        return false;
    }
    draft_add_lights(draft);
    return draft_write_roster(draft, error) && join_roster(self, error) && list_prototypes(self, error);
}

void assembly_free(assembly *self) {
    supplies_free(&self->stock);
    arena_free(&self->draft.memory);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        free(self->tables[i].items);
    }
    free(self->prototypes.items);
    free(self->runs.items);
}
