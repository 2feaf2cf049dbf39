#include "core/batch/makers.h"

#include "core/batch/heap.h"
#include "core/flatten/extents.h"

enum {
    LEAST_VERTICES_FOR_EXTENTS = 64
};

#define NUMBERS_OF(...) ((byte_span){(const uint8_t *)(double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__})})

typedef struct {
    const scene_draft *draft;
    const object_spec *object;
    const loaded_model *model;
    uint32_t file;
    bool flag; /* The last argument of the function that orders the piece. */
} piece_wish;

static scene_draft *begin_draft(piece_draft *out, const piece_wish *wish, const job_document *document) {
    out->draft = (scene_draft){.document = document,
                               .files_folder = wish->draft->files_folder,
                               .warnings = &out->warnings,
                               .suits_any_material = true};
    return &out->draft;
}

/* Measures now what frames would otherwise measure again and again. */
static bool measure_part(model_part *part, bool as_points, arena *memory) {
    if (part->mesh.vertex_count >= LEAST_VERTICES_FOR_EXTENTS) {
        const extent_tree *tree = extents_build(&part->mesh, as_points, memory);
        if (!tree) {
            return false;
        }
        part->mesh.extents = tree;
    }
    if (as_points || !part->mesh.triangle_count) {
        part_default_radius(part);
    }
    return true;
}

static bool make_model(piece_store *store, const void *context, piece_draft *out, kiln_error *error) {
    (void)store;
    const piece_wish *wish = context;
    loaded_model model = *wish->model;
    begin_draft(out, wish, wish->draft->document);
    if (!draft_read_model(&out->draft, wish->object, &model, error)) {
        return false;
    }
    for (size_t i = 0; i < model.data.part_count; i++) {
        if (!measure_part(&model.data.parts[i], model.as_points, &out->draft.memory)) {
            return error_no_memory(error);
        }
    }
    return heap_pack_model(&model.data, &out->heap, &out->heap_size, error);
}

static piece *if_unpacked(piece *found, kiln_error *error) {
    if (found && !found->unpacked) {
        error_no_memory(error);
        return NULL;
    }
    return found;
}

piece *piece_of_model(piece_store *store, const scene_draft *draft, const object_spec *object,
                      const loaded_model *model, kiln_error *error) {
    const document_file *file = model->file == NO_FILE ? NULL : &draft->document->files[model->file];
    /* Its path decides which companions it finds. */
    digest source = file ? piece_key("file", file->sha256.hex, draft->document->companion_count ? file->path : NULL,
                                     NUMBERS_OF(model->as_points, model->attribute != NULL))
                         : *object->mesh.contents;
    piece_wish wish = {.draft = draft, .object = object, .model = model};
    piece_order order = {piece_key("model", source.hex, model->attribute, NUMBERS_OF(0)), true, make_model, &wish,
                         draft->warnings};
    piece *found = pieces_get(store, &order, error);
    if (found && !found->unpacked) {
        found->unpacked = heap_unpack_model(found->sections[PIECE_HEAP], &found->memory);
    }
    return if_unpacked(found, error);
}

static bool make_numbering(piece_store *store, const void *context, piece_draft *out, kiln_error *error) {
    (void)store;
    (void)error;
    out->facts.first_material_id = *(const uint32_t *)context;
    return true;
}

piece *piece_of_numbering(piece_store *store, const loaded_model *model, uint32_t next_id, kiln_error *error) {
    digest key = piece_key("numbering", model->contents.hex, NULL, NUMBERS_OF(0));
    return pieces_get(store, &(piece_order){key, true, make_numbering, &next_id, NULL}, error);
}

static bool make_shape(piece_store *store, const void *context, piece_draft *out, kiln_error *error) {
    const piece_wish *wish = context;
    object_spec object = *wish->object;
    if (object_has_mesh(&object)) {
        object.mesh.geometry = 0;
    }
    job_document alone = {.objects = &object, .object_count = 1};
    scene_draft *draft = begin_draft(out, wish, &alone);
    bool ok = draft_load_shapes(draft, error) && draft_place_alone(draft, draft->object_shapes[0], error) &&
              heap_pack_shape(&draft->shapes[draft->object_shapes[0]], &out->heap, &out->heap_size, error);
    if (ok) {
        draft_sections(draft, out->sections);
    }
    draft->document = NULL;
    return ok &&
           (!store->with_bvh || (pieces_embree(store, error) &&
                                 scene_tree_of_run(store->embree, draft->prototypes, draft->primitives, WORLD_COUNT,
                                                   &out->tree, &out->facts.depths.prototype, error)));
}

static digest key_of_shape(const object_spec *object) {
    if (!object_has_mesh(object)) {
        return piece_key("unit", NULL, NULL, NUMBERS_OF(object->type));
    }
    const mesh_spec *mesh = &object->mesh;
    attribute_colors colors = mesh->colors_from ? *mesh->colors_from : (attribute_colors){0};
    return piece_key("shape", mesh->contents->hex, NULL,
                     NUMBERS_OF(mesh->part, mesh->radius, mesh->smooth, mesh->arrays.colors != NULL,
                                mesh->colors_from != NULL, colors.colormap, colors.range[0], colors.range[1]));
}

piece *piece_of_shape(piece_store *store, const scene_draft *draft, const object_spec *object, kiln_error *error) {
    piece_order order = {key_of_shape(object), false, make_shape, &(piece_wish){.draft = draft, .object = object},
                         draft->warnings};
    piece *found = pieces_get(store, &order, error);
    if (found && !found->unpacked) {
        found->unpacked = heap_unpack_shape(found->sections[PIECE_HEAP], &found->memory);
    }
    return if_unpacked(found, error);
}

static bool make_image(piece_store *store, const void *context, piece_draft *out, kiln_error *error) {
    (void)store;
    const piece_wish *wish = context;
    bool is_sky = wish->flag;
    texture_map maps[MAP_COUNT] = {TEXTURE_MAP_OF(0)};
    job_document alone = {.environment.file = is_sky ? 0 : NO_FILE,
                          .materials = &(material_spec){.maps = maps},
                          .material_count = !is_sky,
                          .files = &wish->draft->document->files[wish->file],
                          .file_count = 1};
    scene_draft *draft = begin_draft(out, wish, &alone);
    bool ok = draft_load_images(draft, error) && (!is_sky || draft_measure_sky(draft, error));
    draft->document = NULL;
    if (ok) {
        out->facts.image = is_sky ? (placed_image){.placed = draft->summary.constants.sky.image} : draft->images[0];
        out->facts.sky = draft->sky;
        out->sections[SECTION_TEXELS] = SPAN_OF(draft->texels, draft->texel_count);
        out->sections[SECTION_SKY_PYRAMID] = SPAN_OF(draft->sky_pyramid, draft->sky.pyramid_count);
    }
    return ok;
}

piece *piece_of_image(piece_store *store, const scene_draft *draft, uint32_t file, bool is_sky, kiln_error *error) {
    const document_file *named = &draft->document->files[file];
    digest key = piece_key("image", named->sha256.hex, named->holder ? named->holder->hex : NULL,
                           NUMBERS_OF(named->image, is_sky));
    return pieces_get(
        store, &(piece_order){key, true, make_image, &(piece_wish){.draft = draft, .file = file, .flag = is_sky}, NULL},
        error);
}

static bool make_albedos(piece_store *store, const void *context, piece_draft *out, kiln_error *error) {
    (void)store;
    scene_draft *draft = &out->draft;
    draft_reserve_albedo_tables(draft, ((const piece_wish *)context)->flag);
    draft->texels = arena_alloc(&draft->memory, draft->texel_count, sizeof *draft->texels);
    if (!draft->texels) {
        return error_no_memory(error);
    }
    draft_fill_albedo_tables(draft);
    out->sections[SECTION_SUMMARY] = SPAN_OF(&draft->summary, 1);
    out->sections[SECTION_TEXELS] = SPAN_OF(draft->texels, draft->texel_count);
    return true;
}

piece *piece_of_albedos(piece_store *store, bool with_glass, kiln_error *error) {
    digest key = piece_key("albedos", NULL, NULL, NUMBERS_OF(with_glass));
    return pieces_get(store, &(piece_order){key, false, make_albedos, &(piece_wish){.flag = with_glass}, NULL}, error);
}

static bool make_fixed_world(piece_store *store, const void *context, piece_draft *out, kiln_error *error) {
    const piece_wish *wish = context;
    const scene_draft *frame = wish->draft;
    scene_draft *draft = begin_draft(out, wish, frame->document);
    draft->skips[WORLD_LOOSE] = true;
    draft->written = frame->written;
    draft->roster_objects = frame->roster_objects;
    draft->geometry_count = frame->geometry_count;
    draft->materials = frame->materials;
    draft->detail_count = frame->detail_count;
    if (!draft_load_shapes(draft, error) || !draft_survey(draft, error)) {
        return false;
    }
    out->facts.survey = draft->surveys[WORLD_FIXED];
    draft->summary.origin = wish->flag ? frame->summary.origin : out->facts.survey.origin;
    if (!draft_place(draft, error) || !draft_write_roster(draft, error)) {
        return false;
    }
    draft_sections(draft, out->sections);
    out->sections[SECTION_MATERIALS] = out->sections[SECTION_DETAILS] = (byte_span){0};
    scene_file scene = scene_file_of(out->sections);
    return !store->with_bvh || (pieces_embree(store, error) &&
                                scene_tree_build(store->embree, &scene, &out->tree, &out->facts.depths, error));
}

/* No frame can change a fixed object, but it can change its material. This is all that placing one asks of that. */
static void hash_fixed_object(struct sha256_ctx *hash, const scene_draft *draft, size_t index) {
    const object_spec *object = &draft->document->objects[index];
    uint32_t bsdf = draft->materials[object->material].bsdf;
    const uint32_t facts[] = {object->material, object->instance_id,
                              (v3_largest(draft_sampled_emission(draft, index)) > 0) | (bsdf == BSDF_FOG) << 1 |
                                  (bsdf == BSDF_SHADOW_CATCHER) << 2 |
                                  (object->type == OBJECT_SPHERE && draft_is_textured(draft, object->material)) << 3};
    sha256_update(hash, sizeof facts, (const uint8_t *)facts);
    if (object_has_mesh(object) && object->mesh.colors_from) {
        digest shape = key_of_shape(object);
        sha256_update(hash, sizeof shape, (const uint8_t *)&shape);
    }
}

piece *piece_of_fixed_world(piece_store *store, const scene_draft *draft, bool about_origin, kiln_error *error) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    for (size_t i = 0; i < draft->document->object_count; i++) {
        if (world_of(&draft->document->objects[i]) == WORLD_FIXED) {
            hash_fixed_object(&hash, draft, i);
        }
    }
    digest objects = digest_finish(&hash);
    digest key = piece_key("fixed", objects.hex, NULL, SPAN_OF(&draft->summary.origin, about_origin));
    return pieces_get(store,
                      &(piece_order){key, false, make_fixed_world, &(piece_wish){.draft = draft, .flag = about_origin},
                                     draft->warnings},
                      error);
}
