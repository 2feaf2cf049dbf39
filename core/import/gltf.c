#include "core/import/gltf.h"

#include "core/import/gltf/scene.h"

#include <stdlib.h>
#include <string.h>

/* Those that are followed, and then those that do not change a still picture of the default scene. */
static const char *const known_extensions[] = {
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",

    "KHR_animation_pointer",
    "KHR_materials_variants",
    "KHR_xmp",
    "KHR_xmp_json_ld",
};

static bool is_known(const char *extension) {
    for (size_t i = 0; i < sizeof known_extensions / sizeof *known_extensions; i++) {
        if (strcmp(extension, known_extensions[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool check_extensions(gltf_reader *g) {
    for (const cJSON *name = gltf_first(g, g->root, "extensionsRequired"); name; name = name->next) {
        if (cJSON_IsString(name) && !is_known(name->valuestring)) {
            return gltf_fail(g, "the model requires the extension %.100s, which is not supported; export it without",
                             name->valuestring);
        }
    }
    for (const cJSON *name = gltf_first(g, g->root, "extensionsUsed"); name; name = name->next) {
        if (cJSON_IsString(name) && !is_known(name->valuestring)) {
            gltf_warn(g, "the extension %.100s is not supported, so the model is drawn without it", name->valuestring);
        }
    }
    return !g->failed;
}

static bool check_version(gltf_reader *g) {
    const cJSON *asset = gltf_member(g->root, "asset");
    if (!asset) {
        return gltf_fail(g, "the file is JSON but not a glTF model, which has an \"asset\" key");
    }
    const cJSON *version = gltf_member(asset, "version");
    if (!cJSON_IsString(version) || strtol(version->valuestring, NULL, 10) != 2) {
        return gltf_fail(g, "the model is not of glTF version 2; export it as glTF 2.0");
    }
    const char *least = gltf_text(g, asset, "minVersion", "2.0");
    return strcmp(least, "2.0") == 0 || gltf_fail(g, "the model needs glTF %.20s; export it as glTF 2.0", least);
}

bool gltf_open(byte_span file, gltf_reader *g) {
    g->file = file;
    g->bytes_held = file.size;
    g->root = gltf_parse(file, &g->binary_chunk, g->error);
    return g->root && check_version(g) && check_extensions(g) && gltf_index_lists(g) && gltf_read_nodes(g);
}

void gltf_close(gltf_reader *g) {
    cJSON_Delete(g->root);
    arena_free(&g->scratch);
}

bool gltf_import(byte_span file, const model_source *source, model_data *out, kiln_error *error) {
    gltf_reader g = {.source = source, .error = error};
    bool ok = gltf_open(file, &g) && gltf_read_meshes(&g) && gltf_read_lights(&g) && gltf_read_camera(&g) && !g.failed;
    if (ok) {
        *out = g.model;
    }
    gltf_close(&g);
    return ok;
}
