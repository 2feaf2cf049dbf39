#include "core/import/companions.h"

#include "core/import/gltf/container.h"
#include "core/import/obj/mtl_syntax.h"
#include "core/import/obj/wavefront.h"
#include "core/import/ply/layout.h"
#include "core/import/signature.h"

#include <strings.h>

/* A path of NULL means that memory was short. */
static bool open_path(const char *path, const model_source *source, byte_span *out, kiln_error *error) {
    if (!path) {
        return error_no_memory(error);
    }
    return source->open(source->context, path, out, error) || error->code == ERROR_NOT_FOUND;
}

static bool open_uris(const cJSON *list, const model_source *source, kiln_error *error) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        const char *uri = cJSON_GetStringValue(gltf_member(item, "uri"));
        if (!uri || strncasecmp(uri, "data:", 5) == 0) {
            continue;
        }
        char *path = arena_alloc(source->memory, strlen(uri) + 1, 1);
        if (path) {
            gltf_unescape(uri, true, path);
        }
        if (!open_path(path, source, &(byte_span){0}, error)) {
            return false;
        }
    }
    return true;
}

static bool open_for_gltf(byte_span model, const model_source *source, kiln_error *error) {
    cJSON *root = gltf_parse(model, &(byte_span){0}, error);
    bool ok =
        open_uris(gltf_member(root, "buffers"), source, error) && open_uris(gltf_member(root, "images"), source, error);
    cJSON_Delete(root);
    return ok;
}

static bool open_library(const char *path, const model_source *source, kiln_error *error) {
    byte_span library = {0};
    bool ok = open_path(path, source, &library, error);
    for (byte_span rest = signature_skip_mark(library); ok && rest.size > 0;) {
        byte_span statement = wavefront_next_statement(&rest);
        map_slot slot = MAP_COUNT;
        if (mtl_is_map(wavefront_next_word(&statement), true, &slot) && slot < MAP_COUNT) {
            byte_span name = mtl_take_options(statement, &(texture_map){0});
            ok = !name.size || open_path(mtl_image_path(path, name, source->memory), source, &(byte_span){0}, error);
        }
    }
    return ok;
}

static bool open_for_obj(byte_span model, const model_source *source, kiln_error *error) {
    bool ok = true;
    for (byte_span rest = signature_skip_mark(model); ok && rest.size > 0;) {
        byte_span statement = wavefront_next_statement(&rest);
        if (text_word_is(wavefront_next_word(&statement), "mtllib")) {
            for (byte_span name; ok && (name = mtl_next_library(&statement)).size > 0;) {
                ok = open_library(text_copy_name(name, source->memory), source, error);
            }
        }
    }
    return ok;
}

static bool open_for_ply(byte_span model, const model_source *source, kiln_error *error) {
    ply_layout layout;
    return !ply_read_header(model, &layout, error) || layout.texture_count != 1 ||
           open_path(text_copy_name(layout.texture, source->memory), source, &(byte_span){0}, error);
}

bool companions_open(byte_span model, const model_source *source, kiln_error *error) {
    switch (signature_format(model)) {
    case SIGNATURE_GLTF:
        return open_for_gltf(model, source, error);
    case SIGNATURE_OBJ:
        return open_for_obj(model, source, error);
    case SIGNATURE_PLY:
        return open_for_ply(model, source, error);
    default:
        return true;
    }
}
