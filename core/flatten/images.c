/* Decodes the images of the materials and of the environment into `texels`. */
#include "core/base/parallel.h"
#include "core/base/srgb.h"
#include "core/flatten/draft.h"

typedef struct {
    uint32_t file;
    bool as_linear;
    arena memory;
    image_data image;
    kiln_error error;
    texture placed;
} image_task;

typedef struct {
    scene_draft *draft;
    image_task *tasks;
    size_t count;
} image_batch;

static void decode_image(void *context, size_t index) {
    image_batch *batch = context;
    image_task *task = &batch->tasks[index];
    draft_import_image(batch->draft, task->file, &task->memory, &task->image, &task->error);
}

static void copy_image(void *context, size_t index) {
    image_batch *batch = context;
    const image_task *task = &batch->tasks[index];
    const image_data *image = &task->image;
    size_t values = 4 * (size_t)image->width * image->height;
    float *out = (float *)&batch->draft->texels[task->placed.first];
    if (image->linear) {
        memcpy(out, image->linear, values * sizeof(float));
    } else if (!task->as_linear) {
        memcpy(out, image->srgb, values);
    } else {
        float table[256];
        srgb_fill_table(table);
        for (size_t i = 0; i < values; i++) {
            out[i] = table[image->srgb[i]];
        }
    }
}

static bool load_images(image_batch *batch, kiln_error *error) {
    scene_draft *draft = batch->draft;
    parallel_for(batch->count, 0, decode_image, batch);
    for (image_task *task = batch->tasks; task < batch->tasks + batch->count; task++) {
        if (task->error.code) {
            *error = task->error;
            return false;
        }
        bool linear = task->as_linear || task->image.linear;
        size_t pixels = (size_t)task->image.width * task->image.height;
        task->placed = (texture){linear ? TEXTURE_LINEAR : TEXTURE_SRGB, (uint32_t)draft->texel_count,
                                 task->image.width, task->image.height};
        draft->texel_count += linear ? pixels : (pixels + 3) / 4;
    }
    if (draft->texel_count > UINT32_MAX) {
        return error_set(error, ERROR_TOO_LARGE, "the images take over 64 GiB once decoded; scale them down");
    }
    draft->texels = arena_alloc(&draft->memory, draft->texel_count, sizeof *draft->texels);
    if (!draft->texels) {
        return error_no_memory(error);
    }
    parallel_for(batch->count, 0, copy_image, batch);
    return true;
}

static bool supply_images(const image_batch *batch, kiln_error *error) {
    draft_supplier *supplier = batch->draft->supplier;
    for (image_task *task = batch->tasks; task < batch->tasks + batch->count; task++) {
        placed_image image;
        if (!supplier->image(supplier, batch->draft, task->file, task->as_linear, &image, error)) {
            return false;
        }
        task->placed = image.placed;
        task->image.was_srgb = image.was_srgb;
    }
    return true;
}

/* Adds a task for each file that a map uses. */
static void list_maps(image_batch *batch) {
    const job_document *document = batch->draft->document;
    for (size_t i = 0; i < document->material_count; i++) {
        const material_spec *spec = &document->materials[i];
        for (const texture_map *map = spec->maps; map && map < spec->maps + MAP_COUNT; map++) {
            if (map->used && !map->formula && !batch->draft->images[map->file].placed.kind) {
                batch->draft->images[map->file].placed.kind = TEXTURE_SRGB;
                batch->tasks[batch->count++].file = map->file;
            }
        }
    }
}

bool draft_load_images(scene_draft *draft, kiln_error *error) {
    const job_document *document = draft->document;
    size_t most = document->material_count * MAP_COUNT;
    most = most < document->file_count ? most : document->file_count;
    image_batch batch = {.draft = draft, .tasks = arena_alloc(&draft->memory, most + 1, sizeof *batch.tasks)};
    draft->images = arena_alloc(&draft->memory, document->file_count, sizeof *draft->images);
    if (!batch.tasks || !draft->images) {
        return error_no_memory(error);
    }
    if (document->environment.file != NO_FILE) {
        batch.tasks[batch.count++] = (image_task){.file = document->environment.file, .as_linear = true};
    }
    list_maps(&batch);
    bool ok = draft->supplier ? supply_images(&batch, error) : load_images(&batch, error);
    for (image_task *task = batch.tasks; task < batch.tasks + batch.count; task++) {
        if (task->as_linear) {
            draft->summary.constants.sky.image = task->placed;
        } else {
            draft->images[task->file] = (placed_image){task->placed, task->image.was_srgb};
        }
        arena_free(&task->memory);
    }
    return ok;
}
