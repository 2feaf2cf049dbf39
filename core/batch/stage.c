#include "core/batch/stage.h"

#include "core/base/srgb.h"
#include "core/batch/assembly.h"
#include "core/batch/stock_index.h"
#include "core/batch/uploads.h"

#include <stdlib.h>

enum {
    SPARE_ENTRIES = 4096, /* On each shelf. */
    SRGB_VALUES = 256,
};

struct frame_stage {
    char *folder;
    uint64_t most_bytes;
    stock_index index;
    assembly frame;
    uploader device;
    float srgb_table[SRGB_VALUES];
    lasting_list roots; /* The node of each prototype on the shelves. */

    /* What the device has: */
    uint64_t shelving, fixed_changes;
    lasting_list loose_primitives, loose_attributes, emitters;
    bool has_base;
};

frame_stage *stage_open(const char *folder, const stage_target *target, uint64_t most_bytes, kiln_error *error) {
    frame_stage *self = calloc(1, sizeof *self);
    char *name = self ? strdup(folder) : NULL;
    if (!name) {
        error_no_memory(error);
    }
    if (!name || !stock_read_index(folder, &self->index, error)) {
        free(name);
        free(self);
        return NULL;
    }
    self->folder = name;
    self->most_bytes = most_bytes;
    self->device.target = *target;
    supplies_open(&self->frame.stock, name, STORE_WORKER, target->wants_bvh);
    srgb_fill_table(self->srgb_table);
    return self;
}

/* A wide tree has fewer nodes than primitives, but for its root, and the worlds' roots are written again. */
static shelf_counts frame_needs(const frame_stage *self) {
    shelf_counts needs = self->frame.stock.top;
    size_t loose = self->frame.draft.primitive_count;
    needs.of[SHELF_PRIMITIVES] += loose;
    needs.of[SHELF_LEAVES] = self->device.target.wants_bvh ? needs.of[SHELF_LEAVES] + loose : 0;
    needs.of[SHELF_NODES] = self->device.target.wants_bvh ? needs.of[SHELF_NODES] + loose + 1 + WORLD_COUNT : 0;
    return needs;
}

static bool fits(const frame_stage *self) {
    shelf_counts needs = frame_needs(self);
    bool fit = true;
    for (shelf_kind shelf = SHELF_PRIMITIVES; shelf < SHELF_COUNT; shelf++) {
        fit = fit && needs.of[shelf] <= self->device.capacity.of[shelf];
    }
    return fit && self->device.capacity.of[SHELF_PRIMITIVES];
}

/* The frame gets what it needs, and the rest of the memory is shared out as the whole stock would use it. */
static bool resize_shelves(frame_stage *self, kiln_error *error) {
    shelf_counts needs = frame_needs(self);
    shelf_counts whole = self->index.whole;
    whole.of[SHELF_NODES] = needs.of[SHELF_NODES] ? whole.of[SHELF_NODES] : 0;
    double spare = (double)self->most_bytes - 1.125 * (double)shelf_bytes(&needs, self->index.has_extras);
    double share = fmax(spare, 0) / (1 + (double)shelf_bytes(&whole, self->index.has_extras));
    share = self->most_bytes >= self->index.size.whole_bytes ? 1 : share;
    shelf_counts capacity = {0};
    for (shelf_kind shelf = SHELF_PRIMITIVES; shelf < SHELF_COUNT; shelf++) {
        if (needs.of[shelf] > UINT32_MAX) {
            return error_set(error, ERROR_TOO_LARGE, "the frame's meshes or images are too large for one device");
        }
        double need = (double)needs.of[shelf];
        double wanted = fmax(need, fmin((double)whole.of[shelf], need + share * (double)whole.of[shelf]));
        capacity.of[shelf] = (uint64_t)fmin(wanted + need / 8 + SPARE_ENTRIES, UINT32_MAX);
    }
    self->fixed_changes = 0;
    self->device.target.forget(self->device.target.context, 0, SIZE_MAX);
    return uploader_resize(&self->device, &capacity, error);
}

static bool assemble(frame_stage *self, const job_document *frame, kiln_error *error) {
    error_list told_by_converter;
    told_by_converter.count = 0;
    assembly_trim(&self->frame);
    if (!assembly_build(&self->frame, frame, NULL, &told_by_converter, error)) {
        return false;
    }
    if (fits(self)) {
        return true;
    }
    assembly_clear(&self->frame);
    return assembly_build(&self->frame, frame, NULL, &told_by_converter, error) &&
           (fits(self) || resize_shelves(self, error));
}

/* Sets `moved` if the loose world has been overwritten, or may point to the wrong places. */
static bool upload_pieces(frame_stage *self, bool *moved, kiln_error *error) {
    const stage_target *target = &self->device.target;
    assembly *frame = &self->frame;
    supplies *stock = &frame->stock;
    if (self->shelving != stock->shelving) {
        target->forget(target->context, frame->fixed_room.of[SHELF_PROTOTYPES], SIZE_MAX);
        self->shelving = stock->shelving;
        *moved = true;
    }
    if (self->fixed_changes != frame->fixed_changes) {
        target->forget(target->context, 0, frame->fixed_room.of[SHELF_PROTOTYPES]);
        uploader_forget_tables(&self->device);
        self->fixed_changes = frame->fixed_changes;
        self->emitters.count = SIZE_MAX;
        *moved = true;
        if (!uploader_piece(&self->device, frame->fixed->sections, &(shelf_counts){0}, error)) {
            return false;
        }
    }
    if (!lasting_reserve(&self->roots, stock->top.of[SHELF_PROTOTYPES], sizeof(uint32_t))) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < stock->arrivals.count; i++) {
        const piece *arrived = ((const piece **)stock->arrivals.items)[i];
        if (arrived->sections[SECTION_PROTOTYPES].size) {
            ((uint32_t *)self->roots.items)[arrived->place.of[SHELF_PROTOTYPES]] =
                (uint32_t)arrived->place.of[SHELF_NODES];
            *moved = true;
        }
        if (!uploader_piece(&self->device, arrived->sections, &arrived->place, error)) {
            return false;
        }
    }
    stock->arrivals.count = 0;
    return true;
}

/* Sets `moved` if an instance has changed. */
static bool upload_tables(frame_stage *self, bool *moved, kiln_error *error) {
    static const scene_section TABLES[] = {SECTION_INSTANCES,      SECTION_MOTIONS, SECTION_MATERIALS,
                                           SECTION_DETAILS,        SECTION_MAPS,    SECTION_RUN_LABELS,
                                           SECTION_INSTANCE_LABELS};
    const assembly *frame = &self->frame;
    bool ok = uploader_table(&self->device, SECTION_SRGB_TABLE, SPAN_OF(self->srgb_table, SRGB_VALUES), 0, NULL, error);
    for (size_t i = 0; ok && i < sizeof TABLES / sizeof *TABLES; i++) {
        ok = uploader_table(&self->device, TABLES[i], frame->file.sections[TABLES[i]], frame->tables[TABLES[i]].count,
                            TABLES[i] == SECTION_INSTANCES ? moved : NULL, error);
    }
    return ok;
}

static bool join_worlds(frame_stage *self, const wide_tree *loose, uint32_t levels, kiln_error *error) {
    const supplies *stock = &self->frame.stock;
    const piece *fixed = self->frame.fixed;
    tree_depths depths = fixed->facts->depths;
    depths.world = levels > depths.world ? levels : depths.world;
    depths.prototype = stock->deepest_shape > depths.prototype ? stock->deepest_shape : depths.prototype;
    bvh_node roots[WORLD_COUNT] = {*(const bvh_node *)fixed->sections[PIECE_NODES].data, loose->nodes[0]};
    roots[WORLD_LOOSE].first_node += (uint32_t)stock->top.of[SHELF_NODES];
    roots[WORLD_LOOSE].first_primitive += (uint32_t)stock->top.of[SHELF_LEAVES];
    size_t first = stock->top.of[SHELF_NODES] + loose->node_count;
    bvh_node top;
    return scene_tree_join(roots, (uint32_t)first, depths, &top, error) &&
           uploader_nodes(&self->device, first, roots, WORLD_COUNT, error) &&
           uploader_nodes(&self->device, 0, &top, 1, error);
}

static bool build_loose_tree(frame_stage *self, wide_tree *tree, kiln_error *error) {
    const scene_draft *draft = &self->frame.draft;
    uint32_t levels = 0;
    RTCDevice embree = pieces_embree(&self->frame.stock.store, error);
    if (!embree || !scene_tree_of_run(embree, &draft->prototypes[WORLD_LOOSE], draft->primitives, WORLD_LOOSE, tree,
                                      &levels, error)) {
        return false;
    }
    for (primitive *leaf = tree->primitives; leaf < tree->primitives + tree->primitive_count; leaf++) {
        if (leaf->tags & TAG_INSTANCE) {
            leaf->index = ((const uint32_t *)self->roots.items)[draft->instances[leaf->link].prototype];
        }
    }
    return join_worlds(self, tree, levels, error);
}

static bool upload_loose_world(frame_stage *self, bool moved, kiln_error *error) {
    const scene_draft *draft = &self->frame.draft;
    byte_span sections[PIECE_SECTION_COUNT] = {
        [SECTION_PRIMITIVES] = SPAN_OF(draft->primitives, draft->primitive_count),
        [SECTION_ATTRIBUTES] = SPAN_OF(draft->attributes, draft->attribute_count)};
    if (!uploader_compare(&self->loose_primitives, sections[SECTION_PRIMITIVES], &moved, error) ||
        !uploader_compare(&self->loose_attributes, sections[SECTION_ATTRIBUTES], &moved, error)) {
        return false;
    }
    if (!moved) {
        return true;
    }
    self->device.target.forget(self->device.target.context, WORLD_LOOSE, WORLD_LOOSE + 1);
    wide_tree tree = {0};
    bool ok = !self->device.target.wants_bvh || build_loose_tree(self, &tree, error);
    sections[PIECE_NODES] = SPAN_OF(tree.nodes, tree.node_count);
    sections[PIECE_LEAVES] = SPAN_OF(tree.primitives, tree.primitive_count);
    ok = ok && uploader_piece(&self->device, sections, &self->frame.stock.top, error);
    wide_tree_free(&tree);
    return ok;
}

/* The tree depends on the emitters, and on the instances of any that are stretched spheres. */
static bool upload_lights(frame_stage *self, bool moved, kiln_error *error) {
    scene_draft *draft = &self->frame.draft;
    bool changed = false;
    for (size_t i = 0; moved && i < draft->emitter_count; i++) {
        changed = changed || draft->emitters[i].instance != NO_INDEX;
    }
    byte_span emitters = SPAN_OF(draft->emitters, draft->emitter_count);
    return uploader_compare(&self->emitters, emitters, &changed, error) &&
           (!changed || (draft_build_light_tree(draft, error) &&
                         uploader_table(&self->device, SECTION_EMITTERS, emitters, 0, NULL, error) &&
                         uploader_table(&self->device, SECTION_LIGHT_NODES,
                                        SPAN_OF(draft->light_nodes, draft->light_node_count), 0, NULL, error)));
}

static void frame_as_base(scene_summary *summary, const scene_summary *base) {
    dvec3 shift = dvec3_sub(base->origin, summary->origin);
    summary->bounds = (dbox){dvec3_add(base->bounds.min, shift), dvec3_add(base->bounds.max, shift)};
    summary->ball_radius = base->ball_radius;
    summary->cylinder_radius = base->cylinder_radius;
}

static bool change_frame(frame_stage *self, const job_document *frame, kiln_error *error) {
    bool moved = false;
    if (!assemble(self, frame, error) || !upload_pieces(self, &moved, error) || !upload_tables(self, &moved, error) ||
        !upload_loose_world(self, moved, error) || !upload_lights(self, moved, error)) {
        return false;
    }
    frame_as_base(&self->frame.draft.summary, &self->index.base);
    return true;
}

bool stage_show(frame_stage *self, const job_document *frame, staged_frame *out, kiln_error *error) {
    bool is_base = !frame->frames.changes_scene;
    if (!(is_base && self->has_base) && !change_frame(self, frame, error)) {
        assembly_clear(&self->frame);
        self->fixed_changes = 0;
        self->has_base = false;
        return false;
    }
    self->has_base = is_base;
    *out = (staged_frame){self->frame.file, self->frame.stock.sky_pyramid};
    return true;
}

void stage_free(frame_stage *self) {
    if (self) {
        assembly_free(&self->frame);
        uploader_free(&self->device);
        free(self->roots.items);
        free(self->loose_primitives.items);
        free(self->loose_attributes.items);
        free(self->emitters.items);
        free(self->folder);
        free(self);
    }
}
