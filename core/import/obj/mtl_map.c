#include "core/import/obj/mtl_map.h"

#include "core/import/image.h"
#include "core/import/model_formats.h"
#include "core/import/obj/mtl_syntax.h"
#include "core/import/text.h"

#include <string.h>

#define ANY_CHANNEL UINT32_MAX

typedef struct {
    bool has_alpha, looks_like_normals;
} image_traits;

/* A new image is left just past the model's last. */
static bool find_image(const char *path, const model_source *source, model_data *model, uint32_t *index,
                       kiln_error *error) {
    for (*index = 0; *index < model->image_count; ++*index) {
        if (strcmp(model->images[*index].name, path) == 0) {
            return true;
        }
    }
    if (!model_check_count(model->image_count + 1, MTL_MOST_IMAGES, "or more textures", error)) {
        return false;
    }
    model->images[*index] = (model_image){.name = path};
    return model_open_image(source, path, &model->images[*index], error);
}

static bool look_at(const model_image *file, image_traits *out, kiln_error *error) {
    if (file->absence) {
        out->looks_like_normals = true; /* So the map is kept, and its absence is reported. */
        return true;
    }
    arena scratch = {0};
    image_data image;
    bool ok = image_import(file->bytes, &scratch, &image, error) || error_prefix(error, "%s", file->name);
    size_t count = ok ? (size_t)image.width * image.height : 0;
    double blue_over_red = 0;
    for (size_t i = 0; i < 4 * count; i += 4) {
        out->has_alpha |= image.srgb ? image.srgb[i + 3] < UINT8_MAX : image.linear[i + 3] < 1;
        blue_over_red +=
            image.srgb ? (image.srgb[i + 2] - image.srgb[i]) / 255.0 : image.linear[i + 2] - image.linear[i];
    }
    /* Normals that point straight out are bluer than red by a half. */
    out->looks_like_normals = blue_over_red > 0.2 * (double)count;
    arena_free(&scratch);
    return ok;
}

bool mtl_map_read(byte_span statement, map_slot slot, const char *library_path, const model_source *source,
                  model_data *model, texture_map *out, kiln_error *error) {
    texture_map map = TEXTURE_MAP_OF(0);
    map.channel = ANY_CHANNEL;
    byte_span name = mtl_take_options(statement, &map);
    if (name.size == 0) {
        return text_refuse_word(name, "the name of an image", error);
    }
    const char *path = mtl_image_path(library_path, name, source->memory);
    if (!path) {
        return error_no_memory(error);
    }
    image_traits traits = {0};
    bool must_look = slot == MAP_NORMAL || (slot == MAP_ALPHA && map.channel == ANY_CHANNEL);
    if (!find_image(path, source, model, &map.file, error) ||
        (must_look && !look_at(&model->images[map.file], &traits, error))) {
        return false;
    }
    if (map.channel == ANY_CHANNEL) {
        map.channel = slot == MAP_ALPHA && traits.has_alpha ? 3 : 0;
    }
    if (slot != MAP_NORMAL || traits.looks_like_normals) {
        model->image_count += map.file == model->image_count;
        *out = map;
    }
    return true;
}
